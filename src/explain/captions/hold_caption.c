#include "explain/captions/hold_caption.h"

#include "base/buffer.h"
#include "db/events.h"
#include "explain/captions/phrases.h"
#include "explain/graph/data_links.h"
#include "explain/graph/inferred.h"
#include "explain/rules/rules.h"

#include <inttypes.h>

#define LINKS_NAMED 3

struct story {
    struct explainer *explainer;
    struct trace *trace;
    struct caption *caption;
    const struct event *op;
    struct needs needs;
    const struct edge *launch, *overlapped; /* or NULL */
};

static struct phrase name_of(const struct story *story, const struct event *event)
{
    return phrase_name(story->trace, event->name);
}

static const struct track *track_of(const struct story *story, const struct event *event)
{
    return trace_track(story->trace, event->track);
}

/* "2 µs after producer ended in stream 13" */
static void describe_cause(const struct story *story, const struct edge *edge, struct buffer *out)
{
    const struct event *from = &edge->from, *op = story->op;
    bool by_start = edge->kind == EDGE_CHANNEL && edge->release_ns == from->start_ns;
    int64_t gap_ns = op->start_ns - (by_start ? from->start_ns : from->end_ns);
    buffer_printf(out, "%s %s ", units_duration(llabs(gap_ns)).text, gap_ns < 0 ? "before" : "after");
    buffer_printf(out, "%s %s", name_of(story, from).text, by_start ? "started" : "ended");
    if (from->track != op->track && track_of(story, from)->stream != UNKNOWN)
        buffer_printf(out, " in stream %" PRId64, track_of(story, from)->stream);
    if (track_of(story, from)->device != track_of(story, op)->device)
        buffer_printf(out, " on GPU %" PRId64, track_of(story, from)->device);
}

static bool clocks_agree(const struct story *story)
{
    return story->launch &&
           !trace_has_notice(story->trace, NOTICE_CLOCK_SKEW, track_of(story, story->op)->process);
}

/* The rest of the caption says when its launch returned. */
static void say_seen(const struct story *story)
{
    const struct edge *cause = needs_timed_cause(&story->needs), *ready = &story->needs.ready;
    if (!cause->from.id || !event_is(&cause->from, CATEGORIES_OP))
        return;
    struct buffer text = {0};
    describe_cause(story, cause, &text);
    if (ready->from.id != cause->from.id && ready->kind != EDGE_LAUNCH) {
        buffer_puts(&text, ", and ");
        describe_cause(story, ready, &text);
    }
    caption_say(story->caption, CLAIM_SEEN, "It started %s.", buffer_text(&text));
    buffer_free(&text);
}

static void say_launch(const struct story *story)
{
    if (story->op->start_ns < story->launch->from.start_ns - CLOCK_SLOP_NS)
        caption_say(
            story->caption, CLAIM_LIKELY,
            "It seems to start before its call began, so the host's and the GPU's clocks disagree here.");
    else if (!story->needs.partial && !story->overlapped &&
             story->op->start_ns - story->launch->release_ns <= PROMPT_START_NS)
        caption_say(story->caption, CLAIM_SEEN, "Nothing on the GPU held it back.");
}

static void say_stream(const struct story *story)
{
    if (story->needs.holder.from.id != story->needs.ready.from.id)
        caption_say(story->caption, CLAIM_LIKELY,
                    "No edge of its graph asks for that: the driver ran the two on one stream.");
    else if (!story->overlapped)
        caption_say(story->caption, CLAIM_CUDA_SAYS, "A stream runs its work in order.");
}

static void say_overlap(const struct story *story)
{
    bool stated = story->launch && trace_call_detail(story->trace, &story->launch->from)->programmatic == 1;
    caption_say(story->caption, stated ? CLAIM_CUDA_SAYS : CLAIM_LIKELY,
                "Programmatic dependent launch lets it start beside %s, and its time may include waiting for "
                "that one's results.",
                name_of(story, &story->overlapped->from).text);
}

static void say_event(const struct story *story)
{
    const struct edge *edge = &story->needs.holder;
    if (edge->via)
        caption_say(story->caption, CLAIM_CUDA_SAYS,
                    "After cudaStreamWaitEvent (id %" PRId64
                    "), its stream waits for all that was queued before "
                    "the event's recording.",
                    edge->via);
    else
        caption_say(
            story->caption, CLAIM_LIKELY,
            "It waited for an event recorded after %s. A cudaStreamWaitEvent came before its launch, but "
            "the trace does not say for what.",
            name_of(story, &edge->from).text);
}

static void say_default_stream(const struct story *story)
{
    caption_say(
        story->caption, CLAIM_CUDA_SAYS,
        "The legacy default stream and every blocking stream wait for each other's earlier work. Streams "
        "made with cudaStreamNonBlocking are exempt.");
}

