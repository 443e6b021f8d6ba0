/* Nodes are added in order of time and link only to nodes already there, so one pass forwards finds the
 * longest chains and one pass backwards the slack. A call that can block is two nodes, its entry and its
 * exit. */
#include "explain/graph/network.h"

#include "base/map.h"
#include "db/events.h"
#include "explain/graph/host_edges.h"

#define PAGE_IDS 1024
#define EVENTS_A_REPORT 4096

struct node {
    int64_t slack_ns;
    int64_t work_ns;     /* 0 for a call */
    uint32_t first_link; /* its links run up to the next node's first */
    int32_t track;
};

struct link {
    int64_t float_ns; /* how long before the node's last cause this one let go */
    uint32_t from;
    bool guaranteed;
};

/* An event's nodes, counting from 1. The two are the same unless it is a call that can block. */
struct places {
    uint32_t entry, exit;
};

typedef VEC(struct event) event_list;

struct network {
    struct explainer *explainer;
    struct trace *trace;
    int64_t start_ns, end_ns;
    int64_t finish_ns; /* when the last operation or call ended */
    VEC(struct node) nodes;
    VEC(struct link) links;
    struct map pages; /* by id / PAGE_IDS: an array of places */
    bool partial;

    /* Only while building. */
    struct event *last_calls; /* by track */
    event_list open_calls;    /* entered and not yet left */
    int64_t busy_until_ns;    /* the latest end of the operations so far */
    edge_list edges;
    op_window nearby;   /* the operations that have not long been over */
    size_t nearby_kept; /* how many were left when it was last thinned */
};

static struct places places_of(const struct network *network, int64_t id)
{
    const int64_t *page = map_find(&network->pages, id / PAGE_IDS, 0);
    return page ? ((const struct places *)(intptr_t)*page)[(uint64_t)id % PAGE_IDS] : (struct places){0};
}

static struct places *places_for(struct network *network, int64_t id)
{
    int64_t *page = map_slot(&network->pages, id / PAGE_IDS, 0);
    if (!*page)
        *page = (intptr_t)xcalloc(PAGE_IDS, sizeof(struct places));
    return &((struct places *)(intptr_t)*page)[(uint64_t)id % PAGE_IDS];
}

/* Until the backward pass, slack_ns holds minus the node's end. */
static uint32_t add_node(struct network *network, const struct event *event, int64_t end_ns)
{
    int64_t work_ns = MIN(event->end_ns, network->end_ns) - MAX(event->start_ns, network->start_ns);
    vec_push(&network->nodes, (struct node){-end_ns, event_is(event, CATEGORIES_OP) ? MAX(work_ns, 0) : 0,
                                            (uint32_t)network->links.count, event->track});
    if (event->category != CATEGORY_CALL_QUERY)
        network->finish_ns = MAX(network->finish_ns, end_ns);
    return (uint32_t)network->nodes.count;
}

static void add_link(struct network *network, uint32_t from, int64_t float_ns, bool guaranteed)
{
    if (from && from < network->nodes.count)
        vec_push(&network->links, (struct link){MAX(float_ns, 0), from - 1, guaranteed});
}

/* What follows from a call that has yet to return follows from its entry. */
static void add_edge(struct network *network, const struct edge *edge, int64_t ready_ns)
{
    struct places from = places_of(network, edge->from.id);
    add_link(network, from.exit ? from.exit : from.entry, ready_ns - edge->release_ns, !edge->inferred);
    /* Work that outlasted a call cannot stand for a guarantee that the trace lacks. */
    bool may_be_sync = edge->kind == EDGE_SYNC && edge->from.end_ns <= edge->to.end_ns;
    network->partial |= edge->inferred && (edge->kind <= EDGE_HOST_FUNC || may_be_sync);
}

