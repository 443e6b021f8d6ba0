/* What the viewer says about a selection, a damaged run and a live one. */
#include "db/source_stamp.h"
#include "explain/captions/caption.h"
#include "tui/scene.h"

#include <string.h>

static void the_pane_holds_the_whole_caption(void **state)
{
    struct viewer *viewer = scene_view(scene_step(), 140, 40, UNICODE);
    struct caption caption = {0};
    scene_press(viewer, "/StreamSync<Enter>y");
    caption_of(viewer->explainer, &viewer->place.selected, &caption);
    assert_contains(scene_screen(viewer), caption.headline);
    assert_contains(scene_screen(viewer), caption.verdict);
    assert_true(caption.lines.count >= 2);
    vec_each (line, &caption.lines) {
        assert_contains(scene_screen(viewer), claim_name(line->claim));
        assert_contains(buffer_text(&viewer->clipboard), line->text);
    }
    caption_free(&caption);
    scene_close(viewer);
}

static void details_give_the_name_the_shape_and_the_namesakes(void **state)
{
    struct viewer *viewer = scene_view(scene_step(), 100, 40, UNICODE);
    scene_press(viewer, "/produce<Enter>i");
    assert_contains(scene_screen(viewer), "void produce<float>(float*)");
    assert_contains(scene_screen(viewer), "grid 4×1×1, block 128×1×1, 32 registers");
    scene_press(viewer, "<Esc>/tiny<Enter>nni");
    assert_contains(scene_screen(viewer), "of 6, 3 took longer and 2 less");
    scene_press(viewer, "<Esc>/HtoD<Enter>i");
    assert_contains(scene_screen(viewer), "1,048,576 bytes, 26.2 GB/s, from pinned, to device");
    scene_close(viewer);
}

static void the_pane_counts_fewer_namesakes_and_says_so(void **state)
{
    struct viewer *viewer = scene_view(scene_crowd(1, 500), 200, 50, UNICODE);
    scene_press(viewer, "/work<Enter>");
    assert_contains(scene_screen(viewer), "of the nearest 400, ");
    scene_press(viewer, "i");
    assert_contains(scene_screen(viewer), "of 500, ");
    scene_close(viewer);
}

static void details_give_the_stack_and_its_source_line(void **state)
{
    static const char source[] = "import torch\nprint(loss.item())\n";
    struct scene scene = scene_begin(WRITER_BULK);
    struct frame frames[] = {{.language = "native",
                              .function = "cudaStreamSynchronize",
                              .module = "libcudart.so",
                              .line = UNKNOWN,
                              .offset = 16},
                             {.language = "python",
                              .function = "step",
                              .file = test_file("train.py", source, strlen(source)),
                              .line = 2,
                              .offset = UNKNOWN}};
    struct call_detail detail = NO_CALL_DETAIL;
    source_stamp_write(scene.writer, frames[1].file, INT64_MAX);
    detail.stack = writer_stack(scene.writer, frames, COUNT_OF(frames));
    scene_call(&scene, "cudaStreamSynchronize", 0, 100 * US, &detail);
    struct viewer *viewer = scene_view(scene_finish(&scene), 120, 40, UNICODE);
    scene_press(viewer, "l");
    assert_contains(scene_screen(viewer), "train.py:2 in step");
    assert_contains(scene_screen(viewer), "print(loss.item())");
    assert_lacks(scene_screen(viewer), "libcudart.so");
    scene_press(viewer, "i");
    assert_contains(scene_screen(viewer), "libcudart.so");
    scene_close(viewer);
}

static void enter_on_a_finding_zooms_to_its_example(void **state)
{
    struct viewer *viewer = scene_view(scene_step(), 140, 30, UNICODE);
    scene_press(viewer, "<Shift-Tab><Down>");
    const struct findings *findings = shown_findings(viewer);
    assert_true(findings->list.count >= 2);
    assert_contains(scene_screen(viewer), findings->list.items[0].title);
    scene_press(viewer, "y");
    assert_contains(buffer_text(&viewer->clipboard), findings->list.items[1].remedy);
    scene_press(viewer, "<Enter>");
    assert_int_equal(viewer->view, VIEW_TIMELINE);
    assert_int_equal(viewer->place.selected.id, findings->list.items[1].example);
    assert_true(axis_shows(&viewer->axis, viewer->place.selected.start_ns, viewer->place.selected.end_ns));
    scene_close(viewer);
}

