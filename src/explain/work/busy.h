/* The one definition of busy time. A GPU is busy while any operation runs on it: a kernel, a whole graph, a
 * copy, a migration or a memset. Time during which several run counts once. */
#pragma once

#include "db/gpu_identity.h"

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

/* The union of intervals that come in order of their start. Zeroed means empty. */
struct busy {
    int64_t total_ns;
    int64_t start_ns, end_ns; /* the first start and the latest end */
    bool begun;
};

/* Returns how much of the interval is new; that part ends at end_ns. */
static inline int64_t busy_add(struct busy *busy, int64_t start_ns, int64_t end_ns)
{
    if (!busy->begun)
        *busy = (struct busy){.start_ns = start_ns, .end_ns = start_ns, .begun = true};
    int64_t new_ns = MAX(end_ns - MAX(start_ns, busy->end_ns), 0);
    busy->total_ns += new_ns;
    busy->end_ns = MAX(busy->end_ns, end_ns);
    return new_ns;
}

/* What a GPU is doing. Where operations overlap, the time goes to the first of these. */
enum gpu_state {
    GPU_COMPUTE,       /* a kernel or a whole graph */
    GPU_COMMUNICATION, /* one of NCCL's kernels */
    GPU_COPY,          /* a copy or a memset */
    GPU_IDLE,
    GPU_STATE_COUNT
};

const char *gpu_state_name(enum gpu_state state); /* "compute", "communication", "copy" or "idle" */
bool gpu_communicates(struct trace *trace, int64_t name, int64_t category);
enum gpu_state gpu_state_of(struct trace *trace, const struct event *op);

struct gpu_time {
    struct gpu_identity identity; /* as the first process to use it knows it */
    int64_t process;              /* that process */
    int64_t streams;              /* that have operations */
    struct busy busy;
};

/* The GPUs that have operations, in the order of their streams' tracks. */
struct gpus {
    VEC(struct gpu_time) list;
    int32_t *of_track; /* an index into `list` by track id; -1 for a track with no operations */
};

/* With `by_process`, a GPU that processes share is listed once for each. Reads next to no events. */
void gpus_open(struct gpus *gpus, struct trace *trace, bool by_process);
/* The GPU that ran an operation. */
struct gpu_time *gpus_find(const struct gpus *gpus, const struct event *op);
void gpus_close(struct gpus *gpus);
