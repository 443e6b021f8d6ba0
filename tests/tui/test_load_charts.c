/* Graph rows and counters as the viewer draws them. */
#include "explain/captions/counter_text.h"
#include "support/scene_counters.h"
#include "support/test.h"
#include "tui/timeline/load_charts.h"
#include "tui/views/counter_details.h"

#include <math.h>

enum {
    COLUMNS = 24,
    CELL_NS = 1024
};

static void add_series(struct scene *scene, const char *name, const char *unit,
                       const struct reading *readings, size_t count)
{
    int64_t metric = counters_add_metric(scene->writer, &(struct metric){.name = name, .unit = unit});
    samples_add(scene->writer, scene->process, 0, metric, readings, count);
}

static void assert_row(struct trace *trace, size_t series, const char *wanted)
{
    struct load_charts charts = {0};
    struct axis axis = {0};
    struct canvas canvas = {0};
    struct buffer text = {0};
    load_charts_read(&charts, trace);
    axis_build(&axis, trace, (struct window){0, CELL_NS, false}, COLUMNS);
    canvas_reset(&canvas, COLUMNS, 1, (struct look){0});
    load_charts_draw(&charts, &charts.series.items[series], trace, &axis, &canvas, 0, 0);
    canvas_print(&canvas, &text);
    assert_string_equal(buffer_text(&text), wanted);
    buffer_free(&text);
    canvas_free(&canvas);
    axis_free(&axis);
    load_charts_free(&charts);
}

#define AT(column) ((int64_t)((column)*CELL_NS))

static void a_column_shows_its_mean_and_a_gap_is_not_idleness(void **state)
{
    struct scene scene;
    scene_begin(&scene, "cutline");
    scene_device(&scene, 0);
    const struct reading active[] = {{AT(1), AT(3), 100},
                                     {AT(3), AT(3.25), 100},
                                     {AT(3.25), AT(6), 0},
                                     {AT(6), AT(7), 2},
                                     {AT(9), AT(24), 50}};
    const struct reading reads[] = {{AT(0), AT(2), 2e12}, {AT(2), AT(24), 0}};
    const struct reading writes[] = {{AT(0), AT(2), 5e11}, {AT(2), AT(24), 1e6}};
    add_series(&scene, "sm_active", "percent", active, COUNT_OF(active));
    add_series(&scene, "dram_read", "byte/second", reads, COUNT_OF(reads));
    add_series(&scene, "dram_write", "byte/second", writes, COUNT_OF(writes));
    struct trace *trace = scene_open(&scene);
    assert_row(trace, 0, "·▇▇▂  ▁··▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄\n");
    assert_row(trace, 1, "▇▇ 2.0 TB/s\n");
    assert_row(trace, 2, "▂▂ 500 GB/s\n");
    scene_end(&scene);
}

static void a_figure_stands_by_its_own_stretch_and_hides_nothing(void **state)
{
    struct scene scene;
    scene_begin(&scene, "cutline");
    scene_device(&scene, 0);
    const struct reading roomy[] = {{AT(0), AT(6), 0},   {AT(6), AT(7), 30},   {AT(7), AT(8), 100},
                                    {AT(8), AT(10), 0},  {AT(10), AT(12), 50}, {AT(12), AT(22), 0},
                                    {AT(22), AT(24), 15}};
    const struct reading crowded[] = {{AT(0), AT(2), 100}, {AT(2), AT(10), 0}, {AT(10), AT(12), 50}};
    add_series(&scene, "sm_active", "percent", roomy, COUNT_OF(roomy));
    add_series(&scene, "tensor_active", "percent", crowded, COUNT_OF(crowded));
    struct trace *trace = scene_open(&scene);
    assert_row(trace, 0, " 100% ▂▇  ▄▄ 50%  15% ▁▁\n");
    assert_row(trace, 1, "▇▇ 100%   ▄▄············\n");
    scene_end(&scene);
}

static void load_during_a_kernel_says_when_it_is_partial(void **state)
{
    struct scene scene;
    scene_begin(&scene, "cutline");
    scene_device(&scene, 0);
    scene_grid(&scene, "half_sampled", 1);
    const struct reading active[] = {{130000, 131000, 80}, {131000, 200000, 80}};
    add_series(&scene, "sm_active", "percent", active, COUNT_OF(active));
    struct trace *trace = scene_open(&scene);
    struct load_charts charts = {0};
    struct event kernel;
    struct document document = {0};
    struct buffer text = {0};
    load_charts_read(&charts, trace);
    assert_true(events_next(trace, &(struct filter){.categories = CATEGORIES_OP}, INT64_MIN, 0, &kernel));
    load_charts_describe_during(&charts, trace, &kernel, &document);
    document_print(&document, &text);
    assert_contains(text.data, "SM active 80%");
    assert_contains(text.data, "only part of it was sampled");
    buffer_free(&text);
    document_free(&document);
    load_charts_free(&charts);
    scene_end(&scene);
}

