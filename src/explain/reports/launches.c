/* Time by kernel from the start of its call until both have ended. */
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"

enum {
    CALL,
    QUEUE, /* of the kernels that began after their call ended */
    RUN
};

static void add(struct grouping *grouping, const struct event *kernel)
{
    struct trace *trace = grouping->trace;
    struct event call;
    if (!events_call_of(trace, kernel, &call) || !grouping_is_timed(grouping, &call))
        return;
    struct group *group = grouping_by_name(grouping, kernel);
    bool skewed = trace_has_notice(trace, NOTICE_CLOCK_SKEW, trace_track(trace, call.track)->process);
    grouping_add_part(grouping, group, CALL, event_duration_ns(&call));
    grouping_add_part(grouping, group, RUN, event_duration_ns(kernel));
    if (!skewed && kernel->start_ns >= call.end_ns)
        grouping_add_part(grouping, group, QUEUE, kernel->start_ns - call.end_ns);
    grouping_add(grouping, group, kernel,
                 skewed ? saturating_add(event_duration_ns(&call), event_duration_ns(kernel))
                        : MAX(call.end_ns, kernel->end_ns) - call.start_ns);
}

/* clang-format off */
#define PART_COLUMNS(key, title)                                                           \
    {key "_total_ns", NULL, COLUMN_DURATION}, {key "_mean_ns", NULL, COLUMN_DURATION},     \
    {key "_median_ns", title, COLUMN_DURATION}, {key "_min_ns", NULL, COLUMN_DURATION},    \
    {key "_max_ns", NULL, COLUMN_DURATION}
/* clang-format on */

static const struct column COLUMNS[] = {PART_COLUMNS("call", "Med call"),
                                        PART_COLUMNS("queue", "Med queue"),
                                        PART_COLUMNS("run", "Med run"),
                                        {"queue_count", NULL, COLUMN_COUNT},
                                        {0}};

static void fill(struct trace *trace, const struct stats_row *row, struct value *values)
{
    (void)trace;
    for (int part = CALL; part <= RUN; part++)
        for (enum stats_key key = 0; key < STATS_BY_NAME; key++)
            if (key != STATS_BY_COUNT)
                *values++ = value_integer(stats_figure(&row->parts[part], key));
    *values = value_integer(row->parts[QUEUE].count);
}

static void note(const struct stats_row *row, struct buffer *out)
{
    buffer_printf(out, "median call %s, run %s", units_duration(row->parts[CALL].median_ns).text,
                  units_duration(row->parts[RUN].median_ns).text);
}

const struct report report_launches = {"launches",
                                       "Kernel",
                                       FIGURES_BRIEF,
                                       .categories = CATEGORY_BIT(CATEGORY_KERNEL),
                                       .looks_up_calls = true,
                                       .add = add,
                                       .columns = COLUMNS,
                                       .fill = fill,
                                       .note = note,
                                       .measures = "time from launch to end",
                                       .longest = "took longest from launch to end"};
