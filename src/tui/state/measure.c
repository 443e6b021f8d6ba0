#include "tui/state/measure.h"

#include "base/text.h"
#include "explain/reports/reports.h"
#include "tui/state/selection.h"
#include "tui/timeline/ruler.h"

enum {
    TOP_KERNELS = 3,
    NAME_COLUMNS = 32
};

/* It is cut to the trace, outside which a GPU is not known to be either busy or idle. */
void measure_set(struct viewer *viewer, int64_t one_ns, int64_t other_ns)
{
    struct extent all = trace_extent(viewer->trace, 0);
    viewer->measure.start_ns = CLAMP(MIN(one_ns, other_ns), all.start_ns, all.end_ns);
    viewer->measure.end_ns = CLAMP(MAX(one_ns, other_ns), all.start_ns, all.end_ns);
    viewer->following = false;
    viewer_set_topic(viewer, TOPIC_MEASURE);
}

void measure_follow_selection(struct viewer *viewer)
{
    struct measure *measure = &viewer->measure;
    int64_t start_ns, end_ns;
    if (measure->state != MEASURE_GROWING)
        return;
    viewer->pane.topic = TOPIC_MEASURE;
    if (!selection_span(viewer, &start_ns, &end_ns))
        return;
    if (measure->anchor_start_ns == UNKNOWN) {
        measure->anchor_start_ns = start_ns;
        measure->anchor_end_ns = end_ns;
    }
    measure_set(viewer, MIN(start_ns, measure->anchor_start_ns), MAX(end_ns, measure->anchor_end_ns));
}

void measure_toggle(struct viewer *viewer)
{
    struct measure *measure = &viewer->measure;
    if (measure->state == MEASURE_FIXED) {
        measure_clear(viewer);
    } else if (measure->state == MEASURE_GROWING) {
        measure->state = MEASURE_FIXED;
    } else {
        *measure = (struct measure){.state = MEASURE_GROWING, .anchor_start_ns = UNKNOWN};
        measure_set(viewer, viewer->axis.window.start_ns, viewer->axis.end_ns);
        measure_follow_selection(viewer);
    }
}

void measure_clear(struct viewer *viewer)
{
    viewer->measure = (struct measure){0};
    viewer_set_topic(viewer, TOPIC_SELECTION);
}

static double percent(int64_t part, int64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static bool describe_gpus(struct viewer *viewer, const struct stats_scope *scope, struct document *document)
{
    struct stats gpus = {0};
    bool is_done = stats_compute(viewer->trace, &report_gpus, scope, viewer->progress, &gpus);
    vec_each (gpu, &gpus.rows) {
        struct buffer text = {0};
        report_gpus.note(gpu, &text);
        document_add(document, gpu->name, "%s", text.data);
        buffer_free(&text);
    }
    stats_free(&gpus);
    return is_done;
}

static bool describe_report(struct viewer *viewer, const struct stats_scope *scope,
                            const struct report *report, struct document *document)
{
    struct stats stats = {0};
    if (!stats_compute(viewer->trace, report, scope, viewer->progress, &stats))
        return false;
    int64_t count = 0;
    vec_each (row, &stats.rows)
        count += row->time.count;
    struct buffer text = {0};
    buffer_printf(&text, "%s, lasting %s in all", units_count(count).text,
                  units_duration(stats.total_ns).text);
    for (size_t i = 0; i < MIN(stats.rows.count, report == &report_kernels ? TOP_KERNELS : 2); i++) {
        const struct stats_row *row = &stats.rows.items[i];
        buffer_puts(&text, i ? ", " : ": ");
        text_fit(&text, row->name, NAME_COLUMNS, false);
        buffer_printf(&text, " %.0f%%", percent(row->time.total_ns, stats.total_ns));
    }
    if (count)
        document_add(document, report->name, "%s", buffer_text(&text));
    buffer_free(&text);
    stats_free(&stats);
    return true;
}

void measure_describe(struct viewer *viewer, struct document *document)
{
    const struct measure *measure = &viewer->measure;
    struct stats_scope scope = measure_scope(measure);
    int64_t length_ns = measure->end_ns - measure->start_ns;
    document_heading(document, "Measured %s, from %s to %s", units_duration(length_ns).text,
                     ruler_time(measure->start_ns, length_ns / 100).text,
                     ruler_time(measure->end_ns, length_ns / 100).text);
    if (viewer->drag.state == DRAG_MEASURING) /* the figures can wait until the pointer rests */
        return;
    if (!describe_gpus(viewer, &scope, document) ||
        !describe_report(viewer, &scope, &report_kernels, document) ||
        !describe_report(viewer, &scope, &report_copies, document) ||
        !describe_report(viewer, &scope, &report_calls, document))
        document_add(document, "", "Counting was cancelled.");
}
