/* Answers questions about everything but the events: from memory, or by key from the file. */
#include "base/names.h"
#include "db/internal.h"

#include <string.h>

int32_t trace_process_count(const struct trace *trace)
{
    return (int32_t)trace->processes.count;
}

const struct process *trace_process(const struct trace *trace, int64_t id)
{
    return id >= 1 && id <= trace_process_count(trace) ? &trace->processes.items[id - 1] : NULL;
}

int32_t trace_track_count(const struct trace *trace)
{
    return (int32_t)trace->tracks.count;
}

const struct track *trace_track(const struct trace *trace, int64_t id)
{
    return id >= 1 && id <= trace_track_count(trace) ? &trace->tracks.items[id - 1] : NULL;
}

const struct track *trace_stream_track(const struct trace *trace, int64_t process, int64_t stream)
{
    const int64_t *id = stream == UNKNOWN ? NULL : map_find(&trace->stream_tracks, process, stream);
    return id ? trace_track(trace, *id) : NULL;
}

/* The place of the process's first row, in a list that is in order of process. */
#define FIRST_OF(vec, wanted) FIRST_WHERE(i_, (vec)->count, (vec)->items[i_].process >= (wanted))

const struct device *trace_device(const struct trace *trace, int64_t process, int64_t device)
{
    const struct device *rows = trace->devices.items;
    for (size_t i = FIRST_OF(&trace->devices, process);
         i < trace->devices.count && rows[i].process == process; i++)
        if (rows[i].device == device)
            return &rows[i];
    return NULL;
}

const struct device *trace_devices(const struct trace *trace, size_t *count)
{
    *count = trace->devices.count;
    return trace->devices.items;
}

const struct notice *trace_notices(const struct trace *trace, size_t *count)
{
    *count = trace->notices.count;
    return trace->notices.items;
}

bool trace_has_notice(const struct trace *trace, enum notice_kind kind, int64_t process)
{
    return map_find(&trace->noticed, kind, process) || map_find(&trace->noticed, kind, UNKNOWN);
}

const struct property *trace_properties(const struct trace *trace, size_t *count)
{
    *count = trace->properties.count;
    return trace->properties.items;
}

const char *trace_failed_status(const struct trace *trace)
{
    vec_each (each, &trace->properties)
        if (each->key && each->value && strcmp(each->key, PROPERTY_EXIT_STATUS) == 0 &&
            strcmp(each->value, "0") != 0)
            return each->value;
    return NULL;
}

bool trace_may_be_joined(const struct trace *trace, int64_t process)
{
    int64_t holder = trace_property(trace, process, PROPERTY_PART) ? process : 0;
    const char *source = trace_property(trace, holder, PROPERTY_SOURCE);
    return source && strcmp(source, "kineto") == 0 && !trace_property(trace, holder, PROPERTY_ONE_CLOCK);
}

