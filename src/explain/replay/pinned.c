/* --pinned */
#include "explain/replay/replay_state.h"

#include "base/text.h"

#include <string.h>

struct pageable_copy {
    uint32_t vertex;
    int64_t bytes;
};

/* The copies in one direction. */
struct route {
    VEC(struct pageable_copy) pageable;
    double pinned_bytes, pinned_ns;
};

static void sort_copies(const struct graph *graph, struct route *uploads, struct route *downloads)
{
    for (uint32_t at = 1; at < graph->vertices.count; at++) {
        const struct vertex *vertex = &graph->vertices.items[at];
        bool is_upload = vertex->category == CATEGORY_UPLOAD;
        struct event op;
        if ((!is_upload && vertex->category != CATEGORY_DOWNLOAD) ||
            !events_get(graph->trace, vertex->id, &op))
            continue;
        const struct op_detail *copy = trace_op_detail(graph->trace, &op);
        struct route *route = is_upload ? uploads : downloads;
        int64_t host_kind = is_upload ? copy->source_kind : copy->destination_kind;
        if (host_kind == MEMORY_PAGEABLE && copy->bytes != UNKNOWN) {
            vec_push(&route->pageable, (struct pageable_copy){at, copy->bytes});
        } else if (host_kind == MEMORY_PINNED && copy->bytes >= SMALLEST_RATED_COPY_BYTES) {
            route->pinned_bytes += (double)copy->bytes;
            route->pinned_ns += (double)vertex->length_ns;
        }
    }
}

static double bytes_per_ns(struct replay *replay, const struct route *route, const char *direction)
{
    const struct track *stream =
        trace_track(replay->trace, replay->graph->vertices.items[route->pageable.items->vertex].track);
    const struct device *device = trace_device(replay->trace, stream->process, stream->device);
    int64_t generation = device && device->compute_major != UNKNOWN ? device->compute_major : 8;
    bool measured = route->pinned_ns > 0;
    double rate = measured          ? route->pinned_bytes / route->pinned_ns
                  : generation >= 9 ? PCIE_5_BYTES_PER_NS
                  : generation == 8 ? PCIE_4_BYTES_PER_NS
                                    : PCIE_3_BYTES_PER_NS;
    replay_assume(replay, "Pinned %s run at %.0f GB/s, %s.", direction, rate,
                  measured ? "as the trace's own do"
                           : "which is usual for this GPU's link; the trace has none to measure");
    return rate * (measured ? replay_outlook(replay, 1.1, 1, 0.9) : replay_outlook(replay, 1.25, 1, 0.55));
}

void replay_hasten_launch(struct replay *replay, uint32_t op)
{
    const struct graph *graph = replay->graph;
    const struct link *launch = graph_launch_link(graph, op);
    int64_t *latency_ns = &replay->schedule.latency_ns[launch - graph->links.items];
    *latency_ns = MIN(*latency_ns, graph->latency_ns[LATENCY_LAUNCH][replay->schedule.outlook] +
                                       (launch->from_start ? USUAL_CALL_NS : 0));
}

/* An Async upload no longer waits. Any other copy still waits for its own end, as its rule says or as the
 * program relies on. */
static void pin_copy(struct replay *replay, const struct pageable_copy *copy, double rate)
{
    const struct graph *graph = replay->graph;
    struct schedule *schedule = &replay->schedule;
    const struct link *launch = graph_launch_link(graph, copy->vertex);
    int64_t *length_ns = &schedule->length_ns[copy->vertex];
    *length_ns = MIN(*length_ns, USUAL_STREAM_LATENCY_NS + scaled_ns(copy->bytes, 1 / rate));
    if (!launch)
        return;
    uint32_t last = graph_find(graph, graph->vertices.items[launch->from].id);
    const struct vertex *call = &graph->vertices.items[last];
    bool is_async_upload = graph->vertices.items[copy->vertex].category == CATEGORY_UPLOAD &&
                           strstr(trace_name(replay->trace, call->name), "Async");
    if (is_async_upload)
        replay_cut_waits(replay, last, true);
    else if (call->role != VERTEX_RETURN)
        return;
    else
        schedule->latency_ns[graph_links_end(graph, last) - 1] = 0;
    replay_hasten_launch(replay, copy->vertex);
    schedule->length_ns[last] =
        call->role == VERTEX_RETURN ? USUAL_CALL_NS : MIN(schedule->length_ns[last], USUAL_CALL_NS);
}

bool change_pinning(struct replay *replay, const struct change *change, struct error *error)
{
    (void)change;
    struct route routes[2] = {0};
    sort_copies(replay->graph, &routes[0], &routes[1]);
    bool any = routes[0].pageable.count || routes[1].pageable.count;
    for (struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        double rate = route->pageable.count
                          ? bytes_per_ns(replay, route, route == routes ? "uploads" : "downloads")
                          : 0;
        vec_each (copy, &route->pageable)
            pin_copy(replay, copy, rate);
        vec_free(&route->pageable);
    }
    if (!any)
        return error_set(
            error, "no copy is known to use pageable memory; `cutline stats --report copies` lists them");
    replay_assume(replay, "The memory is pinned beforehand, at no cost to the thread that copies it.");
    return true;
}
