/* The mouse on the timeline. Everything that it does has a key as well. */
#pragma once

#include "tui/state/viewer.h"

void timeline_mouse(struct viewer *viewer, struct input input);
