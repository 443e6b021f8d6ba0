#include "tui/timeline/bars.h"

#include "base/text.h"
#include "tui/widgets/cut_names.h"

#include <string.h>

enum {
    MIN_LABEL_COLUMNS = 4,
    MAX_BRIEF_NEIGHBOURS = 2 /* brief events in a column with a bar's end, beyond which none gets a sliver */
};

#define HATCH U'╱'
#define COMMUNICATION U'▞'

/* What took most of a cell that is not empty; a failed call outranks everything. */
static enum category dominant_category(const struct cell *cell)
{
    if (cell->categories & CATEGORY_BIT(CATEGORY_CALL_FAILED))
        return CATEGORY_CALL_FAILED;
    enum category dominant = (enum category)__builtin_ctz(cell->categories);
    for (uint32_t rest = cell->categories; rest; rest &= rest - 1)
        if (cell->busy_ns[__builtin_ctz(rest)] > cell->busy_ns[dominant])
            dominant = (enum category)__builtin_ctz(rest);
    return dominant;
}

int bars_eighths(int64_t busy_ns, int64_t cell_ns)
{
    return (int)CLAMP((double)busy_ns * 8 / (double)cell_ns + 0.5, 1, 8);
}

int64_t bars_busy_ns(const struct cell *cell)
{
    int64_t busy_ns = 0;
    for (uint32_t rest = cell->categories; rest; rest &= rest - 1)
        busy_ns += MIN(cell->busy_ns[__builtin_ctz(rest)], TIME_LIMIT_NS - busy_ns);
    return busy_ns;
}

static int busy_eighths(const struct strip *strip, int column, const struct cell *cell)
{
    return bars_eighths(bars_busy_ns(cell),
                        axis_time(strip->axis, column + 1) - axis_time(strip->axis, column));
}

/* What fills a bar of this category where there is no colour; a space for bars in brackets. */
static uint32_t pattern_of(enum category category)
{
    static const uint32_t patterns[] = {
        [CATEGORY_KERNEL] = U'█', [CATEGORY_UPLOAD] = U'▲', [CATEGORY_DOWNLOAD] = U'▼',
        [CATEGORY_COPY] = U'◆',   [CATEGORY_MEMSET] = U'▒', [CATEGORY_GRAPH] = U'▓'};
    return category < COUNT_OF(patterns) ? patterns[category] : ' ';
}

/* Without colour the glyph must tell the kind, so it has only two weights left for how busy it was. */
static uint32_t kind_glyph(enum category category, int eighths)
{
    static const uint32_t light[] = {[CATEGORY_UPLOAD] = U'△',
                                     [CATEGORY_DOWNLOAD] = U'▽',
                                     [CATEGORY_COPY] = U'◇',
                                     [CATEGORY_MEMSET] = U'░'};
    if (category == CATEGORY_CALL_FAILED)
        return '!';
    if (category >= COUNT_OF(light) || !light[category])
        return 0;
    return eighths >= 4 ? pattern_of(category) : light[category];
}

bool bars_is_dense(const struct strip *strip)
{
    int64_t lone = -(int64_t)strip->bars.count, crowded = 0;
    for (int column = 0; column < strip->axis->width; column++) {
        lone += strip->cells[column].count == 1;
        crowded += strip->cells[column].count > 1;
    }
    return crowded > 3 && crowded * 2 > lone;
}

static void paint_column(const struct strip *strip, int column, bool by_height)
{
    const struct cell *cell = &strip->cells[column];
    struct canvas *canvas = strip->canvas;
    enum category category = dominant_category(cell);
    int eighths = MIN(busy_eighths(strip, column, cell), strip->is_compact ? 7 : 8);
    uint32_t glyph = strip->is_plain ? kind_glyph(category, eighths) : 0;
    bool has_own_colour =
        strip->colours[column] && (category == CATEGORY_KERNEL || category == CATEGORY_RANGE);
    enum colour colour =
        has_own_colour ? strip->colours[column] : theme_category(category, strip->second_shade);
    if (strip->is_plain && colour == COLOUR_COMMUNICATION)
        glyph = COMMUNICATION;
    if (strip->is_plain && category == CATEGORY_CALL_SYNC && cell->count > 1 && eighths >= 4)
        glyph = HATCH;
    if (category == CATEGORY_MARK)
        glyph = U'●';
    if (!glyph)
        glyph = (by_height || cell->count > 1 ? canvas_rising_block : canvas_left_block)(canvas, eighths);
    struct style style = INK(colour);
    /* Or a row that is barely busy would be barely seen. The troughs of ranks' lines would run together. */
    if ((by_height || cell->count > 1) && !strip->is_compact)
        style.paper = COLOUR_TROUGH;
    if (strip->emphases[column] == EMPHASIS_DIMMED)
        style.ink = COLOUR_MUTED;
    else if (strip->emphases[column] == EMPHASIS_LINKED)
        style.paper = COLOUR_BAND;
    else if (strip->emphases[column] == EMPHASIS_SELECTED)
        style = eighths < 6 ? (struct style){.ink = style.ink, .paper = COLOUR_TEXT} : INK(COLOUR_TEXT);
    canvas_put(canvas, strip->x + column, strip->y, glyph, style);
}

