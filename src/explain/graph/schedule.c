#include "explain/graph/schedule.h"

#include <string.h>

/* Older turns at an engine are forgotten, which keeps the search for a free one short. */
#define TURNS_KEPT 256

struct turn {
    int64_t start_ns, end_ns;
};

typedef VEC(struct turn) turn_list;

/* A latency belongs to the link that binds. Any other gets what is usual for its sort, or less if the
 * recording shows that less was enough. */
static void set_latencies(struct schedule *schedule, uint32_t vertex)
{
    const struct graph *graph = schedule->graph;
    int64_t delay_ns = graph->latency_ns[LATENCY_STREAM][schedule->outlook];
    /* At best, an unknown delay came with its cause and goes with it. */
    bool keeps_delay = schedule->outlook != OUTLOOK_BEST || !graph->vertices.items[vertex].unexplained;
    graph_each_link (i, graph, vertex) {
        schedule->latency_ns[i] = graph_gap_ns(graph, &graph->links.items[i], vertex);
        if (graph->links.items[i].binding && keeps_delay)
            delay_ns = schedule->latency_ns[i];
    }
    graph_each_link (i, graph, vertex) {
        const struct link *link = &graph->links.items[i];
        if (!link->binding)
            schedule->latency_ns[i] =
                MIN(schedule->latency_ns[i], link->latency == LATENCY_DELAY
                                                 ? delay_ns
                                                 : graph->latency_ns[link->latency][schedule->outlook]);
    }
}

void schedule_begin(struct schedule *schedule, const struct graph *graph, enum outlook outlook)
{
    if (!schedule->graph) {
        schedule->length_ns = xcalloc(graph->vertices.count, sizeof(int64_t));
        schedule->start_ns = xcalloc(graph->vertices.count, sizeof(int64_t));
        schedule->latency_ns = xcalloc(graph->links.count + 1, sizeof(int64_t));
    }
    schedule->graph = graph;
    schedule->outlook = outlook;
    for (uint32_t at = 1; at < graph->vertices.count; at++) {
        schedule->length_ns[at] = graph->vertices.items[at].length_ns;
        set_latencies(schedule, at);
    }
}

int64_t schedule_arrival_ns(const struct schedule *schedule, uint32_t link)
{
    const struct link *its = &schedule->graph->links.items[link];
    if (schedule->latency_ns[link] == LINK_CUT)
        return INT64_MIN;
    int64_t after_ns = schedule->latency_ns[link] + (its->from_start ? 0 : schedule->length_ns[its->from]);
    /* Work may overlap the end of its source, but not come before its start, unless the clocks put it there.
     * Times before 0 hang from the origin. */
    return schedule->start_ns[its->from] + (its->from_start || !its->from ? after_ns : MAX(after_ns, 0));
}

/* Takes the first free turn of this length from `start_ns` on, and returns its start. */
static int64_t take_turn(turn_list *turns, int64_t start_ns, int64_t length_ns)
{
    if (turns->count == 2 * (size_t)TURNS_KEPT) {
        memmove(turns->items, turns->items + TURNS_KEPT, TURNS_KEPT * sizeof *turns->items);
        turns->count = TURNS_KEPT;
    }
    size_t at = turns->count;
    while (at > 0 && turns->items[at - 1].end_ns > start_ns)
        at--;
    for (; at < turns->count && turns->items[at].start_ns < start_ns + length_ns; at++)
        start_ns = turns->items[at].end_ns;
    vec_push(turns, (struct turn){0});
    memmove(turns->items + at + 1, turns->items + at, (turns->count - 1 - at) * sizeof *turns->items);
    turns->items[at] = (struct turn){start_ns, MIN(start_ns + length_ns, TIME_LIMIT_NS)};
    return start_ns;
}

void schedule_run(struct schedule *schedule)
{
    const struct graph *graph = schedule->graph;
    turn_list *turns = xcalloc(graph->resources.count + 1, sizeof *turns);
    for (uint32_t at = 1; at < graph->vertices.count; at++) {
        const struct vertex *vertex = &graph->vertices.items[at];
        int64_t start_ns = -TIME_LIMIT_NS, *length_ns = &schedule->length_ns[at];
        graph_each_link (i, graph, at) {
            int64_t arrival_ns = schedule_arrival_ns(schedule, i);
            start_ns = CLAMP(arrival_ns, start_ns, TIME_LIMIT_NS);
        }
        if (vertex->limit && vertex->role == VERTEX_OP)
            start_ns = take_turn(&turns[vertex->limit], start_ns, *length_ns);
        else if (vertex->limit)
            *length_ns += MAX(schedule->start_ns[vertex->limit] - start_ns, 0);
        schedule->start_ns[at] = start_ns;
        *length_ns = MIN(*length_ns, TIME_LIMIT_NS - start_ns);
    }
    for (size_t i = 0; i <= graph->resources.count; i++)
        vec_free(&turns[i]);
    free(turns);
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->length_ns);
    free(schedule->latency_ns);
    free(schedule->start_ns);
    *schedule = (struct schedule){0};
}

uint32_t schedule_last(const struct schedule *schedule, uint32_t categories)
{
    uint32_t last = 0;
    for (uint32_t at = 1; at < schedule->graph->vertices.count; at++)
        if (CATEGORY_BIT(schedule->graph->vertices.items[at].category) & categories &&
            (!last || schedule_end_ns(schedule, at) >= schedule_end_ns(schedule, last)))
            last = at;
    return last;
}

int64_t *schedule_slack_ns(const struct graph *graph)
{
    struct schedule schedule = {0};
    schedule_begin(&schedule, graph, OUTLOOK_LIKELY);
    schedule_run(&schedule);
    int64_t *slack_ns = xcalloc(graph->vertices.count, sizeof *slack_ns);
    int64_t finish_ns =
        schedule_end_ns(&schedule, schedule_last(&schedule, CATEGORIES_OP | CATEGORIES_LEADING));
    for (uint32_t at = 1; at < graph->vertices.count; at++)
        slack_ns[at] = MAX(finish_ns - schedule_end_ns(&schedule, at), 0);
    for (uint32_t at = (uint32_t)graph->vertices.count; at-- > 1;)
        graph_each_link (i, graph, at) {
            int64_t *from_ns = &slack_ns[graph->links.items[i].from];
            *from_ns =
                MIN(*from_ns, slack_ns[at] + (schedule.start_ns[at] - schedule_arrival_ns(&schedule, i)));
        }
    slack_ns[0] = UNKNOWN;
    schedule_free(&schedule);
    return slack_ns;
}
