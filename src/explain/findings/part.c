/* Chooses the part of a trace to search, and tells its steady steps from the rest. */
#include "explain/findings/analysis.h"
#include "explain/work/gaps.h"
#include "explain/work/pattern.h"

#include <inttypes.h>

static void add_time_option(struct analysis *analysis, const char *flag, int64_t time_ns)
{
    if (time_ns == UNKNOWN)
        return;
    strings_add(&analysis->scope_options, flag);
    vec_push(&analysis->scope_options, xasprintf("%" PRId64 "ns", MAX(time_ns, 0)));
}

static bool find_steps(struct analysis *analysis, const struct findings_scope *scope, const char *range)
{
    analysis->from_ns = MAX(scope->from_ns, -TIME_LIMIT_NS);
    analysis->to_ns = scope->to_ns == UNKNOWN ? TIME_LIMIT_NS : scope->to_ns;
    struct steps_request request = {.range = range,
                                    .by_time = scope->from_ns != UNKNOWN || scope->to_ns != UNKNOWN,
                                    .from_ns = analysis->from_ns,
                                    .to_ns = analysis->to_ns};
    if (trace_extent(analysis->trace, 0).count > scope->most_events)
        request.max_ops = scope->most_events / EVENTS_FOR_A_SAMPLED_OP;
    bool done = steps_find(analysis->trace, &request, analysis->progress, &analysis->loops);
    analysis->loop = steps_main_loop(&analysis->loops);
    return done;
}

/* Ranges that come too seldom to be steps may hold the loop instead. */
static void narrow_to_ranges(struct analysis *analysis, struct findings_scope *scope)
{
    struct filter filter =
        analysis_filter(analysis, (struct filter){.categories = CATEGORY_BIT(CATEGORY_RANGE),
                                                  .names = analysis->range_names});
    struct event first, last;
    if (!events_next(analysis->trace, &filter, INT64_MIN, 0, &first) ||
        !events_last_to_end(analysis->trace, &filter, &last))
        return;
    vec_each (loop, &analysis->loops)
        last.end_ns = MAX(last.end_ns, vec_last(&loop->steps)->end_ns);
    scope->from_ns = MAX(analysis->from_ns, first.start_ns);
    scope->to_ns = MIN(analysis->to_ns, last.end_ns);
}

/* Windows are minutes apart and may differ, so one is explained: the last that has steps, or else work. */
static bool narrow_to_window(struct analysis *analysis, struct findings_scope *scope)
{
    struct findings_scope asked = *scope;
    gaps_choose_window(analysis->trace, analysis->loop ? vec_last(&analysis->loop->steps)->end_ns : INT64_MAX,
                       &scope->from_ns, &scope->to_ns);
    analysis->is_last_window = scope->from_ns != asked.from_ns;
    return scope->from_ns != asked.from_ns || scope->to_ns != asked.to_ns;
}

static int64_t launch_start_ns(const struct step *step)
{
    return step->host_start_ns == UNKNOWN ? step->start_ns : MIN(step->start_ns, step->host_start_ns);
}

/* Of the steps that were read; without any, of the middle of the GPU's work. */
static void take_sample(struct analysis *analysis, int64_t most_events)
{
    struct extent gpu = trace_gpu_extent(analysis->trace);
    int64_t from_ns = MAX(analysis->from_ns, gpu.start_ns), to_ns = MIN(analysis->to_ns, gpu.end_ns);
    if (analysis->loop && analysis->loop->sampled) {
        from_ns = launch_start_ns(analysis->loop->steps.items);
        to_ns = vec_last(&analysis->loop->steps)->end_ns;
        analysis->sampled = true;
    }
    struct filter filter = analysis_filter(analysis, (struct filter){0});
    bool is_whole = analysis->from_ns == -TIME_LIMIT_NS && analysis->to_ns == TIME_LIMIT_NS;
    if (!analysis->sampled && !is_whole &&
        events_count(analysis->trace, &filter, most_events + 1) <= most_events)
        return;
    if (!analysis->sampled)
        from_ns += (to_ns - from_ns) / 2;
    struct cursor *cursor = events_open_from(analysis->trace, &filter, 1, from_ns, 0);
    struct event event = {.start_ns = to_ns};
    for (int64_t i = 0; i < most_events / 2 && events_read(cursor, &event) && event.start_ns < to_ns; i++)
        continue;
    events_close(cursor);
    analysis->from_ns = MAX(analysis->from_ns, from_ns);
    analysis->to_ns = MIN(analysis->to_ns, MIN(to_ns, event.start_ns));
    analysis->sampled = true;
}

