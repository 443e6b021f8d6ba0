/* Decides which launches to measure, and keeps the others out of the way meanwhile. It acts on the driver's
 * launch, which every runtime launch also passes through, by when the context exists. */
#include "collect/guest/counters/driver.h"
#include "collect/guest/counters/kernel_filter.h"
#include "collect/guest/counters/measure.h"

#include <pthread.h>

/* CUPTI replays whatever any thread launches, so a measured launch holds this alone. */
static pthread_rwlock_t replay_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Atomic int64_t chosen, attempted, open_captures;
static atomic_bool finished;

static _Thread_local enum {
    OUTSIDE,
    PASSING,
    FOLLOWING,
    MEASURING
} launch_state;

bool launches_start(void)
{
    if (driver_load() && kernel_filter_start())
        return true;
    host->notice(NOTICE_NO_COUNTERS,
                 "Counters could not be read: the driver lacks a function that replay needs, or "
                 "memory ran out; upgrade the driver.");
    return false;
}

/* Why a chosen launch must not be replayed, or NULL. */
static const char *obstacle(const struct counted_call *call, enum kernel_match match)
{
    if (call->class == API_GRAPH_LAUNCH)
        return "a graph's kernels cannot be replayed one by one; run the program without graphs";
    if (call->is_captured)
        return "it was captured into a graph, and did not run";
    if (match == KERNEL_EXCLUDED)
        return "--exclude-kernel names it";
    if (match == KERNEL_COMMUNICATES)
        return "it waits for other GPUs, so a replay would never end";
    if (open_captures > 0)
        return "a stream was being captured, and replay would have spoilt that";
    return NULL;
}

static void measure(const struct counted_call *call)
{
    pthread_rwlock_wrlock(&replay_lock);
    enum measure_result result = finished ? MEASURE_SKIPPED : measure_begin(call);
    if (result == MEASURE_BEGUN) {
        launch_state = MEASURING;
        return;
    }
    if (result == MEASURE_IMPOSSIBLE)
        finished = true;
    pthread_rwlock_unlock(&replay_lock);
}

static void enter_launch(const struct counted_call *call)
{
    enum kernel_match match =
        call->class == API_LAUNCH ? kernel_filter_match(call->data->symbolName) : KERNEL_WANTED;
    bool is_candidate = match != KERNEL_UNWANTED && host->is_recording();
    const char *reason = is_candidate ? obstacle(call, match) : NULL;
    if (reason)
        measure_skip(call, reason);
    else if (is_candidate && chosen++ >= plan->launch_skip)
        measure(call);
    if (launch_state == MEASURING)
        return;
    pthread_rwlock_rdlock(&replay_lock);
    bool may_wait = match == KERNEL_EXCLUDED || match == KERNEL_COMMUNICATES;
    launch_state = may_wait && !call->is_captured ? FOLLOWING : PASSING;
}

static void leave_launch(const struct counted_call *call)
{
    if (launch_state == FOLLOWING)
        driver_follow(call->data->context, call->stream);
    if (launch_state == MEASURING) {
        measure_end(call);
        if (++attempted >= plan->launch_count)
            finished = true;
    }
    launch_state = OUTSIDE;
    pthread_rwlock_unlock(&replay_lock);
}

/* A capture that was spoilt ends with an error, so every end counts. */
static void count_captures(const struct counted_call *call)
{
    const CUresult *result = call->data->functionReturnValue;
    if (call->class == API_BEGIN_CAPTURE && result && *result == CUDA_SUCCESS)
        open_captures++;
    else if (call->class == API_END_CAPTURE && open_captures > 0)
        open_captures--;
}

static void on_call(const struct counted_call *call)
{
    bool is_launch = call->class == API_LAUNCH || call->class == API_GRAPH_LAUNCH;
    if (!call->is_driver)
        return;
    if (call->data->callbackSite == CUPTI_API_ENTER) {
        if (is_launch && launch_state == OUTSIDE && !finished && call->data->context)
            enter_launch(call);
    } else if (is_launch && launch_state != OUTSIDE) {
        leave_launch(call);
    } else {
        count_captures(call);
    }
}

static void on_flush(bool last)
{
    (void)last; /* each launch's counters were written as it returned */
}

const struct counters_guest REPLAYING_GUEST = {on_call, driver_forget_followed, on_flush};
