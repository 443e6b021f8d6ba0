#include "tui/views/counter_details.h"

#include "base/text.h"
#include "db/counters.h"
#include "db/events.h"
#include "explain/captions/counter_text.h"
#include "explain/rules/occupancy.h"

#include <math.h>
#include <string.h>

enum {
    BRIEF_COUNTERS = 24,
    WIDEST_ALIGNED_NAME = 36,
    GAUGE_COLUMNS = 16
};

static void describe_occupancy(struct trace *trace, const struct event *kernel, struct document *document)
{
    struct occupancy occupancy;
    if (!occupancy_of_kernel(trace, kernel, &occupancy)) {
        document_add(document, "occupancy",
                     "unknown: the trace lacks the kernel's resources or the GPU's limits");
        return;
    }
    struct buffer text = {0};
    occupancy_describe(&text, &occupancy);
    document_add(document, "occupancy", "%s", text.data);
    buffer_clear(&text);
    occupancy_describe_grid(&text, &occupancy);
    if (text.size)
        document_add(document, "", "%s", text.data);
    buffer_free(&text);
}

/* Names stand at the left of their column, and numbers at the right of theirs. */
struct layout {
    int name_columns, number_columns;
    bool complete;
};

static int number_width(const char *value)
{
    return (int)strcspn(value, " ");
}

static void append_gauge(struct buffer *text, double percent)
{
    int filled = (int)lround(CLAMP(percent, 0, 100) * GAUGE_COLUMNS / 100);
    buffer_puts(text, " ");
    for (int column = 0; column < GAUGE_COLUMNS; column++)
        buffer_puts(text, column < filled ? "━" : "·");
}

/* The whole list is also what is copied, so it has no gauges. */
static void add_counter(const struct layout *layout, const struct metric *metric, double value,
                        struct document *document)
{
    struct buffer text = {0};
    counter_text_of(&text, value, metric);
    int padding = layout->number_columns - number_width(text.data);
    if (!layout->complete && isfinite(value) && strcmp(metric->unit, "percent") == 0)
        append_gauge(&text, value);
    const char *caveat = counter_text_caveat(value, metric);
    if (caveat)
        buffer_printf(&text, " (%s)", caveat);
    struct paragraph *line =
        document_add(document, "", "%-*s  %*s%s", layout->name_columns, metric->name, padding, "", text.data);
    if (!isfinite(value))
        line->style = INK(COLOUR_DIM);
    buffer_free(&text);
}

static void list_counters(const metric_list *metrics, const counter_list *counters, bool complete,
                          struct document *document)
{
    size_t shown = complete ? counters->count : MIN(counters->count, BRIEF_COUNTERS);
    struct layout layout = {.complete = complete};
    struct buffer value = {0};
    for (size_t i = 0; i < shown; i++) {
        const struct metric *metric = &metrics->items[counters->items[i].metric - 1];
        buffer_clear(&value);
        counter_text(&value, counters->items[i].value, metric->unit);
        layout.name_columns = MAX(layout.name_columns, MIN(text_width(metric->name), WIDEST_ALIGNED_NAME));
        layout.number_columns = MAX(layout.number_columns, number_width(value.data));
    }
    for (size_t i = 0; i < shown; i++)
        add_counter(&layout, &metrics->items[counters->items[i].metric - 1], counters->items[i].value,
                    document);
    if (shown < counters->count)
        document_add(document, "", "i shows all %s", units_count((int64_t)counters->count).text)->style =
            INK(COLOUR_DIM);
    buffer_free(&value);
}

static void list_meanings(const metric_list *metrics, const counter_list *counters, struct document *document)
{
    const char *label = "meanings";
    vec_each (counter, counters) {
        const struct metric *metric = &metrics->items[counter->metric - 1];
        if (!metric->description)
            continue;
        document_add(document, label, "%s: %s", metric->name, metric->description)->style = INK(COLOUR_DIM);
        label = "";
    }
}

static void describe_counters(struct trace *trace, const struct measurement *measurement, bool is_brief,
                              bool complete, struct document *document)
{
    metric_list metrics = {0};
    counter_list counters = {0};
    counters_metrics(trace, &metrics);
    counters_of(trace, &metrics, measurement->process, measurement->correlation, &counters);
    bool is_warm = false;
    vec_each (counter, &counters)
        is_warm |= measurement->passes > 1 && counter_text_feels_caches(&metrics.items[counter->metric - 1]);
    document_add(document, "counters", "from %s pass%s of %s%s%s", units_count(measurement->passes).text,
                 measurement->passes == 1 ? "" : "es",
                 measurement->origin ? "the matching launch in " : "this launch",
                 measurement->origin ? measurement->origin : "",
                 is_warm ? "; each warms the caches for the next, which can hide DRAM traffic" : "");
    list_counters(&metrics, &counters, complete, document);
    if (is_brief && measurement->passes > 1)
        document_add(document, "",
                     "So brief a kernel runs differently in each pass, so ratios of times are rough.")
            ->style = INK(COLOUR_DIM);
    if (complete)
        list_meanings(&metrics, &counters, document);
    vec_free(&counters);
    counters_free_metrics(&metrics);
}

static bool is_brief(struct trace *trace, const struct event *event)
{
    struct event kernel = *event;
    struct filter work = events_work_of(trace, event);
    return (event->category == CATEGORY_KERNEL || events_next(trace, &work, INT64_MIN, 0, &kernel)) &&
           !kernel.untimed && event_duration_ns(&kernel) < BRIEF_KERNEL_NS;
}

void counter_details_describe(struct trace *trace, const struct event *event, bool complete,
                              struct document *document)
{
    if (event->category == CATEGORY_KERNEL)
        describe_occupancy(trace, event, document);
    else if (!event_is(event, CATEGORIES_CALL))
        return;
    measurement_list found = {0};
    counters_measurements(trace, trace_track(trace, event->track)->process, event->correlation, &found);
    vec_each (measurement, &found) {
        if (measurement->state == MEASUREMENT_DONE)
            describe_counters(trace, measurement, is_brief(trace, event), complete, document);
        else
            document_add(document, "counters", "none: %s",
                         measurement->reason ? measurement->reason
                                             : measurement_state_name(measurement->state));
    }
    counters_free_measurements(&found);
}
