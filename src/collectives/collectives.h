/* NCCL's kernels, matched across the ranks of a job. Traces are read one at a time, and little but their
 * NCCL kernels is kept, at about 100 bytes each. Merging uses the result to correct clocks, and explain/ranks
 * to say who waited for whom.
 *
 * Rows refer to each other by index, with NOBODY for none. */
#pragma once

#include "base/map.h"
#include "base/string_list.h"
#include "db/trace.h"

#define NOBODY (-1)
/* Of a process that merging moved. It lacks this if the error is unknown. */
#define PROPERTY_CLOCK_ERROR_NS "clock_error_ns"
/* A few collectives at the edges of any two recordings have no partner. */
#define UNMATCHED_AT_EDGES_PERCENT 25
/* The ends of a ring's kernels differ by about this on one machine too. */
#define LEAST_OFFSET_NS INT64_C(50000)

enum operation {
    OPERATION_UNKNOWN,
    OPERATION_ALL_REDUCE,
    OPERATION_ALL_GATHER,
    OPERATION_REDUCE_SCATTER,
    OPERATION_ALL_TO_ALL,
    OPERATION_EXCHANGE, /* sends and receives with peers that the trace does not state */
    OPERATION_BROADCAST,
    OPERATION_REDUCE,
    OPERATION_GATHER,
    OPERATION_SCATTER,
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_WITH_PEER, /* one inferred peer's part in an exchange; each of the two needs the other */
    OPERATION_COUNT
};

const char *operation_name(enum operation operation); /* "AllReduce", ...; "SendRecv" for either end */

/* Whether no rank can finish before every rank has begun. */
static inline bool operation_is_barrier(enum operation operation)
{
    return operation >= OPERATION_ALL_REDUCE && operation <= OPERATION_EXCHANGE;
}

static inline bool operation_is_message(enum operation operation)
{
    return operation == OPERATION_SEND || operation == OPERATION_RECEIVE;
}

/* Whether its ranks may be stages of a pipeline. */
static inline bool operation_takes_turns(enum operation operation)
{
    return operation == OPERATION_EXCHANGE || operation == OPERATION_WITH_PEER ||
           operation_is_message(operation);
}

/* Whether a member cannot finish before all the others have begun. */
static inline bool operation_needs_others(enum operation operation)
{
    return operation_is_barrier(operation) || operation == OPERATION_RECEIVE ||
           operation == OPERATION_WITH_PEER;
}

/* A rank: one GPU of one process. */
struct participant {
    int64_t process, pid, device;
    int64_t rank;     /* in the job, or UNKNOWN */
    int64_t job_size; /* as its launcher or its largest communicator states it, or UNKNOWN */
    int32_t source;   /* counts the traces that were read, from 0 */
    int32_t clock;    /* its machine's */
    uint64_t gpu;     /* equal for ranks that take turns on one GPU; 0 if the trace cannot tell */
    int32_t first_kernel, kernel_count;
    int32_t first_computing, computing_count;
    int64_t start_ns, end_ns; /* of its timed kernels */
    bool from_start;          /* no call is missing, so counting calls numbers them as other ranks do */
    bool shares_process, has_host;
    bool rank_is_nccls; /* no launcher stated it, so it is that in its largest communicator */
};

/* A participant's are consecutive, in the order of their launches. */
struct nccl_kernel {
    int64_t id; /* of the event; without one, of its launch or else of NCCL's range */
    int64_t start_ns, end_ns;
    int32_t participant, track;
    int32_t first_member, member_count; /* several, where sends and receives were grouped */
    int32_t window;                     /* of the recording, from 0; the calls between two were not counted */
    uint16_t blocks; /* of its grid, or 0; the kernels of a collective other than a message have as many */
    bool timed;
};

/* One kernel's part in one collective. */
struct member {
    int64_t bytes;  /* one rank's share, or UNKNOWN */
    int64_t number; /* its place in the group's sequence, if the trace states one; or UNKNOWN */
    int32_t kernel, group, collective;
    int32_t peer; /* of a send or a receive, or the root: a rank within the group, or NOBODY */
    uint8_t operation;
    bool is_guess; /* it may belong to the same collective of another step */
};

