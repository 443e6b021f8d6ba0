/* How late each rank was by its own doing. Between two meetings a rank either waits for others or does its
 * own work, and it is late by as much as that work took longer than the median rank's. A kernel that waits
 * while its GPU computes does not stop that work.
 *
 * The stages of a healthy pipeline make each other wait in turn. So from message to message, what
 * one rank gains is set against what it loses later, and only the rest counts. */
#include "explain/ranks/ledger.h"

#include "collectives/slices.h"
#include "explain/thresholds.h"

struct balance {
    int64_t sum_ns, lowest_ns;
};

/* What is kept of one rank. */
struct standing {
    ledger delays;                    /* its lateness so far */
    int64_t excess_ns;                /* of its own work over the median rank's, while both were recorded */
    bool is_busy;                     /* that is notable */
    const struct nccl_kernel *before; /* its kernel in the collective before the one being judged, or NULL */
    int64_t work_ns;                  /* from the start of that one to the start of this */
    int64_t messages;                 /* how many the sequence has that it is judged by */
    int32_t sequence;
    /* Then its transfers differ from the others', and with no peers known its waiting may pass for them. */
    bool takes_turns;
    struct balance in_messages, in_exchanges;
};

struct judge {
    struct ranks *ranks;
    const struct collectives *all;
    const struct ledgers *ledgers; /* by participant */
    struct standing *standings;    /* likewise */
    struct map sharers;            /* by GPU: how many ranks use it */
    int64_t *carried_ns;           /* by kernel: the loss of its rank that is not counted yet, or its gain */
    VEC(int64_t) works_ns;         /* of the ranks in the collective being judged, in order */
};

struct dated_collective {
    int64_t release_ns, index;
};

static const struct participant *participant_of(const struct judge *judge, const struct nccl_kernel *kernel)
{
    return &judge->all->participants.items[kernel->participant];
}

static bool is_message(const struct collectives *all, const struct collective *collective)
{
    return collective->count == 2 && collective_takes_turns(all, collective);
}

/* A smaller gap between two ranks' starts may be the clocks' error, or the other's turn on a shared GPU. */
static int64_t noise_ns(const struct judge *judge, const struct nccl_kernel *a, const struct nccl_kernel *b)
{
    const struct participant *x = participant_of(judge, a), *y = participant_of(judge, b);
    int64_t turns = x->gpu ? *map_find(&judge->sharers, (int64_t)x->gpu, 0) - 1 : 0;
    return turns * LONGEST_SLICE_NS + collectives_clock_error_ns(judge->all, x, y);
}

/* A waiting kernel keeps a shared GPU for its whole turn, so ranks that are on time arrive a turn apart. This
 * is the time of the turns from the median seat to a later one. */
static int64_t turns_ns(const struct judge *judge, const struct collective *collective, int32_t seat)
{
    uint64_t gpu = participant_of(judge, collective_kernel(judge->all, collective, seat))->gpu;
    int64_t turns = 0;
    if (!gpu || *map_find(&judge->sharers, (int64_t)gpu, 0) == 1)
        return 0;
    for (int32_t earlier = (collective->count - 1) / 2; earlier < seat; earlier++)
        turns += participant_of(judge, collective_kernel(judge->all, collective, earlier))->gpu == gpu;
    return turns * USUAL_SLICE_NS;
}

/* The lateness of a kernel's rank that other collectives have counted since these ranks last met. */
static int64_t counted_ns(const struct judge *judge, const struct collective *collective, int64_t since_ns,
                          const struct nccl_kernel *kernel)
{
    return ledger_sum_ns(&judge->standings[kernel->participant].delays, since_ns,
                         ranks_release_ns(judge->ranks, collective));
}

