/* Where each kind of path starts and ends. */
#include "explain/graph/path.h"

#include "db/events.h"
#include "explain/calls/enclosing.h"
#include "explain/graph/host_edges.h"

bool path_span_of_trace(struct trace *trace, int64_t *start_ns, int64_t *end_ns)
{
    struct filter everything = {.categories = CATEGORIES_OP | CATEGORIES_CALL};
    struct event first = {0}, last = {0};
    bool found = events_next(trace, &everything, INT64_MIN, 0, &first) &&
                 events_last_to_end(trace, &everything, &last);
    *start_ns = first.start_ns;
    *end_ns = last.end_ns;
    return found;
}

bool path_of_trace(struct explainer *explainer, const struct progress *progress, struct path *out)
{
    int64_t start_ns, end_ns;
    path_span_of_trace(explainer_trace(explainer), &start_ns, &end_ns);
    return path_of_time(explainer, start_ns, end_ns, progress, out);
}

bool path_of_time(struct explainer *explainer, int64_t start_ns, int64_t end_ns,
                  const struct progress *progress, struct path *out)
{
    start_ns = CLAMP(start_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
    end_ns = CLAMP(end_ns, start_ns, TIME_LIMIT_NS);
    struct filter begun = {.categories = CATEGORIES_OP | CATEGORIES_LEADING,
                           .by_time = true,
                           .from_ns = -TIME_LIMIT_NS,
                           .to_ns = end_ns};
    struct event last;
    bool found = events_last_to_end(explainer_trace(explainer), &begun, &last);
    return path_ending_with(explainer, found ? &last : NULL, start_ns, end_ns, progress, out);
}

struct launched {
    struct explainer *explainer;
    const struct event *range;
    struct event last_op, last_call;
};

/* Another thread's call is inside the range if that thread has none of its own open. */
static bool is_inside(struct launched *launched, const struct event *call)
{
    struct trace *trace = explainer_trace(launched->explainer);
    struct enclosing enclosing;
    if (call->start_ns < launched->range->start_ns)
        return false;
    if (trace_track(trace, call->track)->tid == trace_track(trace, launched->range->track)->tid)
        return true;
    return !enclosing_range(launched->explainer, call, &enclosing) || enclosing.inferred;
}

static bool see_call(void *context, const struct event *call)
{
    struct launched *launched = context;
    struct trace *trace = explainer_trace(launched->explainer);
    struct filter work = events_work_of(trace, call);
    struct event op;
    if (!is_inside(launched, call))
        return true;
    if (!launched->last_call.id || call->end_ns > launched->last_call.end_ns)
        launched->last_call = *call;
    work.untimed = false;
    if (events_last_to_end(trace, &work, &op) &&
        (!launched->last_op.id || op.end_ns > launched->last_op.end_ns))
        launched->last_op = op;
    return true;
}

bool path_of_range(struct explainer *explainer, const struct event *range, const struct progress *progress,
                   struct path *out)
{
    struct launched launched = {.explainer = explainer, .range = range};
    struct filter calls = {.categories = CATEGORIES_LEADING,
                           .process = order_process_of(explainer_order(explainer), range),
                           .by_time = true,
                           .from_ns = range->start_ns,
                           .to_ns = range->end_ns};
    events_each(explainer_trace(explainer), &calls, see_call, &launched);
    if (launched.last_op.id)
        return path_ending_with(explainer, &launched.last_op, range->start_ns, launched.last_op.end_ns,
                                progress, out);
    return path_ending_with(explainer, launched.last_call.id ? &launched.last_call : NULL, range->start_ns,
                            range->end_ns, progress, out);
}
