#include "tui/state/projection.h"

#include "explain/calls/enclosing.h"
#include "tui/state/viewer.h"

enum {
    MIN_COLUMNS_PER_RANGE = 2,
    MAX_TRIES = 256, /* of another thread's work, or of ranges without any, before giving up */
    MAX_REMEMBERED = 1 << 16
};

#define LAUNCHES (CATEGORY_BIT(CATEGORY_CALL_LAUNCH) | CATEGORY_BIT(CATEGORY_CALL_COPY))

/* A thread with no range of its own works for the range that another has open. */
static bool belongs(struct viewer *viewer, const struct event *op, const struct event *range, int64_t device)
{
    struct trace *trace = viewer->trace;
    struct event call;
    struct enclosing enclosing;
    if (trace_track(trace, op->track)->device != device || !events_call_of(trace, op, &call) ||
        call.start_ns < range->start_ns || call.start_ns >= range->end_ns)
        return false;
    return trace_track(trace, call.track)->tid == trace_track(trace, range->track)->tid ||
           (enclosing_range(viewer->explainer, &call, &enclosing) && enclosing.inferred &&
            enclosing.range.track == range->track);
}

/* Correlations rise with time, so the work lies between those of the first and the last launch. */
static bool work_filter(struct trace *trace, const struct event *range, struct filter *work)
{
    int32_t process = (int32_t)trace_track(trace, range->track)->process;
    struct filter launches = {.categories = LAUNCHES, .process = process, .min_correlation = 1};
    struct event first, last;
    if (!events_next(trace, &launches, range->start_ns, 0, &first) || first.start_ns >= range->end_ns ||
        !events_previous(trace, &launches, range->end_ns, 0, &last))
        return false;
    *work = (struct filter){.categories = CATEGORIES_OP,
                            .process = process,
                            .min_correlation = MIN(first.correlation, last.correlation),
                            .max_correlation = MAX(first.correlation, last.correlation)};
    return true;
}

static bool outermost_op(struct viewer *viewer, const struct filter *work, const struct event *range,
                         int64_t device, int direction, struct event *op)
{
    *op = (struct event){.start_ns = direction > 0 ? INT64_MIN : INT64_MAX};
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        if (!(direction > 0 ? events_next : events_previous)(viewer->trace, work, op->start_ns, op->id, op))
            return false;
        if (belongs(viewer, op, range, device))
            return true;
    }
    return false;
}

static bool compute(struct viewer *viewer, const struct event *range, int64_t device, int32_t stream,
                    struct projected *out)
{
    struct filter work;
    struct event first, last, latest;
    if (!work_filter(viewer->trace, range, &work))
        return false;
    work.track = stream;
    if (!outermost_op(viewer, &work, range, device, 1, &first))
        return false;
    if (!outermost_op(viewer, &work, range, device, -1, &last))
        last = first;
    if (events_last_to_end(viewer->trace, &work, &latest) && latest.id != last.id &&
        belongs(viewer, &latest, range, device))
        last = latest;
    *out = (struct projected){*range, first.start_ns, MAX(first.end_ns, last.end_ns)};
    return true;
}

static int64_t key_of(const struct event *range, int64_t device, int32_t stream)
{
    int64_t question[] = {device, stream, range->end_ns};
    return (int64_t)hash_bytes(question, sizeof question);
}

bool projection_is_known(struct viewer *viewer, const struct event *range, int64_t device)
{
    return map_find(&viewer->projections, range->id, key_of(range, device, 0)) != NULL;
}

/* The map holds the start under the range's id and the end under its negative; UNKNOWN means no work. */
bool projection_on(struct viewer *viewer, const struct event *range, int64_t device, int32_t stream,
                   struct projected *out)
{
    struct map *known = &viewer->projections;
    int64_t key = key_of(range, device, stream);
    if (!map_find(known, range->id, key)) {
        struct projected found = {.start_ns = UNKNOWN};
        compute(viewer, range, device, stream, &found);
        if (known->count > MAX_REMEMBERED)
            map_free(known);
        *map_slot(known, range->id, key) = found.start_ns;
        *map_slot(known, -range->id, key) = found.end_ns;
    }
    int64_t start_ns = *map_slot(known, range->id, key);
    if (start_ns != UNKNOWN)
        *out = (struct projected){*range, start_ns, *map_slot(known, -range->id, key)};
    return start_ns != UNKNOWN;
}

