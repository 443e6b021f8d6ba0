#include "cli/edges_table.h"

#include "cli/progress_bar.h"
#include "db/events.h"
#include "explain/graph/edges.h"

static struct value integer(int64_t value)
{
    return (struct value){VALUE_INTEGER, .integer = value};
}

static struct value text(const char *value)
{
    return (struct value){VALUE_TEXT, .text = value};
}

static bool add_edge(struct query *query, struct trace *trace, const struct edge *edge, bool held)
{
    const struct value none = {.type = VALUE_NULL};
    bool has_source = edge->from.id != 0;
    const struct value row[] = {has_source ? integer(edge->from.id) : none,
                                has_source ? text(trace_name(trace, edge->from.name)) : none,
                                integer(edge->to.id),
                                text(trace_name(trace, edge->to.name)),
                                text(edge_kind_name(edge->kind)),
                                text(edge_certainty(edge)),
                                integer(held),
                                has_source ? integer(edge->release_ns) : none,
                                edge->via ? integer(edge->via) : none};
    return query_add_row(query, row);
}

/* An operation whose holder is unknown gets a row that says so, so that each has exactly one that held it. */
static bool add_edges_into(struct query *query, struct explainer *explainer, const struct event *event,
                           edge_list *edges)
{
    struct trace *trace = explainer_trace(explainer);
    bool is_op = event_is(event, CATEGORIES_OP), added = true;
    struct hold hold = {0};
    if (is_op) {
        edges_of_op(explainer, event, &hold, edges);
        hold.edge.to = *event;
        added = add_edge(query, trace, &hold.edge, true);
    } else {
        edges_into(explainer, event, edges);
    }
    vec_each (edge, edges) {
        if (!is_op || edge->kind != hold.edge.kind || edge->from.id != hold.edge.from.id)
            added = added && add_edge(query, trace, edge, !is_op && edge == edges->items);
    }
    return added;
}

static bool fill(struct query *query, struct trace *trace, struct error *error)
{
    struct explainer *explainer = explainer_open(trace);
    struct filter filter = {.categories = CATEGORIES_OP | (CATEGORIES_CALL & CATEGORIES_SHOWN)};
    struct cursor *cursor = events_open(trace, &filter);
    struct progress_bar bar;
    const struct progress *progress = progress_bar_begin(&bar);
    edge_list edges = {0};
    int64_t done = 0, total = trace_extent(trace, 0).count;
    bool going = true;
    for (struct event event; going && events_read(cursor, &event);)
        going = add_edges_into(query, explainer, &event, &edges) &&
                (++done % 1024 || progress_report(progress, "finding edges", done, total));
    progress_bar_end(&bar);
    vec_free(&edges);
    events_close(cursor);
    explainer_close(explainer);
    return going || error_set(error, "the edges could not be worked out");
}

const struct computed_table EDGES_TABLE = {
    "edges",
    "from_id INTEGER, from_name TEXT, to_id INTEGER, to_name TEXT, edge TEXT, certainty TEXT, held INTEGER,"
    " release_ns INTEGER, via_id INTEGER",
    .fill = fill};
