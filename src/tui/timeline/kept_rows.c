#include "tui/timeline/kept_rows.h"

#include <string.h>

enum {
    MOST_UNSEEN_ROWS = 16
};

void kept_rows_begin_frame(struct kept_rows *rows)
{
    int64_t unseen = 0;
    vec_each (row, &rows->list)
        unseen += (*row)->frame != rows->frame;
    if (unseen > MOST_UNSEEN_ROWS)
        kept_rows_free(rows);
    rows->frame++;
}

struct kept_row *kept_rows_find(struct kept_rows *rows, int node, int lane)
{
    int64_t *place = map_slot(&rows->places, node, lane);
    if (!*place) {
        vec_push(&rows->list, xcalloc(1, sizeof(struct kept_row)));
        *place = (int64_t)rows->list.count;
    }
    rows->list.items[*place - 1]->frame = rows->frame;
    return rows->list.items[*place - 1];
}

/* By how many columns the axis lies after the row; `width` where they share none, or folds may differ. */
static int columns_moved(const struct kept_row *row, const struct axis *axis)
{
    int64_t moved_ns = axis->window.start_ns - row->window.start_ns, cell_ns = axis->window.cell_ns;
    if (row->width != axis->width)
        return axis->width;
    if (axis_same_window(row->window, axis->window))
        return 0;
    if (row->window.folded || axis->window.folded || row->window.cell_ns != cell_ns || moved_ns % cell_ns)
        return axis->width;
    return (int)CLAMP(moved_ns / cell_ns, -axis->width, axis->width);
}

static void *move_columns(void *items, size_t item_bytes, int width, struct columns known, int moved)
{
    char *bytes = xrealloc(items, (size_t)width, item_bytes);
    size_t first = (size_t)known.first, end = (size_t)known.last + 1;
    if (moved && first < end)
        memmove(bytes + first * item_bytes, bytes + (size_t)(known.first + moved) * item_bytes,
                (end - first) * item_bytes);
    memset(bytes, 0, first * item_bytes);
    memset(bytes + end * item_bytes, 0, ((size_t)width - end) * item_bytes);
    return bytes;
}

void kept_row_align(struct kept_row *row, const struct axis *axis)
{
    int moved = columns_moved(row, axis), width = axis->width;
    struct columns known = {MAX(row->known.first - moved, 0), MIN(row->known.last - moved, width - 1)};
    row->known = known = known.first <= known.last && moved < width ? known : (struct columns){0, -1};
    row->window = axis->window;
    row->width = width;
    row->cells = move_columns(row->cells, sizeof *row->cells, width, known, moved);
    row->kernel_ns = move_columns(row->kernel_ns, sizeof *row->kernel_ns, width, known, moved);
    row->communication_ns =
        move_columns(row->communication_ns, sizeof *row->communication_ns, width, known, moved);
}

void kept_rows_free(struct kept_rows *rows)
{
    vec_each (row, &rows->list) {
        free((*row)->cells);
        free((*row)->kernel_ns);
        free((*row)->communication_ns);
        vec_free(&(*row)->gaps);
        free(*row);
    }
    vec_free(&rows->list);
    map_free(&rows->places);
}