int64_t trace_clock_offset_ns(const struct trace *trace, int64_t process)
{
    const char *text = trace_property(trace, process, PROPERTY_CLOCK_OFFSET_NS);
    int64_t offset_ns = 0;
    if (text)
        units_parse_integer(text, &offset_ns);
    return CLAMP(offset_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
}

const char *trace_property(const struct trace *trace, int64_t process, const char *key)
{
    const struct property *rows = trace->properties.items;
    for (size_t i = FIRST_OF(&trace->properties, process);
         i < trace->properties.count && rows[i].process == process; i++)
        if (rows[i].key && strcmp(rows[i].key, key) == 0)
            return rows[i].value;
    return NULL;
}

bool trace_is_imported(const struct trace *trace)
{
    const char *source = trace_property(trace, 0, PROPERTY_SOURCE);
    return !source || strcmp(source, "cutline") != 0;
}

int64_t trace_number(const struct trace *trace, const char *key)
{
    const char *text = trace_property(trace, 0, key);
    int64_t value;
    return text && units_parse_integer(text, &value) ? value : UNKNOWN;
}

struct extent trace_extent(const struct trace *trace, int64_t track)
{
    return track ? lanes_extent(index_track_lanes(trace, track), CATEGORIES_ALL) : trace->index.extent;
}

struct extent trace_gpu_extent(const struct trace *trace)
{
    return trace->index.gpu_extent;
}

int trace_lane_count(const struct trace *trace, int64_t track)
{
    const lane_list *lanes = index_track_lanes(trace, track);
    return lanes->count ? MAX((*vec_last(lanes))->number + 1, 0) : 0;
}

int32_t trace_name_count(const struct trace *trace)
{
    return trace->name_count;
}

static const struct name_row *name_row(struct trace *trace, int64_t id)
{
    static const struct name_row none;
    if (id < 1 || id > trace->name_count)
        return &none;
    while (trace->names.count <= (size_t)id) {
        vec_push(&trace->names, none);
        vec_push(&trace->shown_names, NULL);
    }
    struct name_row *row = &trace->names.items[id];
    if (!row->id && rows_get(&trace->store, &TABLE_NAMES, row, "WHERE id = ?", id) && row->name)
        trace->shown_names.items[id] = names_shown(row->name, row->full_name);
    return row;
}

const char *trace_stored_name(struct trace *trace, int64_t name)
{
    const struct name_row *row = name_row(trace, name);
    return row->name ? row->name : "";
}

const char *trace_name(struct trace *trace, int64_t name)
{
    const struct name_row *row = name_row(trace, name);
    const char *shown = row->id ? trace->shown_names.items[name] : NULL;
    return shown ? shown : row->name ? row->name : "";
}

const char *trace_full_name(struct trace *trace, int64_t name)
{
    const struct name_row *row = name_row(trace, name);
    return row->full_name ? row->full_name : trace_stored_name(trace, name);
}

int64_t trace_name_uses(struct trace *trace, int64_t name, uint32_t categories)
{
    static const char sql[] = "SELECT sum(count) FROM index_uses WHERE name_id = ? AND (1 << category) & ?";
    int64_t uses = store_run(&trace->store, sql, name, categories);
    return MAX(uses, 0);
}

const struct call_detail *trace_call_detail(struct trace *trace, const struct event *call)
{
    struct call_detail_row *row = &trace->call_details[detail_slot(call->detail)];
    bool found = call->detail && event_is(call, CATEGORIES_CALL) &&
                 (row->id == call->detail ||
                  rows_get(&trace->store, &TABLE_CALL_DETAILS, row, "WHERE id = ?", call->detail));
    return found ? &row->detail : &NO_CALL_DETAIL;
}

const struct op_detail *trace_op_detail(struct trace *trace, const struct event *op)
{
    struct op_detail_row *row = &trace->op_details[detail_slot(op->detail)];
    bool found = op->detail && event_is(op, CATEGORIES_OP) &&
                 (row->id == op->detail ||
                  rows_get(&trace->store, &TABLE_OP_DETAILS, row, "WHERE id = ?", op->detail));
    return found ? &row->detail : &NO_OP_DETAIL;
}

#define WHERE_PROCESS_AND(column) "WHERE process_id = ? AND " column " = ?"

bool trace_graph_node(struct trace *trace, int64_t process, int64_t node, struct graph_node *out)
{
    return rows_get(&trace->store, &TABLE_GRAPH_NODES, out, WHERE_PROCESS_AND("node"), process, node);
}

void trace_graph_nodes(struct trace *trace, int64_t process, int64_t graph, graph_node_list *out)
{
    rows_load(&trace->store, &TABLE_GRAPH_NODES, out, WHERE_PROCESS_AND("graph"), process, graph);
}

void trace_graph_nodes_of_call(struct trace *trace, int64_t process, int64_t correlation,
                               graph_node_list *out)
{
    rows_load(&trace->store, &TABLE_GRAPH_NODES, out, WHERE_PROCESS_AND("correlation"), process, correlation);
}

void trace_graph_clones(struct trace *trace, int64_t process, int64_t original, graph_node_list *out)
{
    rows_load(&trace->store, &TABLE_GRAPH_NODES, out, WHERE_PROCESS_AND("original"), process, original);
}

void trace_graph_parents(struct trace *trace, int64_t process, int64_t child_graph, graph_node_list *out)
{
    rows_load(&trace->store, &TABLE_GRAPH_NODES, out, WHERE_PROCESS_AND("child_graph"), process, child_graph);
}

void trace_graph_edges_into(struct trace *trace, int64_t process, int64_t node, graph_edge_list *out)
{
    rows_load(&trace->store, &TABLE_GRAPH_EDGES, out, WHERE_PROCESS_AND("to_node"), process, node);
}

void trace_graph_edges_from(struct trace *trace, int64_t process, int64_t node, graph_edge_list *out)
{
    rows_load(&trace->store, &TABLE_GRAPH_EDGES, out, WHERE_PROCESS_AND("from_node"), process, node);
}

void trace_buffer_uses(struct trace *trace, buffer_use_list *out)
{
    rows_load(&trace->store, &TABLE_BUFFER_USES, out, "ORDER BY process_id, allocation, correlation");
}

void trace_buffer_uses_of_call(struct trace *trace, int64_t process, int64_t correlation,
                               buffer_use_list *out)
{
    rows_load(&trace->store, &TABLE_BUFFER_USES, out, WHERE_PROCESS_AND("correlation"), process, correlation);
}

void trace_buffer_uses_before(struct trace *trace, const struct buffer_use *use, int limit,
                              buffer_use_list *out)
{
    rows_load(&trace->store, &TABLE_BUFFER_USES, out,
              WHERE_PROCESS_AND("allocation") " AND correlation < ? ORDER BY correlation DESC LIMIT ?",
              use->process, use->allocation, use->correlation, limit);
}

bool trace_has_stacks(struct trace *trace)
{
    return store_run(&trace->store, "SELECT EXISTS (SELECT 1 FROM stack_frames)") == 1;
}

const struct frame *trace_stack(struct trace *trace, int64_t stack, size_t *count)
{
    if (stack > 0 && (!trace->frames.count || trace->frames.items[0].stack != stack))
        rows_load(&trace->store, &TABLE_STACK_FRAMES, &trace->frames, "WHERE stack_id = ? ORDER BY depth",
                  stack);
    *count = stack > 0 ? trace->frames.count : 0;
    return trace->frames.items;
}
