/* What the selection is tied to: its call or its work, and the edges walked with [ and ]. */
#pragma once

#include "explain/graph/needs.h"

struct viewer;

/* Runs from the cause to the effect; one of them is the selection. */
struct link {
    struct event from, to;
    int64_t from_ns, to_ns; /* where a connector leaves and arrives; UNKNOWN for wherever is nearest */
    bool is_wait, inferred;
};

/* Zeroed means empty. */
struct links {
    VEC(struct link) list;
    /* The edges among which the last [ or ] chose. */
    edge_list choices;
    size_t choice;
    int direction;
};

void links_update(struct viewer *viewer);
void links_free(struct links *links);
bool links_reach(const struct links *links, int64_t id);
/* The end that is not the selection. */
const struct event *links_other_end(const struct viewer *viewer, const struct link *link);
/* Widens the span to take in the selection's partners. */
void links_widen(const struct viewer *viewer, int64_t *start_ns, int64_t *end_ns);

void links_follow_partner(struct viewer *viewer);
/* Back to a cause for a negative direction, or on to an effect. */
void links_walk(struct viewer *viewer, int direction);
void links_try_other(struct viewer *viewer);
