/* Numbers as people read and type them. Results are returned by value, so that
 * `printf("%s", units_duration(ns).text)` works; the text lasts until the end of that statement. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An integer that the source did not state: NULL in SQL, null in JSON. */
#define UNKNOWN INT64_MIN

struct quantity {
    char text[32];
};

struct quantity units_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct quantity units_duration(int64_t ns);            /* 870 ns, 1.4 µs, 151 ms, 2.5 s, 3 min 20 s */
struct quantity units_duration_precise(int64_t ns);    /* the same to three digits: 1.42 µs */
struct quantity units_time(int64_t ns);                /* a position, with three decimals: 151.812 ms */
struct quantity units_bytes(int64_t bytes);            /* 4 B, 3.2 KiB, 2 MiB */
struct quantity units_rate(int64_t bytes, int64_t ns); /* 12.3 GB/s */
struct quantity units_digits(int64_t value);           /* 44034 */
struct quantity units_count(int64_t count);            /* 44,034 */
const char *units_plural(int64_t count);               /* "" or "s" */

/* "1.5ms", "20 us", "3µs", "2s", "1min", "1h". A bare number counts in `bare_ns`; 0 forbids one. */
bool units_parse_duration(const char *text, int64_t bare_ns, int64_t *ns);
/* "4096", "64K", "1.5GiB", "10MB"; a lone K, M, G or T is a power of 1024. */
bool units_parse_bytes(const char *text, int64_t *bytes);
bool units_parse_integer(const char *text, int64_t *value);
/* Reads a leading decimal number times `scale`, exactly, rounding to the nearest integer.
 * Returns what follows it, or NULL if there is no number or it does not fit. */
const char *units_parse_scaled(const char *text, int64_t scale, int64_t *value);
