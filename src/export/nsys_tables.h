/* The tables of a Nsight Systems export that we write, and a way to add their rows. The first failure
 * sticks: later rows are ignored, and nsys_tables_close reports it. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum nsys_table {
    NSYS_STRINGS,
    NSYS_METADATA,
    NSYS_START_TIME,
    NSYS_ANALYSIS,
    NSYS_PROCESSES,
    NSYS_THREADS,
    NSYS_GPUS,
    NSYS_STREAMS,
    NSYS_COPY_KINDS,
    NSYS_MEMORY_KINDS,
    NSYS_CALLS,
    NSYS_KERNELS,
    NSYS_COPIES,
    NSYS_MEMSETS,
    NSYS_GRAPHS,
    NSYS_OVERHEADS,
    NSYS_RANGES,
    NSYS_NOTICES, /* our own */
    NSYS_TABLE_COUNT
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

/* The values fill the table's first columns, as nsys_tables.c lists them; the rest are NULL. */
void nsys_tables_insert(struct nsys_tables *tables, enum nsys_table table, const struct nsys_value *values,
                        size_t count);

#define NSYS_INSERT(tables, table, ...)                                   \
    nsys_tables_insert(tables, table, (struct nsys_value[]){__VA_ARGS__}, \
                       sizeof((struct nsys_value[]){__VA_ARGS__}) / sizeof(struct nsys_value))
