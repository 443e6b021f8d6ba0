/* Follows a graph's edges. They are recorded between the nodes that the program made, while an operation
 * names a copy of one: cloning, embedding and instantiating each copy the nodes. So a node is known by its
 * lineage, the chain of its originals, and has the edges of the nearest of them that has any. */
#include "explain/order/order_state.h"

#include "db/events.h"

/* Bounds on a damaged or enormous graph. */
#define MAX_LINEAGE 16
#define MAX_NODES_FOLLOWED 1024
#define MAX_SIBLINGS_READ 1024

/* The CUgraphNodeType values that matter here. */
enum {
    NODE_KERNEL,
    NODE_MEMCPY,
    NODE_MEMSET,
    NODE_HOST,
    NODE_CHILD_GRAPH,
    NODE_EMPTY,
    NODE_EVENT_RECORD = 7,
    NODE_SEMAPHORE_SIGNAL,
    NODE_ALLOC = 10,
    NODE_FREE
};

struct wanted {
    int64_t node;
    bool behind_host_node;
};

/* The nearest nodes before one that run on the GPU. */
struct sources {
    VEC(struct wanted) list;
    bool known, has_host_node, partial;
};

struct node_cache {
    struct map node_index, sources_index; /* by process and node: a place in the list, plus 1 */
    VEC(struct graph_node) nodes;
    VEC(struct sources) sources;
};

struct search {
    struct trace *trace;
    struct node_cache *cache;
    int64_t process;
    int64_t executable; /* the graph of the node asked about, if that is a copy */
    struct map followed;
    struct sources found;
};

void node_cache_free(struct node_cache *cache)
{
    if (!cache)
        return;
    vec_each (sources, &cache->sources)
        vec_free(&sources->list);
    vec_free(&cache->sources);
    vec_free(&cache->nodes);
    map_free(&cache->node_index);
    map_free(&cache->sources_index);
    free(cache);
}

static struct graph_node node_of(struct search *search, int64_t id)
{
    int64_t *index = map_slot(&search->cache->node_index, search->process, id);
    if (!*index) {
        struct graph_node node;
        if (!trace_graph_node(search->trace, search->process, id, &node))
            node = NO_GRAPH_NODE;
        node.node = id;
        vec_push(&search->cache->nodes, node);
        *index = (int64_t)search->cache->nodes.count;
    }
    return search->cache->nodes.items[*index - 1];
}

struct lineage {
    struct graph_node nodes[MAX_LINEAGE];
    int count;
    int64_t type, child_graph; /* from the first that states it */
};

static void lineage_of(struct search *search, int64_t id, struct lineage *out)
{
    out->count = 0;
    out->type = out->child_graph = UNKNOWN;
    while (id != UNKNOWN && out->count < MAX_LINEAGE) {
        struct graph_node node = out->nodes[out->count++] = node_of(search, id);
        out->type = out->type == UNKNOWN ? node.type : out->type;
        out->child_graph = out->child_graph == UNKNOWN ? node.child_graph : out->child_graph;
        id = node.original;
    }
}

static bool has_successor(struct search *search, const struct lineage *lineage)
{
    graph_edge_list edges = {0};
    for (int i = 0; i < lineage->count && !edges.count; i++)
        trace_graph_edges_from(search->trace, search->process, lineage->nodes[i].node, &edges);
    bool found = edges.count > 0;
    vec_free(&edges);
    return found;
}

/* The node that embeds this one's graph, or UNKNOWN. */
static int64_t parent_of(struct search *search, const struct lineage *lineage)
{
    graph_node_list parents = {0};
    for (int i = 0; i < lineage->count && !parents.count; i++)
        trace_graph_parents(search->trace, search->process, lineage->nodes[i].graph, &parents);
    int64_t parent = parents.count ? parents.items[0].node : UNKNOWN;
    vec_free(&parents);
    return parent;
}

static void follow_edges_into(struct search *search, int64_t id, bool behind_host_node);
static void want(struct search *search, struct wanted wanted);

/* A child graph is over when its last nodes are. False if it has none. */
static bool want_last_nodes(struct search *search, int64_t graph, bool behind_host_node)
{
    graph_node_list nodes = {0};
    trace_graph_nodes(search->trace, search->process, graph, &nodes);
    vec_each (node, &nodes) {
        struct lineage lineage;
        lineage_of(search, node->node, &lineage);
        if (!has_successor(search, &lineage))
            want(search, (struct wanted){node->node, behind_host_node});
    }
    bool any = nodes.count > 0;
    vec_free(&nodes);
    return any;
}

static bool waits_for_nothing_outside(int64_t type)
{
    return type == NODE_EMPTY || type == NODE_HOST || type == NODE_EVENT_RECORD ||
           type == NODE_SEMAPHORE_SIGNAL || type == NODE_ALLOC || type == NODE_FREE;
}

