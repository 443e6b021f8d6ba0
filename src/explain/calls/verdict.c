#include "explain/calls/verdict.h"

#include "db/events.h"
#include "explain/calls/no_work.h"
#include "explain/calls/stalls.h"
#include "explain/calls/waits.h"
#include "explain/explainer_state.h"
#include "explain/rules/driver_lock.h"
#include "explain/thresholds.h"
#include "explain/work/busy.h"

/* A call whose verdict is being worked out. */
struct review {
    struct explainer *explainer;
    const struct event *call;
    struct verdict *verdict;
};

static enum returned when_returned(const struct event *call, const struct work *work)
{
    if (work->count == work->untimed || call->unfinished)
        return RETURNED_UNKNOWN;
    if (call->end_ns <= work->start_ns)
        return RETURNED_BEFORE_START;
    return call->end_ns < work->end_ns || work->first.unfinished ? RETURNED_DURING : RETURNED_AFTER_END;
}

static void add_stretch(const struct review *review, enum call_time share, int64_t start_ns, int64_t end_ns)
{
    struct stretch stretch = {MAX(start_ns, review->call->start_ns), MIN(end_ns, review->call->end_ns),
                              share};
    if (stretch.end_ns > stretch.start_ns)
        vec_push(&review->explainer->stretches, stretch);
}

/* The profiler's own threads have overheads too, which hold up no call. */
static bool is_overhead_of(struct trace *trace, const struct event *overhead, const struct event *call)
{
    int64_t tid = trace_track(trace, overhead->track)->tid;
    if (tid == trace_track(trace, call->track)->tid ||
        (overhead->correlation && overhead->correlation == call->correlation))
        return true;
    /* PyTorch's files name neither the thread nor the call. */
    return (tid == UNKNOWN || tid == 0) && !overhead->correlation && overhead->start_ns >= call->start_ns &&
           overhead->end_ns <= call->end_ns && call->category != CATEGORY_CALL_SYNC;
}

static bool add_overhead(void *context, const struct event *overhead)
{
    const struct review *review = context;
    enum call_time share = overhead->category == CATEGORY_LOADING      ? TIME_LOADING
                           : overhead->category == CATEGORY_QUEUE_FULL ? TIME_QUEUE_FULL
                                                                       : TIME_PROFILER;
    if (!is_overhead_of(review->explainer->trace, overhead, review->call))
        return true;
    add_stretch(review, share, overhead->start_ns, overhead->end_ns);
    if (share == TIME_LOADING)
        review->verdict->loading_end_ns =
            MAX(review->verdict->loading_end_ns, MIN(overhead->end_ns, review->call->end_ns));
    return true;
}

static void add_overheads(struct review *review)
{
    struct filter inside = {.categories = CATEGORIES_OVERHEAD,
                            .process = explainer_process(review->explainer, review->call),
                            .by_time = true,
                            .from_ns = review->call->start_ns,
                            .to_ns = review->call->end_ns};
    if (review->explainer->categories & CATEGORIES_OVERHEAD)
        events_each(review->explainer->trace, &inside, add_overhead, review);
}

static bool waited_for_own_work(const struct review *review)
{
    const struct verdict *verdict = review->verdict;
    const struct work *work = &verdict->work;
    if (verdict->returned == RETURNED_UNKNOWN || RULES[verdict->rule].own != WAITS_SOMETIMES)
        return verdict->returned != RETURNED_UNKNOWN && RULES[verdict->rule].own != WAITS_NEVER;
    if (verdict->rule == RULE_UPLOAD_PAGEABLE || verdict->rule == RULE_ASYNC_UPLOAD_PAGEABLE)
        return work->count > 1 ||
               trace_op_detail(review->explainer->trace, &work->first)->bytes > STAGING_PIECE_BYTES;
    return verdict->returned == RETURNED_AFTER_END &&
           (verdict->waited_for.id || work->end_ns - work->start_ns >= CHANCE_OVERLAP_NS);
}

