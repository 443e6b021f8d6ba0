/* Counters and theoretical occupancy, added up by kernel. */
#pragma once

#include "db/counters.h"
#include "explain/rules/occupancy.h"
#include "explain/stats/stats.h"

struct counter_row {
    size_t kernel;               /* an index into the kernels' rows */
    const struct metric *metric; /* in the trace's list, or THEORETICAL_OCCUPANCY */
    int64_t count;               /* launches that have a value; with none the rest is NaN */
    double mean, min, max;
    struct occupancy lowest; /* for THEORETICAL_OCCUPANCY, of the launch with the least */
    int64_t small_grids;     /* and the launches with too few blocks to reach theirs */
};

/* Zeroed means empty. */
struct counter_stats {
    metric_list metrics;
    VEC(struct counter_row) rows; /* by kernel, with its occupancy first */
};

extern const struct metric THEORETICAL_OCCUPANCY;

/* `kernels` is the report on kernels for the same scope. Returns false if cancelled. */
bool stats_counters(struct trace *trace, const struct stats_scope *scope, const struct stats *kernels,
                    const struct progress *progress, struct counter_stats *out);
void stats_counters_free(struct counter_stats *stats);
