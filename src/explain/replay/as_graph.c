/* --graph RANGE: each run of launches becomes one graph launch. A graph cannot hold a call that waits for the
 * GPU, another graph's launch, a long call or long host code, so those part the runs. */
#include "explain/replay/replay_state.h"

#include "explain/work/pattern.h"
#include "explain/work/ranges.h"

#include <string.h>

/* The launches of one process that are being captured. */
struct run {
    uint32_t first, last; /* calls that made work; 0 while there is none */
    int64_t until_ns;     /* when their range ends */
    int64_t nodes;
    VEC(int32_t) threads;
    const struct loop *loop; /* of its process, or NULL */
};

struct capture {
    struct replay *replay;
    const bool *names; /* of the ranges; NULL for the job's steps */
    uint32_t
        *graph_of; /* by vertex: a call's count of operations, and once it is captured its run's first call */
    bool *captured; /* by vertex */
    int64_t graphs, ranges, counted_until_ns;
};

/* When the call's range or step ends; UNKNOWN if it is in none. */
static int64_t enclosed_until_ns(struct capture *capture, struct ranges *ranges, const struct vertex *call,
                                 const struct loop *loop)
{
    struct event event = {.start_ns = call->start_ns,
                          .end_ns = call->start_ns + call->length_ns,
                          .track = call->track,
                          .category = call->category};
    if (capture->names)
        return ranges_named_until(ranges, capture->names, &event);
    if (!loop)
        return UNKNOWN;
    size_t at = FIRST_WHERE(i, loop->steps.count, loop->steps.items[i].host_end_ns > call->start_ns);
    return at < loop->steps.count && loop->steps.items[at].host_start_ns <= call->start_ns
               ? loop->steps.items[at].host_end_ns
               : UNKNOWN;
}

static void end_run(struct capture *capture, struct run *run)
{
    struct replay *replay = capture->replay;
    const struct vertex *first = &replay->graph->vertices.items[run->first],
                        *last = &replay->graph->vertices.items[run->last];
    /* At best the launch costs what it does when no recorder traces its nodes. */
    int64_t launch_ns =
        (int64_t)(replay_outlook(replay, 0.5, 1, 3) * GRAPH_LAUNCH_NS +
                  replay_outlook(replay, 0, 1, 1.2) * GRAPH_LAUNCH_NODE_NS * (double)run->nodes);
    /* Launches that cost less than a graph's would are left as they are. */
    if (run->first &&
        GRAPH_LAUNCH_NS + GRAPH_LAUNCH_NODE_NS * run->nodes <
            last->start_ns + last->length_ns - first->start_ns &&
        run->nodes > 1) {
        replay->schedule.length_ns[run->first] = launch_ns;
        vec_each (track, &run->threads)
            host_pace_add(&replay->pace, replay->trace, *track, first->start_ns + first->length_ns,
                          last->start_ns + last->length_ns, PACE_INSTANT);
        capture->captured[run->first] = true;
        capture->graphs++;
        capture->ranges += run->until_ns != capture->counted_until_ns;
        capture->counted_until_ns = run->until_ns;
    }
    run->first = run->last = 0;
    run->nodes = 0;
    run->threads.count = 0;
}

static bool parts_runs(struct replay *replay, uint32_t at)
{
    const struct graph *graph = replay->graph;
    const struct vertex *call = &graph->vertices.items[at];
    struct event event = {.name = call->name};
    if (call->role >= VERTEX_RESUME) {
        graph_each_link (i, graph, at)
            if (graph->links.items[i].kind == EDGE_SYNC && replay->schedule.latency_ns[i] != LINK_CUT)
                return true;
        return false;
    }
    return (call->category == CATEGORY_CALL_SYNC && call->role == VERTEX_CALL) || call->unexplained ||
           call->length_ns >= LONGEST_CAPTURED_GAP_NS ||
           order_class(explainer_order(replay->explainer), &event) == API_GRAPH_LAUNCH;
}

/* Whether any vertex of the call does. */
static bool call_parts_runs(struct replay *replay, uint32_t at)
{
    const struct graph *graph = replay->graph;
    uint32_t part = graph_find(graph, graph->vertices.items[at].id);
    while (part != at && !parts_runs(replay, part))
        part = graph->links.items[graph->vertices.items[part].first_link].from;
    return parts_runs(replay, part);
}

static void add_call(struct capture *capture, struct ranges *ranges, struct run *run, uint32_t at)
{
    const struct graph *graph = capture->replay->graph;
    const struct vertex *call = &graph->vertices.items[at];
    int64_t nodes = capture->graph_of[at],
            gap_ns = graph_gap_ns(graph, &graph->links.items[call->first_link], at);
    bool is_own_thread = false;
    vec_each (track, &run->threads)
        is_own_thread |= *track == call->track;
    bool parts = call_parts_runs(capture->replay, at);
    capture->graph_of[at] = 0;
    if (run->first && (call->start_ns >= run->until_ns ||
                       ((is_own_thread || nodes) &&
                        (parts || gap_ns >= (int64_t)(replay_outlook(capture->replay, 2, 1, 0.5) *
                                                      LONGEST_CAPTURED_GAP_NS))))) {
        end_run(capture, run);
        is_own_thread = false;
    }
    int64_t until_ns = nodes && !parts ? enclosed_until_ns(capture, ranges, call, run->loop) : UNKNOWN;
    if (until_ns == UNKNOWN)
        return;
    if (!run->first) {
        run->first = at;
        run->until_ns = until_ns;
    }
    if (!is_own_thread)
        vec_push(&run->threads, call->track);
    run->last = at;
    run->nodes += nodes;
    capture->graph_of[at] = run->first;
}

