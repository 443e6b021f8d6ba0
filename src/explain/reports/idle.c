/* The GPUs' idle time, by what the host was doing. A row counts once for each gap that it has a part in. */
#include "explain/ranks/ranks.h"
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"
#include "explain/stats/host.h"
#include "explain/work/busy.h"

#include <string.h>

struct row {
    struct activity sum; /* only its state and samples hold */
    int64_t line;
    size_t file_at; /* where in `text` the file follows the function; either may be empty */
    char text[];
};

struct reading {
    struct grouping *grouping;
    struct host *host;
    struct extent *lives; /* by process id, if each has its own gaps; or NULL */
    struct activities in_gap;
    struct bytemap groups; /* by activity, its index + 1 */
    VEC(int64_t) touched;  /* the groups of the gap in hand */
    VEC(int64_t) gap_ns;   /* by group */
};

static struct row *new_row(struct trace *trace, const struct activity *activity)
{
    const char *function = activity_function(trace, activity);
    struct buffer text = {0};
    buffer_printf(&text, "%s%c%s", function ? function : "", 0, activity->site ? activity->site->file : "");
    struct row *row = xcalloc(1, sizeof *row + text.size + 1);
    row->sum.state = activity->state;
    row->line = activity->site ? activity->site->line : UNKNOWN;
    row->file_at = strlen(text.data) + 1;
    memcpy(row->text, text.data, text.size);
    buffer_free(&text);
    return row;
}

/* Activities that read the same, as do operators' with different serial numbers, share a group. */
static int64_t group_of(struct reading *reading, const struct activity *activity, bool may_be_lost)
{
    struct grouping *grouping = reading->grouping;
    const int64_t key[] = {activity->kind,           activity->state,
                           activity->name,           (intptr_t)activity->place,
                           (intptr_t)activity->site, may_be_lost};
    int64_t *number = bytemap_slot(&reading->groups, key, sizeof key);
    if (*number)
        return *number - 1;
    struct buffer brief = {0}, full = {0};
    activity_describe(&brief, grouping->trace, activity, false);
    activity_describe(&full, grouping->trace, activity, true);
    if (activity->place && activity->place->role == PLACE_LOADER_WAIT && activity->state)
        buffer_printf(&full, " (%s)", host_state_name(activity->state));
    if (may_be_lost) {
        buffer_puts(&brief, " (idle or lost)");
        buffer_puts(&full, " (idle or lost)");
    }
    struct group *group = grouping_by_text(grouping, NULL, brief.data, full.data);
    group->row.own = group->row.own ? group->row.own : new_row(grouping->trace, activity);
    buffer_free(&brief);
    buffer_free(&full);
    while (reading->gap_ns.count < grouping->groups.count)
        vec_push(&reading->gap_ns, 0);
    *number = group - grouping->groups.items + 1;
    return *number - 1;
}

/* The scope chooses gaps by the work that ends them. It does not make a GPU idle that runs other work. */
static bool add_gap(void *context, const struct idle_gap *whole)
{
    struct reading *reading = context;
    struct grouping *grouping = reading->grouping;
    struct selection *selection = grouping->selection;
    struct idle_gap gap = *whole;
    const struct event *op = gap.next.id ? &gap.next : &gap.before;
    int64_t process = trace_track(grouping->trace, op->track)->process;
    if (reading->lives) {
        gap.start_ns = MAX(gap.start_ns, reading->lives[process].start_ns);
        gap.end_ns = MIN(gap.end_ns, reading->lives[process].end_ns);
    }
    if (gap.start_ns >= gap.end_ns || !selection_has(selection, op) ||
        (selection->names && !selection->names[op->name]))
        return selection_keep_going(selection);
    bool may_be_lost = trace_lacks_work(grouping->trace, process) || gaps_doubts_graph(grouping->trace, op);
    host_explain(reading->host, &gap, INT64_MAX, &reading->in_gap);
    vec_each (activity, &reading->in_gap.list) {
        int64_t index = group_of(reading, activity, may_be_lost);
        struct row *row = grouping->groups.items[index].row.own;
        row->sum.samples += grouping->again ? 0 : activity->samples;
        if (!reading->gap_ns.items[index])
            vec_push(&reading->touched, index);
        reading->gap_ns.items[index] += activity->idle_ns;
    }
    vec_each (index, &reading->touched) {
        grouping_add(grouping, &grouping->groups.items[*index], op, reading->gap_ns.items[*index]);
        reading->gap_ns.items[*index] = 0;
    }
    reading->touched.count = reading->in_gap.list.count = 0;
    bytemap_free(&reading->in_gap.numbers);
    return selection_keep_going(selection);
}

