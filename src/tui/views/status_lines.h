/* The title and the footer, which every view shares. */
#pragma once

#include "tui/state/viewer.h"

void status_lines_draw(struct viewer *viewer, struct canvas *canvas);
/* Switches to the view whose name is in that column of the title, if any. */
void status_lines_click_title(struct viewer *viewer, int x);
/* Draws the line that long work shows, on a canvas of one line. */
void status_lines_draw_progress(struct canvas *footer, const char *what, int64_t done, int64_t total);

/* For other screens too. The program's name and a title, up to column `right`; returns the next free one. */
int status_lines_draw_name(struct canvas *canvas, int right, const char *title);
/* As many as fit on one line. `hints` is as in struct viewer. */
void status_lines_draw_hints(struct canvas *canvas, const char *const *hints, struct box box);