static int first_whole_column(const struct bar *bar)
{
    return (bar->from + 7) / 8;
}

static int end_of_whole_columns(const struct bar *bar, int width)
{
    return MIN(bar->to / 8, width);
}

bool bars_has_label(const struct bar *bar, int width)
{
    int columns = end_of_whole_columns(bar, width) - first_whole_column(bar);
    return columns >= MIN_LABEL_COLUMNS || columns >= text_width(bar->label);
}

static bool is_blocked_at(const struct bar *bar, int eighths)
{
    return eighths >= bar->blocked_from && eighths < bar->blocked_to;
}

static enum colour colour_at(const struct bar *bar, int eighths)
{
    if (bar->emphasis == EMPHASIS_SELECTED)
        return COLOUR_TEXT;
    if (bar->emphasis == EMPHASIS_DIMMED)
        return COLOUR_MUTED;
    if (is_blocked_at(bar, eighths))
        return COLOUR_BLOCKED;
    return bar->colour ? bar->colour : theme_category(bar->category, bar->second_shade);
}

/* A label that does not fit first loses the prefix that all calls, operators or collectives share. */
static const char *shortened(const struct bar *bar, int room)
{
    const char *collective = bar->colour == COLOUR_COMMUNICATION ? strstr(bar->label, "Kernel_") : NULL;
    if (collective && text_width(bar->label) > room)
        return collective + strlen("Kernel_");
    static const char *const prefixes[] = {
        "cuda", "hip", "cu", "aten::", "autograd::engine::evaluate_function: ", "Memcpy "};
    if (text_width(bar->label) <= room || bar->category == CATEGORY_KERNEL || bar->category == CATEGORY_RANGE)
        return bar->label;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(bar->label, prefixes[i]) && bar->label[strlen(prefixes[i])])
            return bar->label + strlen(prefixes[i]);
    return bar->label;
}

/* Writes the label, and as room allows the note and the duration. Returns the columns used. */
static int write_label(const struct strip *strip, const struct bar *bar, int column, int room,
                       struct style style)
{
    if (bar->sign && room > MIN_LABEL_COLUMNS + 1) {
        struct bar rest = *bar;
        rest.sign = NULL;
        style.underline &= !strip->is_plain;
        int used = canvas_printf(strip->canvas, strip->x + column, strip->y, room, style, "%s ", bar->sign);
        return used + write_label(strip, &rest, column + used, room - used, style);
    }
    const char *label = shortened(bar, room), *note = bar->kernel ? bar->kernel : bar->size.text;
    if (room < MIN_LABEL_COLUMNS - strip->is_plain && text_width(label) > room)
        return 0;
    int x = strip->x + column;
    style.underline &= !strip->is_plain;
    size_t alike = 0;
    if (strlen(label) > (size_t)room)
        vec_each (neighbour, &strip->bars)
            alike = MAX(alike, cut_names_alike(label, shortened(neighbour, room)));
    int used = cut_names_draw(strip->canvas, x, strip->y, room, style, label, alike);
    style.bold = style.underline = false;
    if (*note && room - used > MIN(text_width(note), 2 * MIN_LABEL_COLUMNS))
        used += canvas_printf(strip->canvas, x + used, strip->y, room - used, style, " %s", note);
    if (room - used < 10 || bar->duration_ns == UNKNOWN)
        return used;
    struct quantity duration = units_duration(bar->duration_ns);
    const char *ending = !bar->unfinished                                  ? duration.text
                         : (CATEGORY_BIT(bar->category) & CATEGORIES_CALL) ? "has not returned"
                                                                           : "has not ended";
    if (room - used > text_width(ending) + 2)
        used += canvas_printf(strip->canvas, x + used, strip->y, room - used, style, "  %s", ending);
    return used;
}

