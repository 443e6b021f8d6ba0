/* Reads the integer columns of several tables of a foreign database as one sequence, by start time.
 * Decoding and sorting happen on a thread of their own while the caller writes.
 *
 * A table is sorted only if a sample of it is out of order, so the order is a matter of speed: it is
 * nearly always exact, and must not be relied on for what a trace holds. */
#pragma once

#include "import/common/job.h"

#include <stddef.h>

struct table_source {
    const char *table;   /* it may be absent */
    const char *columns; /* as for foreign_columns; the first two are the start and the end */
    void (*take)(void *context, const int64_t *row);
};

/* Gives each row to its table's `take`, on the calling thread. Among rows with one start, earlier tables
 * come first. */
bool table_merge(struct job *job, const struct table_source *sources, size_t count, void *context);
