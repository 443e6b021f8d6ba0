/* --faster NAME=FACTOR */
#include "explain/replay/replay_state.h"

#include "explain/ranks/ranks.h"
#include "explain/stats/sample_choice.h"
#include "explain/work/pattern.h"

#include <string.h>

#define CATEGORIES_ENCLOSING (CATEGORY_BIT(CATEGORY_RANGE) | CATEGORY_BIT(CATEGORY_OPERATOR))

/* Scales the host's time in the ranges or operators of one category. Those of one name may nest, and then
 * count once. Returns how many there were. */
static int64_t speed_up_enclosed(struct replay *replay, enum category category, const bool *names,
                                 double factor)
{
    struct filter filter = {.categories = CATEGORY_BIT(category),
                            .names = names,
                            .by_time = true,
                            .from_ns = replay->start_ns,
                            .to_ns = replay->end_ns};
    struct cursor *cursor = events_open(replay->trace, &filter);
    struct map reached = {0};
    int64_t count = 0;
    for (struct event range; events_read(cursor, &range); count++) {
        const struct track *track = trace_track(replay->trace, range.track);
        const int64_t *known = map_find(&reached, track->process, track->tid);
        int64_t from_ns = known ? MAX(*known, range.start_ns) : range.start_ns;
        host_pace_add(&replay->pace, replay->trace, range.track, from_ns, range.end_ns, factor);
        *map_slot(&reached, track->process, track->tid) = MAX(from_ns, range.end_ns);
    }
    map_free(&reached);
    events_close(cursor);
    return count;
}

/* Whether an operator with one of these names was open on the thread that launched the operation. */
static bool is_in_operator(struct replay *replay, struct map *tracks, const bool *names, uint32_t op)
{
    const struct link *launch = graph_launch_link(replay->graph, op);
    if (!launch)
        return false;
    const struct vertex *call = &replay->graph->vertices.items[launch->from];
    const struct track *thread = trace_track(replay->trace, call->track);
    const int64_t *track = map_find(tracks, thread->process, thread->tid);
    struct filter around = {.track = track ? (int32_t)*track : 0,
                            .names = names,
                            .by_time = true,
                            .from_ns = call->start_ns,
                            .to_ns = call->start_ns + 1};
    struct event found;
    return track && events_next(replay->trace, &around, INT64_MIN, 0, &found);
}

/* Scales the time in which threads that make calls were sampled in a function. False if there is none. */
static bool speed_up_sampled(struct replay *replay, const struct change *change)
{
    struct sample_choice choice = {change->target, true, .places = {.trace = replay->trace}};
    bool any = false;
    for (int32_t track = 1; track <= trace_track_count(replay->trace); track++) {
        if (trace_track(replay->trace, track)->kind != TRACK_CALLS)
            continue;
        sample_choice_find(&choice, track, replay->start_ns, replay->end_ns);
        vec_each (time, &choice.times)
            host_pace_add(&replay->pace, replay->trace, track, time->start_ns, time->end_ns, change->factor);
        any |= choice.times.count > 0;
    }
    if (any)
        replay_assume(
            replay,
            "The host's time in %s and in what it calls changes, but not its waits for the GPU or the "
            "GPU work that it launches.",
            change->target);
    replay_rest_on_samples(replay, &choice);
    sample_choice_free(&choice);
    return any;
}

/* Of one that was matched, the wait is a vertex of no length. */
static bool is_unmatched_collective(struct replay *replay, const struct vertex *vertex)
{
    if (!gpu_communicates(replay->trace, vertex->name, vertex->category))
        return false;
    const struct ranks *ranks = explainer_ranks(replay->explainer);
    int32_t kernel = ranks_kernel(ranks, vertex->id);
    return kernel == NOBODY || ranks->arrivals[kernel].wait_ns == UNKNOWN;
}

bool change_speed(struct replay *replay, const struct change *change, struct error *error)
{
    const struct graph *graph = replay->graph;
    bool *names = pattern_names(replay->trace, change->target);
    int64_t ranges = speed_up_enclosed(replay, CATEGORY_RANGE, names, change->factor);
    int64_t operators = speed_up_enclosed(replay, CATEGORY_OPERATOR, names, change->factor), ops = 0,
            calls = 0, collectives = 0;
    struct map operator_tracks = {0};
    for (int32_t id = 1; operators && id <= trace_track_count(replay->trace); id++) {
        const struct track *track = trace_track(replay->trace, id);
        if (track->kind == TRACK_OPERATORS)
            *map_slot(&operator_tracks, track->process, track->tid) = id;
    }
    for (uint32_t at = 1; at < graph->vertices.count; at++) {
        bool is_op = graph->vertices.items[at].role == VERTEX_OP;
        if (!names[graph->vertices.items[at].name] &&
            !(is_op && operators && is_in_operator(replay, &operator_tracks, names, at)))
            continue;
        if (is_unmatched_collective(replay, &graph->vertices.items[at])) {
            collectives++;
            continue;
        }
        replay->schedule.length_ns[at] = scaled_ns(replay->schedule.length_ns[at], 1 / change->factor);
        *(is_op ? &ops : &calls) += 1;
    }
    map_free(&operator_tracks);
    free(names);
    if (ranges && ops)
        replay_assume(replay, "Both the ranges and the GPU work named %s change.", change->target);
    else if (ranges)
        replay_assume(replay, "Only the host's time in %s changes, and not the GPU work that it launches.",
                      change->target);
    if (operators)
        replay_assume(replay, "Both the host's time in %s and the GPU work that it launches change.",
                      change->target);
    if (calls)
        replay_assume(replay, "Only the own cost of %s changes, and not its waits for the GPU.",
                      change->target);
    if (ops && graph->resources.count)
        replay_assume(replay, "Work that runs beside %s takes as long as it did.", change->target);
    if (collectives && !(ranges || operators || ops || calls))
        return error_set(
            error,
            "%s also runs while it waits for other ranks, and the replay cannot tell how much of "
            "it could shrink; open the traces of all ranks together",
            change->target);
    if (collectives)
        replay_assume(replay, "Collectives that were not matched across ranks take as long as they did.");
    if (ranges || operators || ops || calls || speed_up_sampled(replay, change))
        return true;
    if (strcmp(change->target, "host") != 0)
        return replay_no_match(replay, "kernel, copy, call, range, operator or sampled function",
                               change->target, CATEGORIES_OP | CATEGORIES_PROGRESS | CATEGORIES_ENCLOSING,
                               error);
    host_pace_add_everywhere(&replay->pace, replay->trace, replay->start_ns, replay->end_ns, change->factor);
    replay_assume(replay, "All of the host's code, and its calls' own cost, shrinks alike.");
    return true;
}
