#include "tui/timeline/axis.h"

#include "base/units.h"

#include <string.h>

/* Cell edges lie at equal distances from the window's start. A run of idle cells is folded if it is long
 * enough, all but a margin at each end. That depends only on the lattice, so folds stay put while panning. */
enum {
    MIN_IDLE_CELLS = 8,
    FOLD_MARGIN_CELLS = 1
};

#define ACTIVITY (CATEGORIES_OP | CATEGORY_BIT(CATEGORY_CALL_LAUNCH) | CATEGORY_BIT(CATEGORY_CALL_COPY))

struct lattice {
    struct trace *trace;
    int64_t origin_ns, cell_ns;
};

static int64_t cell_start(const struct lattice *lattice, int64_t ns)
{
    int64_t offset = (ns - lattice->origin_ns) % lattice->cell_ns;
    return ns - (offset < 0 ? offset + lattice->cell_ns : offset);
}

static int64_t cell_after(const struct lattice *lattice, const struct event *event)
{
    return cell_start(lattice, MAX(event->end_ns - 1, event->start_ns)) + lattice->cell_ns;
}

static struct filter activity(int64_t from_ns, int64_t to_ns)
{
    return (struct filter){.categories = ACTIVITY, .by_time = true, .from_ns = from_ns, .to_ns = to_ns};
}

/* The fold of the idle run that holds the cell starting at `ns`. Time outside the trace is not folded. */
static bool fold_around(const struct lattice *lattice, int64_t ns, struct interval *fold)
{
    struct extent all = trace_extent(lattice->trace, 0);
    struct filter before = activity(-TIME_LIMIT_NS, ns), after = {.categories = ACTIVITY};
    struct event event;
    int64_t start_ns = events_last_to_end(lattice->trace, &before, &event)
                           ? cell_after(lattice, &event)
                           : cell_start(lattice, all.start_ns);
    int64_t end_ns =
        cell_start(lattice, events_next(lattice->trace, &after, ns, 0, &event) ? event.start_ns : all.end_ns);
    *fold = (struct interval){start_ns + FOLD_MARGIN_CELLS * lattice->cell_ns,
                              end_ns - FOLD_MARGIN_CELLS * lattice->cell_ns};
    return start_ns <= ns && (end_ns - start_ns) / lattice->cell_ns >= MIN_IDLE_CELLS;
}

/* The first fold that ends after `ns` and starts before `limit_ns`. */
static bool next_fold(const struct lattice *lattice, int64_t ns, int64_t limit_ns, struct interval *fold)
{
    if (fold_around(lattice, ns, fold) && fold->end_ns > ns)
        return fold->start_ns < limit_ns;
    struct extent all = trace_extent(lattice->trace, 0);
    int64_t reach_ns = MIN_IDLE_CELLS * lattice->cell_ns;
    for (int64_t at = MAX(ns, cell_start(lattice, all.start_ns)); at < MIN(limit_ns, all.end_ns);) {
        struct filter ahead = activity(at, at + reach_ns);
        struct event event;
        if (!events_last_to_end(lattice->trace, &ahead, &event))
            return fold_around(lattice, at, fold) && fold->end_ns > ns && fold->start_ns < limit_ns;
        at = MAX(cell_after(lattice, &event), at + lattice->cell_ns);
    }
    return false;
}

/* The last fold that starts before `ns` and ends after `limit_ns`. */
static bool previous_fold(const struct lattice *lattice, int64_t ns, int64_t limit_ns, struct interval *fold)
{
    if (fold_around(lattice, ns - lattice->cell_ns, fold) && fold->start_ns < ns)
        return fold->end_ns > limit_ns;
    struct extent all = trace_extent(lattice->trace, 0);
    int64_t reach_ns = MIN_IDLE_CELLS * lattice->cell_ns;
    for (int64_t at = MIN(ns, cell_start(lattice, all.end_ns)); at > MAX(limit_ns, all.start_ns);) {
        struct filter behind = activity(at - reach_ns, at);
        struct event event;
        if (!events_next(lattice->trace, &behind, INT64_MIN, 0, &event))
            return fold_around(lattice, at - lattice->cell_ns, fold) && fold->start_ns < ns &&
                   fold->end_ns > limit_ns;
        at = MIN(cell_start(lattice, event.start_ns), at - lattice->cell_ns);
    }
    return false;
}

