/* What the files of this folder share: running sums of one rank's time in NCCL, or of its lateness. */
#pragma once

#include "explain/ranks/ranks.h"

struct ledger_entry {
    int64_t end_ns;
    int64_t sum_ns; /* of this entry and those before it */
    double passed;  /* the blame passed on to each nanosecond of it, less the same for the next entry */
};

typedef VEC(struct ledger_entry) ledger;

/* Of one rank. */
struct ledgers {
    /* Its time in NCCL's kernels, without and with computing beside it. The sums are exact where a kernel
     * starts, stops waiting or ends. */
    ledger exposed, hidden;
    ledger waits; /* an entry for each kernel that waited, with the exposed part of that */
};

static inline size_t ledger_count_until(const ledger *entries, int64_t time_ns)
{
    return FIRST_WHERE(i, entries->count, entries->items[i].end_ns > time_ns);
}

static inline int64_t ledger_sum_until_ns(const ledger *entries, int64_t time_ns)
{
    size_t count = ledger_count_until(entries, time_ns);
    return count ? entries->items[count - 1].sum_ns : 0;
}

/* Of the entries that end in (from_ns, to_ns]. */
static inline int64_t ledger_sum_ns(const ledger *entries, int64_t from_ns, int64_t to_ns)
{
    return ledger_sum_until_ns(entries, MAX(from_ns, to_ns)) - ledger_sum_until_ns(entries, from_ns);
}

/* How long a kernel's rank waited before it. Waits that end together are not each other's cause. */
static inline int64_t ledger_waited_ns(const struct ledgers *ledgers, const struct nccl_kernel *kernel,
                                       int64_t since_ns)
{
    return ledger_sum_ns(&ledgers[kernel->participant].waits, since_ns, kernel->start_ns - 1);
}

/* How long its rank computed beside a kernel. */
static inline int64_t ledger_hidden_ns(const struct ledgers *ledgers, const struct nccl_kernel *kernel)
{
    return ledger_sum_ns(&ledgers[kernel->participant].hidden, kernel->start_ns, kernel->end_ns);
}

/* In order of their ends. */
static inline void ledger_add(ledger *entries, int64_t end_ns, int64_t time_ns)
{
    int64_t sum_ns = MIN((entries->count ? vec_last(entries)->sum_ns : 0) + time_ns, TIME_LIMIT_NS / 2);
    vec_push(entries, (struct ledger_entry){end_ns, sum_ns, 0});
}

/* Fills in `exposed` and `hidden`, by reading the rank's operations. */
void ranks_enter_communication(const struct ranks *ranks, struct trace *trace, const struct participant *rank,
                               struct ledgers *ledgers);
/* These take the ledgers of every participant. The first fills in caused_ns and `waits`, and the second
 * late_ns and late_in. */
void ranks_blame(struct ranks *ranks, struct ledgers *ledgers);
void ranks_find_lateness(struct ranks *ranks, const struct ledgers *ledgers);
