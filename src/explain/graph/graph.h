/* The dependency graph of a stretch of a trace: what needs_of says of every call and operation in it, packed
 * for a schedule (schedule.h) to walk. It takes about 55 bytes an event. docs/architecture.md has an example.
 *
 * A vertex starts once all its links have let it, and then takes its length. Vertices are in the order of
 * their recorded times, though never before their launches, and link only to earlier ones, so there are no
 * cycles: an edge that would make one, or that leads to a lost record, is left out and counted. */
#pragma once

#include "base/map.h"
#include "explain/graph/sweep.h"

/* A call that needs the GPU is split where it can wait, because the waits are worked out anew. */
enum vertex_role {
    VERTEX_ORIGIN, /* vertex 0, at time 0: what nothing in the graph accounts for hangs from it */
    VERTEX_OP,
    VERTEX_CALL,   /* the whole of a call that needs no GPU work */
    VERTEX_POLL,   /* the same for a query in a polling loop, which the loop's last query stands for */
    VERTEX_ENTER,  /* a call begins; this takes no time */
    VERTEX_RESUME, /* the earlier work that it needs is over */
    VERTEX_RETURN  /* its own work is over too */
};

struct vertex {
    int64_t start_ns, length_ns; /* as recorded */
    uint32_t id;                 /* of the event */
    uint32_t first_link;         /* its links run up to the next vertex's first */
    int32_t track, name;
    /* Limits of the hardware, or 0. For a call, the operation that must have started before the launch queue
     * has room for it. For an operation, the copy engine or whole GPU that it has to itself, counting from 1.
     */
    uint32_t limit;
    uint8_t role, category;
    bool unexplained; /* an operation's late start, or a call's length, has no known cause */
    bool is_transfer; /* the second VERTEX_OP of an NCCL kernel (transfers.h); the first is its arrival */
};

typedef VEC(uint32_t) vertex_list;

/* How long after its source a link lets a vertex go. */
enum latency {
    LATENCY_NONE,
    LATENCY_LAUNCH,       /* from a launch's return */
    LATENCY_SUBMIT,       /* from the beginning of a call that is still under way */
    LATENCY_STREAM,       /* from work in the same stream */
    LATENCY_OTHER_STREAM, /* from work in another */
    LATENCY_OTHER_ENGINE, /* between a copy and a kernel */
    LATENCY_GRAPH,        /* from a node of the same graph launch */
    LATENCY_DELAY, /* as long as the binding link's: a host function, or something unknown, comes between */
    LATENCY_COUNT = LATENCY_DELAY
};

struct link {
    uint32_t from;
    uint8_t kind;        /* an edge_kind; EDGE_UNKNOWN between the vertices of one call */
    uint8_t latency;     /* what to expect of it if it is not binding */
    bool from_start : 1; /* of its source, and not from its end */
    bool binding : 1;    /* it came last in the recording, so the recorded latency is its own */
    bool inferred : 1;
};

/* A prediction's range comes from the three. */
enum outlook {
    OUTLOOK_BEST,
    OUTLOOK_LIKELY,
    OUTLOOK_WORST,
    OUTLOOK_COUNT
};

struct graph {
    struct trace *trace;
    VEC(struct vertex) vertices;
    VEC(struct link) links;
    int64_t latency_ns[LATENCY_COUNT][OUTLOOK_COUNT]; /* as seen where such links were binding */
    VEC(int64_t) resources;                           /* until when each was taken */
    int64_t partial;    /* events that may have needed more than the trace shows */
    int64_t unmodelled; /* events with no end, or whose last cause is missing or comes after them */
    int64_t too_early;  /* operations that start further before their calls than MOST_CLOCK_LAG_NS */
    struct map pages;   /* for graph_find */
};

/* Of one process, or all for 0. NULL if `progress`, which may be NULL, cancelled it. */
struct graph *graph_build(struct explainer *explainer, int32_t process, int64_t start_ns, int64_t end_ns,
                          const struct progress *progress);
void graph_free(struct graph *graph);

/* The last vertex of an event, or 0 if the graph lacks it, as it does untimed events and migrations. */
uint32_t graph_find(const struct graph *graph, int64_t id);
/* The first vertex of the same event. */
uint32_t graph_first_vertex(const struct graph *graph, uint32_t vertex);
/* An operation's link from its call, or NULL. */
const struct link *graph_launch_link(const struct graph *graph, uint32_t op);

static inline uint32_t graph_links_end(const struct graph *graph, uint32_t vertex)
{
    return vertex + 1 < graph->vertices.count ? graph->vertices.items[vertex + 1].first_link
                                              : (uint32_t)graph->links.count;
}

/* graph_each_link (i, graph, vertex) { ... } with `i` the index of each of its links in turn. */
#define graph_each_link(i, graph, vertex) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                  \
    for (uint32_t i = (graph)->vertices.items[vertex].first_link, i##_end = graph_links_end(graph, vertex); \
         (i) < i##_end; (i)++)

/* From the moment that the link leaves its source to the vertex's start, as recorded. */
static inline int64_t graph_gap_ns(const struct graph *graph, const struct link *link, uint32_t vertex)
{
    const struct vertex *from = &graph->vertices.items[link->from];
    return graph->vertices.items[vertex].start_ns - from->start_ns - (link->from_start ? 0 : from->length_ns);
}

/* Parts of graph_build. The first adds an event's next vertex. The second makes the newest vertex's last link
 * to let go the binding one, and returns false if it has none. */
struct vertex *graph_add_vertex(struct graph *graph, const struct event *event, enum vertex_role role,
                                int64_t start_ns, int64_t end_ns);
bool graph_bind_last(struct graph *graph, bool only_delays);
/* The parts of graph_build that model the hardware. `resources` numbers them, and operations come in order.
 */
uint32_t graph_resource_of(struct graph *graph, struct map *resources, const struct event *op);
void graph_measure_hardware(struct graph *graph);
