#include "explain/graph/inferred.h"

#include "db/events.h"
#include "explain/stats/occupancy.h"

#define MAX_NEIGHBOURS 512
#define MAX_WAITS_READ 64
#define DEFAULT_CONNECTIONS 8
/* One engine or queue passes from an operation to the next within this. */
#define TIGHT_NS 4000

/* What the rules below share. */
struct scene {
    struct order *order;
    struct trace *trace;
    const struct event *op;
    const struct track *track;
    struct op_detail detail;
    const struct neighbours *neighbours;
    int64_t ready_ns;
    int64_t lost_wait; /* the correlation of the last wait before it that cannot be followed, or 0 */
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

void inferred_load_neighbours(struct order *order, struct neighbours *neighbours)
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
    if (in_stream && out->end_ns >= op->start_ns - TIGHT_NS)
        return true;
    inferred_load_neighbours(order, neighbours);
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

static bool is_rival(const struct scene *scene, const struct event *other)
{
    return other->track != scene->op->track &&
           trace_track(scene->trace, other->track)->device == scene->track->device;
}

/* Whether letting go at this time accounts for most of a delay. */
static bool explains(const struct scene *scene, int64_t release_ns)
{
    return release_ns - scene->ready_ns > scene->op->start_ns - release_ns;
}

static bool cannot_be_followed(const struct scene *scene, const struct event *wait)
{
    int64_t stream = trace_call_detail(scene->trace, wait)->stream;
    struct event recording;
    if (stream != scene->track->stream)
        return stream == UNKNOWN;
    return !order_recording_of(scene->order, wait, &recording) ||
           trace_call_detail(scene->trace, &recording)->stream == UNKNOWN;
}

static struct filter ordering_calls(const struct scene *scene, int64_t after, int64_t before)
{
    return (struct filter){.categories = CATEGORY_BIT(CATEGORY_CALL_ORDER),
                           .process = (int32_t)scene->track->process,
                           .min_correlation = after + 1,
                           .max_correlation = before};
}

static int64_t find_lost_wait(const struct scene *scene)
{
    const struct event *op = scene->op;
    struct filter earlier = {
        .track = op->track, .min_correlation = 1, .max_correlation = op->correlation - 1};
    struct event previous, wait = {.start_ns = INT64_MAX, .id = INT64_MAX};
    bool follows =
        op->correlation > 1 && events_previous(scene->trace, &earlier, op->start_ns, op->id, &previous);
    struct filter since = ordering_calls(scene, follows ? previous.correlation : 0, op->correlation);
    for (int i = 0;
         i < MAX_WAITS_READ && events_previous(scene->trace, &since, wait.start_ns, wait.id, &wait); i++)
        if (order_class(scene->order, &wait) == API_STREAM_WAIT && cannot_be_followed(scene, &wait))
            return wait.correlation;
    return 0;
}

/* The rules. Each says whether `other` could have held the operation, and when it let go. */
typedef bool rule(const struct scene *scene, const struct event *other, int64_t *release_ns);

/* An event can stand for `other` only if something was recorded before its stream's next work. PyTorch
 * often leaves out the recordings, so a wait will do too. A chain of waits can take more than the usual time
 * to pass the news on, which is believed only after a delay far longer. */
static bool by_lost_wait(const struct scene *scene, const struct event *other, int64_t *release_ns)
{
    int64_t window_ns = CLAMP((scene->op->start_ns - scene->ready_ns) / 100, PROMPT_START_NS, LATE_START_NS);
    if (other->track == scene->op->track || !other->correlation || other->correlation >= scene->lost_wait ||
        !ended_within(other, scene->op, window_ns))
        return false;
    struct filter later = {.track = other->track, .min_correlation = other->correlation + 1};
    struct event next, call;
    bool has_next = events_next(scene->trace, &later, other->start_ns, other->id, &next);
    struct filter between = ordering_calls(
        scene, other->correlation, has_next ? MIN(next.correlation, scene->lost_wait) : scene->lost_wait);
    *release_ns = other->end_ns;
    return events_next(scene->trace, &between, INT64_MIN, 0, &call);
}

/* The driver may lay independent nodes of a graph along one stream. */
static bool by_driver_stream(const struct scene *scene, const struct event *other, int64_t *release_ns)
{
    *release_ns = other->end_ns;
    return other->track == scene->op->track && ended_within(other, scene->op, TIGHT_NS);
}

static bool uses_copy_engine(const struct event *op, const struct op_detail *detail)
{
    return event_is(op, CATEGORIES_MEMCPY) && detail->channel_type != CHANNEL_COMPUTE;
}

static bool by_copy_engine(const struct scene *scene, const struct event *other, int64_t *release_ns)
{
    *release_ns = other->end_ns;
    return uses_copy_engine(scene->op, &scene->detail) && is_rival(scene, other) &&
           ended_within(other, scene->op, TIGHT_NS) &&
           uses_copy_engine(other, trace_op_detail(scene->trace, other));
}

static bool was_full(const struct scene *scene, int64_t at_ns)
{
    double load = 0;
    vec_each (other, &scene->neighbours->list)
        if (is_rival(scene, other) && other->start_ns <= at_ns && at_ns < other->end_ns)
            load += inferred_waves(scene->trace, other);
    return load >= 1;
}

/* A kernel that became ready long after the operation did cannot have kept it out until then. */
static bool was_in_line_first(const struct scene *scene, const struct event *other)
{
    struct filter stream = {.track = other->track};
    struct event ahead;
    if (!explains(scene, other->start_ns))
        return true;
    return !scene->lost_wait && other->correlation <= scene->op->correlation &&
           !(events_previous(scene->trace, &stream, other->start_ns, other->id, &ahead) &&
             explains(scene, ahead.end_ns));
}

/* Blocks are handed out a kernel at a time, so the next kernel starts during this one's last wave. */
static bool by_full_gpu(const struct scene *scene, const struct event *other, int64_t *release_ns)
{
    const struct event *op = scene->op;
    if (op->category != CATEGORY_KERNEL || other->category != CATEGORY_KERNEL || !is_rival(scene, other))
        return false;
    double waves = inferred_waves(scene->trace, other);
    double tail_ns = waves > 1 ? (double)event_duration_ns(other) * MIN(2 / waves, 0.75) : 0;
    bool draining =
        other->end_ns > op->start_ns && (double)(other->end_ns - op->start_ns) <= tail_ns + TIGHT_NS;
    *release_ns = other->end_ns;
    return (draining || (!scene->lost_wait && ended_within(other, op, PROMPT_START_NS))) &&
           was_full(scene, MIN(other->end_ns, op->start_ns) - 1) && was_in_line_first(scene, other);
}

static bool is_ahead_in_channel(const struct scene *scene, const struct event *other)
{
    const struct op_detail *detail = trace_op_detail(scene->trace, other);
    return scene->detail.channel != UNKNOWN && detail->channel == scene->detail.channel &&
           detail->channel_type == scene->detail.channel_type && detail->context == scene->detail.context &&
           is_rival(scene, other) && other->correlation <= scene->op->correlation;
}

/* A channel is a queue. Its head leaves it on starting, unless what follows, such as an event's recording,
 * must see it finish. */
static bool by_channel(const struct scene *scene, const struct event *other, int64_t *release_ns)
{
    bool ended = ended_within(other, scene->op, PROMPT_START_NS);
    *release_ns = ended ? other->end_ns : other->start_ns;
    return (ended || other->start_ns >= scene->op->start_ns - PROMPT_START_NS) &&
           is_ahead_in_channel(scene, other);
}

static bool streams_outnumber_channels(const struct scene *scene)
{
    size_t count;
    const struct track *const *streams = order_streams(scene->order, (int32_t)scene->track->process, &count);
    int64_t in_use = 0;
    for (size_t i = 0; i < count; i++)
        in_use += streams[i]->device == scene->track->device &&
                  trace_extent(scene->trace, streams[i]->id).start_ns <= scene->op->start_ns;
    return in_use > inferred_connections(scene->trace, scene->track->process);
}

/* Without channel ids only the plainest case will do: a kernel queued earlier has just stopped waiting for a
 * long one in its own stream, and there are too many streams to have a channel each. */
static bool by_likely_channel(const struct scene *scene, const struct event *other, int64_t *release_ns)
{
    const struct event *op = scene->op;
    if (scene->detail.channel != UNKNOWN || scene->lost_wait || op->category != CATEGORY_KERNEL ||
        other->category != CATEGORY_KERNEL || !is_rival(scene, other) ||
        other->correlation >= op->correlation || other->start_ns < op->start_ns - TIGHT_NS ||
        op->start_ns - scene->ready_ns <= LATE_START_NS)
        return false;
    struct filter stream = {.track = other->track};
    struct event ahead;
    *release_ns = other->start_ns;
    return events_previous(scene->trace, &stream, other->start_ns, other->id, &ahead) &&
           ended_within(&ahead, other, PROMPT_START_NS) && event_duration_ns(&ahead) > LATE_START_NS &&
           streams_outnumber_channels(scene);
}

/* Of the neighbours that fit the rule, blames the one that let go nearest to the start. */
static bool try_rule(const struct scene *scene, rule *fits, enum edge_kind kind, struct edge *out)
{
    int64_t best_ns = INT64_MAX, release_ns;
    vec_each (other, &scene->neighbours->list) {
        if (!fits(scene, other, &release_ns) || !explains(scene, release_ns) ||
            llabs(scene->op->start_ns - release_ns) > best_ns)
            continue;
        best_ns = llabs(scene->op->start_ns - release_ns);
        *out = (struct edge){kind, *other, *scene->op, true, MIN(release_ns, scene->op->start_ns), 0};
    }
    return best_ns != INT64_MAX;
}

bool inferred_cause(struct order *order, struct neighbours *neighbours, int64_t ready_ns, struct hold *hold)
{
    struct trace *trace = order_trace(order);
    const struct event *op = neighbours->op;
    struct scene scene = {
        order,      trace,    op, trace_track(trace, op->track), *trace_op_detail(trace, op),
        neighbours, ready_ns, 0};
    size_t stream_count;
    order_streams(order, (int32_t)scene.track->process, &stream_count);
    if (stream_count < 2 && scene.detail.graph_node == UNKNOWN)
        return false;
    if (order_is_imported(order) || hold->partial)
        scene.lost_wait = find_lost_wait(&scene);
    hold->partial |= scene.lost_wait != 0;
    inferred_load_neighbours(order, neighbours);
    return try_rule(&scene, by_driver_stream, EDGE_STREAM, &hold->edge) ||
           try_rule(&scene, by_lost_wait, EDGE_EVENT, &hold->edge) ||
           try_rule(&scene, by_copy_engine, EDGE_RESOURCES, &hold->edge) ||
           try_rule(&scene, by_full_gpu, EDGE_RESOURCES, &hold->edge) ||
           try_rule(&scene, by_channel, EDGE_CHANNEL, &hold->edge) ||
           try_rule(&scene, by_likely_channel, EDGE_CHANNEL, &hold->edge);
}
