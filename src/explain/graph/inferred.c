#include "explain/graph/inferred.h"

#include "db/events.h"
#include "explain/calls/verdict.h"
#include "explain/rules/occupancy.h"

#define MAX_NEIGHBOURS 512
#define MAX_WAITS_READ 64
#define DEFAULT_CONNECTIONS 8

/* What the rules below share. */
struct evidence {
    struct explainer *explainer;
    struct order *order;
    struct trace *trace;
    const struct event *op, *call;
    const struct track *track;
    struct op_detail detail;
    const struct neighbours *neighbours;
    int64_t ready_ns;
    int64_t lost_wait;       /* the correlation of the last wait before it that cannot be followed, or 0 */
    struct event value_wait; /* the last wait on a value before it; id 0 if there is none */
};

static bool add_neighbour(void *context, const struct event *other)
{
    struct neighbours *neighbours = context;
    if (order_precedes(other, neighbours->op) && !other->unfinished)
        vec_push(&neighbours->list, *other);
    return neighbours->list.count < MAX_NEIGHBOURS;
}

static int compare_neighbours(const void *a, const void *b)
{
    return (int)order_precedes(b, a) - (int)order_precedes(a, b);
}

static void load_neighbours(struct order *order, struct neighbours *neighbours)
{
    if (neighbours->loaded)
        return;
    struct filter around = {.categories = CATEGORIES_OP,
                            .process = order_process_of(order, neighbours->op),
                            .by_time = true,
                            .from_ns = neighbours->op->start_ns - LATE_START_NS,
                            .to_ns = neighbours->op->start_ns + 1};
    if (neighbours->nearby) {
        vec_each (other, neighbours->nearby)
            if (other->end_ns > around.from_ns && order_process_of(order, other) == around.process &&
                !add_neighbour(neighbours, other))
                break;
    } else {
        events_each(order_trace(order), &around, add_neighbour, neighbours);
    }
    vec_sort(&neighbours->list, compare_neighbours);
    neighbours->loaded = true;
}

static bool ended_within(const struct event *other, const struct event *op, int64_t window_ns)
{
    return other->end_ns <= op->start_ns + CLOCK_SLOP_NS / 2 && other->end_ns >= op->start_ns - window_ns;
}

bool inferred_node_source(struct order *order, struct neighbours *neighbours, struct event *out)
{
    const struct event *op = neighbours->op, *last = NULL;
    struct filter siblings = {
        .track = op->track, .min_correlation = op->correlation, .max_correlation = op->correlation};
    bool in_stream = events_previous(order_trace(order), &siblings, op->start_ns, op->id, out);
    /* The driver lays a chain of nodes along one stream. */
    if (in_stream && out->end_ns >= op->start_ns - ENGINE_HANDOVER_NS)
        return true;
    load_neighbours(order, neighbours);
    vec_each (other, &neighbours->list)
        if (other->correlation == op->correlation && ended_within(other, op, LATE_START_NS) &&
            (!last || other->end_ns >= last->end_ns))
            last = other;
    if (last)
        *out = *last;
    return last || in_stream;
}

double inferred_waves(struct trace *trace, const struct event *kernel)
{
    struct occupancy occupancy;
    occupancy_of_kernel(trace, kernel, &occupancy);
    return occupancy.waves;
}

int64_t inferred_connections(const struct trace *trace, int64_t process)
{
    const char *text = trace_property(trace, process, PROPERTY_ENV_PREFIX "CUDA_DEVICE_MAX_CONNECTIONS");
    int64_t count;
    return text && units_parse_integer(text, &count) && count > 0 ? count : DEFAULT_CONNECTIONS;
}

static bool is_rival(const struct evidence *evidence, const struct event *other)
{
    return other->track != evidence->op->track &&
           trace_track(evidence->trace, other->track)->device == evidence->track->device;
}

/* Whether letting go at this time accounts for most of a delay. */
static bool explains(const struct evidence *evidence, int64_t release_ns)
{
    return release_ns - evidence->ready_ns > evidence->op->start_ns - release_ns;
}

static bool cannot_be_followed(const struct evidence *evidence, const struct event *wait)
{
    int64_t stream = trace_call_detail(evidence->trace, wait)->stream;
    struct event recording;
    if (stream != evidence->track->stream)
        return stream == UNKNOWN;
    return !order_recording_of(evidence->order, wait, &recording) ||
           trace_call_detail(evidence->trace, &recording)->stream == UNKNOWN;
}

static struct filter ordering_calls(const struct evidence *evidence, int64_t after, int64_t before)
{
    return (struct filter){.categories = CATEGORY_BIT(CATEGORY_CALL_ORDER),
                           .process = (int32_t)evidence->track->process,
                           .min_correlation = after + 1,
                           .max_correlation = before};
}

