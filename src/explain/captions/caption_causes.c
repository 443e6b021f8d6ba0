/* The "likely" line of a call: what probably lies behind what was seen, and what the trace cannot tell. */
#include "db/events.h"
#include "explain/captions/caption_parts.h"
#include "explain/graph/edges.h"
#include "explain/rules/driver_lock.h"
#include "explain/thresholds.h"

#include <inttypes.h>

#define likely(story, ...) caption_say((story)->caption, CLAIM_LIKELY, __VA_ARGS__)

static bool has_notice(const struct story *story, enum notice_kind kind)
{
    return trace_has_notice(story->trace, kind, explainer_process(story->explainer, story->call));
}

static void explain_inferred_wait(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    if (verdict->blocking_inferred)
        likely(story,
               "CUDA_LAUNCH_BLOCKING was set: the launches next to this one outlasted their kernels too.");
    if (!verdict->waited_for.id || verdict->wait_guaranteed || verdict->blocking_inferred)
        return;
    if (verdict->scope_unstated)
        likely(story,
               "It waited for that work, going by the times: the trace does not say which %s it meant.",
               verdict->rule == RULE_EVENT_SYNC ? "event" : "stream");
    else if (verdict->rule == RULE_ASYNC_UPLOAD_PAGEABLE)
        likely(story, "It filled the staging memory and then had to wait for that work; the trace cannot say "
                      "when the one turned into the other.");
    else if (verdict->rule == RULE_ASYNC_DOWNLOAD_PAGEABLE)
        likely(story,
               "It waited for that work, because only the host can finish a copy into pageable memory.");
    else if (RULES[verdict->rule].scope == SCOPE_NONE || verdict->rule == RULE_MODULE_LOAD)
        likely(story, "Loading code waited for that work, a hidden synchronisation of the whole GPU.");
    else if (RULES[verdict->rule].scope == SCOPE_DEVICE && verdict->rule != RULE_DEVICE_SYNC)
        likely(story, "It waited for that work, a hidden synchronisation of the whole GPU.");
    else
        likely(story, "It waited for that work, though CUDA does not promise so.");
}

static void explain_pageable_upload(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    const struct op_detail *copy = &story->work_detail;
    if ((verdict->rule != RULE_UPLOAD_PAGEABLE && verdict->rule != RULE_ASYNC_UPLOAD_PAGEABLE) ||
        verdict->returned == RETURNED_UNKNOWN || copy->bytes == UNKNOWN)
        return;
    bool small = copy->channel_type == UNKNOWN ? copy->bytes <= INLINE_UPLOAD_BYTES
                                               : copy->channel_type == CHANNEL_COMPUTE;
    if (verdict->time_ns[SPENT_OWN_WORK])
        likely(story,
               "A large upload is staged in pieces, so the GPU was copying the first while the call was "
               "still staging the rest.");
    else if (verdict->returned != RETURNED_BEFORE_START)
        likely(story,
               "It did not wait for the copy. Once the bytes are handed over, the GPU and the returning "
               "call race, and this time the GPU was quicker.");
    else if (small)
        likely(story, "Small uploads travel with the stream's commands, so the call had %s to wait for.",
               verdict->waited_for.id ? "nothing more" : "nothing");
    else
        likely(
            story,
            "The call copied the bytes into the driver's pinned buffer and left the rest to a copy engine.");
}

/* From the moment the call's own work could have begun, for all that the verdict knows, until it did. */
static int64_t start_delay_ns(const struct story *story)
{
    return story->verdict->work.start_ns - story->call->start_ns -
           story->verdict->time_ns[SPENT_EARLIER_WORK];
}

/* A call that waits for its own work also waits for whatever holds that work back. */
static bool explain_late_start(const struct story *story)
{
    struct hold hold;
    edges_hold(story->explainer, &story->verdict->work.first, &hold);
    if (story->verdict->returned != RETURNED_AFTER_END)
        return false;
    bool named = hold.edge.from.id && hold.edge.from.id != story->verdict->waited_for.id &&
                 event_is(&hold.edge.from, CATEGORIES_OP);
    likely(story, "It spent %s waiting for its own work to start, which was held by %s.",
           units_duration(start_delay_ns(story)).text,
           named ? phrase_op(story->trace, &hold.edge.from).text
                 : "something in the driver or on the GPU that the trace does not show");
    return true;
}