static void a_graph_launch_fans_out_and_enter_finds_a_captured_call(void **state)
{
    struct scene scene = scene_begin(WRITER_BULK);
    struct call_detail captured = NO_CALL_DETAIL;
    struct op_detail node = NO_OP_DETAIL;
    captured.captured = 1;
    captured.stream = 1;
    captured.graph_node = node.graph_node = 41;
    int64_t call = scene_call(&scene, "cudaLaunchKernel", 0, 5 * US, &captured);
    writer_graph_node(scene.writer,
                      &(struct graph_node){scene.process, 41, 1, 0, UNKNOWN, scene.correlation, UNKNOWN});
    scene_call(&scene, "cudaGraphLaunch", 20 * US, 40 * US, NULL);
    int64_t run = scene_op(&scene, 1, CATEGORY_KERNEL, "first", 50 * US, 60 * US, &node);
    scene_op(&scene, 2, CATEGORY_KERNEL, "second", 70 * US, 80 * US, NULL);
    scene_op(&scene, 3, CATEGORY_KERNEL, "third", 90 * US, 100 * US, NULL);
    struct viewer *viewer = scene_view(scene_finish(&scene), 60, 24, UNICODE);
    scene_press(viewer, "/GraphLaunch<Enter><Esc>f");
    assert_contains(scene_screen(viewer), "└────┬───────┬───────┐");
    scene_press(viewer, "<Home><Enter>");
    assert_int_equal(viewer->place.selected.id, run);
    assert_contains(scene_screen(viewer), "That call only made a graph node.");
    scene_press(viewer, "<Enter>");
    assert_int_equal(viewer->place.selected.id, call);
    assert_contains(scene_screen(viewer), "This call made the graph node");
    scene_close(viewer);
}

static void a_hung_trace_opens_on_the_blocked_call(void **state)
{
    struct scene scene = scene_begin(WRITER_BULK);
    scene_launch(&scene, 1, "done", 0, 10 * US, 20 * US);
    scene_launch(&scene, 1, "spin", 4000 * US, 1, 0);
    int64_t blocked = scene_call(&scene, "cudaDeviceSynchronize", 5000 * US, UNKNOWN, NULL);
    writer_notice(scene.writer,
                  &(struct notice){NOTICE_INCOMPLETE, UNKNOWN, UNKNOWN, "The program was killed."});
    struct viewer *viewer = scene_view(scene_finish(&scene), 100, 30, UNICODE);
    assert_int_equal(viewer->place.selected.id, blocked);
    assert_contains(scene_screen(viewer), "{cudaDeviceSynchronize");
    assert_contains(scene_screen(viewer), "? spin: no times");
    assert_contains(scene_screen(viewer), "2 warnings");
    scene_press(viewer, "<Esc>");
    assert_contains(scene_screen(viewer), "The program was killed.");
    assert_contains(scene_screen(viewer),
                    "main entered cudaDeviceSynchronize at 5.000 ms and has not returned");
    scene_close(viewer);
}

static void a_gpu_that_was_not_traced_does_not_look_idle(void **state)
{
    struct scene scene = scene_begin(WRITER_BULK);
    scene_call(&scene, "cudaLaunchKernel", 0, 5 * US, NULL);
    writer_notice(scene.writer, &(struct notice){NOTICE_GPU_NOT_TRACED, UNKNOWN, UNKNOWN, "No GPU rows."});
    struct viewer *viewer = scene_view(scene_finish(&scene), 80, 24, UNICODE);
    assert_contains(scene_screen(viewer), "CUDA HW    not traced");
    scene_close(viewer);
}

static void a_live_trace_is_followed_until_paused(void **state)
{
    struct error error;
    struct scene scene = scene_begin(WRITER_LIVE);
    assert_true(writer_commit(scene.writer, &error));
    struct viewer *viewer = scene_view(scene_open(&scene), 100, 30, UNICODE);
    assert_contains(scene_screen(viewer), "Waiting for the first CUDA call");
    assert_false(viewer_refresh(viewer));

    scene_launch(&scene, 1, "first", 0, 10 * US, 90 * US);
    assert_true(writer_commit(scene.writer, &error) && viewer_refresh(viewer));
    assert_contains(scene_screen(viewer), "█first");
    assert_contains(scene_screen(viewer), "● live");

    scene_press(viewer, "F");
    scene_launch(&scene, 2, "second", 100 * US, 110 * US, 190 * US);
    assert_true(writer_commit(scene.writer, &error));
    assert_false(viewer_refresh(viewer));
    assert_contains(scene_screen(viewer), "paused");
    scene_press(viewer, "F");
    assert_true(viewer_refresh(viewer));
    assert_contains(scene_screen(viewer), "█first");
    assert_contains(scene_screen(viewer), "█second");

    scene_press(viewer, "w"); /* from here on the scale stays, and the window moves */
    scene_launch(&scene, 1, "third", 900 * US, 910 * US, 990 * US);
    assert_true(writer_commit(scene.writer, &error) && viewer_refresh(viewer));
    assert_lacks(scene_screen(viewer), "█second");
    assert_contains(scene_screen(viewer), "█third");

    assert_true(writer_finish(scene.writer, &error) && viewer_refresh(viewer));
    assert_contains(scene_screen(viewer), "The recording has ended.");
    scene_close(viewer);
}

