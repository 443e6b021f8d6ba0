/* A document over the whole view: help, or the details of what is selected. */
#pragma once

#include "tui/state/viewer.h"

void page_show_help(struct viewer *viewer);
void page_show_details(struct viewer *viewer);
void page_copy_details(struct viewer *viewer);

/* Scrolls or closes the open page, and says whether the key did either. */
bool page_input(struct viewer *viewer, uint32_t key);
void page_draw(struct viewer *viewer, struct canvas *canvas);
