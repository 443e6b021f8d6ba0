/* What cost the most time, worst first, with the evidence and the remedy for the one under the cursor. */
#include "base/text.h"
#include "explain/findings/findings.h"
#include "tui/state/navigate.h"
#include "tui/state/selection.h"
#include "tui/views/pane.h"
#include "tui/views/view.h"
#include "tui/widgets/list.h"

#include <string.h>

enum {
    LIST_Y = 2
};

struct state {
    struct findings findings;
    int revision; /* the viewer's when they were found, or 0 */
    struct list list;
};

static void release(void *own)
{
    findings_free(&((struct state *)own)->findings);
}

static struct state *state_of(struct viewer *viewer)
{
    struct state *state = view_state(viewer)->own;
    state->list.count = (int)state->findings.list.count;
    state->list.y = LIST_Y;
    state->list.height = MIN(MAX(viewer->layout.body.height / 2 - 1, 1), state->list.count);
    list_scroll(&state->list);
    return state;
}

static bool open_list(struct viewer *viewer)
{
    struct state *state = state_of(viewer);
    if (state->revision != viewer->revision) {
        findings_free(&state->findings);
        state->revision =
            findings_of(viewer->explainer, viewer->progress, &state->findings) ? viewer->revision : 0;
    }
    return state->revision;
}

static void draw_row(const struct finding *finding, struct canvas *canvas, int y, bool on_cursor)
{
    struct style style = list_begin_line(canvas, y, on_cursor, finding->error);
    canvas_text_right(canvas, 11, y, 10, style,
                      finding->error ? "error" : units_duration(finding->lost_ns).text);
    canvas_text_right(canvas, 20, y, 8, style, units_count(finding->count).text);
    const char *hedge = finding->inferred ? " (likely)" : "";
    int x = 22 + canvas_text(canvas, 22, y, canvas->width - 23 - text_width(hedge), style, finding->title);
    x += canvas_text(canvas, x, y, canvas->width - x - 1, style, hedge);
    char *note = finding->range ? xasprintf("in %s", finding->range) : xstrdup("");
    list_draw_note(canvas, x + 2, y, style, note);
    free(note);
}

static void describe(struct viewer *viewer, struct document *document)
{
    const struct state *state = state_of(viewer);
    if (state->list.count) {
        const struct finding *finding = &state->findings.list.items[state->list.index];
        document_heading(document, "%s", finding->title);
        document_add(document, finding->inferred ? "likely" : "seen", "%s", finding->text)->label_style =
            INK(finding->inferred ? COLOUR_LIKELY : COLOUR_SEEN);
        if (finding->range)
            document_add(document, "in range", "%s", finding->range);
        if (finding->site)
            document_add(document, "called at", "%s", finding->site);
        if (finding->remedy)
            document_add(document, "remedy", "%s", finding->remedy)->label_style = INK(COLOUR_CUDA_SAYS);
        document_gap(document);
    }
    if (state->findings.summary)
        document_add(document, NULL, "%s", state->findings.summary)->style =
            state->list.count ? INK(COLOUR_DIM) : PLAIN;
}

static void draw(struct viewer *viewer, struct canvas *canvas)
{
    static const char *const hints[] = {"↑↓", "select", "Enter", "zoom to the example", "i", "read all",
                                        "y",  "copy",   "Tab",   "next view",           NULL};
    const struct state *state = state_of(viewer);
    const struct list *list = &state->list;
    int y = LIST_Y;
    viewer->hints = hints;
    if (list->count) {
        canvas_text(canvas, 2, 1, viewer->width, INK(COLOUR_DIM), "time lost    count  finding");
        for (int i = list->top; i < list->top + list->height; i++)
            draw_row(&state->findings.list.items[i], canvas, y++, i == list->index);
        canvas_fill(canvas, 0, y, viewer->width, U'─', INK(COLOUR_FAINT));
        canvas_printf(canvas, 1, y++, viewer->width, INK(COLOUR_DIM), " %d of %d ", list->index + 1,
                      list->count);
    }
    struct document document = {0};
    describe(viewer, &document);
    pane_draw_document(&document, canvas,
                       (struct box){1, y, MAX(viewer->width - 2, 1), viewer->layout.body.height + 1 - y},
                       &(int){0});
    document_free(&document);
}

/* When the process's earlier work on the same GPU ended; UNKNOWN if there was none. */
static int64_t earlier_work_end_ns(struct trace *trace, const struct event *op)
{
    const struct track *own = trace_track(trace, op->track);
    struct filter earlier = {.categories = CATEGORIES_OP,
                             .by_time = true,
                             .from_ns = trace_extent(trace, 0).start_ns,
                             .to_ns = op->start_ns};
    int64_t end_ns = UNKNOWN;
    for (earlier.track = 1; earlier.track <= trace_track_count(trace); earlier.track++) {
        const struct track *track = trace_track(trace, earlier.track);
        struct event last;
        if (track->process == own->process && track->device == own->device &&
            events_last_to_end(trace, &earlier, &last) && (end_ns == UNKNOWN || last.end_ns > end_ns))
            end_ns = last.end_ns;
    }
    return end_ns;
}

/* For an idle GPU the example is the call that ended the gap, so zoom out to the whole gap. */
static void show_gap_before(struct viewer *viewer, const struct event *call)
{
    struct filter work = events_work_of(viewer->trace, call);
    struct event op;
    work.untimed = false;
    if (!events_next(viewer->trace, &work, INT64_MIN, 0, &op))
        return;
    int64_t idle_from_ns = earlier_work_end_ns(viewer->trace, &op);
    if (idle_from_ns == UNKNOWN || idle_from_ns >= op.start_ns)
        return;
    navigate_show_with_context(viewer, MIN(idle_from_ns, call->start_ns), MAX(op.start_ns, call->end_ns));
    viewer_say(viewer, "The process left this GPU idle for %s before this call's work began.",
               units_duration(op.start_ns - idle_from_ns).text);
}

static void show_example(struct viewer *viewer)
{
    const struct state *state = state_of(viewer);
    if (!state->revision) {
        view_switch(viewer, viewer->view);
        return;
    }
    const struct finding *finding = state->list.count ? &state->findings.list.items[state->list.index] : NULL;
    struct event example;
    if (!finding || !events_get(viewer->trace, finding->example, &example))
        return;
    selection_show(viewer, &example);
    if (strcmp(finding->cause, "launch_bound") == 0 || strcmp(finding->cause, "idle_gap") == 0)
        show_gap_before(viewer, &example);
}

static void take_input(struct viewer *viewer, struct input input)
{
    if (list_input(&state_of(viewer)->list, input))
        show_example(viewer);
}

static const struct binding BINDINGS[] = {
    {.help = "Findings"}, {{INPUT_ENTER}, "zoom to the example", .run = show_example}, {.help = NULL}};

const struct view view_findings = {
    "findings",        BINDINGS, draw, open_list, take_input, describe, .state_size = sizeof(struct state),
    .release = release};
