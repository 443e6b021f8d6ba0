/* The frame as a picture to send. It is made as much taller as it takes to show the pane's whole caption. */
#pragma once

#include "tui/state/viewer.h"

/* Fails if the file exists. */
bool picture_write(struct viewer *viewer, const char *path, struct error *error);
/* To the first of cutline-1.svg, cutline-2.svg, ... that the working folder lacks. */
void picture_save(struct viewer *viewer);
