/* Key presses and mouse events, from a terminal's bytes or from a script such as "ww<Enter>". */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

/* A key is a Unicode character or one of these. */
enum {
    INPUT_NONE = 0,
    INPUT_CTRL_C = 3,
    INPUT_TAB = '\t',
    INPUT_CTRL_L = 12,
    INPUT_ENTER = '\r',
    INPUT_CTRL_U = 21,
    INPUT_CTRL_Z = 26,
    INPUT_ESCAPE = 27,
    INPUT_BACKSPACE = 127,
    INPUT_UP = 0x110000,
    INPUT_DOWN,
    INPUT_RIGHT,
    INPUT_LEFT,
    INPUT_HOME,
    INPUT_END,
    INPUT_PAGE_UP,
    INPUT_PAGE_DOWN,
    INPUT_BACK_TAB,
    INPUT_DARK_BACKGROUND, /* the terminal's answer when asked for its background */
    INPUT_LIGHT_BACKGROUND,
    INPUT_PRESS, /* from here on they have a position */
    INPUT_DRAG,
    INPUT_RELEASE,
    INPUT_WHEEL_UP,
    INPUT_WHEEL_DOWN
};

struct input {
    uint32_t key;
    int x, y; /* from 0 */
};

typedef VEC(struct input) input_list;

/* Reads one input from the front of `bytes` and returns how many it took, or 0 if more must come first.
 * With `final`, no more will. A sequence that means nothing here gives INPUT_NONE. */
size_t keys_decode(const char *bytes, size_t size, bool final, struct input *out);

/* Appends a script's inputs: characters, and names such as <Enter>, <lt> or <Click:40,5>. */
bool keys_parse(const char *script, input_list *out, struct error *error);

bool keys_check(const char *script, struct error *error);

struct key_name {
    char text[16];
};

struct key_name keys_name(uint32_t key);