/* The first call of the run that captured an operation, or 0. */
static uint32_t graph_of_op(const struct capture *capture, uint32_t op)
{
    const struct graph *graph = capture->replay->graph;
    const struct link *launch =
        graph->vertices.items[op].role == VERTEX_OP ? graph_launch_link(graph, op) : NULL;
    uint32_t first = launch ? capture->graph_of[graph_first_vertex(graph, launch->from)] : 0;
    return capture->captured[first] ? first : 0;
}

static void join_nodes(struct capture *capture)
{
    struct replay *replay = capture->replay;
    const struct graph *graph = replay->graph;
    int64_t node_ns = (int64_t)(replay_outlook(replay, 0.2, 1, 2) * USUAL_NODE_LATENCY_NS);
    for (uint32_t at = 1; at < graph->vertices.count; at++) {
        uint32_t first = graph_of_op(capture, at);
        if (!first)
            continue;
        replay_hasten_launch(replay, at);
        graph_each_link (i, graph, at) {
            const struct link *link = &graph->links.items[i];
            if (link->from == first && link->from_start)
                replay->schedule.latency_ns[i] += replay->schedule.length_ns[first];
            else if (graph_of_op(capture, link->from) == first && link->latency != LATENCY_DELAY)
                replay->schedule.latency_ns[i] = MIN(replay->schedule.latency_ns[i], node_ns);
        }
    }
}

static void find_runs(struct capture *capture)
{
    struct replay *replay = capture->replay;
    const struct graph *graph = replay->graph;
    size_t processes = (size_t)trace_process_count(replay->trace) + 1;
    struct run *runs = xcalloc(processes, sizeof *runs);
    struct ranges *ranges = ranges_open(replay->trace);
    vec_each (loop, replay->loops)
        runs[loop->process].loop = loop;
    vec_each (link, &graph->links)
        if (link->kind == EDGE_LAUNCH)
            capture->graph_of[graph_first_vertex(graph, link->from)]++;
    for (uint32_t at = 1; at < graph->vertices.count; at++) {
        int32_t process = (int32_t)trace_track(replay->trace, graph->vertices.items[at].track)->process;
        if (graph->vertices.items[at].role == VERTEX_CALL || graph->vertices.items[at].role == VERTEX_ENTER)
            add_call(capture, ranges, &runs[process], at);
    }
    for (struct run *run = runs; run < runs + processes; run++) {
        end_run(capture, run);
        vec_free(&run->threads);
    }
    ranges_close(ranges);
    free(runs);
}

bool change_launches(struct replay *replay, const struct change *change, struct error *error)
{
    bool *names = pattern_names(replay->trace, change->target);
    struct event range;
    bool is_range = events_next(replay->trace,
                                &(struct filter){.categories = CATEGORY_BIT(CATEGORY_RANGE), .names = names},
                                INT64_MIN, 0, &range);
    bool is_known = is_range || (strcmp(change->target, "step") == 0 && replay->loops->count);
    struct capture capture = {.replay = replay,
                              .names = is_range ? names : NULL,
                              .graph_of = xcalloc(replay->graph->vertices.count, sizeof *capture.graph_of),
                              .captured = xcalloc(replay->graph->vertices.count, sizeof *capture.captured)};
    if (is_known) {
        find_runs(&capture);
        join_nodes(&capture);
    }
    free(capture.graph_of);
    free(capture.captured);
    free(names);
    if (!is_known && strcmp(change->target, "step") == 0)
        return error_set(error, "the job has no steps, and no range is named step; `cutline stats --report "
                                "ranges` lists its ranges");
    if (!is_known) {
        replay_no_match(replay, "range", change->target, CATEGORY_BIT(CATEGORY_RANGE), error);
        if (replay->steps.count)
            error_format(error, "%s, and `step` names the job's steps", error->message);
        return false;
    }
    if (!capture.graphs)
        return error_set(error,
                         "%s has no run of launches that a graph would make cheaper; `cutline explain` says "
                         "what else costs time",
                         change->target);
    replay_assume(
        replay,
        "The launches can be captured: their shapes and addresses do not change, and the host code between "
        "them need not run again.");
    if (capture.graphs > capture.ranges + capture.ranges / 2)
        replay_assume(
            replay, "Waits for the GPU, other graphs or long host code split each %s into about %.0f graphs.",
            change->target, (double)capture.graphs / (double)capture.ranges);
    replay_assume(replay, "A graph's launch takes %s and %s a node, as it does while its nodes are recorded.",
                  units_duration(GRAPH_LAUNCH_NS).text, units_duration(GRAPH_LAUNCH_NODE_NS).text);
    return true;
}
