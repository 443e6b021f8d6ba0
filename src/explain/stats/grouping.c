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

static struct group *group_of_kernel(struct grouping *grouping, int32_t name)
{
    struct trace *trace = grouping->trace;
    const char *stored = trace_stored_name(trace, name);
    struct group *group =
        grouping->selection->scope->short_names
            ? grouping_by_text(grouping, NULL, stored, stored)
            : grouping_by_text(grouping, NULL, trace_name(trace, name), trace_full_name(trace, name));
    group->row.stored_name = stored;
    return group;
}

/* "ProfilerStep#7" goes to the row "ProfilerStep#*", unless the user chose among the names. */
static struct group *group_of_series(struct grouping *grouping, const char *domain, int32_t name)
{
    const char *text = trace_name(grouping->trace, name), *mark = strrchr(text, '#');
    if (!mark || !mark[1] || mark[1 + strspn(mark + 1, "0123456789")] || grouping->selection->scope->name)
        return grouping_by_text(grouping, domain, text, text);
    char *series = xasprintf("%.*s#*", (int)(mark - text), text);
    struct group *group = grouping_by_text(grouping, domain, series, series);
    free(series);
    return group;
}

struct group *grouping_by_name(struct grouping *grouping, const struct event *event)
{
    struct trace *trace = grouping->trace;
    const char *domain = event->category == CATEGORY_RANGE ? trace_track(trace, event->track)->domain : NULL;
    int64_t *number = &grouping->by_name[event->name];
    if (*number && grouping->groups.items[*number - 1].row.domain == domain)
        return &grouping->groups.items[*number - 1];
    struct group *group = event->category == CATEGORY_KERNEL ? group_of_kernel(grouping, event->name)
                                                             : group_of_series(grouping, domain, event->name);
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
