#include "explain/calls/waits.h"

#include "db/events.h"
#include "explain/explainer_state.h"

enum {
    /* A blocked thread is running again this soon after the work ends. */
    WAKE_UP_NS = 30000,
    /* A call that does not wait is back within this, apart from staging. */
    PROMPT_CALL_NS = 30000,
    /* Pageable uploads fill this much staging memory before they can wait, at no less than this speed. */
    STAGING_BYTES = 2 << 20,
    STAGING_BYTES_PER_NS = 2,
    SHORTEST_LOADING_WAIT_NS = 100000
};

/* Returns false if the trace does not say enough to choose the work at all. */
static bool find_prerequisites(struct explainer *explainer, const struct event *call, enum scope scope,
                               int64_t *stream, bool *inferred)
{
    struct order *order = explainer->order;
    int32_t process = explainer_process(explainer, call);
    struct event recording;
    switch (scope) {
    case SCOPE_STREAM:
        *stream = order_stream_of(order, call, inferred);
        if (*stream != UNKNOWN)
            prerequisites_of_stream(order, process, *stream, call->correlation, &explainer->prerequisites);
        return *stream != UNKNOWN;
    case SCOPE_EVENT:
        if (explainer->imported && (!order_recording_of(order, call, &recording) ||
                                    trace_call_detail(explainer->trace, &recording)->stream == UNKNOWN))
            return false;
        prerequisites_of_event(order, call, &explainer->prerequisites);
        return true;
    default:
        prerequisites_of_device(order, process, order_device_of(order, call, inferred), call->correlation,
                                &explainer->prerequisites);
        return true;
    }
}

/* Another thread can draw its correlation first and still hand in its work after this call has looked. Such
 * work that outlasts the call lost that race, and what came before it in its stream takes its place. */
static bool step_back_from_race(struct explainer *explainer, const struct event *call, struct event *op)
{
    struct event launch;
    if (op->end_ns <= call->end_ns || !events_call_of(explainer->trace, op, &launch) ||
        launch.track == call->track || launch.end_ns < call->start_ns)
        return true;
    struct filter before = {
        .track = op->track, .min_correlation = 1, .max_correlation = MAX(launch.correlation - 1, 1)};
    return events_previous(explainer->trace, &before, op->start_ns, op->id, op);
}

static bool ends_inside(const struct event *op, const struct event *call)
{
    return !op->unfinished && op->end_ns > call->start_ns && op->end_ns <= call->end_ns;
}

/* `optional_default` says that the call need not wait for what its stream owes to the default stream. */
static void weigh_prerequisites(struct explainer *explainer, const struct event *call, bool optional_default,
                                struct verdict *verdict)
{
    verdict->scope_partial = explainer->prerequisites.partial;
    vec_each (entry, &explainer->prerequisites.list) {
        struct event op = entry->event;
        if (!event_is(&op, CATEGORIES_OP)) {
            verdict->host_func = op.id;
            continue;
        }
        if (op.untimed || !step_back_from_race(explainer, call, &op))
            continue;
        bool doubtful = optional_default && entry->kind == EDGE_DEFAULT_STREAM;
        if (!op.unfinished && op.end_ns <= call->start_ns &&
            (!verdict->finished_before.id || op.end_ns > verdict->finished_before.end_ns))
            verdict->finished_before = op;
        if (ends_inside(&op, call)) {
            if (!verdict->waited_for.id || op.end_ns > verdict->waited_for.end_ns) {
                verdict->waited_for = op;
                verdict->wait_guaranteed = !doubtful;
            }
        } else if (!doubtful && (op.unfinished || op.end_ns > call->end_ns) &&
                   (!verdict->outlasted_by.id || op.end_ns > verdict->outlasted_by.end_ns)) {
            verdict->outlasted_by = op;
        }
    }
    if (verdict->outlasted_by.id)
        verdict->waited_for = (struct event){0};
}

