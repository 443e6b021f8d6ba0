/* Runs a replay's schedule with the changes, times the result, and says how far it can be trusted. */
#include "explain/replay/replay_state.h"

#include "explain/order/order.h"
#include "explain/ranks/ranks.h"

#include <math.h>

struct duration {
    int64_t ns;
};

static struct timing time_schedule(const struct replay *replay)
{
    const struct schedule *schedule = &replay->schedule;
    struct extent ops = {0}, all = {0};
    for (uint32_t at = 1; at < schedule->graph->vertices.count; at++) {
        uint32_t category = CATEGORY_BIT(schedule->graph->vertices.items[at].category);
        if (category & (CATEGORIES_OP | CATEGORIES_LEADING))
            extent_widen(category & CATEGORIES_OP ? &ops : &all,
                         (struct extent){1, schedule->start_ns[at], schedule_end_ns(schedule, at), category});
    }
    extent_widen(&all, ops);
    struct timing timing = {
        all.end_ns - all.start_ns, ops.end_ns - ops.start_ns, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, 0, 0};
    VEC(struct duration) steady = {0};
    double sum_ns = 0, steady_sum_ns = 0;
    vec_each (step, &replay->steps) {
        int64_t step_ns = schedule_end_ns(schedule, step->closer) - schedule_end_ns(schedule, step->opener);
        sum_ns += (double)step_ns;
        steady_sum_ns += step->steady ? (double)step_ns : 0;
        if (step->steady)
            vec_push(&steady, (struct duration){MAX(step_ns, 0)});
    }
    if (steady.count) {
        vec_sort_by(&steady, RISING(ns));
        timing.steps = (int64_t)steady.count;
        timing.step_ns = steady.items[(steady.count - 1) / 2].ns;
        timing.mean_ns = (int64_t)(sum_ns / (double)replay->steps.count);
        timing.steady_mean_ns = (int64_t)(steady_sum_ns / (double)steady.count);
        double capped_ns = 0;
        vec_each (step, &steady)
            capped_ns += (double)MIN(step->ns, steady.items[steady.count / 2].ns);
        timing.capped_mean_ns = (int64_t)(capped_ns / (double)steady.count);
        /* For a normal distribution, the median's standard error is 0.93 interquartile ranges over the root
         * of n. */
        int64_t spread_ns = steady.items[steady.count * 3 / 4].ns - steady.items[steady.count / 4].ns;
        timing.step_error_ns = 0.93 * (double)spread_ns / sqrt((double)steady.count);
    }
    vec_free(&steady);
    return timing;
}

static bool run(struct replay *replay, const change_list *changes, enum outlook outlook, struct timing *out,
                struct error *error)
{
    schedule_begin(&replay->schedule, replay->graph, outlook);
    host_pace_free(&replay->pace);
    replay->error_percent = 0;
    replay->sample_error = 0;
    replay->runs_ahead = false;
    for (const struct change_kind *kind = CHANGE_KINDS; kind->flag; kind++)
        vec_each (change, changes)
            /* Whether a change finds anything is judged by the likely outlook alone. */
            if (change->kind == kind && !kind->apply(replay, change, error) && outlook == OUTLOOK_LIKELY)
                return false;
    host_pace_apply(&replay->pace, &replay->schedule);
    schedule_run(&replay->schedule);
    timed_steps_choose(replay);
    *out = time_schedule(replay);
    return true;
}

/* From the recorded times, so that an unchanged replay is a check of the scheduler. */
static void time_recording(struct replay *replay)
{
    struct schedule *schedule = &replay->schedule;
    schedule_begin(schedule, replay->graph, OUTLOOK_LIKELY);
    for (uint32_t at = 1; at < replay->graph->vertices.count; at++)
        schedule->start_ns[at] = replay->graph->vertices.items[at].start_ns;
    bottleneck_find(replay, &replay->recorded);
    replay->recorded_timing = time_schedule(replay);
}