static void add_segment(struct axis *axis, int *column, int64_t cell_ns, int count, bool is_fold)
{
    if (count <= 0)
        return;
    vec_push(&axis->segments, (struct segment){{axis->end_ns, cell_ns, count}, *column, is_fold});
    axis->end_ns += cell_ns * count;
    *column += count;
}

void axis_build(struct axis *axis, struct trace *trace, struct window window, int width)
{
    struct lattice lattice = {trace, window.start_ns, window.cell_ns};
    axis->window = window;
    axis->width = width;
    axis->end_ns = window.start_ns;
    axis->segments.count = 0;
    for (int column = 0; column < width;) {
        struct interval fold;
        int64_t limit_ns = axis->end_ns + (width - column) * window.cell_ns;
        if (!window.folded || !next_fold(&lattice, axis->end_ns, limit_ns, &fold)) {
            add_segment(axis, &column, window.cell_ns, width - column, false);
            break;
        }
        int before = (int)(MAX(fold.start_ns - axis->end_ns, 0) / window.cell_ns);
        add_segment(axis, &column, window.cell_ns, before, false);
        add_segment(axis, &column, fold.end_ns - axis->end_ns, 1, true);
    }
}

void axis_part(const struct axis *axis, struct columns columns, struct axis *part)
{
    part->window = axis->window;
    part->window.start_ns = part->end_ns = axis_time(axis, columns.first);
    part->width = 0;
    part->segments.count = 0;
    vec_each (segment, &axis->segments)
        add_segment(part, &part->width, segment->grid.cell_ns,
                    MIN(segment->column + segment->grid.count, columns.last + 1) -
                        MAX(segment->column, columns.first),
                    segment->is_fold);
}

void axis_free(struct axis *axis)
{
    vec_free(&axis->segments);
}

int64_t axis_time(const struct axis *axis, int column)
{
    column = CLAMP(column, 0, axis->width);
    const struct segment *segment = vec_last(&axis->segments);
    while (segment->column > column)
        segment--;
    return segment->grid.start_ns + (column - segment->column) * segment->grid.cell_ns;
}

int axis_eighths(const struct axis *axis, int64_t ns)
{
    if (ns < axis->window.start_ns)
        return -4;
    if (ns > axis->end_ns)
        return axis->width * 8 + 4;
    const struct segment *segment = vec_last(&axis->segments);
    while (segment->grid.start_ns > ns)
        segment--;
    int64_t offset_ns = ns - segment->grid.start_ns, inside_ns = offset_ns % segment->grid.cell_ns;
    int eighths = (int)((double)inside_ns * 8 / (double)segment->grid.cell_ns + 0.5);
    int column = segment->column + (int)(offset_ns / segment->grid.cell_ns);
    return column * 8 + (inside_ns ? CLAMP(eighths, 1, 7) : 0);
}

int axis_column(const struct axis *axis, int64_t ns)
{
    return (axis_eighths(axis, ns) + 8) / 8 - 1;
}

struct columns axis_columns(const struct axis *axis, int64_t start_ns, int64_t end_ns)
{
    int first = axis_column(axis, start_ns), last = axis_column(axis, MAX(end_ns - 1, start_ns));
    return (struct columns){MAX(first, 0), MIN(last, axis->width - 1)};
}

bool axis_shows(const struct axis *axis, int64_t start_ns, int64_t end_ns)
{
    return start_ns < axis->end_ns && MAX(end_ns - 1, start_ns) >= axis->window.start_ns;
}

struct filter axis_filter(const struct axis *axis, int32_t track, int lane)
{
    return (struct filter){.track = track,
                           .by_lane = true,
                           .lane = lane,
                           .by_time = true,
                           .from_ns = axis->window.start_ns,
                           .to_ns = axis->end_ns};
}

void axis_add_cells(const struct axis *axis, struct trace *trace, int32_t track, int lane, struct cell *cells)
{
    vec_each (segment, &axis->segments)
        cells_add(trace, track, lane, segment->grid, cells + segment->column);
}

void axis_light_matches(const struct axis *axis, struct trace *trace, struct filter filter, bool *lit)
{
    struct event match;
    for (int column = 0; column < axis->width; column++) {
        filter.from_ns = axis_time(axis, column);
        if (!events_next(trace, &filter, INT64_MIN, 0, &match))
            break;
        struct columns columns = axis_columns(axis, match.start_ns, match.end_ns);
        for (column = MAX(column, columns.first); column < columns.last; column++)
            lit[column] = true;
        lit[column] = true;
    }
}

