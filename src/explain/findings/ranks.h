/* What the findings about a job's ranks share. */
#pragma once

#include "explain/findings/analysis.h"
#include "explain/ranks/ranks.h"

/* The part of the time to search in which a rank's steady steps ran, or else its work. */
struct steady_time rank_steady_time(const struct analysis *analysis, const struct participant *participant);
/* The length of that, for an average rank. */
int64_t rank_time_ns(const struct analysis *analysis);
/* `lost_ns` is what one rank lost, and the others with it. */
void rank_set_loss(const struct analysis *analysis, struct finding *finding, int64_t lost_ns);

void find_late_ranks(struct analysis *analysis, const struct ranks *ranks);
