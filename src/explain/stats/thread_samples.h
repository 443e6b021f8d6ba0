/* A thread's samples, set right by its calls, which have exact times.
 *
 * A sample stands for the time halfway to its neighbours. One that was taken inside a call says nothing of a
 * long stretch between two calls. That time goes to a neighbour that was taken in the stretch or in one like
 * it, or to none. */
#pragma once

#include "explain/stats/places.h"

/* As host_samples, for the thread that has this track of calls. Rows that it adds count no samples. Returns
 * the time that it read up to, which is INT64_MAX if no more follow. */
int64_t thread_samples(struct places *places, int32_t track, int64_t thread, int64_t from_ns, int64_t to_ns,
                       int limit, host_sample_list *out);

/* Whether it was taken in a call that the trace has. */
bool sample_is_in_call(struct places *places, const struct host_sample *sample);
