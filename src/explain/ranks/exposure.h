/* How much of a rank's communication had no computing beside it on its GPU. */
#pragma once

#include "explain/ranks/ranks.h"

/* Time during which several kernels run counts once. */
struct exposure {
    int64_t communication_ns, exposed_ns;
    int64_t transfer_ns; /* the part of exposed_ns that is not known to be waiting */
    int64_t example;     /* the id of the kernel with most of that, or 0 */
};

/* Reads the rank's operations within [from_ns, to_ns), and counts only that time. */
struct exposure ranks_exposure(const struct ranks *ranks, struct trace *trace, const struct participant *rank,
                               int64_t from_ns, int64_t to_ns);
/* Of the kernels that are chosen, by their index. */
struct exposure ranks_exposure_of(const struct ranks *ranks, struct trace *trace,
                                  const struct participant *rank, const bool *chosen);
