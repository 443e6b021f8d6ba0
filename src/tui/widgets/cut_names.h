/* Cuts a long name where it is like its neighbours, so that what tells it from them stays. */
#pragma once

#include "tui/terminal/canvas.h"

/* The bytes with which both names begin; 0 if they are one name. */
size_t cut_names_alike(const char *name, const char *neighbour);
/* As canvas_text. `alike` is the most that the function above gives for any neighbour. */
int cut_names_draw(struct canvas *canvas, int x, int y, int width, struct style style, const char *name,
                   size_t alike);
