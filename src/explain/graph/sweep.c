#include "explain/graph/sweep.h"

#define EVENTS_A_REPORT 4096

/* The operations of one process that have not long been over. */
struct window {
    event_list ops;
    size_t kept; /* how many were left when it was last thinned */
};

struct sweep {
    struct explainer *explainer;
    struct cursor *cursor;
    const struct progress *progress;
    struct extent extent;
    int64_t count;
    bool cancelled;

    event_list simultaneous; /* events with one start */
    size_t given;            /* how many of them */
    struct event ahead;      /* the first event after them; id 0 at the end */
    struct event *last;      /* by track */
    struct window *windows;  /* by process */
};

struct sweep *sweep_open(struct explainer *explainer, const struct filter *filter,
                         const struct progress *progress)
{
    struct trace *trace = explainer_trace(explainer);
    struct sweep *sweep = xcalloc(1, sizeof *sweep);
    *sweep =
        (struct sweep){.explainer = explainer,
                       .cursor = events_open(trace, filter),
                       .progress = progress,
                       .extent = trace_extent(trace, 0),
                       .last = xcalloc((size_t)trace_track_count(trace) + 1, sizeof *sweep->last),
                       .windows = xcalloc((size_t)trace_process_count(trace) + 1, sizeof *sweep->windows)};
    if (!events_read(sweep->cursor, &sweep->ahead))
        sweep->ahead.id = 0;
    return sweep;
}

static struct window *window_of(const struct sweep *sweep, const struct event *event)
{
    return &sweep->windows[order_process_of(explainer_order(sweep->explainer), event)];
}

/* Drops what is too old to matter, once the window has doubled. */
static void remember_op(struct window *window, const struct event *op)
{
    if (window->ops.count > 2 * window->kept) {
        window->kept = 0;
        vec_each (other, &window->ops)
            if (other->end_ns >= op->start_ns - LATE_START_NS)
                window->ops.items[window->kept++] = *other;
        window->ops.count = window->kept;
    }
    vec_push(&window->ops, *op);
}

static int compare_simultaneous(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    if (event_is(a, CATEGORIES_OP) != event_is(b, CATEGORIES_OP))
        return event_is(a, CATEGORIES_OP) ? 1 : -1;
    return event_is(a, CATEGORIES_OP) ? (int)order_precedes(b, a) - (int)order_precedes(a, b)
                                      : COMPARE(a->id, b->id);
}

/* Rounding gives events one start although some follow from others. */
static void read_simultaneous(struct sweep *sweep)
{
    event_list *events = &sweep->simultaneous;
    events->count = sweep->given = 0;
    while (sweep->ahead.id && (!events->count || sweep->ahead.start_ns == events->items[0].start_ns)) {
        vec_push(events, sweep->ahead);
        if (event_is(&sweep->ahead, CATEGORIES_OP))
            remember_op(window_of(sweep, &sweep->ahead), &sweep->ahead);
        if (!events_read(sweep->cursor, &sweep->ahead))
            sweep->ahead.id = 0;
    }
    vec_sort(events, compare_simultaneous);
}

const struct event *sweep_next(struct sweep *sweep)
{
    if (sweep->given) {
        const struct event *last = &sweep->simultaneous.items[sweep->given - 1];
        sweep->last[last->track] = *last;
        if (sweep->count++ % EVENTS_A_REPORT == 0)
            sweep->cancelled = !progress_report(sweep->progress, "following dependencies",
                                                last->start_ns - sweep->extent.start_ns,
                                                sweep->extent.end_ns - sweep->extent.start_ns);
    }
    if (sweep->given == sweep->simultaneous.count)
        read_simultaneous(sweep);
    return sweep->simultaneous.count && !sweep->cancelled ? &sweep->simultaneous.items[sweep->given++] : NULL;
}

void sweep_needs(struct sweep *sweep, struct needs *out)
{
    const struct event *event = &sweep->simultaneous.items[sweep->given - 1],
                       *last = &sweep->last[event->track];
    needs_among(sweep->explainer, event,
                &(struct recent){last->id ? last : NULL, &window_of(sweep, event)->ops}, out);
}

bool sweep_close(struct sweep *sweep)
{
    bool finished = !sweep->cancelled;
    for (int32_t process = 0; process <= trace_process_count(explainer_trace(sweep->explainer)); process++)
        vec_free(&sweep->windows[process].ops);
    events_close(sweep->cursor);
    vec_free(&sweep->simultaneous);
    free(sweep->windows);
    free(sweep->last);
    free(sweep);
    return finished;
}
