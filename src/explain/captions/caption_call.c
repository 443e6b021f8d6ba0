/* What was seen of a call, and CUDA's rule for it. */
#include "explain/captions/caption_parts.h"
#include "explain/rules/results.h"
#include "explain/thresholds.h"
#include "explain/work/gaps.h"

#include <inttypes.h>

static struct phrase subject_of(const struct call_context *context)
{
    const struct work *work = &context->verdict->work;
    const struct call_detail *detail = &context->detail;
    enum api_class class = order_class(context->explainer->order, context->call);
    if (work->count > 1)
        return phrase_format("%s operations", units_count(work->count).text);
    if (work->count && work->first.category == CATEGORY_KERNEL)
        return phrase_name(context->trace, work->first.name);
    if (detail->kernel != UNKNOWN)
        return phrase_name(context->trace, detail->kernel);
    struct op_detail transfer = context->work_detail;
    if (transfer.bytes == UNKNOWN)
        transfer.bytes = detail->bytes;
    if (transfer.direction == UNKNOWN)
        transfer.direction = detail->direction;
    if (transfer.bytes != UNKNOWN || transfer.direction != UNKNOWN)
        return phrase_transfer(&transfer, class == API_MEMSET);
    return detail->stream == UNKNOWN ? (struct phrase){0} : phrase_format("stream %" PRId64, detail->stream);
}

static const char *work_noun(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    if (order_class(context->explainer->order, context->call) == API_GRAPH_LAUNCH)
        return "graph";
    return verdict->work.count > 1 ? "work" : phrase_noun(verdict->work.first.category);
}

/* "returned 1.4 µs before its copy began", with the telling word in capitals if `loud`. */
static struct phrase return_phrase(const struct call_context *context, bool loud)
{
    int64_t margin_ns = verdict_margin_ns(context->verdict, context->call);
    struct quantity margin = units_duration(margin_ns);
    const char *noun = work_noun(context);
    if (context->verdict->returned == RETURNED_DURING && context->verdict->work.first.unfinished)
        return phrase_format("returned while its %s ran", noun);
    if (context->verdict->returned == RETURNED_DURING && !context->verdict->time_ns[TIME_OWN_WORK])
        return phrase_format("returned %s its %s, %s before the end", loud ? "DURING" : "during", noun,
                             margin.text);
    if (context->verdict->returned == RETURNED_DURING)
        return phrase_format("%s its %s and returned %s before the end", loud ? "OVERLAPPED" : "overlapped",
                             noun, margin.text);
    bool before = context->verdict->returned == RETURNED_BEFORE_START;
    if (margin_ns == 0)
        return phrase_format("returned just as its %s %s", noun, before ? "began" : "ended");
    if (before)
        return phrase_format("returned %s %s its %s began", margin.text, loud ? "BEFORE" : "before", noun);
    return phrase_format("returned %s %s its %s ended", margin.text, loud ? "AFTER" : "after", noun);
}

static bool is_most_of_call(const struct call_context *context, enum call_time share)
{
    return context->verdict->time_ns[share] > event_duration_ns(context->call) / 2;
}

/* For a call with no timed work that waited for none. */
static void set_quiet_verdict(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    struct caption *caption = context->caption;
    if (verdict->work.count && verdict->work.count == verdict->work.untimed)
        caption_set_verdict(caption, TONE_NOTABLE, "launched but unmeasured");
    else if (verdict->work.count)
        caption_set_verdict(caption, TONE_PLAIN, "unknown whether it returned before its work");
    else if (verdict->rule == RULE_QUERY && context->detail.result != UNKNOWN)
        caption_set_verdict(caption, TONE_PLAIN,
                            context->detail.result == RESULT_NOT_READY ? "not ready yet" : "ready");
    else if (verdict->first_use == FIRST_USE_CONTEXT)
        caption_set_verdict(caption, TONE_NOTABLE, "likely started CUDA");
    else if (verdict->first_use == FIRST_USE_LIBRARY)
        caption_set_verdict(caption, TONE_NOTABLE, "likely loaded a library's code");
    else if (context->call->category == CATEGORY_CALL_BOOKKEEPING)
        caption_set_verdict(caption, TONE_PLAIN, "bookkeeping on the host");
    else
        caption_set_verdict(caption, TONE_PLAIN, "no wait for the GPU seen");
}

