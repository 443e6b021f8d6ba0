#include "tui/state/viewer.h"

#include "tui/state/background.h"
#include "tui/state/layout.h"
#include "tui/state/navigate.h"
#include "tui/state/selection.h"

static void find_open_calls(struct viewer *viewer)
{
    /* An unfinished event reads as ending with the trace. */
    int64_t end_ns = trace_extent(viewer->trace, 0).end_ns;
    struct filter last = {
        .categories = CATEGORIES_CALL, .by_time = true, .from_ns = end_ns - 1, .to_ns = end_ns + 1};
    struct event call = {.start_ns = INT64_MIN}, later;
    viewer->open_calls.count = 0;
    while (events_next(viewer->trace, &last, call.start_ns, call.id, &call))
        if (call.unfinished &&
            !events_next(viewer->trace, &(struct filter){CATEGORIES_CALL, .track = call.track}, call.start_ns,
                         call.id, &later))
            vec_push(&viewer->open_calls, call);
}

static void show_blocked_call(struct viewer *viewer)
{
    if (viewer->open_calls.count)
        selection_show(viewer, viewer->open_calls.items);
}

struct viewer *viewer_open(struct trace *trace, const char *title, const char *files, int width, int height,
                           struct look look)
{
    struct viewer *viewer = xcalloc(1, sizeof *viewer);
    *viewer = (struct viewer){.trace = trace,
                              .explainer = explainer_open(trace),
                              .title = title,
                              .files = files,
                              .width = width,
                              .height = height,
                              .look = look,
                              .revision = 1,
                              .stacks.places.trace = trace,
                              .events_per_frame = INT64_MAX,
                              .place = {.window.cell_ns = 1, .cursor_ns = UNKNOWN},
                              .following = trace_is_live(trace)};
    tree_build(&viewer->tree, trace, false);
    find_open_calls(viewer);
    selection_enter_process(viewer, 0);
    if (!viewer->following) {
        loops_glance(viewer);
        rank_lines_glance(viewer);
    }
    layout_make_room(viewer);
    navigate_opening(viewer);
    if (!viewer->following)
        show_blocked_call(viewer);
    return viewer;
}

/* Drops what was worked out from the trace's events. */
static void forget(struct viewer *viewer)
{
    for (int cache = 0; cache < CACHE_COUNT; cache++)
        map_free(&viewer->caches[cache]);
    background_abandon(viewer);
    kept_rows_free(&viewer->kept_rows);
    steps_free(&viewer->loops.list);
    findings_free(&viewer->advice.findings);
    communication_forget(&viewer->communication);
    stacks_free(&viewer->stacks);
    rank_lines_free(&viewer->ranks);
    viewer->loops = (struct loops){0};
    viewer->advice = (struct advice){0};
    viewer->axis.width = 0;
    viewer->revision++;
    viewer_set_topic(viewer, viewer->pane.topic);
}

void viewer_close(struct viewer *viewer)
{
    second_run_close(viewer);
    forget(viewer);
    search_set(viewer, "");
    critical_path_clear(viewer);
    links_free(&viewer->links);
    axis_free(&viewer->axis);
    axis_free(&viewer->overview.axis);
    free(viewer->overview.cells);
    tree_free(&viewer->tree);
    vec_each (state, &viewer->view_states) {
        if (state->release)
            state->release(state->own);
        free(state->own);
    }
    vec_free(&viewer->view_states);
    document_free(&viewer->page.document);
    vec_free(&viewer->rows.list);
    vec_free(&viewer->open_calls);
    vec_free(&viewer->history);
    vec_free(&viewer->bookmarks);
    buffer_free(&viewer->prompt.text);
    buffer_free(&viewer->message);
    buffer_free(&viewer->clipboard);
    buffer_free(&viewer->exit_message);
    explainer_close(viewer->explainer);
    free(viewer);
}

void viewer_rebuild_tree(struct viewer *viewer)
{
    tree_build(&viewer->tree, viewer->trace, viewer->all_calls);
    map_free(&viewer->caches[CACHE_UTILISATION]); /* these go by the nodes' places */
    kept_rows_free(&viewer->kept_rows);
    viewer->overview.is_known = false;
}

void viewer_resize(struct viewer *viewer, int width, int height)
{
    int columns = viewer->layout.timeline.width;
    bool is_automatic = axis_same_window(viewer->place.window, viewer->automatic);
    viewer->width = width;
    viewer->height = height;
    layout_scroll_to_cursor(viewer);
    if (is_automatic)
        navigate_opening(viewer);
    else if (viewer->layout.timeline.width != columns)
        viewer->place.window.cell_ns = viewer->place.window.cell_ns * columns / viewer->layout.timeline.width;
    layout_update(viewer);
}

bool viewer_refresh(struct viewer *viewer)
{
    if (!viewer->following)
        return false;
    second_run_close(viewer);
    bool had_gpu_work = trace_gpu_extent(viewer->trace).count > 0;
    bool has_grown = trace_refresh(viewer->trace);
    viewer->following = trace_is_live(viewer->trace);
    if (!has_grown && viewer->following)
        return false;
    explainer_refresh(viewer->explainer);
    forget(viewer);
    find_open_calls(viewer);
    critical_path_clear(viewer);
    tree_build(&viewer->tree, viewer->trace, viewer->all_calls);
    if (!had_gpu_work && trace_gpu_extent(viewer->trace).count > 0)
        layout_make_room(viewer);
    if (!*viewer->place.node.text)
        selection_enter_process(viewer, 0);
    search_refresh(viewer);
    selection_refresh(viewer);
    layout_update(viewer);
    navigate_to_newest(viewer);
    if (!viewer->following) {
        loops_glance(viewer);
        rank_lines_glance(viewer);
        layout_update(viewer);
        show_blocked_call(viewer);
        viewer_say(viewer, "The recording has ended.");
    }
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
    buffer_clear(&viewer->message);
    buffer_print_arguments(&viewer->message, format);
}
