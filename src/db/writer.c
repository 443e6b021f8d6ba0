/* A writer's life: creating the file, committing, and leaving one ordinary file behind. */
#include "base/files.h"
#include "db/backlog.h"
#include "db/writer_internal.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    READER_WAIT_MS = 600,
    LIVE_CACHE_KIB = 16384,
    BULK_CACHE_KIB = 1024 /* it only appends, and pages that stay in the processor's cache are quicker */
};

static void begin_file(struct writer *writer)
{
    struct store *store = &writer->trace->store;
    /* The marks go in before the log is turned on, so that the file is recognisable from the start. */
    store_execf(store,
                "PRAGMA page_size = 4096; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                "PRAGMA cache_size = -%d; BEGIN; PRAGMA application_id = %d",
                writer->mode == WRITER_LIVE ? LIVE_CACHE_KIB : BULK_CACHE_KIB, TRACE_APPLICATION_ID);
    schema_create(store);
    index_create_tables(writer->trace, "");
    if (writer->mode == WRITER_LIVE)
        store_exec(store, "COMMIT; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;" BEGIN_WRITING);
    else
        backlog_begin(store);
}

struct writer *writer_create(const char *path, enum writer_mode mode, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && (status.st_size > 0 || !S_ISREG(status.st_mode))) {
        error_format(error, "cannot write %s: it already exists; choose another path with -o", path);
        return NULL;
    }
    struct writer *writer = xcalloc(1, sizeof *writer);
    writer->trace = trace_new();
    writer->mode = mode;
    vec_push(&writer->call_categories, CATEGORY_CALL_OTHER);
    store_open_for_writing(&writer->trace->store, path);
    begin_file(writer);
    if (writer_commit(writer, error))
        return writer;
    writer_abandon(writer);
    return NULL;
}

static void commit(struct writer *writer, bool live)
{
    struct trace *trace = writer->trace;
    if (writer->bad_times)
        writer_notice(writer,
                      &(struct notice){NOTICE_UNTIMED, UNKNOWN, writer->bad_times,
                                       "Some rows end before they start or lie outside any possible time. "
                                       "They are kept without times, and are not drawn."});
    writer->bad_times = 0;
    writer_flush_events(writer);
    trace->revision++;
    index_save(trace);
    store_run(&trace->store, "UPDATE state SET live = ?, revision = ?", live, trace->revision);
    store_exec(&trace->store, "COMMIT");
}

bool writer_commit(struct writer *writer, struct error *error)
{
    commit(writer, true);
    store_exec(&writer->trace->store, BEGIN_WRITING);
    return trace_ok(writer->trace, error);
}

bool writer_checkpoint(struct writer *writer, struct error *error)
{
    store_exec(&writer->trace->store, "COMMIT; PRAGMA wal_checkpoint(PASSIVE);" BEGIN_WRITING);
    return trace_ok(writer->trace, error);
}

bool writer_copy(struct writer *writer, const char *path, struct error *error)
{
    char *sql = sqlite3_mprintf("COMMIT; VACUUM INTO %Q;" BEGIN_WRITING, path);
    store_exec(&writer->trace->store, sql);
    sqlite3_free(sql);
    return trace_ok(writer->trace, error);
}

static void close_log(struct store *store)
{
    store_exec(store, "PRAGMA wal_checkpoint(TRUNCATE)");
    sqlite3_busy_timeout(store->db, 0);
    for (int waited_ms = 0; !store->failed && waited_ms < READER_WAIT_MS; waited_ms += 10) {
        if (sqlite3_exec(store->db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL) == SQLITE_OK)
            return;
        usleep(10000);
    }
    /* A reader is still attached. With the log empty and no writer to come, the file is whole alone. */
    const char *path = sqlite3_db_filename(store->db, "main");
    if (!store->failed && !store_has_log(path))
        remove_sqlite_logs(path);
}

bool writer_finish(struct writer *writer, struct error *error)
{
    writer_flush_events(writer);
    graph_launches_infer(writer->trace);
    index_finish(writer->trace);
    commit(writer, false);
    if (writer->mode == WRITER_LIVE)
        close_log(&writer->trace->store);
    bool finished = trace_ok(writer->trace, error);
    writer_abandon(writer);
    return finished;
}

void writer_abandon(struct writer *writer)
{
    if (!writer)
        return;
    trace_close(writer->trace);
    bytemap_free(&writer->names.ids);
    bytemap_free(&writer->call_details.ids);
    bytemap_free(&writer->op_details.ids);
    bytemap_free(&writer->stacks.ids);
    bytemap_free(&writer->arg_sets.ids);
    bytemap_free(&writer->track_ids);
    bytemap_free(&writer->earlier_names);
    map_free(&writer->newest_tracks);
    vec_free(&writer->earlier_tracks);
    map_free(&writer->unfinished);
    vec_free(&writer->call_categories);
    vec_free(&writer->orphans);
    buffer_free(&writer->scratch);
    free(writer);
}

bool writer_failed(const struct writer *writer)
{
    return writer->trace->store.failed;
}

int64_t writer_size_bytes(struct writer *writer)
{
    static const char sql[] = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    int64_t bytes = store_run(&writer->trace->store, sql);
    return MAX(bytes, 0);
}
