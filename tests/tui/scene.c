#include "tui/scene.h"

struct scene scene_begin(enum writer_mode mode)
{
    struct error error;
    struct scene scene = {.path = test_path("scene.db")};
    scene.writer = writer_create(scene.path, mode, &error);
    assert_non_null(scene.writer);
    writer_property(scene.writer, 0, PROPERTY_SOURCE, "cutline");
    scene_process(&scene, 100);
    return scene;
}

static int32_t thread_track(struct scene *scene, enum track_kind kind)
{
    struct track track = NO_TRACK;
    track.process = scene->process;
    track.kind = kind;
    track.tid = scene->pid;
    return writer_track(scene->writer, &track);
}

void scene_process(struct scene *scene, int64_t pid)
{
    struct process process = NO_PROCESS;
    process.pid = scene->pid = pid;
    process.name = "app";
    scene->process = writer_process(scene->writer, &process);
    scene->calls = thread_track(scene, TRACK_CALLS);
    scene->ranges = thread_track(scene, TRACK_RANGES);
    struct device device = NO_DEVICE;
    device.process = scene->process;
    device.device = 0;
    device.name = "NVIDIA H100";
    writer_device(scene->writer, &device);
}

int32_t scene_stream(struct scene *scene, int64_t stream)
{
    struct track track = NO_TRACK;
    track.process = scene->process;
    track.kind = TRACK_STREAM;
    track.device = 0;
    track.context = 1;
    track.stream = stream;
    track.stream_kind = STREAM_NON_BLOCKING;
    return writer_track(scene->writer, &track);
}

/* An end of UNKNOWN leaves the event unfinished. */
static int64_t add(struct scene *scene, struct event event, const char *name, enum name_style style)
{
    event.name = name ? writer_name(scene->writer, name, style) : 0;
    event.unfinished = event.end_ns == UNKNOWN;
    event.end_ns = event.unfinished ? event.start_ns : event.end_ns;
    return writer_event(scene->writer, &event);
}

int64_t scene_event(struct scene *scene, int32_t track, enum category category, const char *name,
                    int64_t start_ns, int64_t end_ns)
{
    return add(scene,
               (struct event){.start_ns = start_ns, .end_ns = end_ns, .track = track, .category = category},
               name, NAME_PLAIN);
}

int64_t scene_call(struct scene *scene, const char *name, int64_t start_ns, int64_t end_ns,
                   const struct call_detail *detail)
{
    struct call_detail stated = detail ? *detail : NO_CALL_DETAIL;
    stated.context = 1;
    if (stated.result == UNKNOWN && end_ns != UNKNOWN)
        stated.result = 0;
    struct event event = {.start_ns = start_ns,
                          .end_ns = end_ns,
                          .correlation = ++scene->correlation,
                          .track = scene->calls,
                          .category = CATEGORY_CALL_OTHER,
                          .detail = writer_call_detail(scene->writer, &stated)};
    return add(scene, event, name, NAME_API);
}

int64_t scene_op(struct scene *scene, int64_t stream, enum category category, const char *name,
                 int64_t start_ns, int64_t end_ns, const struct op_detail *detail)
{
    struct event event = {.start_ns = start_ns,
                          .end_ns = end_ns,
                          .correlation = scene->correlation,
                          .track = scene_stream(scene, stream),
                          .category = category,
                          .detail = detail ? writer_op_detail(scene->writer, detail) : 0};
    return add(scene, event, name, NAME_KERNEL);
}

static void call_on(struct scene *scene, const char *name, int64_t stream, int64_t event, int64_t start_ns,
                    int64_t end_ns)
{
    struct call_detail detail = NO_CALL_DETAIL;
    detail.stream = stream;
    detail.event = event;
    scene_call(scene, name, start_ns, end_ns, &detail);
}

int64_t scene_launch(struct scene *scene, int64_t stream, const char *name, int64_t call_ns, int64_t start_ns,
                     int64_t end_ns)
{
    struct op_detail op = NO_OP_DETAIL;
    op.grid_x = 4;
    op.block_x = 128;
    op.grid_y = op.grid_z = op.block_y = op.block_z = 1;
    op.registers = 32;
    call_on(scene, "cudaLaunchKernel", stream, UNKNOWN, call_ns, call_ns + 6 * US);
    return scene_op(scene, stream, CATEGORY_KERNEL, name, start_ns, end_ns, &op);
}

