#include "explain/graph/host_edges.h"

#include "db/events.h"
#include "explain/calls/verdict.h"

/* A launch or an allocation that returns sooner has not waited. */
#define SHORTEST_BLOCK_NS 20000
/* A thread that resumes sooner has not slept. */
#define SHORTEST_SLEEP_NS 100000
/* Even a thread that slept is back sooner than this after the work that it waited for. */
#define LONGEST_WAKE_UP_NS 500000
#define RESULT_NOT_READY 600

bool host_may_block(const struct event *call)
{
    return event_is(call, CATEGORY_SPAN(CATEGORY_CALL_COPY, CATEGORY_CALL_QUERY)) ||
           event_duration_ns(call) >= SHORTEST_BLOCK_NS;
}

static bool clocks_agree(struct order *order, const struct event *call)
{
    return !trace_has_notice(order_trace(order), NOTICE_CLOCK_SKEW, order_process_of(order, call));
}

/* What a synchronisation or a query stands for. Returns whether that is inferred. */
static bool prerequisites_of_call(struct order *order, const struct event *call, struct prerequisites *found)
{
    int32_t process = order_process_of(order, call);
    enum api_class class = order_class(order, call);
    bool inferred = false;
    if (class == API_DEVICE_SYNC)
        prerequisites_of_device(order, process, order_device_of(order, call, &inferred), call->correlation,
                                found);
    else if (class == API_STREAM_SYNC || class == API_STREAM_QUERY)
        prerequisites_of_stream(order, process, order_stream_of(order, call, &inferred), call->correlation,
                                found);
    else if (class == API_EVENT_SYNC || class == API_EVENT_QUERY)
        prerequisites_of_event(order, call, found);
    return inferred;
}

/* A query that succeeds right after one that did not ends a polling loop, which is a wait by other means. */
static bool end_of_polling(struct order *order, const struct event *query, struct edge *out)
{
    struct trace *trace = order_trace(order);
    struct filter thread = {.track = query->track, .categories = CATEGORIES_PROGRESS};
    struct event previous;
    if (trace_call_detail(trace, query)->result != 0 ||
        !events_previous(trace, &thread, query->start_ns, query->id, &previous) ||
        previous.name != query->name || trace_call_detail(trace, &previous)->result != RESULT_NOT_READY)
        return false;
    struct prerequisites found = {0};
    prerequisites_of_call(order, query, &found);
    const struct prerequisite *last = prerequisites_last(&found);
    bool ended = last && last->event.end_ns > previous.start_ns - PROMPT_START_NS;
    if (ended)
        *out = (struct edge){EDGE_SYNC, last->event, *query, true, last->event.end_ns, 0};
    vec_free(&found.list);
    return ended;
}

struct last_end {
    struct event op;
    int64_t by_ns, correlation;
};

static bool see_end(void *context, const struct event *op)
{
    struct last_end *last = context;
    if (op->end_ns <= last->by_ns && op->correlation < last->correlation &&
        (!last->op.id || op->end_ns > last->op.end_ns))
        last->op = *op;
    return true;
}

/* A full queue has room again once the GPU has got through some of it. */
static bool maker_of_room(struct order *order, const struct event *call, const struct verdict *verdict,
                          int64_t by_ns, struct edge *out)
{
    struct last_end last = {.by_ns = MIN(by_ns, verdict->blocked_end_ns), .correlation = call->correlation};
    struct filter ops = {.categories = CATEGORIES_OP,
                         .process = order_process_of(order, call),
                         .track = verdict->work.first.track,
                         .by_time = true,
                         .from_ns = MAX(call->start_ns, last.by_ns - LATE_START_NS * 10),
                         .to_ns = last.by_ns};
    events_each(order_trace(order), &ops, see_end, &last);
    *out = (struct edge){EDGE_QUEUE, last.op, *call, true, last.op.end_ns, 0};
    return last.op.id != 0;
}

/* A staged upload keeps pace with its copy, and returns a little before the end. */
static bool own_last_op(struct trace *trace, const struct event *call, const struct verdict *verdict,
                        struct edge *out)
{
    struct filter work = events_work_of(trace, call);
    work.by_time = true;
    work.from_ns = call->start_ns;
    work.to_ns = call->end_ns;
    struct event op;
    if (verdict->time_ns[TIME_OWN_WORK] <= 0 || !events_last_to_end(trace, &work, &op))
        return false;
    *out = (struct edge){EDGE_SYNC, op, *call, op.end_ns > call->end_ns, MIN(op.end_ns, call->end_ns), 0};
    return true;
}

