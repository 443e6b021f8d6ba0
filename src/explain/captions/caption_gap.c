/* The caption of a stretch in which a GPU ran nothing. */
#include "explain/captions/caption_parts.h"
#include "explain/stats/host.h"

#include <inttypes.h>

enum {
    MOST_STRETCHES = 4000, /* bounds the time that a caption takes */
    MOST_ACTIVITIES = 3,
    SMALLEST_SHARE = 20 /* an activity is mentioned if it has one part in this many */
};

static struct phrase phrase_activity(struct trace *trace, const struct activity *activity)
{
    struct buffer text = {0};
    activity_describe(&text, trace, activity, false);
    struct phrase phrase = phrase_format("%s", text.data);
    buffer_free(&text);
    return phrase;
}

static void say_gil_holder(struct host *host, const struct activity *activity, struct caption *caption)
{
    const struct place *holder = host_gil_holder(host, activity);
    if (activity->state == HOST_GIL && activity->gil_tid != UNKNOWN)
        caption_say(caption, CLAIM_SEEN, "Thread %" PRId64 " held the GIL%s.", activity->gil_tid,
                    holder && holder->function ? phrase_format(", in %s", holder->function).text : "");
}

static void say_activity(struct trace *trace, const struct activity *activity, struct caption *caption)
{
    struct quantity time = units_duration(activity->idle_ns);
    int64_t samples = activity_samples(activity);
    if (activity->kind == ACTIVITY_UNKNOWN)
        caption_say(caption, CLAIM_SEEN, "The trace cannot tie the work beside it to a moment on the host.");
    else if (activity->kind == ACTIVITY_QUEUED)
        caption_say(caption, CLAIM_SEEN, "For %s the next work had been launched, and had not started.",
                    time.text);
    else
        caption_say(
            caption, CLAIM_SEEN, "For %s%s thread %" PRId64 " was %s%s.", samples ? "about " : "", time.text,
            trace_track(trace, activity->track)->tid, phrase_activity(trace, activity).text,
            samples ? phrase_format(" (%s sample%s)", units_count(samples).text, units_plural(samples)).text
                    : "");
}

static void say_verdict(struct trace *trace, const struct activity *first, int64_t read_ns,
                        struct caption *caption)
{
    if (first->kind == ACTIVITY_UNKNOWN)
        caption_set_verdict(caption, TONE_PLAIN, "unexplained");
    else if (first->idle_ns <= read_ns / 2)
        caption_set_verdict(caption, TONE_PLAIN, "no one thing took most of it");
    else if (first->kind == ACTIVITY_QUEUED)
        caption_set_verdict(caption, TONE_PLAIN, "the next work was already launched");
    else
        caption_set_verdict(caption, TONE_NOTABLE, "the host was %s", phrase_activity(trace, first).text);
}

void caption_of_gap(struct explainer *explainer, const struct idle_gap *gap, struct caption *out)
{
    struct trace *trace = explainer->trace;
    struct host *host = host_open(explainer);
    struct activities sums = {0};
    int64_t length_ns = gap->end_ns - gap->start_ns;
    int64_t read_ns = host_explain(host, gap, MOST_STRETCHES, &sums) - gap->start_ns;
    activities_sort(&sums);
    caption_free(out);
    out->headline = xasprintf("GPU idle  %s", units_duration(length_ns).text);
    caption_set_verdict(out, TONE_PLAIN, "%s", "");
    if (read_ns < length_ns)
        caption_say(out, CLAIM_SEEN, "This covers its first %s; `stats --report idle` reads it all.",
                    units_duration(read_ns).text);
    else if (sums.list.count)
        say_verdict(trace, sums.list.items, read_ns, out);
    for (size_t i = 0; i < MIN(sums.list.count, MOST_ACTIVITIES); i++) {
        if (i && sums.list.items[i].idle_ns < read_ns / SMALLEST_SHARE)
            break;
        say_activity(trace, &sums.list.items[i], out);
        say_gil_holder(host, &sums.list.items[i], out);
    }
    if (gap->next.id)
        caption_say(out, CLAIM_SEEN, "It ended with %s (id %" PRId64 ").", phrase_op(trace, &gap->next).text,
                    gap->next.id);
    else
        caption_say(out, CLAIM_SEEN, "No work follows it.");
    if (trace_has_notice(trace, NOTICE_UNTIMED, 0) || trace_has_notice(trace, NOTICE_DROPPED, 0))
        caption_say(out, CLAIM_LIKELY, "The trace lacks some records, so work may have run in it unseen.");
    else if (gaps_doubts_graph(trace, &gap->before) || gaps_doubts_graph(trace, &gap->next))
        caption_say(out, CLAIM_LIKELY,
                    "This profiler may omit some of a graph's kernels, so work may have run in it unseen.");
    activities_free(&sums);
    host_close(host);
}
