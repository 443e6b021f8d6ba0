/* Which operations were given pointers into the same allocation, from `record --data`. A kernel's pointer
 * says neither how far it reaches nor whether it is written through, so a link means only "may share data".
 */
#pragma once

#include "explain/explainer.h"

struct data_link {
    struct event earlier;
    /* The addresses themselves meet. Otherwise only the allocation is the same, which means little under an
     * allocator that cuts many buffers from one. */
    bool same_address;
    bool unordered; /* see data_unordered */
};

typedef VEC(struct data_link) data_link_list;

/* The nearest earlier operations that may share data with `op`: those with the same address first, each
 * group latest first. Replaces the contents of `out`. */
void data_links_of(struct explainer *explainer, const struct event *op, data_link_list *out);

/* Whether two uses of one allocation are a copy or memset, and a kernel's pointer into its bytes. */
bool data_uses_conflict(const struct buffer_use *a, const struct buffer_use *b);
/* The first timed operation of the use's call. */
bool data_op_of(struct trace *trace, const struct buffer_use *use, struct event *op);
/* True only if nothing ordered the two: no chain of guaranteed edges, and no call from which the host could
 * have learnt that the one queued earlier was over. Where the trace cannot say, it is false. */
bool data_unordered(struct explainer *explainer, const struct event *earlier, const struct event *later);
