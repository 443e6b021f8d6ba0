/* The views that people query: events with their names, processes and details joined, and every
 * enumeration spelt out. */
#include "db/counters.h"
#include "db/host_samples.h"
#include "db/schema.h"

enum {
    LARGEST_ENUMERATION = 16
};

static void spell(struct buffer *sql, const char *column, const char *(*name_of)(int64_t), const char *alias)
{
    buffer_printf(sql, ",\n  CASE %s", column);
    for (int value = 0; value < LARGEST_ENUMERATION; value++)
        if (name_of(value))
            buffer_printf(sql, " WHEN %d THEN '%s'", value, name_of(value));
    buffer_printf(sql, " END AS %s", alias);
}

/* A file that is being migrated has the older view. */
static void create(struct buffer *sql, const char *prefix, const char *view)
{
    buffer_printf(sql, "DROP VIEW IF EXISTS %s%s; CREATE VIEW %s%s AS SELECT ", prefix, view, prefix, view);
}

static void begin(struct buffer *sql, const char *prefix, const char *view, const char *columns)
{
    create(sql, prefix, view);
    buffer_printf(sql,
                  "e.id, n.name, e.start_ns, e.start_ns + e.duration_ns AS end_ns, e.duration_ns,\n"
                  "  t.process_id, p.pid, %s",
                  columns);
}

static void end(struct buffer *sql, const char *joins, enum category first, enum category last)
{
    buffer_printf(
        sql,
        ",\n  coalesce(n.full_name, n.name) AS full_name\n"
        "FROM events e LEFT JOIN names n ON n.id = e.name_id LEFT JOIN tracks t ON t.id = e.track_id\n"
        "  LEFT JOIN processes p ON p.id = t.process_id LEFT JOIN categories c ON c.id = e.category\n"
        "  %s\nWHERE e.category BETWEEN %d AND %d;\n",
        joins, first, last);
}

#define SHAPE "d.grid_x, d.grid_y, d.grid_z, d.block_x, d.block_y, d.block_z"
#define OP_COLUMNS                                                                           \
    "t.device, t.stream,\n  " OR_INFERRED("correlation") " AS correlation,\n  " OR_INFERRED( \
        "call_id") " AS call_id,\n  d.channel, d.graph, d.graph_node"

static void end_op(struct buffer *sql, enum category first, enum category last)
{
    spell(sql, "d.channel_type", channel_type_name, "channel_type");
    end(sql, "LEFT JOIN op_details d ON d.id = e.detail_id", first, last);
}

static void define_op_views(struct buffer *sql, const char *prefix)
{
    begin(sql, prefix, "ops", "c.kind, " OP_COLUMNS ", d.bytes");
    end_op(sql, CATEGORY_KERNEL, CATEGORY_GRAPH);

    begin(sql, prefix, "kernels",
          OP_COLUMNS
          ",\n  " SHAPE
          ", d.registers, d.static_shared_bytes, d.dynamic_shared_bytes, d.local_bytes, d.carveout_bytes");
    end_op(sql, CATEGORY_KERNEL, CATEGORY_KERNEL);

    begin(sql, prefix, "copies", OP_COLUMNS ", d.bytes, d.source_device, d.destination_device, d.copy_count");
    spell(sql, "d.direction", direction_name, "direction");
    spell(sql, "d.source_kind", memory_kind_name, "source_kind");
    spell(sql, "d.destination_kind", memory_kind_name, "destination_kind");
    spell(sql, "d.migration", migration_name, "migration");
    end_op(sql, CATEGORY_UPLOAD, CATEGORY_COPY);

    begin(sql, prefix, "memsets", OP_COLUMNS ", d.bytes, d.value");
    spell(sql, "d.destination_kind", memory_kind_name, "destination_kind");
    end_op(sql, CATEGORY_MEMSET, CATEGORY_MEMSET);
}

static void define_host_views(struct buffer *sql, const char *prefix)
{
    begin(sql, prefix, "calls",
          "t.tid, e.correlation, c.name AS category, d.result, d.stream, d.event, d.bytes,\n"
          "  d.source, d.destination, d.flags, k.name AS kernel, " SHAPE ",\n"
          "  d.shared_bytes, d.captured, d.graph, d.graph_node, d.stack_id");
    end(sql, "LEFT JOIN call_details d ON d.id = e.detail_id LEFT JOIN names k ON k.id = d.kernel_name_id",
        CATEGORY_CALL_LAUNCH, CATEGORY_CALL_BOOKKEEPING);

    static const char *const nested[] = {"ranges", "marks", "operators"};
    for (enum category category = CATEGORY_RANGE; category <= CATEGORY_OPERATOR; category++) {
        begin(sql, prefix, nested[category - CATEGORY_RANGE], "t.tid, t.domain, e.lane AS depth");
        end(sql, "", category, category);
    }

    begin(sql, prefix, "overheads", "t.tid, e.correlation, c.name AS category");
    end(sql, "", CATEGORY_LOADING, CATEGORY_PROFILER);
}

