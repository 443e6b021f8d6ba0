#include "explain/ranks/ranks.h"

#include "explain/ranks/ledger.h"
#include "explain/thresholds.h"
#include "explain/work/busy.h"

#include <inttypes.h>

/* The seat of the last other member that a member needs, or NOBODY. A sender or a root may finish before the
 * others begin, and then needed none of them. */
static int32_t awaited_seat(const struct collectives *all, const struct collective *collective, int32_t seat)
{
    enum operation operation = collective_member(all, collective, seat)->operation;
    int32_t last = collective->count - 1;
    if (operation_needs_others(operation))
        return seat == last ? last - 1 : last;
    int64_t end_ns = collective_kernel(all, collective, seat)->end_ns;
    int32_t begun = (int32_t)FIRST_WHERE(i, (size_t)collective->count,
                                         collective_kernel(all, collective, (int32_t)i)->start_ns >= end_ns);
    return begun - 1 > seat ? begun - 1 : NOBODY;
}

static void find_waits(struct ranks *ranks)
{
    const struct collectives *all = &ranks->all;
    vec_each (kernel, &all->kernels)
        ranks->arrivals[kernel - all->kernels.items] = (struct arrival){0, 0, 0, NOBODY, NOBODY, NOBODY};
    vec_each (collective, &all->list)
        for (int32_t seat = 0; seat < collective->count; seat++) {
            const struct nccl_kernel *own = collective_kernel(all, collective, seat);
            struct arrival *arrival = &ranks->arrivals[own - all->kernels.items];
            if (collective->match != MATCH_WHOLE)
                *arrival = (struct arrival){UNKNOWN, UNKNOWN, UNKNOWN, NOBODY, NOBODY, NOBODY};
            int32_t awaited = arrival->wait_ns == UNKNOWN ? NOBODY : awaited_seat(all, collective, seat);
            const struct nccl_kernel *other =
                awaited == NOBODY ? NULL : collective_kernel(all, collective, awaited);
            if (!other || (arrival->awaited != NOBODY &&
                           all->kernels.items[arrival->awaited].start_ns >= other->start_ns))
                continue;
            arrival->awaited = (int32_t)(other - all->kernels.items);
            arrival->collective = (int32_t)(collective - all->list.items);
            arrival->wait_ns = CLAMP(other->start_ns, own->start_ns, own->end_ns) - own->start_ns;
        }
}

/* Whether a rank went straight on to the next collective, having done the work for that one already. */
static bool has_backlog(const struct collectives *all, const struct collective *collective)
{
    const struct collective *next = collective + 1;
    if (next == all->list.items + all->list.count || next->previous == NOBODY || next->match != MATCH_WHOLE)
        return false;
    const struct nccl_kernel *first = collective_kernel(all, next, 0);
    for (int32_t seat = 0; seat < collective->count; seat++)
        if (collective_kernel(all, collective, seat)->participant == first->participant)
            return first->start_ns - collective_kernel(all, collective, seat)->end_ns < LEAST_LEAD_NS &&
                   collective_kernel(all, next, next->count - 1)->start_ns - first->start_ns > LEAST_LEAD_NS;
    return false;
}

static void find_levels(struct ranks *ranks, const struct ledgers *ledgers)
{
    const struct collectives *all = &ranks->all;
    ranks->levels = xcalloc(all->list.count + 1, sizeof *ranks->levels);
    ranks->level_since_ns = xcalloc(all->list.count + 1, sizeof *ranks->level_since_ns);
    for (size_t i = 0; i < all->list.count; i++) {
        const struct collective *collective = &all->list.items[i];
        ranks->levels[i] = collective->previous == NOBODY || ranks->levels[collective->previous] ||
                           collective_takes_turns(all, collective) || !has_backlog(all, collective);
        for (int32_t seat = 0; collective->match == MATCH_WHOLE && seat < collective->count; seat++) {
            const struct nccl_kernel *kernel = collective_kernel(all, collective, seat);
            ranks->levels[i] &= ledger_hidden_ns(ledgers, kernel) <= (kernel->end_ns - kernel->start_ns) / 2;
        }
        ranks->level_since_ns[i] = collective->previous == NOBODY || ranks->levels[collective->previous] ||
                                           collective_takes_turns(all, collective)
                                       ? ranks_last_met_ns(ranks, collective)
                                       : ranks->level_since_ns[collective->previous];
    }
}

