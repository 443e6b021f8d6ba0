#include "base/vec.h"

static int compare_members(const void *left, const void *right, void *keys)
{
    int order = 0;
    for (const struct sort_key *key = keys; key->sign && !order; key++) {
        const int64_t *a = left + key->offset, *b = right + key->offset;
        order = key->sign * COMPARE(*a, *b);
    }
    return order;
}

void sort_by_members(void *items, size_t count, size_t size, struct sort_key *keys)
{
    if (count > 1)
        qsort_r(items, count, size, compare_members, keys);
}

void sort_integers(int64_t *values, size_t count)
{
    sort_by_members(values, count, sizeof *values, (struct sort_key[]){{0, 1}, {0}});
}
