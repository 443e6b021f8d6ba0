#include "explain/findings/slow_calls.h"

#include "base/text.h"
#include "explain/calls/verdict.h"
#include "explain/graph/needs.h"

/* A call whose time is being shared among causes. */
struct account {
    struct slow_calls *calls;
    struct analysis *analysis;
    const struct event *call;
    struct verdict verdict;
    int64_t largest_ns, largest_group;
    int64_t last_ns; /* what was charged last, which is its wait */
};

static int64_t charge(struct account *account, struct loss loss)
{
    account->last_ns = loss.lost_ns;
    if (loss.lost_ns <= 0)
        return -1;
    loss.overlapped = true;
    loss.place = account->call;
    loss.subject = account->call->name;
    int64_t group = (int64_t)losses_add(&account->analysis->losses, &loss);
    if (loss.lost_ns > account->largest_ns) {
        account->largest_ns = loss.lost_ns;
        account->largest_group = group;
    }
    return group;
}

/* Whether the call may have waited for something that the trace does not show. */
static bool is_blind(const struct account *account)
{
    const struct verdict *verdict = &account->verdict;
    struct explainer *explainer = account->analysis->explainer;
    bool trusted = analysis_trusts_gaps(explainer->trace, explainer_process(explainer, account->call));
    if (RULES[verdict->rule].scope == SCOPE_NONE)
        return !trusted && api_makes_work(order_class(explainer->order, account->call));
    return !trusted || verdict_may_hide_wait(verdict);
}

static bool manages_memory(const struct account *account)
{
    enum rule_id rule = account->verdict.rule;
    return account->call->category == CATEGORY_CALL_MEMORY || rule == RULE_ALLOC || rule == RULE_PIN ||
           rule == RULE_FREE_HOST || rule == RULE_UNMAP ||
           text_ends_with(trace_name(account->analysis->trace, account->call->name), "MemRelease");
}

/* The cause of the time that no wait and no record accounts for; CAUSE_COUNT if it is not worth one. */
static enum cause cause_of_remainder(const struct account *account)
{
    static const enum cause FIRST_USES[] = {[FIRST_USE_KERNEL] = CAUSE_FIRST_LAUNCH,
                                            [FIRST_USE_CODE] = CAUSE_LOADING,
                                            [FIRST_USE_ALLOCATOR] = CAUSE_FIRST_ALLOCATION,
                                            [FIRST_USE_LIBRARY] = CAUSE_LOADING,
                                            [FIRST_USE_CONTEXT] = CAUSE_START_UP};
    const struct verdict *verdict = &account->verdict;
    int64_t other_ns = verdict->time_ns[TIME_OTHER];
    if (verdict->lock_holder.id)
        return CAUSE_DRIVER_LOCK;
    if (verdict->first_use != FIRST_USE_NONE)
        return FIRST_USES[verdict->first_use];
    if (other_ns < SLOW_ALLOCATION_NS || verdict->rule == RULE_RESET)
        return CAUSE_COUNT;
    if (verdict->host_func && rule_is_explicit_sync(verdict->rule) && other_ns >= EXAMINED_GAP_NS)
        return CAUSE_HOST_FUNC_WAIT;
    if (is_blind(account))
        return CAUSE_COUNT;
    if (verdict->trims_pool)
        return CAUSE_POOL_TRIM;
    if (manages_memory(account))
        return CAUSE_ALLOCATION;
    if (other_ns < SLOW_CALL_NS)
        return CAUSE_COUNT;
    if (verdict->rule == RULE_GRAPH_LAUNCH && other_ns <= verdict->own_job_ns)
        return CAUSE_LARGE_GRAPH;
    if (verdict->rule == RULE_GRAPH_SETUP)
        return CAUSE_GRAPH_SETUP;
    return verdict->rule == RULE_MODULE_UNLOAD ? CAUSE_UNLOADING : CAUSE_SLOW_CALL;
}

