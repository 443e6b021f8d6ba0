/* The driver serialises much of its work behind locks, so a call that holds one for long, as cudaFree does
 * while it waits for the GPU, stalls other threads' calls. No trace records locks: this goes by the times. */
#pragma once

#include "db/trace.h"

/* Finds another thread's call that was under way when `call` began and returned together with it. Ask only
 * about a call whose length nothing else explains: two calls that wait for one kernel also return together.
 * The holder begins first, so holders form no cycle. It lets go of the lock before it returns, so it may end
 * a little after `call`. */
bool driver_lock_holder(struct trace *trace, const struct event *call, struct event *holder);
