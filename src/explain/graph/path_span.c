/* Where each kind of path starts and ends. */
#include "explain/graph/path.h"

#include "db/events.h"
#include "explain/graph/needs.h"
#include "explain/work/ranges.h"

bool path_can_be_timed(const struct trace *trace, struct error *error)
{
    return !trace_has_notice(trace, NOTICE_DISTORTED, 0) ||
           error_set(error, "this trace's kernels were serialised or replayed, so its times are not the "
                            "job's; record the job without --metrics");
}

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

bool path_of_range(struct explainer *explainer, const struct event *range, const struct progress *progress,
                   struct path *out)
{
    struct trace *trace = explainer_trace(explainer);
    struct range_work work;
    struct event last;
    if (!ranges_work(explainer_ranges(explainer), range, 1, NULL, progress, &work))
        return false;
    if (work.last_op && events_get(trace, work.last_op, &last))
        return path_ending_with(explainer, &last, range->start_ns, last.end_ns, progress, out);
    struct filter calls = {.categories = CATEGORIES_LEADING,
                           .process = order_process_of(explainer_order(explainer), range)};
    struct cursor *cursor = events_open_from(trace, &calls, -1, range->end_ns, 0);
    bool found = false;
    while (!found && events_read(cursor, &last) && last.start_ns >= range->start_ns)
        found = ranges_hold(explainer_ranges(explainer), range, &last);
    events_close(cursor);
    return path_ending_with(explainer, found ? &last : NULL, range->start_ns, range->end_ns, progress, out);
}
