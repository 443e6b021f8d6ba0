/* The one definition of what is inside a range.
 *
 * A call is inside the ranges that were open on its thread when it began, and so is the work that it
 * launched, whenever that ran. A thread with no range open works for another of its process, and is inside
 * that one's ranges. So is PyTorch's backward thread always, though it opens ranges for its collectives.
 * The thread worked for is the one whose open range began last, among those that launch work if any do.
 *
 * "Call" below means any event on a host thread. Answers are remembered, so asking in order is quickest. */
#pragma once

#include "base/progress.h"
#include "db/events.h"

struct ranges;

/* Reads next to no events. It borrows the trace; open it anew after a trace_refresh that returned true. */
struct ranges *ranges_open(struct trace *trace);
void ranges_close(struct ranges *ranges);

/* Whether a library's range lacks its end though it did end, as NCCL's do in recordings by release 0.1.0.
 * Such a range holds nothing. Any other unfinished one holds all that follows. */
bool ranges_end_is_lost(struct trace *trace, const struct event *range);

/* The innermost range around a call: its own thread's, or else a `borrowed` one. False if there is none. */
bool ranges_innermost(struct ranges *ranges, const struct event *call, struct event *out, bool *borrowed);
/* The innermost framework operator on its own thread, which may be a range that emit_nvtx made. */
bool ranges_operator(struct ranges *ranges, const struct event *call, struct event *out);
/* A later time, before which those two answer the same for the thread. The call must have times. */
int64_t ranges_same_until(struct ranges *ranges, const struct event *call);
/* Whether a track's thread is one on which PyTorch runs backward passes. */
bool ranges_is_backward(struct ranges *ranges, int32_t track);
/* Whether the call is inside `range`, of which only the track and the times matter. */
bool ranges_hold(struct ranges *ranges, const struct event *range, const struct event *call);
/* Until when the call's ranges that have one of `names` (as in filter.names) stay open; UNKNOWN if it is in
 * none. Give the same names every time. */
int64_t ranges_named_until(struct ranges *ranges, const bool *names, const struct event *call);

/* The operations launched inside a range. Those without both times are left out. */
struct range_work {
    int64_t count, total_ns;
    int64_t last_op, end_ns; /* the id of the one that ended last, or 0, and when it did */
};

void range_work_add(struct range_work *sum, struct range_work more);

/* Fills work[i] for list[i]: ranges or operators, in any order. It reads the work that was launched from the
 * first start to the last end once, however they nest, and takes 200 bytes for each. `streams`, by track id,
 * chooses the operations unless it is NULL. Returns false if `progress` cancelled it. */
bool ranges_work(struct ranges *ranges, const struct event *list, size_t count, const bool *streams,
                 const struct progress *progress, struct range_work *work);
