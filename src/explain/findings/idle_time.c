/* Finds the gaps in each GPU's work, and what the host was doing instead of filling them. */
#include "base/text.h"
#include "db/windows.h"
#include "explain/calls/no_work.h"
#include "explain/findings/host_stalls.h"
#include "explain/findings/shared_gpu.h"
#include "explain/findings/slow_calls.h"
#include "explain/graph/needs.h"
#include "explain/stats/sample_choice.h"
#include "explain/work/busy.h"

struct sweep {
    struct analysis *analysis;
    struct slow_calls calls;
    struct host_stalls stalls;
    struct gpus gpus;            /* one for each process that uses it */
    int64_t *last_ops;           /* by GPU: the id of the operation that ends last so far */
    int64_t gpu_count, first_ns; /* of the process in hand: its GPUs, and when its work began */
};

struct gap {
    struct analysis *analysis;
    const struct slow_calls *calls;
    int64_t start_ns, end_ns;
    int64_t waited_ns;      /* at its start, which a wait before it has been charged with */
    int64_t blamed_ns;      /* on calls that have findings of their own */
    int64_t syncing_ns;     /* in other calls that wait */
    bool has_other_gpus;    /* that its process uses */
    struct map other_calls; /* the time of the rest, by name */
};

static bool see_call_in_gap(void *context, const struct event *call)
{
    struct gap *gap = context;
    int64_t overlap_ns = MIN(call->end_ns, gap->end_ns) - MAX(call->start_ns, gap->start_ns);
    if (overlap_ns <= 0)
        return true;
    const int64_t *group = map_find(&gap->calls->group_of_call, call->id, 0);
    if (group) {
        gap->analysis->losses.groups.items[*group].idle_ns +=
            CLAMP(MIN(call->end_ns, gap->end_ns) - gap->start_ns - gap->waited_ns, 0, overlap_ns);
        gap->blamed_ns += overlap_ns;
    } else {
        *map_slot(&gap->other_calls, call->name, 0) += overlap_ns;
        gap->syncing_ns += call->category == CATEGORY_CALL_SYNC ? overlap_ns : 0;
    }
    return true;
}

struct operator_search {
    const struct gap *gap;
    int64_t tid, least_ns;
    struct event *innermost;
};

static bool see_operator(void *context, const struct event *event)
{
    struct operator_search *search = context;
    const struct gap *gap = search->gap;
    struct trace *trace = gap->analysis->trace;
    int64_t share_ns = MIN(event->end_ns, gap->end_ns) - MAX(event->start_ns, gap->start_ns) - gap->blamed_ns;
    /* Older PyTorch files list each whole step as an operator, which explains nothing. */
    if (share_ns > search->least_ns && trace_track(trace, event->track)->tid == search->tid &&
        !text_starts_with(trace_name(trace, event->name), "ProfilerStep#") &&
        (!search->innermost->id || event->lane > search->innermost->lane))
        *search->innermost = *event;
    return true;
}

/* The innermost operator on a thread that took more than `least_ns` of the gap's unblamed time. */
static bool operator_filling(const struct gap *gap, int32_t thread, int64_t least_ns, struct event *out)
{
    const struct track *track = trace_track(gap->analysis->trace, thread);
    struct operator_search search = {gap, track->tid, least_ns, out};
    struct filter operators = {.categories = CATEGORY_BIT(CATEGORY_OPERATOR),
                               .process = (int32_t)track->process,
                               .min_duration_ns = least_ns,
                               .by_time = true,
                               .from_ns = gap->start_ns,
                               .to_ns = gap->end_ns};
    *out = (struct event){0};
    if (gap->analysis->explainer->categories & operators.categories)
        events_each(gap->analysis->trace, &operators, see_operator, &search);
    return out->id != 0;
}

/* Changes the cause if calls of one name, or else of all names together, took most of the time. */
static void blame_calls(const struct gap *gap, struct loss *loss)
{
    int64_t total_ns = 0;
    for (size_t i = 0; i < gap->other_calls.capacity; i++) {
        const struct map_entry *calls = &gap->other_calls.entries[i];
        if (calls->used && calls->value > loss->lost_ns / 2) {
            loss->cause = gap->has_other_gpus && gap->syncing_ns >= calls->value ? CAUSE_IDLE_FOR_OTHER_GPU
                                                                                 : CAUSE_IDLE_IN_CALLS;
            loss->subject = (int32_t)calls->a;
            return;
        }
        total_ns += calls->used ? calls->value : 0;
    }
    if (total_ns > loss->lost_ns / 2 &&
        (loss->cause == CAUSE_IDLE || loss->cause == CAUSE_IDLE_BEFORE_UPLOAD))
        loss->cause = CAUSE_IDLE_IN_MIXED_CALLS;
}

