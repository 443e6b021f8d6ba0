#include "explain/order/order_state.h"

#include "db/events.h"

#include <string.h>

/* How many of a thread's calls are searched for a fact that an import left out. */
#define LOOK_BACK_CALLS 32

const char *edge_kind_name(enum edge_kind kind)
{
    static const char *const names[EDGE_KIND_COUNT] = {
        [EDGE_UNKNOWN] = "unknown",
        [EDGE_LAUNCH] = "launch",
        [EDGE_STREAM] = "stream",
        [EDGE_EVENT] = "event",
        [EDGE_DEFAULT_STREAM] = "default_stream",
        [EDGE_GRAPH] = "graph",
        [EDGE_HOST_FUNC] = "host_func",
        [EDGE_CHANNEL] = "channel",
        [EDGE_RESOURCES] = "resources",
        [EDGE_VALUE] = "value",
        [EDGE_LOADING] = "loading",
        [EDGE_COLLECTIVE] = "collective",
        [EDGE_THREAD] = "thread",
        [EDGE_SYNC] = "sync",
        [EDGE_QUEUE] = "queue",
        [EDGE_HANDOFF] = "handoff",
        [EDGE_LOCK] = "lock",
    };
    return names[kind];
}

static void list_stream(struct order *order, const struct track *track)
{
    if (track->process < 1 || track->process > order->process_count)
        return;
    struct process_streams *streams = &order->processes[track->process];
    if (trace_extent(order->trace, track->id).count)
        vec_push(&streams->with_work, track);
    if (track->stream_kind == STREAM_LEGACY_DEFAULT)
        vec_push(&streams->legacy, track);
    if (track->stream_kind == STREAM_BLOCKING || track->stream_kind == STREAM_PER_THREAD_DEFAULT)
        vec_push(&streams->blocking, track);
}

static bool has_untimed_work(struct trace *trace)
{
    struct filter at_no_time = {.categories = CATEGORIES_OP,
                                .by_time = true,
                                .from_ns = TIME_LIMIT_NS,
                                .to_ns = TIME_LIMIT_NS,
                                .untimed = true};
    struct event op;
    return events_next(trace, &at_no_time, INT64_MIN, 0, &op) && op.untimed;
}

struct order *order_open(struct trace *trace)
{
    struct order *order = xcalloc(1, sizeof *order);
    order->trace = trace;
    order->imported = trace_is_imported(trace);
    order->has_untimed_work = has_untimed_work(trace);
    order->may_have_graphs = order->may_have_context_waits = true;
    order->process_count = trace_process_count(trace);
    order->processes = xcalloc((size_t)order->process_count + 1, sizeof *order->processes);
    for (int32_t id = 1; id <= trace_track_count(trace); id++)
        if (trace_track(trace, id)->kind == TRACK_STREAM)
            list_stream(order, trace_track(trace, id));
    return order;
}

void order_close(struct order *order)
{
    if (!order)
        return;
    for (int32_t id = 1; id <= order->process_count; id++) {
        vec_free(&order->processes[id].openings);
        vec_free(&order->processes[id].with_work);
        vec_free(&order->processes[id].legacy);
        vec_free(&order->processes[id].blocking);
    }
    free(order->processes);
    map_free(&order->classes);
    map_free(&order->walked);
    vec_free(&order->walked_streams);
    node_cache_free(order->nodes);
    free(order);
}

struct trace *order_trace(const struct order *order)
{
    return order->trace;
}

const struct process_streams *order_process_streams(const struct order *order, int64_t process)
{
    return &order->processes[process >= 1 && process <= order->process_count ? process : 0];
}

const struct track *const *order_streams(struct order *order, int32_t process, size_t *count)
{
    const struct process_streams *streams = order_process_streams(order, process);
    *count = streams->with_work.count;
    return streams->with_work.items;
}

bool order_has_parallel_streams(const struct order *order)
{
    for (int32_t id = 1; id <= order->process_count; id++)
        if (order->processes[id].with_work.count > 1)
            return true;
    return false;
}

enum api_class order_class(struct order *order, const struct event *call)
{
    int64_t *known = map_slot(&order->classes, call->name, 0);
    if (!*known)
        *known = 1 + (int64_t)api_classify(trace_name(order->trace, call->name));
    return (enum api_class)(*known - 1);
}

bool order_is_imported(const struct order *order)
{
    return order->imported;
}

bool order_has_untimed_work(const struct order *order)
{
    return order->has_untimed_work;
}

bool order_is_migration(struct trace *trace, const struct event *op)
{
    return op->category != CATEGORY_KERNEL && trace_op_detail(trace, op)->migration != UNKNOWN;
}

bool order_precedes(const struct event *a, const struct event *b)
{
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns;
    if (a->correlation != b->correlation)
        return a->correlation < b->correlation;
    return a->end_ns != b->end_ns ? a->end_ns < b->end_ns : a->id < b->id;
}

int32_t order_process_of(const struct order *order, const struct event *event)
{
    return (int32_t)trace_track(order->trace, event->track)->process;
}

