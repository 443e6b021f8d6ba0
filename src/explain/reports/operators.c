/* GPU time by the innermost framework operator that launched it, so that each operation counts once. */
#include "explain/work/operators.h"
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"
#include "explain/work/busy.h"

#include <string.h>

struct row {
    int64_t host_ns, gpu_count;
    char shapes[]; /* empty if rows are not by shape, or it has none */
};

/* One run of an operator. */
struct run {
    struct event event;
    int64_t gpu_count, gpu_ns;
};

/* A run's work can come in any order, so all runs are kept until the end. */
struct runs {
    VEC(struct run) list;
    struct map by_id;
};

static void add(struct grouping *grouping, const struct event *op)
{
    struct runs *runs = grouping->own;
    struct event call, around;
    if (!events_call_of(grouping->trace, op, &call) ||
        !ranges_operator(grouping->selection->ranges, &call, &around))
        return;
    struct run *run =
        vec_at_slot(&runs->list, map_slot(&runs->by_id, around.id, 0), (struct run){.event = around});
    run->gpu_count++;
    run->gpu_ns = saturating_add(run->gpu_ns, event_duration_ns(op));
}

static struct group *group_of(struct grouping *grouping, const struct event *event)
{
    const char *name = trace_name(grouping->trace, event->name);
    struct buffer full = {0};
    buffer_printf(&full, "%s ", name);
    if (!grouping->selection->scope->shapes || !operator_shapes(&full, grouping->trace, event))
        full.data[--full.size] = 0;
    struct group *group = grouping_by_text(grouping, NULL, name, full.data);
    if (!group->row.own) {
        const char *shapes = full.data + MIN(strlen(name) + 1, full.size);
        struct row *row = group->row.own = xcalloc(1, sizeof *row + strlen(shapes) + 1);
        memcpy(row->shapes, shapes, strlen(shapes));
    }
    buffer_free(&full);
    return group;
}

static bool finish(struct grouping *grouping)
{
    struct runs *runs = grouping->own;
    const bool *names = grouping->selection->names;
    vec_each (run, &runs->list) {
        if (names && !names[run->event.name])
            continue;
        struct group *group = group_of(grouping, &run->event);
        struct row *row = group->row.own;
        grouping_add(grouping, group, &run->event, run->gpu_ns);
        if (!grouping->again) {
            row->gpu_count += run->gpu_count;
            row->host_ns = saturating_add(row->host_ns, event_duration_ns(&run->event));
        }
    }
    vec_free(&runs->list);
    map_free(&runs->by_id);
    return true;
}

static const struct column COLUMNS[] = {{"shapes", NULL, COLUMN_PLAIN},
                                        {"gpu_ns", NULL, COLUMN_DURATION},
                                        {"gpu_count", "GPU ops", COLUMN_COUNT},
                                        {"host_ns", "Host time", COLUMN_DURATION},
                                        {0}};

static void fill(struct trace *trace, const struct stats_row *row, struct value *values)
{
    (void)trace;
    const struct row *own = row->own;
    values[0] = value_text(own->shapes[0] ? own->shapes : NULL);
    values[1] = value_integer(row->time.total_ns);
    values[2] = value_integer(own->gpu_count);
    values[3] = value_integer(own->host_ns);
}

const struct report report_operators = {"operators",
                                        "Operator",
                                        FIGURES_BRIEF,
                                        .categories = CATEGORIES_OP,
                                        .looks_up_calls = true,
                                        .names_are_its_own = true,
                                        .add = add,
                                        .finish = finish,
                                        .state_size = sizeof(struct runs),
                                        .columns = COLUMNS,
                                        .fill = fill,
                                        .measures = "GPU time that operators launched",
                                        .longest = "launched the most work",
                                        .subjects = "operators that launched work"};
