#include "collect/guest/table.h"

#include "base/hash.h"

#include <stdbool.h>
#include <stdlib.h>

static struct table_row *probe(const struct table *table, uint64_t key)
{
    size_t mask = table->capacity - 1, at = hash_word(key) & mask;
    while (table->rows[at].key && table->rows[at].key != key)
        at = (at + 1) & mask;
    return &table->rows[at];
}

static bool grow(struct table *table)
{
    struct table larger = {.count = table->count, .capacity = table->capacity ? table->capacity * 2 : 64};
    if (!(larger.rows = calloc(larger.capacity, sizeof *larger.rows)))
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->rows[i].key)
            *probe(&larger, table->rows[i].key) = table->rows[i];
    free(table->rows);
    *table = larger;
    return true;
}

int64_t *table_find(const struct table *table, uint64_t key)
{
    struct table_row *row = table->count ? probe(table, key) : NULL;
    return row && row->key ? row->values : NULL;
}

int64_t *table_insert(struct table *table, uint64_t key)
{
    if (!key || (table->count * 2 >= table->capacity && !grow(table)))
        return NULL;
    struct table_row *row = probe(table, key);
    if (!row->key) {
        *row = (struct table_row){.key = key};
        table->count++;
    }
    return row->values;
}

void table_remove(struct table *table, uint64_t key)
{
    if (!table_find(table, key))
        return;
    struct table_row *row = probe(table, key);
    size_t mask = table->capacity - 1;
    row->key = 0;
    table->count--;
    /* The rows that had stepped over this one look for their places again. */
    for (size_t at = ((size_t)(row - table->rows) + 1) & mask; table->rows[at].key; at = (at + 1) & mask) {
        struct table_row moved = table->rows[at];
        table->rows[at].key = 0;
        *probe(table, moved.key) = moved;
    }
}
