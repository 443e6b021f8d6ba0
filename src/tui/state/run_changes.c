#include "tui/state/run_changes.h"

#include "base/text.h"
#include "explain/reports/reports.h"
#include "explain/stats/diff.h"
#include "explain/work/gaps.h"

#include <math.h>
#include <string.h>

enum {
    MOST_STEPS = 50, /* whose mean is compared */
    /* Two runs never agree exactly. A change counts from one part in this many of its own time, and of all.
     */
    OWN_PARTS = 20,
    SURE_PARTS = 50, /* of all, whatever its own time */
    WHOLE_PARTS = 200,
    NAME_COLUMNS = 100
};

/* What is compared of one run. */
struct sample {
    struct trace *trace;
    struct stats_scope of_work, of_calls;
    int64_t steps, length_ns, idle_ns; /* the times are for one step */
};

static bool add_gap(void *context, const struct idle_gap *gap)
{
    *(int64_t *)context = saturating_add(*(int64_t *)context, gap->end_ns - gap->start_ns);
    return true;
}

static struct sample sample_whole(struct trace *trace)
{
    struct extent work = trace_gpu_extent(trace);
    struct sample sample = {trace, .steps = 1, .length_ns = work.end_ns - work.start_ns};
    struct event first, launch;
    /* Start-up and the ending lie outside what is compared. */
    if (events_next(trace, &(struct filter){.categories = CATEGORIES_OP}, INT64_MIN, 0, &first))
        sample.of_calls = (struct stats_scope){true,
                                               events_call_of(trace, &first, &launch) && !launch.untimed
                                                   ? MIN(launch.start_ns, work.start_ns)
                                                   : work.start_ns,
                                               .to_ns = work.end_ns + 1};
    gaps_each(trace, false, work.start_ns, work.end_ns, add_gap, &sample.idle_ns);
    return sample;
}

static struct sample sample_steps(struct trace *trace, const struct loop *loop)
{
    size_t count;
    const struct step *first = steps_steady_run(loop, MOST_STEPS, &count), *last = first + MAX(count, 1) - 1;
    int64_t pid = trace_process(trace, loop->process)->pid;
    struct stats_scope scope = {true, first->start_ns, last->end_ns, .by_pid = pid != UNKNOWN, .pid = pid};
    struct sample sample = {trace, scope, scope, last - first + 1,
                            .length_ns = step_duration_ns(loop->median)};
    if (first->host_start_ns != UNKNOWN && last->host_end_ns != UNKNOWN) {
        sample.of_calls.from_ns = first->host_start_ns;
        sample.of_calls.to_ns = last->host_end_ns;
    }
    for (const struct step *step = first; step <= last; step++)
        sample.idle_ns += step->time_ns[GPU_IDLE];
    sample.idle_ns /= sample.steps;
    return sample;
}

static void add(struct run_changes *out, const struct sample samples[2], struct run_change difference)
{
    const int64_t *ns = difference.time_ns;
    bool is_in_both =
        !difference.categories || (difference.names[SIDE_UPPER] && difference.names[SIDE_LOWER]);
    difference.size_ns = llabs(ns[SIDE_LOWER] - ns[SIDE_UPPER]);
    bool is_rare =
        MAX(difference.counts[0], difference.counts[1]) < 0.5; /* so the other run may just have missed it */
    int64_t whole_ns = MAX(samples[0].length_ns, samples[1].length_ns);
    bool is_small =
        difference.size_ns <= whole_ns / WHOLE_PARTS ||
        (difference.size_ns <= MAX(ns[0], ns[1]) / OWN_PARTS && difference.size_ns <= whole_ns / SURE_PARTS);
    /* Profilers differ in the brief calls that they keep. */
    if (is_small && (is_in_both || is_rare || difference.categories == CATEGORIES_CALL))
        return;
    difference.trend = !is_in_both ? (difference.names[SIDE_LOWER] ? TREND_APPEARED : TREND_VANISHED)
                       : ns[SIDE_LOWER] > ns[SIDE_UPPER] ? TREND_GREW
                                                         : TREND_SHRANK;
    difference.name = xstrdup(difference.name);
    vec_push(&out->list, difference);
}

static void add_change(struct run_changes *out, const struct sample samples[2], const struct report *report,
                       const struct change *change)
{
    const struct stats_row *rows[] = {change->before, change->after};
    struct run_change difference = {change->named->name, .categories = report->categories};
    for (int side = 0; side < 2; side++) {
        struct event example;
        /* A predicted graph leaves the calls that it took the place of, with no time. */
        if (!rows[side] || (!rows[side]->time.total_ns && rows[!side] && rows[!side]->time.total_ns) ||
            !events_get(samples[side].trace, rows[side]->example_id, &example))
            continue;
        difference.names[side] = example.name;
        difference.examples[side] = example.id;
        difference.time_ns[side] = rows[side]->time.total_ns / samples[side].steps;
        difference.counts[side] = (double)rows[side]->time.count / (double)samples[side].steps;
    }
    add(out, samples, difference);
}

