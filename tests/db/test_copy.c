/* Copying a trace into another. The tests of merging cover counters, stacks and notices. */
#include "db/args.h"
#include "db/copy.h"
#include "support/scene.h"

static enum copy_choice halve_all_but_marks(void *context, struct event *event)
{
    (void)context;
    event->start_ns /= 2;
    event->end_ns /= 2;
    return event->category == CATEGORY_MARK ? COPY_SKIP : COPY_KEEP;
}

static bool is_early(void *context, const struct reading *reading)
{
    (void)context;
    return reading->start_ns < 100;
}

static void a_copy_may_move_events_and_leave_some_out(void **state)
{
    (void)state;
    struct scene from;
    struct error error;
    scene_begin(&from, "cutline");
    scene_device(&from, 0);
    scene_host(&from, CATEGORY_MARK, "mark", 0, 0)->event.args =
        writer_args(from.writer, &ARG_INTEGER("lost", 1), 1);
    scene_kernel(&from, "gemm", 7, 0, 20 * US, 40 * US)->event.args =
        writer_args(from.writer, &ARG_TEXT("shape", "[2, 3]"), 1);
    writer_graph_edge(from.writer, &(struct graph_edge){1, 5, 6});
    int64_t metric = counters_add_metric(from.writer, &(struct metric){.name = "load", .unit = "%"});
    samples_add(from.writer, 1, 0, metric, (struct reading[]){{0, 100, 3}, {100, 200, 4}}, 2);

    const char *path = test_path("copy.db");
    struct writer *writer = writer_create(path, WRITER_BULK, &error);
    writer_process(writer, &NO_PROCESS);
    struct copy_options options = {
        .shifts_ns = (const int64_t[]){0, 7}, .edit_event = halve_all_but_marks, .keeps_reading = is_early};
    assert_int_equal(copy_trace(writer, scene_open(&from), &options), 1);
    assert_true(writer_finish(writer, &error));
    scene_end(&from);

    assert_string_equal(
        test_sql(path, "SELECT printf('%d %d %d %s %s', k.process_id, k.start_ns, k.end_ns, c.name, value)"
                       " FROM kernels k JOIN calls c ON c.id = call_id JOIN args ON event_id = k.id"),
        "2 10007 20007 cudaLaunchKernel [2, 3]");
    assert_string_equal(
        test_sql(path, "SELECT count(*) FROM marks UNION ALL SELECT count(*) FROM arg_values"), "0 1");
    assert_string_equal(
        test_sql(path, "SELECT process_id FROM devices UNION ALL SELECT process_id FROM graph_edges"), "2 2");
    assert_string_equal(test_sql(path, "SELECT process_id || ' ' || start_ns FROM samples"), "2 7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_copy_may_move_events_and_leave_some_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
