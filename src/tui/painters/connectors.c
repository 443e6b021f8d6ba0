/* Lines from the selection to what it is tied to. They run along empty rows where they can, never hide an
 * event, and end in an arrow where the other end is out of sight. */
#include "base/text.h"
#include "tui/painters/painters.h"
#include "tui/state/layout.h"

enum {
    LABEL_NAME_COLUMNS = 32,
    MAX_FAN = 12 /* beyond this many, only the first on each row gets a line */
};

/* The sides of a cell that a line leaves by, and how it looks. */
enum {
    UP = 1,
    DOWN = 2,
    LEFT = 4,
    RIGHT = 8,
    SIDES = 15,
    WAIT = 16,
    INFERRED = 32,
    LABEL = 64, /* text that the line must leave whole */
    TIP = 128   /* the last cell before the work that it leads to */
};

struct line_grid {
    struct viewer *viewer;
    struct canvas *canvas;
    struct box box;
    uint8_t *cells;
    bool has_label[2]; /* at the left and right edges */
};

struct end {
    const struct event *event;
    int row, y;
    int column; /* -1 or the width when out of sight */
    int64_t ns;
};

static void mark(struct line_grid *grid, int column, int y, int bits)
{
    y -= grid->box.y;
    if (column >= 0 && column < grid->box.width && y >= 0 && y < grid->box.height)
        grid->cells[y * grid->box.width + column] |= (uint8_t)bits;
}

static void run_down(struct line_grid *grid, int column, int one_y, int other_y, int look)
{
    for (int y = MIN(one_y, other_y); y < MAX(one_y, other_y); y++) {
        mark(grid, column, y, DOWN | look);
        mark(grid, column, y + 1, UP | look);
    }
}

static void run_across(struct line_grid *grid, int y, int one_column, int other_column, int look)
{
    for (int column = MIN(one_column, other_column); column < MAX(one_column, other_column); column++) {
        mark(grid, column, y, RIGHT | look);
        mark(grid, column + 1, y, LEFT | look);
    }
}

/* The event's column nearest to the time, staying on whatever part of it is in sight. */
static struct end end_of(const struct viewer *viewer, const struct event *event, int64_t ns)
{
    const struct axis *axis = &viewer->axis;
    /* Not a column that it barely enters, where the line would seem to leave its neighbour. */
    int64_t inset_ns = MIN(axis->window.cell_ns, event_duration_ns(event)) / 2;
    int64_t first_ns = event->start_ns + inset_ns, last_ns = MAX(event->end_ns - 1 - inset_ns, first_ns);
    ns = CLAMP(ns, first_ns, last_ns);
    int column = axis_column(axis, ns);
    if (axis_shows(axis, event->start_ns, event->end_ns))
        column = CLAMP(column, 0, axis->width - 1);
    int row = layout_row_of(viewer, event);
    return (struct end){event, row, row < 0 ? 0 : layout_row_y(viewer, row), column, ns};
}

/* The first empty line between the two, or else the line of the end that is in sight. */
static int crossing_y(const struct line_grid *grid, struct end from, struct end to)
{
    int way = to.y > from.y ? 1 : -1;
    for (int y = from.y + way; from.y != to.y && y != to.y; y += way) {
        int row = layout_row_at(grid->viewer, y);
        if (row >= 0 &&
            (grid->viewer->rows.list.items[row].kind <= ROW_HEADER ||
             canvas_blank_columns(grid->canvas, grid->box.x, y, grid->box.width) == grid->box.width))
            return y;
    }
    return layout_row_at(grid->viewer, to.y) == to.row ? to.y : from.y;
}

static struct style style_of(int look)
{
    return INK(look & WAIT ? COLOUR_WARNING : COLOUR_LINK);
}

/* Says what lies beyond the edge, and how far. It stops short of the line's other end. */
static void draw_offscreen_label(struct line_grid *grid, struct end end, int y, int room, int look)
{
    const struct axis *axis = &grid->viewer->axis;
    bool is_right = end.column >= 0;
    if (grid->has_label[is_right])
        return;
    grid->has_label[is_right] = true;
    struct quantity distance = units_duration(is_right ? end.event->start_ns - axis->end_ns
                                                       : axis->window.start_ns - end.event->end_ns);
    struct buffer name = {0};
    text_fit(&name, trace_name(grid->viewer->trace, end.event->name), LABEL_NAME_COLUMNS, false);
    char *text = xasprintf(is_right ? " %s, %s on ▶" : "◀ %s, %s back ", buffer_text(&name), distance.text);
    buffer_free(&name);
    int width = text_width(text), right = grid->box.x + grid->box.width;
    int x = is_right ? right - width : grid->box.x;
    if (width < room && canvas_blank_columns(grid->canvas, x, y, width) == width) {
        canvas_text(grid->canvas, x, y, width, style_of(look), text);
        for (int i = 0; i < width; i++)
            mark(grid, x - grid->box.x + i, y, LABEL);
    } else {
        canvas_put(grid->canvas, is_right ? right - 1 : grid->box.x, y, is_right ? U'▶' : U'◀',
                   style_of(look));
    }
    free(text);
}

