#include "tui/painters/overview.h"

#include "tui/timeline/bars.h"
#include "tui/timeline/utilisation.h"

static void build_axis(struct viewer *viewer, struct axis *axis)
{
    struct extent all = trace_extent(viewer->trace, 0);
    int width = viewer->layout.timeline.width;
    axis_build(axis, viewer->trace, axis_fit(viewer->trace, false, width, all.start_ns, all.end_ns), width);
}

int64_t overview_time(struct viewer *viewer, int column)
{
    struct axis axis = {0};
    build_axis(viewer, &axis);
    int64_t ns = axis_time(&axis, column) + axis.window.cell_ns / 2;
    axis_free(&axis);
    return ns;
}

/* A trace without GPU work shows its calls, and one without those its operators or ranges. */
static struct cell *count_cells(struct viewer *viewer, const struct axis *axis)
{
    static const int64_t preferred[] = {TRACK_STREAM, TRACK_CALLS, TRACK_OPERATORS, TRACK_RANGES};
    struct cell *cells = xcalloc((size_t)axis->width, sizeof *cells);
    track_list tracks = {0};
    for (size_t i = 0; i < COUNT_OF(preferred) && !tracks.count; i++)
        for (int32_t track = 1; track <= trace_track_count(viewer->trace); track++)
            if (trace_track(viewer->trace, track)->kind == preferred[i] &&
                trace_extent(viewer->trace, track).count)
                vec_push(&tracks, track);
    if (viewer->overview.count != (size_t)axis->width)
        utilisation_sum(viewer->trace, axis, &tracks, &viewer->overview);
    utilisation_cells(&viewer->utilisation, viewer->trace, axis, &tracks, &viewer->overview, cells);
    vec_free(&tracks);
    return cells;
}

void overview_draw(struct viewer *viewer, struct canvas *canvas)
{
    int x = viewer->layout.timeline.x, y = viewer->layout.overview_y;
    struct axis axis = {0};
    build_axis(viewer, &axis);
    struct cell *cells = count_cells(viewer, &axis);
    int first = CLAMP(axis_column(&axis, viewer->axis.window.start_ns), 0, axis.width - 1);
    int last = CLAMP(axis_column(&axis, viewer->axis.end_ns - 1), 0, axis.width - 1);
    canvas_text_right(canvas, x - 2, y, x - 2, INK(COLOUR_FAINT), "whole trace");
    for (int column = 0; column < axis.width; column++) {
        const struct cell *cell = &cells[column];
        bool is_inside = column >= first && column <= last;
        if (cell->categories)
            canvas_put(canvas, x + column, y,
                       canvas_rising_block(canvas, bars_busy_eighths(cell, axis.window.cell_ns)),
                       INK(is_inside ? COLOUR_ACCENT : COLOUR_FAINT));
        else
            canvas_put(canvas, x + column, y, is_inside ? ' ' : U'·', INK(COLOUR_FAINT));
    }
    canvas_tint(canvas, (struct box){x + first, y, last - first + 1, 1}, COLOUR_BAND);
    canvas_put(canvas, x + first - 1, y, '[', BOLD_INK(COLOUR_ACCENT));
    canvas_put(canvas, x + last + 1, y, ']', BOLD_INK(COLOUR_ACCENT));
    for (size_t i = 0; i < viewer->bookmarks.count; i++) {
        int column = CLAMP(axis_column(&axis, viewer->bookmarks.items[i].cursor_ns), 0, axis.width - 1);
        canvas_put(canvas, x + column, y, i < 9 ? '1' + (uint32_t)i : '*', BOLD_INK(COLOUR_LINK));
    }
    free(cells);
    axis_free(&axis);
}
