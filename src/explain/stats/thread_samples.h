/* A thread's samples, set right by its calls, which have exact times, and by the other threads.
 *
 * A sample stands for the time halfway to its neighbours. One that was taken inside a call says nothing of a
 * long stretch between two calls. That time goes to a neighbour that was taken in the stretch or in one like
 * it, or to none. A wait for the GIL counts as garbage collection while that is what its holder does. */
#pragma once

#include "explain/stats/places.h"

struct sampled_thread {
    int64_t process, id; /* the second is 0 if it has no samples */
    int32_t track;       /* of its calls, or 0 */
};

struct sampled_thread sampled_thread_of(struct trace *trace, int32_t track);
/* As host_samples. Returns the time that it read up to, which is INT64_MAX if no more follow. */
int64_t thread_samples(struct places *places, struct sampled_thread thread, int64_t from_ns, int64_t to_ns,
                       int limit, host_sample_list *out);

static inline bool host_is_parked(int64_t state)
{
    return state == HOST_LOCK || state == HOST_SLEEPING;
}

/* Whether it was taken in a call that the trace has. */
bool sample_is_in_call(struct places *places, const struct host_sample *sample);

/* A pool's thread, or a framework's own as JAX has them, is parked until the Python of the main thread hands
 * it work. For such a sample this gives the main thread, without its track; for any other, one with the id 0.
 */
struct sampled_thread sample_awaited_thread(struct places *places, struct sampled_thread thread,
                                            const struct host_sample *sample);
/* Whether the main thread, in this state and at this line of the user's, is what keeps that thread waiting.
 */
bool sample_holds_up_worker(int64_t state, const struct place *site);
