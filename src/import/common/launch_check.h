/* Compares one process's launches with its GPU work, which may come in any order. It finds launches whose
 * work is missing, and the launches of kernels that state no correlation. It keeps three bits for each
 * correlation. Zeroed means empty. */
#pragma once

#include "base/api.h"
#include "base/map.h"
#include "base/vec.h"

struct launch_check {
    struct map page_places; /* page number -> index + 1 */
    VEC(struct correlation_page) pages;
    VEC(struct uncorrelated_kernel) uncorrelated;
    int64_t launches;
    /* Correlations. */
    int64_t last_call, last_work, last_sync, last_device_sync;
};

struct launch_verdict {
    int64_t missing;  /* launches with no work, leaving out the last few that a stop in mid-run explains */
    bool surely_lost; /* the work was waited for, or there is too much of it to be still in a queue */
};

/* For calls that succeeded and that no capture took. */
void launch_check_call(struct launch_check *check, enum api_class class, int64_t correlation);
/* Every launch so far may have been captured. */
void launch_check_forget_launches(struct launch_check *check);
void launch_check_work(struct launch_check *check, int64_t correlation);
/* A kernel with no correlation, after the calls that began before it. `op` is its number in the file. */
void launch_check_uncorrelated(struct launch_check *check, int64_t op, int64_t track);
/* Ends the adding. Each kernel whose launch is certain gets its correlation in `corrections` (job.h). */
struct launch_verdict launch_check_verdict(struct launch_check *check, struct map *corrections);
void launch_check_free(struct launch_check *check);
