/* Builds the graph in one sweep. The later vertices of a call that waits are added when their time comes. */
#include "explain/graph/graph.h"

#include "explain/graph/transfers.h"
#include "explain/rules/results.h"

#define PAGE_IDS 1024
#define MOST_EARLY_OPS 256

/* A call whose last vertex is still to come. */
struct open_call {
    struct event call;
    struct needs needs;
    int64_t due_ns; /* the time of its next vertex */
    bool resumed;
};

/* An operation that seems to start before its launch, as when the GPU's clock is a little behind. */
struct early_op {
    struct event op;
    struct needs needs;
    int64_t launch_ns;
};

struct builder {
    struct explainer *explainer;
    struct graph *graph;
    int64_t start_ns;
    struct needs needs;
    VEC(struct open_call) open;
    int64_t next_due_ns;
    VEC(struct early_op) early; /* which wait for their calls to be added */
    struct map channels;        /* by process and context, and channel: the vertex that started last in it */
    struct map resources;
    struct transfers transfers;
    uint32_t *first_polls; /* by track: the first query of a loop that is still polling, or 0 */
    uint32_t *latest;      /* by process: its last vertex so far */
};

uint32_t graph_find(const struct graph *graph, int64_t id)
{
    const int64_t *page = map_find(&graph->pages, id / PAGE_IDS, 0);
    return page ? ((const uint32_t *)(intptr_t)*page)[(uint64_t)id % PAGE_IDS] : 0;
}

uint32_t graph_first_vertex(const struct graph *graph, uint32_t vertex)
{
    while (graph->vertices.items[vertex].role > VERTEX_ENTER || graph->vertices.items[vertex].is_transfer)
        vertex = graph->links.items[graph->vertices.items[vertex].first_link].from;
    return vertex;
}

const struct link *graph_launch_link(const struct graph *graph, uint32_t op)
{
    graph_each_link (i, graph, op)
        if (graph->links.items[i].kind == EDGE_LAUNCH)
            return &graph->links.items[i];
    return NULL;
}

static uint32_t newest(const struct graph *graph)
{
    return (uint32_t)graph->vertices.count - 1;
}

/* A later vertex of a call is linked first to the one before it. */
struct vertex *graph_add_vertex(struct graph *graph, const struct event *event, enum vertex_role role,
                                int64_t start_ns, int64_t end_ns)
{
    vec_push(&graph->vertices, (struct vertex){.start_ns = start_ns,
                                               .length_ns = end_ns - start_ns,
                                               .id = (uint32_t)event->id,
                                               .first_link = (uint32_t)graph->links.count,
                                               .track = event->track,
                                               .name = event->name,
                                               .role = role,
                                               .category = event->category});
    int64_t *page = map_slot(&graph->pages, event->id / PAGE_IDS, 0);
    if (!*page)
        *page = (intptr_t)xcalloc(PAGE_IDS, sizeof(uint32_t));
    uint32_t *place = &((uint32_t *)(intptr_t)*page)[(uint64_t)event->id % PAGE_IDS];
    if (role > VERTEX_ENTER)
        vec_push(&graph->links, (struct link){.from = *place});
    *place = newest(graph);
    return vec_last(&graph->vertices);
}

static enum latency latency_of(const struct edge *edge, bool from_start)
{
    if (!event_is(&edge->to, CATEGORIES_OP))
        return LATENCY_NONE;
    if (!event_is(&edge->from, CATEGORIES_OP))
        return from_start ? LATENCY_SUBMIT : LATENCY_LAUNCH;
    if (edge->from.correlation == edge->to.correlation)
        return LATENCY_GRAPH;
    if (event_is(&edge->from, CATEGORIES_MEMCPY) != event_is(&edge->to, CATEGORIES_MEMCPY))
        return LATENCY_OTHER_ENGINE;
    return edge->from.track == edge->to.track ? LATENCY_STREAM : LATENCY_OTHER_STREAM;
}