static void add_line(struct line_grid *grid, struct end from, struct end to, int look)
{
    struct end ends[] = {from, to};
    int width = grid->box.width, y = crossing_y(grid, from, to);
    if (from.column == to.column && (from.column < 0 || from.column >= width))
        return;
    run_across(grid, y, from.column, to.column, look);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct end end = ends[i];
        bool is_beside = end.column < 0 || end.column >= width;
        if (is_beside && layout_row_at(grid->viewer, y) >= 0)
            draw_offscreen_label(grid, end, y, abs(from.column - to.column), look);
        if (is_beside)
            continue;
        run_down(grid, end.column, y, end.y, look);
        if (i == 1 && end.y > y && layout_row_at(grid->viewer, end.y) >= 0)
            mark(grid, end.column, end.y - 1, TIP);
        if (layout_row_at(grid->viewer, end.y) < 0)
            canvas_put(grid->canvas, grid->box.x + end.column, end.y, end.y < grid->box.y ? U'▲' : U'▼',
                       style_of(look));
    }
}

static void paint(const struct line_grid *grid, int x, int y, int bits)
{
    static const uint32_t lines[] = U" │││─┘┐┤─└┌├─┴┬┼";
    struct glyph *glyph = canvas_at(grid->canvas, x, y);
    int sides = bits & SIDES;
    bool is_end = (sides & (sides - 1)) == 0;
    if (!glyph || is_end || (bits & LABEL))
        return;
    uint32_t line = lines[sides];
    if ((bits & INFERRED) && (line == U'│' || line == U'─'))
        line = line == U'│' ? U'┊' : U'╌';
    if ((bits & TIP) && sides == (UP | DOWN) && !grid->canvas->look.colour)
        line = U'↓';
    bool is_upright = sides & (UP | DOWN);
    bool is_bare = glyph->style.paper == COLOUR_NONE || glyph->style.paper == COLOUR_TROUGH;
    bool is_bar = !is_bare && glyph->style.paper != COLOUR_TEXT;
    if (is_bare && glyph->character == ' ' && (is_upright || !glyph->style.underline))
        canvas_put(grid->canvas, x, y, line, style_of(bits));
    else if (glyph->character == ' ' && is_bar && is_upright)
        canvas_put(grid->canvas, x, y, line,
                   (struct style){.ink = theme_ink_on(glyph->style.paper), .paper = glyph->style.paper});
    else if (is_bare && sides == (UP | DOWN))
        glyph->style.paper = COLOUR_FAINT;
}

void connectors_draw(struct viewer *viewer, struct canvas *canvas)
{
    struct box box = viewer->layout.timeline;
    if (!viewer->links.list.count || !box.height)
        return;
    struct line_grid grid = {
        viewer, canvas, box, xcalloc((size_t)box.width * (size_t)box.height, 1), {false}};
    bool *has_line = xcalloc(viewer->rows.list.count, sizeof *has_line);
    vec_each (link, &viewer->links.list) {
        struct end to = end_of(viewer, &link->to, link->to_ns);
        struct end from = end_of(viewer, &link->from, link->from_ns == UNKNOWN ? to.ns : link->from_ns);
        if (link->is_wait && event_is(&link->to, CATEGORIES_CALL)) /* straight up from the work's end */
            to = end_of(viewer, &link->to, from.ns);
        if (from.row < 0 || to.row < 0 || link->from.untimed || link->to.untimed ||
            (viewer->links.list.count > MAX_FAN && has_line[to.row] && !link->is_wait))
            continue;
        has_line[to.row] = true;
        add_line(&grid, from, to, (link->is_wait ? WAIT : 0) | (link->inferred ? INFERRED : 0));
    }
    for (int y = 0; y < box.height; y++)
        for (int column = 0; column < box.width; column++)
            paint(&grid, box.x + column, box.y + y, grid.cells[y * box.width + column]);
    free(has_line);
    free(grid.cells);
}
