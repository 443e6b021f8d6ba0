#include "scene.h"

#include "base/buffer.h"
#include "db/events.h"

#include <string.h>

struct scene scene;

static const char *path;
static struct buffer caption_text;
static struct findings found;

static int32_t stream_track(int64_t stream)
{
    struct track track = NO_TRACK;
    track.process = scene.process;
    track.kind = TRACK_STREAM;
    track.stream = stream;
    track.device = stream == FAR;
    track.context = 1 + track.device;
    track.stream_kind = stream == LEGACY     ? STREAM_LEGACY_DEFAULT
                        : stream == BLOCKING ? STREAM_BLOCKING
                                             : STREAM_NON_BLOCKING;
    return writer_track(scene.writer, &track);
}

static int32_t thread_track(enum track_kind kind)
{
    struct track track = NO_TRACK;
    track.process = scene.process;
    track.kind = kind;
    track.tid = scene.tid;
    return writer_track(scene.writer, &track);
}

int scene_end(void **state)
{
    (void)state;
    findings_free(&found);
    buffer_free(&caption_text);
    if (scene.writer)
        writer_abandon(scene.writer);
    explainer_close(scene.explainer);
    if (scene.trace)
        trace_close(scene.trace);
    scene = (struct scene){0};
    return 0;
}

void scene_begin(const char *source)
{
    struct error error;
    scene_end(NULL);
    path = test_path("scene.db");
    scene = (struct scene){.writer = writer_create(path, WRITER_BULK, &error),
                           .tid = 1,
                           .imported = strcmp(source, "cutline") != 0};
    assert_non_null(scene.writer);
    scene.process = writer_process(scene.writer, &NO_PROCESS);
    writer_property(scene.writer, 0, PROPERTY_SOURCE, source);
    const int64_t streams[] = {LEGACY, BLOCKING, A, B};
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        stream_track(streams[i]);
}

void scene_notice(enum notice_kind kind)
{
    writer_notice(scene.writer, &(struct notice){kind, UNKNOWN, 1, "A notice."});
}

static int64_t add(struct event event, int64_t start, int64_t end)
{
    event.untimed = start == NEVER;
    event.unfinished = !event.untimed && end == NEVER;
    event.start_ns = event.untimed ? 0 : start * US;
    event.end_ns = event.untimed || event.unfinished ? event.start_ns : end * US;
    return writer_event(scene.writer, &event);
}

int64_t call(const char *name, int64_t start, int64_t end, struct call_detail detail)
{
    return add((struct event){.category = CATEGORY_CALL_OTHER,
                              .track = thread_track(TRACK_CALLS),
                              .name = writer_name(scene.writer, name, NAME_API),
                              .detail = writer_call_detail(scene.writer, &detail),
                              .correlation = ++scene.correlation},
               start, end);
}

int64_t op(enum category category, const char *name, int64_t stream, int64_t start, int64_t end,
           struct op_detail detail)
{
    return add((struct event){.category = category,
                              .track = stream_track(stream),
                              .name = name ? writer_name(scene.writer, name, NAME_KERNEL) : 0,
                              .detail = writer_op_detail(scene.writer, &detail),
                              .correlation = detail.migration == UNKNOWN ? scene.correlation : 0},
               start, end);
}

int64_t host_event(enum category category, const char *name, int64_t start, int64_t end)
{
    bool overhead = CATEGORY_BIT(category) & CATEGORIES_OVERHEAD;
    enum track_kind kind = overhead                        ? TRACK_OVERHEAD
                           : category == CATEGORY_OPERATOR ? TRACK_OPERATORS
                                                           : TRACK_RANGES;
    return add((struct event){.category = category,
                              .track = thread_track(kind),
                              .name = writer_name(scene.writer, name, NAME_PLAIN)},
               start, end);
}

