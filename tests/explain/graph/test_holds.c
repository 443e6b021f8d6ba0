/* What held an operation, in scenes with decoys, hidden causes and missing facts. */
#include "questions.h"
#include "support/test.h"

#include <string.h>

static struct scene scene;

static int end_scene(void **state)
{
    scene_end(&scene);
    return 0;
}

#define assert_holder(name, wanted) assert_string_equal(scene_holder(&scene, name), wanted)

static void test_a_late_start_stays_unexplained(void **state)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "decoy", 2, 0, 6 * US, 2 * MS - US);
    scene_kernel(&scene, "late", 1, 10 * US, 2 * MS, 3 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("decoy", "launch cudaLaunchKernel guaranteed");
    assert_holder("late", "unknown");
    assert_contains(scene_caption(&scene, "late"), "started 2.0 ms late, unexplained");
    assert_null(scene_finding(&scene, "shared_channel"));
}

static void test_a_wait_binds_to_the_recording_current_at_its_call(void **state)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "cause", 1, 0, 6 * US, 2 * MS - 3 * US);
    scene_command(&scene, "cudaEventRecord", 10 * US, 1, 77);
    scene_command(&scene, "cudaStreamWaitEvent", 12 * US, 3, 77);
    scene_kernel(&scene, "decoy", 2, 14 * US, 20 * US, 2 * MS - US);
    scene_command(&scene, "cudaEventRecord", 20 * US, 2, 77);
    scene_kernel(&scene, "held", 3, 22 * US, 2 * MS, 3 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("held", "event cause guaranteed");
    assert_contains(scene_caption(&scene, "held"), "It started 3.0 µs after cause ended in stream 1.");
}

static void test_a_captured_wait_orders_nothing(void **state)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "decoy", 1, 0, 6 * US, 2 * MS - US);
    scene_command(&scene, "cudaEventRecord", 10 * US, 1, 77);
    scene_command(&scene, "cudaStreamWaitEvent", 12 * US, 2, 77)->call.captured = 1;
    scene_kernel(&scene, "late", 2, 22 * US, 2 * MS, 3 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("late", "unknown");
}

