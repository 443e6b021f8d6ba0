/* A stretch of time that the user marks, and its statistics. */
#pragma once

#include "explain/stats/stats.h"
#include "tui/widgets/document.h"

struct viewer;

struct measure {
    enum {
        MEASURE_OFF,
        MEASURE_GROWING, /* from its anchor to wherever the selection goes */
        MEASURE_FIXED
    } state;
    int64_t start_ns, end_ns;
    int64_t anchor_start_ns, anchor_end_ns; /* UNKNOWN until something is selected */
};

/* Starts at the selection, or with none takes the window; then finishes; then clears. */
void measure_toggle(struct viewer *viewer);
void measure_follow_selection(struct viewer *viewer);
/* The ends may come in either order. */
void measure_set(struct viewer *viewer, int64_t one_ns, int64_t other_ns);
void measure_clear(struct viewer *viewer);
void measure_describe(struct viewer *viewer, struct document *document);

static inline struct stats_scope measure_scope(const struct measure *measure)
{
    return (struct stats_scope){
        .by_time = measure->state != MEASURE_OFF, .from_ns = measure->start_ns, .to_ns = measure->end_ns};
}
