/* The words for each kind of event, and the range that a call belongs to. */
#include "explain/shorthand.h"

#include "explain/work/ranges.h"

#include <string.h>

static struct op_detail upload(int64_t bytes, int64_t channel_type)
{
    struct op_detail detail = route(MEMORY_PAGEABLE, MEMORY_DEVICE, bytes);
    detail.channel_type = channel_type;
    return detail;
}

static void test_a_small_upload_that_returned_early(void **state)
{
    begin("cutline");
    int64_t id = copy("cudaMemcpy", LEGACY, 0, 7, upload(3296, CHANNEL_COMPUTE), 9, 10);
    assert_string_equal(
        caption(id),
        "cudaMemcpy  3.2 KiB  pageable → device | returned 2.0 µs BEFORE its copy began | "
        "seen: The call took 7.0 µs. The copy ran 1.0 µs on the compute channel, not a copy engine. | "
        "CUDA says: A pageable upload waits for its stream's earlier work, and may return once its bytes are "
        "staged. "
        "The buffer is yours again, and later work in this stream sees the data. | "
        "likely: Small uploads travel with the stream's commands, so the call had nothing to wait for.");
}

static void test_the_trace_overrules_the_rule(void **state)
{
    begin("cutline");
    int64_t late = copy("cudaMemcpy", LEGACY, 0, 12, upload(3296, CHANNEL_COMPUTE), 8, 9);
    int64_t large = copy("cudaMemcpy", LEGACY, 100, 437, upload(2 * MIB, CHANNEL_COPY_ENGINE), 242, 454);
    int64_t unstated = copy("cudaMemcpy", LEGACY, 500, 507, upload(3296, UNKNOWN), 509, 510);
    assert_contains(caption(late), "| returned 3.0 µs AFTER its copy ended |");
    assert_contains(caption(large), "overlapped");
    assert_contains(caption(large), "17.0 µs");
    assert_contains(caption(large), "on a copy engine");
    assert_int_equal(verdict(large)->time_ns[TIME_OWN_WORK], 195 * US);
    assert_lacks(caption(unstated), "compute channel");
}

static void test_an_inferred_wait_is_not_claimed_as_seen(void **state)
{
    begin("cutline");
    launch("spin", A, 0, 5, 5000);
    const char *words = caption(call("cudaFree", 10, 5100, NO_CALL_DETAIL));
    assert_contains(words, "seen: The call took 5.1 ms. Earlier work went on for the first 5.0 ms");
    assert_contains(words, "likely: It waited for that work");
}

static void test_work_without_a_call(void **state)
{
    begin("kineto");
    scene.correlation = 5;
    int64_t early = op(CATEGORY_KERNEL, "early", A, 0, 10, NO_OP_DETAIL);
    scene.correlation = 100;
    launch("owned", A, 20, 25, 30);
    scene.correlation++;
    int64_t stray = op(CATEGORY_KERNEL, "stray", A, 40, 50, NO_OP_DETAIL);
    int64_t migration =
        op(CATEGORY_COPY, NULL, 0, 60, 70, RECORD(d.migration = MIGRATION_PAGE_FAULT, d.bytes = 4096));
    assert_contains(caption(early), "launched before the recording began");
    assert_contains(caption(stray), "No call in the trace owns it");
    assert_lacks(caption(stray), "before the recording began");
    assert_contains(caption(migration), "A page fault caused it");
}

static void test_page_faults_show_in_the_kernel_and_its_wait(void **state)
{
    begin("nsys");
    int64_t kernel = launch("touch", A, 0, 5, 1000) + 1;
    int64_t sync = call("cudaDeviceSynchronize", 10, 1005, NO_CALL_DETAIL);
    op(CATEGORY_COPY, NULL, 0, 100, 110, RECORD(d.migration = MIGRATION_PAGE_FAULT));
    op(CATEGORY_COPY, NULL, 0, 200, 210, RECORD(d.migration = MIGRATION_USER_PREFETCH));
    op(CATEGORY_COPY, NULL, 0, 2000, 2010, RECORD(d.migration = MIGRATION_PAGE_FAULT));
    assert_contains(caption(kernel), "moved managed memory 1 time.");
    assert_contains(caption(sync), "moved managed memory 1 time.");
}

