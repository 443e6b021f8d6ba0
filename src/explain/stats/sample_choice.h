/* The host samples that a user's word selects:
 *   a pattern     a function of that name, with or without its class
 *   FILE:LINE     a frame at that line
 *   state:NAME    that state, as in state:gc
 *   DataLoader    PyTorch's loader, waiting for its workers or making a batch itself */
#pragma once

#include "explain/stats/places.h"
#include "explain/work/gaps.h"

#define CHOICE_STATE_PREFIX "state:"
#define CHOICE_LOADER "DataLoader"
#define LOADER_RANGE "enumerate(DataLoader)" /* how the name of its range begins in PyTorch's profiles */

/* These states say little of the code in which they catch a thread, so they do not count as its own time. */
static inline bool sample_strikes_anywhere(int64_t state)
{
    return state == HOST_RUNNABLE || state == HOST_GIL || state == HOST_GC;
}

/* Start from the first three members, with `places` as its header says. */
struct sample_choice {
    const char *target;
    bool is_whole; /* also what interrupts the code (sample_strikes_anywhere), and all that a line calls */
    struct places places;
    struct map stacks;   /* 1 if it matches, 2 if not */
    struct map threads;  /* by track: the id of its sampled thread, plus 1 */
    interval_list times; /* the last answer */
    int64_t samples;     /* that all answers rest on */
    /* The same of main threads, while a worker waited. `samples` may have them too. */
    int64_t awaited_samples;
};

/* Whether any frame of a sampled stack is at that line, or in that function. */
bool sample_stack_has(struct trace *trace, int64_t stack, const char *target);
/* Sets `times` to the chosen stretches within a time, of the thread that has this track. Returns whether any
 * sample in that time, chosen or not, has a line of the user's. */
bool sample_choice_find(struct sample_choice *choice, int32_t track, int64_t from_ns, int64_t to_ns);
void sample_choice_free(struct sample_choice *choice);
