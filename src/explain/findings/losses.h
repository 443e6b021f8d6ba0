/* Adds up the cases of each cause by call name and by what their remedy would change, or else by their
 * enclosing range, and words the totals as findings. */
#pragma once

#include "base/map.h"
#include "explain/findings/causes.h"

/* One case of a cause. */
struct loss {
    enum cause cause;
    int32_t subject; /* the name id of the call or operator to blame; ignored unless the title has one */
    int64_t lost_ns, bytes;
    int64_t calls;             /* that it stands for, if more than one */
    const struct event *place; /* on a host thread, which gives the range and the site; or NULL */
    int64_t example;           /* the id to show, if not that of `place` */
    bool inferred;
    bool overlapped; /* the GPU was not simply idle: it lost only what is added to the group's idle_ns */
};

enum phase {
    PHASE_STEADY,   /* among the steps after warm-up, or anywhere in a job without steps */
    PHASE_START_UP, /* before or after those */
    PHASE_UNASKED   /* outside the ranges that were asked about */
};

struct stack_loss {
    int64_t stack, first_call;
    int64_t lost_ns, count, inferred_count;
};

struct group {
    int64_t phase, cause, subject, range; /* the last two are name ids */
    bool numbered;                        /* it holds ranges whose names differ in their last number */
    bool spread;                          /* its cases lie in different ranges */
    bool overlapped;
    int64_t parts; /* 0 once it has been folded into another, and more than 1 in that */
    VEC(struct stack_loss) stacks;
    VEC(int64_t) targets; /* in losses.targets, counting from 1; 0 for cases that cannot be replayed */
    int64_t count, calls, lost_ns, bytes, inferred_ns;
    int64_t idle_ns; /* how long the GPU had no work because of it */
    int64_t example, example_ns;
};

/* Start with only `analysis` set. */
struct losses {
    struct analysis *analysis;
    VEC(struct group) groups;
    struct map places, families, stacks;
    struct bytemap stems;
    string_list targets;
    struct bytemap target_numbers;
    struct map line_targets; /* by stack: its target, or -1 */
};

/* Returns the index of the case's group. */
size_t losses_add(struct losses *losses, const struct loss *loss);
/* Adds a finding for each group that lost at least `least_ns`, and frees the losses. */
void losses_finish(struct losses *losses, int64_t least_ns);

/* Words one group as a finding. */
void loss_add_finding(struct losses *losses, const struct group *group);

/* Saturates, since a damaged trace can hold any number. */
static inline void losses_accumulate(int64_t *total, int64_t amount)
{
    *total = amount > TIME_LIMIT_NS - *total ? TIME_LIMIT_NS : *total + MAX(amount, 0);
}
