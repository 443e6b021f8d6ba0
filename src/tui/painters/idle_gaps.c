/* The gaps in which a GPU ran nothing, as dots on the line of its name. */
#include "base/text.h"
#include "tui/painters/painters.h"
#include "tui/state/layout.h"
#include "tui/state/stretches.h"
#include "tui/timeline/idle.h"

#include <string.h>

static bool is_picked(const struct viewer *viewer, const struct drawn_gap *gap)
{
    return gap->gpu == viewer->cursor_node && viewer_has_picked(viewer) &&
           gap->time.start_ns == viewer->place.picked.start_ns;
}

/* Marks the columns in which the rows from `y` down show work of the GPU, so that they need no search. */
static void find_busy(const struct viewer *viewer, const struct canvas *canvas, int y, bool *is_busy)
{
    struct box box = viewer->layout.timeline;
    const struct row *top = &viewer->rows.list.items[layout_row_at(viewer, y)];
    memset(is_busy, 0, (size_t)box.width * sizeof *is_busy);
    for (; y < box.y + box.height; y++) {
        const struct row *row = &viewer->rows.list.items[layout_row_at(viewer, y)];
        if (row->kind != ROW_GAP && (row->node < top->node || row->node >= viewer_node(viewer, top)->end))
            break;
        if (row->kind == ROW_SUMMARY ||
            (row->kind == ROW_LANE && viewer_node(viewer, row)->track_kind == TRACK_STREAM))
            for (int column = 0; column < box.width; column++)
                is_busy[column] |= !canvas_blank_columns(canvas, box.x + column, y, 1);
    }
}

/* Keeps the gaps that are still long enough in view. Columns that were searched before need no search, apart
 * from those that a gap beyond them could reach. */
static void keep_gaps(const struct axis *axis, struct kept_row *kept, bool *is_busy)
{
    int64_t least_ns = axis->window.cell_ns * LEAST_GAP_COLUMNS;
    size_t count = 0;
    if (kept->searched.cell_ns == axis->window.cell_ns && kept->searched.folded == axis->window.folded) {
        struct columns columns = axis_columns(axis, kept->searched.start_ns, kept->searched_end_ns);
        int first =
            columns.first + (kept->searched.start_ns > axis->window.start_ns ? LEAST_GAP_COLUMNS + 1 : 0);
        int last = columns.last - (kept->searched_end_ns < axis->end_ns ? LEAST_GAP_COLUMNS + 1 : 0);
        for (int column = first; column <= last; column++)
            is_busy[column] = true;
        vec_each (gap, &kept->gaps)
            if (MIN(gap->end_ns, axis->end_ns) - MAX(gap->start_ns, axis->window.start_ns) >= least_ns)
                kept->gaps.items[count++] = *gap;
    }
    kept->gaps.count = count;
    kept->searched = axis->window;
    kept->searched_end_ns = axis->end_ns;
}

/* A gap may reach into the column on either side of the empty ones, and the search needs all of it. */
static void search_columns(struct viewer *viewer, int gpu, const bool *is_busy, interval_list *gaps)
{
    const struct axis *axis = &viewer->axis;
    int64_t least_ns = axis->window.cell_ns * LEAST_GAP_COLUMNS;
    struct interval gap;
    for (int first = 0, end = 0; first < axis->width; first = ++end) {
        while (end < axis->width && !is_busy[end])
            end++;
        if (end - first < LEAST_GAP_COLUMNS - 1)
            continue;
        int64_t ns = axis_time(axis, first - 1), end_ns = axis_time(axis, end + 1);
        for (; ns <= end_ns - least_ns &&
               idle_next(viewer->trace, &viewer->tree, gpu, ns, end_ns - least_ns + 1, least_ns, &gap);
             ns = gap.end_ns) {
            size_t at = FIRST_WHERE(i, gaps->count, gaps->items[i].start_ns >= gap.start_ns);
            if (at < gaps->count && gaps->items[at].start_ns == gap.start_ns)
                continue;
            vec_push(gaps, gap);
            vec_sort_by(gaps, RISING(start_ns));
        }
    }
}

