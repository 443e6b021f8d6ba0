#include "tui/widgets/list.h"

#include "base/text.h"

enum {
    MIN_NOTE_COLUMNS = 10,
    WHEEL_LINES = 3,
    TO_THE_END = INT32_MAX / 2
};

int list_distance(uint32_t key, int page_lines)
{
    bool is_up =
        key == INPUT_UP || key == 'k' || key == INPUT_WHEEL_UP || key == INPUT_PAGE_UP || key == INPUT_HOME;
    int lines = key == INPUT_UP || key == INPUT_DOWN || key == 'k' || key == 'j' ? 1
                : key == INPUT_WHEEL_UP || key == INPUT_WHEEL_DOWN               ? WHEEL_LINES
                : key == INPUT_PAGE_UP || key == INPUT_PAGE_DOWN                 ? MAX(page_lines, 1)
                : key == INPUT_HOME || key == INPUT_END                          ? TO_THE_END
                                                                                 : 0;
    return is_up ? -lines : lines;
}

int list_scroll(struct list *list)
{
    int height = MAX(list->height, 1);
    list->index = CLAMP(list->index, 0, MAX(list->count - 1, 0));
    list->top = CLAMP(list->top, list->index - height + 1, list->index);
    list->top = CLAMP(list->top, 0, MAX(list->count - height, 0));
    return MIN(list->top + height, list->count);
}

bool list_input(struct list *list, struct input input)
{
    int end = list_scroll(list), before = list->index, clicked = list->top + input.y - list->y;
    bool is_click = input.key == INPUT_PRESS && clicked >= list->top && clicked < end;
    list->index = is_click ? clicked : before + list_distance(input.key, list->height);
    list_scroll(list);
    return is_click && clicked == before;
}

struct style list_begin_line(struct canvas *canvas, int y, bool on_cursor, bool is_error)
{
    struct style style = on_cursor ? INVERSE : is_error ? INK(COLOUR_ERROR) : PLAIN;
    canvas_fill(canvas, 0, y, canvas->width, ' ', style);
    canvas_put(canvas, 0, y, on_cursor ? U'▸' : ' ', style);
    return style;
}

void list_draw_note(struct canvas *canvas, int x, int y, struct style line, const char *note)
{
    int room = canvas->width - x - 1;
    if (room >= MIN(text_width(note), MIN_NOTE_COLUMNS))
        canvas_text(canvas, x, y, room, line.paper ? line : INK(COLOUR_DIM), note);
}

void list_draw_rule(const struct list *list, struct canvas *canvas, int y)
{
    canvas_fill(canvas, 0, y, canvas->width, U'─', INK(COLOUR_FAINT));
    canvas_printf(canvas, 1, y, canvas->width, INK(COLOUR_DIM), " %d of %d ", list->index + 1, list->count);
}
