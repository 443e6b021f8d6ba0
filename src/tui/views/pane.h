/* The text below the rows: the selection's caption, with its details where there is room. */
#pragma once

#include "tui/state/viewer.h"

void pane_draw(struct viewer *viewer, struct canvas *canvas, struct box box);
/* Appends what the pane is about, with all its details. */
void pane_describe(struct viewer *viewer, struct document *document);
/* For a view with a text of its own, from line `y` to the footer. */
void pane_draw_below(struct viewer *viewer, struct canvas *canvas, int y,
                     void (*describe)(struct viewer *viewer, struct document *document));
