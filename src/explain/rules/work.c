#include "explain/rules/work.h"

#include "db/events.h"

static bool add_operation(void *context, const struct event *op)
{
    struct work *work = context;
    bool none_timed = work->count == work->untimed;
    work->count++;
    work->untimed += op->untimed;
    work->categories |= CATEGORY_BIT(op->category);
    if (op->untimed) {
        if (work->count == 1)
            work->first = *op;
        return true;
    }
    if (none_timed || op->start_ns < work->start_ns) {
        work->first = *op;
        work->start_ns = op->start_ns;
    }
    work->end_ns = none_timed ? op->end_ns : MAX(work->end_ns, op->end_ns);
    return true;
}

struct work work_of(struct trace *trace, const struct event *call)
{
    struct work work = {0};
    struct filter filter = events_work_of(trace, call);
    events_each(trace, &filter, add_operation, &work);
    return work;
}
