#include "explain/captions/counter_text.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <string.h>

#define LARGEST_WHOLE 1e18

/* Counts are exact, so they keep every digit; anything else gets four. */
static void append_number(struct buffer *text, double value)
{
    if (fabs(value) < LARGEST_WHOLE && (value == floor(value) || fabs(value) >= 1000))
        buffer_puts(text, units_count(llround(value)).text);
    else
        buffer_printf(text, "%.4g", value);
}

/* CUPTI calls every sector L2's, even in L1, and an SM's cycles those of its GPC. */
static const char *past_prefix(const char *word)
{
    static const char *const PREFIXES[] = {"gpc_", "l2_", "l1tex_", "l1data_"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (text_starts_with(word, PREFIXES[i]))
            return word + strlen(PREFIXES[i]);
    return word;
}

static void append_unit(struct buffer *text, const char *unit, bool is_plural)
{
    buffer_puts(text, *unit ? " " : "");
    for (const char *at = unit; *at;) {
        for (at = past_prefix(at); *at && *at != '*' && *at != '/'; at++)
            buffer_append(text, *at == '_' ? " " : at, 1);
        if (is_plural && *at != '*') {
            buffer_puts(text, text_ends_with(buffer_text(text), "s") ? "es" : "s");
            is_plural = false;
        }
        if (*at)
            buffer_puts(text, *at++ == '*' ? "-" : "/");
    }
}

/* Only none is 0%, and only all is 100%. */
static void append_percent(struct buffer *text, double value)
{
    if (value > 0 && value < 0.005)
        buffer_puts(text, "<0.01%");
    else
        buffer_printf(text, "%.4g%%", value > 99.99 && value < 100 - 1e-9 ? 99.99 : round(value * 100) / 100);
}

/* False for a unit that is written as a word after the plain number. */
static bool append_scaled(struct buffer *text, double value, const char *unit)
{
    bool is_whole = value >= 0 && value < LARGEST_WHOLE;
    if (!isfinite(value))
        buffer_puts(text, "undefined");
    else if (is_whole && strcmp(unit, "byte") == 0)
        buffer_puts(text, units_bytes(llround(value)).text);
    else if (is_whole && strcmp(unit, "byte/second") == 0)
        buffer_puts(text, units_rate(llround(value), 1000000000).text);
    else if (is_whole && strcmp(unit, "nanosecond") == 0)
        buffer_puts(text, units_duration(llround(value)).text);
    else if (strcmp(unit, "percent") == 0)
        append_percent(text, value);
    else
        return false;
    return true;
}

void counter_text(struct buffer *text, double value, const char *unit)
{
    if (append_scaled(text, value, unit))
        return;
    append_number(text, value);
    append_unit(text, unit, value != 1);
}

/* An SM has four schedulers, so its own figure is four times as much. */
void counter_text_of(struct buffer *text, double value, const struct metric *metric)
{
    const char *formula = metric->formula ? metric->formula : metric->name;
    counter_text(text, value, metric->unit);
    if (isfinite(value) && text_starts_with(formula, "smsp__") &&
        text_ends_with(formula, ".avg.per_cycle_active"))
        buffer_puts(text, " per scheduler");
}

void counter_text_spread(struct buffer *text, double least, double most, const char *unit)
{
    struct buffer from = {0}, to = {0};
    if (!append_scaled(&from, least, unit))
        append_number(&from, least);
    if (!append_scaled(&to, most, unit))
        append_number(&to, most);
    if (strcmp(from.data, to.data) != 0)
        buffer_printf(text, "%s to %s", from.data, to.data);
    buffer_free(&from);
    buffer_free(&to);
}

/* The hits and the look-ups of one rate may be counted in different passes, which never run quite alike. */
bool counter_text_is_inexact(double value, const struct metric *metric)
{
    bool is_share =
        strcmp(metric->unit, "percent") == 0 && (metric->formula || strstr(metric->name, "hit_rate"));
    return is_share && value >= 100.055; /* the least that is shown as more than 100% */
}

const char *counter_text_caveat(double value, const struct metric *metric)
{
    if (counter_text_is_inexact(value, metric))
        return "inexact: over 100%";
    return metric->derived == 1 ? "derived" : NULL;
}

bool counter_text_feels_caches(const struct metric *metric)
{
    const char *formula = metric->formula ? metric->formula : metric->name;
    return strstr(formula, "dram__") ||
           (strstr(formula, "lts__") && (strstr(formula, "_hit") || strstr(formula, "_miss")));
}
