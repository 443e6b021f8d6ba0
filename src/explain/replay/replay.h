/* Replays a job as if something had been different: it changes the schedule of the job's graph, runs it, and
 * times the job's steps in the result. One replay answers any number of questions. */
#pragma once

#include "base/string_list.h"
#include "explain/graph/path.h"
#include "explain/replay/change.h"
#include "explain/steps/steps.h"

struct replay_scope {
    const loop_list *loops; /* the job's steps, which may be none; they must outlive the replay */
    int64_t from_ns, to_ns; /* UNKNOWN for the start or the end of the trace */
    /* Of a trace with more events, only some consecutive steps with about so many are replayed. An event
     * takes about 0.6 µs and 75 bytes. */
    int64_t most_events;
};

/* NULL, with the reason, if the trace's times cannot be trusted, there is nothing to replay, or `progress`
 * (which may be NULL) cancelled it. */
struct replay *replay_open(struct explainer *explainer, const struct replay_scope *scope,
                           const struct progress *progress, struct error *error);
void replay_close(struct replay *replay);
/* Reports one more of many predictions to the progress that it was opened with. */
bool replay_goes_on(struct replay *replay);
bool replay_has_steps(const struct replay *replay); /* that it can time; one step alone is none */

/* Work of one name on a critical path. */
struct path_part {
    int64_t name, category, time_ns;
    int64_t example; /* the id of one of them */
};

/* The critical path of the steps that were timed, or without steps of all that was replayed, summed up. */
struct bottleneck {
    int64_t length_ns, time_ns[SHARE_COUNT];
    int64_t launches;
    VEC(struct path_part) work; /* kernels and copies, the longest first */
};

static inline int64_t bottleneck_gpu_ns(const struct bottleneck *path)
{
    return path->time_ns[SHARE_KERNEL] + path->time_ns[SHARE_COPY] + path->time_ns[SHARE_LATENCY];
}

/* Zeroed means empty. */
struct prediction {
    int64_t before_ns, after_ns;         /* from the first call to the last end; extrapolated from a sample */
    int64_t gpu_before_ns, gpu_after_ns; /* from the first GPU work to the last, of what was replayed */
    /* The median steady step. These are all UNKNOWN without steps. */
    int64_t step_before_ns, step_after_ns, step_after_low_ns, step_after_high_ns;
    int64_t mean_before_ns, mean_after_ns; /* of the steps after warm-up, outliers included */
    int64_t steps;                         /* how many steady ones were timed */
    int64_t after_low_ns, after_high_ns;
    struct bottleneck bottleneck; /* after the change */
    string_list assumptions;      /* whole sentences, with names from the trace in them */
};

/* Replaces the contents of `out`. Without `with_range` it takes a third of the time, and the low and high
 * figures are UNKNOWN. Fails if a change finds nothing to change. */
bool replay_predict(struct replay *replay, const change_list *changes, bool with_range,
                    struct prediction *out, struct error *error);
void prediction_free(struct prediction *prediction);
/* How many of the first parts of its work are worth naming. */
size_t bottleneck_names_given(const struct bottleneck *path);
/* "The job is then GPU-bound: gemm and softmax take 56% of its critical path." The caller frees it. */
char *bottleneck_describe(struct trace *trace, const struct bottleneck *bottleneck, bool changed);

/* A stack's site as --no-wait and --no-gap take it, FILE:LINE; or NULL. The caller frees it. */
char *replay_line_of(struct trace *trace, int64_t stack);
/* Appends up to `most` of what --no-wait can be given, from the last step back: names of calls, or `by_line`
 * their lines where those are known. */
void replay_waits(struct replay *replay, bool by_line, size_t most, string_list *out);

/* Gives an event its times in the last prediction. False for one that is not there: it lies outside what was
 * replayed, or it was a wait that the change removed. */
bool replay_move(struct replay *replay, struct event *event);
/* The id of the operation that ends one of the main loop's steps in the last prediction. */
int64_t replay_step_end(const struct replay *replay, const struct step *step);
/* Writes the last prediction to a new file, as a trace that says what it is. `options` is the change, as the
 * user gave it. */
bool replay_write(struct replay *replay, const char *options, const struct progress *progress,
                  const char *path, struct error *error);