/* Of NCCL's kernels, the share that the graph does not join to other ranks. A few at the edges are no matter.
 */
static double unmatched_share(const struct replay *replay)
{
    const struct ranks *ranks = explainer_ranks(replay->explainer);
    struct rank_total *totals = ranks_totals(ranks, replay->start_ns, replay->end_ns);
    int64_t kernels = 0, unmatched = 0;
    for (size_t i = 0; i < ranks->all.participants.count; i++) {
        kernels += totals[i].kernels;
        unmatched += totals[i].kernels - totals[i].matched;
    }
    free(totals);
    return unmatched * 100 > kernels * UNMATCHED_AT_EDGES_PERCENT ? (double)unmatched / (double)kernels : 0;
}

/* The share of a saving that may not come true because the trace lacks something. */
static double state_doubts(struct replay *replay)
{
    const struct graph *graph = replay->graph;
    double doubt = 0, ops = 0, delayed_ns = 0;
    vec_each (vertex, &graph->vertices)
        ops += vertex->role == VERTEX_OP && !vertex->is_transfer;
    if (trace_lacks_work(replay->trace, 0)) {
        replay_assume(
            replay, "The trace lacks some records or their times. That work may take up all that is saved.");
        doubt = 1;
    }
    if (graph->partial) {
        replay_assume(replay, "%s operation%s may have waited for more than the trace shows.",
                      units_count(graph->partial).text, units_plural(graph->partial));
        doubt += (double)graph->partial / ops;
    }
    if (graph->unmodelled)
        replay_assume(replay,
                      "%s event%s could not be modelled, for lack of an end or of a cause that comes first. "
                      "Their delays stay as recorded.",
                      units_count(graph->unmodelled).text, units_plural(graph->unmodelled));
    /* The longer a rank spends in collectives, the likelier it is that it only waits for another. */
    const struct loop *loop = steps_main_loop(replay->loops);
    double communication = loop ? (double)loop->median->time_ns[GPU_COMMUNICATION] /
                                      (double)MAX(step_duration_ns(loop->median), 1)
                                : 0;
    communication = MAX(communication, (double)bottleneck_communication_ns(replay->trace, &replay->recorded) /
                                           (double)MAX(replay->recorded.length_ns, 1));
    communication *= communication > 0 ? unmatched_share(replay) : 0;
    if (communication > 0)
        replay_assume(replay,
                      "Every rank gains as much. Where one does not, the others wait in their collectives "
                      "and nothing is saved.");
    doubt += communication * 100 / COMMUNICATION_BOUND_PERCENT;
    delayed_ns = (double)replay->recorded.time_ns[SHARE_UNEXPLAINED];
    if (delayed_ns * 100 >= (double)replay->recorded.length_ns && delayed_ns > 0)
        replay_assume(replay, "%.0f%% of the critical path has no known cause, and stays as a delay.",
                      100 * delayed_ns / (double)replay->recorded.length_ns);
    return MIN(doubt + (double)graph->unmodelled / ops, 1);
}

static void state_recorder_cost(struct replay *replay, const struct prediction *prediction)
{
    const struct bottleneck *before = &replay->recorded, *after = &prediction->bottleneck;
    int64_t each_ns =
        order_is_imported(explainer_order(replay->explainer)) ? FOREIGN_LAUNCH_COST_NS : OWN_LAUNCH_COST_NS;
    int64_t saved_ns = before->length_ns - after->length_ns,
            cost_ns = (before->launches - after->launches) * each_ns;
    if (saved_ns > before->length_ns / 100 && cost_ns / NOTABLE_RECORDER_PERCENT >= saved_ns / 100)
        replay_assume(replay,
                      "This is the job as recorded. Part of the saving is the recorder's own cost, of up to "
                      "%s for each of %s launches%s, which an ordinary run does not pay.",
                      units_duration(each_ns).text,
                      units_count((before->launches - after->launches) / MAX(prediction->steps, 1)).text,
                      prediction->steps ? " a step" : "");
}

