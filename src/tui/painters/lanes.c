/* Asks the trace what each visible row holds, and has it painted. The cost follows the screen: a summary
 * for each column, and only those events that are at least a column long. */
#include "base/text.h"
#include "explain/calls/verdict.h"
#include "tui/painters/painters.h"
#include "tui/state/layout.h"
#include "tui/state/projection.h"
#include "tui/timeline/bars.h"
#include "tui/timeline/utilisation.h"

#include <string.h>

enum {
    MIN_NOTE_COLUMNS = 18,
    MIN_TAG_COLUMNS = 10,
    MIN_COMPACT_BAR_COLUMNS = 6, /* on the one line of a process, a bar must have room for a name */
    /* A collapsed group of more threads, with more events in view, only says how many they are. */
    FEW_THREADS = 16,
    MOST_EVENTS_OF_MANY = 4096
};

struct painter {
    struct viewer *viewer;
    const struct axis *axis;
    struct strip strip;
    tag_list *tags;
    bool *lit;
    const struct kept_row *kept; /* of a lane or a summary */
    struct cell *own_cells;      /* for any other row */
    struct axis part;
    VEC(struct event) events;
    size_t most_events; /* past MAX_LANES they overlap, and any number can be long */
};

static bool dims(const struct viewer *viewer, uint32_t categories)
{
    return viewer->search.pattern || (viewer->ranks.peers.count && (categories & CATEGORIES_OP)) ||
           (viewer->critical.shown && (categories & (CATEGORIES_OP | CATEGORIES_CALL)));
}

static enum emphasis emphasis_of(const struct viewer *viewer, const struct event *event, bool on_cursor)
{
    if (event->id == viewer->place.selected.id)
        return on_cursor ? EMPHASIS_SELECTED : EMPHASIS_LINKED;
    if (rank_lines_is_peer(&viewer->ranks, event->id))
        return EMPHASIS_LINKED;
    if (dims(viewer, CATEGORY_BIT(event->category))) {
        bool is_lit =
            viewer->search.pattern
                ? event->name <= trace_name_count(viewer->trace) && viewer->search.names[event->name]
                : viewer->critical.shown && path_contains(&viewer->critical.path, event);
        if (!is_lit)
            return EMPHASIS_DIMMED;
    }
    return links_reach(&viewer->links, event->id) ? EMPHASIS_LINKED : EMPHASIS_NONE;
}

static void find_blocked(struct viewer *viewer, const struct event *call, struct bar *bar)
{
    struct map *known = &viewer->caches[CACHE_BLOCKED];
    if (!map_find(known, call->id, 0)) {
        int64_t start_ns, end_ns;
        if (!verdict_blocked(viewer->explainer, call, &start_ns, &end_ns))
            start_ns = end_ns = 0;
        *map_slot(known, call->id, 0) = start_ns;
        *map_slot(known, call->id, 1) = end_ns;
    }
    bar->blocked_from = axis_eighths(&viewer->axis, *map_slot(known, call->id, 0));
    bar->blocked_to = axis_eighths(&viewer->axis, *map_slot(known, call->id, 1));
    if (call->unfinished && *map_slot(known, call->id, 1) > *map_slot(known, call->id, 0))
        bar->blocked_to = bar->to;
}

static void find_note(struct viewer *viewer, const struct event *event, struct bar *bar)
{
    struct filter work = events_work_of(viewer->trace, event);
    struct event op;
    int64_t bytes = event_is(event, CATEGORIES_OP)     ? trace_op_detail(viewer->trace, event)->bytes
                    : event_is(event, CATEGORIES_CALL) ? trace_call_detail(viewer->trace, event)->bytes
                                                       : UNKNOWN;
    if (bytes != UNKNOWN)
        bar->size = units_bytes(bytes);
    if (event->category == CATEGORY_CALL_LAUNCH &&
        api_classify(trace_name(viewer->trace, event->name)) == API_LAUNCH &&
        events_next(viewer->trace, &work, INT64_MIN, 0, &op))
        bar->kernel = trace_name(viewer->trace, op.name);
}

