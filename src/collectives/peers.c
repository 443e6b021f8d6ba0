/* Finds the peers of sends and receives that state none. One stream may hold those for both neighbours in a
 * pipeline or a ring, so its kernels do not all go with one other stream's. Worse, they seem to: the shards
 * of a stage wait, and end, together.
 *
 * Frameworks lay such groups out as every `stride`th rank. Each layout is tried, and ranks take it if their
 * neighbours' starts explain more of their kernels' time than what they had. */
#include "collectives/internal.h"

#include "collectives/sets.h"

/* With less of its time in kernels that have a partner, a stream's partners are chance. */
#define LEAST_PAIRED_PERCENT 75

/* The timed exchanges of one stream. */
struct lane {
    member_indices members;
    int32_t participant;
    int32_t window;
    int32_t layout; /* the one that it took, counting from 1 */

    /* Under the layout being tried. */
    int64_t from_ns, to_ns;     /* in which all its neighbours were recorded */
    int64_t time_ns, paired_ns; /* of its kernels in that time */
    int64_t gain_ns;
    bool is_leaving; /* for its own gain */
};

/* As much of a kernel as a partner's later start explains. */
struct wait {
    int64_t ns;
    int32_t awaited; /* the member; NOBODY if it has no partner */
};

struct exchange {
    int32_t lane;
    struct wait wait, trial; /* so far, and under the layout being tried */
    int64_t closest_ns;      /* the least distance of its pairs under that */
};

struct search {
    struct collectives *all;
    VEC(struct lane) lanes;     /* by participant */
    int32_t *ranked;            /* the participants, by rank */
    struct exchange *exchanges; /* by member */
    pair_list trial, taken;
    int32_t layout;
    int64_t transfer_ns; /* about the least that one takes */
};

static const struct wait NO_WAIT = {0, NOBODY};

static const struct nccl_kernel *kernel_of(const struct search *search, int64_t member)
{
    return &search->all->kernels.items[search->all->members.items[member].kernel];
}

static int32_t lane_of(const struct search *search, const struct pair *pair, int side)
{
    return search->exchanges[pair->members[side]].lane;
}

static void make_lanes(struct search *search)
{
    const struct collectives *all = search->all;
    struct map places = {0};
    time_list times = {0};
    for (int32_t i = 0; i < (int32_t)all->members.count; i++) {
        const struct member *member = &all->members.items[i];
        const struct nccl_kernel *kernel = kernel_of(search, i);
        search->exchanges[i] = (struct exchange){.lane = NOBODY, .wait = NO_WAIT};
        if (member->group != NOBODY || member->operation != OPERATION_EXCHANGE || !kernel->timed)
            continue;
        struct lane *lane =
            vec_at_slot(&search->lanes,
                        map_slot(&places, (int64_t)kernel->window << 32 | kernel->track, kernel->participant),
                        (struct lane){.participant = kernel->participant, .window = kernel->window});
        const struct collective *collective = &all->list.items[member->collective];
        vec_push(&lane->members, i);
        vec_push(&times, kernel->end_ns - kernel->start_ns);
        search->exchanges[i].lane = (int32_t)(lane - search->lanes.items);
        int32_t last = all->seats.items[collective->first + collective->count - 1];
        if (collective->match == MATCH_WHOLE)
            search->exchanges[i].wait =
                (struct wait){kernel_of(search, last)->start_ns - kernel->start_ns, last};
    }
    search->transfer_ns = times.count ? times_percentile(&times, 10) : 0;
    vec_free(&times);
    map_free(&places);
}

static void narrow_to_neighbour(const struct search *search, struct lane *lane, const struct lane *neighbour)
{
    const struct participant *rank = &search->all->participants.items[neighbour->participant];
    lane->from_ns = MAX(lane->from_ns, rank->start_ns);
    lane->to_ns = MIN(lane->to_ns, rank->end_ns);
}

