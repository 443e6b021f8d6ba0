/* Explains the glyphs and colours that are on the timeline at this moment, and no others. */
#pragma once

#include "tui/state/viewer.h"

/* Draws over the bottom of the screen. `frame` is the timeline drawn in colour and in Unicode, in which every
 * kind of mark differs from the rest. */
void legend_draw(struct viewer *viewer, const struct canvas *frame, struct canvas *canvas);
/* Whether it has an entry for this glyph of such a frame. Text needs none. */
bool legend_explains(struct glyph glyph);
