/* The exact figures of a stream of durations, in bounded memory. Private to the statistics.
 *
 * A median needs every value, but durations repeat, so a series counts each distinct one and a single pass
 * is usually enough. When the series that share a budget have used it up, they drop low bits from their
 * values instead of growing. That pass then only brackets the median, and the caller feeds the same values
 * again, of which just those in the bracket are counted. */
#pragma once

#include "base/map.h"
#include "explain/stats/stats.h"

#define SERIES_BUDGET (1 << 20) /* distinct values, at about 100 bytes each */

/* Zeroed means empty. */
struct series {
    int64_t count, min, max, first, median;
    __int128 total;
    double squares; /* of the differences from `first`, which keeps them small */

    struct map counts; /* by value >> shift */
    int shift;
    uint32_t *short_counts; /* by value: a busy series counts its short durations here, which is quicker */
    bool bracketed, settled;
    int64_t low, high, below; /* the bracket, inclusive, and how many values lie under it */
};

/* `value` is not negative. `budget` is how many more distinct values may be kept, across all series. */
void series_add(struct series *series, int64_t value, int64_t *budget);
/* Ends a pass. Returns true once the figures are known; until then the values must be added again. */
bool series_settle(struct series *series, int64_t *budget);
struct figures series_figures(const struct series *series);
void series_free(struct series *series);
