/* Finds the launch of work in the body of a conditional graph node, to which CUPTI gives no correlation: only
 * its executable graph. The host may be several launches ahead, so the latest launch is not the answer. But
 * launches of one graph never overlap, so each has a window in which it must have run, and work belongs to
 * the launch whose window holds it. Work that could belong to several stays without a launch. */
#include "base/api.h"
#include "db/internal.h"

struct launch {
    int64_t process, graph, start_ns;
    struct event call;
    int64_t from_ns, to_ns;          /* its window */
    int64_t first_op_ns, last_op_ns; /* when its work that has a correlation began and ended, or UNKNOWN */
};

struct orphan {
    int64_t process, graph, start_ns, id, node;
    struct lane *lane;
};

/* Where a node has been seen to run, against the work of the same launch that has a correlation. */
enum {
    RUNS_FIRST = 1,
    RUNS_LAST = 2
};

struct inference {
    struct trace *trace;
    VEC(struct launch) launches;
    VEC(struct orphan) orphans;
    struct map sides;        /* (process, node) to RUNS_FIRST and RUNS_LAST */
    struct map correlations; /* of the orphans that were placed, by id */
    struct map lanes;        /* the ids of those orphans' lanes */
};

static bool collect_orphan(void *context, const struct event *op)
{
    struct inference *inference = context;
    const struct op_detail *detail = op->correlation ? &NO_OP_DETAIL : trace_op_detail(inference->trace, op);
    if (detail->graph > 0) {
        struct lane *lane = index_find_lane(inference->trace, op->track, op->lane);
        vec_push(&inference->orphans, (struct orphan){lane->process, detail->graph, op->start_ns, op->id,
                                                      detail->graph_node, lane});
    }
    return true;
}

static bool collect_launch(void *context, const struct event *call)
{
    struct inference *inference = context;
    const struct call_detail *detail = trace_call_detail(inference->trace, call);
    if (detail->graph > 0 && detail->captured != 1 && call->correlation)
        vec_push(&inference->launches,
                 (struct launch){trace_track(inference->trace, call->track)->process, detail->graph,
                                 call->start_ns, *call, call->start_ns, TIME_LIMIT_NS, UNKNOWN, UNKNOWN});
    return true;
}

static bool waits_for(struct trace *trace, const struct event *sync, const struct launch *launch)
{
    const struct call_detail launched = *trace_call_detail(trace, &launch->call),
                             detail = *trace_call_detail(trace, sync);
    struct filter records = {.process = (int32_t)launch->process, .by_event = true, .event = detail.event};
    struct event record;
    switch (api_classify(trace_name(trace, sync->name))) {
    case API_DEVICE_SYNC:
        return detail.context == UNKNOWN || launched.context == UNKNOWN || detail.context == launched.context;
    case API_STREAM_SYNC:
        return detail.stream != UNKNOWN && detail.stream == launched.stream;
    case API_EVENT_SYNC:
        return launched.stream != UNKNOWN && detail.event != UNKNOWN &&
               events_previous(trace, &records, sync->start_ns, 0, &record) &&
               api_classify(trace_name(trace, record.name)) == API_EVENT_RECORD &&
               record.start_ns >= launch->call.end_ns &&
               trace_call_detail(trace, &record)->stream == launched.stream;
    default:
        return false;
    }
}

/* The first synchronisation that waits for it, among those that begin before the graph's next launch. */
static void bound_by_syncs(struct trace *trace, struct launch *launch, int64_t next_launch_ns)
{
    struct filter syncs = {.categories = CATEGORY_BIT(CATEGORY_CALL_SYNC),
                           .process = (int32_t)launch->process};
    struct event sync = {.start_ns = launch->call.end_ns};
    while (events_next(trace, &syncs, sync.start_ns, sync.id, &sync) && sync.start_ns < next_launch_ns)
        if (!sync.unfinished && waits_for(trace, &sync, launch)) {
            launch->to_ns = MIN(launch->to_ns, sync.end_ns);
            return;
        }
}

/* It runs after its stream's earlier work, and before the later. */
static void bound_by_stream(struct trace *trace, struct launch *launch)
{
    const struct track *stream =
        trace_stream_track(trace, launch->process, trace_call_detail(trace, &launch->call)->stream);
    if (!stream)
        return;
    struct filter earlier = {.track = (int32_t)stream->id,
                             .min_correlation = 1,
                             .max_correlation = launch->call.correlation - 1},
                  later = {.track = (int32_t)stream->id, .min_correlation = launch->call.correlation + 1};
    struct event op;
    if (earlier.max_correlation && events_previous(trace, &earlier, INT64_MAX, 0, &op))
        launch->from_ns = MAX(launch->from_ns, op.start_ns);
    if (events_next(trace, &later, INT64_MIN, 0, &op))
        launch->to_ns = MIN(launch->to_ns, op.start_ns);
}

