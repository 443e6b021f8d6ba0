#include "base/pattern.h"
#include "db/windows.h"
#include "explain/steps/turns.h"
#include "explain/thresholds.h"
#include "explain/work/gaps.h"

#include <string.h>

const char *step_phase_name(enum step_phase phase)
{
    static const char *const names[] = {"warm_up", "steady", "outlier"};
    return names[phase];
}

/* Reads at most `limit` operations from a time on. */
static void read_ops(struct step_search *search, int64_t from_ns, size_t limit)
{
    struct filter filter = {.categories = CATEGORIES_OP, .process = search->loop->process};
    struct cursor *cursor = events_open_from(search->trace, &filter, 1, from_ns, 0);
    search->ops.count = 0;
    vec_reserve(&search->ops, limit);
    for (struct event op; search->ops.count < limit &&
                          step_search_goes_on(search, search->ops.count, limit) &&
                          events_read(cursor, &op);) {
        int64_t graph = op.category == CATEGORY_GRAPH ? trace_op_detail(search->trace, &op)->graph : 0;
        vec_push(&search->ops,
                 (struct op){op.id, op.start_ns, op.end_ns, op.correlation, op.name, op.track, (int32_t)graph,
                             op.category, gpu_state_of(search->trace, &op), op.unfinished});
    }
    events_close(cursor);
}

/* Starts each step where the one before it ends. Turns on several streams may end out of order. */
static void tile(struct loop *loop)
{
    int64_t at_ns = loop->steps.items[0].start_ns, host_ns = loop->steps.items[0].host_start_ns;
    size_t kept = 0;
    vec_sort_by(&loop->steps, RISING(end_ns));
    vec_each (step, &loop->steps) {
        if (step->end_ns <= at_ns)
            continue;
        step->start_ns = at_ns;
        at_ns = step->end_ns;
        step->host_start_ns = step->host_end_ns == UNKNOWN ? UNKNOWN : host_ns;
        host_ns = MAX(host_ns, step->host_end_ns);
        step->host_end_ns = step->host_start_ns == UNKNOWN ? UNKNOWN : host_ns;
        loop->steps.items[kept++] = *step;
    }
    loop->steps.count = kept;
}

/* The number of the window that holds all of a step, or UNKNOWN if the step may lack work for that reason. */
static int64_t window_of(const recorded_window_list *windows, const struct step *step, bool follows_cut)
{
    const struct recorded_window *window = recorded_window_at(windows, step->end_ns);
    if (!window)
        return 0;
    /* Launches that are cut off on either side of a pause can pass for turns of their own. */
    bool is_cut =
        (window > windows->items && (step->start_ns < window->start_ns || (follows_cut && !step->range))) ||
        (step->range && window->end_ns != UNKNOWN && step->host_end_ns > window->end_ns);
    return is_cut ? UNKNOWN : window - windows->items + 1;
}

/* Drops the steps outside the time asked for, and those at the edges of a sample or a window, which may lack
 * work. Returns whether the run's first step is still there. */
static bool trim(struct step_search *search, const struct steps_request *request)
{
    struct loop *loop = search->loop;
    size_t kept = 0;
    bool from_start = false, spans_pause = false;
    recorded_window_list windows = {0};
    trace_windows(search->trace, loop->process, &windows);
    for (size_t i = 0; i < loop->steps.count; i++) {
        struct step *step = &loop->steps.items[i];
        step->window = window_of(&windows, step, spans_pause);
        spans_pause =
            i && recorded_window_at(&windows, step->start_ns) != recorded_window_at(&windows, step->end_ns);
        /* In mid-run the first step is no warm-up, but it lacks the time before its first work. */
        if (step->window == UNKNOWN ||
            (step->window && !i && loop->steps.count > (step->range ? STEPS_FOR_SPREAD : 1)))
            continue;
        if (loop->sampled &&
            (!i || i + 1 == loop->steps.count || step->end_ns > vec_last(&search->ops)->start_ns))
            continue;
        if (request->by_time && (step->end_ns <= request->from_ns || step->start_ns >= request->to_ns))
            continue;
        from_start |= !i;
        loop->steps.items[kept++] = *step;
    }
    loop->steps.count = kept;
    vec_free(&windows);
    return from_start;
}

/* Adds the busy time of the operations in `state` or a state before it to each step's figure for `state`. */
static void add_busy_time(struct step_search *search, enum gpu_state state)
{
    struct busy busy = {0};
    struct step *step = search->loop->steps.items, *last = vec_last(&search->loop->steps);
    vec_each (op, &search->ops) {
        int64_t new_ns = op->state <= state ? busy_add(&busy, op->start_ns, op->end_ns) : 0;
        for (; new_ns; step++) {
            step->time_ns[state] +=
                MAX(MIN(op->end_ns, step->end_ns) - MAX(op->end_ns - new_ns, step->start_ns), 0);
            if (op->end_ns <= step->end_ns || step == last)
                break;
        }
    }
}

