#include "support/scene.h"

#include "base/buffer.h"
#include "explain/explainer.h"

#include <sqlite3.h>
#include <string.h>
#include <unistd.h>

static void begin(struct scene *scene, const char *source, enum writer_mode mode)
{
    struct error error;
    *scene = (struct scene){.path = test_path("scene.db"), .thread = 1, .launch_ns = 4 * US};
    scene->writer = writer_create(scene->path, mode, &error);
    if (!scene->writer)
        fail_msg("%s", error.message);
    writer_property(scene->writer, 0, PROPERTY_SOURCE, source);
    scene_process(scene, 100);
}

void scene_begin(struct scene *scene, const char *source)
{
    begin(scene, source, WRITER_BULK);
}

void scene_begin_live(struct scene *scene)
{
    begin(scene, "cutline", WRITER_LIVE);
}

int32_t scene_process(struct scene *scene, int64_t pid)
{
    struct process process = NO_PROCESS;
    process.pid = pid;
    process.name = "app";
    return scene->process = writer_process(scene->writer, &process);
}

void scene_device(struct scene *scene, int64_t number)
{
    struct device device = NO_DEVICE;
    device.process = scene->process;
    device.device = number;
    device.name = "NVIDIA H100";
    device.compute_major = 9;
    device.compute_minor = 0;
    device.sm_count = 132;
    device.max_warps_per_sm = 64;
    device.max_blocks_per_sm = 32;
    device.registers_per_sm = 65536;
    device.shared_bytes_per_sm = 233472;
    writer_device(scene->writer, &device);
}

int32_t scene_stream(struct scene *scene, int64_t stream, int64_t kind, int64_t device)
{
    struct track track = NO_TRACK;
    track.process = scene->process;
    track.kind = TRACK_STREAM;
    track.stream = stream;
    track.stream_kind = kind;
    track.device = device;
    track.context = device == UNKNOWN ? UNKNOWN : device + 1;
    track.id = writer_track(scene->writer, &track);
    vec_push(&scene->streams, track);
    return (int32_t)track.id;
}

static int32_t stream_track(struct scene *scene, int64_t stream)
{
    for (size_t i = scene->streams.count; i-- > 0;) {
        const struct track *track = &scene->streams.items[i];
        if (track->process == scene->process && track->stream == stream)
            return (int32_t)track->id;
    }
    return scene_stream(scene, stream, STREAM_NON_BLOCKING, 0);
}

int32_t scene_track(struct scene *scene, enum track_kind kind)
{
    struct track track = NO_TRACK;
    track.process = scene->process;
    track.kind = kind;
    track.tid = scene->thread;
    return writer_track(scene->writer, &track);
}

void scene_notice(struct scene *scene, enum notice_kind kind)
{
    writer_notice(scene->writer, &(struct notice){kind, UNKNOWN, 1, "Something is amiss."});
}

static struct scene_row *add_row(struct scene *scene, int32_t track, enum category category, const char *name,
                                 int64_t start_ns, int64_t end_ns)
{
    struct event event = {.id = (int64_t)scene->rows.count + 1, .track = track, .category = category};
    event.untimed = start_ns == NEVER;
    event.unfinished = !event.untimed && end_ns == NEVER;
    event.start_ns = event.untimed ? 0 : start_ns;
    event.end_ns = event.untimed || event.unfinished ? event.start_ns : end_ns;
    event.correlation = event_is(&event, CATEGORIES_OP | CATEGORIES_CALL) ? scene->correlation : 0;
    /* The name is kept behind the row, so that a test may pass one from a buffer that it reuses. */
    struct scene_row *row = xcalloc(1, sizeof *row + (name ? strlen(name) + 1 : 0));
    *row = (struct scene_row){.event = event, .call = NO_CALL_DETAIL, .op = NO_OP_DETAIL};
    row->name = name ? memcpy(row + 1, name, strlen(name) + 1) : NULL;
    vec_push(&scene->rows, row);
    return row;
}

struct scene_row *scene_call(struct scene *scene, const char *name, int64_t start_ns, int64_t end_ns)
{
    scene->correlation++;
    struct scene_row *row =
        add_row(scene, scene_track(scene, TRACK_CALLS), CATEGORY_CALL_OTHER, name, start_ns, end_ns);
    row->call.result = row->event.unfinished ? UNKNOWN : 0;
    return row;
}

struct scene_row *scene_command(struct scene *scene, const char *name, int64_t at_ns, int64_t stream,
                                int64_t event)
{
    struct scene_row *row = scene_call(scene, name, at_ns, at_ns + US);
    row->call.stream = stream;
    row->call.event = event;
    return row;
}

struct scene_row *scene_op(struct scene *scene, const char *name, int64_t stream, int64_t start_ns,
                           int64_t end_ns)
{
    return add_row(scene, stream_track(scene, stream), CATEGORY_KERNEL, name, start_ns, end_ns);
}

struct scene_row *scene_kernel(struct scene *scene, const char *name, int64_t stream, int64_t call_ns,
                               int64_t start_ns, int64_t end_ns)
{
    scene_call(scene, "cudaLaunchKernel", call_ns, call_ns + scene->launch_ns)->call.stream = stream;
    return scene_op(scene, name, stream, start_ns, end_ns);
}

struct scene_row *scene_copy(struct scene *scene, const char *name, int64_t stream, int64_t call_ns,
                             int64_t start_ns, int64_t end_ns)
{
    scene_call(scene, "cudaMemcpyAsync", call_ns, call_ns + scene->launch_ns)->call.stream = stream;
    return scene_route(scene_op(scene, name, stream, start_ns, end_ns), MEMORY_PINNED, MEMORY_DEVICE,
                       UNKNOWN);
}