/* Among the calls since the last work of the operation's stream. */
static void find_waits(struct evidence *evidence)
{
    const struct event *op = evidence->op;
    struct filter earlier = {
        .track = op->track, .min_correlation = 1, .max_correlation = op->correlation - 1};
    struct event previous, wait = {.start_ns = INT64_MAX, .id = INT64_MAX};
    bool follows =
        op->correlation > 1 && events_previous(evidence->trace, &earlier, op->start_ns, op->id, &previous);
    struct filter since = ordering_calls(evidence, follows ? previous.correlation : 0, op->correlation);
    for (int i = 0; i < MAX_WAITS_READ && !evidence->lost_wait &&
                    events_previous(evidence->trace, &since, wait.start_ns, wait.id, &wait);
         i++) {
        enum api_class class = order_class(evidence->order, &wait);
        int64_t stream = trace_call_detail(evidence->trace, &wait)->stream;
        if (class == API_STREAM_WAIT && cannot_be_followed(evidence, &wait))
            evidence->lost_wait = wait.correlation;
        if (class == API_VALUE_WAIT && !evidence->value_wait.id &&
            (stream == evidence->track->stream || stream == UNKNOWN))
            evidence->value_wait = wait;
    }
}

/* The rules. Each says whether `other` could have held the operation, and when it let go. */
typedef bool rule(const struct evidence *evidence, const struct event *other, int64_t *release_ns);

/* An event can stand for `other` only if something was recorded before its stream's next work. PyTorch
 * often leaves out the recordings, so a wait will do too. A chain of waits can take more than the usual time
 * to pass the news on, which is believed only after a delay far longer. */
static bool by_lost_wait(const struct evidence *evidence, const struct event *other, int64_t *release_ns)
{
    int64_t window_ns =
        CLAMP((evidence->op->start_ns - evidence->ready_ns) / 100, PROMPT_START_NS, LATE_START_NS);
    if (other->track == evidence->op->track || !other->correlation ||
        other->correlation >= evidence->lost_wait || !ended_within(other, evidence->op, window_ns))
        return false;
    struct filter later = {.track = other->track, .min_correlation = other->correlation + 1};
    struct event next, call;
    bool has_next = events_next(evidence->trace, &later, other->start_ns, other->id, &next);
    struct filter between =
        ordering_calls(evidence, other->correlation,
                       has_next ? MIN(next.correlation, evidence->lost_wait) : evidence->lost_wait);
    *release_ns = other->end_ns;
    return events_next(evidence->trace, &between, INT64_MIN, 0, &call);
}

/* A wait on a value ends with a write of it, which another stream makes after its own earlier work. */
static bool by_value_written(const struct evidence *evidence, const struct event *other, int64_t *release_ns)
{
    if (!evidence->value_wait.id || other->track == evidence->op->track || !other->correlation ||
        !ended_within(other, evidence->op, PROMPT_START_NS))
        return false;
    struct filter later = {.track = other->track, .min_correlation = other->correlation + 1};
    struct event next, call = {.start_ns = INT64_MIN};
    bool has_next = events_next(evidence->trace, &later, other->start_ns, other->id, &next);
    struct filter between =
        ordering_calls(evidence, other->correlation, has_next ? next.correlation : INT64_MAX);
    int64_t address = trace_call_detail(evidence->trace, &evidence->value_wait)->destination;
    between.categories |= CATEGORY_BIT(CATEGORY_CALL_OTHER); /* as format 1 files a write */
    *release_ns = other->end_ns;
    for (int i = 0;
         i < MAX_WAITS_READ && events_next(evidence->trace, &between, call.start_ns, call.id, &call); i++) {
        const struct call_detail *write = trace_call_detail(evidence->trace, &call);
        if (order_class(evidence->order, &call) == API_VALUE_WRITE &&
            (write->stream == UNKNOWN ||
             write->stream == trace_track(evidence->trace, other->track)->stream) &&
            (address == UNKNOWN || write->destination == UNKNOWN || write->destination == address))
            return true;
    }
    return false;
}

static struct filter loading_between(const struct evidence *evidence, int64_t from_ns, int64_t to_ns)
{
    return (struct filter){.categories = CATEGORY_BIT(CATEGORY_LOADING),
                           .process = (int32_t)evidence->track->process,
                           .by_time = true,
                           .from_ns = from_ns,
                           .to_ns = to_ns};
}