static void add_op(struct network *network, const struct event *op)
{
    struct hold hold;
    /* A kernel may stall on it, which no record shows, so its slack is unknown. */
    if (order_is_migration(network->trace, op))
        return;
    edges_thin_window(&network->nearby, op->start_ns, &network->nearby_kept);
    vec_push(&network->nearby, *op);
    edges_of_op_among(network->explainer, op, &network->nearby, &hold, &network->edges);
    int64_t ready_ns = hold_timed_cause(&hold)->release_ns;
    uint32_t node = add_node(network, op, op->end_ns);
    vec_each (edge, &network->edges) {
        if (edge->kind == EDGE_LAUNCH && edge != network->edges.items && edge->from.end_ns > op->start_ns)
            edge->release_ns = edge->from.start_ns;
        add_edge(network, edge, ready_ns);
    }
    *places_for(network, op->id) = (struct places){node, node};
    network->busy_until_ns = MAX(network->busy_until_ns, op->end_ns);
    network->partial |= hold.partial;
}

static void enter_call(struct network *network, const struct event *call)
{
    struct event *previous = &network->last_calls[call->track];
    struct edge thread = {.kind = EDGE_THREAD, .from = *previous, .release_ns = previous->end_ns}, handoff;
    bool handed_over = host_handoff(network->explainer, call, previous->id ? previous : NULL, &handoff);
    bool may_block = host_may_block(call);
    uint32_t node = add_node(network, call, may_block ? call->start_ns : call->end_ns);
    if (handed_over)
        add_edge(network, &handoff, handoff.release_ns);
    if (previous->id)
        add_edge(network, &thread, handed_over ? handoff.release_ns : thread.release_ns);
    *places_for(network, call->id) = (struct places){node, may_block ? 0 : node};
    if (may_block)
        vec_push(&network->open_calls, *call);
    *previous = *call;
}

static void leave_call(struct network *network, const struct event *call)
{
    int64_t ready_ns = call->start_ns;
    network->edges.count = 0;
    /* Only a synchronisation or a query depends on work that was over before it began. */
    if (network->busy_until_ns >= call->start_ns ||
        event_is(call, CATEGORY_SPAN(CATEGORY_CALL_SYNC, CATEGORY_CALL_QUERY)))
        host_needs(network->explainer, call, &network->edges);
    vec_each (edge, &network->edges)
        ready_ns = MAX(ready_ns, edge->release_ns);
    uint32_t node = add_node(network, call, call->end_ns);
    add_link(network, places_of(network, call->id).entry, ready_ns - call->start_ns, true);
    vec_each (edge, &network->edges)
        add_edge(network, edge, ready_ns);
    places_for(network, call->id)->exit = node;
}

static void leave_calls_by(struct network *network, int64_t time_ns)
{
    size_t kept = 0;
    vec_each (call, &network->open_calls) {
        if (call->end_ns <= time_ns)
            leave_call(network, call);
        else
            network->open_calls.items[kept++] = *call;
    }
    network->open_calls.count = kept;
}

static int compare_simultaneous(const void *a, const void *b)
{
    const struct event *x = a, *y = b;
    if (event_is(x, CATEGORIES_OP) != event_is(y, CATEGORIES_OP))
        return event_is(x, CATEGORIES_OP) ? 1 : -1;
    return (int)order_precedes(y, x) - (int)order_precedes(x, y);
}

/* Rounding gives events one start although some follow from others. */
static void add_simultaneous(struct network *network, event_list *events)
{
    vec_sort(events, compare_simultaneous);
    vec_each (event, events) {
        leave_calls_by(network, event->start_ns);
        if (event_is(event, CATEGORIES_OP))
            add_op(network, event);
        else
            enter_call(network, event);
    }
    events->count = 0;
}

