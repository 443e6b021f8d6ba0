/* Says what limits a job in which no remedy is worthwhile, from its critical path. */
#include "explain/captions/phrases.h"
#include "explain/findings/savings.h"

enum {
    NAMES_GIVEN = 3
};

static void describe_work(struct buffer *text, struct trace *trace, const struct bottleneck *path)
{
    size_t count = 1;
    while (count < MIN(path->work.count, NAMES_GIVEN) &&
           path->work.items[count].time_ns >= path->length_ns / 100)
        count++;
    buffer_puts(text, " Of the critical path,");
    for (size_t i = 0; i < count; i++)
        buffer_printf(text, "%s %s%s %s",
                      !i              ? ""
                      : i + 1 < count ? ","
                                      : " and",
                      phrase_name(trace, path->work.items[i].name).text, i ? "" : " takes",
                      phrase_share(path->work.items[i].time_ns, path->length_ns).text);
    buffer_puts(text, ".");
}

/* No remedy promises a factor, so this is an illustration and not the finding's saving. */
static void illustrate(struct buffer *text, struct analysis *analysis, struct replay *replay,
                       struct finding *finding, const char *target, const char *what)
{
    cause_replay(finding->row, target, &finding->whatif);
    struct saving saving = saving_of(replay, &finding->whatif, NULL, NULL);
    if (saving.ns == UNKNOWN)
        strings_free(&finding->whatif);
    else
        buffer_printf(text, " Twice as fast, %s would save %s%s (%.0f%%).", what,
                      units_duration(saving.ns).text, analysis->loop ? " a step" : "", saving.share * 100);
}

void bound_add(struct analysis *analysis, struct replay *replay)
{
    struct bottleneck path = {0};
    saving_of(replay, &(string_list){0}, NULL, &path);
    int64_t gpu_ns = path.time_ns[SHARE_KERNEL] + path.time_ns[SHARE_COPY] + path.time_ns[SHARE_LATENCY];
    bool on_gpu = gpu_ns >= path.length_ns / 100 * BOUND_PERCENT;
    if (!path.work.count || gpu_ns + path.time_ns[SHARE_HOST] < path.length_ns / 100 * BOUND_PERCENT) {
        vec_free(&path.work);
        return;
    }
    const struct path_part *most = path.work.items;
    struct event example, call;
    bool launched = on_gpu && events_get(analysis->trace, most->example, &example) &&
                    events_call_of(analysis->trace, &example, &call);
    enum cause cause = !on_gpu                                                         ? CAUSE_HOST_BOUND
                       : path_share_of_op((enum category)most->category) == SHARE_COPY ? CAUSE_COPY_BOUND
                       : launched && gpu_state_of(analysis->trace, &example) == GPU_COMMUNICATION
                           ? CAUSE_COMMUNICATION_BOUND
                           : CAUSE_GPU_BOUND;
    struct finding *finding =
        analysis_add(analysis, cause, phrase_name(analysis->trace, most->name).text, launched ? &call : NULL);
    struct buffer text = {0};
    buffer_printf(&text, "No remedy that was tried saves %d%%.", WORTHWHILE_PERCENT);
    if (on_gpu) {
        describe_work(&text, analysis->trace, &path);
        illustrate(&text, analysis, replay, finding, trace_name(analysis->trace, most->name),
                   path.work.count > 1 ? "the first" : "it");
    } else {
        buffer_printf(&text, " The host's code and calls take %s of the critical path.",
                      phrase_share(path.time_ns[SHARE_HOST], path.length_ns).text);
        illustrate(&text, analysis, replay, finding, "host", "they");
    }
    finding->text = buffer_take(&text);
    finding->example = most->example;
    finding->count = 1;
    vec_free(&path.work);
}

/* What limits a job is known only once every remedy was tried, so there is nothing to look for beforehand. */
bool find_after_ranking(struct analysis *analysis)
{
    (void)analysis;
    return true;
}