/* *is_shared tells whether they have any name in common, unless neither has any. */
static bool compare(struct run_changes *out, const struct sample samples[2], const struct report *report,
                    const struct progress *progress, bool *is_shared)
{
    struct stats stats[2] = {0};
    bool is_done = true;
    for (int side = 0; side < 2; side++)
        is_done = is_done &&
                  stats_compute(samples[side].trace, report,
                                report == &report_calls ? &samples[side].of_calls : &samples[side].of_work,
                                progress, &stats[side]);
    change_list changes = diff_stats(&stats[SIDE_UPPER], &stats[SIDE_LOWER], STATS_BY_TOTAL);
    *is_shared &= !changes.count;
    vec_each (change, &changes) {
        *is_shared |= change->before && change->after;
        add_change(out, samples, report, change);
    }
    vec_free(&changes);
    stats_free(&stats[SIDE_UPPER]);
    stats_free(&stats[SIDE_LOWER]);
    return is_done;
}

static bool both_have(struct trace *const traces[2], uint32_t categories)
{
    return (trace_extent(traces[0], 0).categories & categories) &&
           (trace_extent(traces[1], 0).categories & categories);
}

bool run_changes_find(struct trace *const traces[2], const struct loop *const loops[2],
                      const struct progress *progress, struct run_changes *out)
{
    struct sample samples[2];
    run_changes_free(out);
    out->is_per_step = loops[0] && loops[1];
    for (int side = 0; side < 2; side++)
        samples[side] =
            out->is_per_step ? sample_steps(traces[side], loops[side]) : sample_whole(traces[side]);
    /* What one of them did not trace has not vanished. Any two programs copy, so kernels have the last word.
     */
    bool has_work = both_have(traces, CATEGORIES_OP);
    if ((both_have(traces, CATEGORIES_CALL) &&
         !compare(out, samples, &report_calls, progress, &out->shares_work)) ||
        (has_work && (!compare(out, samples, &report_copies, progress, &out->shares_work) ||
                      !compare(out, samples, &report_kernels, progress, &out->shares_work))))
        return false;
    if (has_work)
        add(out, samples,
            (struct run_change){"GPU idle", .time_ns = {samples[0].idle_ns, samples[1].idle_ns}});
    vec_sort_by(&out->list, FALLING(size_ns), RISING(examples[0]), RISING(examples[1]));
    for (size_t i = 0; i < out->list.count; i++)
        for (int side = 0; side < 2; side++)
            *map_slot(&out->by_name, side, out->list.items[i].names[side]) = (int64_t)i;
    return true;
}

void run_changes_free(struct run_changes *differences)
{
    vec_each (difference, &differences->list)
        free(difference->name);
    vec_free(&differences->list);
    map_free(&differences->by_name);
    *differences = (struct run_changes){0};
}

const struct run_change *run_changes_of_name(const struct run_changes *differences, enum side side,
                                             int32_t name)
{
    const int64_t *index = name ? map_find(&differences->by_name, side, name) : NULL;
    return index ? &differences->list.items[*index] : NULL;
}

struct quantity run_changes_amount(const struct run_change *difference)
{
    bool is_more = run_changes_larger_side(difference) == SIDE_LOWER;
    return units_format("%s%s", is_more ? "+" : "-", units_duration(difference->size_ns).text);
}

static struct quantity count_of(double count)
{
    return count < 10 ? units_format("%.2g", count) : units_count(llround(count));
}

void run_changes_describe(const struct run_change *difference, struct buffer *out)
{
    const int64_t *ns = difference->time_ns;
    struct quantity before = count_of(difference->counts[0]), after = count_of(difference->counts[1]);
    const char *own = difference->trend == TREND_APPEARED ? after.text : before.text;
    text_fit(out, difference->name, NAME_COLUMNS, false);
    double count = MAX(difference->counts[0], difference->counts[1]);
    if (difference->trend >= TREND_APPEARED && count > 0 && count < 0.5)
        buffer_printf(out, ", once in %s steps", units_count(llround(1 / count)).text);
    else if (difference->trend >= TREND_APPEARED)
        buffer_printf(out, strcmp(own, "1") ? ", %s times" : ", once", own);
    else
        buffer_printf(out, ": %s → %s", units_duration(ns[0]).text, units_duration(ns[1]).text);
    if (difference->trend < TREND_APPEARED && strcmp(before.text, after.text) != 0)
        buffer_printf(out, ", %s → %s times", before.text, after.text);
}

const char *trend_name(enum trend trend)
{
    return (const char *[]){"grew", "shrank", "appeared", "vanished"}[trend];
}

const char *trend_sign(enum trend trend)
{
    return (const char *[]){"↑", "↓", "+", "×"}[trend];
}
