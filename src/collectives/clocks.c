/* Finds how far the machines' clocks differ. The kernels of an all-reduce end together, so the median gap
 * between their ends is the offset, and the scatter of the gaps is the error that remains. So do those of a
 * message that was waited for. Other messages only bound the offset, as NTP does it: nothing is received
 * before it was sent. */
#include "collectives/internal.h"

#include "collectives/sets.h"
#include "collectives/slices.h"

/* An offset counts if it is this many times its scatter, over at least this many collectives. */
#define OFFSET_TO_SCATTER 4
#define FEWEST_GAPS 3
/* NTP changes a clock's pace by at most one part in this many. */
#define DRIFT_PARTS 2000
/* One launcher's processes have ids this close together. */
#define SIBLING_PIDS 64

/* What one sequence of collectives, or all their messages, show of two clocks. */
struct tie {
    int64_t earlier, later;  /* the clocks' indices */
    time_list gaps;          /* between ends: how far the later clock seems ahead */
    int64_t low_ns, high_ns; /* how far it can be ahead */
    int64_t first_ns, last_ns;
    int64_t guesses;                      /* how many of its pairs may be of different steps */
    int64_t doubt;                        /* 0 if the trace names the group, and its kernels end together */
    int64_t reductions, quick_reductions; /* all-reduces, and those that one rank did within a turn */
    const struct participant *sharer, *other_sharer; /* two ranks that may share a GPU, or NULL */

    int64_t ahead_ns, error_ns; /* the conclusion; the error is TIME_LIMIT_NS if it has no bound */
    int64_t gap_ns, scatter_ns; /* of the gaps */
    int64_t size_ns;
};

typedef VEC(struct tie) tie_list;

static int32_t clock_of(const struct collectives *all, const struct nccl_kernel *kernel)
{
    return all->participants.items[kernel->participant].clock;
}

/* Ranks that take turns on one GPU end a turn apart, just as if their clocks differed. */
static bool may_share_gpu(const struct participant *a, const struct participant *b)
{
    return !a->has_host && !b->has_host && a->gpu == b->gpu && a->device == b->device && a->pid != b->pid &&
           llabs(a->pid / 2 - b->pid / 2) <= SIBLING_PIDS / 2;
}

/* Of a message's two kernels. Then they end together; otherwise the message may have lain in a buffer. */
static bool one_waited(const struct nccl_kernel *a, const struct nccl_kernel *b)
{
    int64_t a_ns = a->end_ns - a->start_ns, b_ns = b->end_ns - b->start_ns;
    return MAX(a_ns, b_ns) / 4 > MIN(a_ns, b_ns) + CLOCK_GRAIN_NS;
}

/* The member on the lowest clock is compared with each of the others. */
static void add_ties(const struct collectives *all, const struct collective *collective, struct map *places,
                     tie_list *ties)
{
    const struct nccl_kernel *a = collective_kernel(all, collective, 0);
    for (int32_t seat = 1; seat < collective->count; seat++)
        if (clock_of(all, collective_kernel(all, collective, seat)) < clock_of(all, a))
            a = collective_kernel(all, collective, seat);
    for (int32_t seat = 0; seat < collective->count; seat++) {
        const struct nccl_kernel *b = collective_kernel(all, collective, seat);
        enum operation operation = collective_member(all, collective, seat)->operation;
        int64_t earlier = clock_of(all, a), later = clock_of(all, b);
        bool is_barrier = operation_is_barrier(operation);
        if (earlier == later || (!is_barrier && !operation_is_message(operation)))
            continue;
        struct tie *tie = vec_at_slot(
            ties, map_slot(places, earlier << 32 | later, is_barrier ? collective->sequence : NOBODY),
            (struct tie){earlier, later, .low_ns = -TIME_LIMIT_NS, .high_ns = TIME_LIMIT_NS,
                         .first_ns = a->end_ns, .last_ns = a->end_ns});
        tie->first_ns = MIN(tie->first_ns, a->end_ns);
        tie->last_ns = MAX(tie->last_ns, a->end_ns);
        tie->guesses += all->members.items[a->first_member].is_guess ||
                        collective_member(all, collective, seat)->is_guess;
        tie->doubt = collective->inferred || !is_barrier;
        const struct participant *ranks = all->participants.items;
        if (may_share_gpu(&ranks[a->participant], &ranks[b->participant])) {
            tie->sharer = &ranks[a->participant];
            tie->other_sharer = &ranks[b->participant];
        }
        if (operation == OPERATION_ALL_REDUCE) {
            tie->reductions++;
            tie->quick_reductions +=
                MIN(a->end_ns - a->start_ns, b->end_ns - b->start_ns) < SHORTEST_SLICE_NS;
        }
        if (operation != OPERATION_RECEIVE)
            tie->low_ns = MAX(tie->low_ns, b->start_ns - a->end_ns);
        if (operation != OPERATION_SEND)
            tie->high_ns = MIN(tie->high_ns, b->end_ns - a->start_ns);
        if (is_barrier || one_waited(a, b))
            vec_push(&tie->gaps, b->end_ns - a->end_ns);
    }
}

