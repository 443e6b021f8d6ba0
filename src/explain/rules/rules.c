#include "explain/rules/rules.h"

#include "base/text.h"

#include <string.h>

#define BEHAVIOR "Runtime API, API synchronization behavior"
#define MEMORY "Runtime API, Memory Management"
#define STREAMS "Runtime API, Stream Management"
#define EVENTS "Runtime API, Event Management"
#define DEVICES "Runtime API, Device Management"

const struct rule RULES[RULE_COUNT] = {
    [RULE_OTHER] = {"other", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                    "Any call may stall on the driver's internal resources.", BEHAVIOR},
    [RULE_LAUNCH] = {"launch", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                     "A launch only queues its kernel. It does not wait for the kernel to start or finish.",
                     BEHAVIOR},
    [RULE_LAUNCH_BLOCKING] =
        {"launch_blocking", SCOPE_STREAM, WAITS_ALWAYS, WAITS_ALWAYS,
         "With CUDA_LAUNCH_BLOCKING=1, a launch returns only when its kernel has finished.",
         "Programming Guide, Asynchronous Concurrent Execution"},
    [RULE_GRAPH_LAUNCH] =
        {"graph_launch", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
         "A graph launch queues all its nodes at once, behind the stream's earlier work and "
         "earlier launches of the same graph.",
         "Runtime API, Graph Management"},
    [RULE_UPLOAD_PAGEABLE] =
        {"upload_pageable", SCOPE_STREAM, WAITS_ALWAYS, WAITS_SOMETIMES,
         "A pageable upload waits for its stream's earlier work, and may return once its "
         "bytes are staged. The buffer is yours again, and later work in this stream "
         "sees the data.",
         BEHAVIOR},
    [RULE_UPLOAD_PINNED] = {"upload_pinned", SCOPE_STREAM, WAITS_ALWAYS, WAITS_ALWAYS,
                            "A plain upload from pinned memory returns only when the copy is done, and so "
                            "after its stream's earlier work.",
                            BEHAVIOR},
    [RULE_UPLOAD] = {"upload", SCOPE_STREAM, WAITS_ALWAYS, WAITS_SOMETIMES,
                     "A plain upload waits for its stream's earlier work. From pinned memory it also waits "
                     "for the copy; from pageable memory, only until its bytes are staged.",
                     BEHAVIOR},
    [RULE_DOWNLOAD] = {"download", SCOPE_STREAM, WAITS_ALWAYS, WAITS_ALWAYS,
                       "A plain download returns only when the data has arrived, and so after its stream's "
                       "earlier work.",
                       BEHAVIOR},
    [RULE_DEVICE_COPY] = {"device_copy", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                          "A copy within device memory does not wait, even without Async in its name. Later "
                          "work in its stream sees the data.",
                          BEHAVIOR},
    [RULE_HOST_COPY] = {"host_copy", SCOPE_STREAM, WAITS_IN_PRACTICE, WAITS_ALWAYS,
                        "A copy from host to host is finished when the call returns, Async or not.",
                        BEHAVIOR},
    [RULE_PEER_COPY] = {"peer_copy", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                        "A plain peer copy does not hold the host, but takes its turn with all other work on "
                        "the GPUs involved.",
                        MEMORY},
    [RULE_MANAGED_COPY] = {"managed_copy", SCOPE_STREAM, WAITS_SOMETIMES, WAITS_SOMETIMES,
                           "Older manuals make a plain copy of managed memory block until it is done; "
                           "current ones promise nothing.",
                           BEHAVIOR " (CUDA 11.0)"},
    [RULE_COPY] = {"copy", SCOPE_STREAM, WAITS_SOMETIMES, WAITS_SOMETIMES,
                   "A plain copy waits for its stream if host memory is involved, and otherwise does not.",
                   BEHAVIOR},
    [RULE_ASYNC_UPLOAD_PAGEABLE] = {"async_upload_pageable", SCOPE_STREAM, WAITS_SOMETIMES, WAITS_SOMETIMES,
                                    "An Async upload from pageable memory might stage its bytes before it "
                                    "returns, and may wait for its stream to do so.",
                                    BEHAVIOR},
    [RULE_ASYNC_DOWNLOAD_PAGEABLE] = {"async_download_pageable", SCOPE_STREAM, WAITS_IN_PRACTICE,
                                      WAITS_IN_PRACTICE,
                                      "Despite its name, an Async download into pageable memory may block "
                                      "until the data has arrived.",
                                      BEHAVIOR},
    [RULE_ASYNC_COPY] = {"async_copy", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                         "An Async copy with no pageable memory should not wait. Leave its buffers alone "
                         "until its stream has reached the end of the copy.",
                         BEHAVIOR},
    [RULE_ASYNC_COPY_UNSTATED] = {"async_copy_unstated", SCOPE_STREAM, WAITS_SOMETIMES, WAITS_SOMETIMES,
                                  "An Async copy may block if pageable memory is involved, and otherwise "
                                  "should not.",
                                  BEHAVIOR},
    [RULE_BATCH_COPY] = {"batch_copy", SCOPE_STREAM, WAITS_SOMETIMES, WAITS_SOMETIMES,
                         "A batch takes its turn in the stream as a whole, in no order within itself. It can "
                         "be asked to finish reading its sources before it returns.",
                         MEMORY},
    [RULE_MEMSET_DEVICE] = {"memset_device", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                            "A memset of device memory does not wait, even without Async in its name. Later "
                            "work in its stream sees the result.",
                            BEHAVIOR},
    [RULE_MEMSET_PINNED] = {"memset_pinned", SCOPE_STREAM, WAITS_ALWAYS, WAITS_ALWAYS,
                            "A plain memset of pinned memory returns only when it is done, and so after its "
                            "stream's earlier work.",
                            BEHAVIOR},
    [RULE_MEMSET] =
        {"memset", SCOPE_STREAM, WAITS_SOMETIMES, WAITS_SOMETIMES,
         "A plain memset blocks if its target is pinned memory or, in older manuals, managed memory.",
         BEHAVIOR},
    [RULE_ASYNC_MEMSET] = {"async_memset", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                           "An Async memset is queued in its stream and does not wait.", BEHAVIOR},
    [RULE_PREFETCH] = {"prefetch", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                       "A prefetch queues a migration of managed memory in its stream and does not wait.",
                       MEMORY},
    [RULE_DEVICE_SYNC] = {"device_sync", SCOPE_DEVICE, WAITS_ALWAYS, WAITS_NEVER,
                          "It returns when everything queued so far in its context has finished, whichever "
                          "thread or stream queued it. That is the current context, unless it names another.",
                          DEVICES},
    [RULE_STREAM_SYNC] = {"stream_sync", SCOPE_STREAM, WAITS_ALWAYS, WAITS_NEVER,
                          "It returns when everything queued in its stream so far has finished. Independent "
                          "streams may still be running.",
                          STREAMS},
    [RULE_EVENT_SYNC] = {"event_sync", SCOPE_EVENT, WAITS_ALWAYS, WAITS_NEVER,
                         "It returns when the work ahead of the event's latest recording has finished.",
                         EVENTS},
    [RULE_QUERY] =
        {"query", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
         "A query says whether the work has finished and does not wait. \"Not ready\" is no error.", EVENTS},
    [RULE_EVENT_RECORD] =
        {"event_record", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
         "Recording makes the event stand for the work now in the stream. The host does not wait.", EVENTS},
    [RULE_STREAM_WAIT] =
        {"stream_wait", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
         "The stream's later work waits for the event's latest recording. The host does not.", STREAMS},
    [RULE_VALUE_WAIT] = {"value_wait", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                         "The stream's later work waits for a value or a semaphore. The host does not.",
                         "Driver API, Stream Memory Operations"},
    [RULE_VALUE_WRITE] =
        {"value_write", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
         "The stream writes a value, or signals a semaphore, after its earlier work. The host does not wait.",
         "Driver API, Stream Memory Operations"},
    [RULE_CONTEXT_RECORD] =
        {"context_record", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
         "Recording makes the event stand for all work now in the context. The host does not wait.",
         "Driver API, Context Management"},
    [RULE_CONTEXT_WAIT] =
        {"context_wait", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
         "All later work in the context waits for the event's latest recording. The host does not.",
         "Driver API, Context Management"},
    [RULE_UNTRACED_WORK] = {"untraced_work", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                            "Its work takes its turn in the stream. The host does not wait.",
                            "Driver API, Memory Management"},
    [RULE_HOST_FUNC] = {"host_func", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                        "The function runs after the stream's earlier work, and holds back its later work "
                        "until it returns.",
                        "Runtime API, Execution Control"},
    [RULE_CAPTURE] = {"capture", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                      "During a capture, work for the stream, and for streams that wait on its events, is "
                      "added to a graph instead of being run.",
                      "Programming Guide, CUDA Graphs"},
    [RULE_ALLOC] = {"alloc", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                    "An allocation makes no promise to wait for the GPU.", MEMORY},
    [RULE_PIN] =
        {"pin", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
         "It locks host pages in memory so that the GPU can reach them, and makes no promise to wait "
         "for the GPU.",
         MEMORY},
    [RULE_STREAM_ORDERED_MEMORY] = {"stream_ordered_memory", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                                    "It takes effect in stream order, so the host need not wait for the GPU.",
                                    "Runtime API, Stream Ordered Memory Allocator"},
    [RULE_FREE] = {"free", SCOPE_DEVICE, WAITS_IN_PRACTICE, WAITS_NEVER,
                   "Freeing may first wait for all work on the device, unless the memory came from "
                   "cudaMallocAsync.",
                   MEMORY},
    [RULE_FREE_HOST] =
        {"free_host", SCOPE_DEVICE, WAITS_IN_PRACTICE, WAITS_NEVER,
         "Nothing is promised about waiting when pinned memory is released, and any call may block.",
         BEHAVIOR},
    [RULE_UNMAP] = {"unmap", SCOPE_DEVICE, WAITS_SOMETIMES, WAITS_NEVER,
                    "Unmapping memory, or changing who may reach it, may wait for work on the device.",
                    "Driver API, Virtual Memory Management"},
    [RULE_GRAPH_SETUP] = {"graph_setup", SCOPE_NONE, WAITS_NEVER, WAITS_NEVER,
                          "Building, instantiating or changing a graph runs none of its nodes.",
                          "Runtime API, Graph Management"},
    [RULE_MODULE_LOAD] = {"module_load", SCOPE_DEVICE, WAITS_SOMETIMES, WAITS_NEVER,
                          "Loading code may have to wait for all running work, and compiles PTX that has no "
                          "binary for this GPU.",
                          "Programming Guide, Lazy Loading"},
    [RULE_MODULE_UNLOAD] =
        {"module_unload", SCOPE_DEVICE, WAITS_SOMETIMES, WAITS_NEVER,
         "Nothing is promised about waiting when code is unloaded, and any call may block.", BEHAVIOR},
    [RULE_RESET] = {"reset", SCOPE_DEVICE, WAITS_SOMETIMES, WAITS_NEVER,
                    "It destroys the context with its streams, events and memory, except memory from "
                    "cudaMallocAsync.",
                    DEVICES},
};

