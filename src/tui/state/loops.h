/* The job's steps, as far as they are known. The first frame has time only for those of a small trace, or for
 * a sample of a large one; the rest are found when they are asked for. */
#pragma once

#include "explain/steps/steps.h"
#include "tui/widgets/document.h"

struct viewer;

/* Zeroed means that none are known. */
struct loops {
    loop_list list;
    bool is_complete;
};

/* Takes a few milliseconds at any size. */
void loops_glance(struct viewer *viewer);
/* Makes these the steps of the whole trace, and leaves `all` empty. */
void loops_take(struct viewer *viewer, loop_list *all);
/* False if `progress` cancelled it, and then what was known stays. */
bool loops_complete(struct viewer *viewer, const struct progress *progress);

/* The loop of the cursor's process, or else the one that speaks for the job; NULL if there is none. */
const struct loop *loops_shown(const struct viewer *viewer);
/* The step that the window is about: NULL if the window holds several, or its middle lies in none. */
const struct step *loops_step_in_view(const struct viewer *viewer);
/* "step 12", or only "step" in a sample, where its number is not known. */
struct quantity loops_step_name(const struct loop *loop, const struct step *step);
const char *loops_phase_name(enum step_phase phase);
void loops_describe(const struct loop *loop, const struct step *step, struct document *document);

void loops_show_step(struct viewer *viewer, const struct step *step);
void loops_next_step(struct viewer *viewer, int direction);
void loops_next_outlier(struct viewer *viewer, int direction);
