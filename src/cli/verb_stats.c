/* cutline stats: time by kernel, call, copy, range, launch or source line, and how busy the GPUs were. */
#include "base/text.h"
#include "cli/counter_report.h"
#include "cli/input.h"
#include "cli/progress_bar.h"
#include "cli/stats_common.h"
#include "cli/stats_tables.h"
#include "cli/warnings.h"

#include <string.h>

enum {
    REPORT_GPUS = STATS_REPORT_COUNT,
    REPORT_COUNTERS,
    REPORT_OVERVIEW,
    OVERVIEW_ROWS = 10
};

struct request {
    struct trace *trace;
    struct stats_scope scope;
    int report;
    enum stats_key key;
    int64_t limit;
    enum table_format format;
    bool printed;
};

static void begin_section(struct request *request)
{
    if (request->printed)
        putchar('\n');
    request->printed = true;
}

static void say_there_is_none(const struct request *request, const char *what)
{
    fflush(stdout);
    verb_say("no %s to report%s", what,
             request->scope.name ? "; --name must match a whole name, so try '*TEXT*'" : "");
}

static void print_usage(struct request *request, const gpu_usage_list *usage)
{
    bool any_time = usage->count && usage->items[0].span_ns;
    if (any_time || (request->report == REPORT_GPUS && request->format != TABLE_TEXT)) {
        begin_section(request);
        stats_print_usage(usage, request->format);
    }
    if (!any_time && request->report == REPORT_GPUS)
        say_there_is_none(request, "GPU work");
}

static void say_what_is_missing(const struct request *request, enum stats_report report,
                                const struct stats *stats)
{
    fflush(stdout);
    if (stats->left_out)
        verb_say("%s: left out %s that did not finish or had no times", stats_report_name(report),
                 units_count(stats->left_out).text);
    if (report == STATS_SITES && stats->rows.count == 1 &&
        strcmp(stats->rows.items[0].name, STATS_NO_STACK) == 0)
        verb_say("no blocked call has a stack; 'cutline record --stacks all' takes one for every call");
    if (stats->rows.count || request->report == REPORT_OVERVIEW)
        return;
    if (report == STATS_SITES)
        verb_say("no call was blocked by the GPU");
    else
        say_there_is_none(request, stats_report_name(report));
}

static void print_report(struct request *request, enum stats_report report, struct stats *stats)
{
    int64_t count = (int64_t)stats->rows.count;
    stats_sort(stats, request->key, false);
    if (count || request->format == TABLE_CSV) {
        begin_section(request);
        stats_print(request->trace, report, stats, (size_t)request->limit, request->format);
    }
    if (request->report == REPORT_OVERVIEW && count > request->limit)
        text_print(stdout, "and %s more: --report %s\n", units_count(count - request->limit).text,
                   stats_report_name(report));
    say_what_is_missing(request, report, stats);
}

struct results {
    gpu_usage_list usage;
    struct stats reports[STATS_REPORT_COUNT];
};

static void compute(const struct request *request, struct results *results)
{
    struct progress_bar bar;
    const struct progress *progress = progress_bar_begin(&bar);
    struct stats *reports = results->reports;
    if (request->report == REPORT_GPUS)
        stats_gpu_usage(request->trace, &request->scope, progress, &results->usage);
    else if (request->report != REPORT_OVERVIEW)
        stats_compute(request->trace, request->report, &request->scope, progress, &reports[request->report]);
    else if (stats_gpu_overview(request->trace, &request->scope, progress, &results->usage,
                                &reports[STATS_KERNELS], &reports[STATS_COPIES]))
        stats_compute(request->trace, STATS_CALLS, &request->scope, progress, &reports[STATS_CALLS]);
    progress_bar_end(&bar);
}

static void print_results(struct request *request, struct results *results)
{
    if (request->report < STATS_REPORT_COUNT) {
        print_report(request, request->report, &results->reports[request->report]);
        return;
    }
    print_usage(request, &results->usage);
    if (request->report == REPORT_GPUS)
        return;
    static const enum stats_report overview[] = {STATS_KERNELS, STATS_COPIES, STATS_CALLS};
    size_t rows = 0;
    for (size_t i = 0; i < COUNT_OF(overview); i++) {
        print_report(request, overview[i], &results->reports[overview[i]]);
        rows += results->reports[overview[i]].rows.count;
    }
    if (!rows)
        say_there_is_none(request, "kernels, copies or calls");
}

static bool choose_report(const struct verb *verb, const char *name, struct request *request)
{
    request->report = request->format == TABLE_TEXT ? REPORT_OVERVIEW : STATS_KERNELS;
    for (int report = 0; name && report <= REPORT_COUNTERS; report++) {
        if (strcmp(name, report == REPORT_GPUS       ? "gpus"
                         : report == REPORT_COUNTERS ? "counters"
                                                     : stats_report_name(report)) == 0) {
            request->report = report;
            return true;
        }
    }
    if (name)
        verb_misused(verb,
                     "there is no report '%s'; choose kernels, calls, copies, ranges, launches, sites, gpus "
                     "or counters",
                     name);
    return !name;
}

static bool choose_rows(const struct verb *verb, const char *sort, struct request *request)
{
    if (request->limit == UNKNOWN)
        request->limit = request->report == REPORT_OVERVIEW ? OVERVIEW_ROWS : INT64_MAX;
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
    if (request->report == REPORT_COUNTERS) {
        counter_report_print(request->trace, &request->scope, request->key, request->limit, request->format);
        return EXIT_DONE;
    }
    struct results results = {0};
    compute(request, &results);
    if (trace_ok(request->trace, &error))
        print_results(request, &results);
    vec_free(&results.usage);
    for (int report = 0; report < STATS_REPORT_COUNT; report++)
        stats_free(&results.reports[report]);
    return EXIT_DONE;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct request request = {.scope = NO_SCOPE_CHOICE, .limit = UNKNOWN};
    struct table_choice choice = {0};
    const char *report = NULL, *sort = "total";
    const struct flag flags[] = {
        {"report", 0, "NAME", "kernels, calls, copies, ranges, launches, sites, gpus or counters",
         .text = &report, .once = true},
        SCOPE_FLAGS(&request.scope),
        {"sort", 0, "KEY", "total (the default), count, mean, median, min, max or name", .text = &sort},
        {"limit", 0, "N", "only the first N rows", .integer = &request.limit},
        TABLE_FLAGS(&choice),
        {0}};
    int status;
    if (!verb_parse(verb, flags, &argc, argv, &status))
        return status;
    if (!table_choose(verb, choice, &request.format) || !scope_finish(verb, &request.scope) ||
        !choose_report(verb, report, &request) || !choose_rows(verb, sort, &request))
        return EXIT_USAGE;
    request.trace = input_open(argc, argv);
    return request.trace ? input_close(request.trace, answer(&request)) : EXIT_FAILED;
}

const struct verb verb_stats = {.name = "stats",
                                .usage = "[FILE...] [--report NAME] [OPTIONS]",
                                .summary =
                                    "time by kernel, call, copy, range or line, and how busy the GPU was",
                                .run = run};
