#include "export/nsys_tables.h"

#include "base/buffer.h"
#include "base/map.h"
#include "base/units.h"
#include "base/vec.h"

#include <sqlite3.h>
#include <string.h>

struct nsys_tables {
    sqlite3 *db;
    struct map places; /* a table's address -> its place in `inserts` */
    VEC(sqlite3_stmt *) inserts;
    struct error failure;
    bool failed;
};

static bool check(struct nsys_tables *tables, int result, int wanted)
{
    if (result != wanted && !tables->failed) {
        int system = 0;
        if (sqlite3_errcode(tables->db) == SQLITE_IOERR)
            sqlite3_file_control(tables->db, "main", SQLITE_FCNTL_LAST_ERRNO, &system);
        error_format(&tables->failure, "%s", system ? strerror(system) : sqlite3_errmsg(tables->db));
        tables->failed = true;
    }
    return !tables->failed;
}

static bool execute(struct nsys_tables *tables, const char *sql)
{
    return !tables->failed && check(tables, sqlite3_exec(tables->db, sql, NULL, NULL, NULL), SQLITE_OK);
}

struct nsys_tables *nsys_tables_create(const char *path, struct error *error)
{
    struct nsys_tables *tables = xcalloc(1, sizeof *tables);
    check(tables,
          sqlite3_open_v2(path, &tables->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                          NULL),
          SQLITE_OK);
    if (execute(tables, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"))
        return tables;
    nsys_tables_close(tables, error);
    return NULL;
}

/* As in a real export, a table appears with its first row: the reports take its absence for "no data". */
static sqlite3_stmt *make_table(struct nsys_tables *tables, const struct nsys_table *table)
{
    sqlite3_stmt *insert = NULL;
    struct buffer sql = {0};
    buffer_printf(&sql, "CREATE TABLE %s (%s)", table->name, table->columns);
    if (execute(tables, sql.data)) {
        buffer_clear(&sql);
        buffer_printf(&sql, "INSERT INTO %s VALUES (?", table->name);
        for (const char *letter = table->columns; *letter; letter++)
            buffer_puts(&sql, *letter == ',' ? ", ?" : "");
        buffer_puts(&sql, ")");
        check(tables, sqlite3_prepare_v2(tables->db, sql.data, -1, &insert, NULL), SQLITE_OK);
    }
    buffer_free(&sql);
    return insert;
}

void nsys_tables_insert(struct nsys_tables *tables, const struct nsys_table *table,
                        const struct nsys_value *values, size_t count)
{
    sqlite3_stmt *insert = *vec_at_slot(&tables->inserts, map_slot(&tables->places, (intptr_t)table, 0),
                                        make_table(tables, table));
    if (tables->failed)
        return;
    for (size_t i = 0; i < count; i++) {
        if (values[i].text)
            sqlite3_bind_text(insert, (int)i + 1, values[i].text, -1, SQLITE_STATIC);
        else if (values[i].integer != UNKNOWN)
            sqlite3_bind_int64(insert, (int)i + 1, values[i].integer);
    }
    check(tables, sqlite3_step(insert), SQLITE_DONE);
    sqlite3_reset(insert);
    sqlite3_clear_bindings(insert);
}

bool nsys_tables_failed(const struct nsys_tables *tables)
{
    return tables->failed;
}

bool nsys_tables_close(struct nsys_tables *tables, struct error *error)
{
    vec_each (insert, &tables->inserts)
        sqlite3_finalize(*insert);
    vec_free(&tables->inserts);
    map_free(&tables->places);
    bool done = execute(tables, "COMMIT") || error_set(error, "%s", tables->failure.message);
    sqlite3_close(tables->db);
    free(tables);
    return done;
}
