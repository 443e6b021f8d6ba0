/* What waited for an event. The trace is indexed for looking back, so this gathers the few events that could
 * have, and asks each of them what it needed. */
#include "explain/graph/edges.h"

#include "base/map.h"
#include "db/events.h"
#include "explain/graph/host_edges.h"

#define MAX_CANDIDATES 512
#define MAX_COMMANDS 128
#define MAX_SIBLINGS 64
/* Its end is not known, so this many of each stream's next operations are asked. */
#define OPS_BEHIND_HOST_FUNC 16

struct hunt {
    struct explainer *explainer;
    struct order *order;
    struct trace *trace;
    const struct event *source;
    int32_t process;
    int commands_left;
    struct map asked;
    edge_list into, held, others;
};

/* Returns whether to go on. */
static bool consider(void *context, const struct event *candidate)
{
    struct hunt *hunt = context;
    if (candidate->id == hunt->source->id || (*map_slot(&hunt->asked, candidate->id, 0))++)
        return true;
    edges_into(hunt->explainer, candidate, &hunt->into);
    vec_each (edge, &hunt->into)
        if (edge->from.id == hunt->source->id) {
            edge_list *group = edge == hunt->into.items ? &hunt->held : &hunt->others;
            vec_push(group, *edge);
            break;
        }
    return hunt->asked.count < MAX_CANDIDATES;
}

/* Up to `count` matches from a time on. */
static void consider_next(struct hunt *hunt, const struct filter *filter, int64_t from_ns, int count)
{
    struct event next = {.start_ns = from_ns};
    while (count-- > 0 && hunt->asked.count < MAX_CANDIDATES &&
           events_next(hunt->trace, filter, next.start_ns, next.id, &next))
        consider(hunt, &next);
}

static void follow_stream(struct hunt *hunt, int64_t stream, int64_t correlation);

/* The waits that bind to a recording are those before the event's next one. */
static void follow_recording(struct hunt *hunt, const struct event *recording)
{
    struct filter same_event = {.process = hunt->process,
                                .by_event = true,
                                .event = trace_call_detail(hunt->trace, recording)->event,
                                .min_correlation = recording->correlation + 1};
    struct event call = *recording;
    while (same_event.event != UNKNOWN && hunt->commands_left-- > 0 &&
           events_next(hunt->trace, &same_event, call.start_ns, call.id, &call) &&
           order_class(hunt->order, &call) == API_STREAM_WAIT)
        follow_stream(hunt, trace_call_detail(hunt->trace, &call)->stream, call.correlation);
}

/* The stream's next operation, and those behind the events recorded before it. */
static void follow_stream(struct hunt *hunt, int64_t stream, int64_t correlation)
{
    if (stream == UNKNOWN)
        return;
    const struct track *track = trace_stream_track(hunt->trace, hunt->process, stream);
    struct filter commands = {
        .process = hunt->process, .by_stream = true, .stream = stream, .min_correlation = correlation + 1};
    struct filter later = {.track = track ? (int32_t)track->id : 0, .min_correlation = correlation + 1};
    struct event next, call = {.start_ns = INT64_MIN};
    if (track && events_next(hunt->trace, &later, INT64_MIN, 0, &next)) {
        consider(hunt, &next);
        commands.max_correlation = next.correlation;
    }
    while (hunt->commands_left-- > 0 && events_next(hunt->trace, &commands, call.start_ns, call.id, &call))
        if (order_class(hunt->order, &call) == API_EVENT_RECORD)
            follow_recording(hunt, &call);
}

static void consider_each_stream(struct hunt *hunt, int64_t from_ns, int64_t min_correlation, int count)
{
    size_t stream_count;
    const struct track *const *streams = order_streams(hunt->order, hunt->process, &stream_count);
    for (size_t i = 0; i < stream_count; i++) {
        struct filter stream = {.track = (int32_t)streams[i]->id, .min_correlation = min_correlation};
        consider_next(hunt, &stream, from_ns, count);
    }
}

static void hunt_from_op(struct hunt *hunt)
{
    const struct event *op = hunt->source;
    struct filter own_stream = {.track = op->track};
    struct filter blocked_calls = {.process = hunt->process,
                                   .categories = CATEGORIES_PROGRESS,
                                   .by_time = true,
                                   .from_ns = op->end_ns - CLOCK_SLOP_NS,
                                   .to_ns = op->end_ns + PROMPT_START_NS};
    struct filter siblings = {.process = hunt->process,
                              .categories = CATEGORIES_OP,
                              .min_correlation = op->correlation,
                              .max_correlation = op->correlation};
    consider_next(hunt, &own_stream, op->start_ns, 3);
    events_each(hunt->trace, &blocked_calls, consider, hunt);
    if (op->correlation) {
        follow_stream(hunt, trace_track(hunt->trace, op->track)->stream, op->correlation);
        consider_next(hunt, &siblings, op->end_ns - CLOCK_SLOP_NS, MAX_SIBLINGS);
    }
    /* Whatever it held is the first of its stream to start after it ended, or started; whatever a default
     * stream orders behind it is mostly the first to be queued after it. */
    consider_each_stream(hunt, op->end_ns - CLOCK_SLOP_NS, 0, 2);
    consider_each_stream(hunt, op->start_ns, 0, 1);
    consider_each_stream(hunt, op->start_ns, op->correlation, 1);
}

static void hunt_from_call(struct hunt *hunt)
{
    const struct event *call = hunt->source;
    struct filter work = events_work_of(hunt->trace, call);
    work.untimed = false;
    consider_next(hunt, &work, INT64_MIN, MAX_SIBLINGS);
    if (order_class(hunt->order, call) == API_HOST_FUNC) {
        follow_stream(hunt, trace_call_detail(hunt->trace, call)->stream, call->correlation);
        consider_each_stream(hunt, INT64_MIN, call->correlation, OPS_BEHIND_HOST_FUNC);
    }
}

/* A call goes by its end, which is when it stopped waiting. */
static int compare_edges(const void *a, const void *b)
{
    const struct event *x = &((const struct edge *)a)->to, *y = &((const struct edge *)b)->to;
    int64_t x_ns = event_is(x, CATEGORIES_OP) ? x->start_ns : x->end_ns;
    int64_t y_ns = event_is(y, CATEGORIES_OP) ? y->start_ns : y->end_ns;
    return x_ns != y_ns ? COMPARE(x_ns, y_ns) : COMPARE(x->id, y->id);
}

static void move_sorted(edge_list *from, edge_list *to)
{
    vec_sort(from, compare_edges);
    vec_each (edge, from)
        vec_push(to, *edge);
    vec_free(from);
}

void edges_from(struct explainer *explainer, const struct event *event, edge_list *out)
{
    struct order *order = explainer_order(explainer);
    struct hunt hunt = {.explainer = explainer,
                        .order = order,
                        .trace = order_trace(order),
                        .source = event,
                        .process = order_process_of(order, event),
                        .commands_left = MAX_COMMANDS};
    if (event_is(event, CATEGORIES_OP) && !event->untimed)
        hunt_from_op(&hunt);
    else if (event_is(event, CATEGORIES_CALL))
        hunt_from_call(&hunt);
    out->count = 0;
    move_sorted(&hunt.held, out);
    move_sorted(&hunt.others, out);
    vec_free(&hunt.into);
    map_free(&hunt.asked);
}