static bool is_managed(int64_t kind)
{
    return kind == MEMORY_MANAGED || kind == MEMORY_MANAGED_STATIC;
}

static bool is_host(int64_t kind)
{
    return kind == MEMORY_PAGEABLE || kind == MEMORY_PINNED;
}

/* What a copy moved: its record knows best, then its arguments, then its name. */
static struct op_detail route_of(struct trace *trace, const struct event *call, const struct work *work)
{
    static const struct {
        const char *word;
        enum direction direction;
    } SPELLINGS[] = {{"HtoD", DIRECTION_HOST_TO_DEVICE},   {"HtoA", DIRECTION_HOST_TO_DEVICE},
                     {"DtoH", DIRECTION_DEVICE_TO_HOST},   {"AtoH", DIRECTION_DEVICE_TO_HOST},
                     {"DtoD", DIRECTION_DEVICE_TO_DEVICE}, {"Peer", DIRECTION_PEER}};
    struct op_detail route = work->count ? *trace_op_detail(trace, &work->first) : NO_OP_DETAIL;
    /* Between GPUs with no direct link, one call makes a download and an upload through the driver's buffer.
     */
    uint32_t both_ways = CATEGORY_BIT(CATEGORY_UPLOAD) | CATEGORY_BIT(CATEGORY_DOWNLOAD);
    if ((work->categories & both_ways) == both_ways)
        route.direction = DIRECTION_PEER;
    if (route.direction == UNKNOWN)
        route.direction = trace_call_detail(trace, call)->direction;
    for (size_t i = 0; route.direction == UNKNOWN && i < COUNT_OF(SPELLINGS); i++)
        if (strstr(trace_name(trace, call->name), SPELLINGS[i].word))
            route.direction = SPELLINGS[i].direction;
    return route;
}