/* Whether most of the wait came before the awaited operation began, so that naming it alone would blame a
 * tiny copy for the long queue ahead of it. */
static bool waited_for_a_queue(const struct call_context *context)
{
    int64_t ahead_ns = context->verdict->waited_for.start_ns - context->call->start_ns;
    return ahead_ns >= QUEUED_BEHIND_NS && ahead_ns > context->verdict->time_ns[TIME_EARLIER_WORK] / 2;
}

/* Returns whether the verdict tells when the call returned. */
static bool set_verdict(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    const int64_t *time_ns = verdict->time_ns;
    struct caption *caption = context->caption;
    bool brief_wait = time_ns[TIME_EARLIER_WORK] < MAX(BRIEF_WAIT_NS, event_duration_ns(context->call) / 4) &&
                      verdict->returned != RETURNED_UNKNOWN;
    if (verdict->waited_for.id && !brief_wait) {
        caption_set_verdict(caption, TONE_BLOCKED, "BLOCKED %s waiting for %s%s",
                            units_duration(time_ns[TIME_EARLIER_WORK]).text,
                            waited_for_a_queue(context) ? "queued work, up to " : "",
                            phrase_name(context->trace, verdict->waited_for.name).text);
    } else if (time_ns[TIME_QUEUE_FULL]) {
        caption_set_verdict(caption, TONE_BLOCKED, "%sBLOCKED %s by a full launch queue",
                            verdict->queue_inferred ? "likely " : "",
                            units_duration(time_ns[TIME_QUEUE_FULL]).text);
    } else if (verdict->lock_holder.id) {
        caption_set_verdict(caption, TONE_BLOCKED, "likely BLOCKED %s by another thread's %s",
                            units_duration(time_ns[TIME_OTHER]).text,
                            phrase_name(context->trace, verdict->lock_holder.name).text);
    } else if (is_most_of_call(context, TIME_LOADING)) {
        caption_set_verdict(caption, TONE_NOTABLE, "spent %s loading code",
                            units_duration(time_ns[TIME_LOADING]).text);
    } else if ((verdict->first_use == FIRST_USE_KERNEL || verdict->first_use == FIRST_USE_CODE) &&
               time_ns[TIME_OTHER] >= LONG_FIRST_USE_NS) {
        caption_set_verdict(caption, TONE_NOTABLE, "likely spent %s loading %s",
                            units_duration(time_ns[TIME_OTHER] + time_ns[TIME_LOADING]).text,
                            verdict->work.count ? "its kernel" : "code");
    } else if (verdict->returned != RETURNED_UNKNOWN) {
        bool early = verdict->returned != RETURNED_AFTER_END && context->call->category == CATEGORY_CALL_COPY;
        enum tone tone = early ? TONE_NOTABLE : time_ns[TIME_OWN_WORK] ? TONE_BLOCKED : TONE_PLAIN;
        caption_set_verdict(caption, tone, "%s", return_phrase(context, true).text);
        return true;
    } else {
        set_quiet_verdict(context);
    }
    return false;
}

static void say_work(const struct call_context *context, bool return_is_told)
{
    const struct verdict *verdict = context->verdict;
    const struct work *work = &verdict->work;
    if (work->count > work->untimed && !work->first.unfinished) {
        struct quantity ran = units_duration(work->end_ns - work->start_ns);
        if (work->count > 1)
            caption_say(context->caption, CLAIM_SEEN, "Its %s operations spanned %s.",
                        units_count(work->count).text, ran.text);
        else
            caption_say(context->caption, CLAIM_SEEN, "The %s ran %s%s.", work_noun(context), ran.text,
                        phrase_engine(&context->work_detail, work->first.category));
    }
    if (verdict->returned == RETURNED_DURING && return_is_told)
        caption_say(
            context->caption, CLAIM_SEEN, "The two overlapped for %s.",
            units_duration(context->call->end_ns - MAX(work->start_ns, context->call->start_ns)).text);
    if (verdict->returned != RETURNED_UNKNOWN && !return_is_told)
        caption_say(context->caption, CLAIM_SEEN, "The call %s.", return_phrase(context, false).text);
    if (work->untimed == 1 && work->count == 1)
        caption_say(context->caption, CLAIM_SEEN, "Its %s has a record, but with no times.",
                    work_noun(context));
    else if (work->untimed)
        caption_say(context->caption, CLAIM_SEEN, "Operations of it with no times: %s.",
                    units_count(work->untimed).text);
}

