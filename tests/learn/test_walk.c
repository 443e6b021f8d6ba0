/* Walks drawn on a canvas: every slide of every lesson, at many sizes and under random keys. */
#include "cli/edges_table.h"
#include "learn/catalogue.h"
#include "learn/walk.h"
#include "support/test.h"
#include "tui/state/layout.h"
#include "tui/state/viewer.h"

#include <stdio.h>
#include <string.h>

struct classroom {
    struct lesson_run run;
    struct walk walk;
    struct viewer *viewer;
    struct canvas canvas;
    struct buffer screen;
};

static void press(struct classroom *room, struct input input)
{
    if (!room->walk.guide.input(&room->walk, room->viewer, input))
        views_input(room->viewer, input);
}

static const char *look_at(struct classroom *room)
{
    walk_draw(&room->walk, room->viewer, &room->canvas);
    buffer_clear(&room->screen);
    canvas_print(&room->canvas, &room->screen);
    return buffer_text(&room->screen);
}

static void complain(const char *format, ...)
{
    fail_msg("%s", format);
}

static void in_every_lesson(void (*visit)(struct classroom *room))
{
    lesson_list lessons = {0};
    setenv("CUTLINE_LESSONS", CUTLINE_SOURCE_DIR "/lessons", true);
    catalogue_read(&lessons, complain);
    assert_true(lessons.count >= 12);
    vec_each (lesson, &lessons) {
        struct classroom room = {.run.lesson = lesson};
        struct error error;
        assert_true(evaluation_make(lesson, lesson->trace, &EDGES_TABLE, &room.run.results, &error));
        struct trace *trace = trace_open(lesson->trace, &error);
        room.viewer = viewer_open(trace, lesson->name, "", 80, 24, (struct look){0});
        walk_begin(&room.walk, &room.run, 0);
        visit(&room);
        walk_end(&room.walk);
        viewer_close(room.viewer);
        trace_close(trace);
        evaluation_free(&room.run.results);
        canvas_free(&room.canvas);
        buffer_free(&room.screen);
    }
    catalogue_free(&lessons);
}

static void expect_marked_lines(const struct slide *slide, const char *screen)
{
    assert_true(slide->excerpt.marked.count > 0);
    vec_each (line, &slide->excerpt.marked) {
        char mark[16];
        snprintf(mark, sizeof mark, " >%3d ", *line + 1);
        assert_contains(screen, mark);
    }
}

static void expect_whole_slides(struct classroom *room)
{
    for (int slide = 0; slide < (int)room->run.lesson->slides.count; slide++) {
        press(room, (struct input){INPUT_ENTER});
        const struct slide *told = &room->run.lesson->slides.items[slide];
        if (room->walk.page == WALK_QUESTION) {
            expect_marked_lines(told, look_at(room));
            press(room,
                  (struct input){told->answer == 1 ? '2' : '1'}); /* a wrong guess has the longer reply */
        }
        const char *screen = look_at(room);
        const struct viewer *viewer = room->viewer;
        const struct event *selected = &viewer->place.selected;
        assert_int_equal(selected->id, room->run.results.slides.items[slide].select);
        assert_true(axis_shows(&viewer->axis, selected->start_ns, selected->end_ns));
        assert_true(layout_row_at(viewer, layout_row_y(viewer, viewer->layout.cursor)) >= 0);
        if (strstr(screen, "↓ more") || !strstr(screen, " seen ") ||
            (int)viewer->rows.list.count > viewer->layout.timeline.height)
            fail_msg("words or rows are cut off:\n%s", screen);
        expect_marked_lines(told, screen);
    }
    press(room, (struct input){INPUT_ENTER});
    assert_contains(look_at(room), "every claim holds");
}

static void test_every_slide_fits_a_small_screen(void **state)
{
    in_every_lesson(expect_whole_slides);
}

static void press_at_random(struct classroom *room)
{
    static const uint32_t keys[] = {INPUT_ENTER,
                                    INPUT_ENTER,
                                    INPUT_LEFT,
                                    INPUT_RIGHT,
                                    INPUT_DOWN,
                                    INPUT_UP,
                                    'e',
                                    'e',
                                    'e',
                                    '1',
                                    '9',
                                    'w',
                                    's',
                                    'd',
                                    'z',
                                    'c',
                                    'm',
                                    'p',
                                    'A',
                                    '?',
                                    '[',
                                    ' ',
                                    INPUT_TAB,
                                    INPUT_PRESS,
                                    INPUT_WHEEL_UP,
                                    INPUT_ESCAPE,
                                    INPUT_PAGE_DOWN};
    unsigned seed = (unsigned)room->run.lesson->order;
    for (int i = 0; i < 400; i++) {
        int scale = rand_r(&seed) % 2 ? 200 : 20;
        if (i % 10 == 0)
            viewer_resize(room->viewer, 1 + rand_r(&seed) % scale, 1 + rand_r(&seed) % (scale / 2));
        press(room, (struct input){keys[rand_r(&seed) % COUNT_OF(keys)], rand_r(&seed) % room->viewer->width,
                                   rand_r(&seed) % room->viewer->height});
        look_at(room);
        assert_int_equal(room->canvas.height, room->viewer->height);
        assert_in_range(room->walk.slide, 0, room->run.lesson->slides.count - 1);
    }
}

static void test_any_keys_at_any_size(void **state)
{
    in_every_lesson(press_at_random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_slide_fits_a_small_screen),
                                       cmocka_unit_test(test_any_keys_at_any_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