static void split_time(struct step_search *search)
{
    for (enum gpu_state state = 0; state < GPU_IDLE; state++)
        add_busy_time(search, state);
    vec_each (step, &search->loop->steps) {
        step->time_ns[GPU_IDLE] = step_duration_ns(step);
        for (enum gpu_state state = GPU_IDLE; state > 0; state--)
            step->time_ns[state] -= step->time_ns[state - 1];
    }
}

static void free_loop(struct loop *loop)
{
    vec_each (step, &loop->steps)
        free(step->why);
    vec_each (window, &loop->windows)
        free(window->why);
    vec_free(&loop->windows);
    vec_free(&loop->steps);
    free(loop->range);
    free(loop->nesting);
}

static bool doubts_graph(struct trace *trace, const struct loop *loop)
{
    struct filter inside = {CATEGORIES_OP, loop->process, .by_time = true, .from_ns = loop->median->start_ns,
                            .to_ns = loop->median->end_ns};
    struct event longest;
    return events_longest(trace, &inside, &longest) && gaps_doubts_graph(trace, &longest);
}

/* Whether the last two turns, past the warm-up, end in ranges whose names differ in more than a number. */
static bool has_named_parts(const struct step_search *search)
{
    const char *names[2];
    for (size_t i = 0; i < 2; i++) {
        const struct step *step = i < search->loop->steps.count ? vec_last(&search->loop->steps) - i : NULL;
        struct event range;
        bool borrowed;
        if (!step || step->phase == STEP_WARM_UP || !step->thread ||
            !ranges_innermost(search->ranges,
                              &(struct event){.track = step->thread, .start_ns = step->host_end_ns - 1},
                              &range, &borrowed))
            return false;
        names[i] = trace_name(search->trace, range.name);
    }
    size_t length = pattern_stem_length(names[0]);
    return length != pattern_stem_length(names[1]) || strncmp(names[0], names[1], length) != 0;
}

/* A few turns that differ in length, or in name, are a sequence of like things, with no steady state. Nor is
 * a burst of launches beside one longer kernel the job's loop, unless that kernel runs throughout. */
static bool is_no_loop(const struct step_search *search)
{
    const struct loop *loop = search->loop;
    int64_t step_ns = step_duration_ns(loop->median);
    if (loop->steady_count == 1 && steps_in_phase(loop, STEP_OUTLIER))
        return true;
    if (loop->steady_count < LOOP_MIN_TURNS && has_named_parts(search))
        return true;
    if (loop->sampled || step_ns >= BURST_TURN_NS || loop->steps.count <= LOOP_MIN_TURNS)
        return false;
    vec_each (op, &search->ops)
        if (op->state == GPU_COMPUTE && op->end_ns - op->start_ns > step_ns * loop->steady_count &&
            op->start_ns < vec_last(&loop->steps)->end_ns &&
            op->end_ns > loop->steps.items[LOOP_MIN_TURNS].host_start_ns &&
            (op->start_ns > loop->median->start_ns || op->end_ns < vec_last(&loop->steps)->start_ns))
            return true;
    return false;
}

/* `all` and `gpu` are the extents of the process's events and of its operations. */
static void find_loop(struct step_search *search, const struct steps_request *request, struct extent all,
                      struct extent gpu, int64_t limit)
{
    struct loop *loop = search->loop;
    int64_t middle_ns = gpu.start_ns + (gpu.end_ns - gpu.start_ns) / 2;
    if (request->by_time && (middle_ns < request->from_ns || middle_ns >= request->to_ns))
        middle_ns = request->from_ns;
    loop->sampled = gpu.count > limit;
    read_ops(search, loop->sampled ? middle_ns : INT64_MIN, (size_t)MIN(gpu.count, limit));
    if (loop->sampled && (int64_t)search->ops.count < limit / 2 && !request->by_time)
        read_ops(search, INT64_MIN, (size_t)limit); /* the work is all in the first half */
    if (!search->ops.count || search->cancelled)
        return;
    if (!request->infer)
        steps_from_ranges(search, request->range);
    if (!loop->steps.count && !request->range)
        steps_from_launches(search);
    if (!loop->steps.count || search->cancelled)
        return;
    steps_keep_one_thread(search);
    tile(loop);
    bool from_start = trim(search, request);
    if (!loop->steps.count)
        return;
    loop->start_up_ns = from_start && !loop->steps.items->window
                            ? MAX(loop->steps.items[0].start_ns - all.start_ns, 0)
                            : UNKNOWN;
    split_time(search);
    steps_classify(search, from_start);
    loop->may_lack_work = trace_lacks_work(search->trace, loop->process) || doubts_graph(search->trace, loop);
    if (!loop->range && !request->by_time && is_no_loop(search)) {
        vec_each (step, &loop->steps)
            free(step->why);
        loop->steps.count = 0;
    }
}

