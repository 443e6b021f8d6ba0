/* Each collective, matched across its ranks, in the order of time. */
#include "explain/reports/nccl_scope.h"
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"

#include <string.h>

struct collective_row {
    int64_t start_ns, bytes, ranks, last_rank, wait_ns, transfer_ns, last_id;
    const char *match;
    char group[];
};

struct dated_collective {
    int64_t start_ns, index;
};

static const char *match_name(const struct collective *collective)
{
    static const char *const names[] = {"exact", "lacks ranks", "unfinished", "ambiguous", "contradicted"};
    return collective->match == MATCH_WHOLE && collective->inferred ? "inferred" : names[collective->match];
}

static bool is_in_scope(const bool *chosen, const struct collectives *all,
                        const struct collective *collective)
{
    for (int32_t seat = 0; seat < collective->count; seat++)
        if (chosen[collective_member(all, collective, seat)->kernel])
            return true;
    return false;
}

/* The wait is the longest of any rank. The transfer runs from the last rank's start to the last end. */
static void add_row(struct grouping *grouping, const struct ranks *ranks, const struct collective *collective)
{
    const struct collectives *all = &ranks->all;
    const struct member *last = collective_member(all, collective, collective->count - 1);
    const struct nccl_kernel *first = collective_kernel(all, collective, 0);
    const char *group = all->groups.items[collective->group].name;
    struct collective_row *row = xcalloc(1, sizeof *row + strlen(group) + 1);
    *row = (struct collective_row){first->timed ? first->start_ns : UNKNOWN,
                                   last->bytes,
                                   collective->count,
                                   UNKNOWN,
                                   UNKNOWN,
                                   UNKNOWN,
                                   UNKNOWN,
                                   match_name(collective)};
    memcpy(row->group, group, strlen(group) + 1);
    for (int32_t seat = 0; collective->match == MATCH_WHOLE && seat < collective->count; seat++) {
        const struct nccl_kernel *kernel = collective_kernel(all, collective, seat);
        int64_t release_ns = ranks_release_ns(ranks, collective);
        row->wait_ns = MAX(row->wait_ns, MIN(ranks->arrivals[kernel - all->kernels.items].wait_ns,
                                             release_ns - kernel->start_ns));
        row->transfer_ns = MAX(row->transfer_ns, kernel->end_ns - release_ns);
        row->last_rank = ranks_participant(ranks, last->kernel)->rank;
        row->last_id = kernel->id;
    }
    char *name = xstrdup(operation_name(last->operation));
    vec_push(&grouping->groups, (struct group){.row = {name, name, .own = row}, .count = row->ranks});
    grouping_add(grouping, vec_last(&grouping->groups),
                 &(struct event){all->kernels.items[last->kernel].id, .category = CATEGORY_KERNEL},
                 MAX(row->wait_ns, 0) + MAX(row->transfer_ns, 0));
}

static bool finish(struct grouping *grouping)
{
    const struct ranks *ranks = explainer_ranks(grouping->explainer);
    bool *chosen = nccl_in_scope(grouping->selection, ranks);
    VEC(struct dated_collective) order = {0};
    vec_each (collective, &ranks->all.list) {
        const struct nccl_kernel *first = collective_kernel(&ranks->all, collective, 0);
        if (is_in_scope(chosen, &ranks->all, collective))
            vec_push(&order, (struct dated_collective){first->timed ? first->start_ns : INT64_MAX,
                                                       collective - ranks->all.list.items});
    }
    vec_sort_by(&order, RISING(start_ns), RISING(index));
    vec_each (next, &order)
        add_row(grouping, ranks, &ranks->all.list.items[next->index]);
    grouping->caveat = ranks_caveat(ranks, grouping->trace);
    vec_free(&order);
    free(chosen);
    return true;
}

static const struct column COLUMNS[] = {{"start_ns", "Start", COLUMN_TIME},
                                        {"name", "Name", COLUMN_PLAIN},
                                        {"bytes", "Size", COLUMN_BYTES},
                                        {"ranks", "Ranks", COLUMN_COUNT},
                                        {"last_rank", "Last", COLUMN_NUMBER},
                                        {"wait_ns", "Wait", COLUMN_DURATION},
                                        {"transfer_ns", "Transfer", COLUMN_DURATION},
                                        {"match", "Match", COLUMN_PLAIN},
                                        {"group", "Group", COLUMN_NAME},
                                        {"last_id", NULL, COLUMN_NUMBER},
                                        {0}};

static void fill(struct trace *trace, const struct stats_row *row, struct value *values)
{
    (void)trace;
    const struct collective_row *own = row->own;
    const struct value all[] = {value_integer(own->start_ns),    value_text(row->name),
                                value_integer(own->bytes),       value_integer(own->ranks),
                                value_integer(own->last_rank),   value_integer(own->wait_ns),
                                value_integer(own->transfer_ns), value_text(own->match),
                                value_text(own->group),          value_integer(own->last_id)};
    memcpy(values, all, sizeof all);
}

const struct report report_collectives = {"collectives", .figures = FIGURES_NONE, .finish = finish,
                                          .columns = COLUMNS, .fill = fill};
