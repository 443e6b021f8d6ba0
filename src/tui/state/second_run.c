#include "tui/state/second_run.h"

#include "tui/state/layout.h"
#include "tui/state/navigate.h"

struct second_run *second_run_open(struct viewer *viewer, struct trace *trace, const char *label)
{
    second_run_close(viewer);
    if (viewer->place.window.folded) /* each run would fold other stretches */
        navigate_fold(viewer);
    struct second_run *run = &viewer->second;
    run->label = label;
    run->viewer = viewer_open(trace, label, "", viewer->width, viewer->height, viewer->look);
    run->viewer->leader = viewer;
    run->viewer->place.selected = (struct event){0};
    links_free(&run->viewer->links);
    vec_each (node, &viewer->tree.nodes)
        vec_push(&run->collapsed, node->collapsed);
    return run;
}

void second_run_make_room(struct viewer *viewer)
{
    layout_make_room(viewer->second.viewer);
    layout_make_room(viewer);
    viewer_set_topic(viewer, viewer->pane.topic);
}

void second_run_close(struct viewer *viewer)
{
    struct second_run *run = &viewer->second;
    if (!run->viewer)
        return;
    for (size_t i = 0; run->collapsed.count == viewer->tree.nodes.count && i < run->collapsed.count; i++)
        viewer->tree.nodes.items[i].collapsed = run->collapsed.items[i];
    struct trace *trace = run->viewer->trace;
    viewer_close(run->viewer);
    trace_close(trace);
    vec_free(&run->meetings);
    vec_free(&run->collapsed);
    document_free(&run->summary);
    *run = (struct second_run){0};
    layout_update(viewer);
}

/* The start of the step that the window is about, or else the first one in sight. */
static struct meeting meeting_in_view(const struct viewer *viewer)
{
    const struct second_run *run = &viewer->second;
    const struct step *step = loops_step_in_view(viewer);
    int64_t ns = step ? step->start_ns : viewer->axis.window.start_ns;
    size_t index = FIRST_WHERE(i, run->meetings.count, run->meetings.items[i].first_ns >= ns);
    return run->meetings.items[MIN(index, run->meetings.count - 1)];
}

void second_run_follow(struct viewer *viewer)
{
    struct viewer *second = viewer->second.viewer;
    struct meeting meeting = meeting_in_view(viewer);
    second->width = viewer->width;
    second->all_rows = viewer->all_rows;
    second->budget = viewer->budget;
    second->place.window = viewer->place.window;
    second->place.window.start_ns += meeting.second_ns - meeting.first_ns;
    second->place.scroll = viewer->place.scroll;
    layout_update(second);
    second->layout.cursor = -1;
    second->layout.steps_y = viewer->layout.timeline.y + viewer->layout.timeline.height;
    second->layout.timeline.y = second->layout.steps_y + 1;
}