void idle_gaps_find(struct viewer *viewer, const struct canvas *canvas, drawn_gap_list *gaps)
{
    struct box box = viewer->layout.timeline;
    bool *is_busy = xcalloc((size_t)box.width, sizeof *is_busy);
    for (int y = box.y; y < box.y + box.height; y++) {
        int gpu = stretches_gpu_of(viewer, &viewer->rows.list.items[layout_row_at(viewer, y)]);
        if (gpu < 0)
            continue;
        find_busy(viewer, canvas, y, is_busy);
        struct kept_row *kept = kept_rows_find(&viewer->kept_rows, gpu, KEPT_SUMMARY);
        keep_gaps(&viewer->axis, kept, is_busy);
        search_columns(viewer, gpu, is_busy, &kept->gaps);
        vec_each (time, &kept->gaps)
            if (!is_picked(viewer, &(struct drawn_gap){y, gpu, *time}))
                vec_push(gaps, (struct drawn_gap){y, gpu, *time});
        if (gpu == viewer->cursor_node && viewer_has_picked(viewer)) /* however short */
            vec_push(gaps, (struct drawn_gap){y, gpu, viewer->place.picked});
    }
    free(is_busy);
}

/* In the middle of the gap, or else in the first place where it hides nothing. */
static bool write_label(struct canvas *canvas, struct box box, struct style style, const char *label)
{
    int width = text_width(label), room = box.width - width;
    for (int i = 0; room >= 2 && i <= room; i++) {
        int x = box.x + (room / 2 + i) % (room + 1);
        if (canvas_blank_columns(canvas, x, box.y, width) == width) {
            canvas_text(canvas, x, box.y, width, style, label);
            return true;
        }
    }
    return false;
}

static bool is_in_doubtful_graph(const struct viewer *viewer, int32_t process, struct interval gap)
{
    struct event next;
    return trace_is_imported(viewer->trace) &&
           events_next(viewer->trace, &(struct filter){CATEGORIES_OP, .process = process}, gap.end_ns, 0,
                       &next) &&
           gaps_doubts_graph(viewer->trace, &next);
}

static void draw_gap(const struct viewer *viewer, struct canvas *canvas, const struct drawn_gap *gap)
{
    struct columns columns = axis_columns(&viewer->axis, gap->time.start_ns, gap->time.end_ns);
    int inset = columns.last - columns.first >= LEAST_GAP_COLUMNS; /* those two also hold work */
    columns.first += inset && gap->time.start_ns > viewer->axis.window.start_ns;
    columns.last -= inset && gap->time.end_ns < viewer->axis.end_ns;
    struct box box = {viewer->layout.timeline.x + columns.first, gap->y, columns.last - columns.first + 1, 1};
    struct quantity length = units_duration(gap->time.end_ns - gap->time.start_ns);
    int32_t process = viewer->tree.nodes.items[gap->gpu].process;
    bool may_be_lost =
        trace_lacks_work(viewer->trace, process) || is_in_doubtful_graph(viewer, process, gap->time);
    bool is_unrecorded = idle_is_unrecorded(&viewer->tree, gap->time);
    const char *word = is_unrecorded ? "not recorded" : may_be_lost ? "idle or lost" : "idle";
    struct style style = is_picked(viewer, gap) ? INVERSE : INK(is_unrecorded ? COLOUR_FAINT : COLOUR_DIM);

    if (!write_label(canvas, box, style, units_format(" %s %s ", word, length.text).text))
        write_label(canvas, box, style, units_format(" %s ", word).text);
    uint32_t filling = is_picked(viewer, gap) && !canvas->look.colour ? U'═' : is_unrecorded ? U'╌' : U'·';
    for (int x = box.x; x < box.x + box.width; x++)
        if (canvas_blank_columns(canvas, x, box.y, 1) && !canvas_at(canvas, x, box.y)->style.ink &&
            canvas_at(canvas, x - 1, box.y) && !canvas_at(canvas, x - 1, box.y)->style.bold)
            canvas_put(canvas, x, box.y, filling, style);
}

void idle_gaps_draw(const struct viewer *viewer, struct canvas *canvas, const drawn_gap_list *gaps)
{
    vec_each (gap, gaps)
        draw_gap(viewer, canvas, gap);
}
