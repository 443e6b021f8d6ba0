#include "explain/work/busy.h"
#include "explain/work/pattern.h"
#include "explain/work/ranges.h"
#include "support/scene.h"

static struct scene scene;

static int finish(void **state)
{
    scene_end(&scene);
    return 0;
}

static struct range_work work_of(const char *name)
{
    struct event range = scene_event(&scene, name);
    struct ranges *ranges = ranges_open(scene.trace);
    struct range_work work;
    assert_true(ranges_work(ranges, &range, 1, NULL, NULL, &work));
    ranges_close(ranges);
    return work;
}

static void the_backward_thread_works_for_the_step_even_in_ranges_of_its_own(void **state)
{
    scene_begin(&scene, "kineto");
    scene_range(&scene, "step", 0, 100 * US);
    scene_kernel(&scene, "forward", 7, 10 * US, 20 * US, 21 * US);
    scene.thread = 2;
    scene_host(&scene, CATEGORY_OPERATOR, "autograd::engine::evaluate_function: MmBackward0", 30 * US,
               60 * US);
    scene_range(&scene, "nccl:all_reduce", 40 * US, 50 * US);
    int64_t last = scene_kernel(&scene, "ncclDevKernel_AllReduce", 8, 41 * US, 200 * US, 210 * US)->event.id;
    scene.thread = 3;
    scene_range(&scene, "request", 60 * US, 70 * US);
    scene_kernel(&scene, "serve", 9, 61 * US, 300 * US, 400 * US);
    assert_int_equal(work_of("step").total_ns, 11 * US);
    assert_int_equal(work_of("step").last_op, last);
    assert_int_equal(work_of("nccl:all_reduce").total_ns, 10 * US);
    assert_int_equal(work_of("request").total_ns, 100 * US);
    struct event collective = scene_get(&scene, last);
    assert_int_equal(gpu_state_of(scene.trace, &collective), GPU_COMMUNICATION);
}

static void a_thread_that_launches_nothing_does_not_take_anothers_work(void **state)
{
    scene_begin(&scene, "cutline");
    scene_range(&scene, "step", 0, 100 * US);
    scene_kernel(&scene, "forward", 7, 10 * US, 20 * US, 21 * US);
    scene.thread = 2;
    scene_range(&scene, "decode images", 20 * US, 90 * US);
    scene.thread = 3;
    scene_kernel(&scene, "backward", 7, 40 * US, 50 * US, 52 * US);
    assert_int_equal(work_of("step").count, 2);
    assert_int_equal(work_of("decode images").count, 0);
}

/* The sums, the question about one call and the question by name are three routes to one definition. */
static void sums_agree_with_asking_about_each_call(void **state)
{
    enum {
        RANGES = 30,
        KERNELS = 120
    };
    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;
        int64_t range_ids[RANGES], kernel_ids[KERNELS];
        scene_begin(&scene, "cutline");
        for (int i = 0; i < RANGES; i++) {
            scene.thread = 1 + test_random(&random, 3);
            int64_t start_ns = test_random(&random, KERNELS) * 10 * US;
            range_ids[i] = scene_range(&scene, i % 3 ? "other" : "chosen", start_ns,
                                       start_ns + test_random(&random, 40) * 10 * US)
                               ->event.id;
        }
        for (int64_t i = 0; i < KERNELS; i++) {
            scene.thread = 1 + test_random(&random, 4);
            int64_t start_ns = i * 10 * US + 5 * US + test_random(&random, MS);
            kernel_ids[i] =
                scene_kernel(&scene, "k", 7 + i % 5, i * 10 * US, start_ns, start_ns + i + 1)->event.id;
        }
        struct event list[RANGES];
        struct range_work sums[RANGES], wanted[RANGES] = {0};
        for (int i = 0; i < RANGES; i++)
            list[i] = scene_get(&scene, range_ids[i]);
        struct ranges *ranges = ranges_open(scene.trace);
        bool *names = pattern_names(scene.trace, "chosen");
        assert_true(ranges_work(ranges, list, RANGES, NULL, NULL, sums));
        for (int k = 0; k < KERNELS; k++) {
            struct event op = scene_get(&scene, kernel_ids[k * 7 % KERNELS]), call;
            assert_true(events_call_of(scene.trace, &op, &call));
            int64_t until_ns = UNKNOWN;
            for (int i = 0; i < RANGES; i++) {
                bool on_thread =
                    trace_track(scene.trace, call.track)->tid == trace_track(scene.trace, list[i].track)->tid;
                bool open = list[i].start_ns <= call.start_ns && call.start_ns < list[i].end_ns;
                bool held = ranges_hold(ranges, &list[i], &call);
                assert_true(on_thread ? held == open : !held || open);
                wanted[i].count += held;
                wanted[i].total_ns += held ? event_duration_ns(&op) : 0;
                wanted[i].end_ns = MAX(wanted[i].end_ns, held ? op.end_ns : 0);
                until_ns = held && i % 3 == 0 ? MAX(until_ns, list[i].end_ns) : until_ns;
            }
            assert_int_equal(ranges_named_until(ranges, names, &call), until_ns);
        }
        for (int i = 0; i < RANGES; i++) {
            assert_int_equal(sums[i].count, wanted[i].count);
            assert_int_equal(sums[i].total_ns, wanted[i].total_ns);
            assert_int_equal(sums[i].end_ns, wanted[i].end_ns);
        }
        free(names);
        ranges_close(ranges);
        scene_end(&scene);
    }
}

static void patterns_match_whole_names(void **state)
{
    assert_true(pattern_matches("gemm", "gemm"));
    assert_false(pattern_matches("gemm", "sgemm"));
    assert_false(pattern_matches("gemm", "gemm2"));
    assert_true(pattern_matches("*gemm*", "sgemgemm_64"));
    assert_true(pattern_matches("f<int[4]>(*)", "f<int[4]>(int *)"));
    assert_true(pattern_matches("?s", "µs"));
    assert_false(pattern_matches("*a?", "ba"));
    assert_true(pattern_matches("**", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_backward_thread_works_for_the_step_even_in_ranges_of_its_own, finish),
        cmocka_unit_test_teardown(a_thread_that_launches_nothing_does_not_take_anothers_work, finish),
        cmocka_unit_test_teardown(sums_agree_with_asking_about_each_call, finish),
        cmocka_unit_test(patterns_match_whole_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
