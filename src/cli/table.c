#include "cli/table.h"

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"

#include <math.h>
#include <string.h>

enum {
    MEASURED_ROWS = 1000,
    MEASURED_BYTES = 4 << 20,
    GAP_COLS = 2,
    MIN_NAME_COLS = 18,
    PIPED_NAME_COLS = 120,
    MAX_PADDED_COLS = 120 /* one huge cell should not push every other row apart */
};

struct layout {
    int width_cols;
    bool has_numbers;
};

struct table {
    FILE *out;
    enum table_format format;
    const struct column *columns;
    int column_count, next;
    struct json json;
    struct buffer line;

    /* Text only. */
    struct layout *layout;
    struct buffer cells; /* of the rows not yet printed, each ending with a NUL */
    int waiting_rows, last_shown;
    bool laid_out, ascii;
};

static void write_line(struct table *table)
{
    buffer_puts(&table->line, "\n");
    fwrite(table->line.data, 1, table->line.size, table->out);
    buffer_clear(&table->line);
}

/* A spreadsheet runs a cell that starts with one of these, quoted or not, unless an apostrophe leads. */
static bool is_formula(const char *text)
{
    text += strspn(text, " ");
    return *text && strchr("=+-@", *text);
}

static void csv_text(struct buffer *line, const char *value)
{
    struct buffer clean = {0};
    text_clean(&clean, value, false);
    const char *text = buffer_text(&clean);
    bool quoted = strpbrk(text, ",;\"") != NULL;
    buffer_puts(line, quoted ? "\"" : "");
    buffer_puts(line, is_formula(text) ? "'" : "");
    for (; *text; text++)
        *text == '"' ? buffer_puts(line, "\"\"") : buffer_append(line, text, 1);
    buffer_puts(line, quoted ? "\"" : "");
    buffer_free(&clean);
}

static void csv_end_row(struct table *table)
{
    if (table->line.size)
        table->line.size--; /* each cell is followed by a comma */
    write_line(table);
}

static void measure(struct table *table, int index, const char *text)
{
    int width_cols = text_width(text);
    if (table->columns[index].style != COLUMN_NAME)
        width_cols = MIN(width_cols, MAX_PADDED_COLS);
    table->layout[index].width_cols = MAX(table->layout[index].width_cols, width_cols);
}

/* Shares what the other columns leave of a terminal among the names. */
static void fit_names(struct table *table)
{
    int fixed_cols = 0, names = 0, room_cols = PIPED_NAME_COLS;
    for (int i = 0; i < table->column_count; i++) {
        if (!table->columns[i].title)
            continue;
        bool is_name = table->columns[i].style == COLUMN_NAME;
        names += is_name;
        fixed_cols += (is_name ? 0 : table->layout[i].width_cols) + (i < table->last_shown ? GAP_COLS : 0);
    }
    int terminal_cols = text_terminal_columns(table->out, 0);
    if (names && terminal_cols)
        room_cols = MAX((terminal_cols - fixed_cols) / names, MIN_NAME_COLS);
    for (int i = 0; i < table->column_count; i++) {
        int *width_cols = &table->layout[i].width_cols;
        if (table->columns[i].style == COLUMN_NAME)
            *width_cols = i == table->last_shown ? room_cols : MIN(*width_cols, room_cols);
    }
}

static void place_cell(struct table *table, int index, const char *text)
{
    const struct layout *layout = &table->layout[index];
    enum column_style style = table->columns[index].style;
    bool to_the_right = style == COLUMN_PLAIN ? layout->has_numbers : style != COLUMN_NAME;
    int spare_cols = MAX(layout->width_cols - text_width(text), 0);
    if (to_the_right)
        buffer_printf(&table->line, "%*s", spare_cols, "");
    if (style == COLUMN_NAME)
        spare_cols = layout->width_cols - text_fit(&table->line, text, layout->width_cols, table->ascii);
    else
        text_clean(&table->line, text, table->ascii);
    if (index < table->last_shown)
        buffer_printf(&table->line, "%*s", (to_the_right ? 0 : spare_cols) + GAP_COLS, "");
    else
        write_line(table);
}

static void print_waiting_rows(struct table *table)
{
    if (!table->laid_out) {
        fit_names(table);
        for (int i = 0; i < table->column_count; i++)
            if (table->columns[i].title)
                place_cell(table, i, table->columns[i].title);
        table->laid_out = true;
    }
    const char *cell = buffer_text(&table->cells);
    for (; table->waiting_rows; table->waiting_rows--) {
        for (int i = 0; i < table->column_count; i++) {
            if (table->columns[i].title) {
                place_cell(table, i, cell);
                cell += strlen(cell) + 1;
            }
        }
    }
    buffer_clear(&table->cells);
}

