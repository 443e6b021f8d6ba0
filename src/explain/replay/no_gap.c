/* --no-gap CALL, FILE:LINE, RANGE or FUNCTION: the host's long stretches without a call are gone, as when the
 * input that they prepare is ready beforehand. */
#include "base/text.h"
#include "explain/explainer_state.h"
#include "explain/replay/replay_state.h"
#include "explain/stats/sample_choice.h"

#include <string.h>

/* The link that a call began with, if the host spent long on it. */
static const struct link *long_gap_before(const struct graph *graph, uint32_t at)
{
    const struct vertex *vertex = &graph->vertices.items[at];
    const struct link *link = &graph->links.items[vertex->first_link];
    return vertex->role != VERTEX_OP && (link->kind == EDGE_THREAD || link->kind == EDGE_HANDOFF) &&
                   graph_gap_ns(graph, link, at) >= LONG_GAP_NS
               ? link
               : NULL;
}

/* What is left of a gap is the little that it takes to pick up the result. */
static void choose_gap(const struct replay *replay, int64_t start_ns, int64_t end_ns, interval_list *gone)
{
    int64_t left_ns = (int64_t)replay_outlook(replay, 0, SHORTEST_SLEEP_NS, LONG_GAP_NS);
    vec_push(gone, (struct interval){start_ns, MAX(end_ns - left_ns, start_ns)});
}

/* Chooses the parts of a thread's gap that lie in a chosen range or operator: its own, one that it borrows,
 * or one of the thread that it hands over to, which has the track `next`. */
static void choose_ranges(struct replay *replay, const bool *names, int32_t track, int32_t next,
                          int64_t start_ns, int64_t end_ns, interval_list *gone)
{
    const struct track *thread = trace_track(replay->trace, track);
    struct filter filter = {.categories = CATEGORY_BIT(CATEGORY_RANGE) | CATEGORY_BIT(CATEGORY_OPERATOR),
                            .process = (int32_t)thread->process,
                            .names = names,
                            .by_time = true,
                            .from_ns = start_ns,
                            .to_ns = end_ns};
    struct cursor *cursor = events_open(replay->trace, &filter);
    for (struct event range; events_read(cursor, &range);) {
        int64_t from_ns = MAX(start_ns, range.start_ns), to_ns = MIN(end_ns, range.end_ns);
        struct event middle = {.track = track, .start_ns = from_ns + (to_ns - from_ns) / 2};
        int64_t tid = trace_track(replay->trace, range.track)->tid;
        if (to_ns - from_ns < LONG_GAP_NS ||
            (tid != thread->tid && tid != trace_track(replay->trace, next)->tid &&
             ranges_named_until(replay->explainer->ranges, names, &middle) == UNKNOWN))
            continue;
        choose_gap(replay, from_ns, to_ns, gone);
        start_ns = to_ns;
    }
    events_close(cursor);
}

/* A loader's worker hands its batch over in shared memory, which the main thread maps and frees, unless a
 * thread that pins it does. The batch is what the calls from this one on upload. */
static int64_t hand_over_ns(const struct replay *replay, uint32_t call)
{
    const struct graph *graph = replay->graph;
    double bytes = 0;
    struct event op;
    size_t end = MIN(call + BATCH_UPLOAD_VERTICES, graph->vertices.count);
    for (uint32_t at = call + 1; at < end && !long_gap_before(graph, at); at++)
        if (graph->vertices.items[at].category == CATEGORY_UPLOAD &&
            events_get(graph->trace, graph->vertices.items[at].id, &op) &&
            trace_op_detail(graph->trace, &op)->source_kind == MEMORY_PAGEABLE)
            bytes += (double)MAX(trace_op_detail(graph->trace, &op)->bytes, 0);
    double usual_ns = bytes > 0 ? HAND_OVER_NS + bytes / (1 << 20) * HAND_OVER_NS_PER_MIB : 0;
    return (int64_t)MIN(usual_ns * replay_outlook(replay, 0, 1, 1), TIME_LIMIT_NS);
}

/* Closes the chosen parts of a gap, but leaves at least `least_ns` of it. */
static void close_parts(struct replay *replay, int32_t track, int64_t gap_ns, int64_t least_ns,
                        const interval_list *gone)
{
    int64_t most_ns = gap_ns - least_ns;
    vec_each (part, gone) {
        int64_t length_ns = CLAMP(most_ns, 0, part->end_ns - part->start_ns);
        host_pace_add(&replay->pace, replay->trace, track, part->start_ns, part->start_ns + length_ns,
                      PACE_INSTANT);
        most_ns -= length_ns;
    }
}

bool change_gaps(struct replay *replay, const struct change *change, struct error *error)
{
    const struct graph *graph = replay->graph;
    struct call_choice choice;
    struct sample_choice samples = {change->target, .places = {.trace = replay->trace}};
    interval_list gone = {0};
    bool any = false, follows_thread = false, is_sampled = false,
         is_loader = strcmp(change->target, CHOICE_LOADER) == 0;
    call_choice_open(&choice, replay, change->target);
    for (int32_t name = 1; is_loader && name <= trace_name_count(replay->trace); name++)
        choice.names[name] |= text_starts_with(trace_name(replay->trace, name), LOADER_RANGE);
    for (uint32_t at = 1; at < graph->vertices.count; at++) {
        const struct link *link = long_gap_before(graph, at);
        if (!link)
            continue;
        int32_t track = graph->vertices.items[link->from].track;
        int64_t end_ns = graph->vertices.items[at].start_ns,
                start_ns = end_ns - graph_gap_ns(graph, link, at);
        /* Where samples tell the lines apart, a line stands for its own time and not for all before its call.
         */
        bool has_lines = sample_choice_find(&samples, track, start_ns, end_ns);
        gone.count = 0;
        if ((choice.names || !has_lines) && call_choice_has(&choice, at)) {
            choose_gap(replay, start_ns, end_ns, &gone);
            follows_thread |= link->kind == EDGE_HANDOFF;
        } else if (choice.names) {
            choose_ranges(replay, choice.names, track, graph->vertices.items[at].track, start_ns, end_ns,
                          &gone);
        }
        const interval_list *parts = gone.count ? &gone : &samples.times;
        close_parts(replay, track, end_ns - start_ns,
                    is_loader && parts->count ? hand_over_ns(replay, at) : 0, parts);
        any |= parts->count > 0;
        is_sampled |= !gone.count && samples.times.count;
    }
    vec_free(&gone);
    call_choice_close(&choice);
    sample_choice_free(&samples);
    if (!any)
        return error_set(error,
                         "nothing named %s holds or follows %s of host code without a call; `cutline "
                         "explain` lists the gaps",
                         change->target, units_duration(LONG_GAP_NS).text);
    host_pace_add_everywhere(&replay->pace, replay->trace, replay->start_ns, replay->end_ns,
                             replay_outlook(replay, 1, 1, 100.0 / (100 + WORKER_DRAG_PERCENT)));
    replay_assume(
        replay, "That host time is gone, or passes ahead of time on other cores that keep up with the job.");
    if (is_sampled)
        replay_rest_on_samples(replay, &samples);
    if (follows_thread)
        replay_assume(
            replay,
            "Those calls still wait for another thread, as they seemed to. If they need not, more is saved.");
    return true;
}
