/* libcupti, opened at run time. The table is filled once, before any callback can run. */
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <stdbool.h>

/* clang-format off */
#define CUPTI_FUNCTIONS(each) \
    each(subscribe, Subscribe) each(unsubscribe, Unsubscribe) each(enable_callback, EnableCallback) \
    each(dump_kind, ActivityEnableAndDump) each(callback_name, GetCallbackName) \
    each(result_string, GetResultString) each(set_thread_id_type, SetThreadIdType) \
    each(set_clock, ActivityRegisterTimestampCallback) each(set_attribute, ActivitySetAttribute) \
    each(register_buffers, ActivityRegisterCallbacks) each(enable_kind, ActivityEnable) \
    each(disable_kind, ActivityDisable) each(flush, ActivityFlushAll) \
    each(next_record, ActivityGetNextRecord) each(dropped_records, ActivityGetNumDroppedRecords) \
    each(configure_unified_memory, ActivityConfigureUnifiedMemoryCounter) each(stream_id, GetStreamIdEx) \
    each(context_id, GetContextId) each(graph_id, GetGraphId) each(node_id, GetGraphNodeId)
#define CUPTI_MEMBER(member, name) __typeof__(cupti##name) *member; /* NOLINT(bugprone-macro-parentheses) */
/* clang-format on */

struct cupti_library {
    void *handle;
    CUpti_SubscriberHandle subscriber;
    uint32_t version;
    CUPTI_FUNCTIONS(CUPTI_MEMBER)
    CUptiResult (*executable_graph_id)(CUgraphExec graph, uint32_t *id); /* NULL before CUDA 12.3 */
};

extern struct cupti_library cupti;

/* Finds a library that works with this driver, and starts it, but leaves it free for another profiler. If
 * there is none, the user is told at once. */
void library_start(CUpti_CallbackFunc callback);
/* Starts it if that was not tried yet, and subscribes. Otherwise a notice says why not. */
bool library_subscribe(CUpti_CallbackFunc callback);
const char *library_result_name(CUptiResult result);
/* NULL if the driver lacks it. */
void *library_driver_function(const char *name);
