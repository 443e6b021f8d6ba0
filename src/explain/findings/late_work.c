#include "explain/findings/late_work.h"

#include "explain/captions/phrases.h"
#include "explain/findings/host_stalls.h"

/* For one rank, and for several. */
static const char *const REMEDIES[DIFFERENCE_COUNT + 1][2] = {
    [EXTRA_WORK] = {"Share its extra work among the ranks, or do it less often.",
                    "Share their extra work among the ranks, or do it less often. If they are a pipeline's "
                    "stage, give it fewer layers."},
    [SLOWER_WORK] = {"Look at the sizes of its inputs, at its GPU's clock and temperature, and at what else "
                     "uses that GPU.",
                     "Look at the sizes of their inputs, and at what they share, such as a machine's "
                     "cooling. Each has to be mended."},
    [IDLE_TIME] = {"Shorten what its host does there, do it ahead of time on another thread, or share it "
                   "among the ranks."}};

/* Of the late rank, or of the median ranks. */
struct side {
    struct work_profile work;
    struct activities host;
    int64_t busy_ns;    /* the sum of its operations, other than NCCL's */
    struct map longest; /* by name: the id of its longest operation, and that length */
    struct event after_gap;
    int64_t gap_ns;
};

/* Which time of the two ranks is compared. */
enum reach {
    SINCE_MEETING,
    WHOLE_STEP,
    TWO_STEPS /* the one before too, at whose end it may have lost the time */
};

struct comparison {
    enum reach reach;
    struct side own, usual;
    int64_t count;   /* of the times that were compared */
    int64_t late_ns; /* in those */
    /* At some of them the ranks set out from different places in the program, so that one ran what the other
     * had run before. */
    bool is_shifted;
    struct difference differences[DIFFERENCE_COUNT];
    size_t found;
};

static void add_gap(struct side *side, struct host *host, const struct idle_gap *gap)
{
    int64_t gap_ns = gap->end_ns - gap->start_ns;
    side->work.idle_ns += gap_ns;
    if (gap_ns >= ORDINARY_DELAY_NS)
        host_explain(host, gap, INT64_MAX, &side->host);
    if (gap_ns > side->gap_ns) {
        side->gap_ns = gap_ns;
        side->after_gap = gap->next;
    }
}

/* Adds what a stream's GPU did from a time until the start of `next`. */
static void add_time(struct side *side, struct trace *trace, struct host *host, const struct track *stream,
                     int64_t from_ns, const struct event *next)
{
    struct cursor *cursor = events_open(trace, &(struct filter){.categories = CATEGORIES_OP,
                                                                .process = (int32_t)stream->process,
                                                                .by_time = true,
                                                                .from_ns = from_ns,
                                                                .to_ns = next->start_ns});
    int64_t busy_until_ns = from_ns;
    for (struct event op; events_read(cursor, &op);) {
        if (trace_track(trace, op.track)->device != stream->device)
            continue;
        if (op.start_ns > busy_until_ns)
            add_gap(side, host, &(struct idle_gap){busy_until_ns, op.start_ns, .next = op});
        busy_until_ns = MAX(busy_until_ns, op.end_ns);
        int64_t time_ns = MIN(op.end_ns, next->start_ns) - MAX(op.start_ns, from_ns);
        if (gpu_state_of(trace, &op) == GPU_COMMUNICATION)
            continue;
        work_profile_add(&side->work, op.name, time_ns);
        losses_accumulate(&side->busy_ns, time_ns);
        if (time_ns > *map_slot(&side->longest, op.name, 1)) {
            *map_slot(&side->longest, op.name, 1) = time_ns;
            *map_slot(&side->longest, op.name, 0) = op.id;
        }
    }
    events_close(cursor);
    if (next->start_ns > busy_until_ns)
        add_gap(side, host, &(struct idle_gap){busy_until_ns, next->start_ns, .next = *next});
}

