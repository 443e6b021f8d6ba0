/* Writing and reading back: rows, views, live files and damaged ones. */
#include "support/scene.h"

#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_sibling(const char *path, const char *suffix)
{
    char *sibling = xasprintf("%s%s", path, suffix);
    bool found = access(sibling, F_OK) == 0;
    free(sibling);
    return found;
}

static int64_t add_call(struct writer *writer, int32_t track, const char *name, int64_t start_ns,
                        int64_t end_ns, int64_t result)
{
    struct call_detail detail = NO_CALL_DETAIL;
    detail.result = result;
    return writer_event(writer, &(struct event){.track = track,
                                                .category = CATEGORY_CALL_OTHER,
                                                .name = writer_name(writer, name, NAME_API),
                                                .detail = writer_call_detail(writer, &detail),
                                                .correlation = start_ns,
                                                .start_ns = start_ns,
                                                .end_ns = end_ns,
                                                .unfinished = end_ns == UNKNOWN});
}

static void views_spell_rows_out(void **state)
{
    (void)state;
    struct scene scene;
    scene_begin(&scene, "cutline");
    const char *path = scene.path;
    struct writer *writer = scene.writer;
    int32_t thread = scene_track(&scene, TRACK_CALLS), stream = scene_stream(&scene, 7, UNKNOWN, 0);
    add_call(writer, thread, "cudaMemcpy_v3020", 10, 20, 0);
    add_call(writer, thread, "cudaEventQuery", 30, 40, 600);
    add_call(writer, thread, "cudaGetLastError", 50, 60, 700);
    add_call(writer, thread, "cudaGetDevice", 70, 80, 0);
    add_call(writer, thread, "cudaGetDeviceCount", 90, 90000000, 0);
    add_call(writer, thread, "cudaFree", 200, 100, 0);
    struct op_detail copy = NO_OP_DETAIL;
    copy.direction = DIRECTION_HOST_TO_DEVICE;
    copy.source_kind = MEMORY_PAGEABLE;
    copy.channel_type = CHANNEL_COMPUTE;
    writer_event(writer, &(struct event){.track = stream,
                                         .category = CATEGORY_COPY,
                                         .correlation = 10,
                                         .start_ns = 21,
                                         .end_ns = 25,
                                         .detail = writer_op_detail(writer, &copy)});
    writer_event(writer, &(struct event){.track = stream,
                                         .name = writer_name(writer, "_Z3dotPfi", NAME_KERNEL),
                                         .untimed = true});
    scene_open(&scene);

    assert_string_equal(test_sql(path, "SELECT group_concat(category) FROM calls"),
                        "transfer,query,failed,bookkeeping,other,memory");
    assert_string_equal(
        test_sql(path, "SELECT printf('%s %s %s %d %d %s', o.name, source_kind, channel_type, o.pid,"
                       " o.start_ns - c.end_ns, c.name) FROM copies o JOIN calls c ON c.id = call_id"),
        "Memcpy HtoD pageable compute 100 1 cudaMemcpy");
    assert_string_equal(test_sql(path, "SELECT name || ' ' || full_name FROM kernels WHERE start_ns IS NULL"),
                        "dot dot(float*, int)");
    assert_string_equal(test_sql(path, "SELECT kind || count FROM warnings"), "untimed1");
    scene_end(&scene);
}

static void a_file_name_means_nothing_to_sqlite(void **state)
{
    (void)state;
    struct error error;
    const char *path = test_path("file:odd name?#%41.db");
    assert_true(writer_finish(writer_create(path, WRITER_BULK, &error), &error));
    assert_true(has_sibling(path, ""));
    trace_close(test_trace(path));
}

