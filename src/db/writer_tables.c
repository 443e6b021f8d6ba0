/* Writes everything but the events. */
#include "base/api.h"
#include "base/names.h"
#include "base/units.h"
#include "db/writer_internal.h"

#include <string.h>

enum {
    MAX_INTERNED = 3 << 17 /* as many as a map holds in 16 MiB */
};

bool writer_intern(struct interned *interned, const void *key, size_t size, int64_t *id)
{
    if (interned->ids.count >= MAX_INTERNED)
        bytemap_free(&interned->ids);
    int64_t *slot = bytemap_slot(&interned->ids, key, size);
    bool is_new = !*slot;
    if (is_new)
        *slot = ++interned->count;
    *id = *slot;
    return is_new;
}

static enum category call_category(const char *name)
{
    switch (api_classify(name)) {
    case API_BOOKKEEPING:
        return CATEGORY_CALL_BOOKKEEPING;
    case API_LAUNCH:
    case API_GRAPH_LAUNCH:
        return CATEGORY_CALL_LAUNCH;
    case API_COPY:
    case API_MEMSET:
    case API_PREFETCH:
        return CATEGORY_CALL_COPY;
    case API_DEVICE_SYNC:
    case API_STREAM_SYNC:
    case API_EVENT_SYNC:
        return CATEGORY_CALL_SYNC;
    case API_STREAM_QUERY:
    case API_EVENT_QUERY:
        return CATEGORY_CALL_QUERY;
    case API_EVENT_RECORD:
    case API_STREAM_WAIT:
    case API_CONTEXT_RECORD:
    case API_CONTEXT_WAIT:
    case API_VALUE_WAIT:
    case API_VALUE_WRITE:
    case API_HOST_FUNC:
    case API_BEGIN_CAPTURE:
    case API_END_CAPTURE:
        return CATEGORY_CALL_ORDER;
    case API_ALLOC:
    case API_ALLOC_HOST:
    case API_ALLOC_ASYNC:
    case API_FREE:
    case API_FREE_HOST:
    case API_FREE_ASYNC:
        return CATEGORY_CALL_MEMORY;
    default:
        return CATEGORY_CALL_OTHER;
    }
}

static int64_t *earlier_name(struct writer *writer, const char *full, const char *brief, bool add)
{
    struct buffer key = {0};
    buffer_append(&key, full, strlen(full) + 1);
    buffer_puts(&key, brief);
    int64_t *id = add ? bytemap_slot(&writer->earlier_names, key.data, key.size)
                      : bytemap_find(&writer->earlier_names, key.data, key.size);
    buffer_free(&key);
    return id;
}

void writer_resume_name(struct writer *writer, const char *full, const char *brief)
{
    *earlier_name(writer, full, brief, true) = ++writer->names.count;
    vec_push(&writer->call_categories, call_category(brief));
}

/* Returns `id`, unless a resumed trace has the name already. */
static int64_t put_name(struct writer *writer, int64_t id, const char *text, enum name_style style)
{
    char *full = style == NAME_KERNEL ? names_demangle(text) : xstrdup(text);
    char *brief = style == NAME_KERNEL
                      ? names_short_kernel(full)
                      : xstrndup(full, style == NAME_API ? api_short_length(full) : strlen(full));
    const int64_t *earlier = writer->earlier_names.count ? earlier_name(writer, full, brief, false) : NULL;
    if (earlier) {
        writer->names.count--;
    } else {
        rows_put(&writer->trace->store, &TABLE_NAMES,
                 &(struct name_row){id, brief, strcmp(brief, full) != 0 ? full : NULL});
        vec_push(&writer->call_categories, call_category(brief));
        writer->trace->name_count = (int32_t)id;
    }
    free(brief);
    free(full);
    return earlier ? *earlier : id;
}

int32_t writer_name(struct writer *writer, const char *text, enum name_style style)
{
    if (!text)
        return 0;
    struct buffer *key = &writer->scratch;
    buffer_clear(key);
    buffer_append(key, &(char){(char)style}, 1);
    buffer_append(key, text, strnlen(text, MAX_NAME_BYTES));
    int64_t id;
    if (writer_intern(&writer->names, key->data, key->size, &id)) {
        id = put_name(writer, id, key->data + 1, style);
        *bytemap_slot(&writer->names.ids, key->data, key->size) = id;
    }
    return (int32_t)id;
}

