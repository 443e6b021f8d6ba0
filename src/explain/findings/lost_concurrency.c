/* Concurrency lost to causes that the program did not ask for: the default stream, a shared channel, a busy
 * copy engine, a full GPU and the loading of code. */
#include "db/events.h"
#include "explain/findings/analysis.h"
#include "explain/graph/sweep.h"

/* The time for which one operation was kept from overlapping others. */
struct wait {
    enum cause cause;
    int64_t start_ns, end_ns;
    int64_t op;
    struct event call;
};

typedef VEC(struct wait) wait_list;

/* CAUSE_COUNT for an edge that loses nothing. */
static enum cause cause_of(const struct edge *holder)
{
    if (holder->kind == EDGE_RESOURCES)
        return holder->to.category == CATEGORY_KERNEL ? CAUSE_GPU_FULL : CAUSE_COPY_ENGINE_BUSY;
    if (holder->kind == EDGE_LOADING)
        return CAUSE_HELD_BY_LOADING;
    if (holder->kind == EDGE_DEFAULT_STREAM)
        return CAUSE_DEFAULT_STREAM;
    return holder->kind == EDGE_CHANNEL ? CAUSE_SHARED_CHANNEL : CAUSE_COUNT;
}

/* A copy that blocks its call may have been ready as soon as that began. */
static int64_t launched_ns(const struct event *op, const struct event *call)
{
    return op->start_ns < call->end_ns && op->category != CATEGORY_KERNEL ? call->start_ns : call->end_ns;
}

static void note_wait(struct sweep *sweep, struct trace *trace, const struct event *op, int64_t busy_until_ns,
                      struct needs *needs, wait_list *waits)
{
    struct event call;
    if (!events_call_of(trace, op, &call) || op->start_ns - launched_ns(op, &call) <= PROMPT_START_NS)
        return;
    /* Starting sooner would have hidden no more than the operation's own length. */
    int64_t soonest_ns = MAX(op->start_ns - event_duration_ns(op), launched_ns(op, &call));
    if (busy_until_ns <= soonest_ns)
        return;
    sweep_needs(sweep, needs);
    struct wait wait = {cause_of(&needs->holder), soonest_ns, needs->holder.release_ns, op->id, call};
    vec_each (edge, &needs->edges)
        if (edge->kind != needs->holder.kind && edge->kind != EDGE_LAUNCH)
            wait.start_ns = MAX(wait.start_ns, edge->release_ns);
    if (wait.cause != CAUSE_COUNT && wait.start_ns < wait.end_ns)
        vec_push(waits, wait);
}

static bool gather_waits(struct analysis *analysis, wait_list *waits)
{
    struct filter ops = analysis_filter(analysis, (struct filter){.categories = CATEGORIES_OP});
    struct sweep *sweep = sweep_open(analysis->explainer, &ops, NULL);
    int64_t *stream_ends_ns = xcalloc((size_t)trace_track_count(analysis->trace) + 1, sizeof *stream_ends_ns);
    int64_t busy_until_ns = INT64_MIN;
    struct needs needs = {0};
    bool going = true;
    for (const struct event *op; going && (op = sweep_next(sweep)); going = analysis_advance(analysis)) {
        int64_t *stream_end_ns = &stream_ends_ns[op->track];
        /* Most follow hard on their stream's last, or start with the GPUs idle, and lost nothing. */
        if (op->start_ns - PROMPT_START_NS <= busy_until_ns &&
            (!*stream_end_ns || op->start_ns - *stream_end_ns > PROMPT_START_NS))
            note_wait(sweep, analysis->trace, op, busy_until_ns, &needs, waits);
        busy_until_ns = MAX(busy_until_ns, op->end_ns);
        *stream_end_ns = op->end_ns;
    }
    needs_free(&needs);
    free(stream_ends_ns);
    sweep_close(sweep);
    return going;
}

/* Waits of one cause that overlap are counted once. */
static void add_waits(struct analysis *analysis, wait_list *waits)
{
    int64_t reached_ns[CAUSE_COUNT];
    for (int cause = 0; cause < CAUSE_COUNT; cause++)
        reached_ns[cause] = INT64_MIN;
    vec_sort_by(waits, RISING(start_ns), RISING(op));
    vec_each (wait, waits) {
        int64_t from_ns = MAX(wait->start_ns, reached_ns[wait->cause]);
        reached_ns[wait->cause] = MAX(from_ns, wait->end_ns);
        losses_add(&analysis->losses, &(struct loss){.cause = wait->cause,
                                                     .lost_ns = reached_ns[wait->cause] - from_ns,
                                                     .place = &wait->call,
                                                     .example = wait->op,
                                                     .overlapped = wait->cause == CAUSE_GPU_FULL ||
                                                                   wait->cause == CAUSE_COPY_ENGINE_BUSY,
                                                     .inferred = wait->cause != CAUSE_DEFAULT_STREAM});
    }
}

bool find_lost_concurrency(struct analysis *analysis)
{
    wait_list waits = {0};
    bool done =
        !order_has_parallel_streams(explainer_order(analysis->explainer)) || gather_waits(analysis, &waits);
    add_waits(analysis, &waits);
    vec_free(&waits);
    return done;
}
