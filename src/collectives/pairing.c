/* Which exchanges of one stream go with which of another, if the two are neighbours'. */
#include "collectives/internal.h"

/* Two streams whose kernels nearly all overlap, one for one, are partners throughout. Stages that send to one
 * neighbour as they receive from the other are so only while their pipeline is full. */
#define OVERLAPS_IN_ORDER_PERCENT 98
#define OVERLAPS_IN_RING_PERCENT 50

static const struct nccl_kernel *kernel_at(const struct collectives *all, const member_indices *lane,
                                           size_t index)
{
    return &all->kernels.items[all->members.items[lane->items[index]].kernel];
}

static bool overlap(const struct nccl_kernel *x, const struct nccl_kernel *y)
{
    return MAX(x->start_ns, y->start_ns) <= MIN(x->end_ns, y->end_ns) + CLOCK_GRAIN_NS;
}

static void add_pair(pair_list *pairs, const member_indices *a, size_t i, const member_indices *b, size_t j,
                     int64_t distance_ns)
{
    vec_push(pairs, (struct pair){distance_ns, {a->items[i], b->items[j]}, 0});
}

/* How many of a lane's kernels ran while another lane's rank was recorded. */
static size_t count_beside(const struct collectives *all, const member_indices *lane,
                           const member_indices *other)
{
    const struct participant *rank = &all->participants.items[kernel_at(all, other, 0)->participant];
    size_t count = 0;
    for (size_t i = 0; i < lane->count; i++)
        count += kernel_at(all, lane, i)->end_ns >= rank->start_ns &&
                 kernel_at(all, lane, i)->start_ns <= rank->end_ns;
    return count;
}

/* Two kernels that overlap, with the best choice among them and the pairs before them. */
struct choice {
    size_t i, j;
    size_t before; /* the last pair that has neither of its kernels */
    size_t count;
    double waits_ns;
    bool is_taken;
};

/* In a ring a kernel needs both neighbours', and ends when the later of those lets it. So ends tell little,
 * and this takes as many pairs that overlap as can be, and of those the ones that explain the most waiting.
 */
static bool pair_by_overlap(pair_list *pairs, const struct collectives *all, const member_indices *a,
                            const member_indices *b, size_t least_percent)
{
    VEC(struct choice) choices = {0};
    vec_push(&choices, (struct choice){0});
    for (size_t i = 0, j = 0, before = 0; i < a->count && j < b->count;) {
        const struct nccl_kernel *x = kernel_at(all, a, i), *y = kernel_at(all, b, j);
        while (before + 1 < choices.count && choices.items[before + 1].i < i &&
               choices.items[before + 1].j < j)
            before++;
        const struct choice *rest = &choices.items[before], *last = vec_last(&choices);
        struct choice choice = {
            i, j, before, rest->count + 1, rest->waits_ns + (double)llabs(x->start_ns - y->start_ns), true};
        if (choice.count < last->count || (choice.count == last->count && choice.waits_ns <= last->waits_ns))
            choice = (struct choice){i, j, choices.count - 1, last->count, last->waits_ns, false};
        if (overlap(x, y))
            vec_push(&choices, choice);
        *(x->end_ns < y->end_ns ? &i : &j) += 1;
    }
    bool are_partners = 100 * vec_last(&choices)->count >=
                        least_percent * MAX(count_beside(all, a, b), count_beside(all, b, a));
    for (const struct choice *choice = vec_last(&choices); are_partners && choice->count;
         choice = &choices.items[choice->before])
        if (choice->is_taken)
            add_pair(pairs, a, choice->i, b, choice->j, -1);
    vec_free(&choices);
    return are_partners;
}

/* Of the ends of two lanes' kernels. */
static int64_t distance_at_ns(const struct collectives *all, const member_indices *a, size_t i,
                              const member_indices *b, size_t j)
{
    if (i == a->count || j == b->count)
        return INT64_MAX;
    return llabs(kernel_at(all, a, i)->end_ns - kernel_at(all, b, j)->end_ns);
}

/* In a pipeline a kernel has one partner, with which it ends. */
static void pair_by_ends(pair_list *pairs, const struct collectives *all, const member_indices *a,
                         const member_indices *b)
{
    const struct participant *participants = all->participants.items;
    int64_t error_ns = collectives_clock_error_ns(all, &participants[kernel_at(all, a, 0)->participant],
                                                  &participants[kernel_at(all, b, 0)->participant]);
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        const struct nccl_kernel *x = kernel_at(all, a, i), *y = kernel_at(all, b, j);
        bool is_first = x->end_ns < y->end_ns;
        int64_t distance_ns = distance_at_ns(all, a, i, b, j);
        bool is_paired =
            distance_ns <=
                ends_together_ns(MIN(x->end_ns - x->start_ns, y->end_ns - y->start_ns)) + error_ns &&
            distance_ns <= distance_at_ns(all, a, i + is_first, b, j + !is_first) && overlap(x, y);
        if (is_paired)
            add_pair(pairs, a, i, b, j, distance_ns);
        i += is_paired || is_first;
        j += is_paired || !is_first;
    }
}

void pairing_add(pair_list *pairs, const struct collectives *all, const member_indices *a,
                 const member_indices *b, bool is_ring)
{
    if (!pair_by_overlap(pairs, all, a, b, is_ring ? OVERLAPS_IN_RING_PERCENT : OVERLAPS_IN_ORDER_PERCENT) &&
        !is_ring)
        pair_by_ends(pairs, all, a, b);
}
