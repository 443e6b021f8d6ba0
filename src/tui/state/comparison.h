/* Another trace as the second run, with what differs from the first: `cutline diff --view`. */
#pragma once

#include "tui/state/viewer.h"

/* Borrows `after` and `files`. `windows`, unless NULL, gives the time of each in which to look for steps. */
bool comparison_open(struct viewer *viewer, struct trace *after, const char *files,
                     const struct stats_scope *windows, struct error *error);
/* The loop of this run whose steps are compared, or NULL. */
const struct loop *comparison_loop(struct viewer *viewer);
/* Selects an instance of the largest difference, and then of each next one. */
void comparison_next_difference(struct viewer *viewer);

static inline bool comparison_is_open(const struct viewer *viewer)
{
    return viewer->second.viewer && !viewer->second.is_prediction;
}
