/* Draws the job as a replay predicts it after a finding's remedy, as the second run. */
#pragma once

#include "tui/state/viewer.h"

/* For the finding in hand. */
bool prediction_show(struct viewer *viewer, struct error *error);
/* Hides the one that is shown, unless another finding has been chosen since. */
void prediction_toggle(struct viewer *viewer);
