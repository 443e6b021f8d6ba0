/* Opens a trace, and keeps up with one that is still being written. */
#include "db/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEADER_BYTES = 100,
    APPLICATION_ID_OFFSET = 68,
    LOG_WAIT_MS = 200
};

static bool check_header(const char *path, struct error *error)
{
    struct stat status;
    unsigned char header[HEADER_BYTES] = {0};
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return error_set(error, "cannot open %s: %s; %s", path, strerror(errno),
                         errno == ENOENT ? "check the name, or make a trace with 'cutline record -- ./app'"
                                         : "check its permissions");
    bool whole =
        fstat(file, &status) == 0 && S_ISREG(status.st_mode) && read(file, header, sizeof header) > 0;
    close(file);
    const unsigned char *id = header + APPLICATION_ID_OFFSET;
    if (!whole || memcmp(header, "SQLite format 3", 16) != 0 ||
        ((uint32_t)id[0] << 24 | id[1] << 16 | id[2] << 8 | id[3]) != TRACE_APPLICATION_ID)
        return error_set(error, "%s is not a cutline trace; make one with 'cutline record -- ./app'", path);
    return true;
}

bool trace_recognise(const char *path)
{
    struct error ignored;
    return check_header(path, &ignored);
}

static bool check_version(struct store *store, struct error *error)
{
    int64_t version = schema_format(store);
    if (version > TRACE_FORMAT_VERSION)
        return error_set(error,
                         "%s has trace format %" PRId64 " and this cutline reads up to %d; upgrade cutline",
                         store->path, version, TRACE_FORMAT_VERSION);
    if (version < 1)
        store_damaged(store, "it names no format version");
    return store_ok(store, error);
}

struct trace *trace_new(void)
{
    struct trace *trace = xcalloc(1, sizeof *trace);
    trace->call_details = xcalloc(DETAIL_SLOTS, sizeof *trace->call_details);
    trace->op_details = xcalloc(DETAIL_SLOTS, sizeof *trace->op_details);
    trace->arg_sets = xcalloc(DETAIL_SLOTS, sizeof *trace->arg_sets);
    return trace;
}

static bool tables_are_valid(const struct trace *trace)
{
    for (size_t i = 0; i < trace->processes.count; i++)
        if (trace->processes.items[i].id != (int64_t)i + 1)
            return false;
    for (size_t i = 0; i < trace->tracks.count; i++) {
        const struct track *track = &trace->tracks.items[i];
        if (track->id != (int64_t)i + 1 || !trace_process(trace, track->process) ||
            !track_kind_name(track->kind))
            return false;
    }
    vec_each (notice, &trace->notices)
        if (!notice->text)
            return false;
    vec_each (property, &trace->properties)
        if (!property->key || !property->value)
            return false;
    return true;
}

static void load_name_count(struct trace *trace)
{
    struct store *store = &trace->store;
    int64_t count = store_run(store, "SELECT coalesce(max(id), 0) FROM names");
    int64_t pages = store_run(store, "PRAGMA page_count");
    /* Callers size arrays by it, and no page holds more rows than this. */
    if (count < trace->name_count || count >= INT32_MAX || count / 8192 > pages)
        store_damaged(store, "its names are misnumbered");
    else
        trace->name_count = (int32_t)count;
}

void trace_list_stream(struct trace *trace, const struct track *track)
{
    if (track->kind == TRACK_STREAM && !trace_stream_track(trace, track->process, track->stream))
        *map_slot(&trace->stream_tracks, track->process, track->stream) = track->id;
}

static void load_tables(struct trace *trace)
{
    rows_load(&trace->store, &TABLE_PROCESSES, &trace->processes, "ORDER BY id");
    rows_load(&trace->store, &TABLE_TRACKS, &trace->tracks, "ORDER BY id");
    rows_load(&trace->store, &TABLE_DEVICES, &trace->devices, "ORDER BY process_id, device");
    rows_load(&trace->store, &TABLE_NOTICES, &trace->notices, "ORDER BY rowid");
    rows_load(&trace->store, &TABLE_PROPERTIES, &trace->properties, "ORDER BY process_id, key");
    load_name_count(trace);
    if (!tables_are_valid(trace))
        store_damaged(&trace->store, "its tracks, processes or notices make no sense");
    vec_each (notice, &trace->notices) {
        map_slot(&trace->noticed, notice->kind, notice->process);
        map_slot(&trace->noticed, notice->kind, 0);
    }
    vec_each (track, &trace->tracks)
        trace_list_stream(trace, track);
}

