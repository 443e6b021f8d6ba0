/* What the functions that look for findings share. findings_of owns it. */
#pragma once

#include "db/events.h"
#include "explain/explainer_state.h"
#include "explain/findings/findings.h"
#include "explain/findings/losses.h"
#include "explain/steps/steps.h"
#include "explain/thresholds.h"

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
    struct findings *findings;
    struct losses losses; /* which become findings at the end */

    /* For the summary, from the search for idle time. The times are summed over each process's GPUs. */
    int64_t busy_ns, span_ns;
    int64_t unseen_ns;      /* without work, but perhaps only because the trace lacks its records */
    int64_t lead_in_ns;     /* before the span: how long the first work was kept waiting */
    int64_t unexplained_ns; /* of that and the idle time */
    size_t gpus;
};

/* Adds a finding with its row's words, for the caller to complete. The pointer lasts until the next one is
 * added. `call`, unless it is NULL, gives the example, the range and the site. A caller that fills in
 * `whatif` (cause_replay) gets the saving from a replay; one that knows the saving sets saved_ns and
 * saved_share. */
struct finding *analysis_add(struct analysis *analysis, enum cause cause, const char *subject,
                             const struct event *call);
/* Counts one event towards the progress report. Returns false if the analysis was cancelled. */
bool analysis_advance(struct analysis *analysis);
/* The filter, narrowed to the time to search unless it has a time of its own. */
struct filter analysis_filter(const struct analysis *analysis, struct filter filter);
/* Visits the events that match such a filter in order, with analysis_advance. */
bool analysis_each(struct analysis *analysis, const struct filter *filter,
                   void (*visit)(void *context, const struct event *event), void *context);
/* Whether a stretch with no operations in the trace means that the process's GPU was idle. */
bool analysis_trusts_gaps(const struct trace *trace, int64_t process);
