/* Prints "DIRECTION MEAN_NS WORST_NS" for the CPU time of a step along an edge, from operations at scattered
 * places of a trace. */
#include "db/events.h"
#include "explain/graph/needs.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    SAMPLES = 500,
    STRIDE = 193 /* has no factor in common with SAMPLES, so each step reads a part of the file afresh */
};

static void needed(struct explainer *explainer, const struct event *event, edge_list *out)
{
    struct needs needs = {.edges = *out};
    needs_of(explainer, event, &needs);
    *out = needs.edges;
}

static void time_steps(const char *direction, struct trace *trace,
                       void (*step)(struct explainer *explainer, const struct event *event, edge_list *out))
{
    struct explainer *explainer = explainer_open(trace);
    struct extent extent = trace_gpu_extent(trace);
    edge_list edges = {0};
    int64_t total_ns = 0, worst_ns = 0;
    for (int i = 0; i < SAMPLES; i++) {
        int64_t at_ns =
            extent.start_ns + (extent.end_ns - extent.start_ns) / SAMPLES * (i * STRIDE % SAMPLES);
        struct event op;
        if (!events_previous(trace, &(struct filter){.categories = CATEGORIES_OP}, at_ns, INT64_MAX, &op))
            continue;
        clock_t began = clock();
        step(explainer, &op, &edges);
        int64_t took_ns = (clock() - began) * (1000000000 / CLOCKS_PER_SEC);
        total_ns += took_ns;
        worst_ns = MAX(worst_ns, took_ns);
    }
    printf("%s %" PRId64 " %" PRId64 "\n", direction, total_ns / SAMPLES, worst_ns);
    vec_free(&edges);
    explainer_close(explainer);
}

int main(int argc, char **argv)
{
    struct error error = {"usage: edge_times TRACE.db"};
    for (int forward = 0; forward < 2; forward++) {
        struct trace *trace = argc == 2 ? trace_open(argv[1], &error) : NULL;
        if (!trace) {
            fprintf(stderr, "%s\n", error.message);
            return 1;
        }
        time_steps(forward ? "forward" : "back", trace, forward ? needed_by : needed);
        trace_close(trace);
    }
    return 0;
}