static void add_bar(struct painter *painter, const struct event *event, int64_t start_ns, int64_t end_ns,
                    bool on_cursor)
{
    struct viewer *viewer = painter->viewer;
    const char *label = trace_name(viewer->trace, event->name);
    struct bar bar = {
        .id = event->id,
        .from = axis_eighths(painter->axis, start_ns),
        .to = axis_eighths(painter->axis, end_ns),
        .category = event->category,
        .colour = viewer_colour(viewer, event) == COLOUR_COMMUNICATION ? COLOUR_COMMUNICATION : 0,
        .second_shade = (hash_bytes(label, strnlen(label, 64)) + painter->strip.second_shade) % 2,
        .unfinished = event->unfinished,
        .emphasis = emphasis_of(viewer, event, on_cursor),
        .label = label,
        .duration_ns = end_ns - start_ns};
    if (bar.to - bar.from < 8 && (bar.from + 8) / 8 == (bar.to + 8) / 8) /* it lies within a fold */
        return;
    const struct run_change *difference =
        run_changes_of_name(&viewer_leader(viewer)->second.differences, viewer->side, event->name);
    int32_t compared = viewer_leader(viewer)->second.processes[viewer->side];
    if (difference && event_is(event, difference->categories) &&
        (!compared || trace_track(viewer->trace, event->track)->process == compared))
        bar.sign = trend_sign(difference->trend);
    if (event_is(event, CATEGORIES_CALL))
        find_blocked(viewer, event, &bar);
    if (bar.colour == COLOUR_COMMUNICATION) {
        bar.blocked_from = bar.from;
        bar.blocked_to = axis_eighths(
            painter->axis, start_ns + MIN(rank_lines_wait_ns(&viewer->ranks, event->id), end_ns - start_ns));
    }
    if (bar.to - bar.from >= MIN_NOTE_COLUMNS * 8)
        find_note(viewer, event, &bar);
    if (painter->strip.bars.count) /* only projected ranges overlap */
        vec_last(&painter->strip.bars)->to = MIN(vec_last(&painter->strip.bars)->to, bar.from);
    vec_push(&painter->strip.bars, bar);
}

static bool gather_event(void *context, const struct event *event)
{
    struct painter *painter = context;
    vec_push(&painter->events, *event);
    return painter->events.count < painter->most_events;
}

/* Segment by segment, because a fold can hide any number of long events. */
static void gather_long_events(struct painter *painter, struct filter filter, int least_columns)
{
    filter.min_duration_ns = painter->axis->window.cell_ns * least_columns;
    painter->most_events = painter->events.count + 4 * (size_t)painter->axis->width;
    vec_each (segment, &painter->axis->segments) {
        filter.from_ns = segment->grid.start_ns;
        filter.to_ns = filter.from_ns + segment->grid.count * segment->grid.cell_ns;
        if (!segment->is_fold)
            events_each(painter->viewer->trace, &filter, gather_event, painter);
    }
}

/* An unfinished event ends with the trace, so it may be too short to be found as a bar. */
static void gather_unfinished(struct painter *painter, struct filter filter)
{
    struct trace *trace = painter->viewer->trace;
    struct event last;
    filter.by_time = false;
    if (trace_extent(trace, 0).end_ns < filter.to_ns &&
        events_previous(trace, &filter, INT64_MAX, 0, &last) && last.unfinished)
        vec_push(&painter->events, last);
}

static bool overlaps(const struct event *a, const struct event *b)
{
    return a->id != b->id && a->start_ns < b->end_ns && b->start_ns < a->end_ns;
}

/* Communication is worth seeing where it is all that the GPU does. */
static bool hides_computing(const struct painter *painter, const struct event *event)
{
    struct columns columns = axis_columns(painter->axis, event->start_ns, event->end_ns);
    for (int column = columns.first + 1; column < columns.last; column++)
        if (painter->kept->communication_ns[column] && !painter->strip.colours[column])
            return viewer_colour(painter->viewer, event) == COLOUR_COMMUNICATION;
    return false;
}