/* Adds a loss or a gain. Once the sum is over `least_ns`, it is returned and starts anew. */
static int64_t settle(struct balance *balance, int64_t more_ns, int64_t least_ns)
{
    int64_t sum_ns = MAX(balance->sum_ns + more_ns, -TIME_LIMIT_NS);
    balance->sum_ns = sum_ns > least_ns ? 0 : sum_ns;
    balance->lowest_ns = MIN(balance->lowest_ns, sum_ns);
    return sum_ns > least_ns ? sum_ns : 0;
}

static void count_late(struct judge *judge, const struct collective *collective,
                       const struct nccl_kernel *kernel, int64_t late_ns)
{
    struct arrival *arrival = &judge->ranks->arrivals[kernel - judge->all->kernels.items];
    if (arrival->late_ns == UNKNOWN)
        return;
    arrival->late_ns = MIN(arrival->late_ns + late_ns, TIME_LIMIT_NS);
    arrival->late_in = (int32_t)(collective - judge->all->list.items);
    ledger_add(&judge->standings[kernel->participant].delays, ranks_release_ns(judge->ranks, collective),
               late_ns);
}

/* A rank that only ran ahead of its collectives seemed late at them, and is short of as much work by the one
 * at which the ranks are level again. This takes that gain off what was counted since they last were. */
static void take_back(struct judge *judge, const struct collective *level, const struct nccl_kernel *kernel,
                      int64_t gain_ns)
{
    const struct collectives *all = judge->all;
    int64_t since_ns = judge->ranks->level_since_ns[level - all->list.items], taken_ns = 0;
    for (int64_t i = kernel - all->kernels.items - 1;
         taken_ns < gain_ns && i >= participant_of(judge, kernel)->first_kernel &&
         all->kernels.items[i].start_ns > since_ns;
         i--) {
        struct arrival *arrival = &judge->ranks->arrivals[i];
        if (arrival->late_ns <= 0 || all->list.items[arrival->late_in].sequence != level->sequence)
            continue;
        int64_t part_ns = MIN(arrival->late_ns, gain_ns - taken_ns);
        arrival->late_ns -= part_ns;
        taken_ns += part_ns;
    }
    if (taken_ns)
        ledger_add(&judge->standings[kernel->participant].delays, ranks_release_ns(judge->ranks, level),
                   -taken_ns);
}

/* How much longer a kernel's rank has waited than the median's since they met. */
static int64_t extra_wait_ns(const struct judge *judge, int64_t met_ns, const struct nccl_kernel *kernel,
                             const struct nccl_kernel *median)
{
    int64_t since_ns =
        MAX(met_ns, MAX(participant_of(judge, kernel)->start_ns, participant_of(judge, median)->start_ns));
    return ledger_waited_ns(judge->ledgers, kernel, since_ns) -
           ledger_waited_ns(judge->ledgers, median, since_ns);
}

static bool has_whole_previous(const struct judge *judge, const struct collective *collective)
{
    return collective->previous != NOBODY &&
           judge->all->list.items[collective->previous].match == MATCH_WHOLE;
}

/* Sets `before` and `work_ns` of a collective's ranks. Returns whether only that work can tell who was late:
 * one of them computed beside NCCL's kernels in that time, or takes turns. */
