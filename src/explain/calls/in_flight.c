#include "explain/calls/in_flight.h"

#include "db/events.h"
#include "explain/calls/no_work.h"
#include "explain/explainer_state.h"
#include "explain/thresholds.h"

#include <inttypes.h>

struct suspect {
    struct event launch;
    int32_t name;
};

struct search {
    struct explainer *explainer;
    const struct event *call;
    int64_t stream;
    struct map drained;           /* the streams that a synchronisation since then saw empty */
    VEC(struct suspect) suspects; /* latest first */
};

static void consider_launch(struct search *search, const struct event *launch)
{
    struct trace *trace = search->explainer->trace;
    struct call_detail detail = *trace_call_detail(trace, launch);
    struct work work = work_of(trace, launch);
    int64_t stream =
        detail.stream == UNKNOWN && work.count ? trace_track(trace, work.first.track)->stream : detail.stream;
    bool finished = work.count && !work.untimed && !work.first.unfinished &&
                    (search->call->unfinished || work.end_ns <= search->call->start_ns);
    bool drained =
        stream == UNKNOWN ? search->drained.count > 0 : map_find(&search->drained, stream, 0) != NULL;
    if (finished || drained || (search->stream != UNKNOWN && stream != search->stream))
        return;
    if (!work.count && no_work_reason(search->explainer, launch, RULE_LAUNCH) == NO_WORK_CAPTURED)
        return;
    int32_t name = work.count == 1 ? work.first.name : 0;
    vec_push(&search->suspects,
             (struct suspect){*launch, detail.kernel == UNKNOWN ? name : (int32_t)detail.kernel});
}

/* Returns false if it gave up. */
static bool walk_back(struct search *search)
{
    struct explainer *explainer = search->explainer;
    struct filter filter = {.categories =
                                CATEGORY_BIT(CATEGORY_CALL_LAUNCH) | CATEGORY_BIT(CATEGORY_CALL_SYNC),
                            .process = explainer_process(explainer, search->call)};
    struct event call = *search->call;
    int64_t drained_ns = INT64_MIN;
    for (int i = 0; i < MOST_IN_FLIGHT_CALLS_READ; i++) {
        if (!events_previous(explainer->trace, &filter, call.start_ns, call.id, &call))
            return true;
        enum api_class class = order_class(explainer->order, &call);
        bool returned = !call.unfinished && call.end_ns <= search->call->end_ns;
        if (class == API_DEVICE_SYNC && returned)
            return true;
        if (class == API_STREAM_SYNC && returned) {
            map_slot(&search->drained, trace_call_detail(explainer->trace, &call)->stream, 0);
            drained_ns = call.start_ns;
        } else if (call.category == CATEGORY_CALL_LAUNCH) {
            consider_launch(search, &call);
        }
    }
    return drained_ns != INT64_MIN || !search->suspects.count ||
           vec_last(&search->suspects)->launch.id != call.id;
}

static void keep(struct in_flight *in_flight, const struct suspect *suspect)
{
    for (int i = 0; i < in_flight->kept; i++)
        if (in_flight->names[i] == suspect->name)
            return;
    in_flight->other_names = in_flight->kept == IN_FLIGHT_KEPT;
    if (!in_flight->other_names) {
        in_flight->launches[in_flight->kept] = suspect->launch;
        in_flight->names[in_flight->kept++] = suspect->name;
    }
}

void in_flight_at(struct explainer *explainer, const struct event *call, int64_t stream,
                  struct in_flight *out)
{
    struct search search = {.explainer = explainer, .call = call, .stream = stream};
    *out = (struct in_flight){.more = !walk_back(&search)};
    out->count = (int64_t)search.suspects.count;
    for (size_t i = search.suspects.count; i > 0; i--)
        keep(out, &search.suspects.items[i - 1]);
    vec_free(&search.suspects);
    map_free(&search.drained);
}

void in_flight_ahead_of(struct explainer *explainer, const struct event *call, struct in_flight *out)
{
    int64_t stream = trace_call_detail(explainer->trace, call)->stream;
    in_flight_at(explainer, call, stream, out);
    if (!out->count && stream != UNKNOWN)
        in_flight_at(explainer, call, UNKNOWN, out);
}

void in_flight_describe(struct buffer *out, struct trace *trace, const struct in_flight *in_flight)
{
    for (int i = 0; i < in_flight->kept; i++)
        buffer_printf(out, "%s%s (launch id %" PRId64 ")", i ? ", " : "",
                      in_flight->names[i] ? trace_name(trace, in_flight->names[i])
                                          : "work with no name in this trace",
                      in_flight->launches[i].id);
    int64_t rest = in_flight->count - in_flight->kept;
    if (rest)
        buffer_printf(out, " and %s%s more%s", in_flight->more ? "at least " : "", units_count(rest).text,
                      in_flight->other_names || !in_flight->names[0] ? "" : " of the same");
}
