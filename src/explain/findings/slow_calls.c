/* Puts each call's time down to causes, going by its verdict. */
#include "db/events.h"
#include "explain/calls/no_work.h"
#include "explain/calls/verdict.h"
#include "explain/findings/analysis.h"
#include "explain/rules/results.h"
#include "explain/thresholds.h"

/* A call whose time is being shared among causes. */
struct account {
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
    loss.place = account->call;
    loss.subject = *CAUSES[loss.cause].after ? account->call->name : 0;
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
    return (!trusted || verdict->scope_partial || verdict->scope_unstated || verdict->host_func ||
            (verdict->outlasted_by.id && RULES[verdict->rule].earlier == WAITS_ALWAYS));
}

static void charge_remainder(struct account *account)
{
    static const enum cause FIRST_USES[] = {[FIRST_USE_KERNEL] = CAUSE_FIRST_LAUNCH,
                                            [FIRST_USE_LIBRARY] = CAUSE_LOADING,
                                            [FIRST_USE_CONTEXT] = CAUSE_START_UP};
    const struct verdict *verdict = &account->verdict;
    struct loss loss = {.lost_ns = verdict->time_ns[TIME_OTHER],
                        .inferred = verdict->first_use != FIRST_USE_NONE};
    bool manages_memory = account->call->category == CATEGORY_CALL_MEMORY || verdict->rule == RULE_PIN ||
                          verdict->rule == RULE_FREE_HOST;
    if (verdict->first_use == FIRST_USE_NONE && (is_blind(account) || verdict->rule == RULE_RESET))
        return;
    if (verdict->first_use != FIRST_USE_NONE)
        loss.cause = FIRST_USES[verdict->first_use];
    else if (manages_memory && loss.lost_ns >= SLOW_ALLOCATION_NS)
        loss.cause = CAUSE_ALLOCATION;
    else if (loss.lost_ns >= SLOW_CALL_NS)
        loss.cause = CAUSE_SLOW_CALL;
    else
        return;
    charge(account, loss);
}

/* Each of these returns the group that counts the call's wait, or -1. */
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
                      (struct loss){CAUSE_BLOCKING_ASYNC, .lost_ns = earlier_ns + own_ns + other_ns,
                                    .bytes = bytes, .inferred = verdict->returned != RETURNED_AFTER_END});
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

static void remember_drain(struct account *account, int64_t group)
{
    const struct verdict *verdict = &account->verdict;
    struct analysis *analysis = account->analysis;
    int64_t op = verdict->time_ns[TIME_OWN_WORK] ? verdict->work.first.id : verdict->waited_for.id;
    if (!op || (group < 0 && !rule_is_explicit_sync(verdict->rule)))
        return;
    const int64_t *known = map_find(&analysis->drain_of_op, op, 0);
    if (known && analysis->drains.items[*known].start_ns > account->call->start_ns)
        return; /* of two calls that waited for it, the later one held the thread as it ended */
    *map_slot(&analysis->drain_of_op, op, 0) = (int64_t)analysis->drains.count;
    vec_push(&analysis->drains,
             (struct drain){account->call->id, account->call->start_ns,
                            group < 0 ? verdict_blocked_ns(verdict) : account->last_ns, group});
}

static bool account_with(struct analysis *analysis, const struct event *call, const struct work *work)
{
    struct account account = {.analysis = analysis, .call = call};
    const struct verdict *verdict = &account.verdict;
    if (call->unfinished)
        return true;
    verdict_with_work(analysis->explainer, call, work, &account.verdict);
    charge(&account, (struct loss){CAUSE_QUEUE_FULL, .lost_ns = verdict->time_ns[TIME_QUEUE_FULL],
                                   .inferred = verdict->queue_inferred});
    charge(&account, (struct loss){CAUSE_LOADING, .lost_ns = verdict->time_ns[TIME_LOADING]});
    charge(&account, (struct loss){CAUSE_PROFILER, .lost_ns = verdict->time_ns[TIME_PROFILER]});
    if (call->category == CATEGORY_CALL_COPY && verdict->returned != RETURNED_UNKNOWN &&
        verdict->first_use == FIRST_USE_NONE) {
        remember_drain(&account, charge_copy(&account));
    } else {
        remember_drain(&account, charge_wait(&account));
        charge_remainder(&account);
    }
    if (account.largest_ns >= SHORTEST_EXAMINED_CALL_NS && account.largest_ns > event_duration_ns(call) / 2)
        *map_slot(&account.analysis->group_of_call, call->id, 0) = account.largest_group;
    return analysis_advance(account.analysis);
}

static bool account_for(void *context, const struct event *call)
{
    struct analysis *analysis = context;
    struct work work =
        call->category == CATEGORY_CALL_SYNC ? (struct work){0} : work_of(analysis->trace, call);
    return account_with(analysis, call, &work);
}

static bool uses_one_gpu(struct analysis *analysis, int32_t process)
{
    size_t count;
    const struct track *const *streams = order_streams(analysis->explainer->order, process, &count);
    for (size_t i = 1; i < count; i++)
        if (streams[i]->device != streams[0]->device)
            return false;
    return true;
}

