#include "explain/stats/stats_series.h"

#include <math.h>

enum {
    /* A series may always keep this many, so that every pass narrows its bracket. */
    FREE_VALUES = 32,
    COARSENING_BITS = 2,
    SHORT_NS = 1 << 15,
    SHORT_COUNTS_AFTER = 4096,                            /* values */
    SHORT_COUNTS_COST = SHORT_NS * sizeof(uint32_t) / 100 /* in the budget */
};

static void coarsen(struct series *series, int64_t *budget)
{
    struct map coarse = {0};
    for (size_t i = 0; i < series->counts.capacity; i++) {
        const struct map_entry *entry = &series->counts.entries[i];
        if (entry->used)
            *map_slot(&coarse, entry->a >> COARSENING_BITS, 0) += entry->value;
    }
    *budget += (int64_t)(series->counts.count - coarse.count);
    map_free(&series->counts);
    series->counts = coarse;
    series->shift += COARSENING_BITS;
}

static void tally(struct series *series, int64_t value, int64_t *budget)
{
    if ((*map_slot(&series->counts, value >> series->shift, 0))++)
        return;
    if (--*budget < 0 && series->counts.count > FREE_VALUES) {
        size_t wanted = series->counts.count / 2;
        while (series->counts.count > wanted)
            coarsen(series, budget);
    }
}

static bool tally_short(struct series *series, int64_t value, int64_t *budget)
{
    if (series->count == SHORT_COUNTS_AFTER && series->min<SHORT_NS && * budget> SHORT_COUNTS_COST) {
        series->short_counts = xcalloc(SHORT_NS, sizeof *series->short_counts);
        *budget -= SHORT_COUNTS_COST;
    }
    if (!series->short_counts || value >= SHORT_NS || series->short_counts[value] == UINT32_MAX)
        return false;
    series->short_counts[value]++;
    return true;
}

void series_add(struct series *series, int64_t value, int64_t *budget)
{
    if (series->bracketed || series->settled) {
        if (!series->settled && value >= series->low && value <= series->high)
            tally(series, value, budget);
        return;
    }
    if (!series->count)
        series->first = series->min = series->max = value;
    /* Up to two values are their own minimum and maximum, so names used once cost no table. */
    if (series->count == 2) {
        tally(series, series->min, budget);
        tally(series, series->max, budget);
    }
    if (series->count >= 2 && !tally_short(series, value, budget))
        tally(series, value, budget);
    double difference = (double)(value - series->first);
    series->squares += difference * difference;
    series->total += value;
    series->min = MIN(series->min, value);
    series->max = MAX(series->max, value);
    series->count++;
}

/* Sets the bracket to the buckets of the two middle values, which are one value if the count is odd. */
static void bracket_middle(struct series *series)
{
    for (int64_t value = 0; series->short_counts && value < SHORT_NS; value++)
        if (series->short_counts[value])
            *map_slot(&series->counts, value >> series->shift, 0) += series->short_counts[value];
    VEC(struct map_entry) buckets = {0};
    for (size_t i = 0; i < series->counts.capacity; i++)
        if (series->counts.entries[i].used)
            vec_push(&buckets, series->counts.entries[i]);
    vec_sort_by(&buckets, RISING(a));
    int64_t seen = series->below;
    vec_each (bucket, &buckets) {
        if (seen <= (series->count - 1) / 2) {
            series->low = bucket->a << series->shift;
            series->below = seen;
        }
        if (seen <= series->count / 2)
            series->high = bucket->a << series->shift | ((INT64_C(1) << series->shift) - 1);
        seen += bucket->value;
    }
    vec_free(&buckets);
}

bool series_settle(struct series *series, int64_t *budget)
{
    if (series->settled)
        return true;
    *budget += (int64_t)series->counts.count + (series->short_counts ? SHORT_COUNTS_COST : 0);
    if (series->count > 2) {
        bracket_middle(series);
    } else {
        series->low = series->min;
        series->high = series->max;
    }
    series->median = series->high - (series->high - series->low) / 2;
    series->settled = series->shift == 0;
    series->bracketed = true;
    series->shift = 0;
    series_free(series);
    return series->settled;
}

struct figures series_figures(const struct series *series)
{
    int64_t count = series->count;
    if (!count)
        return (struct figures){0, 0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    double sum = (double)(series->total - (__int128)series->first * count);
    double variance = count > 1 ? (series->squares - sum * sum / (double)count) / (double)(count - 1) : 0;
    return (struct figures){.count = count,
                            .total_ns = (int64_t)MIN(series->total, INT64_MAX),
                            .mean_ns = (int64_t)((series->total + count / 2) / count),
                            .median_ns = series->median,
                            .min_ns = series->min,
                            .max_ns = series->max,
                            .stddev_ns = llround(sqrt(MAX(variance, 0)))};
}

void series_free(struct series *series)
{
    map_free(&series->counts);
    series->counts = (struct map){0};
    free(series->short_counts);
    series->short_counts = NULL;
}