static void want(struct search *search, struct wanted wanted)
{
    struct lineage lineage;
    lineage_of(search, wanted.node, &lineage);
    /* Instantiation adds nodes of the driver's own, which join branches and run nothing. */
    if (lineage.count == 1 && search->executable != UNKNOWN && lineage.nodes[0].graph == search->executable)
        lineage.type = NODE_EMPTY;
    if (lineage.type == UNKNOWN || lineage.type <= NODE_MEMSET) {
        vec_push(&search->found.list, wanted);
        return;
    }
    if (lineage.type == NODE_CHILD_GRAPH && lineage.child_graph != UNKNOWN &&
        !(*map_slot(&search->followed, wanted.node, 1))++ &&
        want_last_nodes(search, lineage.child_graph, wanted.behind_host_node))
        return;
    search->found.partial |= !waits_for_nothing_outside(lineage.type);
    search->found.has_host_node |= lineage.type == NODE_HOST;
    follow_edges_into(search, wanted.node, wanted.behind_host_node || lineage.type == NODE_HOST);
}

static void follow_edges_into(struct search *search, int64_t id, bool behind_host_node)
{
    if ((*map_slot(&search->followed, id, 0))++)
        return;
    if (search->followed.count > MAX_NODES_FOLLOWED) {
        search->found.partial = true;
        return;
    }
    struct lineage lineage;
    graph_edge_list edges = {0};
    lineage_of(search, id, &lineage);
    for (int i = 0; i < lineage.count && !edges.count; i++)
        trace_graph_edges_into(search->trace, search->process, lineage.nodes[i].node, &edges);
    bool is_root = !edges.count;
    vec_each (edge, &edges)
        want(search, (struct wanted){edge->from_node, behind_host_node});
    vec_free(&edges);
    search->found.known |= !is_root || has_successor(search, &lineage);
    int64_t parent = is_root ? parent_of(search, &lineage) : UNKNOWN;
    if (parent != UNKNOWN)
        follow_edges_into(search, parent, behind_host_node);
}

static struct sources sources_of(struct search *search, int64_t id)
{
    struct node_cache *cache = search->cache;
    const int64_t *index = map_find(&cache->sources_index, search->process, id);
    if (index)
        return cache->sources.items[*index - 1];
    struct graph_node node = node_of(search, id);
    search->executable = node.original != UNKNOWN ? node.graph : UNKNOWN;
    search->found.partial = node.graph == UNKNOWN;
    follow_edges_into(search, id, false);
    map_free(&search->followed);
    vec_push(&cache->sources, search->found);
    *map_slot(&cache->sources_index, search->process, id) = (int64_t)cache->sources.count;
    return search->found;
}

struct matching {
    struct search *search;
    const struct event *node, *launch;
    struct map missing; /* by node: whether it is behind a host node */
    struct prerequisites *found;
    int left;
};

/* Adds a sibling that descends from a wanted node. Returns whether to go on. */
static bool match_sibling(void *context, const struct event *sibling)
{
    struct matching *matching = context;
    struct lineage lineage;
    if (!order_precedes(sibling, matching->node))
        return true;
    lineage_of(matching->search, trace_op_detail(matching->search->trace, sibling)->graph_node, &lineage);
    for (int i = 0; i < lineage.count; i++) {
        const int64_t *behind = map_find(&matching->missing, lineage.nodes[i].node, 0);
        if (!behind)
            continue;
        prerequisites_add(
            matching->found, sibling,
            (struct prerequisite){.kind = EDGE_GRAPH, .host_func = *behind ? matching->launch->id : 0});
        map_remove(&matching->missing, lineage.nodes[i].node, 0);
    }
    return matching->missing.count && --matching->left > 0;
}

static void match_siblings(struct matching *matching)
{
    struct trace *trace = matching->search->trace;
    struct filter siblings = events_work_of(trace, matching->launch);
    struct event sibling = {.start_ns = matching->node->start_ns, .id = INT64_MAX};
    siblings.untimed = false;
    matching->left = MAX_SIBLINGS_READ;
    while (events_previous(trace, &siblings, sibling.start_ns, sibling.id, &sibling) &&
           match_sibling(matching, &sibling))
        continue;
    if (matching->left > 0)
        return;
    /* A long node may have started any number of siblings ago, and matters most if it has just ended. */
    siblings.by_time = true;
    siblings.to_ns = matching->node->start_ns;
    siblings.from_ns = siblings.to_ns - LATE_START_NS;
    matching->left = MAX_SIBLINGS_READ;
    events_each(trace, &siblings, match_sibling, matching);
}

bool prerequisites_of_node(struct order *order, const struct event *node, const struct event *launch,
                           struct prerequisites *out)
{
    out->list.count = 0;
    out->partial = out->abridged = false;
    int64_t id = trace_op_detail(order->trace, node)->graph_node;
    if (id == UNKNOWN)
        return false;
    if (!order->nodes)
        order->nodes = xcalloc(1, sizeof *order->nodes);
    struct search search = {
        .trace = order->trace, .cache = order->nodes, .process = order_process_of(order, node)};
    struct sources sources = sources_of(&search, id);
    if (!sources.known)
        return !order->imported && node_of(&search, id).original != UNKNOWN;
    if (sources.has_host_node)
        prerequisites_add(out, launch, (struct prerequisite){.kind = EDGE_GRAPH});
    struct matching matching = {.search = &search, .node = node, .launch = launch, .found = out};
    vec_each (wanted, &sources.list)
        *map_slot(&matching.missing, wanted->node, 0) = wanted->behind_host_node;
    if (matching.missing.count)
        match_siblings(&matching);
    out->partial = sources.partial || matching.missing.count;
    map_free(&matching.missing);
    return true;
}
