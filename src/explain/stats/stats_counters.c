#include "explain/stats/stats_counters.h"

#include "base/map.h"
#include "explain/stats/stats_scope.h"

#include <math.h>
#include <string.h>

const struct metric THEORETICAL_OCCUPANCY = {
    .name = "theoretical_occupancy",
    .unit = "percent",
    .description = "the most warps that the kernel's shape lets an SM hold, as a share of the SM's own limit",
    .derived = 1};

struct adder {
    struct selection selection;
    struct counter_stats *out;
    struct bytemap kernels;   /* a name, to its row + 1 */
    int64_t *first_namesakes; /* by metric id: two chips or merged files may each have a metric of one name */
    struct map rows;          /* (kernel, metric), to its row + 1 */
    counter_list counters;
};

static struct counter_row *add_value(struct adder *adder, size_t kernel, int64_t metric, double value)
{
    struct counter_stats *out = adder->out;
    int64_t *place = map_slot(&adder->rows, (int64_t)kernel, metric);
    struct counter_row *row = vec_at_slot(
        &out->rows, place,
        (struct counter_row){.kernel = kernel,
                             .metric = metric ? &out->metrics.items[metric - 1] : &THEORETICAL_OCCUPANCY,
                             .mean = NAN,
                             .min = NAN,
                             .max = NAN});
    if (isfinite(value)) {
        row->mean = row->count++ ? row->mean + (value - row->mean) / (double)row->count : value;
        row->min = fmin(row->min, value);
        row->max = fmax(row->max, value);
    }
    return row;
}

static bool add_kernel(void *context, const struct event *event)
{
    struct adder *adder = context;
    struct trace *trace = adder->selection.trace;
    const char *name =
        (adder->selection.scope->short_names ? trace_stored_name : trace_full_name)(trace, event->name);
    const int64_t *place = bytemap_find(&adder->kernels, name, strlen(name));
    if (!place || !selection_has(&adder->selection, event))
        return selection_keep_going(&adder->selection);
    struct occupancy occupancy;
    if (occupancy_of_kernel(trace, event, &occupancy)) {
        struct counter_row *row = add_value(adder, (size_t)*place - 1, 0, occupancy.percent);
        row->small_grids += occupancy_grid_is_small(&occupancy);
        if (occupancy.percent <= row->min)
            row->lowest = occupancy;
    }
    if (adder->out->metrics.count)
        counters_of(trace, &adder->out->metrics, trace_track(trace, event->track)->process,
                    event->correlation, &adder->counters);
    vec_each (counter, &adder->counters)
        add_value(adder, (size_t)*place - 1, adder->first_namesakes[counter->metric], counter->value);
    return selection_keep_going(&adder->selection);
}

static int64_t *find_first_namesakes(const metric_list *metrics)
{
    int64_t *firsts = xcalloc(metrics->count + 1, sizeof *firsts);
    struct bytemap seen = {0};
    vec_each (metric, metrics) {
        int64_t *first = bytemap_slot(&seen, metric->name, strlen(metric->name));
        firsts[metric->id] = *first = *first ? *first : metric->id;
    }
    bytemap_free(&seen);
    return firsts;
}

static int compare_rows(const void *left, const void *right)
{
    const struct counter_row *a = left, *b = right;
    return a->kernel != b->kernel ? COMPARE(a->kernel, b->kernel) : COMPARE(a->metric->id, b->metric->id);
}

bool stats_counters(struct trace *trace, const struct stats_scope *scope, const struct stats *kernels,
                    const struct progress *progress, struct counter_stats *out)
{
    struct adder adder = {.out = out};
    counters_metrics(trace, &out->metrics);
    adder.first_namesakes = find_first_namesakes(&out->metrics);
    vec_each (row, &kernels->rows) {
        const char *name = scope->short_names ? row->name : row->full_name;
        *bytemap_slot(&adder.kernels, name, strlen(name)) = row - kernels->rows.items + 1;
    }
    selection_open(&adder.selection, trace, scope, progress);
    struct filter filter = selection_filter(&adder.selection, CATEGORY_BIT(CATEGORY_KERNEL));
    bool done = events_each(trace, &filter, add_kernel, &adder);
    vec_sort(&out->rows, compare_rows);
    selection_close(&adder.selection);
    bytemap_free(&adder.kernels);
    map_free(&adder.rows);
    vec_free(&adder.counters);
    free(adder.first_namesakes);
    return done;
}

void stats_counters_free(struct counter_stats *stats)
{
    counters_free_metrics(&stats->metrics);
    vec_free(&stats->rows);
}