static void say_wait(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    if (!verdict->waited_for.id)
        return;
    struct phrase op = phrase_op(context->trace, &verdict->waited_for);
    struct quantity waited = units_duration(verdict->time_ns[TIME_EARLIER_WORK]);
    if (verdict->wait_guaranteed)
        caption_say(context->caption, CLAIM_SEEN, "It waited %s for earlier work, the last of which was %s.",
                    waited.text, op.text);
    else
        caption_say(context->caption, CLAIM_SEEN, "Earlier work went on for the first %s, ending with %s.",
                    waited.text, op.text);
    if (waited_for_a_queue(context))
        caption_say(context->caption, CLAIM_SEEN, "That itself ran for only %s.",
                    units_duration(event_duration_ns(&verdict->waited_for)).text);
}

static void say_overheads(const struct call_context *context)
{
    const int64_t *time_ns = context->verdict->time_ns;
    if (time_ns[TIME_QUEUE_FULL] && !context->verdict->queue_inferred)
        caption_say(context->caption, CLAIM_SEEN, "The driver reported a full launch queue for %s.",
                    units_duration(time_ns[TIME_QUEUE_FULL]).text);
    if (context->verdict->waited_for.id &&
        context->verdict->loading_end_ns >= context->verdict->waited_for.end_ns)
        caption_say(
            context->caption, CLAIM_SEEN, "The driver was loading code, and finished %s after that work.",
            units_duration(context->verdict->loading_end_ns - context->verdict->waited_for.end_ns).text);
    else if (time_ns[TIME_LOADING] && context->verdict->rule != RULE_MODULE_LOAD)
        caption_say(context->caption, CLAIM_SEEN, "Loading or compiling code took %s of the call.",
                    units_duration(time_ns[TIME_LOADING]).text);
    if (time_ns[TIME_PROFILER])
        caption_say(context->caption, CLAIM_SEEN, "The profiler's own work took %s of the call.",
                    units_duration(time_ns[TIME_PROFILER]).text);
}

/* For a call that could have waited and did not: whether that is because nothing was outstanding. */
static void say_no_wait(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    struct trace *trace = context->trace;
    int32_t process = explainer_process(context->explainer, context->call);
    if (!rule_is_explicit_sync(verdict->rule) || verdict->waited_for.id || verdict->lock_holder.id)
        return;
    if (trace_has_notice(trace, NOTICE_GPU_NOT_TRACED, process) ||
        trace_has_notice(trace, NOTICE_CLOCK_SKEW, process) ||
        trace_has_notice(trace, NOTICE_DROPPED, process) || verdict_may_hide_wait(verdict)) {
        caption_set_verdict(context->caption, TONE_PLAIN, "what it waited for is unknown");
        return;
    }
    if (!verdict->finished_before.id) {
        caption_set_verdict(context->caption, TONE_PLAIN, "nothing to wait for");
        caption_say(context->caption, CLAIM_SEEN, "The trace has no earlier work that it could wait for.");
        return;
    }
    caption_set_verdict(context->caption, TONE_PLAIN, "nothing to wait for: the work had already finished");
    caption_say(context->caption, CLAIM_SEEN,
                "The last work ahead of it, %s, ended %s before the call began.",
                phrase_op(trace, &verdict->finished_before).text,
                units_duration(context->call->start_ns - verdict->finished_before.end_ns).text);
}

