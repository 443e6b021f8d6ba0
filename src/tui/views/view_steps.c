/* The job's steps in order, each with a bar of where its time went. */
#include "base/text.h"
#include "tui/views/keymap.h"
#include "tui/views/pane.h"
#include "tui/widgets/list.h"

#include <math.h>

enum {
    LIST_Y = 2,
    BAR_X = 28,
    PANE_LINES = 5,
    MEDIANS_PER_BAR = 2 /* a longer step would leave the steady ones no room */
};

static const struct loop *loop_of(const struct viewer *viewer)
{
    return viewer->loops.is_complete ? loops_shown(viewer) : NULL;
}

static struct list *list_of(struct viewer *viewer)
{
    struct list *list = view_state(viewer)->own;
    int lines = viewer->layout.body.height - viewer->added_lines - 1;
    list->count = loop_of(viewer) ? (int)loop_of(viewer)->steps.count : 0;
    list->y = LIST_Y;
    list->height = MIN(lines > 2 * PANE_LINES ? lines - PANE_LINES - 1 : MAX(lines, 1), list->count);
    list_scroll(list);
    return list;
}

/* It opens on the step that the timeline shows. */
static bool open_list(struct viewer *viewer)
{
    if (!loops_complete(viewer, viewer->progress))
        return false;
    const struct step *step = loops_step_in_view(viewer);
    struct list *list = list_of(viewer);
    if (step) {
        list->index = (int)(step - loop_of(viewer)->steps.items);
        list->top = MAX(list->index - list->height / 2, 0);
    }
    return true;
}

static void draw_bar(const struct step *step, double ns_per_column, struct canvas *canvas, struct box box,
                     struct style line)
{
    static const uint32_t patterns[GPU_STATE_COUNT] = {U'█', U'▞', U'◆', U'·'};
    const enum colour colours[GPU_STATE_COUNT] = {theme_category(CATEGORY_KERNEL, false),
                                                  COLOUR_COMMUNICATION,
                                                  theme_category(CATEGORY_UPLOAD, false), COLOUR_DIM};
    int64_t so_far_ns = 0;
    for (int state = 0, from = 0; state < GPU_STATE_COUNT; state++) {
        so_far_ns += step->time_ns[state];
        int to = (int)lround(fmin((double)so_far_ns / ns_per_column, box.width));
        line.ink = colours[state];
        canvas_fill(canvas, box.x + from, box.y, to - from,
                    canvas->look.colour && state != GPU_IDLE ? U'▆' : patterns[state], line);
        from = to;
    }
    if ((double)so_far_ns / ns_per_column > box.width + 0.5)
        canvas_put(canvas, box.x + box.width, box.y, U'▶', line);
}

static void draw_row(struct viewer *viewer, struct canvas *canvas, int index, int y)
{
    const struct loop *loop = loop_of(viewer);
    const struct step *step = &loop->steps.items[index];
    struct style style = list_begin_line(canvas, y, index == list_of(viewer)->index, false), phase = style;
    int width = CLAMP((viewer->width - BAR_X) / 2, 1, 60);
    if (step->phase == STEP_OUTLIER)
        phase.ink = COLOUR_WARNING;
    canvas_text_right(canvas, 8, y, 7, style, loop->sampled ? "?" : units_count(index + 1).text);
    canvas_text_right(canvas, 18, y, 9, style, units_duration_precise(step_duration_ns(step)).text);
    canvas_text(canvas, 20, y, 7, phase, step->phase == STEP_STEADY ? "" : loops_phase_name(step->phase));
    draw_bar(step, MEDIANS_PER_BAR * (double)step_duration_ns(loop->median) / width, canvas,
             (struct box){BAR_X, y, width, 1}, style);
    list_draw_note(canvas, BAR_X + width + 2, y, style, step->why ? step->why : "");
}

static void describe(struct viewer *viewer, struct document *document)
{
    const struct loop *loop = loop_of(viewer);
    if (!loop) {
        document_add(document, NULL, "%s",
                     viewer->loops.is_complete ? "This trace has no loop, and so no steps." : "");
        return;
    }
    loops_describe(loop, &loop->steps.items[list_of(viewer)->index], document);
    if (loop->nesting)
        document_add(document, "loops", "%s", loop->nesting);
}

static void draw(struct viewer *viewer, struct canvas *canvas)
{
    static const char *const hints[] = {
        "↑↓",  "select",    "Enter", "show on the timeline", "o O", "next, previous outlier",
        "Tab", "next view", NULL};
    const struct list *list = list_of(viewer);
    int y = LIST_Y;
    viewer->hints = hints;
    if (list->count) {
        canvas_text(canvas, 4, 1, viewer->width, INK(COLOUR_DIM),
                    "step  duration          computing, communicating, copying and idle");
        for (int i = list->top; i < list->top + list->height; i++)
            draw_row(viewer, canvas, i, y++);
        list_draw_rule(list, canvas, y++);
    }
    pane_draw_below(viewer, canvas, y, describe);
}

static void show_step(struct viewer *viewer)
{
    if (!viewer->loops.is_complete)
        view_switch(viewer, viewer->view);
    else if (list_of(viewer)->count)
        loops_show_step(viewer, &loop_of(viewer)->steps.items[list_of(viewer)->index]);
}

static void next_outlier(struct viewer *viewer, int direction)
{
    struct list *list = list_of(viewer);
    for (int index = list->index + direction; index >= 0 && index < list->count; index += direction)
        if (loop_of(viewer)->steps.items[index].phase == STEP_OUTLIER) {
            list->index = index;
            return;
        }
    viewer_say(viewer, "No %s outlier.", direction > 0 ? "later" : "earlier");
}

static void take_input(struct viewer *viewer, struct input input)
{
    if (list_input(list_of(viewer), input))
        show_step(viewer);
}

static const struct binding BINDINGS[] = {{.help = "List of steps"},
                                          {{INPUT_ENTER}, "show the step", .run = show_step},
                                          {{'o'}, "next outlier", FORWARDS(next_outlier)},
                                          {{'O'}, "previous outlier", BACKWARDS(next_outlier)},
                                          {.help = NULL}};

const struct view view_steps = {
    "steps", BINDINGS, draw, open_list, take_input, describe, .state_size = sizeof(struct list)};
