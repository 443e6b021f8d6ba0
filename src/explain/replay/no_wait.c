/* --no-wait CALL, and --no-wait FILE:LINE */
#include "explain/replay/replay_state.h"

#include <string.h>

#define WAITS_OFFERED 4

void replay_cut_waits(struct replay *replay, uint32_t last, bool own_work)
{
    const struct graph *graph = replay->graph;
    for (uint32_t at = last; graph->vertices.items[at].role > VERTEX_ENTER;
         at = graph->links.items[graph->vertices.items[at].first_link].from)
        graph_each_link (i, graph, at)
            if (graph->links.items[i].kind == EDGE_SYNC &&
                (own_work || graph->vertices.items[at].role == VERTEX_RESUME))
                replay->schedule.latency_ns[i] = LINK_CUT;
}

static bool is_last_of_waiting_call(const struct graph *graph, uint32_t at)
{
    const struct vertex *vertex = &graph->vertices.items[at];
    if (vertex->role <= VERTEX_ENTER || graph_find(graph, vertex->id) != at)
        return false;
    graph_each_link (i, graph, at)
        if (graph->links.items[i].kind == EDGE_SYNC)
            return true;
    return false;
}

/* Staging an upload is the host's own work, so that stays. */
static bool stages_upload(const struct graph *graph, uint32_t last)
{
    const struct link *own = &graph->links.items[graph_links_end(graph, last) - 1];
    struct event op;
    return graph->vertices.items[last].role == VERTEX_RETURN &&
           graph->vertices.items[own->from].category == CATEGORY_UPLOAD &&
           events_get(graph->trace, graph->vertices.items[own->from].id, &op) &&
           trace_op_detail(graph->trace, &op)->source_kind != MEMORY_PINNED;
}

static void remove_wait(struct replay *replay, uint32_t last)
{
    const struct vertex *vertex = &replay->graph->vertices.items[last];
    int64_t *length_ns = &replay->schedule.length_ns[last];
    bool staged = stages_upload(replay->graph, last);
    replay_cut_waits(replay, last, !staged);
    /* A longer rest is a wait for something that the graph lacks. */
    if (vertex->category == CATEGORY_CALL_SYNC && *length_ns < LONGEST_WAKE_UP_NS)
        *length_ns = (int64_t)((double)*length_ns * replay_outlook(replay, 0, 0, 1));
    else if (vertex->role == VERTEX_RETURN && !staged)
        *length_ns = MIN(*length_ns, USUAL_CALL_NS) + USUAL_CALL_NS;
}

void replay_waits(struct replay *replay, bool by_line, size_t most, string_list *out)
{
    const struct graph *graph = replay->graph;
    struct map seen = {0};
    for (uint32_t at = (uint32_t)graph->vertices.count; at-- > 1 && out->count < most;) {
        if (!is_last_of_waiting_call(graph, at))
            continue;
        bool inferred;
        int64_t stack = by_line ? replay_stack(replay, at, &inferred) : UNKNOWN;
        if ((*map_slot(&seen, stack, graph->vertices.items[at].name))++)
            continue;
        char *line = replay_line_of(replay->trace, stack);
        strings_add_new(out, line ? line : trace_name(replay->trace, graph->vertices.items[at].name));
        free(line);
    }
    map_free(&seen);
}

/* The calls, or the lines, that do wait. */
static bool offer_waits(struct replay *replay, const struct call_choice *choice, struct error *error)
{
    string_list offered = {0};
    error_format(error,
                 choice->names ? "no call named %s waits for the GPU" : "no call from %s waits for the GPU",
                 choice->target);
    replay_waits(replay, !choice->names, WAITS_OFFERED, &offered);
    vec_each (name, &offered)
        error_format(error, "%s%s%s", error->message, name > offered.items ? ", " : "; these do: ", *name);
    if (!offered.count)
        error_format(error, "%s, and nor does any other; `cutline explain` says what else costs time",
                     error->message);
    strings_free(&offered);
    return false;
}

bool change_waits(struct replay *replay, const struct change *change, struct error *error)
{
    struct call_choice choice;
    int64_t count = 0;
    call_choice_open(&choice, replay, change->target);
    for (uint32_t at = 1; at < replay->graph->vertices.count; at++)
        if (is_last_of_waiting_call(replay->graph, at) && call_choice_has(&choice, at)) {
            remove_wait(replay, at);
            count++;
        }
    replay->runs_ahead |= count > 0;
    if (count)
        replay_assume(
            replay,
            "The program stays correct without those waits. cutline cannot know that: check what the host "
            "reads or frees after them.");
    if (choice.inferred)
        replay_assume(replay,
                      "%s of the %s calls have no recorded line, and are taken to be from %s like others at "
                      "the same place in the pattern.",
                      units_count(choice.inferred).text, units_count(count).text, change->target);
    if (count && choice.unplaced)
        replay_assume(replay, "%s other calls that wait have no recorded line, and still wait.",
                      units_count(choice.unplaced).text);
    bool done = count || offer_waits(replay, &choice, error);
    call_choice_close(&choice);
    return done;
}