static struct style label_style(const struct bar *bar)
{
    if (bar->emphasis == EMPHASIS_SELECTED)
        return (struct style){.ink = COLOUR_BACKGROUND, .paper = COLOUR_TEXT, .bold = true};
    bool linked = bar->emphasis == EMPHASIS_LINKED;
    enum colour paper = colour_at(bar, INT32_MIN);
    return (struct style){.ink = theme_ink_on(paper), .paper = paper, .bold = linked, .underline = linked};
}

static void paint_body(const struct strip *strip, const struct bar *bar)
{
    int first = first_whole_column(bar), end = end_of_whole_columns(bar, strip->axis->width);
    struct style style = label_style(bar);
    canvas_fill(strip->canvas, strip->x + first, strip->y, end - first, ' ',
                (struct style){.ink = style.ink, .paper = style.paper});
    int label_end = first + write_label(strip, bar, first, end - first, style);
    for (int column = first; column < end && bar->blocked_to > bar->blocked_from; column++) {
        struct glyph *glyph = canvas_at(strip->canvas, strip->x + column, strip->y);
        if (!glyph || !is_blocked_at(bar, column * 8 + 4) || bar->emphasis == EMPHASIS_DIMMED)
            continue;
        struct style hatch = {.ink = style.paper == COLOUR_TEXT ? COLOUR_BLOCKED : COLOUR_HATCH,
                              .paper = colour_at(bar, column * 8 + 4)};
        glyph->style.paper = hatch.paper;
        if (bar->emphasis == EMPHASIS_SELECTED) /* its paper stays, so its label takes the colour */
            glyph->style.ink = hatch.ink;
        if (column > label_end || label_end == first)
            canvas_put(strip->canvas, strip->x + column, strip->y, HATCH, hatch);
    }
}

/* A column that a bar only partly fills also has ink for whatever else is in it. */
static int edge_eighths(const struct strip *strip, int column, int own)
{
    return CLAMP(busy_eighths(strip, column, &strip->cells[column]), own, 7);
}

static bool hides_something(const struct strip *strip, int column)
{
    return strip->emphases[column] == EMPHASIS_SELECTED ||
           (strip->cells[column].categories & CATEGORY_BIT(CATEGORY_CALL_FAILED));
}

static void paint_tail(const struct strip *strip, const struct bar *bar)
{
    int column = bar->to / 8;
    if (bar->to % 8 == 0 || column >= strip->axis->width || hides_something(strip, column))
        return;
    canvas_put(strip->canvas, strip->x + column, strip->y,
               canvas_left_block(strip->canvas, edge_eighths(strip, column, bar->to % 8)),
               INK(colour_at(bar, bar->to - 1)));
}

/* There are no blocks that reach from the right, so this is the gap painted on the bar's colour. */
static void paint_head(const struct strip *strip, const struct bar *bar, const struct bar *before)
{
    struct canvas *canvas = strip->canvas;
    int column = bar->from / 8, x = strip->x + column;
    if (bar->from <= 0 || bar->from % 8 == 0 || column >= strip->axis->width ||
        hides_something(strip, column))
        return;
    int own = 8 - bar->from % 8, all = edge_eighths(strip, column, own);
    int tail = before && before->to / 8 == column ? before->to % 8 : 0;
    enum colour colour = colour_at(bar, bar->from),
                tail_colour = tail ? colour_at(before, before->to - 1) : colour;
    if (canvas->look.ascii)
        canvas_put(canvas, x, strip->y, tail ? '|' : canvas_left_block(canvas, all), INK(colour));
    else if (all == 7 && tail_colour != colour)
        canvas_put(canvas, x, strip->y, canvas_left_block(canvas, tail),
                   (struct style){.ink = tail_colour, .paper = colour});
    else if (own > tail)
        canvas_put(canvas, x, strip->y, canvas_left_block(canvas, 8 - all),
                   (struct style){.ink = COLOUR_BACKGROUND, .paper = colour});
}

