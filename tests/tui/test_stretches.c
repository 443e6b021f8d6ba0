/* Idle gaps and sampled stacks: what is drawn, what can be selected, and what the pane then says. */
#include "tui/samples.h"
#include "tui/state/stretches.h"
#include "tui/timeline/idle.h"

#include <string.h>

static int64_t picked_ns(const struct viewer *viewer)
{
    return viewer->place.picked.end_ns - viewer->place.picked.start_ns;
}

static void a_gap_is_drawn_and_can_be_selected(void **state)
{
    struct viewer *viewer = sample_view(sample_job(), 100, 24, UNICODE);
    assert_contains(screen_of(viewer), "·· idle 700 µs ··");
    press(viewer, "0I");
    assert_int_equal(picked_ns(viewer), 5700 * US);
    assert_contains(screen_of(viewer), "GPU idle  5.7 ms");
    press(viewer, "f<Right>");
    assert_int_equal(picked_ns(viewer), 700 * US);
    int64_t end_ns = viewer->place.picked.end_ns;
    press(viewer, "<Enter>");
    assert_int_equal(viewer->place.selected.start_ns, end_ns);
    press(viewer, "u<Left>");
    assert_int_equal(picked_ns(viewer), 5700 * US);
    press(viewer, "<Esc>");
    assert_int_equal(picked_ns(viewer), 0);
    close_view(viewer);
}

static void a_wide_bar_of_few_samples_says_how_many(void **state)
{
    struct viewer *viewer = sample_view(sample_sampled_job(), 200, 30, UNICODE);
    assert_contains(screen_of(viewer), "(4 samples)");
    assert_contains(screen_of(viewer), "(3 samples)");
    press(viewer, "0");
    assert_null(strstr(screen_of(viewer), "samples)"));
    close_view(viewer);
}

static void check_against_fresh_frames(struct viewer *viewer)
{
    for (const char *key = "saaadddwaaaaaaaaaddzddaaazssddaaa"; *key; key++) {
        views_input(viewer, (struct input){.key = (uint32_t)*key});
        char *remembered = xstrdup(screen_of(viewer));
        struct kept_rows kept = {0};
        SWAP(kept, viewer->kept_rows);
        assert_string_equal(screen_of(viewer), remembered);
        SWAP(kept, viewer->kept_rows);
        kept_rows_free(&kept);
        free(remembered);
    }
    close_view(viewer);
}

static void what_earlier_frames_found_changes_no_later_one(void **state)
{
    struct viewer *viewer = sample_view(sample_job(), 100, 24, UNICODE);
    viewer->tree.nodes.items[tree_find_track(&viewer->tree, trace_stream_track(viewer->trace, 1, 7)->id)]
        .hidden = true;
    check_against_fresh_frames(viewer);
    check_against_fresh_frames(sample_view(sample_job(), 133, 40, UNICODE));
    check_against_fresh_frames(sample_view(sample_ranks(5), 100, 24, UNICODE));
    check_against_fresh_frames(sample_view(sample_processes(12, 5), 100, 24, UNICODE));
}

struct gap_check {
    struct viewer *viewer;
    int64_t least_ns, at_ns, count;
};

static bool check_gap(void *context, const struct idle_gap *gap)
{
    struct gap_check *check = context;
    struct viewer *viewer = check->viewer;
    struct interval found;
    if (gap->end_ns - gap->start_ns < check->least_ns ||
        trace_track(viewer->trace, gap->next.id ? gap->next.track : gap->before.track)->device ||
        !gap->before.id || !gap->next.id)
        return true;
    int gpu = viewer->tree.nodes.items[tree_find_track(&viewer->tree, gap->next.track)].parent;
    assert_true(
        idle_next(viewer->trace, &viewer->tree, gpu, check->at_ns, TIME_LIMIT_NS, check->least_ns, &found));
    assert_memory_equal(&found, (&(struct interval){gap->start_ns, gap->end_ns}), sizeof found);
    assert_true(
        idle_next(viewer->trace, &viewer->tree, gpu, gap->end_ns, -TIME_LIMIT_NS, check->least_ns, &found));
    assert_int_equal(found.start_ns, gap->start_ns);
    check->at_ns = gap->end_ns;
    check->count++;
    return true;
}