static bool measure_approach(struct judge *judge, const struct collective *collective)
{
    const struct collectives *all = judge->all;
    int64_t since_ns = ranks_last_met_ns(judge->ranks, collective);
    for (int32_t seat = 0; seat < collective->count; seat++) {
        const struct nccl_kernel *kernel = collective_kernel(all, collective, seat);
        judge->standings[kernel->participant].before = NULL;
        since_ns = MAX(since_ns, MIN(participant_of(judge, kernel)->start_ns,
                                     collective_kernel(all, collective, 0)->start_ns));
    }
    const struct collective *previous =
        has_whole_previous(judge, collective) ? &all->list.items[collective->previous] : NULL;
    for (int32_t seat = 0; previous && seat < previous->count; seat++) {
        const struct nccl_kernel *kernel = collective_kernel(all, previous, seat);
        judge->standings[kernel->participant].before = kernel;
    }
    bool by_work = false;
    judge->works_ns.count = 0;
    for (int32_t seat = 0; seat < collective->count; seat++) {
        const struct nccl_kernel *kernel = collective_kernel(all, collective, seat);
        struct standing *standing = &judge->standings[kernel->participant];
        const struct ledgers *own = &judge->ledgers[kernel->participant];
        int64_t from_ns = MIN(standing->before ? standing->before->start_ns : since_ns, kernel->start_ns);
        standing->work_ns =
            kernel->start_ns - from_ns - ledger_sum_ns(&own->exposed, from_ns, kernel->start_ns);
        by_work |= standing->takes_turns || ledger_sum_ns(&own->hidden, from_ns, kernel->start_ns) > 0;
        vec_push(&judge->works_ns, standing->work_ns);
    }
    if (by_work)
        sort_integers(judge->works_ns.items, judge->works_ns.count);
    return by_work;
}

/* Over the median rank's, or of two ranks over the other's. */
static int64_t extra_work_ns(const struct judge *judge, const struct standing *standing)
{
    int64_t lower_ns = judge->works_ns.items[(judge->works_ns.count - 1) / 2],
            upper_ns = judge->works_ns.items[judge->works_ns.count / 2];
    return standing->work_ns - (standing->work_ns >= upper_ns ? lower_ns : upper_ns);
}

/* An exchange among many may be several pairs of a pipeline in lock step, so there too gains count. Until the
 * ranks are level again, some may have run ahead, and what one seems to gain now it will seem to lose later.
 */
static void judge_meeting(struct judge *judge, const struct collective *collective)
{
    const struct nccl_kernel *kernels = judge->all->kernels.items;
    bool counts_gains = collective_takes_turns(judge->all, collective),
         by_work = measure_approach(judge, collective),
         carries = !judge->ranks->levels[collective - judge->all->list.items];
    int64_t since_ns = ranks_last_met_ns(judge->ranks, collective);
    int32_t half = collective->count / 2;
    for (int32_t seat = 0; seat < collective->count; seat++) {
        const struct nccl_kernel *kernel = collective_kernel(judge->all, collective, seat);
        const struct nccl_kernel *median =
            collective_kernel(judge->all, collective, seat < half ? half : (collective->count - 1) / 2);
        struct standing *standing = &judge->standings[kernel->participant];
        int64_t least_ns = noise_ns(judge, kernel, median);
        /* A rank's messages tell better than its exchanges among many. */
        if ((counts_gains && standing->messages) || median->end_ns + least_ns < kernel->start_ns)
            continue;
        int64_t gap_ns = kernel->start_ns - median->start_ns;
        int64_t lost_ns = gap_ns - extra_wait_ns(judge, since_ns, kernel, median);
        /* Before the first meeting, work counts from one moment, by which some had done more than others. */
        if (by_work)
            lost_ns = MIN(extra_work_ns(judge, standing), standing->before ? INT64_MAX : lost_ns);
        lost_ns -= counted_ns(judge, collective, since_ns, kernel);
        if (standing->before)
            lost_ns += judge->carried_ns[standing->before - kernels];
        /* The others may have been ready for longer than the gap, but queued behind the collective before. */
        int64_t most_ns = gap_ns;
        if (!carries && gap_ns > least_ns && standing->before && !judge->ranks->levels[collective->previous])
            most_ns += standing->before->end_ns - since_ns;
        int64_t late_ns =
            counts_gains ? settle(&standing->in_exchanges, lost_ns, least_ns) : MIN(lost_ns, most_ns);
        if (late_ns > least_ns)
            count_late(judge, collective, kernel, late_ns - turns_ns(judge, collective, seat));
        if (!carries && !counts_gains && lost_ns < 0 && standing->before) {
            /* Work that it has yet to do beside this collective is no gain. */
            int64_t owed_ns =
                ledger_hidden_ns(judge->ledgers, kernel) - ledger_hidden_ns(judge->ledgers, median);
            take_back(judge, collective, kernel, -lost_ns - MAX(owed_ns, 0));
        }
        if (carries && !counts_gains && gap_ns > -LEAST_LEAD_NS)
            judge->carried_ns[kernel - kernels] =
                CLAMP(lost_ns - (late_ns > least_ns ? late_ns : 0), -TIME_LIMIT_NS, TIME_LIMIT_NS);
    }
}

