#include "cli/explain_ops.h"

#include "cli/progress_bar.h"
#include "db/events.h"
#include "explain/graph/data_links.h"
#include "explain/graph/path.h"
#include "explain/graph/schedule.h"
#include "explain/work/operators.h"
#include "explain/work/ranges.h"

static const struct column COLUMNS[] = {
    {"id", "ID", COLUMN_NUMBER},
    {"pid", NULL, COLUMN_NUMBER},
    {"device", "GPU", COLUMN_NUMBER},
    {"stream", "STREAM", COLUMN_NUMBER},
    {"correlation", NULL, COLUMN_NUMBER},
    {"kind", NULL, COLUMN_PLAIN},
    {"name", "NAME", COLUMN_NAME},
    {"start_ns", "START", COLUMN_TIME},
    {"end_ns", NULL, COLUMN_TIME},
    {NULL, "DURATION", COLUMN_DURATION},
    {"held_by_edge", "EDGE", COLUMN_PLAIN},
    {"held_by_id", NULL, COLUMN_NUMBER},
    {"held_by_name", "HELD BY", COLUMN_NAME},
    {"held_by_certainty", "CERTAINTY", COLUMN_PLAIN},
    {"delay_ns", "DELAY", COLUMN_DURATION},
    {"slack_ns", "SLACK", COLUMN_DURATION},
    {0},
};

static int64_t or_unknown(int64_t id)
{
    return id ? id : UNKNOWN;
}

static int64_t if_timed(const struct event *op, int64_t time_ns)
{
    return op->untimed ? UNKNOWN : time_ns;
}

static int64_t if_ended(const struct event *op, int64_t time_ns)
{
    return op->unfinished ? UNKNOWN : if_timed(op, time_ns);
}

static int64_t delay_ns(const struct needs *needs)
{
    const struct edge *cause = needs_timed_cause(needs);
    return cause->from.id ? cause->to.start_ns - cause->release_ns : UNKNOWN;
}

static void print_row(struct explainer *explainer, const struct event *op, int64_t slack_ns,
                      struct table *table)
{
    struct trace *trace = explainer_trace(explainer);
    const struct track *track = trace_track(trace, op->track);
    struct needs needs = {0};
    needs_of(explainer, op, &needs);
    table_integer(table, op->id);
    table_integer(table, trace_process(trace, track->process)->pid);
    table_integer(table, track->device);
    table_integer(table, track->stream);
    table_integer(table, or_unknown(op->correlation));
    table_text(table, category_kind(op->category));
    table_name(table, trace, op->name);
    table_integer(table, if_timed(op, op->start_ns));
    table_integer(table, if_ended(op, op->end_ns));
    table_integer(table, if_ended(op, event_duration_ns(op)));
    table_text(table, edge_kind_name(needs.holder.kind));
    table_integer(table, or_unknown(needs.holder.from.id));
    table_name(table, trace, needs.holder.from.name);
    table_text(table, edge_certainty(&needs.holder));
    table_integer(table, delay_ns(&needs));
    table_integer(table, slack_ns);
    needs_free(&needs);
}

static void write_edge(struct trace *trace, const struct edge *edge, const char *key, struct json *json)
{
    json_object(json, key);
    json_string(json, "edge", edge_kind_name(edge->kind));
    json_integer(json, "id", or_unknown(edge->from.id));
    json_string(json, "name", edge->from.id ? trace_stored_name(trace, edge->from.name) : NULL);
    json_string(json, "certainty", edge_certainty(edge));
    json_object_end(json);
}

static void write_edges(struct explainer *explainer, const struct event *op, struct json *json)
{
    struct needs needs = {0};
    needs_of(explainer, op, &needs);
    write_edge(explainer_trace(explainer), &needs.holder, "held_by", json);
    json_integer(json, "delay_ns", delay_ns(&needs));
    json_array(json, "needs");
    vec_each (edge, &needs.edges)
        write_edge(explainer_trace(explainer), edge, NULL, json);
    json_array_end(json);
    needs_free(&needs);
}

static void write_data_links(struct explainer *explainer, const struct event *op, struct json *json)
{
    data_link_list links = {0};
    data_links_of(explainer, op, &links);
    json_array(json, "may_share_data");
    vec_each (link, &links) {
        json_object(json, NULL);
        json_integer(json, "id", link->earlier.id);
        json_string(json, "name", trace_stored_name(explainer_trace(explainer), link->earlier.name));
        json_bool(json, "same_address", link->same_address);
        json_bool(json, "unordered", link->unordered);
        json_object_end(json);
    }
    json_array_end(json);
    vec_free(&links);
}

static void write_operator(struct explainer *explainer, const struct event *op, struct json *json)
{
    struct trace *trace = explainer_trace(explainer);
    struct event call, around;
    struct buffer shapes = {0};
    bool known =
        events_call_of(trace, op, &call) && ranges_operator(explainer_ranges(explainer), &call, &around);
    json_string(json, "operator", known ? trace_name(trace, around.name) : NULL);
    json_string(json, "shapes", known && operator_shapes(&shapes, trace, &around) ? shapes.data : NULL);
    buffer_free(&shapes);
}

void explain_op_fields(struct explainer *explainer, const struct event *op, struct json *json)
{
    struct trace *trace = explainer_trace(explainer);
    const struct track *track = trace_track(trace, op->track);
    json_integer(json, "id", op->id);
    json_integer(json, "pid", trace_process(trace, track->process)->pid);
    json_integer(json, "device", track->device);
    json_integer(json, "stream", track->stream);
    json_integer(json, "correlation", or_unknown(op->correlation));
    json_string(json, "kind", category_kind(op->category));
    json_string(json, "name", trace_stored_name(trace, op->name));
    json_string(json, "full_name", trace_full_name(trace, op->name));
    json_integer(json, "start_ns", if_timed(op, op->start_ns));
    json_integer(json, "end_ns", if_ended(op, op->end_ns));
    write_operator(explainer, op, json);
    write_edges(explainer, op, json);
    write_data_links(explainer, op, json);
}

static void print_object(struct explainer *explainer, const struct event *op, int64_t slack_ns,
                         struct json *json)
{
    json_object(json, NULL);
    explain_op_fields(explainer, op, json);
    json_integer(json, "slack_ns", slack_ns);
    json_object_end(json);
}

void explain_ops(struct explainer *explainer, enum table_format format)
{
    struct trace *trace = explainer_trace(explainer);
    struct extent extent = trace_extent(trace, 0);
    struct graph *graph = graph_build(explainer, 0, extent.start_ns, extent.end_ns, progress_bar_show());
    progress_bar_hide();
    if (!graph)
        return;
    int64_t *slack_ns = schedule_slack_ns(graph);
    bool is_timed = path_can_be_timed(trace, &(struct error){0});
    struct json json = {.out = stdout};
    struct table *table = format == TABLE_JSON ? NULL : table_open(stdout, format, COLUMNS);
    struct cursor *cursor =
        events_open(trace, &(struct filter){.categories = CATEGORIES_OP, .untimed = true});
    for (struct event op; !ferror(stdout) && events_read(cursor, &op);) {
        if (table)
            print_row(explainer, &op, slack_ns[is_timed ? graph_find(graph, op.id) : 0], table);
        else
            print_object(explainer, &op, slack_ns[is_timed ? graph_find(graph, op.id) : 0], &json);
    }
    events_close(cursor);
    if (table)
        table_close(table);
    json_finish(&json);
    free(slack_ns);
    graph_free(graph);
}
