/* What one call did with its time: when it returned relative to its GPU work, what it waited for, and
 * why it made no work. It comes from a few queries about the call's surroundings, so it costs the same in
 * any size of trace, and captions, tables and findings all use it. */
#pragma once

#include "explain/calls/first_use.h"
#include "explain/rules/rules.h"

enum returned {
    RETURNED_UNKNOWN, /* no timed work, an unfinished call, or clocks that cannot be compared */
    RETURNED_BEFORE_START,
    RETURNED_DURING,
    RETURNED_AFTER_END
};

/* The shares of a call's duration. */
enum call_time {
    TIME_EARLIER_WORK,
    TIME_OWN_WORK,
    TIME_QUEUE_FULL,
    TIME_LOADING,
    TIME_PROFILER,
    TIME_OTHER,
    TIME_COUNT
};

enum no_work {
    NO_WORK_NONE, /* it made work, or is not a call that would */
    NO_WORK_CAPTURED,
    NO_WORK_ZERO_SIZE,
    NO_WORK_NULL_POINTER,
    NO_WORK_FAILED,
    NO_WORK_UNFINISHED,
    NO_WORK_DROPPED,
    NO_WORK_NOT_TRACED,
    NO_WORK_UNKNOWN
};

struct verdict {
    enum rule_id rule;
    struct work work;
    enum returned returned;
    int64_t time_ns[TIME_COUNT]; /* adds up to the call's duration */

    struct event waited_for;      /* the last of the earlier work to end; id 0 if it waited for none */
    bool wait_guaranteed;         /* CUDA must wait for it; otherwise it may, and the times say that it did */
    struct event outlasted_by;    /* work that it could wait for and that ended after it returned, or id 0 */
    struct event finished_before; /* the last work that it covers to have ended before it began, or id 0 */
    bool scope_unstated;          /* the trace does not say which stream or event it meant */
    bool scope_partial;           /* it could wait for more than the trace shows */
    int64_t host_func;            /* the id of a host function's call that it could wait for, or 0 */
    bool blocking_inferred;       /* RULE_LAUNCH_BLOCKING comes from the times, not from the environment */
    enum first_use first_use;
    int64_t loading_end_ns; /* of the last record of loading in the call, or UNKNOWN */
    bool queue_inferred;    /* TIME_QUEUE_FULL comes from the queue's depth, not from a record */

    /* Another thread's call that probably held it up for its TIME_OTHER, with a lock of the driver's; or id
     * 0. */
    struct event lock_holder;
    bool trims_pool;    /* a synchronisation that probably spent its TIME_OTHER giving back a pool's memory */
    int64_t own_job_ns; /* how much of TIME_OTHER its bytes or its graph's nodes could account for */

    /* The stretch of the call spent blocked on the GPU: on earlier work, its own work or a full queue.
     * The two are equal if it did not block. A call of a kind that waits and never returned is blocked
     * throughout. */
    int64_t blocked_start_ns, blocked_end_ns;

    enum no_work no_work;
};

void verdict_of(struct explainer *explainer, const struct event *call, struct verdict *out);

/* Only the blocked stretch; false if there is none. Quick enough for every wide bar of a frame. */
bool verdict_blocked(struct explainer *explainer, const struct event *call, int64_t *start_ns,
                     int64_t *end_ns);

static inline int64_t verdict_blocked_ns(const struct verdict *verdict)
{
    return verdict->time_ns[TIME_EARLIER_WORK] + verdict->time_ns[TIME_OWN_WORK] +
           verdict->time_ns[TIME_QUEUE_FULL];
}

/* Whether the call could wait for something that the trace does not name or time. */
static inline bool verdict_may_hide_wait(const struct verdict *verdict)
{
    const struct rule *rule = &RULES[verdict->rule];
    return rule->scope != SCOPE_NONE &&
           (verdict->scope_partial || verdict->scope_unstated || verdict->host_func ||
            (verdict->outlasted_by.id && rule->earlier == WAITS_ALWAYS));
}

/* How far the call's return was from its work: before the start, before the end or after the end, to go
 * with `returned`. UNKNOWN with RETURNED_UNKNOWN. */
int64_t verdict_margin_ns(const struct verdict *verdict, const struct event *call);

/* The words of the JSON output; NULL for RETURNED_UNKNOWN and NO_WORK_NONE. */
const char *returned_name(enum returned returned);
const char *call_time_name(enum call_time share);
const char *no_work_name(enum no_work no_work);
