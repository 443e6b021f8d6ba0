/* Rebuilds a writer's memory from the last commit of a live trace. */
#include "db/writer_internal.h"

static int64_t highest(struct writer *writer, const char *sql)
{
    int64_t id = store_run(&writer->trace->store, sql);
    return MAX(id, 0);
}

static void resume_counts(struct writer *writer)
{
    struct trace *trace = writer->trace;
    writer->last_id = highest(writer, "SELECT max(id) FROM events");
    writer->call_details.count = highest(writer, "SELECT max(id) FROM call_details");
    writer->op_details.count = highest(writer, "SELECT max(id) FROM op_details");
    writer->stacks.count = highest(writer, "SELECT max(stack_id) FROM stack_frames");
    writer->arg_sets.count = highest(writer, "SELECT max(set_id) FROM arg_values");
    trace->index.last_node = highest(writer, "SELECT max(id) FROM index_nodes");
    int64_t last_correlation = 0;
    vec_each (lane, &trace->index.lanes)
        last_correlation = MAX(last_correlation, (*lane)->total.max_correlation);
    /* Any operation so far may still be waiting for its call. */
    for (size_t i = 0; i < trace->processes.count; i++)
        vec_push(&writer->orphans, (struct orphans){1, last_correlation});
}

static void resume_lane(struct writer *writer, struct lane *lane)
{
    lane->unfinished = 0;
    vec_each (event, &lane->tail.events)
        if (event->unfinished) {
            event->end_ns = TIME_LIMIT_NS - 1;
            lane->unfinished++;
            *map_slot(&writer->unfinished, event->id, 0) = lane->id;
        }
    lane_summarise(lane);
}

struct writer *writer_resume(const char *path, struct error *error)
{
    struct trace *trace = trace_open(path, error);
    if (!trace)
        return NULL;
    struct writer *writer = xcalloc(1, sizeof *writer);
    writer->trace = trace;
    writer->mode = WRITER_LIVE;
    bool was_reindexed =
        store_run(&trace->store, "SELECT 1 FROM sqlite_temp_master WHERE name GLOB 'index_*'") == 1;
    store_close(&trace->store);
    store_open_for_writing(&trace->store, path);
    if (was_reindexed)
        store_damaged(&trace->store, "its index is out of date, so it cannot be continued");
    store_exec(&trace->store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                              "PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 8192;" BEGIN_WRITING);
    for (int i = 0; i < 3; i++) /* those of index_finish, if the trace had been finished */
        store_execf(&trace->store, "DROP TRIGGER IF EXISTS index_stale_%d", i);
    schema_migrate(&trace->store);
    resume_counts(writer);
    vec_push(&writer->call_categories, CATEGORY_CALL_OTHER);
    for (int32_t name = 1; name <= trace->name_count; name++)
        writer_resume_name(writer, trace_full_name(trace, name), trace_stored_name(trace, name));
    vec_each (track, &trace->tracks)
        writer_resume_track(writer, track);
    vec_each (lane, &trace->index.lanes)
        resume_lane(writer, *lane);
    if (trace_ok(trace, error))
        return writer;
    writer_abandon(writer);
    return NULL;
}
