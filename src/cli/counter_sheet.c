#include "cli/counter_sheet.h"

#include "base/text.h"
#include "explain/captions/counter_text.h"

enum {
    WIDEST_ALIGNED_NAME = 36
};

static void add_note(struct buffer *note, const char *text)
{
    if (text)
        buffer_printf(note, "%s%s", note->size ? "; " : "", text);
}

/* `usual_count` is the number of launches that the heading leads one to expect. */
static void print_value(const struct counter_row *row, int name_columns, int64_t usual_count)
{
    struct buffer mean = {0}, note = {0};
    counter_text_of(&mean, row->mean, row->metric);
    counter_text_spread(&note, row->min, row->max, row->metric->unit);
    if (row->count && row->count != usual_count)
        buffer_printf(&note, "%sin %s of them", note.size ? " " : "", units_count(row->count).text);
    if (row->metric != &THEORETICAL_OCCUPANCY)
        add_note(&note, counter_text_caveat(row->max, row->metric));
    text_print(stdout, "  %-*s  %s%s%s%s\n", name_columns, row->metric->name, mean.data,
               note.size ? " (" : "", buffer_text(&note), note.size ? ")" : "");
    buffer_free(&mean);
    buffer_free(&note);
}

static void print_limits(const struct counter_row *occupancy)
{
    struct buffer text = {0};
    buffer_puts(&text, occupancy->min < occupancy->max ? "the lowest is " : "");
    occupancy_name_limits(&text, &occupancy->lowest);
    text_print(stdout, "    %s\n", text.data);
    if (occupancy->small_grids == occupancy->count)
        puts("    too few blocks to fill the GPU");
    buffer_free(&text);
}

void counter_sheet_print(const char *kernel, int64_t launches, const struct counter_row *rows, size_t count)
{
    int64_t measured = 0;
    int name_columns = 0;
    for (const struct counter_row *row = rows; row < rows + count; row++) {
        measured = MAX(measured, row->metric == &THEORETICAL_OCCUPANCY ? 0 : row->count);
        name_columns = MAX(name_columns, MIN(text_width(row->metric->name), WIDEST_ALIGNED_NAME));
    }
    text_print(stdout, "%s: %s launch%s", kernel, units_count(launches).text, launches == 1 ? "" : "es");
    if (measured && measured != launches)
        text_print(stdout, ", %s with counters", units_count(measured).text);
    putchar('\n');
    for (const struct counter_row *row = rows; row < rows + count; row++) {
        bool is_occupancy = row->metric == &THEORETICAL_OCCUPANCY;
        print_value(row, name_columns, is_occupancy ? launches : measured);
        if (is_occupancy)
            print_limits(row);
    }
}
