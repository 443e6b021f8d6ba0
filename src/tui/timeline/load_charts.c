#include "tui/timeline/load_charts.h"

#include "base/text.h"
#include "explain/captions/counter_text.h"

#include <math.h>
#include <string.h>

#define LEAST_RATE_SCALE 1e9 /* or an idle link's trickle would fill the row */
#define LEAST_SHARE_DRAWN 0.01

enum {
    FULL_EIGHTHS = 7, /* the eighth keeps a full row apart from the one above */
    FIGURE_MARGIN = 2
};

static const struct look_of_series {
    const char *name, *label;
    enum category colour;
} LOOKS[] = {{"sm_active", "SM active", CATEGORY_KERNEL}, {"tensor_active", "tensor", CATEGORY_GRAPH},
             {"dram_read", "DRAM read", CATEGORY_COPY},   {"dram_write", "DRAM write", CATEGORY_MEMSET},
             {"pcie_in", "PCIe in", CATEGORY_UPLOAD},     {"pcie_out", "PCIe out", CATEGORY_DOWNLOAD}};

void load_charts_read(struct load_charts *charts, struct trace *trace)
{
    samples_series(trace, &charts->series);
    if (charts->series.count)
        counters_metrics(trace, &charts->metrics);
    size_t kept = 0;
    vec_each (series, &charts->series)
        if (series->metric >= 1 && series->metric <= (int64_t)charts->metrics.count)
            charts->series.items[kept++] = *series;
    charts->series.count = kept;
}

void load_charts_free(struct load_charts *charts)
{
    counters_free_metrics(&charts->metrics);
    vec_free(&charts->series);
}

static const struct metric *metric_of(const struct load_charts *charts, const struct sample_series *series)
{
    return &charts->metrics.items[series->metric - 1];
}

static struct look_of_series look_of(const struct metric *metric)
{
    for (size_t i = 0; i < COUNT_OF(LOOKS); i++)
        if (strcmp(LOOKS[i].name, metric->name) == 0)
            return LOOKS[i];
    return (struct look_of_series){metric->name, metric->name, CATEGORY_RANGE};
}

const char *load_charts_label(const struct load_charts *charts, const struct sample_series *series)
{
    return look_of(metric_of(charts, series)).label;
}

/* The value of a full column. The two directions of one link share it, so that they can be compared. */
static double scale_of(const struct load_charts *charts, const struct sample_series *series)
{
    const struct metric *metric = metric_of(charts, series);
    if (strcmp(metric->unit, "percent") == 0)
        return 100;
    double scale = LEAST_RATE_SCALE;
    vec_each (other, &charts->series)
        if (other->process == series->process && other->device == series->device &&
            strncmp(metric_of(charts, other)->name, metric->name, strcspn(metric->name, "_") + 1) == 0)
            scale = fmax(scale, other->peak);
    return scale;
}

static int eighths_of(double mean, double scale)
{
    double share = mean / scale;
    return share >= LEAST_SHARE_DRAWN ? (int)CLAMP(round(FULL_EIGHTHS * share), 1, FULL_EIGHTHS) : 0;
}

/* Samples blur at an operation's ends, so a percentage gets fewer digits than a counter's. */
static void append_load(struct buffer *text, double value, const char *unit)
{
    if (strcmp(unit, "percent") == 0)
        buffer_printf(text, "%.0f%%", value);
    else
        counter_text(text, value, unit);
}

struct chart_row {
    const double *means;
    int width;
    double scale;
    const char *unit;
};

static bool is_busy(const struct chart_row *row, int column)
{
    return column < row->width && eighths_of(row->means[column], row->scale);
}

/* Columns beyond the row count as idle. */
static bool is_idle(const struct chart_row *row, int from, int to)
{
    for (int column = MAX(from, 0); column < MIN(to, row->width); column++)
        if (isnan(row->means[column]) || is_busy(row, column))
            return false;
    return true;
}

/* Where a figure goes for the busy columns from `from` up to `to`: after them, or else before, and nearer to
 * them than to anything else. -1 if it would hide something, such as the figure that ends at `taken`. */
static int place_figure(const struct chart_row *row, int from, int to, int width, int taken)
{
    if (to + 1 + width <= row->width && is_idle(row, to, to + 1 + width + FIGURE_MARGIN))
        return to + 1;
    int start = from - 1 - width;
    return start >= taken && is_idle(row, start - FIGURE_MARGIN, from) ? start : -1;
}