/* Reached from their work, which on one GPU lies in one stream: that spares a search of every other. */
static bool account_for_prompt_transfers(struct analysis *analysis, int32_t process)
{
    struct filter transfers = {.categories = CATEGORIES_MEMCPY | CATEGORY_BIT(CATEGORY_MEMSET),
                               .process = process};
    struct cursor *cursor = events_open(analysis->trace, &transfers);
    bool one_gpu = uses_one_gpu(analysis, process), going = true;
    for (struct event op, call; going && events_read(cursor, &op);) {
        if (!events_call_of(analysis->trace, &op, &call) || call.category != CATEGORY_CALL_COPY ||
            call.untimed || event_duration_ns(&call) >= SHORTEST_EXAMINED_CALL_NS)
            continue;
        struct work work = work_on_track(analysis->trace, &call, one_gpu ? op.track : 0);
        if (work.first.id == op.id)
            going = account_with(analysis, &call, &work);
    }
    events_close(cursor);
    return going;
}

static bool account_for_process(struct analysis *analysis, int32_t process)
{
    struct filter every = {.categories =
                               CATEGORY_BIT(CATEGORY_CALL_SYNC) | CATEGORY_BIT(CATEGORY_CALL_MEMORY),
                           .process = process};
    struct filter slow = {.categories = CATEGORY_BIT(CATEGORY_CALL_COPY) | CATEGORY_BIT(CATEGORY_CALL_ORDER) |
                                        CATEGORY_BIT(CATEGORY_CALL_OTHER),
                          .process = process,
                          .min_duration_ns = SHORTEST_EXAMINED_CALL_NS};
    (rule_launches_block(analysis->trace, process) ? &every : &slow)->categories |=
        CATEGORY_BIT(CATEGORY_CALL_LAUNCH);
    return account_for_prompt_transfers(analysis, process) &&
           events_each(analysis->trace, &every, account_for, analysis) &&
           events_each(analysis->trace, &slow, account_for, analysis);
}

bool find_slow_calls(struct analysis *analysis)
{
    for (int32_t process = 1; process <= trace_process_count(analysis->trace); process++)
        if (!account_for_process(analysis, process))
            return false;
    return true;
}

/* Queries of one thing, with nothing else between them. */
struct loop {
    struct event first;
    struct call_detail asked;
    int64_t count, end_ns;
    int64_t limit_ns; /* when the thread next makes another kind of call */
    bool answered;
};

static void close_loop(struct analysis *analysis, const struct loop *loop)
{
    bool unstated = loop->asked.result == UNKNOWN;
    if (loop->count >= (unstated ? LEAST_POLLS_WITHOUT_RESULTS : LEAST_POLLS))
        losses_add(&analysis->losses, &(struct loss){.cause = CAUSE_POLLING,
                                                     .subject = loop->first.name,
                                                     .lost_ns = loop->end_ns - loop->first.start_ns,
                                                     .calls = loop->count,
                                                     .place = &loop->first,
                                                     .inferred = unstated});
}

static int64_t next_other_call_ns(struct trace *trace, const struct event *query)
{
    struct filter others = {.categories =
                                CATEGORIES_CALL & CATEGORIES_SHOWN & ~CATEGORY_BIT(CATEGORY_CALL_QUERY),
                            .track = query->track};
    struct event next;
    return events_next(trace, &others, query->start_ns, query->id, &next) ? next.start_ns : INT64_MAX;
}

static void extend_loop(struct analysis *analysis, struct loop *loop, const struct event *query)
{
    const struct call_detail *detail = trace_call_detail(analysis->trace, query);
    bool answered = detail->result != UNKNOWN && detail->result != RESULT_NOT_READY;
    bool interrupted = !loop->count || query->start_ns > loop->limit_ns;
    if (interrupted || loop->answered || query->start_ns - loop->end_ns > POLL_GAP_NS) {
        struct loop next = {.first = *query, .asked = *detail, .limit_ns = loop->limit_ns};
        close_loop(analysis, loop);
        if (interrupted)
            next.limit_ns = next_other_call_ns(analysis->trace, query);
        *loop = next;
    }
    loop->count++;
    loop->end_ns = query->end_ns;
    loop->answered = answered;
}

bool find_polling(struct analysis *analysis)
{
    bool going = true;
    for (int32_t track = 1; going && track <= trace_track_count(analysis->trace); track++) {
        struct filter queries = {.categories = CATEGORY_BIT(CATEGORY_CALL_QUERY), .track = track};
        if (!(trace_extent(analysis->trace, track).categories & queries.categories))
            continue;
        struct cursor *cursor = events_open(analysis->trace, &queries);
        struct loop loop = {0};
        for (struct event query; going && events_read(cursor, &query); going = analysis_advance(analysis))
            extend_loop(analysis, &loop, &query);
        close_loop(analysis, &loop);
        events_close(cursor);
    }
    return going;
}