struct ranks *ranks_open(struct trace *trace)
{
    struct ranks *ranks = xcalloc(1, sizeof *ranks);
    collectives_read(&ranks->all, trace, 0);
    collectives_match(&ranks->all);
    ranks->arrivals = xcalloc(ranks->all.kernels.count + 1, sizeof *ranks->arrivals);
    vec_reserve(&ranks->by_id, ranks->all.kernels.count);
    vec_each (kernel, &ranks->all.kernels)
        vec_push(&ranks->by_id, (struct kernel_place){kernel->id, kernel - ranks->all.kernels.items});
    vec_sort_by(&ranks->by_id, RISING(id));
    find_waits(ranks);
    size_t count = ranks->all.participants.count;
    struct ledgers *ledgers = xcalloc(count + 1, sizeof *ledgers);
    for (size_t i = 0; count > 1 && i < count; i++)
        ranks_enter_communication(ranks, trace, &ranks->all.participants.items[i], &ledgers[i]);
    find_levels(ranks, ledgers);
    ranks_blame(ranks, ledgers);
    ranks_find_lateness(ranks, ledgers);
    for (size_t i = 0; i < count; i++) {
        vec_free(&ledgers[i].exposed);
        vec_free(&ledgers[i].hidden);
        vec_free(&ledgers[i].waits);
    }
    free(ledgers);
    return ranks;
}

void ranks_close(struct ranks *ranks)
{
    if (!ranks)
        return;
    collectives_free(&ranks->all);
    vec_free(&ranks->by_id);
    free(ranks->arrivals);
    free(ranks->levels);
    free(ranks->level_since_ns);
    free(ranks);
}

int32_t ranks_kernel(const struct ranks *ranks, int64_t id)
{
    const struct kernel_place *places = ranks->by_id.items;
    size_t at = FIRST_WHERE(i, ranks->by_id.count, places[i].id >= id);
    return at < ranks->by_id.count && places[at].id == id ? (int32_t)places[at].kernel : NOBODY;
}

void ranks_partners(const struct ranks *ranks, int64_t id, id_list *out)
{
    const struct collectives *all = &ranks->all;
    int32_t index = ranks_kernel(ranks, id);
    out->count = 0;
    if (index == NOBODY)
        return;
    const struct nccl_kernel *kernel = &all->kernels.items[index];
    vec_push(out, id);
    for (int32_t i = 0; i < kernel->member_count; i++) {
        int32_t number = all->members.items[kernel->first_member + i].collective;
        const struct collective *collective = number == NOBODY ? NULL : &all->list.items[number];
        if (!collective || collective->match >= MATCH_AMBIGUOUS)
            continue;
        for (int32_t seat = 0; seat < collective->count; seat++)
            if (collective_kernel(all, collective, seat) != kernel)
                vec_push(out, collective_kernel(all, collective, seat)->id);
    }
}

static struct rank_total *sum_up(const struct ranks *ranks, int64_t from_ns, int64_t to_ns,
                                 const bool *chosen)
{
    const struct collectives *all = &ranks->all;
    struct rank_total *totals = xcalloc(all->participants.count + 1, sizeof *totals);
    vec_each (kernel, &all->kernels) {
        const struct arrival *arrival = &ranks->arrivals[kernel - all->kernels.items];
        struct rank_total *total = &totals[kernel->participant];
        if (!kernel->timed || (chosen && !chosen[kernel - all->kernels.items]) || kernel->start_ns >= to_ns ||
            MAX(kernel->end_ns, kernel->start_ns + 1) <= from_ns)
            continue;
        total->kernels++;
        if (arrival->wait_ns == UNKNOWN) {
            total->unmatched_ns = saturating_add(total->unmatched_ns, kernel->end_ns - kernel->start_ns);
            continue;
        }
        total->matched++;
        total->waited_ns = saturating_add(total->waited_ns, arrival->wait_ns);
        total->caused_ns = saturating_add(total->caused_ns, arrival->caused_ns);
        total->late_ns = saturating_add(total->late_ns, arrival->late_ns);
    }
    for (struct rank_total *total = totals; total < totals + all->participants.count; total++)
        if (!total->matched)
            total->waited_ns = total->caused_ns = total->late_ns = UNKNOWN;
    return totals;
}