/* For the launches of one graph, in order. Both ends of their windows come out rising. */
static void find_windows(struct trace *trace, struct launch *launches, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct launch *launch = &launches[i];
        struct filter work = events_work_of(trace, &launch->call);
        work.untimed = false;
        struct event first, last;
        if (events_next(trace, &work, INT64_MIN, 0, &first) && events_last_to_end(trace, &work, &last)) {
            launch->first_op_ns = first.start_ns;
            launch->last_op_ns = last.end_ns;
        }
        bound_by_stream(trace, launch);
        if (i + 1 < count)
            bound_by_syncs(trace, launch, launch[1].start_ns);
        if (i > 0)
            launch->from_ns = MAX(launch->from_ns, MAX(launch[-1].from_ns, launch[-1].last_op_ns));
    }
    for (struct launch *next = &launches[count - 1]; next > launches; next--)
        next[-1].to_ns = MIN(
            next[-1].to_ns, next->first_op_ns != UNKNOWN ? MIN(next->first_op_ns, next->to_ns) : next->to_ns);
}

static void link_orphan(struct inference *inference, const struct orphan *orphan, const struct launch *launch)
{
    struct store *store = &inference->trace->store;
    store_run(store, "REPLACE INTO inferred_launches VALUES (?, ?, ?)", orphan->id, launch->call.correlation,
              launch->call.id);
    *map_slot(&inference->correlations, orphan->id, 0) = launch->call.correlation;
    map_slot(&inference->lanes, orphan->lane->id, 0);
}

/* Work that lies between the known work of two launches ends the one or begins the other. A node always does
 * the same, so the first pass learns which from the work that has one window only. */
static void place(struct inference *inference, const struct orphan *orphan, const struct launch *launches,
                  size_t count, bool first_pass)
{
    size_t first = FIRST_WHERE(i, count, launches[i].to_ns > orphan->start_ns);
    size_t end = FIRST_WHERE(i, count, launches[i].from_ns > orphan->start_ns);
    const struct launch *launch = &launches[first];
    int64_t *sides = map_slot(&inference->sides, orphan->process, orphan->node);
    if (first_pass && end == first + 1) {
        if (launch->first_op_ns != UNKNOWN && orphan->node != UNKNOWN)
            *sides |= (orphan->start_ns < launch->first_op_ns ? RUNS_FIRST : 0) |
                      (orphan->start_ns >= launch->last_op_ns ? RUNS_LAST : 0);
        link_orphan(inference, orphan, launch);
    } else if (!first_pass && end == first + 2 && (*sides == RUNS_FIRST || *sides == RUNS_LAST)) {
        link_orphan(inference, orphan, launch + (*sides == RUNS_FIRST));
    }
}

#define COMPARE_GRAPHS(a, b) \
    ((a)->process != (b)->process ? COMPARE((a)->process, (b)->process) : COMPARE((a)->graph, (b)->graph))

static void place_all(struct inference *inference)
{
    vec_sort_by(&inference->launches, RISING(process), RISING(graph), RISING(start_ns));
    vec_sort_by(&inference->orphans, RISING(process), RISING(graph), RISING(start_ns));
    struct launch *launches = inference->launches.items;
    const struct orphan *orphans = inference->orphans.items;
    for (size_t at = 0, end; at < inference->orphans.count; at = end) {
        end = FIRST_WHERE(i, inference->orphans.count, COMPARE_GRAPHS(&orphans[i], &orphans[at]) > 0);
        size_t first =
            FIRST_WHERE(i, inference->launches.count, COMPARE_GRAPHS(&launches[i], &orphans[at]) >= 0);
        size_t count =
            FIRST_WHERE(i, inference->launches.count, COMPARE_GRAPHS(&launches[i], &orphans[at]) > 0) - first;
        if (!count)
            continue;
        find_windows(inference->trace, &launches[first], count);
        for (int pass = 0; pass < 2; pass++)
            for (size_t i = at; i < end; i++)
                place(inference, &orphans[i], &launches[first], count, pass == 0);
    }
}

/* Stored nodes never change, so the lane gets a new tree. */
static void rebuild_lane(struct inference *inference, struct lane *lane)
{
    struct trace *trace = inference->trace;
    struct lane old = *lane, *source = &old;
    lane->roots = (summary_list){0};
    lane->tail = (struct node){0};
    lane_clear(lane);
    lane->temporary = !trace->store.writing;
    struct cursor *cursor = events_open_lanes(trace, &(lane_list){.items = &source, .count = 1});
    for (struct event op; events_read(cursor, &op);) {
        const int64_t *correlation = map_find(&inference->correlations, op.id, 0);
        op.correlation = correlation ? *correlation : op.correlation;
        index_append(trace, lane, &op);
    }
    events_close(cursor);
    lane_clear(&old);
    lane_changed(lane, 0);
}

void graph_launches_infer(struct trace *trace)
{
    static const char ANY_GRAPH[] = "SELECT 1 FROM op_details WHERE graph > 0 LIMIT 1";
    struct inference inference = {.trace = trace};
    if (store_run(&trace->store, ANY_GRAPH) == 1)
        events_each(trace, &(struct filter){.categories = CATEGORIES_OP}, collect_orphan, &inference);
    if (!inference.orphans.count)
        return;
    events_each(trace, &(struct filter){.categories = CATEGORY_BIT(CATEGORY_CALL_LAUNCH)}, collect_launch,
                &inference);
    place_all(&inference);
    vec_each (lane, &trace->index.lanes)
        if (map_find(&inference.lanes, (*lane)->id, 0))
            rebuild_lane(&inference, *lane);
    vec_free(&inference.launches);
    vec_free(&inference.orphans);
    map_free(&inference.sides);
    map_free(&inference.correlations);
    map_free(&inference.lanes);
}
