/* Prints rows as aligned text, CSV or JSON from one description of the columns. Text from a trace stays
 * text in all three: no terminal controls, no broken JSON, no spreadsheet formulas. Memory is bounded:
 * text columns take their widths from the first rows, and later rows are printed as they come. */
#pragma once

#include "base/column.h"
#include "base/string_list.h"
#include "cli/verb.h"
#include "db/trace.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* For a verb's flags. `chosen` points to a format that starts as TABLE_TEXT. */
#define FORMAT_FLAGS(chosen)                                                       \
    {.name = "csv", .help = "print comma-separated values", .format = (chosen)},   \
    {                                                                              \
        .name = "json", .help = "print one JSON object a line", .format = (chosen) \
    }

struct table;

/* `columns` ends with a zeroed entry and must outlive the table. */
struct table *table_open(FILE *out, enum table_format format, const struct column *columns);
/* Each gives the next cell, whether or not this format shows it; a row ends with its last column.
 * NULL, UNKNOWN and NaN are null in JSON, empty in CSV and "-" in text. */
void table_text(struct table *table, const char *value);
/* One of the trace's names: as shown in text, and as stored otherwise. 0 is null. */
void table_name(struct table *table, struct trace *trace, int64_t name);
void table_integer(struct table *table, int64_t value);
void table_real(struct table *table, double value);
void table_bool(struct table *table, bool value);
/* An array in JSON, and otherwise the words as a shell takes them. No words are null. */
void table_words(struct table *table, const string_list *words);
void table_value(struct table *table, struct value value);
/* Prints what is left and frees the table. With no rows, CSV has its header and the others nothing. */
void table_close(struct table *table);
