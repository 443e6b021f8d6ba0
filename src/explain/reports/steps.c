/* The steady steps of the job's main loop, and where their time goes. The scope's range marks the steps. */
#include "explain/ranks/ranks.h"
#include "explain/reports/other_loop.h"
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"

/* A row's example is the operation that closes its longest step. */
static void add(struct grouping *grouping, const char *name, const struct step *step, int64_t time_ns)
{
    grouping_add(grouping, grouping_by_text(grouping, NULL, name, name), &(struct event){.id = step->last_op},
                 time_ns);
}

/* Otherwise a late rank would read as a slow network. */
static char *say_waiting(struct grouping *grouping, const struct loop *loop)
{
    if (trace_process_count(grouping->trace) < 2 || !loop->median->time_ns[GPU_COMMUNICATION])
        return NULL;
    const struct ranks *ranks = explainer_ranks(grouping->explainer);
    struct rank_total *totals = ranks_totals(ranks, loop->median->start_ns, loop->median->end_ns);
    int64_t waited_ns = 0;
    vec_each (rank, &ranks->all.participants)
        if (rank->process == loop->process)
            waited_ns = MAX(waited_ns, totals[rank - ranks->all.participants.items].waited_ns);
    free(totals);
    return waited_ns > loop->median->time_ns[GPU_COMMUNICATION] / 2
               ? xstrdup("most of the step's communication is waiting for other ranks; `cutline explain` "
                         "tells if one is late")
               : NULL;
}

static bool finish(struct grouping *grouping)
{
    loop_list loops = {0};
    struct steps_request request = stats_steps_request(grouping->selection->scope);
    bool done = steps_find(grouping->trace, &request, grouping->selection->progress, &loops);
    const struct loop *loop = steps_main_loop(&loops);
    for (size_t i = 0; loop && i < loop->steps.count; i++) {
        const struct step *step = &loop->steps.items[i];
        if (!steps_counts(loop, step))
            continue;
        add(grouping, "step", step, step_duration_ns(step));
        for (enum gpu_state state = 0; state < GPU_STATE_COUNT; state++)
            if (state == GPU_IDLE || loop->median->time_ns[state])
                add(grouping, gpu_state_name(state), step, step->time_ns[state]);
    }
    if (loop) {
        grouping->with_outliers =
            (struct with_outliers){steps_in_phase(loop, STEP_OUTLIER), steps_mean_ns(loop)};
        free(grouping->caveat); /* of an earlier pass */
        grouping->caveat = say_waiting(grouping, loop);
        grouping->typical_step = typical_step_of(grouping->trace, loop);
    }
    grouping->sampled = loop && loop->sampled;
    steps_free(&loops);
    return done;
}

const struct report report_steps = {"steps",
                                    "Name",
                                    .is_whole_and_parts = true,
                                    .finish = finish,
                                    .measures = "time of the steady steps",
                                    .longest = "closes the step with the most"};
