/* Chooses what to replay, and builds its graph. */
#include "explain/replay/replay_state.h"

#include "base/buffer.h"
#include "explain/ranks/ranks.h"

#include <math.h>
#include <string.h>

#define NO_PREDICTION "nothing can be predicted from this trace: "
#define CLOCKS_DISAGREE \
    "the host's and the GPU's clocks disagree in it, so no wait can be measured; record it again"

static int64_t events_between(struct trace *trace, int64_t from_ns, int64_t to_ns, int64_t most)
{
    return events_count(trace,
                        &(struct filter){.categories = CATEGORIES_OP | CATEGORIES_PROGRESS,
                                         .by_time = true,
                                         .from_ns = from_ns,
                                         .to_ns = to_ns},
                        most);
}

/* Narrows the replay to the last steps that fit, but for the very last, which may hold the job's ending. */
static void choose_sample(struct replay *replay, const struct loop *loop, int64_t most_events)
{
    int64_t events = events_between(replay->trace, loop->median->start_ns, loop->median->end_ns, most_events);
    size_t wanted = (size_t)MAX(most_events / MAX(events, 1), FEWEST_SAMPLED_STEPS);
    const struct step *last = vec_last(&loop->steps), *first;
    while (last > loop->steps.items &&
           (last->end_ns > replay->end_ns || (last == vec_last(&loop->steps) && loop->steps.count > wanted)))
        last--;
    for (first = last;
         first > loop->steps.items && (size_t)(last - first) < wanted && first[-1].phase != STEP_WARM_UP;)
        first--;
    replay->start_ns = MAX(replay->start_ns, first->host_start_ns == UNKNOWN
                                                 ? first->start_ns - 1
                                                 : MIN(first->start_ns - 1, first->host_start_ns));
    replay->end_ns = MIN(replay->end_ns, last->end_ns);
    replay->sampled = true;
}

static bool can_be_replayed(struct trace *trace, struct error *error)
{
    static const struct {
        enum notice_kind kind;
        const char *reason;
    } OBSTACLES[] = {
        {NOTICE_CLOCK_SKEW, CLOCKS_DISAGREE},
        {NOTICE_GPU_NOT_TRACED, "it lacks the GPU's work; `cutline info` says why"},
        {NOTICE_API_NOT_TRACED, "it lacks the calls that launched the work; `cutline info` says why"}};
    for (size_t i = 0; i < COUNT_OF(OBSTACLES); i++)
        if (trace_has_notice(trace, OBSTACLES[i].kind, 0))
            return error_set(error, NO_PREDICTION "%s", OBSTACLES[i].reason);
    return path_can_be_timed(trace, error);
}

static bool build(struct replay *replay, const struct replay_scope *scope, const struct progress *progress,
                  struct error *error)
{
    struct extent extent = trace_extent(replay->trace, 0);
    const struct loop *loop = steps_main_loop(scope->loops);
    replay->start_ns = MAX(extent.start_ns, scope->from_ns);
    replay->end_ns = scope->to_ns == UNKNOWN ? extent.end_ns : MIN(extent.end_ns, scope->to_ns);
    if (replay->start_ns >= replay->end_ns && extent.count)
        return error_set(error, "that time lies outside the trace, whose events run from %s to %s",
                         units_time(extent.start_ns).text, units_time(extent.end_ns).text);
    bool is_whole = scope->from_ns == UNKNOWN && scope->to_ns == UNKNOWN;
    if (extent.count > scope->most_events &&
        (is_whole || events_between(replay->trace, replay->start_ns, replay->end_ns, scope->most_events + 1) >
                         scope->most_events)) {
        if (!loop)
            return error_set(error,
                             "the trace has over %s events and no steps to take a sample of; choose a part "
                             "with --from and --to",
                             units_count(scope->most_events).text);
        choose_sample(replay, loop, scope->most_events);
    }
    int64_t apart_ns = collectives_largest_offset_ns(&explainer_ranks(replay->explainer)->all);
    if (apart_ns)
        return error_set(
            error, NO_PREDICTION "its ranks' clocks differ by %s; `cutline import FILE -o NEW` aligns them",
            units_duration(apart_ns).text);
    replay->graph = graph_build(replay->explainer, 0, replay->start_ns, replay->end_ns, progress);
    if (!replay->graph)
        return error_set(error, "cancelled");
    if (loop)
        timed_steps_find(replay, loop);
    int64_t ops = 0;
    vec_each (vertex, &replay->graph->vertices)
        ops += vertex->role == VERTEX_OP;
    if (replay->graph->too_early * 100 > ops * MOST_TOO_EARLY_PERCENT)
        return error_set(error, NO_PREDICTION CLOCKS_DISAGREE);
    return ops ||
           error_set(error, "there is no timed GPU work to replay; `cutline info` says what the trace holds");
}