static void add_waits(const struct review *review)
{
    struct explainer *explainer = review->explainer;
    const struct event *call = review->call;
    struct verdict *verdict = review->verdict;
    if (verdict->rule == RULE_LAUNCH && stalls_launches_block(explainer, call, &verdict->work)) {
        verdict->rule = RULE_LAUNCH_BLOCKING;
        verdict->blocking_inferred = true;
    }
    const struct rule *rule = &RULES[verdict->rule];
    if (rule->scope != SCOPE_NONE)
        waits_find(explainer, call, rule->scope, rule->earlier, verdict);
    else if (verdict->loading_end_ns != UNKNOWN || verdict->first_use == FIRST_USE_KERNEL)
        waits_find(explainer, call, RULES[RULE_MODULE_LOAD].scope, RULES[RULE_MODULE_LOAD].earlier, verdict);
    if (verdict->waited_for.id)
        add_stretch(review, TIME_EARLIER_WORK, call->start_ns, verdict->waited_for.end_ns);
    if (waited_for_own_work(review))
        add_stretch(review, TIME_OWN_WORK, verdict->work.start_ns, verdict->work.end_ns);

    if (verdict->waited_for.id)
        return;
    int64_t room_ns = stalls_queue_full_until(explainer, call, &verdict->work);
    if (room_ns != UNKNOWN) {
        add_stretch(review, TIME_QUEUE_FULL, call->start_ns, room_ns);
        verdict->queue_inferred = true;
    }
}

/* The time covered by the sorted stretches whose shares are in the set. */
static int64_t covered_ns(const struct explainer *explainer, unsigned shares)
{
    struct busy covered = {0};
    vec_each (stretch, &explainer->stretches)
        if (shares & 1U << stretch->share)
            busy_add(&covered, stretch->start_ns, stretch->end_ns);
    return covered.total_ns;
}

static void share_out(const struct review *review)
{
    /* Where stretches overlap the first of these wins: a call that had to wait lost nothing to what happened
     * meanwhile, and the profiler's records lie inside the loading that they slow down. */
    static const enum call_time PRECEDENCE[] = {TIME_EARLIER_WORK, TIME_OWN_WORK, TIME_QUEUE_FULL,
                                                TIME_PROFILER, TIME_LOADING};
    struct verdict *verdict = review->verdict;
    vec_sort_by(&review->explainer->stretches, RISING(start_ns));
    unsigned shares = 0;
    int64_t shared_ns = 0;
    for (size_t i = 0; i < COUNT_OF(PRECEDENCE); i++) {
        shares |= 1U << PRECEDENCE[i];
        verdict->time_ns[PRECEDENCE[i]] = covered_ns(review->explainer, shares) - shared_ns;
        shared_ns += verdict->time_ns[PRECEDENCE[i]];
    }
    verdict->time_ns[TIME_OTHER] = event_duration_ns(review->call) - shared_ns;
}

static void mark_blocked(const struct review *review)
{
    struct verdict *verdict = review->verdict;
    verdict->blocked_start_ns = verdict->blocked_end_ns = review->call->start_ns;
    if (review->call->unfinished && RULES[verdict->rule].earlier >= WAITS_IN_PRACTICE)
        verdict->blocked_end_ns = review->call->end_ns;
    vec_each (stretch, &review->explainer->stretches) {
        if (stretch->share > TIME_QUEUE_FULL)
            continue;
        if (verdict->blocked_end_ns == verdict->blocked_start_ns)
            verdict->blocked_start_ns = stretch->start_ns;
        verdict->blocked_end_ns = MAX(verdict->blocked_end_ns, stretch->end_ns);
    }
}

/* Whether the call ran its course and had something to do. */
static bool could_wait(const struct review *review)
{
    enum no_work no_work = review->verdict->no_work;
    return !review->call->unfinished && review->call->category != CATEGORY_CALL_FAILED &&
           no_work != NO_WORK_CAPTURED && no_work != NO_WORK_ZERO_SIZE && no_work != NO_WORK_NULL_POINTER;
}

static int64_t own_job_ns(const struct review *review)
{
    struct trace *trace = review->explainer->trace;
    const struct verdict *verdict = review->verdict;
    int64_t bytes = verdict->rule == RULE_PIN ? trace_call_detail(trace, review->call)->bytes : 0;
    if (verdict->rule == RULE_GRAPH_LAUNCH)
        return verdict->work.count * GRAPH_NODE_LAUNCH_NS;
    if (verdict->work.count && review->call->category == CATEGORY_CALL_COPY) {
        const struct op_detail *copy = trace_op_detail(trace, &verdict->work.first);
        if (copy->source_kind == MEMORY_PAGEABLE || copy->destination_kind == MEMORY_PAGEABLE)
            bytes = copy->bytes;
    }
    return CLAMP(bytes, 0, TIME_LIMIT_NS) / SLOWEST_HOST_BYTES_PER_NS;
}

