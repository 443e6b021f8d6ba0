#include "cli/counter_report.h"

#include "cli/counter_sheet.h"
#include "cli/progress_bar.h"
#include "cli/stats_common.h"
#include "explain/captions/counter_text.h"
#include "explain/reports/reports.h"
#include "explain/stats/stats_counters.h"
#include "explain/stats/totals.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_OMISSIONS_SAID = 8
};

static const struct column COLUMNS[] = {{"name", NULL, COLUMN_PLAIN},
                                        {"metric", NULL, COLUMN_PLAIN},
                                        {"value", NULL, COLUMN_PLAIN},
                                        {"unit", NULL, COLUMN_PLAIN},
                                        {"count", NULL, COLUMN_COUNT},
                                        {"min", NULL, COLUMN_PLAIN},
                                        {"max", NULL, COLUMN_PLAIN},
                                        {"derived", NULL, COLUMN_PLAIN},
                                        {"limit", NULL, COLUMN_PLAIN},
                                        {"full_name", NULL, COLUMN_PLAIN},
                                        {"inexact", NULL, COLUMN_PLAIN},
                                        {"small_grids", NULL, COLUMN_COUNT},
                                        {0}};

static void print_row(struct table *table, const struct stats_row *kernel, const struct counter_row *row)
{
    const struct metric *metric = row->metric;
    struct buffer limit = {0};
    if (metric == &THEORETICAL_OCCUPANCY)
        occupancy_list_limits(&limit, &row->lowest);
    table_text(table, kernel->name);
    table_text(table, metric->name);
    table_real(table, row->mean);
    table_text(table, metric->unit);
    table_integer(table, row->count);
    table_real(table, row->min);
    table_real(table, row->max);
    table_bool(table, metric->derived == 1);
    table_text(table, limit.data);
    table_text(table, kernel->full_name);
    table_bool(table, counter_text_is_inexact(row->max, metric));
    table_integer(table, metric == &THEORETICAL_OCCUPANCY ? row->small_grids : UNKNOWN);
    buffer_free(&limit);
}

/* Where the rows of the kernel that begins at `first` end. */
static size_t end_of_kernel(const struct counter_stats *stats, size_t first)
{
    size_t end = first;
    while (end < stats->rows.count && stats->rows.items[end].kernel == stats->rows.items[first].kernel)
        end++;
    return end;
}

static void print_sheets(const struct stats *kernels, const struct counter_stats *stats, size_t count)
{
    struct labels labels = {0};
    vec_each (kernel, &kernels->rows)
        labels_note(&labels, kernel);
    for (size_t first = 0, end; first < count; first = end) {
        const struct counter_row *rows = &stats->rows.items[first];
        const struct stats_row *kernel = &kernels->rows.items[rows->kernel];
        end = end_of_kernel(stats, first);
        counter_sheet_print(labels_get(&labels, kernel), kernel->time.count, rows, end - first);
    }
    labels_free(&labels);
}

static void print_rows(const struct stats *kernels, const struct counter_stats *stats, int64_t limit,
                       enum table_format format)
{
    size_t count = 0;
    while (count < stats->rows.count && limit-- != 0)
        count = end_of_kernel(stats, count);
    if (format == TABLE_TEXT) {
        print_sheets(kernels, stats, count);
        return;
    }
    struct table *table = table_open(stdout, format, COLUMNS);
    for (size_t i = 0; i < count; i++)
        print_row(table, &kernels->rows.items[stats->rows.items[i].kernel], &stats->rows.items[i]);
    table_close(table);
}

static void say_unknown_occupancy(const struct stats *kernels, const struct counter_stats *stats)
{
    int64_t unknown = 0;
    vec_each (kernel, &kernels->rows)
        unknown += kernel->category == CATEGORY_KERNEL;
    vec_each (row, &stats->rows)
        unknown -= row->metric == &THEORETICAL_OCCUPANCY;
    if (unknown > 0)
        verb_say(
            "the occupancy of %s kernel%s is unknown: the trace lacks their resources or the GPU's limits",
            units_count(unknown).text, units_plural(unknown));
}

static void say_warm_caches(const struct counter_stats *stats)
{
    bool feels_caches = false;
    vec_each (row, &stats->rows)
        feels_caches |= counter_text_feels_caches(row->metric);
    if (feels_caches)
        verb_say(
            "replay does not empty the caches, so a normal run may have more DRAM traffic and fewer L2 hits");
}