static char *details_of(struct trace *trace, int64_t correlation, bool complete)
{
    struct filter kernel = {.categories = CATEGORIES_OP, .min_correlation = correlation};
    struct event event;
    struct document document = {0};
    struct buffer text = {0};
    assert_true(events_next(trace, &kernel, INT64_MIN, 0, &event));
    counter_details_describe(trace, &event, complete, &document);
    document_print(&document, &text);
    document_free(&document);
    return buffer_take(&text);
}

static void details_have_occupancy_and_counters_or_the_reason(void **state)
{
    struct scene scene;
    scene_begin(&scene, "cutline");
    scene_device(&scene, 0);
    scene_grid(&scene, "plain", 9999);
    scene_grid(&scene, "counted", 9999);
    for (int i = 1; i <= 30; i++) {
        char *name = xasprintf("metric_%d", i);
        scene_count(&scene,
                    counters_add_metric(scene.writer,
                                        &(struct metric){.name = name, .unit = "warp", .derived = i == 2}),
                    i);
        free(name);
    }
    counters_put_measurement(
        scene.writer, &(struct measurement){scene.process, scene_grid(&scene, "ring", 1)->event.correlation,
                                            MEASUREMENT_SKIPPED, UNKNOWN, "it waits", NULL});
    struct trace *trace = scene_open(&scene);
    char *texts[] = {details_of(trace, 1, true), details_of(trace, 2, false), details_of(trace, 2, true),
                     details_of(trace, 3, true)};
    assert_contains(texts[0], "50% in theory");
    assert_lacks(texts[0], "counters");
    assert_contains(texts[1], "2 warps (derived)");
    assert_contains(texts[1], "i shows all 30");
    assert_lacks(texts[1], "metric_30");
    assert_contains(texts[2], "30 warps");
    assert_contains(texts[3], "none: it waits");
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    scene_end(&scene);
}

static void values_read_well(void **state)
{
    static const struct {
        double value;
        const char *unit, *text;
    } CASES[] = {{44034, "instruction", "44,034 instructions"},
                 {1, "warp", "1 warp"},
                 {0.123456, "instruction/gpc_cycle", "0.1235 instructions/cycle"},
                 {4, "l2_sector/l1tex_request", "4 sectors/request"},
                 {2, "l1data_bank_access", "2 bank accesses"},
                 {2, "gpc_cycle*warp/second", "2 cycle-warps/second"},
                 {2, "dram_cycle", "2 dram cycles"},
                 {0.001, "percent", "<0.01%"},
                 {100, "percent", "100%"},
                 {99.996, "percent", "99.99%"},
                 {3296, "byte", "3.2 KiB"},
                 {1400, "nanosecond", "1.4 µs"},
                 {-0.5, "", "-0.5"},
                 {1e300, "byte", "1e+300 bytes"},
                 {NAN, "percent", "undefined"}};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        buffer_clear(&text);
        counter_text(&text, CASES[i].value, CASES[i].unit);
        assert_string_equal(text.data, CASES[i].text);
    }
    buffer_free(&text);
}

static void a_share_above_the_whole_is_flagged(void **state)
{
    const struct metric hits = {.name = "lts__t_sector_hit_rate.pct", .unit = "percent"};
    const struct metric latency = {.name = "smsp__average_warp_latency_per_inst_issued.pct",
                                   .unit = "percent"};
    assert_contains(counter_text_caveat(101.7, &hits), "inexact");
    assert_null(counter_text_caveat(100, &hits));
    assert_null(counter_text_caveat(900, &latency));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_column_shows_its_mean_and_a_gap_is_not_idleness),
                                       cmocka_unit_test(a_figure_stands_by_its_own_stretch_and_hides_nothing),
                                       cmocka_unit_test(load_during_a_kernel_says_when_it_is_partial),
                                       cmocka_unit_test(details_have_occupancy_and_counters_or_the_reason),
                                       cmocka_unit_test(values_read_well),
                                       cmocka_unit_test(a_share_above_the_whole_is_flagged)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
