/* Rows of a GPU's sampled load. A column's height is the mean over its time; dots mark time that was not
 * sampled. The cost follows the screen: a look-up for each column. */
#pragma once

#include "db/samples.h"
#include "tui/timeline/axis.h"
#include "tui/widgets/document.h"

/* Zeroed means empty. */
struct load_charts {
    metric_list metrics;
    sample_series_list series;
};

/* Replaces the contents with what the trace now holds. */
void load_charts_read(struct load_charts *charts, struct trace *trace);
void load_charts_free(struct load_charts *charts);

/* "DRAM read"; it lasts until the next load. */
const char *load_charts_label(const struct load_charts *charts, const struct sample_series *series);
void load_charts_draw(const struct load_charts *charts, const struct sample_series *series,
                      struct trace *trace, const struct axis *axis, struct canvas *canvas, int x, int y);
/* What the series is, and its mean over the axis and in the column of `cursor_ns`. */
void load_charts_describe(const struct load_charts *charts, const struct sample_series *series,
                          struct trace *trace, const struct axis *axis, int64_t cursor_ns,
                          struct document *document);
/* The load of an operation's GPU while it ran, if that was sampled. */
void load_charts_describe_during(const struct load_charts *charts, struct trace *trace,
                                 const struct event *op, struct document *document);
