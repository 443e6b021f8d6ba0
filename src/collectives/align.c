/* Recordings of different ranks begin at different calls. Where nothing numbers the calls, this finds the
 * shift between two ranks' sequences under which their kernels agree in kind, in size and in time. */
#include "collectives/internal.h"

#define PAIRS_COMPARED 48
#define SHIFTS_EACH_WAY 24
#define FEWEST_TOGETHER 4

struct pairing {
    const struct collectives *all;
    const struct strand *first, *other;
    time_list gaps;
};

/* How well one shift fits. */
struct fit {
    int64_t shift;
    bool as_dated, with_offset;   /* whether it could have happened so */
    bool breaks_off;              /* many pairs end together as dated, and others cannot belong together */
    bool is_possible;             /* with an offset of any size */
    int64_t offset_ns, spread_ns; /* of the other's ends from the first's */
    int64_t tolerance_ns;
};

bool members_agree(const struct member *a, const struct member *b)
{
    bool sizes_vary = a->operation == OPERATION_ALL_TO_ALL || a->operation == OPERATION_EXCHANGE ||
                      a->operation == OPERATION_GATHER || a->operation == OPERATION_SCATTER;
    return (a->operation == b->operation ||
            (operation_is_message(a->operation) && operation_is_message(b->operation))) &&
           (sizes_vary || a->bytes == b->bytes || a->bytes == UNKNOWN || b->bytes == UNKNOWN);
}

static const struct member *member_at(const struct collectives *all, const struct strand *strand,
                                      int64_t index)
{
    return &all->members.items[strand->members.items[index]];
}

static const struct nccl_kernel *kernel_at(const struct collectives *all, const struct strand *strand,
                                           int64_t index)
{
    return &all->kernels.items[member_at(all, strand, index)->kernel];
}

static struct fit try_shift(struct pairing *pairing, int64_t shift)
{
    const struct collectives *all = pairing->all;
    int64_t from = MAX(0, -shift), shortest_ns = INT64_MAX, low_ns = -TIME_LIMIT_NS, high_ns = TIME_LIMIT_NS;
    int64_t count =
        MIN((int64_t)pairing->other->members.count, (int64_t)pairing->first->members.count - shift) - from;
    int64_t pairs = MIN(count, PAIRS_COMPARED);
    struct fit fit = {.shift = shift};
    bool has_barriers = false;
    pairing->gaps.count = 0;
    for (int64_t pair = 0; pair < pairs; pair++) {
        int64_t i = from + pair * count / pairs;
        const struct member *own = member_at(all, pairing->other, i),
                            *its = member_at(all, pairing->first, i + shift);
        const struct nccl_kernel *b = &all->kernels.items[own->kernel], *a = &all->kernels.items[its->kernel];
        bool is_like = own->group != NOBODY || own->operation == OPERATION_EXCHANGE ||
                       a->blocks == b->blocks || !a->blocks || !b->blocks;
        if (!is_like || !members_agree(its, own))
            return fit;
        if (!a->timed || !b->timed || (has_barriers && !operation_is_barrier(own->operation)))
            continue;
        if (!has_barriers && operation_is_barrier(own->operation)) { /* only their ends must be close */
            has_barriers = true;
            pairing->gaps.count = 0;
            shortest_ns = INT64_MAX;
        }
        /* These bound how far the other's clock is ahead. */
        if (operation_needs_others(its->operation))
            low_ns = MAX(low_ns, b->start_ns - a->end_ns - CLOCK_GRAIN_NS);
        if (operation_needs_others(own->operation))
            high_ns = MIN(high_ns, b->end_ns - a->start_ns + CLOCK_GRAIN_NS);
        shortest_ns = MIN(shortest_ns, MIN(a->end_ns - a->start_ns, b->end_ns - b->start_ns));
        vec_push(&pairing->gaps, b->end_ns - a->end_ns);
    }
    if (!pairing->gaps.count)
        return fit;
    size_t together = 0;
    vec_each (gap, &pairing->gaps)
        together += llabs(*gap) <= LEAST_OFFSET_NS / 2;
    fit.offset_ns = times_centre(&pairing->gaps, &fit.spread_ns);
    fit.tolerance_ns = ends_together_ns(shortest_ns);
    /* Clocks drift, and what remains after their correction may be more than a short kernel lasts. */
    int64_t drift_ns = has_barriers && fit.spread_ns <= fit.tolerance_ns ? 2 * fit.spread_ns : 0;
    fit.as_dated = low_ns <= drift_ns && high_ns >= -drift_ns;
    fit.is_possible = low_ns - drift_ns <= high_ns + drift_ns;
    fit.breaks_off = has_barriers && !fit.is_possible && together >= FEWEST_TOGETHER &&
                     together * 3 >= pairing->gaps.count;
    fit.with_offset = fit.is_possible && llabs(fit.offset_ns) <= MOST_CLOCK_OFFSET_NS;
    return fit;
}

/* The shift that pairs a kernel from the middle of the time that both cover with the one that ends nearest.
 */
