/* The text below the rows: the selection's caption, with its details where there is room. */
#pragma once

#include "tui/state/viewer.h"

void pane_draw(struct viewer *viewer, struct canvas *canvas, struct box box);
/* Appends what the pane is about, with all its details. */
void pane_describe(struct viewer *viewer, struct document *document);
/* Draws from line *scroll, and points to `i` if the rest does not fit. */
void pane_draw_document(const struct document *document, struct canvas *canvas, struct box box, int *scroll);
