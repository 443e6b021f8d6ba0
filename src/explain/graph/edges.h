/* What an operation needed before it could start, which of those things came last, and what in turn waited
 * for an event. Each answer comes from queries about the event's surroundings, so it costs the same in any
 * size of trace. Edges always run forwards in time: following them cannot loop. */
#pragma once

#include "explain/explainer.h"
#include "explain/order/order.h"

struct edge {
    enum edge_kind kind;
    struct event from, to; /* from.id is 0 if nothing is known */
    bool inferred;         /* otherwise the API guarantees it */
    /* When `from` let `to` go: mostly its end, but for a shared channel its start. Never after an
     * operation's start, nor after a call's end. */
    int64_t release_ns;
    int64_t via; /* the id of the cudaStreamWaitEvent behind it, or 0 */
};

typedef VEC(struct edge) edge_list;

const char *edge_certainty(const struct edge *edge); /* "guaranteed", "inferred", or NULL for EDGE_UNKNOWN */

/* The last thing that an operation needed, and why it is thought so. */
struct hold {
    /* Of kind EDGE_UNKNOWN, with no `from`, if the operation started far later than every known cause. */
    struct edge edge;
    /* The last cause with a recorded time that the API accounts for. It differs from `edge` when that is
     * a channel, resources, a host function, a wait that the trace leaves out, or unknown. */
    struct edge ready;
    bool partial;  /* the trace lacks some of what the operation may have waited for */
    bool abridged; /* as for prerequisites */
};

/* `edge` if the trace times it, and otherwise `ready`. Its from.id is 0 if neither is known. */
static inline const struct edge *hold_timed_cause(const struct hold *hold)
{
    return hold->edge.from.id && hold->edge.kind != EDGE_HOST_FUNC ? &hold->edge : &hold->ready;
}

/* Of an operation's edges, the one from a kernel that was still running when it started, as programmatic
 * dependent launch allows; the last to end, or NULL. */
const struct edge *edges_overlapped(const edge_list *edges);

void edges_hold(struct explainer *explainer, const struct event *op, struct hold *out);

/* These replace the contents of `out`, which the caller frees with vec_free.
 *
 * The edges into an operation, or into a call from the GPU work that it waited for. The one that held it
 * comes first, if that is known: `[` goes to out->items[0].from. */
void edges_into(struct explainer *explainer, const struct event *event, edge_list *out);
/* edges_into for an operation, with its hold as well. */
void edges_of_op(struct explainer *explainer, const struct event *op, struct hold *hold, edge_list *out);
/* The same for a caller that sweeps the trace. `nearby` must hold every operation that started no later than
 * `op` and ended less than LATE_START_NS before that. */
typedef VEC(struct event) op_window;
void edges_of_op_among(struct explainer *explainer, const struct event *op, const op_window *nearby,
                       struct hold *hold, edge_list *out);
/* Drops what is too old to matter at `now_ns`, once the window has doubled since `*kept` were left. */
void edges_thin_window(op_window *nearby, int64_t now_ns, size_t *kept);
/* The edges out of an operation or a call. Those that it held come first, each group by time: `]` goes to
 * out->items[0].to. Where very many things wait for one event, it gives the nearest. */
void edges_from(struct explainer *explainer, const struct event *event, edge_list *out);
