#include "explain/calls/no_work.h"

#include "db/events.h"
#include "explain/explainer_state.h"
#include "explain/thresholds.h"

/* Imports do not say which calls were captured. With no work to show, one made during a capture was, in
 * whichever stream: others join a capture through events. */
static bool is_capture_open(struct explainer *explainer, const struct event *call, int32_t track)
{
    struct filter bounds = {
        .categories = CATEGORY_BIT(CATEGORY_CALL_ORDER) | CATEGORY_BIT(CATEGORY_CALL_FAILED),
        .process = explainer_process(explainer, call),
        .track = track,
        .names = explainer_names(explainer, &explainer->capture_names, API_BEGIN_CAPTURE, API_END_CAPTURE)};
    struct event last;
    return events_previous(explainer->trace, &bounds, call->start_ns, call->id, &last) &&
           last.category == CATEGORY_CALL_ORDER && order_class(explainer->order, &last) == API_BEGIN_CAPTURE;
}

/* Whether later work of its stream is in the trace. Of an unstated stream, any later work counts. */
static bool is_overtaken(struct explainer *explainer, const struct event *call, int64_t stream)
{
    int32_t process = explainer_process(explainer, call);
    const struct track *track =
        stream == UNKNOWN ? NULL : trace_stream_track(explainer->trace, process, stream);
    struct filter later = {.categories = CATEGORIES_OP,
                           .process = process,
                           .track = track ? (int32_t)track->id : 0,
                           .min_correlation = call->correlation + 1};
    struct event op;
    return (track || stream == UNKNOWN) &&
           events_previous(explainer->trace, &later, INT64_MAX, INT64_MAX, &op);
}

/* Whether a later synchronisation came back, and so saw the work finish. */
static bool is_synchronised(struct explainer *explainer, const struct event *call, int64_t stream)
{
    struct filter syncs = {.categories = CATEGORY_BIT(CATEGORY_CALL_SYNC),
                           .process = explainer_process(explainer, call)};
    struct event sync = *call;
    for (int i = 0;
         i < MOST_SYNCS_READ && events_next(explainer->trace, &syncs, sync.start_ns, sync.id, &sync); i++) {
        enum api_class class = order_class(explainer->order, &sync);
        bool same_stream = stream != UNKNOWN && trace_call_detail(explainer->trace, &sync)->stream == stream;
        if (!sync.unfinished && (class == API_DEVICE_SYNC || (class == API_STREAM_SYNC && same_stream)))
            return true;
    }
    return false;
}

/* For a call that was accepted and did queue something, as far as the trace tells. */
static enum no_work missing_record_reason(struct explainer *explainer, const struct event *call,
                                          int64_t stream)
{
    struct trace *trace = explainer->trace;
    int32_t process = explainer_process(explainer, call);
    if (trace_has_notice(trace, NOTICE_GPU_NOT_TRACED, process))
        return NO_WORK_NOT_TRACED;
    bool overtaken = is_overtaken(explainer, call, stream);
    if (!overtaken && (trace_is_live(trace) || !is_synchronised(explainer, call, stream)))
        return NO_WORK_UNFINISHED;
    if (trace_has_notice(trace, NOTICE_DROPPED, process) ||
        (!overtaken && trace_has_notice(trace, NOTICE_INCOMPLETE, process)))
        return NO_WORK_DROPPED;
    return !overtaken && trace_has_notice(trace, NOTICE_PARTIAL, process) ? NO_WORK_NOT_TRACED
                                                                          : NO_WORK_UNKNOWN;
}

enum no_work no_work_reason(struct explainer *explainer, const struct event *call, enum rule_id rule)
{
    enum api_class class = order_class(explainer->order, call);
    struct call_detail detail = *trace_call_detail(explainer->trace, call);
    if (class == API_FREE || class == API_FREE_HOST || class == API_FREE_ASYNC)
        return detail.destination == 0 ? NO_WORK_NULL_POINTER : NO_WORK_NONE;
    if (!api_makes_work(class))
        return NO_WORK_NONE;
    if (call->category == CATEGORY_CALL_FAILED)
        return NO_WORK_FAILED;
    if (detail.bytes == 0 && (class == API_COPY || class == API_MEMSET))
        return NO_WORK_ZERO_SIZE;
    if (detail.captured == 1)
        return NO_WORK_CAPTURED;
    if (rule == RULE_HOST_COPY)
        return NO_WORK_NONE;
    if (call->unfinished)
        return NO_WORK_UNFINISHED;
    bool stated = detail.captured != UNKNOWN || detail.stream != UNKNOWN;
    if (!stated && (is_capture_open(explainer, call, call->track) || is_capture_open(explainer, call, 0)))
        return NO_WORK_CAPTURED;
    return call->untimed ? NO_WORK_UNKNOWN : missing_record_reason(explainer, call, detail.stream);
}

