/* Says what limits a job in which no remedy is worthwhile, from its critical path. */
#include "base/text.h"
#include "explain/captions/phrases.h"
#include "explain/findings/savings.h"

static void describe_work(struct buffer *text, struct trace *trace, const struct bottleneck *path)
{
    size_t count = bottleneck_names_given(path);
    buffer_puts(text, " Of the critical path, ");
    for (size_t i = 0; i < count; i++)
        buffer_printf(text, "%s%s%s %s", text_list_separator(i, count),
                      phrase_name(trace, path->work.items[i].name).text, i ? "" : " takes",
                      phrase_share(path->work.items[i].time_ns, path->length_ns).text);
    buffer_puts(text, ".");
}

/* No remedy promises a factor, so this is an illustration and not the finding's saving. */
static void illustrate(struct buffer *text, struct replay *replay, struct finding *finding,
                       const char *target, const char *what, struct bottleneck *afterwards)
{
    cause_replay(finding->row, target, &finding->whatif);
    struct saving saving = saving_of(replay, &finding->whatif, NULL, afterwards);
    if (saving.ns == UNKNOWN)
        strings_free(&finding->whatif);
    else
        buffer_printf(text, " Twice as fast, %s would save %s%s (%.0f%%).", what,
                      units_duration(saving.ns).text, replay_has_steps(replay) ? " a step" : "",
                      saving.share * 100);
}

/* Work that ran beside the first, off the path, may cap what it can gain. */
static void describe_rival(struct buffer *text, struct trace *trace, const struct bottleneck *path,
                           const struct bottleneck *afterwards)
{
    const struct path_part *rival = afterwards->work.items;
    int64_t before_ns = 0;
    if (!afterwards->work.count)
        return;
    vec_each (part, &path->work)
        before_ns += part->name == rival->name ? part->time_ns : 0;
    if (rival->name != path->work.items->name && rival->time_ns / 2 > before_ns)
        buffer_printf(
            text,
            " Then %s, which runs beside it, takes %s of the path, so both must get faster to gain more.",
            phrase_name(trace, rival->name).text, phrase_share(rival->time_ns, afterwards->length_ns).text);
}

/* Of the median step, or without steps of the GPU's span. */
static double idle_share(const struct analysis *analysis)
{
    const struct step *step = analysis->loop ? analysis->loop->median : NULL;
    return step ? (double)step->time_ns[GPU_IDLE] / (double)MAX(step_duration_ns(step), 1)
                : 1 - (double)analysis->busy_ns / (double)MAX(analysis->span_ns, 1);
}

static bool runs_beside_kernels(struct trace *trace, int64_t id)
{
    struct event copy;
    return events_get(trace, id, &copy) &&
           events_count(trace,
                        &(struct filter){CATEGORY_BIT(CATEGORY_KERNEL),
                                         (int32_t)trace_track(trace, copy.track)->process, .by_time = true,
                                         .from_ns = copy.start_ns, .to_ns = copy.end_ns},
                        1);
}

static bool copies_take_turns(const struct analysis *analysis)
{
    int64_t time_ns = analysis->loop ? analysis->steady_ns : analysis->span_ns;
    vec_each (finding, &analysis->findings->list)
        if (finding->row == &CAUSES[CAUSE_COPY_ENGINE_BUSY] && !finding->start_up &&
            finding->lost_ns >= time_ns / 100 * WORTHWHILE_PERCENT)
            return true;
    return false;
}

/* CAUSE_COUNT if too much of the path is unexplained. */
static enum cause cause_of(const struct analysis *analysis, const struct bottleneck *path)
{
    int64_t gpu_ns = bottleneck_gpu_ns(path), enough_ns = path->length_ns / 100 * BOUND_PERCENT;
    if (gpu_ns + path->time_ns[SHARE_HOST] < enough_ns)
        return CAUSE_COUNT;
    if (gpu_ns < enough_ns)
        return idle_share(analysis) * 100 > 100 - BOUND_PERCENT ? CAUSE_HOST_BOUND : CAUSE_EVENLY_BOUND;
    if (path_share_of_op((enum category)path->work.items->category) != SHARE_COPY)
        return CAUSE_GPU_BOUND;
    if (copies_take_turns(analysis))
        return CAUSE_COPY_ENGINE_BOUND;
    return runs_beside_kernels(analysis->trace, path->work.items->example) ? CAUSE_OVERLAPPED_COPY_BOUND
                                                                           : CAUSE_COPY_BOUND;
}

static void add_finding(struct analysis *analysis, struct replay *replay, enum cause cause,
                        const struct bottleneck *path)
{
    const struct path_part *most = path->work.items;
    struct event example, call;
    bool launched = cause != CAUSE_HOST_BOUND && events_get(analysis->trace, most->example, &example) &&
                    events_call_of(analysis->trace, &example, &call);
    struct finding *finding = analysis_add(analysis, cause, "", launched ? &call : NULL);
    struct buffer text = {0};
    struct bottleneck afterwards = {0};
    buffer_printf(&text, "No remedy that was tried saves %d%%%s.", WORTHWHILE_PERCENT,
                  analysis->loop && steps_in_phase(analysis->loop, STEP_OUTLIER) ? " of a steady step" : "");
    if (cause != CAUSE_HOST_BOUND)
        describe_work(&text, analysis->trace, path);
    if (path->time_ns[SHARE_HOST] * 100 > path->length_ns * (100 - BOUND_PERCENT))
        buffer_printf(&text, " The host's code and calls take %s of the critical path.",
                      phrase_share(path->time_ns[SHARE_HOST], path->length_ns).text);
    if (cause == CAUSE_HOST_BOUND)
        illustrate(&text, replay, finding, "host", "they", NULL);
    else if (finding->row->replay)
        illustrate(&text, replay, finding, trace_name(analysis->trace, most->name),
                   bottleneck_names_given(path) > 1 ? "the first" : "it", &afterwards);
    describe_rival(&text, analysis->trace, path, &afterwards);
    vec_free(&afterwards.work);
    finding->text = buffer_take(&text);
    finding->example = most->example;
    finding->count = 1;
}

void bound_add(struct analysis *analysis, struct replay *replay, double best)
{
    if (best * 100 >= WORTHWHILE_PERCENT || (!analysis->loop && analysis->span_ns < SHORTEST_JUDGED_SPAN_NS))
        return;
    struct bottleneck path = {0};
    saving_of(replay, &(string_list){0}, NULL, &path);
    enum cause cause = path.work.count ? cause_of(analysis, &path) : CAUSE_COUNT;
    if (cause != CAUSE_COUNT)
        add_finding(analysis, replay, cause, &path);
    vec_free(&path.work);
}

/* What limits a job is known only once every remedy was tried, so there is nothing to look for beforehand. */
bool find_after_ranking(struct analysis *analysis)
{
    (void)analysis;
    return true;
}
