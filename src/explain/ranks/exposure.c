#include "explain/ranks/exposure.h"

#include "db/events.h"
#include "explain/ranks/ledger.h"
#include "explain/work/busy.h"

/* A time in which NCCL's kernels run on a rank, and none starts, ends or stops waiting. */
struct stretch {
    int64_t start_ns, end_ns;
    int64_t beside_ns;    /* in which the GPU also computed */
    int64_t transferring; /* the id of a kernel that is not waiting, or 0 */
};

struct turning_point {
    int64_t time_ns, id;
    int running, transferring; /* how many more kernels are so from then on */
};

typedef VEC(struct stretch) stretch_list;

/* Times are by the rank's own clock. `chosen` may be NULL. */
static stretch_list list_stretches(const struct ranks *ranks, const struct participant *rank, int64_t from_ns,
                                   int64_t to_ns, const bool *chosen)
{
    int64_t offset_ns = ranks->all.clocks.items[rank->clock].offset_ns;
    VEC(struct turning_point) points = {0};
    for (int32_t i = rank->first_kernel; i < rank->first_kernel + rank->kernel_count; i++) {
        const struct nccl_kernel *kernel = &ranks->all.kernels.items[i];
        int64_t start_ns = kernel->start_ns - offset_ns, end_ns = MIN(kernel->end_ns - offset_ns, to_ns);
        if (!kernel->timed || (chosen && !chosen[i]) || end_ns <= MAX(start_ns, from_ns))
            continue;
        int64_t release_ns = CLAMP(start_ns + MAX(ranks->arrivals[i].wait_ns, 0), from_ns, end_ns);
        vec_push(&points, (struct turning_point){MAX(start_ns, from_ns), 0, 1, 0});
        vec_push(&points, (struct turning_point){release_ns, release_ns < end_ns ? kernel->id : 0, 0, 1});
        vec_push(&points, (struct turning_point){end_ns, 0, -1, -1});
    }
    vec_sort_by(&points, RISING(time_ns), RISING(id));
    stretch_list stretches = {0};
    struct turning_point now = {0};
    vec_each (point, &points) {
        if (now.running && point->time_ns > now.time_ns)
            vec_push(&stretches,
                     (struct stretch){now.time_ns, point->time_ns, 0, now.transferring ? now.id : 0});
        now = (struct turning_point){point->time_ns, point->id ? point->id : now.id,
                                     now.running + point->running, now.transferring + point->transferring};
    }
    vec_free(&points);
    return stretches;
}

static void find_computing(struct trace *trace, const struct participant *rank, stretch_list *stretches)
{
    if (!stretches->count)
        return;
    struct stretch *first = stretches->items, *end = first + stretches->count;
    struct cursor *cursor =
        events_open(trace, &(struct filter){CATEGORIES_OP, (int32_t)rank->process, .by_time = true,
                                            .from_ns = first->start_ns, .to_ns = end[-1].end_ns});
    struct busy busy = {0};
    for (struct event op; events_read(cursor, &op);) {
        if (trace_track(trace, op.track)->device != rank->device || gpu_state_of(trace, &op) != GPU_COMPUTE)
            continue;
        int64_t start_ns = op.end_ns - busy_add(&busy, op.start_ns, op.end_ns);
        while (first < end && first->end_ns <= start_ns)
            first++;
        for (struct stretch *each = first; each < end && each->start_ns < op.end_ns; each++)
            each->beside_ns += MAX(MIN(each->end_ns, op.end_ns) - MAX(each->start_ns, start_ns), 0);
    }
    events_close(cursor);
}

void ranks_enter_communication(const struct ranks *ranks, struct trace *trace, const struct participant *rank,
                               struct ledgers *ledgers)
{
    int64_t offset_ns = ranks->all.clocks.items[rank->clock].offset_ns;
    stretch_list stretches = list_stretches(ranks, rank, INT64_MIN, INT64_MAX, NULL);
    find_computing(trace, rank, &stretches);
    vec_each (stretch, &stretches) {
        int64_t exposed_ns = stretch->end_ns - stretch->start_ns - stretch->beside_ns;
        if (exposed_ns)
            ledger_add(&ledgers->exposed, stretch->end_ns + offset_ns, exposed_ns);
        if (stretch->beside_ns)
            ledger_add(&ledgers->hidden, stretch->end_ns + offset_ns, stretch->beside_ns);
    }
    vec_free(&stretches);
}

/* Frees the stretches. */
static struct exposure exposure_in(struct trace *trace, const struct participant *rank,
                                   stretch_list stretches)
{
    find_computing(trace, rank, &stretches);
    struct exposure exposure = {0};
    int64_t most_ns = 0;
    vec_each (stretch, &stretches) {
        int64_t exposed_ns = stretch->end_ns - stretch->start_ns - stretch->beside_ns;
        exposure.communication_ns += stretch->end_ns - stretch->start_ns;
        exposure.exposed_ns += exposed_ns;
        if (!stretch->transferring)
            continue;
        exposure.transfer_ns += exposed_ns;
        exposure.example = exposed_ns > most_ns ? stretch->transferring : exposure.example;
        most_ns = MAX(most_ns, exposed_ns);
    }
    vec_free(&stretches);
    return exposure;
}

struct exposure ranks_exposure(const struct ranks *ranks, struct trace *trace, const struct participant *rank,
                               int64_t from_ns, int64_t to_ns)
{
    return exposure_in(trace, rank, list_stretches(ranks, rank, from_ns, to_ns, NULL));
}

struct exposure ranks_exposure_of(const struct ranks *ranks, struct trace *trace,
                                  const struct participant *rank, const bool *chosen)
{
    return exposure_in(trace, rank, list_stretches(ranks, rank, INT64_MIN, INT64_MAX, chosen));
}
