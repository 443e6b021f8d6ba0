#include "learn/figures.h"

#include "base/text.h"
#include "base/units.h"
#include "explain/rules/results.h"

#include <math.h>
#include <string.h>

enum unit {
    UNIT_TIME,
    UNIT_SIZE,
    UNIT_RESULT,
    UNIT_NONE
};

static const char *const UNIT_WORDS[] = {"time ", "size ", "result ", ""};

struct figure {
    enum unit unit;
    const char *sql;
    int length; /* negative if its brace is never closed */
};

/* Moves *sentence past the next figure, and appends the words before that to `words`. */
static bool next_figure(const char **sentence, struct buffer *words, struct figure *figure)
{
    const char *text = *sentence;
    for (; *text && (*text != '{' || text[1] == '{'); text += *text == '{' ? 2 : 1)
        buffer_append(words, text, 1);
    if (!*text++)
        return false;
    for (figure->unit = 0; figure->unit < UNIT_NONE && !text_starts_with(text, UNIT_WORDS[figure->unit]);)
        figure->unit++;
    figure->sql = text + strlen(UNIT_WORDS[figure->unit]);
    const char *end = strchr(figure->sql, '}');
    figure->length = end ? (int)(end - figure->sql) : -1;
    *sentence = end ? end + 1 : "";
    return true;
}

bool figures_ask(const char *sentence, struct buffer *columns, int *count, struct error *error)
{
    struct buffer unused = {0};
    struct figure figure = {0};
    for (; next_figure(&sentence, &unused, &figure) && figure.length >= 0; ++*count)
        buffer_printf(columns, ", (%.*s)", figure.length, figure.sql);
    buffer_free(&unused);
    return figure.length >= 0 || error_set(error, "a figure's '{' has no '}'; write '{{' for a plain brace");
}

int64_t figures_integer(struct value value)
{
    if (value.type == VALUE_INTEGER && value.integer > -TIME_LIMIT_NS && value.integer < TIME_LIMIT_NS)
        return value.integer;
    return value.type == VALUE_REAL && fabs(value.real) < (double)TIME_LIMIT_NS ? llround(value.real)
                                                                                : UNKNOWN;
}

static void write_figure(struct buffer *out, enum unit unit, struct value value)
{
    int64_t whole = figures_integer(value);
    if (value.type == VALUE_TEXT)
        buffer_puts(out, value.text);
    else if (whole == UNKNOWN)
        buffer_puts(out, "(unknown)");
    else if (unit == UNIT_TIME)
        buffer_puts(out, units_duration(whole).text);
    else if (unit == UNIT_SIZE)
        buffer_puts(out, units_bytes(whole).text);
    else if (unit == UNIT_RESULT)
        buffer_puts(out, whole ? result_name(whole).text : "cudaSuccess");
    else if (value.type == VALUE_REAL && fabs(value.real) < 10)
        buffer_printf(out, "%.1f", value.real);
    else
        buffer_puts(out, units_count(whole).text);
}

char *figures_fill(const char *sentence, const struct value **values)
{
    struct buffer text = {0};
    for (struct figure figure; next_figure(&sentence, &text, &figure);)
        write_figure(&text, figure.unit, *(*values)++);
    return buffer_take(&text);
}
