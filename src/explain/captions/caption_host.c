/* Captions of what a host thread has besides calls: ranges, marks, operators and overheads. */
#include "db/cells.h"
#include "db/events.h"
#include "explain/captions/caption_parts.h"
#include "explain/work/ranges.h"

#include <inttypes.h>

/* Adds up, from the summaries, what one kind of track holds during the event. */
static struct cell sum_during(struct trace *trace, const struct event *event, const struct track *track)
{
    struct cell cell = {0};
    for (int lane = 0; lane < trace_lane_count(trace, track->id); lane++)
        cells_add(trace, (int32_t)track->id, lane,
                  (struct grid){event->start_ns, event_duration_ns(event), 1}, &cell);
    return cell;
}

static int64_t busy_ns(const struct cell *cell)
{
    int64_t total_ns = 0;
    for (int category = 0; category < CATEGORY_COUNT; category++)
        total_ns += cell->busy_ns[category];
    return total_ns;
}

static const struct track *calls_of_thread(struct trace *trace, const struct event *event)
{
    const struct track *own = trace_track(trace, event->track);
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        const struct track *track = trace_track(trace, id);
        if (track->kind == TRACK_CALLS && track->process == own->process && track->tid == own->tid)
            return track;
    }
    return NULL;
}

static struct filter during(const struct event *event, uint32_t categories)
{
    return (struct filter){
        .categories = categories, .by_time = true, .from_ns = event->start_ns, .to_ns = event->end_ns};
}

static void say_longest_call(struct explainer *explainer, const struct filter *calls, struct caption *caption)
{
    struct event longest;
    struct verdict verdict;
    if (!events_longest(explainer->trace, calls, &longest))
        return;
    verdict_of(explainer, &longest, &verdict);
    int64_t blocked_ns = verdict_blocked_ns(&verdict);
    caption_say(caption, CLAIM_SEEN, "The longest was %s (id %" PRId64 "), at %s%s.",
                trace_name(explainer->trace, longest.name), longest.id,
                units_duration(event_duration_ns(&longest)).text,
                blocked_ns ? phrase_format(", blocked for %s", units_duration(blocked_ns).text).text : "");
}

static void say_last_work(struct explainer *explainer, const struct event *range, struct filter makers,
                          struct caption *caption)
{
    struct event last;
    makers.categories = CATEGORY_SPAN(CATEGORY_CALL_LAUNCH, CATEGORY_CALL_COPY);
    if (!explainer_clocks_agree(explainer, range) || range->unfinished ||
        !events_previous(explainer->trace, &makers, INT64_MAX, INT64_MAX, &last))
        return;
    struct work work = work_of(explainer->trace, &last);
    if (work.count == work.untimed || work.end_ns <= range->end_ns)
        return;
    caption_say(caption, CLAIM_SEEN, "The last work that it queued ended %s after it did.",
                units_duration(work.end_ns - range->end_ns).text);
    caption_say(caption, CLAIM_CUDA_SAYS,
                "Launches do not wait, so its length is the host's time, not the GPU's.");
}

static void say_calls(struct explainer *explainer, const struct event *range, struct caption *caption)
{
    const struct track *thread = calls_of_thread(explainer->trace, range);
    struct cell cell = thread ? sum_during(explainer->trace, range, thread) : (struct cell){0};
    if (!cell.count) {
        caption_say(caption, CLAIM_SEEN, "Its thread began no CUDA call in it, bookkeeping aside.");
        return;
    }
    caption_say(caption, CLAIM_SEEN, "Its thread made %s CUDA call%s, filling %s of it.",
                units_count(cell.count).text, units_plural(cell.count),
                phrase_share(busy_ns(&cell), event_duration_ns(range)).text);
    struct filter calls = during(range, CATEGORIES_CALL & CATEGORIES_SHOWN);
    calls.track = (int32_t)thread->id;
    if (cell.count > 1)
        say_longest_call(explainer, &calls, caption);
    say_last_work(explainer, range, calls, caption);
}