static void paint_coloured(const struct strip *strip, size_t index)
{
    struct bar bar = strip->bars.items[index];
    const struct bar *next = index + 1 < strip->bars.count ? &strip->bars.items[index + 1] : NULL;
    if (next && next->from == bar.to && bar.to % 8 == 0) /* two bars must not look like one */
        bar.to--;
    paint_head(strip, &bar, index ? &strip->bars.items[index - 1] : NULL);
    paint_body(strip, &bar);
    paint_tail(strip, &bar);
}

/* Whether nothing starts in the column but bars, which show elsewhere. */
static bool holds_only_bars(const struct strip *strip, size_t index, int column)
{
    int starts = 0;
    for (size_t i = index; i < MIN(index + 2, strip->bars.count); i++)
        starts += strip->bars.items[i].from >= 0 && strip->bars.items[i].from / 8 == column;
    return column >= 0 && column < strip->axis->width && strip->cells[column].count <= starts;
}

/* Without colour a bar takes whole columns: those that it fills at least half, and shares with no brief
 * event. */
static void plain_columns(const struct strip *strip, size_t index, int *first, int *end)
{
    const struct bar *bar = &strip->bars.items[index];
    *first = first_whole_column(bar);
    *end = end_of_whole_columns(bar, strip->axis->width);
    *first -=
        bar->from > 0 && bar->from % 8 && bar->from % 8 <= 4 && holds_only_bars(strip, index, *first - 1);
    *end += bar->to % 8 > 4 && holds_only_bars(strip, index, *end);
}

static void erase_slivers(const struct strip *strip, size_t index)
{
    const struct bar *bar = &strip->bars.items[index];
    int first, end;
    plain_columns(strip, index, &first, &end);
    if (end - first < 2)
        return;
    bool is_kernel = bar->category == CATEGORY_KERNEL;
    if (bar->from > 0 && bar->from / 8 < first && holds_only_bars(strip, index, first - 1))
        canvas_put(strip->canvas, strip->x + first - 1, strip->y, is_kernel ? U'▕' : ' ', PLAIN);
    if (bar->to % 8 && bar->to / 8 == end && !is_kernel && holds_only_bars(strip, index, end))
        canvas_put(strip->canvas, strip->x + end, strip->y, ' ', PLAIN);
}

static const char *brackets(const struct bar *bar)
{
    if (bar->emphasis == EMPHASIS_SELECTED)
        return "{}";
    if (bar->category == CATEGORY_CALL_FAILED)
        return "!!";
    if (bar->category == CATEGORY_RANGE || bar->category == CATEGORY_OPERATOR)
        return "()";
    return pattern_of(bar->category) == ' ' ? "[]" : NULL;
}

/* Only work, waiting and the selection are filled. Where brackets are enough, a terminal underlines. */
static uint32_t plain_filling(const struct bar *bar)
{
    if (bar->emphasis == EMPHASIS_DIMMED)
        return '-';
    if (bar->colour == COLOUR_COMMUNICATION)
        return COMMUNICATION;
    if (bar->colour == COLOUR_HOST_WAITING && bar->emphasis != EMPHASIS_SELECTED)
        return '~';
    if (pattern_of(bar->category) != ' ')
        return pattern_of(bar->category);
    return bar->emphasis == EMPHASIS_SELECTED ? U'═' : ' ';
}

static void paint_plain(const struct strip *strip, size_t index)
{
    const struct bar *bar = &strip->bars.items[index];
    struct canvas *canvas = strip->canvas;
    uint32_t pattern = plain_filling(bar);
    struct style style = {.ink = bar->category == CATEGORY_CALL_FAILED ? COLOUR_ERROR : COLOUR_NONE,
                          .underline = pattern == ' '};
    struct style hatch = INK(COLOUR_BLOCKED);
    if (bar->emphasis == EMPHASIS_SELECTED || bar->emphasis == EMPHASIS_DIMMED)
        style = hatch = bar->emphasis == EMPHASIS_SELECTED ? INVERSE : INK(COLOUR_MUTED);
    const char *ends = brackets(bar);
    int first, end;
    plain_columns(strip, index, &first, &end);
    if (end - first < 2)
        return;
    for (int column = first; column < end; column++) {
        bool is_blocked = is_blocked_at(bar, column * 8 + 4);
        canvas_put(canvas, strip->x + column, strip->y, is_blocked ? HATCH : pattern,
                   is_blocked ? hatch : style);
    }
    if (ends && bar->from >= 0)
        canvas_put(canvas, strip->x + first, strip->y, (uint32_t)ends[0], style);
    if (ends && bar->to <= strip->axis->width * 8 && !bar->unfinished)
        canvas_put(canvas, strip->x + end - 1, strip->y, (uint32_t)ends[1], style);
    if (!ends && index + 1 < strip->bars.count && strip->bars.items[index + 1].from / 8 <= end &&
        bar->category == CATEGORY_KERNEL)
        canvas_put(canvas, strip->x + end - 1, strip->y, canvas->look.ascii ? '|' : U'▉', style);
    style.bold = bar->emphasis == EMPHASIS_LINKED;
    int used = write_label(strip, bar, first + 1, end - first - 2, style);
    if (used && used < end - first - 2 && pattern_of(bar->category) == ' ' &&
        !is_blocked_at(bar, (first + 1 + used) * 8 + 4))
        canvas_put(canvas, strip->x + first + 1 + used, strip->y, ' ', style);
}

