/* What the hardware asks of a schedule, beyond CUDA's order: room in the launch queue, engines that take one
 * operation at a time, and the latency of each sort of link. All are measured on the recording. */
#include "explain/graph/graph.h"

#include "explain/rules/occupancy.h"

#define LATENCY_SAMPLES 4096

/* The first operation of each call in one stream. */
struct queue {
    vertex_list ops;
    uint32_t last_call;
    size_t started; /* how many had started when that call was made */
    size_t deepest;
    bool was_full;
};

static void enqueue(struct queue *queue, uint32_t op, uint32_t call)
{
    if (call <= queue->last_call)
        return;
    while (queue->started < queue->ops.count && queue->ops.items[queue->started] < call)
        queue->started++;
    queue->deepest = MAX(queue->deepest, queue->ops.count - queue->started + 1);
    queue->last_call = call;
    vec_push(&queue->ops, op);
}

/* Commands differ in size, so a queue that was seen to fill has the depth that it had then. */
static void limit_queues(struct graph *graph)
{
    size_t count = (size_t)trace_track_count(graph->trace) + 1;
    struct queue *queues = xcalloc(count, sizeof *queues);
    struct vertex *vertices = graph->vertices.items;
    for (uint32_t at = 1; at < graph->vertices.count; at++)
        graph_each_link (i, graph, at) {
            const struct link *link = &graph->links.items[i];
            if (link->kind == EDGE_LAUNCH)
                enqueue(&queues[vertices[at].track], at, link->from);
            queues[vertices[link->from].track].was_full |= link->kind == EDGE_QUEUE;
        }
    for (struct queue *queue = queues; queue < queues + count; queue++) {
        size_t depth = queue->was_full ? queue->deepest : MAX(queue->deepest, LAUNCH_QUEUE_DEPTH);
        for (size_t i = depth; i < queue->ops.count; i++)
            vertices[graph_launch_link(graph, queue->ops.items[i])->from].limit = queue->ops.items[i - depth];
        vec_free(&queue->ops);
    }
    free(queues);
}

uint32_t graph_resource_of(struct graph *graph, struct map *resources, const struct event *op)
{
    const struct track *track = trace_track(graph->trace, op->track);
    struct occupancy occupancy;
    if (op->category == CATEGORY_KERNEL) {
        occupancy_of_kernel(graph->trace, op, &occupancy);
        if (occupancy.waves < 1)
            return 0;
    } else if (!event_is(op, CATEGORY_SPAN(CATEGORY_UPLOAD, CATEGORY_DOWNLOAD)) ||
               trace_op_detail(graph->trace, op)->bytes <= INLINE_UPLOAD_BYTES) {
        return 0;
    }
    int64_t *resource = map_slot(resources, track->process << 8 | op->category, track->device);
    if (!*resource) {
        vec_push(&graph->resources, INT64_MIN);
        *resource = (int64_t)graph->resources.count;
    }
    /* One that did share it in the recording evidently can. */
    int64_t *free_ns = &graph->resources.items[*resource - 1];
    bool had_it_alone = op->start_ns >= *free_ns;
    *free_ns = MAX(*free_ns, op->end_ns);
    return had_it_alone ? (uint32_t)*resource : 0;
}

/* Just after a launch, a start may be the launch's doing although other work ended later still. */
static bool shows_its_latency(const struct graph *graph, uint32_t op, const struct link *link)
{
    const struct link *launch = graph_launch_link(graph, op);
    int64_t gap_ns = graph_gap_ns(graph, link, op);
    return link->binding && link->latency != LATENCY_NONE && link->latency != LATENCY_DELAY && gap_ns >= 0 &&
           gap_ns <= LATE_START_NS &&
           (!launch || launch == link || graph_gap_ns(graph, launch, op) > gap_ns + PROMPT_START_NS);
}

static void measure_latencies(struct graph *graph)
{
    static const int64_t USUAL_NS[LATENCY_COUNT] = {
        [LATENCY_LAUNCH] = USUAL_LAUNCH_LATENCY_NS,
        [LATENCY_SUBMIT] = USUAL_CALL_NS + USUAL_LAUNCH_LATENCY_NS,
        [LATENCY_STREAM] = USUAL_STREAM_LATENCY_NS,
        [LATENCY_OTHER_STREAM] = USUAL_STREAM_LATENCY_NS,
        [LATENCY_OTHER_ENGINE] = ENGINE_HANDOVER_NS,
        [LATENCY_GRAPH] = USUAL_NODE_LATENCY_NS};
    int64_t(*samples)[LATENCY_SAMPLES] = xcalloc(LATENCY_COUNT, sizeof *samples);
    size_t counts[LATENCY_COUNT] = {0};
    /* Backwards, since the end of a run is more like its steady state than the start is. */
    for (uint32_t at = (uint32_t)graph->vertices.count; at-- > 1;)
        graph_each_link (i, graph, at) {
            const struct link *link = &graph->links.items[i];
            if (link->latency < LATENCY_COUNT && counts[link->latency] < LATENCY_SAMPLES &&
                shows_its_latency(graph, at, link))
                samples[link->latency][counts[link->latency]++] = graph_gap_ns(graph, link, at);
        }
    for (int latency = 0; latency < LATENCY_COUNT; latency++) {
        size_t count = counts[latency];
        int64_t *out = graph->latency_ns[latency];
        sort_integers(samples[latency], count);
        out[OUTLOOK_BEST] = count ? samples[latency][count / 10] : USUAL_NS[latency] / 2;
        out[OUTLOOK_LIKELY] = count ? samples[latency][count / 2] : USUAL_NS[latency];
        out[OUTLOOK_WORST] = count ? samples[latency][count * 9 / 10] : USUAL_NS[latency] * 2;
    }
    free(samples);
}

void graph_measure_hardware(struct graph *graph)
{
    limit_queues(graph);
    measure_latencies(graph);
}