struct table *table_open(FILE *out, enum table_format format, const struct column *columns)
{
    struct table *table = xcalloc(1, sizeof *table);
    *table = (struct table){.out = out, .format = format, .columns = columns, .json.out = out};
    table->ascii = !text_locale_is_utf8();
    while (columns[table->column_count].key || columns[table->column_count].title)
        table->column_count++;
    table->layout = xcalloc(table->column_count + 1, sizeof *table->layout);
    for (int i = 0; i < table->column_count; i++) {
        if (columns[i].title) {
            measure(table, i, columns[i].title);
            table->last_shown = i;
        }
    }
    for (int i = 0; format == TABLE_CSV && i < table->column_count; i++)
        table_text(table, columns[i].key);
    return table;
}

void table_close(struct table *table)
{
    if (table->waiting_rows)
        print_waiting_rows(table);
    json_finish(&table->json);
    buffer_free(&table->line);
    buffer_free(&table->cells);
    free(table->layout);
    free(table);
}

static void end_cell(struct table *table)
{
    if (++table->next < table->column_count)
        return;
    table->next = 0;
    if (table->format == TABLE_JSON)
        json_object_end(&table->json);
    else if (table->format == TABLE_CSV)
        csv_end_row(table);
    else if (++table->waiting_rows >= MEASURED_ROWS || table->laid_out || table->cells.size > MEASURED_BYTES)
        print_waiting_rows(table);
}

static void show_cell(struct table *table, const char *text, bool is_number)
{
    if (!table->laid_out) {
        measure(table, table->next, text);
        table->layout[table->next].has_numbers |= is_number;
    }
    buffer_append(&table->cells, text, strlen(text) + 1);
}

/* `text` may be NULL. A literal is a number or a truth value, which JSON and CSV do not quote. */
static void put_cell(struct table *table, const char *text, bool is_literal)
{
    const struct column *column = &table->columns[table->next];
    if (table->format == TABLE_JSON && table->next == 0)
        json_object(&table->json, NULL);
    if (table->format == TABLE_TEXT && column->title) {
        show_cell(table, text ? text : "-", is_literal);
    } else if (table->format == TABLE_JSON && column->key) {
        (is_literal ? json_raw : json_string)(&table->json, column->key, text);
    } else if (table->format == TABLE_CSV && column->key) {
        (is_literal ? buffer_puts : csv_text)(&table->line, text ? text : "");
        buffer_puts(&table->line, ",");
    }
    end_cell(table);
}

static enum column_style next_style(const struct table *table)
{
    return table->format == TABLE_TEXT ? table->columns[table->next].style : COLUMN_PLAIN;
}

void table_text(struct table *table, const char *value)
{
    put_cell(table, value, false);
}

static struct quantity styled_integer(enum column_style style, int64_t value)
{
    switch (style) {
    case COLUMN_COUNT:
        return units_count(value);
    case COLUMN_DURATION:
        return units_duration(value);
    case COLUMN_TIME:
        return units_time(value);
    case COLUMN_BYTES:
        return units_bytes(value);
    case COLUMN_RATE:
        return units_rate(value, 1000000000);
    case COLUMN_CHANGE:
        return units_format("%s%s", value > 0 ? "+" : "", units_duration(value).text);
    default:
        return units_digits(value);
    }
}

void table_name(struct table *table, struct trace *trace, int64_t name)
{
    table_text(table,
               name ? (table->format == TABLE_TEXT ? trace_name : trace_stored_name)(trace, name) : NULL);
}

void table_integer(struct table *table, int64_t value)
{
    if (value == UNKNOWN)
        table_text(table, NULL);
    else
        put_cell(table, styled_integer(next_style(table), value).text, true);
}

void table_real(struct table *table, double value)
{
    enum column_style style = next_style(table);
    struct quantity number = units_format(style == COLUMN_PERCENT          ? "%.1f%%"
                                          : style == COLUMN_PERCENT_CHANGE ? "%+.1f%%"
                                                                           : "%.15g",
                                          value);
    put_cell(table, isfinite(value) ? number.text : NULL, isfinite(value));
}

void table_value(struct table *table, struct value value)
{
    if (value.type == VALUE_INTEGER)
        table_integer(table, value.integer);
    else if (value.type == VALUE_REAL)
        table_real(table, value.real);
    else
        table_text(table, value.text);
}

void table_words(struct table *table, const string_list *words)
{
    if (table->format == TABLE_JSON && words->count) {
        json_array(&table->json, table->columns[table->next].key);
        vec_each (word, words)
            json_string(&table->json, NULL, *word);
        json_array_end(&table->json);
        end_cell(table);
        return;
    }
    struct buffer line = {0};
    vec_each (word, words)
        text_shell_word(&line, *word);
    table_text(table, line.data);
    buffer_free(&line);
}

void table_bool(struct table *table, bool value)
{
    bool for_people = table->format == TABLE_TEXT;
    put_cell(table, for_people ? (value ? "yes" : "no") : (value ? "true" : "false"), !for_people);
}
