#include "base/units.h"
#include "cli/table.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct column columns[] = {{"time_ns", "Time", COLUMN_DURATION},
                                        {"share", NULL, COLUMN_PERCENT},
                                        {NULL, "Ok", COLUMN_PLAIN},
                                        {"name", "Name", COLUMN_NAME},
                                        {0}};

static char *printed;

static const char *print(enum table_format format, const char *name, int rows)
{
    size_t size;
    free(printed);
    FILE *out = open_memstream(&printed, &size);
    struct table *table = table_open(out, format, columns);
    for (int row = 0; row < rows; row++) {
        table_integer(table, row ? UNKNOWN : -1500000);
        table_real(table, row ? NAN : 12.25);
        table_bool(table, !row);
        table_text(table, row ? NULL : name);
    }
    table_close(table);
    fclose(out);
    return printed;
}

static void one_description_gives_three_formats(void **state)
{
    assert_string_equal(print(TABLE_TEXT, "dot", 2),
                        "   Time  Ok   Name\n-1.5 ms  yes  dot\n      -  no   -\n");
    assert_string_equal(print(TABLE_CSV, "dot", 2), "time_ns,share,name\n-1500000,12.25,dot\n,,\n");
    assert_string_equal(print(TABLE_JSON, "dot", 2),
                        "{\"time_ns\":-1500000,\"share\":12.25,\"name\":\"dot\"}\n"
                        "{\"time_ns\":null,\"share\":null,\"name\":null}\n");
}

static void only_csv_has_a_header_without_rows(void **state)
{
    assert_string_equal(print(TABLE_TEXT, "", 0), "");
    assert_string_equal(print(TABLE_JSON, "", 0), "");
    assert_string_equal(print(TABLE_CSV, "", 0), "time_ns,share,name\n");
}

static void csv_cells_are_quoted_and_never_formulas(void **state)
{
    static const char *const cases[][2] = {{"f<a, b>", ",\"f<a, b>\"\n"},
                                           {"say \"x\"", ",\"say \"\"x\"\"\"\n"},
                                           {"=1+1", ",'=1+1\n"},
                                           {"+x", ",'+x\n"},
                                           {"-x", ",'-x\n"},
                                           {"@x", ",'@x\n"},
                                           {" =f(a,b)", ",\"' =f(a,b)\"\n"},
                                           {"a;=1", ",\"a;=1\"\n"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_contains(print(TABLE_CSV, cases[i][0], 1), cases[i][1]);
}

static void control_characters_reach_no_format(void **state)
{
    for (enum table_format format = TABLE_TEXT; format <= TABLE_JSON; format++) {
        const char *text = print(format, "\t=a\x1b]0;b\a\r\nc\xc2\x9b\xff", 1);
        assert_null(strpbrk(text, "\x1b\a\r\t\x9b\xff"));
        assert_lacks(text, "\nc");
    }
}

static void long_names_are_cut_only_in_text(void **state)
{
    char name[5001] = {0};
    memset(name, 'k', sizeof name - 1);
    assert_in_range(strlen(print(TABLE_TEXT, name, 1)), 100, 200);
    assert_contains(print(TABLE_CSV, name, 1), name);
}

static void rows_past_the_measured_ones_stay_aligned(void **state)
{
    const char *text = print(TABLE_TEXT, "dot", 2500), *row = "      -  no   -\n";
    size_t rows = 0;
    for (; (text = strstr(text, row)); text += strlen(row))
        rows++;
    assert_int_equal(rows, 2499);
}

int main(void)
{
    setenv("LC_ALL", "C.UTF-8", 1);
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_description_gives_three_formats),
                                       cmocka_unit_test(only_csv_has_a_header_without_rows),
                                       cmocka_unit_test(csv_cells_are_quoted_and_never_formulas),
                                       cmocka_unit_test(control_characters_reach_no_format),
                                       cmocka_unit_test(long_names_are_cut_only_in_text),
                                       cmocka_unit_test(rows_past_the_measured_ones_stay_aligned)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
