#include "fuzz_targets.h"

#include "base/files.h"
#include "base/text.h"
#include "db/events.h"
#include "import/import.h"
#include "import/kineto/json_events.h"
#include "support/test.h"

#include <sqlite3.h>
#include <string.h>

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "fuzzing: %s\n", complaint);
        abort();
    }
}

static void read_back(const char *path)
{
    struct error error;
    struct trace *trace = trace_open(path, &error);
    require(trace != NULL, error.message);
    struct cursor *cursor = events_open(trace, &(struct filter){0});
    int64_t count = 0;
    for (struct event event; events_read(cursor, &event); count++)
        require(-TIME_LIMIT_NS < event.start_ns && event.start_ns <= event.end_ns &&
                    event.end_ns < TIME_LIMIT_NS && trace_track(trace, event.track),
                "an event has impossible times or no track");
    events_close(cursor);
    require(count == trace_extent(trace, 0).count, "events were lost");
    require(trace_ok(trace, &error), error.message);
    trace_close(trace);
}

static void write_source(const char *path, const uint8_t *bytes, size_t size)
{
    FILE *file = fopen(path, "w");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "cannot write the input");
}

struct json_tally {
    struct buffer text;
    int64_t events;
};

static void decode_member(void *context, struct token key, struct token value)
{
    struct json_tally *tally = context;
    token_text(key, &tally->text);
    token_number(value, 1000);
    const char *text = token_text(value, &tally->text);
    require(!text || strlen(text) == tally->text.size, "a string holds a NUL");
    struct scan object = scan_into(value, '{'), array = scan_into(value, '[');
    while ((scan_member(&object, &key) && scan_value(&object, &value)) ||
           (scan_item(&array) && scan_value(&array, &value)))
        token_number(value, 1);
}

static void decode_event(void *context, struct scan *scan)
{
    for (struct token key, value; scan_member(scan, &key) && scan_value(scan, &value);)
        decode_member(context, key, value);
}

static void count_event(void *context)
{
    ((struct json_tally *)context)->events++;
}

bool fuzz_json(const uint8_t *bytes, size_t size)
{
    static const char *path;
    path = path ? path : test_path("fuzz.json");
    write_source(path, bytes, size);
    struct json_tally tally = {0};
    json_events_read(&(struct job){.name = path, .path = path},
                     &(struct json_handlers){decode_event, count_event, decode_member}, &tally);
    buffer_free(&tally.text);
    return tally.events > 0;
}

bool fuzz_file(const uint8_t *bytes, size_t size)
{
    static const char *prefix;
    prefix = prefix ? prefix : test_path("fuzz");
    setenv("PATH", "/nonexistent", 1); /* so that no report is handed to a real nsys */
    char *folder = scratch_create(prefix);
    char *source = xasprintf("%s/source", folder), *output = xasprintf("%s/trace.db", folder);
    write_source(source, bytes, size);
    struct error error = {""};
    enum import_result result =
        import_files(1, &source, (struct import_options){0}, output, folder, NULL, &error);
    if (result == IMPORT_DONE)
        read_back(output);
    else
        require(result == IMPORT_REFUSED && strstr(error.message, source), error.message);
    scratch_remove(folder);
    free(folder);
    free(source);
    free(output);
    return result == IMPORT_DONE;
}

static struct buffer read_seed(const char *name)
{
    char *path = xasprintf("%s/tests/import/seeds/%s", CUTLINE_SOURCE_DIR, name), piece[4096];
    FILE *file = fopen(path, "r");
    require(file != NULL, path);
    struct buffer bytes = {0};
    for (size_t size; (size = fread(piece, 1, sizeof piece, file));)
        buffer_append(&bytes, piece, size);
    fclose(file);
    free(path);
    return bytes;
}

static sqlite3 *open_seed(const char *name)
{
    struct buffer sql = read_seed(name);
    sqlite3 *db;
    sqlite3_open(":memory:", &db);
    sqlite3_exec(db, "PRAGMA page_size = 512", NULL, NULL, NULL);
    require(sqlite3_exec(db, sql.data, NULL, NULL, NULL) == SQLITE_OK, sqlite3_errmsg(db));
    buffer_free(&sql);
    return db;
}

