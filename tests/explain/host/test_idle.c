/* What the host did in a gap, as the report `idle` and a gap's caption tell it. */
#include "explain/captions/caption.h"
#include "explain/reports/reports.h"
#include "explain/stats/host.h"
#include "sampled.h"

static struct scene scene;
static struct buffer text;

static int end(void **state)
{
    (void)state;
    scene_end(&scene);
    buffer_free(&text);
    return 0;
}

/* Each row as "NAME=MICROSECONDS;". */
static const char *idle(struct stats_scope scope)
{
    struct stats stats = {0};
    assert_true(stats_compute(scene_open(&scene), &report_idle, &scope, NULL, &stats));
    buffer_clear(&text);
    vec_each (row, &stats.rows)
        buffer_printf(&text, "%s=%lld;", row->name, (long long)(row->time.total_ns / US));
    stats_free(&stats);
    return buffer_text(&text);
}

static const char *caption_at(int64_t at_ns)
{
    struct idle_gap gap;
    struct caption caption = {0};
    struct trace *trace = scene_open(&scene);
    assert_true(gaps_find(trace, (int32_t)trace_stream_track(trace, 1, 7)->id, at_ns, &gap));
    caption_of_gap(scene.explainer, &gap, &caption);
    buffer_clear(&text);
    buffer_printf(&text, "%s|%s|%s", caption.headline, caption.verdict, caption.lines.items->text);
    caption_free(&caption);
    return buffer_text(&text);
}

/* The GPU is idle from 1 ms until 6 µs after a launch of 4 µs begins. */
static void begin_gap(void)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "first", 7, 0, 10 * US, MS);
}

static void end_gap(int64_t launch_ns)
{
    scene_kernel(&scene, "next", 7, launch_ns, launch_ns + 6 * US, launch_ns + MS);
}

#define LAUNCHING "in cudaLaunchKernel=4;ahead of the GPU: the work was launched=2;"

static void each_moment_goes_to_the_best_evidence(void **state)
{
    (void)state;
    begin_gap();
    scene_range(&scene, "step", 2 * MS, 30 * MS);
    scene_host(&scene, CATEGORY_OPERATOR, "aten::stack", 4 * MS, 30 * MS);
    sampled(&scene, 7 * MS, 30 * MS, HOST_RUNNING, "resize,/app/data.py,7 main,/app/train.py,30", UNKNOWN);
    scene_call(&scene, "cudaMalloc", 10 * MS, 15 * MS);
    end_gap(30 * MS);
    assert_string_equal(idle((struct stats_scope){0}),
                        "running resize at data.py:7=18000;in cudaMalloc at data.py:7=5000;"
                        "in operator aten::stack=3000;in range step=2000;outside CUDA=1000;" LAUNCHING);
    assert_string_equal(idle((struct stats_scope){.by_time = true, 3 * MS, .to_ns = 8 * MS}),
                        "in operator aten::stack=3000;in range step=1000;running resize at data.py:7=1000;");
    assert_contains(caption_at(2 * MS),
                    "GPU idle  29.0 ms|the host was running resize at data.py:7|For about "
                    "18.0 ms thread 1 was running resize at data.py:7 (18 samples).");
    assert_false(gaps_find(scene.trace, (int32_t)trace_stream_track(scene.trace, 1, 7)->id, MS - 1,
                           &(struct idle_gap){0}));
}

static void a_wait_is_named_for_who_asked_and_the_gil_for_who_held_it(void **state)
{
    (void)state;
    begin_gap();
    sampled(&scene, MS, 10 * MS, HOST_SLEEPING, LOADER_WAIT "step,/app/train.py,33", UNKNOWN);
    sampled(&scene, 10 * MS, 15 * MS, HOST_LOCK,
            "wait,/lib/python3.12/threading.py,1 get,/lib/python3.12/queue.py,1 step,/app/train.py,34",
            UNKNOWN);
    sampled(&scene, 15 * MS, 18 * MS, HOST_GIL, "step,/app/train.py,35", 2);
    end_gap(18 * MS);
    scene.thread = 2;
    sampled(&scene, MS, 18 * MS, HOST_RUNNING, "log,/app/train.py,9", 2);
    assert_string_equal(idle((struct stats_scope){0}),
                        "waiting for the DataLoader at train.py:33=9000;waiting for a lock in get at "
                        "train.py:34=5000;waiting for the GIL in step at train.py:35=3000;" LAUNCHING);
    assert_contains(caption_at(2 * MS), "Thread 2 held the GIL, in log.");
}

static void the_backward_thread_and_its_caller_take_turns(void **state)
{
    (void)state;
    begin_gap();
    sampled(&scene, MS, 9 * MS, HOST_RUNNING, "loss,/app/train.py,5", UNKNOWN);
    sampled(&scene, 9 * MS, 21 * MS, HOST_LOCK,
            "backward," TORCH "autograd/__init__.py,1 step,/app/train.py,6", UNKNOWN);
    sampled(&scene, 21 * MS, 22 * MS, HOST_GC, "step,/app/train.py,7", UNKNOWN);
    end_gap(22 * MS);
    scene.thread = 2;
    scene_host(&scene, CATEGORY_OPERATOR, "autograd::engine::evaluate_function: MmBackward0", 9 * MS,
               21 * MS);
    sampled(&scene, MS, 9 * MS, HOST_LOCK, "", UNKNOWN);
    sampled(&scene, 21 * MS, 22 * MS, HOST_LOCK, "", UNKNOWN);
    end_gap(14 * MS);
    assert_contains(idle((struct stats_scope){0}),
                    "in operator autograd::engine::evaluate_function: MmBackward0 at train.py:6=11000;"
                    "running loss at train.py:5=8000;collecting garbage in step at train.py:7=1000;");
}

