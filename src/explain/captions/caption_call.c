/* What was seen of a call, and CUDA's rule for it. */
#include "explain/captions/caption_parts.h"
#include "explain/rules/results.h"
#include "explain/thresholds.h"

#include <inttypes.h>

static struct phrase subject_of(const struct story *story)
{
    const struct work *work = &story->verdict->work;
    const struct call_detail *detail = &story->detail;
    enum api_class class = order_class(story->explainer->order, story->call);
    if (work->count > 1)
        return phrase_format("%s operations", units_count(work->count).text);
    if (work->count && work->first.category == CATEGORY_KERNEL)
        return phrase_name(story->trace, work->first.name);
    if (detail->kernel != UNKNOWN)
        return phrase_name(story->trace, detail->kernel);
    struct op_detail transfer = story->work_detail;
    if (transfer.bytes == UNKNOWN)
        transfer.bytes = detail->bytes;
    if (transfer.direction == UNKNOWN)
        transfer.direction = detail->direction;
    if (transfer.bytes != UNKNOWN || transfer.direction != UNKNOWN)
        return phrase_transfer(&transfer, class == API_MEMSET);
    return detail->stream == UNKNOWN ? (struct phrase){0} : phrase_format("stream %" PRId64, detail->stream);
}

static const char *work_noun(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    if (order_class(story->explainer->order, story->call) == API_GRAPH_LAUNCH)
        return "graph";
    return verdict->work.count > 1 ? "work" : phrase_noun(verdict->work.first.category);
}

/* "returned 1.4 µs before its copy began", with the telling word in capitals if `loud`. */
static struct phrase return_phrase(const struct story *story, bool loud)
{
    int64_t margin_ns = verdict_margin_ns(story->verdict, story->call);
    struct quantity margin = units_duration(margin_ns);
    const char *noun = work_noun(story);
    if (story->verdict->returned == RETURNED_DURING && story->verdict->work.first.unfinished)
        return phrase_format("returned while its %s ran", noun);
    if (story->verdict->returned == RETURNED_DURING && !story->verdict->time_ns[SPENT_OWN_WORK])
        return phrase_format("returned %s its %s, %s before the end", loud ? "DURING" : "during", noun,
                             margin.text);
    if (story->verdict->returned == RETURNED_DURING)
        return phrase_format("%s its %s and returned %s before the end", loud ? "OVERLAPPED" : "overlapped",
                             noun, margin.text);
    bool before = story->verdict->returned == RETURNED_BEFORE_START;
    if (margin_ns == 0)
        return phrase_format("returned just as its %s %s", noun, before ? "began" : "ended");
    if (before)
        return phrase_format("returned %s %s its %s began", margin.text, loud ? "BEFORE" : "before", noun);
    return phrase_format("returned %s %s its %s ended", margin.text, loud ? "AFTER" : "after", noun);
}

static bool is_most_of_call(const struct story *story, enum spent spent)
{
    return story->verdict->time_ns[spent] > event_duration_ns(story->call) / 2;
}

/* For a call with no timed work that waited for none. */
static void set_quiet_verdict(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    struct caption *caption = story->caption;
    if (verdict->work.count && verdict->work.count == verdict->work.untimed)
        caption_set_verdict(caption, TONE_NOTABLE, "launched but unmeasured");
    else if (verdict->work.count)
        caption_set_verdict(caption, TONE_PLAIN, "unknown whether it returned before its work");
    else if (verdict->rule == RULE_QUERY && story->detail.result != UNKNOWN)
        caption_set_verdict(caption, TONE_PLAIN,
                            story->detail.result == RESULT_NOT_READY ? "not ready yet" : "ready");
    else if (verdict->first_use == FIRST_USE_CONTEXT)
        caption_set_verdict(caption, TONE_NOTABLE, "likely started CUDA");
    else if (verdict->first_use == FIRST_USE_LIBRARY)
        caption_set_verdict(caption, TONE_NOTABLE, "likely loaded a library's code");
    else if (story->call->category == CATEGORY_CALL_BOOKKEEPING)
        caption_set_verdict(caption, TONE_PLAIN, "bookkeeping on the host");
    else
        caption_set_verdict(caption, TONE_PLAIN, "no wait for the GPU seen");
}

/* Whether most of the wait came before the awaited operation began, so that naming it alone would blame a
 * tiny copy for the long queue ahead of it. */
static bool waited_for_a_queue(const struct story *story)
{
    int64_t ahead_ns = story->verdict->waited_for.start_ns - story->call->start_ns;
    return ahead_ns >= QUEUED_BEHIND_NS && ahead_ns > story->verdict->time_ns[SPENT_EARLIER_WORK] / 2;
}