/* An event that overlaps the selection's bar, or the bar before it, is left to show as busy columns. */
static void make_bars(struct painter *painter, bool on_cursor)
{
    int64_t covered_ns = INT64_MIN;
    const struct event *selected = NULL;
    vec_sort_by(&painter->events, RISING(start_ns), RISING(id));
    vec_each (event, &painter->events)
        if (event->id == painter->viewer->place.selected.id)
            selected = event;
    vec_each (event, &painter->events)
        if (event->start_ns >= covered_ns && !(selected && overlaps(event, selected)) &&
            (event == selected || rank_lines_is_peer(&painter->viewer->ranks, event->id) ||
             !hides_computing(painter, event))) {
            covered_ns = event->unfinished ? MAX(painter->axis->end_ns, event->end_ns) + 1 : event->end_ns;
            add_bar(painter, event, event->start_ns, covered_ns, on_cursor);
        }
}

static void light(struct painter *painter, struct filter filter)
{
    filter.names = painter->viewer->search.names;
    if (painter->viewer->search.pattern)
        axis_light_matches(painter->axis, painter->viewer->trace, filter, painter->lit);
    else if (painter->viewer->critical.shown)
        critical_path_light_columns(&painter->viewer->critical, painter->axis, filter.track, painter->lit);
}

static void emphasise(struct painter *painter, int64_t start_ns, int64_t end_ns, enum emphasis emphasis)
{
    struct columns columns = axis_columns(painter->axis, start_ns, end_ns);
    for (int column = columns.first; column <= columns.last; column++)
        painter->strip.emphases[column] = emphasis;
}

static bool is_column_of(const struct painter *painter, int index, const struct event *event)
{
    const struct viewer *viewer = painter->viewer;
    const struct row *row = &viewer->rows.list.items[index];
    if (!event->id || event->untimed)
        return false;
    int node = tree_find_track(&viewer->tree, event->track);
    if (node < row->node || node >= viewer_node(viewer, row)->end)
        return false;
    vec_each (bar, &painter->strip.bars)
        if (bar->id == event->id)
            return false;
    if (row->kind == ROW_LANE)
        return event->track == viewer_node(viewer, row)->track && event->lane == row->lane;
    return row->kind == ROW_SUMMARY && layout_row_of(viewer, event) == index;
}

/* For events that are drawn as columns, not bars. */
static void emphasise_columns(struct painter *painter, int index)
{
    const struct viewer *viewer = painter->viewer;
    const struct event *selected = &viewer->place.selected;
    for (int column = 0; column < painter->axis->width; column++)
        painter->strip.emphases[column] =
            dims(viewer, painter->strip.cells[column].categories) && !painter->lit[column] ? EMPHASIS_DIMMED
                                                                                           : EMPHASIS_NONE;
    vec_each (link, &viewer->links.list) {
        const struct event *other = links_other_end(viewer, link);
        if (is_column_of(painter, index, other))
            emphasise(painter, other->start_ns, other->end_ns, EMPHASIS_LINKED);
    }
    vec_each (peer, &viewer->ranks.peers)
        if (is_column_of(painter, index, peer))
            emphasise(painter, peer->start_ns, peer->end_ns, EMPHASIS_LINKED);
    if (is_column_of(painter, index, selected))
        emphasise(painter, selected->start_ns, selected->end_ns, EMPHASIS_SELECTED);
}

static bool is_empty_after(const struct painter *painter, int column)
{
    int end = column + 1;
    while (end < painter->axis->width && end <= column + MIN_TAG_COLUMNS &&
           !painter->strip.cells[end].categories)
        end++;
    return end > column + MIN_TAG_COLUMNS;
}

