#include "explain/graph/transfers.h"

#include <string.h>

static bool is_sooner(const struct pending_transfer *a, const struct pending_transfer *b)
{
    return a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a->is_last > b->is_last;
}

static void push(struct transfers *transfers, struct pending_transfer pending)
{
    vec_push(&transfers->pending, pending);
    struct pending_transfer *all = transfers->pending.items;
    size_t count = transfers->pending.count - 1, at = FIRST_WHERE(i, count, is_sooner(&all[i], &pending));
    memmove(all + at + 1, all + at, (count - at) * sizeof *all);
    all[at] = pending;
}

static int32_t barrier_of(const struct collectives *all, int32_t kernel)
{
    const struct member *member = &all->members.items[all->kernels.items[kernel].first_member];
    return operation_is_barrier(member->operation) ? member->collective : NOBODY;
}

void transfers_expect(struct transfers *transfers, struct explainer *explainer, struct graph *graph,
                      const struct event *op)
{
    int32_t kernel = explainer_nccl_kernel(explainer, op);
    if (kernel == NOBODY)
        return;
    const struct ranks *ranks = transfers->ranks = explainer_ranks(explainer);
    if (ranks->arrivals[kernel].awaited == NOBODY)
        return;
    int32_t index = barrier_of(&ranks->all, kernel);
    const struct collective *barrier = &ranks->all.list.items[MAX(index, 0)];
    vec_last(&graph->vertices)->length_ns = 0;
    vec_last(&graph->vertices)->limit = 0;
    push(transfers, (struct pending_transfer){
                        op->start_ns + ranks->arrivals[kernel].wait_ns, op->end_ns,
                        (uint32_t)graph->vertices.count - 1, kernel,
                        index != NOBODY &&
                            collective_member(&ranks->all, barrier, barrier->count - 1)->kernel == kernel});
}

/* Links the newest vertex to the start of another kernel's last vertex, or of its first. */
static void link_peer(struct graph *graph, const struct nccl_kernel *peer, bool to_transfer, bool inferred)
{
    uint32_t from = graph_find(graph, peer->id);
    if (from)
        vec_push(&graph->links, (struct link){to_transfer ? from : graph_first_vertex(graph, from),
                                              EDGE_COLLECTIVE, LATENCY_NONE, true, false, inferred});
}

static void link_peers(struct graph *graph, const struct ranks *ranks, const struct pending_transfer *pending)
{
    const struct collectives *all = &ranks->all;
    const struct arrival *arrival = &ranks->arrivals[pending->kernel];
    int32_t index = barrier_of(all, pending->kernel);
    const struct nccl_kernel *kernel = &all->kernels.items[pending->kernel];
    if (pending->is_last) {
        const struct collective *barrier = &all->list.items[index];
        for (int32_t seat = 0; seat < barrier->count - 1; seat++)
            link_peer(graph, collective_kernel(all, barrier, seat), false, barrier->inferred);
        return;
    }
    link_peer(graph, &all->kernels.items[arrival->awaited], index != NOBODY,
              all->list.items[arrival->collective].inferred);
    for (int32_t i = 0; i < kernel->member_count; i++) {
        const struct member *member = &all->members.items[kernel->first_member + i];
        if (!operation_needs_others(member->operation) || member->collective == NOBODY ||
            member->collective == arrival->collective)
            continue;
        const struct collective *message = &all->list.items[member->collective];
        link_peer(graph, collective_kernel(all, message, collective_kernel(all, message, 0) == kernel), false,
                  message->inferred);
    }
}

void transfers_add_before(struct transfers *transfers, struct graph *graph, int64_t time_ns)
{
    while (transfers->pending.count && vec_last(&transfers->pending)->due_ns < time_ns) {
        struct pending_transfer pending = transfers->pending.items[--transfers->pending.count];
        struct vertex arrival = graph->vertices.items[pending.arrival];
        struct event kernel = {
            .id = arrival.id, .track = arrival.track, .name = arrival.name, .category = arrival.category};
        graph_add_vertex(graph, &kernel, VERTEX_OP, pending.due_ns, pending.end_ns)->is_transfer = true;
        vec_push(&graph->links, (struct link){.from = pending.arrival});
        link_peers(graph, transfers->ranks, &pending);
        graph_bind_last(graph, false);
    }
}
