/* Puts each call's time down to causes, going by its verdict. What it blamed is kept for the search for idle
 * time, so that no time is blamed twice. */
#pragma once

#include "explain/findings/analysis.h"

/* A call that blocked until an operation ended. */
struct blocked_call {
    int64_t call, start_ns, blocked_ns;
    int64_t group; /* of the losses, that counts the call's wait; -1 for an explicit synchronisation */
};

/* Start with only `analysis` set. The caller frees the rest. */
struct slow_calls {
    struct analysis *analysis;
    VEC(struct blocked_call) blocked;
    struct map blocked_by_op; /* by the operation's id: an index into `blocked` */
    struct map group_of_call; /* by a long call's id: the group that took most of its time */
};

/* Returns false if it was cancelled. */
bool slow_calls_find(struct slow_calls *calls);
/* Of an explicit synchronisation, by the copy that it follows. */
enum cause slow_calls_sync_cause(struct analysis *analysis, const struct event *sync);
