/* The viewer's own statements: the status line, the figures of a range, and the lists. */
#include "tui/samples.h"

static void a_move_keeps_its_reason_however_long_the_names(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    scene_kernel(&scene, "first_kernel_with_a_name_that_is_much_longer_than_half_a_line", 1, 0, 10 * US,
                 90 * US);
    scene_kernel(&scene, "second_kernel_with_a_name_that_is_much_longer_than_half_a_line", 1, 20 * US,
                 91 * US, 99 * US);
    struct viewer *viewer = sample_view(sample_finish(&scene), 80, 24, UNICODE);
    press(viewer, "/second<Enter><Esc>[");
    assert_contains(screen_of(viewer), "… follows first_");
    assert_contains(screen_of(viewer), "… in its stream. 1 of 2; } for more.");
    close_view(viewer);
}

static void enter_says_why_a_call_leads_nowhere(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    struct call_detail captured = NO_CALL_DETAIL;
    captured.captured = 1;
    scene_call(&scene, "cudaLaunchKernel", 0, 5 * US)->call = captured;
    scene_kernel(&scene, "spin", 1, 10 * US, NEVER, NEVER);
    struct viewer *viewer = sample_view(sample_finish(&scene), 80, 24, UNICODE);
    press(viewer, "<Home><Enter>");
    assert_contains(screen_of(viewer), "It became a graph node");
    press(viewer, "<End><Enter>");
    assert_contains(screen_of(viewer), "Its GPU work has no times.");
    close_view(viewer);
}

static void busy_and_idle_add_up_to_the_measured_length(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    scene_kernel(&scene, "work", 1, 0, 25 * US, 100 * US);
    struct viewer *viewer = sample_view(sample_finish(&scene), 100, 24, UNICODE);
    press(viewer, "dm");
    assert_int_equal(viewer->measure.end_ns, 100 * US);
    measure_set(viewer, -50 * US, 500 * US);
    assert_contains(screen_of(viewer), "Measured 100 µs");
    assert_contains(screen_of(viewer), "busy 75.0 µs (75.0%), idle 25.0 µs");
    measure_set(viewer, 200 * US, 500 * US);
    press(viewer, "c");
    assert_false(viewer->critical.shown);
    close_view(viewer);
}

static void statistics_say_what_their_example_is_longest_in(void **state)
{
    struct viewer *viewer = sample_view(sample_step(), 80, 24, UNICODE);
    press(viewer, "/tiny<Enter><Tab><Tab><Enter>");
    assert_contains(screen_of(viewer), "This is the longest. n goes to the next match.");
    press(viewer, "<Esc><Tab><Tab>rrrrrr");
    assert_contains(screen_of(viewer), "time from launch to end");
    press(viewer, "<Enter>");
    assert_contains(screen_of(viewer),
                    "This took longest from launch to end. n goes to the next of this name.");
    close_view(viewer);
}

static void a_narrow_screen_keeps_the_hedge_of_a_finding_and_the_way_to_its_remedy(void **state)
{
    struct viewer *viewer = sample_view(sample_step(), 50, 12, UNICODE);
    press(viewer, "<Shift-Tab>");
    struct finding *finding = shown_findings(viewer)->list.items;
    finding->inferred = true;
    assert_contains(screen_of(viewer), "… (likely)");
    assert_contains(screen_of(viewer), "i for more");
    press(viewer, "iy");
    assert_int_equal(viewer->page.key, 'i');
    assert_contains(buffer_text(&viewer->clipboard), finding->text);
    close_view(viewer);
}

static void the_event_list_tells_processes_apart(void **state)
{
    struct viewer *viewer = sample_view(sample_processes(2, 2), 80, 24, UNICODE);
    press(viewer, "<Tab>");
    assert_contains(screen_of(viewer), "pid 100 stream 20");
    assert_contains(screen_of(viewer), "pid 101 stream 20");
    close_view(viewer);
}

static void the_ends_of_a_histogram_differ(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    scene_kernel(&scene, "work", 1, 0, 10 * US, 144 * US + 100);
    scene_kernel(&scene, "work", 1, 200 * US, 210 * US, 344 * US + 300);
    struct viewer *viewer = sample_view(sample_finish(&scene), 100, 40, UNICODE);
    press(viewer, "/work<Enter>i");
    assert_contains(screen_of(viewer), "134.100 µs █");
    assert_contains(screen_of(viewer), "█ 134.300 µs");
    close_view(viewer);
}

