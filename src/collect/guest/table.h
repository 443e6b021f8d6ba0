/* A hash table for the injected library, which must survive running out of memory. Keys are not 0.
 * Zeroed means empty. The caller locks; a row's address holds until the next insertion or removal. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_row {
    uint64_t key;
    int64_t values[3];
};

struct table {
    struct table_row *rows;
    size_t count, capacity;
};

int64_t *table_find(const struct table *table, uint64_t key); /* the values, or NULL */
int64_t *table_insert(struct table *table, uint64_t key);     /* zeroed if new; NULL without memory */
void table_remove(struct table *table, uint64_t key);
