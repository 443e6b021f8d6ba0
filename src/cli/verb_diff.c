/* cutline diff: what got slower or faster from one trace to another, with an exit status to gate on. */
#include "base/text.h"
#include "cli/frame_flags.h"
#include "cli/input.h"
#include "cli/progress_bar.h"
#include "cli/stats_common.h"
#include "cli/table.h"
#include "cli/warnings.h"
#include "explain/reports/other_loop.h"
#include "explain/reports/reports.h"
#include "explain/stats/diff.h"
#include "explain/thresholds.h"

#include <math.h>
#include <string.h>

enum {
    BEFORE,
    AFTER,
    TEXT_ROWS = 15
};

struct comparison {
    struct trace *traces[2];
    char *paths[2];
    struct stats_scope scopes[2];
    bool is_one_file;            /* whose first and last window are compared */
    const struct report *report; /* NULL for the usual ones */
    enum stats_key key;
    double threshold_percent; /* NaN without --threshold */
    int64_t min_change_ns, limit;
    enum table_format format;
    struct table *table;           /* CSV and JSON have one for all the reports */
    const struct stats_row *whole; /* of the report in hand, if its other rows are parts of this one */
    const struct stats_row *mean;  /* the same with its outliers, if those may fail the threshold */
    int64_t exceeding;
    int64_t left_out[2]; /* events without a duration */
    bool printed, has_other_loop;
    struct tui_options *view; /* NULL without --view */
};

static const struct column columns[] = {{"report", NULL, COLUMN_PLAIN},
                                        {"name", NULL, COLUMN_NAME},
                                        {"status", NULL, COLUMN_PLAIN},
                                        {"before_ns", "Before", COLUMN_DURATION},
                                        {"after_ns", "After", COLUMN_DURATION},
                                        {"change_ns", "Change", COLUMN_CHANGE},
                                        {"change_percent", NULL, COLUMN_PERCENT_CHANGE},
                                        {"before_count", NULL, COLUMN_COUNT},
                                        {"after_count", NULL, COLUMN_COUNT},
                                        {"over_threshold", NULL, COLUMN_PLAIN},
                                        {"full_name", NULL, COLUMN_NAME},
                                        {NULL, "By", COLUMN_NUMBER},
                                        {NULL, "Count", COLUMN_NUMBER},
                                        {NULL, "Name", COLUMN_NAME},
                                        {0}};

static const char *status_of(const struct change *change)
{
    if (!change->before || !change->after)
        return change->after ? "added" : "removed";
    return change->after_ns > change->before_ns   ? "slower"
           : change->after_ns < change->before_ns ? "faster"
                                                  : "same";
}

static bool matters(const struct comparison *comparison, const struct change *change)
{
    return llabs(change->after_ns - change->before_ns) >= comparison->min_change_ns;
}

/* The parts of a step may grow as long as the step does not. */
static bool exceeds(const struct comparison *comparison, const struct change *change)
{
    return (!comparison->whole || change->named == comparison->whole || change->named == comparison->mean) &&
           matters(comparison, change) && diff_exceeds(change, comparison->threshold_percent);
}

static void put_change(struct comparison *comparison, struct table *table, const struct report *report,
                       const struct change *change, const char *label)
{
    const struct stats_row *row = change->named;
    int64_t before = change->before ? change->before->time.count : 0;
    int64_t after = change->after ? change->after->time.count : 0;
    double percent = diff_percent(change);
    bool over = exceeds(comparison, change);
    table_text(table, report->name);
    table_text(table, stats_stored_name(row));
    table_text(table, status_of(change));
    table_integer(table, change->before ? change->before_ns : UNKNOWN);
    table_integer(table, change->after ? change->after_ns : UNKNOWN);
    table_integer(table, change->after_ns - change->before_ns);
    table_real(table, round(percent * 1e4) / 1e4);
    table_integer(table, before);
    table_integer(table, after);
    table_bool(table, over);
    table_text(table, row->full_name);

    char text[80];
    if (isnan(percent))
        snprintf(text, sizeof text, "%s%s", over ? "! " : "", status_of(change));
    else
        snprintf(text, sizeof text, "%s%+.1f%%", over ? "! " : "", percent);
    table_text(table, text);
    snprintf(text, sizeof text, "%s → %s", units_count(before).text, units_count(after).text);
    table_text(table, before == after ? units_count(after).text : text);
    table_text(table, label);
}

