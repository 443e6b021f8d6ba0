#include "explain/explainer_state.h"

#include "explain/ranks/ranks.h"
#include "explain/work/busy.h"

#include <string.h>

static void begin(struct explainer *explainer, struct trace *trace)
{
    *explainer = (struct explainer){
        .trace = trace,
        .order = order_open(trace),
        .imported = trace_is_imported(trace),
        .categories = trace_extent(trace, 0).categories,
        .ranges = ranges_open(trace),
    };
}

static void forget(struct explainer *explainer)
{
    order_close(explainer->order);
    ranges_close(explainer->ranges);
    ranks_close(explainer->ranks);
    free(explainer->capture_names);
    free(explainer->graph_launch_names);
    free(explainer->no_names);
    vec_free(&explainer->prerequisites.list);
    vec_free(&explainer->stretches);
}

struct explainer *explainer_open(struct trace *trace)
{
    struct explainer *explainer = xcalloc(1, sizeof *explainer);
    begin(explainer, trace);
    return explainer;
}

void explainer_close(struct explainer *explainer)
{
    if (explainer)
        forget(explainer);
    free(explainer);
}

void explainer_refresh(struct explainer *explainer)
{
    forget(explainer);
    begin(explainer, explainer->trace);
}

struct trace *explainer_trace(const struct explainer *explainer)
{
    return explainer->trace;
}

struct order *explainer_order(struct explainer *explainer)
{
    return explainer->order;
}

struct ranges *explainer_ranges(struct explainer *explainer)
{
    return explainer->ranges;
}

const struct ranks *explainer_ranks(struct explainer *explainer)
{
    if (!explainer->ranks)
        explainer->ranks = ranks_open(explainer->trace);
    return explainer->ranks;
}

struct ranks *explainer_swap_ranks(struct explainer *explainer, struct ranks *ranks)
{
    struct ranks *before = explainer->ranks;
    explainer->ranks = ranks;
    return before;
}

int32_t explainer_nccl_kernel(struct explainer *explainer, const struct event *event)
{
    return gpu_state_of(explainer->trace, event) == GPU_COMMUNICATION
               ? ranks_kernel(explainer_ranks(explainer), event->id)
               : NOBODY;
}

const bool *explainer_names(struct explainer *explainer, bool **names, enum api_class one,
                            enum api_class other)
{
    if (*names)
        return *names;
    int32_t count = trace_name_count(explainer->trace);
    *names = xcalloc((size_t)count + 1, sizeof **names);
    for (int32_t name = 1; name <= count; name++) {
        enum api_class class = api_classify(trace_name(explainer->trace, name));
        (*names)[name] = class == one || class == other;
    }
    return *names;
}

int32_t explainer_process(const struct explainer *explainer, const struct event *event)
{
    return (int32_t)trace_track(explainer->trace, event->track)->process;
}

bool explainer_clocks_agree(const struct explainer *explainer, const struct event *event)
{
    return !trace_has_notice(explainer->trace, NOTICE_CLOCK_SKEW, explainer_process(explainer, event));
}