static bool cannot_be_as_dated(const struct tie *tie)
{
    return tie->low_ns > CLOCK_GRAIN_NS || tie->high_ns < -CLOCK_GRAIN_NS;
}

static bool has_clear_gap(const struct tie *tie)
{
    return tie->gaps.count >= FEWEST_GAPS && llabs(tie->gap_ns) > LEAST_OFFSET_NS &&
           llabs(tie->gap_ns) > OFFSET_TO_SCATTER * tie->scatter_ns;
}

/* On one GPU, ends lie within a round of turns. A second round allows for processes that the trace lacks. */
static bool outlasts_turns(const struct tie *tie, int64_t ranks)
{
    return has_clear_gap(tie) && llabs(tie->gap_ns) > 2 * ranks * LONGEST_SLICE_NS;
}

/* On one GPU, even the last rank to reach an all-reduce must wait for the others to have a turn. */
static bool is_too_quick_for_turns(const struct tie *tie)
{
    return tie->quick_reductions >= FEWEST_GAPS && tie->quick_reductions * 2 > tie->reductions;
}

/* Whether the gaps may all come from turns on one GPU. Then all ranks use it, and some gaps are as long as a
 * turn. */
static bool look_like_turns(const struct collectives *all, const tie_list *ties)
{
    bool has_turn = false;
    vec_each (tie, ties) {
        if (!tie->sharer || cannot_be_as_dated(tie) ||
            outlasts_turns(tie, (int64_t)all->participants.count) || is_too_quick_for_turns(tie))
            return false;
        has_turn |= llabs(tie->gap_ns) >= SHORTEST_SLICE_NS;
    }
    if (!has_turn)
        return false;
    vec_each (tie, ties)
        if (computing_at_once(all, tie->sharer, tie->other_sharer))
            return false;
    return true;
}

/* No offset lets every collective overlap on the two ranks, and many are further off than clocks can drift.
 */
static bool is_of_two_runs(const struct tie *tie)
{
    int64_t drift_ns = (tie->last_ns - tie->first_ns) / DRIFT_PARTS + LEAST_OFFSET_NS;
    return !tie->guesses && tie->low_ns - tie->high_ns > drift_ns && tie->scatter_ns > drift_ns;
}

/* Clocks are left as they are unless the collectives show them to be wrong. */
static void settle(struct tie *tie, bool may_be_one_machine)
{
    bool is_impossible = cannot_be_as_dated(tie);
    bool shares_gpu = tie->sharer && (may_be_one_machine || tie->sharer->gpu);
    tie->doubt |= tie->gaps.count < FEWEST_GAPS;
    if (tie->gaps.count) {
        int64_t gap_ns = tie->gap_ns;
        bool is_clear = !shares_gpu && has_clear_gap(tie);
        /* One or two gaps show no scatter, and then only the bounds are certain. */
        if (tie->gaps.count < FEWEST_GAPS)
            tie->scatter_ns = MAX(tie->scatter_ns, MIN(tie->high_ns - gap_ns, gap_ns - tie->low_ns));
        tie->ahead_ns = is_clear || is_impossible ? gap_ns : 0;
        tie->error_ns = tie->scatter_ns + llabs(gap_ns - tie->ahead_ns);
    } else if (tie->low_ns == -TIME_LIMIT_NS || tie->high_ns == TIME_LIMIT_NS) {
        tie->ahead_ns = is_impossible ? CLAMP(0, tie->low_ns, tie->high_ns) : 0;
        tie->scatter_ns = tie->error_ns = TIME_LIMIT_NS;
    } else {
        tie->ahead_ns = is_impossible ? tie->low_ns / 2 + tie->high_ns / 2 : 0;
        tie->scatter_ns = tie->error_ns =
            MAX(llabs(tie->high_ns - tie->ahead_ns), llabs(tie->ahead_ns - tie->low_ns));
    }
    tie->size_ns = llabs(tie->ahead_ns);
    vec_free(&tie->gaps);
}