static void say_graph(const struct story *story)
{
    const struct edge *edge = &story->needs.holder;
    if (edge->inferred)
        caption_say(story->caption, CLAIM_LIKELY,
                    "It follows %s in their graph, going by the times: the trace lacks the graph's edges.",
                    name_of(story, &edge->from).text);
    else if (edge->from.correlation != story->op->correlation)
        caption_say(story->caption, CLAIM_CUDA_SAYS,
                    "Launches of one executable graph run one after another.");
    else if (!story->overlapped)
        caption_say(
            story->caption, CLAIM_CUDA_SAYS,
            "A graph's node waits for every node with an edge to it, and in a loop for the last turn.");
}

static void say_host_func(const struct story *story)
{
    caption_say(story->caption, CLAIM_CUDA_SAYS,
                "Work queued behind a host function waits until it returns.");
    caption_say(story->caption, CLAIM_LIKELY,
                "The delay is the host function of %s (id %" PRId64 "), which is not timed.",
                name_of(story, &story->needs.holder.from).text, story->needs.holder.from.id);
}

static void say_channel(const struct story *story)
{
    const struct event *head = &story->needs.holder.from;
    int64_t channel = trace_op_detail(story->trace, story->op)->channel;
    int64_t connections = inferred_connections(story->trace, track_of(story, story->op)->process);
    if (channel != UNKNOWN)
        caption_say(story->caption, CLAIM_SEEN, "Both used hardware channel %" PRId64 ".", channel);
    caption_say(story->caption, CLAIM_LIKELY,
                "It was stuck behind %s in a hardware queue that their streams share%s.",
                name_of(story, head).text,
                channel == UNKNOWN ? ", though this trace has no channel ids to confirm it" : "");
    if (connections < MOST_CONNECTIONS)
        caption_say(story->caption, CLAIM_LIKELY,
                    "Raise CUDA_DEVICE_MAX_CONNECTIONS (%" PRId64 " here, at most %d), or use fewer streams.",
                    connections, MOST_CONNECTIONS);
    else
        caption_say(story->caption, CLAIM_LIKELY,
                    "CUDA_DEVICE_MAX_CONNECTIONS is at its limit: use fewer streams.");
}

static void say_resources(const struct story *story)
{
    const struct event *rival = &story->needs.holder.from;
    double waves = inferred_waves(story->trace, rival);
    if (story->op->category != CATEGORY_KERNEL)
        caption_say(story->caption, CLAIM_LIKELY,
                    "The two copies shared a copy engine or its queue, which takes one at a time.");
    else if (waves >= 1)
        caption_say(
            story->caption, CLAIM_LIKELY,
            "The GPU was full: the blocks of %s fill it %.1f times over, so another stream finds room only "
            "as they run out.",
            name_of(story, rival).text, waves);
    else
        caption_say(story->caption, CLAIM_LIKELY,
                    "The GPU was full of other streams' kernels until %s made room.",
                    name_of(story, rival).text);
}

static void say_value(const struct story *story)
{
    caption_say(story->caption, CLAIM_LIKELY,
                "Its stream was waiting on a value in memory, which the stream of %s wrote next.",
                name_of(story, &story->needs.holder.from).text);
}

static void say_loading(const struct story *story)
{
    const struct event *from = &story->needs.holder.from;
    caption_say(story->caption, CLAIM_CUDA_SAYS, "%s", RULES[RULE_MODULE_LOAD].says);
    caption_say(story->caption, CLAIM_LIKELY,
                event_is(from, CATEGORIES_OP)
                    ? "It waited for code to load, and that had to wait for %s to end."
                    : "The driver held it back while %s loaded code.",
                name_of(story, from).text);
    caption_say(story->caption, CLAIM_LIKELY, "CUDA_MODULE_LOADING=EAGER loads everything at start-up.");
}

static bool is_imported_node(const struct story *story)
{
    struct order *order = explainer_order(story->explainer);
    return order_is_imported(order) && story->op->category != CATEGORY_GRAPH &&
           order_class(order, &story->launch->from) == API_GRAPH_LAUNCH;
}

static void say_unknown(const struct story *story)
{
    const char *reason = "Other processes on the GPU, the driver and waits on memory leave no record.";
    if (!story->launch)
        return;
    if (!clocks_agree(story))
        reason = "The host's and the GPU's times cannot be compared in this trace.";
    else if (story->needs.partial && is_imported_node(story))
        reason = "The trace lacks its graph's edges, and may lack nodes that ran before it.";
    else if (story->needs.partial)
        reason = "The trace lacks some of what it may have waited for.";
    caption_say(story->caption, CLAIM_LIKELY, "Why it started then is unexplained. %s", reason);
}