typedef VEC(struct member) member_list;

/* A communicator, or PyTorch's process group. */
struct rank_group {
    char *name;
    int64_t size;              /* as stated, or UNKNOWN */
    VEC(int32_t) participants; /* those that were seen */
    bool is_hash;              /* NCCL's own id, which no other run shares */
    bool inferred;             /* the trace names no group: these kernels go together by order and time */
    bool has_twins;            /* two participants claim one rank */
};

enum match {
    MATCH_WHOLE,       /* only then are waits known */
    MATCH_LACKS_RANKS, /* some are not in the trace, or were not being recorded */
    MATCH_UNFINISHED,  /* a kernel has no times */
    MATCH_AMBIGUOUS,   /* a rank is there twice */
    MATCH_CONTRADICTED /* the members differ in kind or size, or one ended before another began */
};

struct collective {
    int32_t first, count; /* of its members in `seats` */
    int32_t group;
    int32_t sequence; /* a number that those among the same ranks share */
    int32_t previous; /* the one before it in that sequence */
    uint8_t match;
    bool inferred; /* as its group is */
};

/* Processes of one machine share a clock. */
struct machine_clock {
    int64_t offset_ns; /* what was added to its kernels' times, to agree with the others */
    int64_t error_ns;  /* how far it may still be off; UNKNOWN if no collective ties it to another */
    bool is_guess;     /* it may be off by whole steps as well */
    bool is_adrift;    /* nothing ties it to the first clock, so its error holds only among its own set */
    int64_t run;       /* clocks that no one offset can reconcile differ in this */
};

/* Zeroed means empty. */
struct collectives {
    VEC(struct participant) participants;
    VEC(struct nccl_kernel) kernels;
    interval_list computing; /* some kernels other than NCCL's, of each rank that states no host */
    member_list members;
    VEC(struct rank_group) groups;
    VEC(struct machine_clock) clocks;
    struct map places;       /* by group and participant: its rank within the group, plus 1 */
    struct map stated_ranks; /* of all processes, with or without collectives */
    struct bytemap group_names, clock_names;
    int32_t sources;

    /* These are filled by collectives_match. */
    VEC(struct collective) list; /* those among the same ranks are consecutive, and in order */
    VEC(int32_t) seats;          /* each collective's members, by start, and then those without times */
    bool is_too_regular;         /* for times alone to tell which streams of two clocks go together */
    string_list problems;        /* sentences on why some could not be matched */
};

/* Adds a trace's NCCL kernels, with `shift_ns` added to their times. It keeps no pointer into the trace. */
void collectives_read(struct collectives *all, struct trace *trace, int64_t shift_ns);
/* Once, after the last trace has been read. */
void collectives_match(struct collectives *all);
void collectives_free(struct collectives *all);

int64_t collectives_largest_offset_ns(const struct collectives *all);
/* What to tell of a clock's error: UNKNOWN if it is a guess, and 0 if it is the only clock. */
int64_t collectives_stated_error_ns(const struct collectives *all, const struct machine_clock *clock);
/* How far two ranks' clocks may still differ, as far as that is known. */
int64_t collectives_clock_error_ns(const struct collectives *all, const struct participant *a,
                                   const struct participant *b);
/* Whether two members could belong to one collective, whatever their times. */
bool members_agree(const struct member *a, const struct member *b);
bool collectives_is_kernel_name(const char *name);
/* "rank 2", or without a rank "process 148" */
struct quantity participant_label(const struct participant *participant);

static inline const struct member *collective_member(const struct collectives *all,
                                                     const struct collective *collective, int32_t seat)
{
    return &all->members.items[all->seats.items[collective->first + seat]];
}

static inline const struct nccl_kernel *collective_kernel(const struct collectives *all,
                                                          const struct collective *collective, int32_t seat)
{
    return &all->kernels.items[collective_member(all, collective, seat)->kernel];
}

static inline bool collective_takes_turns(const struct collectives *all, const struct collective *collective)
{
    return operation_takes_turns(collective_member(all, collective, 0)->operation);
}
