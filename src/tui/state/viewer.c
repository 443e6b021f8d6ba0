#include "tui/state/viewer.h"

#include "tui/state/layout.h"
#include "tui/state/navigate.h"
#include "tui/state/selection.h"

/* Of the calls that never returned, the one that waited longest. */
static bool find_blocked_call(struct trace *trace, struct event *out)
{
    out->id = 0;
    for (int32_t track = 1; track <= trace_track_count(trace); track++) {
        struct filter calls = {.categories = CATEGORIES_CALL, .track = track};
        struct event last;
        if (events_previous(trace, &calls, INT64_MAX, INT64_MAX, &last) && last.unfinished &&
            (!out->id || last.start_ns < out->start_ns))
            *out = last;
    }
    return out->id != 0;
}

static void show_blocked_call(struct viewer *viewer)
{
    struct event blocked;
    if (find_blocked_call(viewer->trace, &blocked))
        selection_show(viewer, &blocked);
}

/* The cursor starts on the first thread that has calls. */
static void start_cursor(struct viewer *viewer)
{
    vec_each (node, &viewer->tree.nodes)
        if (node->kind == NODE_TRACK && trace_track(viewer->trace, node->track)->kind == TRACK_CALLS) {
            viewer->place.node = node->key;
            return;
        }
}

struct viewer *viewer_open(struct trace *trace, const char *title, const char *command, int width, int height,
                           struct look look)
{
    struct viewer *viewer = xcalloc(1, sizeof *viewer);
    *viewer = (struct viewer){.trace = trace,
                              .explainer = explainer_open(trace),
                              .title = xstrdup(title),
                              .command = xstrdup(command),
                              .width = width,
                              .height = height,
                              .look = look,
                              .revision = 1,
                              .place = {.window.cell_ns = 1, .cursor_ns = UNKNOWN},
                              .following = trace_is_live(trace)};
    tree_build(&viewer->tree, trace, false);
    rows_make_room(&viewer->tree, trace, layout_row_room(viewer));
    start_cursor(viewer);
    viewer_settle(viewer);
    navigate_first_frame(viewer);
    if (!viewer->following)
        show_blocked_call(viewer);
    viewer_settle(viewer);
    return viewer;
}

/* Drops what was worked out from the trace's events. */
static void forget(struct viewer *viewer)
{
    map_free(&viewer->blocked);
    map_free(&viewer->projections);
    vec_free(&viewer->overview);
    utilisation_free(&viewer->utilisation);
    dense_ranges_forget(&viewer->dense);
    viewer->axis.width = 0;
    viewer->revision++;
    viewer_set_topic(viewer, viewer->pane.topic);
}

void viewer_close(struct viewer *viewer)
{
    forget(viewer);
    search_free(&viewer->search);
    critical_path_clear(viewer);
    links_free(&viewer->links);
    display_names_free(&viewer->display_names);
    axis_free(&viewer->axis);
    tree_free(&viewer->tree);
    vec_each (state, &viewer->view_states) {
        if (state->release)
            state->release(state->own);
        free(state->own);
    }
    vec_free(&viewer->view_states);
    document_free(&viewer->page.document);
    vec_free(&viewer->rows.list);
    vec_free(&viewer->history);
    vec_free(&viewer->bookmarks);
    buffer_free(&viewer->prompt.text);
    buffer_free(&viewer->message);
    buffer_free(&viewer->clipboard);
    buffer_free(&viewer->exit_message);
    explainer_close(viewer->explainer);
    free(viewer->title);
    free(viewer->command);
    free(viewer);
}

void viewer_settle(struct viewer *viewer)
{
    layout_update(viewer);
    int width = viewer->layout.timeline.width;
    struct window *window = &viewer->place.window;
    if (viewer->axis.width != width || !axis_same_window(*window, viewer->axis.window)) {
        *window = axis_legal(*window, width);
        axis_build(&viewer->axis, viewer->trace, *window, width);
    }
}

void viewer_resize(struct viewer *viewer, int width, int height)
{
    int columns = viewer->layout.timeline.width;
    bool is_automatic = axis_same_window(viewer->place.window, viewer->automatic);
    viewer->width = width;
    viewer->height = height;
    layout_scroll_to_cursor(viewer);
    if (is_automatic)
        navigate_first_frame(viewer);
    else if (viewer->layout.timeline.width != columns)
        viewer->place.window.cell_ns = viewer->place.window.cell_ns * columns / viewer->layout.timeline.width;
    viewer_settle(viewer);
}

bool viewer_refresh(struct viewer *viewer)
{
    if (!viewer->following)
        return false;
    bool had_gpu_work = trace_gpu_extent(viewer->trace).count > 0;
    bool has_grown = trace_refresh(viewer->trace);
    viewer->following = trace_is_live(viewer->trace);
    if (!has_grown && viewer->following)
        return false;
    explainer_refresh(viewer->explainer);
    forget(viewer);
    critical_path_clear(viewer);
    tree_build(&viewer->tree, viewer->trace, viewer->all_calls);
    if (!had_gpu_work && trace_gpu_extent(viewer->trace).count > 0)
        rows_make_room(&viewer->tree, viewer->trace, layout_row_room(viewer));
    if (!*viewer->place.node.text)
        start_cursor(viewer);
    search_refresh(viewer);
    selection_refresh(viewer);
    viewer_settle(viewer);
    navigate_to_newest(viewer);
    if (!viewer->following) {
        show_blocked_call(viewer);
        viewer_say(viewer, "The recording has ended.");
    }
    viewer_settle(viewer);
    return true;
}

void viewer_set_topic(struct viewer *viewer, enum topic topic)
{
    document_free(&viewer->pane.main);
    document_free(&viewer->pane.details);
    viewer->pane = (struct pane){.topic = topic};
}

void viewer_say(struct viewer *viewer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_clear(&viewer->message);
    buffer_vprintf(&viewer->message, format, arguments);
    va_end(arguments);
}

void viewer_work(struct viewer *viewer)
{
    if (viewer->dense.jobs.count)
        dense_ranges_work(viewer);
    else
        utilisation_work(&viewer->utilisation, viewer->trace);
}
