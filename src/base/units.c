#include "base/units.h"

#include "base/alloc.h"
#include "base/buffer.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SECOND_NS INT64_C(1000000000)

struct unit {
    const char *name;
    int64_t size;
};

struct quantity units_format(const char *format, ...)
{
    struct quantity result;
    array_print_arguments(result.text, format);
    return result;
}

/* One decimal below 100 and none above, moving up a unit where rounding would print `step`. */
static struct quantity scaled(double value, double step, const char *const *units, size_t count)
{
    const char *sign = value < 0 ? "-" : "";
    size_t unit = 0;
    value = value < 0 ? -value : value;
    while (unit + 1 < count && value >= step - 0.5) {
        value /= step;
        unit++;
    }
    return units_format("%s%.*f %s", sign, unit > 0 && value < 99.95, value, units[unit]);
}

struct quantity units_duration(int64_t ns)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    if (ns == UNKNOWN)
        return units_format("?");
    int64_t seconds = (imaxabs(ns) / (SECOND_NS / 2) + 1) / 2;
    const char *sign = ns < 0 ? "-" : "";
    if (seconds < 120)
        return scaled((double)ns, 1000, units, COUNT_OF(units));
    if (seconds < 3600)
        return units_format("%s%" PRId64 " min %" PRId64 " s", sign, seconds / 60, seconds % 60);
    return units_format("%s%" PRId64 " h %" PRId64 " min", sign, seconds / 3600, seconds / 60 % 60);
}

struct quantity units_duration_precise(int64_t ns)
{
    static const char *const units[] = {"µs", "ms", "s"};
    double value = (double)ns / 1000;
    for (size_t unit = 0; unit < COUNT_OF(units); unit++, value /= 1000)
        if (value >= 0.9995 && value < 9.995)
            return units_format("%.2f %s", value, units[unit]);
    return units_duration(ns);
}

struct quantity units_time(int64_t ns)
{
    static const struct unit units[] = {{"s", SECOND_NS}, {"ms", 1000000}, {"µs", 1000}};
    if (ns == UNKNOWN)
        return units_format("?");
    int64_t size = imaxabs(ns);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (size >= units[i].size)
            return units_format("%s%" PRId64 ".%03" PRId64 " %s", ns < 0 ? "-" : "", size / units[i].size,
                                size % units[i].size / (units[i].size / 1000), units[i].name);
    return units_format("%" PRId64 " ns", ns);
}

struct quantity units_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes == UNKNOWN)
        return units_format("?");
    /* A size without a decimal point is exact: 65,536 B is "64 KiB" and 65,537 B is "64.0 KiB". */
    size_t unit = 0;
    int64_t whole = bytes;
    for (; whole && whole % 1024 == 0; whole /= 1024)
        unit++;
    if (imaxabs(whole) < 1024)
        return units_format("%" PRId64 " %s", whole, units[unit]);
    return scaled((double)bytes, 1024, units, COUNT_OF(units));
}

struct quantity units_rate(int64_t bytes, int64_t ns)
{
    static const char *const units[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s", "EB/s"};
    if (bytes == UNKNOWN || ns <= 0)
        return units_format("?");
    return scaled((double)bytes / (double)ns * 1e9, 1000, units, COUNT_OF(units));
}

/* By hand, because printf would be most of the time taken to list millions of calls. */
struct quantity units_digits(int64_t value)
{
    char digits[24], *first = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    struct quantity result = {"-"};
    memcpy(result.text + (value < 0), first, (size_t)(digits + sizeof digits - first));
    return result;
}

struct quantity units_count(int64_t count)
{
    if (count == UNKNOWN)
        return units_format("?");
    struct quantity digits = units_digits(count), result = {{0}};
    size_t length = strlen(digits.text), out = 0;
    for (size_t i = 0; i < length; i++) {
        if (i > (size_t)(count < 0) && (length - i) % 3 == 0)
            result.text[out++] = ',';
        result.text[out++] = digits.text[i];
    }
    return result;
}

const char *units_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

const char *units_parse_scaled(const char *text, int64_t scale, int64_t *value)
{
    bool negative = *text == '-';
    text += negative || *text == '+';
    __int128 whole = 0, fraction = 0, divisor = 1;
    int digits = 0;
    for (; isdigit((unsigned char)*text); text++, digits++)
        if ((whole = whole * 10 + (*text - '0')) > INT64_MAX)
            return NULL;
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++, digits++)
            if (divisor < SECOND_NS * SECOND_NS) {
                fraction = fraction * 10 + (*text - '0');
                divisor *= 10;
            }
    __int128 total = whole * scale + (fraction * scale + divisor / 2) / divisor;
    if (!digits || total > INT64_MAX)
        return NULL;
    *value = (int64_t)(negative ? -total : total);
    return text;
}

static bool parse_with_unit(const char *text, const struct unit *units, size_t count, int64_t *value)
{
    int64_t ignored;
    const char *suffix = units_parse_scaled(text, 1, &ignored);
    if (!suffix)
        return false;
    suffix += strspn(suffix, " ");
    for (size_t i = 0; i < count; i++)
        if (units[i].size && strcasecmp(suffix, units[i].name) == 0)
            return units_parse_scaled(text, units[i].size, value) != NULL;
    return false;
}

bool units_parse_duration(const char *text, int64_t bare_ns, int64_t *ns)
{
    const struct unit units[] = {
        {"", bare_ns},          {"ns", 1},       {"us", 1000},     {"µs", 1000},
        {"\u03bcs", 1000},      {"ms", 1000000}, {"s", SECOND_NS}, {"min", 60 * SECOND_NS},
        {"h", 3600 * SECOND_NS}};
    return parse_with_unit(text, units, COUNT_OF(units), ns);
}

bool units_parse_bytes(const char *text, int64_t *bytes)
{
    static const struct unit units[] = {{"", 1},
                                        {"B", 1},
                                        {"K", 1 << 10},
                                        {"KiB", 1 << 10},
                                        {"kB", 1000},
                                        {"M", 1 << 20},
                                        {"MiB", 1 << 20},
                                        {"MB", 1000000},
                                        {"G", 1 << 30},
                                        {"GiB", 1 << 30},
                                        {"GB", 1000000000},
                                        {"T", INT64_C(1) << 40},
                                        {"TiB", INT64_C(1) << 40},
                                        {"TB", INT64_C(1000000000000)}};
    return *text != '-' && parse_with_unit(text, units, COUNT_OF(units), bytes);
}

bool units_parse_integer(const char *text, int64_t *value)
{
    char *end;
    errno = 0;
    long long parsed = strtoll(text, &end, 10);
    if (errno || end == text || *end || isspace((unsigned char)*text) || parsed == UNKNOWN)
        return false;
    *value = parsed;
    return true;
}