/* A row over the threshold is shown whatever the limit. */
static void print_changes(struct comparison *comparison, const struct report *report,
                          const change_list *changes)
{
    struct labels labels = {0};
    vec_each (change, changes)
        labels_note(&labels, change->named);
    struct table *table = comparison->table ? comparison->table : table_open(stdout, TABLE_TEXT, columns);
    int64_t shown = 0, hidden = 0;
    vec_each (change, changes) {
        bool over = exceeds(comparison, change);
        comparison->exceeding += over;
        if (over || (shown < comparison->limit && matters(comparison, change))) {
            put_change(comparison, table, report, change, labels_get(&labels, change->named));
            shown++;
        } else {
            hidden++;
        }
    }
    if (!comparison->table) {
        table_close(table);
        if (hidden)
            text_print(stdout, "and %s smaller change%s\n", units_count(hidden).text, units_plural(hidden));
    }
    labels_free(&labels);
}

/* New names have no percentage of their own, so it is the sum that catches time added under them. */
static void judge_sum(struct comparison *comparison, const struct report *report, const struct stats stats[2])
{
    static const struct stats_row all;
    struct change sum = {&all, &all, stats[BEFORE].total_ns, stats[AFTER].total_ns, &all};
    bool over = comparison->key == STATS_BY_TOTAL && exceeds(comparison, &sum);
    struct buffer line = {0};
    buffer_printf(&line, "all %s: %s → %s", report->name, units_duration(sum.before_ns).text,
                  units_duration(sum.after_ns).text);
    if (sum.before_ns)
        buffer_printf(&line, " (%+.1f%%)", diff_percent(&sum));
    if (comparison->format == TABLE_TEXT)
        text_print(stdout, "%s%s%s%s\n", line.data, over ? " !" : "",
                   comparison->key == STATS_BY_TOTAL ? "" : " in total; rows compare the ",
                   comparison->key == STATS_BY_TOTAL ? "" : stats_key_name(comparison->key));
    else if (over)
        verb_say("%s", line.data);
    comparison->exceeding += over;
    buffer_free(&line);
}

static void say_whole(const struct comparison *comparison, const char *what, const struct change *change)
{
    if (comparison->format == TABLE_TEXT)
        text_print(stdout, "%s %s: %s → %s (%+.1f%%)%s\n", what, change->named->name,
                   units_duration(change->before_ns).text, units_duration(change->after_ns).text,
                   diff_percent(change), exceeds(comparison, change) ? " !" : "");
}

/* A stall in every tenth step does not show in the median, so where outliers matter the mean of all follows
 * it. One or two may be chance, as may one more than before, and fail no threshold. `rows` must outlast the
 * changes. */
static void add_mean(struct comparison *comparison, const struct stats stats[2], struct stats_row rows[2],
                     change_list *changes)
{
    static char name[] = "step with outliers";
    bool differs = false;
    for (int side = BEFORE; side <= AFTER; side++) {
        struct with_outliers all = stats[side].with_outliers;
        const struct figures *usual = &stats[side].rows.items->time;
        rows[side] = (struct stats_row){name, name, .time = {.count = usual->count + all.outliers}};
        differs |= llabs(all.mean_ns - usual->mean_ns) > usual->mean_ns / 100;
    }
    if (!differs)
        return;
    struct change mean = {&rows[BEFORE], &rows[AFTER], stats[BEFORE].with_outliers.mean_ns,
                          stats[AFTER].with_outliers.mean_ns, &rows[AFTER]};
    int64_t outliers = stats[AFTER].with_outliers.outliers;
    struct change but_one = mean;
    but_one.after_ns -= (mean.after_ns - stats[AFTER].rows.items->time.mean_ns) / MAX(outliers, 1);
    comparison->mean = outliers >= LOOP_MIN_TURNS && diff_exceeds(&but_one, comparison->threshold_percent)
                           ? mean.named
                           : NULL;
    vec_push(changes, mean);
    memmove(changes->items + 2, changes->items + 1, (changes->count - 2) * sizeof mean);
    changes->items[1] = mean;
    say_whole(comparison, "mean", &mean);
}