/* Work without times may have run in any gap. */
static bool may_hide_work(const struct analysis *analysis, const struct event *launch)
{
    return trace_has_notice(analysis->trace, NOTICE_UNTIMED, explainer_process(analysis->explainer, launch));
}

static void blame_long_gap(const struct gap *gap, const struct event *launch, const struct event *op)
{
    struct analysis *analysis = gap->analysis;
    struct event middle = {.track = launch->track,
                           .start_ns = gap->start_ns + (gap->end_ns - gap->start_ns) / 2};
    bool is_input =
        op->category == CATEGORY_UPLOAD && trace_op_detail(analysis->trace, op)->bytes > SMALL_COPY_BYTES;
    struct loss loss = {.cause = is_input ? CAUSE_IDLE_BEFORE_UPLOAD : CAUSE_IDLE,
                        .lost_ns = gap->end_ns - gap->start_ns - gap->blamed_ns,
                        .place = &middle,
                        .inferred = may_hide_work(analysis, launch),
                        .example = launch->id};
    struct event around;
    if (operator_filling(gap, launch->track, loss.lost_ns / 2, &around)) {
        loss.cause = CAUSE_IDLE_IN_OPERATOR;
        loss.subject = around.name;
    } else {
        bool borrowed;
        ranges_innermost(analysis->explainer->ranges, &middle, &around, &borrowed);
    }
    if (around.id && text_starts_with(trace_name(analysis->trace, around.name), LOADER_RANGE)) {
        loss.cause = CAUSE_IDLE_IN_LOADER;
        loss.subject = around.name;
    }
    blame_calls(gap, &loss);
    losses_add(&analysis->losses, &loss);
}

/* Had the thread not been blocked, it could have been up to that much further on when the GPU ran dry.
 * Returns the part of the gap that this accounts for. */
static int64_t blame_wait(const struct gap *gap, int64_t last_op, const struct event *launch)
{
    struct analysis *analysis = gap->analysis;
    const int64_t *index = map_find(&gap->calls->blocked_by_op, last_op, 0);
    struct event call;
    if (!index || !events_get(analysis->trace, gap->calls->blocked.items[*index].call, &call) ||
        call.track != launch->track)
        return 0;
    const struct blocked_call *wait = &gap->calls->blocked.items[*index];
    int64_t idle_ns = MIN(gap->end_ns - gap->start_ns, wait->blocked_ns);
    if (wait->group >= 0)
        analysis->losses.groups.items[wait->group].idle_ns += idle_ns;
    else
        losses_add(&analysis->losses, &(struct loss){.cause = slow_calls_sync_cause(analysis, &call),
                                                     .subject = call.name,
                                                     .lost_ns = idle_ns,
                                                     .place = &call});
    return idle_ns;
}

static bool is_beside_doubtful_node(struct analysis *analysis, int64_t last_op, const struct event *op)
{
    struct filter stream = {.track = op->track};
    struct event other;
    return gaps_doubts_graph(analysis->trace, op) ||
           (events_previous(analysis->trace, &stream, op->start_ns, op->id, &other) &&
            gaps_doubts_graph(analysis->trace, &other)) ||
           (events_get(analysis->trace, last_op, &other) && gaps_doubts_graph(analysis->trace, &other));
}

/* Whether the thread's last launch before this one queued work whose times the trace lacks. */
static bool follows_missing_work(struct analysis *analysis, const struct event *launch)
{
    struct filter launches = {.categories = CATEGORY_BIT(CATEGORY_CALL_LAUNCH), .track = launch->track};
    struct event before;
    if (!events_previous(analysis->trace, &launches, launch->start_ns, launch->id, &before))
        return false;
    struct work work = work_of(analysis->trace, &before);
    /* A recording says when it has lost records, so there a launch without any is of an empty graph. */
    return work.untimed || (!work.count && analysis->explainer->imported &&
                            no_work_reason(analysis->explainer, &before, RULE_LAUNCH) != NO_WORK_CAPTURED);
}

