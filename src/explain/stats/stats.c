#include "explain/stats/stats.h"

#include "explain/stats/grouping.h"

#include <math.h>
#include <string.h>

double stats_percent(int64_t part, int64_t whole)
{
    return whole > 0 ? round(1e6 * (double)part / (double)whole) / 1e4 : NAN;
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
    free(row->parts);
    free(row->own);
}

void stats_free(struct stats *stats)
{
    free(stats->caveat);
    vec_each (row, &stats->rows)
        free_row(row);
    vec_free(&stats->rows);
    *stats = (struct stats){0};
}

/* Reports that are read together. */
struct pass {
    struct selection *selection;
    struct grouping *first, *end;
};

static bool visit(void *context, const struct event *event)
{
    struct pass *pass = context;
    if (selection_has(pass->selection, event))
        for (struct grouping *each = pass->first; each < pass->end; each++)
            if (event_is(event, each->report->categories) &&
                (each->report->in_order ? !event->untimed : grouping_is_timed(each, event)))
                each->report->add(each, event);
    return selection_keep_going(pass->selection);
}

static bool read_events(struct pass pass)
{
    struct trace *trace = pass.selection->trace;
    struct filter filter = selection_filter(pass.selection, 0);
    bool in_order = false, going = true;
    for (const struct grouping *each = pass.first; each < pass.end; each++) {
        filter.categories |= each->report->categories;
        filter.names = each->report->names_are_its_own ? NULL : filter.names;
        in_order |= each->report->in_order || each->report->looks_up_calls;
    }
    if (filter.categories)
        going = (in_order ? events_each_in_order : events_each)(trace, &filter, visit, &pass);
    for (struct grouping *each = pass.first; each < pass.end; each++)
        going &= !each->report->finish || each->report->finish(each);
    return going;
}

/* Returns false while the medians need another pass. */
static bool settle(struct grouping *grouping)
{
    bool settled = true;
    vec_each (group, &grouping->groups) {
        settled &= !group->time.count || series_settle(&group->time, &grouping->budget);
        for (int part = 0; group->parts && part < STATS_PARTS; part++)
            settled &= series_settle(&group->parts[part], &grouping->budget);
    }
    return settled;
}

/* Moves the groups' figures into rows, and frees the grouping. */
static struct stats take_rows(struct grouping *grouping)
{
    struct stats stats = {.left_out = grouping->left_out,
                          .with_outliers = grouping->with_outliers,
                          .typical_step = grouping->typical_step,
                          .sampled = grouping->sampled,
                          .caveat = grouping->caveat};
    vec_each (group, &grouping->groups) {
        group->row.time = series_figures(&group->time);
        if (grouping->report->figures == FIGURES_NONE)
            group->row.time.count = group->count;
        if (grouping->report->is_whole_and_parts && group->time.count) /* as `steps` gives it: a real one */
            group->row.time.median_ns = group->time.low;
        series_free(&group->time);
        group->row.parts = group->parts ? xcalloc(STATS_PARTS, sizeof *group->row.parts) : NULL;
        for (int part = 0; group->parts && part < STATS_PARTS; part++) {
            group->row.parts[part] = series_figures(&group->parts[part]);
            series_free(&group->parts[part]);
        }
        free(group->parts);
        if (!stats.rows.count || !grouping->report->is_whole_and_parts)
            stats.total_ns = saturating_add(stats.total_ns, group->row.time.total_ns);
        vec_push(&stats.rows, group->row);
    }
    if (grouping->report->figures != FIGURES_NONE && !grouping->report->is_whole_and_parts)
        stats_sort(&stats, STATS_BY_TOTAL, false);
    vec_free(&grouping->groups);
    bytemap_free(&grouping->by_key);
    free(grouping->by_name);
    free(grouping->own);
    return stats;
}

bool stats_compute_all(struct trace *trace, const struct report *const *reports, size_t count,
                       const struct stats_scope *scope, const struct progress *progress, struct stats *out)
{
    struct selection selection;
    selection_open(&selection, trace, scope, progress);
    struct grouping *all = xcalloc(count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = (struct grouping){reports[i],
                                   trace,
                                   selection.explainer,
                                   &selection,
                                   xcalloc(1, reports[i]->state_size + 1),
                                   .by_name = xcalloc(trace_name_count(trace) + 1, sizeof(int64_t)),
                                   .budget = SERIES_BUDGET};
    bool done = read_events((struct pass){&selection, all, all + count});
    for (size_t i = 0; i < count; i++) {
        for (all[i].again = true; done && !settle(&all[i]);)
            done = read_events((struct pass){&selection, &all[i], &all[i + 1]});
    }
    for (size_t i = 0; i < count; i++) {
        struct stats rows = take_rows(&all[i]);
        if (!done)
            stats_free(&rows);
        stats_free(&out[i]);
        out[i] = rows;
    }
    selection_close(&selection);
    free(all);
    return done;
}

bool stats_compute(struct trace *trace, const struct report *report, const struct stats_scope *scope,
                   const struct progress *progress, struct stats *out)
{
    return stats_compute_all(trace, &report, 1, scope, progress, out);
}