struct replay *replay_open(struct explainer *explainer, const struct replay_scope *scope,
                           const struct progress *progress, struct error *error)
{
    struct replay *replay = xcalloc(1, sizeof *replay);
    *replay = (struct replay){.explainer = explainer,
                              .trace = explainer_trace(explainer),
                              .loops = scope->loops,
                              .progress = progress,
                              .stacks = {.trace = explainer_trace(explainer)}};
    if (can_be_replayed(replay->trace, error) && build(replay, scope, progress, error))
        return replay;
    replay_close(replay);
    return NULL;
}

void replay_close(struct replay *replay)
{
    if (!replay)
        return;
    for (int32_t track = 0; replay->threads && track <= trace_track_count(replay->trace); track++)
        vec_free(&replay->threads[track]);
    free(replay->threads);
    map_free(&replay->thread_tracks);
    map_free(&replay->call_stacks);
    likely_stacks_free(&replay->stacks);
    host_pace_free(&replay->pace);
    schedule_free(&replay->schedule);
    vec_free(&replay->recorded.work);
    vec_each (steps, &replay->timings)
        vec_free(steps);
    vec_free(&replay->timings);
    graph_free(replay->graph);
    free(replay);
}

bool replay_goes_on(struct replay *replay)
{
    replay->tries++;
    return progress_report(replay->progress, "trying remedies", replay->tries,
                           replay->tries + MOST_REMEDIES_COMPARED);
}

bool replay_has_steps(const struct replay *replay)
{
    return replay->steps.count > 0;
}

void replay_assume(struct replay *replay, const char *format, ...)
{
    if (!replay->assumptions)
        return;
    struct buffer text = {0};
    buffer_print_arguments(&text, format);
    strings_add_new(replay->assumptions, buffer_text(&text));
    buffer_free(&text);
}

void replay_rest_on_samples(struct replay *replay, const struct sample_choice *choice)
{
    int64_t samples = MAX(choice->samples, choice->awaited_samples);
    if (!samples)
        return;
    replay_assume(replay, "That time is an estimate, from %s sample%s.", units_count(samples).text,
                  units_plural(samples));
    if (samples / SURE_SAMPLES < (int64_t)replay->steps.count)
        replay->sample_error = MAX(replay->sample_error, 2 / sqrt((double)samples));
}

double replay_outlook(const struct replay *replay, double best, double likely, double worst)
{
    return (double[OUTLOOK_COUNT]){best, likely, worst}[replay->schedule.outlook];
}

bool replay_no_match(struct replay *replay, const char *what, const char *target, uint32_t categories,
                     struct error *error)
{
    struct nearest nearest = {.word = target};
    bool is_elsewhere = false;
    for (int32_t name = 1; name <= trace_name_count(replay->trace); name++)
        if (trace_name_uses(replay->trace, name, categories)) {
            is_elsewhere |= strcmp(trace_name(replay->trace, name), target) == 0;
            nearest_consider(&nearest, trace_name(replay->trace, name));
        }
    if (is_elsewhere)
        return error_set(
            error, "%s does not occur in the part that was replayed; choose another with --from and --to",
            target);
    error_format(error, "no %s is named %s", what, target);
    nearest_offer(&nearest, "", error);
    return error_set(error, "%s `cutline stats` lists the names", error->message);
}
