/* Maps time to columns. Columns are equally long, except that one column may hold a whole stretch in
 * which no GPU work ran or was being launched: a fold. */
#pragma once

#include "db/cells.h"
#include "db/events.h"
#include "explain/work/gaps.h"

/* All that it takes to lay an axis out again. */
struct window {
    int64_t start_ns, cell_ns;
    bool folded;
};

static inline bool axis_same_window(struct window a, struct window b)
{
    return a.start_ns == b.start_ns && a.cell_ns == b.cell_ns && a.folded == b.folded;
}

struct segment {
    struct grid grid;
    int column;
    bool is_fold;
};

/* Zeroed means empty. */
struct axis {
    struct window window;
    int width;
    int64_t end_ns;
    VEC(struct segment) segments;
};

struct columns {
    int first, last;
};

void axis_build(struct axis *axis, struct trace *trace, struct window window, int width);
/* Replaces `part` with these columns of an axis. */
void axis_part(const struct axis *axis, struct columns columns, struct axis *part);
void axis_free(struct axis *axis);

/* Where a column begins; `width` gives the end of the last. */
int64_t axis_time(const struct axis *axis, int column);
/* The column that holds a time: -1 or `width` if it lies outside. */
int axis_column(const struct axis *axis, int64_t ns);
/* The columns in sight that some time touches, however briefly; first > last if there are none. */
struct columns axis_columns(const struct axis *axis, int64_t start_ns, int64_t end_ns);
/* A time's place in eighths of a column: a multiple of 8 only at the very edge of one. */
int axis_eighths(const struct axis *axis, int64_t ns);
/* Whether any of the time from `start_ns` to `end_ns`, which may be the same, is on the axis. */
bool axis_shows(const struct axis *axis, int64_t start_ns, int64_t end_ns);
/* A filter for one lane's events on the axis. */
struct filter axis_filter(const struct axis *axis, int32_t track, int lane);

/* Adds a lane to `cells`, which has an entry for each column. */
void axis_add_cells(const struct axis *axis, struct trace *trace, int32_t track, int lane,
                    struct cell *cells);

/* Sets `lit` for each column that a match of the filter touches. */
void axis_light_matches(const struct axis *axis, struct trace *trace, struct filter filter, bool *lit);

/* The window of about this scale in which time `ns` falls in `column`. */
struct window axis_anchor(struct trace *trace, struct window window, int width, int64_t ns, int column);
/* The window moved by whole columns. */
struct window axis_shift(struct trace *trace, struct window window, int columns);
/* The closest window that shows all this time, with a margin. It is not folded if all of it would be. */
struct window axis_fit(struct trace *trace, bool folded, int width, int64_t start_ns, int64_t end_ns);
/* The nearest window that the arithmetic and the summaries allow. */
struct window axis_legal(struct window window, int width);

/* "1.5ms", which gives both the same time, or "1ms..2ms". */
bool axis_parse_times(const char *text, int64_t *start_ns, int64_t *end_ns);
