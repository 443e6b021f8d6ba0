/* Which operations bound the steps of a schedule. In the recording, those that ended each step do. Once a
 * wait is gone their stream may run ever further ahead of another, and then the job goes at the other's pace.
 */
#include "explain/replay/replay_state.h"

#include "explain/ranks/ranks.h"

static int64_t recorded_end_ns(const struct graph *graph, uint32_t op)
{
    return graph->vertices.items[op].start_ns + graph->vertices.items[op].length_ns;
}

/* The track of the call that launched it, or 0. */
static int32_t launching_thread(const struct graph *graph, uint32_t op)
{
    const struct link *launch = graph_launch_link(graph, graph_first_vertex(graph, op));
    return launch ? graph->vertices.items[launch->from].track : 0;
}

/* The last of a stream's operations that was over when `op` was, or 0. */
static uint32_t last_until(const struct graph *graph, const vertex_list *ops, uint32_t op)
{
    size_t after =
        FIRST_WHERE(i, ops->count, recorded_end_ns(graph, ops->items[i]) > recorded_end_ns(graph, op));
    return after ? ops->items[after - 1] : 0;
}

/* A stream can time the steps if it has work in most of them, one after another. Its rank's recording may
 * begin later or end sooner. */
static void add_timing(struct replay *replay, const vertex_list *ops)
{
    timed_step_list steps = {0};
    bool any_steady = false;
    for (size_t i = 0; ops->count * 2 > replay->steps.count && i < replay->steps.count; i++) {
        struct timed_step step = replay->steps.items[i];
        step.opener = last_until(replay->graph, ops, step.opener);
        step.closer = last_until(replay->graph, ops, step.closer);
        if (step.opener && step.opener != step.closer) {
            vec_push(&steps, step);
            any_steady |= step.steady;
        } else if (steps.count) {
            break;
        }
    }
    if (any_steady && steps.count * 2 > replay->steps.count)
        vec_push(&replay->timings, steps);
    else
        vec_free(&steps);
}

static bool is_rank(const struct collectives *all, int32_t process)
{
    size_t at = FIRST_WHERE(i, all->participants.count, all->participants.items[i].process >= process);
    return at < all->participants.count && all->participants.items[at].process == process;
}

/* By track, whether it is a thread that ends the steps of this loop or of another rank's. Other threads may
 * keep their own time. */
static bool *find_stepping_threads(const struct replay *replay, const struct loop *main_loop)
{
    const struct collectives *all = &explainer_ranks(replay->explainer)->all;
    bool *threads = xcalloc((size_t)trace_track_count(replay->trace) + 1, sizeof *threads);
    vec_each (loop, replay->loops)
        if (loop == main_loop || (is_rank(all, main_loop->process) && is_rank(all, loop->process)))
            vec_each (step, &loop->steps) {
                uint32_t op = step->phase == STEP_STEADY ? graph_find(replay->graph, step->last_op) : 0;
                if (op)
                    threads[launching_thread(replay->graph, op)] = true;
            }
    threads[0] = false;
    return threads;
}

static void add_streams(struct replay *replay, const struct loop *loop)
{
    const struct graph *graph = replay->graph;
    bool *threads = find_stepping_threads(replay, loop);
    int32_t tracks = trace_track_count(replay->trace);
    vertex_list *streams = xcalloc((size_t)tracks + 1, sizeof *streams);
    for (uint32_t at = 1; at < graph->vertices.count; at++) {
        const struct vertex *vertex = &graph->vertices.items[at];
        if (vertex->role == VERTEX_OP && threads[launching_thread(graph, at)] &&
            graph_find(graph, vertex->id) == at)
            vec_push(&streams[vertex->track], at);
    }
    for (int32_t track = 0; track <= tracks; track++) {
        add_timing(replay, &streams[track]);
        vec_free(&streams[track]);
    }
    free(streams);
    free(threads);
}

void timed_steps_find(struct replay *replay, const struct loop *loop)
{
    timed_step_list steps = {0};
    bool any_steady = false;
    for (const struct step *step = loop->steps.items + 1; step <= vec_last(&loop->steps); step++) {
        struct timed_step timed = {graph_find(replay->graph, step[-1].last_op),
                                   graph_find(replay->graph, step->last_op), step->phase == STEP_STEADY,
                                   step};
        if (timed.opener && timed.closer && step->phase != STEP_WARM_UP &&
            step[-1].end_ns == step->start_ns) {
            vec_push(&steps, timed);
            any_steady |= timed.steady;
        }
    }
    vec_push(&replay->timings, steps);
    if (!any_steady)
        return;
    replay->steps = steps;
    add_streams(replay, loop);
}

static int64_t mean_ns(const struct schedule *schedule, const timed_step_list *steps)
{
    int64_t sum_ns = 0;
    vec_each (step, steps)
        sum_ns += schedule_end_ns(schedule, step->closer) - schedule_end_ns(schedule, step->opener);
    return sum_ns / (int64_t)steps->count;
}

void timed_steps_choose(struct replay *replay)
{
    if (!replay_has_steps(replay))
        return;
    const struct schedule *schedule = &replay->schedule;
    replay->steps = *replay->timings.items;
    int64_t end_ns = schedule_end_ns(schedule, vec_last(&replay->steps)->closer);
    int64_t longest_ns = mean_ns(schedule, &replay->steps);
    longest_ns += longest_ns / 100 * NOTABLE_PERCENT;
    vec_each (steps, &replay->timings)
        if (schedule_end_ns(schedule, vec_last(steps)->closer) > end_ns &&
            mean_ns(schedule, steps) > longest_ns) {
            longest_ns = mean_ns(schedule, steps);
            replay->steps = *steps;
        }
}

int64_t replay_step_end(const struct replay *replay, const struct step *step)
{
    const struct timed_step *steps = replay->steps.items;
    size_t at = FIRST_WHERE(i, replay->steps.count, steps[i].recorded->end_ns >= step->end_ns);
    if (at == replay->steps.count || steps[at].recorded->start_ns > step->end_ns)
        return step->last_op;
    return replay->graph->vertices
        .items[steps[at].recorded->end_ns == step->end_ns ? steps[at].closer : steps[at].opener]
        .id;
}