static bool report(void *context, const char *what, int64_t done, int64_t total)
{
    return *(bool *)context;
}

static void cancelled_work_can_be_tried_again(void **state)
{
    struct scene scene = scene_begin(WRITER_BULK);
    for (int64_t i = 0; i < 70000; i++)
        scene_launch(&scene, 1, "many", i * 10 * US, (i * 10 + 8) * US, (i * 10 + 9) * US);
    struct viewer *viewer = scene_view(scene_finish(&scene), 100, 30, UNICODE);
    bool goes_on = false;
    viewer->progress = &(struct progress){report, &goes_on};
    scene_press(viewer, "c");
    assert_false(viewer->critical.shown);
    assert_contains(scene_screen(viewer), "Cancelled.");
    scene_press(viewer, "<Tab><Tab>");
    assert_contains(scene_screen(viewer), "Cancelled.");
    assert_lacks(scene_screen(viewer), "There are no");
    goes_on = true;
    scene_press(viewer, "<Enter>");
    assert_contains(scene_screen(viewer), "70,000");
    scene_close(viewer);
}

static void enter_on_a_finding_of_idle_time_shows_the_whole_gap(void **state)
{
    static const struct {
        const char *cause;
        int64_t period_us, gap_us;
        const char *message;
    } cases[] = {{"launch_bound", 300, 350, "idle for 350 µs before"},
                 {"idle_gap", 5000, 6000, "idle for 6.0 ms before"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct scene scene = scene_begin(WRITER_BULK);
        int64_t last_ns = 0, period_ns = cases[i].period_us * US;
        for (int64_t at_ns = 0; at_ns < 200 * period_ns; at_ns += period_ns) {
            scene_launch(&scene, 1, "longer", at_ns, at_ns + 6 * US, at_ns + 56 * US);
            scene_launch(&scene, 2, "later", at_ns + 10 * US, at_ns + 16 * US, at_ns + 20 * US);
            last_ns = at_ns;
        }
        int64_t idle_from_ns = last_ns + 56 * US, idle_to_ns = idle_from_ns + cases[i].gap_us * US;
        scene_launch(&scene, 2, "awaited", idle_to_ns - 6 * US, idle_to_ns, idle_to_ns + 5 * US);
        struct viewer *viewer = scene_view(scene_finish(&scene), 80, 24, UNICODE);
        scene_press(viewer, "<Shift-Tab>");
        assert_string_equal(shown_findings(viewer)->list.items[0].cause, cases[i].cause);
        scene_press(viewer, "<Enter>");
        assert_int_equal(viewer->place.selected.end_ns, idle_to_ns);
        assert_in_range(viewer->axis.window.start_ns, idle_from_ns - period_ns, idle_from_ns - 1);
        assert_in_range(viewer->axis.end_ns, idle_to_ns + 1, idle_to_ns + period_ns);
        assert_contains(scene_screen(viewer), cases[i].message);
        scene_close(viewer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pane_holds_the_whole_caption),
        cmocka_unit_test(details_give_the_name_the_shape_and_the_namesakes),
        cmocka_unit_test(the_pane_counts_fewer_namesakes_and_says_so),
        cmocka_unit_test(details_give_the_stack_and_its_source_line),
        cmocka_unit_test(enter_on_a_finding_zooms_to_its_example),
        cmocka_unit_test(a_graph_launch_fans_out_and_enter_finds_a_captured_call),
        cmocka_unit_test(a_hung_trace_opens_on_the_blocked_call),
        cmocka_unit_test(a_gpu_that_was_not_traced_does_not_look_idle),
        cmocka_unit_test(a_live_trace_is_followed_until_paused),
        cmocka_unit_test(cancelled_work_can_be_tried_again),
        cmocka_unit_test(enter_on_a_finding_of_idle_time_shows_the_whole_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
