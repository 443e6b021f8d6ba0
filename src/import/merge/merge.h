/* Copies cutline traces, with all that they hold, into one on a common clock. */
#pragma once

#include "db/trace.h"
#include "db/writer.h"
#include "import/common/job.h"

struct merge_part {
    const char *name; /* of the source, as the user gave it */
    const char *path; /* the source as a cutline trace */
    /* The rest is set by merge_describe. */
    int32_t processes;
    struct extent extent;
    int64_t epoch_ns;  /* or UNKNOWN */
    int64_t pid, rank; /* of its first process */
    uint64_t host;     /* a hash of that one's, or 0 */
    int64_t sync_records, skipped_api_rows;
    bool is_of_a_host; /* JAX writes a file for each host, with neither date nor rank */
    bool is_cut;
};

void merge_describe(struct job *job, struct merge_part *part);
/* Whether the collectives of one trace show that its ranks' clocks differ. */
bool merge_would_move(struct job *job, const struct merge_part *part);
/* One part alone is copied as it is, but for that. */
void merge_traces(struct job *job, const struct merge_part *parts, size_t count, struct writer *writer);
