/* Calls with no GPU work, errors, hangs, and the way between a captured call and its executions. */
#include "explain/shorthand.h"

#include "explain/calls/no_work.h"

static const char *reason(int64_t id)
{
    const char *name = no_work_name(verdict(id)->no_work);
    return name ? name : "";
}

static void test_reasons_from_arguments(void **state)
{
    begin("cutline");
    launch("running", A, 0, 5, 105);
    int64_t zero = call("cudaMemcpy", 10, 110,
                        ARGUMENTS(d.bytes = 0, d.stream = A, d.direction = DIRECTION_DEVICE_TO_HOST));
    int64_t null = call("cudaFree", 120, 121, ARGUMENTS(d.destination = 0));
    int64_t freed = call("cudaFree", 130, 131, ARGUMENTS(d.destination = 4096));
    int64_t failed = call("cudaLaunchKernel", 140, 141,
                          ARGUMENTS(d.result = 9, d.block_x = 4096, d.block_y = d.block_z = 1));
    int64_t captured = call("cudaMemsetAsync", 150, 151, ARGUMENTS(d.captured = 1, d.bytes = 4));
    int64_t on_cpu =
        call("cudaMemcpy", 160, 161, ARGUMENTS(d.bytes = 4, d.direction = DIRECTION_HOST_TO_HOST));
    assert_string_equal(reason(zero), "zero_size");
    assert_string_equal(waited_for(zero), "");
    assert_string_equal(reason(null), "null_pointer");
    assert_string_equal(reason(freed), "");
    assert_string_equal(reason(failed), "failed");
    assert_contains(caption(failed), "| FAILED with cudaErrorInvalidConfiguration |");
    assert_contains(caption(failed), "4096 threads");
    assert_string_equal(reason(captured), "captured");
    assert_contains(caption(captured), "| no GPU work: captured into a graph |");
    assert_string_equal(reason(on_cpu), "");
    assert_contains(caption(on_cpu), "The CPU made the copy");
}

static void test_capture_is_inferred_only_between_its_calls(void **state)
{
    begin("nsys");
    int64_t before = lone_launch("k", A, 0);
    call("cudaStreamBeginCapture", 10, 11, NO_CALL_DETAIL);
    int64_t inside = lone_launch("k", A, 20);
    int64_t ran = launch("k", B, 30, 35, 40);
    scene.thread = 2;
    int64_t joined = lone_launch("k", B, 50);
    scene.thread = 1;
    call("cudaStreamEndCapture", 60, 61, ARGUMENTS(d.result = 901));
    int64_t after = lone_launch("k", A, 70);
    launch("k", A, 80, 85, 90);
    assert_string_equal(reason(before), "unknown");
    assert_string_equal(reason(inside), "captured");
    assert_contains(caption(inside), "likely: It became a node");
    assert_contains(caption(inside), "| no GPU work: likely captured into a graph |");
    assert_string_equal(reason(ran), "");
    assert_string_equal(reason(joined), "captured");
    assert_string_equal(reason(after), "unknown");
}

static void test_a_recording_is_believed_over_an_open_capture(void **state)
{
    begin("cutline");
    call("cudaStreamBeginCapture", 10, 11, ARGUMENTS(d.stream = A));
    assert_string_equal(reason(lone_launch("k", B, 20)), "unfinished");
}

/* The reasons of a launch that later work overtook, one that a sync covers, and one that nothing follows. */
static void expect_with_notice(enum notice_kind kind, const char *overtaken, const char *synchronised,
                               const char *last)
{
    begin("cutline");
    scene_notice(&scene, kind);
    int64_t first = lone_launch("k", A, 0);
    launch("k", A, 10, 15, 20);
    int64_t second = lone_launch("k", A, 30);
    call("cudaDeviceSynchronize", 40, 50, NO_CALL_DETAIL);
    int64_t third = lone_launch("k", A, 60);
    launch("other_stream", B, 70, 75, 80);
    assert_string_equal(reason(first), overtaken);
    assert_string_equal(reason(second), synchronised);
    assert_string_equal(reason(third), last);
}

static void test_missing_records_go_by_the_notices(void **state)
{
    expect_with_notice(NOTICE_OTHER, "unknown", "unknown", "unfinished");
    expect_with_notice(NOTICE_DROPPED, "dropped", "dropped", "unfinished");
    expect_with_notice(NOTICE_INCOMPLETE, "unknown", "dropped", "unfinished");
    expect_with_notice(NOTICE_PARTIAL, "unknown", "not_traced", "unfinished");
    expect_with_notice(NOTICE_GPU_NOT_TRACED, "not_traced", "not_traced", "not_traced");
}

static void test_the_digest_groups_by_call_kernel_and_reason(void **state)
{
    begin("cutline");
    launch("ran", A, 0, 5, 6);
    int64_t unmeasured = launch("blind", A, 10, NEVER, NEVER);
    int64_t first = lone_launch("lost", A, 20);
    lone_launch("lost", A, 30);
    lone_launch("other", A, 40);
    assert_contains(caption(unmeasured), "| launched but unmeasured |");
    assert_string_equal(reason(unmeasured), "");
    struct no_work_digest digest;
    no_work_digest(scene.explainer, &digest);
    assert_int_equal(digest.with_work, 1);
    assert_int_equal(digest.groups.count, 3);
    assert_int_equal(digest.groups.items[0].count, 2);
    assert_int_equal(digest.groups.items[0].example, first);
    assert_string_equal(trace_name(scene.trace, digest.groups.items[0].kernel_name), "lost");
    assert_int_equal(digest.groups.items[1].reason, NO_WORK_NONE);
    vec_free(&digest.groups);
}