static void blame_missing_records(struct analysis *analysis, enum cause cause, const struct event *op,
                                  int64_t gap_ns)
{
    losses_add(&analysis->losses,
               &(struct loss){cause, .lost_ns = gap_ns, .example = op->id, .inferred = true});
    losses_accumulate(&analysis->unseen_ns, gap_ns);
}

static void count_unexplained(struct analysis *analysis, const struct event *op, int64_t time_ns)
{
    if (part_phase(analysis, op) == PHASE_STEADY)
        losses_accumulate(&analysis->unexplained_ns, time_ns);
}

/* `op` had been launched, and yet its GPU ran nothing for `queued_ns`. `last_op` is 0 if it ran none before.
 */
static void blame_queued_gap(struct analysis *analysis, int64_t last_op, const struct event *op,
                             const struct event *launch, int64_t queued_ns)
{
    if (is_beside_doubtful_node(analysis, last_op, op)) {
        blame_missing_records(analysis, CAUSE_GRAPH_GAPS, op, queued_ns);
        return;
    }
    struct needs needs = {0};
    needs_of(analysis->explainer, op, &needs);
    struct edge holder = needs.holder;
    needs_free(&needs);
    struct loss loss = {.cause = last_op ? CAUSE_QUEUED_IDLE : CAUSE_LATE_FIRST_WORK,
                        .lost_ns = queued_ns,
                        .place = launch,
                        .example = op->id,
                        .inferred = analysis->unseen_ns > 0};
    if (holder.kind == EDGE_HOST_FUNC) {
        loss.cause = CAUSE_HOST_FUNC;
        loss.place = event_is(&holder.from, CATEGORIES_CALL) ? &holder.from : launch;
        loss.inferred = true; /* the function itself has no times */
    } else if (holder.kind == EDGE_UNKNOWN &&
               shared_gpu_was_taken(analysis, op, op->start_ns - queued_ns, op->start_ns)) {
        loss = (struct loss){CAUSE_SHARED_GPU, .lost_ns = queued_ns, .example = op->id};
    } else if (holder.kind == EDGE_UNKNOWN && shared_gpu_is_inferred(analysis, op)) {
        loss = (struct loss){CAUSE_SHARED_GPU, .lost_ns = queued_ns, .example = op->id, .inferred = true};
    } else if (holder.kind == EDGE_UNKNOWN) {
        count_unexplained(analysis, op, queued_ns);
    } else if (holder.kind == EDGE_LOADING) {
        loss.cause = CAUSE_IDLE_FOR_LOADING;
        loss.inferred = true;
    } else {
        loss.cause = CAUSE_QUEUED_IDLE;
    }
    losses_add(&analysis->losses, &loss);
}

/* At the start of a window, work is queued behind earlier work that the trace lacks. */
static bool begins_in_mid_run(const struct analysis *analysis, const struct event *op)
{
    return trace_has_windows(analysis->trace, explainer_process(analysis->explainer, op));
}

/* The step of a process that was profiled for just one, or NULL. No work of another step lies before or after
 * it to show a gap. */
static const struct step *only_step(const struct analysis *analysis, const struct event *event)
{
    const struct loop *loop = analysis->loop;
    return loop && loop->range && loop->steps.count == 1 &&
                   loop->process == explainer_process(analysis->explainer, event)
               ? loop->median
               : NULL;
}

static void blame_step_start(struct analysis *analysis, const struct event *launch)
{
    const struct step *step = only_step(analysis, launch);
    int64_t idle_ns = step ? launch->start_ns - step->start_ns : 0;
    struct event middle = {.track = launch->track, .start_ns = launch->start_ns - idle_ns / 2};
    if (idle_ns >= LONG_GAP_NS)
        losses_add(&analysis->losses, &(struct loss){CAUSE_IDLE_AT_STEP_START, .lost_ns = idle_ns,
                                                     .place = &middle, .example = launch->id});
}

