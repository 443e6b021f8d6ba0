#include "cli/table.h"

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"

#include <inttypes.h>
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

bool table_choose(const struct verb *verb, struct table_choice choice, enum table_format *format)
{
    *format = choice.json ? TABLE_JSON : choice.csv ? TABLE_CSV : TABLE_TEXT;
    if (choice.csv && choice.json)
        verb_misused(verb, "choose one of --csv and --json");
    return !(choice.csv && choice.json);
}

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

/* The next cell's column, or NULL if this format leaves it out. */
static const struct column *begin_cell(struct table *table)
{
    const struct column *column = &table->columns[table->next];
    if (table->format == TABLE_JSON && table->next == 0)
        json_object(&table->json, NULL);
    return (table->format == TABLE_TEXT ? column->title : column->key) ? column : NULL;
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

static void keep_cell(struct table *table, const char *text)
{
    if (!table->laid_out)
        measure(table, table->next, text);
    buffer_append(&table->cells, text, strlen(text) + 1);
}

static void put_number(struct table *table, const char *text)
{
    if (table->format == TABLE_CSV) {
        buffer_printf(&table->line, "%s,", text);
        return;
    }
    table->layout[table->next].has_numbers |= !table->laid_out;
    keep_cell(table, text);
}

void table_text(struct table *table, const char *value)
{
    const struct column *column = begin_cell(table);
    if (column && table->format == TABLE_JSON) {
        json_string(&table->json, column->key, value);
    } else if (column && table->format == TABLE_CSV) {
        csv_text(&table->line, value ? value : "");
        buffer_puts(&table->line, ",");
    } else if (column) {
        keep_cell(table, value ? value : "-");
    }
    end_cell(table);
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
        return units_format("%" PRId64, value);
    }
}

void table_name(struct table *table, struct trace *trace, int64_t name)
{
    table_text(table,
               name ? (table->format == TABLE_TEXT ? trace_name : trace_stored_name)(trace, name) : NULL);
}

void table_integer(struct table *table, int64_t value)
{
    if (value == UNKNOWN) {
        table_text(table, NULL);
        return;
    }
    const struct column *column = begin_cell(table);
    if (column && table->format == TABLE_JSON)
        json_integer(&table->json, column->key, value);
    else if (column)
        put_number(table,
                   styled_integer(table->format == TABLE_CSV ? COLUMN_PLAIN : column->style, value).text);
    end_cell(table);
}

static struct quantity styled_real(enum column_style style, double value)
{
    if (style == COLUMN_PERCENT)
        return units_format("%.1f%%", value);
    return units_format(style == COLUMN_PERCENT_CHANGE ? "%+.1f%%" : "%.15g", value);
}

void table_real(struct table *table, double value)
{
    if (!isfinite(value)) {
        table_text(table, NULL);
        return;
    }
    const struct column *column = begin_cell(table);
    if (column && table->format == TABLE_JSON)
        json_real(&table->json, column->key, value);
    else if (column)
        put_number(table, styled_real(table->format == TABLE_CSV ? COLUMN_PLAIN : column->style, value).text);
    end_cell(table);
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

void table_bool(struct table *table, bool value)
{
    if (table->format != TABLE_JSON) {
        table_text(table, table->format == TABLE_CSV ? (value ? "true" : "false") : (value ? "yes" : "no"));
        return;
    }
    const struct column *column = begin_cell(table);
    if (column)
        json_bool(&table->json, column->key, value);
    end_cell(table);
}
