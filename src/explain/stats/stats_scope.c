#include "explain/stats/stats_scope.h"

#include "explain/work/pattern.h"

static bool track_in_scope(const struct trace *trace, const struct stats_scope *scope,
                           const struct track *track)
{
    const struct process *process = trace_process(trace, track->process);
    if (scope->by_pid && (!process || process->pid != scope->pid))
        return false;
    return track->kind != TRACK_STREAM || ((!scope->by_device || track->device == scope->device) &&
                                           (!scope->by_stream || track->stream == scope->stream));
}

void selection_open(struct selection *selection, struct trace *trace, const struct stats_scope *scope,
                    const struct progress *progress)
{
    *selection = (struct selection){.trace = trace,
                                    .explainer = explainer_open(trace),
                                    .scope = scope,
                                    .progress = progress,
                                    .names = pattern_names(trace, scope->name),
                                    .range_names = pattern_names(trace, scope->range),
                                    .tracks = xcalloc(trace_track_count(trace) + 1, sizeof(bool))};
    selection->ranges = explainer_ranges(selection->explainer);
    for (int32_t id = 1; id <= trace_track_count(trace); id++)
        selection->tracks[id] = track_in_scope(trace, scope, trace_track(trace, id));
}

void selection_close(struct selection *selection)
{
    explainer_close(selection->explainer);
    free(selection->names);
    free(selection->range_names);
    free(selection->tracks);
}

struct filter selection_filter(const struct selection *selection, uint32_t categories)
{
    const struct stats_scope *scope = selection->scope;
    return (struct filter){.categories = categories,
                           .by_time = scope->by_time,
                           .from_ns = scope->from_ns,
                           .to_ns = scope->to_ns,
                           .names = selection->names,
                           .untimed = !scope->by_time};
}

bool selection_keep_going(struct selection *selection)
{
    return ++selection->seen % 4096 ||
           progress_report(selection->progress, "adding up", selection->seen,
                           MAX(trace_extent(selection->trace, 0).count, selection->seen));
}

static bool in_chosen_range(struct selection *selection, const struct event *event)
{
    struct event call;
    if (event_is(event, CATEGORIES_OP)) {
        if (!events_call_of(selection->trace, event, &call))
            return false;
        event = &call;
    }
    bool is_range = event->category == CATEGORY_RANGE;
    if (is_range && selection->range_names[event->name])
        return true;
    int64_t until_ns = ranges_named_until(selection->ranges, selection->range_names, event);
    return until_ns != UNKNOWN && (!is_range || event->end_ns <= until_ns);
}

struct work_search {
    const bool *tracks;
    bool any;
};

static bool outside_scope(void *context, const struct event *op)
{
    struct work_search *search = context;
    search->any = true;
    return !search->tracks[op->track];
}

static bool on_chosen_stream(struct selection *selection, const struct event *call)
{
    struct filter work = events_work_of(selection->trace, call);
    struct work_search search = {.tracks = selection->tracks};
    bool found = !events_each(selection->trace, &work, outside_scope, &search);
    if (search.any)
        return found;
    int64_t stream = trace_call_detail(selection->trace, call)->stream;
    int64_t process = trace_track(selection->trace, call->track)->process;
    const struct track *track =
        stream == UNKNOWN ? NULL : trace_stream_track(selection->trace, process, stream);
    return track && selection->tracks[track->id];
}

bool selection_has(struct selection *selection, const struct event *event)
{
    const struct stats_scope *scope = selection->scope;
    if (!selection->tracks[event->track] || (scope->range && !in_chosen_range(selection, event)))
        return false;
    return !(scope->by_device || scope->by_stream) || !event_is(event, CATEGORIES_CALL) ||
           on_chosen_stream(selection, event);
}
