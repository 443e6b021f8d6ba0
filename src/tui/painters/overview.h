/* One line for the whole trace: how busy its GPUs were, where the window is, and the bookmarks. */
#pragma once

#include "tui/state/viewer.h"

void overview_draw(struct viewer *viewer, struct canvas *canvas);
