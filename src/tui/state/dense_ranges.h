/* Stretches of a GPU's time that hold the work of ranges too many to tell apart.
 *
 * Finding a stretch's true ends reads a block of events from every stream. So stretches are first found on
 * the busiest stream, and joined where they touch. Those that a frame has no time to finish are drawn as that
 * stream has them, which is never too wide, and left for dense_ranges_work. */
#pragma once

#include "tui/state/projection.h"

struct dense_job {
    struct event ranges; /* the first of them, with the end of the last */
    int64_t device;
};

/* Zeroed means empty. */
struct dense_ranges {
    VEC(struct dense_job) jobs;
    int64_t streams_read; /* in this frame */
};

/* Appends the stretches of the ranges that projection_in_view left out when it `asked` this. */
void dense_ranges_in_view(struct viewer *viewer, const struct node *node, const struct filter *asked,
                          projected_list *out);
/* Does one of the jobs that the last frame left. */
void dense_ranges_work(struct viewer *viewer);
void dense_ranges_forget(struct dense_ranges *dense);
