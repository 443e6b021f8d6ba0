#include "explain/rules/driver_lock.h"

#include "db/events.h"
#include "explain/thresholds.h"

bool driver_lock_holder(struct trace *trace, const struct event *call, struct event *holder)
{
    if (call->untimed || call->unfinished || event_duration_ns(call) < SHORTEST_LOCK_WAIT_NS)
        return false;
    int64_t handover_ns = MIN(event_duration_ns(call) / 4, LOCK_HANDOVER_NS);
    /* Synchronisations and queries wait without a lock. */
    struct filter lockers = {.categories = CATEGORIES_CALL & CATEGORIES_SHOWN &
                                           ~CATEGORY_SPAN(CATEGORY_CALL_SYNC, CATEGORY_CALL_QUERY),
                             .process = (int32_t)trace_track(trace, call->track)->process,
                             .min_duration_ns = event_duration_ns(call) - handover_ns,
                             .by_time = true,
                             .from_ns = call->end_ns - handover_ns,
                             .to_ns = call->end_ns};
    /* Of several, the first to begin has the lock, and the others are waiting too. */
    struct cursor *cursor = events_open(trace, &lockers);
    bool found = false;
    while (!found && events_read(cursor, holder) && holder->start_ns < call->start_ns)
        found = holder->track != call->track && !holder->unfinished &&
                holder->end_ns <= call->end_ns + handover_ns;
    events_close(cursor);
    return found;
}
