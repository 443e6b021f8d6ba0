#include "explain/stats/stats_series.h"
#include "support/test.h"

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static struct figures measure(const int64_t *values, size_t count, int64_t budget, int *passes)
{
    struct series series = {0};
    int64_t left = budget;
    *passes = 0;
    do {
        for (size_t i = 0; i < count; i++) {
            series_add(&series, values[i], &left);
            assert_true((int64_t)series.counts.count <= MAX(budget, 32));
        }
        assert_true(++*passes < 40);
    } while (!series_settle(&series, &left));
    assert_int_equal(left, budget);
    return series_figures(&series);
}

static void small_sets_have_the_textbook_figures(void **state)
{
    int passes;
    struct figures figures = measure((int64_t[]){9, 2, 4, 4, 5, 4, 7, 5}, 8, 100, &passes);
    assert_memory_equal(&figures, (&(struct figures){8, 40, 5, 5, 2, 9, 2}), sizeof figures);
    assert_int_equal(passes, 1);
    assert_int_equal(measure((int64_t[]){30, 10}, 2, 100, &passes).median_ns, 20);
    assert_int_equal(measure((int64_t[]){7}, 1, 100, &passes).stddev_ns, 0);
    assert_int_equal(measure(NULL, 0, 100, &passes).median_ns, UNKNOWN);
}

static void huge_durations_saturate_only_the_total(void **state)
{
    int passes;
    int64_t huge = (INT64_C(1) << 62) - 2;
    struct figures figures = measure((int64_t[]){huge, huge, huge, huge}, 4, 100, &passes);
    assert_memory_equal(&figures, (&(struct figures){4, INT64_MAX, huge, huge, huge, huge, 0}),
                        sizeof figures);
}

/* Two clusters far apart put the two middle values into distant buckets. */
static void medians_are_exact_whatever_the_budget(void **state)
{
    uint64_t seed = 1;
    int most_passes = 0, passes;
    for (int round = 0; round < 300; round++) {
        int64_t values[12000];
        size_t count = 1 + (size_t)test_random(&seed, COUNT_OF(values));
        int64_t spread = INT64_C(1) << test_random(&seed, 50), gap = round % 2 ? INT64_C(1) << 60 : 0;
        for (size_t i = 0; i < count; i++)
            values[i] = test_random(&seed, spread) + (int64_t)(i % 2) * gap;
        struct figures figures = measure(values, count, test_random(&seed, round % 3 ? 300 : 12000), &passes);
        most_passes = MAX(most_passes, passes);
        qsort(values, count, sizeof *values, ascending);
        assert_int_equal(figures.median_ns, (values[(count - 1) / 2] + values[count / 2] + 1) / 2);
        assert_int_equal(figures.count, count);
        assert_int_equal(figures.min_ns, values[0]);
        assert_int_equal(figures.max_ns, values[count - 1]);
    }
    assert_true(most_passes > 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_sets_have_the_textbook_figures),
                                       cmocka_unit_test(huge_durations_saturate_only_the_total),
                                       cmocka_unit_test(medians_are_exact_whatever_the_budget)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