int32_t writer_call_detail(struct writer *writer, const struct call_detail *detail)
{
    int64_t id;
    bool is_new = writer_intern(&writer->call_details, detail, sizeof *detail, &id);
    struct call_detail_row *cached = &writer->trace->call_details[detail_slot(id)];
    if (cached->id != id)
        *cached = (struct call_detail_row){id, *detail};
    if (is_new)
        rows_put(&writer->trace->store, &TABLE_CALL_DETAILS, cached);
    return (int32_t)id;
}

int32_t writer_op_detail(struct writer *writer, const struct op_detail *detail)
{
    int64_t id;
    bool is_new = writer_intern(&writer->op_details, detail, sizeof *detail, &id);
    struct op_detail_row *cached = &writer->trace->op_details[detail_slot(id)];
    if (cached->id != id)
        *cached = (struct op_detail_row){id, *detail};
    if (is_new)
        rows_put(&writer->trace->store, &TABLE_OP_DETAILS, cached);
    return (int32_t)id;
}

int32_t writer_process(struct writer *writer, const struct process *process)
{
    struct trace *trace = writer->trace;
    int64_t id = process->id;
    if (!trace_process(trace, id)) {
        vec_push(&trace->processes, NO_PROCESS);
        vec_push(&writer->orphans, (struct orphans){0});
        id = (int64_t)trace->processes.count;
    }
    struct process *row = &trace->processes.items[id - 1];
    rows_merge(&TABLE_PROCESSES, row, process);
    row->id = id;
    rows_put(&trace->store, &TABLE_PROCESSES, row);
    return (int32_t)id;
}

static void merge_track(struct trace *trace, int64_t id, const struct track *known)
{
    struct track *row = &trace->tracks.items[id - 1];
    rows_merge(&TABLE_TRACKS, row, known);
    row->id = id;
    rows_put(&trace->store, &TABLE_TRACKS, row);
}

/* Chains a new track to the others of its thread, and returns the thread's name so far. */
static const char *join_thread(struct writer *writer, int64_t id, const struct track *track)
{
    int64_t earlier = 0;
    if (track->kind != TRACK_STREAM) {
        int64_t *newest = map_slot(&writer->newest_tracks, track->process, track->tid);
        earlier = *newest;
        *newest = id;
    }
    vec_push(&writer->earlier_tracks, earlier);
    return earlier ? trace_track(writer->trace, earlier)->name : NULL;
}

static void name_thread(struct writer *writer, const struct track *track)
{
    struct track name = NO_TRACK;
    name.name = track->name;
    for (int64_t id = *map_slot(&writer->newest_tracks, track->process, track->tid); id;
         id = writer->earlier_tracks.items[id - 1])
        merge_track(writer->trace, id, &name);
}

static int64_t *track_slot(struct writer *writer, const struct track *track)
{
    struct buffer *key = &writer->scratch;
    const int64_t numbers[] = {track->process, track->kind,   track->tid,
                               track->device,  track->stream, !track->domain};
    buffer_clear(key);
    buffer_append(key, numbers, sizeof numbers);
    buffer_puts(key, track->domain ? track->domain : "");
    return bytemap_slot(&writer->track_ids, key->data, key->size);
}

void writer_resume_track(struct writer *writer, const struct track *track)
{
    *track_slot(writer, track) = track->id;
    join_thread(writer, track->id, track);
}

int32_t writer_track(struct writer *writer, const struct track *track)
{
    struct trace *trace = writer->trace;
    if (!trace_process(trace, track->process) || !track_kind_name(track->kind)) {
        store_damaged(&trace->store, "a track has no process or kind");
        return 0;
    }
    int64_t *id = track_slot(writer, track);
    struct track known = *track;
    if (!*id) {
        vec_push(&trace->tracks, NO_TRACK);
        *id = (int64_t)trace->tracks.count;
        const char *thread_name = join_thread(writer, *id, track);
        known.name = track->name ? track->name : thread_name;
    }
    merge_track(trace, *id, &known);
    trace_list_stream(trace, trace_track(trace, *id));
    if (track->name && track->kind != TRACK_STREAM)
        name_thread(writer, track);
    return (int32_t)*id;
}

