#include "tui/timeline/utilisation.h"

#include "explain/work/busy.h"
#include "tui/timeline/bars.h"

#include <math.h>

enum {
    EVENTS_PER_PIECE = 4096,
    MOST_EVENTS_READ = 32768, /* by a sketch; beyond that it samples */
    PROBES = 4,
    EVENTS_PER_PROBE = 1024,
    BRIEF_LANES_PER_COLUMN = 2
};

struct lane {
    int32_t track;
    int lane;
    struct extent extent; /* its track's */
};

struct group {
    struct trace *trace;
    VEC(struct lane) lanes;
    uint64_t hash; /* of its identity */
    bool is_sketched;
    VEC(struct interval) events;
};

static bool gather(void *context, const struct event *event)
{
    vec_push(&((struct group *)context)->events, (struct interval){event->start_ns, event->end_ns});
    return true;
}

static int64_t read_busy_ns(struct group *group, int64_t from_ns, int64_t to_ns)
{
    struct filter filter = {.by_lane = true, .by_time = true, .from_ns = from_ns, .to_ns = to_ns};
    struct busy busy = {0};
    group->events.count = 0;
    vec_each (lane, &group->lanes) {
        filter.track = lane->track;
        filter.lane = lane->lane;
        if (lane->extent.start_ns < to_ns && lane->extent.end_ns > from_ns)
            events_each(group->trace, &filter, gather, group);
    }
    vec_sort_by(&group->events, RISING(start_ns));
    vec_each (event, &group->events)
        busy_add(&busy, MAX(event->start_ns, from_ns), MIN(event->end_ns, to_ns));
    return busy.total_ns;
}

/* UNKNOWN if the budget runs out. A column is read in pieces, since one can hold millions of events. */
static int64_t column_busy_ns(struct group *group, struct interval column, int64_t count, struct map *cache,
                              struct budget *budget)
{
    int64_t pieces = count / EVENTS_PER_PIECE + 1, piece_ns = (column.end_ns - column.start_ns) / pieces + 1,
            busy_ns = 0;
    for (int64_t ns = column.start_ns; ns < column.end_ns; ns += piece_ns) {
        int64_t end_ns = MIN(ns + piece_ns, column.end_ns), key = (int64_t)(group->hash ^ (uint64_t)end_ns);
        if (!map_find(cache, ns, key)) {
            if (!budget_spend(budget, count / pieces))
                return UNKNOWN;
            *map_slot(cache, ns, key) = read_busy_ns(group, ns, end_ns);
        }
        busy_ns += *map_find(cache, ns, key);
    }
    return busy_ns;
}

struct bounds {
    int64_t total_ns, busiest_lane_ns;
};

static void add_lane(const struct group *group, const struct axis *axis, struct lane lane, struct cell *cells,
                     struct bounds *bounds)
{
    struct columns columns = axis_columns(axis, lane.extent.start_ns, lane.extent.end_ns);
    if (columns.first <= columns.last && group->is_sketched)
        cells_add_once(group->trace, lane.track, lane.lane, axis->segments.items->grid, cells);
    else if (columns.first <= columns.last)
        axis_add_cells(axis, group->trace, lane.track, lane.lane, cells);
    for (int column = columns.first; column <= columns.last; column++) {
        int64_t total_ns = bars_busy_ns(&cells[column]);
        struct bounds *before = &bounds[column];
        *before = (struct bounds){total_ns, MAX(before->busiest_lane_ns, total_ns - before->total_ns)};
    }
}

static struct group group_of(struct trace *trace, const track_list *tracks)
{
    struct group group = {.trace = trace};
    vec_each (track, tracks) {
        int64_t kind = trace_track(trace, *track)->kind;
        /* Where events nest, the first lane covers the rest. */
        int lanes = kind == TRACK_RANGES || kind == TRACK_OPERATORS ? 1 : trace_lane_count(trace, *track);
        for (int lane = 0; lane < lanes; lane++)
            vec_push(&group.lanes, (struct lane){*track, lane, trace_extent(trace, *track)});
    }
    return group;
}

static struct interval column_time(const struct axis *axis, int column)
{
    return (struct interval){axis_time(axis, column), axis_time(axis, column + 1)};
}

static bool is_in_doubt(struct bounds bounds, struct interval time)
{
    return bars_eighths(bounds.busiest_lane_ns, time.end_ns - time.start_ns) !=
           bars_eighths(bounds.total_ns, time.end_ns - time.start_ns);
}

/* Each category keeps its share. */
static void scale(struct cell *cell, int64_t total_ns, int64_t busy_ns)
{
    for (int category = 0; category < CATEGORY_COUNT && total_ns; category++)
        cell->busy_ns[category] =
            (int64_t)(((__int128)cell->busy_ns[category] * busy_ns + total_ns / 2) / total_ns);
}

