#include "db/copy.h"

#include "base/command_line.h"
#include "base/text.h"
#include "db/writer_internal.h"

#include <string.h>

enum {
    READINGS_AT_ONCE = 4096
};

enum id_kind {
    ID_NAME, /* plus the name's style */
    ID_CALL_DETAIL = NAME_KERNEL + 1,
    ID_OP_DETAIL,
    ID_ARGS,
    ID_STACK,
    ID_HOST_STACK,
    ID_TRACK
};

struct copy {
    struct writer *writer;
    struct trace *trace;
    const struct copy_options *options;
    int32_t process_shift;
    struct map new_ids; /* by kind and old id */
};

static int64_t *new_id(struct copy *copy, int kind, int64_t old)
{
    return map_slot(&copy->new_ids, kind, old);
}

static int64_t shift_of(const struct copy *copy, int64_t process)
{
    return copy->options->shifts_ns && trace_process(copy->trace, process) ? copy->options->shifts_ns[process]
                                                                           : 0;
}

static int32_t copy_name(struct copy *copy, int64_t old, enum name_style style)
{
    int64_t *name = new_id(copy, ID_NAME + (int)style, old);
    if (!*name && old > 0)
        *name = writer_name(copy->writer, trace_full_name(copy->trace, old), style);
    return (int32_t)*name;
}

static int64_t copy_stack(struct copy *copy, int64_t old)
{
    int64_t *stack = new_id(copy, ID_STACK, old);
    if (!*stack) {
        size_t count;
        const struct frame *frames = trace_stack(copy->trace, old, &count);
        *stack = writer_stack(copy->writer, frames, count);
    }
    return *stack;
}

static int32_t copy_detail(struct copy *copy, const struct event *event)
{
    int kind = event_is(event, CATEGORIES_OP) ? ID_OP_DETAIL : ID_CALL_DETAIL;
    const struct frame *site = kind == ID_CALL_DETAIL && copy->options->site_of
                                   ? copy->options->site_of(copy->options->context, event)
                                   : NULL;
    int64_t id = site ? 0 : *new_id(copy, kind, event->detail);
    if (id)
        return (int32_t)id;
    if (kind == ID_OP_DETAIL) {
        id = writer_op_detail(copy->writer, trace_op_detail(copy->trace, event));
    } else {
        struct call_detail detail = *trace_call_detail(copy->trace, event);
        detail.kernel = detail.kernel > 0 ? copy_name(copy, detail.kernel, NAME_KERNEL) : UNKNOWN;
        detail.stack = site               ? writer_stack(copy->writer, site, 1)
                       : detail.stack > 0 ? copy_stack(copy, detail.stack)
                                          : UNKNOWN;
        id = writer_call_detail(copy->writer, &detail);
    }
    return (int32_t)(site ? id : (*new_id(copy, kind, event->detail) = id));
}

static int32_t copy_args(struct copy *copy, const struct event *event)
{
    int64_t *set = new_id(copy, ID_ARGS, event->args);
    if (!*set) {
        size_t count;
        const struct arg *args = args_of(copy->trace, event, &count);
        *set = writer_args(copy->writer, args, count);
    }
    return (int32_t)*set;
}

static void copy_event(struct copy *copy, struct event event)
{
    enum name_style style = event_is(&event, CATEGORIES_CALL)   ? NAME_API
                            : event.category == CATEGORY_KERNEL ? NAME_KERNEL
                                                                : NAME_PLAIN;
    int32_t name = copy_name(copy, event.name, style);
    event.detail = event.detail ? copy_detail(copy, &event) : 0;
    event.name = name;
    event.args = event.args ? copy_args(copy, &event) : 0;
    int64_t shift_ns = shift_of(copy, trace_track(copy->trace, event.track)->process);
    event.track = (int32_t)*new_id(copy, ID_TRACK, event.track);
    event.start_ns += shift_ns;
    event.end_ns += shift_ns;
    writer_event(copy->writer, &event);
}

static bool read_by_id(struct trace *trace, sqlite3_stmt *rows, struct event *event)
{
    if (!store_step(&trace->store, rows))
        return false;
    if (!schema_read_event(rows, event) || !trace_track(trace, event->track))
        store_damaged(&trace->store, "an event makes no sense");
    return !trace->store.failed;
}

static void copy_events(struct copy *copy)
{
    const struct copy_options *options = copy->options;
    struct cursor *cursor =
        options->keeps_ids ? NULL : events_open(copy->trace, &(struct filter){.untimed = true});
    sqlite3_stmt *rows = cursor ? NULL : store_query(&copy->trace->store, SELECT_EVENTS " ORDER BY id");
    enum copy_choice choice = COPY_KEEP;
    for (struct event event;
         choice != COPY_STOP && !writer_failed(copy->writer) &&
         (cursor ? events_read(cursor, &event) : read_by_id(copy->trace, rows, &event));) {
        choice = options->edit_event ? options->edit_event(options->context, &event) : COPY_KEEP;
        if (choice == COPY_KEEP)
            copy_event(copy, event);
    }
    sqlite3_reset(rows);
    if (cursor)
        events_close(cursor);
}

