/* Storing, reading and copying what host threads were doing. */
#include "db/copy.h"
#include "support/scene.h"

static const struct frame LOAD[] = {
    {.language = "native", .function = "read", .module = "libc.so.6", .line = UNKNOWN, .offset = 16},
    {.language = "python", .function = "load", .file = "a.py", .line = 7, .offset = UNKNOWN},
    {.language = "python", .function = "main", .file = "a.py", .line = 20, .offset = UNKNOWN}};

static void write_samples(struct scene *scene)
{
    scene_begin(scene, "cutline");
    struct host_writer *host = host_writer_new(scene->writer);
    int64_t thread = host_add_thread(host, 1, 42, "main");
    assert_int_equal(host_add_thread(host, 1, 42, NULL), thread);
    int64_t read = host_add_stack(host, LOAD, 3), load = host_add_stack(host, LOAD + 1, 2);
    host_add_sample(host, thread, (struct host_sample){0, 100, 1, HOST_IO, read, UNKNOWN, .cut = false});
    host_add_sample(host, thread, (struct host_sample){100, 400, 3, HOST_IO, read, UNKNOWN, .cut = false});
    host_add_sample(host, thread, (struct host_sample){350, 500, 1, HOST_GIL, load, 43, .cut = true});
    host_add_sample(host, thread, (struct host_sample){450, 500, 1, HOST_GC, load, 43, .cut = true});
    host_add_sample(host, thread, (struct host_sample){700, 900, 0, HOST_UNSTATED, 0, UNKNOWN, .cut = false});
    host_writer_free(host);
}

static void equal_samples_are_one_row_and_are_found_by_time(void **state)
{
    (void)state;
    struct scene scene;
    write_samples(&scene);
    struct trace *trace = scene_open(&scene);
    int64_t thread = host_find_thread(trace, 1, 42);
    assert_int_equal(host_find_thread(trace, 1, 43), 0);
    host_sample_list samples = {0};
    host_samples(trace, thread, 500, 700, 9, &samples);
    assert_int_equal(samples.count, 0);
    host_samples(trace, thread, 399, 701, 9, &samples);
    assert_int_equal(samples.count, 3);
    assert_int_equal(samples.items[1].start_ns, 400);
    assert_int_equal(host_sample_count(&samples.items[0], 200, 999), 2);
    assert_int_equal(host_sample_count(&samples.items[0], 0, 1), 1);
    assert_int_equal(host_sample_count(&samples.items[2], 0, 999), 0);

    host_frame_list frames = {0};
    host_stack(trace, samples.items[0].stack, &frames);
    assert_int_equal(frames.count, 3);
    assert_string_equal(frames.items[0].module, "libc.so.6");
    assert_int_equal(frames.items[1].stack, samples.items[1].stack);
    assert_int_equal(frames.items[2].line, 20);
    host_stack_free(&frames);
    vec_free(&samples);
    scene_end(&scene);
}

static void a_copy_has_the_samples_and_their_stacks(void **state)
{
    (void)state;
    struct scene scene;
    struct error error;
    write_samples(&scene);
    const char *path = test_path("host-copy.db");
    struct writer *writer = writer_create(path, WRITER_BULK, &error);
    writer_process(writer, &NO_PROCESS);
    copy_trace(writer, scene_open(&scene), &(struct copy_options){.shifts_ns = (const int64_t[]){0, 7}});
    assert_true(writer_finish(writer, &error));
    scene_end(&scene);
    assert_string_equal(
        test_sql(path, "SELECT printf('[%d %s %d-%d x%d %s %s %s %d]', process_id, thread, start_ns, end_ns,"
                       " samples, state, gil_tid, function, cut) FROM host_samples ORDER BY start_ns"),
        "[2 main 7-407 x4 io  read 0] [2 main 407-507 x1 gil 43 load 1] [2 main 707-907 x0    0]");
    assert_string_equal(test_sql(path, "SELECT count(*) FROM host_frames"), "3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(equal_samples_are_one_row_and_are_found_by_time),
                                       cmocka_unit_test(a_copy_has_the_samples_and_their_stacks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