static void test_a_stall_behind_another_threads_call(void **state)
{
    begin("cutline");
    call("cudaMallocHost", 0, 5000, NO_CALL_DETAIL);
    call("cudaMallocHost", 10000, 12000, NO_CALL_DETAIL);
    scene.thread = 2;
    int64_t behind = call("cudaEventRecord", 100, 5010, NO_CALL_DETAIL);
    int64_t unrelated = call("cudaEventRecord", 10100, 15010, NO_CALL_DETAIL);
    assert_contains(caption(behind), "another thread's cudaMallocHost (id 1)");
    assert_contains(caption(unrelated), "unexplained");
}

static void test_ranges_marks_operators_and_overheads(void **state)
{
    begin("cutline");
    int64_t range = host_event(CATEGORY_RANGE, "step", 0, 1000);
    int64_t operator_id = host_event(CATEGORY_OPERATOR, "aten::item", 90, 700);
    int64_t mark = host_event(CATEGORY_MARK, "here", 50, 50);
    launch("first", A, 10, 15, 515);
    int64_t sync = call("cudaDeviceSynchronize", 100, 592, NO_CALL_DETAIL);
    launch("last", A, 990, 1000, 3000);
    int64_t loading = host_event(CATEGORY_LOADING, "Lazy Function Loading", 991, 993);
    assert_contains(caption(range), "Its thread made 3 CUDA calls, filling 50% of it.");
    assert_contains(caption(range),
                    "The longest was cudaDeviceSynchronize (id 6), at 492 µs, blocked for 415 µs.");
    assert_contains(caption(range), "ended 2.0 ms after it did");
    assert_contains(caption(operator_id), "aten::item  operator | lasted 610 µs");
    assert_contains(caption(mark), "In range \"step\".");
    assert_contains(caption(sync), "Inside operator aten::item.");
    assert_contains(caption(loading), "| 2.0 µs loading code |");
}

static void test_the_users_line_is_named(void **state)
{
    const struct frame frames[] = {
        {.language = "python",
         .function = "item",
         .file = "/usr/lib/python3/site-packages/torch/x.py",
         .line = 1},
        {.language = "python", .function = "step", .file = "/home/me/train.py", .line = 12}};
    begin("cutline");
    launch("spin", A, 0, 5, 5000);
    int64_t id = call("cudaFree", 10, 5010, ARGUMENTS(d.stack = writer_stack(scene.writer, frames, 2)));
    assert_contains(caption(id), "Called from train.py:12 in step.");
    assert_string_equal(finding("hidden_sync")->site, "train.py:12 in step");
}

static void test_a_tiny_copy_is_not_blamed_for_the_queue_ahead_of_it(void **state)
{
    begin("cutline");
    launch("spin", A, 0, 5, 5000);
    copy("cudaMemcpyAsync", A, 5, 9, route(MEMORY_PINNED, MEMORY_DEVICE, 8), 5001, 5002);
    int64_t queue = call("cudaStreamSynchronize", 10, 5005, ARGUMENTS(d.stream = A));
    launch("spin", A, 6000, 6005, 9000);
    int64_t one = call("cudaStreamSynchronize", 6004, 9005, ARGUMENTS(d.stream = A));
    assert_contains(caption(queue), "| BLOCKED 5.0 ms waiting for queued work, up to ");
    assert_contains(caption(queue), "That itself ran for only 1.0 µs.");
    assert_contains(caption(one), "| BLOCKED 3.0 ms waiting for spin |");
}

