/* What the files of this folder share. */
#pragma once

#include "collectives/collectives.h"
#include "db/events.h"

/* The GPU's and the host's times within one machine agree to about this. */
#define CLOCK_GRAIN_NS INT64_C(20000)
/* Two sets of times whose scatter differs by less than this fit equally well. */
#define SCATTER_BY_CHANCE_NS INT64_C(4000)
/* Machines that keep time by NTP are well within this. A greater gap is a different part of the run. */
#define MOST_CLOCK_OFFSET_NS INT64_C(250000000)

typedef VEC(int32_t) member_indices;
typedef VEC(int64_t) time_list;

/* How close together the kernels of one collective end, given the shorter one. */
static inline int64_t ends_together_ns(int64_t shorter_ns)
{
    return MAX(INT64_C(100000), shorter_ns / 10);
}

/* A trace's time, moved to its place among the others. Differences of these cannot overflow. */
static inline int64_t collectives_time_ns(int64_t time_ns, int64_t shift_ns)
{
    return CLAMP(time_ns + shift_ns, -TIME_LIMIT_NS / 4, TIME_LIMIT_NS / 4);
}

/* The value that this percentage of the list does not exceed. Sorts the list, which must not be empty. */
int64_t times_percentile(time_list *times, int percent);
/* The median, and how far nine in ten lie from it. Overwrites the list, which must not be empty. */
int64_t times_centre(time_list *times, int64_t *spread_ns);

/* labels.c: what a trace says of a kernel's collective. */

struct labels;
struct labels *labels_open(struct collectives *all, struct trace *trace);
/* Reads the NCCL ranges of a process that uses this many GPUs. Returns whether they include the creation of a
 * communicator. */
bool labels_enter(struct labels *labels, int32_t process, int32_t gpus, const int32_t *range_tracks,
                  size_t count);
/* Appends the members of one of that process's kernels: one of group NOBODY if nothing is stated. */
void labels_of_kernel(struct labels *labels, const struct event *kernel, member_list *out);
/* The same for a call that never returned and launched nothing. Returns its range's id, or 0. */
int64_t labels_of_stuck_call(struct labels *labels, member_list *out);
/* Takes the last participant's ranks from the creation and destruction of its communicators. */
void labels_place(struct labels *labels);
void labels_close(struct labels *labels);

enum operation operation_named(const char *name);
/* Finds the group with this key, or adds it. */
int32_t collectives_group(struct collectives *all, const char *key, const char *name);

/* Adds the last participant to a group, unless that is NOBODY or has it already. */
void collectives_join(struct collectives *all, int32_t group);

/* align.c: which of one rank's kernels goes with which of another's. */

/* One participant's members of one sequence of collectives, in order. */
struct strand {
    member_indices members;
    int32_t participant, group;
    bool numbered; /* each has a greater `number` than the last */
    bool is_guess; /* another shift, with another offset between the clocks, fits as well */
    int64_t shift; /* added to a member's index, it gives the index in the sequence's first strand */
};

struct alignment {
    bool found;
    int64_t shift;
    int64_t distance_ns; /* between the ends of the kernels that it pairs */
    int64_t scatter_ns;  /* of those distances */
    bool is_close;       /* they end together, as those of one collective mostly do */
    bool has_rival;      /* it moves a clock, and the steps are so alike that another shift fits as well */
};

/* With `any_offset`, the two clocks may differ by up to MOST_CLOCK_OFFSET_NS. */
struct alignment align_strands(const struct collectives *all, const struct strand *first,
                               const struct strand *other, bool any_offset);

/* match.c: lays strands side by side. */

/* The strands of one group, or of its messages from one rank to another. */
struct sequence {
    VEC(int32_t) strands;
    int32_t group;
    bool is_messages;
};

struct matcher {
    struct collectives *all;
    bool any_offset; /* clocks have not been corrected yet */
    bool lacks_ranks;
    VEC(struct strand) strands;
    VEC(struct sequence) sequences;
};

static inline const struct participant *strand_participant(const struct matcher *matcher,
                                                           const struct strand *strand)
{
    return &matcher->all->participants.items[strand->participant];
}

static inline void matcher_add_sequence(struct matcher *matcher, int32_t group, int32_t strand)
{
    vec_push(&matcher->sequences, (struct sequence){.group = group});
    vec_push(&vec_last(&matcher->sequences)->strands, strand);
}

/* unnamed.c: puts the strands without a group into sequences. */
void unnamed_gather(struct matcher *matcher);

/* pairing.c */

struct pair {
    int64_t distance_ns; /* between the ends, or -1 where those do not pair them */
    int64_t members[2];
    int32_t layout; /* for peers.c to set */
};

typedef VEC(struct pair) pair_list;

/* Appends the pairs of two streams' timed exchanges, of which each has some. In a ring, one may have a
 * partner in another stream too. */
void pairing_add(pair_list *pairs, const struct collectives *all, const member_indices *a,
                 const member_indices *b, bool is_ring);

/* peers.c: gives exchanges their peers, where those explain their waiting better than the collectives as
 * matched so far. Returns whether it gave any, and then they must be matched again. */
bool peers_infer(struct collectives *all);

/* places.c: fills in `places`, for every named group or for one that was inferred. */
void places_of_job(struct collectives *all);
void places_of_group(struct collectives *all, int32_t index);
/* A participant's rank within a member's group; a negative number of its own if that is unknown. */
int64_t places_find(const struct collectives *all, const struct member *member, int32_t participant);

/* computing.c */

/* Keeps some of the kernels that follow the start of a participant's first collective. */
void computing_read(struct collectives *all, struct participant *participant, struct trace *trace,
                    const bool *nccl_names, int64_t shift_ns);
bool computing_at_once(const struct collectives *all, const struct participant *a,
                       const struct participant *b);

/* clocks.c: sets each clock's offset and error from the collectives as matched so far, and moves the kernels.
 */
void collectives_correct_clocks(struct collectives *all);

/* problems.c */
bool collectives_lack_ranks(const struct collectives *all);
void collectives_state_problems(struct collectives *all);