static void copy(struct scene *scene, int64_t stream, enum direction direction, int64_t call_us,
                 int64_t start_us, int64_t end_us)
{
    struct call_detail call = NO_CALL_DETAIL;
    struct op_detail op = NO_OP_DETAIL;
    bool is_upload = direction == DIRECTION_HOST_TO_DEVICE;
    call.stream = stream;
    call.bytes = op.bytes = 1 << 20;
    call.direction = op.direction = direction;
    op.source_kind = is_upload ? MEMORY_PINNED : MEMORY_DEVICE;
    op.destination_kind = is_upload ? MEMORY_DEVICE : MEMORY_PINNED;
    scene_call(scene, "cudaMemcpyAsync", call_us * US, (call_us + 20) * US, &call);
    scene_op(scene, stream, CATEGORY_COPY, NULL, start_us * US, end_us * US, &op);
}

struct trace *scene_open(const struct scene *scene)
{
    struct error error;
    struct trace *trace = trace_open(scene->path, &error);
    assert_non_null(trace);
    return trace;
}

struct trace *scene_finish(struct scene *scene)
{
    struct error error;
    assert_true(writer_finish(scene->writer, &error));
    return scene_open(scene);
}

struct trace *scene_step(void)
{
    struct scene scene = scene_begin(WRITER_BULK);
    struct call_detail failure = NO_CALL_DETAIL;
    failure.result = 2;
    scene_call(&scene, "cudaMalloc", 0, 2000 * US, NULL);
    scene_event(&scene, scene.ranges, CATEGORY_RANGE, "step", 4995 * US, 5400 * US);
    scene_event(&scene, scene.ranges, CATEGORY_RANGE, "load", 4998 * US, 5030 * US);
    copy(&scene, 13, DIRECTION_HOST_TO_DEVICE, 5000, 5024, 5064);
    scene_call(&scene, "cudaGetDevice", 5032 * US, 5033 * US, NULL);
    scene_launch(&scene, 13, "void produce<float>(float*)", 5040 * US, 5065 * US, 5200 * US);
    call_on(&scene, "cudaEventRecord", 13, 0x77, 5050 * US, 5052 * US);
    call_on(&scene, "cudaStreamWaitEvent", 14, 0x77, 5054 * US, 5056 * US);
    scene_launch(&scene, 14, "consume", 5060 * US, 5202 * US, 5280 * US);
    scene_launch(&scene, 15, "bystander", 5070 * US, 5080 * US, 5140 * US);
    copy(&scene, 14, DIRECTION_DEVICE_TO_HOST, 5080, 5281, 5320);
    call_on(&scene, "cudaStreamSynchronize", 14, UNKNOWN, 5110 * US, 5325 * US);
    for (int64_t i = 0; i < 6; i++)
        scene_launch(&scene, 15, "tiny", (5330 + 8 * i) * US, (5339 + 8 * i) * US,
                     (5339 + 8 * i) * US + 300 * (i + 1));
    scene_call(&scene, "cudaMalloc", 5405 * US, 5440 * US, &failure);
    scene_launch(&scene, 13, "void produce<float>(float*)", 5600 * US, 5610 * US, 5660 * US);
    return scene_finish(&scene);
}

struct trace *scene_crowd(int processes, int streams)
{
    struct scene scene = scene_begin(WRITER_BULK);
    for (int process = 0; process < processes; process++) {
        if (process)
            scene_process(&scene, 100 + process);
        scene_event(&scene, scene.ranges, CATEGORY_RANGE, "all", 0, streams * US * 10);
        for (int64_t i = 0; i < streams; i++)
            scene_launch(&scene, 20 + i, "work", i * 10 * US, (i * 10 + 9) * US, (i * 10 + 49) * US);
    }
    return scene_finish(&scene);
}

struct viewer *scene_view(struct trace *trace, int width, int height, struct look look)
{
    return viewer_open(trace, "scene.db", "cutline view scene.db", width, height, look);
}

void scene_press(struct viewer *viewer, const char *script)
{
    input_list inputs = {0};
    struct error error;
    assert_true(keys_parse(script, &inputs, &error));
    vec_each (input, &inputs)
        views_input(viewer, *input);
    vec_free(&inputs);
}

const char *scene_screen(struct viewer *viewer)
{
    static struct buffer text;
    struct canvas canvas = {0};
    views_draw(viewer, &canvas);
    buffer_clear(&text);
    canvas_print(&canvas, &text);
    canvas_free(&canvas);
    return buffer_text(&text);
}

void scene_close(struct viewer *viewer)
{
    struct trace *trace = viewer->trace;
    viewer_close(viewer);
    trace_close(trace);
}
