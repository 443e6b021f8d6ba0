/* The passes over a whole trace behind findings_of. Each returns false if it was cancelled. */
#pragma once

#include "explain/explainer_state.h"
#include "explain/findings/losses.h"
#include "explain/thresholds.h"

/* A call that blocked until an operation ended. */
struct drain {
    int64_t call, start_ns, blocked_ns;
    int64_t group; /* that counts the call's wait, or -1 for an explicit synchronisation */
};

struct analysis {
    struct explainer *explainer;
    struct trace *trace;
    const struct progress *progress;
    int64_t events_read;
    struct losses losses;

    /* What the pass over calls leaves for the pass over idle time, so that no time is blamed twice. */
    VEC(struct drain) drains;
    struct map drain_of_op;   /* by the operation's id: an index into `drains` */
    struct map group_of_call; /* by a long call's id: the group that took most of its time */

    int64_t busy_ns, span_ns; /* summed over each process's GPUs */
    int64_t unseen_graph_ns;  /* of the rest, what may be graph nodes that the trace lacks */
    int gpus;
};

bool find_slow_calls(struct analysis *analysis);
bool find_polling(struct analysis *analysis);
/* After find_slow_calls. */
bool find_idle_time(struct analysis *analysis);
/* Lost concurrency. */
bool find_lost_concurrency(struct analysis *analysis);
/* Failed calls, faults and calls that never returned. */
bool find_errors(struct analysis *analysis, struct findings *findings);

/* Counts one event towards the progress report. */
bool analysis_advance(struct analysis *analysis);
/* Whether a stretch with no operations in the trace means that the process's GPU was idle. */
bool analysis_trusts_gaps(const struct trace *trace, int64_t process);
