/* What a key does: the current view's own bindings come first, and then those that views share. */
#pragma once

#include "tui/views/view.h"

#define BACKWARDS(function) .move = (function), .direction = -1
#define FORWARDS(function) .move = (function), .direction = 1

/* NULL if the key has none here. */
const struct binding *keymap_find(const struct viewer *viewer, uint32_t key);
/* Adds every binding of every view, with its keys as the label. */
void keymap_describe(struct document *document);