/* The limits keep every sum of times within 64 bits. */
struct window axis_legal(struct window window, int width)
{
    int64_t longest_ns = TIME_LIMIT_NS / MAX(width, 4 * MIN_IDLE_CELLS);
    struct grid grid = {CLAMP(window.start_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS),
                        CLAMP(window.cell_ns, 1, longest_ns), width};
    grid = cells_snap(cells_snap(grid)); /* widening can reach a coarser level, with edges of its own */
    return (struct window){grid.start_ns, grid.cell_ns, window.folded};
}

struct window axis_shift(struct trace *trace, struct window window, int columns)
{
    struct lattice lattice = {trace, window.start_ns, window.cell_ns};
    struct interval fold;
    while (window.folded && columns > 0 &&
           next_fold(&lattice, window.start_ns, window.start_ns + columns * window.cell_ns, &fold)) {
        columns -= (int)(MAX(fold.start_ns - window.start_ns, 0) / window.cell_ns) + 1;
        window.start_ns = fold.end_ns;
    }
    while (window.folded && columns < 0 &&
           previous_fold(&lattice, window.start_ns, window.start_ns + columns * window.cell_ns, &fold)) {
        columns += (int)(MAX(window.start_ns - fold.end_ns, 0) / window.cell_ns) + 1;
        window.start_ns = fold.start_ns;
    }
    window.start_ns += columns * window.cell_ns;
    return window;
}

struct window axis_anchor(struct trace *trace, struct window window, int width, int64_t ns, int column)
{
    window.start_ns = ns;
    window = axis_legal(window, width);
    window.start_ns = ns - window.cell_ns / 2;
    window = axis_legal(window, width);
    struct lattice lattice = {trace, window.start_ns, window.cell_ns};
    struct interval fold;
    if (window.folded && fold_around(&lattice, window.start_ns, &fold) && fold.start_ns <= ns &&
        ns < fold.end_ns)
        window.start_ns = fold.start_ns;
    return axis_shift(trace, window, -column);
}

/* Folding leaves room to spare, and a closer scale folds more: narrow it while everything still shows. */
static struct window fit_folded(struct trace *trace, struct window window, int width, int64_t start_ns,
                                int64_t end_ns)
{
    struct axis axis = {0};
    int margin = width / 50;
    window.folded = true;
    struct window best = axis_anchor(trace, window, width, start_ns, margin);
    for (int eighths = 4; eighths < 8 && best.cell_ns > 1;) {
        window.cell_ns = best.cell_ns / 8 * eighths;
        struct window closer = axis_anchor(trace, window, width, start_ns, margin);
        axis_build(&axis, trace, closer, width);
        if (closer.cell_ns < best.cell_ns && axis_column(&axis, end_ns) < width - margin)
            best = closer;
        else
            eighths++;
    }
    axis_free(&axis);
    return best;
}

struct window axis_fit(struct trace *trace, bool folded, int width, int64_t start_ns, int64_t end_ns)
{
    int64_t span_ns = MAX(end_ns - start_ns, 1);
    int usable = MAX(width - 2 * MAX(width / 80, 1), 1);
    struct window window = axis_legal((struct window){start_ns, (span_ns - 1) / usable + 1, false}, width);
    struct filter inside = activity(start_ns, start_ns + span_ns);
    struct event event;
    if (folded && events_next(trace, &inside, INT64_MIN, 0, &event))
        return fit_folded(trace, window, width, start_ns, end_ns);
    window.start_ns = start_ns - (window.cell_ns * width - span_ns) / 2;
    if (trace_extent(trace, 0).start_ns >= 0) /* the margin would only put a minus on the ruler */
        window.start_ns = MAX(window.start_ns, 0);
    return axis_legal(window, width);
}

static bool parse_time(const char *text, size_t length, int64_t *ns)
{
    bool is_negative = *text == '-';
    char *copy = xstrndup(text + is_negative, length - is_negative);
    bool is_valid =
        units_parse_duration(copy, strcmp(copy, "0") == 0, ns) && *ns >= 0 && *ns <= 2 * TIME_LIMIT_NS;
    free(copy);
    if (is_valid && is_negative)
        *ns = -*ns;
    return is_valid;
}

bool axis_parse_times(const char *text, int64_t *start_ns, int64_t *end_ns)
{
    const char *dots = strstr(text, ".."), *second = dots ? dots + 2 : text;
    return parse_time(text, dots ? (size_t)(dots - text) : strlen(text), start_ns) &&
           parse_time(second, strlen(second), end_ns) && *start_ns <= *end_ns && *start_ns >= -TIME_LIMIT_NS;
}