/* Two processes share GPU 0, and one of them has another. */
static void the_quick_search_finds_the_gaps_that_the_reports_count(void **state)
{
    struct scene scene;
    uint64_t seed = 11;
    sample_begin(&scene, false);
    scene_stream(&scene, 3, STREAM_NON_BLOCKING, 1);
    for (int i = 0; i < 600; i++) {
        if (i == 300)
            sample_process(&scene, 101);
        int64_t ns = test_random(&seed, 20000) * US;
        scene_kernel(&scene, "work", 1 + test_random(&seed, 3), ns - 10 * US, ns,
                     ns + (1 + test_random(&seed, 60)) * US);
    }
    struct viewer *viewer = sample_view(sample_finish(&scene), 100, 24, UNICODE);
    for (int64_t least_ns = US; least_ns < 100 * US; least_ns *= 3) {
        struct gap_check check = {viewer, least_ns, .at_ns = -MS};
        gaps_each(viewer->trace, false, -MS, 30 * MS, check_gap, &check);
        assert_true(check.count > 5);
    }
    close_view(viewer);
}

static void time_that_may_hold_lost_work_is_not_called_idle(void **state)
{
    struct scene scene;
    sample_begin(&scene, false);
    scene_kernel(&scene, "first", 7, 0, 10 * US, 20 * US);
    scene_kernel(&scene, "second", 7, 900 * US, 920 * US, 930 * US);
    scene_notice(&scene, NOTICE_DROPPED);
    struct viewer *viewer = sample_view(sample_finish(&scene), 100, 24, UNICODE);
    assert_contains(screen_of(viewer), " idle or lost 900 µs ");
    close_view(viewer);
}

static void time_between_windows_is_not_called_idle(void **state)
{
    struct viewer *viewer = sample_view(sample_windows(), 100, 24, UNICODE);
    press(viewer, "0");
    assert_contains(screen_of(viewer), "╌ not recorded 90.2 ms ╌");
    press(viewer, "j");
    assert_contains(screen_of(viewer), "Not recorded: these 90.2 ms");
    press(viewer, "<Esc>I");
    assert_true(picked_ns(viewer) < MS);
    close_view(viewer);
}

static void a_bar_of_stacks_says_how_many_samples_it_rests_on(void **state)
{
    struct viewer *viewer = sample_view(sample_sampled_job(), 160, 30, UNICODE);
    assert_contains(screen_of(viewer), "(train.py:12 decode");
    assert_contains(screen_of(viewer), "(train.py:32 gil ~~");
    press(viewer, "<Up><Home>");
    assert_int_equal(viewer->place.picked.start_ns, 31010 * US);
    assert_contains(screen_of(viewer), "running decode at train.py:12  about 400 µs");
    assert_contains(screen_of(viewer), "an estimate from 4 samples");
    press(viewer, "<Right>");
    assert_contains(screen_of(viewer), "waiting for the GIL in step at train.py:32  about 290 µs");
    assert_contains(screen_of(viewer), "Thread 101 held the GIL.");
    press(viewer, "<End><Left>");
    assert_int_equal(picked_ns(viewer), 400 * US);
    close_view(viewer);
}

/* The outermost frame lasts from the first step to the pause in the seventh. */
static void a_frame_is_one_bar_across_all_that_it_calls(void **state)
{
    struct viewer *viewer = sample_view(sample_sampled_job(), 160, 30, UNICODE);
    press(viewer, "<Up><Space><Down><Home>");
    assert_int_equal(picked_ns(viewer), 7 * 1700 * US);
    assert_contains(screen_of(viewer), "<module> at train.py:40  about 11.9 ms");
    assert_contains(screen_of(viewer), "an estimate from 119 samples");
    assert_contains(screen_of(viewer), "running decode at train.py:12: 2.8 ms (28 samples)");
    close_view(viewer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gap_is_drawn_and_can_be_selected),
        cmocka_unit_test(time_between_windows_is_not_called_idle),
        cmocka_unit_test(a_wide_bar_of_few_samples_says_how_many),
        cmocka_unit_test(what_earlier_frames_found_changes_no_later_one),
        cmocka_unit_test(the_quick_search_finds_the_gaps_that_the_reports_count),
        cmocka_unit_test(time_that_may_hold_lost_work_is_not_called_idle),
        cmocka_unit_test(a_bar_of_stacks_says_how_many_samples_it_rests_on),
        cmocka_unit_test(a_frame_is_one_bar_across_all_that_it_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