/* Adds the whole steps around two ranks' kernels, unless they are in `seen`. */
static bool add_steps(struct comparison *comparison, struct analysis *analysis, struct host *host,
                      const struct event kernels[2], enum reach reach, struct map *seen)
{
    ptrdiff_t back = reach == TWO_STEPS;
    const struct step *steps[2];
    for (int i = 0; i < 2; i++) {
        const struct loop *loop =
            steps_loop_of(&analysis->loops, trace_track(analysis->trace, kernels[i].track)->process);
        steps[i] = steps_around(loop, kernels[i].start_ns);
        if (!steps[i] || steps[i] - loop->steps.items < back)
            return false;
    }
    if ((*map_slot(seen, steps[0]->start_ns, 0))++)
        return false;
    for (int i = 0; i < 2; i++) {
        const struct step *step = steps[i];
        struct event last = {0};
        events_get(analysis->trace, step->last_op, &last);
        last.start_ns = step->end_ns;
        add_time(i ? &comparison->usual : &comparison->own, analysis->trace, host,
                 trace_track(analysis->trace, kernels[i].track), (step - back)->start_ns, &last);
    }
    return true;
}

static int64_t work_ns(const struct side *side)
{
    return side->work.idle_ns + side->busy_ns;
}

/* The late rank with the median one, where it was latest. */
static struct comparison compare(struct analysis *analysis, struct host *host, const struct ranks *ranks,
                                 const late_list *late, enum reach reach)
{
    const struct collectives *all = &ranks->all;
    struct comparison comparison = {.reach = reach};
    struct map seen = {0};
    vec_each (kernel, late) {
        if (comparison.count == MOST_LATE_ARRIVALS_READ ||
            kernel->late_ns < late->items->late_ns / LATE_RANK_FACTOR)
            break;
        const struct collective *collective = &all->list.items[ranks->arrivals[kernel->kernel].late_in];
        const struct nccl_kernel *pair[] = {&all->kernels.items[kernel->kernel],
                                            ranks_usual_kernel(ranks, (int32_t)kernel->kernel)};
        struct event events[2];
        if (!events_get(analysis->trace, pair[0]->id, &events[0]) ||
            !events_get(analysis->trace, pair[1]->id, &events[1]) ||
            (reach != SINCE_MEETING && !add_steps(&comparison, analysis, host, events, reach, &seen)))
            continue;
        int64_t met_ns = ranks_last_met_ns(ranks, collective);
        comparison.is_shifted |= ranks_set_out_apart(ranks, collective);
        if (met_ns ==
            -TIME_LIMIT_NS) /* the first meeting: as far back as the rank is late, and as far again */
            met_ns = pair[1]->start_ns - kernel->late_ns;
        met_ns = MIN(met_ns, MIN(pair[0]->start_ns, pair[1]->start_ns));
        for (int i = 0; reach == SINCE_MEETING && i < 2; i++) /* each by its own clock */
            add_time(i ? &comparison.usual : &comparison.own, analysis->trace, host,
                     trace_track(analysis->trace, events[i].track),
                     events[i].start_ns - (pair[i]->start_ns - met_ns), &events[i]);
        losses_accumulate(&comparison.late_ns, kernel->late_ns);
        comparison.count++;
    }
    map_free(&seen);
    int64_t more_ns = MAX(work_ns(&comparison.own) - work_ns(&comparison.usual), 0);
    if (more_ns >= comparison.late_ns / 2)
        comparison.found = differences_find(&comparison.own.work, &comparison.usual.work, (double)more_ns,
                                            comparison.differences);
    return comparison;
}

static void free_comparison(struct comparison *comparison)
{
    struct side *sides[] = {&comparison->own, &comparison->usual};
    for (int i = 0; i < 2; i++) {
        map_free(&sides[i]->work.by_name);
        map_free(&sides[i]->longest);
        activities_free(&sides[i]->host);
    }
}

/* A stall shows best in the time since the ranks met, and other work in whole steps. */
static struct comparison best_comparison(struct analysis *analysis, struct host *host,
                                         const struct ranks *ranks, const late_list *late)
{
    struct comparison best = compare(analysis, host, ranks, late, SINCE_MEETING);
    if (best.is_shifted) {
        int64_t idle_ns = best.own.work.idle_ns - best.usual.work.idle_ns;
        *best.differences = (struct difference){IDLE_TIME, .ns = (double)idle_ns};
        best.found = idle_ns > best.late_ns / 2;
    }
    if (best.found && best.differences->kind == IDLE_TIME)
        return best;
    for (enum reach reach = WHOLE_STEP; reach <= (best.found ? WHOLE_STEP : TWO_STEPS); reach++) {
        struct comparison wider = compare(analysis, host, ranks, late, reach);
        free_comparison(wider.found ? &best : &wider);
        best = wider.found ? wider : best;
    }
    return best;
}