static bool is_usable(const struct edge *edge, int64_t by_ns)
{
    return event_is(&edge->from, CATEGORIES_OP) && !edge->from.untimed && !edge->from.unfinished &&
           edge->release_ns <= by_ns;
}

bool host_blocker(struct explainer *explainer, const struct event *call, int64_t by_ns, bool own_work,
                  struct edge *out)
{
    struct order *order = explainer_order(explainer);
    if (call->untimed || !clocks_agree(order, call))
        return false;
    if (call->category == CATEGORY_CALL_QUERY)
        return end_of_polling(order, call, out) && is_usable(out, by_ns);
    struct verdict verdict;
    verdict_of(explainer, call, &verdict);
    if (own_work && own_last_op(order_trace(order), call, &verdict, out) && is_usable(out, by_ns))
        return true;
    if (verdict.time_ns[TIME_QUEUE_FULL] > 0 && maker_of_room(order, call, &verdict, by_ns, out))
        return true;
    /* A verdict allows for work that seems to end just after the call that waited for it. */
    *out = (struct edge){EDGE_SYNC,
                         verdict.waited_for,
                         *call,
                         !verdict.wait_guaranteed,
                         MIN(verdict.waited_for.end_ns, call->end_ns),
                         0};
    return verdict.waited_for.id && is_usable(out, by_ns);
}

bool host_waits_unseen(struct explainer *explainer, const struct event *call, int64_t time_ns)
{
    if (time_ns <= LONGEST_WAKE_UP_NS)
        return false;
    struct verdict verdict;
    verdict_of(explainer, call, &verdict);
    if (verdict.host_func || verdict.first_use != FIRST_USE_NONE ||
        verdict.time_ns[TIME_PROFILER] + verdict.time_ns[TIME_LOADING] > time_ns / 2)
        return false;
    if (call->unfinished)
        return verdict.blocked_end_ns > verdict.blocked_start_ns;
    return rule_is_explicit_sync(verdict.rule) ||
           (call->category == CATEGORY_CALL_COPY && verdict.returned == RETURNED_UNKNOWN);
}

void host_needs(struct explainer *explainer, const struct event *call, edge_list *out)
{
    struct order *order = explainer_order(explainer);
    struct edge blocker;
    out->count = 0;
    if (host_blocker(explainer, call, call->end_ns, true, &blocker))
        vec_push(out, blocker);
    if (call->category != CATEGORY_CALL_SYNC || !clocks_agree(order, call))
        return;
    struct prerequisites found = {0};
    bool inferred = prerequisites_of_call(order, call, &found);
    vec_each (source, &found.list) {
        struct edge edge = {EDGE_SYNC, source->event, *call, inferred, source->event.end_ns, 0};
        if (is_usable(&edge, call->end_ns))
            vec_push(out, edge);
    }
    vec_free(&found.list);
}

/* Whether the thread of `last` made no other call until well after `call` took over. */
static bool fell_silent(struct trace *trace, const struct event *last, const struct event *call)
{
    struct filter its_thread = {.track = last->track, .categories = CATEGORIES_LEADING};
    struct event next;
    return !events_next(trace, &its_thread, last->start_ns, last->id, &next) ||
           next.start_ns - call->end_ns > MAX(SHORTEST_SLEEP_NS, call->start_ns - last->end_ns);
}

bool host_handoff(struct explainer *explainer, const struct event *call, const struct event *previous,
                  struct edge *out)
{
    if (previous &&
        (call->start_ns - previous->end_ns < SHORTEST_SLEEP_NS || !event_is(call, CATEGORIES_LEADING)))
        return false;
    struct trace *trace = explainer_trace(explainer);
    struct filter others = {.process = order_process_of(explainer_order(explainer), call),
                            .categories = CATEGORIES_LEADING};
    struct event last;
    if (!events_previous(trace, &others, call->start_ns, 0, &last) || last.track == call->track)
        return false;
    *out = (struct edge){EDGE_HANDOFF, last, *call, true, MIN(last.end_ns, call->start_ns), 0};
    if (!previous)
        return true;
    /* The other thread must have been at work for most of this one's silence. */
    return last.end_ns <= call->start_ns && last.end_ns - previous->end_ns > call->start_ns - last.end_ns &&
           fell_silent(trace, &last, call);
}