/* Keeps the surest and tightest ties that join the clocks, so kernels that only look alike lose to those of
 * one collective. Each set of joined clocks has its first as its root, with an error of 0. */
static void keep_tree(struct collectives *all, tie_list *ties)
{
    int64_t *parents = sets_new(all->clocks.count);
    size_t kept = 0;
    vec_sort_by(ties, RISING(guesses), RISING(doubt), RISING(scatter_ns), RISING(size_ns), RISING(earlier),
                RISING(later));
    vec_each (tie, ties)
        if (sets_join(parents, tie->earlier, tie->later))
            ties->items[kept++] = *tie;
    ties->count = kept;
    vec_each (tie, ties)
        all->clocks.items[sets_root(parents, tie->later)].error_ns = 0;
    for (size_t clock = 0; clock < all->clocks.count; clock++)
        all->clocks.items[clock].is_adrift = sets_root(parents, (int64_t)clock) != 0;
    free(parents);
}

/* Sets every clock from its neighbour in the tree. That uses up the ties. */
static void follow_tree(struct collectives *all, tie_list *ties)
{
    struct machine_clock *clocks = all->clocks.items;
    vec_sort_by(ties, RISING(later));
    for (size_t left = 0; ties->count; ties->count = left, left = 0)
        vec_each (tie, ties) {
            bool forwards = clocks[tie->earlier].error_ns != UNKNOWN;
            const struct machine_clock *from = &clocks[forwards ? tie->earlier : tie->later];
            int64_t offset_ns = from->offset_ns + (forwards ? -tie->ahead_ns : tie->ahead_ns);
            if (from->error_ns == UNKNOWN)
                ties->items[left++] = *tie;
            else if (is_of_two_runs(tie))
                clocks[forwards ? tie->later : tie->earlier] =
                    (struct machine_clock){.is_adrift = true, .run = forwards ? tie->later : tie->earlier};
            else
                clocks[forwards ? tie->later : tie->earlier] =
                    (struct machine_clock){CLAMP(offset_ns, -TIME_LIMIT_NS / 4, TIME_LIMIT_NS / 4),
                                           MIN(from->error_ns + tie->error_ns, TIME_LIMIT_NS),
                                           from->is_guess || tie->guesses, from->is_adrift, from->run};
        }
    vec_each (clock, &all->clocks)
        clock->error_ns = clock->error_ns == TIME_LIMIT_NS ? UNKNOWN : clock->error_ns;
}

void collectives_correct_clocks(struct collectives *all)
{
    tie_list ties = {0};
    struct map places = {0};
    vec_each (collective, &all->list)
        if (collective->match == MATCH_WHOLE)
            add_ties(all, collective, &places, &ties);
    vec_each (tie, &ties)
        tie->gap_ns = tie->gaps.count ? times_centre(&tie->gaps, &tie->scatter_ns) : 0;
    bool may_be_one_machine = look_like_turns(all, &ties);
    vec_each (tie, &ties)
        settle(tie, may_be_one_machine);
    keep_tree(all, &ties);
    follow_tree(all, &ties);
    vec_each (kernel, &all->kernels) {
        kernel->start_ns += all->clocks.items[clock_of(all, kernel)].offset_ns;
        kernel->end_ns += all->clocks.items[clock_of(all, kernel)].offset_ns;
    }
    vec_each (participant, &all->participants) {
        participant->start_ns += all->clocks.items[participant->clock].offset_ns;
        participant->end_ns += all->clocks.items[participant->clock].offset_ns;
    }
    vec_free(&ties);
    map_free(&places);
}

int64_t collectives_largest_offset_ns(const struct collectives *all)
{
    int64_t largest_ns = 0;
    vec_each (clock, &all->clocks)
        largest_ns = MAX(largest_ns, llabs(clock->offset_ns));
    return largest_ns;
}

int64_t collectives_stated_error_ns(const struct collectives *all, const struct machine_clock *clock)
{
    if (all->clocks.count == 1)
        return 0;
    if (clock->is_guess || clock->is_adrift || clock->error_ns == UNKNOWN)
        return UNKNOWN;
    return clock->offset_ns ? MAX(clock->error_ns, LEAST_OFFSET_NS) : clock->error_ns;
}

int64_t collectives_clock_error_ns(const struct collectives *all, const struct participant *a,
                                   const struct participant *b)
{
    const struct machine_clock *x = &all->clocks.items[a->clock], *y = &all->clocks.items[b->clock];
    return x == y ? 0 : CLAMP(x->error_ns, 0, TIME_LIMIT_NS / 8) + CLAMP(y->error_ns, 0, TIME_LIMIT_NS / 8);
}
