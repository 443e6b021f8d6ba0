/* How much of everything a trace holds, and the reasons that it could mislead. */
#pragma once

#include "base/progress.h"
#include "base/string_list.h"
#include "db/trace.h"

struct totals {
    int64_t api_calls, failed_calls;
    int64_t kernels, memcpys, unified_memcpys, memsets, graphs; /* memcpys include the unified ones */
    int64_t ranges;                                             /* that have both ends */
    int64_t marks, operators;
    int64_t kernel_ns, memcpy_bytes;
    int64_t devices, streams; /* that have operations */
    int64_t gpu_without_api;  /* operations that no call in the trace made */
    int64_t gpu_busy_ns;      /* during which something ran, summed over the devices */
    int64_t nccl_ns;          /* of kernel_ns */
    int64_t gpu_span_ns;      /* from the first operation's start to the last one's end, less any time between
                                 windows */
};

/* Reads every event. Returns false if `progress`, which may be NULL, cancelled it. */
bool totals_compute(struct trace *trace, const struct progress *progress, struct totals *out);

/* The rest read no events. */
bool totals_complete(const struct trace *trace); /* neither cut short nor still being written */
int64_t totals_dropped(const struct trace *trace);
int64_t totals_load_series(struct trace *trace); /* one for each sampled metric of each GPU */

/* Whole sentences, each once. */
string_list totals_warnings(const struct trace *trace);
