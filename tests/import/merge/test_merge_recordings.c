/* Merging cutline's own traces keeps what only a recording has. */
#include "db/events.h"
#include "db/writer.h"
#include "import/import.h"
#include "support/test.h"

#include <sys/stat.h>

static void write_side_tables(struct writer *writer, int64_t process)
{
    struct graph_node node = NO_GRAPH_NODE;
    node.process = process;
    node.node = 11;
    node.graph = 1;
    writer_graph_node(writer, &node);
    writer_graph_edge(writer, &(struct graph_edge){process, 10, 11});
    writer_buffer_use(writer, &(struct buffer_use){process, 3, 5, 64, 128, 1});
    struct device device = NO_DEVICE;
    device.process = process;
    device.device = 0;
    device.name = "H100";
    writer_device(writer, &device);
    writer_property(writer, process, PROPERTY_ENV_PREFIX "CUDA_LAUNCH_BLOCKING", "1");
    writer_property(writer, 0, PROPERTY_SOURCE, "cutline");
}

/* A launch of `kernel` from `file`, the kernel itself, and a synchronisation that never returned. */
static char *record(const char *name, const char *epoch_ns, const char *kernel, const char *file,
                    bool crashed)
{
    struct error error;
    const char *path = test_path(name);
    struct writer *writer = writer_create(path, WRITER_BULK, &error);
    struct track track = NO_TRACK;
    track.process = writer_process(writer, &NO_PROCESS);
    track.kind = TRACK_CALLS;
    int32_t calls = writer_track(writer, &track);
    track.kind = TRACK_STREAM;
    track.device = 0;
    track.stream = 7;
    track.stream_kind = STREAM_LEGACY_DEFAULT;
    int32_t stream = writer_track(writer, &track);
    struct call_detail launch = NO_CALL_DETAIL;
    launch.kernel = writer_name(writer, kernel, NAME_KERNEL);
    launch.stack = writer_stack(writer, &(struct frame){.language = "python", .file = file, .line = 9}, 1);
    struct op_detail work = NO_OP_DETAIL;
    work.channel = 3;
    const struct event events[] = {
        {0, 100, 110, 5, calls, writer_name(writer, "cudaLaunchKernel_ptsz_v7000", NAME_API),
         writer_call_detail(writer, &launch), .category = CATEGORY_CALL_OTHER},
        {0, 120, 900, 5, stream, (int32_t)launch.kernel, writer_op_detail(writer, &work),
         .category = CATEGORY_KERNEL},
        {0, 130, 0, 6, calls, writer_name(writer, "cudaDeviceSynchronize", NAME_API),
         .category = CATEGORY_CALL_OTHER, .unfinished = true},
    };
    for (size_t i = 0; i < COUNT_OF(events); i++)
        writer_event(writer, &events[i]);
    write_side_tables(writer, track.process);
    writer_property(writer, 0, PROPERTY_EPOCH_NS, epoch_ns);
    if (crashed)
        writer_notice(writer, &(struct notice){NOTICE_INCOMPLETE, UNKNOWN, UNKNOWN, "It was killed."});
    assert_true(writer_finish(writer, &error));
    return (char *)path;
}

static int merge(void **state)
{
    char *paths[] = {record("a.db", "1700000000000000000", "_Z5firstPf", "a.py", false),
                     record("b.db", "1700000000000000050", "_Z6secondPi", "b.py", true)};
    const char *scratch = test_path("scratch"), *output = test_path("merged.db");
    struct error error;
    mkdir(scratch, 0700);
    if (import_files(2, paths, (struct import_options){0}, output, scratch, NULL, &error) == IMPORT_DONE)
        *state = trace_open(output, &error);
    return *state ? 0 : 1;
}

static int close_merged(void **state)
{
    trace_close(*state);
    return 0;
}

static struct event first_of(struct trace *trace, int32_t process, enum category category)
{
    struct event event;
    struct filter filter = {.process = process, .categories = CATEGORY_BIT(category)};
    assert_true(events_next(trace, &filter, INT64_MIN, 0, &event));
    return event;
}

static void events_keep_their_details_links_and_stacks(void **state)
{
    struct trace *trace = *state;
    struct event kernel = first_of(trace, 2, CATEGORY_KERNEL), call;
    assert_int_equal(kernel.start_ns, 170);
    assert_string_equal(trace_name(trace, kernel.name), "second");
    assert_string_equal(trace_full_name(trace, kernel.name), "second(int*)");
    assert_int_equal(trace_op_detail(trace, &kernel)->channel, 3);
    assert_int_equal(trace_track(trace, kernel.track)->stream_kind, STREAM_LEGACY_DEFAULT);
    assert_true(events_call_of(trace, &kernel, &call));
    assert_int_equal(call.start_ns, 150);
    assert_string_equal(trace_full_name(trace, call.name), "cudaLaunchKernel_ptsz_v7000");
    assert_int_equal(trace_call_detail(trace, &call)->kernel, kernel.name);
    size_t depth;
    assert_string_equal(trace_stack(trace, trace_call_detail(trace, &call)->stack, &depth)->file, "b.py");
    assert_true(first_of(trace, 2, CATEGORY_CALL_SYNC).unfinished);
}

static void side_tables_follow_their_process(void **state)
{
    struct trace *trace = *state;
    struct graph_node node;
    graph_edge_list edges = {0};
    buffer_use_list uses = {0};
    for (int process = 1; process <= 2; process++) {
        assert_true(trace_graph_node(trace, process, 11, &node));
        trace_graph_edges_into(trace, process, 11, &edges);
        assert_int_equal(edges.count, 1);
        trace_buffer_uses_of_call(trace, process, 5, &uses);
        assert_int_equal(uses.count, 1);
        assert_int_equal(uses.items[0].offset, 64);
        assert_string_equal(trace_device(trace, process, 0)->name, "H100");
        assert_string_equal(trace_property(trace, process, PROPERTY_ENV_PREFIX "CUDA_LAUNCH_BLOCKING"), "1");
        assert_string_equal(trace_property(trace, process, PROPERTY_SOURCE), "cutline");
        assert_int_equal(trace_has_notice(trace, NOTICE_INCOMPLETE, process), process == 2);
    }
    vec_free(&edges);
    vec_free(&uses);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_keep_their_details_links_and_stacks),
        cmocka_unit_test(side_tables_follow_their_process),
    };
    return cmocka_run_group_tests(tests, merge, close_merged);
}