static void charge_remainder(struct account *account)
{
    enum cause cause = cause_of_remainder(account);
    if (cause != CAUSE_COUNT)
        charge(account, (struct loss){cause, .lost_ns = account->verdict.time_ns[TIME_OTHER],
                                      .inferred = account->verdict.first_use != FIRST_USE_NONE ||
                                                  cause == CAUSE_DRIVER_LOCK || cause == CAUSE_POOL_TRIM ||
                                                  cause == CAUSE_HOST_FUNC_WAIT});
}

static int64_t charge_copy(struct account *account)
{
    const struct verdict *verdict = &account->verdict;
    const int64_t *time_ns = verdict->time_ns;
    struct op_detail copy = *trace_op_detail(account->analysis->trace, &verdict->work.first);
    int64_t earlier_ns = time_ns[TIME_EARLIER_WORK], own_ns = time_ns[TIME_OWN_WORK],
            other_ns = time_ns[TIME_OTHER];
    int64_t bytes = verdict->work.count == 1 ? MAX(copy.bytes, 0) : 0;
    bool inferred = earlier_ns && !verdict->wait_guaranteed;
    if (verdict->rule == RULE_ASYNC_DOWNLOAD_PAGEABLE
            ? earlier_ns || own_ns
            : verdict->rule == RULE_ASYNC_UPLOAD_PAGEABLE && earlier_ns)
        return charge(account,
                      (struct loss){verdict->rule == RULE_ASYNC_UPLOAD_PAGEABLE ? CAUSE_BLOCKING_UPLOAD
                                    : bytes > SMALL_COPY_BYTES                  ? CAUSE_BLOCKING_DOWNLOAD
                                                                                : CAUSE_BLOCKING_ASYNC,
                                    .lost_ns = earlier_ns + own_ns + other_ns, .bytes = bytes,
                                    .inferred = verdict->returned != RETURNED_AFTER_END});
    struct loss wait = {CAUSE_BLOCKING_COPY, .lost_ns = earlier_ns, .inferred = inferred};
    bool pageable = copy.source_kind == MEMORY_PAGEABLE || copy.destination_kind == MEMORY_PAGEABLE;
    bool small = bytes && bytes <= SMALL_COPY_BYTES && event_is(&verdict->work.first, CATEGORIES_MEMCPY);
    if (pageable && bytes > SMALL_COPY_BYTES)
        charge(account, (struct loss){CAUSE_PAGEABLE_TRANSFER, .lost_ns = own_ns + other_ns, .bytes = bytes});
    else if (other_ns >= SLOW_CALL_NS && own_ns)
        wait.lost_ns += other_ns; /* its own copy was slow to start */
    else if (other_ns >= SLOW_CALL_NS)
        charge_remainder(account);
    else if (small)
        charge(account, (struct loss){CAUSE_SMALL_COPIES, .lost_ns = own_ns + other_ns, .bytes = bytes});
    if (!pageable && !small)
        wait.lost_ns += own_ns;
    return charge(account, wait);
}

static int64_t charge_wait(struct account *account)
{
    const struct verdict *verdict = &account->verdict;
    int64_t blocked_ns = verdict->time_ns[TIME_EARLIER_WORK] + verdict->time_ns[TIME_OWN_WORK];
    if (verdict->rule == RULE_LAUNCH_BLOCKING)
        return charge(account, (struct loss){CAUSE_LAUNCH_BLOCKING, .lost_ns = blocked_ns,
                                             .inferred = verdict->blocking_inferred});
    if (rule_is_explicit_sync(verdict->rule))
        return -1; /* asked for, so it costs only what the GPU then spends idle */
    enum cause cause = RULES[verdict->rule].scope == SCOPE_STREAM ? CAUSE_BLOCKING_COPY : CAUSE_HIDDEN_SYNC;
    return charge(account,
                  (struct loss){cause, .lost_ns = blocked_ns, .inferred = !verdict->wait_guaranteed});
}

