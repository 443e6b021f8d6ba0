#include "collect/guest/graphs.h"

#include "collect/guest/library.h"

#include <stdlib.h>

/* The values in a row of an open call's `new_nodes`, which goes by the node's handle. */
enum {
    NODE_ID,
    NODE_GRAPH,
    NODE_IS_CLONE
};

/* How both APIs describe a node of any type, as far as we read it. */
struct node_parameters {
    int type, reserved[3];
    CUgraph child; /* of a child graph's node */
    int is_moved;  /* into the node, and not cloned */
};

/* CUPTI's callbacks have a field for a node's type but leave it 0, and a callback must not ask the driver. So
 * the type comes from the call that adds the node or is captured as it. */
int64_t graphs_node_type(const char *call_name)
{
    static const struct {
        int type;
        const char *patterns;
    } TYPES[] = {
        {CU_GRAPH_NODE_TYPE_HOST, "GraphAddHostNode LaunchHostFunc"},
        {CU_GRAPH_NODE_TYPE_KERNEL, "GraphAddKernelNode Launch*"},
        {CU_GRAPH_NODE_TYPE_MEMCPY, "GraphAddMemcpyNode* Memcpy*"},
        {CU_GRAPH_NODE_TYPE_MEMSET, "GraphAddMemsetNode Memset*"},
        {CU_GRAPH_NODE_TYPE_GRAPH, "GraphAddChildGraphNode"},
        {CU_GRAPH_NODE_TYPE_EMPTY, "GraphAddEmptyNode"},
        {CU_GRAPH_NODE_TYPE_WAIT_EVENT, "GraphAddEventWaitNode StreamWaitEvent"},
        {CU_GRAPH_NODE_TYPE_EVENT_RECORD, "GraphAddEventRecordNode EventRecord*"},
        {CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL,
         "GraphAddExternalSemaphoresSignalNode SignalExternalSemaphores*"},
        {CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT, "GraphAddExternalSemaphoresWaitNode WaitExternalSemaphores*"},
        {CU_GRAPH_NODE_TYPE_MEM_ALLOC, "GraphAddMemAllocNode Malloc*Async MemAlloc*Async"},
        {CU_GRAPH_NODE_TYPE_MEM_FREE, "GraphAddMemFreeNode *FreeAsync"},
        {CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, "GraphAddBatchMemOpNode StreamBatchMemOp StreamW*Value*"}};
    for (size_t i = 0; i < sizeof TYPES / sizeof TYPES[0]; i++)
        if (api_matches(call_name, TYPES[i].patterns))
            return TYPES[i].type;
    return UNKNOWN;
}

static int64_t graph_id(CUgraph graph)
{
    uint32_t id;
    return graph && cupti.graph_id(graph, &id) == CUPTI_SUCCESS ? (int64_t)id : UNKNOWN;
}

static int64_t executable_id(CUgraphExec graph)
{
    uint32_t id;
    bool known = graph && cupti.executable_graph_id && cupti.executable_graph_id(graph, &id) == CUPTI_SUCCESS;
    return known ? (int64_t)id : UNKNOWN;
}

static int64_t node_id(CUgraphNode node)
{
    uint64_t id;
    return node && cupti.node_id(node, &id) == CUPTI_SUCCESS ? (int64_t)id : UNKNOWN;
}

void graphs_enable_callbacks(void)
{
    static const CUpti_CallbackId CHANGES[] = {CUPTI_CBID_RESOURCE_GRAPH_CREATED,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED,
                                               CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_DESTROY_STARTING};
    for (size_t i = 0; i < sizeof CHANGES / sizeof CHANGES[0]; i++)
        cupti.enable_callback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE, CHANGES[i]);
}

static struct graph_node node_row(const struct open_call *call, int64_t node, int64_t graph, int64_t original)
{
    return (struct graph_node){.process = UNKNOWN,
                               .node = node,
                               .graph = graph,
                               .type = UNKNOWN,
                               .original = original,
                               .correlation = call->correlation,
                               .child_graph = UNKNOWN};
}

static void write_node(struct guest_thread *thread, struct graph_node node)
{
    if (node.node != UNKNOWN)
        thread_write(thread, &(struct spool_entry){.type = RECORD_GRAPH_NODE, SPOOL_FIELDS(node)});
}

