/* The way to the library that reads hardware counters, which is opened only if the recorder asked for them.
 */
#pragma once

#include "collect/guest/counters/interface.h"
#include "collect/guest/threads.h"

/* NULL in an ordinary recording. */
extern const struct counters_guest *counters;

/* Call once, after subscribing and before enabling callbacks. */
void counters_start(void);
/* Call for each callback of an API, inside the open call. */
void counters_call(struct guest_thread *thread, const struct call_kind *kind, bool is_driver,
                   const CUpti_CallbackData *data);
/* Whether this thread's callback comes from the counters' own use of CUDA. */
bool counters_are_calling(void);