static void test_a_fault_names_what_was_in_flight(void **state)
{
    begin("cutline");
    launch("before_device_sync", B, 0, NEVER, NEVER);
    call("cudaDeviceSynchronize", 10, 20, ARGUMENTS(d.result = 0));
    launch("culprit", B, 30, NEVER, NEVER);
    launch("before_stream_sync", A, 40, NEVER, NEVER);
    call("cudaStreamSynchronize", 50, 60, ARGUMENTS(d.result = 0, d.stream = A));
    launch("finished", A, 70, 75, 80);
    int64_t reporter = call("cudaMalloc", 90, 91, ARGUMENTS(d.result = 700));
    int64_t echo = call("cudaFree", 100, 101, ARGUMENTS(d.result = 700));
    const char *words = caption(reporter);
    assert_contains(words, "This call only reported the error");
    assert_contains(words, "In flight: culprit (launch id 4).");
    assert_contains(caption(echo), "cudaMalloc (id 11) had already reported it");
    assert_int_equal(findings()->list.count, 1);
    assert_int_equal(finding("gpu_fault")->count, 2);
    assert_int_equal(finding("gpu_fault")->example, reporter);
}

static void test_harmless_and_repeated_errors_are_no_findings(void **state)
{
    begin("cutline");
    call("cudaDeviceEnablePeerAccess", 0, 1, ARGUMENTS(d.result = 704));
    call("cudaEventQuery", 2, 3, ARGUMENTS(d.result = 600));
    int64_t failed = call("cudaMalloc", 4, 5, ARGUMENTS(d.result = 12345));
    call("cudaGetLastError", 6, 7, ARGUMENTS(d.result = 12345));
    assert_int_equal(findings()->list.count, 1);
    assert_int_equal(finding("failed_call")->example, failed);
    assert_string_equal(finding("failed_call")->title, "cudaMalloc failed with error 12345");
}

static void test_a_hang_names_the_call_and_the_kernel(void **state)
{
    begin("cutline");
    writer_property(scene.writer, 0, PROPERTY_END_NS, "1000000000");
    launch("finished", A, 0, 5, 10);
    lone_launch("elsewhere", B, 10);
    lone_launch("endless", A, 20);
    int64_t id = call("cudaStreamSynchronize", 30, NEVER, ARGUMENTS(d.stream = A));
    assert_contains(caption(id), "| NEVER RETURNED |");
    assert_contains(caption(id), "blocked on endless, which never ended");
    assert_int_equal(verdict(id)->blocked_end_ns, 1000000000);
    assert_string_equal(finding("unfinished_call")->title, "cudaStreamSynchronize never returned");
    assert_contains(finding("unfinished_call")->text, "endless");
}

static void add_node(int64_t id, int64_t graph, int64_t original)
{
    struct graph_node node = NO_GRAPH_NODE;
    node.process = scene.process;
    node.node = id;
    node.graph = graph;
    node.original = original;
    node.correlation = scene.correlation;
    writer_graph_node(scene.writer, &node);
}

static void test_a_captured_call_leads_to_its_executions_and_back(void **state)
{
    begin("cutline");
    int64_t captured =
        call("cudaLaunchKernel", 0, 4, ARGUMENTS(d.captured = 1, d.graph = 1, d.graph_node = 11));
    add_node(11, 1, UNKNOWN);
    call("cudaLaunchKernel", 5, 9, ARGUMENTS(d.captured = 1, d.graph = 1, d.graph_node = 12));
    add_node(12, 1, UNKNOWN);
    call("cudaGraphInstantiate", 10, 20, ARGUMENTS(d.graph = 2));
    add_node(21, 2, 11);
    add_node(22, 2, 12);
    int64_t launches[2], runs[2];
    for (int i = 0; i < 2; i++) {
        call("cudaGraphLaunch", 100 + i * 100, 105 + i * 100, ARGUMENTS(d.graph = 9));
        op(CATEGORY_KERNEL, "same_name", A, 106 + i * 100, 108 + i * 100, RECORD(d.graph_node = 91));
        launches[i] = call("cudaGraphLaunch", 110 + i * 100, 115 + i * 100, ARGUMENTS(d.graph = 2));
        op(CATEGORY_KERNEL, "same_name", A, 120 + i * 100, 130 + i * 100, RECORD(d.graph_node = 22));
        runs[i] =
            op(CATEGORY_KERNEL, "same_name", A, 130 + i * 100, 140 + i * 100, RECORD(d.graph_node = 21));
    }
    struct event partners[4], event = event_of(captured);
    assert_int_equal(caption_partners(scene.explainer, &event, partners, 4), 2);
    assert_int_equal(partners[0].id, runs[0]);
    assert_int_equal(partners[1].id, runs[1]);
    assert_int_equal(caption_partners(scene.explainer, &event, partners, 1), 1);
    event = event_of(runs[1]);
    assert_int_equal(caption_partners(scene.explainer, &event, partners, 4), 2);
    assert_int_equal(partners[0].id, launches[1]);
    assert_int_equal(partners[1].id, captured);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reasons_from_arguments),
        cmocka_unit_test(test_capture_is_inferred_only_between_its_calls),
        cmocka_unit_test(test_a_recording_is_believed_over_an_open_capture),
        cmocka_unit_test(test_missing_records_go_by_the_notices),
        cmocka_unit_test(test_the_digest_groups_by_call_kernel_and_reason),
        cmocka_unit_test(test_a_fault_names_what_was_in_flight),
        cmocka_unit_test(test_harmless_and_repeated_errors_are_no_findings),
        cmocka_unit_test(test_a_hang_names_the_call_and_the_kernel),
        cmocka_unit_test(test_a_captured_call_leads_to_its_executions_and_back),
    };
    return cmocka_run_group_tests(tests, NULL, finish);
}
