/* Disjoint sets of the numbers below a count. The lowest of a set is its root. */
#pragma once

#include "base/vec.h"

/* Each number alone. The caller frees it. */
static inline int64_t *sets_new(size_t count)
{
    int64_t *parents = xcalloc(count + 1, sizeof *parents);
    for (size_t i = 0; i < count; i++)
        parents[i] = (int64_t)i;
    return parents;
}

static inline int64_t sets_root(int64_t *parents, int64_t number)
{
    while (parents[number] != number)
        number = parents[number] = parents[parents[number]];
    return number;
}

/* Returns whether they were apart. */
static inline bool sets_join(int64_t *parents, int64_t one, int64_t other)
{
    int64_t a = sets_root(parents, one), b = sets_root(parents, other);
    parents[MAX(a, b)] = MIN(a, b);
    return a != b;
}