static size_t count_gpus(struct trace *trace, bool by_process)
{
    struct gpus gpus;
    gpus_open(&gpus, trace, by_process);
    size_t count = gpus.list.count;
    gpus_close(&gpus);
    return count;
}

/* On a shared GPU, the kernels in which ranks wait for a late one would hide all of its idle time. */
static bool has_own_gaps(struct grouping *grouping)
{
    bool by_pid = grouping->selection->scope->by_pid;
    if (count_gpus(grouping->trace, true) == count_gpus(grouping->trace, false) ||
        (!by_pid && explainer_ranks(grouping->explainer)->all.participants.count < 2))
        return false;
    if (!grouping->caveat)
        grouping->caveat = xstrdup(
            by_pid ? "the GPU is shared, and counts as idle while it runs nothing of this process"
                   : "ranks share a GPU, so this is the sum of the times in which it ran nothing of each");
    return true;
}

/* The span is that of the report `gpus`. */
static bool read_gaps(struct grouping *grouping)
{
    const struct stats_scope *scope = grouping->selection->scope;
    struct extent span =
        scope->by_time ? trace_extent(grouping->trace, 0) : trace_gpu_extent(grouping->trace);
    if (scope->by_time) {
        span.start_ns = MAX(span.start_ns, scope->from_ns);
        span.end_ns = MIN(span.end_ns, scope->to_ns);
    }
    struct reading reading = {grouping, .host = host_open(grouping->explainer)};
    if (has_own_gaps(grouping))
        reading.lives = xcalloc((size_t)trace_process_count(grouping->trace) + 1, sizeof *reading.lives);
    for (int32_t id = 1; reading.lives && id <= trace_track_count(grouping->trace); id++)
        extent_widen(&reading.lives[trace_track(grouping->trace, id)->process],
                     trace_extent(grouping->trace, id));
    bool done =
        gaps_each(grouping->trace, reading.lives != NULL, span.start_ns, span.end_ns, add_gap, &reading);
    free(reading.lives);
    host_close(reading.host);
    activities_free(&reading.in_gap);
    bytemap_free(&reading.groups);
    vec_free(&reading.touched);
    vec_free(&reading.gap_ns);
    return done;
}

static const struct column COLUMNS[] = {{"state", NULL, COLUMN_PLAIN},
                                        {"function", NULL, COLUMN_PLAIN},
                                        {"file", NULL, COLUMN_PLAIN},
                                        {"line", NULL, COLUMN_NUMBER},
                                        {"idle_ns", NULL, COLUMN_DURATION},
                                        {"samples", "Samples", COLUMN_COUNT},
                                        {0}};

static void fill(struct trace *trace, const struct stats_row *row, struct value *values)
{
    (void)trace;
    const struct row *own = row->own;
    values[0] = value_text(host_state_name(own->sum.state));
    values[1] = value_text(own->text[0] ? own->text : NULL);
    values[2] = value_text(own->text[own->file_at] ? &own->text[own->file_at] : NULL);
    values[3] = value_integer(own->line);
    values[4] = value_integer(row->time.total_ns);
    values[5] = value_integer(own->sum.samples > 0 ? activity_samples(&own->sum) : UNKNOWN);
}

static void note(const struct stats_row *row, struct buffer *out)
{
    int64_t samples = activity_samples(&((const struct row *)row->own)->sum);
    if (samples)
        buffer_printf(out, "from %s sample%s", units_count(samples).text, units_plural(samples));
}

const struct report report_idle = {"idle",
                                   "While the GPU was idle, the host was",
                                   FIGURES_BRIEF,
                                   .finish = read_gaps,
                                   .columns = COLUMNS,
                                   .fill = fill,
                                   .note = note,
                                   .measures = "time that the GPU was idle",
                                   .longest = "ended the gap with the most of it",
                                   .subjects = "idle time"};
