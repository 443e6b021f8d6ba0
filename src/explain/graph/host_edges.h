/* The edges into a call: from the GPU work that it waited for, and from the call that came before it. */
#pragma once

#include "explain/graph/edges.h"

/* The calls that a thread's progress runs through; the time of the rest counts as the program's own. */
#define CATEGORIES_PROGRESS (CATEGORIES_CALL & ~CATEGORY_BIT(CATEGORY_CALL_BOOKKEEPING))
/* A watchdog thread polls whatever the program is doing, so queries never start or hand over a path. */
#define CATEGORIES_LEADING (CATEGORIES_PROGRESS & ~CATEGORY_BIT(CATEGORY_CALL_QUERY))

/* Whether the call could have been held up by the GPU for long enough to matter. Reads nothing. */
bool host_may_block(const struct event *call);

/* The last operation to end by `by_ns` that the call was blocked on. With `own_work`, that may be its own. */
bool host_blocker(struct explainer *explainer, const struct event *call, int64_t by_ns, bool own_work,
                  struct edge *out);

/* Whether this much of a call, which no recorded work accounts for, was most likely a wait for the GPU all
 * the same: for work that never ended, has no times or was not traced. */
bool host_waits_unseen(struct explainer *explainer, const struct event *call, int64_t time_ns);

/* Everything that had to finish before the call could return, whether or not it then had to wait.
 * Replaces the contents of `out`. */
void host_needs(struct explainer *explainer, const struct event *call, edge_list *out);

/* The call on another thread that handed over to this one. `previous` is the call before it on its own
 * thread, or NULL. */
bool host_handoff(struct explainer *explainer, const struct event *call, const struct event *previous,
                  struct edge *out);