struct scene_row *scene_route(struct scene_row *op, int64_t from, int64_t to, int64_t bytes)
{
    bool from_host = from == MEMORY_PAGEABLE || from == MEMORY_PINNED;
    bool to_host = to == MEMORY_PAGEABLE || to == MEMORY_PINNED;
    op->event.category = CATEGORY_COPY;
    op->op.direction = from_host ? (to_host ? DIRECTION_HOST_TO_HOST : DIRECTION_HOST_TO_DEVICE)
                                 : (to_host ? DIRECTION_DEVICE_TO_HOST : DIRECTION_DEVICE_TO_DEVICE);
    op->op.source_kind = from;
    op->op.destination_kind = to;
    op->op.bytes = bytes;
    return op;
}

struct scene_row *scene_host(struct scene *scene, enum category category, const char *name, int64_t start_ns,
                             int64_t end_ns)
{
    enum track_kind kind = CATEGORY_BIT(category) & CATEGORIES_OVERHEAD ? TRACK_OVERHEAD
                           : category == CATEGORY_OPERATOR              ? TRACK_OPERATORS
                                                                        : TRACK_RANGES;
    return add_row(scene, scene_track(scene, kind), category, name, start_ns, end_ns);
}

struct scene_row *scene_range(struct scene *scene, const char *name, int64_t start_ns, int64_t end_ns)
{
    return scene_host(scene, CATEGORY_RANGE, name, start_ns, end_ns);
}

struct scene_row *scene_last_call(struct scene *scene)
{
    for (size_t i = scene->rows.count; i-- > 0;)
        if (event_is(&scene->rows.items[i]->event, CATEGORIES_CALL))
            return scene->rows.items[i];
    fail_msg("the scene has no call");
    return NULL;
}

static void write_row(struct writer *writer, struct scene_row *row)
{
    struct event *event = &row->event;
    event->id = 0;
    if (row->lost)
        return;
    enum name_style style = NAME_PLAIN;
    if (event_is(event, CATEGORIES_CALL)) {
        style = NAME_API;
        event->detail = writer_call_detail(writer, &row->call);
    } else if (event_is(event, CATEGORIES_OP)) {
        style = event->category == CATEGORY_KERNEL ? NAME_KERNEL : NAME_PLAIN;
        event->detail = writer_op_detail(writer, &row->op);
    }
    event->name = row->name ? writer_name(writer, row->name, style) : 0;
    event->id = writer_event(writer, event);
}

static void write_rows(struct scene *scene)
{
    size_t count = scene->rows.count - scene->written;
    size_t *order = xcalloc(count + 1, sizeof *order);
    uint64_t random = scene->shuffle;
    for (size_t i = 0; i < count; i++) {
        size_t other = scene->shuffle ? (size_t)test_random(&random, (int64_t)i + 1) : i;
        order[i] = order[other];
        order[other] = scene->written + i;
    }
    for (size_t i = 0; i < count; i++)
        write_row(scene->writer, scene->rows.items[order[i]]);
    scene->written += count;
    free(order);
}

void scene_commit(struct scene *scene)
{
    struct error error;
    write_rows(scene);
    if (!writer_commit(scene->writer, &error))
        fail_msg("%s", error.message);
}

struct trace *scene_open(struct scene *scene)
{
    struct error error;
    if (scene->trace)
        return scene->trace;
    write_rows(scene);
    bool finished = writer_finish(scene->writer, &error);
    scene->writer = NULL;
    if (!finished)
        fail_msg("%s", error.message);
    scene->trace = test_trace(scene->path);
    scene->explainer = explainer_open(scene->trace);
    return scene->trace;
}

void scene_end(struct scene *scene)
{
    struct error error;
    bool sound = !scene->trace || trace_ok(scene->trace, &error);
    if (scene->writer)
        writer_abandon(scene->writer);
    if (scene->trace) {
        explainer_close(scene->explainer);
        trace_close(scene->trace);
    }
    if (scene->path)
        unlink(scene->path);
    vec_each (row, &scene->rows)
        free(*row);
    vec_free(&scene->rows);
    vec_free(&scene->streams);
    *scene = (struct scene){0};
    if (!sound)
        fail_msg("%s", error.message);
}

struct event scene_get(struct scene *scene, int64_t id)
{
    struct event event;
    assert_true(events_get(scene_open(scene), id, &event));
    return event;
}

struct event scene_event(struct scene *scene, const char *name)
{
    scene_open(scene);
    vec_each (row, &scene->rows)
        if (!(*row)->lost && (*row)->name && strcmp((*row)->name, name) == 0)
            return scene_get(scene, (*row)->event.id);
    fail_msg("the scene has no event named %s", name);
    return (struct event){0};
}

struct trace *test_trace(const char *path)
{
    struct error error;
    struct trace *trace = trace_open(path, &error);
    if (!trace)
        fail_msg("%s", error.message);
    return trace;
}

static int add_value(void *argument, int count, char **values, char **names)
{
    (void)count, (void)names;
    struct buffer *text = argument;
    buffer_printf(text, "%s%s", text->size ? " " : "", values[0] ? values[0] : "NULL");
    return 0;
}

const char *test_sql(const char *path, const char *sql)
{
    static struct buffer text;
    sqlite3 *db;
    buffer_clear(&text);
    if (sqlite3_open(path, &db) != SQLITE_OK || sqlite3_exec(db, sql, add_value, &text, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(db));
    sqlite3_close(db);
    return buffer_text(&text);
}
