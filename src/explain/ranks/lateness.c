/* How late each rank was by its own doing. Between two meetings a rank either waits for others or does its
 * own work, and it is late by as much as that work took longer than the median rank's.
 *
 * The stages of a healthy pipeline make each other wait in turn. So between the two ends of messages, what
 * one rank gains is set against what it loses later, and only the rest counts. */
#include "explain/ranks/ledger.h"

#include "explain/ranks/exposure.h"
#include "explain/thresholds.h"

struct balance {
    int64_t sum_ns, lowest_ns;
};

/* What is kept of one rank. */
struct standing {
    ledger in_nccl, delays; /* its time in NCCL's kernels, and its lateness so far */
    int64_t work_ppm;       /* the share of its time outside NCCL, less the median rank's */
    int64_t messages;       /* how many the sequence has that it is judged by */
    int32_t sequence;
    int64_t judged_since_ns; /* the start of the last stretch between them that was judged */
    struct balance in_messages, in_exchanges;
};

struct judge {
    struct ranks *ranks;
    struct trace *trace;
    const struct collectives *all;
    const ledger *waits;
    struct standing *standings; /* by participant */
    struct map sharers;         /* by GPU: how many ranks use it */
    struct map behind; /* by collective and participant: the kernel that came well after the median */
    int64_t *leads_ns; /* by such a kernel: how much further the median rank had come with its work */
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

/* How much of the gap between two kernels' starts is no new lateness of the first one's rank. */
static int64_t excused_ns(const struct judge *judge, const struct collective *collective, int64_t met_ns,
                          const struct nccl_kernel *kernel, const struct nccl_kernel *median)
{
    int64_t since_ns =
        MAX(met_ns, MAX(participant_of(judge, kernel)->start_ns, participant_of(judge, median)->start_ns));
    return ledger_waited_ns(judge->waits, kernel, since_ns) -
           ledger_waited_ns(judge->waits, median, since_ns) + counted_ns(judge, collective, met_ns, kernel);
}

/* Of the kernel's rank, which took part in that collective. */
static const struct nccl_kernel *kernel_in(const struct judge *judge, const struct collective *collective,
                                           const struct nccl_kernel *kernel)
{
    int32_t seat = 0;
    while (seat + 1 < collective->count &&
           collective_kernel(judge->all, collective, seat)->participant != kernel->participant)
        seat++;
    return collective_kernel(judge->all, collective, seat);
}

/* The time outside NCCL between two kernels of a rank. */
static int64_t own_work_ns(const struct judge *judge, const struct nccl_kernel *before,
                           const struct nccl_kernel *kernel)
{
    return MAX(kernel->start_ns - before->end_ns, 0) -
           ledger_sum_ns(&judge->standings[kernel->participant].in_nccl, before->end_ns, kernel->start_ns);
}

/* Ranks that compute while they wait, as between the buckets of a backward pass, keep their lead, and the one
 * behind comes late again without having lost more. So it has lost at most the time that it took, less the
 * median rank's work meanwhile. *work_ns holds that work once it has been read. */
static int64_t newly_lost_ns(struct judge *judge, const struct collective *collective,
                             const struct nccl_kernel *kernel, const struct nccl_kernel *median,
                             int64_t late_ns, int64_t *work_ns)
{
    const struct nccl_kernel *kernels = judge->all->kernels.items;
    if (kernel->start_ns - median->start_ns < LEAST_LEAD_NS)
        return late_ns;
    *map_slot(&judge->behind, collective - judge->all->list.items, kernel->participant) = kernel - kernels;
    const int64_t *before = map_find(&judge->behind, collective->previous, kernel->participant);
    if (!before)
        return late_ns;
    if (*work_ns == UNKNOWN) {
        const struct nccl_kernel *waited =
            kernel_in(judge, &judge->all->list.items[collective->previous], median);
        int64_t beside_ns = ranks_computed_beside_ns(judge->ranks, judge->trace, waited);
        *work_ns = beside_ns ? beside_ns + MAX(own_work_ns(judge, waited, median), 0) : 0;
    }
    int64_t lost_ns = kernel->start_ns - kernels[*before].start_ns - *work_ns - judge->leads_ns[*before];
    judge->leads_ns[kernel - kernels] = MAX(-lost_ns, 0);
    return MIN(late_ns, lost_ns);
}

/* An exchange among many may be several pairs of a pipeline in lock step, so there too gains count. */
static void judge_meeting(struct judge *judge, const struct collective *collective)
{
    bool counts_gains = collective_takes_turns(judge->all, collective);
    int64_t since_ns = ranks_last_met_ns(judge->ranks, collective), work_ns = UNKNOWN;
    int32_t half = collective->count / 2;
    for (int32_t seat = counts_gains ? 0 : half; seat < collective->count; seat++) {
        const struct nccl_kernel *kernel = collective_kernel(judge->all, collective, seat);
        const struct nccl_kernel *median =
            collective_kernel(judge->all, collective, seat < half ? half : (collective->count - 1) / 2);
        struct standing *standing = &judge->standings[kernel->participant];
        int64_t least_ns = noise_ns(judge, kernel, median);
        /* Messages that are more frequent tell better where the time went. */
        if (standing->judged_since_ns > since_ns || median->end_ns + least_ns < kernel->start_ns)
            continue;
        int64_t gap_ns = kernel->start_ns - median->start_ns;
        int64_t late_ns = gap_ns - excused_ns(judge, collective, since_ns, kernel, median);
        late_ns = counts_gains
                      ? settle(&standing->in_exchanges, late_ns, least_ns)
                      : newly_lost_ns(judge, collective, kernel, median, MIN(late_ns, gap_ns), &work_ns);
        if (late_ns > least_ns)
            count_late(judge, collective, kernel, late_ns - turns_ns(judge, collective, seat));
    }
}

/* The seat of the one of a message's two ranks that can be late, or NOBODY. It works more than the median
 * rank, and the other is far nearer to the median: a stage is not late because its neighbour has little to
 * do. */
static int32_t busier_seat(const struct judge *judge, const struct collective *message)
{
    int64_t first_ppm = judge->standings[collective_kernel(judge->all, message, 0)->participant].work_ppm;
    int64_t second_ppm = judge->standings[collective_kernel(judge->all, message, 1)->participant].work_ppm;
    return first_ppm > 2 * llabs(second_ppm) ? 0 : second_ppm > 2 * llabs(first_ppm) ? 1 : NOBODY;
}

static void judge_message(struct judge *judge, const struct collective *message)
{
    int32_t seat = busier_seat(judge, message);
    const struct collective *previous =
        message->previous == NOBODY ? NULL : &judge->all->list.items[message->previous];
    if (seat == NOBODY || !previous || previous->match != MATCH_WHOLE)
        return;
    const struct nccl_kernel *own = collective_kernel(judge->all, message, seat),
                             *other = collective_kernel(judge->all, message, !seat);
    struct standing *standing = &judge->standings[own->participant];
    if (standing->sequence != message->sequence)
        return;
    standing->judged_since_ns = ranks_release_ns(judge->ranks, previous);
    int64_t extra_ns = own_work_ns(judge, kernel_in(judge, previous, own), own) -
                       own_work_ns(judge, kernel_in(judge, previous, other), other) -
                       counted_ns(judge, message, standing->judged_since_ns, own);
    int64_t late_ns = settle(&standing->in_messages, extra_ns, noise_ns(judge, own, other));
    if (late_ns)
        count_late(judge, message, own, late_ns);
}

static void enter_kernels(const struct collectives *all, const struct participant *participant,
                          ledger *in_nccl)
{
    VEC(struct nccl_kernel) kernels = {0};
    for (int32_t i = 0; i < participant->kernel_count; i++)
        if (all->kernels.items[participant->first_kernel + i].timed)
            vec_push(&kernels, all->kernels.items[participant->first_kernel + i]);
    vec_sort_by(&kernels, RISING(end_ns));
    vec_each (kernel, &kernels)
        ledger_add(in_nccl, kernel->end_ns,
                   kernel->end_ns - (kernel > kernels.items ? MAX(kernel->start_ns, kernel[-1].end_ns)
                                                            : kernel->start_ns));
    vec_free(&kernels);
}

static void measure_work(struct judge *judge)
{
    size_t count = judge->all->participants.count;
    int64_t *sorted = xcalloc(count + 1, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        const struct participant *participant = &judge->all->participants.items[i];
        struct standing *standing = &judge->standings[i];
        standing->judged_since_ns = INT64_MIN;
        enter_kernels(judge->all, participant, &standing->in_nccl);
        sorted[i] = standing->work_ppm =
            (int64_t)(1e6 - 1e6 * (double)ledger_sum_until_ns(&standing->in_nccl, INT64_MAX) /
                                (double)MAX(participant->end_ns - participant->start_ns, 1));
    }
    sort_integers(sorted, count);
    for (size_t i = 0; i < count; i++)
        judge->standings[i].work_ppm -= sorted[(count - 1) / 2];
    free(sorted);
}

/* A rank is judged by its longest sequence of messages alone, so that each moment counts once. */
static void choose_sequences(struct judge *judge)
{
    int64_t length = 0;
    vec_each (message, &judge->all->list) {
        length = message->previous == NOBODY ? 1 : length + 1;
        int32_t seat = is_message(judge->all, message) ? busier_seat(judge, message) : NOBODY;
        struct standing *standing =
            seat == NOBODY ? NULL
                           : &judge->standings[collective_kernel(judge->all, message, seat)->participant];
        if (standing && length > standing->messages) {
            standing->messages = length;
            standing->sequence = message->sequence;
        }
    }
}

/* A recording may begin just after a gain, so a rank's first losses are forgiven up to its greatest gain. */
static void forgive_first_losses(struct judge *judge, int32_t index)
{
    const struct collectives *all = judge->all;
    const struct participant *participant = &all->participants.items[index];
    const struct standing *standing = &judge->standings[index];
    int64_t left_ns = -MIN(standing->in_messages.lowest_ns, standing->in_exchanges.lowest_ns);
    for (int32_t i = 0; left_ns && i < participant->kernel_count; i++) {
        struct arrival *arrival = &judge->ranks->arrivals[participant->first_kernel + i];
        if (arrival->late_ns <= 0 || !collective_takes_turns(all, &all->list.items[arrival->late_in]))
            continue;
        int64_t forgiven_ns = MIN(arrival->late_ns, left_ns);
        arrival->late_ns -= forgiven_ns;
        left_ns -= forgiven_ns;
    }
}

void ranks_find_lateness(struct ranks *ranks, struct trace *trace, const ledger *waits)
{
    const struct collectives *all = &ranks->all;
    struct judge judge = {ranks,
                          trace,
                          all,
                          waits,
                          xcalloc(all->participants.count + 1, sizeof(struct standing)),
                          .leads_ns = xcalloc(all->kernels.count + 1, sizeof(int64_t))};
    VEC(struct dated_collective) order = {0};
    measure_work(&judge);
    choose_sequences(&judge);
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
        vec_free(&judge.standings[i].in_nccl);
        vec_free(&judge.standings[i].delays);
    }
    vec_free(&order);
    free(judge.standings);
    free(judge.leads_ns);
    map_free(&judge.sharers);
    map_free(&judge.behind);
}
