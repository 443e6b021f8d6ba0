/* What the statistics give the viewer, and the cases that only our own recordings have. The command line's
 * reports and filters are tested in cli/test_stats.py. */
#include "db/writer.h"
#include "explain/reports/reports.h"
#include "explain/stats/stats_series.h"
#include "explain/stats/totals.h"
#include "support/test.h"

#include <string.h>

static struct writer *writer;
static const char *path;
static struct error error;

static void begin(void)
{
    path = test_path("stats.db");
    writer = writer_create(path, WRITER_BULK, &error);
    assert_non_null(writer);
}

static struct trace *finish(void)
{
    assert_true(writer_finish(writer, &error));
    struct trace *trace = trace_open(path, &error);
    assert_non_null(trace);
    return trace;
}

static int32_t add_process(int64_t pid, const char *host)
{
    struct process process = NO_PROCESS;
    process.pid = pid;
    process.host = host;
    return writer_process(writer, &process);
}

static int32_t add_track(int32_t process, enum track_kind kind)
{
    struct track track = NO_TRACK;
    track.process = process;
    track.kind = kind;
    if (kind == TRACK_STREAM) {
        track.device = 0;
        track.stream = 7;
    } else {
        track.tid = 1;
    }
    return writer_track(writer, &track);
}

static int64_t add(int32_t track, enum category category, const char *name, struct event event)
{
    event.track = track;
    event.category = category;
    event.name = writer_name(writer, name, NAME_PLAIN);
    return writer_event(writer, &event);
}

static int64_t add_kernel(int32_t track, const char *name, int64_t start_ns, int64_t end_ns)
{
    return add(track, CATEGORY_KERNEL, name, (struct event){.start_ns = start_ns, .end_ns = end_ns});
}

static struct value field(struct trace *trace, const struct report *report, const struct stats_row *row,
                          const char *key)
{
    struct value values[REPORT_MAX_COLUMNS] = {0};
    report->fill(trace, row, values);
    int column = 0;
    while (strcmp(report->columns[column].key, key) != 0)
        column++;
    return values[column];
}

static void rows_sort_by_any_key_and_name_their_longest_event(void **state)
{
    begin();
    int32_t stream = add_track(add_process(1, NULL), TRACK_STREAM);
    add_kernel(stream, "often", 0, 10);
    int64_t longest = add_kernel(stream, "often", 10, 40);
    add_kernel(stream, "often", 40, 60);
    add_kernel(stream, "big", 60, 110);
    struct trace *trace = finish();
    struct stats stats = {0};
    assert_true(stats_compute(trace, &report_kernels, &(struct stats_scope){0}, NULL, &stats));
    assert_int_equal(stats.total_ns, 110);
    assert_int_equal(stats.rows.items[0].example_id, longest);
    const char *firsts[STATS_KEY_COUNT] = {"often", "often", "big", "big", "big", "big", "big"};
    for (enum stats_key key = 0; key < STATS_KEY_COUNT; key++) {
        stats_sort(&stats, key, false);
        assert_string_equal(stats.rows.items[0].name, firsts[key]);
        stats_sort(&stats, key, true);
        assert_string_equal(stats.rows.items[1].name, firsts[key]);
    }
    stats_free(&stats);
    trace_close(trace);
}

static void unmeasured_events_are_counted_but_not_timed(void **state)
{
    begin();
    int32_t process = add_process(1, NULL), stream = add_track(process, TRACK_STREAM);
    int32_t calls = add_track(process, TRACK_CALLS), ranges = add_track(process, TRACK_RANGES);
    add(ranges, CATEGORY_RANGE, "open", (struct event){.start_ns = 1, .unfinished = true});
    add(calls, CATEGORY_CALL_OTHER, "cudaDeviceSynchronize", (struct event){.start_ns = 2, .end_ns = 5});
    add(calls, CATEGORY_CALL_OTHER, "cudaDeviceSynchronize",
        (struct event){.start_ns = 9, .unfinished = true});
    add(stream, CATEGORY_KERNEL, "hung", (struct event){.untimed = true});
    writer_notice(writer, &(struct notice){NOTICE_INCOMPLETE, UNKNOWN, UNKNOWN, "It was killed."});
    writer_notice(writer, &(struct notice){NOTICE_DROPPED, process, 4, "Some were lost."});
    struct trace *trace = finish();

    struct stats stats = {0};
    assert_true(stats_compute(trace, &report_calls, &(struct stats_scope){0}, NULL, &stats));
    assert_int_equal(stats.rows.items[0].time.count, 1);
    assert_int_equal(stats.left_out, 1);
    struct totals totals;
    assert_true(totals_compute(trace, NULL, &totals));
    struct totals wanted = {.api_calls = 2, .kernels = 1, .devices = 1, .streams = 1, .gpu_without_api = 1};
    assert_memory_equal(&totals, &wanted, sizeof totals);
    assert_false(totals_complete(trace));
    assert_int_equal(totals_dropped(trace), 4);
    stats_free(&stats);
    trace_close(trace);
}

