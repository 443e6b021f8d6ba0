/* An export traced node by node says when each graph node was made and what it was cloned from. It has no
 * edges. A launch, copy or memset that makes a node was captured instead of being run. */
#include "import/nsys/nsys.h"

static int compare_births(const void *left, const void *right)
{
    const struct node_birth *a = left, *b = right;
    return a->global_tid != b->global_tid ? COMPARE(a->global_tid, b->global_tid)
                                          : COMPARE(a->time_ns, b->time_ns);
}

static void write_node(struct nsys *nsys, int32_t process, int64_t id, int64_t correlation)
{
    struct graph_node node = NO_GRAPH_NODE;
    node.process = process;
    node.node = id;
    node.graph = id >> 32;
    node.original = *map_slot(&nsys->nodes, process, id);
    node.correlation = correlation > 0 ? correlation : UNKNOWN;
    writer_graph_node(nsys->source.writer, &node);
}

void nsys_read_graph_nodes(struct nsys *nsys)
{
    struct foreign *foreign = &nsys->source.foreign;
    sqlite3_stmt *query = foreign_select(foreign, "CUDA_GRAPH_NODE_EVENTS",
                                         "globalTid,start,graphNodeId,originalGraphNodeId", "");
    while (foreign_step(foreign, &query)) {
        struct node_birth birth = {foreign_integer(query, 0), foreign_integer(query, 1),
                                   foreign_integer(query, 2)};
        int64_t original = foreign_integer(query, 3);
        if (birth.node <= 0)
            continue;
        int32_t process = nsys_process(&nsys->source, birth.global_tid);
        bool is_new = !map_find(&nsys->nodes, process, birth.node); /* a clone has two rows */
        if (is_new)
            vec_push(&nsys->births, birth);
        if (is_new || original > 0) {
            *map_slot(&nsys->nodes, process, birth.node) = original > 0 ? original : UNKNOWN;
            write_node(nsys, process, birth.node, UNKNOWN);
        }
    }
    vec_sort(&nsys->births, compare_births);
}

/* The first birth at or after this one's place. */
static size_t find_birth(const struct nsys *nsys, struct node_birth wanted)
{
    return FIRST_WHERE(i, nsys->births.count, compare_births(&nsys->births.items[i], &wanted) >= 0);
}

void nsys_link_graph_node(struct nsys *nsys, const struct span *call, int64_t global_tid,
                          struct call_detail *detail)
{
    size_t first = find_birth(nsys, (struct node_birth){global_tid, call->start_ns, 0});
    if (find_birth(nsys, (struct node_birth){global_tid, call->end_ns, 0}) != first + 1)
        return; /* it made none, or a whole graph's */
    int64_t node = nsys->births.items[first].node;
    enum api_class class = builder_call_class(nsys->source.builder, call->name);
    if (*map_slot(&nsys->nodes, call->process, node) != UNKNOWN || class == API_GRAPH_LAUNCH)
        return;
    write_node(nsys, call->process, node, call->correlation);
    detail->graph = node >> 32;
    detail->graph_node = node;
    if (class == API_LAUNCH || class == API_COPY || class == API_MEMSET || class == API_HOST_FUNC)
        detail->captured = 1;
}