/* Of a rank, with the part that has passed of a wait that goes on. */
static int64_t exposed_until_ns(const struct judge *judge, int32_t participant, int64_t time_ns)
{
    const ledger *exposed = &judge->ledgers[participant].exposed;
    size_t count = ledger_count_until(exposed, time_ns);
    int64_t sum_ns = count ? exposed->items[count - 1].sum_ns : 0;
    return count == exposed->count
               ? sum_ns
               : MAX(sum_ns, exposed->items[count].sum_ns - (exposed->items[count].end_ns - time_ns));
}

/* How much more of its own work than the median rank a rank has done by a time. */
static int64_t lead_in_work_ns(const struct judge *judge, int32_t participant, int64_t time_ns)
{
    return exposed_until_ns(judge, judge->ranks->median, time_ns) -
           exposed_until_ns(judge, participant, time_ns);
}

/* Each of its two ranks is compared with the job's median rank, since a neighbour may be as slow. */
static void judge_message(struct judge *judge, const struct collective *message)
{
    const struct participant *median = &judge->all->participants.items[judge->ranks->median];
    for (int32_t seat = 0; has_whole_previous(judge, message) && seat < 2; seat++) {
        const struct nccl_kernel *own = collective_kernel(judge->all, message, seat);
        struct standing *standing = &judge->standings[own->participant];
        if (!standing->messages || standing->sequence != message->sequence)
            continue;
        measure_approach(judge, message);
        if (!standing->before || standing->before->end_ns < median->start_ns ||
            own->start_ns > median->end_ns)
            continue;
        int64_t extra_ns = lead_in_work_ns(judge, own->participant, own->start_ns) -
                           lead_in_work_ns(judge, own->participant, standing->before->start_ns) -
                           counted_ns(judge, message, ranks_last_met_ns(judge->ranks, message), own);
        int64_t late_ns = settle(&standing->in_messages, extra_ns,
                                 noise_ns(judge, own, collective_kernel(judge->all, message, !seat)));
        if (late_ns)
            count_late(judge, message, own, late_ns);
    }
}

struct worker {
    int64_t work_ppm, participant;
};

/* Sets the median rank and each rank's `excess_ns`. */
static void measure_work(struct judge *judge)
{
    const struct participant *all = judge->all->participants.items;
    VEC(struct worker) workers = {0};
    vec_each (rank, &judge->all->participants) {
        double exposed_ns = (double)ledger_sum_until_ns(&judge->ledgers[rank - all].exposed, INT64_MAX);
        vec_push(&workers, (struct worker){(int64_t)(1e6 - 1e6 * exposed_ns /
                                                               (double)MAX(rank->end_ns - rank->start_ns, 1)),
                                           rank - all});
    }
    vec_sort_by(&workers, RISING(work_ppm), RISING(participant));
    judge->ranks->median = workers.count ? (int32_t)workers.items[(workers.count - 1) / 2].participant : 0;
    vec_free(&workers);
    vec_each (rank, &judge->all->participants) {
        const struct participant *median = &all[judge->ranks->median];
        struct standing *standing = &judge->standings[rank - all];
        int64_t from_ns = MAX(rank->start_ns, median->start_ns), to_ns = MIN(rank->end_ns, median->end_ns);
        int64_t longest_ns = 0;
        for (int32_t i = rank->first_kernel; i < rank->first_kernel + rank->kernel_count; i++)
            longest_ns = MAX(longest_ns, judge->ranks->arrivals[i].wait_ns);
        if (from_ns >= to_ns)
            continue;
        /* A later stage is done before the pipeline has drained, which takes no longer than its longest wait.
         */
        int64_t drain_ns = MIN(median->end_ns - to_ns, longest_ns);
        standing->excess_ns =
            ledger_sum_ns(&judge->ledgers[judge->ranks->median].exposed, from_ns - 1, to_ns + drain_ns) -
            ledger_sum_ns(&judge->ledgers[rank - all].exposed, from_ns - 1, to_ns) - drain_ns;
        standing->is_busy = standing->excess_ns > (to_ns - from_ns) / 1000 * BUSIER_STAGE_PER_MILLE;
    }
}

