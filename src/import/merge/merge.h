/* Copies cutline traces, with all that they hold, into one on a common clock. */
#pragma once

#include "db/writer.h"
#include "import/common/job.h"

struct merge_part {
    const char *name; /* of the source, as the user gave it */
    const char *path; /* the source as a cutline trace */
};

/* One part alone is copied as it is. */
void merge_traces(struct job *job, const struct merge_part *parts, size_t count, struct writer *writer);