static void close_group(struct group *group, struct bounds *bounds)
{
    free(bounds);
    vec_free(&group->lanes);
    vec_free(&group->events);
}

bool utilisation_cells(struct trace *trace, const struct axis *axis, const track_list *tracks,
                       int64_t identity, struct map *cache, struct budget *budget, struct cell *cells,
                       int64_t *kernel_ns)
{
    struct group group = group_of(trace, tracks);
    struct bounds *bounds = xcalloc((size_t)axis->width, sizeof *bounds);
    bool is_exact = true;
    group.hash = hash_bytes(&identity, sizeof identity);
    vec_each (lane, &group.lanes)
        add_lane(&group, axis, *lane, cells, bounds);
    for (int column = 0; column < axis->width; column++) {
        struct interval time = column_time(axis, column);
        kernel_ns[column] = cells[column].busy_ns[CATEGORY_KERNEL];
        if (!is_in_doubt(bounds[column], time))
            continue;
        int64_t busy_ns = column_busy_ns(&group, time, cells[column].count, cache, budget);
        is_exact &= busy_ns != UNKNOWN;
        if (busy_ns != UNKNOWN)
            scale(&cells[column], bounds[column].total_ns, busy_ns);
    }
    close_group(&group, bounds);
    return is_exact;
}

/* The events of the brief lanes that it leaves out count as those of the column that it read. */
static void add_some_lanes(struct group *group, const struct axis *axis, struct cell *cells,
                           struct bounds *bounds)
{
    struct {
        int64_t lanes, events_left_out;
    } *brief = xcalloc((size_t)axis->width, sizeof *brief);
    vec_each (lane, &group->lanes) {
        struct columns columns = axis_columns(axis, lane->extent.start_ns, lane->extent.end_ns);
        if (group->is_sketched && !lane->lane && columns.first == columns.last &&
            ++brief[columns.first].lanes > BRIEF_LANES_PER_COLUMN)
            brief[columns.first].events_left_out += lane->extent.count;
        else
            add_lane(group, axis, *lane, cells, bounds);
    }
    for (int column = 0; column < axis->width; column++) {
        double more = (double)brief[column].events_left_out / (double)MAX(cells[column].count, 1);
        int64_t total_ns = (int64_t)fmin((double)bounds[column].total_ns * (1 + more), (double)TIME_LIMIT_NS);
        scale(&cells[column], bounds[column].total_ns, total_ns);
        cells[column].count += brief[column].events_left_out;
        bounds[column].total_ns = total_ns;
    }
    free(brief);
}

/* The time in which any event ran, as a share of their times added up, in the middle of a column. */
static double probe_overlap(struct group *group, struct interval time, int64_t count)
{
    int64_t length_ns = (time.end_ns - time.start_ns) / (count / EVENTS_PER_PROBE + 1);
    int64_t from_ns = time.start_ns + (time.end_ns - time.start_ns - length_ns) / 2,
            to_ns = from_ns + length_ns;
    double busy_ns = (double)read_busy_ns(group, from_ns, to_ns), total_ns = 0;
    vec_each (event, &group->events)
        total_ns += (double)(MIN(event->end_ns, to_ns) - MAX(event->start_ns, from_ns));
    return total_ns > 0 ? busy_ns / total_ns : NAN;
}

void utilisation_sketch(struct trace *trace, const struct axis *axis, const track_list *tracks,
                        struct cell *cells)
{
    struct group group = group_of(trace, tracks);
    struct bounds *bounds = xcalloc((size_t)axis->width, sizeof *bounds);
    int64_t events = 0;
    vec_each (track, tracks)
        events += trace_extent(trace, *track).count;
    bool samples = group.is_sketched = events > MOST_EVENTS_READ;
    add_some_lanes(&group, axis, cells, bounds);
    double share = 1;
    for (int column = 0, next_probe = 0; column < axis->width; column++) {
        struct interval time = column_time(axis, column);
        struct bounds own = bounds[column];
        if (!is_in_doubt(own, time))
            continue;
        if (samples && column >= next_probe) {
            double found = probe_overlap(&group, time, cells[column].count);
            share = isnan(found) ? share : found;
            next_probe = column + (isnan(found) ? 1 : axis->width) / PROBES + 1;
        }
        scale(&cells[column], own.total_ns,
              samples ? MAX((int64_t)(share * (double)own.total_ns), own.busiest_lane_ns)
                      : read_busy_ns(&group, time.start_ns, time.end_ns));
    }
    close_group(&group, bounds);
}
