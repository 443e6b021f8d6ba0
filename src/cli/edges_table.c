#include "cli/edges_table.h"

#include "cli/progress_bar.h"
#include "explain/graph/sweep.h"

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
                                has_source ? text(trace_stored_name(trace, edge->from.name)) : none,
                                integer(edge->to.id),
                                text(trace_stored_name(trace, edge->to.name)),
                                text(edge_kind_name(edge->kind)),
                                text(edge_certainty(edge)),
                                integer(held),
                                has_source ? integer(edge->release_ns) : none,
                                edge->via ? integer(edge->via) : none};
    return query_add_row(query, row);
}

/* An operation whose holder is unknown gets a row that says so, so that each has exactly one that held it. */
static bool add_edges(struct query *query, struct trace *trace, const struct needs *needs)
{
    const struct edge *holder = &needs->holder;
    bool added =
        (!holder->from.id && !event_is(&holder->to, CATEGORIES_OP)) || add_edge(query, trace, holder, true);
    vec_each (edge, &needs->edges)
        if (edge->kind != holder->kind || edge->from.id != holder->from.id)
            added = added && add_edge(query, trace, edge, false);
    return added;
}

static bool fill(struct query *query, struct trace *trace, struct error *error)
{
    struct explainer *explainer = explainer_open(trace);
    struct progress_bar bar;
    struct sweep *sweep =
        sweep_open(explainer, &(struct filter){.categories = CATEGORIES_OP | CATEGORIES_PROGRESS},
                   progress_bar_begin(&bar));
    struct needs needs = {0};
    bool going = true;
    while (going && sweep_next(sweep)) {
        sweep_needs(sweep, &needs);
        going = add_edges(query, trace, &needs);
    }
    going &= sweep_close(sweep);
    progress_bar_end(&bar);
    needs_free(&needs);
    explainer_close(explainer);
    return going || error_set(error, "the edges could not be worked out");
}

const struct computed_table EDGES_TABLE = {
    "edges",
    "from_id INTEGER, from_name TEXT, to_id INTEGER, to_name TEXT, edge TEXT, certainty TEXT, held INTEGER,"
    " release_ns INTEGER, via_id INTEGER",
    .fill = fill};