/* Links the newest vertex. Returns NULL if the graph lacks the edge's source. */
static struct link *add_link(struct graph *graph, const struct edge *edge, bool binding)
{
    uint32_t from = graph_find(graph, edge->from.id);
    if (!from || from == newest(graph))
        return NULL;
    bool from_start = edge->release_ns < edge->from.end_ns;
    if (event_is(&edge->from, CATEGORIES_OP))
        from_start &= edge->release_ns == edge->from.start_ns &&
                      (edge->kind == EDGE_CHANNEL || edge->kind == EDGE_QUEUE);
    /* A call hands its work in first, and waits afterwards. */
    if (from_start && (!binding || event_is(&edge->from, CATEGORIES_OP)))
        from = graph_first_vertex(graph, from);
    vec_push(&graph->links, (struct link){from, edge->kind, latency_of(edge, from_start), from_start, binding,
                                          edge->inferred});
    return vec_last(&graph->links);
}

bool graph_bind_last(struct graph *graph, bool only_delays)
{
    struct link *last = NULL;
    graph_each_link (i, graph, newest(graph)) {
        struct link *link = &graph->links.items[i];
        if ((!only_delays || link->latency == LATENCY_DELAY) &&
            (!last || graph_gap_ns(graph, link, newest(graph)) <= graph_gap_ns(graph, last, newest(graph))))
            last = link;
    }
    if (last)
        last->binding = true;
    return last != NULL;
}

/* For a vertex whose last cause is not in the graph. One from before the stretch keeps its recorded time. Any
 * other goes with whatever came before it. */
static void tie_down(struct builder *builder, const struct edge *cause, int32_t process)
{
    struct graph *graph = builder->graph;
    bool is_earlier = cause->from.id && cause->from.end_ns <= builder->start_ns;
    graph->unmodelled += cause->from.id && !is_earlier;
    if (is_earlier || !graph_bind_last(graph, false))
        vec_push(&graph->links, (struct link){.from = is_earlier ? 0 : builder->latest[process],
                                              .from_start = true,
                                              .binding = true,
                                              .inferred = true});
}

/* A channel is a queue, so work cannot start before what was queued in it earlier, whatever its stream. */
static void link_channel(struct builder *builder, const struct event *op, int32_t process)
{
    struct graph *graph = builder->graph;
    const struct op_detail *detail = trace_op_detail(graph->trace, op);
    if (detail->channel == UNKNOWN || detail->graph_node != UNKNOWN)
        return;
    int64_t *last = map_slot(&builder->channels, (int64_t)process << 32 | (uint32_t)detail->context,
                             (int64_t)((uint64_t)detail->channel << 8 | (uint8_t)detail->channel_type));
    const struct link *launch = graph_launch_link(graph, newest(graph));
    const struct link *its_launch = *last ? graph_launch_link(graph, (uint32_t)*last) : NULL;
    if (launch && its_launch && its_launch->from < launch->from &&
        graph->vertices.items[*last].track != op->track)
        vec_push(&graph->links,
                 (struct link){(uint32_t)*last, EDGE_CHANNEL, LATENCY_STREAM, true, false, true});
    *last = newest(graph);
}

static void add_op(struct builder *builder, const struct event *op, int32_t process)
{
    struct graph *graph = builder->graph;
    const struct needs *needs = &builder->needs;
    const struct edge *cause = needs_timed_cause(needs);
    bool behind_host_func = needs->holder.kind == EDGE_HOST_FUNC, bound = false;
    bool unexplained = needs->holder.kind == EDGE_UNKNOWN && cause->from.id;
    graph_add_vertex(graph, op, VERTEX_OP, op->start_ns, op->end_ns)->unexplained = unexplained;
    vec_each (edge, &needs->edges) {
        if (edge->kind == EDGE_COLLECTIVE)
            continue;
        bool binding = !behind_host_func && edge->from.id == cause->from.id && edge->kind == cause->kind;
        struct edge timed = *edge;
        if (edge->kind == EDGE_HOST_FUNC)
            timed.release_ns = MIN(edge->from.end_ns, op->start_ns);
        struct link *link = add_link(graph, &timed, binding);
        bound |= link && binding;
        if (link && (unexplained || (behind_host_func && edge->kind != EDGE_LAUNCH)))
            link->latency = LATENCY_DELAY;
    }
    if (!bound && !(behind_host_func && graph_bind_last(graph, true)))
        tie_down(builder, cause, process);
    size_t streams;
    order_streams(explainer_order(builder->explainer), process, &streams);
    if (streams == 1) /* which is in order anyway */
        return;
    link_channel(builder, op, process);
    vec_last(&graph->vertices)->limit = graph_resource_of(graph, &builder->resources, op);
}

