/* The inside of a replay, for the changes and the other files of this folder. */
#pragma once

#include "base/nearest.h"
#include "explain/calls/likely_stack.h"
#include "explain/graph/schedule.h"
#include "explain/replay/host_pace.h"
#include "explain/replay/replay.h"
#include "explain/stats/sample_choice.h"

/* A step whose two ends are in the graph. */
struct timed_step {
    uint32_t opener, closer; /* the operations whose ends bound it */
    bool steady;
    const struct step *recorded;
};

typedef VEC(struct timed_step) timed_step_list;

/* The figures of one run. The steps' are UNKNOWN without steps. */
struct timing {
    int64_t span_ns, gpu_span_ns, step_ns, mean_ns, steady_mean_ns;
    int64_t capped_mean_ns; /* of the steady steps, with none counted as longer than the upper median */
    int64_t steps;
    double step_error_ns; /* the standard error of the median */
};

struct replay {
    struct explainer *explainer;
    struct trace *trace;
    const loop_list *loops;
    const struct progress *progress;
    int64_t tries;
    int64_t start_ns, end_ns;
    bool sampled;
    struct graph *graph;
    /* The main loop's steps after its warm-up: as recorded, and then as each stream bounds them. */
    VEC(timed_step_list) timings;
    timed_step_list steps; /* whichever of those paces the last schedule; empty if none is steady */
    struct likely_stacks stacks;
    struct map call_stacks;     /* by vertex: replay_stack's answers, negative where inferred */
    struct bottleneck recorded; /* its length is 0 until a prediction needs it */
    struct timing recorded_timing;

    /* Of the prediction in hand. */
    struct schedule schedule;
    struct host_pace pace;
    int error_percent;   /* of the saving, either way, that the outlooks do not cover */
    bool runs_ahead;     /* a wait is gone */
    double sample_error; /* as a share of the saving, if samples are too few to tell steps apart; else 0 */
    string_list *assumptions; /* NULL while the range is worked out */

    vertex_list *threads;     /* by track, the vertices of its calls; NULL until replay_move needs them */
    struct map thread_tracks; /* by process and thread id, the track of its calls; by minus the process, its
                                 busiest */
};

void timed_steps_find(struct replay *replay, const struct loop *loop);
/* Sets `steps` for the schedule as it last ran. */
void timed_steps_choose(struct replay *replay);

/* The time of collectives on the path. */
int64_t bottleneck_communication_ns(struct trace *trace, const struct bottleneck *path);

void replay_assume(struct replay *replay, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* For a change that applies to sampled time. */
void replay_rest_on_samples(struct replay *replay, const struct sample_choice *choice);
/* One of three values, by the schedule's outlook. */
double replay_outlook(const struct replay *replay, double best, double likely, double worst);
/* For a change that matched nothing: fails with "no WHAT is named TARGET", the nearest names of these
 * categories, and where to find them all. */
bool replay_no_match(struct replay *replay, const char *what, const char *target, uint32_t categories,
                     struct error *error);

/* Calls, chosen by a pattern for their name or by the FILE:LINE of any of their frames. */
struct call_choice {
    struct replay *replay;
    const char *target;
    bool *names; /* NULL for a line */
    size_t file_length;
    int64_t line;
    struct map stacks; /* by stack: 1 if it matches, 2 if not */
    int64_t unplaced;  /* how many of the calls that were asked about have no stack */
    int64_t inferred;  /* how many were chosen by the line of others like them */
};

/* As likely_stack, for a call's vertex. */
int64_t replay_stack(struct replay *replay, uint32_t vertex, bool *inferred);
void call_choice_open(struct call_choice *choice, struct replay *replay, const char *target);
bool call_choice_has(struct call_choice *choice, uint32_t vertex);
void call_choice_close(struct call_choice *choice);

/* Makes a call return without the GPU work that it needed: the earlier work, or its own as well. `last` is
 * its last vertex. */
void replay_cut_waits(struct replay *replay, uint32_t last, bool own_work);
/* Lets an operation go no later than usual after its call has handed it in. */
void replay_hasten_launch(struct replay *replay, uint32_t op);

bool change_speed(struct replay *replay, const struct change *change, struct error *error);
bool change_waits(struct replay *replay, const struct change *change, struct error *error);
bool change_gaps(struct replay *replay, const struct change *change, struct error *error);
bool change_pinning(struct replay *replay, const struct change *change, struct error *error);
bool change_lateness(struct replay *replay, const struct change *change, struct error *error);
bool change_launches(struct replay *replay, const struct change *change, struct error *error);

/* Of the schedule as it last ran. Replaces the contents of `out`. */
void bottleneck_find(const struct replay *replay, struct bottleneck *out);
