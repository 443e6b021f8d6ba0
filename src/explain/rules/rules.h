/* When CUDA lets a call block, as one table. A rule says what is allowed; the trace says what happened. */
#pragma once

#include "base/api.h"
#include "explain/rules/work.h"

enum rule_id {
    RULE_OTHER,
    RULE_LAUNCH,
    RULE_LAUNCH_BLOCKING,
    RULE_GRAPH_LAUNCH,
    RULE_UPLOAD_PAGEABLE,
    RULE_UPLOAD_PINNED,
    RULE_UPLOAD,
    RULE_DOWNLOAD,
    RULE_DEVICE_COPY,
    RULE_HOST_COPY,
    RULE_PEER_COPY,
    RULE_MANAGED_COPY,
    RULE_COPY,
    RULE_ASYNC_UPLOAD_PAGEABLE,
    RULE_ASYNC_DOWNLOAD_PAGEABLE,
    RULE_ASYNC_COPY,
    RULE_ASYNC_COPY_UNSTATED,
    RULE_BATCH_COPY,
    RULE_MEMSET_DEVICE,
    RULE_MEMSET_PINNED,
    RULE_MEMSET,
    RULE_ASYNC_MEMSET,
    RULE_PREFETCH,
    RULE_DEVICE_SYNC,
    RULE_STREAM_SYNC,
    RULE_EVENT_SYNC,
    RULE_QUERY,
    RULE_EVENT_RECORD,
    RULE_STREAM_WAIT,
    RULE_VALUE_WAIT,
    RULE_VALUE_WRITE,
    RULE_CONTEXT_RECORD,
    RULE_CONTEXT_WAIT,
    RULE_UNTRACED_WORK,
    RULE_HOST_FUNC,
    RULE_CAPTURE,
    RULE_ALLOC,
    RULE_PIN,
    RULE_STREAM_ORDERED_MEMORY,
    RULE_FREE,
    RULE_FREE_HOST,
    RULE_UNMAP,
    RULE_GRAPH_SETUP,
    RULE_MODULE_LOAD,
    RULE_MODULE_UNLOAD,
    RULE_RESET,
    RULE_COUNT
};

/* Whose earlier work a call can wait for. */
enum scope {
    SCOPE_NONE,
    SCOPE_STREAM,
    SCOPE_EVENT,
    SCOPE_DEVICE
};

enum waits {
    WAITS_NEVER,
    WAITS_SOMETIMES,   /* allowed to, and often does not: work that ends inside the call is not enough */
    WAITS_IN_PRACTICE, /* allowed to, and does */
    WAITS_ALWAYS       /* promised */
};

struct rule {
    const char *name; /* a fixed word for scripts */
    enum scope scope;
    enum waits earlier, own;
    const char *says, *manual; /* the rule in our words, and where NVIDIA gives it */
};

extern const struct rule RULES[RULE_COUNT];

/* Goes by the call's class and name, its arguments and the memory that its work touched. */
enum rule_id rule_of(struct trace *trace, const struct event *call, enum api_class class,
                     const struct work *work);
/* Whether the process is known to have run with CUDA_LAUNCH_BLOCKING on. */
bool rule_launches_block(const struct trace *trace, int64_t process);
/* HIP copies CUDA's interface, but not its promises. */
bool rule_is_borrowed(struct trace *trace, const struct event *call);

static inline bool rule_is_explicit_sync(enum rule_id rule)
{
    return rule == RULE_DEVICE_SYNC || rule == RULE_STREAM_SYNC || rule == RULE_EVENT_SYNC;
}