static enum rule_id async_copy_rule(const struct op_detail *route)
{
    bool upload = route->direction == DIRECTION_HOST_TO_DEVICE;
    if (route->direction == DIRECTION_DEVICE_TO_DEVICE || route->direction == DIRECTION_PEER)
        return RULE_ASYNC_COPY;
    int64_t host_kind = upload ? route->source_kind : route->destination_kind;
    if (route->direction == UNKNOWN || host_kind == UNKNOWN)
        return RULE_ASYNC_COPY_UNSTATED;
    if (host_kind == MEMORY_PAGEABLE)
        return upload ? RULE_ASYNC_UPLOAD_PAGEABLE : RULE_ASYNC_DOWNLOAD_PAGEABLE;
    return RULE_ASYNC_COPY;
}

static enum rule_id plain_copy_rule(const struct op_detail *route)
{
    if ((is_managed(route->source_kind) || is_managed(route->destination_kind)) &&
        !is_host(route->source_kind) && !is_host(route->destination_kind))
        return RULE_MANAGED_COPY;
    switch (route->direction) {
    case DIRECTION_HOST_TO_DEVICE:
        if (!is_host(route->source_kind))
            return RULE_UPLOAD;
        return route->source_kind == MEMORY_PINNED ? RULE_UPLOAD_PINNED : RULE_UPLOAD_PAGEABLE;
    case DIRECTION_DEVICE_TO_HOST:
        return RULE_DOWNLOAD;
    case DIRECTION_DEVICE_TO_DEVICE:
    case DIRECTION_PEER:
        return RULE_DEVICE_COPY;
    default:
        return RULE_COPY;
    }
}

