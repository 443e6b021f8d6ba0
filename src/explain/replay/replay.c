#include "explain/replay/replay.h"

#include "explain/work/pattern.h"

static bool make_faster(struct schedule *schedule, const struct change *change, struct error *error)
{
    const struct graph *graph = schedule->graph;
    bool *names = pattern_names(graph->trace, change->target), matched = false;
    for (uint32_t at = 1; at < graph->vertices.count; at++)
        if (graph->vertices.items[at].role == VERTEX_OP && names[graph->vertices.items[at].name]) {
            schedule->length_ns[at] =
                (int64_t)MIN((double)schedule->length_ns[at] / change->factor, (double)TIME_LIMIT_NS);
            matched = true;
        }
    free(names);
    return matched ||
           error_set(error, "no kernel or copy is named %s; `cutline stats` lists them", change->target);
}

static int64_t span_ns(struct schedule *schedule)
{
    schedule_run(schedule);
    return schedule_end_ns(schedule, schedule_last(schedule)) - schedule->start_ns[1];
}

bool replay_predict(const struct graph *graph, const change_list *changes, struct prediction *out,
                    struct error *error)
{
    if (trace_has_notice(graph->trace, NOTICE_CLOCK_SKEW, 0) ||
        trace_has_notice(graph->trace, NOTICE_DISTORTED, 0))
        return error_set(error,
                         "the trace's times are not those of an ordinary run; `cutline info` says why");
    if (graph->vertices.count < 2)
        return error_set(error,
                         "the trace has no timed calls or GPU work; `cutline info` says what it holds");
    struct schedule schedule = {0};
    bool changed = true;
    *out = (struct prediction){0};
    vec_each (vertex, &graph->vertices)
        if (vertex->id && vertex->category != CATEGORY_CALL_QUERY)
            out->before_ns =
                MAX(out->before_ns, vertex->start_ns + vertex->length_ns - graph->vertices.items[1].start_ns);
    schedule_begin(&schedule, graph, OUTLOOK_LIKELY);
    vec_each (change, changes)
        changed = changed && make_faster(&schedule, change, error);
    out->after_ns = span_ns(&schedule);
    schedule_free(&schedule);
    if (changed && graph->unmodelled)
        vec_push(&out->assumptions,
                 xasprintf("%s events lack an end or their last cause, and keep their delays.",
                           units_count(graph->unmodelled).text));
    return changed;
}
