/* What a late rank did that the median rank did not, on its way to the same collectives. */
#pragma once

#include "base/buffer.h"
#include "explain/findings/analysis.h"
#include "explain/ranks/ranks.h"
#include "explain/work/difference.h"

struct late_kernel {
    int64_t late_ns, kernel;
};

typedef VEC(struct late_kernel) late_list;

struct late_reason {
    enum difference_kind kind; /* DIFFERENCE_COUNT if its work shows none */
    int32_t name;              /* of the extra work */
};

/* `late` holds kernels of one rank, the latest first. Appends a sentence, and gives the finding its line
 * unless that is NULL. */
struct late_reason late_work_describe(struct buffer *text, struct analysis *analysis,
                                      const struct ranks *ranks, const late_list *late,
                                      struct finding *finding);
/* Fits the remedy to `count` ranks: to the reason of the latest, if the others share that. */
void late_work_advise(struct finding *finding, struct late_reason reason, size_t count, bool is_shared);
