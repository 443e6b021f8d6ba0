/* Words on the rows for events that cannot be drawn there. They take only empty space. */
#pragma once

#include "tui/state/viewer.h"

void row_notes_draw(struct viewer *viewer, struct canvas *canvas);