/* Only an event that stands alone is named: a name after many would seem to describe them all. */
static void gather_tags(struct painter *painter, int32_t track, int lane)
{
    struct viewer *viewer = painter->viewer;
    struct filter filter = axis_filter(painter->axis, track, lane);
    struct event event;
    bool is_dense = bars_is_dense(&painter->strip);
    for (int column = 0; column < painter->axis->width; column++) {
        if (!painter->strip.cells[column].categories || painter->strip.cells[column].count > 1 ||
            !is_empty_after(painter, column) ||
            !events_previous(viewer->trace, &filter, axis_time(painter->axis, column + 1), 0, &event))
            continue;
        struct bar bar = {.from = axis_eighths(painter->axis, event.start_ns),
                          .to = axis_eighths(painter->axis, event.end_ns),
                          .label = trace_name(viewer->trace, event.name)};
        int first = MAX(bar.from, 0) / 8;
        enum emphasis emphasis = emphasis_of(viewer, &event, true);
        const struct cell *before = &painter->strip.cells[MAX(first - 1, 0)];
        bool is_alone = !is_dense && bar.from >= 0 && painter->strip.cells[first].count <= 1 &&
                        (first == 0 || (before->count <= 1 && !event_is(&event, before->categories)));
        if (!bars_has_label(&bar, painter->axis->width) && !event.unfinished && emphasis != EMPHASIS_DIMMED &&
            (is_alone || emphasis == EMPHASIS_SELECTED))
            vec_push(painter->tags, (struct tag){painter->strip.x + column + 1, painter->strip.y, bar.label,
                                                 emphasis == EMPHASIS_SELECTED});
    }
}

/* Time in which the GPU both computed and communicated counts as computing. */
static void colour_communication(struct painter *painter)
{
    const struct kept_row *kept = painter->kept;
    for (int column = 0; column < painter->axis->width; column++) {
        int64_t computing_ns = kept->kernel_ns[column] - kept->communication_ns[column];
        if (kept->communication_ns[column] && computing_ns < kept->cells[column].busy_ns[CATEGORY_KERNEL] / 2)
            painter->strip.colours[column] = COLOUR_COMMUNICATION;
    }
}

static struct filter filter_of(const struct axis *axis, const struct row *row, int32_t track)
{
    struct filter filter = axis_filter(axis, track, row->kind == ROW_LANE ? row->lane : 0);
    filter.by_lane = row->kind == ROW_LANE;
    filter.categories = row->kind == ROW_LANE ? 0 : CATEGORIES_SHOWN;
    return filter;
}

/* Returns false if some columns are provisional. */
static bool read_columns(struct painter *painter, const struct row *row, const track_list *tracks,
                         struct kept_row *kept, struct columns columns)
{
    struct viewer *viewer = painter->viewer;
    struct cell *cells = kept->cells + columns.first;
    int64_t *kernel_ns = kept->kernel_ns + columns.first;
    bool is_exact = true;
    if (columns.first > columns.last)
        return true;
    axis_part(painter->axis, columns, &painter->part);
    if (row->kind == ROW_LANE) {
        axis_add_cells(&painter->part, viewer->trace, *tracks->items, row->lane, cells);
        for (int column = 0; column < painter->part.width; column++)
            kernel_ns[column] = cells[column].busy_ns[CATEGORY_KERNEL];
    } else {
        is_exact = utilisation_cells(viewer->trace, &painter->part, tracks, row->node,
                                     &viewer->caches[CACHE_UTILISATION], &viewer->budget, cells, kernel_ns);
    }
    vec_each (track, tracks)
        if (trace_track(viewer->trace, *track)->kind == TRACK_STREAM)
            communication_add(&viewer->communication, viewer->trace, &painter->part,
                              filter_of(&painter->part, row, *track), kept->communication_ns + columns.first);
    return is_exact;
}

static void gather_columns(struct painter *painter, const struct row *row, const track_list *tracks)
{
    struct kept_row *kept = kept_rows_find(&painter->viewer->kept_rows, row->node,
                                           row->kind == ROW_LANE ? row->lane : KEPT_SUMMARY);
    int last = painter->axis->width - 1;
    kept_row_align(kept, painter->axis);
    if (read_columns(painter, row, tracks, kept, (struct columns){0, kept->known.first - 1}))
        kept->known.first = 0;
    if (read_columns(painter, row, tracks, kept, (struct columns){kept->known.last + 1, last}))
        kept->known.last = last;
    painter->kept = kept;
    painter->strip.cells = kept->cells;
    colour_communication(painter);
}

