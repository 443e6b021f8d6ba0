#include "explain/calls/captured.h"

#include "db/events.h"
#include "explain/explainer_state.h"

enum {
    /* These bound the work, even in a damaged trace whose clones form a loop. */
    MOST_CLONES = 1024,
    MOST_GENERATIONS = 16,
    MOST_EVENTS_READ = 1000000
};

struct search {
    struct trace *trace;
    struct map nodes, graphs; /* the call's node with its clones, and their graphs */
    struct event *found;
    size_t count, limit;
    int64_t events_left;
};

static void add_first_nodes(struct trace *trace, int32_t process, const struct event *call,
                            graph_node_list *family)
{
    int64_t stated = trace_call_detail(trace, call)->graph_node;
    if (stated != UNKNOWN) {
        struct graph_node node = NO_GRAPH_NODE;
        trace_graph_node(trace, process, stated, &node);
        node.node = stated;
        vec_push(family, node);
        return;
    }
    trace_graph_nodes_of_call(trace, process, call->correlation, family);
}

static void find_family(struct search *search, int32_t process, const struct event *call)
{
    graph_node_list family = {0}, clones = {0};
    add_first_nodes(search->trace, process, call, &family);
    for (size_t i = 0; i < family.count && i < MOST_CLONES; i++) {
        map_slot(&search->nodes, family.items[i].node, 0);
        if (family.items[i].graph != UNKNOWN)
            map_slot(&search->graphs, family.items[i].graph, 0);
        trace_graph_clones(search->trace, process, family.items[i].node, &clones);
        vec_each (clone, &clones)
            vec_push(&family, *clone);
    }
    vec_free(&family);
    vec_free(&clones);
}

static bool see_operation(void *context, const struct event *op)
{
    struct search *search = context;
    const struct op_detail *detail = trace_op_detail(search->trace, op);
    bool matches = op->category == CATEGORY_GRAPH ? map_find(&search->graphs, detail->graph, 0) != NULL
                                                  : map_find(&search->nodes, detail->graph_node, 0) != NULL;
    search->events_left--;
    if (matches && !op->untimed)
        search->found[search->count++] = *op;
    return !matches;
}

size_t captured_executions(struct explainer *explainer, const struct event *call, struct event *out,
                           size_t limit)
{
    struct trace *trace = explainer->trace;
    struct search search = {.trace = trace, .found = out, .limit = limit, .events_left = MOST_EVENTS_READ};
    struct filter launches = {.categories = CATEGORY_BIT(CATEGORY_CALL_LAUNCH),
                              .process = explainer_process(explainer, call),
                              .names = explainer_names(explainer, &explainer->graph_launch_names,
                                                       API_GRAPH_LAUNCH, API_GRAPH_LAUNCH)};
    find_family(&search, launches.process, call);
    struct map without_node = {0}; /* executable graphs that need no second look */
    struct event launch = *call;
    while (search.nodes.count && search.count < limit && search.events_left-- > 0 &&
           events_next(trace, &launches, launch.start_ns, launch.id, &launch)) {
        int64_t graph = trace_call_detail(trace, &launch)->graph, events_left = search.events_left;
        struct filter work = events_work_of(trace, &launch);
        if (!map_find(&without_node, graph, 0) && events_each(trace, &work, see_operation, &search) &&
            graph != UNKNOWN && search.events_left < events_left && !search.count)
            map_slot(&without_node, graph, 0);
    }
    map_free(&without_node);
    map_free(&search.nodes);
    map_free(&search.graphs);
    return search.count;
}

bool captured_call_of(struct explainer *explainer, const struct event *op, struct event *call)
{
    int32_t process = explainer_process(explainer, op);
    int64_t id = trace_op_detail(explainer->trace, op)->graph_node, correlation = UNKNOWN;
    struct graph_node node;
    /* A clone bears the correlation of the call that cloned it; the oldest ancestor's is the one wanted. */
    for (int i = 0;
         i < MOST_GENERATIONS && id != UNKNOWN && trace_graph_node(explainer->trace, process, id, &node);
         i++) {
        correlation = node.correlation;
        id = node.original;
    }
    struct filter maker = {.categories = CATEGORIES_CALL,
                           .process = process,
                           .min_correlation = correlation,
                           .max_correlation = correlation};
    return correlation > 0 && events_next(explainer->trace, &maker, INT64_MIN, 0, call);
}
