/* Moves the window over the trace. */
#pragma once

#include "tui/state/viewer.h"

/* In for a positive direction, by a factor of two. */
void navigate_zoom(struct viewer *viewer, int direction);
void navigate_zoom_at(struct viewer *viewer, int direction, int column);
void navigate_pan(struct viewer *viewer, int direction);
/* By `count` columns, and at most a screen. */
void navigate_shift(struct viewer *viewer, int count);
void navigate_centre(struct viewer *viewer, int64_t ns);
/* Pans only if none of this time is in view. */
void navigate_reveal(struct viewer *viewer, int64_t start_ns, int64_t end_ns);
void navigate_show_time(struct viewer *viewer, int64_t start_ns, int64_t end_ns);
/* The same with a margin on each side. */
void navigate_show_with_context(struct viewer *viewer, int64_t start_ns, int64_t end_ns);

/* Fits the selection with its partners and a little context, or else the measured range. */
void navigate_fit(struct viewer *viewer);
void navigate_whole(struct viewer *viewer);
/* All the GPU's work. */
void navigate_first_frame(struct viewer *viewer);
/* A steady step, or without a loop the same as above. */
void navigate_opening(struct viewer *viewer);
void navigate_fold(struct viewer *viewer);

void navigate_follow(struct viewer *viewer);
/* Keeps up with a growing trace: all its GPU work until the user zooms, and then its end. */
void navigate_to_newest(struct viewer *viewer);
