/* Time by range, and the work launched inside. */
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"

enum {
    BATCH_RANGES = 1 << 18 /* bounds the memory; a batch costs a pass over the work launched during it */
};

struct batch {
    VEC(struct event) ranges;
    bool cancelled;
};

static bool add_work(struct grouping *grouping)
{
    const struct selection *selection = grouping->selection;
    struct batch *batch = grouping->own;
    struct range_work *work = xcalloc(batch->ranges.count + 1, sizeof *work);
    batch->cancelled =
        batch->cancelled || !ranges_work(selection->ranges, batch->ranges.items, batch->ranges.count,
                                         selection->tracks, selection->progress, work);
    for (size_t i = 0; i < batch->ranges.count; i++)
        range_work_add(grouping_by_name(grouping, &batch->ranges.items[i])->row.own, work[i]);
    vec_free(&batch->ranges);
    free(work);
    return !batch->cancelled;
}

static void add(struct grouping *grouping, const struct event *range)
{
    struct batch *batch = grouping->own;
    grouping_add_duration(grouping, range);
    if (!grouping->again)
        vec_push(&batch->ranges, *range);
    if (batch->ranges.count == BATCH_RANGES)
        add_work(grouping);
}

static const struct column COLUMNS[] = {{"gpu_count", "GPU ops", COLUMN_COUNT},
                                        {"gpu_ns", "GPU time", COLUMN_DURATION},
                                        {"domain", NULL, COLUMN_PLAIN},
                                        {0}};

static void fill(struct trace *trace, const struct stats_row *row, struct value *values)
{
    const struct range_work *work = row->own;
    /* Where the GPU or the calls were not traced, finding no work does not mean that there was none. */
    bool known = work->count || !(trace_has_notice(trace, NOTICE_GPU_NOT_TRACED, 0) ||
                                  trace_has_notice(trace, NOTICE_API_NOT_TRACED, 0));
    values[0] = value_integer(known ? work->count : UNKNOWN);
    values[1] = value_integer(known ? work->total_ns : UNKNOWN);
    values[2] = value_text(row->domain);
}

static void note(const struct stats_row *row, struct buffer *out)
{
    const struct range_work *work = row->own;
    if (work->count)
        buffer_printf(out, "launched %s of GPU work", units_duration(work->total_ns).text);
}

const struct report report_ranges = {"ranges",
                                     "Range",
                                     FIGURES_BRIEF,
                                     .categories = CATEGORY_BIT(CATEGORY_RANGE),
                                     .add = add,
                                     .finish = add_work,
                                     .row_size = sizeof(struct range_work),
                                     .state_size = sizeof(struct batch),
                                     .columns = COLUMNS,
                                     .fill = fill,
                                     .note = note};