/* Code that is loaded while a kernel runs reaches the GPU only once that has ended, and later work waits. */
static bool by_loading_behind(const struct evidence *evidence, const struct event *other, int64_t *release_ns)
{
    if (!is_rival(evidence, other) || other->correlation >= evidence->op->correlation ||
        !ended_within(other, evidence->op, PROMPT_START_NS))
        return false;
    struct filter loading = loading_between(evidence, other->start_ns, evidence->call->end_ns);
    struct event overhead;
    struct verdict verdict;
    *release_ns = other->end_ns;
    if (loading.from_ns < loading.to_ns && events_next(evidence->trace, &loading, INT64_MIN, 0, &overhead))
        return true;
    verdict_of(evidence->explainer, evidence->call, &verdict);
    return verdict.first_use == FIRST_USE_KERNEL || verdict.loading_end_ns != UNKNOWN;
}

/* The driver holds queued work back while a later call loads code. */
static bool find_loading_call(const struct evidence *evidence, struct edge *out)
{
    const struct event *op = evidence->op;
    struct filter loading = loading_between(evidence, op->start_ns - PROMPT_START_NS, op->start_ns);
    struct event overhead, call;
    if (op->start_ns - evidence->ready_ns <= LATE_START_NS ||
        !events_longest(evidence->trace, &loading, &overhead) ||
        !events_call_of(evidence->trace, &overhead, &call) || call.id == evidence->call->id ||
        explains(evidence, call.start_ns))
        return false;
    *out = (struct edge){EDGE_LOADING, call, *op, true, MIN(call.end_ns, op->start_ns), 0};
    return true;
}

/* The driver may lay independent nodes of a graph along one stream. */
static bool by_driver_stream(const struct evidence *evidence, const struct event *other, int64_t *release_ns)
{
    *release_ns = other->end_ns;
    return other->track == evidence->op->track && ended_within(other, evidence->op, ENGINE_HANDOVER_NS);
}

static bool uses_copy_engine(const struct event *op, const struct op_detail *detail)
{
    return event_is(op, CATEGORIES_MEMCPY) && detail->channel_type != CHANNEL_COMPUTE;
}

static bool by_copy_engine(const struct evidence *evidence, const struct event *other, int64_t *release_ns)
{
    *release_ns = other->end_ns;
    return uses_copy_engine(evidence->op, &evidence->detail) && is_rival(evidence, other) &&
           ended_within(other, evidence->op, ENGINE_HANDOVER_NS) &&
           uses_copy_engine(other, trace_op_detail(evidence->trace, other));
}

static bool was_full(const struct evidence *evidence, int64_t at_ns)
{
    double load = 0;
    vec_each (other, &evidence->neighbours->list)
        if (is_rival(evidence, other) && other->start_ns <= at_ns && at_ns < other->end_ns)
            load += inferred_waves(evidence->trace, other);
    return load >= 1;
}

/* A kernel that became ready long after the operation did cannot have kept it out until then. */
static bool was_in_line_first(const struct evidence *evidence, const struct event *other)
{
    struct filter stream = {.track = other->track};
    struct event ahead;
    if (!explains(evidence, other->start_ns))
        return true;
    return !evidence->lost_wait && other->correlation <= evidence->op->correlation &&
           !(events_previous(evidence->trace, &stream, other->start_ns, other->id, &ahead) &&
             explains(evidence, ahead.end_ns));
}

/* Blocks are handed out a kernel at a time, so the next kernel starts during this one's last wave. */
static bool by_full_gpu(const struct evidence *evidence, const struct event *other, int64_t *release_ns)
{
    const struct event *op = evidence->op;
    if (op->category != CATEGORY_KERNEL || other->category != CATEGORY_KERNEL || !is_rival(evidence, other))
        return false;
    double waves = inferred_waves(evidence->trace, other);
    double tail_ns = waves > 1 ? (double)event_duration_ns(other) * MIN(2 / waves, 0.75) : 0;
    bool draining = other->end_ns > op->start_ns &&
                    (double)(other->end_ns - op->start_ns) <= tail_ns + ENGINE_HANDOVER_NS;
    *release_ns = other->end_ns;
    return (draining || (!evidence->lost_wait && ended_within(other, op, PROMPT_START_NS))) &&
           was_full(evidence, MIN(other->end_ns, op->start_ns) - 1) && was_in_line_first(evidence, other);
}

static bool is_ahead_in_channel(const struct evidence *evidence, const struct event *other)
{
    const struct op_detail *detail = trace_op_detail(evidence->trace, other);
    return evidence->detail.channel != UNKNOWN && detail->channel == evidence->detail.channel &&
           detail->channel_type == evidence->detail.channel_type &&
           detail->context == evidence->detail.context && is_rival(evidence, other) &&
           other->correlation <= evidence->op->correlation;
}

