/* How each GPU spent a span of time. A row's name is as "rank 1 GPU 0", and its note has all the figures. */
#include "explain/reports/reports.h"
#include "explain/stats/grouping.h"
#include "explain/work/gaps.h"

#include <inttypes.h>
#include <string.h>

struct usage {
    struct gpu_identity gpu;
    struct busy busy, compute, copy, compute_or_copy, communication;
    int64_t span_ns;
    bool in_scope;
};

struct state {
    struct gpus gpus;
    struct usage *usage; /* for each of them */
    struct busy any;
};

static struct state *state_of(struct grouping *grouping)
{
    struct state *state = grouping->own;
    if (!state->usage) {
        gpus_open(&state->gpus, grouping->trace, false);
        state->usage = xcalloc(state->gpus.list.count + 1, sizeof *state->usage);
    }
    return state;
}

static void add(struct grouping *grouping, const struct event *op)
{
    struct state *state = state_of(grouping);
    const struct stats_scope *scope = grouping->selection->scope;
    if (state->gpus.of_track[op->track] < 0)
        return;
    struct usage *usage = &state->usage[state->gpus.of_track[op->track]];
    int64_t start_ns = scope->by_time ? MAX(op->start_ns, scope->from_ns) : op->start_ns;
    int64_t end_ns = scope->by_time ? MIN(op->end_ns, scope->to_ns) : op->end_ns;
    enum gpu_state kind = gpu_state_of(grouping->trace, op);
    busy_add(&state->any, start_ns, end_ns);
    busy_add(&usage->busy, start_ns, end_ns);
    busy_add(kind == GPU_COMMUNICATION ? &usage->communication : &usage->compute_or_copy, start_ns, end_ns);
    if (kind != GPU_COMMUNICATION)
        busy_add(kind == GPU_COMPUTE ? &usage->compute : &usage->copy, start_ns, end_ns);
}

/* Ranks that are each shown only their own GPU all call it GPU 0, so then the row says whose it is. */
static void add_row(struct grouping *grouping, const struct gpus *gpus, const struct usage *usage)
{
    const struct gpu_identity *gpu = &usage->gpu;
    size_t namesakes = 0;
    vec_each (other, &gpus->list)
        namesakes += other->identity.device == gpu->device;
    struct buffer name = {0}, label = {0};
    if (namesakes > 1 && gpu->rank != UNKNOWN)
        buffer_printf(&name, "rank %" PRId64, gpu->rank);
    else if (namesakes > 1 && gpu->file)
        buffer_puts(&name, gpu->file);
    if (namesakes > 1 && gpu->host)
        buffer_printf(&label, "%s: ", gpu->host);
    buffer_printf(&label, "%s%s%s", buffer_text(&name), name.size ? ": " : "", gpu->name ? gpu->name : "-");
    buffer_puts(&name, namesakes > 1 && !name.size && gpu->host ? gpu->host : "");
    buffer_puts(&name, name.size ? " GPU" : "GPU");
    if (gpu->device != UNKNOWN)
        buffer_printf(&name, " %" PRId64, gpu->device);
    struct usage *own = xcalloc(1, sizeof *own);
    *own = *usage;
    vec_push(&grouping->groups, (struct group){.row = {buffer_take(&name), buffer_take(&label), .own = own}});
    grouping_add(grouping, vec_last(&grouping->groups), &(struct event){0}, usage->busy.total_ns);
}

/* With a time, the span is the part of it that the trace covers: the rest was not observed, so it is not
 * idle. */
