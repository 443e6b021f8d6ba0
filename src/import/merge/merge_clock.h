/* Puts several traces on one time axis, and says in the result how far that can be trusted. */
#pragma once

#include "collectives/collectives.h"
#include "import/merge/merge.h"

/* What the collectives show of one process's clock. */
struct clock_correction {
    int64_t offset_ns; /* to add to its times */
    int64_t error_ns;  /* that remains, or UNKNOWN */
};

struct part_clock {
    const struct merge_part *part;
    int64_t shift_ns;                     /* to add to its times, by the dates alone */
    bool is_repeat;                       /* an earlier part is the same recording, so it is left out */
    struct clock_correction *corrections; /* by process id; the caller frees them */
};

/* Returns the epoch of the result, or UNKNOWN. */
int64_t merge_clock_align(struct part_clock *clocks, size_t count, struct writer *writer);
/* After that, given the collectives of the parts that are no repeats, read with their shifts and matched. */
void merge_clock_correct(struct part_clock *clocks, size_t count, const struct collectives *all,
                         struct writer *writer);