static enum rule_id copy_rule(struct trace *trace, const struct event *call, const struct work *work)
{
    const char *name = trace_name(trace, call->name);
    bool async = strstr(name, "Async") != NULL;
    if (strstr(name, "Batch"))
        return RULE_BATCH_COPY;
    if (strstr(name, "Peer"))
        return async ? RULE_ASYNC_COPY : RULE_PEER_COPY;
    struct op_detail route = route_of(trace, call, work);
    if (route.direction == DIRECTION_HOST_TO_HOST)
        return RULE_HOST_COPY;
    return async ? async_copy_rule(&route) : plain_copy_rule(&route);
}

static enum rule_id memset_rule(struct trace *trace, const struct event *call, const struct work *work)
{
    if (strstr(trace_name(trace, call->name), "Async"))
        return RULE_ASYNC_MEMSET;
    int64_t kind = work->count ? trace_op_detail(trace, &work->first)->destination_kind : UNKNOWN;
    if (kind == UNKNOWN || is_managed(kind))
        return RULE_MEMSET;
    return is_host(kind) ? RULE_MEMSET_PINNED : RULE_MEMSET_DEVICE;
}

static enum rule_id other_rule(const char *name)
{
    static const struct {
        const char *patterns;
        enum rule_id rule;
    } BY_NAME[] = {{"*HostRegister", RULE_PIN},
                   {"*HostUnregister", RULE_FREE_HOST},
                   {"ModuleUnload LibraryUnload", RULE_MODULE_UNLOAD},
                   {"MemUnmap MemSetAccess", RULE_UNMAP},
                   {"MemCreate MemMap MemAddressReserve", RULE_ALLOC},
                   {"Graphics*", RULE_OTHER},
                   {"Graph*", RULE_GRAPH_SETUP}};
    for (size_t i = 0; i < COUNT_OF(BY_NAME); i++)
        if (api_matches(name, BY_NAME[i].patterns))
            return BY_NAME[i].rule;
    return RULE_OTHER;
}