static void pair_ranks(struct search *search, int32_t one, int32_t other, bool is_ring)
{
    struct lane *lanes = search->lanes.items, *end = lanes + search->lanes.count;
    struct lane *others = lanes + FIRST_WHERE(i, search->lanes.count, lanes[i].participant >= other);
    for (struct lane *a = lanes + FIRST_WHERE(i, search->lanes.count, lanes[i].participant >= one);
         a < end && a->participant == one; a++)
        for (struct lane *b = others; b < end && b->participant == other; b++)
            if (a->window == b->window) {
                pairing_add(&search->trial, search->all, &a->members, &b->members, is_ring);
                narrow_to_neighbour(search, a, b);
                narrow_to_neighbour(search, b, a);
            }
}

static void add_time(const struct lane *lane, const struct nccl_kernel *kernel, int64_t *sum_ns)
{
    if (kernel->start_ns >= lane->from_ns && kernel->start_ns <= lane->to_ns)
        *sum_ns = MIN(*sum_ns + kernel->end_ns - kernel->start_ns, TIME_LIMIT_NS);
}

/* Drops the pairs whose kernels both have closer partners, and fills in the kernels' `trial` and `paired_ns`.
 */
static void measure_trial(struct search *search)
{
    size_t kept = 0;
    vec_each (lane, &search->lanes) {
        lane->time_ns = lane->paired_ns = lane->gain_ns = 0;
        vec_each (member, &lane->members) {
            add_time(lane, kernel_of(search, *member), &lane->time_ns);
            search->exchanges[*member].trial = NO_WAIT;
            search->exchanges[*member].closest_ns = INT64_MAX;
        }
    }
    vec_each (pair, &search->trial)
        for (int side = 0; side < 2; side++) {
            struct exchange *exchange = &search->exchanges[pair->members[side]];
            exchange->closest_ns = MIN(exchange->closest_ns, pair->distance_ns);
        }
    vec_each (pair, &search->trial) {
        if (pair->distance_ns > MAX(search->exchanges[pair->members[0]].closest_ns,
                                    search->exchanges[pair->members[1]].closest_ns))
            continue;
        for (int side = 0; side < 2; side++) {
            const struct nccl_kernel *own = kernel_of(search, pair->members[side]);
            struct wait *wait = &search->exchanges[pair->members[side]].trial;
            struct lane *lane = &search->lanes.items[lane_of(search, pair, side)];
            int64_t wait_ns = MAX(kernel_of(search, pair->members[!side])->start_ns - own->start_ns, 0);
            if (wait->awaited == NOBODY)
                add_time(lane, own, &lane->paired_ns);
            if (wait_ns >= wait->ns)
                *wait = (struct wait){wait_ns, (int32_t)pair->members[!side]};
        }
        search->trial.items[kept++] = *pair;
    }
    search->trial.count = kept;
}

static bool is_paired(const struct lane *lane)
{
    return lane->paired_ns && lane->paired_ns >= lane->time_ns / 100 * LEAST_PAIRED_PERCENT;
}

/* The lane of the kernel that one waits for, or NOBODY. */
static int32_t awaited_lane(const struct search *search, struct wait wait)
{
    return wait.awaited == NOBODY ? NOBODY : search->exchanges[wait.awaited].lane;
}

/* A stranger that begins during a kernel's transfer would seem to explain that too. */
static int64_t most_wait_ns(const struct search *search, int32_t member)
{
    const struct nccl_kernel *kernel = kernel_of(search, member);
    return MAX(kernel->end_ns - kernel->start_ns - search->transfer_ns, 0);
}

static bool is_all_explained(const struct search *search)
{
    vec_each (lane, &search->lanes)
        vec_each (member, &lane->members)
            if (most_wait_ns(search, *member) - search->exchanges[*member].wait.ns >
                ends_together_ns(search->transfer_ns))
                return false;
    return true;
}

