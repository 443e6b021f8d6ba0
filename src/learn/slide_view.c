#include "learn/slide_view.h"

#include "tui/state/layout.h"
#include "tui/state/navigate.h"
#include "tui/state/selection.h"

void slide_view_unhide_rows(struct viewer *viewer)
{
    vec_each (node, &viewer->tree.nodes)
        node->hidden = false;
    layout_scroll_to_cursor(viewer);
    viewer_settle(viewer);
}

static void clear(struct viewer *viewer)
{
    view_switch(viewer, VIEW_TIMELINE);
    viewer->place.window.folded = false;
    search_set(viewer, "");
    critical_path_clear(viewer);
    measure_clear(viewer);
    selection_clear(viewer);
    vec_each (node, &viewer->tree.nodes)
        node->collapsed = node->pinned = false;
    slide_view_unhide_rows(viewer);
}

static void hide_empty_threads(struct tree *tree)
{
    vec_each (node, &tree->nodes) {
        if (node->kind != NODE_THREAD)
            continue;
        node->hidden = true;
        for (const struct node *below = node + 1; below < tree->nodes.items + node->end; below++)
            node->hidden &= below->hidden;
    }
}

static bool is_left_out(const struct slide_result *result, const struct track *track)
{
    vec_each (stream, &result->streams)
        if (strtoll(*stream, NULL, 10) == track->stream)
            return false;
    return result->streams.count && track->kind == TRACK_STREAM;
}

/* A neighbouring part of the program often reaches into the margins, so only `from_ns` to `to_ns` counts. */
static void hide_idle_rows(struct viewer *viewer, const struct slide_result *result, int64_t from_ns,
                           int64_t to_ns)
{
    const struct event *selected = &viewer->place.selected;
    vec_each (node, &viewer->tree.nodes) {
        struct filter filter = {.categories = CATEGORIES_LISTED,
                                .track = node->track,
                                .by_time = true,
                                .from_ns = from_ns,
                                .to_ns = to_ns};
        struct event event;
        if (node->kind == NODE_PROJECTION)
            node->hidden = true;
        else if (node->kind == NODE_TRACK && !(selected->id && selected->track == node->track))
            node->hidden = is_left_out(result, trace_track(viewer->trace, node->track)) ||
                           !events_next(viewer->trace, &filter, INT64_MIN, 0, &event);
    }
    hide_empty_threads(&viewer->tree);
    viewer->place.scroll = 0;
    layout_scroll_to_cursor(viewer);
}

static void press(struct viewer *viewer, const char *script)
{
    input_list keys = {0};
    struct error checked_on_reading;
    keys_parse(script, &keys, &checked_on_reading);
    vec_each (key, &keys)
        views_input(viewer, *key);
    vec_free(&keys);
    viewer->quit = false;
}

void slide_view_show(struct viewer *viewer, const struct slide *slide, const struct slide_result *result)
{
    struct event event;
    bool has_times =
        result->from_ns != UNKNOWN && result->to_ns != UNKNOWN && result->from_ns < result->to_ns;
    clear(viewer);
    navigate_first_frame(viewer);
    if (result->select != UNKNOWN && events_get(viewer->trace, result->select, &event))
        selection_show(viewer, &event);
    if (has_times)
        navigate_show_time(viewer, result->from_ns, result->to_ns);
    viewer_settle(viewer);
    hide_idle_rows(viewer, result, has_times ? result->from_ns : viewer->axis.window.start_ns,
                   has_times ? result->to_ns : viewer->axis.end_ns);
    if (slide->keys)
        press(viewer, slide->keys);
    viewer->history.count = 0;
    buffer_clear(&viewer->message);
    viewer_settle(viewer);
}