/* Returns whether it found a cause for a long call. */
static bool explain_slow_call(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    if (verdict->first_use == FIRST_USE_NONE && !verdict->host_func &&
        verdict->time_ns[SPENT_OTHER] < NOTABLE_UNEXPLAINED_NS)
        return false;
    if (verdict->first_use == FIRST_USE_CONTEXT)
        likely(story, "Starting the driver and making a context took some or all of the time. The first call "
                      "that needs one pays for it.");
    else if (verdict->first_use == FIRST_USE_LIBRARY)
        likely(story,
               "That is very long for a free. Libraries such as cuBLAS call cudaFree(0) to load their code.");
    else if (verdict->first_use == FIRST_USE_KERNEL)
        likely(story,
               "This is the kernel's first launch in the trace, so the driver may have had to load it.");
    else if (verdict->host_func)
        likely(story,
               "It may have waited for the host function of call %" PRId64 ", which a trace does not time.",
               verdict->host_func);
    else if (verdict->time_ns[SPENT_OWN_WORK] && start_delay_ns(story) > verdict->time_ns[SPENT_OTHER] / 2)
        return explain_late_start(story);
    else if (verdict->rule == RULE_PIN)
        likely(story,
               "The time went on locking pages in the operating system, which grows with their number.");
    else if (verdict->rule == RULE_ALLOC || verdict->rule == RULE_STREAM_ORDERED_MEMORY)
        likely(story, "The time went on mapping memory in the driver.");
    else if (verdict->rule == RULE_FREE || verdict->rule == RULE_FREE_HOST || verdict->rule == RULE_RESET)
        likely(story, "Releasing the memory took %s.", units_duration(verdict->time_ns[SPENT_OTHER]).text);
    else
        return false;
    return true;
}

/* People read a call above a kernel as waiting for it. */
static void explain_overlap(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    struct filter running = {.categories = CATEGORY_BIT(CATEGORY_KERNEL),
                             .process = explainer_process(story->explainer, story->call),
                             .by_time = true,
                             .from_ns = story->call->end_ns,
                             .to_ns = story->call->end_ns + 1};
    struct event kernel;
    bool suspected =
        event_is(story->call, CATEGORY_BIT(CATEGORY_CALL_COPY) | CATEGORY_BIT(CATEGORY_CALL_MEMORY));
    if (suspected && !verdict_blocked_ns(verdict) &&
        events_previous(story->trace, &running, story->call->start_ns, 0, &kernel) &&
        kernel.end_ns > story->call->end_ns)
        caption_say(story->caption, CLAIM_SEEN, "It ran beside %s, and did not wait for it to end.",
                    phrase_op(story->trace, &kernel).text);
}

/* Returns whether the trace is too poor to account for a wait. */
static bool explain_blind_spots(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    const struct rule *rule = &RULES[verdict->rule];
    bool skewed = has_notice(story, NOTICE_CLOCK_SKEW);
    if (rule->scope == SCOPE_NONE && !(skewed && verdict->work.count))
        return false;
    if (skewed)
        likely(story,
               "Unknown: this trace's host and GPU clocks disagree, so it cannot show which came first.");
    else if (has_notice(story, NOTICE_GPU_NOT_TRACED))
        likely(story, "Unknown: the GPU was not traced, so any waiting cannot be seen.");
    else if (verdict->outlasted_by.id && rule->earlier == WAITS_ALWAYS && !verdict->scope_unstated)
        likely(story,
               "It had to wait for %s, which the trace has ending %s after the call. The host and GPU clocks "
               "may be out by that much.",
               phrase_op(story->trace, &verdict->outlasted_by).text,
               units_duration(verdict->outlasted_by.end_ns - story->call->end_ns).text);
    else if (verdict->scope_unstated && !verdict->waited_for.id && rule_is_explicit_sync(verdict->rule))
        likely(story,
               "Unknown: the trace does not say which %s it meant, and no stream finished its work just "
               "before the call returned.",
               verdict->rule == RULE_EVENT_SYNC ? "event" : "stream");
    else if (has_notice(story, NOTICE_DROPPED))
        likely(story, "Records were lost, so it may have waited for work that is not shown.");
    else if (verdict->scope_partial && rule->earlier >= WAITS_IN_PRACTICE)
        likely(story, "It may have waited for more: the trace lacks some of the work ahead of it.");
    else
        return false;
    return true;
}

