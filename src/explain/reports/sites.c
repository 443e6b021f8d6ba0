/* The time that calls were blocked by the GPU, by line of the user's code. */
#include "explain/calls/site.h"
#include "explain/calls/verdict.h"
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"

static struct group *group_of_stack(struct grouping *grouping, int64_t stack)
{
    const struct frame *frame = site_of_stack(grouping->trace, stack);
    if (!frame) {
        const char *name = stack > 0 ? "(no frame of the user's own)" : SITE_WITHOUT_STACK;
        return grouping_by_text(grouping, NULL, name, name);
    }
    struct buffer brief = {0}, full = {0};
    site_describe(&brief, frame, SITE_BRIEF);
    site_describe(&full, frame, SITE_FULL);
    struct group *group = grouping_by_text(grouping, NULL, buffer_text(&brief), buffer_text(&full));
    buffer_free(&brief);
    buffer_free(&full);
    return group;
}

static void add(struct grouping *grouping, const struct event *call)
{
    struct verdict verdict;
    verdict_of(grouping->explainer, call, &verdict);
    if (!verdict_blocked_ns(&verdict))
        return;
    int64_t stack = trace_call_detail(grouping->trace, call)->stack,
            *number = map_slot(grouping->own, stack, 0);
    if (!*number) {
        const struct group *group = group_of_stack(grouping, stack);
        *number = group - grouping->groups.items + 1;
    }
    grouping_add(grouping, &grouping->groups.items[*number - 1], call, verdict_blocked_ns(&verdict));
}

static bool finish(struct grouping *grouping)
{
    map_free(grouping->own);
    return true;
}

static const struct column COLUMNS[] = {
    {"call", "Call", COLUMN_PLAIN}, {"file", NULL, COLUMN_PLAIN}, {"line", NULL, COLUMN_NUMBER}, {0}};

static void fill(struct trace *trace, const struct stats_row *row, struct value *values)
{
    struct event call;
    if (!events_get(trace, row->example_id, &call))
        return;
    const struct frame *frame = site_of_stack(trace, trace_call_detail(trace, &call)->stack);
    values[0] = value_text(trace_name(trace, call.name));
    values[1] = value_text(frame ? frame->file : NULL);
    values[2] = value_integer(frame && frame->file ? frame->line : UNKNOWN);
}

const struct report report_sites = {"sites",
                                    "Site",
                                    FIGURES_BRIEF,
                                    .categories = CATEGORIES_CALL & CATEGORIES_SHOWN,
                                    .add = add,
                                    .finish = finish,
                                    .state_size = sizeof(struct map),
                                    .columns = COLUMNS,
                                    .fill = fill,
                                    .measures = "time that calls were blocked",
                                    .longest = "was blocked longest",
                                    .subjects = "blocked calls"};
