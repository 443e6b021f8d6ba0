/* A folder or an archive stands for one run of a job. The files of a run were recorded at the same time, and
 * none has another's rank. */
#pragma once

#include "import/merge/merge.h"
#include "import/sources.h"

/* parts[i] is sources[i] as a cutline trace, described. Fails the job, listing the runs, if what the user
 * named holds several. Otherwise moves copies of one file to the end of `parts`, and returns how many come
 * before them.
 */
size_t runs_check(struct job *job, const source_list *sources, struct merge_part *parts);
