/* What a trace does explain is not called unexplained, and what it does not is not called clean or idle. */
#include "explain/shorthand.h"

static void assert_lost(const char *cause, int64_t lost_us)
{
    assert_non_null(finding(cause));
    assert_int_equal(finding(cause)->lost_ns, lost_us * US);
}

static int64_t fail_then(const char *name, int64_t result, bool goes_on)
{
    begin("cutline");
    int64_t id = call(name, 0, 5, ARGUMENTS(d.result = result));
    if (goes_on)
        launch("work", A, 10, 15, 20);
    return id;
}

static void test_a_provoked_failure_is_no_error(void **state)
{
    assert_contains(caption(fail_then("cuLibraryGetKernel", 209, true)), "Harmless");
    assert_null(finding("failed_call"));
    fail_then("cudaPointerGetAttributes", 1, true);
    assert_null(finding("failed_call"));
    fail_then("cuMemCreate", 800, true);
    assert_null(finding("failed_call"));
}

static void test_a_span_that_start_up_fills_is_not_called_host_bound(void **state)
{
    begin("cutline");
    launch("first", A, 0, 5, 100);
    call("cuModuleLoadData", 200, 900000, NO_CALL_DETAIL);
    launch("second", A, 900010, 900015, 900100);
    assert_null(finding("host_bound"));
    assert_contains(findings()->summary, "Most of that is start-up, 900 ms of it");
}

static void test_other_failures_still_are(void **state)
{
    assert_lacks(caption(fail_then("cuLibraryGetKernel", 209, false)), "Harmless");
    assert_non_null(finding("failed_call"));
    fail_then("cudaLaunchKernel", 209, true);
    assert_non_null(finding("failed_call"));
    fail_then("cuMemCreate", 2, true);
    assert_non_null(finding("failed_call"));
    fail_then("cudaFuncGetAttributes", 700, true);
    assert_non_null(finding("gpu_fault"));
}

static void test_a_library_range_whose_end_was_lost_holds_nothing(void **state)
{
    begin("cutline");
    struct track track = NO_TRACK;
    track.process = scene.process;
    track.kind = TRACK_RANGES;
    track.tid = 1;
    track.domain = "NCCL";
    int64_t range = host_event(CATEGORY_RANGE, "ncclCommInitRank", 0, NEVER);
    (*vec_last(&scene.rows))->event.track = writer_track(scene.writer, &track);
    int64_t later = launch("work", A, 5000, 5005, 5010);
    assert_lacks(caption(later), "ncclCommInitRank");
    assert_contains(caption(range), "its end is not in the trace");
}

/* Thread 1 is in `other` until 50 ms, behind a kernel. Thread 2 launches from 10 ms until `end`. */
static int64_t launch_beside(const char *other, int64_t end)
{
    begin("cutline");
    launch("work", A, 0, 5, 49800);
    call(other, 10, 50000, NO_CALL_DETAIL);
    scene.thread = 2;
    int64_t id = call("cudaLaunchKernel", 10000, end, ARGUMENTS(d.stream = B));
    op(CATEGORY_KERNEL, "work", B, end + 5, end + 10, NO_OP_DETAIL);
    return id;
}

static void test_a_launch_behind_another_threads_free(void **state)
{
    /* The holder lets go of the lock before it returns, so either call may return first. */
    for (int64_t end = 49900; end <= 50200; end += 300) {
        int64_t held = launch_beside("cudaFree", end);
        assert_contains(caption(held), "by another thread's cudaFree");
        assert_lost("driver_lock", end - 10000);
        assert_int_equal(finding("driver_lock")->count, 1);
        assert_lost("hidden_sync", 49790);
        assert_null(finding("slow_call"));
    }
}

