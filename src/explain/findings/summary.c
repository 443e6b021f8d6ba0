/* What a trace shows as a whole, and what it cannot show. */
#include "db/windows.h"
#include "explain/captions/phrases.h"
#include "explain/findings/analysis.h"

static void describe_step(struct buffer *text, const struct analysis *analysis)
{
    static const char *const VERBS[GPU_STATE_COUNT] = {"computes", "communicates", "copies", "is idle"};
    const struct step *median = analysis->loop->median;
    const struct process *process = trace_process(analysis->trace, analysis->loop->process);
    buffer_puts(text, " In a step");
    if (analysis->loops.count > 1)
        buffer_printf(text, " of %s", process_title(process).text);
    buffer_puts(text, " the GPU");
    int said = 0;
    for (int state = 0; state < GPU_STATE_COUNT; state++)
        if (state == GPU_IDLE || median->time_ns[state] * 100 >= step_duration_ns(median))
            buffer_printf(text, "%s %s for %s",
                          !said++             ? ""
                          : state == GPU_IDLE ? " and"
                                              : ",",
                          state == GPU_IDLE && analysis->loop->may_lack_work ? "has no recorded work"
                                                                             : VERBS[state],
                          units_duration(median->time_ns[state]).text);
    buffer_puts(text, ".");
}

static void describe_loop(struct buffer *text, const struct analysis *analysis)
{
    const struct loop *loop = analysis->loop;
    int64_t step_ns = step_duration_ns(loop->median);
    buffer_printf(text, "%s %sstep%s of %s", units_count(loop->steady_count).text,
                  loop->steps.count > 1 ? "steady " : "", units_plural(loop->steady_count),
                  units_duration(step_ns).text);
    if (loop->start_up_ns > step_ns)
        buffer_printf(text, ", after %s of start-up", units_duration(loop->start_up_ns).text);
    buffer_puts(text, ".");
    describe_step(text, analysis);
    if (loop->may_be_layers || loop->has_rivals)
        buffer_printf(text, " %s", loop->nesting);
    if (!steps_describe_mean(loop, text))
        return;
    const struct step *longest = loop->median;
    vec_each (step, &loop->steps)
        if (step->phase == STEP_OUTLIER && step_duration_ns(step) > step_duration_ns(longest))
            longest = step;
    if (longest->why && steps_mean_ns(loop) > 2 * step_ns)
        buffer_printf(text,
                      " Outliers take most of the time (the longest: %s), and the critical path leaves them "
                      "out. `cutline steps` lists them.",
                      longest->why);
    else
        buffer_puts(text, " `cutline steps` says why.");
}

static void describe_busy_time(struct buffer *text, const struct analysis *analysis)
{
    struct extent gpu = trace_gpu_extent(analysis->trace);
    bool lacks_work = trace_has_notice(analysis->trace, NOTICE_DROPPED, 0) &&
                      analysis->busy_ns >= analysis->span_ns / 100 &&
                      analysis->busy_ns <= analysis->span_ns / 100 * 99;
    struct phrase busy = phrase_format("%s%s", lacks_work ? "at least " : "",
                                       phrase_share(analysis->busy_ns, analysis->span_ns).text);
    if (!analysis->gpus)
        buffer_printf(text, "%s holds no timed GPU work.",
                      gpu.count ? "That part of the trace" : "The trace");
    else if (analysis->gpus == 1)
        buffer_printf(
            text, "No steps were found. The GPU was busy for %s of the %s from its first work to its last.",
            busy.text, units_duration(analysis->span_ns).text);
    else
        buffer_printf(
            text,
            "No steps were found. GPU work spans %s. Each process kept each of its GPUs busy for %s of the "
            "time on average.",
            units_duration(MIN(gpu.end_ns, analysis->to_ns) - MAX(gpu.start_ns, analysis->from_ns)).text,
            busy.text);
}