static void say_brief_kernels(const struct stats *kernels, const struct counter_stats *stats)
{
    bool any = false;
    vec_each (row, &stats->rows)
        any |= row->metric != &THEORETICAL_OCCUPANCY &&
               kernels->rows.items[row->kernel].time.min_ns < BRIEF_KERNEL_NS;
    if (any)
        verb_say(
            "a kernel shorter than %s runs differently each time, so its cycles, stalls and rates are rough",
            units_duration(BRIEF_KERNEL_NS).text);
}

static void say_no_counters(struct trace *trace)
{
    verb_say("this trace has no counters%s; 'cutline record --metrics basic' reads some",
             totals_load_series(trace)
                 ? " of single kernels, only the GPU's load, which the viewer and the SQL view samples show"
                 : "");
}

void counter_report_print(struct trace *trace, const struct stats_scope *scope, enum stats_key key,
                          int64_t limit, enum table_format format)
{
    struct stats kernels = {0};
    struct counter_stats stats = {0};
    const struct progress *progress = progress_bar_show();
    bool done = stats_compute(trace, &report_kernels, scope, progress, &kernels);
    stats_sort(&kernels, key, false);
    done = done && stats_counters(trace, scope, &kernels, progress, &stats);
    progress_bar_hide();
    struct error error;
    if (done && trace_ok(trace, &error)) {
        print_rows(&kernels, &stats, limit, format);
        fflush(stdout);
        say_unknown_occupancy(&kernels, &stats);
        say_warm_caches(&stats);
        say_brief_kernels(&kernels, &stats);
        if (!counter_report_omissions(trace))
            say_no_counters(trace);
        if (!kernels.rows.count)
            verb_say("no kernels to report");
    }
    stats_counters_free(&stats);
    stats_free(&kernels);
}

/* Launches of one kernel that have no counters for one reason. */
struct omission {
    const struct measurement *first;
    const char *name;
    int64_t count, call_id;
};

static struct omission omission_of(struct trace *trace, const struct measurement *measurement)
{
    struct filter launch = {.categories = CATEGORIES_CALL,
                            .process = (int32_t)measurement->process,
                            .min_correlation = measurement->correlation,
                            .max_correlation = measurement->correlation};
    struct event call;
    if (!events_next(trace, &launch, INT64_MIN, 0, &call))
        return (struct omission){measurement, "a kernel", 0, 0};
    int64_t kernel = trace_call_detail(trace, &call)->kernel;
    return (struct omission){measurement, trace_name(trace, kernel > 0 ? kernel : call.name), 0, call.id};
}

/* Trouble comes before what was only passed over. */
static int compare_omissions(const void *left, const void *right)
{
    const struct omission *a = left, *b = right;
    return a->first->state != b->first->state ? COMPARE(b->first->state, a->first->state)
                                              : COMPARE(a->first, b->first);
}

static void say_omission(const struct omission *omission)
{
    const char *reason = omission->first->reason ? omission->first->reason : "the trace does not say why";
    if (omission->count == 1)
        verb_say("no counters for %.80s (id %" PRId64 "): %s", omission->name, omission->call_id, reason);
    else
        verb_say("no counters for %.80s, %s times (first id %" PRId64 "): %s", omission->name,
                 units_count(omission->count).text, omission->call_id, reason);
}

int64_t counter_report_omissions(struct trace *trace)
{
    measurement_list measurements = {0};
    VEC(struct omission) omissions = {0};
    struct map places = {0};
    int64_t measured = 0;
    counters_measurements(trace, 0, 0, &measurements);
    vec_each (each, &measurements) {
        measured += each->state == MEASUREMENT_DONE;
        if (each->state == MEASUREMENT_DONE)
            continue;
        struct omission omission = omission_of(trace, each);
        int64_t *place = map_slot(&places, (int64_t)hash_bytes(omission.name, strlen(omission.name)),
                                  each->reason ? (int64_t)hash_bytes(each->reason, strlen(each->reason)) : 0);
        vec_at_slot(&omissions, place, omission)->count++;
    }
    vec_sort(&omissions, compare_omissions);
    for (size_t i = 0; i < MIN(omissions.count, MAX_OMISSIONS_SAID); i++)
        say_omission(&omissions.items[i]);
    if (omissions.count > MAX_OMISSIONS_SAID)
        verb_say("and %zu more; the view counter_launches of 'cutline sql' has them all",
                 omissions.count - MAX_OMISSIONS_SAID);
    map_free(&places);
    vec_free(&omissions);
    counters_free_measurements(&measurements);
    return measured;
}
