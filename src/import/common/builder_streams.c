/* A source describes its streams and GPUs apart from their work, so the builder collects both and writes
 * the descriptions last. */
#include "import/common/builder_state.h"

enum {
    /* A stream runs its work in order. A kernel that lets the next start early can outlast it, but only
     * briefly: by less than the first of these when it outlasts two, and the second when one. */
    OUTLASTS_TWO_NS = 1000000,
    OUTLASTS_ONE_NS = 100000000
};

static int64_t place_key(int32_t process, int64_t device)
{
    /* UNKNOWN is only its top bit, which the shift would lose. */
    return (int64_t)((uint64_t)MAX(device, -1) << 16 ^ (uint64_t)process);
}

static struct stream *find_stream(struct builder *builder, int32_t process, int64_t stream)
{
    const int64_t *place = map_find(&builder->streams_by_id, process, stream);
    return place ? &builder->streams.items[*place - 1] : NULL;
}

struct stream *builder_stream(struct builder *builder, int32_t process, int64_t device, int64_t stream_id,
                              int64_t context)
{
    struct stream *stream = find_stream(builder, process, stream_id);
    if (stream && (device == UNKNOWN || stream->track.device == device))
        return stream;
    int64_t *place = map_slot(&builder->stream_places, place_key(process, device), stream_id);
    if (*place)
        return &builder->streams.items[*place - 1];
    if (!stream || stream->track.device != UNKNOWN) { /* else only calls have named it so far */
        vec_push(&builder->streams, (struct stream){.track = NO_TRACK});
        stream = vec_last(&builder->streams);
    }
    *place = *map_slot(&builder->streams_by_id, process, stream_id) = stream - builder->streams.items + 1;
    stream->track.process = process;
    stream->track.kind = TRACK_STREAM;
    stream->track.device = device;
    stream->track.stream = stream_id;
    stream->track.context = context;
    builder_describe_context(builder, process, context, device);
    return stream;
}

void builder_check_overtaking(struct builder *builder, struct stream *stream, const struct event *op)
{
    struct running_op *first_to_end = stream->running;
    for (struct running_op *old = stream->running; old < stream->running + COUNT_OF(stream->running); old++) {
        int64_t outlasts_ns = old->end_ns - op->end_ns;
        /* A graph's nodes share a correlation, and may run side by side. */
        if (old->correlation && old->correlation < op->correlation && outlasts_ns > OUTLASTS_TWO_NS &&
            (++old->overtaken > 1 || outlasts_ns > OUTLASTS_ONE_NS)) {
            map_slot(&builder->job->corrections, old->number, CORRECT_TIMES);
            *old = (struct running_op){0};
        }
        first_to_end = old->end_ns < first_to_end->end_ns ? old : first_to_end;
    }
    *first_to_end = (struct running_op){builder->op_count, op->correlation, op->end_ns, 0};
}

void builder_describe_context(struct builder *builder, int32_t process, int64_t context, int64_t device)
{
    if (device != UNKNOWN && context != UNKNOWN && !map_find(&builder->context_devices, process, context))
        *map_slot(&builder->context_devices, process, context) = device;
}

void builder_describe_stream(struct builder *builder, int32_t process, int64_t stream_id, int64_t kind,
                             int64_t priority)
{
    struct stream *stream = find_stream(builder, process, stream_id);
    if (!stream)
        return;
    /* Old files flag the default streams as ordinary blocking ones. */
    bool is_default = stream->track.stream_kind >= STREAM_LEGACY_DEFAULT;
    if (kind != UNKNOWN && !(is_default && kind == STREAM_BLOCKING))
        stream->track.stream_kind = kind;
    if (priority != UNKNOWN)
        stream->track.priority = priority;
}

void builder_name_stream(struct builder *builder, int32_t process, int64_t stream_id, const char *name)
{
    struct stream *stream = find_stream(builder, process, stream_id);
    if (stream && name && *name)
        stream->track.name = pool_text(&builder->texts, name);
}

/* A stream with no work is known only by its context. */
static int64_t device_of(const struct builder *builder, const struct track *track)
{
    const int64_t *device = map_find(&builder->context_devices, track->process, track->context);
    return track->device == UNKNOWN && device ? *device : track->device;
}

void builder_write_streams(struct builder *builder)
{
    vec_each (stream, &builder->streams) {
        struct track *track = &stream->track;
        track->device = device_of(builder, track);
        if (track->id != UNKNOWN)
            writer_track(builder->writer, track);
        else
            builder_add_track(builder, track);
    }
}

void builder_describe_devices(struct builder *builder,
                              struct device (*describe)(void *context, int32_t process, int64_t device),
                              void *context)
{
    struct map seen = {0};
    vec_each (stream, &builder->streams) {
        int64_t process = stream->track.process, number = device_of(builder, &stream->track);
        if (number == UNKNOWN || (*map_slot(&seen, process, number))++)
            continue;
        struct device device = describe(context, (int32_t)process, number);
        device.process = process;
        device.device = number;
        writer_device(builder->writer, &device);
    }
    map_free(&seen);
}
