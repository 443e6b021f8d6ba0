#include "tui/state/critical_path.h"

#include "tui/state/viewer.h"

enum {
    SHARE_BAR_WIDTH = 30
};

void critical_path_clear(struct viewer *viewer)
{
    struct critical_path *critical = &viewer->critical;
    path_free(&critical->path);
    vec_each (times, &critical->by_track)
        vec_free(times);
    vec_free(&critical->by_track);
    free(critical->subject);
    *critical = (struct critical_path){0};
    if (viewer->pane.topic == TOPIC_PATH)
        viewer_set_topic(viewer, TOPIC_SELECTION);
}

static bool find_path(struct viewer *viewer)
{
    struct critical_path *critical = &viewer->critical;
    const struct critical_scope *scope = &critical->scope;
    if (scope->range.id) {
        critical->subject = xstrdup(trace_name(viewer->trace, scope->range.name));
        return path_of_range(viewer->explainer, &scope->range, viewer->progress, &critical->path);
    }
    if (scope->end_ns > scope->start_ns) {
        critical->subject = xstrdup("the measured range");
        return path_of_time(viewer->explainer, scope->start_ns, scope->end_ns, viewer->progress,
                            &critical->path);
    }
    critical->subject = xstrdup("the whole trace");
    return path_of_trace(viewer->explainer, viewer->progress, &critical->path);
}

static bool index_by_track(struct viewer *viewer)
{
    struct critical_path *critical = &viewer->critical;
    size_t count = critical->path.segments.count;
    for (int32_t track = 0; track <= trace_track_count(viewer->trace); track++)
        vec_push(&critical->by_track, (time_list){0});
    for (size_t i = 0; i < count; i++) {
        const struct path_segment *segment = &critical->path.segments.items[i];
        struct event event;
        if (i % 4096 == 0 &&
            !progress_report(viewer->progress, "Lighting the path", (int64_t)i, (int64_t)count))
            return false;
        if (segment->id && events_get(viewer->trace, segment->id, &event))
            vec_push(&critical->by_track.items[event.track], segment->start_ns);
    }
    return true;
}

void critical_path_show(struct viewer *viewer, struct critical_scope scope)
{
    struct error error;
    critical_path_clear(viewer);
    if (!path_can_be_timed(viewer->trace, &error)) {
        viewer_say(viewer, "No path: %s.", error.message);
        return;
    }
    viewer->critical.scope = scope;
    if (!find_path(viewer) || !index_by_track(viewer)) {
        critical_path_clear(viewer);
        viewer_say(viewer, "Cancelled.");
        return;
    }
    viewer->critical.shown = true;
    viewer->following = false;
    search_set(viewer, "");
    viewer_set_topic(viewer, TOPIC_PATH);
}

void critical_path_toggle(struct viewer *viewer)
{
    const struct event *selected = &viewer->place.selected;
    struct critical_scope scope = {.start_ns = viewer->measure.start_ns, .end_ns = viewer->measure.end_ns};
    if (viewer->critical.shown) {
        critical_path_clear(viewer);
        return;
    }
    if (viewer->measure.state != MEASURE_OFF && scope.end_ns == scope.start_ns) {
        viewer_say(viewer, "The measured range is empty.");
        return;
    }
    if (viewer->measure.state != MEASURE_OFF)
        viewer->measure.state = MEASURE_FIXED;
    else if (selected->category == CATEGORY_RANGE && !selected->untimed)
        scope.range = *selected;
    critical_path_show(viewer, scope);
}

/* The index of the first time at or after `ns`. */
static size_t first_from(const time_list *times, int64_t ns)
{
    return FIRST_WHERE(i, times->count, times->items[i] >= ns);
}

void critical_path_light_columns(const struct critical_path *critical, const struct axis *axis, int32_t track,
                                 bool *lit)
{
    const time_list *times = &critical->by_track.items[track];
    size_t index = first_from(times, axis->window.start_ns);
    while (index < times->count && times->items[index] < axis->end_ns) {
        int column = axis_column(axis, times->items[index]);
        lit[column] = true;
        index = first_from(times, axis_time(axis, column + 1));
    }
}

void critical_path_describe(const struct critical_path *critical, struct document *document)
{
    const struct path *path = &critical->path;
    int64_t length_ns = path->end_ns - path->start_ns, inferred = 0;
    vec_each (segment, &path->segments)
        inferred += segment->id && segment->inferred;
    struct paragraph *title =
        document_add(document, NULL, "Critical path of %s: %s in %s segment%s", critical->subject,
                     units_duration(length_ns).text, units_count((int64_t)path->segments.count).text,
                     units_plural((int64_t)path->segments.count));
    title->style = BOLD;
    if (inferred)
        title->aside = xasprintf("%s of its segments %s inferred", units_count(inferred).text,
                                 inferred == 1 ? "is" : "are");
    for (enum path_share share = 0; share < SHARE_COUNT && length_ns > 0; share++) {
        double fraction = (double)path->time_ns[share] / (double)length_ns;
        struct buffer bar = {0};
        for (int i = 0; i < SHARE_BAR_WIDTH; i++)
            buffer_puts(&bar, i + 0.5 < fraction * SHARE_BAR_WIDTH ? "━" : " ");
        if (path->time_ns[share])
            document_add(document, path_share_name(share), "%s %5.1f%%  %s", buffer_text(&bar),
                         100 * fraction, units_duration(path->time_ns[share]).text);
        buffer_free(&bar);
    }
}
