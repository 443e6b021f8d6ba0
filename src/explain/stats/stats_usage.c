/* How busy the GPUs were. */
#include "explain/stats/stats_groups.h"

struct usage {
    struct gpus gpus;
    struct busy any, *compute, *copy;
};

static bool add_work(struct selection *selection, struct usage *usage, struct groups *reports, size_t count)
{
    const struct stats_scope *scope = selection->scope;
    int64_t from_ns = scope->by_time ? scope->from_ns : INT64_MIN;
    int64_t to_ns = scope->by_time ? scope->to_ns : INT64_MAX;
    struct filter filter = selection_filter(selection, CATEGORIES_OP);
    struct cursor *cursor = events_open(selection->trace, &filter);
    bool going = true;
    for (struct event op; going && events_read(cursor, &op); going = selection_keep_going(selection)) {
        if (!selection_has(selection, &op))
            continue;
        int32_t index = usage->gpus.of_track[op.track];
        if (!op.untimed && index >= 0) {
            int64_t start_ns = MAX(op.start_ns, from_ns), end_ns = MIN(op.end_ns, to_ns);
            bool computes = op.category == CATEGORY_KERNEL || op.category == CATEGORY_GRAPH;
            busy_add(&usage->any, start_ns, end_ns);
            busy_add(&usage->gpus.list.items[index].busy, start_ns, end_ns);
            busy_add(computes ? &usage->compute[index] : &usage->copy[index], start_ns, end_ns);
        }
        for (size_t i = 0; i < count; i++)
            groups_take(&reports[i], &op);
    }
    events_close(cursor);
    return going;
}

/* Time outside the trace was not observed, so it is not idle. */
static int64_t span_ns(const struct selection *selection, const struct busy *gpus)
{
    const struct stats_scope *scope = selection->scope;
    if (!scope->by_time)
        return gpus->end_ns - gpus->start_ns;
    struct extent all = trace_extent(selection->trace, 0);
    int64_t from_ns = MAX(scope->from_ns, all.start_ns), to_ns = MIN(scope->to_ns, all.end_ns);
    return from_ns < to_ns ? to_ns - from_ns : 0;
}

static void list_usage(const struct selection *selection, const struct usage *usage, gpu_usage_list *out)
{
    const struct gpus *gpus = &usage->gpus;
    bool *chosen = xcalloc(gpus->list.count + 1, sizeof *chosen);
    int64_t span = span_ns(selection, &usage->any);
    for (int32_t track = 1; track <= trace_track_count(selection->trace); track++) {
        int32_t index = gpus->of_track[track];
        if (index < 0 || !selection->tracks[track] || chosen[index])
            continue;
        chosen[index] = true;
        const struct gpu_time *gpu = &gpus->list.items[index];
        vec_push(out, (struct gpu_usage){.gpu = gpu->identity,
                                         .span_ns = span,
                                         .busy_ns = gpu->busy.total_ns,
                                         .idle_ns = span - gpu->busy.total_ns,
                                         .compute_ns = usage->compute[index].total_ns,
                                         .copy_ns = usage->copy[index].total_ns,
                                         .overlap_ns = usage->compute[index].total_ns - gpu->busy.total_ns +
                                                       usage->copy[index].total_ns});
    }
    free(chosen);
    vec_sort_by(out, RISING(gpu.device), RISING(gpu.rank));
}

bool usage_read(struct selection *selection, struct groups *reports, size_t count, gpu_usage_list *out)
{
    struct usage usage = {0};
    gpus_open(&usage.gpus, selection->trace, false);
    usage.compute = xcalloc(usage.gpus.list.count + 1, sizeof *usage.compute);
    usage.copy = xcalloc(usage.gpus.list.count + 1, sizeof *usage.copy);
    out->count = 0;
    bool done = add_work(selection, &usage, reports, count);
    if (done)
        list_usage(selection, &usage, out);
    gpus_close(&usage.gpus);
    free(usage.compute);
    free(usage.copy);
    return done;
}

bool stats_gpu_usage(struct trace *trace, const struct stats_scope *scope, const struct progress *progress,
                     gpu_usage_list *out)
{
    struct selection selection;
    selection_open(&selection, trace, scope, progress);
    bool done = usage_read(&selection, NULL, 0, out);
    selection_close(&selection);
    return done;
}