static void describe_blind_spots(struct buffer *text, const struct analysis *analysis)
{
    static const struct {
        enum notice_kind kind;
        const char *consequence;
    } BLIND_SPOTS[] = {
        {NOTICE_GPU_NOT_TRACED, "Without records of the GPU's work, waits and idle time are unknown."},
        {NOTICE_API_NOT_TRACED, "Calls were not traced, so what the host did is unknown."},
        {NOTICE_CLOCK_SKEW,
         "The host and GPU clocks disagree, so waits and the causes of idle time are unknown."},
        {NOTICE_DROPPED, "Records were lost, so idle time is unknown and some waits may be missed."},
        {NOTICE_UNTIMED, "Some work has no times, and is left out."},
        {NOTICE_PREDICTED, "This is a prediction, and its times were never measured."},
        {NOTICE_INCOMPLETE, "The trace is incomplete."},
    };
    for (size_t i = 0; i < COUNT_OF(BLIND_SPOTS); i++)
        if (trace_has_notice(analysis->trace, BLIND_SPOTS[i].kind, 0))
            buffer_printf(text, " %s", BLIND_SPOTS[i].consequence);
    if (analysis->unseen_ns > analysis->span_ns / 100)
        buffer_printf(text,
                      " It may have been busier: %s without work lies where the trace may lack records.",
                      units_duration(analysis->unseen_ns).text);
    int64_t idle_ns = analysis->span_ns - analysis->busy_ns + analysis->lead_in_ns;
    if (analysis->loop && analysis->unexplained_ns > analysis->steady_ns / 100)
        buffer_printf(text, " In an average step, %s of idle time has no known cause.",
                      units_duration(analysis->unexplained_ns / MAX(analysis->steps, 1)).text);
    if (!analysis->loop && analysis->unexplained_ns > analysis->span_ns / 100)
        buffer_printf(
            text, " Of the %s without GPU work%s, %s is explained, and %s is not.",
            units_duration(idle_ns).text, analysis->lead_in_ns ? " (counted from the first launch)" : "",
            phrase_share(MAX(idle_ns - analysis->unexplained_ns - analysis->unseen_ns, 0), idle_ns).text,
            units_duration(analysis->unexplained_ns + analysis->unseen_ns).text);
}

const struct finding *summary_start_up_in_span(const struct analysis *analysis)
{
    vec_each (finding, &analysis->findings->list)
        if (!analysis->loop && finding->start_up && finding->gpu_lost_ns > analysis->span_ns / 2)
            return finding;
    return NULL;
}

static char *describe_start_up(const struct analysis *analysis)
{
    const struct finding *largest = NULL;
    vec_each (finding, &analysis->findings->list)
        if (finding->start_up && (!largest || finding->lost_ns > largest->lost_ns))
            largest = finding;
    if (!largest)
        return NULL;
    const char *when =
        trace_has_windows(analysis->trace, 0) ? "outside the steady steps" : "of start-up, warm-up or ending";
    return xasprintf("The largest loss %s, %s%s: %s%s.", when, units_duration(largest->lost_ns).text,
                     analysis->loops.count > 1 ? " over all processes" : "", largest->title,
                     largest->inferred ? " (likely)" : "");
}

void summary_write(struct analysis *analysis)
{
    struct findings *findings = analysis->findings;
    struct buffer text = {0};
    if (trace_has_notice(analysis->trace, NOTICE_DISTORTED, 0))
        buffer_puts(&text, "The profiler serialised or replayed kernels, so the times here are not those of "
                           "a normal run, and were not searched for losses.");
    else if (analysis->loop)
        describe_loop(&text, analysis);
    else
        describe_busy_time(&text, analysis);
    const struct finding *start_up = summary_start_up_in_span(analysis);
    if (start_up)
        buffer_printf(&text,
                      " Most of that is start-up, %s of it in one place: %s%s. Record for longer to see the "
                      "job itself.",
                      units_duration(start_up->gpu_lost_ns).text, start_up->title,
                      start_up->inferred ? " (likely)" : "");
    if (analysis->is_last_window)
        buffer_printf(&text, " This is the last of several windows, from %s; `cutline steps` compares them.",
                      units_time(analysis->replayed.from_ns).text);
    if (analysis->sampled)
        buffer_printf(&text, " This is from a sample, from %s to %s; --from and --to choose another.",
                      units_time(analysis->from_ns).text, units_time(analysis->to_ns).text);
    describe_blind_spots(&text, analysis);
    if (analysis->unpredicted && findings->list.count)
        buffer_printf(&text, " No savings are given, since %s.", analysis->unpredicted);
    if (!findings->list.count || findings->list.items->start_up)
        buffer_puts(&text, findings->list.count ? " Only start-up was found."
                                                : " Nothing was found in what it does show.");
    findings->summary = buffer_take(&text);
    findings->start_up = describe_start_up(analysis);
}