static void test_a_sync_that_came_after_its_work(void **state)
{
    begin("nsys");
    int64_t first = call("cudaDeviceSynchronize", 0, 5, NO_CALL_DETAIL);
    launch("dot", A, 10, 15, 20);
    int64_t device = call("cudaDeviceSynchronize", 22, 30, NO_CALL_DETAIL);
    int64_t idle = call("cudaEventSynchronize", 40, 45, NO_CALL_DETAIL);
    launch("long", B, 50, 55, 9000);
    int64_t busy = call("cudaEventSynchronize", 60, 65, NO_CALL_DETAIL);
    assert_contains(caption(first), "| nothing to wait for |");
    assert_contains(caption(device), "kernel dot in stream 14, ended 2.0 µs before the call began.");
    assert_contains(caption(idle), "| nothing to wait for: the work had already finished |");
    assert_contains(caption(busy), "| what it waited for is unknown |");
}

static void test_a_slow_first_launch(void **state)
{
    begin("kineto");
    int64_t id = call("cudaLaunchKernel", 0, 3000, NO_CALL_DETAIL);
    op(CATEGORY_KERNEL, "fresh", A, 3002, 3010, NO_OP_DETAIL);
    assert_contains(caption(id), "| likely spent 3.0 ms loading its kernel |");
    assert_contains(caption(id), "The call returned 2.0 µs before its kernel began.");

    begin("kineto");
    scene_notice(&scene, NOTICE_PARTIAL);
    id = call("cudaLaunchKernel", 0, 3000, NO_CALL_DETAIL);
    op(CATEGORY_KERNEL, "seen before the recording", A, 3002, 3010, NO_OP_DETAIL);
    assert_contains(caption(id), "3.0 ms of it is unexplained");
}

static void test_lambdas_and_bare_addresses_as_sites(void **state)
{
    const struct frame lambda = {.language = "native", .function = "operator()", .file = "app.cu", .line = 9};
    const struct frame address[] = {{.language = "native", .function = "cudaMalloc"},
                                    {.language = "native", .function = "0x40183d"}};
    begin("cutline");
    int64_t named = call("cudaMalloc", 0, 5, ARGUMENTS(d.stack = writer_stack(scene.writer, &lambda, 1)));
    int64_t bare = call("cudaMalloc", 9, 15, ARGUMENTS(d.stack = writer_stack(scene.writer, address, 2)));
    assert_contains(caption(named), "Called from app.cu:9. |");
    assert_lacks(caption(bare), "Called from");
}

static void expect_range(int64_t id, const char *name, bool inferred)
{
    struct event event = event_of(id), range;
    bool borrowed;
    assert_int_equal(ranges_innermost(explainer_ranges(scene.explainer), &event, &range, &borrowed),
                     *name != '\0');
    assert_string_equal(trace_name(scene.trace, range.name), name);
    assert_int_equal(borrowed, inferred);
}

static void test_the_innermost_range(void **state)
{
    begin("cutline");
    host_event(CATEGORY_RANGE, "outer", 100, 500);
    host_event(CATEGORY_RANGE, "inner", 200, 300);
    host_event(CATEGORY_RANGE, "open", 900, NEVER);
    const int64_t starts[] = {0, 100, 200, 300, 450, 500, 900};
    const char *names[] = {"", "outer", "inner", "outer", "outer", "", "open"};
    int64_t ids[COUNT_OF(starts)];
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        ids[i] = call("cudaMalloc", starts[i], starts[i], NO_CALL_DETAIL);
    scene.thread = 2;
    int64_t borrowed = call("cudaMalloc", 250, 251, NO_CALL_DETAIL);
    host_event(CATEGORY_RANGE, "own", 400, 480);
    int64_t own = call("cudaMalloc", 450, 451, NO_CALL_DETAIL);
    scene.process = writer_process(scene.writer, &NO_PROCESS);
    int64_t stranger = call("cudaMalloc", 250, 251, NO_CALL_DETAIL);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        expect_range(ids[i], names[i], false);
    for (size_t i = COUNT_OF(starts); i-- > 0;)
        expect_range(ids[i], names[i], false);
    expect_range(borrowed, "inner", true);
    expect_range(own, "own", false);
    expect_range(stranger, "", false);
}

static int64_t pick_number(uint64_t *seed)
{
    static const int64_t NUMBERS[] = {UNKNOWN, UNKNOWN, 0, 1, 2, 3, 5, A, 700, -1, INT64_MAX};
    return NUMBERS[test_random(seed, COUNT_OF(NUMBERS))];
}