/* Two calls also return together if they waited for the same unseen work, or had equally much to do. */
static void find_lock_holder(const struct review *review)
{
    struct verdict *verdict = review->verdict;
    struct event holder;
    if (verdict->time_ns[TIME_OTHER] - verdict->own_job_ns > event_duration_ns(review->call) / 2 &&
        verdict->first_use != FIRST_USE_CONTEXT && !verdict_may_hide_wait(verdict) &&
        driver_lock_holder(review->explainer->trace, review->call, &holder)) {
        verdict->lock_holder = holder;
        verdict->first_use = FIRST_USE_NONE;
    }
}

/* A memory pool gives back what was freed at the next synchronisation, unless it was told to keep it. */
static bool trims_pool(const struct review *review)
{
    const struct verdict *verdict = review->verdict;
    struct filter calls = {.categories =
                               CATEGORY_BIT(CATEGORY_CALL_MEMORY) | CATEGORY_BIT(CATEGORY_CALL_SYNC),
                           .process = explainer_process(review->explainer, review->call)};
    struct event call = *review->call;
    if (!rule_is_explicit_sync(verdict->rule) || verdict->time_ns[TIME_OTHER] < NOTABLE_UNEXPLAINED_NS ||
        verdict->lock_holder.id || verdict_may_hide_wait(verdict))
        return false;
    for (int i = 0; i < MOST_MEMORY_CALLS_READ &&
                    events_previous(review->explainer->trace, &calls, call.start_ns, call.id, &call) &&
                    call.category != CATEGORY_CALL_SYNC;
         i++)
        if (order_class(review->explainer->order, &call) == API_FREE_ASYNC)
            return true;
    return false;
}

void verdict_of(struct explainer *explainer, const struct event *call, struct verdict *out)
{
    struct review review = {explainer, call, out};
    *out = (struct verdict){.loading_end_ns = UNKNOWN};
    if (call->category != CATEGORY_CALL_SYNC) /* which makes none */
        out->work = work_of(explainer->trace, call);
    out->rule = rule_of(explainer->trace, call, order_class(explainer->order, call), &out->work);
    if (!out->work.count)
        out->no_work = no_work_reason(explainer, call, out->rule);
    if (call->untimed)
        return;
    explainer->stretches.count = 0;
    add_overheads(&review);
    out->first_use = first_use_of(explainer, call, &out->work,
                                  out->loading_end_ns != UNKNOWN && out->rule != RULE_MODULE_LOAD);
    if (out->rule == RULE_MODULE_LOAD && out->first_use == FIRST_USE_NONE)
        add_stretch(&review, TIME_LOADING, call->start_ns, call->end_ns);
    if (explainer_clocks_agree(explainer, call)) {
        out->returned = when_returned(call, &out->work);
        if (could_wait(&review))
            add_waits(&review);
    }
    share_out(&review);
    mark_blocked(&review);
    if (verdict_blocked_ns(out) > event_duration_ns(call) / 2)
        out->first_use = FIRST_USE_NONE; /* being blocked is the simpler reason */
    out->own_job_ns = own_job_ns(&review);
    find_lock_holder(&review);
    out->trims_pool = trims_pool(&review);
}

bool verdict_blocked(struct explainer *explainer, const struct event *call, int64_t *start_ns,
                     int64_t *end_ns)
{
    struct verdict verdict;
    if (!event_is(call, CATEGORIES_CALL) || call->category == CATEGORY_CALL_BOOKKEEPING ||
        call->category == CATEGORY_CALL_QUERY)
        return false;
    verdict_of(explainer, call, &verdict);
    *start_ns = verdict.blocked_start_ns;
    *end_ns = verdict.blocked_end_ns;
    return *end_ns > *start_ns;
}

int64_t verdict_margin_ns(const struct verdict *verdict, const struct event *call)
{
    switch (verdict->returned) {
    case RETURNED_BEFORE_START:
        return verdict->work.start_ns - call->end_ns;
    case RETURNED_DURING:
        return verdict->work.end_ns - call->end_ns;
    case RETURNED_AFTER_END:
        return call->end_ns - verdict->work.end_ns;
    default:
        return UNKNOWN;
    }
}

const char *returned_name(enum returned returned)
{
    static const char *const NAMES[] = {NULL, "before_start", "during", "after_end"};
    return NAMES[returned];
}

const char *call_time_name(enum call_time share)
{
    static const char *const NAMES[TIME_COUNT] = {"earlier_work", "own_work", "queue_full",
                                                  "loading",      "profiler", "other"};
    return NAMES[share];
}

const char *no_work_name(enum no_work no_work)
{
    static const char *const NAMES[] = {NULL,         "captured", "zero_size",  "null_pointer", "failed",
                                        "unfinished", "dropped",  "not_traced", "unknown"};
    return NAMES[no_work];
}
