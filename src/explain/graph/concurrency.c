#include "explain/graph/concurrency.h"

#include "base/map.h"
#include "db/events.h"
#include "explain/graph/network.h"
#include "explain/order/order.h"

struct gpu {
    struct concurrency figures;
    int64_t busy_until_ns;
};

typedef VEC(struct gpu) gpu_list;

/* The GPU's place in the list, counting from 1. Each stream asks once. */
static size_t join_gpu(gpu_list *gpus, const struct track *stream)
{
    size_t at = 0;
    while (at < gpus->count && (gpus->items[at].figures.process != stream->process ||
                                gpus->items[at].figures.device != stream->device))
        at++;
    if (at == gpus->count)
        vec_push(gpus, (struct gpu){{.process = stream->process, .device = stream->device}, INT64_MIN});
    gpus->items[at].figures.streams++;
    return at + 1;
}

static void measure(struct trace *trace, int64_t start_ns, int64_t end_ns, gpu_list *gpus)
{
    struct filter ops = {.categories = CATEGORIES_OP, .by_time = true, .from_ns = start_ns, .to_ns = end_ns};
    size_t *places = xcalloc((size_t)trace_track_count(trace) + 1, sizeof *places);
    struct cursor *cursor = events_open(trace, &ops);
    for (struct event op; events_read(cursor, &op);) {
        if (order_is_migration(trace, &op))
            continue;
        if (!places[op.track])
            places[op.track] = join_gpu(gpus, trace_track(trace, op.track));
        struct gpu *gpu = &gpus->items[places[op.track] - 1];
        int64_t from_ns = MAX(op.start_ns, start_ns), to_ns = MIN(op.end_ns, end_ns);
        gpu->figures.work_ns = MIN(gpu->figures.work_ns + (to_ns - from_ns), TIME_LIMIT_NS * 2);
        gpu->figures.busy_ns += MAX(to_ns - MAX(from_ns, gpu->busy_until_ns), 0);
        gpu->busy_until_ns = MAX(gpu->busy_until_ns, to_ns);
    }
    events_close(cursor);
    free(places);
}

bool concurrency_of(struct explainer *explainer, int64_t start_ns, int64_t end_ns,
                    const struct progress *progress, concurrency_list *out)
{
    gpu_list gpus = {0};
    bool has_choice = false; /* one stream is one chain, which takes no network to see */
    measure(explainer_trace(explainer), start_ns, end_ns, &gpus);
    vec_each (gpu, &gpus)
        has_choice |= gpu->figures.streams > 1;
    struct network *network = has_choice ? network_build(explainer, start_ns, end_ns, progress) : NULL;
    bool cancelled = has_choice && !network;
    out->count = 0;
    for (size_t i = 0; i < gpus.count && !cancelled; i++) {
        struct concurrency figures = gpus.items[i].figures;
        figures.chain_ns = figures.busy_ns;
        if (figures.streams > 1) {
            /* Kernels that overlap by programmatic launch make a chain seem longer than it ran. */
            int64_t chain_ns = network_longest_chain_ns(network, figures.process, figures.device);
            figures.chain_ns = MIN(chain_ns, figures.busy_ns);
            figures.partial = network_is_partial(network);
        }
        vec_push(out, figures);
    }
    vec_sort_by(out, RISING(process), RISING(device));
    network_free(network);
    vec_free(&gpus);
    return !cancelled;
}
