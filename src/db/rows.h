/* Moves the structs of db/model.h into and out of their tables, from one description of each. */
#pragma once

#include "base/buffer.h"
#include "db/store.h"

struct table_column {
    const char *name;
    size_t offset;
    bool is_text; /* a const char *; otherwise an int64_t */
};

struct table_layout {
    const char *name;
    const char *key; /* the columns of its primary key; NULL if its key is the first column, `id` */
    const struct table_column *columns;
    int column_count;
    size_t row_size;
};

void rows_define(const struct table_layout *table, struct buffer *sql);
/* Replaces a row with the same key. */
void rows_put(struct store *store, const struct table_layout *table, const void *row);
/* Selects every column, with `clause` after FROM; read each row with rows_next. */
#define rows_select(store, table, clause, ...) rows_select_array(store, table, clause, INTEGERS(__VA_ARGS__))
sqlite3_stmt *rows_select_array(struct store *store, const struct table_layout *table, const char *clause,
                                const int64_t *values, size_t count);
/* The row owns its text: release it with rows_free. */
bool rows_next(struct store *store, const struct table_layout *table, sqlite3_stmt *statement, void *row);
/* Copies the fields that `from` knows into `row`, which owns its text. */
void rows_merge(const struct table_layout *table, void *row, const void *from);
void rows_free(const struct table_layout *table, void *rows, size_t count);

/* Reads the first row that the clause selects, and says whether there is one. */
#define rows_get(store, table, row, ...) rows_only(store, table, rows_select(store, table, __VA_ARGS__), row)
bool rows_only(struct store *store, const struct table_layout *table, sqlite3_stmt *statement, void *row);

/* Replaces the contents of a VEC with the rows that the clause selects. */
#define rows_load(store, table, vec, ...)                                              \
    do {                                                                               \
        sqlite3_stmt *rows_statement = rows_select(store, table, __VA_ARGS__);         \
        rows_free(table, (vec)->items, (vec)->count);                                  \
        for ((vec)->count = 0;; (vec)->count++) {                                      \
            vec_reserve(vec, (vec)->count + 1);                                        \
            if (!rows_next(store, table, rows_statement, &(vec)->items[(vec)->count])) \
                break;                                                                 \
        }                                                                              \
    } while (0)
#define rows_unload(table, vec) (rows_free(table, (vec)->items, (vec)->count), vec_free(vec))
