/* The stretches in which a GPU runs nothing, of any stream or process: the other side of busy.h. */
#pragma once

#include "db/events.h"

struct idle_gap {
    int64_t start_ns, end_ns;
    struct event before, next; /* the operations that bound it; one of them may have the id 0 */
};

/* Of a trace that was recorded in several windows, the time from the last work of each to the first of the
 * next, in order. Nothing is known of the GPU there, so it is no gap and no part of a span. The caller frees
 * it. */
interval_list gaps_unrecorded(struct trace *trace);
int64_t gaps_unrecorded_ns(struct trace *trace, int64_t from_ns, int64_t to_ns);
/* Narrows a time, whose ends may be UNKNOWN, to one window: the last in it whose work began before `at_ns`.
 */
void gaps_choose_window(struct trace *trace, int64_t at_ns, int64_t *from_ns, int64_t *to_ns);

/* Whether the trace may lack work beside this operation. An import that does not number a graph's nodes comes
 * from a profiler that is known to drop some of them. */
bool gaps_doubts_graph(struct trace *trace, const struct event *op);

/* The gap around a time on the GPU of a stream's track. False if the GPU is busy then, or the time lies
 * outside the trace. Before the first operation and after the last, a gap reaches to the trace's edge. */
bool gaps_find(struct trace *trace, int32_t stream, int64_t at_ns, struct idle_gap *out);

/* Visits every GPU's gaps, cut to the time from from_ns until before to_ns, and each GPU's in order. With
 * `by_process`, as if each process had its GPUs to itself. Returns false if `visit` did. */
bool gaps_each(struct trace *trace, bool by_process, int64_t from_ns, int64_t to_ns,
               bool (*visit)(void *context, const struct idle_gap *gap), void *context);
