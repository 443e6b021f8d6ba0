/* Every edge in a stretch of the trace at once, for the figures that no local query can give: slack, and the
 * concurrency that the edges allowed. It takes about 100 bytes for each call and its operation. */
#pragma once

#include "base/progress.h"
#include "explain/explainer.h"

struct network;

/* NULL if `progress`, which may be NULL, cancelled it. */
struct network *network_build(struct explainer *explainer, int64_t start_ns, int64_t end_ns,
                              const struct progress *progress);
void network_free(struct network *network);

/* How much later an operation could have run without the stretch ending later, if every other duration and
 * latency stayed the same. UNKNOWN for one that the network lacks. */
int64_t network_slack_ns(const struct network *network, int64_t id);

/* The most work of this GPU along any one chain of guaranteed edges: it cannot be busy for less. */
int64_t network_longest_chain_ns(struct network *network, int64_t process, int64_t device);

/* Whether the trace seems to lack some of the program's dependencies. */
bool network_is_partial(const struct network *network);