static char *site_of_work(struct analysis *analysis, const struct event *op, char **source)
{
    struct event call;
    bool inferred;
    return events_call_of(analysis->trace, op, &call)
               ? analysis_site(analysis, likely_stack(&analysis->stacks, &call, &inferred), source)
               : NULL;
}

static void describe_idle(struct buffer *text, struct analysis *analysis, struct side *own,
                          const struct side *usual, int64_t idle_ns, struct finding *finding)
{
    vec_each (activity, &usual->host.list) {
        struct activity less = *activity;
        less.idle_ns = -less.idle_ns;
        less.end_ns = less.start_ns;
        less.samples = 0;
        activities_add(&own->host, &less);
    }
    activities_sort(&own->host);
    const struct activity *most = own->host.list.items;
    if (!most || most->idle_ns < idle_ns / 2 || most->kind == ACTIVITY_UNKNOWN)
        return;
    buffer_puts(text, ", with the host ");
    activity_describe(text, analysis->trace, most, false);
    if (most->samples > 0)
        buffer_printf(text, " (%s sample%s)", units_count(activity_samples(most)).text,
                      units_plural(activity_samples(most)));
    if (finding && most->site)
        host_stalls_place(analysis, most, finding);
    else if (finding && most->kind != ACTIVITY_QUEUED)
        finding->next_site = site_of_work(analysis, &own->after_gap, &finding->source);
}

struct late_reason late_work_describe(struct buffer *text, struct analysis *analysis,
                                      const struct ranks *ranks, const late_list *late,
                                      struct finding *finding)
{
    struct host *host = host_open(analysis->explainer);
    struct comparison comparison = best_comparison(analysis, host, ranks, late);
    const struct difference *differences = comparison.differences;
    int64_t count = comparison.count;
    size_t found = comparison.found;
    if (found)
        buffer_puts(text, comparison.reach == WHOLE_STEP
                              ? (count > 1 ? " In each of the worst steps, " : " In the worst step, ")
                              : (count > 1 ? " Before each of the worst, " : " Before the worst, "));
    for (size_t i = 0; i < found; i++) {
        const struct difference *difference = &differences[i];
        struct event op;
        buffer_puts(text, i ? "; " : "");
        if (difference->kind == IDLE_TIME) {
            buffer_printf(text, "its GPU was idle %s longer",
                          units_duration((int64_t)difference->ns / count).text);
            describe_idle(text, analysis, &comparison.own, &comparison.usual, (int64_t)difference->ns,
                          i ? NULL : finding);
            continue;
        }
        buffer_puts(text, difference->kind == EXTRA_WORK ? "it ran " : "its ");
        difference_describe(text, analysis->trace, difference, count);
        if (!i && finding &&
            events_get(analysis->trace, *map_slot(&comparison.own.longest, difference->name, 0), &op))
            finding->site = site_of_work(analysis, &op, &finding->source);
    }
    buffer_puts(text, found ? "." : " Its work does not show why.");
    if (found && differences->kind != IDLE_TIME && finding && finding->row != &CAUSES[CAUSE_UNEVEN_RANKS])
        buffer_puts(text, " Work that is only moved to other ranks saves less.");
    struct late_reason reason = {found ? differences->kind : DIFFERENCE_COUNT,
                                 found && differences->kind == EXTRA_WORK ? differences->name : 0};
    free_comparison(&comparison);
    host_close(host);
    return reason;
}

void late_work_advise(struct finding *finding, struct late_reason reason, size_t count, bool is_shared)
{
    const char *remedy =
        is_shared
            ? REMEDIES[reason.kind][count > 1]
            : "Their causes differ. Each has to be mended, since the slowest that is left sets the pace.";
    if (!remedy)
        return;
    free(finding->remedy);
    finding->remedy =
        xasprintf("%s%s", count > 1 ? "" : "Only changes to this rank will end this wait. ", remedy);
}
