/* Replays each finding's remedy, and ranks the findings by what that saves. */
#pragma once

#include "explain/findings/analysis.h"
#include "explain/replay/replay.h"

/* What some options of `cutline whatif` save. */
struct saving {
    int64_t ns;      /* of a steady step, or of the GPU's span; UNKNOWN if they change nothing */
    double share;    /* of that */
    int64_t mean_ns; /* of the mean step, where outliers count too */
    double mean_share;
};

/* `more` and `afterwards`, which gets what then limits the job, may be NULL. */
struct saving saving_of(struct replay *replay, const string_list *options, const string_list *more,
                        struct bottleneck *afterwards);
/* Puts the findings in their order. Returns false if it was cancelled. */
bool savings_rank(struct analysis *analysis);
/* Adds the finding that says what limits the job, if that is known and matters more than the best remedy,
 * which saves the share `best`. */
void bound_add(struct analysis *analysis, struct replay *replay, double best);