/* It is the typical step that counts, however many ran. The step leads, and its parts follow. */
static void compare_wholes(struct comparison *comparison, const struct report *report,
                           const struct stats stats[2])
{
    enum stats_key key = comparison->key == STATS_BY_TOTAL ? STATS_BY_MEDIAN : comparison->key;
    change_list changes = diff_stats(&stats[BEFORE], &stats[AFTER], key);
    comparison->whole = stats[AFTER].rows.items;
    for (size_t i = changes.count - 1; i > 0; i--) {
        struct change change = changes.items[i];
        if (change.named == comparison->whole) {
            changes.items[i] = changes.items[i - 1];
            changes.items[i - 1] = change;
        }
    }
    struct stats_row means[2];
    say_whole(comparison, units_format("%s steady", stats_key_name(key)).text, changes.items);
    add_mean(comparison, stats, means, &changes);
    print_changes(comparison, report, &changes);
    comparison->whole = comparison->mean = NULL;
    vec_free(&changes);
}

static void compare_rows(struct comparison *comparison, const struct report *report,
                         const struct stats stats[2])
{
    judge_sum(comparison, report, stats);
    change_list changes = diff_stats(&stats[BEFORE], &stats[AFTER], comparison->key);
    print_changes(comparison, report, &changes);
    vec_free(&changes);
}

static void say_spans(struct comparison *comparison)
{
    if (comparison->format != TABLE_TEXT || comparison->scopes->by_time)
        return;
    struct extent before = trace_gpu_extent(comparison->traces[BEFORE]),
                  after = trace_gpu_extent(comparison->traces[AFTER]);
    text_print(stdout, "from the first GPU work to the last: %s → %s, for %s → %s operations\n",
               units_duration(before.end_ns - before.start_ns).text,
               units_duration(after.end_ns - after.start_ns).text, units_count(before.count).text,
               units_count(after.count).text);
    comparison->printed = true;
}

static void compare_report(struct comparison *comparison, const struct report *report)
{
    struct stats stats[2] = {0};
    struct error damage;
    bool sound = true;
    int with_rows = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        stats_compute(comparison->traces[side], report, &comparison->scopes[side], progress_bar_show(),
                      &stats[side]);
        progress_bar_hide();
        sound = sound && trace_ok(comparison->traces[side], &damage);
        with_rows += stats[side].rows.count > 0;
        if (stats[side].sampled)
            verb_say("%s is large, so its %s are from a sample of it", comparison->paths[side], report->name);
        if (stats[side].caveat)
            verb_say("in %s, %s", comparison->paths[side], stats[side].caveat);
    }
    char *other_loop =
        sound && with_rows == 2 && report == &report_steps
            ? other_loop_reason(comparison->traces, stats[BEFORE].typical_step, stats[AFTER].typical_step)
            : NULL;
    if (other_loop) {
        verb_say("%s", other_loop);
        say_spans(comparison);
        comparison->has_other_loop = true;
        free(other_loop);
    } else if (sound && with_rows == 1 && report->is_whole_and_parts) {
        verb_say("%s has no %s to compare", comparison->paths[stats[BEFORE].rows.count ? AFTER : BEFORE],
                 report->name);
    } else if (sound && with_rows) {
        if (comparison->printed && comparison->format == TABLE_TEXT)
            putchar('\n');
        (report->is_whole_and_parts ? compare_wholes : compare_rows)(comparison, report, stats);
        comparison->printed = true;
    }
    for (int side = BEFORE; side <= AFTER; side++) {
        comparison->left_out[side] += stats[side].left_out;
        stats_free(&stats[side]);
    }
}

/* Says why not, if one of the traces cannot stand for its whole run. */
static bool is_fit(const struct comparison *comparison, int side)
{
    bool of_gpu = comparison->report != &report_calls && comparison->report != &report_ranges;
    char *reason = diff_unfitness(comparison->traces[side], comparison->traces[!side], of_gpu);
    if (!reason && comparison->left_out[side] > comparison->left_out[!side])
        reason = xstrdup("More of its events never ended or have no times than in the other trace.");
    bool fit = !reason;
    if (reason)
        verb_say("%s cannot pass a threshold. %s", comparison->paths[side], reason);
    free(reason);
    return fit;
}

