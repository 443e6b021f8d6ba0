/* The "likely" line of a call: what probably lies behind what was seen, and what the trace cannot tell. */
#include "db/events.h"
#include "explain/captions/caption_parts.h"
#include "explain/graph/needs.h"
#include "explain/rules/driver_lock.h"
#include "explain/thresholds.h"

#include <inttypes.h>

#define likely(context, ...) caption_say((context)->caption, CLAIM_LIKELY, __VA_ARGS__)

static bool has_notice(const struct call_context *context, enum notice_kind kind)
{
    return trace_has_notice(context->trace, kind, explainer_process(context->explainer, context->call));
}

static void explain_inferred_wait(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    if (verdict->blocking_inferred)
        likely(context,
               "CUDA_LAUNCH_BLOCKING was set: the launches next to this one outlasted their kernels too.");
    if (!verdict->waited_for.id || verdict->wait_guaranteed || verdict->blocking_inferred)
        return;
    if (verdict->scope_unstated)
        likely(context,
               "It waited for that work, going by the times: the trace does not say which %s it meant.",
               verdict->rule == RULE_EVENT_SYNC ? "event" : "stream");
    else if (verdict->rule == RULE_ASYNC_UPLOAD_PAGEABLE)
        likely(context,
               "It filled the staging memory and then had to wait for that work; the trace cannot say "
               "when the one turned into the other.");
    else if (verdict->rule == RULE_ASYNC_DOWNLOAD_PAGEABLE)
        likely(context,
               "It waited for that work, because only the host can finish a copy into pageable memory.");
    else if (RULES[verdict->rule].scope == SCOPE_NONE || verdict->rule == RULE_MODULE_LOAD)
        likely(context, "Loading code waited for that work, a hidden synchronisation of the whole GPU.");
    else if (RULES[verdict->rule].scope == SCOPE_DEVICE && verdict->rule != RULE_DEVICE_SYNC)
        likely(context, "It waited for that work, a hidden synchronisation of the whole GPU.");
    else
        likely(context, "It waited for that work, though CUDA does not promise so.");
}

static void explain_pageable_upload(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    const struct op_detail *copy = &context->work_detail;
    if ((verdict->rule != RULE_UPLOAD_PAGEABLE && verdict->rule != RULE_ASYNC_UPLOAD_PAGEABLE) ||
        verdict->returned == RETURNED_UNKNOWN || copy->bytes == UNKNOWN)
        return;
    bool small = copy->channel_type == UNKNOWN ? copy->bytes <= INLINE_UPLOAD_BYTES
                                               : copy->channel_type == CHANNEL_COMPUTE;
    if (verdict->time_ns[TIME_OWN_WORK])
        likely(context,
               "A large upload is staged in pieces, so the GPU was copying the first while the call was "
               "still staging the rest.");
    else if (verdict->returned != RETURNED_BEFORE_START)
        likely(context,
               "It did not wait for the copy. Once the bytes are handed over, the GPU and the returning "
               "call race, and this time the GPU was quicker.");
    else if (small)
        likely(context, "Small uploads travel with the stream's commands, so the call had %s to wait for.",
               verdict->waited_for.id ? "nothing more" : "nothing");
    else
        likely(
            context,
            "The call copied the bytes into the driver's pinned buffer and left the rest to a copy engine.");
}

/* From the moment the call's own work could have begun, for all that the verdict knows, until it did. */
static int64_t start_delay_ns(const struct call_context *context)
{
    return context->verdict->work.start_ns - context->call->start_ns -
           context->verdict->time_ns[TIME_EARLIER_WORK];
}

/* A call that waits for its own work also waits for whatever holds that work back. */
static bool explain_late_start(const struct call_context *context)
{
    struct needs needs = {0};
    needs_of(context->explainer, &context->verdict->work.first, &needs);
    needs_free(&needs);
    if (context->verdict->returned != RETURNED_AFTER_END)
        return false;
    bool named = needs.holder.from.id && needs.holder.from.id != context->verdict->waited_for.id &&
                 event_is(&needs.holder.from, CATEGORIES_OP);
    likely(context, "It spent %s waiting for its own work to start, which was held by %s.",
           units_duration(start_delay_ns(context)).text,
           named ? phrase_op(context->trace, &needs.holder.from).text
                 : "something in the driver or on the GPU that the trace does not show");
    return true;
}