static struct steady_time steady_time_of(struct analysis *analysis, const struct loop *loop)
{
    struct steady_time steady = {INT64_MAX, INT64_MAX, INT64_MIN, 0};
    vec_each (step, &loop->steps) {
        int64_t inside_ns = MIN(step->end_ns, analysis->to_ns) - MAX(step->start_ns, analysis->from_ns);
        if (step->phase == STEP_WARM_UP || inside_ns <= 0)
            continue;
        steady = (struct steady_time){MIN(steady.host_start_ns, launch_start_ns(step)),
                                      MIN(steady.start_ns, step->start_ns), step->end_ns, steady.steps + 1};
        analysis->steps++;
        losses_accumulate(&analysis->steady_ns, inside_ns);
    }
    return steady;
}

bool part_choose(struct analysis *analysis, const struct findings_scope *asked)
{
    struct findings_scope scope = *asked;
    scope.most_events = scope.most_events ? scope.most_events : MOST_EVENTS_SEARCHED;
    analysis->range_names = pattern_names(analysis->trace, scope.range);
    if (!find_steps(analysis, &scope, scope.range))
        return false;
    if (scope.range && (!analysis->loop || analysis->loop->steps.count < LOOP_MIN_TURNS)) {
        narrow_to_ranges(analysis, &scope);
        scope.range = NULL;
        if (!find_steps(analysis, &scope, NULL))
            return false;
    }
    analysis->scope = scope;
    if (narrow_to_window(analysis, &scope) && !find_steps(analysis, &scope, scope.range))
        return false;
    if (scope.range) {
        strings_add(&analysis->scope_options, "--range");
        strings_add(&analysis->scope_options, scope.range);
    }
    analysis->replayed = scope;
    add_time_option(analysis, "--from", scope.from_ns);
    add_time_option(analysis, "--to", scope.to_ns);
    if (trace_extent(analysis->trace, 0).count > scope.most_events)
        take_sample(analysis, scope.most_events);
    int32_t processes = trace_process_count(analysis->trace);
    analysis->steady = xcalloc((size_t)processes + 1, sizeof *analysis->steady);
    vec_each (loop, &analysis->loops)
        analysis->steady[loop->process] = steady_time_of(analysis, loop);
    for (int32_t process = 0; analysis->loop && process <= processes; process++)
        if (!analysis->steady[process].end_ns)
            analysis->steady[process] = analysis->steady[analysis->loop->process];
    analysis->findings->has_steps = analysis->loop;
    return true;
}

enum phase part_phase(struct analysis *analysis, const struct event *event)
{
    bool is_op = event->id && event_is(event, CATEGORIES_OP);
    struct event call = *event;
    if (analysis->range_names &&
        ((is_op && !events_call_of(analysis->trace, event, &call)) ||
         ranges_named_until(analysis->chosen_ranges, analysis->range_names, &call) == UNKNOWN))
        return PHASE_UNASKED;
    if (!analysis->loop) { /* what follows the last work is the program's ending */
        struct extent gpu = trace_gpu_extent(analysis->trace);
        return gpu.count && event->start_ns >= gpu.end_ns ? PHASE_START_UP : PHASE_STEADY;
    }
    const struct steady_time *steady = &analysis->steady[explainer_process(analysis->explainer, event)];
    /* What is no event of the trace is a moment in a gap of the GPU's. */
    int64_t start_ns = is_op || !event->id ? steady->start_ns : steady->host_start_ns;
    return event->start_ns >= start_ns && event->start_ns < steady->end_ns ? PHASE_STEADY : PHASE_START_UP;
}
