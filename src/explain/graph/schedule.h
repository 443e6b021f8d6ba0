/* The one scheduler: it walks a graph forwards and derives every start from the vertex's links and the limits
 * of the hardware. Lengths and latencies come from the recording, so unchanged it gives back the recorded
 * times. To ask what would happen otherwise, change them between schedule_begin and schedule_run. */
#pragma once

#include "explain/graph/graph.h"

/* A latency that takes its link out of the schedule. */
#define LINK_CUT INT64_MIN

/* Zeroed means empty. It borrows the graph. */
struct schedule {
    const struct graph *graph;
    enum outlook outlook;
    int64_t *length_ns;  /* by vertex; running adds a call's wait for room in the launch queue */
    int64_t *latency_ns; /* by link */
    int64_t *start_ns;   /* by vertex, once it has run */
};

/* A schedule may begin again and again, with the same graph. */
void schedule_begin(struct schedule *schedule, const struct graph *graph, enum outlook outlook);
void schedule_run(struct schedule *schedule);
void schedule_free(struct schedule *schedule);

static inline int64_t schedule_end_ns(const struct schedule *schedule, uint32_t vertex)
{
    return schedule->start_ns[vertex] + schedule->length_ns[vertex];
}

/* When a link lets its vertex go; INT64_MIN if it is cut. */
int64_t schedule_arrival_ns(const struct schedule *schedule, uint32_t link);
/* The vertex of these categories that ends last; 0 if there is none. */
uint32_t schedule_last(const struct schedule *schedule, uint32_t categories);
/* By vertex, how much later it could have run without the stretch ending later; UNKNOWN for the origin. The
 * caller frees it. */
int64_t *schedule_slack_ns(const struct graph *graph);
