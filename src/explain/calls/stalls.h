/* Causes of a slow call that the trace has no record of, judged from the call's surroundings. */
#pragma once

#include "explain/calls/verdict.h"

/* When a launch queue that must have been full had room again, or UNKNOWN if it was not full. */
int64_t stalls_queue_full_until(struct explainer *explainer, const struct event *call,
                                const struct work *work);
/* Whether this launch and its neighbours behave as under CUDA_LAUNCH_BLOCKING. */
bool stalls_launches_block(struct explainer *explainer, const struct event *call, const struct work *work);
