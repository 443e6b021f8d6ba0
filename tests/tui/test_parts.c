/* The viewer's small parts: keys, wide characters and colours. */
#include "tui/samples.h"

#include <math.h>
#include <string.h>

static struct input decode(const char *bytes, size_t used)
{
    struct input input;
    assert_int_equal(keys_decode(bytes, strlen(bytes), false, &input), used);
    return input;
}

static void terminals_spell_keys_in_several_ways(void **state)
{
    assert_int_equal(decode("\033[Aw", 3).key, INPUT_UP);
    assert_int_equal(decode("\033OD", 3).key, INPUT_LEFT);
    assert_int_equal(decode("\033[1;5C", 6).key, INPUT_RIGHT);
    assert_int_equal(decode("\033[1~", 4).key, INPUT_HOME);
    assert_int_equal(decode("\033[6~", 4).key, INPUT_PAGE_DOWN);
    assert_int_equal(decode("\033[15~", 5).key, INPUT_NONE);
    assert_int_equal(decode("界x", 3).key, U'界');
    assert_int_equal(decode("\033w", 1).key, INPUT_ESCAPE);
    assert_int_equal(decode("\033]11;rgb:ffff/ffff/dddd\033\\w", 25).key, INPUT_LIGHT_BACKGROUND);
    assert_int_equal(decode("\033]11;rgb:1e/1e/1e\a", 18).key, INPUT_DARK_BACKGROUND);
    struct input wheel = decode("\033[<65;300;7M", 12), old = decode("\033[M +%", 6);
    assert_true(wheel.key == INPUT_WHEEL_DOWN && wheel.x == 299 && wheel.y == 6);
    assert_true(old.key == INPUT_PRESS && old.x == 10 && old.y == 4);
    assert_int_equal(decode("\033[<0;1;1m", 9).key, INPUT_RELEASE);
}

static void a_split_sequence_waits_for_its_end(void **state)
{
    static const char *const sequences[] = {"\033[<0;10;20M", "\033]11;rgb:0/0/0\a", "\033[M +%", "界"};
    struct input input;
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        for (size_t size = 1; size < strlen(sequences[i]); size++) {
            assert_int_equal(keys_decode(sequences[i], size, false, &input), 0);
            assert_in_range(keys_decode(sequences[i], size, true, &input), 1, size);
        }
    keys_decode("\033", 1, true, &input);
    assert_int_equal(input.key, INPUT_ESCAPE);
}

static void half_a_wide_character_is_never_left(void **state)
{
    struct canvas canvas = {0};
    struct buffer text = {0};
    canvas_reset(&canvas, 7, 3, UNICODE);
    for (int y = 0; y < 3; y++)
        canvas_text(&canvas, 0, y, 7, PLAIN, y < 2 ? "世界和" : "世界和平");
    canvas_put(&canvas, 1, 0, 'a', PLAIN);
    canvas_put(&canvas, 2, 1, 'b', PLAIN);
    canvas_print(&canvas, &text);
    assert_string_equal(buffer_text(&text), " a界和\n世b 和\n世界和…\n");
    buffer_free(&text);
    canvas_free(&canvas);
}

/* CIE L*a*b* of a colour of the 6×6×6 cube, seen through a matrix on linear RGB. */
static void perceive(int number, const double vision[3][3], double lab[3])
{
    static const double to_xyz[3][3] = {
        {0.4339, 0.3762, 0.1899}, {0.2126, 0.7152, 0.0722}, {0.0177, 0.1095, 0.8728}};
    const int steps[3] = {(number - 16) / 36, (number - 16) / 6 % 6, (number - 16) % 6};
    double seen[3] = {0}, xyz[3] = {0};
    for (int i = 0; i < 9; i++)
        seen[i / 3] += vision[i / 3][i % 3] * pow(steps[i % 3] ? (55 + 40 * steps[i % 3]) / 255.0 : 0, 2.2);
    for (int i = 0; i < 9; i++)
        xyz[i / 3] += to_xyz[i / 3][i % 3] * CLAMP(seen[i % 3], 0, 1);
    lab[0] = 116 * cbrt(xyz[1]) - 16;
    lab[1] = 500 * (cbrt(xyz[0]) - cbrt(xyz[1]));
    lab[2] = 200 * (cbrt(xyz[1]) - cbrt(xyz[2]));
}

static void expect_main_colours_to_differ(enum category copy)
{
    /* Normal vision; then Machado, Oliveira and Fernandes's protanopia, deuteranopia and tritanopia. */
    static const double visions[4][3][3] = {
        {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
        {{0.152, 1.053, -0.205}, {0.115, 0.786, 0.099}, {-0.004, -0.048, 1.052}},
        {{0.367, 0.861, -0.228}, {0.280, 0.673, 0.047}, {-0.012, 0.043, 0.969}},
        {{1.256, -0.077, -0.179}, {-0.078, 0.931, 0.148}, {0.005, 0.691, 0.304}}};
    const enum colour colours[] = {theme_category(CATEGORY_KERNEL, false),
                                   theme_category(CATEGORY_KERNEL, true), theme_category(copy, false),
                                   COLOUR_COMMUNICATION, COLOUR_BLOCKED};
    for (size_t vision = 0; vision < COUNT_OF(visions); vision++)
        for (size_t i = 2; i < COUNT_OF(colours); i++)
            for (size_t j = 0; j < i; j++) {
                double a[3], b[3];
                perceive(theme_number(THEME_DARK, colours[i]), visions[vision], a);
                perceive(theme_number(THEME_DARK, colours[j]), visions[vision], b);
                double distance = hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]);
                if (distance < 15)
                    fail_msg("colours %zu and %zu are only %.1f apart in vision %zu", i, j, distance, vision);
                assert_int_not_equal(theme_number(THEME_BASIC, colours[i]),
                                     theme_number(THEME_BASIC, colours[j]));
            }
}

/* Copies and memsets are one kind of time, and share a hue. */
static void the_main_colours_differ_for_colour_blind_people(void **state)
{
    expect_main_colours_to_differ(CATEGORY_UPLOAD);
    expect_main_colours_to_differ(CATEGORY_DOWNLOAD);
    expect_main_colours_to_differ(CATEGORY_MEMSET);
}

static void with_eight_colours_no_bar_is_black_or_white(void **state)
{
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        assert_in_range(theme_number(THEME_BASIC, theme_category(category, false)), 1, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terminals_spell_keys_in_several_ways),
        cmocka_unit_test(a_split_sequence_waits_for_its_end),
        cmocka_unit_test(half_a_wide_character_is_never_left),
        cmocka_unit_test(the_main_colours_differ_for_colour_blind_people),
        cmocka_unit_test(with_eight_colours_no_bar_is_black_or_white),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