int64_t steps_in_phase(const struct loop *loop, enum step_phase phase)
{
    int64_t count = 0;
    vec_each (step, &loop->steps)
        count += step->phase == phase;
    return count;
}

static int by_rank(const void *left, const void *right, void *trace)
{
    const struct process *a = trace_process(trace, ((const struct loop *)left)->process);
    const struct process *b = trace_process(trace, ((const struct loop *)right)->process);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank)
           : a->pid != b->pid ? COMPARE(a->pid, b->pid)
                              : COMPARE(a->id, b->id);
}

bool steps_find(struct trace *trace, const struct steps_request *request, const struct progress *progress,
                loop_list *out)
{
    int32_t count = trace_process_count(trace);
    struct extent *all = xcalloc(count + 1, sizeof *all), *gpu = xcalloc(count + 1, sizeof *gpu);
    int64_t workers = 0;
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        const struct track *track = trace_track(trace, id);
        extent_widen(&all[track->process], trace_extent(trace, id));
        if (track->kind == TRACK_STREAM && (!request->process || request->process == track->process) &&
            (!request->by_pid || trace_process(trace, track->process)->pid == request->pid))
            extent_widen(&gpu[track->process], trace_extent(trace, id));
    }
    for (int32_t process = 1; process <= count; process++)
        workers += gpu[process].count > 0;
    int64_t most = MIN(request->max_ops > 0 ? request->max_ops : STEPS_MAX_OPS, INT32_MAX / 4);
    int64_t limit = MAX(most / MAX(workers, 1), MIN(most, STEPS_MIN_SAMPLE_OPS));

    struct step_search search = {.trace = trace, .ranges = ranges_open(trace), .progress = progress};
    steps_free(out);
    for (int32_t process = 1; process <= count && !search.cancelled; process++) {
        struct loop loop = {.process = process};
        search.loop = &loop;
        if (gpu[process].count)
            find_loop(&search, request, all[process], gpu[process], limit);
        if (loop.steps.count)
            vec_push(out, loop);
        else
            free_loop(&loop);
    }
    if (search.cancelled)
        steps_free(out);
    if (out->count)
        qsort_r(out->items, out->count, sizeof *out->items, by_rank, trace);
    ranges_close(search.ranges);
    vec_free(&search.ops);
    free(all);
    free(gpu);
    return !search.cancelled;
}

void steps_free(loop_list *loops)
{
    vec_each (loop, loops)
        free_loop(loop);
    vec_free(loops);
}

static double steady_busy_ns(const struct loop *loop)
{
    return (double)loop->steady_count *
           (double)(step_duration_ns(loop->median) - loop->median->time_ns[GPU_IDLE]);
}

const struct loop *steps_main_loop(const loop_list *loops)
{
    double most_ns = 0;
    vec_each (loop, loops)
        most_ns = MAX(most_ns, steady_busy_ns(loop));
    vec_each (loop, loops)
        if (steady_busy_ns(loop) >= most_ns / 2)
            return loop;
    return NULL;
}

const struct step *steps_steady_run(const struct loop *loop, size_t wanted, size_t *count)
{
    const struct step *best = loop->median;
    size_t run = 0;
    *count = 0;
    /* The first and the last step may lack the work of their neighbours, so they are the last resort. */
    for (size_t i = loop->steps.count; i-- > 0 && *count < wanted;) {
        bool at_edge = (i == 0 || i + 1 == loop->steps.count) && loop->steady_count >= (int64_t)wanted + 2;
        run *= i + 1 == loop->steps.count || loop->steps.items[i].window == loop->steps.items[i + 1].window;
        run = loop->steps.items[i].phase == STEP_STEADY && !at_edge ? run + 1 : 0;
        if (run > *count) {
            *count = run;
            best = &loop->steps.items[i];
        }
    }
    return best;
}

size_t steps_index_at(const struct loop *loop, int64_t ns)
{
    return FIRST_WHERE(i, loop->steps.count, loop->steps.items[i].end_ns > ns);
}

const struct step *steps_around(const struct loop *loop, int64_t ns)
{
    size_t at = loop ? steps_index_at(loop, ns) : 0;
    return loop && at < loop->steps.count && loop->steps.items[at].start_ns <= ns ? &loop->steps.items[at]
                                                                                  : NULL;
}

const struct loop *steps_loop_of(const loop_list *loops, int64_t process)
{
    vec_each (loop, loops)
        if (loop->process == process)
            return loop;
    return NULL;
}
