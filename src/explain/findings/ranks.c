/* Finds communication that nothing hides. */
#include "explain/findings/ranks.h"

#include "explain/captions/phrases.h"
#include "explain/ranks/exposure.h"

struct steady_time rank_steady_time(const struct analysis *analysis, const struct participant *participant)
{
    struct steady_time time = analysis->loop ? analysis->steady[participant->process]
                                             : (struct steady_time){0, -TIME_LIMIT_NS, TIME_LIMIT_NS, 1};
    return (struct steady_time){0, MAX(time.start_ns, analysis->from_ns), MIN(time.end_ns, analysis->to_ns),
                                MAX(time.steps, 1)};
}

/* Steps and times are summed over the processes. These give one process's part. */
static int64_t steps_each(const struct analysis *analysis)
{
    int64_t loops = MAX((int64_t)analysis->loops.count, 1);
    return MAX((analysis->steps + loops / 2) / loops, 1);
}

int64_t rank_time_ns(const struct analysis *analysis)
{
    struct extent gpu = trace_gpu_extent(analysis->trace);
    return MAX(analysis->loop ? analysis->steady_ns / (int64_t)analysis->loops.count
                              : MIN(gpu.end_ns, analysis->to_ns) - MAX(gpu.start_ns, analysis->from_ns),
               1);
}

void rank_set_loss(const struct analysis *analysis, struct finding *finding, int64_t lost_ns)
{
    finding->lost_ns = lost_ns;
    finding->step_lost_ns = analysis->loop ? lost_ns / steps_each(analysis) : 0;
    finding->gpu_lost_ns =
        scaled_ns(lost_ns, (double)MAX(analysis->loop ? analysis->loops.count : analysis->gpus, 1));
}

static bool shares_gpu(const struct ranks *ranks, const struct participant *participant)
{
    vec_each (other, &ranks->all.participants)
        if (other != participant && other->gpu && other->gpu == participant->gpu)
            return true;
    return false;
}

/* A few ranks, spread over the job, stand for all: each costs a reading of its work. */
static void find_exposure(struct analysis *analysis, const struct ranks *ranks)
{
    size_t count = ranks->all.participants.count, read = MIN(count, MOST_RANKS_READ);
    struct rank_total *totals = ranks_totals(ranks, analysis->from_ns, analysis->to_ns), sum = {0};
    struct exposure mean = {0};
    for (size_t i = 0; i < read; i++) {
        const struct participant *participant = &ranks->all.participants.items[i * count / read];
        struct steady_time time = rank_steady_time(analysis, participant);
        struct exposure own = ranks_exposure(ranks, analysis->trace, participant, time.start_ns, time.end_ns);
        mean.communication_ns += own.communication_ns / (int64_t)read;
        mean.exposed_ns += own.exposed_ns / (int64_t)read;
        mean.transfer_ns += own.transfer_ns / (int64_t)read;
        mean.example = mean.example ? mean.example : own.example;
        sum.kernels += totals[i * count / read].kernels;
        sum.matched += totals[i * count / read].matched;
        sum.unmatched_ns += totals[i * count / read].unmatched_ns / (int64_t)read;
    }
    free(totals);
    struct event example, call;
    if (mean.transfer_ns < MAX(rank_time_ns(analysis) / 100, NEVER_LISTED_NS) ||
        !events_get(analysis->trace, mean.example, &example))
        return;
    bool is_matched = sum.matched * 2 > sum.kernels &&
                      (!ranks->all.problems.count || sum.unmatched_ns < mean.transfer_ns / 4);
    struct finding *finding =
        analysis_add(analysis, is_matched ? CAUSE_EXPOSED_TRANSFER : CAUSE_EXPOSED_COLLECTIVE, "",
                     events_call_of(analysis->trace, &example, &call) ? &call : NULL);
    int64_t each = steps_each(analysis);
    struct buffer text = {0};
    rank_set_loss(analysis, finding, mean.transfer_ns);
    buffer_printf(&text, "%s collectives ran for %s%s, of which %s had no computing beside it.",
                  analysis->loop ? "In an average step" : "In all,",
                  units_duration(mean.communication_ns / each).text, count > 1 ? " on a rank" : "",
                  units_duration(mean.exposed_ns / each).text);
    if (is_matched) {
        buffer_printf(&text,
                      " Of that, %s was transfer and not waiting. A saving is of transfers twice as fast.",
                      units_duration(mean.transfer_ns / each).text);
        cause_replay(finding->row, "", &finding->whatif);
    } else {
        buffer_puts(&text, " How much of that was waiting for other ranks is unknown.");
        if (ranks->all.problems.count && count > 1)
            buffer_printf(&text, " %s", *ranks->all.problems.items);
    }
    if (shares_gpu(ranks, ranks->all.participants.items))
        buffer_puts(&text, " These ranks take turns on one GPU, which stretches every transfer.");
    finding->text = buffer_take(&text);
    finding->count = MAX(sum.kernels / (int64_t)read, 1);
    finding->example = mean.example;
    finding->inferred = trace_lacks_work(analysis->trace, 0) || analysis->unseen_ns > analysis->span_ns / 100;
}

bool find_in_ranks(struct analysis *analysis)
{
    const struct ranks *ranks = explainer_ranks(analysis->explainer);
    if (ranks->all.participants.count) {
        find_late_ranks(analysis, ranks);
        find_exposure(analysis, ranks);
    }
    return analysis_advance(analysis);
}
