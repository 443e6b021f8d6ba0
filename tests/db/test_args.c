/* Named arguments, written and read back. */
#include "db/args.h"
#include "support/scene.h"

#include <math.h>

static int64_t add_range(struct writer *writer, int32_t track, int64_t start_ns, int32_t args,
                         bool unfinished)
{
    return writer_event(writer, &(struct event){.track = track,
                                                .category = CATEGORY_RANGE,
                                                .start_ns = start_ns,
                                                .end_ns = start_ns + 5,
                                                .args = args,
                                                .unfinished = unfinished});
}

static void equal_sets_are_stored_once(void **state)
{
    (void)state;
    struct scene scene;
    scene_begin(&scene, "cutline");
    const char *path = scene.path;
    struct writer *writer = scene.writer;
    int32_t track = scene_track(&scene, TRACK_RANGES);
    for (int i = 0; i < 1000; i++) {
        const struct arg args[] = {ARG_TEXT("shape", "007"), ARG_INTEGER("bytes", i % 3),
                                   ARG_REAL("share", 0.5)};
        add_range(writer, track, i * 10, writer_args(writer, args, i % 2 ? 3 : 0), false);
    }
    scene_open(&scene);
    assert_string_equal(test_sql(path, "SELECT count(*) FROM args"), "1500");
    assert_string_equal(test_sql(path, "SELECT count(*) FROM arg_values"), "9");
    assert_string_equal(test_sql(path, "SELECT group_concat(quote(value)) FROM args WHERE event_id = 2"),
                        "1,'007',0.5");

    for (int rebuilt = 0; rebuilt < 2; rebuilt++) {
        struct trace *trace = test_trace(path);
        struct cursor *cursor = events_open(trace, &(struct filter){0});
        struct event event, by_id;
        for (int i = 0; i < 1000; i++) {
            assert_true(events_read(cursor, &event) && events_get(trace, event.id, &by_id));
            assert_int_equal(by_id.args, event.args);
            assert_int_equal(args_integer(trace, &event, "bytes"), i % 2 ? i % 3 : UNKNOWN);
        }
        size_t count;
        const struct arg *args = args_of(trace, &event, &count);
        assert_int_equal(count, 3);
        assert_string_equal(args[0].key, "shape");
        assert_string_equal(args_text(trace, &event, "shape"), "007");
        assert_true(args_find(trace, &event, "share")->real == 0.5);
        assert_int_equal(args_integer(trace, &event, "shape"), UNKNOWN);
        assert_null(args_text(trace, &event, "bytes"));
        events_close(cursor);
        trace_close(trace);
        test_sql(path, "DROP TABLE IF EXISTS index_version");
    }
    scene_end(&scene);
}

static void unknown_values_are_left_out(void **state)
{
    (void)state;
    struct scene scene;
    scene_begin(&scene, "cutline");
    struct writer *writer = scene.writer;
    const struct arg args[] = {ARG_TEXT("a", NULL), ARG_INTEGER("b", UNKNOWN), ARG_REAL("c", NAN),
                               ARG_INTEGER(NULL, 1)};
    assert_int_equal(writer_args(writer, args, COUNT_OF(args)), 0);
    scene_open(&scene);
    scene_end(&scene);
}

static void an_unfinished_event_takes_more_even_after_a_crash(void **state)
{
    (void)state;
    struct error error;
    struct scene scene;
    scene_begin_live(&scene);
    const char *path = scene.path;
    struct writer *writer = scene.writer;
    int32_t track = scene_track(&scene, TRACK_RANGES);
    const struct arg early[] = {ARG_TEXT("op", "AllReduce"), ARG_INTEGER("bytes", 1)},
                     late[] = {ARG_INTEGER("bytes", 64), ARG_INTEGER("comm", 9)};
    int64_t id = add_range(writer, track, 10, writer_args(writer, early, 2), true);
    assert_true(writer_commit(writer, &error));
    writer_abandon(writer);

    writer = scene.writer = writer_resume(path, &error);
    writer_add_args(writer, id, late, 2);
    writer_end_event(writer, id, 30, 0);
    scene_open(&scene);
    assert_string_equal(test_sql(path, "SELECT group_concat(key || '=' || value) FROM args"),
                        "bytes=64,comm=9,op=AllReduce");
    struct trace *trace = test_trace(path);
    struct event event;
    assert_true(events_longest(trace, &(struct filter){0}, &event) && event.end_ns == 30);
    assert_int_equal(args_integer(trace, &event, "bytes"), 64);
    trace_close(trace);
    scene_end(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(equal_sets_are_stored_once),
                                       cmocka_unit_test(unknown_values_are_left_out),
                                       cmocka_unit_test(an_unfinished_event_takes_more_even_after_a_crash)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
