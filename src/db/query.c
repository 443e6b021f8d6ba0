#include "db/query.h"

#include "db/internal.h"

#include <string.h>

enum {
    MAX_VALUE_BYTES = 64 << 20,
    TEMPORARY_VIEWS_VERSION = 3035000 /* before it, turning a file's views off turned ours off too */
};

const char QUERY_CONTENTS[] =
    "SELECT t.name, t.type, (SELECT group_concat(name, ', ') FROM pragma_table_info(t.name)) AS columns FROM"
    " (SELECT name, type, rowid AS place FROM sqlite_temp_master UNION ALL"
    "  SELECT name, type, 1000 + rowid FROM sqlite_master WHERE type = 'table' AND rootpage"
    "  AND name NOT IN (SELECT name FROM sqlite_temp_master)) t"
    " WHERE t.type != 'index' AND t.name NOT GLOB 'index_*' ORDER BY t.place";

struct query {
    struct store *store;
    sqlite3_stmt *statement, *insert;
    const struct computed_table *computed;
    uint32_t reads_computed; /* a bit for each, in their order */
    bool refused;
    int result; /* of the last step */
    struct value *row;
    struct buffer *blobs;
};

static bool only_describes(const char *pragma)
{
    return sqlite3_stricmp(pragma, "table_info") == 0 || sqlite3_stricmp(pragma, "table_list") == 0;
}

static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *view)
{
    (void)database, (void)view;
    struct query *query = context;
    uint32_t bit = 1;
    for (const struct computed_table *table = query->computed; table; table = table->next, bit <<= 1)
        if (action == SQLITE_READ && sqlite3_stricmp(first, table->name) == 0)
            query->reads_computed |= bit;
    bool allowed = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE ||
                   (action == SQLITE_FUNCTION && sqlite3_stricmp(second, "load_extension") != 0) ||
                   (action == SQLITE_PRAGMA && only_describes(first)) ||
                   /* A table-valued function asks for this as it declares its columns, and writes nothing. */
                   (action == SQLITE_UPDATE && strcmp(first, "sqlite_master") == 0);
    query->refused |= !allowed;
    return allowed ? SQLITE_OK : SQLITE_DENY;
}

static void set_up_connection(struct query *query)
{
    /* A file can name any module as a table of its own, and the larger ones parse what it stores. */
    static const char *harmless_modules[] = {"json_each", "json_tree", NULL};
    sqlite3 *db = query->store->db;
    sqlite3_drop_modules(db, harmless_modules);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, sqlite3_libversion_number() < TEMPORARY_VIEWS_VERSION,
                      NULL);
    sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    schema_create_views(query->store, "temp.");
    for (const struct computed_table *table = query->computed; table; table = table->next)
        store_execf(query->store, "CREATE TABLE temp.%s (%s)", table->name, table->columns);
}

static bool fail(struct query *query, struct error *error)
{
    const char *cause = sqlite3_errmsg(query->store->db);
    int code = sqlite3_errcode(query->store->db);
    if (query->refused)
        return error_set(error, "a query can only read the trace; use SELECT");
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return error_set(error, "%s is damaged (%s); copy, record or import it again", query->store->path,
                         cause);
    return error_set(error, "the query failed: %s%s", cause,
                     strncmp(cause, "no such ", 8) == 0
                         ? "; with no query, 'cutline sql FILE' lists the views and their columns"
                         : "");
}

static bool prepare(struct query *query, const char *sql, struct error *error)
{
    sqlite3 *db = query->store->db;
    const char *rest;
    if (sqlite3_prepare_v2(db, sql, -1, &query->statement, &rest) != SQLITE_OK)
        return fail(query, error);
    if (!query->statement)
        return error_set(error, "the query is empty; try 'SELECT * FROM kernels LIMIT 5'");
    sqlite3_stmt *second = NULL;
    bool alone = sqlite3_prepare_v2(db, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    if (!alone)
        return error_set(error, "the query holds more than one statement; run them one at a time");
    query->refused = !sqlite3_stmt_readonly(query->statement) || !sqlite3_column_count(query->statement);
    return !query->refused || fail(query, error);
}

bool query_add_row(struct query *query, const struct value *values)
{
    for (int i = 0; i < sqlite3_bind_parameter_count(query->insert); i++)
        store_bind_value(query->insert, i + 1, values[i]);
    store_step(query->store, query->insert);
    return !query->store->failed;
}

static bool compute(struct query *query, const struct computed_table *table, struct trace *trace,
                    struct error *error)
{
    store_exec(query->store, "BEGIN");
    query->insert = store_insertion(query->store, table->name);
    bool filled = table->fill(query, trace, error);
    store_exec(query->store, "COMMIT");
    return store_ok(query->store, error) && filled;
}

static bool start(struct query *query, struct trace *trace, const char *sql, struct error *error)
{
    set_up_connection(query);
    if (!store_ok(query->store, error))
        return false;
    sqlite3_set_authorizer(query->store->db, authorize, query);
    if (!prepare(query, sql, error))
        return false;
    if (!query->reads_computed)
        return true;
    sqlite3_set_authorizer(query->store->db, NULL, NULL);
    bool computed = true;
    uint32_t bit = 1;
    for (const struct computed_table *table = query->computed; table; table = table->next, bit <<= 1)
        computed = computed && (!(query->reads_computed & bit) || compute(query, table, trace, error));
    sqlite3_set_authorizer(query->store->db, authorize, query);
    return computed;
}

struct query *query_open(struct trace *trace, const char *sql, const struct computed_table *computed,
                         struct error *error)
{
    struct query *query = xcalloc(1, sizeof *query);
    *query = (struct query){.store = &trace->store, .computed = computed, .result = SQLITE_ROW};
    if (!start(query, trace, sql, error)) {
        query_close(query, error);
        return NULL;
    }
    query->row = xcalloc(query_column_count(query), sizeof *query->row);
    query->blobs = xcalloc(query_column_count(query), sizeof *query->blobs);
    return query;
}

bool query_close(struct query *query, struct error *error)
{
    bool done = query->result == SQLITE_ROW || query->result == SQLITE_DONE || fail(query, error);
    for (int column = 0; query->blobs && column < query_column_count(query); column++)
        buffer_free(&query->blobs[column]);
    sqlite3_finalize(query->statement);
    sqlite3_set_authorizer(query->store->db, NULL, NULL);
    free(query->blobs);
    free(query->row);
    free(query);
    return done;
}

int query_column_count(const struct query *query)
{
    return sqlite3_column_count(query->statement);
}

const char *query_column_name(const struct query *query, int column)
{
    const char *name = sqlite3_column_name(query->statement, column);
    return name ? name : "";
}

static const char *read_blob(struct query *query, int column)
{
    const unsigned char *bytes = sqlite3_column_blob(query->statement, column);
    struct buffer *text = &query->blobs[column];
    buffer_clear(text);
    for (int i = 0; i < sqlite3_column_bytes(query->statement, column); i++)
        buffer_printf(text, "%02x", bytes[i]);
    return buffer_text(text);
}

const struct value *query_next(struct query *query)
{
    if (query->result != SQLITE_ROW || (query->result = sqlite3_step(query->statement)) != SQLITE_ROW)
        return NULL;
    for (int column = 0; column < query_column_count(query); column++)
        query->row[column] = sqlite3_column_type(query->statement, column) == SQLITE_BLOB
                                 ? (struct value){VALUE_TEXT, .text = read_blob(query, column)}
                                 : store_column_value(query->statement, column);
    return query->row;
}
