/* Finds what repeats in a sequence of launches, which varies a little from turn to turn.
 *
 * Comparing whole turns would fail on any variation. Instead, something that a loop does once in each turn
 * (one launch, or a short run of them) recurs at nearly equal distances, and serves as the loop's marker.
 * Loops that nest, as layers within tokens within requests, have markers with different distances. */
#pragma once

#include "explain/steps/turns.h"

enum launch_role {
    ROLE_HANDOVER = 1, /* the host waits, or data comes or goes, which a model's layers seldom do */
    ROLE_OPTIMIZER = 2,
    ROLE_COMPUTE = 4
};

/* A call's work, or a wait. */
struct launch {
    int64_t correlation;
    double weight;             /* the share of the launches and of the GPU's time up to and including it */
    int32_t first_op, last_op; /* indices of the first to start and the last to end; -1 for a wait */
    uint32_t symbol;           /* equal for launches that look alike */
    uint8_t roles;
};

typedef VEC(struct launch) launch_list;
typedef VEC(int32_t) position_list;

struct period {
    int32_t length;    /* of a usual turn, in launches */
    int32_t reference; /* the marker that begins a turn of just that length */
    position_list markers;
    int32_t inner_turns, outer_steps; /* in a step, and in a turn of the loop around it; 0 for no such loop */
    bool may_be_layers;               /* nothing tells its turns from the layers of a model that ran once */
};

/* By how many launches a turn may differ from `length` and still be regular. */
static inline int32_t period_tolerance(int32_t length)
{
    return (length + 4) / 8;
}

struct turn {
    int32_t start, end; /* positions */
};

/* The percentage of their pairs of consecutive launches that two turns share; with `any_length`, of the
 * shorter one's. */
int period_likeness(const launch_list *launches, struct turn a, struct turn b, bool any_length);

/* Finds the loop whose turn is a step. Returns false if there is none. The caller frees out->markers. */
bool period_find(struct step_search *search, const launch_list *launches, struct period *out);
