/* A job of ranks: their lines, their order, and a collective across them. */
#include "tui/samples.h"
#include "tui/state/layout.h"

#include <string.h>

static const char *label_of_row(const struct viewer *viewer, size_t index)
{
    for (size_t i = 0; i < viewer->rows.list.count; i++)
        if (viewer->rows.list.items[i].kind != ROW_GAP && !index--)
            return viewer_node(viewer, &viewer->rows.list.items[i])->label;
    return "";
}

static void each_rank_has_one_line_and_the_late_one_is_first(void **state)
{
    struct viewer *viewer = sample_view(sample_ranks(40), 80, 24, UNICODE);
    assert_int_equal(viewer->rows.list.count, 40);
    assert_string_equal(label_of_row(viewer, 0), "rank 38");
    assert_string_equal(label_of_row(viewer, 1), "rank 0");
    assert_string_equal(label_of_row(viewer, 39), "rank 39");
    assert_contains(screen_of(viewer), "+3.0 ms");
    assert_contains(screen_of(viewer), "is 3.0 ms behind the median rank in an average step, and waits 0 ns");
    press(viewer, "grank 30<Enter><Space>");
    assert_string_equal(viewer_node(viewer, viewer_cursor(viewer))->label, "rank 30");
    assert_contains(screen_of(viewer), "CUDA API");
    close_view(viewer);
}

static void the_late_rank_says_what_its_host_did_and_keeps_its_idle_time(void **state)
{
    struct viewer *viewer = sample_view(sample_ranks(40), 160, 24, UNICODE);
    const char *line = strstr(screen_of(viewer), "▸rank 38"),
               *note = strstr(line, " host: sleeping in load at train.py:9 ");
    assert_true(note && note < strchr(line, '\n'));
    assert_true(strstr(line, " idle 3.5 ms ") < note);
    assert_contains(line, " idle 3.5 ms ");
    close_view(viewer);
}

static void a_closed_group_names_the_collective_among_all_its_work_without_times(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    scene_kernel(&scene, "forward", 7, 0, 10 * US, 20 * US);
    scene_kernel(&scene, "update", 7, 30 * US, 0, 0)->event.untimed = true;
    scene_kernel(&scene, "ncclDevKernel_AllReduce", 9, 40 * US, 0, 0)->event.untimed = true;
    scene_call(&scene, "cudaDeviceSynchronize", 50 * US, MS);
    struct viewer *viewer = sample_view(sample_finish(&scene), 120, 24, UNICODE);
    press(viewer, "0");
    viewer->tree.nodes.items[tree_find(&viewer->tree, "g1.0")].collapsed = true;
    layout_update(viewer);
    assert_contains(screen_of(viewer), "? ncclDevKernel_AllReduce and 1 more: no times");
    close_view(viewer);
}

static int count_paper(const struct viewer *viewer, const struct canvas *canvas, int row, enum colour paper)
{
    int count = 0;
    for (int x = viewer->layout.timeline.x; x < canvas->width; x++)
        count += canvas_at(canvas, x, layout_row_y(viewer, row))->style.paper == paper;
    return count;
}

static void a_selected_collective_is_lit_on_every_rank_with_its_wait(void **state)
{
    struct viewer *viewer = sample_view(sample_ranks(11), 121, 24, COLOURED);
    struct canvas canvas = {0};
    press(viewer, "s/nccl<Enter><Esc>n");
    for (size_t i = 0; i < viewer->tree.nodes.count; i++)
        viewer->tree.nodes.items[i].collapsed |= viewer->tree.nodes.items[i].kind == NODE_PROCESS;
    layout_update(viewer);
    views_draw(viewer, &canvas);
    assert_int_equal(viewer->ranks.peers.count, 11);
    int64_t columns = 3 * MS / viewer->axis.window.cell_ns, end_ns = viewer->place.selected.end_ns;
    for (int row = 0; row < 11; row++) {
        bool has_waited = row > 0 && row != viewer->layout.cursor; /* the selection has its own colour */
        assert_in_range(count_paper(viewer, &canvas, row, COLOUR_BLOCKED), has_waited ? columns - 2 : 0,
                        has_waited ? columns + 2 : 0);
        assert_true(count_paper(viewer, &canvas, row, COLOUR_MUTED) > 0);
    }
    press(viewer, "<Down><Down><Up>");
    assert_int_equal(viewer->place.selected.end_ns, end_ns);
    canvas_free(&canvas);
    close_view(viewer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rank_has_one_line_and_the_late_one_is_first),
        cmocka_unit_test(the_late_rank_says_what_its_host_did_and_keeps_its_idle_time),
        cmocka_unit_test(a_closed_group_names_the_collective_among_all_its_work_without_times),
        cmocka_unit_test(a_selected_collective_is_lit_on_every_rank_with_its_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
