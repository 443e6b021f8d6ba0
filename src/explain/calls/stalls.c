#include "explain/calls/stalls.h"

#include "db/cells.h"
#include "db/events.h"
#include "explain/explainer_state.h"

static int64_t count_starting(struct trace *trace, int32_t track, int64_t from_ns, int64_t to_ns)
{
    struct cell cell = {0};
    for (int lane = 0; to_ns > from_ns && lane < trace_lane_count(trace, track); lane++)
        cells_add(trace, track, lane, (struct grid){from_ns, to_ns - from_ns, 1}, &cell);
    return cell.count;
}

/* The call's own first operation or, if it makes none, the last one ahead of it in its stream. */
static bool place_in_queue(struct explainer *explainer, const struct event *call, const struct work *work,
                           struct event *out)
{
    *out = work->first;
    if (work->count || call->category != CATEGORY_CALL_ORDER)
        return work->count > work->untimed;
    bool inferred = false;
    int64_t stream = order_stream_of(explainer->order, call, &inferred);
    if (stream == UNKNOWN)
        return false;
    prerequisites_of_stream(explainer->order, explainer_process(explainer, call), stream, call->correlation,
                            &explainer->prerequisites);
    vec_each (entry, &explainer->prerequisites.list)
        if (entry->kind == EDGE_STREAM && event_is(&entry->event, CATEGORIES_OP)) {
            *out = entry->event;
            return true;
        }
    return false;
}

int64_t stalls_queue_full_until(struct explainer *explainer, const struct event *call,
                                const struct work *work)
{
    struct event place, made_room;
    if (event_duration_ns(call) < SHORTEST_STALL_NS ||
        explainer->categories &
            CATEGORY_BIT(CATEGORY_QUEUE_FULL) || /* then this one would have a record too */
        !place_in_queue(explainer, call, work, &place) ||
        count_starting(explainer->trace, place.track, call->start_ns, place.start_ns) < FULL_QUEUE_DEPTH)
        return UNKNOWN;
    /* The GPU takes a command off the queue as it starts it. */
    struct filter stream = {.track = place.track};
    if (events_previous(explainer->trace, &stream, call->end_ns, INT64_MAX, &made_room) &&
        made_room.start_ns - call->start_ns > event_duration_ns(call) / 2)
        return made_room.start_ns;
    /* Waits and event records make room too, unseen. Only a long call is put down to that. */
    return event_duration_ns(call) >= LONGEST_WAKE_UP_NS ? call->end_ns : UNKNOWN;
}

static bool outlasts_its_work(struct trace *trace, const struct event *call)
{
    struct work work = work_of(trace, call);
    return work.count > work.untimed && work.end_ns <= call->end_ns;
}

bool stalls_launches_block(struct explainer *explainer, const struct event *call, const struct work *work)
{
    if (work->count == work->untimed || work->end_ns - work->start_ns < SHORTEST_STALL_NS ||
        work->end_ns > call->end_ns || call->end_ns - work->end_ns > SHORTEST_SLEEP_NS)
        return false;
    /* One such launch may be a thread that lost its core; the variable affects them all. */
    struct trace *trace = explainer->trace;
    struct filter launches = {.categories = CATEGORY_BIT(CATEGORY_CALL_LAUNCH), .track = call->track};
    struct event before, after;
    bool has_before = events_previous(trace, &launches, call->start_ns, call->id, &before);
    bool has_after = events_next(trace, &launches, call->start_ns, call->id, &after);
    return (has_before || has_after) && (!has_before || outlasts_its_work(trace, &before)) &&
           (!has_after || outlasts_its_work(trace, &after));
}
