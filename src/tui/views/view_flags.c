#include "tui/views/view_flags.h"

#include "base/text.h"
#include "tui/state/layout.h"
#include "tui/state/navigate.h"
#include "tui/state/selection.h"

#include <inttypes.h>
#include <string.h>

static const char *const TOPICS[] = {
    [TOPIC_SELECTION] = "selection", [TOPIC_MEASURE] = "measure", [TOPIC_PATH] = "path"};

static bool parse_topic(const struct view_flags *start, enum topic *topic)
{
    const bool is_given[] = {
        [TOPIC_SELECTION] = true, [TOPIC_MEASURE] = start->measure, [TOPIC_PATH] = start->critical_path};
    for (*topic = 0; *topic < COUNT_OF(TOPICS); (*topic)++)
        if (strcmp(start->pane, TOPICS[*topic]) == 0)
            return is_given[*topic];
    return false;
}

/* Of a range it sets only the id. */
static bool parse_scope(const char *text, struct critical_scope *scope)
{
    *scope = (struct critical_scope){0};
    if (units_parse_integer(text, &scope->range.id))
        return scope->range.id > 0;
    return strcmp(text, "trace") == 0 ||
           (axis_parse_times(text, &scope->start_ns, &scope->end_ns) && scope->start_ns < scope->end_ns);
}

bool view_flags_check(const struct view_flags *start, struct error *error)
{
    const char *const stretches[] = {start->window, start->measure};
    int64_t start_ns, end_ns;
    int view, variant;
    for (size_t i = 0; i < COUNT_OF(stretches); i++)
        if (stretches[i] && (!axis_parse_times(stretches[i], &start_ns, &end_ns) || start_ns == end_ns))
            return error_set(
                error, "--%s takes two times with their units, the earlier first, as in 1ms..2.5ms, not '%s'",
                i ? "measure" : "window", stretches[i]);
    struct critical_scope scope;
    enum topic topic;
    if (start->critical_path && !parse_scope(start->critical_path, &scope))
        return error_set(error,
                         "--critical-path takes trace, a range's id or two times, as in 1ms..2.5ms, not '%s'",
                         start->critical_path);
    if (start->pane && !parse_topic(start, &topic))
        return error_set(
            error, "--pane takes selection, measure with --measure, or path with --critical-path, not '%s'",
            start->pane);
    return !start->view || view_find(start->view, &view, &variant, error);
}

static bool fail_on_row(const char *key, struct error *error)
{
    return error_set(error, "this trace has no row '%s'; Y in the viewer gives the flags for a view", key);
}

/* Sets exactly the listed nodes' flag. */
static bool apply_list(struct tree *tree, const char *list, bool pins, struct error *error)
{
    vec_each (node, &tree->nodes)
        *(pins ? &node->pinned : &node->collapsed) = false;
    char *copy = xstrdup(strcmp(list, "none") == 0 ? "" : list), *rest = NULL;
    bool is_valid = true;
    for (char *key = strtok_r(copy, ",", &rest); key && is_valid; key = strtok_r(NULL, ",", &rest)) {
        int index = tree_find(tree, key);
        is_valid = index >= 0 || fail_on_row(key, error);
        if (index >= 0)
            *(pins ? &tree->nodes.items[index].pinned : &tree->nodes.items[index].collapsed) = true;
    }
    free(copy);
    return is_valid;
}

/* "t3", or "t3:1" for its second lane. */
static bool apply_row(struct viewer *viewer, const char *row, struct error *error)
{
    char *key = xstrndup(row, strcspn(row, ":"));
    int index = tree_find(&viewer->tree, key);
    int64_t lane = 0;
    bool is_valid = index >= 0 && (!row[strlen(key)] || units_parse_integer(row + strlen(key) + 1, &lane));
    free(key);
    if (!is_valid)
        return fail_on_row(row, error);
    viewer->place.node = viewer->tree.nodes.items[index].key;
    viewer->place.lane = (int)CLAMP(lane, LANE_UNTIMED, MAX_LANES);
    return true;
}

static bool apply_selection(struct viewer *viewer, const struct view_flags *start, struct error *error)
{
    struct event event;
    if (!start->select && start->window)
        selection_clear(viewer);
    if (!start->select)
        return true;
    if (!events_get(viewer->trace, start->select, &event))
        return error_set(error,
                         "this trace has no event with the id %" PRId64
                         "; cutline explain --calls and --ops list ids",
                         start->select);
    selection_show(viewer, &event);
    viewer->history.count = 0;
    return true;
}

static void apply_window(struct viewer *viewer, const struct view_flags *start)
{
    int64_t start_ns, end_ns;
    if (start->window && axis_parse_times(start->window, &start_ns, &end_ns)) {
        int64_t cell_ns =
            (MIN(end_ns, TIME_LIMIT_NS) - MIN(start_ns, TIME_LIMIT_NS) - 1) / viewer->layout.timeline.width +
            1;
        viewer->place.window = (struct window){start_ns, cell_ns, start->fold};
        viewer->following = false;
    } else if (start->fold) {
        navigate_fold(viewer);
    }
}