static int64_t add_nonsense(uint64_t *seed)
{
    static const char *const NAMES[] = {"cudaMemcpy",
                                        "cudaMemcpyAsync",
                                        "cudaMemset",
                                        "cudaLaunchKernel",
                                        "cudaGraphLaunch",
                                        "cudaFree",
                                        "cudaStreamSynchronize",
                                        "cudaEventSynchronize",
                                        "cudaDeviceSynchronize",
                                        "cudaEventRecord",
                                        "cudaStreamWaitEvent",
                                        "cudaEventQuery",
                                        "cudaStreamBeginCapture",
                                        "cuModuleLoad"};
    int64_t start = test_random(seed, 20) ? test_random(seed, 100000) : NEVER;
    int64_t end = test_random(seed, 20) && start != NEVER
                      ? start + test_random(seed, 2) * test_random(seed, 20000)
                      : NEVER;
    scene.thread = test_random(seed, 3);
    enum category category = test_random(seed, CATEGORY_COUNT);
    if (CATEGORY_BIT(category) & CATEGORIES_CALL)
        return call(NAMES[test_random(seed, COUNT_OF(NAMES))], start, end,
                    ARGUMENTS(d.result = pick_number(seed), d.stream = pick_number(seed),
                              d.event = pick_number(seed), d.bytes = pick_number(seed),
                              d.captured = pick_number(seed), d.kernel = pick_number(seed),
                              d.direction = pick_number(seed), d.stack = pick_number(seed),
                              d.graph_node = pick_number(seed)));
    if (CATEGORY_BIT(category) & CATEGORIES_OP)
        return op(category, "k", A + test_random(seed, 2), start, end,
                  RECORD(d.bytes = pick_number(seed), d.direction = pick_number(seed),
                         d.source_kind = pick_number(seed), d.destination_kind = pick_number(seed),
                         d.migration = test_random(seed, 9) ? UNKNOWN : pick_number(seed)));
    return host_event(category, "%s %n", start, end);
}

static void test_nonsense_still_adds_up(void **state)
{
    for (uint64_t round = 1; round <= 20; round++) {
        uint64_t seed = round;
        int64_t ids[200];
        begin(round % 2 ? "cutline" : "nsys");
        for (size_t i = 0; i < COUNT_OF(ids); i++)
            ids[i] = add_nonsense(&seed);
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            struct event event = event_of(ids[i]), partners[2];
            if (event_is(&event, CATEGORIES_CALL))
                waited_for(ids[i]);
            assert_contains(caption(ids[i]), "| seen: ");
            assert_lacks(caption(ids[i]), "(null)");
            assert_in_range(caption_partners(scene.explainer, &event, partners, 2), 0, 2);
        }
        vec_each (one, &findings()->list)
            assert_true(one->lost_ns >= 0 && event_of(one->example).id);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_small_upload_that_returned_early),
        cmocka_unit_test(test_the_trace_overrules_the_rule),
        cmocka_unit_test(test_an_inferred_wait_is_not_claimed_as_seen),
        cmocka_unit_test(test_work_without_a_call),
        cmocka_unit_test(test_page_faults_show_in_the_kernel_and_its_wait),
        cmocka_unit_test(test_a_stall_behind_another_threads_call),
        cmocka_unit_test(test_ranges_marks_operators_and_overheads),
        cmocka_unit_test(test_the_users_line_is_named),
        cmocka_unit_test(test_a_tiny_copy_is_not_blamed_for_the_queue_ahead_of_it),
        cmocka_unit_test(test_a_sync_that_came_after_its_work),
        cmocka_unit_test(test_a_slow_first_launch),
        cmocka_unit_test(test_lambdas_and_bare_addresses_as_sites),
        cmocka_unit_test(test_the_innermost_range),
        cmocka_unit_test(test_nonsense_still_adds_up),
    };
    return cmocka_run_group_tests(tests, NULL, finish);
}
