/* One line above a run's rows that marks where its largest differences from the other run lie. */
#include "base/text.h"
#include "tui/painters/painters.h"
#include "tui/state/comparison.h"
#include "tui/state/stretches.h"

#include <string.h>

enum {
    MOST_MARKED = 6, /* more would fill the line, as would those with */
    LEAST_PART = 10, /* less than one part in this many of the largest */
    NAME_COLUMNS = 40
};

/* Where gaps are too short to see, the time is not marked: it is spread all over. */
static void light_gaps(struct viewer *viewer, int32_t process, bool *lit)
{
    const struct axis *axis = &viewer->axis;
    int gpu = stretches_gpu_in(viewer, process);
    struct interval gap = {.end_ns = axis->window.start_ns};
    while (gpu >= 0 && gap.end_ns < axis->end_ns &&
           stretches_next(viewer, gpu, 0, gap.end_ns, axis->end_ns, &gap)) {
        struct columns columns = axis_columns(axis, gap.start_ns, gap.end_ns);
        for (int column = columns.first; column <= columns.last; column++)
            lit[column] = true;
    }
}

static struct columns aligned_step(const struct viewer *viewer, const struct loop *loop)
{
    const struct second_run *run = &viewer_leader(viewer)->second;
    size_t index = steps_index_at(loop, run->meetings.items[run->meeting].start_ns[viewer->side]);
    const struct step *step = &loop->steps.items[MIN(index, loop->steps.count - 1)];
    return axis_columns(&viewer->axis, step->start_ns, step->end_ns);
}

/* Takes the free ones of the lit columns, and names the longest run of them. */
static void mark(const struct run_change *difference, const bool *lit, struct canvas *canvas, struct box line)
{
    struct style style = INK(COLOUR_FIRST_TREND + difference->trend);
    struct box longest = {0};
    for (int column = 0, run = 0; column < line.width; column++) {
        const struct glyph *glyph = canvas_at(canvas, line.x + column, line.y);
        run = lit[column] && glyph && !glyph->style.ink ? run + 1 : 0;
        if (run)
            canvas_text(canvas, line.x + column, line.y, 1, style, trend_sign(difference->trend));
        if (run > longest.width)
            longest = (struct box){line.x + column + 1 - run, line.y, run, 1};
    }
    struct quantity amount = run_changes_amount(difference);
    struct buffer name = {0};
    int room = MIN(longest.width - text_width(amount.text) - 5, NAME_COLUMNS);
    if (room >= MIN(text_width(difference->name), NAME_COLUMNS / 4)) {
        text_fit(&name, difference->name, room, false);
        buffer_puts(&name, " ");
    }
    if (room >= -1)
        canvas_printf(canvas, longest.x + 1, line.y, longest.width - 1, style, " %s%s ", buffer_text(&name),
                      amount.text);
    buffer_free(&name);
}

/* A difference is marked in the run that has more of it, and in the step at which they are aligned. */
void marks_line_draw(struct viewer *viewer, struct canvas *canvas)
{
    const struct run_changes *differences = &viewer_leader(viewer)->second.differences;
    const struct loop *loop = comparison_loop(viewer);
    struct box line = {viewer->layout.timeline.x, viewer->layout.marks_y, viewer->axis.width, 1};
    bool *lit = xcalloc((size_t)line.width, sizeof *lit),
         *names = xcalloc((size_t)trace_name_count(viewer->trace) + 1, sizeof *names);
    struct filter filter = axis_filter(&viewer->axis, 0, 0);
    bool is_at_one = differences->visited && viewer_has_selection(viewer_leader(viewer));
    struct columns step = loop && !is_at_one ? aligned_step(viewer, loop) : (struct columns){0, line.width};
    filter.by_lane = false;
    filter.process = loop ? loop->process : 0;
    filter.names = names;
    canvas_text_right(canvas, line.x - 2, line.y, line.x - 2, INK(COLOUR_FAINT), "differs");
    for (size_t i = 0; i < differences->list.count && (is_at_one || i < MOST_MARKED); i++) {
        const struct run_change *difference = &differences->list.items[i];
        int32_t name = difference->names[viewer->side];
        if (run_changes_larger_side(difference) != viewer->side ||
            (is_at_one ? i + 1 != differences->visited
                       : difference->size_ns < differences->list.items->size_ns / LEAST_PART))
            continue;
        memset(lit, 0, (size_t)line.width * sizeof *lit);
        filter.categories = difference->categories;
        names[name] = true;
        if (name)
            axis_light_matches(&viewer->axis, viewer->trace, filter, lit);
        else
            light_gaps(viewer, filter.process, lit);
        names[name] = false;
        for (int column = 0; column < line.width; column++)
            lit[column] &= column >= step.first && column <= step.last;
        mark(difference, lit, canvas, line);
    }
    free(lit);
    free(names);
}
