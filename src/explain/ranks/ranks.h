/* Who waited for whom. A rank waits from the start of its own NCCL kernel to the start of the last kernel
 * that this one needs, on another rank; the rest of the kernel is transfer.
 *
 * Opening reads every operation of the ranks: about a second for a million of NCCL's kernels, and a tenth of
 * that for other work. Get the trace's one copy from explainer_ranks. */
#pragma once

#include "collectives/collectives.h"

/* What became of one NCCL kernel. The times are UNKNOWN unless all its collectives were matched whole. */
struct arrival {
    int64_t wait_ns;
    int64_t caused_ns; /* the waiting of others that goes back to what its rank did before it */
    /* How much longer than the median rank its rank took over its own work since they last met, as far as no
     * earlier kernel has counted that. */
    int64_t late_ns;
    /* The last to begin of the other kernels that it needs, or NOBODY. That may have begun before it. */
    int32_t awaited;
    int32_t collective; /* in which it needs that */
    int32_t late_in;    /* the collective for which it was late */
};

struct kernel_place {
    int64_t id, kernel;
};

struct ranks {
    struct collectives all;
    struct arrival *arrivals; /* by kernel */
    /* By collective: whether its ranks stop for it, and so have come equally far by its end. Where some
     * compute beside it, as between the buckets of a backward pass, they keep their lead over the last. */
    bool *levels;
    int64_t *level_since_ns; /* by collective: when the same ranks last met in one that did */
    int32_t median;          /* the participant that spends the median share of its time on its own work */
    VEC(struct kernel_place) by_id;
};

struct ranks *ranks_open(struct trace *trace);
void ranks_close(struct ranks *ranks);

/* The index of the NCCL kernel with this event id, or NOBODY. */
int32_t ranks_kernel(const struct ranks *ranks, int64_t id);

static inline const struct participant *ranks_participant(const struct ranks *ranks, int32_t kernel)
{
    return &ranks->all.participants.items[ranks->all.kernels.items[kernel].participant];
}

typedef VEC(int64_t) id_list;
/* Replaces the contents of `out` with the ids of all kernels that share a collective with this event, its own
 * included. It is left empty for any other event. */
void ranks_partners(const struct ranks *ranks, int64_t id, id_list *out);

/* The sums of one rank's kernels. The last three are UNKNOWN if none was matched. */
struct rank_total {
    int64_t kernels, matched;
    int64_t unmatched_ns; /* how long the others ran */
    int64_t waited_ns, caused_ns, late_ns;
};

/* One for each participant, of the kernels that overlap [from_ns, to_ns). The caller frees the array. */
struct rank_total *ranks_totals(const struct ranks *ranks, int64_t from_ns, int64_t to_ns);
/* Of those that are chosen, by their index. */
struct rank_total *ranks_totals_of(const struct ranks *ranks, const bool *chosen);

/* When the last member of a whole collective began. */
static inline int64_t ranks_release_ns(const struct ranks *ranks, const struct collective *collective)
{
    return collective_kernel(&ranks->all, collective, collective->count - 1)->start_ns;
}

/* Whether its ranks were at different places in the program when they last met, as stages are, or as ranks
 * that ran ahead. Then the time since that meeting does not show where one lost its time. */
bool ranks_set_out_apart(const struct ranks *ranks, const struct collective *collective);
/* The kernel that a late one is compared with: the median rank's in the collective that it was late for, or
 * for a message the job's median rank's at that time. */
const struct nccl_kernel *ranks_usual_kernel(const struct ranks *ranks, int32_t late);
/* When the same ranks last met before a collective, or -TIME_LIMIT_NS. */
int64_t ranks_last_met_ns(const struct ranks *ranks, const struct collective *collective);
/* What was added to a rank's times so that its clock agrees with the others', in merging or since. */
int64_t ranks_clock_offset_ns(const struct ranks *ranks, const struct trace *trace,
                              const struct participant *participant);
/* How far it may still be off, or UNKNOWN. */
int64_t ranks_clock_error_ns(const struct ranks *ranks, const struct trace *trace,
                             const struct participant *participant);
/* Why collectives were not matched, unless merging has left a warning of that; or NULL. The caller frees it.
 */
char *ranks_caveat(const struct ranks *ranks, const struct trace *trace);
#define EVERY_RANK "all"
/* What `whatif --on-time` calls it: its rank, or PID:GPU. */
struct quantity ranks_target(const struct participant *participant);