static void add_node(struct guest_thread *thread, const CUpti_GraphData *data, bool is_clone)
{
    struct open_call *call = &thread->call;
    int64_t id = node_id(data->node), graph = graph_id(data->graph);
    int64_t *node = table_insert(&call->new_nodes, (uintptr_t)data->node);
    if (node) {
        node[NODE_ID] = id;
        node[NODE_GRAPH] = graph;
        node[NODE_IS_CLONE] = is_clone;
    }
    if (is_clone)
        write_node(thread, node_row(call, id, graph, node_id(data->originalNode)));
}

static void write_edge(struct guest_thread *thread, enum record_type type, const CUpti_GraphData *data)
{
    struct graph_edge edge = {UNKNOWN, node_id(data->dependency), node_id(data->node)};
    if (edge.from_node != UNKNOWN && edge.to_node != UNKNOWN)
        thread_write(thread, &(struct spool_entry){.type = type, SPOOL_FIELDS(edge)});
}

/* The driver rewires an executable graph around nodes of its own. Only the program's edges are promises,
 * so an executable graph gets none, and its nodes just lead back to their originals. */
void graphs_changed(struct guest_thread *thread, CUpti_CallbackId change, const CUpti_GraphData *data)
{
    struct open_call *call = &thread->call;
    if (!call->kind || call->arguments.executable)
        return;
    switch (change) {
    case CUPTI_CBID_RESOURCE_GRAPH_CREATED:
        if (call->outcome.graph == UNKNOWN)
            call->outcome.graph = graph_id(data->graph);
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED:
    case CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED:
        add_node(thread, data, change == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING:
        table_remove(&call->new_nodes, (uintptr_t)data->node);
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED:
        if (!call->arguments.new_executable)
            write_edge(thread, RECORD_EDGE_ADDED, data);
        break;
    case CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_DESTROY_STARTING:
        /* Destroying a whole graph announces its edges too, and those did hold when it ran. */
        if (call->kind->special == SPECIAL_EDITS_GRAPH)
            write_edge(thread, RECORD_EDGE_REMOVED, data);
        break;
    default:
        break;
    }
}

/* Instantiation moves a child graph's nodes into the executable graph, under new ids, unannounced. */
static void follow_moved_node(struct guest_thread *thread, CUgraphNode handle, const int64_t *node)
{
    const struct open_call *call = &thread->call;
    if (!node[NODE_IS_CLONE] || node[NODE_GRAPH] == call->outcome.graph)
        return;
    int64_t id = node_id(handle);
    if (id != node[NODE_ID])
        write_node(thread, node_row(call, id, call->outcome.graph, node[NODE_ID]));
}

static void describe_made_node(struct guest_thread *thread, const int64_t *node, int64_t made_graph)
{
    struct open_call *call = &thread->call;
    struct graph_node row = node_row(call, node[NODE_ID], node[NODE_GRAPH], UNKNOWN);
    const struct node_parameters *given = call->arguments.node_parameters;
    row.type = given ? given->type : call->kind->node_type;
    if (row.type == CU_GRAPH_NODE_TYPE_GRAPH)
        row.child_graph = given && given->is_moved ? graph_id(given->child) : made_graph;
    write_node(thread, row);
    if (!call->arguments.new_graph && row.node > call->outcome.graph_node) {
        call->outcome.graph = row.graph;
        call->outcome.graph_node = row.node;
    }
}

static void name_graph(struct open_call *call)
{
    const struct arguments *arguments = &call->arguments;
    int64_t id = UNKNOWN;
    if (arguments->executable || arguments->new_executable)
        id = executable_id(arguments->executable ? arguments->executable : *arguments->new_executable);
    else if (arguments->new_graph)
        id = graph_id(*arguments->new_graph);
    if (id != UNKNOWN)
        call->outcome.graph = id;
}

void graphs_end_call(struct guest_thread *thread)
{
    struct open_call *call = &thread->call;
    bool succeeded = call->outcome.result == 0;
    int64_t made_graph = call->outcome.graph; /* the first that was announced in this call */
    if (succeeded)
        name_graph(call);
    if (!call->new_nodes.capacity)
        return;
    struct table nodes = call->new_nodes;
    call->new_nodes = (struct table){0};
    for (const struct table_row *row = nodes.rows; succeeded && row < nodes.rows + nodes.capacity; row++)
        if (row->key && call->arguments.new_executable)
            follow_moved_node(thread, (CUgraphNode)row->key, row->values);
        else if (row->key && !row->values[NODE_IS_CLONE])
            describe_made_node(thread, row->values, made_graph);
    free(nodes.rows);
}
