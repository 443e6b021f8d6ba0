/* What each report counts, and which events share a row. */
#include "explain/stats/stats_groups.h"

#include "explain/calls/site.h"
#include "explain/calls/verdict.h"

#include <string.h>

/* The index + 1 of the group with this domain and full name, which is made if it is new. */
static int64_t intern_group(struct groups *groups, const char *domain, const char *name,
                            const char *full_name)
{
    struct buffer key = {0};
    buffer_puts(&key, domain ? domain : "");
    buffer_append(&key, "", 1);
    buffer_puts(&key, full_name);
    int64_t *number = bytemap_slot(&groups->by_key, key.data, key.size);
    buffer_free(&key);
    if (!*number) {
        struct stats_row row = {.name = xstrdup(name), .domain = domain, .bytes = UNKNOWN, .line = UNKNOWN};
        row.full_name = strcmp(name, full_name) == 0 ? row.name : xstrdup(full_name);
        vec_push(&groups->stats.rows, row);
        vec_push(&groups->list, (struct group){0});
        *number = (int64_t)groups->list.count;
    }
    return *number;
}

static struct stats_row *row_of(struct groups *groups, const struct group *group)
{
    return &groups->stats.rows.items[group - groups->list.items];
}

static struct group *group_by_name(struct groups *groups, const struct event *event)
{
    struct trace *trace = groups->selection.trace;
    const char *domain = event->category == CATEGORY_RANGE ? trace_track(trace, event->track)->domain : NULL;
    int64_t *number = &groups->by_name[event->name];
    if (!*number || groups->stats.rows.items[*number - 1].domain != domain) {
        const char *name = trace_name(trace, event->name);
        bool in_full = event->category == CATEGORY_KERNEL && !groups->selection.scope->short_names;
        *number = intern_group(groups, domain, name, in_full ? trace_full_name(trace, event->name) : name);
    }
    return &groups->list.items[*number - 1];
}

static void add_time(struct groups *groups, struct group *group, const struct event *event, int64_t time_ns)
{
    if (!groups->again && (!group->time.count || time_ns > group->time.max)) {
        row_of(groups, group)->example_id = event->id;
        row_of(groups, group)->category = event->category;
    }
    series_add(&group->time, time_ns, &groups->budget);
}

static bool is_measured(struct groups *groups, const struct event *event)
{
    groups->stats.left_out += !groups->again && (event->unfinished || event->untimed);
    return !event->unfinished && !event->untimed;
}

static void add_duration(struct groups *groups, const struct event *event)
{
    add_time(groups, group_by_name(groups, event), event, event_duration_ns(event));
}

static void add_copy(struct groups *groups, const struct event *copy)
{
    struct group *group = group_by_name(groups, copy);
    add_time(groups, group, copy, event_duration_ns(copy));
    int64_t bytes = trace_op_detail(groups->selection.trace, copy)->bytes;
    if (bytes >= 0 && !groups->again) {
        struct stats_row *row = row_of(groups, group);
        row->bytes = saturating_add(MAX(row->bytes, 0), bytes);
        row->bytes_ns = saturating_add(row->bytes_ns, event_duration_ns(copy));
    }
}

static void add_launch(struct groups *groups, const struct event *kernel)
{
    struct trace *trace = groups->selection.trace;
    struct event call;
    if (!events_call_of(trace, kernel, &call) || !is_measured(groups, &call))
        return;
    struct group *group = group_by_name(groups, kernel);
    if (!group->phases)
        group->phases = xcalloc(PHASE_COUNT, sizeof *group->phases);
    series_add(&group->phases[PHASE_CALL], event_duration_ns(&call), &groups->budget);
    series_add(&group->phases[PHASE_RUN], event_duration_ns(kernel), &groups->budget);
    if (trace_has_notice(trace, NOTICE_CLOCK_SKEW, trace_track(trace, call.track)->process)) {
        add_time(groups, group, kernel, saturating_add(event_duration_ns(&call), event_duration_ns(kernel)));
        return;
    }
    if (kernel->start_ns >= call.end_ns)
        series_add(&group->phases[PHASE_QUEUE], kernel->start_ns - call.end_ns, &groups->budget);
    add_time(groups, group, kernel, MAX(call.end_ns, kernel->end_ns) - call.start_ns);
}