static void test_an_unnamed_recording_makes_a_wait_a_guess(void **state)
{
    scene_begin(&scene, "nsys");
    scene_kernel(&scene, "old", 1, 0, 6 * US, 2 * MS - 30 * US);
    scene_command(&scene, "cudaEventRecord", 10 * US, 1, 77);
    scene_kernel(&scene, "cause", 2, 14 * US, 20 * US, 2 * MS - 2 * US);
    scene_command(&scene, "cudaEventRecord", 20 * US, UNKNOWN, UNKNOWN);
    scene_command(&scene, "cudaStreamWaitEvent", 22 * US, 3, 77);
    scene_kernel(&scene, "held", 3, 24 * US, 2 * MS, 3 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("held", "event cause inferred");
}

static void test_work_queued_after_a_lost_wait_is_not_blamed(void **state)
{
    scene_begin(&scene, "kineto");
    scene_command(&scene, "cudaStreamWaitEvent", 0, UNKNOWN, UNKNOWN);
    scene_kernel(&scene, "decoy", 1, 4 * US, 10 * US, 2 * MS - US);
    scene_kernel(&scene, "late", 2, 10 * US, 2 * MS, 3 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("late", "unknown");
    assert_contains(scene_caption(&scene, "late"), "The trace lacks some of what it may have waited for.");
}

static void test_a_lost_wait_may_be_slow_only_after_a_long_delay(void **state)
{
    scene_begin(&scene, "kineto");
    scene_kernel(&scene, "brief", 1, 0, 6 * US, 200 * US);
    scene_kernel(&scene, "long", 2, 5 * US, 11 * US, 20 * MS);
    scene_command(&scene, "cudaStreamWaitEvent", 10 * US, UNKNOWN, UNKNOWN);
    scene_kernel(&scene, "doubtful", 3, 20 * US, 215 * US, 300 * US);
    scene_kernel(&scene, "held", 4, 30 * US, 20 * MS + 15 * US, 21 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("doubtful", "unknown");
    assert_holder("held", "event long inferred");
}

static void test_a_wait_on_memory_is_not_taken_for_none(void **state)
{
    scene_begin(&scene, "cutline");
    scene_command(&scene, "cuStreamWaitValue32", 0, 1, UNKNOWN);
    scene_kernel(&scene, "late", 1, 10 * US, 44 * US, MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("late", "launch cudaLaunchKernel inferred");
}

static void test_loading_code_holds_work_behind_a_running_kernel(void **state)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "running", 1, 0, 6 * US, 20 * MS);
    scene_kernel(&scene, "fresh", 2, MS, 20 * MS + 5 * US, 21 * MS);
    scene_host(&scene, CATEGORY_LOADING, "Lazy function loading", MS + US, MS + 3 * US);
    scene_open_shuffled(&scene, 1);
    assert_holder("fresh", "loading running inferred");
}

static void test_a_stream_that_only_relays_events_hides_nothing(void **state)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "cause", 1, 0, 6 * US, 20 * MS);
    scene_command(&scene, "cudaEventRecord", 10 * US, 1, 77);
    scene_command(&scene, "cudaStreamWaitEvent", 12 * US, 3, 77);
    for (int64_t at_ns = 20 * US; at_ns < 10 * MS; at_ns += 4 * US)
        scene_command(&scene, "cudaEventRecord", at_ns, 2, 78);
    scene_command(&scene, "cudaStreamWaitEvent", 10 * MS, 3, 78);
    scene_kernel(&scene, "held", 3, 11 * MS, 20 * MS + 30 * US, 21 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("held", "event cause guaranteed");
}

static void test_the_legacy_stream_waits_for_one_of_many(void **state)
{
    scene_begin(&scene, "cutline");
    for (int64_t stream = 1; stream < 40; stream++)
        scene_stream(&scene, stream, stream == 1 ? STREAM_LEGACY_DEFAULT : STREAM_BLOCKING, 0);
    scene_kernel(&scene, "first", 20, 0, 6 * US, MS);
    scene_kernel(&scene, "second", 1, 10 * US, MS + US, 2 * MS);
    scene_kernel(&scene, "apart", 50, 20 * US, 26 * US, 3 * MS);
    scene_command(&scene, "cudaEventRecord", 30 * US, 50, 77);
    scene_command(&scene, "cudaStreamWaitEvent", 32 * US, 30, 77);
    scene_kernel(&scene, "third", 1, 40 * US, 3 * MS + US, 4 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("second", "default_stream first guaranteed");
    assert_holder("third", "default_stream apart guaranteed");
}

/* Of a device synchronisation: the streams of its edges, as bits. */
static uint64_t streams_needed(int64_t id)
{
    struct event call = scene_get(&scene, id);
    struct needs needs = {0};
    uint64_t streams = 0;
    needs_of(scene.explainer, &call, &needs);
    vec_each (edge, &needs.edges)
        streams |= UINT64_C(1) << trace_track(scene.trace, edge->from.track)->stream;
    needs_free(&needs);
    return streams;
}

static void test_a_device_synchronisation_needs_every_stream_not_yet_emptied(void **state)
{
    scene_begin(&scene, "cutline");
    for (int64_t stream = 0; stream < 40; stream++)
        scene_kernel(&scene, "early", stream, stream * 10 * US, (stream * 10 + 6) * US,
                     (stream * 10 + 9) * US);
    int64_t first = scene_call(&scene, "cudaDeviceSynchronize", MS, MS + 2 * US)->event.id;
    scene_kernel(&scene, "quick", 3, 2 * MS, 2 * MS + 6 * US, 2 * MS + 9 * US);
    scene_kernel(&scene, "slow", 50, 2 * MS + 10 * US, 2 * MS + 16 * US, 3 * MS);
    int64_t second = scene_call(&scene, "cudaDeviceSynchronize", 2 * MS + 20 * US, 3 * MS + US)->event.id;
    int64_t idle = scene_call(&scene, "cudaDeviceSynchronize", 4 * MS, 4 * MS + US)->event.id;
    assert_int_equal(streams_needed(first), (UINT64_C(1) << 40) - 1);
    assert_int_equal(streams_needed(second), UINT64_C(1) << 50 | 1 << 3);
    assert_int_equal(streams_needed(idle), UINT64_C(1) << 50 | 1 << 3);
}

static void test_a_correlation_beyond_reason_is_none(void **state)
{
    scene_begin(&scene, "cutline");
    scene.correlation = INT64_MAX - 1;
    scene_kernel(&scene, "odd", 1, 0, 6 * US, MS);
    scene_open_shuffled(&scene, 1);
    assert_int_equal(scene_event(&scene, "odd").correlation, 0);
    assert_holder("odd", "unknown");
}

static void test_programmatic_overlap_is_stream_order(void **state)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "primary", 1, 0, 6 * US, 2 * MS);
    scene_call(&scene, "cudaLaunchKernelExC", 10 * US, 14 * US)->call.programmatic = 1;
    scene_op(&scene, "secondary", 1, MS, 3 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("secondary", "stream primary guaranteed");
    assert_contains(scene_caption(&scene, "secondary"), "1.0 ms before primary ended");
}

static void test_a_kernel_launched_beside_another_is_not_called_free(void **state)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "primary", 1, 0, 6 * US, 2 * MS);
    scene_kernel(&scene, "secondary", 1, 10 * US, 15 * US, 3 * MS);
    scene_open_shuffled(&scene, 1);
    const char *caption = scene_caption(&scene, "secondary");
    assert_contains(caption, "started beside primary");
    assert_contains(caption, "may include waiting");
    assert_null(strstr(caption, "Nothing on the GPU held it back"));
}