/* Adds the next vertex of an open call, and returns whether that was its last. */
static bool advance(struct builder *builder, struct open_call *open)
{
    struct graph *graph = builder->graph;
    const struct event *call = &open->call;
    const struct edge *own = &open->needs.own_work;
    bool is_last = open->resumed || !own->from.id;
    struct vertex *vertex = graph_add_vertex(graph, call, open->resumed ? VERTEX_RETURN : VERTEX_RESUME,
                                             open->due_ns, is_last ? call->end_ns : open->due_ns);
    vertex->unexplained = needs_unseen_work(builder->explainer, call, vertex->length_ns);
    const struct edge *edges = open->resumed ? own : open->needs.edges.items;
    bool bound = false;
    for (size_t i = 0; i < (open->resumed ? 1 : open->needs.edges.count); i++) {
        bool binding = !bound && edges[i].release_ns == open->due_ns;
        bound |= add_link(graph, &edges[i], binding) && binding;
    }
    graph->links.items[vertex->first_link].binding = !bound;
    graph->unmodelled += !bound && open->due_ns > call->start_ns && !open->resumed;
    open->resumed = true;
    open->due_ns = is_last ? call->end_ns : MAX(open->due_ns, own->release_ns);
    return is_last;
}

/* Brings the open calls up to a time. */
static void advance_to(struct builder *builder, int64_t now_ns)
{
    size_t kept = 0;
    builder->next_due_ns = INT64_MAX;
    vec_each (open, &builder->open) {
        bool done = false;
        while (!done && open->due_ns <= now_ns)
            done = advance(builder, open);
        if (done) {
            needs_free(&open->needs);
            continue;
        }
        builder->next_due_ns = MIN(builder->next_due_ns, open->due_ns);
        builder->open.items[kept++] = *open;
    }
    builder->open.count = kept;
}

/* The last query of a polling loop stands for the whole loop, and begins with its first. Returns that, or 0.
 */
static uint32_t track_polling(struct builder *builder, const struct event *call)
{
    struct graph *graph = builder->graph;
    uint32_t *first = &builder->first_polls[call->track], began = *first;
    bool goes_on = began && graph->vertices.items[began].name == call->name;
    bool not_ready = call->category == CATEGORY_CALL_QUERY &&
                     trace_call_detail(graph->trace, call)->result == RESULT_NOT_READY;
    *first = !not_ready ? 0 : goes_on ? began : newest(graph) + 1;
    if (not_ready || !goes_on || !builder->needs.holder.from.id)
        return 0;
    for (uint32_t poll = graph_find(graph, builder->needs.thread.from.id); poll >= began;
         poll = graph->links.items[graph->vertices.items[poll].first_link].from)
        graph->vertices.items[poll].role = VERTEX_POLL;
    return began;
}

static void add_call(struct builder *builder, const struct event *call, int32_t process)
{
    struct graph *graph = builder->graph;
    struct needs *needs = &builder->needs;
    uint32_t first_poll = track_polling(builder, call);
    bool can_wait = needs->edges.count || needs->own_work.from.id;
    int64_t start_ns = first_poll ? graph->vertices.items[first_poll].start_ns : call->start_ns;
    struct vertex *vertex = graph_add_vertex(graph, call, can_wait ? VERTEX_ENTER : VERTEX_CALL, start_ns,
                                             can_wait ? start_ns : call->end_ns);
    vertex->unexplained = needs_unseen_work(builder->explainer, call, vertex->length_ns);
    const struct edge *cause = needs->handoff.from.id ? &needs->handoff : &needs->thread;
    if (first_poll) {
        vec_push(&graph->links, (struct link){first_poll, EDGE_THREAD, .from_start = true, .binding = true});
    } else {
        if (!cause->from.id || !add_link(graph, cause, true))
            tie_down(builder, cause, process);
        if (cause != &needs->thread && needs->thread.from.id)
            add_link(graph, &needs->thread, false);
    }
    if (!can_wait)
        return;
    vec_each (edge, &needs->edges)
        start_ns = MAX(start_ns, edge->release_ns);
    vec_push(&builder->open, (struct open_call){*call, *needs, start_ns, false});
    builder->next_due_ns = MIN(builder->next_due_ns, start_ns);
    *needs = (struct needs){0};
}

