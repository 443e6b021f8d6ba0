/* What to change in a job, ranked by what a replay says that the change saves in a steady step. A large trace
 * is answered from a sample of its steps.
 * The text holds names from the trace: clean it (base/text.h) before showing it. */
#pragma once

#include "base/progress.h"
#include "base/string_list.h"
#include "explain/explainer.h"

#define LEAST_SAVING 0.001 /* a smaller share is called nothing */

/* One line of a framework's can make many calls, with host code between them. */
#define NEXT_SITE_WORDS "at or before "

struct finding {
    const struct cause_row *row; /* of findings/causes.h */
    const char *cause;           /* a fixed word for scripts, such as "hidden_sync" */
    char *title;                 /* one line: "cudaFree waited for the GPU" */
    char *text;                  /* what was seen, in sentences */
    char *remedy;
    char *range;        /* the enclosing range's name, or NULL */
    char *site;         /* the user's source line, or NULL */
    char *source;       /* the text of that line, or NULL */
    char *next_site;    /* for a gap: the line of the call that ended it, whose text `source` then is */
    char *function;     /* for a gap in which the host was sampled: the function at work, or NULL */
    const char *state;  /* and the thread's state, or NULL */
    bool site_inferred; /* most of the calls have no stack, and are placed by others like them */
    int64_t rank;       /* of the process to blame, in a job of several; or UNKNOWN */
    int64_t count, lost_ns;
    int64_t step_lost_ns; /* of that, in an average step, if nearly every step pays it; otherwise 0 */
    int64_t example;      /* the id of the costliest case */
    int64_t worst_ns;     /* what that case lost, or 0 */
    bool inferred;        /* the cause is likely, not certain */
    bool error;           /* a failure or a hazard, which ranks above any loss of time */
    bool start_up;        /* it lies outside the steady steps, or happens once; these come last */

    /* The options of `cutline whatif` that replay the remedy (see changes_add_options); often empty.
     * Where no saving goes with them, they only illustrate: a kernel twice as fast. */
    string_list whatif;
    /* What they save of a steady step, or without steps of the GPU's span. UNKNOWN if that is not predicted,
     * and then the share means nothing. */
    int64_t saved_ns;
    double saved_share;
    int64_t mean_saved_ns; /* of the mean step, if it is mostly outliers that gain; otherwise UNKNOWN */
    double mean_saved_share;
    int64_t added_ns; /* what it saves once the first finding's remedy is made, or UNKNOWN */
    double added_share;
    bool covered; /* an earlier finding has the same remedy, and its saving */
    /* What ranks it among the rest when it has no saving: how much of lost_ns the GPU lost too. UNKNOWN
     * stands for all of it. */
    int64_t gpu_lost_ns;
    double worth; /* the share of the job's time by which it is ranked */
};

/* Zeroed means empty. */
struct findings {
    VEC(struct finding) list; /* errors, then the greatest saving first, then start-up */
    char *summary;            /* the steady state, and what the trace cannot show */
    char *afterwards;         /* what limits the job after the first finding's remedy, or NULL */
    char *start_up;           /* one sentence on the findings of start-up, or NULL */
    bool has_steps;
    bool saves_per_step; /* and not of the GPU's span */
};

/* The part of a trace to explain. */
struct findings_scope {
    const char *range;      /* a pattern for the ranges to look inside, or NULL */
    int64_t from_ns, to_ns; /* UNKNOWN for the start or the end of the trace */
    int64_t most_events;    /* of a part with more, only a sample is read; 0 means MOST_EVENTS_SEARCHED */
};

/* These return false, with `out` empty, if `progress` cancelled them. `progress` may be NULL. */
bool findings_of(struct explainer *explainer, const struct progress *progress, struct findings *out);
bool findings_within(struct explainer *explainer, const struct findings_scope *scope,
                     const struct progress *progress, struct findings *out);
void findings_free(struct findings *findings);
