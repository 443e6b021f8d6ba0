#include "tui/state/dense_ranges.h"

#include "tui/state/viewer.h"

enum {
    COLUMNS_PER_SLICE = 4,
    STREAMS_PER_FRAME = 256
};

/* Slices lie on a lattice, so that panning finds most of them remembered. Before the window they are as wide
 * as it takes to keep them few. */
static int64_t slice_end_ns(const struct axis *axis, int64_t from_ns, int64_t ns)
{
    int64_t slice_ns = axis->window.cell_ns * COLUMNS_PER_SLICE, before_ns = axis->window.start_ns - from_ns;
    if (ns >= axis->window.start_ns)
        return (ns / slice_ns + 1) * slice_ns;
    while (before_ns / axis->width * COLUMNS_PER_SLICE > slice_ns)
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

/* Takes `next` into `stretch` if no column lies between them. */
static bool join(const struct axis *axis, struct projected *stretch, const struct projected *next)
{
    if (axis_column(axis, next->start_ns) > axis_column(axis, stretch->end_ns - 1) + 1 ||
        axis_column(axis, stretch->start_ns) > axis_column(axis, next->end_ns - 1) + 1)
        return false;
    stretch->range.end_ns = next->range.end_ns;
    stretch->start_ns = MIN(stretch->start_ns, next->start_ns);
    stretch->end_ns = MAX(stretch->end_ns, next->end_ns);
    return true;
}

/* Projects the ranges that start in each slice of time as if they were one, on `stream` alone where that has
 * any of their work. */
static projected_list sketch(struct viewer *viewer, struct filter ranges, int64_t device, int32_t stream)
{
    projected_list dense = {0};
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
        if (has_work && !(may_join && join(&viewer->axis, vec_last(&dense), &slice)))
            vec_push(&dense, slice);
        may_join = has_work && !ends_long;
    }
    return dense;
}

void dense_ranges_in_view(struct viewer *viewer, const struct node *node, const struct filter *asked,
                          projected_list *out)
{
    if (!asked->min_duration_ns)
        return;
    struct dense_ranges *dense = &viewer->dense;
    struct streams streams = streams_of(viewer->trace, node);
    projected_list sketched = sketch(viewer, *asked, node->device, streams.busiest);
    vec_each (stretch, &sketched) {
        bool is_known = projection_is_known(viewer, &stretch->range, node->device);
        dense->streams_read += is_known ? 0 : streams.count;
        if (is_known || viewer->following || dense->streams_read <= STREAMS_PER_FRAME)
            projection_on(viewer, &stretch->range, node->device, 0, stretch);
        else
            vec_push(&dense->jobs, (struct dense_job){stretch->range, node->device});
        if (axis_shows(&viewer->axis, stretch->start_ns, stretch->end_ns))
            vec_push(out, *stretch);
    }
    vec_free(&sketched);
}

void dense_ranges_work(struct viewer *viewer)
{
    struct dense_job job = viewer->dense.jobs.items[--viewer->dense.jobs.count];
    struct projected remembered;
    projection_on(viewer, &job.ranges, job.device, 0, &remembered);
}

void dense_ranges_forget(struct dense_ranges *dense)
{
    vec_free(&dense->jobs);
    dense->streams_read = 0;
}
