/* Finds the steps of a job: the turns of each process's loop, from its ranges where they mark it and
 * otherwise from the repeating sequence of its launches.
 *
 * A step runs from the end of the previous step's last GPU work to the end of its own, so steps tile the
 * timeline and a host that runs ahead does not shorten them. Which work belongs to which step depends on the
 * order of the launches, not on their times, so a predicted trace has the steps of the recorded one. */
#pragma once

#include "base/buffer.h"
#include "base/progress.h"
#include "explain/work/busy.h"

enum step_phase {
    STEP_WARM_UP,
    STEP_STEADY,
    STEP_OUTLIER
};

const char *step_phase_name(enum step_phase phase); /* "warm_up", "steady" or "outlier" */

struct step {
    int64_t start_ns, end_ns;
    int64_t last_op; /* the id of the operation whose end closes it, and opens the next */
    int64_t range;   /* the id of its range; 0 if it was inferred */
    /* The calls that launched it began in this time, which lies earlier where the host runs ahead. These tile
     * too. Both are UNKNOWN if the trace lacks the calls. */
    int64_t host_start_ns, host_end_ns;
    int64_t time_ns[GPU_STATE_COUNT]; /* of the process's work on any GPU; they add up to its duration */
    int32_t thread;                   /* a track of the thread that marked or closed it, or 0 */
    enum step_phase phase;            /* among the steps of its window */
    int64_t window; /* of the recording, counting from 1; 0 if the process was recorded throughout */
    char *why;      /* how it differs from the median step; NULL if it is steady */
};

static inline int64_t step_duration_ns(const struct step *step)
{
    return step->end_ns - step->start_ns;
}

/* The steps of one window, in a process that was recorded in several. */
struct step_window {
    const struct step *first, *median;
    int64_t count;
    char *why; /* how its median step differs from the first window's; NULL if it is about as long */
};

/* The steps of one process. */
struct loop {
    int32_t process;
    VEC(struct step) steps;    /* in order; at least one is steady */
    const struct step *median; /* in duration, of those that count; the shorter, where two are */
    int64_t steady_count;
    int64_t whole_count;             /* of the steady ones that start where another ends */
    VEC(struct step_window) windows; /* those with steps; empty unless there are several */
    char *range;         /* a pattern for the names of the ranges that mark it; NULL if it was inferred */
    int64_t start_up_ns; /* from the process's first event to its first step; UNKNOWN if that was not read */
    bool sampled;        /* these are only some consecutive steps from the middle of the run */
    int64_t earlier_steps; /* how many that it leaves out come before these, where that is known */
    bool may_lack_work;    /* so what seems idle may not be */
    bool may_be_layers;    /* of one pass, as `nesting` then says */
    bool has_rivals;       /* other threads run loops beside it, as `nesting` then says */
    char *nesting;         /* sentences on the loops around and inside this one, or NULL */
};

typedef VEC(struct loop) loop_list;

/* Zeroed asks for the steps of every process. */
struct steps_request {
    const char *range; /* a pattern for the ranges or operators that mark the steps */
    bool infer;        /* ignore the program's ranges */
    int32_t process;   /* only the one with this id */
    bool by_pid;       /* only those with this pid */
    int64_t pid;
    bool by_time; /* only the steps that overlap [from_ns, to_ns) */
    int64_t from_ns, to_ns;
    /* Of a trace with more operations than this, only a sample of that size is read, shared among the
     * processes. 0 means STEPS_MAX_OPS. A million take about 0.3 s and 100 MiB. */
    int64_t max_ops;
};

/* Replaces the contents of `out`, which starts zeroed, with a loop for each process that has one, by rank and
 * pid. Returns false, leaving it empty, if `progress` (which may be NULL) cancelled it. */
bool steps_find(struct trace *trace, const struct steps_request *request, const struct progress *progress,
                loop_list *out);
/* The index of the first step that ends after a time; their number if none does. */
size_t steps_index_at(const struct loop *loop, int64_t ns);
/* The step that holds a time; NULL if none does, or `loop` is NULL. */
const struct step *steps_around(const struct loop *loop, int64_t ns);
/* A process's loop, or NULL. */
const struct loop *steps_loop_of(const loop_list *loops, int64_t process);
/* Whether a step counts towards the median. A steady one does, unless no step ends where it starts: then it
 * lacks the time before its first work, and counts only if there are no others. */
bool steps_counts(const struct loop *loop, const struct step *step);
/* Of the steps after warm-up, outliers included. */
int64_t steps_mean_ns(const struct loop *loop);
/* Appends a sentence with that mean, if outliers move it far from the median. Returns whether they do. */
bool steps_describe_mean(const struct loop *loop, struct buffer *text);
int64_t steps_in_phase(const struct loop *loop, enum step_phase phase);
void steps_free(loop_list *loops);

/* The loop that speaks for the job: the first of those whose steady steps keep a GPU busy for about the
 * longest. NULL if there is none. */
const struct loop *steps_main_loop(const loop_list *loops);
/* The first of *count consecutive steady steps, as many as there are up to `wanted`, and late in the run. */
const struct step *steps_steady_run(const struct loop *loop, size_t wanted, size_t *count);