/* Writes the value of its highest column beside each busy stretch. */
static void draw_figures(const struct chart_row *row, struct style style, struct canvas *canvas, int x, int y)
{
    struct buffer text = {0};
    for (int from = 0, to = 0, taken = 0; from < row->width; from = ++to) {
        double highest = 0;
        for (; is_busy(row, to); to++)
            highest = fmax(highest, row->means[to]);
        if (to == from)
            continue;
        buffer_clear(&text);
        append_load(&text, highest, row->unit);
        int width = text_width(text.data), start = place_figure(row, from, to, width, taken);
        if (start < 0)
            continue;
        canvas_printf(canvas, x + start, y, width, style, "%s", text.data);
        taken = start + width + FIGURE_MARGIN;
    }
    buffer_free(&text);
}

void load_charts_draw(const struct load_charts *charts, const struct sample_series *series,
                      struct trace *trace, const struct axis *axis, struct canvas *canvas, int x, int y)
{
    const struct metric *metric = metric_of(charts, series);
    int64_t *edges_ns = xcalloc((size_t)axis->width + 1, sizeof *edges_ns);
    double *means = xcalloc((size_t)axis->width, sizeof *means), scale = scale_of(charts, series);
    for (int column = 0; column <= axis->width; column++)
        edges_ns[column] = axis_time(axis, column);
    samples_means(trace, series->id, edges_ns, axis->width, means);
    struct style style = INK(theme_category(look_of(metric).colour, false));
    for (int column = 0; column < axis->width; column++) {
        int eighths = eighths_of(means[column], scale);
        if (eighths)
            canvas_put(canvas, x + column, y, canvas_rising_block(canvas, eighths), style);
        else if (isnan(means[column]))
            canvas_put(canvas, x + column, y, U'·', INK(COLOUR_FAINT));
    }
    draw_figures(&(struct chart_row){means, axis->width, scale, metric->unit}, style, canvas, x, y);
    free(edges_ns);
    free(means);
}

static double mean_between(struct trace *trace, const struct sample_series *series, int64_t from_ns,
                           int64_t to_ns)
{
    double mean;
    samples_means(trace, series->id, (const int64_t[]){from_ns, to_ns}, 1, &mean);
    return mean;
}

static void add_value(struct document *document, const char *label, double value, const char *unit)
{
    struct buffer text = {0};
    counter_text(&text, value, unit);
    document_add(document, label, "%s", isnan(value) ? "not sampled" : text.data);
    buffer_free(&text);
}

void load_charts_describe(const struct load_charts *charts, const struct sample_series *series,
                          struct trace *trace, const struct axis *axis, int64_t cursor_ns,
                          struct document *document)
{
    const struct metric *metric = metric_of(charts, series);
    int column = cursor_ns == UNKNOWN ? -1 : axis_column(axis, cursor_ns);
    document_heading(document, "%s: %s", load_charts_label(charts, series),
                     metric->description ? metric->description : metric->name);
    if (column >= 0 && column < axis->width)
        add_value(document, units_time(cursor_ns).text,
                  mean_between(trace, series, axis_time(axis, column), axis_time(axis, column + 1)),
                  metric->unit);
    add_value(document, "in view", mean_between(trace, series, axis->window.start_ns, axis->end_ns),
              metric->unit);
    add_value(document, "peak", series->peak, metric->unit);
    add_value(document, "full row", scale_of(charts, series), metric->unit);
}

void load_charts_describe_during(const struct load_charts *charts, struct trace *trace,
                                 const struct event *op, struct document *document)
{
    const struct track *track = trace_track(trace, op->track);
    struct buffer text = {0};
    reading_list next = {0};
    bool is_partial = false;
    vec_each (series, &charts->series) {
        if (series->process != track->process || series->device != track->device || op->untimed)
            continue;
        double mean = mean_between(trace, series, op->start_ns, op->end_ns);
        if (isnan(mean))
            continue;
        is_partial |= isnan(mean_between(trace, series, op->start_ns, op->start_ns + 1)) ||
                      isnan(mean_between(trace, series, op->end_ns - 1, op->end_ns));
        samples_read(trace, series->id, op->start_ns, 1, &next);
        buffer_printf(&text, "%s%s ", text.size ? ", " : "", load_charts_label(charts, series));
        append_load(&text, mean, metric_of(charts, series)->unit);
    }
    bool is_brief = next.count && event_duration_ns(op) < 2 * (next.items[0].end_ns - next.items[0].start_ns);
    if (text.size)
        document_add(document, "whole GPU", "%s", text.data);
    if (is_brief || is_partial)
        document_add(document, "", "%s",
                     is_brief ? "it spans under two samples, so these include the time around it"
                              : "only part of it was sampled");
    vec_free(&next);
    buffer_free(&text);
}