const char *no_work_phrase(enum no_work no_work, bool capture_stated)
{
    static const char *const PHRASES[] = {
        [NO_WORK_NONE] = "launched but unmeasured",
        [NO_WORK_CAPTURED] = "captured into a graph",
        [NO_WORK_ZERO_SIZE] = "its size was 0",
        [NO_WORK_NULL_POINTER] = "its pointer was null",
        [NO_WORK_FAILED] = "the call failed",
        [NO_WORK_UNFINISHED] = "not seen to finish before the trace ends",
        [NO_WORK_DROPPED] = "its record was probably lost",
        [NO_WORK_NOT_TRACED] = "the GPU was not being traced",
        [NO_WORK_UNKNOWN] = "reason unknown",
    };
    return no_work == NO_WORK_CAPTURED && !capture_stated ? "likely captured into a graph" : PHRASES[no_work];
}

struct counting {
    struct explainer *explainer;
    struct no_work_digest *digest;
    struct bytemap places; /* of the groups, counting from 1 */
    uint8_t *has_work;     /* a bit for each id below `ids`: the call is known to have timed work */
    int64_t ids;
};

static void count_in_group(struct counting *counting, const struct no_work_group *group)
{
    int64_t key[] = {group->call_name, group->kernel_name, group->reason, group->result,
                     group->capture_stated};
    struct no_work_group *total =
        vec_at_slot(&counting->digest->groups, bytemap_slot(&counting->places, key, sizeof key), *group);
    total->count++;
    total->example = MIN(total->example, group->example);
}

/* Going from each operation to its call is far quicker than searching every stream for each call's work. */
static void mark_calls_with_work(struct counting *counting)
{
    struct trace *trace = counting->explainer->trace;
    struct cursor *cursor = events_open(trace, &(struct filter){.categories = CATEGORIES_OP});
    counting->ids = trace_extent(trace, 0).count + 1;
    counting->has_work = xcalloc((size_t)counting->ids / 8 + 1, 1);
    for (struct event op, call; events_read(cursor, &op);)
        if (events_call_of(trace, &op, &call) && call.id > 0 && call.id < counting->ids)
            counting->has_work[call.id / 8] |= 1U << call.id % 8;
    events_close(cursor);
}

static bool is_marked(const struct counting *counting, const struct event *call)
{
    return call->id > 0 && call->id < counting->ids && counting->has_work[call->id / 8] & 1U << call->id % 8;
}

static bool digest_call(void *context, const struct event *call)
{
    struct counting *counting = context;
    struct explainer *explainer = counting->explainer;
    bool marked = is_marked(counting, call);
    struct work work = marked ? (struct work){0} : work_of(explainer->trace, call);
    if (marked || work.count > work.untimed) {
        counting->digest->with_work++;
        return true;
    }
    enum rule_id rule = rule_of(explainer->trace, call, order_class(explainer->order, call), &work);
    enum no_work reason = work.count ? NO_WORK_NONE : no_work_reason(explainer, call, rule);
    if (reason == NO_WORK_NONE && !work.count)
        return true;
    const struct call_detail *detail = trace_call_detail(explainer->trace, call);
    int32_t kernel = work.count && work.first.category == CATEGORY_KERNEL ? work.first.name : 0;
    count_in_group(counting, &(struct no_work_group){
                                 .call_name = call->name,
                                 .kernel_name = detail->kernel == UNKNOWN ? kernel : (int32_t)detail->kernel,
                                 .reason = reason,
                                 .result = reason == NO_WORK_FAILED ? detail->result : UNKNOWN,
                                 .capture_stated = detail->captured == 1,
                                 .example = call->id});
    return true;
}

void no_work_digest(struct explainer *explainer, struct no_work_digest *out)
{
    *out = (struct no_work_digest){0};
    struct counting counting = {.explainer = explainer, .digest = out};
    struct filter calls = {.categories =
                               CATEGORY_BIT(CATEGORY_CALL_LAUNCH) | CATEGORY_BIT(CATEGORY_CALL_COPY) |
                               CATEGORY_BIT(CATEGORY_CALL_MEMORY) | CATEGORY_BIT(CATEGORY_CALL_FAILED),
                           .untimed = true};
    mark_calls_with_work(&counting);
    events_each(explainer->trace, &calls, digest_call, &counting);
    free(counting.has_work);
    bytemap_free(&counting.places);
    vec_sort_by(&out->groups, FALLING(count), RISING(example));
}
