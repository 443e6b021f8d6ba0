/* The recorder's side of --metrics and --gpu-metrics: what a GPU can measure, and planning it before the
 * program starts. It opens libcupti, and needs no GPU if it is told the chip. */
#pragma once

#include "base/buffer.h"
#include "db/counters.h"

enum counters_outcome {
    COUNTERS_READY,
    COUNTERS_MISUSED,    /* the request is at fault */
    COUNTERS_UNAVAILABLE /* the machine is; the error is a clause with the remedy */
};

struct counters_request {
    const char *cupti; /* the library's path; NULL or empty to search for it */
    const char *chip;  /* NULL for the machine's own GPUs */
    bool sampling;
    int64_t interval_ns;
    const char *metrics;            /* the list to replay for, unless sampling */
    const char *kernels, *excluded; /* regular expressions, or NULL */
    int64_t launch_skip, launch_count;
};

struct planned_chip {
    char name[16];
    int64_t metrics, passes;
};

/* Zeroed means empty. */
struct counters_plan {
    struct buffer file; /* a struct plan */
    metric_list metrics;
    VEC(struct planned_chip) chips;
    struct error obstacle; /* a sentence for the trace, if counters were wanted and there is no plan */
};

enum counters_outcome counters_plan(const struct counters_request *request, struct counters_plan *plan,
                                    struct error *error);
/* Leaves the plan in the spool folder, and its metrics in a trace that has none yet. It may be empty. */
bool counters_store_plan(const struct counters_plan *plan, const char *folder, struct writer *writer,
                         struct error *error);
void counters_free_plan(struct counters_plan *plan);

struct listed_metric {
    const char *kind; /* "set", "nvprof", "counter", "ratio" or "throughput" */
    struct metric metric;
};

/* Visits the names that `pattern` matches: as a glob, or as a part if it has no wildcard; NULL matches all.
 * Reads only the request's `cupti` and `chip`. */
enum counters_outcome counters_list(const struct counters_request *request, const char *pattern,
                                    void (*visit)(void *context, const struct listed_metric *listed),
                                    void *context, struct error *error);