static void blame_step_end(struct analysis *analysis)
{
    struct event range;
    if (!analysis->loop || !events_get(analysis->trace, analysis->loop->median->range, &range) ||
        !only_step(analysis, &range) || range.unfinished ||
        !analysis_trusts_gaps(analysis->trace, analysis->loop->process))
        return;
    int64_t idle_ns = range.end_ns - analysis->loop->median->end_ns;
    if (idle_ns < MAX(LONG_GAP_NS, event_duration_ns(&range) / 100 * WORTHWHILE_PERCENT))
        return;
    struct finding *finding = analysis_add(analysis, CAUSE_IDLE_AT_STEP_END, "", NULL);
    finding->range = analysis_range(
        analysis, &(struct event){.track = range.track, .start_ns = range.end_ns - idle_ns / 2});
    finding->text =
        xasprintf("Its range went on for %s after its last work, which the step's length leaves out.",
                  units_duration(idle_ns).text);
    finding->lost_ns = idle_ns;
    finding->count = 1;
    finding->example = range.id;
}

static void blame_lead_in(struct sweep *sweep, const struct event *op)
{
    struct analysis *analysis = sweep->analysis;
    struct event launch;
    if (!events_call_of(analysis->trace, op, &launch) || launch.untimed || begins_in_mid_run(analysis, op))
        return;
    if (op->start_ns - launch.end_ns >= LONG_GAP_NS) {
        losses_accumulate(&analysis->lead_in_ns, op->start_ns - launch.end_ns);
        blame_queued_gap(analysis, 0, op, &launch, op->start_ns - launch.end_ns);
    } else if (op->start_ns == sweep->first_ns) {
        blame_step_start(analysis, &launch);
    }
}

/* Those of the launching thread. But a worker that feeds one of several GPUs sleeps until another thread
 * wakes it, and then the others' waits tell where the time went. */
static struct filter calls_of_gap(const struct gap *gap, const struct event *launch)
{
    struct filter calls = {
        .track = launch->track, .by_time = true, .from_ns = gap->start_ns, .to_ns = gap->end_ns};
    struct needs needs = {0};
    if (gap->has_other_gpus && gap->end_ns - gap->start_ns >= LONG_GAP_NS)
        needs_of(gap->analysis->explainer, launch, &needs);
    if (needs.handoff.from.id) {
        calls.track = 0;
        calls.process = (int32_t)explainer_process(gap->analysis->explainer, launch);
        calls.categories = CATEGORY_BIT(CATEGORY_CALL_SYNC);
    }
    needs_free(&needs);
    return calls;
}

/* The GPU ran nothing from `from_ns`, when `last_op` ended, until `op`. */
static void blame_gap(struct sweep *sweep, int64_t last_op, int64_t from_ns, const struct event *op)
{
    struct analysis *analysis = sweep->analysis;
    struct event launch;
    bool launched = events_call_of(analysis->trace, op, &launch) && !launch.untimed;
    if (launched && op->start_ns - from_ns >= EXAMINED_GAP_NS && follows_missing_work(analysis, &launch)) {
        blame_missing_records(analysis, CAUSE_MISSING_WORK, op, op->start_ns - from_ns);
        return;
    }
    int64_t queued_ns = op->start_ns - (launched ? MAX(launch.end_ns, from_ns) : from_ns);
    if (launched && queued_ns >= EXAMINED_GAP_NS)
        blame_queued_gap(analysis, last_op, op, &launch, queued_ns);
    else if (queued_ns >= ORDINARY_DELAY_NS)
        count_unexplained(analysis, op, queued_ns);
    if (!launched || launch.end_ns <= from_ns)
        return;
    struct gap gap = {.analysis = analysis,
                      .calls = &sweep->calls,
                      .start_ns = from_ns,
                      .end_ns = MIN(op->start_ns, launch.end_ns)};
    gap.has_other_gpus = sweep->gpu_count > 1;
    bool is_sampled = gap.end_ns - from_ns >= LONG_GAP_NS &&
                      host_stalls_add(&sweep->stalls, &(struct idle_gap){from_ns, gap.end_ns, .next = *op},
                                      &launch) > (gap.end_ns - from_ns) / 2;
    gap.waited_ns = blame_wait(&gap, last_op, &launch);
    /* Long host code after a wait has a remedy of its own, and may be all that can be mended. */
    if (is_sampled || gap.end_ns - from_ns < LONG_GAP_NS) {
        gap.start_ns += gap.waited_ns;
        gap.waited_ns = 0;
    }
    struct filter calls = calls_of_gap(&gap, &launch);
    if (gap.end_ns - gap.start_ns >= EXAMINED_GAP_NS)
        events_each(analysis->trace, &calls, see_call_in_gap, &gap);
    else if (event_duration_ns(&launch) >= SHORTEST_EXAMINED_CALL_NS)
        see_call_in_gap(&gap, &launch);
    if (gap.end_ns - gap.start_ns - gap.blamed_ns < LONG_GAP_NS)
        gap.start_ns += gap.waited_ns;
    int64_t left_ns = is_sampled ? 0 : gap.end_ns - gap.start_ns - gap.blamed_ns;
    if (left_ns > 0 && gap.end_ns - gap.start_ns >= LONG_GAP_NS)
        blame_long_gap(&gap, &launch, op);
    else if (left_ns > 0)
        losses_add(&analysis->losses, &(struct loss){.cause = order_class(analysis->explainer->order,
                                                                          &launch) == API_GRAPH_LAUNCH
                                                                  ? CAUSE_LATE_GRAPH_LAUNCH
                                                                  : CAUSE_LAUNCH_BOUND,
                                                     .lost_ns = left_ns,
                                                     .place = &launch,
                                                     .inferred = may_hide_work(analysis, &launch)});
    map_free(&gap.other_calls);
}

