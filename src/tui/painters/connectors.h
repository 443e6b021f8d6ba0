/* Lines from the selection to what it is tied to. They run along empty rows where they can, never hide an
 * event, and end in an arrow where the other end is out of sight. */
#pragma once

#include "tui/state/viewer.h"

void connectors_draw(struct viewer *viewer, struct canvas *canvas);
