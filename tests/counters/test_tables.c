/* Counters and samples in the store: what is written is read, through C, SQL and a merge. */
#include "counters/stage.h"
#include "db/samples.h"
#include "import/import.h"
#include "support/test.h"

#include <math.h>
#include <sys/stat.h>

static int64_t add_metric(struct stage *stage, const char *name, const char *unit)
{
    return counters_add_metric(stage->writer, &(struct metric){.name = name, .unit = unit});
}

static void counters_come_back_with_their_units(void **state)
{
    struct stage stage = stage_begin("counted.db");
    int64_t bytes = add_metric(&stage, "dram_read_bytes", "byte"),
            share = add_metric(&stage, "hits", "percent");
    stage_launch(&stage, "plain", 1);
    int64_t correlation = stage_launch(&stage, "dot", 1);
    stage_count(&stage, share, NAN);
    stage_count(&stage, bytes, 4096);
    counters_put_measurement(stage.writer,
                             &(struct measurement){stage.process, stage_launch(&stage, "ring", 1),
                                                   MEASUREMENT_SKIPPED, UNKNOWN, "it waits", NULL});
    struct trace *trace = stage_finish(&stage);
    metric_list metrics = {0};
    counter_list counters = {0};
    counters_metrics(trace, &metrics);
    counters_of(trace, &metrics, stage.process, correlation, &counters);
    assert_int_equal(counters.count, 2);
    assert_true(counters.items[0].value == 4096 && isnan(counters.items[1].value));
    assert_string_equal(
        stage_sql(stage.path,
                  "SELECT printf('%s:%s=%s/%s', name, metric, value, unit) FROM counters ORDER BY 1"),
        "dot:dram_read_bytes=4096.0/byte dot:hits=/percent");
    assert_string_equal(
        stage_sql(stage.path,
                  "SELECT printf('%s:%s:%s', kernel, state, reason) FROM counter_launches ORDER BY 1"),
        "dot:measured: ring:skipped:it waits");
    vec_free(&counters);
    counters_free_metrics(&metrics);
    trace_close(trace);
}

static double plain_mean(const reading_list *readings, int64_t from_ns, int64_t to_ns)
{
    double sum = 0, sampled_ns = 0;
    vec_each (reading, readings) {
        double shared_ns = (double)MAX(MIN(reading->end_ns, to_ns) - MAX(reading->start_ns, from_ns), 0);
        sum += reading->value * shared_ns;
        sampled_ns += shared_ns;
    }
    return sampled_ns ? sum / sampled_ns : NAN;
}

static void means_equal_a_plain_sum_at_every_scale(void **state)
{
    uint64_t seed = 8;
    struct stage stage = stage_begin("sampled.db");
    int64_t metric = add_metric(&stage, "dram_read", "byte/second"), now_ns = -5000;
    reading_list readings = {0};
    for (int i = 0; i < 3000; i++) {
        now_ns += test_random(&seed, 50) ? 0 : test_random(&seed, 100000);
        int64_t start_ns = now_ns;
        now_ns += 1 + test_random(&seed, 1000);
        vec_push(&readings, (struct reading){start_ns, now_ns, 1e9 * (double)test_random(&seed, 3000)});
    }
    for (size_t i = 0; i < readings.count; i += 100)
        samples_add(stage.writer, stage.process, 0, metric, readings.items + i, 100);
    struct trace *trace = stage_finish(&stage);
    for (int64_t step_ns = 7; step_ns < now_ns; step_ns *= 5) {
        int64_t edges_ns[41] = {test_random(&seed, now_ns) - 20 * step_ns};
        double means[40];
        for (int i = 1; i <= 40; i++)
            edges_ns[i] = edges_ns[i - 1] + step_ns;
        samples_means(trace, 1, edges_ns, 40, means);
        for (int i = 0; i < 40; i++) {
            double wanted = plain_mean(&readings, edges_ns[i], edges_ns[i + 1]);
            assert_true(isnan(wanted) ? isnan(means[i]) : fabs(means[i] - wanted) < 1e4);
        }
    }
    vec_free(&readings);
    trace_close(trace);
}

static void overlapping_and_senseless_readings_are_cut(void **state)
{
    struct stage stage = stage_begin("odd.db");
    const struct reading readings[] = {{0, 10, 1},  {5, 20, 2},         {3, 4, 9},
                                       {30, 25, 9}, {30, INT64_MAX, 9}, {40, 50, NAN}};
    samples_add(stage.writer, stage.process, 0, add_metric(&stage, "sm_active", "percent"), readings, 6);
    trace_close(stage_finish(&stage));
    assert_string_equal(stage_sql(stage.path, "SELECT start_ns || '-' || end_ns FROM samples"), "0-10 10-20");
    assert_string_equal(stage_sql(stage.path, "SELECT peak FROM sample_series"), "2.0");
}

static char *make_part(const char *name, const char *metric_name, const char *epoch_ns, double value)
{
    struct stage stage = stage_begin(name);
    int64_t metric = add_metric(&stage, metric_name, "");
    writer_property(stage.writer, 0, PROPERTY_EPOCH_NS, epoch_ns);
    stage_launch(&stage, name, 1);
    stage_count(&stage, metric, value);
    samples_add(stage.writer, stage.process, 0, metric, &(struct reading){106000, 150000, value}, 1);
    trace_close(stage_finish(&stage));
    return (char *)stage.path;
}

static void merging_keeps_both_with_their_kernels(void **state)
{
    char *parts[] = {make_part("a", "first", "1700000000000000000", 1),
                     make_part("b", "second", "1700000000000020000", 2)};
    const char *merged = test_path("merged.db"), *scratch = test_path("scratch");
    struct error error;
    assert_int_equal(mkdir(scratch, 0700), 0);
    assert_int_equal(import_files(2, parts, merged, scratch, NULL, &error), IMPORT_DONE);
    assert_string_equal(stage_sql(merged, "SELECT name || metric || value FROM counters ORDER BY 1"),
                        "afirst1.0 bsecond2.0");
    assert_string_equal(stage_sql(merged, "SELECT name || metric || (k.start_ns - s.start_ns) FROM samples s"
                                          " JOIN kernels k USING (process_id) ORDER BY 1"),
                        "afirst0 bsecond0");
    assert_string_equal(stage_sql(merged, "SELECT max(start_ns) - min(start_ns) FROM samples"), "20000");
}

static void misnumbered_metrics_are_damage(void **state)
{
    const char *path = make_part("c", "first", "0", 1);
    struct error error;
    metric_list metrics = {0};
    stage_sql(path, "UPDATE metrics SET id = 40");
    struct trace *trace = stage_open(path);
    counters_metrics(trace, &metrics);
    assert_int_equal(metrics.count, 0);
    assert_false(trace_ok(trace, &error));
    assert_contains(error.message, "damaged");
    trace_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counters_come_back_with_their_units),
                                       cmocka_unit_test(means_equal_a_plain_sum_at_every_scale),
                                       cmocka_unit_test(overlapping_and_senseless_readings_are_cut),
                                       cmocka_unit_test(merging_keeps_both_with_their_kernels),
                                       cmocka_unit_test(misnumbered_metrics_are_damage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