static void side_tables_read_back(void **state)
{
    (void)state;
    struct scene scene;
    scene_begin(&scene, "cutline");
    const char *path = scene.path;
    struct writer *writer = scene.writer;
    int32_t process = scene.process, early = scene_track(&scene, TRACK_CALLS);
    struct track named = NO_TRACK;
    named.process = process, named.kind = TRACK_RANGES, named.tid = scene.thread, named.name = "worker";
    writer_track(writer, &named);
    int32_t late = scene_track(&scene, TRACK_OVERHEAD);
    scene.thread++;
    int32_t other = scene_track(&scene, TRACK_CALLS);
    for (int i = 0; i < 2; i++)
        writer_notice(writer, &(struct notice){NOTICE_DROPPED, process, 3, "Lost."});
    for (int64_t from = 1; from <= 3; from++)
        writer_graph_edge(writer, &(struct graph_edge){process, from, 9});
    writer_remove_graph_edge(writer, &(struct graph_edge){process, 2, 9});
    const struct frame frames[] = {{.function = "inner", .line = 3}, {.function = "main", .line = UNKNOWN}};
    int64_t stack = writer_stack(writer, frames, 2);
    assert_int_equal(writer_stack(writer, frames, 2), stack);
    assert_int_not_equal(writer_stack(writer, frames, 1), stack);
    scene_open(&scene);

    struct trace *trace = test_trace(path);
    assert_string_equal(trace_track(trace, early)->name, "worker");
    assert_string_equal(trace_track(trace, late)->name, "worker");
    assert_null(trace_track(trace, other)->name);
    size_t count;
    assert_int_equal(trace_notices(trace, &count)->count, 6);
    assert_int_equal(count, 1);
    assert_false(trace_has_notice(trace, NOTICE_DROPPED, process + 1));
    graph_edge_list edges = {0};
    trace_graph_edges_into(trace, process, 9, &edges);
    assert_true(edges.count == 2 && edges.items[0].from_node == 1 && edges.items[1].from_node == 3);
    vec_free(&edges);
    const struct frame *read = trace_stack(trace, stack, &count);
    assert_true(count == 2 && read[0].line == 3 && read[1].line == UNKNOWN && !read[1].file);
    trace_close(trace);
    scene_end(&scene);
}

static void a_reader_follows_a_live_file(void **state)
{
    (void)state;
    struct error error;
    struct event event;
    struct scene scene;
    scene_begin_live(&scene);
    const char *path = scene.path;
    struct writer *writer = scene.writer;
    struct trace *trace = test_trace(path);
    assert_true(trace_is_live(trace));
    assert_false(trace_refresh(trace));

    int32_t thread = scene_track(&scene, TRACK_CALLS);
    for (int64_t i = 0; i < 5000; i++)
        add_call(writer, thread, "cudaFree", i * 10, i * 10 + 5, 0);
    int64_t blocked = add_call(writer, thread, "cudaDeviceSynchronize", 60000, UNKNOWN, UNKNOWN);
    writer_property(writer, 0, PROPERTY_END_NS, "70000");
    assert_false(trace_refresh(trace));
    assert_true(writer_commit(writer, &error) && trace_refresh(trace));
    assert_int_equal(trace_extent(trace, 0).count, 5001);
    assert_true(events_longest(trace, &(struct filter){0}, &event));
    assert_true(event.id == blocked && event.unfinished && event.end_ns == 70000);

    writer_end_event(writer, blocked, 80000, 0);
    int64_t late = add_call(writer, thread, "cudaMalloc", 6, 9, 0);
    scene_open(&scene);
    assert_false(has_sibling(path, "-wal") || has_sibling(path, "-shm"));
    assert_true(trace_refresh(trace));
    assert_false(trace_is_live(trace));
    assert_true(events_get(trace, blocked, &event) && !event.unfinished && event.end_ns == 80000);
    assert_true(events_next(trace, &(struct filter){0}, 1, 0, &event) && event.id == late && event.lane == 0);
    trace_close(trace);
    assert_string_equal(test_sql(path, "SELECT count(*) FROM calls"), "5002");
    scene_end(&scene);
}

static void commits_outlive_a_killed_writer(void **state)
{
    (void)state;
    const char *path = test_path("killed.db");
    if (fork() == 0) {
        struct error error;
        struct scene scene = {.writer = writer_create(path, WRITER_LIVE, &error)};
        struct writer *writer = scene.writer;
        scene_process(&scene, 1);
        int32_t thread = scene_track(&scene, TRACK_CALLS);
        for (int64_t i = 0; i < 3000; i++) {
            add_call(writer, thread, "cudaFree", i * 10, i * 10 + 5, 0);
            if (i == 999)
                writer_commit(writer, &error);
        }
        raise(SIGKILL);
    }
    wait(NULL);
    struct trace *trace = test_trace(path);
    assert_true(trace_is_live(trace));
    assert_int_equal(trace_extent(trace, 0).count, 1000);
    trace_close(trace);
}

