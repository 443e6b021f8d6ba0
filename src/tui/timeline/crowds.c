#include "tui/timeline/crowds.h"

#include "tui/state/viewer.h"

enum {
    COLUMNS_PER_CROWD = 4,
    STREAMS_PER_FRAME = 256
};

/* Slices lie on a lattice, so that panning finds most of them remembered. Before the window they are as wide
 * as it takes to keep them few. */
static int64_t slice_end_ns(const struct axis *axis, int64_t from_ns, int64_t ns)
{
    int64_t slice_ns = axis->window.cell_ns * COLUMNS_PER_CROWD, before_ns = axis->window.start_ns - from_ns;
    if (ns >= axis->window.start_ns)
        return (ns / slice_ns + 1) * slice_ns;
    while (before_ns / axis->width * COLUMNS_PER_CROWD > slice_ns)
        slice_ns *= 2;
    return MIN((ns / slice_ns + 1) * slice_ns, axis->window.start_ns);
}

struct streams {
    int32_t busiest;
    int64_t count;
};

static struct streams streams_of(struct trace *trace, const struct node *gpu)
{
    struct streams streams = {0};
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        const struct track *track = trace_track(trace, id);
        if (track->kind != TRACK_STREAM || track->process != gpu->process || track->device != gpu->device)
            continue;
        if (!streams.count++ || trace_extent(trace, id).count > trace_extent(trace, streams.busiest).count)
            streams.busiest = id;
    }
    return streams;
}

/* Takes `next` into `crowd` if no column lies between them. */
static bool join(const struct axis *axis, struct projected *crowd, const struct projected *next)
{
    if (axis_column(axis, next->start_ns) > axis_column(axis, crowd->end_ns - 1) + 1 ||
        axis_column(axis, crowd->start_ns) > axis_column(axis, next->end_ns - 1) + 1)
        return false;
    crowd->range.end_ns = next->range.end_ns;
    crowd->start_ns = MIN(crowd->start_ns, next->start_ns);
    crowd->end_ns = MAX(crowd->end_ns, next->end_ns);
    return true;
}

/* Projects the ranges that start in each slice of time as if they were one, on `stream` alone where that has
 * any of their work. */
static projected_list sketch(struct viewer *viewer, struct filter ranges, int64_t device, int32_t stream)
{
    projected_list crowds = {0};
    struct event first, last = {.start_ns = INT64_MIN};
    struct projected slice;
    int64_t long_ns = ranges.min_duration_ns; /* a range as long as this is projected by itself */
    ranges.min_duration_ns = 0;
    bool may_join = false;
    while (events_next(viewer->trace, &ranges, last.start_ns, last.id, &first) &&
           events_previous(viewer->trace, &ranges,
                           slice_end_ns(&viewer->axis, ranges.from_ns, first.start_ns), 0, &last)) {
        bool ends_long = event_duration_ns(&last) >= long_ns;
        first.end_ns = ends_long ? last.start_ns : last.end_ns;
        bool has_work = projection_on(viewer, &first, device, stream, &slice) ||
                        projection_on(viewer, &first, device, 0, &slice);
        if (has_work && !(may_join && join(&viewer->axis, vec_last(&crowds), &slice)))
            vec_push(&crowds, slice);
        may_join = has_work && !ends_long;
    }
    return crowds;
}

void crowds_in_view(struct viewer *viewer, const struct node *node, const struct filter *asked,
                    projected_list *out)
{
    if (!asked->min_duration_ns)
        return;
    struct crowds *crowds = &viewer->crowds;
    struct streams streams = streams_of(viewer->trace, node);
    projected_list sketched = sketch(viewer, *asked, node->device, streams.busiest);
    vec_each (crowd, &sketched) {
        bool is_known = projection_is_known(viewer, &crowd->range, node->device);
        crowds->streams_read += is_known ? 0 : streams.count;
        if (is_known || viewer->following || crowds->streams_read <= STREAMS_PER_FRAME)
            projection_on(viewer, &crowd->range, node->device, 0, crowd);
        else
            vec_push(&crowds->jobs, (struct crowd_job){crowd->range, node->device});
        if (axis_shows(&viewer->axis, crowd->start_ns, crowd->end_ns))
            vec_push(out, *crowd);
    }
    vec_free(&sketched);
}

void crowds_work(struct viewer *viewer)
{
    struct crowd_job job = viewer->crowds.jobs.items[--viewer->crowds.jobs.count];
    struct projected remembered;
    projection_on(viewer, &job.ranges, job.device, 0, &remembered);
}

void crowds_forget(struct crowds *crowds)
{
    vec_free(&crowds->jobs);
    crowds->streams_read = 0;
}
