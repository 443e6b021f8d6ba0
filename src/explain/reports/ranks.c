/* What communication cost each rank, and how much waiting it caused. */
#include "explain/ranks/exposure.h"
#include "explain/reports/nccl_scope.h"
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"

#include <string.h>

struct rank_row {
    int64_t rank, pid, device, clock_offset_ns, clock_error_ns;
    struct rank_total total;
    struct exposure exposure;
    int64_t participant;
};

static bool finish(struct grouping *grouping)
{
    const struct ranks *ranks = explainer_ranks(grouping->explainer);
    const struct collectives *all = &ranks->all;
    const struct stats_scope *scope = grouping->selection->scope;
    bool *chosen = nccl_in_scope(grouping->selection, ranks);
    struct rank_total *totals = ranks_totals_of(ranks, chosen);
    VEC(struct rank_row) rows = {0};
    bool going = true;
    for (size_t i = 0; going && i < all->participants.count; i++) {
        const struct participant *own = &all->participants.items[i];
        if ((scope->by_pid && own->pid != scope->pid) || (scope->by_device && own->device != scope->device))
            continue;
        vec_push(&rows,
                 (struct rank_row){own->rank, own->pid, own->device,
                                   ranks_clock_offset_ns(ranks, grouping->trace, own),
                                   ranks_clock_error_ns(ranks, grouping->trace, own), totals[i],
                                   ranks_exposure_of(ranks, grouping->trace, own, chosen), (int64_t)i});
        going = progress_report(grouping->selection->progress, "reading ranks", (int64_t)i,
                                (int64_t)all->participants.count);
    }
    vec_sort_by(&rows, RISING(rank), RISING(participant));
    vec_each (row, &rows) {
        char *name = xstrdup(participant_label(&all->participants.items[row->participant]).text);
        vec_push(&grouping->groups,
                 (struct group){.row = {name, name, .own = memcpy(xcalloc(1, sizeof *row), row, sizeof *row)},
                                .count = row->total.kernels});
        grouping_add(grouping, vec_last(&grouping->groups), &(struct event){0}, MAX(row->total.late_ns, 0));
    }
    grouping->caveat = ranks_caveat(ranks, grouping->trace);
    vec_free(&rows);
    free(totals);
    free(chosen);
    return going;
}

static const struct column COLUMNS[] = {{"rank", "Rank", COLUMN_NUMBER},
                                        {"pid", "PID", COLUMN_NUMBER},
                                        {"device", NULL, COLUMN_NUMBER},
                                        {"collectives", "Count", COLUMN_COUNT},
                                        {"matched", "Matched", COLUMN_COUNT},
                                        {"communication_ns", "In NCCL", COLUMN_DURATION},
                                        {"exposed_ns", "Exposed", COLUMN_DURATION},
                                        {"waited_ns", "Waited", COLUMN_DURATION},
                                        {"caused_ns", "Caused", COLUMN_DURATION},
                                        {"late_ns", "Late", COLUMN_DURATION},
                                        {"clock_offset_ns", NULL, COLUMN_CHANGE},
                                        {"clock_error_ns", NULL, COLUMN_DURATION},
                                        {0}};

static void fill(struct trace *trace, const struct stats_row *row, struct value *values)
{
    (void)trace;
    const struct rank_row *own = row->own;
    const int64_t figures[] = {own->rank,
                               own->pid,
                               own->device,
                               own->total.kernels,
                               own->total.matched,
                               own->exposure.communication_ns,
                               own->exposure.exposed_ns,
                               own->total.waited_ns,
                               own->total.caused_ns,
                               own->total.late_ns,
                               own->clock_offset_ns,
                               own->clock_error_ns};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        values[i] = value_integer(figures[i]);
}

const struct report report_ranks = {"ranks",          .figures = FIGURES_NONE,
                                    .finish = finish, .columns = COLUMNS,
                                    .fill = fill,     .subjects = "NCCL kernels"};
