#include "explain/ranks/excess.h"

#include "db/events.h"
#include "explain/work/busy.h"

enum {
    IDLE = 0 /* in place of a name */
};

struct named_piece {
    int64_t start_ns, end_ns, name;
};

typedef VEC(struct named_piece) named_piece_list;

/* The pieces do not overlap, and leave out the time in which only NCCL's kernels ran. */
static named_piece_list list_work(struct trace *trace, const struct participant *rank, int64_t from_ns,
                                  int64_t to_ns)
{
    struct cursor *cursor =
        events_open(trace, &(struct filter){CATEGORIES_OP, (int32_t)rank->process, .by_time = true,
                                            .from_ns = from_ns, .to_ns = to_ns});
    named_piece_list work = {0};
    struct busy own = {0};
    int64_t idle_from_ns = from_ns;
    for (struct event op; events_read(cursor, &op);) {
        if (trace_track(trace, op.track)->device != rank->device)
            continue;
        int64_t start_ns = MAX(op.start_ns, from_ns), end_ns = MIN(op.end_ns, to_ns);
        if (start_ns > idle_from_ns)
            vec_push(&work, (struct named_piece){idle_from_ns, start_ns, IDLE});
        idle_from_ns = MAX(idle_from_ns, end_ns);
        int64_t new_ns = gpu_state_of(trace, &op) == GPU_COMMUNICATION ? 0 : busy_add(&own, start_ns, end_ns);
        if (new_ns)
            vec_push(&work, (struct named_piece){end_ns - new_ns, end_ns, op.name});
    }
    events_close(cursor);
    if (to_ns > idle_from_ns)
        vec_push(&work, (struct named_piece){idle_from_ns, to_ns, IDLE});
    return work;
}

static int64_t sum_by_name(const named_piece_list *work, struct map *times)
{
    int64_t total_ns = 0;
    vec_each (piece, work) {
        *map_slot(times, piece->name, 0) += piece->end_ns - piece->start_ns;
        total_ns += piece->end_ns - piece->start_ns;
    }
    return total_ns;
}

void ranks_excess(struct trace *trace, const struct participant *rank, const struct participant *other,
                  int64_t from_ns, int64_t to_ns, piece_list *pieces)
{
    named_piece_list own = list_work(trace, rank, from_ns, to_ns),
                     its = list_work(trace, other, from_ns, to_ns);
    struct map own_ns = {0}, its_ns = {0};
    int64_t net_ns = sum_by_name(&own, &own_ns) - sum_by_name(&its, &its_ns), gross_ns = 0;
    pieces->count = 0;
    vec_each (piece, &own) {
        double share =
            1 - (double)*map_slot(&its_ns, piece->name, 0) / (double)*map_slot(&own_ns, piece->name, 0);
        int64_t spare_ns = scaled_ns(piece->end_ns - piece->start_ns, MAX(share, 0));
        if (spare_ns > 0 && net_ns > 0)
            vec_push(pieces, (struct piece){piece->start_ns, piece->end_ns, spare_ns});
        gross_ns += spare_ns;
    }
    vec_each (piece, pieces)
        piece->spare_ns = scaled_ns(piece->spare_ns, MIN((double)net_ns / (double)gross_ns, 1));
    map_free(&own_ns);
    map_free(&its_ns);
    vec_free(&own);
    vec_free(&its);
}