static int gate(const struct comparison *comparison)
{
    fflush(stdout);
    if (!comparison->printed)
        verb_say("there is nothing to compare");
    if (isnan(comparison->threshold_percent))
        return EXIT_DONE;
    if (comparison->exceeding)
        verb_say("%s figure%s grew by more than %g%%", units_count(comparison->exceeding).text,
                 units_plural(comparison->exceeding), comparison->threshold_percent);
    if (comparison->has_other_loop)
        verb_say("steps that cannot be compared pass no threshold; --report kernels leaves them out");
    bool fit = is_fit(comparison, BEFORE) && !comparison->has_other_loop;
    fit &= is_fit(comparison, AFTER);
    return !comparison->exceeding && comparison->printed && fit ? EXIT_DONE : EXIT_FAILED;
}

static int compare_traces(struct comparison *comparison)
{
    for (int side = BEFORE; side <= AFTER; side++) {
        struct error error;
        if (side == BEFORE || !comparison->is_one_file)
            warnings_say(comparison->traces[side], comparison->paths[side]);
        if (!scope_check(comparison->traces[side], &comparison->scopes[side], &error)) {
            verb_say("%s: %s", comparison->paths[side], error.message);
            return EXIT_FAILED;
        }
    }
    if (comparison->format != TABLE_TEXT)
        comparison->table = table_open(stdout, comparison->format, columns);
    static const struct report *const usual[] = {&report_kernels, &report_calls, &report_copies};
    const struct stats_scope *scope = comparison->scopes;
    if (!comparison->report && !scope->name && !scope->by_device &&
        !scope->by_stream) /* a step is all the work */
        compare_report(comparison, &report_steps);
    for (size_t i = 0; i < (comparison->report ? 1 : COUNT_OF(usual)); i++)
        compare_report(comparison, comparison->report ? comparison->report : usual[i]);
    if (comparison->table)
        table_close(comparison->table);
    return gate(comparison);
}

static bool parse_figure(const char *name, enum stats_key *key, struct error *error)
{
    for (*key = 0; *key < STATS_BY_NAME; ++*key)
        if (*key != STATS_BY_COUNT && strcmp(name, stats_key_name(*key)) == 0)
            return true;
    return error_set(error, "cannot compare by '%s'; choose total, mean, median, min or max", name);
}

static bool parse_threshold(const char *text, double *percent, struct error *error)
{
    int64_t millionths = 0;
    const char *rest = text ? units_parse_scaled(text, 1000000, &millionths) : "";
    *percent = text ? (double)millionths / 1e6 : NAN;
    return (rest && millionths >= 0 && (!*rest || strcmp(rest, "%") == 0)) ||
           error_set(error, "--threshold needs a percentage such as 5 or 2.5%%, not '%s'", text);
}

static int view_traces(const struct comparison *comparison)
{
    struct tui_options *options = comparison->view;
    struct buffer files[2] = {0};
    struct error error;
    char *const *paths = comparison->paths;
    bool is_one_name = strcmp(basename(paths[BEFORE]), basename(paths[AFTER])) == 0;
    char *title = comparison->is_one_file
                      ? xasprintf("%s: first window → last", basename(*paths))
                      : xasprintf("%s → %s", is_one_name ? paths[BEFORE] : basename(paths[BEFORE]),
                                  is_one_name ? paths[AFTER] : basename(paths[AFTER]));
    for (int side = BEFORE; side <= AFTER; side++)
        text_shell_path(&files[side], paths[side]);
    options->title = title;
    options->files = files[BEFORE].data;
    options->after = comparison->traces[AFTER];
    options->after_files = comparison->is_one_file ? "" : files[AFTER].data;
    options->windows = comparison->is_one_file ? comparison->scopes : NULL;
    int status = tui_run(comparison->traces[BEFORE], options, &error) ? EXIT_DONE : verb_fail(&error);
    buffer_free(&files[BEFORE]);
    buffer_free(&files[AFTER]);
    free(title);
    return status;
}