/* `now_ns` is how far the calls that are open have come. */
static void place_event(struct builder *builder, const struct event *event, int64_t now_ns)
{
    struct graph *graph = builder->graph;
    bool is_op = event_is(event, CATEGORIES_OP);
    transfers_add_before(&builder->transfers, graph, event->start_ns);
    if (builder->next_due_ns <= now_ns)
        advance_to(builder, now_ns);
    int32_t process = order_process_of(explainer_order(builder->explainer), event);
    graph->partial += is_op && builder->needs.partial;
    graph->unmodelled += event->unfinished;
    (is_op ? add_op : add_call)(builder, event, process);
    builder->latest[process] = newest(graph);
    if (is_op)
        transfers_expect(&builder->transfers, builder->explainer, graph, event);
}

static void place_early_ops(struct builder *builder, int64_t now_ns)
{
    size_t kept = 0;
    vec_each (early, &builder->early) {
        if (early->launch_ns >= now_ns) {
            builder->early.items[kept++] = *early;
            continue;
        }
        needs_free(&builder->needs);
        builder->needs = early->needs;
        place_event(builder, &early->op, early->launch_ns);
    }
    builder->early.count = kept;
}

/* Returns whether the operation now waits for its call. */
static bool hold_if_early(struct builder *builder, const struct event *op)
{
    vec_each (edge, &builder->needs.edges) {
        if (edge->kind != EDGE_LAUNCH || edge->from.untimed || edge->from.start_ns <= op->start_ns)
            continue;
        if (edge->from.start_ns - op->start_ns > MOST_CLOCK_LAG_NS ||
            builder->early.count == MOST_EARLY_OPS) {
            builder->graph->too_early++;
            return false;
        }
        vec_push(&builder->early, (struct early_op){*op, builder->needs, edge->from.start_ns});
        builder->needs = (struct needs){0};
        return true;
    }
    return false;
}

static void add_event(struct builder *builder, struct sweep *sweep, const struct event *event)
{
    bool is_op = event_is(event, CATEGORIES_OP);
    /* A kernel may stall on a migration, which no record shows, so it has no place here. */
    if (is_op && order_is_migration(builder->graph->trace, event))
        return;
    place_early_ops(builder, event->start_ns);
    sweep_needs(sweep, &builder->needs);
    /* A call may be waiting for an operation that takes no time. */
    if (!is_op || !hold_if_early(builder, event))
        place_event(builder, event, event->start_ns - is_op);
}

struct graph *graph_build(struct explainer *explainer, int32_t process, int64_t start_ns, int64_t end_ns,
                          const struct progress *progress)
{
    struct graph *graph = xcalloc(1, sizeof *graph);
    graph->trace = explainer_trace(explainer);
    vec_push(&graph->vertices, (struct vertex){.role = VERTEX_ORIGIN});
    struct builder builder = {
        .explainer = explainer,
        .graph = graph,
        .start_ns = start_ns,
        .next_due_ns = INT64_MAX,
        .first_polls = xcalloc((size_t)trace_track_count(graph->trace) + 1, sizeof *builder.first_polls),
        .latest = xcalloc((size_t)trace_process_count(graph->trace) + 1, sizeof *builder.latest)};
    struct sweep *sweep = sweep_open(explainer,
                                     &(struct filter){.categories = CATEGORIES_OP | CATEGORIES_PROGRESS,
                                                      .process = process,
                                                      .by_time = true,
                                                      .from_ns = start_ns,
                                                      .to_ns = end_ns + 1},
                                     progress);
    for (const struct event *event; (event = sweep_next(sweep));)
        add_event(&builder, sweep, event);
    place_early_ops(&builder, INT64_MAX);
    transfers_add_before(&builder.transfers, graph, INT64_MAX);
    advance_to(&builder, INT64_MAX);
    vec_free(&builder.transfers.pending);
    needs_free(&builder.needs);
    vec_free(&builder.open);
    vec_free(&builder.early);
    map_free(&builder.channels);
    map_free(&builder.resources);
    free(builder.first_polls);
    free(builder.latest);
    if (!sweep_close(sweep)) {
        graph_free(graph);
        return NULL;
    }
    graph_measure_hardware(graph);
    return graph;
}

void graph_free(struct graph *graph)
{
    if (!graph)
        return;
    for (size_t i = 0; i < graph->pages.capacity; i++)
        if (graph->pages.entries[i].used)
            free((void *)(intptr_t)graph->pages.entries[i].value);
    map_free(&graph->pages);
    vec_free(&graph->vertices);
    vec_free(&graph->links);
    vec_free(&graph->resources);
    free(graph);
}
