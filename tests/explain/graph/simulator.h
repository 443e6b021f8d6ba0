/* Runs a random stream program on an ideal pair of GPUs. It applies CUDA's rules forwards, a command at a
 * time, and so knows each operation's prerequisites by other means than the product does. */
#pragma once

#include "questions.h"

#include <string.h>

#define SIMULATED_OPS 256
#define SIMULATED_LATENCY_NS US

/* A set of operations, by their place in the program. */
struct op_set {
    uint64_t words[SIMULATED_OPS / 64];
};

static inline bool op_set_has(const struct op_set *set, int op)
{
    return set->words[op / 64] >> op % 64 & 1;
}

static inline void op_set_add(struct op_set *set, int op)
{
    set->words[op / 64] |= UINT64_C(1) << op % 64;
}

static inline void op_set_join(struct op_set *set, const struct op_set *other)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] |= other->words[i];
}

struct simulated_op {
    size_t row;           /* in the scene */
    struct op_set before; /* every operation that must finish first, not counting what the host waited for */
    int64_t launched_ns, work_done_ns, host_funcs_done_ns; /* when each sort of cause let it go */
};

struct simulation {
    uint64_t seed;
    bool host_funcs;
    int delayed_op; /* starts this much late */
    int64_t delay_ns;
    double speed_up; /* of the kernels named "changed", unless it is 0 */
    enum {
        ONE_THREAD,
        THREADS_TAKE_TURNS, /* as PyTorch's main and backward threads do */
        THREADS_RUN_APART   /* each with streams and events of its own */
    } threads;
    int channels; /* how many the streams share; 0 for one each */
    bool bursts;  /* of more launches than the queue holds, which `ops` leaves out */

    struct simulated_op ops[SIMULATED_OPS];
    int op_count;
    int64_t end_ns;
};

/* Adds the program's rows to a scene that has begun. The same seed always gives the same program. */
void simulate(struct simulation *simulation, struct scene *scene);