static void copy_processes_and_tracks(struct copy *copy)
{
    vec_each (row, &copy->trace->processes) {
        struct process process = *row;
        process.id = UNKNOWN;
        char *name = NULL, *command = NULL;
        if (copy->options->drops_arguments) {
            process.name = name = command_line_shorten_name(process.name);
            process.command = command = command_line_shorten_text(process.command);
        }
        writer_process(copy->writer, &process);
        free(name);
        free(command);
    }
    vec_each (row, &copy->trace->tracks) {
        struct track track = *row;
        track.process += copy->process_shift;
        *new_id(copy, ID_TRACK, row->id) = writer_track(copy->writer, &track);
    }
}

static bool keeps_call(const struct copy *copy, int64_t process, int64_t correlation)
{
    return !copy->options->keeps_call ||
           copy->options->keeps_call(copy->options->context, process, correlation);
}

/* For a table whose first column is the process. If its rows belong to calls, `call_offset` is that of the
 * correlation, and otherwise 0. */
static void copy_table(struct copy *copy, const struct table_layout *table, size_t call_offset)
{
    int64_t *row = xcalloc(1, table->row_size);
    sqlite3_stmt *rows = rows_select(&copy->trace->store, table, "");
    while (rows_next(&copy->trace->store, table, rows, row)) {
        if (trace_process(copy->trace, *row) &&
            (!call_offset || keeps_call(copy, *row, row[call_offset / sizeof *row]))) {
            *row += copy->process_shift;
            rows_put(&copy->writer->trace->store, table, row);
        }
        rows_free(table, row, 1);
    }
    free(row);
}

int64_t copy_metrics(struct writer *writer, struct trace *trace)
{
    metric_list metrics = {0};
    int64_t shift = 0;
    counters_metrics(trace, &metrics);
    vec_each (metric, &metrics)
        shift = counters_add_metric(writer, metric) - metric->id;
    counters_free_metrics(&metrics);
    return shift;
}

static void copy_counters(struct copy *copy, int64_t metric_shift)
{
    static const char SQL[] = "SELECT process_id, correlation, metric_id, value FROM counter_values"
                              " JOIN metrics m ON m.id = metric_id JOIN processes p ON p.id = process_id";
    sqlite3_stmt *row = store_query(&copy->trace->store, SQL);
    while (store_step(&copy->trace->store, row))
        if (keeps_call(copy, store_column(row, 0), store_column(row, 1)))
            counters_put(copy->writer, store_column(row, 0) + copy->process_shift, store_column(row, 1),
                         (struct counter){store_column(row, 2) + metric_shift, store_column_real(row, 3)});
}

static void copy_series(struct copy *copy, const struct sample_series *series, int64_t metric_shift)
{
    const struct copy_options *options = copy->options;
    int64_t shift_ns = shift_of(copy, series->process);
    reading_list readings = {0};
    for (int64_t from_ns = -TIME_LIMIT_NS; !writer_failed(copy->writer);) {
        samples_read(copy->trace, series->id, from_ns, READINGS_AT_ONCE, &readings);
        if (!readings.count)
            break;
        from_ns = vec_last(&readings)->end_ns;
        size_t kept = 0;
        vec_each (reading, &readings)
            if (!options->keeps_reading || options->keeps_reading(options->context, reading))
                readings.items[kept++] = (struct reading){reading->start_ns + shift_ns,
                                                          reading->end_ns + shift_ns, reading->value};
        if (kept)
            samples_add(copy->writer, series->process + copy->process_shift, series->device,
                        series->metric + metric_shift, readings.items, kept);
    }
    vec_free(&readings);
}

static int64_t copy_host_stack(struct copy *copy, struct host_writer *host, int64_t old)
{
    int64_t *stack = new_id(copy, ID_HOST_STACK, old);
    if (!*stack) {
        host_frame_list frames = {0};
        host_stack(copy->trace, old, &frames);
        *stack = host_add_stack(host, frames.items, frames.count);
        host_stack_free(&frames);
    }
    return *stack;
}

static void copy_host_thread(struct copy *copy, struct host_writer *host, const struct host_thread *thread)
{
    const struct copy_options *options = copy->options;
    int64_t id = host_add_thread(host, thread->process + copy->process_shift, thread->tid, thread->name);
    int64_t shift_ns = shift_of(copy, thread->process);
    host_sample_list samples = {0};
    for (int64_t from_ns = -TIME_LIMIT_NS; !writer_failed(copy->writer);) {
        host_samples(copy->trace, thread->id, from_ns, TIME_LIMIT_NS, READINGS_AT_ONCE, &samples);
        if (!samples.count)
            break;
        from_ns = vec_last(&samples)->end_ns;
        vec_each (sample, &samples) {
            if (options->edit_host_sample && !options->edit_host_sample(options->context, thread, sample))
                continue;
            sample->start_ns += shift_ns;
            sample->end_ns += shift_ns;
            sample->stack = copy_host_stack(copy, host, sample->stack);
            host_add_sample(host, id, *sample);
        }
    }
    vec_free(&samples);
}

