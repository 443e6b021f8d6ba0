#include "tui/views/trace_summary.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MIN_LINES_FOR_GAP = 8
};

static void describe_size(const struct trace *trace, struct document *document)
{
    struct extent all = trace_extent(trace, 0);
    if (all.count)
        document_heading(document, "%s event%s in %s", units_count(all.count).text, units_plural(all.count),
                         units_duration(all.end_ns - all.start_ns).text);
    else
        document_heading(document, "%s",
                         trace_is_live(trace) ? "Waiting for the first CUDA call"
                                              : "This trace holds no timed events");
}

static void describe_counts(const struct viewer *viewer, struct document *document)
{
    struct extent gpu = trace_gpu_extent(viewer->trace);
    int64_t streams = viewer->tree.stream_count, threads = viewer->tree.thread_count;
    if (gpu.count)
        document_add(document, "GPU", "%s operation%s on %" PRId64 " stream%s, from %s to %s",
                     units_count(gpu.count).text, units_plural(gpu.count), streams, units_plural(streams),
                     units_time(gpu.start_ns).text, units_time(gpu.end_ns).text);
    if (threads)
        document_add(document, "host", "%" PRId64 " thread%s called CUDA", threads, units_plural(threads));
}

/* Without the name of its process's file, which merging put before it. */
static const char *text_of(const struct trace *trace, const struct notice *notice)
{
    const char *file = trace_property(trace, notice->process, PROPERTY_FILE);
    return file && text_starts_with(notice->text, file) && text_starts_with(notice->text + strlen(file), ": ")
               ? notice->text + strlen(file) + 2
               : notice->text;
}

/* Counts the notices by their text: every rank of a job tends to have the same trouble. */
static struct bytemap count_alike(const struct trace *trace)
{
    size_t count;
    const struct notice *notices = trace_notices(trace, &count);
    struct bytemap alike = {0};
    for (size_t i = 0; i < count; i++) {
        const char *text = text_of(trace, &notices[i]);
        ++*bytemap_slot(&alike, text, strlen(text));
    }
    return alike;
}

size_t trace_summary_warning_count(const struct trace *trace)
{
    struct bytemap alike = count_alike(trace);
    size_t count = alike.count;
    bytemap_free(&alike);
    return count;
}

/* Those that put the figures in doubt come before a finding, and the rest after it. */
static void describe_notices(const struct trace *trace, bool grave, struct document *document)
{
    size_t count;
    const struct notice *notices = trace_notices(trace, &count);
    struct bytemap counts = count_alike(trace);
    for (size_t i = 0; i < count; i++) {
        const struct process *process = trace_process(trace, notices[i].process);
        const char *text = text_of(trace, &notices[i]);
        int64_t *alike = bytemap_find(&counts, text, strlen(text));
        if (!*alike /* it has been told */ ||
            grave == (notices[i].kind == NOTICE_PARTIAL || notices[i].kind == NOTICE_OTHER ||
                      notices[i].kind == NOTICE_UNMATCHED))
            continue;
        struct quantity where = {""};
        if (*alike > 1)
            where = units_format("In %" PRId64 " processes: ", *alike);
        else if (process && process->pid != UNKNOWN && trace_process_count(trace) > 1)
            where = units_format("In process %" PRId64 ": ", process->pid);
        struct paragraph *warning =
            document_add(document, "warning", "%s%s", where.text, *alike > 1 ? text : notices[i].text);
        warning->label_style = BOLD_INK(COLOUR_WARNING);
        warning->style = INK(COLOUR_WARNING);
        *alike = 0;
    }
    bytemap_free(&counts);
}

static void describe_calls_in_progress(struct viewer *viewer, struct document *document)
{
    vec_each (call, &viewer->open_calls) {
        char *thread = tree_track_place(&viewer->tree, viewer->trace, call->track);
        document_add(document, "open", "%s entered %s at %s and has not returned", thread,
                     trace_name(viewer->trace, call->name), units_time(call->start_ns).text);
        free(thread);
    }
}

void trace_summary_describe(struct viewer *viewer, struct document *document)
{
    const struct row *cursor = viewer_cursor(viewer);
    const struct process *process =
        trace_process(viewer->trace, cursor ? viewer_node(viewer, cursor)->process : 1);
    const struct loop *loop = loops_shown(viewer);
    const struct finding *finding = advice_in_hand(viewer);
    if (viewer->second.viewer) {
        document_extend(document, &viewer->second.summary);
        return;
    }
    if (loop)
        loops_describe(loop, loops_step_in_view(viewer), document);
    else
        describe_size(viewer->trace, document);
    if (cursor && viewer_node(viewer, cursor)->kind == NODE_PROCESS)
        rank_lines_describe(&viewer->ranks, viewer_node(viewer, cursor)->process,
                            viewer_node(viewer, cursor)->label, document);
    if (rank_lines_are_due(viewer))
        document_add(document, "ranks", "are being put in order of lateness, which can take a few seconds");
    describe_notices(viewer->trace, true, document);
    describe_calls_in_progress(viewer, document);
    if (finding) {
        if (viewer->layout.pane.height > MIN_LINES_FOR_GAP)
            document_gap(document);
        advice_describe(viewer, finding, false, document);
    }
    describe_notices(viewer->trace, false, document);
    if (finding)
        return;
    if (!loop)
        describe_counts(viewer, document);
    if (process && (process->command || process->name))
        document_add(document, "program", "%.400s%s%s", process->command ? process->command : process->name,
                     process->host ? " on " : "", process->host ? process->host : "");
    if (viewer->shows_hints && trace_extent(viewer->trace, 0).count && !trace_is_live(viewer->trace))
        document_add(document, "next", "Arrows select an event to explain. Shift-Tab lists the findings.")
            ->style = INK(COLOUR_DIM);
}