int64_t lone_launch(const char *kernel, int64_t stream, int64_t at)
{
    if (scene.imported)
        return call("cudaLaunchKernel", at, at + 4, NO_CALL_DETAIL);
    return call("cudaLaunchKernel", at, at + 4,
                ARGUMENTS(d.stream = stream, d.kernel = writer_name(scene.writer, kernel, NAME_KERNEL)));
}

int64_t launch(const char *kernel, int64_t stream, int64_t at, int64_t start, int64_t end)
{
    int64_t id = lone_launch(kernel, stream, at);
    op(CATEGORY_KERNEL, kernel, stream, start, end, NO_OP_DETAIL);
    return id;
}

int64_t copy(const char *name, int64_t stream, int64_t start, int64_t end, struct op_detail route,
             int64_t copy_start, int64_t copy_end)
{
    int64_t id = call(name, start, end, ARGUMENTS(d.stream = scene.imported ? UNKNOWN : stream));
    op(strstr(name, "Memset") ? CATEGORY_MEMSET : CATEGORY_COPY, NULL, stream, copy_start, copy_end, route);
    return id;
}

struct op_detail route(int64_t from, int64_t to, int64_t bytes)
{
    bool from_host = from == MEMORY_PAGEABLE || from == MEMORY_PINNED;
    bool to_host = to == MEMORY_PAGEABLE || to == MEMORY_PINNED;
    int64_t direction = from_host ? (to_host ? DIRECTION_HOST_TO_HOST : DIRECTION_HOST_TO_DEVICE)
                                  : (to_host ? DIRECTION_DEVICE_TO_HOST : DIRECTION_DEVICE_TO_DEVICE);
    return RECORD(d.source_kind = from, d.destination_kind = to, d.bytes = bytes, d.direction = direction);
}

static void open_scene(void)
{
    struct error error;
    if (scene.trace)
        return;
    bool finished = writer_finish(scene.writer, &error);
    scene.writer = NULL;
    scene.trace = finished ? trace_open(path, &error) : NULL;
    if (!scene.trace)
        fail_msg("%s", error.message);
    scene.explainer = explainer_open(scene.trace);
}

struct event event_of(int64_t id)
{
    struct event event;
    open_scene();
    assert_true(events_get(scene.trace, id, &event));
    return event;
}

const struct verdict *verdict(int64_t id)
{
    static struct verdict result;
    struct event event = event_of(id);
    verdict_of(scene.explainer, &event, &result);
    int64_t total_ns = 0;
    for (int share = 0; share < TIME_COUNT; share++) {
        assert_true(result.time_ns[share] >= 0);
        total_ns += result.time_ns[share];
    }
    assert_int_equal(total_ns, event_duration_ns(&event));
    assert_true(event.start_ns <= result.blocked_start_ns &&
                result.blocked_start_ns <= result.blocked_end_ns && result.blocked_end_ns <= event.end_ns);
    return &result;
}

const char *waited_for(int64_t id)
{
    const struct verdict *result = verdict(id);
    assert_int_equal(result->waited_for.id != 0, result->time_ns[TIME_EARLIER_WORK] != 0);
    return trace_name(scene.trace, result->waited_for.name);
}

const char *caption(int64_t id)
{
    struct event event = event_of(id);
    struct caption words = {0};
    caption_of(scene.explainer, &event, &words);
    buffer_clear(&caption_text);
    buffer_printf(&caption_text, "%s | %s", words.headline, words.verdict);
    vec_each (line, &words.lines)
        buffer_printf(&caption_text, " | %s: %s", claim_name(line->claim), line->text);
    caption_free(&words);
    return buffer_text(&caption_text);
}

const struct findings *findings(void)
{
    open_scene();
    if (!found.summary)
        assert_true(findings_of(scene.explainer, NULL, &found));
    return &found;
}

const struct finding *finding(const char *cause)
{
    const struct findings *all = findings();
    vec_each (one, &all->list)
        if (strcmp(one->cause, cause) == 0)
            return one;
    return NULL;
}