/* For a synchronisation of an unstated stream or event: a stream that emptied just before it returned. If all
 * were empty when it began, it does not matter which one it meant. */
static void guess_from_times(struct explainer *explainer, const struct event *call, struct verdict *verdict)
{
    verdict->waited_for = verdict->outlasted_by = verdict->finished_before = (struct event){0};
    prerequisites_of_device(explainer->order, explainer_process(explainer, call), UNKNOWN, call->correlation,
                            &explainer->prerequisites);
    int64_t latest_ns = call->end_ns - MIN(WAKE_UP_NS, event_duration_ns(call) / 2);
    vec_each (entry, &explainer->prerequisites.list)
        if (event_is(&entry->event, CATEGORIES_OP) && ends_inside(&entry->event, call) &&
            entry->event.end_ns >= latest_ns) {
            verdict->waited_for = entry->event;
            latest_ns = entry->event.end_ns;
        }
    const struct prerequisite *last = prerequisites_last(&explainer->prerequisites);
    if (last && !explainer->prerequisites.partial && !last->event.unfinished &&
        last->event.end_ns <= call->start_ns) {
        verdict->finished_before = last->event;
        verdict->scope_unstated = verdict->scope_partial = false;
    }
}

/* Whether the call's own job could have taken that long, so that the work ended inside it by chance. */
static bool may_be_chance(struct trace *trace, const struct event *call, enum scope scope,
                          const struct verdict *verdict)
{
    int64_t wait_ns = verdict->waited_for.end_ns - call->start_ns;
    if (scope == SCOPE_DEVICE) {
        /* A launch can wait only while it loads. */
        bool only_loading = RULES[verdict->rule].scope == SCOPE_NONE && verdict->loading_end_ns != UNKNOWN;
        int64_t able_ns = (only_loading ? verdict->loading_end_ns : call->end_ns) - call->start_ns;
        return wait_ns < SHORTEST_LOADING_WAIT_NS || wait_ns < able_ns / 2 || wait_ns > able_ns;
    }
    int64_t bytes = verdict->work.count && verdict->work.first.category == CATEGORY_UPLOAD
                        ? trace_op_detail(trace, &verdict->work.first)->bytes
                        : 0;
    return wait_ns < PROMPT_CALL_NS + CLAMP(bytes, 0, STAGING_BYTES) / STAGING_BYTES_PER_NS;
}

static bool is_legacy_stream(const struct explainer *explainer, const struct event *call, int64_t stream)
{
    const struct track *track =
        trace_stream_track(explainer->trace, explainer_process(explainer, call), stream);
    return track && track->stream_kind == STREAM_LEGACY_DEFAULT;
}

void waits_find(struct explainer *explainer, const struct event *call, enum scope scope, enum waits waits,
                struct verdict *verdict)
{
    int64_t stream = UNKNOWN;
    bool inferred = false, explicit = rule_is_explicit_sync(verdict->rule);
    bool found = find_prerequisites(explainer, call, scope, &stream, &inferred);
    if (found)
        weigh_prerequisites(explainer, call,
                            verdict->rule == RULE_STREAM_SYNC && !is_legacy_stream(explainer, call, stream),
                            verdict);
    verdict->scope_unstated = scope != SCOPE_DEVICE && (!found || inferred);
    if (verdict->scope_unstated && explicit && !verdict->waited_for.id)
        guess_from_times(explainer, call, verdict);
    if (verdict->waited_for.id && waits == WAITS_SOMETIMES &&
        may_be_chance(explainer->trace, call, scope, verdict))
        verdict->waited_for = (struct event){0};
    verdict->wait_guaranteed = verdict->wait_guaranteed && verdict->waited_for.id && waits == WAITS_ALWAYS &&
                               found && !inferred && !verdict->blocking_inferred &&
                               (explicit || !rule_is_borrowed(explainer->trace, call));
}
