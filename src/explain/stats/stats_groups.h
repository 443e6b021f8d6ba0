/* The rows of a report while its events are being read. Private to the statistics. */
#pragma once

#include "explain/explainer.h"
#include "explain/stats/stats_scope.h"
#include "explain/stats/stats_series.h"

struct group {
    struct series time;
    struct series *phases; /* PHASE_COUNT of them, for launches only */
};

struct groups {
    enum stats_report report;
    struct selection selection;
    struct explainer *explainer;
    VEC(struct group) list;
    struct stats stats;      /* a row for each of the list */
    int64_t *by_name;        /* the quick way to a group: a name id, to its index + 1 */
    struct map by_stack;     /* the same from a stack */
    struct bytemap by_key;   /* different ids may mean the same text */
    VEC(struct event) batch; /* ranges whose work is still to be added */
    int64_t budget;
    bool again; /* this pass only finishes the medians, so nothing else may be added up */
};

/* Reads the report's events into `groups` once. Returns false if cancelled. */
bool groups_read(struct groups *groups);
/* Adds an event that is in scope, if it is of a kind that the report counts. */
void groups_take(struct groups *groups, const struct event *event);

/* stats_gpu_usage, which also hands each operation in scope to `count` reports as their first pass. */
bool usage_read(struct selection *selection, struct groups *reports, size_t count, gpu_usage_list *out);
