/* How many operations each GPU ran at once, against how many the guaranteed edges would have let it. */
#pragma once

#include "base/progress.h"
#include "explain/explainer.h"

/* Of one GPU as one process used it, within a stretch of time. */
struct concurrency {
    int64_t process, device;
    int64_t streams;
    int64_t work_ns;  /* the sum of its operations' durations */
    int64_t busy_ns;  /* while any of them ran */
    int64_t chain_ns; /* the least that busy_ns could be */
    bool partial;     /* the trace lacks some dependencies, so less may have been allowed */
};

/* Operations at once, on average, while the GPU was busy. */
static inline double concurrency_achieved(const struct concurrency *gpu)
{
    return gpu->busy_ns ? (double)gpu->work_ns / (double)gpu->busy_ns : 1;
}

static inline double concurrency_allowed(const struct concurrency *gpu)
{
    return gpu->chain_ns ? (double)gpu->work_ns / (double)gpu->chain_ns : 1;
}

typedef VEC(struct concurrency) concurrency_list;

/* Replaces the contents of `out`. Returns false if `progress`, which may be NULL, cancelled it. */
bool concurrency_of(struct explainer *explainer, int64_t start_ns, int64_t end_ns,
                    const struct progress *progress, concurrency_list *out);