static void say_gpu(struct explainer *explainer, const struct event *range, struct caption *caption)
{
    size_t count = 0;
    const struct track *const *streams =
        order_streams(explainer->order, explainer_process(explainer, range), &count);
    const struct track *busiest = NULL;
    int64_t most_ns = 0;
    for (size_t i = 0; i < count; i++) {
        struct cell cell = sum_during(explainer->trace, range, streams[i]);
        if (busy_ns(&cell) > most_ns) {
            most_ns = busy_ns(&cell);
            busiest = streams[i];
        }
    }
    if (busiest && explainer_clocks_agree(explainer, range))
        caption_say(caption, CLAIM_SEEN,
                    "Meanwhile the busiest stream, %" PRId64 ", was working %s of the time.", busiest->stream,
                    phrase_share(MIN(most_ns, event_duration_ns(range)), event_duration_ns(range)).text);
}

void caption_annotation(struct explainer *explainer, const struct event *event, struct caption *caption)
{
    const char *domain = trace_track(explainer->trace, event->track)->domain;
    struct quantity lasted = units_duration(event_duration_ns(event));
    caption->headline =
        xasprintf("%s  %s%s%s", trace_name(explainer->trace, event->name), category_kind(event->category),
                  domain ? " in domain " : "", domain ? domain : "");
    if (event->untimed) {
        caption_say(caption, CLAIM_SEEN, "The trace has no times for it.");
    } else if (event->category == CATEGORY_MARK) {
        caption_say(caption, CLAIM_SEEN, "The program marked this moment, %s, on the host.",
                    units_time(event->start_ns).text);
        caption_surroundings(explainer, event, caption);
    } else if (ranges_end_is_lost(explainer->trace, event)) {
        caption_set_verdict(caption, TONE_NOTABLE, "its end is not in the trace");
        caption_say(caption, CLAIM_SEEN, "It began at %s, and has no end.", units_time(event->start_ns).text);
        caption_say(caption, CLAIM_LIKELY,
                    "Its library ended it in a way that was not recorded, so what it held is unknown.");
    } else {
        caption_set_verdict(caption, event->unfinished ? TONE_NOTABLE : TONE_PLAIN,
                            event->unfinished ? "still open after %s" : "lasted %s", lasted.text);
        if (event_duration_ns(event) == 0) {
            caption_say(caption, CLAIM_SEEN, "It is too short for the trace's clock to measure.");
            return;
        }
        say_calls(explainer, event, caption);
        say_gpu(explainer, event, caption);
    }
}

void caption_overhead(struct explainer *explainer, const struct event *overhead, struct caption *caption)
{
    struct quantity took = units_duration(event_duration_ns(overhead));
    struct event call;
    caption->headline = xstrdup(trace_name(explainer->trace, overhead->name));
    if (overhead->category == CATEGORY_LOADING) {
        caption_set_verdict(caption, TONE_NOTABLE, "%s loading code", took.text);
        caption_say(caption, CLAIM_SEEN, "The driver spent %s loading or compiling GPU code.", took.text);
        caption_say(caption, CLAIM_CUDA_SAYS,
                    "Code is loaded when it is first used, unless CUDA_MODULE_LOADING=EAGER loads it all at "
                    "the start.");
    } else if (overhead->category == CATEGORY_QUEUE_FULL) {
        caption_set_verdict(caption, TONE_BLOCKED, "BLOCKED %s by a full launch queue", took.text);
        caption_say(caption, CLAIM_SEEN, "The driver had no room for more commands for %s.", took.text);
        caption_say(caption, CLAIM_LIKELY, "The host was about a thousand launches ahead of the GPU.");
    } else {
        caption_set_verdict(caption, TONE_PLAIN, "%s in the profiler", took.text);
        caption_say(caption, CLAIM_SEEN,
                    "The profiler spent %s on its own work, which an ordinary run would not.", took.text);
    }
    if (events_call_of(explainer->trace, overhead, &call))
        caption_say(caption, CLAIM_SEEN, "It was part of %s (id %" PRId64 ").",
                    trace_name(explainer->trace, call.name), call.id);
}