/* `outlooks` are a figure's three values. The range takes in those, the noise, and the doubt about the
 * saving. */
static void set_range(const struct replay *replay, const int64_t outlooks[OUTLOOK_COUNT], int64_t before_ns,
                      double noise_ns, double host_share, double doubt, double unexplained, int64_t *low_ns,
                      int64_t *high_ns)
{
    double saved_ns = (double)(before_ns - outlooks[OUTLOOK_LIKELY]);
    noise_ns += fabs(saved_ns) * replay->error_percent / 100;
    /* More of the sampled time could not save more than the host's time that is left. */
    double sampled_ns = fabs(saved_ns) * replay->sample_error;
    double further_ns = MIN(sampled_ns, host_share * (double)outlooks[OUTLOOK_LIKELY]);
    double lost_ns = MIN(fabs(saved_ns), fabs(saved_ns) * doubt + unexplained * (double)before_ns);
    int64_t least_ns = MIN(outlooks[OUTLOOK_LIKELY], MIN(outlooks[OUTLOOK_BEST], outlooks[OUTLOOK_WORST]));
    int64_t most_ns = MAX(outlooks[OUTLOOK_LIKELY], MAX(outlooks[OUTLOOK_BEST], outlooks[OUTLOOK_WORST]));
    *low_ns = MAX(least_ns - (int64_t)(noise_ns + further_ns + (saved_ns < 0 ? lost_ns : 0)), 0);
    *high_ns = most_ns + (int64_t)(noise_ns + sampled_ns + (saved_ns > 0 ? lost_ns : 0));
}

/* A sample stands for all the time in which the GPU worked. */
static int64_t whole_ns(const struct replay *replay, int64_t before_ns, const struct timing *before,
                        const struct timing *after)
{
    if (!replay->sampled || before->mean_ns <= 0)
        return before_ns + after->span_ns - before->span_ns;
    struct extent gpu = trace_gpu_extent(replay->trace);
    const struct loop *loop = steps_main_loop(replay->loops);
    int64_t looping_ns = loop->sampled ? gpu.end_ns - gpu.start_ns
                                       : vec_last(&loop->steps)->end_ns - loop->steps.items->start_ns;
    return before_ns + scaled_ns(looping_ns, (double)after->mean_ns / (double)before->mean_ns - 1);
}

static int64_t step_by_mean_ns(const struct timing *before, const struct timing *after)
{
    return MAX(before->step_ns + after->steady_mean_ns - before->steady_mean_ns, 0);
}

/* Where samples are few, a step has all of a sample's time or none, and only the mean is right. */
static int64_t usual_step_ns(const struct replay *replay, const struct timing *before,
                             const struct timing *after)
{
    return before->steps && replay->sample_error > 0
               ? scaled_ns(before->step_ns,
                           (double)after->steady_mean_ns / (double)MAX(before->steady_mean_ns, 1))
               : after->step_ns;
}

/* The median overstates a saving if many steps never paid that cost, or if a host that runs far ahead only
 * puts a stall off. A few steps that stay long are otherwise no sign of it: they may only lack a sample or a
 * match. */
static int64_t likely_step_ns(struct replay *replay, const struct timing *before, const struct timing *after)
{
    if (!before->steps || replay->sample_error > 0)
        return usual_step_ns(replay, before, after);
    int64_t by_mean_ns = step_by_mean_ns(before, after),
            most_ns = before->step_ns / 100 * UNEVEN_STEPS_PERCENT;
    int64_t by_capped_ns = before->step_ns + after->capped_mean_ns - before->capped_mean_ns;
    bool is_put_off = replay->runs_ahead && by_mean_ns - after->step_ns > most_ns;
    bool is_paid_by_some =
        MIN(by_mean_ns, by_capped_ns) - after->step_ns >
        CLAMP((before->step_ns - after->step_ns) / 5, before->step_ns / 100 * NOTABLE_PERCENT, most_ns);
    if (!is_put_off && !is_paid_by_some)
        return after->step_ns;
    replay_assume(replay, "Some steps gain far less than the rest, so the saving is their mean.");
    return by_mean_ns;
}

