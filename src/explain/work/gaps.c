#include "explain/work/gaps.h"

#include "base/api.h"
#include "db/windows.h"
#include "explain/work/busy.h"

#define EARLY_WORK_PARTS 16

bool gaps_doubts_graph(struct trace *trace, const struct event *op)
{
    struct event launch;
    return op->id && op->category != CATEGORY_GRAPH && trace_is_imported(trace) &&
           trace_op_detail(trace, op)->graph_node == UNKNOWN && events_call_of(trace, op, &launch) &&
           api_classify(trace_name(trace, launch.name)) == API_GRAPH_LAUNCH;
}

interval_list gaps_unrecorded(struct trace *trace)
{
    recorded_window_list windows = {0};
    interval_list unrecorded = {0};
    trace_windows(trace, 0, &windows);
    vec_sort_by(&windows, RISING(start_ns));
    int64_t until_ns = windows.count ? windows.items->start_ns : 0;
    vec_each (window, &windows) {
        /* Work may start after its window has closed, or seem to just before it has opened. */
        int64_t between_ns = window->start_ns - (window->start_ns - until_ns) / EARLY_WORK_PARTS;
        struct filter earlier = {CATEGORIES_OP, .by_time = true, .from_ns = INT64_MIN, .to_ns = between_ns};
        struct event last, next;
        if (window->start_ns > until_ns && events_last_to_end(trace, &earlier, &last) &&
            events_next(trace, &(struct filter){.categories = CATEGORIES_OP}, between_ns, 0, &next) &&
            next.start_ns > last.end_ns &&
            (!unrecorded.count || vec_last(&unrecorded)->end_ns < next.start_ns))
            vec_push(&unrecorded, (struct interval){last.end_ns, next.start_ns});
        until_ns = MAX(until_ns, window->end_ns == UNKNOWN ? TIME_LIMIT_NS : window->end_ns);
    }
    vec_free(&windows);
    return unrecorded;
}

void gaps_choose_window(struct trace *trace, int64_t at_ns, int64_t *from_ns, int64_t *to_ns)
{
    interval_list unrecorded = gaps_unrecorded(trace);
    int64_t until_ns = *to_ns == UNKNOWN ? TIME_LIMIT_NS : *to_ns;
    size_t after = FIRST_WHERE(i, unrecorded.count, unrecorded.items[i].end_ns >= MIN(at_ns, until_ns));
    if (after && unrecorded.items[after - 1].end_ns > *from_ns)
        *from_ns = unrecorded.items[after - 1].end_ns;
    if (after < unrecorded.count && unrecorded.items[after].start_ns < until_ns &&
        unrecorded.items[after].start_ns > *from_ns)
        *to_ns = unrecorded.items[after].start_ns;
    vec_free(&unrecorded);
}

int64_t gaps_unrecorded_ns(struct trace *trace, int64_t from_ns, int64_t to_ns)
{
    interval_list unrecorded = gaps_unrecorded(trace);
    int64_t time_ns = 0;
    vec_each (stretch, &unrecorded)
        time_ns += MAX(MIN(stretch->end_ns, to_ns) - MAX(stretch->start_ns, from_ns), 0);
    vec_free(&unrecorded);
    return time_ns;
}

/* Visits the parts of a gap that were recorded. */
static bool visit_recorded(const interval_list *unrecorded, struct idle_gap gap,
                           bool (*visit)(void *context, const struct idle_gap *gap), void *context)
{
    int64_t end_ns = gap.end_ns;
    for (size_t at = FIRST_WHERE(i, unrecorded->count, unrecorded->items[i].end_ns > gap.start_ns);
         gap.start_ns < end_ns; at++) {
        struct interval skipped =
            at < unrecorded->count ? unrecorded->items[at] : (struct interval){end_ns, end_ns};
        gap.end_ns = MIN(skipped.start_ns, end_ns);
        if (gap.start_ns < gap.end_ns && !visit(context, &gap))
            return false;
        gap.start_ns = skipped.end_ns;
    }
    return true;
}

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
    return (out->before.id || out->next.id) && out->start_ns <= at_ns && at_ns < out->end_ns &&
           !gaps_unrecorded_ns(trace, out->start_ns, out->end_ns);
}

bool gaps_each(struct trace *trace, bool by_process, int64_t from_ns, int64_t to_ns,
               bool (*visit)(void *context, const struct idle_gap *gap), void *context)
{
    struct gpus gpus;
    gpus_open(&gpus, trace, by_process);
    struct idle_gap *gaps = xcalloc(gpus.list.count + 1, sizeof *gaps); /* each GPU's, while it is open */
    for (size_t gpu = 0; gpu < gpus.list.count; gpu++)
        gaps[gpu].start_ns = from_ns;
    struct filter ops = {CATEGORIES_OP, .by_time = true, .from_ns = from_ns, .to_ns = to_ns};
    struct cursor *cursor = events_open(trace, &ops);
    interval_list unrecorded = gaps_unrecorded(trace);
    bool going = true;
    for (struct event op; going && events_read(cursor, &op);) {
        if (gpus.of_track[op.track] < 0)
            continue;
        struct idle_gap *gap = &gaps[gpus.of_track[op.track]];
        if (op.start_ns > gap->start_ns) {
            gap->end_ns = op.start_ns;
            gap->next = op;
            going = visit_recorded(&unrecorded, *gap, visit, context);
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
        going = (!last.before.id && !last.next.id) || visit_recorded(&unrecorded, last, visit, context);
    }
    free(gaps);
    vec_free(&unrecorded);
    gpus_close(&gpus);
    return going;
}