void writer_device(struct writer *writer, const struct device *device)
{
    if (device->process != UNKNOWN && device->device != UNKNOWN)
        rows_put(&writer->trace->store, &TABLE_DEVICES, device);
}

void writer_property(struct writer *writer, int64_t process, const char *key, const char *value)
{
    if (value)
        rows_put(&writer->trace->store, &TABLE_PROPERTIES, &(struct property){MAX(process, 0), key, value});
}

void writer_number(struct writer *writer, int64_t process, const char *key, int64_t value)
{
    if (value != UNKNOWN)
        writer_property(writer, process, key, units_format("%lld", (long long)value).text);
}

void writer_graph_node(struct writer *writer, const struct graph_node *node)
{
    rows_put(&writer->trace->store, &TABLE_GRAPH_NODES, node);
}

void writer_graph_edge(struct writer *writer, const struct graph_edge *edge)
{
    rows_put(&writer->trace->store, &TABLE_GRAPH_EDGES, edge);
}

void writer_remove_graph_edge(struct writer *writer, const struct graph_edge *edge)
{
    static const char sql[] =
        "DELETE FROM graph_edges WHERE process_id = ? AND from_node = ? AND to_node = ?";
    struct store *store = &writer->trace->store;
    store_run(store, sql, edge->process, edge->from_node, edge->to_node);
}

void writer_buffer_use(struct writer *writer, const struct buffer_use *use)
{
    struct buffer_use row = *use;
    row.offset = MAX(row.offset, 0); /* a part of the key */
    rows_put(&writer->trace->store, &TABLE_BUFFER_USES, &row);
}

void writer_notice(struct writer *writer, const struct notice *notice)
{
    static const char sql[] = "UPDATE notices SET count = coalesce(count + ?1, count, ?1)"
                              " WHERE kind = ?2 AND process_id IS ?3 AND text = ?4";
    struct store *store = &writer->trace->store;
    struct notice row = *notice;
    row.process = row.process > 0 ? row.process : UNKNOWN;
    sqlite3_stmt *update = store_query(store, sql, row.count, row.kind, row.process);
    sqlite3_bind_text(update, 4, row.text, -1, SQLITE_STATIC);
    store_step(store, update);
    if (!store->failed && !sqlite3_changes(store->db))
        rows_put(store, &TABLE_NOTICES, &row);
}

void writer_noticef(struct writer *writer, enum notice_kind kind, int64_t process, int64_t count,
                    const char *format, ...)
{
    struct buffer text = {0};
    buffer_print_arguments(&text, format);
    writer_notice(writer, &(struct notice){kind, process, count, buffer_text(&text)});
    buffer_free(&text);
}

int64_t writer_stack(struct writer *writer, const struct frame *frames, size_t count)
{
    if (!count)
        return UNKNOWN;
    struct buffer *key = &writer->scratch;
    buffer_clear(key);
    for (size_t i = 0; i < count; i++) {
        const char *const texts[] = {frames[i].language, frames[i].function, frames[i].file,
                                     frames[i].module};
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            buffer_append(key, texts[j] ? texts[j] : "", (texts[j] ? strlen(texts[j]) : 0) + 1);
        buffer_append(key, (const int64_t[]){frames[i].line, frames[i].offset}, 2 * sizeof(int64_t));
    }
    int64_t id;
    if (writer_intern(&writer->stacks, key->data, key->size, &id))
        writer_set_stack(writer, id, frames, count);
    return id;
}

int64_t writer_set_stack(struct writer *writer, int64_t stack, const struct frame *frames, size_t count)
{
    if (stack == UNKNOWN)
        stack = ++writer->stacks.count;
    for (size_t i = 0; i < count; i++) {
        struct frame row = frames[i];
        row.stack = stack;
        row.depth = (int64_t)i;
        rows_put(&writer->trace->store, &TABLE_STACK_FRAMES, &row);
    }
    return stack;
}