static void gather_lane(struct painter *painter, const struct row *row, bool on_cursor)
{
    int32_t track = viewer_node(painter->viewer, row)->track;
    struct filter filter = filter_of(painter->axis, row, track);
    gather_columns(painter, row, &(track_list){.items = &track, .count = 1});
    gather_long_events(painter, filter, 1);
    gather_unfinished(painter, filter);
    make_bars(painter, on_cursor);
    light(painter, filter);
}

static void use_own_cells(struct painter *painter)
{
    painter->strip.cells = memset(painter->own_cells, 0, (size_t)painter->axis->width * sizeof(struct cell));
}

/* As far as the tracks' extents tell, which takes no reading. */
static bool has_too_many_threads(const struct painter *painter, const track_list *tracks)
{
    const struct viewer *viewer = painter->viewer;
    double events = 0;
    if (tracks->count <= FEW_THREADS || trace_track(viewer->trace, *tracks->items)->kind == TRACK_STREAM)
        return false;
    vec_each (track, tracks) {
        struct extent own = viewer->tree.nodes.items[tree_find_track(&viewer->tree, *track)].extent;
        int64_t shown_ns =
            MIN(own.end_ns, painter->axis->end_ns) - MAX(own.start_ns, painter->axis->window.start_ns);
        events +=
            FEW_THREADS + (double)own.count * (double)shown_ns / (double)MAX(own.end_ns - own.start_ns, 1);
    }
    return events > MOST_EVENTS_OF_MANY;
}

static void gather_summary(struct painter *painter, const struct row *row, bool on_cursor)
{
    struct viewer *viewer = painter->viewer;
    track_list tracks = {0};
    rows_summed_tracks(&viewer->tree, row->node, painter->axis, &tracks);
    if (has_too_many_threads(painter, &tracks)) {
        canvas_printf(painter->strip.canvas, painter->strip.x, painter->strip.y, painter->axis->width,
                      INK(COLOUR_DIM), "%s threads: zoom in, or open the group, to see them",
                      units_count((int64_t)tracks.count).text);
        tracks.count = 0;
        use_own_cells(painter);
    } else {
        gather_columns(painter, row, &tracks);
    }
    vec_each (track, &tracks) {
        struct filter filter = filter_of(painter->axis, row, *track);
        light(painter, filter);
        gather_long_events(painter, filter, painter->strip.is_compact ? MIN_COMPACT_BAR_COLUMNS : 1);
        filter.names = viewer->communication.names; /* only a bar can show how long it waited */
        if (painter->strip.is_compact && filter.names)
            gather_long_events(painter, filter, 2);
    }
    make_bars(painter, on_cursor);
    vec_free(&tracks);
}

/* Adds one of a series in order of start. Time before `covered_ns` is already counted. */
static void count_projected(struct painter *painter, const struct projected *range, int64_t covered_ns)
{
    const struct axis *axis = painter->axis;
    int first = axis_column(axis, range->start_ns);
    int last = axis_column(axis, MAX(range->end_ns - 1, range->start_ns));
    for (int column = MAX(first, 0); column <= MIN(last, axis->width - 1); column++) {
        struct cell *cell = &painter->strip.cells[column];
        int64_t from_ns = MAX(MAX(range->start_ns, covered_ns), axis_time(axis, column));
        cell->count += column == first;
        cell->categories = CATEGORY_BIT(CATEGORY_RANGE);
        cell->busy_ns[CATEGORY_RANGE] += MAX(MIN(range->end_ns, axis_time(axis, column + 1)) - from_ns, 0);
    }
}

static void gather_projection(struct painter *painter, const struct row *row, bool on_cursor)
{
    struct viewer *viewer = painter->viewer;
    projected_list ranges = {0}, dense = {0};
    projection_in_view(viewer, viewer_node(viewer, row), row->lane, &ranges, &dense);
    int64_t covered_ns = INT64_MIN;
    vec_each (each, &ranges) {
        count_projected(painter, each, covered_ns);
        covered_ns = MAX(covered_ns, each->end_ns);
        if (each->end_ns - each->start_ns >= painter->axis->window.cell_ns)
            add_bar(painter, &each->event, each->start_ns, each->end_ns, on_cursor);
    }
    vec_each (stretch, &dense) {
        struct columns columns = axis_columns(painter->axis, stretch->start_ns, stretch->end_ns);
        canvas_fill(painter->strip.canvas, painter->strip.x + columns.first, painter->strip.y,
                    columns.last - columns.first + 1, U'░',
                    INK(viewer->search.pattern ? COLOUR_MUTED : theme_category(CATEGORY_RANGE, false)));
    }
    vec_free(&dense);
    vec_free(&ranges);
}