static int64_t intern_site(struct groups *groups, int64_t stack)
{
    const struct frame *frame = site_of_stack(groups->selection.trace, stack);
    if (!frame) {
        const char *name = stack > 0 ? "(no frame of the user's own)" : STATS_NO_STACK;
        return intern_group(groups, NULL, name, name);
    }
    struct buffer brief = {0}, full = {0};
    site_describe(&brief, frame, SITE_BRIEF);
    site_describe(&full, frame, SITE_FULL);
    int64_t number = intern_group(groups, NULL, buffer_text(&brief), buffer_text(&full));
    struct stats_row *row = &groups->stats.rows.items[number - 1];
    if (frame->file && !row->file) {
        row->file = xstrdup(frame->file);
        row->line = frame->line;
    }
    buffer_free(&brief);
    buffer_free(&full);
    return number;
}

static void add_site(struct groups *groups, const struct event *call)
{
    struct verdict verdict;
    verdict_of(groups->explainer, call, &verdict);
    if (!verdict_blocked_ns(&verdict))
        return;
    int64_t stack = trace_call_detail(groups->selection.trace, call)->stack;
    int64_t *number = map_slot(&groups->by_stack, stack, 0);
    if (!*number)
        *number = intern_site(groups, stack);
    add_time(groups, &groups->list.items[*number - 1], call, verdict_blocked_ns(&verdict));
}

static bool add_batch_work(struct groups *groups)
{
    struct selection *selection = &groups->selection;
    struct range_work *work = xcalloc(groups->batch.count + 1, sizeof *work);
    bool done = ranges_work(selection->ranges, groups->batch.items, groups->batch.count, selection->tracks,
                            selection->progress, work);
    for (size_t i = 0; i < groups->batch.count; i++) {
        struct stats_row *row = row_of(groups, group_by_name(groups, &groups->batch.items[i]));
        row->gpu_count += work[i].count;
        row->gpu_ns = saturating_add(row->gpu_ns, work[i].total_ns);
    }
    groups->batch.count = 0;
    free(work);
    return done;
}

static void add_range(struct groups *groups, const struct event *range)
{
    add_duration(groups, range);
    if (!groups->again)
        vec_push(&groups->batch, *range);
}

static const struct {
    uint32_t categories;
    void (*add)(struct groups *groups, const struct event *event);
} REPORTS[STATS_REPORT_COUNT] = {
    [STATS_KERNELS] = {CATEGORY_BIT(CATEGORY_KERNEL) | CATEGORY_BIT(CATEGORY_GRAPH), add_duration},
    [STATS_CALLS] = {CATEGORIES_CALL, add_duration},
    [STATS_COPIES] = {CATEGORIES_MEMCPY | CATEGORY_BIT(CATEGORY_MEMSET), add_copy},
    [STATS_RANGES] = {CATEGORY_BIT(CATEGORY_RANGE), add_range},
    [STATS_LAUNCHES] = {CATEGORY_BIT(CATEGORY_KERNEL), add_launch},
    [STATS_SITES] = {CATEGORIES_CALL & CATEGORIES_SHOWN, add_site}};

void groups_take(struct groups *groups, const struct event *event)
{
    if (event_is(event, REPORTS[groups->report].categories) && is_measured(groups, event))
        REPORTS[groups->report].add(groups, event);
}

static bool visit(void *context, const struct event *event)
{
    struct groups *groups = context;
    if (selection_has(&groups->selection, event))
        groups_take(groups, event);
    return (groups->batch.count < 1 << 19 || add_batch_work(groups)) &&
           selection_keep_going(&groups->selection);
}

bool groups_read(struct groups *groups)
{
    struct filter filter = selection_filter(&groups->selection, REPORTS[groups->report].categories);
    return events_each(groups->selection.trace, &filter, visit, groups) && add_batch_work(groups);
}