static void add_gain(const struct search *search, struct lane *root, int64_t more_ns)
{
    if (llabs(more_ns) > ends_together_ns(search->transfer_ns))
        root->gain_ns = CLAMP(root->gain_ns + more_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
}

/* Sums, in the root of each set of lanes, what they would gain, less what the partners that they leave lose.
 */
static void sum_gains(struct search *search, int64_t *sets)
{
    struct lane *lanes = search->lanes.items;
    vec_each (lane, &search->lanes) {
        int64_t root = sets_root(sets, lane - lanes);
        vec_each (member, &lane->members) {
            const struct exchange *exchange = &search->exchanges[*member];
            int32_t before = awaited_lane(search, exchange->wait),
                    after = awaited_lane(search, exchange->trial);
            bool is_kept = after != NOBODY && sets_root(sets, after) == root;
            int64_t most_ns = most_wait_ns(search, *member);
            int64_t before_ns = MIN(exchange->wait.ns, most_ns);
            add_gain(search, &lanes[root], (is_kept ? MIN(exchange->trial.ns, most_ns) : 0) - before_ns);
            if (before != NOBODY && sets_root(sets, before) != root && !is_kept)
                add_gain(search, &lanes[sets_root(sets, before)], -before_ns);
        }
    }
}

/* A wait for a lane that takes the layout is lost by staying, and so no reason to stay. */
static void count_lost_partners(struct search *search, int64_t *sets)
{
    struct lane *lanes = search->lanes.items;
    vec_each (lane, &search->lanes)
        lane->is_leaving = lanes[sets_root(sets, lane - lanes)].gain_ns > 0;
    vec_each (lane, &search->lanes)
        vec_each (member, &lane->members) {
            struct wait wait = search->exchanges[*member].wait;
            int32_t before = awaited_lane(search, wait);
            if (before != NOBODY && lanes[before].is_leaving && !lane->is_leaving)
                add_gain(search, &lanes[sets_root(sets, lane - lanes)],
                         MIN(wait.ns, most_wait_ns(search, *member)));
        }
}

/* The lanes that a layout joins take it together, or not at all. */
static void take_what_gains(struct search *search)
{
    struct lane *lanes = search->lanes.items;
    int64_t *sets = sets_new(search->lanes.count);
    vec_each (pair, &search->trial)
        if (is_paired(&lanes[lane_of(search, pair, 0)]) && is_paired(&lanes[lane_of(search, pair, 1)]))
            sets_join(sets, lane_of(search, pair, 0), lane_of(search, pair, 1));
    sum_gains(search, sets);
    count_lost_partners(search, sets);
    vec_each (pair, &search->trial) {
        int64_t root = sets_root(sets, lane_of(search, pair, 0));
        if (root != sets_root(sets, lane_of(search, pair, 1)) || lanes[root].gain_ns <= 0)
            continue;
        lanes[lane_of(search, pair, 0)].layout = lanes[lane_of(search, pair, 1)].layout = search->layout;
        pair->layout = search->layout;
        vec_push(&search->taken, *pair);
    }
    vec_each (lane, &search->lanes)
        vec_each (member, &lane->members) {
            struct exchange *exchange = &search->exchanges[*member];
            struct wait wait = lane->layout == search->layout ? exchange->trial : exchange->wait;
            int32_t awaited = awaited_lane(search, wait);
            exchange->wait = awaited == NOBODY || lanes[awaited].layout == lane->layout ? wait : NO_WAIT;
        }
    free(sets);
}

/* Groups of `size` ranks, each `stride` from the next, and the last beside the first. */
static void try_layout(struct search *search, size_t size, size_t stride, bool is_ring)
{
    if (is_all_explained(search))
        return;
    search->layout++;
    search->trial.count = 0;
    vec_each (lane, &search->lanes) {
        lane->from_ns = INT64_MIN;
        lane->to_ns = INT64_MAX;
    }
    for (size_t rank = 0; rank < search->all->participants.count; rank++) {
        bool is_last = rank / stride % size == size - 1;
        if (!is_last || size > 2)
            pair_ranks(search, search->ranked[rank],
                       search->ranked[is_last ? rank - (size - 1) * stride : rank + stride], is_ring);
    }
    measure_trial(search);
    take_what_gains(search);
}

struct side {
    int64_t member, group, number;
};

/* A lane's kernels without a partner have a group that lacks one. */
static int32_t group_of_lanes(struct search *search, struct map *groups, int32_t one, int32_t other)
{
    struct collectives *all = search->all;
    int64_t *slot = map_slot(groups, one, other);
    if (!*slot) {
        struct rank_group group = {xasprintf("inferred pair %zu", groups->count), 2, .inferred = true};
        vec_push(&group.participants, search->lanes.items[one].participant);
        if (other != NOBODY)
            vec_push(&group.participants, search->lanes.items[other].participant);
        vec_push(&all->groups, group);
        *slot = (int64_t)all->groups.count;
    }
    return (int32_t)(*slot - 1);
}

/* Gives each kernel of the lanes that took a layout a member for each of its peers. */
static void rewrite_members(struct search *search)
{
    struct collectives *all = search->all;
    const struct lane *lanes = search->lanes.items;
    VEC(struct side) sides = {0};
    struct map groups = {0};
    vec_sort_by(&search->taken, RISING(members[0]), RISING(members[1]));
    vec_each (pair, &search->taken) {
        if (lanes[lane_of(search, pair, 0)].layout != pair->layout ||
            lanes[lane_of(search, pair, 1)].layout != pair->layout)
            continue;
        int32_t group = group_of_lanes(search, &groups, lane_of(search, pair, 0), lane_of(search, pair, 1));
        for (int side = 0; side < 2; side++) {
            vec_push(&sides, (struct side){pair->members[side], group, pair - search->taken.items});
            all->members.items[pair->members[side]].operation = OPERATION_WITH_PEER;
        }
    }
    vec_each (lane, &search->lanes)
        vec_each (member, &lane->members)
            if (lane->layout && all->members.items[*member].operation != OPERATION_WITH_PEER)
                all->members.items[*member].group =
                    group_of_lanes(search, &groups, (int32_t)(lane - lanes), NOBODY);
    vec_sort_by(&sides, RISING(member), RISING(group));
    member_list members = {0};
    size_t next = 0;
    vec_each (kernel, &all->kernels) {
        int32_t first = (int32_t)members.count;
        for (int32_t i = kernel->first_member; i < kernel->first_member + kernel->member_count; i++) {
            struct member member = all->members.items[i];
            if (member.operation != OPERATION_WITH_PEER)
                vec_push(&members, member);
            for (; next < sides.count && sides.items[next].member == i; next++) {
                member.group = (int32_t)sides.items[next].group;
                member.number = sides.items[next].number;
                member.bytes = UNKNOWN;
                vec_push(&members, member);
            }
        }
        kernel->first_member = first;
        kernel->member_count = (int32_t)members.count - first;
    }
    vec_free(&all->members);
    all->members = members;
    vec_free(&sides);
    map_free(&groups);
}

struct ranked_participant {
    int64_t rank, index;
};

static int32_t *participants_by_rank(const struct collectives *all)
{
    VEC(struct ranked_participant) order = {0};
    int32_t *ranked = xcalloc(all->participants.count + 1, sizeof *ranked);
    vec_each (participant, &all->participants)
        vec_push(&order,
                 (struct ranked_participant){participant->rank, participant - all->participants.items});
    vec_sort_by(&order, RISING(rank), RISING(index));
    vec_each (next, &order)
        ranked[next - order.items] = (int32_t)next->index;
    vec_free(&order);
    return ranked;
}

bool peers_infer(struct collectives *all)
{
    size_t count = all->participants.count;
    struct search search = {all, .ranked = participants_by_rank(all),
                            .exchanges = xcalloc(all->members.count + 1, sizeof(struct exchange))};
    make_lanes(&search);
    for (size_t size = 2; size <= count; size++)
        for (size_t stride = 1; size * stride <= count; stride++)
            for (int is_ring = 0; count % (size * stride) == 0 && is_ring <= (size > 2); is_ring++)
                try_layout(&search, size, stride, is_ring);
    bool is_found = search.taken.count > 0;
    if (is_found)
        rewrite_members(&search);
    vec_each (lane, &search.lanes)
        vec_free(&lane->members);
    vec_free(&search.lanes);
    vec_free(&search.trial);
    vec_free(&search.taken);
    free(search.ranked);
    free(search.exchanges);
    return is_found;
}