/* A brief event of another kind at a bar's end, such as a kernel between two copies, gets a sliver.
 * Among many events it does not, unless its kind took most of the column. */
static void paint_brief_neighbour(const struct strip *strip, size_t index, int eighths, bool is_dense)
{
    int column = eighths / 8;
    if (eighths <= 0 || eighths % 8 == 0 || column >= strip->axis->width || hides_something(strip, column) ||
        strip->emphases[column] == EMPHASIS_DIMMED)
        return;
    struct cell brief = strip->cells[column];
    for (size_t i = index ? index - 1 : 0; i < MIN(index + 2, strip->bars.count); i++)
        if (strip->bars.items[i].from / 8 <= column && (strip->bars.items[i].to - 1) / 8 >= column) {
            brief.categories &= ~CATEGORY_BIT(strip->bars.items[i].category);
            brief.count -= strip->bars.items[i].from >= column * 8;
        }
    if (!brief.categories)
        return;
    const struct bar *bar = &strip->bars.items[index];
    enum category category = dominant_category(&brief);
    if ((is_dense || brief.count > MAX_BRIEF_NEIGHBOURS) &&
        category != dominant_category(&strip->cells[column]))
        return;
    int own = busy_eighths(strip, column, &brief);
    int all = busy_eighths(strip, column, &strip->cells[column]);
    uint32_t glyph = strip->is_plain ? kind_glyph(category, own) : 0;
    bool is_backed = all >= 6 && !strip->canvas->look.ascii;
    if (strip->is_plain && !(CATEGORY_BIT(category) & CATEGORIES_OP))
        return;
    canvas_put(
        strip->canvas, strip->x + column, strip->y,
        glyph ? glyph : canvas_left_block(strip->canvas, is_backed || strip->canvas->look.ascii ? own : all),
        (struct style){.ink = category == CATEGORY_KERNEL && strip->colours[column]
                                  ? strip->colours[column]
                                  : theme_category(category, false),
                       .paper = is_backed && !strip->is_plain ? colour_at(bar, eighths - (eighths == bar->to))
                                                              : COLOUR_NONE});
}

/* In a collapsed group a bar can cover another track's events, but not a failed call or the selection. */
static void paint_covered(const struct strip *strip, const struct bar *bar, bool by_height)
{
    for (int column = MAX(first_whole_column(bar), 0); column < end_of_whole_columns(bar, strip->axis->width);
         column++)
        if (strip->cells[column].categories && hides_something(strip, column) &&
            bar->category != CATEGORY_CALL_FAILED)
            paint_column(strip, column, by_height);
}

void bars_paint(const struct strip *strip)
{
    bool by_height =
        strip->is_compact || bars_is_dense(strip); /* heights and widths are hard to read side by side */
    for (int column = 0; column < strip->axis->width; column++)
        if (strip->cells[column].categories)
            paint_column(strip, column, by_height);
    bool has_colour = !strip->is_plain;
    for (size_t i = 0; i < strip->bars.count && !has_colour; i++)
        erase_slivers(strip, i);
    for (size_t i = 0; i < strip->bars.count; i++)
        (has_colour ? paint_coloured : paint_plain)(strip, i);
    for (size_t i = 0; i < strip->bars.count; i++) {
        paint_brief_neighbour(strip, i, strip->bars.items[i].from, by_height);
        paint_brief_neighbour(strip, i, strip->bars.items[i].to, by_height);
        paint_covered(strip, &strip->bars.items[i], by_height);
    }
}