static bool apply_path(struct viewer *viewer, const char *text, struct error *error)
{
    struct critical_scope scope;
    parse_scope(text, &scope);
    if (scope.range.id && (!events_get(viewer->trace, scope.range.id, &scope.range) ||
                           scope.range.category != CATEGORY_RANGE || scope.range.untimed))
        return error_set(
            error, "this trace has no range with the id %s; select one in the viewer and press c", text);
    critical_path_show(viewer, scope);
    return true;
}

bool view_flags_apply(struct viewer *viewer, const struct view_flags *start, struct error *error)
{
    int64_t start_ns, end_ns;
    int variant;
    if (start->all_calls)
        selection_toggle_bookkeeping(viewer);
    layout_update(viewer);
    if (!apply_selection(viewer, start, error) ||
        (start->collapse && !apply_list(&viewer->tree, start->collapse, false, error)) ||
        (start->pin && !apply_list(&viewer->tree, start->pin, true, error)) ||
        (start->row && !apply_row(viewer, start->row, error)))
        return false;
    apply_window(viewer, start);
    if (start->row || start->scroll)
        viewer->place.scroll = (int)CLAMP(start->scroll, 0, INT32_MAX);
    if (start->measure && axis_parse_times(start->measure, &start_ns, &end_ns)) {
        viewer->measure.state = MEASURE_FIXED;
        measure_set(viewer, MIN(start_ns, TIME_LIMIT_NS), MIN(end_ns, TIME_LIMIT_NS));
    }
    layout_update(viewer);
    if (start->critical_path && !apply_path(viewer, start->critical_path, error))
        return false;
    enum topic topic;
    if (start->pane && parse_topic(start, &topic) && (topic != TOPIC_PATH || viewer->critical.shown))
        viewer_set_topic(viewer, topic);
    if (start->search)
        search_set(viewer, start->search);
    if (start->view && view_find(start->view, &viewer->view, &variant, error)) {
        view_state(viewer)->variant = variant;
        view_switch(viewer, viewer->view);
    }
    buffer_clear(&viewer->message);
    return true;
}

static void append_list(const struct tree *tree, bool pins, struct buffer *out)
{
    const char *separator = pins ? " --pin " : " --collapse ";
    vec_each (node, &tree->nodes)
        if (pins ? node->pinned : node->collapsed) {
            buffer_printf(out, "%s%s", separator, node->key.text);
            separator = ",";
        }
    if (!pins && *separator != ',') /* or the viewer would make its own choice */
        buffer_puts(out, " --collapse none");
}

static void append_times(struct buffer *out, const char *flag, int64_t start_ns, int64_t end_ns)
{
    buffer_printf(out, " --%s=%" PRId64 "ns..%" PRId64 "ns", flag, start_ns, end_ns);
}

static void append_marks(const struct viewer *viewer, struct buffer *out)
{
    const struct critical_scope *scope = &viewer->critical.scope;
    bool measures = viewer->measure.end_ns > viewer->measure.start_ns;
    if (measures)
        append_times(out, "measure", viewer->measure.start_ns, viewer->measure.end_ns);
    if (scope->range.id)
        buffer_printf(out, " --critical-path %" PRId64, scope->range.id);
    else if (scope->end_ns > scope->start_ns)
        append_times(out, "critical-path", scope->start_ns, scope->end_ns);
    else if (viewer->critical.shown)
        buffer_puts(out, " --critical-path trace");
    if (measures || (viewer->critical.shown && viewer->pane.topic != TOPIC_MEASURE))
        buffer_printf(out, " --pane %s", TOPICS[viewer->pane.topic]);
    if (viewer->search.pattern) {
        buffer_puts(out, " --search=");
        text_shell_quote(out, viewer->search.pattern);
    }
}

static void append_command(struct viewer *viewer, struct buffer *out)
{
    const struct place *place = &viewer->place;
    const struct view *view = VIEWS[viewer->view];
    buffer_puts(out, viewer->command);
    append_times(out, "window", place->window.start_ns,
                 place->window.start_ns + place->window.cell_ns * viewer->axis.width);
    buffer_printf(out, "%s%s", place->window.folded ? " --fold" : "",
                  viewer->all_calls ? " --all-calls" : "");
    if (place->selected.id)
        buffer_printf(out, " --select %" PRId64, place->selected.id);
    if (tree_find(&viewer->tree, place->node.text) >= 0)
        buffer_printf(out, place->lane ? " --row %s:%d" : " --row %s", place->node.text, place->lane);
    if (place->scroll)
        buffer_printf(out, " --scroll %d", place->scroll);
    append_list(&viewer->tree, false, out);
    append_list(&viewer->tree, true, out);
    append_marks(viewer, out);
    if (viewer->view != VIEW_TIMELINE)
        buffer_printf(out, " --view %s", view->name);
    if (view->variant_name)
        buffer_printf(out, ":%s", view->variant_name(view_state(viewer)->variant));
}

void view_flags_copy(struct viewer *viewer)
{
    buffer_clear(&viewer->exit_message);
    buffer_clear(&viewer->clipboard);
    append_command(viewer, &viewer->exit_message);
    text_clean(&viewer->clipboard, buffer_text(&viewer->exit_message), false);
    viewer_say(viewer, "The command is on the clipboard, and will be printed when you quit.");
}
