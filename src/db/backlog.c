#include "db/backlog.h"

#include "base/thread.h"

#include <string.h>

enum {
    HANDED_BYTES = 256 << 10, /* a millisecond of work, beside which starting a thread is little */
    MOST_GATHERED_BYTES = 7 << 20
};

/* Its integers follow it, and then its blob, padded to a whole number of them. For a row of a table, those
 * are its fields and its texts. */
struct entry {
    const char *sql;
    size_t count, blob_bytes;
    const struct table_layout *table; /* in place of `sql` */
};

struct backlog {
    struct buffer gathered, handed;
    struct store runner; /* the same connection, with statements and a failure of its own */
    pthread_t thread;
    bool is_running;      /* it has yet to be joined */
    _Atomic bool is_busy; /* so joining it would wait */
};

static size_t padding(size_t bytes)
{
    return -bytes % sizeof(int64_t);
}

static void run(struct store *store, const struct entry *entry, const int64_t *values, const void *blob)
{
    sqlite3_stmt *statement = store_query_array(store, entry->sql, values, entry->count);
    if (entry->blob_bytes)
        sqlite3_bind_blob64(statement, (int)entry->count + 1, blob, entry->blob_bytes, SQLITE_STATIC);
    store_step(store, statement);
}

static const char **text_of(const void *row, const struct table_column *column)
{
    const char **text = (void *)((char *)row + column->offset);
    return column->is_text && *text ? text : NULL;
}

static void put_row(struct store *store, const struct table_layout *table, void *row)
{
    const char *texts = (char *)row + table->row_size;
    for (int i = 0; i < table->column_count; i++) {
        const char **text = text_of(row, &table->columns[i]);
        if (text) {
            *text = texts;
            texts += strlen(texts) + 1;
        }
    }
    rows_put(store, table, row);
}

static void *run_handed(void *context)
{
    struct backlog *backlog = context;
    for (size_t at = 0; at < backlog->handed.size;) {
        struct entry *entry = (void *)(backlog->handed.data + at);
        int64_t *values = (void *)(entry + 1);
        if (entry->table)
            put_row(&backlog->runner, entry->table, values);
        else
            run(&backlog->runner, entry, values, values + entry->count);
        at += sizeof *entry + entry->count * sizeof *values + entry->blob_bytes + padding(entry->blob_bytes);
    }
    buffer_clear(&backlog->handed);
    backlog->is_busy = false;
    return NULL;
}

static void await_handed(struct store *store)
{
    struct backlog *backlog = store->backlog;
    if (backlog->is_running)
        pthread_join(backlog->thread, NULL);
    backlog->is_running = false;
    if (backlog->runner.failed && !store->failed) {
        store->failed = true;
        store->error = backlog->runner.error;
        snprintf(store->cause, sizeof store->cause, "%s", backlog->runner.cause);
    }
}

static void hand_over(struct store *store, bool to_thread)
{
    struct backlog *backlog = store->backlog;
    await_handed(store);
    struct buffer empty = backlog->handed;
    backlog->handed = backlog->gathered;
    backlog->gathered = empty;
    backlog->is_busy = true;
    backlog->is_running = to_thread && thread_start_unsignalled(&backlog->thread, run_handed, backlog);
    if (!backlog->is_running)
        run_handed(backlog);
}

void backlog_begin(struct store *store)
{
    store->backlog = xcalloc(1, sizeof *store->backlog);
    store->backlog->runner = (struct store){store->db, store->path, .writing = true};
}

void backlog_add(struct store *store, const char *sql, const int64_t *values, size_t count,
                 const struct buffer *blob)
{
    struct entry entry = {sql, count, blob ? blob->size : 0, NULL};
    if (!store->backlog || store->failed) {
        run(store, &entry, values, blob ? blob->data : NULL);
        return;
    }
    struct buffer *gathered = &store->backlog->gathered;
    buffer_append(gathered, &entry, sizeof entry);
    if (count)
        buffer_append(gathered, values, count * sizeof *values);
    if (blob) {
        buffer_append(gathered, blob->data, blob->size);
        buffer_append(gathered, &(int64_t){0}, padding(blob->size));
    }
    if (gathered->size >= (store->backlog->is_busy ? MOST_GATHERED_BYTES : HANDED_BYTES))
        hand_over(store, true);
}

void backlog_add_row(struct store *store, const struct table_layout *table, const void *row)
{
    struct buffer *gathered = &store->backlog->gathered;
    struct entry entry = {.count = table->row_size / sizeof(int64_t), .table = table};
    size_t start = gathered->size;
    buffer_append(gathered, &entry, sizeof entry);
    buffer_append(gathered, row, table->row_size);
    for (int i = 0; i < table->column_count; i++) {
        const char **text = text_of(row, &table->columns[i]);
        if (text)
            buffer_append(gathered, *text, strlen(*text) + 1);
    }
    entry.blob_bytes = gathered->size - start - sizeof entry - table->row_size;
    memcpy(gathered->data + start, &entry, sizeof entry);
    buffer_append(gathered, &(int64_t){0}, padding(entry.blob_bytes));
    if (gathered->size >= MOST_GATHERED_BYTES)
        backlog_finish(store);
}

void backlog_finish(struct store *store)
{
    if (store->backlog && (store->backlog->is_running || store->backlog->gathered.size)) {
        hand_over(store, false);
        await_handed(store);
    }
}

void backlog_free(struct store *store)
{
    struct backlog *backlog = store->backlog;
    if (!backlog)
        return;
    await_handed(store);
    backlog->runner.db = NULL;
    backlog->runner.path = NULL;
    store_close(&backlog->runner);
    buffer_free(&backlog->gathered);
    buffer_free(&backlog->handed);
    free(backlog);
    store->backlog = NULL;
}