/* A rank is judged by its longest sequence of messages alone, so that each moment counts once. */
static void choose_sequences(struct judge *judge)
{
    int64_t length = 0;
    vec_each (message, &judge->all->list) {
        length = message->previous == NOBODY ? 1 : length + 1;
        for (int32_t seat = 0; is_message(judge->all, message) && seat < 2; seat++) {
            struct standing *standing =
                &judge->standings[collective_kernel(judge->all, message, seat)->participant];
            if (standing->is_busy && length > standing->messages) {
                standing->messages = length;
                standing->sequence = message->sequence;
            }
        }
    }
}

/* A recording may begin just after a gain. So a rank's first losses in exchanges are forgiven up to its
 * greatest gain, and in messages until it is no later than all its work makes it. */
static void forgive_first_losses(struct judge *judge, int32_t index)
{
    const struct collectives *all = judge->all;
    const struct participant *participant = &all->participants.items[index];
    const struct standing *standing = &judge->standings[index];
    int64_t left_ns = standing->messages
                          ? ledger_sum_until_ns(&standing->delays, INT64_MAX) - standing->excess_ns
                          : -standing->in_exchanges.lowest_ns;
    for (int32_t i = 0; left_ns > 0 && i < participant->kernel_count; i++) {
        struct arrival *arrival = &judge->ranks->arrivals[participant->first_kernel + i];
        if (arrival->late_ns <= 0 || !collective_takes_turns(all, &all->list.items[arrival->late_in]))
            continue;
        int64_t forgiven_ns = MIN(arrival->late_ns, left_ns);
        arrival->late_ns -= forgiven_ns;
        left_ns -= forgiven_ns;
    }
}

void ranks_find_lateness(struct ranks *ranks, const struct ledgers *ledgers)
{
    const struct collectives *all = &ranks->all;
    struct judge judge = {ranks, all, ledgers, xcalloc(all->participants.count + 1, sizeof(struct standing)),
                          .carried_ns = xcalloc(all->kernels.count + 1, sizeof(int64_t))};
    VEC(struct dated_collective) order = {0};
    measure_work(&judge);
    choose_sequences(&judge);
    vec_each (member, &all->members)
        judge.standings[all->kernels.items[member->kernel].participant].takes_turns |=
            operation_takes_turns(member->operation);
    vec_each (participant, &all->participants)
        ++*map_slot(&judge.sharers, (int64_t)participant->gpu, 0);
    vec_each (collective, &all->list)
        if (collective->match == MATCH_WHOLE)
            vec_push(&order, (struct dated_collective){ranks_release_ns(ranks, collective),
                                                       collective - all->list.items});
    vec_sort_by(&order, RISING(release_ns), RISING(index));
    vec_each (next, &order) {
        const struct collective *collective = &all->list.items[next->index];
        (is_message(all, collective) ? judge_message : judge_meeting)(&judge, collective);
    }
    for (size_t i = 0; i < all->participants.count; i++) {
        forgive_first_losses(&judge, (int32_t)i);
        vec_free(&judge.standings[i].delays);
    }
    vec_free(&order);
    free(judge.standings);
    free(judge.carried_ns);
    map_free(&judge.sharers);
    vec_free(&judge.works_ns);
}