static struct buffer close_into_bytes(sqlite3 *db)
{
    sqlite3_int64 size;
    unsigned char *image = sqlite3_serialize(db, "main", &size, 0);
    struct buffer bytes = {0};
    buffer_append(&bytes, image, (size_t)size);
    sqlite3_free(image);
    sqlite3_close(db);
    return bytes;
}

struct buffer fuzz_seed(const char *name)
{
    return text_ends_with(name, ".sql") ? close_into_bytes(open_seed(name)) : read_seed(name);
}

/* The text in the row of this number, counting round; "" if there are no rows. */
static char *pick(sqlite3 *db, const char *rows, int number)
{
    char *sql = xasprintf("SELECT name FROM %s LIMIT 1 OFFSET %d %% max((SELECT count(*) FROM %s), 1)", rows,
                          number, rows);
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(db, sql, -1, &query, NULL);
    char *text =
        xstrdup(sqlite3_step(query) == SQLITE_ROW ? (const char *)sqlite3_column_text(query, 0) : "");
    sqlite3_finalize(query);
    free(sql);
    return text;
}

enum {
    EDIT_BYTES = 6,
    MOST_EDITS = 24
};

static void apply_edit(sqlite3 *db, const uint8_t *edit)
{
    static const char *const VALUES[] = {"NULL",
                                         "0",
                                         "-1",
                                         "9223372036854775807",
                                         "-9223372036854775807",
                                         "-9223372036854775807 - 1",
                                         "2305843009213693951",
                                         "-2305843009213693951",
                                         "4294967295",
                                         "2147483648",
                                         "1e300",
                                         "0.5",
                                         "''",
                                         "'text'",
                                         "x''",
                                         "x'ffffffffffffffffffffffff'",
                                         "char(0, 27)",
                                         "'_Z3fooILi'"};
    char *table = pick(db, "sqlite_master WHERE type = 'table'", edit[0]);
    char *columns = xasprintf("pragma_table_info('%s')", table), *column = pick(db, columns, edit[1]);
    char *value = edit[3] % 3 == 0   ? xstrdup(VALUES[edit[4] % COUNT_OF(VALUES)])
                  : edit[3] % 3 == 1 ? xasprintf("%d << %d", edit[4], edit[5] < 128 ? 0 : edit[5] % 64)
                                     : xasprintf("[%s] + (%d << %d)", column, edit[4] - 128, edit[5] % 64);
    char *sql = edit[2] < 224   ? xasprintf("UPDATE %s SET [%s] = %s WHERE rowid %% %d = 0", table, column,
                                            value, edit[2] % 5 + 1)
                : edit[2] < 240 ? xasprintf("INSERT INTO %s SELECT * FROM %s LIMIT 64", table, table)
                : edit[2] < 248 ? xasprintf("ALTER TABLE %s RENAME [%s] TO gone%d", table, column, edit[1])
                : edit[2] < 252 ? xasprintf("DELETE FROM %s", table)
                                : xasprintf("DROP TABLE %s", table);
    sqlite3_exec(db, sql, NULL, NULL, NULL); /* an edit that breaks a constraint is just no edit */
    free(sql);
    free(value);
    free(column);
    free(columns);
    free(table);
}

static bool fuzz_rows(const char *seed, const uint8_t *edits, size_t size)
{
    sqlite3 *db = open_seed(seed);
    for (size_t i = 0; i < MIN(size / EDIT_BYTES, MOST_EDITS); i++)
        apply_edit(db, edits + i * EDIT_BYTES);
    struct buffer bytes = close_into_bytes(db);
    bool opened = fuzz_file((const uint8_t *)bytes.data, bytes.size);
    buffer_free(&bytes);
    return opened;
}

bool fuzz_nsys_rows(const uint8_t *bytes, size_t size)
{
    return fuzz_rows("nsys.sql", bytes, size);
}

bool fuzz_nvprof_rows(const uint8_t *bytes, size_t size)
{
    return fuzz_rows("nvprof.sql", bytes, size);
}
