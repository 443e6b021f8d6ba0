/* Adds up the cases of each cause by call name and enclosing range, and words the totals as findings. */
#pragma once

#include "base/map.h"
#include "explain/findings/findings.h"

enum cause {
    CAUSE_BLOCKING_ASYNC,
    CAUSE_BLOCKING_COPY,
    CAUSE_PAGEABLE_TRANSFER,
    CAUSE_SMALL_COPIES,
    CAUSE_HIDDEN_SYNC,
    CAUSE_EXPLICIT_SYNC, /* up to here a finding quotes its example's verdict */
    CAUSE_LAUNCH_BLOCKING,
    CAUSE_QUEUE_FULL,
    CAUSE_POLLING,
    CAUSE_ALLOCATION,
    CAUSE_LOADING,
    CAUSE_FIRST_LAUNCH,
    CAUSE_START_UP,
    CAUSE_PROFILER,
    CAUSE_SLOW_CALL,
    CAUSE_PAGE_FAULTS,
    CAUSE_QUEUED_IDLE,
    CAUSE_GRAPH_GAPS,
    CAUSE_DEFAULT_STREAM,
    CAUSE_SHARED_CHANNEL,
    CAUSE_COPY_ENGINE_BUSY,
    CAUSE_GPU_FULL,
    CAUSE_LAUNCH_BOUND, /* from here on the example is the call that ended a gap */
    CAUSE_IDLE_IN_CALLS,
    CAUSE_IDLE_IN_MIXED_CALLS,
    CAUSE_IDLE_IN_OPERATOR,
    CAUSE_IDLE,
    CAUSE_COUNT
};

struct cause_words {
    const char *name;
    const char *before, *after; /* the title, around the subject's name */
    const char *unit, *measure; /* "12 calls" + "blocked the host for" + the time lost */
    const char *remedy;
    int least_count; /* fewer cases are no pattern */
};

extern const struct cause_words CAUSES[CAUSE_COUNT];

/* One case of a cause. */
struct loss {
    enum cause cause;
    int32_t subject; /* the name id of the call or operator to blame, or 0 */
    int64_t lost_ns, bytes;
    int64_t calls;             /* that it stands for, if more than one */
    const struct event *place; /* on a host thread, which gives the range and the site; or NULL */
    int64_t example;           /* the id to show, if not that of `place` */
    bool inferred;
};

struct group {
    enum cause cause;
    int32_t subject, range; /* name ids */
    bool numbered;          /* it holds ranges whose names differ in their last number */
    int64_t ranges;         /* more than 1 once smaller groups have been folded into it */
    size_t home;            /* the index of the group that it was folded into, or its own */
    int64_t count, calls, lost_ns, bytes, inferred_ns;
    int64_t idle_ns; /* how long the GPU had no work because of it */
    int64_t example, example_ns;
};

/* Start with only `explainer` set. */
struct losses {
    struct explainer *explainer;
    VEC(struct group) groups;
    struct map places, families, stacks;
    struct bytemap stems;
};

/* Returns the index of the case's group. */
size_t losses_add(struct losses *losses, const struct loss *loss);
/* Adds a finding for each group that lost at least `least_ns`, and frees the losses. */
void losses_finish(struct losses *losses, int64_t least_ns, struct findings *findings);
