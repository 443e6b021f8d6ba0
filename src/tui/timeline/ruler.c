#include "tui/timeline/ruler.h"

#include "base/text.h"

#include <inttypes.h>

#define SECOND_NS INT64_C(1000000000)

enum {
    MIN_TICK_COLUMNS = 11
};

static const struct unit {
    const char *name;
    int64_t ns;
} UNITS[] = {{"ns", 1},
             {"µs", 1000},
             {"ms", 1000000},
             {"s", SECOND_NS},
             {"min", 60 * SECOND_NS},
             {"h", 3600 * SECOND_NS}};

/* The least round distance between ticks of at least this long. */
static int64_t round_tick_ns(int64_t least_ns)
{
    static const int64_t clock_ticks_s[] = {15, 30, 60, 120, 300, 600, 900, 1800};
    int64_t scale_ns = 1;
    if (least_ns > 10 * SECOND_NS) {
        for (size_t i = 0; i < COUNT_OF(clock_ticks_s); i++)
            if (clock_ticks_s[i] * SECOND_NS >= least_ns)
                return clock_ticks_s[i] * SECOND_NS;
        scale_ns = 3600 * SECOND_NS;
    }
    while (scale_ns * 5 < least_ns)
        scale_ns *= 10;
    return scale_ns * (scale_ns >= least_ns ? 1 : scale_ns * 2 >= least_ns ? 2 : 5);
}

static int64_t floor_to(int64_t ns, int64_t tick_ns)
{
    return ns - (ns % tick_ns + tick_ns) % tick_ns;
}

static const struct unit *unit_within(int64_t ns, const struct unit *largest)
{
    const struct unit *unit = UNITS;
    while (unit < largest && unit[1].ns <= imaxabs(ns))
        unit++;
    return unit;
}

/* Exactly, with no more decimals than it takes. */
static struct quantity exact_time(int64_t ns)
{
    const struct unit *unit = unit_within(ns, &UNITS[3]);
    int digits = 3 * (int)(unit - UNITS);
    int64_t fraction = imaxabs(ns) % unit->ns;
    for (; digits > 0 && fraction % 10 == 0; digits--)
        fraction /= 10;
    return units_format("%" PRId64 "%s%.*" PRId64 " %s", ns / unit->ns, digits ? "." : "", digits, fraction,
                        ns ? unit->name : "");
}

struct quantity ruler_time(int64_t ns, int64_t resolution_ns)
{
    const struct unit *unit = unit_within(ns, &UNITS[3]);
    int64_t last_digit_ns = unit->ns / 1000;
    int digits = 3;
    if (last_digit_ns <= resolution_ns)
        return units_time(ns);
    for (; last_digit_ns > MAX(resolution_ns, 1); last_digit_ns /= 10)
        digits++;
    return units_format("%" PRId64 ".%0*" PRId64 " %s", ns / unit->ns, MIN(digits, 9),
                        imaxabs(ns) % unit->ns / last_digit_ns, unit->name);
}

struct scale {
    int64_t tick_ns, base_ns;
    const struct unit *unit;
};

static struct scale scale_of(const struct axis *axis)
{
    struct scale scale = {.tick_ns = round_tick_ns(axis->window.cell_ns * MIN_TICK_COLUMNS)};
    scale.unit = unit_within(scale.tick_ns, &UNITS[COUNT_OF(UNITS) - 1]);
    bool is_far = imaxabs(axis->window.start_ns) / scale.tick_ns >= 5000; /* more than five digits */
    if (scale.unit->ns < SECOND_NS && is_far)
        scale.base_ns = floor_to(axis->window.start_ns, scale.unit[1].ns);
    return scale;
}

static struct quantity tick_label(const struct scale *scale, int64_t ns)
{
    int64_t offset_ns = ns - scale->base_ns;
    if (scale->unit->ns < SECOND_NS)
        return exact_time(offset_ns);
    return units_format("%" PRId64 " %s", offset_ns / scale->unit->ns, offset_ns ? scale->unit->name : "");
}

/* Says how long each fold is, where there is room. */
static void draw_folds(const struct axis *axis, struct canvas *canvas, int x, int y)
{
    vec_each (segment, &axis->segments) {
        if (!segment->is_fold)
            continue;
        struct quantity length = units_duration(segment->grid.cell_ns);
        int room = segment < vec_last(&axis->segments) ? segment[1].grid.count : 0;
        canvas_put(canvas, x + segment->column, y, U'≈', INK(COLOUR_ACCENT));
        if (text_width(length.text) < room)
            canvas_text(canvas, x + segment->column + 1, y, room, INK(COLOUR_ACCENT), length.text);
    }
}

void ruler_draw(const struct axis *axis, struct canvas *canvas, int x, int y)
{
    struct scale scale = scale_of(axis);
    if (scale.base_ns)
        canvas_text_right(canvas, x - 1, y, x - 1, INK(COLOUR_DIM),
                          units_format("%s +", exact_time(scale.base_ns).text).text);
    draw_folds(axis, canvas, x, y);
    vec_each (segment, &axis->segments) {
        int64_t end_ns = segment->grid.start_ns + segment->grid.count * segment->grid.cell_ns;
        int64_t ns = floor_to(segment->grid.start_ns + scale.tick_ns - 1, scale.tick_ns);
        for (; ns < end_ns && !segment->is_fold; ns += scale.tick_ns) {
            struct quantity label = tick_label(&scale, ns);
            int tick_x = x + axis_column(axis, ns), width = text_width(label.text);
            if (canvas_blank_columns(canvas, tick_x, y, width + 1) <= width)
                continue;
            canvas_put(canvas, tick_x, y, U'│', INK(COLOUR_FAINT));
            canvas_text(canvas, tick_x + 1, y, width, INK(COLOUR_DIM), label.text);
        }
    }
}