static void a_parked_worker_waits_for_the_python_of_the_main_thread(void **state)
{
    (void)state;
    begin_gap();
    sampled(&scene, MS, 20 * MS, HOST_LOCK, "", UNKNOWN);
    end_gap(20 * MS);
    scene.thread = 100; /* the pid */
    scene_call(&scene, "cudaMalloc", 0, US);
    sampled(&scene, MS, 10 * MS, HOST_RUNNING, "load,/app/train.py,5", UNKNOWN);
    sampled(&scene, 10 * MS, 20 * MS, HOST_LOCK, "step,/app/train.py,6", UNKNOWN);
    assert_string_equal(idle((struct stats_scope){0}),
                        "waiting for a lock=10000;running load at train.py:5=9000;" LAUNCHING);
}

static void clocks_that_disagree_explain_nothing(void **state)
{
    (void)state;
    begin_gap();
    scene_notice(&scene, NOTICE_CLOCK_SKEW);
    sampled(&scene, MS, 9 * MS, HOST_RUNNING, "loss,/app/train.py,5", UNKNOWN);
    end_gap(9 * MS);
    assert_string_equal(idle((struct stats_scope){0}), "unknown=8006;");
    assert_contains(caption_at(2 * MS), "|unexplained|");
}

static void build_at_random(uint64_t seed)
{
    scene_begin(&scene, "cutline");
    for (int64_t stream = 7; stream < 10; stream++) {
        scene_stream(&scene, stream, STREAM_NON_BLOCKING, stream / 9);
        scene.thread = stream;
        for (int64_t at_ns = test_random(&seed, MS), i = 0; i < 30; i++) {
            int64_t start_ns = at_ns + test_random(&seed, 90 * US),
                    next_ns = at_ns + 5 * US + test_random(&seed, MS);
            scene_kernel(&scene, "k", stream, at_ns, start_ns, start_ns + test_random(&seed, 300 * US));
            scene_last_call(&scene)->lost = !test_random(&seed, 9);
            scene_range(&scene, "r", at_ns, at_ns + test_random(&seed, MS));
            sampled(&scene, at_ns + test_random(&seed, MS), next_ns, test_random(&seed, HOST_STATE_COUNT),
                    "f,/a.py,1", UNKNOWN);
            at_ns = next_ns;
        }
    }
}

static void rows_add_up_to_the_idle_time_of_the_gpus(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        build_at_random(seed);
        struct stats_scope scope = {
            .by_time = seed % 2, (int64_t)seed * 300 * US, .to_ns = (int64_t)seed * 2 * MS};
        struct stats gpus = {0}, rows = {0};
        stats_compute(scene_open(&scene), &report_gpus, &scope, NULL, &gpus);
        stats_compute(scene.trace, &report_idle, &scope, NULL, &rows);
        int64_t idle_ns = 0;
        vec_each (gpu, &gpus.rows) {
            struct value values[REPORT_MAX_COLUMNS];
            report_gpus.fill(scene.trace, gpu, values);
            for (int i = 0; report_gpus.columns[i].key; i++)
                idle_ns += strcmp(report_gpus.columns[i].key, "idle_ns") == 0 ? values[i].integer : 0;
        }
        assert_true(idle_ns > 0);
        assert_int_equal(rows.total_ns, idle_ns);
        stats_free(&gpus);
        stats_free(&rows);
        scene_end(&scene);
    }
}

static void a_caption_reads_only_so_much(void **state)
{
    (void)state;
    begin_gap();
    for (int64_t i = 0; i < 3000; i++)
        scene_call(&scene, "cudaEventQuery", MS + i * 2 * US, MS + i * 2 * US + US);
    end_gap(9 * MS);
    assert_contains(caption_at(2 * MS), "||This covers its first 4.0 ms");
}

static void a_wait_for_the_gil_is_garbage_collection_while_its_holder_collects(void **state)
{
    (void)state;
    begin_gap();
    sampled(&scene, MS, 10 * MS, HOST_GIL, "step,/app/train.py,35", 2);
    end_gap(10 * MS);
    scene.thread = 2;
    sampled(&scene, MS, 3 * MS, HOST_RUNNING, "log,/app/train.py,9", 2);
    sampled(&scene, 3 * MS, 9 * MS, HOST_GC, "log,/app/train.py,9", 2);
    assert_string_equal(idle((struct stats_scope){0}),
                        "collecting garbage in step at train.py:35=6000;"
                        "waiting for the GIL in step at train.py:35=3000;" LAUNCHING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_wait_for_the_gil_is_garbage_collection_while_its_holder_collects, end),
        cmocka_unit_test_teardown(each_moment_goes_to_the_best_evidence, end),
        cmocka_unit_test_teardown(a_wait_is_named_for_who_asked_and_the_gil_for_who_held_it, end),
        cmocka_unit_test_teardown(the_backward_thread_and_its_caller_take_turns, end),
        cmocka_unit_test_teardown(a_parked_worker_waits_for_the_python_of_the_main_thread, end),
        cmocka_unit_test_teardown(clocks_that_disagree_explain_nothing, end),
        cmocka_unit_test_teardown(rows_add_up_to_the_idle_time_of_the_gpus, end),
        cmocka_unit_test_teardown(a_caption_reads_only_so_much, end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
