/* What is worked out unasked: the order of a job's ranks, and the findings of a trace that is small enough. A
 * thread does that with its own connection to the trace, so that no key waits for it. */
#pragma once

#include <stdbool.h>

struct viewer;

bool background_is_due(const struct viewer *viewer);
/* Starts the thread, or takes over its results once it has ended, and then returns true. */
bool background_poll(struct viewer *viewer);
/* Does on the caller's thread whatever is still due. */
void background_finish(struct viewer *viewer);
/* Lets go of the thread without waiting for it. */
void background_abandon(struct viewer *viewer);