/* A channel is a queue. Its head leaves it on starting, unless what follows, such as an event's recording,
 * must see it finish. */
static bool by_channel(const struct evidence *evidence, const struct event *other, int64_t *release_ns)
{
    bool ended = ended_within(other, evidence->op, PROMPT_START_NS);
    *release_ns = ended ? other->end_ns : other->start_ns;
    return (ended || other->start_ns >= evidence->op->start_ns - PROMPT_START_NS) &&
           is_ahead_in_channel(evidence, other);
}

static bool streams_outnumber_channels(const struct evidence *evidence)
{
    size_t count;
    const struct track *const *streams =
        order_streams(evidence->order, (int32_t)evidence->track->process, &count);
    int64_t in_use = 0;
    for (size_t i = 0; i < count; i++)
        in_use += streams[i]->device == evidence->track->device &&
                  trace_extent(evidence->trace, streams[i]->id).start_ns <= evidence->op->start_ns;
    return in_use > inferred_connections(evidence->trace, evidence->track->process);
}

/* Without channel ids only the plainest case will do: a kernel queued earlier has just stopped waiting for a
 * long one in its own stream, and there are too many streams to have a channel each. */
static bool by_likely_channel(const struct evidence *evidence, const struct event *other, int64_t *release_ns)
{
    const struct event *op = evidence->op;
    if (evidence->detail.channel != UNKNOWN || evidence->lost_wait || op->category != CATEGORY_KERNEL ||
        other->category != CATEGORY_KERNEL || !is_rival(evidence, other) ||
        other->correlation >= op->correlation || other->start_ns < op->start_ns - ENGINE_HANDOVER_NS ||
        op->start_ns - evidence->ready_ns <= LATE_START_NS)
        return false;
    struct filter stream = {.track = other->track};
    struct event ahead;
    *release_ns = other->start_ns;
    return events_previous(evidence->trace, &stream, other->start_ns, other->id, &ahead) &&
           ended_within(&ahead, other, PROMPT_START_NS) && event_duration_ns(&ahead) > LATE_START_NS &&
           streams_outnumber_channels(evidence);
}

/* Of the neighbours that fit the rule, blames the one that let go nearest to the start. */
static bool try_rule(const struct evidence *evidence, rule *fits, enum edge_kind kind, struct edge *out)
{
    int64_t best_ns = INT64_MAX, release_ns;
    vec_each (other, &evidence->neighbours->list) {
        if (!fits(evidence, other, &release_ns) || !explains(evidence, release_ns) ||
            llabs(evidence->op->start_ns - release_ns) > best_ns)
            continue;
        best_ns = llabs(evidence->op->start_ns - release_ns);
        *out = (struct edge){kind, *other, *evidence->op, true, MIN(release_ns, evidence->op->start_ns), 0};
    }
    return best_ns != INT64_MAX;
}

bool inferred_cause(struct explainer *explainer, const struct event *call, struct neighbours *neighbours,
                    int64_t ready_ns, struct needs *needs)
{
    static const struct {
        rule *fits;
        enum edge_kind kind;
    } RULES_IN_TURN[] = {{by_driver_stream, EDGE_STREAM},   {by_value_written, EDGE_VALUE},
                         {by_lost_wait, EDGE_EVENT},        {by_copy_engine, EDGE_RESOURCES},
                         {by_full_gpu, EDGE_RESOURCES},     {by_channel, EDGE_CHANNEL},
                         {by_loading_behind, EDGE_LOADING}, {by_likely_channel, EDGE_CHANNEL}};
    struct order *order = explainer_order(explainer);
    struct trace *trace = order_trace(order);
    const struct event *op = neighbours->op;
    struct evidence evidence = {.explainer = explainer,
                                .order = order,
                                .trace = trace,
                                .op = op,
                                .call = call,
                                .track = trace_track(trace, op->track),
                                .detail = *trace_op_detail(trace, op),
                                .neighbours = neighbours,
                                .ready_ns = ready_ns};
    size_t stream_count;
    order_streams(order, (int32_t)evidence.track->process, &stream_count);
    if (stream_count > 1 || evidence.detail.graph_node != UNKNOWN) {
        if (order_is_imported(order) || needs->partial)
            find_waits(&evidence);
        needs->partial |= evidence.lost_wait != 0;
        load_neighbours(order, neighbours);
        for (size_t i = 0; i < COUNT_OF(RULES_IN_TURN); i++)
            if (try_rule(&evidence, RULES_IN_TURN[i].fits, RULES_IN_TURN[i].kind, &needs->holder))
                return true;
    }
    return find_loading_call(&evidence, &needs->holder);
}