static void say_recording(const struct call_context *context)
{
    struct event recording;
    enum api_class class = order_class(context->explainer->order, context->call);
    if ((class != API_STREAM_WAIT && class != API_CONTEXT_WAIT && class != API_EVENT_SYNC &&
         class != API_EVENT_QUERY) ||
        !order_recording_of(context->explainer->order, context->call, &recording))
        return;
    int64_t stream = trace_call_detail(context->trace, &recording)->stream;
    caption_say(context->caption, CLAIM_SEEN, "Its event was last recorded%s by call %" PRId64 ".",
                stream == UNKNOWN ? "" : phrase_format(" in stream %" PRId64, stream).text, recording.id);
}

/* A finding's example of a gap is the call that ended it. */
static void say_gap_before(const struct call_context *context)
{
    const struct work *work = &context->verdict->work;
    struct idle_gap gap;
    if (work->count && !work->first.untimed && !context->call->untimed &&
        explainer_clocks_agree(context->explainer, context->call) && !trace_lacks_work(context->trace, 0) &&
        gaps_find(context->trace, work->first.track, context->call->start_ns, &gap) && gap.before.id &&
        gap.next.id == work->first.id && context->call->start_ns - gap.start_ns >= LONG_GAP_NS &&
        !order_is_from_earlier_window(context->explainer->order, &gap.before, &gap.next))
        caption_say(context->caption, CLAIM_SEEN, "The GPU had been idle for %s, since %s (id %" PRId64 ").",
                    units_duration(context->call->start_ns - gap.start_ns).text,
                    phrase_op(context->trace, &gap.before).text, gap.before.id);
}

static void say_rule(const struct call_context *context)
{
    const struct verdict *verdict = context->verdict;
    if (verdict->rule != RULE_OTHER)
        caption_say(context->caption, CLAIM_CUDA_SAYS, "%s", RULES[verdict->rule].says);
    if (verdict->time_ns[TIME_QUEUE_FULL])
        caption_say(context->caption, CLAIM_CUDA_SAYS,
                    "But any call may block while the driver is short of room.");
    else if (verdict->waited_for.id && RULES[verdict->rule].scope == SCOPE_NONE)
        caption_say(context->caption, CLAIM_CUDA_SAYS,
                    "But loading code may have to wait for all running work.");
}

static void tell_ordinary_call(const struct call_context *context)
{
    bool return_is_told = set_verdict(context);
    if (context->call->untimed)
        caption_say(context->caption, CLAIM_SEEN, "The trace has no times for this call.");
    else
        caption_say(context->caption, CLAIM_SEEN, "The call took %s.",
                    units_duration(event_duration_ns(context->call)).text);
    say_wait(context);
    say_no_wait(context);
    say_work(context, return_is_told);
    say_gap_before(context);
    say_overheads(context);
    say_recording(context);
    if (context->detail.captured == 1 && context->verdict->rule != RULE_CAPTURE)
        caption_say(context->caption, CLAIM_SEEN,
                    "Its stream was being captured, so it shaped a graph instead.");
    say_rule(context);
    caption_causes(context);
    if (context->verdict->waited_for.id)
        caption_migrations(context->explainer, context->call, context->caption);
}

void caption_of_call(struct explainer *explainer, const struct event *call, const struct verdict *verdict,
                     struct caption *caption)
{
    caption_free(caption);
    struct trace *trace = explainer->trace;
    struct call_context context = {
        .explainer = explainer,
        .trace = trace,
        .call = call,
        .verdict = verdict,
        .detail = *trace_call_detail(trace, call),
        .work_detail = verdict->work.count ? *trace_op_detail(trace, &verdict->work.first) : NO_OP_DETAIL,
        .caption = caption};
    struct phrase subject = subject_of(&context), site = phrase_site(trace, call);
    caption->headline =
        xasprintf("%s%s%s", trace_name(trace, call->name), *subject.text ? "  " : "", subject.text);
    if (!caption_failure(&context))
        tell_ordinary_call(&context);
    if (*site.text)
        caption_say(caption, CLAIM_SEEN, "Called from %s.", site.text);
    caption_surroundings(explainer, call, caption);
}