/* Returns whether it found a cause for a long call. */
static bool explain_slow_call(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    if (verdict->first_use == FIRST_USE_NONE && !verdict->host_func && !verdict->lock_holder.id &&
        verdict->time_ns[TIME_OTHER] < NOTABLE_UNEXPLAINED_NS)
        return false;
    if (verdict->lock_holder.id)
        likely(context,
               "It waited for a lock in the driver, which another thread's %s (id %" PRId64
               ") held: that call began first, and the two returned together.",
               trace_name(context->trace, verdict->lock_holder.name), verdict->lock_holder.id);
    else if (verdict->first_use == FIRST_USE_CODE)
        likely(context,
               "The rest of the time also went on that code: records leave out reading and unpacking it.");
    else if (verdict->first_use == FIRST_USE_ALLOCATOR)
        likely(context, "It is the process's first such allocation, which also sets up the allocator.");
    else if (verdict->first_use == FIRST_USE_CONTEXT)
        likely(context,
               "Starting the driver and making a context took some or all of the time. The first call "
               "that needs one pays for it.");
    else if (verdict->first_use == FIRST_USE_LIBRARY)
        likely(context,
               "That is very long for this call. Libraries load their code in their first one: cuBLAS in "
               "cudaFree(0), and cuDNN in making a stream.");
    else if (verdict->first_use == FIRST_USE_KERNEL)
        likely(context, "This is the kernel's first launch in the trace, so the driver may have had to load "
                        "it or make room for it.");
    else if (verdict->host_func)
        likely(context,
               "It may have waited for the host function of call %" PRId64 ", which a trace does not time.",
               verdict->host_func);
    else if (verdict->time_ns[TIME_OWN_WORK] && start_delay_ns(context) > verdict->time_ns[TIME_OTHER] / 2)
        return explain_late_start(context);
    else if (verdict->trims_pool)
        likely(context, "It spent %s giving back memory from cudaFreeAsync, as a pool does by default.",
               units_duration(verdict->time_ns[TIME_OTHER]).text);
    else if (verdict->rule == RULE_GRAPH_SETUP)
        likely(context, "The time went on preparing the graph in the driver, which grows with its nodes.");
    else if (verdict->rule == RULE_MODULE_UNLOAD)
        likely(context, "The time went on unloading the code.");
    else if (verdict->rule == RULE_PIN)
        likely(context,
               "The time went on locking pages in the operating system, which grows with their number.");
    else if (verdict->rule == RULE_ALLOC || verdict->rule == RULE_UNMAP ||
             verdict->rule == RULE_STREAM_ORDERED_MEMORY)
        likely(context, "The time went on mapping memory in the driver.");
    else if (verdict->rule == RULE_FREE || verdict->rule == RULE_FREE_HOST || verdict->rule == RULE_RESET)
        likely(context, "Releasing the memory took %s.", units_duration(verdict->time_ns[TIME_OTHER]).text);
    else
        return false;
    return true;
}

/* People read a call above a kernel as waiting for it. */
static void explain_overlap(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    struct filter running = {.categories = CATEGORY_BIT(CATEGORY_KERNEL),
                             .process = explainer_process(context->explainer, context->call),
                             .by_time = true,
                             .from_ns = context->call->end_ns,
                             .to_ns = context->call->end_ns + 1};
    struct event kernel;
    bool suspected =
        event_is(context->call, CATEGORY_BIT(CATEGORY_CALL_COPY) | CATEGORY_BIT(CATEGORY_CALL_MEMORY));
    if (suspected && !verdict_blocked_ns(verdict) &&
        events_previous(context->trace, &running, context->call->start_ns, 0, &kernel) &&
        kernel.end_ns > context->call->end_ns)
        caption_say(context->caption, CLAIM_SEEN, "It ran beside %s, and did not wait for it to end.",
                    phrase_op(context->trace, &kernel).text);
}