bool replay_predict(struct replay *replay, const change_list *changes, bool with_range,
                    struct prediction *out, struct error *error)
{
    if (!replay->recorded.length_ns)
        time_recording(replay);
    struct timing before = replay->recorded_timing, after[OUTLOOK_COUNT], *likely = &after[OUTLOOK_LIKELY];
    prediction_free(out);
    replay->assumptions = NULL;
    if (with_range) {
        run(replay, changes, OUTLOOK_BEST, &after[OUTLOOK_BEST], error);
        run(replay, changes, OUTLOOK_WORST, &after[OUTLOOK_WORST], error);
    }
    replay->assumptions = &out->assumptions;
    if (!run(replay, changes, OUTLOOK_LIKELY, likely, error))
        return false;
    if (likely->span_ns >= TIME_LIMIT_NS / 2 && likely->span_ns > before.span_ns)
        return error_set(error,
                         "the job would outlast the times that a trace can hold; use a factor nearer to 1");
    int64_t start_ns, end_ns;
    path_span_of_trace(replay->trace, &start_ns, &end_ns);
    out->before_ns = replay->sampled ? end_ns - start_ns : before.span_ns;
    out->after_ns = whole_ns(replay, out->before_ns, &before, likely);
    out->gpu_before_ns = before.gpu_span_ns;
    out->gpu_after_ns = likely->gpu_span_ns;
    out->step_before_ns = before.step_ns;
    out->step_after_ns = likely_step_ns(replay, &before, likely);
    out->mean_before_ns = before.mean_ns;
    out->mean_after_ns = likely->mean_ns;
    out->steps = before.steps;
    out->step_after_low_ns = out->step_after_high_ns = out->after_low_ns = out->after_high_ns = UNKNOWN;
    bottleneck_find(replay, &out->bottleneck);
    state_recorder_cost(replay, out);
    double doubt = state_doubts(replay);
    if (replay->sampled)
        replay_assume(replay, "The %s steps that were replayed stand for the whole run.",
                      units_count((int64_t)replay->steps.count).text);
    if (!with_range)
        return true;
    double unexplained =
        (double)replay->recorded.time_ns[SHARE_UNEXPLAINED] / (double)MAX(replay->recorded.length_ns, 1);
    double host_share =
        (double)out->bottleneck.time_ns[SHARE_HOST] / (double)MAX(out->bottleneck.length_ns, 1);
    double host_noise = host_share * HOST_NOISE_PERCENT / 100;
    int64_t wholes[OUTLOOK_COUNT], steps[OUTLOOK_COUNT];
    for (int i = 0; i < OUTLOOK_COUNT; i++) {
        wholes[i] = whole_ns(replay, out->before_ns, &before, &after[i]);
        steps[i] = usual_step_ns(replay, &before, &after[i]);
    }
    set_range(replay, wholes, out->before_ns, host_noise * (double)likely->gpu_span_ns, host_share, doubt,
              unexplained, &out->after_low_ns, &out->after_high_ns);
    if (!before.steps)
        return true;
    set_range(replay, steps, before.step_ns, 2 * likely->step_error_ns + host_noise * (double)likely->step_ns,
              host_share, doubt, unexplained, &out->step_after_low_ns, &out->step_after_high_ns);
    /* Where predicted steps differ widely, as when a backlog drains or a thread keeps its own time, so may
     * the truth. */
    int64_t by_mean_ns = step_by_mean_ns(&before, likely);
    out->step_after_low_ns = MIN(out->step_after_low_ns, by_mean_ns);
    out->step_after_high_ns = MAX(out->step_after_high_ns, by_mean_ns);
    return true;
}

void prediction_free(struct prediction *prediction)
{
    strings_free(&prediction->assumptions);
    vec_free(&prediction->bottleneck.work);
    *prediction = (struct prediction){0};
}
