/* Where one rank's own work outlasts another's. The stages of a pipeline are at different places in the
 * program whenever they meet, so a meeting tells how late one is, but not where it lost the time. A whole
 * step tells that: by the operations of which it has more, and by its idle time. */
#pragma once

#include "explain/ranks/ranks.h"

/* A stretch of a rank's own time. */
struct piece {
    int64_t start_ns, end_ns;
    int64_t spare_ns; /* how much of it can go */
};

typedef VEC(struct piece) piece_list;

/* Replaces `pieces` with those of [from_ns, to_ns), which should be one step. Their spare times add up to how
 * much longer `rank` worked in that time than `other`. */
void ranks_excess(struct trace *trace, const struct participant *rank, const struct participant *other,
                  int64_t from_ns, int64_t to_ns, piece_list *pieces);