static void a_warning_that_ranks_share_is_said_once(void **state)
{
    begin();
    const char *texts[] = {"a.json: It began late.", "b.json: It began late.", "b.json: It began late.",
                           "It was killed."};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        int32_t process = add_process((int64_t)i + 1, NULL);
        writer_property(writer, process, PROPERTY_FILE, i ? "b.json" : "a.json");
        writer_notice(writer, &(struct notice){NOTICE_OTHER, process, UNKNOWN, texts[i]});
    }
    struct trace *trace = finish();
    string_list warnings = totals_warnings(trace);
    assert_int_equal(warnings.count, 2);
    assert_string_equal(warnings.items[0], "3 processes: It began late.");
    assert_string_equal(warnings.items[1], "Process 4: It was killed.");
    strings_free(&warnings);
    trace_close(trace);
}

static void gpus_are_told_apart_by_uuid_host_and_model(void **state)
{
    static const struct {
        const char *hosts[2], *uuids[2];
        int64_t devices, busy_ns;
        const char *names[2];
    } cases[] = {{{NULL, NULL}, {NULL, NULL}, 1, 15},
                 {{"a", "b"}, {NULL, NULL}, 2, 20},
                 {{"a", "a"}, {"x", "y"}, 2, 20},
                 {{"a", "a"}, {"x", "x"}, 1, 15},
                 {{NULL, NULL}, {NULL, NULL}, 2, 20, {"H100", "H200"}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin();
        for (int side = 0; side < 2; side++) {
            struct device device = NO_DEVICE;
            device.process = add_process(side + 1, cases[i].hosts[side]);
            device.device = 0;
            device.uuid = cases[i].uuids[side];
            device.name = cases[i].names[side];
            writer_device(writer, &device);
            add_kernel(add_track(device.process, TRACK_STREAM), "k", side * 5, side * 5 + 10);
        }
        struct trace *trace = finish();
        struct totals totals;
        assert_true(totals_compute(trace, NULL, &totals));
        assert_int_equal(totals.devices, cases[i].devices);
        assert_int_equal(totals.gpu_busy_ns, cases[i].busy_ns);
        trace_close(trace);
    }
}

/* A launch at `start_ns`, and a device sync from `line` that waits `blocked_ns` for its kernel. */
static void add_wait(int32_t calls, int32_t stream, int64_t start_ns, int64_t blocked_ns, int64_t line)
{
    struct frame frames[] = {{.language = "native",
                              .function = "cudaDeviceSynchronize",
                              .module = "/usr/lib/libcudart.so.13",
                              .line = UNKNOWN,
                              .offset = 8},
                             {.language = "python",
                              .function = "step",
                              .file = "/home/me/train.py",
                              .line = line,
                              .offset = UNKNOWN}};
    struct call_detail detail = NO_CALL_DETAIL;
    detail.result = 0;
    detail.stack = line ? writer_stack(writer, frames, COUNT_OF(frames)) : UNKNOWN;
    int64_t waits_ns = start_ns + 20000, ends_ns = waits_ns + blocked_ns;
    add(calls, CATEGORY_CALL_OTHER, "cudaLaunchKernel",
        (struct event){.start_ns = start_ns, .end_ns = start_ns + 5000, .correlation = start_ns});
    add(stream, CATEGORY_KERNEL, "k",
        (struct event){.start_ns = start_ns + 6000, .end_ns = ends_ns, .correlation = start_ns});
    add(calls, CATEGORY_CALL_OTHER, "cudaDeviceSynchronize",
        (struct event){.start_ns = waits_ns,
                       .end_ns = ends_ns + 3000,
                       .correlation = waits_ns,
                       .detail = writer_call_detail(writer, &detail)});
}

static void sites_rank_lines_by_blocked_time(void **state)
{
    begin();
    int32_t process = add_process(1, NULL);
    int32_t calls = add_track(process, TRACK_CALLS), stream = add_track(process, TRACK_STREAM);
    add_wait(calls, stream, 1000000, 300000, 12);
    add_wait(calls, stream, 2000000, 500000, 40);
    add_wait(calls, stream, 3000000, 400000, 12);
    add_wait(calls, stream, 4000000, 100000, 0);
    add_wait(calls, stream, 5000000, -10000, 99); /* its kernel had already ended */
    struct trace *trace = finish();
    struct stats stats = {0};
    assert_true(stats_compute(trace, &report_sites, &(struct stats_scope){0}, NULL, &stats));
    assert_int_equal(stats.rows.count, 3);
    const struct stats_row *rows = stats.rows.items;
    assert_string_equal(rows[0].name, "train.py:12 in step");
    assert_string_equal(field(trace, &report_sites, &rows[0], "file").text, "/home/me/train.py");
    assert_int_equal(rows[0].time.count, 2);
    assert_int_equal(rows[0].time.total_ns, 700000);
    assert_int_equal(field(trace, &report_sites, &rows[1], "line").integer, 40);
    assert_string_equal(rows[2].name, SITE_WITHOUT_STACK);
    stats_free(&stats);
    trace_close(trace);
}

static void launches_have_no_queue_time_when_clocks_disagree(void **state)
{
    begin();
    int32_t process = add_process(1, NULL);
    add(add_track(process, TRACK_CALLS), CATEGORY_CALL_OTHER, "cudaLaunchKernel",
        (struct event){.end_ns = 5, .correlation = 1});
    add(add_track(process, TRACK_STREAM), CATEGORY_KERNEL, "k",
        (struct event){.start_ns = 9000, .end_ns = 9020, .correlation = 1});
    writer_notice(writer, &(struct notice){NOTICE_CLOCK_SKEW, UNKNOWN, UNKNOWN, "The clocks disagree."});
    struct trace *trace = finish();
    struct stats stats = {0};
    assert_true(stats_compute(trace, &report_launches, &(struct stats_scope){0}, NULL, &stats));
    assert_int_equal(stats.rows.items[0].time.total_ns, 25);
    assert_int_equal(field(trace, &report_launches, stats.rows.items, "queue_median_ns").type, VALUE_NULL);
    stats_free(&stats);
    trace_close(trace);
}

/* More distinct durations than fit the budget, so the copies are read again and must not count twice. */
static void a_second_pass_changes_only_the_median(void **state)
{
    begin();
    int32_t stream = add_track(add_process(1, NULL), TRACK_STREAM);
    struct op_detail detail = NO_OP_DETAIL;
    detail.bytes = 3;
    struct event copy = {
        .track = stream, .category = CATEGORY_COPY, .detail = writer_op_detail(writer, &detail)};
    int64_t count = SERIES_BUDGET + 3;
    for (int64_t i = 1; i <= count; i++) {
        copy.start_ns = copy.end_ns;
        copy.end_ns += i;
        writer_event(writer, &copy);
    }
    struct trace *trace = finish();
    const struct report *const reports[] = {&report_gpus, &report_copies};
    struct stats results[2] = {0};
    assert_true(stats_compute_all(trace, reports, 2, &(struct stats_scope){0}, NULL, results));
    const struct stats_row *copies = results[1].rows.items;
    assert_int_equal(copies->time.median_ns, (count + 1) / 2);
    assert_int_equal(copies->time.count, count);
    assert_int_equal(field(trace, &report_copies, copies, "bytes").integer, 3 * count);
    assert_int_equal(field(trace, &report_gpus, results[0].rows.items, "busy_ns").integer,
                     results[1].total_ns);
    stats_free(&results[0]);
    stats_free(&results[1]);
    trace_close(trace);
}

/* Kernel i of `count` lasts 100 + i ns, and has the id i + 1. */
static struct trace *make_ramp(int count)
{
    begin();
    int32_t stream = add_track(add_process(1, NULL), TRACK_STREAM);
    for (int64_t i = 0; i < count; i++)
        add_kernel(stream, "ramp", i * 100000, i * 100000 + 100 + i);
    add_kernel(stream, "other", -50, -10);
    return finish();
}

static struct histogram histogram_of(struct trace *trace, int64_t id, int bin_count)
{
    struct event event;
    struct histogram histogram;
    assert_true(events_get(trace, id, &event));
    assert_true(stats_histogram(trace, &event, bin_count, HISTOGRAM_MAX_EVENTS, &histogram));
    int64_t sum = 0;
    for (int bin = 0; bin < histogram.bin_count; bin++) {
        assert_true(histogram.edges_ns[bin] < histogram.edges_ns[bin + 1]);
        sum += histogram.counts[bin];
    }
    assert_int_equal(sum, histogram.time.count);
    assert_in_range(event_duration_ns(&event), histogram.edges_ns[histogram.own_bin],
                    histogram.edges_ns[histogram.own_bin + 1] - 1);
    return histogram;
}

static void a_histogram_places_an_event_among_its_namesakes(void **state)
{
    struct trace *trace = make_ramp(100);
    struct histogram histogram = histogram_of(trace, 76, 10);
    assert_false(histogram.partial || histogram.logarithmic);
    assert_int_equal(histogram.namesakes, 100);
    assert_int_equal(histogram.shorter, 75);
    assert_int_equal(histogram.longer, 24);
    assert_int_equal(histogram.own_bin, 7);
    assert_int_equal(histogram.counts[3], 10);
    assert_int_equal(histogram_of(trace, 101, 10).bin_count, 1);
    trace_close(trace);
}

static void a_histogram_of_very_many_reads_the_nearest(void **state)
{
    struct trace *trace = make_ramp(10000);
    struct histogram first = histogram_of(trace, 1, 1000), last = histogram_of(trace, 10000, 20);
    assert_true(first.partial && first.logarithmic);
    assert_int_equal(first.bin_count, HISTOGRAM_MAX_BINS);
    assert_int_equal(first.namesakes, 10000);
    assert_int_equal(first.longer, HISTOGRAM_MAX_EVENTS - 1);
    assert_int_equal(last.shorter, HISTOGRAM_MAX_EVENTS - 1);
    assert_int_equal(histogram_of(trace, 5000, 20).longer, HISTOGRAM_MAX_EVENTS / 2);
    trace_close(trace);
}

static void a_histogram_of_sparse_namesakes_reads_fewer(void **state)
{
    begin();
    int32_t stream = add_track(add_process(1, NULL), TRACK_STREAM);
    for (int64_t i = 0; i < 300000; i++)
        add_kernel(stream, i % 1000 ? "filler" : "sparse", i * 10, i * 10 + 5);
    struct trace *trace = finish();
    struct histogram histogram = histogram_of(trace, 1, 10);
    assert_true(histogram.partial);
    assert_int_equal(histogram.namesakes, 300);
    assert_in_range(histogram.time.count, 100, 299);
    trace_close(trace);
}

static bool cancel(void *context, const char *what, int64_t done, int64_t total)
{
    return false;
}

static void cancelled_work_leaves_no_partial_answer(void **state)
{
    struct trace *trace = make_ramp(10000);
    struct progress progress = {.report = cancel};
    struct stats stats = {0};
    struct stats usage = {0};
    assert_true(stats_compute(trace, &report_kernels, &(struct stats_scope){0}, NULL, &stats));
    assert_false(stats_compute(trace, &report_kernels, &(struct stats_scope){0}, &progress, &stats));
    assert_false(stats_compute(trace, &report_gpus, &(struct stats_scope){0}, &progress, &usage));
    assert_int_equal(stats.rows.count + usage.rows.count, 0);
    stats_free(&stats);
    trace_close(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_sort_by_any_key_and_name_their_longest_event),
                                       cmocka_unit_test(unmeasured_events_are_counted_but_not_timed),
                                       cmocka_unit_test(a_warning_that_ranks_share_is_said_once),
                                       cmocka_unit_test(gpus_are_told_apart_by_uuid_host_and_model),
                                       cmocka_unit_test(sites_rank_lines_by_blocked_time),
                                       cmocka_unit_test(launches_have_no_queue_time_when_clocks_disagree),
                                       cmocka_unit_test(a_second_pass_changes_only_the_median),
                                       cmocka_unit_test(a_histogram_places_an_event_among_its_namesakes),
                                       cmocka_unit_test(a_histogram_of_very_many_reads_the_nearest),
                                       cmocka_unit_test(a_histogram_of_sparse_namesakes_reads_fewer),
                                       cmocka_unit_test(cancelled_work_leaves_no_partial_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