struct rank_total *ranks_totals(const struct ranks *ranks, int64_t from_ns, int64_t to_ns)
{
    return sum_up(ranks, from_ns, to_ns, NULL);
}

struct rank_total *ranks_totals_of(const struct ranks *ranks, const bool *chosen)
{
    return sum_up(ranks, INT64_MIN, INT64_MAX, chosen);
}

bool ranks_set_out_apart(const struct ranks *ranks, const struct collective *collective)
{
    return collective_takes_turns(&ranks->all, collective) ||
           ranks->level_since_ns[collective - ranks->all.list.items] < ranks_last_met_ns(ranks, collective);
}

const struct nccl_kernel *ranks_usual_kernel(const struct ranks *ranks, int32_t late)
{
    const struct collectives *all = &ranks->all;
    const struct collective *collective = &all->list.items[ranks->arrivals[late].late_in];
    const struct nccl_kernel *own = &all->kernels.items[late];
    const struct participant *usual = &all->participants.items[ranks->median];
    const struct nccl_kernel *its = &all->kernels.items[usual->first_kernel];
    if (collective->count == 2 && collective_takes_turns(all, collective) && usual->kernel_count &&
        own->participant != ranks->median)
        return &its[FIRST_WHERE(i, (size_t)usual->kernel_count - 1,
                                !its[i + 1].timed || its[i].end_ns >= own->start_ns)];
    const struct nccl_kernel *median = collective_kernel(all, collective, (collective->count - 1) / 2);
    /* A stage that falls behind may still be the first at a message. */
    return median == own ? collective_kernel(all, collective, collective->count - 1) : median;
}

int64_t ranks_last_met_ns(const struct ranks *ranks, const struct collective *collective)
{
    const struct collective *previous =
        collective->previous == NOBODY ? NULL : &ranks->all.list.items[collective->previous];
    if (previous && previous->match == MATCH_WHOLE)
        return ranks_release_ns(ranks, previous);
    int64_t end_ns = -TIME_LIMIT_NS;
    for (int32_t seat = 0; previous && seat < previous->count; seat++)
        if (collective_kernel(&ranks->all, previous, seat)->timed)
            end_ns = MAX(end_ns, collective_kernel(&ranks->all, previous, seat)->end_ns);
    return end_ns;
}

int64_t ranks_clock_offset_ns(const struct ranks *ranks, const struct trace *trace,
                              const struct participant *participant)
{
    return trace_clock_offset_ns(trace, participant->process) +
           ranks->all.clocks.items[participant->clock].offset_ns;
}

struct quantity ranks_target(const struct participant *participant)
{
    return participant->rank != UNKNOWN
               ? units_format("%" PRId64, participant->rank)
               : units_format("%" PRId64 ":%" PRId64, participant->pid, participant->device);
}

int64_t ranks_clock_error_ns(const struct ranks *ranks, const struct trace *trace,
                             const struct participant *participant)
{
    const char *merged = trace_property(trace, participant->process, PROPERTY_CLOCK_ERROR_NS);
    int64_t merged_ns = UNKNOWN;
    int64_t error_ns = collectives_stated_error_ns(&ranks->all, &ranks->all.clocks.items[participant->clock]);
    if (!trace_property(trace, participant->process, PROPERTY_CLOCK_OFFSET_NS))
        return error_ns;
    return merged && units_parse_integer(merged, &merged_ns) && error_ns != UNKNOWN ? MAX(merged_ns, error_ns)
                                                                                    : UNKNOWN;
}

char *ranks_caveat(const struct ranks *ranks, const struct trace *trace)
{
    bool is_merged = trace_property(trace, 1, PROPERTY_PART) != NULL;
    return ranks->all.problems.count && !is_merged ? xstrdup(*ranks->all.problems.items) : NULL;
}
