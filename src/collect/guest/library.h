/* libcupti, opened at run time. The table is filled once, before any callback can run. */
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <stdbool.h>

struct cupti_library {
    void *handle;
    CUpti_SubscriberHandle subscriber;
    uint32_t version;
    __typeof__(cuptiSubscribe) *subscribe;
    __typeof__(cuptiEnableCallback) *enable_callback;
    __typeof__(cuptiEnableAllDomains) *enable_all_domains;
    __typeof__(cuptiGetCallbackName) *callback_name;
    __typeof__(cuptiGetResultString) *result_string;
    __typeof__(cuptiSetThreadIdType) *set_thread_id_type;
    __typeof__(cuptiActivityRegisterTimestampCallback) *set_clock;
    __typeof__(cuptiActivitySetAttribute) *set_attribute;
    __typeof__(cuptiActivityRegisterCallbacks) *register_buffers;
    __typeof__(cuptiActivityEnable) *enable_kind;
    __typeof__(cuptiActivityDisable) *disable_kind;
    __typeof__(cuptiActivityFlushAll) *flush;
    __typeof__(cuptiActivityGetNextRecord) *next_record;
    __typeof__(cuptiActivityGetNumDroppedRecords) *dropped_records;
    __typeof__(cuptiActivityConfigureUnifiedMemoryCounter) *configure_unified_memory;
    __typeof__(cuptiGetStreamIdEx) *stream_id;
    __typeof__(cuptiGetContextId) *context_id;
    __typeof__(cuptiGetGraphId) *graph_id;
    __typeof__(cuptiGetGraphNodeId) *node_id;
    CUptiResult (*executable_graph_id)(CUgraphExec graph, uint32_t *id); /* NULL before CUDA 12.3 */
};

extern struct cupti_library cupti;

/* Finds a library that works with this driver and subscribes. Otherwise a notice says why not. */
bool library_subscribe(CUpti_CallbackFunc callback);
const char *library_result_name(CUptiResult result);
/* NULL if the driver lacks it. */
void *library_driver_function(const char *name);
