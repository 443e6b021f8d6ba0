/* What the functions that look for findings share. findings_of owns it. */
#pragma once

#include "db/events.h"
#include "explain/calls/likely_stack.h"
#include "explain/explainer_state.h"
#include "explain/findings/findings.h"
#include "explain/findings/losses.h"
#include "explain/steps/steps.h"
#include "explain/thresholds.h"

/* When a process's steps after warm-up ran. The host may have begun to launch them earlier. */
struct steady_time {
    int64_t host_start_ns, start_ns, end_ns;
    int64_t steps; /* of those, in the time to search */
};

struct analysis {
    struct explainer *explainer;
    struct trace *trace;
    const struct progress *progress;
    int64_t events_read;
    enum framework framework;
    loop_list loops;         /* the job's steps, by process */
    const struct loop *loop; /* the main one, or NULL */
    int64_t from_ns, to_ns;  /* the time to search: all of it, the part asked for, or a sample of steps */
    bool sampled;
    bool is_last_window;            /* of several, and none was asked for */
    struct findings_scope scope;    /* in which errors count */
    struct findings_scope replayed; /* the same, within one window */
    string_list scope_options;      /* that make `cutline whatif` replay the same steps */
    bool *range_names;              /* of the ranges to look inside, or NULL */
    struct ranges *chosen_ranges;   /* which answers about those */
    struct steady_time *steady;     /* by process */
    int64_t steps, steady_ns;       /* in the time to search and after warm-up, summed over the processes */
    struct likely_stacks stacks;
    struct gpus devices;       /* each once, however many processes use it */
    struct map shared_devices; /* by device and process: negative if no other process uses it */
    struct map sharing_unseen; /* the processes that take turns with one that is not in the trace */
    char *unpredicted;         /* why there are no savings, or NULL */
    struct findings *findings;
    struct losses losses; /* which become findings at the end */

    /* For the summary, from the search for idle time. The times are summed over each process's GPUs. */
    int64_t busy_ns, span_ns;
    int64_t unseen_ns;      /* without work, but perhaps only because the trace lacks its records */
    int64_t lead_in_ns;     /* before the span: how long the first work was kept waiting */
    int64_t unexplained_ns; /* of that and the idle time, after warm-up */
    size_t gpus;
};

/* Adds a finding with its row's words, for the caller to complete. The pointer lasts until the next one is
 * added. `call`, unless it is NULL, gives the example, the range and the site. A caller that fills in
 * `whatif` (cause_replay) gets the saving from a replay; one that knows the saving sets saved_ns and
 * saved_share. */
struct finding *analysis_add(struct analysis *analysis, enum cause cause, const char *subject,
                             const struct event *call);
/* A stack's site as a finding words it, or NULL. Sets *source if the line can be read. The caller frees both.
 */
char *analysis_site(struct analysis *analysis, int64_t stack, char **source);
/* The name of the innermost range around an event or a moment on a thread, or NULL. The caller frees it. */
char *analysis_range(struct analysis *analysis, const struct event *place);
/* The least loss that is listed, once the search for idle time is over. */
int64_t analysis_least_ns(const struct analysis *analysis);
/* What nearly every step does is given for one step: the totals of so many cases are divided by this. */
int64_t analysis_divisor(const struct analysis *analysis, int64_t cases);
/* What a total is of, once divided by that. */
const char *analysis_average_step(const struct analysis *analysis);
/* Counts one event towards the progress report. Returns false if the analysis was cancelled. */
bool analysis_advance(struct analysis *analysis);
/* The filter, narrowed to the time to search unless it has a time of its own. */
struct filter analysis_filter(const struct analysis *analysis, struct filter filter);
/* Visits the events that match such a filter in order, with analysis_advance. */
bool analysis_each(struct analysis *analysis, const struct filter *filter,
                   void (*visit)(void *context, const struct event *event), void *context);
/* Whether a stretch with no operations in the trace means that the process's GPU was idle. */
bool analysis_trusts_gaps(const struct trace *trace, int64_t process);

/* Finds the steps and sets the time to search. Returns false if it was cancelled. */
bool part_choose(struct analysis *analysis, const struct findings_scope *scope);
/* Of an event, or of a moment on a track, given as an event with no id. */
enum phase part_phase(struct analysis *analysis, const struct event *event);
/* Without steps: the finding of start-up that kept the GPU idle for most of its span, or NULL. */
const struct finding *summary_start_up_in_span(const struct analysis *analysis);
/* Once the findings are in order. */
void summary_write(struct analysis *analysis);
