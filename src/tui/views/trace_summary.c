#include "tui/views/trace_summary.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_NOTICES = 500
};

static void describe_size(const struct trace *trace, struct document *document)
{
    struct extent all = trace_extent(trace, 0);
    if (all.count)
        document_add(document, NULL, "%s event%s in %s", units_count(all.count).text, units_plural(all.count),
                     units_duration(all.end_ns - all.start_ns).text)
            ->style = BOLD;
    else
        document_heading(document, trace_is_live(trace) ? "Waiting for the first CUDA call"
                                                        : "This trace holds no timed events");
}

static void describe_counts(struct trace *trace, struct document *document)
{
    struct extent gpu = trace_gpu_extent(trace);
    int64_t streams = 0, threads = 0;
    for (int32_t track = 1; track <= trace_track_count(trace); track++) {
        bool is_used = trace_extent(trace, track).count > 0;
        streams += is_used && trace_track(trace, track)->kind == TRACK_STREAM;
        threads += is_used && trace_track(trace, track)->kind == TRACK_CALLS;
    }
    if (gpu.count)
        document_add(document, "GPU", "%s operation%s on %" PRId64 " stream%s, from %s to %s",
                     units_count(gpu.count).text, units_plural(gpu.count), streams, units_plural(streams),
                     units_time(gpu.start_ns).text, units_time(gpu.end_ns).text);
    if (threads)
        document_add(document, "host", "%" PRId64 " thread%s called CUDA", threads, units_plural(threads));
}

/* Every rank of a job tends to have the same trouble. */
static size_t count_alike(const struct notice *notices, size_t count, const char *text)
{
    size_t alike = 0;
    for (size_t i = 0; i < count; i++)
        alike += strcmp(notices[i].text, text) == 0;
    return alike;
}

size_t trace_summary_warning_count(const struct trace *trace)
{
    size_t count, distinct = 0;
    const struct notice *notices = trace_notices(trace, &count);
    for (size_t i = 0; i < MIN(count, MAX_NOTICES); i++)
        distinct += count_alike(notices, i, notices[i].text) == 0;
    return distinct;
}

static void describe_notices(const struct trace *trace, struct document *document)
{
    size_t count;
    const struct notice *notices = trace_notices(trace, &count);
    for (size_t i = 0; i < MIN(count, MAX_NOTICES); i++) {
        if (count_alike(notices, i, notices[i].text))
            continue;
        const struct process *process = trace_process(trace, notices[i].process);
        size_t alike = count_alike(notices, count, notices[i].text);
        struct buffer text = {0};
        if (alike > 1)
            buffer_printf(&text, "In %zu processes: ", alike);
        else if (process && process->pid != UNKNOWN && trace_process_count(trace) > 1)
            buffer_printf(&text, "In process %" PRId64 ": ", process->pid);
        struct paragraph *warning =
            document_add(document, "warning", "%s%s", buffer_text(&text), notices[i].text);
        warning->label_style = BOLD_INK(COLOUR_WARNING);
        warning->style = INK(COLOUR_WARNING);
        buffer_free(&text);
    }
}

static void describe_calls_in_progress(struct viewer *viewer, struct document *document)
{
    for (int32_t track = 1; track <= trace_track_count(viewer->trace); track++) {
        struct filter calls = {.categories = CATEGORIES_CALL, .track = track};
        struct event call;
        if (!events_previous(viewer->trace, &calls, INT64_MAX, INT64_MAX, &call) || !call.unfinished)
            continue;
        char *thread = tree_track_place(viewer->trace, trace_track(viewer->trace, track));
        document_add(document, "open", "%s entered %s at %s and has not returned", thread,
                     viewer_label(viewer, &call), units_time(call.start_ns).text);
        free(thread);
    }
}

void trace_summary_describe(struct viewer *viewer, struct document *document)
{
    const struct row *cursor = viewer_cursor(viewer);
    const struct process *process =
        trace_process(viewer->trace, cursor ? viewer_node(viewer, cursor)->process : 1);
    describe_size(viewer->trace, document);
    describe_notices(viewer->trace, document);
    describe_calls_in_progress(viewer, document);
    describe_counts(viewer->trace, document);
    if (process && (process->command || process->name))
        document_add(document, "program", "%.400s%s%s", process->command ? process->command : process->name,
                     process->host ? " on " : "", process->host ? process->host : "");
    if (viewer->shows_hints && trace_extent(viewer->trace, 0).count && !trace_is_live(viewer->trace))
        document_add(document, "next", "Arrows select an event to explain. Shift-Tab lists the findings.")
            ->style = INK(COLOUR_DIM);
}