/* Returns whether the verdict tells when the call returned. */
static bool set_verdict(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    const int64_t *time_ns = verdict->time_ns;
    struct caption *caption = story->caption;
    bool brief_wait = time_ns[SPENT_EARLIER_WORK] < MAX(BRIEF_WAIT_NS, event_duration_ns(story->call) / 4) &&
                      verdict->returned != RETURNED_UNKNOWN;
    if (verdict->waited_for.id && !brief_wait) {
        caption_set_verdict(caption, TONE_BLOCKED, "BLOCKED %s waiting for %s%s",
                            units_duration(time_ns[SPENT_EARLIER_WORK]).text,
                            waited_for_a_queue(story) ? "queued work, up to " : "",
                            phrase_name(story->trace, verdict->waited_for.name).text);
    } else if (time_ns[SPENT_QUEUE_FULL]) {
        caption_set_verdict(caption, TONE_BLOCKED, "%sBLOCKED %s by a full launch queue",
                            verdict->queue_inferred ? "likely " : "",
                            units_duration(time_ns[SPENT_QUEUE_FULL]).text);
    } else if (is_most_of_call(story, SPENT_LOADING)) {
        caption_set_verdict(caption, TONE_NOTABLE, "spent %s loading code",
                            units_duration(time_ns[SPENT_LOADING]).text);
    } else if (verdict->first_use == FIRST_USE_KERNEL && time_ns[SPENT_OTHER] >= LONG_FIRST_USE_NS) {
        caption_set_verdict(caption, TONE_NOTABLE, "likely spent %s loading its kernel",
                            units_duration(time_ns[SPENT_OTHER]).text);
    } else if (verdict->returned != RETURNED_UNKNOWN) {
        bool early = verdict->returned != RETURNED_AFTER_END && story->call->category == CATEGORY_CALL_COPY;
        enum tone tone = early ? TONE_NOTABLE : time_ns[SPENT_OWN_WORK] ? TONE_BLOCKED : TONE_PLAIN;
        caption_set_verdict(caption, tone, "%s", return_phrase(story, true).text);
        return true;
    } else {
        set_quiet_verdict(story);
    }
    return false;
}

static void say_work(const struct story *story, bool return_is_told)
{
    const struct verdict *verdict = story->verdict;
    const struct work *work = &verdict->work;
    if (work->count > work->untimed && !work->first.unfinished) {
        struct quantity ran = units_duration(work->end_ns - work->start_ns);
        if (work->count > 1)
            caption_say(story->caption, CLAIM_SEEN, "Its %s operations spanned %s.",
                        units_count(work->count).text, ran.text);
        else
            caption_say(story->caption, CLAIM_SEEN, "The %s ran %s%s.", work_noun(story), ran.text,
                        phrase_engine(&story->work_detail, work->first.category));
    }
    if (verdict->returned == RETURNED_DURING && return_is_told)
        caption_say(story->caption, CLAIM_SEEN, "The two overlapped for %s.",
                    units_duration(story->call->end_ns - MAX(work->start_ns, story->call->start_ns)).text);
    if (verdict->returned != RETURNED_UNKNOWN && !return_is_told)
        caption_say(story->caption, CLAIM_SEEN, "The call %s.", return_phrase(story, false).text);
    if (work->untimed == 1 && work->count == 1)
        caption_say(story->caption, CLAIM_SEEN, "Its %s has a record, but with no times.", work_noun(story));
    else if (work->untimed)
        caption_say(story->caption, CLAIM_SEEN, "Operations of it with no times: %s.",
                    units_count(work->untimed).text);
}

static void say_wait(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    if (!verdict->waited_for.id)
        return;
    struct phrase op = phrase_op(story->trace, &verdict->waited_for);
    struct quantity waited = units_duration(verdict->time_ns[SPENT_EARLIER_WORK]);
    if (verdict->wait_guaranteed)
        caption_say(story->caption, CLAIM_SEEN, "It waited %s for earlier work, the last of which was %s.",
                    waited.text, op.text);
    else
        caption_say(story->caption, CLAIM_SEEN, "Earlier work went on for the first %s, ending with %s.",
                    waited.text, op.text);
    if (waited_for_a_queue(story))
        caption_say(story->caption, CLAIM_SEEN, "That itself ran for only %s.",
                    units_duration(event_duration_ns(&verdict->waited_for)).text);
}

static void say_overheads(const struct story *story)
{
    const int64_t *time_ns = story->verdict->time_ns;
    if (time_ns[SPENT_QUEUE_FULL] && !story->verdict->queue_inferred)
        caption_say(story->caption, CLAIM_SEEN, "The driver reported a full launch queue for %s.",
                    units_duration(time_ns[SPENT_QUEUE_FULL]).text);
    if (story->verdict->waited_for.id && story->verdict->loading_end_ns >= story->verdict->waited_for.end_ns)
        caption_say(story->caption, CLAIM_SEEN,
                    "The driver was loading code, and finished %s after that work.",
                    units_duration(story->verdict->loading_end_ns - story->verdict->waited_for.end_ns).text);
    else if (time_ns[SPENT_LOADING] && story->verdict->rule != RULE_MODULE_LOAD)
        caption_say(story->caption, CLAIM_SEEN, "Loading or compiling code took %s of the call.",
                    units_duration(time_ns[SPENT_LOADING]).text);
    if (time_ns[SPENT_PROFILER])
        caption_say(story->caption, CLAIM_SEEN, "The profiler's own work took %s of the call.",
                    units_duration(time_ns[SPENT_PROFILER]).text);
}