/* The stream of the call's first operation, or NULL. */
static const struct track *track_of_work(struct order *order, const struct event *call)
{
    struct filter work = events_work_of(order->trace, call);
    struct event op;
    return events_next(order->trace, &work, INT64_MIN, 0, &op) ? trace_track(order->trace, op.track) : NULL;
}

/* The stream of the last work that the call's thread made before it, or NULL. */
static const struct track *track_last_used(struct order *order, const struct event *call)
{
    struct filter makers = {.track = call->track,
                            .categories = CATEGORY_SPAN(CATEGORY_CALL_LAUNCH, CATEGORY_CALL_COPY)};
    struct event earlier = *call;
    for (int i = 0; i < LOOK_BACK_CALLS; i++) {
        if (!events_previous(order->trace, &makers, earlier.start_ns, earlier.id, &earlier))
            break;
        const struct track *track = track_of_work(order, &earlier);
        if (track)
            return track;
    }
    return NULL;
}

int64_t order_stream_of(struct order *order, const struct event *call, bool *inferred)
{
    int64_t stated = trace_call_detail(order->trace, call)->stream;
    *inferred = false;
    if (stated != UNKNOWN)
        return stated;
    enum api_class class = order_class(order, call);
    bool makes_no_work = class == API_STREAM_SYNC || class == API_STREAM_QUERY;
    const struct track *track = makes_no_work ? track_last_used(order, call) : track_of_work(order, call);
    *inferred = track && (makes_no_work || class == API_GRAPH_LAUNCH);
    return track ? track->stream : UNKNOWN;
}

bool streams_share_device(const track_list *streams)
{
    vec_each (stream, streams)
        if ((*stream)->device != streams->items[0]->device)
            return false;
    return streams->count > 0;
}

int64_t order_device_of(struct order *order, const struct event *call, bool *inferred)
{
    const track_list *streams = &order_process_streams(order, order_process_of(order, call))->with_work;
    int64_t context = trace_call_detail(order->trace, call)->context;
    *inferred = false;
    vec_each (stream, streams)
        if (context != UNKNOWN && (*stream)->context == context)
            return (*stream)->device;
    if (streams_share_device(streams))
        return streams->items[0]->device;
    const struct track *track = track_last_used(order, call);
    *inferred = track != NULL;
    return track ? track->device : UNKNOWN;
}

/* Calls are found by start, which after rounding does not tell their order; hence the narrowing. */
static bool last_recording(struct order *order, struct filter filter, struct event *out)
{
    struct event call = {.start_ns = INT64_MAX, .id = INT64_MAX};
    bool found = false;
    for (int i = 0; i < ORDER_MAX_COMMANDS; i++) {
        if (!events_previous(order->trace, &filter, call.start_ns, call.id, &call))
            return found;
        enum api_class class = order_class(order, &call);
        if (class == API_EVENT_RECORD || class == API_CONTEXT_RECORD ||
            (class == API_LAUNCH && !filter.by_event)) {
            *out = call;
            found = true;
            if (call.correlation >= filter.max_correlation)
                return true;
            filter.min_correlation = call.correlation + 1;
        }
    }
    return found;
}

/* Imports name the event of only some recordings (Nsight Systems, of none made during capture). If one of
 * the others came between, it may be the real one. */
static bool is_overtaken(struct order *order, const struct event *recording, const struct event *call)
{
    struct filter between = {.categories = CATEGORY_BIT(CATEGORY_CALL_ORDER),
                             .process = order_process_of(order, call),
                             .min_correlation = recording->correlation + 1,
                             .max_correlation = call->correlation};
    struct event other = *call;
    for (int i = 0; i < LOOK_BACK_CALLS; i++) {
        if (!events_previous(order->trace, &between, other.start_ns, other.id, &other))
            break;
        if (order_class(order, &other) == API_EVENT_RECORD &&
            trace_call_detail(order->trace, &other)->event == UNKNOWN)
            return true;
    }
    return false;
}

bool order_recording_of(struct order *order, const struct event *call, struct event *recording)
{
    const struct call_detail *detail = trace_call_detail(order->trace, call);
    struct filter filter = {.categories = CATEGORY_BIT(CATEGORY_CALL_ORDER),
                            .process = order_process_of(order, call)};
    if (detail->recorded_by > 0) {
        filter.categories |= CATEGORY_BIT(CATEGORY_CALL_LAUNCH);
        filter.min_correlation = filter.max_correlation = detail->recorded_by;
        return detail->recorded_by < call->correlation && last_recording(order, filter, recording);
    }
    if (detail->event == UNKNOWN || call->correlation <= 1)
        return false;
    const struct opening *opening = mid_run_opening(order, filter.process, call->correlation);
    filter.min_correlation = opening ? opening->correlation : 0;
    filter.by_event = true;
    filter.event = detail->event;
    filter.max_correlation = call->correlation - 1;
    return last_recording(order, filter, recording) &&
           !(order->imported && is_overtaken(order, recording, call));
}