/* Returns whether the trace is too poor to account for a wait. */
static bool explain_blind_spots(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    const struct rule *rule = &RULES[verdict->rule];
    bool skewed = has_notice(context, NOTICE_CLOCK_SKEW);
    if (rule->scope == SCOPE_NONE && !(skewed && verdict->work.count))
        return false;
    if (skewed)
        likely(context,
               "Unknown: this trace's host and GPU clocks disagree, so it cannot show which came first.");
    else if (has_notice(context, NOTICE_GPU_NOT_TRACED))
        likely(context, "Unknown: the GPU was not traced, so any waiting cannot be seen.");
    else if (verdict->outlasted_by.id && rule->earlier == WAITS_ALWAYS && !verdict->scope_unstated)
        likely(context,
               "It had to wait for %s, which the trace has ending %s after the call. The host and GPU clocks "
               "may be out by that much.",
               phrase_op(context->trace, &verdict->outlasted_by).text,
               units_duration(verdict->outlasted_by.end_ns - context->call->end_ns).text);
    else if (verdict->scope_unstated && !verdict->waited_for.id && rule_is_explicit_sync(verdict->rule))
        likely(context,
               "Unknown: the trace does not say which %s it meant, and no stream finished its work just "
               "before the call returned.",
               verdict->rule == RULE_EVENT_SYNC ? "event" : "stream");
    else if (has_notice(context, NOTICE_DROPPED))
        likely(context, "Records were lost, so it may have waited for work that is not shown.");
    else if (verdict->scope_partial && rule->earlier >= WAITS_IN_PRACTICE)
        likely(context, "It may have waited for more: the trace lacks some of the work ahead of it.");
    else
        return false;
    return true;
}

static void explain_unstated_memory(const struct call_context *context)
{
    enum rule_id rule = context->verdict->rule;
    if (context->verdict->work.count &&
        (rule == RULE_UPLOAD || rule == RULE_COPY || rule == RULE_ASYNC_COPY_UNSTATED ||
         (rule == RULE_MEMSET && context->work_detail.destination_kind == UNKNOWN)))
        caption_say(context->caption, CLAIM_SEEN, "The trace does not say what kind of memory it used.");
    if (rule == RULE_HOST_COPY && !context->verdict->work.count)
        likely(context, "The CPU made the copy, so the GPU has no record of it.");
    if (rule == RULE_PREFETCH)
        likely(context, "Any pages that it moved show as migrations, which a trace does not tie to a call.");
    if (rule_is_borrowed(context->trace, context->call) && rule != RULE_OTHER)
        likely(context, "This is a HIP call, which usually follows CUDA's rule but is not bound by it.");
}

static void admit_unexplained(const struct call_context *context)
{
    int64_t other_ns = context->verdict->time_ns[TIME_OTHER];
    if (other_ns >= NOTABLE_UNEXPLAINED_NS + context->verdict->own_job_ns &&
        other_ns > event_duration_ns(context->call) / 4)
        likely(context,
               "%s of it is unexplained. The thread may have lost its core, or waited inside the driver.",
               units_duration(other_ns).text);
}

void caption_causes(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    if (context->call->untimed)
        return;
    if (verdict->time_ns[TIME_PROFILER] > event_duration_ns(context->call) / 2 &&
        has_notice(context, NOTICE_DISTORTED)) {
        likely(context, "The profiler serialised or replayed kernels, so an ordinary run would differ.");
        return;
    }
    explain_inferred_wait(context);
    if (verdict->queue_inferred)
        likely(context,
               "The launch queue was full: about a thousand operations were ahead of it in its stream.");
    else if (!verdict->time_ns[TIME_QUEUE_FULL])
        explain_pageable_upload(context);
    if (explainer_clocks_agree(context->explainer, context->call))
        explain_overlap(context);
    bool blind = explain_blind_spots(context);
    if ((!blind || verdict->first_use != FIRST_USE_NONE || verdict->lock_holder.id) &&
        !explain_slow_call(context))
        admit_unexplained(context);
    explain_unstated_memory(context);
    if (verdict->work.untimed)
        likely(context, "The program ended or faulted before the GPU's times were collected.");
    if (verdict->work.count && has_notice(context, NOTICE_DISTORTED))
        likely(context, "The profiler serialised or replayed kernels, so an ordinary run would differ.");
}