static int64_t nearest_shift(const struct pairing *pairing)
{
    const struct collectives *all = pairing->all;
    const struct strand *strands[] = {pairing->first, pairing->other};
    int64_t from_ns = INT64_MIN, to_ns = INT64_MAX, counts[2], places[2];
    for (int i = 0; i < 2; i++) {
        for (counts[i] = (int64_t)strands[i]->members.count;
             counts[i] > 1 && !kernel_at(all, strands[i], counts[i] - 1)->timed;)
            counts[i]--;
        from_ns = MAX(from_ns, kernel_at(all, strands[i], 0)->end_ns);
        to_ns = MIN(to_ns, kernel_at(all, strands[i], counts[i] - 1)->end_ns);
    }
    int64_t time_ns = from_ns / 2 + to_ns / 2;
    for (int i = 0; i < 2; i++) {
        int64_t at = (int64_t)FIRST_WHERE(j, (size_t)counts[i] - 1,
                                          kernel_at(all, strands[i], (int64_t)j)->end_ns >= time_ns);
        places[i] = at - (at && time_ns - kernel_at(all, strands[i], at - 1)->end_ns <
                                    llabs(kernel_at(all, strands[i], at)->end_ns - time_ns));
        time_ns = kernel_at(all, strands[i], places[i])->end_ns;
    }
    return places[0] - places[1];
}

static int64_t distance_ns(const struct fit *fit)
{
    return llabs(fit->offset_ns) + fit->spread_ns;
}

/* Under a wrong shift the ends differ by the steps' jitter, and under the right one hardly at all. */
static bool is_tighter(const struct fit *a, const struct fit *b)
{
    return b->spread_ns > 2 * a->spread_ns + SCATTER_BY_CHANCE_NS;
}

/* Messages that lay in buffers scatter widely under any shift, so a tighter fit says nothing of them. */
static bool is_decisive(const struct fit *a, const struct fit *b)
{
    return is_tighter(a, b) && a->spread_ns <= a->tolerance_ns;
}

/* Where a job is too regular to tell, equal counts decide, and then the wall clocks. */
static bool suits_offset_better(const struct pairing *pairing, const struct fit *a, const struct fit *b)
{
    if (!b->with_offset || is_decisive(a, b) || is_decisive(b, a))
        return !b->with_offset || a->spread_ns < b->spread_ns;
    if (pairing->first->members.count == pairing->other->members.count && (!a->shift || !b->shift))
        return !a->shift;
    return llabs(a->offset_ns) < llabs(b->offset_ns);
}

struct alignment align_strands(const struct collectives *all, const struct strand *first,
                               const struct strand *other, bool any_offset)
{
    struct pairing pairing = {all, first, other, {0}};
    int64_t nearest = nearest_shift(&pairing);
    int64_t fewer = (int64_t)MIN(first->members.count, other->members.count);
    bool is_message = operation_is_message(member_at(all, first, 0)->operation);
    /* A send may end long before its receive begins. */
    int64_t reach = any_offset || is_message ? SHIFTS_EACH_WAY : 1;
    struct fit dated = {0}, moved = {0}, rival = {0};
    bool lacks_record = false;
    for (int64_t i = 0; i <= 2 * reach + 1; i++) {
        int64_t shift = i > 2 * reach ? 0 : nearest + (i % 2 ? (i + 1) / 2 : -i / 2);
        int64_t shared =
            MIN((int64_t)other->members.count + MIN(shift, 0), (int64_t)first->members.count - MAX(shift, 0));
        struct fit fit = try_shift(&pairing, shift);
        /* A few pairs at the edges fit some offset by chance. */
        bool is_ample = 2 * shared >= fewer;
        lacks_record |= fit.breaks_off && is_ample;
        if (fit.as_dated && (is_ample || distance_ns(&fit) <= fit.tolerance_ns) &&
            (!dated.as_dated || distance_ns(&fit) < distance_ns(&dated)))
            dated = fit;
        if (dated.as_dated && !is_message && distance_ns(&dated) <= SCATTER_BY_CHANCE_NS)
            break;
        /* Unnamed kernels that keep step under a far shift as well may do so with any stream's. */
        bool is_candidate = other->group == NOBODY ? fit.is_possible : fit.with_offset;
        if (!any_offset || !is_candidate || !is_ample || (moved.with_offset && shift == moved.shift))
            continue;
        bool is_better = fit.with_offset && suits_offset_better(&pairing, &fit, &moved);
        struct fit loser = is_better ? moved : fit;
        moved = is_better ? fit : moved;
        if (loser.is_possible && (!rival.is_possible || loser.spread_ns < rival.spread_ns))
            rival = loser;
    }
    vec_free(&pairing.gaps);
    bool is_close = dated.as_dated && distance_ns(&dated) <= dated.tolerance_ns;
    /* In a regular job, an offset of about a step makes the wrong kernels end nearly together. But where all
     * of as many calls do, a tighter fit of fewer is chance. */
    bool is_outdone = moved.with_offset && is_tighter(&moved, &dated) &&
                      (dated.shift || first->members.count != other->members.count);
    /* Where a record is lost, the rest would fit a far shift, and the clock be moved by whole steps. */
    if ((is_close && !is_outdone) || !moved.with_offset || lacks_record)
        return (struct alignment){dated.as_dated,  dated.shift, distance_ns(&dated),
                                  dated.spread_ns, is_close,    false};
    return (struct alignment){true,
                              moved.shift,
                              distance_ns(&moved),
                              moved.spread_ns,
                              moved.spread_ns <= moved.tolerance_ns,
                              rival.is_possible && !is_tighter(&moved, &rival)};
}
