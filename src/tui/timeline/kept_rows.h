/* What the last frame found in each row. A pan keeps most of the columns, so only the new ones are read. */
#pragma once

#include "base/map.h"
#include "tui/timeline/axis.h"

struct kept_row {
    int64_t frame; /* the last that asked for it */
    struct window window;
    int width;
    struct columns known; /* the others must be read; first > last if all must */
    struct cell *cells;
    int64_t *kernel_ns, *communication_ns; /* in each column, with overlaps counted twice */

    interval_list gaps;     /* of a GPU's row: those long enough to draw */
    struct window searched; /* for them, up to the time below */
    int64_t searched_end_ns;
};

/* Zeroed means empty. It goes by the nodes' places, so free it when the tree is built again. */
struct kept_rows {
    VEC(struct kept_row *) list;
    struct map places; /* by node and lane: the index, plus 1 */
    int64_t frame;
};

enum {
    KEPT_SUMMARY = -1000 /* in place of a lane: the row that stands for a whole node */
};

/* Forgets rows that have scrolled away, once they are many. */
void kept_rows_begin_frame(struct kept_rows *rows);
struct kept_row *kept_rows_find(struct kept_rows *rows, int node, int lane);
/* Moves the known columns to their places on this axis, and zeroes the others. */
void kept_row_align(struct kept_row *row, const struct axis *axis);
void kept_rows_free(struct kept_rows *rows);
