/* Takes waiting back to its origin.
 *
 *     rank 0  [ slow work       ][A]
 *     rank 1  [work][ waits ....][A][work ][B]
 *     rank 2  [work][work][ waits ........][B]
 *
 * Rank 2 waits for rank 1. Since the two were last level, rank 1 has waited longer than rank 2 has, and that
 * much of rank 2's wait is passed on to those whom rank 1 waited for. Only the rest is rank 1's doing. A wait
 * that a rank spent computing did not make it late, and excuses nothing. */
#include "explain/ranks/ledger.h"

#include "explain/work/busy.h"

#include <math.h>

/* How far back a rank's kernels are searched for its last meeting with another. */
#define MOST_MEETINGS_READ 64

struct blamer {
    struct ranks *ranks;
    const struct collectives *all;
    struct ledgers *ledgers; /* by participant */
    struct map memberships;  /* by group and participant */
};

struct dated_wait {
    int64_t end_ns, kernel, place, exposed_ns;
};

typedef VEC(struct dated_wait) dated_wait_list;

static bool has_participant(const struct blamer *blamer, const struct collective *collective,
                            int32_t participant)
{
    if (collective->count > 2)
        return map_find(&blamer->memberships, collective->group, participant) != NULL;
    return collective_kernel(blamer->all, collective, 0)->participant == participant ||
           collective_kernel(blamer->all, collective, collective->count - 1)->participant == participant;
}

/* When the two kernels' ranks were last level: in a collective that neither could leave without the other. */
static int64_t last_level_ns(const struct blamer *blamer, const struct nccl_kernel *late,
                             const struct nccl_kernel *early, const struct collective *collective)
{
    const struct collectives *all = blamer->all;
    const struct nccl_kernel *first =
        &all->kernels.items[all->participants.items[late->participant].first_kernel];
    int64_t met_ns = blamer->ranks->level_since_ns[collective - all->list.items];
    for (int64_t back = 1; back <= MIN(late - first, MOST_MEETINGS_READ) && late[-back].end_ns > met_ns;
         back++) {
        const struct member *member = &all->members.items[late[-back].first_member];
        const struct collective *other =
            member->collective == NOBODY ? NULL : &all->list.items[member->collective];
        if (!other || other->match != MATCH_WHOLE || !blamer->ranks->levels[member->collective] ||
            !has_participant(blamer, other, early->participant))
            continue;
        int64_t release_ns = ranks_release_ns(blamer->ranks, other);
        if (release_ns <= early->start_ns && collective_kernel(all, other, 0)->end_ns >= release_ns)
            return MAX(met_ns, release_ns);
    }
    return met_ns;
}

/* `cost_ns` is the kernel's wait, and all that was passed on to it. */
static void pass_blame(struct blamer *blamer, int64_t index, double cost_ns)
{
    const struct collectives *all = blamer->all;
    const struct arrival *arrival = &blamer->ranks->arrivals[index];
    const struct nccl_kernel *early = &all->kernels.items[index],
                             *late = &all->kernels.items[arrival->awaited];
    int64_t since_ns = last_level_ns(blamer, late, early, &all->list.items[arrival->collective]);
    int64_t its_ns = ledger_waited_ns(blamer->ledgers, late, since_ns);
    int64_t excess_ns =
        CLAMP(its_ns - ledger_waited_ns(blamer->ledgers, early, since_ns), 0, arrival->wait_ns);
    double passed_ns = cost_ns * (double)excess_ns / (double)arrival->wait_ns;
    int64_t *caused_ns = &blamer->ranks->arrivals[arrival->awaited].caused_ns;
    if (*caused_ns != UNKNOWN)
        *caused_ns = saturating_add(*caused_ns, llround(MIN(cost_ns - passed_ns, (double)TIME_LIMIT_NS)));
    if (!excess_ns)
        return;
    ledger *waits = &blamer->ledgers[late->participant].waits;
    size_t first = ledger_count_until(waits, since_ns), end = ledger_count_until(waits, late->start_ns - 1);
    waits->items[end - 1].passed += passed_ns / (double)its_ns;
    if (first)
        waits->items[first - 1].passed -= passed_ns / (double)its_ns;
}

/* Fills the ledgers. All of a kernel that was not matched may have been waiting. */
static void enter_waits(struct blamer *blamer, dated_wait_list *waits)
{
    const struct collectives *all = blamer->all;
    vec_each (kernel, &all->kernels) {
        int64_t wait_ns = blamer->ranks->arrivals[kernel - all->kernels.items].wait_ns;
        if (kernel->timed && wait_ns)
            vec_push(waits,
                     (struct dated_wait){wait_ns == UNKNOWN ? kernel->end_ns : kernel->start_ns + wait_ns,
                                         kernel - all->kernels.items, 0, 0});
    }
    vec_sort_by(waits, RISING(end_ns), RISING(kernel));
    vec_each (wait, waits) {
        const struct nccl_kernel *kernel = &all->kernels.items[wait->kernel];
        struct ledgers *own = &blamer->ledgers[kernel->participant];
        wait->place = (int64_t)own->waits.count;
        wait->exposed_ns = ledger_sum_ns(&own->exposed, kernel->start_ns, wait->end_ns);
        ledger_add(&own->waits, wait->end_ns, wait->exposed_ns);
    }
}

/* Blame only ever moves to earlier waits, so one pass from the last to the first settles it. */
void ranks_blame(struct ranks *ranks, struct ledgers *ledgers)
{
    const struct collectives *all = &ranks->all;
    struct blamer blamer = {ranks, all, ledgers, {0}};
    dated_wait_list order = {0};
    vec_each (group, &all->groups)
        vec_each (participant, &group->participants)
            map_slot(&blamer.memberships, group - all->groups.items, *participant);
    enter_waits(&blamer, &order);
    double *passed = xcalloc(all->participants.count + 1, sizeof *passed);
    for (size_t i = order.count; i-- > 0;) {
        const struct dated_wait *wait = &order.items[i];
        int32_t participant = all->kernels.items[wait->kernel].participant;
        int64_t wait_ns = ranks->arrivals[wait->kernel].wait_ns;
        passed[participant] += ledgers[participant].waits.items[wait->place].passed;
        if (wait_ns != UNKNOWN)
            pass_blame(&blamer, wait->kernel,
                       (double)wait_ns + (double)wait->exposed_ns * MAX(passed[participant], 0));
    }
    free(passed);
    vec_free(&order);
    map_free(&blamer.memberships);
}
