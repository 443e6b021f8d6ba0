/* The terminal: the only module that knows ncurses, escape sequences and signals. A process has one.
 * While it is open, any exit or fatal signal puts the terminal back as it was. */
#pragma once

#include "tui/terminal/canvas.h"
#include "tui/terminal/keys.h"

enum terminal_event {
    TERMINAL_QUIET, /* the time ran out */
    TERMINAL_INPUT,
    TERMINAL_CHANGED, /* its size or its contents: paint again */
    TERMINAL_GONE     /* it hung up, or a signal asks the program to end */
};

/* Takes over stdout's terminal and says what it can show. */
bool terminal_open(enum theme theme, bool ascii, struct look *look, struct error *error);
/* Gives it back. If a signal asked the program to end, this ends it by that signal. */
void terminal_close(void);

/* It can change once the terminal has said what its background is. */
enum theme terminal_theme(void);
/* The size of stdout's terminal, open or not; false if stdout is none. */
bool terminal_size(int *width, int *height);
void terminal_paint(const struct canvas *canvas);
/* Paints a canvas of one line over the last line. */
void terminal_paint_footer(const struct canvas *footer);

/* Waits up to `timeout_ms`, or for ever if that is negative. Ctrl-Z and Ctrl-L are handled here. */
enum terminal_event terminal_read(int timeout_ms, struct input *input);
/* Whether long work should stop. Takes Esc, Ctrl-C or q from the waiting input, with all typed before it. */
bool terminal_interrupted(void);

/* Offers the text to the clipboard of the user's own machine, by OSC 52. */
void terminal_copy(const char *text);

/* How many colours this machine's description of $TERM has; -1 if there is none that can draw a screen. */
int terminal_described_colours(void);