/* Reads one consistent state. Nothing is held afterwards, so the writer's log can be recycled; that is
 * safe because stored nodes, names and details never change. */
static bool load(struct trace *trace, bool first)
{
    struct store *store = &trace->store;
    store_exec(store, "BEGIN");
    int64_t known = first ? UNKNOWN + 1 : trace->revision;
    trace->revision = store_run(store, "SELECT coalesce(max(revision), 0) FROM state");
    bool changed = !store->failed && trace->revision != known;
    if (changed) {
        trace->live = store_run(store, "SELECT live FROM state") == 1;
        load_tables(trace);
        if (first)
            index_ensure(trace);
        index_load(trace, known);
    }
    store_exec(store, "COMMIT");
    return changed;
}

/* What a writer of format 2 does at its end. */
static void finish_format_1(struct trace *trace)
{
    if (trace->live || schema_format(&trace->store) != 1)
        return;
    store_exec(&trace->store, "BEGIN");
    graph_launches_infer(trace);
    store_exec(&trace->store, "COMMIT");
}

struct trace *trace_open(const char *path, struct error *error)
{
    if (!check_header(path, error))
        return NULL;
    struct trace *trace = trace_new();
    trace->path = xstrdup(path);
    store_open_for_reading(&trace->store, path);
    if (check_version(&trace->store, error)) {
        schema_migrate(&trace->store);
        load(trace, true);
        finish_format_1(trace);
        if (trace_ok(trace, error))
            return trace;
    }
    trace_close(trace);
    return NULL;
}

/* A finished writer cannot turn its log off while anyone is attached to it. */
static void detach_from_log(struct trace *trace)
{
    for (int waited_ms = 0; store_has_log(trace->store.path); waited_ms += 10) {
        if (waited_ms >= LOG_WAIT_MS)
            return;
        usleep(10000);
    }
    struct store fresh;
    if (store_open_for_reading(&fresh, trace->store.path) &&
        store_run(&fresh, "SELECT revision FROM state") == trace->revision) {
        struct store old = trace->store;
        trace->store = fresh;
        fresh = old;
        schema_migrate(&trace->store);
    }
    store_close(&fresh);
}

bool trace_refresh(struct trace *trace)
{
    if (!trace->live || !load(trace, false))
        return false;
    if (!trace->live && !trace->store.failed)
        detach_from_log(trace);
    finish_format_1(trace);
    return true;
}

void trace_close(struct trace *trace)
{
    if (!trace)
        return;
    index_free(&trace->index);
    rows_unload(&TABLE_PROCESSES, &trace->processes);
    rows_unload(&TABLE_TRACKS, &trace->tracks);
    rows_unload(&TABLE_DEVICES, &trace->devices);
    rows_unload(&TABLE_NOTICES, &trace->notices);
    rows_unload(&TABLE_PROPERTIES, &trace->properties);
    rows_unload(&TABLE_STACK_FRAMES, &trace->frames);
    rows_unload(&TABLE_NAMES, &trace->names);
    strings_free(&trace->shown_names);
    map_free(&trace->stream_tracks);
    map_free(&trace->noticed);
    free(trace->call_details);
    free(trace->op_details);
    args_free_cache(trace);
    store_close(&trace->store);
    free(trace->path);
    free(trace);
}

bool trace_ok(const struct trace *trace, struct error *error)
{
    return store_ok(&trace->store, error);
}

const char *trace_path(const struct trace *trace)
{
    return trace->path;
}

bool trace_is_live(const struct trace *trace)
{
    return trace->live;
}
