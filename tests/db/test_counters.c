/* Counters and samples in the store: what is written is read, through C, SQL and a merge. */
#include "db/samples.h"
#include "import/import.h"
#include "support/scene_counters.h"
#include "support/test.h"

#include <math.h>
#include <sys/stat.h>

static int64_t add_metric(struct scene *scene, const char *name, const char *unit)
{
    return counters_add_metric(scene->writer, &(struct metric){.name = name, .unit = unit});
}

static void counters_come_back_with_their_units(void **state)
{
    struct scene scene;
    scene_begin(&scene, "cutline");
    scene_device(&scene, 0);
    int64_t bytes = add_metric(&scene, "dram_read_bytes", "byte"),
            share = add_metric(&scene, "hits", "percent");
    scene_grid(&scene, "plain", 1);
    int64_t correlation = scene_grid(&scene, "dot", 1)->event.correlation;
    scene_count(&scene, share, NAN);
    scene_count(&scene, bytes, 4096);
    counters_put_measurement(
        scene.writer, &(struct measurement){scene.process, scene_grid(&scene, "ring", 1)->event.correlation,
                                            MEASUREMENT_SKIPPED, UNKNOWN, "it waits", NULL});
    struct trace *trace = scene_open(&scene);
    metric_list metrics = {0};
    counter_list counters = {0};
    counters_metrics(trace, &metrics);
    counters_of(trace, &metrics, scene.process, correlation, &counters);
    assert_int_equal(counters.count, 2);
    assert_true(counters.items[0].value == 4096 && isnan(counters.items[1].value));
    assert_string_equal(
        test_sql(scene.path,
                 "SELECT printf('%s:%s=%s/%s', name, metric, value, unit) FROM counters ORDER BY 1"),
        "dot:dram_read_bytes=4096.0/byte dot:hits=/percent");
    assert_string_equal(
        test_sql(scene.path,
                 "SELECT printf('%s:%s:%s', kernel, state, reason) FROM counter_launches ORDER BY 1"),
        "dot:measured: ring:skipped:it waits");
    vec_free(&counters);
    counters_free_metrics(&metrics);
    scene_end(&scene);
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
    struct scene scene;
    scene_begin(&scene, "cutline");
    scene_device(&scene, 0);
    int64_t metric = add_metric(&scene, "dram_read", "byte/second"), now_ns = -5000;
    reading_list readings = {0};
    for (int i = 0; i < 3000; i++) {
        now_ns += test_random(&seed, 50) ? 0 : test_random(&seed, 100000);
        int64_t start_ns = now_ns;
        now_ns += 1 + test_random(&seed, 1000);
        vec_push(&readings, (struct reading){start_ns, now_ns, 1e9 * (double)test_random(&seed, 3000)});
    }
    for (size_t i = 0; i < readings.count; i += 100)
        samples_add(scene.writer, scene.process, 0, metric, readings.items + i, 100);
    struct trace *trace = scene_open(&scene);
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
    scene_end(&scene);
}

static void overlapping_and_senseless_readings_are_cut(void **state)
{
    struct scene scene;
    scene_begin(&scene, "cutline");
    scene_device(&scene, 0);
    const struct reading readings[] = {{0, 10, 1},  {5, 20, 2},         {3, 4, 9},
                                       {30, 25, 9}, {30, INT64_MAX, 9}, {40, 50, NAN}};
    samples_add(scene.writer, scene.process, 0, add_metric(&scene, "sm_active", "percent"), readings, 6);
    scene_open(&scene);
    assert_string_equal(test_sql(scene.path, "SELECT start_ns || '-' || end_ns FROM samples"), "0-10 10-20");
    assert_string_equal(test_sql(scene.path, "SELECT peak FROM sample_series"), "2.0");
    scene_end(&scene);
}

static char *make_part(const char *name, const char *metric_name, const char *epoch_ns, double value)
{
    struct scene scene;
    scene_begin(&scene, "cutline");
    scene_device(&scene, 0);
    int64_t metric = add_metric(&scene, metric_name, "");
    writer_property(scene.writer, 0, PROPERTY_EPOCH_NS, epoch_ns);
    scene_grid(&scene, name, 1);
    scene_count(&scene, metric, value);
    samples_add(scene.writer, scene.process, 0, metric, &(struct reading){106000, 150000, value}, 1);
    return scene_keep(&scene);
}

static void merging_keeps_both_with_their_kernels(void **state)
{
    char *parts[] = {make_part("a", "first", "1700000000000000000", 1),
                     make_part("b", "second", "1700000000000020000", 2)};
    const char *merged = test_path("merged.db"), *scratch = test_path("scratch");
    struct error error;
    assert_int_equal(mkdir(scratch, 0700), 0);
    assert_int_equal(import_files(2, parts, (struct import_options){0}, merged, scratch, NULL, &error),
                     IMPORT_DONE);
    assert_string_equal(test_sql(merged, "SELECT name || metric || value FROM counters ORDER BY 1"),
                        "afirst1.0 bsecond2.0");
    assert_string_equal(test_sql(merged, "SELECT name || metric || (k.start_ns - s.start_ns) FROM samples s"
                                         " JOIN kernels k USING (process_id) ORDER BY 1"),
                        "afirst0 bsecond0");
    assert_string_equal(test_sql(merged, "SELECT max(start_ns) - min(start_ns) FROM samples"), "20000");
}

static void misnumbered_metrics_are_damage(void **state)
{
    const char *path = make_part("c", "first", "0", 1);
    struct error error;
    metric_list metrics = {0};
    test_sql(path, "UPDATE metrics SET id = 40");
    struct trace *trace = test_trace(path);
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
