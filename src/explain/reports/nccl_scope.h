/* Which of NCCL's kernels the reports on ranks count. */
#pragma once

#include "explain/ranks/ranks.h"
#include "explain/stats/stats_scope.h"

/* By index in ranks->all.kernels. A name may also be that of the operation, such as AllReduce. The caller
 * frees it. */
bool *nccl_in_scope(struct selection *selection, const struct ranks *ranks);