static void an_interrupted_format_1_recording_is_continued_in_format_2(void **state)
{
    (void)state;
    struct error error;
    struct scene scene;
    scene_begin_live(&scene);
    const char *path = scene.path;
    struct writer *writer = scene.writer;
    int32_t thread = scene_track(&scene, TRACK_CALLS);
    add_call(writer, thread, "cudaFree", 10, 20, 0);
    assert_true(writer_commit(writer, &error));
    writer_abandon(writer);
    test_sql(path, "DROP VIEW args; DROP TABLE event_args; DROP TABLE arg_values;"
                   " DROP TABLE inferred_launches; DROP TABLE host_threads; DROP TABLE host_runs;"
                   " DROP TABLE host_stacks; DROP TABLE host_texts; PRAGMA user_version = 1");

    assert_non_null(writer = scene.writer = writer_resume(path, &error));
    add_call(writer, thread, "cudaFree", 30, 40, 0);
    scene_open(&scene);
    assert_string_equal(test_sql(path, "PRAGMA user_version"), "2");
    assert_string_equal(test_sql(path, "SELECT count(*) FROM calls LEFT JOIN args ON event_id = id"), "2");
    scene_end(&scene);
}

/* As does any reader that finds the log's index not yet made. */
static void a_writer_waits_for_whoever_holds_the_write_lock(void **state)
{
    (void)state;
    struct error error;
    struct scene scene;
    int ready[2], status;
    char byte;
    scene_begin_live(&scene);
    int32_t thread = scene_track(&scene, TRACK_CALLS);
    assert_true(writer_commit(scene.writer, &error));
    writer_abandon(scene.writer);
    assert_int_equal(pipe(ready), 0);
    pid_t holder = fork();
    if (!holder) {
        sqlite3 *db;
        bool holds = sqlite3_open(scene.path, &db) == SQLITE_OK &&
                     sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL) == SQLITE_OK &&
                     write(ready[1], "", 1) == 1;
        usleep(100000);
        _exit(!holds);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    assert_non_null(scene.writer = writer_resume(scene.path, &error));
    add_call(scene.writer, thread, "cudaFree", 30, 40, 0);
    assert_true(writer_commit(scene.writer, &error));
    assert_int_equal(waitpid(holder, &status, 0), holder);
    scene_open(&scene);
    assert_string_equal(test_sql(scene.path, "SELECT count(*) FROM calls"), "1");
    scene_end(&scene);
}

static void a_failed_write_is_reported(void **state)
{
    (void)state;
    struct error error;
    struct rlimit before;
    struct scene scene;
    scene_begin(&scene, "cutline");
    struct writer *writer = scene.writer;
    int32_t thread = scene_track(&scene, TRACK_CALLS);
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, before.rlim_max});
    for (int64_t i = 0; i < 20000; i++)
        add_call(writer, thread, "cudaFree", i * 10, i * 10 + 5, 0);
    bool finished = writer_finish(writer, &error);
    scene.writer = NULL;
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(finished);
    assert_contains(error.message, "cannot write");
    assert_null(writer_create(test_file("taken.db", "notes", 5), WRITER_BULK, &error));
    assert_contains(error.message, "already exists");
    scene_end(&scene);
}

static void unusable_files_are_refused_with_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"PRAGMA user_version = 99", "upgrade cutline"},
        {"PRAGMA application_id = 1", "not a cutline trace"},
        {"DROP TABLE tracks", "damaged"},
        {"DELETE FROM tracks WHERE id = 2", "damaged"},
        {"INSERT INTO names VALUES (2000000000, 'x', NULL)", "damaged"},
        {"UPDATE index_lanes SET tail = x'7f'", "damaged"},
        {"DROP TABLE notices; CREATE VIEW notices (kind, process_id, count, text) AS"
         " WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n, n, n, n FROM r",
         "damaged"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct scene scene;
        struct error error;
        scene_begin(&scene, "cutline");
        scene_kernel(&scene, "a", 7, 0, 5 * US, 9 * US);
        scene_kernel(&scene, "b", 8, 10 * US, 15 * US, 19 * US);
        scene_open(&scene);
        test_sql(scene.path, cases[i][0]);
        assert_null(trace_open(scene.path, &error));
        assert_contains(error.message, cases[i][1]);
        scene_end(&scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_spell_rows_out),
        cmocka_unit_test(a_file_name_means_nothing_to_sqlite),
        cmocka_unit_test(side_tables_read_back),
        cmocka_unit_test(a_reader_follows_a_live_file),
        cmocka_unit_test(commits_outlive_a_killed_writer),
        cmocka_unit_test(an_interrupted_format_1_recording_is_continued_in_format_2),
        cmocka_unit_test(a_writer_waits_for_whoever_holds_the_write_lock),
        cmocka_unit_test(a_failed_write_is_reported),
        cmocka_unit_test(unusable_files_are_refused_with_the_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