static void test_calls_that_only_overlap_share_no_lock(void **state)
{
    assert_int_equal(verdict(launch_beside("cudaFree", 30000))->lock_holder.id, 0);
    assert_int_equal(verdict(launch_beside("cudaFree", 60000))->lock_holder.id, 0);
    assert_int_equal(verdict(launch_beside("cudaDeviceSynchronize", 50010))->lock_holder.id, 0);
    assert_lost("slow_call", 40010);

    launch_beside("cudaFree", 10005);
    int64_t waits_too = call("cudaDeviceSynchronize", 20000, 50010, NO_CALL_DETAIL);
    scene.thread = 3;
    int64_t pins = call("cudaMallocHost", 20000, 50010, ARGUMENTS(d.bytes = 128 * MIB));
    assert_int_equal(verdict(waits_too)->lock_holder.id, 0);
    assert_int_equal(verdict(pins)->lock_holder.id, 0);
}

static void test_slow_calls_whose_job_explains_them(void **state)
{
    const char *const CASES[][2] = {{"cudaGraphInstantiateWithFlags", "graph_setup"},
                                    {"cuGraphUpload", "graph_setup"},
                                    {"cuLibraryUnload", "loading"},
                                    {"cuMemCreate", "allocation"},
                                    {"cuGraphicsMapResources", "slow_call"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        begin("cutline");
        call(CASES[i][0], 0, 5000, NO_CALL_DETAIL);
        assert_lost(CASES[i][1], 5000);
        assert_int_equal(findings()->list.count, 1);
    }
}

static void test_a_record_of_loading_explains_its_whole_call(void **state)
{
    begin("cutline");
    int64_t id = call("cuKernelGetFunction", 0, 6000, NO_CALL_DETAIL);
    host_event(CATEGORY_LOADING, "Lazy Function Loading", 5800, 5990);
    assert_lacks(caption(id), "unexplained");
    assert_lost("loading", 6000);
    assert_true(finding("loading")->inferred);
}

static void test_work_that_waited_for_code_to_load(void **state)
{
    begin("cutline");
    launch("before", A, 0, 5, 1000);
    int64_t held = launch("held", A, 10, 9002, 9100) + 1;
    call("cuKernelGetFunction", 20, 9005, NO_CALL_DETAIL);
    host_event(CATEGORY_LOADING, "Lazy Function Loading", 30, 9000);
    (*vec_last(&scene.rows))->event.correlation = scene.correlation;
    const struct finding *idle = NULL;
    vec_each (found, &findings()->list)
        idle = found->example == held ? found : idle;
    assert_string_equal(idle ? idle->cause : "none", "loading");
    assert_null(finding("queued_idle"));
    assert_lacks(findings()->summary, "is not");
}

static void test_only_the_first_allocation_is_start_up(void **state)
{
    begin("cutline");
    call("cudaMalloc", 0, 2000, NO_CALL_DETAIL);
    call("cudaMalloc", 2000, 5000, NO_CALL_DETAIL);
    assert_lost("start_up", 2000);
    assert_lost("allocation", 3000);
    assert_contains(finding("allocation")->remedy, "cudaMallocAsync");

    begin("kineto");
    scene_notice(&scene, NOTICE_PARTIAL);
    call("cudaMalloc", 0, 2000, NO_CALL_DETAIL);
    assert_lost("allocation", 2000);
}

static void test_a_pool_gives_memory_back_at_the_next_synchronisation(void **state)
{
    begin("cutline");
    call("cudaFreeAsync", 0, 10, ARGUMENTS(d.stream = A));
    int64_t next = call("cudaDeviceSynchronize", 20, 2020, NO_CALL_DETAIL);
    call("cudaDeviceSynchronize", 3000, 6000, NO_CALL_DETAIL);
    assert_lacks(caption(next), "unexplained");
    assert_lost("allocation", 2000);
    assert_lost("slow_call", 3000);
}

static void test_no_remedy_is_what_the_program_does(void **state)
{
    begin("cutline");
    writer_property(scene.writer, scene.process, PROPERTY_ENV_PREFIX "CUDA_MODULE_LOADING", "EAGER");
    call("cudaMallocAsync", 0, 10, NO_CALL_DETAIL);
    call("cudaMallocAsync", 10, 3000, NO_CALL_DETAIL);
    call("cuModuleLoad", 3000, 6000, NO_CALL_DETAIL);
    for (int i = 0; i < 100; i++) {
        call("cudaGraphLaunch", 7000 + i * 50, 7004 + i * 50, ARGUMENTS(d.stream = A));
        op(CATEGORY_KERNEL, "triton_fused_add", A, 7006 + i * 50, 7014 + i * 50, NO_OP_DETAIL);
    }
    assert_lacks(finding("allocation")->remedy, "cudaMallocAsync");
    assert_lacks(finding("loading")->remedy, "EAGER");
    assert_lacks(finding("launch_bound")->remedy, "as a CUDA graph");
    assert_lacks(finding("launch_bound")->remedy, "torch.compile");
}

static void test_time_in_a_host_function(void **state)
{
    begin("cutline");
    launch("before", A, 0, 5, 500);
    call("cudaLaunchHostFunc", 10, 14, ARGUMENTS(d.stream = A));
    launch("after", A, 20, 5500, 5600);
    assert_lost("host_func", 5000);
    assert_int_equal(findings()->list.count, 1);

    begin("cutline");
    launch("before", A, 0, 5, 500);
    call("cudaLaunchHostFunc", 10, 14, ARGUMENTS(d.stream = A));
    call("cudaStreamSynchronize", 20, 5500, ARGUMENTS(d.stream = A));
    assert_lost("host_func", 5000);
}

static void test_a_launch_without_its_record_leaves_no_idle_time(void **state)
{
    for (int untimed = 0; untimed < 2; untimed++) {
        begin(untimed ? "cutline" : "kineto");
        launch("work", A, 0, 5, 1000);
        if (untimed)
            launch("work", A, 1000, NEVER, NEVER);
        else
            call("cudaGraphLaunch", 1000, 1010, NO_CALL_DETAIL);
        launch("work", A, 5000, 5005, 6000);
        assert_lost("missing_work", 4005);
        assert_null(finding("idle_gap"));
        assert_contains(findings()->summary, "It may have been busier");
    }
}

static void test_a_trace_with_much_unexplained_is_not_clean(void **state)
{
    begin("kineto");
    launch("work", A, 0, 150004, 300000);
    assert_lost("late_start", 150000);
    assert_lacks(findings()->summary, "clean");
    assert_contains(findings()->summary, "is explained, and 150 ms is not");

    begin("cutline");
    for (int i = 0; i <= 100; i++)
        launch("work", A, i * 5, 5 + i * 2100, 2005 + i * 2100);
    assert_lacks(findings()->summary, "clean");
    assert_contains(findings()->summary, "99.0 µs of idle time has no known cause");
}

static void test_unmapping_may_wait(void **state)
{
    const char *const NAMES[] = {"cuMemUnmap", "cuMemSetAccess"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        begin("cutline");
        launch("work", A, 0, 5, 9000);
        assert_string_equal(waited_for(call(NAMES[i], 10, 9010, NO_CALL_DETAIL)), "work");
        assert_lost("hidden_sync", 8990);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_provoked_failure_is_no_error),
        cmocka_unit_test(test_other_failures_still_are),
        cmocka_unit_test(test_a_span_that_start_up_fills_is_not_called_host_bound),
        cmocka_unit_test(test_a_library_range_whose_end_was_lost_holds_nothing),
        cmocka_unit_test(test_a_launch_behind_another_threads_free),
        cmocka_unit_test(test_calls_that_only_overlap_share_no_lock),
        cmocka_unit_test(test_slow_calls_whose_job_explains_them),
        cmocka_unit_test(test_a_record_of_loading_explains_its_whole_call),
        cmocka_unit_test(test_work_that_waited_for_code_to_load),
        cmocka_unit_test(test_only_the_first_allocation_is_start_up),
        cmocka_unit_test(test_a_pool_gives_memory_back_at_the_next_synchronisation),
        cmocka_unit_test(test_no_remedy_is_what_the_program_does),
        cmocka_unit_test(test_time_in_a_host_function),
        cmocka_unit_test(test_a_launch_without_its_record_leaves_no_idle_time),
        cmocka_unit_test(test_a_trace_with_much_unexplained_is_not_clean),
        cmocka_unit_test(test_unmapping_may_wait),
    };
    return cmocka_run_group_tests(tests, NULL, finish);
}
