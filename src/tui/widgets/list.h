/* A cursor in a list that scrolls, and the keys that move it. */
#pragma once

#include "tui/terminal/canvas.h"
#include "tui/terminal/keys.h"

/* The owner keeps the first three up to date. */
struct list {
    int count;
    int y, height; /* its lines on the screen */
    int index, top;
};

/* How many lines a key or the wheel moves, up if negative; 0 for any other input. */
int list_distance(uint32_t key, int page_lines);
/* Moves the cursor by a key, the wheel or a click. Returns true for a click on the cursor's own line. */
bool list_input(struct list *list, struct input input);
/* Keeps the cursor inside the list and on the screen, and returns the end of the entries that show. */
int list_scroll(struct list *list);

/* Clears a line, marks it if it is the cursor's, and returns the style for its text. */
struct style list_begin_line(struct canvas *canvas, int y, bool on_cursor, bool is_error);
/* Ends a line with a dim note, unless too little of it would fit to be read. */
void list_draw_note(struct canvas *canvas, int x, int y, struct style line, const char *note);
/* The line under a list, with the cursor's place in it. */
void list_draw_rule(const struct list *list, struct canvas *canvas, int y);