/* For a call that could have waited and did not: whether that is because nothing was outstanding. */
static void say_no_wait(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    struct trace *trace = story->trace;
    int32_t process = explainer_process(story->explainer, story->call);
    if (!rule_is_explicit_sync(verdict->rule) || verdict->waited_for.id)
        return;
    if (trace_has_notice(trace, NOTICE_GPU_NOT_TRACED, process) ||
        trace_has_notice(trace, NOTICE_CLOCK_SKEW, process) ||
        trace_has_notice(trace, NOTICE_DROPPED, process) || verdict->outlasted_by.id ||
        verdict->scope_unstated || verdict->scope_partial || verdict->host_func) {
        caption_set_verdict(story->caption, TONE_PLAIN, "what it waited for is unknown");
        return;
    }
    if (!verdict->finished_before.id) {
        caption_set_verdict(story->caption, TONE_PLAIN, "nothing to wait for");
        caption_say(story->caption, CLAIM_SEEN, "The trace has no earlier work that it could wait for.");
        return;
    }
    caption_set_verdict(story->caption, TONE_PLAIN, "nothing to wait for: the work had already finished");
    caption_say(story->caption, CLAIM_SEEN, "The last work ahead of it, %s, ended %s before the call began.",
                phrase_op(trace, &verdict->finished_before).text,
                units_duration(story->call->start_ns - verdict->finished_before.end_ns).text);
}

static void say_recording(const struct story *story)
{
    struct event recording;
    enum api_class class = order_class(story->explainer->order, story->call);
    if ((class != API_STREAM_WAIT && class != API_EVENT_SYNC && class != API_EVENT_QUERY) ||
        !order_recording_of(story->explainer->order, story->call, &recording))
        return;
    int64_t stream = trace_call_detail(story->trace, &recording)->stream;
    caption_say(story->caption, CLAIM_SEEN, "Its event was last recorded%s by call %" PRId64 ".",
                stream == UNKNOWN ? "" : phrase_format(" in stream %" PRId64, stream).text, recording.id);
}

static void say_rule(const struct story *story)
{
    const struct verdict *verdict = story->verdict;
    if (verdict->rule != RULE_OTHER)
        caption_say(story->caption, CLAIM_CUDA_SAYS, "%s", RULES[verdict->rule].says);
    if (verdict->time_ns[SPENT_QUEUE_FULL])
        caption_say(story->caption, CLAIM_CUDA_SAYS,
                    "But any call may block while the driver is short of room.");
    else if (verdict->waited_for.id && RULES[verdict->rule].scope == SCOPE_NONE)
        caption_say(story->caption, CLAIM_CUDA_SAYS,
                    "But loading code may have to wait for all running work.");
}

static void tell_ordinary_call(const struct story *story)
{
    bool return_is_told = set_verdict(story);
    if (story->call->untimed)
        caption_say(story->caption, CLAIM_SEEN, "The trace has no times for this call.");
    else
        caption_say(story->caption, CLAIM_SEEN, "The call took %s.",
                    units_duration(event_duration_ns(story->call)).text);
    say_wait(story);
    say_no_wait(story);
    say_work(story, return_is_told);
    say_overheads(story);
    say_recording(story);
    if (story->detail.captured == 1 && story->verdict->rule != RULE_CAPTURE)
        caption_say(story->caption, CLAIM_SEEN,
                    "Its stream was being captured, so it shaped a graph instead.");
    say_rule(story);
    caption_causes(story);
    if (story->verdict->waited_for.id)
        caption_migrations(story->explainer, story->call, story->caption);
}

void caption_call(struct explainer *explainer, const struct event *call, const struct verdict *verdict,
                  struct caption *caption)
{
    struct trace *trace = explainer->trace;
    struct story story = {.explainer = explainer,
                          .trace = trace,
                          .call = call,
                          .verdict = verdict,
                          .detail = *trace_call_detail(trace, call),
                          .work_detail = verdict->work.count ? *trace_op_detail(trace, &verdict->work.first)
                                                             : NO_OP_DETAIL,
                          .caption = caption};
    struct phrase subject = subject_of(&story), site = phrase_site(trace, story.detail.stack);
    caption->headline =
        xasprintf("%s%s%s", trace_name(trace, call->name), *subject.text ? "  " : "", subject.text);
    if (!caption_trouble(&story))
        tell_ordinary_call(&story);
    if (*site.text)
        caption_say(caption, CLAIM_SEEN, "Called from %s.", site.text);
    caption_surroundings(explainer, call, caption);
}
