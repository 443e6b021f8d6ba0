#include "db/rows.h"

#include "base/units.h"
#include "db/backlog.h"

static void *field(const void *row, const struct table_column *column)
{
    return (char *)row + column->offset;
}

void rows_define(const struct table_layout *table, struct buffer *sql)
{
    buffer_printf(sql, "CREATE TABLE %s (", table->name);
    for (int i = 0; i < table->column_count; i++)
        buffer_printf(sql, "%s%s %s", i ? ", " : "", table->columns[i].name,
                      table->columns[i].is_text ? "TEXT" : "INTEGER");
    buffer_printf(sql, ", PRIMARY KEY (%s))%s;", table->key ? table->key : "id",
                  table->key ? " WITHOUT ROWID" : "");
}

void rows_put(struct store *store, const struct table_layout *table, const void *row)
{
    if (store->backlog) {
        backlog_add_row(store, table, row);
        return;
    }
    sqlite3_stmt *statement = store_insertion(store, table->name);
    for (int i = 0; i < table->column_count; i++) {
        const void *value = field(row, &table->columns[i]);
        if (table->columns[i].is_text)
            sqlite3_bind_text(statement, i + 1, *(const char *const *)value, -1, SQLITE_STATIC);
        else
            store_bind(statement, i + 1, *(const int64_t *)value);
    }
    store_step(store, statement);
}

sqlite3_stmt *rows_select_array(struct store *store, const struct table_layout *table, const char *clause,
                                const int64_t *values, size_t count)
{
    struct buffer sql = {0};
    for (int i = 0; i < table->column_count; i++) {
        buffer_puts(&sql, i ? ", " : "SELECT ");
        buffer_puts(&sql, table->columns[i].name);
    }
    buffer_printf(&sql, " FROM %s %s", table->name, clause);
    sqlite3_stmt *statement = store_query_array(store, sql.data, values, count);
    buffer_free(&sql);
    return statement;
}

bool rows_next(struct store *store, const struct table_layout *table, sqlite3_stmt *statement, void *row)
{
    if (!store_step(store, statement))
        return false;
    for (int i = 0; i < table->column_count; i++) {
        void *value = field(row, &table->columns[i]);
        if (table->columns[i].is_text) {
            const char *text = (const char *)sqlite3_column_text(statement, i);
            *(char **)value = text ? xstrdup(text) : NULL;
        } else {
            *(int64_t *)value = store_column(statement, i);
        }
    }
    return true;
}

bool rows_only(struct store *store, const struct table_layout *table, sqlite3_stmt *statement, void *row)
{
    bool found = rows_next(store, table, statement, row);
    sqlite3_reset(statement);
    return found;
}

void rows_merge(const struct table_layout *table, void *row, const void *from)
{
    for (int i = 0; i < table->column_count; i++) {
        void *old = field(row, &table->columns[i]);
        const void *new = field(from, &table->columns[i]);
        if (table->columns[i].is_text && *(char *const *)new) {
            char *copy = xstrdup(*(char *const *)new);
            free(*(char **)old);
            *(char **)old = copy;
        } else if (!table->columns[i].is_text && *(const int64_t *)new != UNKNOWN) {
            *(int64_t *)old = *(const int64_t *)new;
        }
    }
}

void rows_free(const struct table_layout *table, void *rows, size_t count)
{
    for (int i = 0; i < table->column_count; i++)
        for (size_t row = 0; table->columns[i].is_text && row < count; row++)
            free(*(char **)field((char *)rows + row * table->row_size, &table->columns[i]));
}