static void a_finding_names_the_range_that_its_line_has_no_room_for(void **state)
{
    static const char range[] = "a_range_whose_name_is_too_long_for_the_list";
    struct scene scene;
    sample_begin(&scene, false);
    scene_range(&scene, range, 0, 9000 * US);
    scene_kernel(&scene, "work", 1, 0, 10 * US, 20 * US);
    scene_kernel(&scene, "work", 1, 8000 * US, 8010 * US, 8020 * US);
    struct viewer *viewer = sample_view(sample_finish(&scene), 80, 24, UNICODE);
    press(viewer, "<Shift-Tab>");
    assert_contains(screen_of(viewer), "in range  a_range_whose_name_is_too_long_for_the_list");
    assert_contains(screen_of(viewer), "outside CUDA\n");
    viewer_resize(viewer, 100, 24);
    assert_contains(screen_of(viewer), "outside CUDA  in a_range");
    close_view(viewer);
}

static void enter_hedges_a_capture_that_is_inferred(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    scene_call(&scene, "cudaStreamBeginCapture", 0, 5 * US);
    scene_call(&scene, "cudaLaunchKernel", 10 * US, 15 * US);
    scene_call(&scene, "cudaStreamEndCapture", 20 * US, 25 * US);
    struct viewer *viewer = sample_view(sample_finish(&scene), 80, 24, UNICODE);
    press(viewer, "/Launch<Enter><Enter>");
    assert_contains(screen_of(viewer), "It likely became a graph node.");
    close_view(viewer);
}

static void a_measure_says_whose_gpu_each_line_is_about(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    for (int64_t rank = 0; rank < 2; rank++) {
        struct process process = NO_PROCESS;
        process.pid = 200;
        process.rank = rank;
        process.host = rank ? "left" : "right";
        scene.process = writer_process(scene.writer, &process);
        scene_op(&scene, "work", 1, 0, (rank + 1) * 50 * US);
    }
    struct viewer *viewer = sample_view(sample_finish(&scene), 100, 30, UNICODE);
    press(viewer, "m");
    assert_contains(screen_of(viewer), "rank 0 GPU 0  busy 50.0 µs");
    assert_contains(screen_of(viewer), "rank 1 GPU 0  busy 100 µs");
    close_view(viewer);
}

static void a_launch_names_its_kernel_as_the_bar_does(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    sample_shape(scene_kernel(&scene, "void at::elementwise_kernel<128, at::MulFunctor<float> >(int)", 1, 0,
                              10 * US, 20 * US));
    struct viewer *viewer = sample_view(sample_finish(&scene), 80, 24, UNICODE);
    press(viewer, "<Home>");
    assert_contains(screen_of(viewer), "\n cudaLaunchKernel  MulFunctor ");
    press(viewer, "<Enter>");
    assert_contains(screen_of(viewer), "\n MulFunctor  <<<4, 128>>>");
    close_view(viewer);
}

static void statistics_tell_the_instances_of_a_template_apart(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    scene_kernel(&scene, "void scale<float, 4>(float*)", 1, 0, 10 * US, 20 * US);
    scene_kernel(&scene, "void scale<double, 2>(double*)", 1, 20 * US, 30 * US, 60 * US);
    struct viewer *viewer = sample_view(sample_finish(&scene), 80, 24, UNICODE);
    press(viewer, "<Tab><Tab>");
    assert_contains(screen_of(viewer), "30.0 µs  scale  <double, 2>(double*)");
    assert_contains(screen_of(viewer), "10.0 µs  scale  <float, 4>(float*)");
    close_view(viewer);
}

static void the_first_frame_on_a_terminal_points_to_the_findings(void **state)
{
    struct viewer *viewer = sample_view(sample_step(), 80, 40, UNICODE);
    viewer->shows_hints = true;
    assert_contains(screen_of(viewer), "Shift-Tab lists the findings.");
    press(viewer, "<Shift-Tab>");
    assert_string_equal(VIEWS[viewer->view]->name, "findings");
    close_view(viewer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_move_keeps_its_reason_however_long_the_names),
        cmocka_unit_test(enter_says_why_a_call_leads_nowhere),
        cmocka_unit_test(busy_and_idle_add_up_to_the_measured_length),
        cmocka_unit_test(statistics_say_what_their_example_is_longest_in),
        cmocka_unit_test(a_narrow_screen_keeps_the_hedge_of_a_finding_and_the_way_to_its_remedy),
        cmocka_unit_test(the_event_list_tells_processes_apart),
        cmocka_unit_test(the_ends_of_a_histogram_differ),
        cmocka_unit_test(a_finding_names_the_range_that_its_line_has_no_room_for),
        cmocka_unit_test(enter_hedges_a_capture_that_is_inferred),
        cmocka_unit_test(a_measure_says_whose_gpu_each_line_is_about),
        cmocka_unit_test(a_launch_names_its_kernel_as_the_bar_does),
        cmocka_unit_test(statistics_tell_the_instances_of_a_template_apart),
        cmocka_unit_test(the_first_frame_on_a_terminal_points_to_the_findings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
