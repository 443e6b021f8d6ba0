/* Every event in order of time, or those that match the search. Its cursor is the selection, and it reads
 * only the events on the screen. */
#include "tui/state/selection.h"
#include "tui/timeline/ruler.h"
#include "tui/views/pane.h"
#include "tui/views/view.h"
#include "tui/widgets/cut_names.h"
#include "tui/widgets/list.h"

#include <inttypes.h>

enum {
    NAME_X = 28,
    MAX_NAME_WIDTH = 90,
    ID_WIDTH = 10,
    MIN_WIDTH_FOR_PLACE = 70,
    MIN_WIDTH_FOR_ID = 90
};

/* The view's only state: the line of the screen that the selection is on. */
static int *selected_line(struct viewer *viewer)
{
    return view_state(viewer)->own;
}

static int pane_height(const struct viewer *viewer)
{
    return viewer->height < 20 ? 0 : CLAMP(viewer->height / 4, 7, 14) + viewer->added_lines;
}

/* The lines for events, below the column titles. */
static struct box list_box(const struct viewer *viewer)
{
    int pane = pane_height(viewer);
    return (struct box){0, 2, viewer->width, MAX(viewer->layout.body.height - 1 - (pane ? pane + 1 : 0), 1)};
}

/* Moves `event` by up to `distance` events, and returns how far it got. */
static int walk(struct viewer *viewer, struct event *event, int distance)
{
    struct filter filter = search_filter(viewer);
    struct event next;
    int taken = 0;
    while (taken < abs(distance) && (distance > 0 ? events_next : events_previous)(
                                        viewer->trace, &filter, event->start_ns, event->id, &next)) {
        *event = next;
        taken++;
    }
    return taken;
}

static bool open_list(struct viewer *viewer)
{
    struct event event = {.start_ns = viewer->axis.window.start_ns};
    *selected_line(viewer) = list_box(viewer).height / 2;
    if (!viewer->place.selected.id && (walk(viewer, &event, 1) || walk(viewer, &event, -1)))
        selection_visit(viewer, &event);
    return true;
}

static void move(struct viewer *viewer, int distance)
{
    struct event event = viewer->place.selected;
    int taken = walk(viewer, &event, distance);
    *selected_line(viewer) += distance > 0 ? taken : -taken;
    if (taken)
        selection_visit(viewer, &event);
}

static void move_to_end(struct viewer *viewer, int direction)
{
    struct event event = {.start_ns = direction > 0 ? INT64_MAX : INT64_MIN};
    *selected_line(viewer) = direction > 0 ? list_box(viewer).height : 0;
    if (walk(viewer, &event, -direction))
        selection_visit(viewer, &event);
}

static void draw_line(struct viewer *viewer, struct canvas *canvas, int y, struct style style,
                      const char *const texts[5], size_t alike)
{
    int place_width = viewer->width >= MIN_WIDTH_FOR_PLACE ? CLAMP(viewer->width / 5, 18, 36) : 0;
    int id_width = viewer->width >= MIN_WIDTH_FOR_ID ? ID_WIDTH : 0;
    int place_x = MIN(viewer->width - 1 - id_width - place_width, NAME_X + MAX_NAME_WIDTH + 2);
    canvas_text_right(canvas, 14, y, 13, style, texts[0]);
    canvas_text_right(canvas, 24, y, 9, style, texts[1]);
    cut_names_draw(canvas, NAME_X, y, place_x - NAME_X - 1, style, texts[2], alike);
    if (place_width)
        canvas_text(canvas, place_x, y, place_width, style, texts[3]);
    if (id_width)
        canvas_text_right(canvas, place_x + place_width + id_width, y, id_width, style, texts[4]);
}

static void draw_event(struct viewer *viewer, struct canvas *canvas, int y, const struct event *event,
                       size_t alike)
{
    bool is_selected = event->id == viewer->place.selected.id;
    char *owner = tree_track_place(&viewer->tree, viewer->trace, event->track);
    struct quantity id = units_format("%" PRId64, event->id), start = ruler_time(event->start_ns, 1000),
                    duration = units_duration(event_duration_ns(event));
    const char *texts[] = {event->untimed ? "?" : start.text,
                           event->untimed      ? "?"
                           : event->unfinished ? "open"
                                               : duration.text,
                           trace_name(viewer->trace, event->name), owner, id.text};
    struct style style = list_begin_line(canvas, y, is_selected, event->category == CATEGORY_CALL_FAILED);
    draw_line(viewer, canvas, y, style, texts, alike);
    canvas_put(canvas, 26, y, event_is(event, CATEGORIES_OP) ? U'█' : U'•',
               (struct style){.ink = viewer_colour(viewer, event), .paper = style.paper});
    free(owner);
}

static void draw(struct viewer *viewer, struct canvas *canvas)
{
    static const char *const hints[] = {"↑↓",  "select",    "Enter", "show on the timeline",
                                        "/",   "filter",    "i",     "details",
                                        "Tab", "next view", NULL};
    viewer->hints = hints;
    struct box box = list_box(viewer);
    struct event event = viewer->place.selected;
    int *line = selected_line(viewer), y = box.y, bottom = box.y + box.height;
    draw_line(viewer, canvas, 1, INK(COLOUR_DIM),
              (const char *[]){"start", "duration", "name", "where", "id"}, 0);
    if (!event.id) {
        event.start_ns = viewer->axis.window.start_ns;
        walk(viewer, &event, 1);
    }
    struct event last = event;
    int below = walk(viewer, &last, box.height - 1);
    *line = walk(viewer, &event, -CLAMP(*line, box.height - 1 - below, box.height - 1));
    VEC(struct event) shown = {0};
    for (bool more = event.id; more && (int)shown.count < box.height; more = walk(viewer, &event, 1))
        vec_push(&shown, event);
    vec_each (each, &shown) {
        size_t alike = 0;
        vec_each (other, &shown)
            alike = MAX(alike, cut_names_alike(trace_name(viewer->trace, each->name),
                                               trace_name(viewer->trace, other->name)));
        draw_event(viewer, canvas, y++, each, alike);
    }
    vec_free(&shown);
    if (pane_height(viewer)) {
        canvas_fill(canvas, 0, bottom, viewer->width, U'─', INK(COLOUR_FAINT));
        pane_draw(viewer, canvas,
                  (struct box){1, bottom + 1, MAX(viewer->width - 2, 1), pane_height(viewer)});
    }
}

static void show_on_timeline(struct viewer *viewer)
{
    if (viewer->place.selected.id)
        selection_show(viewer, &viewer->place.selected);
}

static void take_input(struct viewer *viewer, struct input input)
{
    struct box box = list_box(viewer);
    bool is_click = input.key == INPUT_PRESS && input.y >= box.y && input.y < box.y + box.height;
    int distance = is_click ? input.y - box.y - *selected_line(viewer) : list_distance(input.key, box.height);
    if (input.key == INPUT_HOME || input.key == INPUT_END)
        move_to_end(viewer, distance > 0 ? 1 : -1);
    else if (distance)
        move(viewer, distance);
    else if (is_click)
        show_on_timeline(viewer);
}

static const struct binding BINDINGS[] = {
    {.help = "Event list"},
    {{INPUT_ENTER, 'f'}, "show on the timeline", .run = show_on_timeline},
    {.help = NULL}};

const struct view view_events = {
    "events", BINDINGS, draw, open_list, take_input, .shows_events = true, .state_size = sizeof(int)};