static void test_racing_threads_follow_the_order_run(void **state)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "second", 1, 0, MS + US, 2 * MS);
    scene.thread = 2;
    scene_kernel(&scene, "first", 1, US, 7 * US, MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("first", "launch cudaLaunchKernel guaranteed");
    assert_holder("second", "stream first guaranteed");
}

static void test_a_blocking_copy_is_held_by_what_it_waited_for(void **state)
{
    scene_begin(&scene, "cutline");
    scene_kernel(&scene, "cause", 1, 0, 6 * US, 2 * MS);
    scene_call(&scene, "cudaMemcpy", 10 * US, 3 * MS);
    scene_op(&scene, "copy", 1, 2 * MS + 2 * US, 3 * MS - 5 * US)->event.category = CATEGORY_DOWNLOAD;
    scene_open_shuffled(&scene, 1);
    assert_holder("copy", "stream cause guaranteed");
}

static void test_skewed_clocks_never_blame_the_launch(void **state)
{
    scene_begin(&scene, "nvprof");
    scene_notice(&scene, NOTICE_CLOCK_SKEW);
    scene_kernel(&scene, "first", 1, 0, 6 * US, MS);
    scene_kernel(&scene, "next", 1, 2 * MS, MS + US, 3 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("first", "unknown");
    assert_holder("next", "stream first guaranteed");
}

/* Stream 1 has a long kernel and a short one; the first kernel of stream 2 starts just after the short one.
 */
static void queue_behind_head(const char *source, int64_t head_channel, int64_t channel)
{
    scene_begin(&scene, source);
    scene_kernel(&scene, "long", 1, 0, 6 * US, 2 * MS)->op.channel = head_channel;
    scene_kernel(&scene, "head", 1, 10 * US, 2 * MS + 2 * US, 3 * MS)->op.channel = head_channel;
    scene_kernel(&scene, "held", 2, 20 * US, 2 * MS + 3 * US, 4 * MS)->op.channel = channel;
}

static void test_a_shared_channel_blocks_until_its_head_starts(void **state)
{
    queue_behind_head("cutline", 5, 5);
    scene_open_shuffled(&scene, 1);
    assert_holder("held", "channel head inferred");
    assert_contains(scene_caption(&scene, "held"), "Raise CUDA_DEVICE_MAX_CONNECTIONS (8 here");
    assert_int_equal(scene_finding(&scene, "shared_channel")->lost_ns, 2 * MS + 2 * US - 24 * US);
}

static void test_another_channel_is_no_cause(void **state)
{
    queue_behind_head("cutline", 5, 6);
    scene_open_shuffled(&scene, 1);
    assert_holder("held", "unknown");
}

static void test_few_streams_without_channel_ids_share_none(void **state)
{
    queue_behind_head("nsys", UNKNOWN, UNKNOWN);
    scene_open_shuffled(&scene, 1);
    assert_holder("held", "unknown");
}

static void test_one_connection_without_channel_ids_is_shared(void **state)
{
    queue_behind_head("nsys", UNKNOWN, UNKNOWN);
    writer_property(scene.writer, 1, PROPERTY_ENV_PREFIX "CUDA_DEVICE_MAX_CONNECTIONS", "1");
    scene_open_shuffled(&scene, 1);
    assert_holder("held", "channel head inferred");
    assert_contains(scene_caption(&scene, "held"), "no channel ids");
}

/* The GPU holds 200 blocks of 1,024 threads. */
static void begin_on_small_gpu(const char *source)
{
    struct device device = NO_DEVICE;
    device.process = 1;
    device.device = 0;
    device.sm_count = 100;
    scene_begin(&scene, source);
    writer_device(scene.writer, &device);
}

static void set_blocks(struct scene_row *kernel, int64_t blocks)
{
    kernel->op.grid_x = blocks;
    kernel->op.block_x = 1024;
}

static void start_during_rival(int64_t blocks, int64_t start_ns)
{
    begin_on_small_gpu("cutline");
    set_blocks(scene_kernel(&scene, "rival", 1, 0, 6 * US, 2 * MS), blocks);
    scene_kernel(&scene, "held", 2, 10 * US, start_ns, 4 * MS);
    scene_open_shuffled(&scene, 1);
}

static void test_a_full_gpu_has_room_in_the_last_wave(void **state)
{
    start_during_rival(2000, 1800 * US);
    assert_holder("held", "resources rival inferred");
    assert_contains(scene_caption(&scene, "held"), "fill it 10.0 times over");
    assert_non_null(scene_finding(&scene, "gpu_full"));
}

static void test_a_full_gpu_does_not_explain_a_start_in_mid_kernel(void **state)
{
    start_during_rival(2000, MS);
    assert_holder("held", "unknown");
}

static void test_four_large_kernels_on_four_streams_take_turns(void **state)
{
    static const char *const names[] = {"a", "b", "c", "d"};
    begin_on_small_gpu("cutline");
    for (int64_t i = 0; i < 4; i++)
        set_blocks(
            scene_kernel(&scene, names[i], 1 + i, i * 10 * US, i * MS + 6 * US, (i + 1) * MS + 40 * US),
            4000);
    scene_open_shuffled(&scene, 1);
    assert_holder("b", "resources a inferred");
    assert_holder("c", "resources b inferred");
    assert_holder("d", "resources c inferred");
    assert_int_equal(scene_finding(&scene, "gpu_full")->count, 3);
}

/* The GPU had room each time that one of the rival's stream ended. */
static void test_a_kernel_that_was_ready_later_did_not_fill_the_gpu_first(void **state)
{
    begin_on_small_gpu("cutline");
    for (int64_t i = 0; i < 9; i++)
        set_blocks(scene_kernel(&scene, "rival", 1, i * 5 * US, i * MS + 6 * US, (i + 1) * MS), 400);
    scene_kernel(&scene, "late", 2, 50 * US, 9 * MS - 100 * US, 10 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("late", "unknown");
}

static void test_a_brief_full_gpu_does_not_explain_a_lost_wait(void **state)
{
    begin_on_small_gpu("kineto");
    set_blocks(scene_kernel(&scene, "rival", 1, 0, 9 * MS - 100 * US, 9 * MS + 10 * US), 400);
    scene_command(&scene, "cudaStreamWaitEvent", 10 * US, UNKNOWN, UNKNOWN);
    scene_kernel(&scene, "late", 2, 20 * US, 9 * MS, 10 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("late", "unknown");
}

static void test_a_half_empty_gpu_is_no_cause(void **state)
{
    start_during_rival(100, 2 * MS + US);
    assert_holder("held", "unknown");
}

static void test_copies_take_turns_on_an_engine(void **state)
{
    scene_begin(&scene, "cutline");
    scene_stream(&scene, 3, STREAM_NON_BLOCKING, 1);
    scene_copy(&scene, "first", 1, 0, 6 * US, 2 * MS);
    scene_copy(&scene, "second", 2, 10 * US, 2 * MS + US, 3 * MS);
    scene_copy(&scene, "elsewhere", 3, 20 * US, 2 * MS + US, 3 * MS);
    scene_copy(&scene, "inline", 4, 30 * US, 2 * MS + US, 3 * MS)->op.channel_type = CHANNEL_COMPUTE;
    scene_open_shuffled(&scene, 1);
    assert_holder("second", "resources first inferred");
    assert_holder("elsewhere", "unknown");
    assert_holder("inline", "unknown");
    assert_int_equal(scene_finding(&scene, "copy_engine_busy")->count, 1);
}

static void test_copies_that_take_turns_are_not_told_to_overlap(void **state)
{
    scene_begin(&scene, "cutline");
    scene_copy(&scene, "first", 1, 0, 6 * US, 20 * MS);
    scene_copy(&scene, "second", 2, 10 * US, 20 * MS + US, 30 * MS);
    scene_open_shuffled(&scene, 1);
    assert_non_null(strstr(scene_finding(&scene, "gpu_bound")->remedy, "in separate streams already"));
}

static void add_node(int64_t node, int64_t graph, int64_t type, int64_t original, int64_t child_graph)
{
    writer_graph_node(scene.writer,
                      &(struct graph_node){1, node, graph, type, original, UNKNOWN, child_graph});
}

static void run_node(const char *name, int64_t original, int64_t stream, int64_t start_ns, int64_t end_ns)
{
    add_node(100 + original, 100, UNKNOWN, original, UNKNOWN);
    scene_op(&scene, name, stream, start_ns, end_ns)->op.graph_node = 100 + original;
}

/* root -> child graph (entry -> exit) -> host node -> last, beside a decoy. */
static void test_edges_pass_through_child_graphs_and_host_nodes(void **state)
{
    static const int64_t types[] = {[2] = 4, [3] = 3}, edges[][2] = {{1, 2}, {2, 3}, {3, 4}, {6, 7}};
    scene_begin(&scene, "cutline");
    for (int64_t node = 1; node <= 7; node++)
        add_node(node, node < 6 ? 10 : 20, node < 4 ? types[node] : 0, UNKNOWN, node == 2 ? 20 : UNKNOWN);
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        writer_graph_edge(scene.writer, &(struct graph_edge){1, edges[i][0], edges[i][1]});
    scene_call(&scene, "cudaGraphLaunch", 0, 4 * US)->call.stream = 1;
    run_node("root", 1, 1, 6 * US, MS);
    run_node("decoy", 5, 2, 6 * US, MS + US);
    run_node("entry", 6, 2, MS + 2 * US, 2 * MS);
    run_node("exit", 7, 3, 2 * MS + US, 3 * MS);
    run_node("last", 4, 1, 4 * MS, 5 * MS);
    scene_open_shuffled(&scene, 1);
    assert_holder("decoy", "launch cudaGraphLaunch guaranteed");
    assert_holder("entry", "graph root guaranteed");
    assert_holder("exit", "graph entry guaranteed");
    assert_holder("last", "host_func cudaGraphLaunch guaranteed");
}

/* root -> left and root -> right, which the driver runs in turn beside a decoy on the same channel. */
static void test_branches_of_a_graph_may_share_a_stream(void **state)
{
    scene_begin(&scene, "cutline");
    for (int64_t node = 1; node <= 4; node++) {
        add_node(node, 10, 0, UNKNOWN, UNKNOWN);
        if (node > 1)
            writer_graph_edge(scene.writer, &(struct graph_edge){1, 1, node});
    }
    scene_call(&scene, "cudaGraphLaunch", 0, 4 * US)->call.stream = 1;
    run_node("root", 1, 1, 6 * US, MS);
    run_node("left", 2, 1, MS + US, 2 * MS);
    run_node("decoy", 3, 2, MS + US, 2 * MS + US);
    run_node("right", 4, 1, 2 * MS + 2 * US, 3 * MS);
    vec_each (row, &scene.rows)
        (*row)->op.channel = 1;
    scene_open_shuffled(&scene, 1);
    assert_holder("right", "stream left inferred");
    assert_contains(scene_caption(&scene, "right"), "the driver ran the two on one stream");
}

static void use_buffer(int64_t offset, int64_t bytes)
{
    writer_buffer_use(scene.writer, &(struct buffer_use){1, 999, scene.correlation, offset, bytes, UNKNOWN});
}

/* An upload to the first 4096 bytes, then `between`, then a kernel in another stream. */
static void share_buffer(const char *between, int64_t kernel_offset, int64_t launch_ns, int64_t start_ns)
{
    scene_begin(&scene, "cutline");
    scene_copy(&scene, "upload", 1, 0, 6 * US, MS);
    use_buffer(0, 4096);
    scene_command(&scene, "cudaEventRecord", 10 * US, 1, 77);
    if (between)
        scene_command(&scene, between, launch_ns - 2 * US, 2, 77);
    scene_kernel(&scene, "reader", 2, launch_ns, start_ns, 5 * MS);
    use_buffer(kernel_offset, UNKNOWN);
    scene_open_shuffled(&scene, 1);
}

static void test_an_overlapping_copy_and_kernel_are_flagged(void **state)
{
    share_buffer(NULL, 1024, 20 * US, 26 * US);
    assert_contains(scene_caption(&scene, "reader"), "may race with upload");
    assert_int_equal(scene_finding(&scene, "unordered_buffer")->count, 1);
}

static void test_an_order_kept_by_luck_is_flagged(void **state)
{
    share_buffer(NULL, 0, 2 * MS, 2 * MS + 6 * US);
    assert_non_null(scene_finding(&scene, "unordered_buffer"));
}

static void test_an_event_orders_a_buffer(void **state)
{
    share_buffer("cudaStreamWaitEvent", 0, 20 * US, MS + 2 * US);
    assert_contains(scene_caption(&scene, "reader"), "It may share data with upload");
    assert_null(scene_finding(&scene, "unordered_buffer"));
}

static void test_the_host_orders_a_buffer(void **state)
{
    share_buffer("cudaEventQuery", 0, 2 * MS, 2 * MS + 6 * US);
    assert_null(scene_finding(&scene, "unordered_buffer"));
}

static void test_another_part_of_a_pool_is_only_mentioned(void **state)
{
    share_buffer(NULL, 4096, 20 * US, 26 * US);
    assert_contains(scene_caption(&scene, "reader"), "only the allocation is the same");
    assert_null(scene_finding(&scene, "unordered_buffer"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_a_late_start_stays_unexplained, end_scene),
        cmocka_unit_test_teardown(test_a_wait_binds_to_the_recording_current_at_its_call, end_scene),
        cmocka_unit_test_teardown(test_a_captured_wait_orders_nothing, end_scene),
        cmocka_unit_test_teardown(test_an_unnamed_recording_makes_a_wait_a_guess, end_scene),
        cmocka_unit_test_teardown(test_work_queued_after_a_lost_wait_is_not_blamed, end_scene),
        cmocka_unit_test_teardown(test_a_wait_on_memory_is_not_taken_for_none, end_scene),
        cmocka_unit_test_teardown(test_a_stream_that_only_relays_events_hides_nothing, end_scene),
        cmocka_unit_test_teardown(test_the_legacy_stream_waits_for_one_of_many, end_scene),
        cmocka_unit_test_teardown(test_a_correlation_beyond_reason_is_none, end_scene),
        cmocka_unit_test_teardown(test_programmatic_overlap_is_stream_order, end_scene),
        cmocka_unit_test_teardown(test_racing_threads_follow_the_order_run, end_scene),
        cmocka_unit_test_teardown(test_a_blocking_copy_is_held_by_what_it_waited_for, end_scene),
        cmocka_unit_test_teardown(test_skewed_clocks_never_blame_the_launch, end_scene),
        cmocka_unit_test_teardown(test_a_shared_channel_blocks_until_its_head_starts, end_scene),
        cmocka_unit_test_teardown(test_another_channel_is_no_cause, end_scene),
        cmocka_unit_test_teardown(test_few_streams_without_channel_ids_share_none, end_scene),
        cmocka_unit_test_teardown(test_one_connection_without_channel_ids_is_shared, end_scene),
        cmocka_unit_test_teardown(test_a_full_gpu_has_room_in_the_last_wave, end_scene),
        cmocka_unit_test_teardown(test_a_full_gpu_does_not_explain_a_start_in_mid_kernel, end_scene),
        cmocka_unit_test_teardown(test_a_half_empty_gpu_is_no_cause, end_scene),
        cmocka_unit_test_teardown(test_a_device_synchronisation_needs_every_stream_not_yet_emptied,
                                  end_scene),
        cmocka_unit_test_teardown(test_loading_code_holds_work_behind_a_running_kernel, end_scene),
        cmocka_unit_test_teardown(test_copies_take_turns_on_an_engine, end_scene),
        cmocka_unit_test_teardown(test_copies_that_take_turns_are_not_told_to_overlap, end_scene),
        cmocka_unit_test_teardown(test_edges_pass_through_child_graphs_and_host_nodes, end_scene),
        cmocka_unit_test_teardown(test_branches_of_a_graph_may_share_a_stream, end_scene),
        cmocka_unit_test_teardown(test_an_overlapping_copy_and_kernel_are_flagged, end_scene),
        cmocka_unit_test_teardown(test_an_order_kept_by_luck_is_flagged, end_scene),
        cmocka_unit_test_teardown(test_an_event_orders_a_buffer, end_scene),
        cmocka_unit_test_teardown(test_the_host_orders_a_buffer, end_scene),
        cmocka_unit_test_teardown(test_another_part_of_a_pool_is_only_mentioned, end_scene),
        cmocka_unit_test_teardown(test_four_large_kernels_on_four_streams_take_turns, end_scene),
        cmocka_unit_test_teardown(test_a_kernel_that_was_ready_later_did_not_fill_the_gpu_first, end_scene),
        cmocka_unit_test_teardown(test_a_brief_full_gpu_does_not_explain_a_lost_wait, end_scene),
        cmocka_unit_test_teardown(test_a_lost_wait_may_be_slow_only_after_a_long_delay, end_scene),
        cmocka_unit_test_teardown(test_a_kernel_launched_beside_another_is_not_called_free, end_scene),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
