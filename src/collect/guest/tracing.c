#include "collect/guest/tracing.h"

#include "collect/guest/buffers.h"
#include "collect/guest/calls.h"
#include "collect/guest/counters.h"
#include "collect/guest/data.h"
#include "collect/guest/flusher.h"
#include "collect/guest/gate.h"
#include "collect/guest/graphs.h"
#include "collect/guest/library.h"
#include "collect/guest/sampling.h"
#include "collect/guest/stacks/capture.h"
#include "collect/guest/streams.h"
#include "collect/guest/window.h"

#include <errno.h>
#include <pthread.h>

#define MILLISECOND_NS INT64_C(1000000)
#define LEAVING_LIMIT_NS (5 * MILLISECOND_NS) /* a call that takes longer is waiting, not launching */

enum {
    POLL_US = 200
};

/* CUPTI_CB_DOMAIN_STATE and its fatal error, which older headers lack. */
enum {
    DOMAIN_STATE = 6,
    STATE_FATAL_ERROR = 1
};

/* CUDA does not work in a child forked after it was initialised, and CUPTI hangs there. */
static bool forked;
static bool sees_inner_calls;

/* These change under the window's lock. */
static bool is_subscribed, has_buffers, is_listening, traces_gpu, is_mid_run;
static atomic_bool is_active;

static void note_fork(void)
{
    forked = true;
}

static void resource_changed(struct guest_thread *thread, CUpti_CallbackId change,
                             const CUpti_ResourceData *data)
{
    switch (change) {
    case CUPTI_CBID_RESOURCE_CU_INIT_FINISHED:
        buffers_trace_unified_memory();
        break;
    case CUPTI_CBID_RESOURCE_STREAM_CREATED:
        streams_created(data->context, data->resourceHandle.stream);
        break;
    case CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING:
        streams_destroyed(data->resourceHandle.stream);
        break;
    case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
        streams_context_destroyed();
        if (counters)
            counters->context_destroyed(data->context);
        break;
    case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
        data_forget_kernels();
        break;
    default:
        if (data && data->resourceDescriptor)
            graphs_changed(thread, change, data->resourceDescriptor);
    }
}

static void note_fatal_error(CUptiResult result)
{
    definitions_notice(NOTICE_INCOMPLETE,
                       "CUPTI met a fatal error (%s) and stopped tracing; the program ran on.",
                       library_result_name(result));
    definitions_notice(NOTICE_DROPPED, "The calls and GPU work after CUPTI's error are missing.");
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    (void)unused;
    if (forked || (counters && counters_are_calling()))
        return;
    struct guest_thread *thread = threads_current();
    bool is_call = thread && (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API);
    /* The runtime's own use of the driver is half of all callbacks. */
    if (is_call && thread->call.kind && thread->call.kind->is_runtime &&
        domain == CUPTI_CB_DOMAIN_DRIVER_API && !sees_inner_calls)
        return;
    int saved_errno = errno;
    if (is_call)
        calls_callback(thread, domain, id, data);
    else if (thread && domain == CUPTI_CB_DOMAIN_RESOURCE)
        resource_changed(thread, id, data);
    else if ((int)domain == DOMAIN_STATE && id == STATE_FATAL_ERROR)
        note_fatal_error(*(const CUptiResult *)data);
    errno = saved_errno;
}

static void enable_resource(CUpti_CallbackId change)
{
    cupti.enable_callback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE, change);
}

static void enable_callbacks(void)
{
    cupti.enable_callback(1, cupti.subscriber, (CUpti_CallbackDomain)DOMAIN_STATE, STATE_FATAL_ERROR);
    enable_resource(CUPTI_CBID_RESOURCE_STREAM_CREATED);
    enable_resource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING);
    enable_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    if (chunks_settings->unified_memory)
        enable_resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
    if (chunks_settings->data)
        enable_resource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    graphs_enable_callbacks();
    calls_enable_callbacks();
}

static bool subscribe(void)
{
    if (is_subscribed)
        return true;
    is_subscribed = library_subscribe(on_callback);
    has_buffers = is_subscribed && buffers_start();
    return is_subscribed;
}

static void start_listening(void)
{
    if (is_listening || !subscribe())
        return;
    is_listening = true;
    is_active = true;
    if (has_buffers)
        buffers_describe_resources(is_mid_run);
    if (chunks_settings->counters && !is_mid_run)
        counters_start();
    enable_callbacks();
    if (is_mid_run) {
        flusher_precede_exit_handlers();
        usleep(LEAVING_LIMIT_NS / 1000); /* the gate knows nothing of launches that had begun */
    }
}

/* Once there is a context, CUPTI's start holds up launches until the GPU's work has ended. That is for good
 * if the work waits for one of them, so even a job that stands by starts CUPTI now. */
static void start_early(void)
{
    if (window_is_over() || chunks_settings->is_cold)
        return;
    if (chunks_settings->stands_by)
        library_start(on_callback);
    else
        start_listening();
}

static void trace_gpu(bool on)
{
    if (is_listening && has_buffers && on != traces_gpu)
        buffers_trace_gpu(traces_gpu = on);
}

static void hold_all(void)
{
    gate_set(true);
    for (int64_t until_ns = clock_now_ns() + LEAVING_LIMIT_NS;
         threads_count().in_call && clock_now_ns() < until_ns;)
        usleep(POLL_US);
}

static void follow_window(bool open)
{
    int saved_errno = errno;
    is_active |= open;
    if (open && chunks_settings->trigger == TRIGGER_NONE && is_mid_run)
        sampling_start();
    if (open)
        start_listening();
    hold_all();
    trace_gpu(open);
    window_become(open);
    gate_set(false);
    errno = saved_errno;
}

static void rest(void)
{
    is_active = threads_count().in_recorded_call || buffers_are_out() || counters;
}

void tracing_begin(void)
{
    pthread_atfork(NULL, NULL, note_fork);
    sees_inner_calls = chunks_settings->data || chunks_settings->counters;
    if (chunks_settings->data)
        data_start();
    if (chunks_settings->stacks.mode != STACKS_NONE)
        stack_capture_start();
    window_update();
    start_early();
    window_attach(follow_window);
    is_mid_run = true;
    if (window_is_open())
        sampling_start();
}

static void flush(bool forced)
{
    buffers_flush(forced);
    if (counters)
        counters->flush(forced);
}

bool tracing_tend(void)
{
    if (!is_active)
        return false;
    if (window_is_open())
        sampling_start();
    else if (!threads_count().in_recorded_call)
        sampling_stop();
    flush(false);
    window_while_closed(rest);
    if (is_active)
        chunks_replenish();
    else
        sampling_stop();
    return is_active;
}

bool tracing_is_active(void)
{
    return is_active;
}

void tracing_finish(void)
{
    sampling_stop();
    if (is_active || counters)
        flush(true);
}
