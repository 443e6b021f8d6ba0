/* Statistics by name, how busy the GPUs were, and where one event stands among its namesakes.
 * Every figure is exact, medians included, and memory grows with the names, not the events.
 * Functions that take a `progress` (which may be NULL) return false if it cancelled them. */
#pragma once

#include "base/progress.h"
#include "db/events.h"
#include "explain/steps/steps.h"

/* Which events count. A zeroed scope is the whole trace; each field narrows it. */
struct stats_scope {
    bool by_time; /* events that overlap [from_ns, to_ns) count, with their whole duration */
    int64_t from_ns, to_ns;
    const char *range; /* a pattern: what was called or launched inside a range of that name */
    const char *name;  /* a pattern for the event's own short or full name */
    /* A call is on the device and stream of the work that it launched, or else of the stream it names. */
    bool by_pid, by_device, by_stream;
    int64_t pid, device, stream;
    bool short_names; /* kernels that differ only in template arguments or parameters share a row */
};

/* The steps that a scope asks for: its range marks them. */
static inline struct steps_request stats_steps_request(const struct stats_scope *scope)
{
    return (struct steps_request){.range = scope->range,
                                  .by_pid = scope->by_pid,
                                  .pid = scope->pid,
                                  .by_time = scope->by_time,
                                  .from_ns = scope->from_ns,
                                  .to_ns = scope->to_ns};
}

enum stats_report {
    STATS_KERNELS, /* and whole graphs, where the trace does not have their kernels */
    STATS_CALLS,
    STATS_COPIES, /* and memsets */
    STATS_RANGES,
    STATS_LAUNCHES, /* by kernel; an event lasts from the call's start until call and kernel end */
    STATS_SITES,    /* by source line; an event is the time that a call was blocked */
    STATS_REPORT_COUNT
};

#define STATS_NO_STACK "(no stack recorded)" /* the site of every blocked call that has none */

const char *stats_report_name(enum stats_report report); /* "kernels", "calls", ... */

/* Of a set of durations. With none, the count and total are 0 and the rest UNKNOWN. */
struct figures {
    int64_t count, total_ns, mean_ns, median_ns, min_ns, max_ns, stddev_ns;
};

enum launch_phase {
    PHASE_CALL,
    PHASE_QUEUE, /* of the kernels that began after their call ended */
    PHASE_RUN,
    PHASE_COUNT
};

struct stats_row {
    char *name, *full_name; /* one string if they are equal */
    uint8_t category;       /* of the example */
    int64_t example_id;     /* the longest event */
    struct figures time;
    int64_t bytes, bytes_ns;   /* copies: the stated sizes, or UNKNOWN, and the time those took */
    int64_t gpu_count, gpu_ns; /* ranges: the operations launched inside, and their total time */
    struct figures *phases;    /* launches: PHASE_COUNT of them */
    const char *domain;        /* ranges; the trace's own, and NULL for the default one */
    char *file;                /* sites; NULL if unknown */
    int64_t line;
};

struct stats {
    VEC(struct stats_row) rows; /* by total time, greatest first */
    int64_t total_ns;           /* of all rows */
    int64_t left_out;           /* events in scope that are unfinished or have no times */
};

/* Replaces the contents of `out`, which starts zeroed and is left empty if cancelled. */
bool stats_compute(struct trace *trace, enum stats_report report, const struct stats_scope *scope,
                   const struct progress *progress, struct stats *out);
void stats_free(struct stats *stats);

enum stats_key {
    STATS_BY_TOTAL,
    STATS_BY_COUNT,
    STATS_BY_MEAN,
    STATS_BY_MEDIAN,
    STATS_BY_MIN,
    STATS_BY_MAX,
    STATS_BY_NAME,
    STATS_KEY_COUNT
};

const char *stats_key_name(enum stats_key key);                          /* "total", "count", ... */
int64_t stats_figure(const struct figures *figures, enum stats_key key); /* 0 for STATS_BY_NAME */
/* Numbers go from the greatest and names from A, unless `reversed`. Ties go by name. */
void stats_sort(struct stats *stats, enum stats_key key, bool reversed);

/* How one GPU spent a span of time. busy = compute + copy - overlap, and idle = span - busy. */
struct gpu_usage {
    struct gpu_identity gpu; /* as the first process to use it knows it */
    int64_t span_ns, busy_ns, idle_ns;
    int64_t compute_ns; /* a kernel or a whole graph was running */
    int64_t copy_ns;    /* a copy or a memset was */
    int64_t overlap_ns; /* both at once */
};

typedef VEC(struct gpu_usage) gpu_usage_list;

/* One entry for each GPU in scope, whenever its work ran, replacing the contents of `out`. The span is the
 * scope's time, to which events are clipped; without one, from the first to the last work in scope. */
bool stats_gpu_usage(struct trace *trace, const struct stats_scope *scope, const struct progress *progress,
                     gpu_usage_list *out);

/* stats_gpu_usage and the reports on kernels and copies, reading the operations once for all three. */
bool stats_gpu_overview(struct trace *trace, const struct stats_scope *scope, const struct progress *progress,
                        gpu_usage_list *usage, struct stats *kernels, struct stats *copies);

enum {
    HISTOGRAM_MAX_BINS = 64,
    HISTOGRAM_MAX_EVENTS = 2048
};

/* The durations of the finished events with one event's kind and name, itself included. To stay quick
 * in a large trace it reads only those nearest in time: at most `event_limit` and HISTOGRAM_MAX_EVENTS,
 * and fewer if sparse. */
struct histogram {
    int64_t namesakes; /* in the whole trace */
    bool partial;      /* the rest describes only the nearest time.count of them */
    struct figures time;
    int64_t shorter, longer; /* how many took less, and more, time than the event */
    int bin_count, own_bin;
    bool logarithmic;                         /* bins grow by a ratio, as the durations span a wide range */
    int64_t edges_ns[HISTOGRAM_MAX_BINS + 1]; /* bin i holds edges_ns[i] <= duration < edges_ns[i + 1] */
    int64_t counts[HISTOGRAM_MAX_BINS];
};

/* Makes at most `bin_count` bins. Returns false for an event that is unfinished or has no times. */
bool stats_histogram(struct trace *trace, const struct event *event, int bin_count, int event_limit,
                     struct histogram *out);