static void count_migration(struct analysis *analysis, const struct event *op)
{
    const struct op_detail *detail = trace_op_detail(analysis->trace, op);
    if (detail->migration == MIGRATION_PAGE_FAULT || detail->migration == MIGRATION_SPECULATIVE)
        losses_add(&analysis->losses, &(struct loss){.cause = CAUSE_PAGE_FAULTS,
                                                     .lost_ns = event_duration_ns(op),
                                                     .bytes = detail->bytes,
                                                     .example = op->id});
}

static void see_operation(void *context, const struct event *op)
{
    struct sweep *sweep = context;
    struct analysis *analysis = sweep->analysis;
    struct gpu_time *gpu = gpus_find(&sweep->gpus, op);
    int64_t *last_op = &sweep->last_ops[gpu - sweep->gpus.list.items];
    if (!op->correlation && event_is(op, CATEGORIES_MEMCPY))
        count_migration(analysis, op);
    sweep->first_ns = MIN(sweep->first_ns, op->start_ns);
    if ((!*last_op || op->start_ns > gpu->busy.end_ns) &&
        analysis_trusts_gaps(analysis->trace, gpu->process)) {
        if (*last_op)
            blame_gap(sweep, *last_op, gpu->busy.end_ns, op);
        else if (op->start_ns > sweep->first_ns && only_step(analysis, op))
            blame_gap(sweep, 0, MAX(sweep->first_ns, analysis->loop->median->start_ns), op);
        else
            blame_lead_in(sweep, op);
    }
    busy_add(&gpu->busy, op->start_ns, op->end_ns);
    if (op->end_ns == gpu->busy.end_ns)
        *last_op = op->id;
}

bool find_lost_time(struct analysis *analysis)
{
    struct sweep sweep = {
        .analysis = analysis, .calls = {.analysis = analysis}, .stalls = {.analysis = analysis}};
    gpus_open(&sweep.gpus, analysis->trace, true);
    sweep.last_ops = xcalloc(sweep.gpus.list.count + 1, sizeof *sweep.last_ops);
    bool done = slow_calls_find(&sweep.calls);
    /* One process at a time, since going back and forth among many would outgrow the trace's caches. */
    struct filter ops = {.categories = CATEGORIES_OP};
    for (ops.process = 1; done && ops.process <= trace_process_count(analysis->trace); ops.process++) {
        sweep.gpu_count = 0;
        sweep.first_ns = INT64_MAX;
        vec_each (gpu, &sweep.gpus.list)
            sweep.gpu_count += gpu->process == ops.process;
        done = analysis_each(analysis, &ops, see_operation, &sweep);
    }
    vec_each (gpu, &sweep.gpus.list) {
        losses_accumulate(&analysis->busy_ns, gpu->busy.total_ns);
        losses_accumulate(&analysis->span_ns, gpu->busy.end_ns - gpu->busy.start_ns);
        analysis->gpus += gpu->busy.begun;
    }
    blame_step_end(analysis);
    host_stalls_finish(&sweep.stalls);
    vec_free(&sweep.calls.blocked);
    map_free(&sweep.calls.blocked_by_op);
    map_free(&sweep.calls.group_of_call);
    gpus_close(&sweep.gpus);
    free(sweep.last_ops);
    return done;
}
