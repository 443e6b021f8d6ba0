/* Asks the trace what each visible row holds, and has it painted. The cost follows the screen: a summary
 * for each column, and only those events that are at least a column long. */
#pragma once

#include "tui/state/viewer.h"

/* The name of an event too short to carry it, for the empty space after it. */
struct tag {
    int x, y;
    const char *text;
    bool selected;
};

typedef VEC(struct tag) tag_list;

/* Appends tags for lanes_draw_tags, which comes after whatever else needs empty space. */
void lanes_draw(struct viewer *viewer, struct canvas *canvas, tag_list *tags);
void lanes_draw_tags(const struct viewer *viewer, struct canvas *canvas, const tag_list *tags);