static void define_counter_views(struct buffer *sql, const char *prefix)
{
    begin(sql, prefix, "counters",
          "t.device, t.stream, e.correlation, m.name AS metric, v.value, m.unit, m.derived");
    end(sql,
        "JOIN counter_values v ON v.process_id = t.process_id AND v.correlation = e.correlation"
        " JOIN metrics m ON m.id = v.metric_id",
        CATEGORY_KERNEL, CATEGORY_KERNEL);

    begin(sql, prefix, "counter_launches", "e.correlation, k.name AS kernel, m.passes, m.reason, m.origin");
    spell(sql, "m.state", measurement_state_name, "state");
    end(sql,
        "JOIN measurements m ON m.process_id = t.process_id AND m.correlation = e.correlation\n"
        "  LEFT JOIN call_details d ON d.id = e.detail_id LEFT JOIN names k ON k.id = d.kernel_name_id",
        CATEGORY_CALL_LAUNCH, CATEGORY_CALL_FAILED);

    create(sql, prefix, "samples");
    buffer_puts(sql, "m.name AS metric, v.start_ns,"
                     " v.start_ns + v.duration_ns AS end_ns, v.duration_ns, v.value, m.unit,\n"
                     "  s.process_id, p.pid, s.device\n"
                     "FROM sample_series s JOIN sample_values v ON v.series_id = s.id"
                     " JOIN metrics m ON m.id = s.metric_id LEFT JOIN processes p ON p.id = s.process_id;\n");
}

static void define_host_sample_views(struct buffer *sql, const char *prefix)
{
    create(sql, prefix, "host_frames");
    buffer_puts(sql, "s.id AS stack_id, s.caller_id, l.text AS language, f.text AS function,"
                     " p.text AS file, s.line,\n  m.text AS module, s.module_offset\n"
                     "FROM host_stacks s LEFT JOIN host_texts l ON l.id = s.language_id"
                     " LEFT JOIN host_texts f ON f.id = s.function_id\n"
                     "  LEFT JOIN host_texts p ON p.id = s.file_id"
                     " LEFT JOIN host_texts m ON m.id = s.module_id;\n");

    create(sql, prefix, "host_samples");
    buffer_puts(sql, "t.process_id, p.pid, t.tid, t.name AS thread, r.start_ns,"
                     " r.start_ns + r.duration_ns AS end_ns,\n  r.duration_ns, r.samples");
    spell(sql, "r.state", host_state_name, "state");
    buffer_puts(sql, ",\n  r.gil_tid, r.stack_id, r.cut, f.function, f.file, f.line\n"
                     "FROM host_runs r JOIN host_threads t ON t.id = r.thread_id"
                     " LEFT JOIN processes p ON p.id = t.process_id\n"
                     "  LEFT JOIN host_frames f ON f.stack_id = r.stack_id;\n");
}

void schema_create_views(struct store *store, const char *prefix)
{
    struct buffer sql = {0};
    define_op_views(&sql, prefix);
    define_host_views(&sql, prefix);
    define_counter_views(&sql, prefix);
    define_host_sample_views(&sql, prefix);
    create(&sql, prefix, "args");
    buffer_puts(&sql,
                "e.event_id, v.key, v.value FROM event_args e JOIN arg_values v ON v.set_id = e.set_id;\n");
    create(&sql, prefix, "streams");
    buffer_puts(&sql, "t.process_id, p.pid, t.device, t.stream, t.context, t.priority, t.name");
    spell(&sql, "t.stream_kind", stream_kind_name, "kind");
    buffer_printf(&sql, "\nFROM tracks t LEFT JOIN processes p ON p.id = t.process_id WHERE t.kind = %d;\n",
                  TRACK_STREAM);
    create(&sql, prefix, "warnings");
    buffer_puts(&sql, "n.text, n.count, n.process_id, p.pid");
    spell(&sql, "n.kind", notice_kind_name, "kind");
    buffer_puts(&sql, "\nFROM notices n LEFT JOIN processes p ON p.id = n.process_id;");
    store_exec(store, sql.data);
    buffer_free(&sql);
}