static void remember_wait(struct account *account, int64_t group)
{
    const struct verdict *verdict = &account->verdict;
    struct slow_calls *calls = account->calls;
    int64_t op = verdict->time_ns[TIME_OWN_WORK] ? verdict->work.first.id : verdict->waited_for.id;
    if (!op || (group < 0 && !rule_is_explicit_sync(verdict->rule)))
        return;
    const int64_t *known = map_find(&calls->blocked_by_op, op, 0);
    if (known && calls->blocked.items[*known].start_ns > account->call->start_ns)
        return; /* of two calls that waited for it, the later one held the thread as it ended */
    *map_slot(&calls->blocked_by_op, op, 0) = (int64_t)calls->blocked.count;
    vec_push(&calls->blocked,
             (struct blocked_call){account->call->id, account->call->start_ns,
                                   group < 0 ? verdict_blocked_ns(verdict) : account->last_ns, group});
}

static bool account_for(void *context, const struct event *call)
{
    struct slow_calls *calls = context;
    struct account account = {.calls = calls, .analysis = calls->analysis, .call = call};
    const struct verdict *verdict = &account.verdict;
    if (call->unfinished)
        return true;
    verdict_of(account.analysis->explainer, call, &account.verdict);
    charge(&account, (struct loss){CAUSE_QUEUE_FULL, .lost_ns = verdict->time_ns[TIME_QUEUE_FULL],
                                   .inferred = verdict->queue_inferred});
    charge(&account, (struct loss){CAUSE_LOADING, .lost_ns = verdict->time_ns[TIME_LOADING]});
    charge(&account, (struct loss){CAUSE_PROFILER, .lost_ns = verdict->time_ns[TIME_PROFILER]});
    if (call->category == CATEGORY_CALL_COPY && verdict->returned != RETURNED_UNKNOWN &&
        verdict->first_use == FIRST_USE_NONE && !verdict->lock_holder.id) {
        remember_wait(&account, charge_copy(&account));
    } else {
        remember_wait(&account, charge_wait(&account));
        charge_remainder(&account);
    }
    if (account.largest_ns >= SHORTEST_EXAMINED_CALL_NS && account.largest_ns > event_duration_ns(call) / 2)
        *map_slot(&calls->group_of_call, call->id, 0) = account.largest_group;
    return analysis_advance(account.analysis);
}

enum cause slow_calls_sync_cause(struct analysis *analysis, const struct event *sync)
{
    struct filter calls = {.categories = CATEGORIES_LEADING, .track = sync->track};
    struct event before, copy;
    if (!events_previous(analysis->trace, &calls, sync->start_ns, sync->id, &before) ||
        before.category != CATEGORY_CALL_COPY || sync->start_ns - before.end_ns > EXAMINED_GAP_NS)
        return CAUSE_EXPLICIT_SYNC;
    struct filter work = events_work_of(analysis->trace, &before);
    if (!events_next(analysis->trace, &work, INT64_MIN, 0, &copy))
        return CAUSE_EXPLICIT_SYNC;
    return copy.category == CATEGORY_DOWNLOAD ? CAUSE_READ_BACK
           : copy.category == CATEGORY_UPLOAD ? CAUSE_UPLOAD_SYNC
                                              : CAUSE_EXPLICIT_SYNC;
}

bool slow_calls_find(struct slow_calls *calls)
{
    struct trace *trace = calls->analysis->trace;
    bool going = true;
    for (int32_t process = 1; going && process <= trace_process_count(trace); process++) {
        /* Short calls matter only if they can block, or add up as copies do. */
        struct filter every = {.categories = CATEGORY_BIT(CATEGORY_CALL_SYNC) |
                                             CATEGORY_BIT(CATEGORY_CALL_MEMORY) |
                                             CATEGORY_BIT(CATEGORY_CALL_COPY),
                               .process = process};
        struct filter slow = {.categories =
                                  CATEGORY_BIT(CATEGORY_CALL_ORDER) | CATEGORY_BIT(CATEGORY_CALL_OTHER),
                              .process = process,
                              .min_duration_ns = SHORTEST_EXAMINED_CALL_NS};
        (rule_launches_block(trace, process) ? &every : &slow)->categories |=
            CATEGORY_BIT(CATEGORY_CALL_LAUNCH);
        every = analysis_filter(calls->analysis, every);
        slow = analysis_filter(calls->analysis, slow);
        going =
            events_each(trace, &every, account_for, calls) && events_each(trace, &slow, account_for, calls);
    }
    return going;
}
