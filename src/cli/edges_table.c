#include "cli/edges_table.h"

#include "cli/progress_bar.h"
#include "explain/graph/sweep.h"

static bool add_edge(struct query *query, struct trace *trace, const struct edge *edge, bool held)
{
    bool has_source = edge->from.id != 0;
    const struct value row[] = {value_integer(has_source ? edge->from.id : UNKNOWN),
                                value_text(has_source ? trace_stored_name(trace, edge->from.name) : NULL),
                                value_integer(edge->to.id),
                                value_text(trace_stored_name(trace, edge->to.name)),
                                value_text(edge_kind_name(edge->kind)),
                                value_text(edge_certainty(edge)),
                                value_integer(held),
                                value_integer(has_source ? edge->release_ns : UNKNOWN),
                                value_integer(edge->via ? edge->via : UNKNOWN)};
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
    struct sweep *sweep = sweep_open(
        explainer, &(struct filter){.categories = CATEGORIES_OP | CATEGORIES_PROGRESS}, progress_bar_show());
    struct needs needs = {0};
    bool going = true;
    while (going && sweep_next(sweep)) {
        sweep_needs(sweep, &needs);
        going = add_edges(query, trace, &needs);
    }
    going &= sweep_close(sweep);
    progress_bar_hide();
    needs_free(&needs);
    explainer_close(explainer);
    return going || error_set(error, "the edges could not be worked out");
}

const struct computed_table EDGES_TABLE = {
    "edges",
    "from_id INTEGER, from_name TEXT, to_id INTEGER, to_name TEXT, edge TEXT, certainty TEXT, held INTEGER,"
    " release_ns INTEGER, via_id INTEGER",
    .fill = fill};
