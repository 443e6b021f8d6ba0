/* Reads calls and operations in an order that every edge follows, and says what any of them needs. It keeps
 * what needs_of would have to search for, so whatever wants the edges of a whole stretch goes through it. */
#pragma once

#include "base/progress.h"
#include "db/events.h"
#include "explain/graph/needs.h"

struct sweep;

/* `filter` chooses by process and time, and either all calls of progress or none. `progress` may be NULL. */
struct sweep *sweep_open(struct explainer *explainer, const struct filter *filter,
                         const struct progress *progress);
/* NULL at the end. The event lasts until the next call. */
const struct event *sweep_next(struct sweep *sweep);
/* Of the event that sweep_next gave last. */
void sweep_needs(struct sweep *sweep, struct needs *out);
/* Returns false if `progress` cut the sweep short. */
bool sweep_close(struct sweep *sweep);