static void copy_host_samples(struct copy *copy)
{
    struct host_writer *host = host_writer_new(copy->writer);
    host_thread_list threads = {0};
    host_threads(copy->trace, &threads);
    vec_each (thread, &threads)
        copy_host_thread(copy, host, thread);
    host_threads_free(&threads);
    host_writer_free(host);
}

static void copy_windows(struct copy *copy)
{
    const struct copy_options *options = copy->options;
    recorded_window_list windows = {0};
    trace_windows(copy->trace, 0, &windows);
    vec_each (window, &windows) {
        if (!trace_process(copy->trace, window->process) ||
            (options->edit_window && !options->edit_window(options->context, window)))
            continue;
        int64_t shift_ns = shift_of(copy, window->process);
        window->process += copy->process_shift;
        window->start_ns += shift_ns;
        window->end_ns += window->end_ns == UNKNOWN ? 0 : shift_ns;
        writer_window(copy->writer, window);
    }
    vec_free(&windows);
}

int32_t copy_trace(struct writer *writer, struct trace *trace, const struct copy_options *options)
{
    struct copy copy = {writer, trace, options, trace_process_count(writer->trace), {0}};
    copy_processes_and_tracks(&copy);
    copy_events(&copy);
    copy_table(&copy, &TABLE_DEVICES, 0);
    copy_table(&copy, &TABLE_GRAPH_NODES, 0);
    copy_table(&copy, &TABLE_GRAPH_EDGES, 0);
    copy_table(&copy, &TABLE_BUFFER_USES, offsetof(struct buffer_use, correlation));
    copy_table(&copy, &TABLE_MEASUREMENTS, offsetof(struct measurement, correlation));
    int64_t metric_shift = copy_metrics(writer, trace);
    copy_counters(&copy, metric_shift);
    sample_series_list all = {0};
    samples_series(trace, &all);
    vec_each (series, &all)
        if (trace_process(trace, series->process))
            copy_series(&copy, series, metric_shift);
    vec_free(&all);
    copy_host_samples(&copy);
    copy_windows(&copy);
    map_free(&copy.new_ids);
    return copy.process_shift;
}

/* Whether a copy takes the table's rows, or makes them anew. */
static bool is_known_table(const char *name)
{
    static const char KNOWN[] =
        " processes tracks devices names call_details op_details properties notices graph_nodes graph_edges"
        " buffer_uses stack_frames metrics measurements events categories counter_values sample_series"
        " sample_values state event_args arg_values inferred_launches host_threads host_runs host_stacks"
        " host_texts windows ";
    char *word = xasprintf(" %s ", name);
    bool is_known =
        strstr(KNOWN, word) || text_starts_with(name, "index_") || text_starts_with(name, "sqlite_");
    free(word);
    return is_known;
}

void copy_list_other_tables(struct trace *trace, string_list *out)
{
    sqlite3_stmt *row = store_query(&trace->store, "SELECT name FROM sqlite_schema WHERE type = 'table'");
    while (store_step(&trace->store, row)) {
        const char *name = (const char *)sqlite3_column_text(row, 0);
        if (name && !is_known_table(name))
            vec_push(out, xasprintf("the table %s", name));
    }
}

const struct notice COPIED_WHILE_LIVE = {NOTICE_INCOMPLETE, UNKNOWN, UNKNOWN,
                                         "The recording had not finished when it was copied."};

notice_list copy_notices_for_export(const struct trace *trace)
{
    notice_list notices = {0};
    vec_each (notice, &trace->notices)
        vec_push(&notices, *notice);
    if (trace->live)
        vec_push(&notices, COPIED_WHILE_LIVE);
    if (trace_failed_status(trace) && !trace_has_notice(trace, NOTICE_INCOMPLETE, 0))
        vec_push(&notices, (struct notice){NOTICE_INCOMPLETE, UNKNOWN, UNKNOWN,
                                           "The program failed, so it may have stopped early."});
    return notices;
}

void copy_notes(struct writer *writer, struct trace *trace)
{
    vec_each (notice, &trace->notices)
        writer_notice(writer, notice);
    if (trace->live)
        writer_notice(writer, &COPIED_WHILE_LIVE);
    vec_each (property, &trace->properties)
        if (property->key && strcmp(property->key, "command") != 0)
            writer_property(writer, property->process, property->key, property->value);
}