static bool finish(struct grouping *grouping)
{
    struct state *state = state_of(grouping);
    const struct stats_scope *scope = grouping->selection->scope;
    struct extent all = trace_extent(grouping->trace, 0);
    int64_t from_ns = scope->by_time ? MAX(scope->from_ns, all.start_ns) : state->any.start_ns;
    int64_t to_ns = scope->by_time ? MIN(scope->to_ns, all.end_ns) : state->any.end_ns;
    int64_t span_ns = to_ns - from_ns - gaps_unrecorded_ns(grouping->trace, from_ns, to_ns);
    for (int32_t track = 1; track <= trace_track_count(grouping->trace); track++)
        if (state->gpus.of_track[track] >= 0 && grouping->selection->tracks[track])
            state->usage[state->gpus.of_track[track]].in_scope = true;
    VEC(struct usage) list = {state->usage, state->gpus.list.count, 0};
    for (size_t i = 0; i < list.count; i++) {
        list.items[i].gpu = state->gpus.list.items[i].identity;
        list.items[i].span_ns = span_ns;
    }
    vec_sort_by(&list, RISING(gpu.device), RISING(gpu.rank));
    vec_each (usage, &list)
        if (usage->in_scope && span_ns > 0)
            add_row(grouping, &state->gpus, usage);
    gpus_close(&state->gpus);
    free(state->usage);
    return true;
}

static const struct column COLUMNS[] = {
    {"name", NULL, COLUMN_NAME},          {"host", NULL, COLUMN_PLAIN},
    {"device", "GPU", COLUMN_NUMBER},     {"span_ns", "Span", COLUMN_DURATION},
    {"busy_ns", "Busy", COLUMN_DURATION}, {"percent", "Share", COLUMN_PERCENT},
    {"idle_ns", "Idle", COLUMN_DURATION}, {"compute_ns", "Compute", COLUMN_DURATION},
    {"copy_ns", "Copy", COLUMN_DURATION}, {"overlap_ns", "Overlap", COLUMN_DURATION},
    {"rank", NULL, COLUMN_NUMBER},        {"communication_ns", "In NCCL", COLUMN_RARE_DURATION},
    {NULL, "Name", COLUMN_NAME},          {0}};

static int64_t overlap_ns(const struct usage *usage)
{
    return usage->compute.total_ns - usage->compute_or_copy.total_ns + usage->copy.total_ns;
}

static void fill(struct trace *trace, const struct stats_row *row, struct value *values)
{
    const struct usage *usage = row->own;
    int64_t busy_ns = usage->busy.total_ns;
    const struct value all[] = {
        value_text(usage->gpu.name),
        value_text(usage->gpu.host),
        value_integer(usage->gpu.device),
        value_integer(usage->span_ns),
        value_integer(busy_ns),
        {VALUE_REAL, .real = stats_percent(busy_ns, usage->span_ns)},
        value_integer(trace_has_notice(trace, NOTICE_DROPPED, 0) ? UNKNOWN : usage->span_ns - busy_ns),
        value_integer(usage->compute.total_ns),
        value_integer(usage->copy.total_ns),
        value_integer(overlap_ns(usage)),
        value_integer(usage->gpu.rank),
        value_integer(usage->communication.total_ns),
        value_text(row->full_name)};
    memcpy(values, all, sizeof all);
}

static void note(const struct stats_row *row, struct buffer *out)
{
    const struct usage *usage = row->own;
    int64_t busy_ns = usage->busy.total_ns;
    buffer_printf(out, "busy %s (%.1f%%), idle %s; compute %s, copies %s, both at once %s",
                  units_duration(busy_ns).text, stats_percent(busy_ns, usage->span_ns),
                  units_duration(usage->span_ns - busy_ns).text, units_duration(usage->compute.total_ns).text,
                  units_duration(usage->copy.total_ns).text, units_duration(overlap_ns(usage)).text);
    if (usage->communication.total_ns)
        buffer_printf(out, "; in NCCL %s", units_duration(usage->communication.total_ns).text);
}

const struct report report_gpus = {"gpus",
                                   .figures = FIGURES_NONE,
                                   .categories = CATEGORIES_OP,
                                   .in_order = true,
                                   .add = add,
                                   .finish = finish,
                                   .state_size = sizeof(struct state),
                                   .columns = COLUMNS,
                                   .fill = fill,
                                   .note = note,
                                   .subjects = "GPU work"};
