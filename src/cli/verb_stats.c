/* cutline stats: time by kernel, call, copy, range, launch or source line, and how busy the GPUs were. */
#include "base/text.h"
#include "cli/counter_report.h"
#include "cli/input.h"
#include "cli/progress_bar.h"
#include "cli/stats_common.h"
#include "cli/warnings.h"
#include "explain/reports/reports.h"

#include <string.h>

enum {
    OVERVIEW_ROWS = 10
};

/* What text shows with no --report. All but the last are of operations, which are read once for them. */
static const struct report *const OVERVIEW[] = {&report_gpus, &report_kernels, &report_copies, &report_calls};

struct request {
    struct trace *trace;
    struct stats_scope scope;
    const struct report *report; /* NULL for the overview */
    enum stats_key key;
    int64_t limit;
    enum table_format format;
    bool is_sorted; /* on request; without one, some reports keep an order of their own */
    bool printed;
};

/* A report's columns are these, then its own, then the label. A report that leaves no room for all the
 * common ones on a terminal shows only those marked brief; CSV and JSON always have them all. */
static const struct {
    struct column column;
    bool brief;
} common[] = {{{"name", NULL, COLUMN_NAME}, true},           {{"percent", "Share", COLUMN_PERCENT}, false},
              {{"count", "Count", COLUMN_COUNT}, true},      {{"total_ns", "Total", COLUMN_DURATION}, true},
              {{"mean_ns", "Mean", COLUMN_DURATION}, false}, {{"median_ns", "Median", COLUMN_DURATION}, true},
              {{"min_ns", "Min", COLUMN_DURATION}, false},   {{"max_ns", "Max", COLUMN_DURATION}, true},
              {{"stddev_ns", NULL, COLUMN_DURATION}, true},  {{"longest_id", NULL, COLUMN_NUMBER}, true}};

static void put_common(struct table *table, const struct stats_row *row, int64_t total_ns)
{
    table_text(table, stats_stored_name(row));
    table_real(table, stats_percent(row->time.total_ns, total_ns));
    table_integer(table, row->time.count);
    table_integer(table, row->time.total_ns);
    table_integer(table, row->time.mean_ns);
    table_integer(table, row->time.median_ns);
    table_integer(table, row->time.min_ns);
    table_integer(table, row->time.max_ns);
    table_integer(table, row->time.stddev_ns);
    table_integer(table, row->example_id);
}

static bool is_all_zero(struct trace *trace, const struct report *report, const struct stats *stats,
                        const struct column *column)
{
    vec_each (row, &stats->rows) {
        struct value values[REPORT_MAX_COLUMNS] = {0};
        report->fill(trace, row, values);
        if (values[column - report->columns].integer)
            return false;
    }
    return true;
}

static struct column *list_columns(struct trace *trace, const struct report *report,
                                   const struct stats *stats)
{
    VEC(struct column) columns = {0};
    for (size_t i = 0; report->figures != FIGURES_NONE && i < COUNT_OF(common); i++) {
        vec_push(&columns, common[i].column);
        if (report->figures == FIGURES_BRIEF && !common[i].brief)
            vec_last(&columns)->title = NULL;
    }
    for (const struct column *column = report->columns; column && (column->key || column->title); column++) {
        vec_push(&columns, *column);
        if (column->style == COLUMN_RARE_DURATION)
            *vec_last(&columns) =
                (struct column){column->key, is_all_zero(trace, report, stats, column) ? NULL : column->title,
                                COLUMN_DURATION};
    }
    if (report->figures != FIGURES_NONE) {
        vec_push(&columns, (struct column){"full_name", NULL, COLUMN_NAME});
        vec_push(&columns, (struct column){NULL, report->label, COLUMN_NAME});
    }
    vec_push(&columns, (struct column){0});
    return columns.items;
}

static void print_rows(const struct request *request, const struct report *report, const struct stats *stats,
                       size_t count)
{
    struct labels labels = {0};
    vec_each (row, &stats->rows)
        labels_note(&labels, row);
    struct column *columns = list_columns(request->trace, report, stats);
    struct table *table = table_open(stdout, request->format, columns);
    for (size_t index = 0; index < count; index++) {
        const struct stats_row *row = &stats->rows.items[index];
        struct value values[REPORT_MAX_COLUMNS] = {0};
        if (report->figures != FIGURES_NONE)
            put_common(table, row, stats->total_ns);
        if (report->fill)
            report->fill(request->trace, row, values);
        for (int i = 0; report->fill && (report->columns[i].key || report->columns[i].title); i++)
            table_value(table, values[i]);
        if (report->figures != FIGURES_NONE) {
            table_text(table, row->full_name);
            table_text(table, request->scope.shapes ? row->full_name : labels_get(&labels, row));
        }
    }
    table_close(table);
    free(columns);
    labels_free(&labels);
}

