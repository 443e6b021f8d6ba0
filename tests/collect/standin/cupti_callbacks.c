/* The stand-in's subscriptions, names and ids. */
#include "standin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DOMAINS = 8,
    IDS = 2048,
    HANDLES = 1 << 16
};

#define NAME(id, name) [id] = (name),
static const char *const DRIVER_NAMES[IDS] = {
#include "driver_names.inc"
};
static const char *const RUNTIME_NAMES[IDS] = {
#include "runtime_names.inc"
};

static _Atomic CUpti_CallbackFunc subscriber;
_Atomic uint32_t standin_next_correlation = 1;
_Atomic bool standin_is_started, standin_has_endless_work;
static atomic_bool enabled[DOMAINS][IDS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const void *handle;
    uint64_t id;
} ids[HANDLES];
static size_t id_count;
static _Thread_local uint64_t per_thread_stream;

CUptiResult cuptiGetVersion(uint32_t *version)
{
    const char *chosen = getenv("STANDIN_VERSION");
    *version = chosen ? strtoul(chosen, NULL, 10) : 130001;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_ERROR_NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED" : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    const char *refusal = getenv("STANDIN_SUBSCRIBE");
    if (refusal)
        return strtol(refusal, NULL, 10);
    while (!standin_is_started && standin_has_endless_work)
        pause();
    standin_is_started = true;
    if (subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id)
{
    enabled[domain][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain)
{
    for (int id = 0; id < IDS; id++)
        enabled[domain][id] = on;
    return CUPTI_SUCCESS;
}

bool standin_is_subscribed(void)
{
    return subscriber;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    *name = id >= IDS ? NULL : domain == CUPTI_CB_DOMAIN_DRIVER_API ? DRIVER_NAMES[id] : RUNTIME_NAMES[id];
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static _Thread_local int callback_depth;

void standin_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackFunc callback = id < IDS && enabled[domain][id] ? subscriber : NULL;
    callback_depth++;
    if (callback)
        callback(NULL, domain, id, data);
    callback_depth--;
}

bool standin_in_callback(void)
{
    return callback_depth > 0;
}

void standin_set_id(const void *handle, uint64_t id)
{
    if (handle == CU_STREAM_PER_THREAD) {
        per_thread_stream = id;
        return;
    }
    pthread_mutex_lock(&lock);
    size_t at = 0;
    while (at < id_count && ids[at].handle != handle)
        at++;
    if (at == HANDLES)
        abort();
    id_count += at == id_count;
    ids[at].handle = handle;
    ids[at].id = id;
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode handle, uint64_t *id)
{
    *id = 0;
    pthread_mutex_lock(&lock);
    for (size_t at = 0; at < id_count; at++)
        if (ids[at].handle == handle)
            *id = ids[at].id;
    pthread_mutex_unlock(&lock);
    return *id ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

static CUptiResult narrow_id(void *handle, uint32_t *id)
{
    uint64_t wide;
    CUptiResult result = cuptiGetGraphNodeId(handle, &wide);
    *id = (uint32_t)wide;
    return result;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id)
{
    return narrow_id(context, id);
}

CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t *id)
{
    return narrow_id(graph, id);
}

CUptiResult cuptiGetGraphExecId(CUgraphExec graph, uint32_t *id)
{
    return narrow_id(graph, id);
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
    if (stream || !per_thread)
        return narrow_id(stream ? stream : CU_STREAM_LEGACY, id);
    *id = per_thread_stream;
    return *id ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_STREAM;
}