static bool add_events(struct network *network, const struct progress *progress)
{
    struct filter filter = {.categories = CATEGORIES_OP | CATEGORIES_PROGRESS,
                            .by_time = true,
                            .from_ns = network->start_ns,
                            .to_ns = network->end_ns + 1};
    struct cursor *cursor = events_open(network->trace, &filter);
    event_list simultaneous = {0};
    struct event event;
    bool going = true;
    for (int64_t count = 0; going && events_read(cursor, &event); count++) {
        if (simultaneous.count && simultaneous.items[0].start_ns != event.start_ns)
            add_simultaneous(network, &simultaneous);
        vec_push(&simultaneous, event);
        going = count % EVENTS_A_REPORT || progress_report(progress, "following dependencies",
                                                           MAX(event.start_ns - network->start_ns, 0),
                                                           network->end_ns - network->start_ns);
    }
    add_simultaneous(network, &simultaneous);
    leave_calls_by(network, INT64_MAX);
    events_close(cursor);
    vec_free(&simultaneous);
    return going;
}

static size_t links_end(const struct network *network, size_t node)
{
    return node + 1 < network->nodes.count ? network->nodes.items[node + 1].first_link : network->links.count;
}

static void spread_slack(struct network *network)
{
    struct node *nodes = network->nodes.items;
    vec_each (node, &network->nodes)
        node->slack_ns = MAX(network->finish_ns + node->slack_ns, 0);
    for (size_t at = network->nodes.count; at-- > 0;)
        for (size_t i = nodes[at].first_link, end = links_end(network, at); i < end; i++) {
            const struct link *link = &network->links.items[i];
            nodes[link->from].slack_ns = MIN(nodes[link->from].slack_ns, nodes[at].slack_ns + link->float_ns);
        }
}

struct network *network_build(struct explainer *explainer, int64_t start_ns, int64_t end_ns,
                              const struct progress *progress)
{
    struct network *network = xcalloc(1, sizeof *network);
    network->explainer = explainer;
    network->trace = explainer_trace(explainer);
    network->start_ns = network->finish_ns = network->busy_until_ns = start_ns;
    network->end_ns = end_ns;
    network->last_calls = xcalloc((size_t)trace_track_count(network->trace) + 1, sizeof *network->last_calls);
    bool built = add_events(network, progress);
    free(network->last_calls);
    vec_free(&network->open_calls);
    vec_free(&network->edges);
    vec_free(&network->nearby);
    if (!built) {
        network_free(network);
        return NULL;
    }
    spread_slack(network);
    return network;
}

void network_free(struct network *network)
{
    if (!network)
        return;
    for (size_t i = 0; i < network->pages.capacity; i++)
        if (network->pages.entries[i].used)
            free((void *)(intptr_t)network->pages.entries[i].value);
    map_free(&network->pages);
    vec_free(&network->nodes);
    vec_free(&network->links);
    free(network);
}

int64_t network_slack_ns(const struct network *network, int64_t id)
{
    uint32_t node = places_of(network, id).exit;
    return node ? network->nodes.items[node - 1].slack_ns : UNKNOWN;
}

int64_t network_longest_chain_ns(struct network *network, int64_t process, int64_t device)
{
    int64_t *chain_ns = xcalloc(network->nodes.count + 1, sizeof *chain_ns), longest_ns = 0;
    for (size_t at = 0; at < network->nodes.count; at++) {
        const struct node *node = &network->nodes.items[at];
        const struct track *track = trace_track(network->trace, node->track);
        if (track->process != process)
            continue;
        for (size_t i = node->first_link, end = links_end(network, at); i < end; i++)
            if (network->links.items[i].guaranteed)
                chain_ns[at] = MAX(chain_ns[at], chain_ns[network->links.items[i].from]);
        if (track->device == device)
            chain_ns[at] = MIN(chain_ns[at] + node->work_ns, TIME_LIMIT_NS * 2);
        longest_ns = MAX(longest_ns, chain_ns[at]);
    }
    free(chain_ns);
    return longest_ns;
}

bool network_is_partial(const struct network *network)
{
    return network->partial;
}