enum rule_id rule_of(struct trace *trace, const struct event *call, enum api_class class,
                     const struct work *work)
{
    static const enum rule_id BY_CLASS[] = {
        [API_GRAPH_LAUNCH] = RULE_GRAPH_LAUNCH,
        [API_PREFETCH] = RULE_PREFETCH,
        [API_DEVICE_SYNC] = RULE_DEVICE_SYNC,
        [API_STREAM_SYNC] = RULE_STREAM_SYNC,
        [API_EVENT_SYNC] = RULE_EVENT_SYNC,
        [API_STREAM_QUERY] = RULE_QUERY,
        [API_EVENT_QUERY] = RULE_QUERY,
        [API_EVENT_RECORD] = RULE_EVENT_RECORD,
        [API_STREAM_WAIT] = RULE_STREAM_WAIT,
        [API_VALUE_WAIT] = RULE_VALUE_WAIT,
        [API_HOST_FUNC] = RULE_HOST_FUNC,
        [API_BEGIN_CAPTURE] = RULE_CAPTURE,
        [API_END_CAPTURE] = RULE_CAPTURE,
        [API_ALLOC] = RULE_ALLOC,
        [API_ALLOC_HOST] = RULE_PIN,
        [API_ALLOC_ASYNC] = RULE_STREAM_ORDERED_MEMORY,
        [API_FREE] = RULE_FREE,
        [API_FREE_HOST] = RULE_FREE_HOST,
        [API_FREE_ASYNC] = RULE_STREAM_ORDERED_MEMORY,
        [API_MODULE_LOAD] = RULE_MODULE_LOAD,
        [API_RESET] = RULE_RESET,
        [API_CONTEXT_RECORD] = RULE_CONTEXT_RECORD,
        [API_CONTEXT_WAIT] = RULE_CONTEXT_WAIT,
        [API_VALUE_WRITE] = RULE_VALUE_WRITE,
        [API_UNTRACED_WORK] = RULE_UNTRACED_WORK,
    };
    switch (class) {
    case API_LAUNCH:
        return rule_launches_block(trace, trace_track(trace, call->track)->process) ? RULE_LAUNCH_BLOCKING
                                                                                    : RULE_LAUNCH;
    case API_COPY:
        return copy_rule(trace, call, work);
    case API_MEMSET:
        return memset_rule(trace, call, work);
    case API_OTHER:
        return other_rule(trace_name(trace, call->name));
    default:
        return (size_t) class < COUNT_OF(BY_CLASS) ? BY_CLASS[class] : RULE_OTHER;
    }
}

bool rule_launches_block(const struct trace *trace, int64_t process)
{
    const char *value = trace_property(trace, process, PROPERTY_ENV_PREFIX "CUDA_LAUNCH_BLOCKING");
    return value && strcmp(value, "1") == 0;
}

bool rule_is_borrowed(struct trace *trace, const struct event *call)
{
    return text_starts_with(trace_name(trace, call->name), "hip");
}