static void set_verdict(const struct story *story)
{
    static const char *const reasons[EDGE_KIND_COUNT] = {
        [EDGE_STREAM] = "stream order",    [EDGE_EVENT] = "event",
        [EDGE_GRAPH] = "graph edge",       [EDGE_DEFAULT_STREAM] = "default stream",
        [EDGE_CHANNEL] = "shared channel", [EDGE_RESOURCES] = "GPU full",
        [EDGE_VALUE] = "wait on a value",  [EDGE_LOADING] = "loading code"};
    const struct edge *edge = &story->needs.holder;
    const char *hedge = edge->inferred ? "likely " : "";
    bool hidden = edge->kind == EDGE_DEFAULT_STREAM || edge->kind == EDGE_CHANNEL ||
                  edge->kind == EDGE_RESOURCES || edge->kind == EDGE_LOADING;
    bool by_engine = edge->kind == EDGE_RESOURCES && story->op->category != CATEGORY_KERNEL;
    if (edge->kind == EDGE_LAUNCH && story->overlapped)
        caption_set_verdict(story->caption, TONE_PLAIN, "started beside %s",
                            name_of(story, &story->overlapped->from).text);
    else if (edge->kind == EDGE_LAUNCH)
        caption_set_verdict(story->caption, TONE_PLAIN, "%swaited only for its launch", hedge);
    else if (edge->kind == EDGE_HOST_FUNC)
        caption_set_verdict(story->caption, TONE_NOTABLE, "%sheld by a host function", hedge);
    else if (edge->kind != EDGE_UNKNOWN)
        caption_set_verdict(story->caption, hidden ? TONE_BLOCKED : TONE_PLAIN, "%sheld by %s (%s)", hedge,
                            name_of(story, &edge->from).text,
                            by_engine ? "copy engine" : reasons[edge->kind]);
    else if (clocks_agree(story))
        caption_set_verdict(story->caption, TONE_NOTABLE, "started %s late, unexplained",
                            units_duration(story->op->start_ns - story->needs.ready.release_ns).text);
}

static void say_links(const struct story *story, const data_link_list *links)
{
    struct buffer names = {0};
    bool same_address = links->items[0].same_address;
    for (size_t i = 0; i < MIN(links->count, LINKS_NAMED) && links->items[i].same_address == same_address;
         i++)
        buffer_printf(&names, "%s%s (id %" PRId64 ")", i ? ", " : "",
                      name_of(story, &links->items[i].earlier).text, links->items[i].earlier.id);
    caption_say(story->caption, CLAIM_LIKELY, "It may share data with %s%s.", buffer_text(&names),
                same_address
                    ? ""
                    : ", though only the allocation is the same, and a pool cuts many buffers from one");
    buffer_free(&names);
}

static void say_data(const struct story *story)
{
    data_link_list links = {0};
    data_links_of(story->explainer, story->op, &links);
    vec_each (link, &links)
        if (link->unordered) {
            caption_set_verdict(story->caption, TONE_ERROR, "may race with %s",
                                name_of(story, &link->earlier).text);
            caption_say(story->caption, CLAIM_SEEN,
                        "Nothing orders it after %s (id %" PRId64 "), which used the same buffer.",
                        name_of(story, &link->earlier).text, link->earlier.id);
            break;
        }
    if (links.count)
        say_links(story, &links);
    vec_free(&links);
}

void hold_caption(struct explainer *explainer, const struct event *op, struct caption *caption)
{
    static void (*const say_why[EDGE_KIND_COUNT])(const struct story *story) = {
        [EDGE_UNKNOWN] = say_unknown,
        [EDGE_LAUNCH] = say_launch,
        [EDGE_STREAM] = say_stream,
        [EDGE_EVENT] = say_event,
        [EDGE_DEFAULT_STREAM] = say_default_stream,
        [EDGE_GRAPH] = say_graph,
        [EDGE_HOST_FUNC] = say_host_func,
        [EDGE_CHANNEL] = say_channel,
        [EDGE_RESOURCES] = say_resources,
        [EDGE_VALUE] = say_value,
        [EDGE_LOADING] = say_loading};
    if (op->untimed)
        return;
    struct story story = {
        .explainer = explainer, .trace = explainer_trace(explainer), .caption = caption, .op = op};
    needs_of(explainer, op, &story.needs);
    vec_each (edge, &story.needs.edges)
        if (edge->kind == EDGE_LAUNCH)
            story.launch = edge;
    story.overlapped = needs_overlapped(&story.needs);
    if (!op->unfinished)
        set_verdict(&story);
    say_seen(&story);
    say_why[story.needs.holder.kind](&story);
    if (story.overlapped)
        say_overlap(&story);
    say_data(&story);
    needs_free(&story.needs);
}
