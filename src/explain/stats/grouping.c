#include "explain/stats/grouping.h"

#include <string.h>

struct group *grouping_by_text(struct grouping *grouping, const char *domain, const char *name,
                               const char *full_name)
{
    struct buffer key = {0};
    buffer_printf(&key, "%s%c%s", domain ? domain : "", 0, full_name);
    struct group *group = vec_at_slot(&grouping->groups, bytemap_slot(&grouping->by_key, key.data, key.size),
                                      (struct group){.row.domain = domain});
    buffer_free(&key);
    if (!group->row.name) {
        group->row.name = xstrdup(name);
        group->row.full_name = strcmp(name, full_name) == 0 ? group->row.name : xstrdup(full_name);
        group->row.own = grouping->report->row_size ? xcalloc(1, grouping->report->row_size) : NULL;
    }
    return group;
}

struct group *grouping_by_name(struct grouping *grouping, const struct event *event)
{
    struct trace *trace = grouping->trace;
    const char *domain = event->category == CATEGORY_RANGE ? trace_track(trace, event->track)->domain : NULL;
    int64_t *number = &grouping->by_name[event->name];
    if (*number && grouping->groups.items[*number - 1].row.domain == domain)
        return &grouping->groups.items[*number - 1];
    const char *name = trace_name(trace, event->name);
    bool in_full = event->category == CATEGORY_KERNEL && !grouping->selection->scope->short_names;
    struct group *group =
        grouping_by_text(grouping, domain, name, in_full ? trace_full_name(trace, event->name) : name);
    *number = group - grouping->groups.items + 1;
    return group;
}

void grouping_add(struct grouping *grouping, struct group *group, const struct event *event, int64_t time_ns)
{
    if (!grouping->again && (!group->time.count || time_ns > group->time.max)) {
        group->row.example_id = event->id;
        group->row.category = event->category;
    }
    series_add(&group->time, time_ns, &grouping->budget);
}

void grouping_add_part(struct grouping *grouping, struct group *group, int part, int64_t time_ns)
{
    if (!group->parts)
        group->parts = xcalloc(STATS_PARTS, sizeof *group->parts);
    series_add(&group->parts[part], time_ns, &grouping->budget);
}

void grouping_add_duration(struct grouping *grouping, const struct event *event)
{
    grouping_add(grouping, grouping_by_name(grouping, event), event, event_duration_ns(event));
}

bool grouping_is_timed(struct grouping *grouping, const struct event *event)
{
    grouping->left_out += !grouping->again && (event->unfinished || event->untimed);
    return !event->unfinished && !event->untimed;
}