static void explain_unstated_memory(const struct story *story)
{
    enum rule_id rule = story->verdict->rule;
    if (story->verdict->work.count &&
        (rule == RULE_UPLOAD || rule == RULE_COPY || rule == RULE_ASYNC_COPY_UNSTATED ||
         (rule == RULE_MEMSET && story->work_detail.destination_kind == UNKNOWN)))
        caption_say(story->caption, CLAIM_SEEN, "The trace does not say what kind of memory it used.");
    if (rule == RULE_HOST_COPY && !story->verdict->work.count)
        likely(story, "The CPU made the copy, so the GPU has no record of it.");
    if (rule == RULE_PREFETCH)
        likely(story, "Any pages that it moved show as migrations, which a trace does not tie to a call.");
    if (rule_is_borrowed(story->trace, story->call) && rule != RULE_OTHER)
        likely(story, "This is a HIP call, which usually follows CUDA's rule but is not bound by it.");
}

static void admit_unexplained(const struct story *story)
{
    int64_t other_ns = story->verdict->time_ns[SPENT_OTHER];
    int64_t bytes = story->work_detail.bytes;
    /* The host's part of a pageable copy goes at 1 GB/s or better. */
    bool staging = story->work_detail.source_kind == MEMORY_PAGEABLE ||
                   story->work_detail.destination_kind == MEMORY_PAGEABLE;
    int64_t expected_ns = staging && bytes != UNKNOWN ? MIN(bytes, TIME_LIMIT_NS) : 0;
    if (other_ns < NOTABLE_UNEXPLAINED_NS + expected_ns || other_ns <= event_duration_ns(story->call) / 4)
        return;
    struct event rival;
    if (driver_lock_holder(story->trace, story->call, &rival))
        likely(story,
               "It may have waited %s for a lock in the driver: another thread's %s (id %" PRId64
               ") returned just before it did.",
               units_duration(other_ns).text, trace_name(story->trace, rival.name), rival.id);
    else
        likely(story,
               "%s of it is unexplained. The thread may have lost its core, or waited inside the driver.",
               units_duration(other_ns).text);
}

void caption_causes(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    if (story->call->untimed)
        return;
    if (verdict->time_ns[SPENT_PROFILER] > event_duration_ns(story->call) / 2 &&
        has_notice(story, NOTICE_DISTORTED)) {
        likely(story, "The profiler serialised or replayed kernels, so an ordinary run would differ.");
        return;
    }
    explain_inferred_wait(story);
    if (verdict->queue_inferred)
        likely(story,
               "The launch queue was full: about a thousand operations were ahead of it in its stream.");
    else if (!verdict->time_ns[SPENT_QUEUE_FULL])
        explain_pageable_upload(story);
    if (explainer_clocks_agree(story->explainer, story->call))
        explain_overlap(story);
    bool blind = explain_blind_spots(story);
    if ((!blind || verdict->first_use != FIRST_USE_NONE) && !explain_slow_call(story))
        admit_unexplained(story);
    explain_unstated_memory(story);
    if (verdict->work.untimed)
        likely(story, "The program ended or faulted before the GPU's times were collected.");
    if (verdict->work.count && has_notice(story, NOTICE_DISTORTED))
        likely(story, "The profiler serialised or replayed kernels, so an ordinary run would differ.");
}