static void print_report(struct request *request, const struct report *report, struct stats *stats)
{
    size_t count = stats->rows.count, shown = report->figures == FIGURES_NONE && !request->report
                                                  ? count
                                                  : MIN(count, (size_t)request->limit);
    if (report->figures != FIGURES_NONE || (request->report && request->is_sorted))
        stats_sort(stats, request->key, false);
    if (count || request->format == TABLE_CSV) {
        fputs(request->printed ? "\n" : "", stdout);
        print_rows(request, report, stats, shown);
        request->printed |= count > 0;
    }
    if (!request->report && count > shown)
        text_print(stdout, "and %s more: --report %s\n", units_count((int64_t)(count - shown)).text,
                   report->name);
    fflush(stdout);
    if (stats->left_out)
        verb_say("%s: left out %s that did not finish or had no times", report->name,
                 units_count(stats->left_out).text);
    if (stats->caveat)
        verb_say("%s", stats->caveat);
    if (stats->sampled)
        verb_say("%s: the trace is large, so these are from a sample of it", report->name);
    if (report == &report_sites && count == 1 && strcmp(stats->rows.items[0].name, SITE_WITHOUT_STACK) == 0)
        verb_say("no blocked call has a stack; 'cutline record --stacks all' takes one for every call");
}

static bool choose_rows(const struct verb *verb, const char *sort, struct request *request)
{
    if (request->limit == UNKNOWN)
        request->limit = request->report ? INT64_MAX : OVERVIEW_ROWS;
    if (request->limit < 1) {
        verb_misused(verb, "--limit must be 1 or more");
        return false;
    }
    for (request->key = 0; request->key < STATS_KEY_COUNT; request->key++)
        if (strcmp(sort, stats_key_name(request->key)) == 0)
            return true;
    verb_misused(verb, "cannot sort by '%s'; choose total, count, mean, median, min, max or name", sort);
    return false;
}

static int answer(struct request *request)
{
    struct error error;
    warnings_say(request->trace, NULL);
    if (!scope_check(request->trace, &request->scope, &error))
        return verb_fail(&error);
    if (request->report == &report_counters) {
        counter_report_print(request->trace, &request->scope, request->key, request->limit, request->format);
        return EXIT_DONE;
    }
    const struct report *const *reports = request->report ? &request->report : OVERVIEW;
    size_t last = request->report ? 0 : COUNT_OF(OVERVIEW) - 1;
    struct stats results[COUNT_OF(OVERVIEW)] = {0};
    const struct progress *progress = progress_bar_show();
    if (!last || stats_compute_all(request->trace, reports, last, &request->scope, progress, results))
        stats_compute(request->trace, reports[last], &request->scope, progress, &results[last]);
    progress_bar_hide();
    bool sound = trace_ok(request->trace, &error);
    for (size_t i = 0; i <= last; i++) {
        if (sound)
            print_report(request, reports[i], &results[i]);
        stats_free(&results[i]);
    }
    if (sound && !request->printed)
        verb_say("no %s to report%s",
                 last                   ? "kernels, copies or calls"
                 : reports[0]->subjects ? reports[0]->subjects
                                        : reports[0]->name,
                 request->scope.name ? "; --name must match a whole name, so try '*TEXT*'" : "");
    return EXIT_DONE;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct request request = {.scope = NO_SCOPE_CHOICE, .limit = UNKNOWN};
    const char *report = NULL, *sort = NULL;
    const struct flag flags[] = {
        {"report", 0, "NAME", "one of:" REPORTS(REPORT_NAME), .text = &report, .once = true},
        SCOPE_FLAGS(&request.scope),
        {"shapes", 0, NULL, "with --report operators, a row for each shape of the inputs",
         .on = &request.scope.shapes},
        {"sort", 0, "KEY", "total (the default), count, mean, median, min, max or name", .text = &sort},
        {"limit", 0, "N", "only the first N rows", .integer = &request.limit},
        FORMAT_FLAGS(&request.format),
        {0}};
    argc = verb_arguments(verb, flags, argc, argv);
    if (!scope_finish(verb, &request.scope))
        return EXIT_USAGE;
    struct error error;
    report = report || request.format == TABLE_TEXT ? report : report_kernels.name;
    if (report && !(request.report = reports_find(report, false, &error)))
        return verb_misused(verb, "%s", error.message);
    if (request.scope.shapes && request.report != &report_operators)
        return verb_misused(verb, "--shapes goes with --report operators");
    request.is_sorted = sort;
    if (!choose_rows(verb, sort ? sort : "total", &request))
        return EXIT_USAGE;
    request.trace = input_open(argc, argv);
    return request.trace ? input_close(request.trace, answer(&request)) : EXIT_FAILED;
}

const struct verb verb_stats = {.name = "stats",
                                .usage = "[FILE...] [--report NAME] [OPTIONS]",
                                .summary =
                                    "time by kernel, call, copy, range or line, and how busy the GPU was",
                                .run = run};