/* Whether any flag is given that only the tables heed. */
static bool asks_for_tables(const struct comparison *comparison)
{
    const struct stats_scope *scope = comparison->scopes;
    return comparison->report || !isnan(comparison->threshold_percent) || comparison->min_change_ns ||
           comparison->limit != UNKNOWN || comparison->key != STATS_BY_TOTAL ||
           comparison->format != TABLE_TEXT || scope->by_time || scope->range || scope->name ||
           scope->by_pid || scope->by_device || scope->by_stream || scope->short_names || scope->shapes;
}

static int open_and_compare(const struct verb *verb, struct comparison *comparison)
{
    struct error error;
    struct trace **traces = comparison->traces;
    if (!(traces[BEFORE] = input_open(1, &comparison->paths[BEFORE])))
        return EXIT_FAILED;
    if (comparison->is_one_file && !diff_choose_windows(traces[BEFORE], comparison->scopes, &error))
        return input_close(traces[BEFORE], verb_misused(verb, "%s", error.message));
    traces[AFTER] = input_open(1, &comparison->paths[AFTER]);
    int status = traces[AFTER] ? input_close(traces[AFTER], comparison->view ? view_traces(comparison)
                                                                             : compare_traces(comparison))
                               : EXIT_FAILED;
    return input_close(traces[BEFORE], status);
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct comparison comparison = {.scopes = {NO_SCOPE_CHOICE}, .limit = UNKNOWN};
    const char *report = NULL, *figure = NULL, *threshold = NULL;
    struct frame_flags frame = {0};
    bool views = false;
    const struct flag flags[] = {
        {"threshold", 0, "PERCENT", "exit with 1 if anything got slower by more than this",
         .text = &threshold},
        {"min-change", 0, "TIME", "ignore changes smaller than this",
         .duration_ns = &comparison.min_change_ns},
        {"by", 0, "FIGURE", "total (the default for two files), mean, median, min or max", .text = &figure},
        {"report", 0, "NAME", "only this report of stats, such as steps or kernels", .text = &report,
         .once = true},
        SCOPE_FLAGS(&comparison.scopes[BEFORE]),
        {"limit", 0, "N", "only the N greatest changes of each report", .integer = &comparison.limit},
        FORMAT_FLAGS(&comparison.format),
        {"view", .help = "draw both runs, one above the other; the flags below go with it", .on = &views},
        FRAME_FLAGS(&frame),
        {0}};
    argc = verb_arguments(verb, flags, argc, argv);
    if (!scope_finish(verb, comparison.scopes))
        return EXIT_USAGE;
    if (argc < 1 || argc > 2)
        return verb_misused(verb, "diff needs two traces, the earlier one first");
    comparison.is_one_file = argc == 1;
    comparison.paths[BEFORE] = argv[0];
    comparison.paths[AFTER] = argv[argc - 1];
    comparison.scopes[AFTER] = comparison.scopes[BEFORE];
    if (!figure) /* a slower window holds fewer steps */
        figure = comparison.is_one_file && !views ? "median" : "total";
    if (comparison.limit != UNKNOWN && comparison.limit < 1)
        return verb_misused(verb, "--limit must be 1 or more");
    struct error error;
    if ((report && !(comparison.report = reports_find(report, true, &error))) ||
        !parse_figure(figure, &comparison.key, &error) ||
        !parse_threshold(threshold, &comparison.threshold_percent, &error) ||
        (views && !frame_flags_finish(&frame, &error)))
        return verb_misused(verb, "%s", error.message);
    if (views && asks_for_tables(&comparison))
        return verb_misused(verb, "--view compares whole steps and prints no table; leave out the flags that "
                                  "choose rows, formats or a threshold");
    if (!views && frame_flags_are_given(&frame))
        return verb_misused(verb, "the flags that choose a frame need --view");
    if (comparison.limit == UNKNOWN)
        comparison.limit = comparison.format == TABLE_TEXT ? TEXT_ROWS : INT64_MAX;
    comparison.view = views ? &frame.options : NULL;
    return open_and_compare(verb, &comparison);
}

const struct verb verb_diff = {.name = "diff",
                               .usage = "BEFORE [AFTER] [--threshold PERCENT | --view] [OPTIONS]",
                               .summary = "what got slower or faster between two traces",
                               .run = run};
