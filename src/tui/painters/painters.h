/* The layers of the timeline, each drawn from the viewer's state by a file of this folder. */
#pragma once

#include "tui/state/viewer.h"

void overview_draw(struct viewer *viewer, struct canvas *canvas);
void steps_line_draw(const struct viewer *viewer, struct canvas *canvas);
void row_notes_draw(struct viewer *viewer, struct canvas *canvas);
void connectors_draw(struct viewer *viewer, struct canvas *canvas);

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
