#include "tui/timeline/communication.h"

#include "explain/work/busy.h"

enum {
    MOST_NAMES = 30000,
    EVENTS_PER_COLUMN = 6 /* where there are more, the rest of the column is taken to be like these */
};

static void find_names(struct communication *known, struct trace *trace)
{
    known->is_known = true;
    known->has_too_many = trace_name_count(trace) > MOST_NAMES;
    for (int32_t name = 1; !known->has_too_many && name <= trace_name_count(trace); name++) {
        if (!gpu_communicates(trace, name, CATEGORY_KERNEL))
            continue;
        known->names =
            known->names ? known->names : xcalloc((size_t)trace_name_count(trace) + 1, sizeof(bool));
        known->names[name] = true;
    }
}

const bool *communication_names(struct communication *known, struct trace *trace)
{
    if (!known->is_known)
        find_names(known, trace);
    return known->names;
}

/* `op` is the first match in the filter's time. */
static int64_t time_inside(struct trace *trace, const struct filter *filter, struct event op)
{
    int64_t first_ns = MAX(op.start_ns, filter->from_ns);
    struct busy busy = {0};
    for (int read = 0; read < EVENTS_PER_COLUMN; read++) {
        if (gpu_communicates(trace, op.name, op.category))
            busy_add(&busy, MAX(op.start_ns, filter->from_ns), MIN(op.end_ns, filter->to_ns));
        if (op.end_ns >= filter->to_ns || !events_next(trace, filter, op.start_ns, op.id, &op))
            return busy.total_ns;
    }
    double share = (double)busy.total_ns / (double)MAX(op.start_ns - first_ns, MAX(busy.total_ns, 1));
    return (int64_t)(share * (double)(filter->to_ns - first_ns));
}

void communication_add(struct communication *known, struct trace *trace, const struct axis *axis,
                       struct filter filter, int64_t *column_ns)
{
    filter.categories = CATEGORY_BIT(CATEGORY_KERNEL);
    filter.names = communication_names(known, trace);
    struct event op;
    for (int column = 0; (known->names || known->has_too_many) && column < axis->width; column++) {
        filter.from_ns = axis_time(axis, column);
        filter.to_ns = axis->end_ns;
        if ((!column || op.end_ns <= filter.from_ns) && !events_next(trace, &filter, INT64_MIN, 0, &op))
            return;
        filter.to_ns = axis_time(axis, column + 1);
        if (op.start_ns < filter.to_ns)
            column_ns[column] = saturating_add(column_ns[column], time_inside(trace, &filter, op));
    }
}

void communication_forget(struct communication *known)
{
    free(known->names);
    *known = (struct communication){0};
}
