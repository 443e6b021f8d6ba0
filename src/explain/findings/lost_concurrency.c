/* Concurrency lost to causes that the program did not ask for: the default stream, a shared channel, a busy
 * copy engine and a full GPU. */
#include "db/events.h"
#include "explain/findings/analysis.h"
#include "explain/graph/edges.h"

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
    if (holder->kind == EDGE_DEFAULT_STREAM)
        return CAUSE_DEFAULT_STREAM;
    return holder->kind == EDGE_CHANNEL ? CAUSE_SHARED_CHANNEL : CAUSE_COUNT;
}

/* A copy that blocks its call may have been ready as soon as that began. */
static int64_t launched_ns(const struct event *op, const struct event *call)
{
    return op->start_ns < call->end_ns && op->category != CATEGORY_KERNEL ? call->start_ns : call->end_ns;
}

/* A pass over the operations in the order of their starts. */
struct sweep {
    struct analysis *analysis;
    op_window nearby; /* those that have not long been over */
    size_t judged;    /* how many of `nearby` have been looked at */
    size_t kept;      /* how many were left when it was last thinned */
    int64_t busy_until_ns;
    int64_t *stream_ends_ns; /* by track; 0 before its first operation */
    edge_list edges;
    wait_list *waits;
};

static void note_wait(struct sweep *sweep, const struct event *op)
{
    struct event call;
    struct hold hold;
    if (!events_call_of(sweep->analysis->trace, op, &call) ||
        op->start_ns - launched_ns(op, &call) <= PROMPT_START_NS)
        return;
    /* Starting sooner would have hidden no more than the operation's own length. */
    int64_t soonest_ns = MAX(op->start_ns - event_duration_ns(op), launched_ns(op, &call));
    if (sweep->busy_until_ns <= soonest_ns)
        return;
    edges_of_op_among(sweep->analysis->explainer, op, &sweep->nearby, &hold, &sweep->edges);
    struct wait wait = {cause_of(&hold.edge), soonest_ns, hold.edge.release_ns, op->id, call};
    vec_each (edge, &sweep->edges)
        if (edge->kind != hold.edge.kind && edge->kind != EDGE_LAUNCH)
            wait.start_ns = MAX(wait.start_ns, edge->release_ns);
    if (wait.cause != CAUSE_COUNT && wait.start_ns < wait.end_ns)
        vec_push(sweep->waits, wait);
}

static void judge_new_operations(struct sweep *sweep)
{
    for (; sweep->judged < sweep->nearby.count; sweep->judged++) {
        const struct event *op = &sweep->nearby.items[sweep->judged];
        int64_t *stream_end_ns = &sweep->stream_ends_ns[op->track];
        /* Most follow hard on their stream's last, or start with the GPUs idle, and lost nothing. */
        if (op->start_ns - PROMPT_START_NS <= sweep->busy_until_ns &&
            (!*stream_end_ns || op->start_ns - *stream_end_ns > PROMPT_START_NS))
            note_wait(sweep, op);
        sweep->busy_until_ns = MAX(sweep->busy_until_ns, op->end_ns);
        *stream_end_ns = op->end_ns;
    }
}

static bool gather_waits(struct analysis *analysis, wait_list *waits)
{
    struct cursor *cursor = events_open(analysis->trace, &(struct filter){.categories = CATEGORIES_OP});
    struct sweep sweep = {.analysis = analysis,
                          .busy_until_ns = INT64_MIN,
                          .waits = waits,
                          .stream_ends_ns =
                              xcalloc((size_t)trace_track_count(analysis->trace) + 1, sizeof(int64_t))};
    bool going = true;
    for (struct event op; going && events_read(cursor, &op); going = analysis_advance(analysis)) {
        /* Operations that start together are judged together, since any of them may have held another. */
        if (sweep.nearby.count && op.start_ns > vec_last(&sweep.nearby)->start_ns) {
            judge_new_operations(&sweep);
            edges_thin_window(&sweep.nearby, op.start_ns, &sweep.kept);
            sweep.judged = sweep.nearby.count;
        }
        vec_push(&sweep.nearby, op);
    }
    judge_new_operations(&sweep);
    vec_free(&sweep.nearby);
    vec_free(&sweep.edges);
    free(sweep.stream_ends_ns);
    events_close(cursor);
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