bool projection_of(struct viewer *viewer, const struct event *range, int64_t device, struct projected *out)
{
    return event_is(range, CATEGORY_BIT(CATEGORY_RANGE)) && projection_on(viewer, range, device, 0, out);
}

/* When the work on the axis was launched, at the earliest: a queue can be many screens deep. */
static int64_t earliest_launch_ns(struct viewer *viewer, int32_t process)
{
    struct filter work = {.categories = CATEGORIES_OP,
                          .process = process,
                          .by_time = true,
                          .from_ns = viewer->axis.window.start_ns,
                          .to_ns = viewer->axis.end_ns,
                          .min_correlation = 1};
    struct event op = {0}, earlier, call;
    for (int tries = 0; tries < 16 && events_next(viewer->trace, &work, INT64_MIN, 0, &earlier); tries++) {
        op = earlier;
        work.max_correlation = op.correlation - 1;
        if (!work.max_correlation)
            break;
    }
    /* In a pause between two operations, the range of the one before may still be open. */
    work = (struct filter){.categories = CATEGORIES_OP, .process = process, .min_correlation = 1};
    if (events_previous(viewer->trace, &work, viewer->axis.window.start_ns, 0, &earlier) &&
        (!op.id || earlier.correlation < op.correlation))
        op = earlier;
    bool has_call = op.id && events_call_of(viewer->trace, &op, &call) && !call.untimed;
    return has_call ? MIN(call.start_ns, viewer->axis.window.start_ns) : viewer->axis.window.start_ns;
}

struct gathering {
    projected_list ranges;
    size_t limit;
};

static bool gather(void *context, const struct event *range)
{
    struct gathering *gathering = context;
    vec_push(&gathering->ranges, (struct projected){.range = *range});
    return gathering->ranges.count <= gathering->limit;
}

void projection_in_view(struct viewer *viewer, const struct node *node, int lane, projected_list *out,
                        struct filter *asked)
{
    const struct axis *axis = &viewer->axis;
    struct filter ranges = axis_filter(axis, node->track, lane);
    ranges.categories = CATEGORY_BIT(CATEGORY_RANGE);
    ranges.from_ns = earliest_launch_ns(viewer, node->process);
    struct gathering gathering = {.limit = (size_t)axis->width / MIN_COLUMNS_PER_RANGE + 8};
    while (!events_each(viewer->trace, &ranges, gather, &gathering) &&
           ranges.min_duration_ns < TIME_LIMIT_NS) {
        gathering.ranges.count = 0;
        ranges.min_duration_ns =
            MAX(ranges.min_duration_ns * 2, axis->window.cell_ns * MIN_COLUMNS_PER_RANGE);
    }
    vec_each (each, &gathering.ranges)
        if (projection_of(viewer, &each->range, node->device, each) &&
            axis_shows(axis, each->start_ns, each->end_ns))
            vec_push(out, *each);
    vec_free(&gathering.ranges);
    vec_sort_by(out, RISING(start_ns));
    if (asked)
        *asked = ranges;
}

bool projection_next(struct viewer *viewer, const struct node *node, int lane, int direction,
                     int64_t start_ns, int64_t id, struct projected *out)
{
    struct filter ranges = {.track = node->track, .by_lane = true, .lane = lane};
    struct event range = {.start_ns = start_ns, .id = id};
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        if (!(direction > 0 ? events_next : events_previous)(viewer->trace, &ranges, range.start_ns, range.id,
                                                             &range))
            return false;
        if (projection_of(viewer, &range, node->device, out))
            return true;
    }
    return false;
}
