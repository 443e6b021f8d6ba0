#include "explain/work/gaps.h"

#include "explain/work/busy.h"

/* Of one GPU's operations: the last to end of those that began by a time, and the first to begin after it. */
static struct idle_gap find_bounds(struct trace *trace, const struct gpus *gpus, int32_t gpu, int64_t at_ns)
{
    struct idle_gap gap = {0};
    for (int32_t track = 1; track <= trace_track_count(trace); track++) {
        for (int lane = 0; gpus->of_track[track] == gpu && lane < trace_lane_count(trace, track); lane++) {
            struct filter ops = {CATEGORIES_OP, .track = track, .by_lane = true, .lane = lane};
            struct event op;
            if (events_previous(trace, &ops, at_ns, INT64_MAX, &op) &&
                (!gap.before.id || op.end_ns > gap.before.end_ns))
                gap.before = op;
            if (events_next(trace, &ops, at_ns, INT64_MAX, &op) &&
                (!gap.next.id || op.start_ns < gap.next.start_ns))
                gap.next = op;
        }
    }
    return gap;
}

bool gaps_find(struct trace *trace, int32_t stream, int64_t at_ns, struct idle_gap *out)
{
    struct gpus gpus;
    gpus_open(&gpus, trace, false);
    int32_t gpu = trace_track(trace, stream) ? gpus.of_track[stream] : -1;
    *out = gpu < 0 ? (struct idle_gap){0} : find_bounds(trace, &gpus, gpu, at_ns);
    gpus_close(&gpus);
    out->start_ns = out->before.id ? out->before.end_ns : trace_extent(trace, 0).start_ns;
    out->end_ns = out->next.id ? out->next.start_ns : trace_extent(trace, 0).end_ns;
    return (out->before.id || out->next.id) && out->start_ns <= at_ns && at_ns < out->end_ns;
}

bool gaps_each(struct trace *trace, int64_t from_ns, int64_t to_ns,
               bool (*visit)(void *context, const struct idle_gap *gap), void *context)
{
    struct gpus gpus;
    gpus_open(&gpus, trace, false);
    struct idle_gap *gaps = xcalloc(gpus.list.count + 1, sizeof *gaps); /* each GPU's, while it is open */
    for (size_t gpu = 0; gpu < gpus.list.count; gpu++)
        gaps[gpu].start_ns = from_ns;
    struct filter ops = {CATEGORIES_OP, .by_time = true, .from_ns = from_ns, .to_ns = to_ns};
    struct cursor *cursor = events_open(trace, &ops);
    bool going = true;
    for (struct event op; going && events_read(cursor, &op);) {
        if (gpus.of_track[op.track] < 0)
            continue;
        struct idle_gap *gap = &gaps[gpus.of_track[op.track]];
        if (op.start_ns > gap->start_ns) {
            gap->end_ns = op.start_ns;
            gap->next = op;
            going = visit(context, gap);
        }
        if (op.end_ns >= gap->start_ns) {
            gap->start_ns = op.end_ns;
            gap->before = op;
        }
    }
    events_close(cursor);
    for (size_t gpu = 0; going && gpu < gpus.list.count; gpu++) {
        if (gaps[gpu].start_ns >= to_ns)
            continue;
        struct idle_gap last = find_bounds(trace, &gpus, (int32_t)gpu, to_ns - 1);
        last.start_ns = gaps[gpu].start_ns;
        last.end_ns = to_ns;
        going = (!last.before.id && !last.next.id) || visit(context, &last);
    }
    free(gaps);
    gpus_close(&gpus);
    return going;
}
