/* A canvas as one self-contained SVG picture. Blocks and lines are exact shapes, as a good terminal draws
 * them. Everything else stays text, which can be searched and copied. */
#pragma once

#include "tui/terminal/canvas.h"

/* Leaves out the empty lines at the bottom. */
void svg_write(const struct canvas *canvas, enum theme theme, const char *title, struct buffer *out);
