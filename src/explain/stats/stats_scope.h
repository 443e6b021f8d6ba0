/* Finds the events that a scope selects. Private to the statistics. */
#pragma once

#include "explain/explainer.h"
#include "explain/stats/stats.h"
#include "explain/work/ranges.h"

struct selection {
    struct trace *trace;
    struct explainer *explainer;
    struct ranges *ranges; /* its */
    const struct stats_scope *scope;
    const struct progress *progress;
    bool *names, *range_names; /* by name id; NULL if the scope has no such pattern */
    bool *tracks;              /* by track id */
    int64_t seen;
};

void selection_open(struct selection *selection, struct trace *trace, const struct stats_scope *scope,
                    const struct progress *progress);
void selection_close(struct selection *selection);

/* As much of the scope as the store can apply; selection_has checks the rest. */
struct filter selection_filter(const struct selection *selection, uint32_t categories);
bool selection_has(struct selection *selection, const struct event *event);
/* Counts an event as read. Returns false when the work has been cancelled. */
bool selection_keep_going(struct selection *selection);
