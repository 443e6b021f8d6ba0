/* How much faster each host thread runs at each time. Changes add stretches, which may overlap, and the pace
 * then applies to whatever the thread did by itself: its own code and its calls' own cost, but never a wait.
 */
#pragma once

#include "explain/graph/schedule.h"

/* A factor that leaves nothing of a stretch. */
#define PACE_INSTANT 1e12

/* Zeroed means the recorded pace. */
struct host_pace {
    struct map places; /* by process and thread id: a place in `threads`, counting from 1 */
    VEC(struct thread_pace) threads;
};

/* `track` is any track of the thread. */
void host_pace_add(struct host_pace *pace, struct trace *trace, int32_t track, int64_t start_ns,
                   int64_t end_ns, double factor);
void host_pace_add_everywhere(struct host_pace *pace, struct trace *trace, int64_t start_ns, int64_t end_ns,
                              double factor);
/* Once all stretches are in: scales the schedule's host times. */
void host_pace_apply(struct host_pace *pace, struct schedule *schedule);
/* After that: how long a recorded stretch of the thread's time now takes. */
double host_pace_ns(const struct host_pace *pace, struct trace *trace, int32_t track, int64_t start_ns,
                    int64_t end_ns);
void host_pace_free(struct host_pace *pace);
