#include "explain/stats/stats.h"

#include "explain/stats/stats_groups.h"

#include <string.h>

const char *stats_report_name(enum stats_report report)
{
    static const char *const names[STATS_REPORT_COUNT] = {"kernels", "calls",    "copies",
                                                          "ranges",  "launches", "sites"};
    return names[report];
}

const char *stats_key_name(enum stats_key key)
{
    static const char *const names[STATS_KEY_COUNT] = {"total", "count", "mean", "median",
                                                       "min",   "max",   "name"};
    return names[key];
}

int64_t stats_figure(const struct figures *figures, enum stats_key key)
{
    const int64_t values[STATS_KEY_COUNT] = {figures->total_ns,  figures->count,  figures->mean_ns,
                                             figures->median_ns, figures->min_ns, figures->max_ns};
    return values[key];
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct stats_row *a = left, *b = right;
    enum stats_key key = *(enum stats_key *)context;
    int order = COMPARE(stats_figure(&b->time, key), stats_figure(&a->time, key));
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->full_name, b->full_name);
    return order ? order : strcmp(a->domain ? a->domain : "", b->domain ? b->domain : "");
}

void stats_sort(struct stats *stats, enum stats_key key, bool reversed)
{
    struct stats_row *rows = stats->rows.items;
    size_t count = stats->rows.count;
    if (count > 1)
        qsort_r(rows, count, sizeof *rows, compare_rows, &key);
    for (size_t i = 0; reversed && i < count / 2; i++) {
        struct stats_row swapped = rows[i];
        rows[i] = rows[count - 1 - i];
        rows[count - 1 - i] = swapped;
    }
}

static void free_row(struct stats_row *row)
{
    if (row->full_name != row->name)
        free(row->full_name);
    free(row->name);
    free(row->phases);
    free(row->file);
}

void stats_free(struct stats *stats)
{
    vec_each (row, &stats->rows)
        free_row(row);
    vec_free(&stats->rows);
    *stats = (struct stats){0};
}

static bool settle_groups(struct groups *groups)
{
    bool settled = true;
    vec_each (group, &groups->list) {
        settled &= series_settle(&group->time, &groups->budget);
        for (int phase = 0; group->phases && phase < PHASE_COUNT; phase++)
            settled &= series_settle(&group->phases[phase], &groups->budget);
    }
    return settled;
}

/* Moves the group's figures into its row, and frees it. */
static void finish_group(struct group *group, struct stats_row *row)
{
    row->time = series_figures(&group->time);
    series_free(&group->time);
    row->phases = group->phases ? xcalloc(PHASE_COUNT, sizeof *row->phases) : NULL;
    for (int phase = 0; group->phases && phase < PHASE_COUNT; phase++) {
        row->phases[phase] = series_figures(&group->phases[phase]);
        series_free(&group->phases[phase]);
    }
    free(group->phases);
}

static void finish_groups(struct groups *groups)
{
    struct stats *stats = &groups->stats;
    stats->rows.count = 0;
    for (size_t i = 0; i < groups->list.count; i++) {
        struct stats_row *row = &stats->rows.items[i];
        finish_group(&groups->list.items[i], row);
        stats->total_ns = saturating_add(stats->total_ns, row->time.total_ns);
        if (row->time.count)
            stats->rows.items[stats->rows.count++] = *row;
        else
            free_row(row);
    }
    vec_free(&groups->list);
}

static void begin_report(struct groups *groups, struct trace *trace, enum stats_report report,
                         const struct stats_scope *scope, const struct progress *progress)
{
    *groups = (struct groups){.report = report, .explainer = explainer_open(trace), .budget = SERIES_BUDGET};
    groups->by_name = xcalloc(trace_name_count(trace) + 1, sizeof *groups->by_name);
    selection_open(&groups->selection, trace, scope, progress);
}

/* `done` says whether the first pass ran to its end. Makes any more that the medians need. */
static bool finish_report(struct groups *groups, bool done, struct stats *out)
{
    groups->again = true;
    while (done && !settle_groups(groups))
        done = groups_read(groups);
    explainer_close(groups->explainer);
    vec_free(&groups->batch);
    free(groups->by_name);
    map_free(&groups->by_stack);
    bytemap_free(&groups->by_key);
    selection_close(&groups->selection);

    finish_groups(groups);
    stats_free(out);
    *out = groups->stats;
    if (!done)
        stats_free(out);
    stats_sort(out, STATS_BY_TOTAL, false);
    return done;
}

bool stats_compute(struct trace *trace, enum stats_report report, const struct stats_scope *scope,
                   const struct progress *progress, struct stats *out)
{
    struct groups groups;
    begin_report(&groups, trace, report, scope, progress);
    return finish_report(&groups, groups_read(&groups), out);
}

bool stats_gpu_overview(struct trace *trace, const struct stats_scope *scope, const struct progress *progress,
                        gpu_usage_list *usage, struct stats *kernels, struct stats *copies)
{
    struct groups reports[2];
    begin_report(&reports[0], trace, STATS_KERNELS, scope, progress);
    begin_report(&reports[1], trace, STATS_COPIES, scope, progress);
    bool done = usage_read(&reports[0].selection, reports, COUNT_OF(reports), usage);
    return finish_report(&reports[1], finish_report(&reports[0], done, kernels), copies);
}