static void draw_row(struct painter *painter, int index)
{
    const struct row *row = &painter->viewer->rows.list.items[index];
    bool on_cursor = index == painter->viewer->layout.cursor;
    size_t width = (size_t)painter->axis->width;
    if (row->kind == ROW_CHART)
        load_charts_draw(&painter->viewer->tree.charts, viewer_node(painter->viewer, row)->series,
                         painter->viewer->trace, painter->axis, painter->strip.canvas, painter->strip.x,
                         painter->strip.y);
    if (row->kind < ROW_STACKS)
        return;
    if (row->kind != ROW_LANE && row->kind != ROW_SUMMARY)
        use_own_cells(painter);
    memset(painter->lit, 0, width * sizeof *painter->lit);
    memset(painter->strip.colours, 0, width * sizeof *painter->strip.colours);
    struct look look = painter->strip.canvas->look;
    painter->strip.is_plain =
        !look.colour ||
        (look.few_colours && rows_summed_kind(&painter->viewer->tree, row->node) != TRACK_STREAM);
    painter->events.count = painter->strip.bars.count = 0;
    painter->strip.is_compact = viewer_node(painter->viewer, row)->kind == NODE_PROCESS;
    painter->strip.second_shade = (row->node + row->lane) & 1;
    if (row->kind == ROW_STACKS) {
        memset(painter->strip.emphases, 0, width * sizeof *painter->strip.emphases);
        stacks_row_draw(painter->viewer, row, on_cursor, &painter->strip);
        return;
    }
    if (row->kind == ROW_LANE)
        gather_lane(painter, row, on_cursor);
    else if (row->kind == ROW_SUMMARY)
        gather_summary(painter, row, on_cursor);
    else
        gather_projection(painter, row, on_cursor);
    emphasise_columns(painter, index);
    if (row->kind == ROW_LANE)
        gather_tags(painter, viewer_node(painter->viewer, row)->track, row->lane);
    bars_paint(&painter->strip);
}

void lanes_draw(struct viewer *viewer, struct canvas *canvas, tag_list *tags)
{
    struct box box = viewer->layout.timeline;
    size_t width = (size_t)box.width;
    struct painter painter = {viewer,
                              &viewer->axis,
                              {canvas, &viewer->axis, box.x, box.y,
                               .emphases = xcalloc(width, sizeof(enum emphasis)),
                               .colours = xcalloc(width, sizeof(enum colour))},
                              tags,
                              .lit = xcalloc(width, sizeof(bool)),
                              .own_cells = xcalloc(width, sizeof(struct cell))};
    kept_rows_begin_frame(&viewer->kept_rows);
    for (; painter.strip.y < box.y + box.height; painter.strip.y++)
        draw_row(&painter, layout_row_at(viewer, painter.strip.y));
    vec_free(&painter.events);
    vec_free(&painter.strip.bars);
    free(painter.own_cells);
    free(painter.strip.emphases);
    free(painter.strip.colours);
    free(painter.lit);
    axis_free(&painter.part);
}

void lanes_draw_tags(const struct viewer *viewer, struct canvas *canvas, const tag_list *tags)
{
    int right = viewer->layout.timeline.x + viewer->layout.timeline.width;
    vec_each (tag, tags) {
        int room = canvas_blank_columns(canvas, tag->x, tag->y, right - tag->x) - 2,
            wanted = text_width(tag->text);
        if (room >= MIN(wanted, 2 * MIN_TAG_COLUMNS) || (tag->selected && room >= MIN_TAG_COLUMNS / 2))
            canvas_printf(canvas, tag->x, tag->y, MIN(room, 4 * MIN_TAG_COLUMNS) + 1,
                          tag->selected ? BOLD : INK(COLOUR_DIM), "←%s", tag->text);
    }
}
