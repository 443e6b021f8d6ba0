/* Adds rows to the tables of a Nsight Systems export, which nsys_schema.h describes. The first failure
 * sticks: later rows are ignored, and nsys_tables_close reports it. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct nsys_table {
    const char *name, *columns;
};

/* Text if that is set, otherwise the integer; UNKNOWN is NULL. */
struct nsys_value {
    int64_t integer;
    const char *text;
};

struct nsys_tables;

struct nsys_tables *nsys_tables_create(const char *path, struct error *error);
bool nsys_tables_failed(const struct nsys_tables *tables);
bool nsys_tables_close(struct nsys_tables *tables, struct error *error);

/* The values fill the table's first columns; the rest are NULL. */
void nsys_tables_insert(struct nsys_tables *tables, const struct nsys_table *table,
                        const struct nsys_value *values, size_t count);

#define NSYS_INSERT(tables, table, ...)                                      \
    nsys_tables_insert(tables, &(table), (struct nsys_value[]){__VA_ARGS__}, \
                       sizeof((struct nsys_value[]){__VA_ARGS__}) / sizeof(struct nsys_value))
