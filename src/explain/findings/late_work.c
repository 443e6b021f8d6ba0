#include "explain/findings/late_work.h"

#include "explain/captions/phrases.h"
#include "explain/findings/host_stalls.h"
#include "explain/work/difference.h"

static const char *const REMEDIES[DIFFERENCE_COUNT] = {
    [EXTRA_WORK] = "Share its extra work among the ranks, or do it less often.",
    [SLOWER_WORK] = "Look at the sizes of its inputs, at its GPU's clock and temperature, and at what else "
                    "uses that GPU.",
    [IDLE_TIME] = "Shorten what its host does there, do it ahead of time on another thread, or share it "
                  "among the ranks."};

/* Of the late rank, or of the median ranks. */
struct side {
    struct work_profile work;
    struct activities host;
    int64_t length_ns;
    struct map longest;  /* by name: the id of its longest operation, and that length */
    struct map in_steps; /* by name: how many operations the whole steps around those times have */
    struct event after_gap;
    int64_t gap_ns;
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

static void count_in_step(struct side *side, const struct analysis *analysis, const struct event *arrival,
                          int32_t process)
{
    vec_each (loop, &analysis->loops) {
        size_t at = loop->process == process ? steps_index_at(loop, arrival->start_ns) : loop->steps.count;
        if (at == loop->steps.count)
            continue;
        struct cursor *cursor =
            events_open(analysis->trace, &(struct filter){CATEGORIES_OP, process, .by_time = true,
                                                          .from_ns = loop->steps.items[at].start_ns,
                                                          .to_ns = loop->steps.items[at].end_ns});
        for (struct event op; events_read(cursor, &op);)
            ++*map_slot(&side->in_steps, op.name, 0);
        events_close(cursor);
    }
}

/* A slower rank is at another point of its step, so between two meetings it may run what the others ran
 * before. Work is extra only if its whole steps have more of it. */
static void discount_shifted_work(const struct side *own, struct side *usual)
{
    for (size_t i = 0; i < own->in_steps.capacity; i++) {
        const struct map_entry *name = &own->in_steps.entries[i];
        const int64_t *others = name->used ? map_find(&usual->in_steps, name->a, 0) : NULL;
        if (others && *others == name->value)
            work_profile_level(&usual->work, &own->work, (int32_t)name->a);
    }
}

/* Adds what a rank did from when it last met the others until its kernel began. */
static void add_approach(struct side *side, struct analysis *analysis, struct host *host,
                         const struct nccl_kernel *kernel, int64_t met_ns)
{
    struct trace *trace = analysis->trace;
    struct event arrival;
    if (!events_get(trace, kernel->id, &arrival))
        return;
    const struct track *stream = trace_track(trace, arrival.track);
    int64_t from_ns = arrival.start_ns - (kernel->start_ns - met_ns); /* by the rank's own clock */
    struct cursor *cursor = events_open(trace, &(struct filter){.categories = CATEGORIES_OP,
                                                                .process = (int32_t)stream->process,
                                                                .by_time = true,
                                                                .from_ns = from_ns,
                                                                .to_ns = arrival.start_ns});
    int64_t busy_until_ns = from_ns;
    for (struct event op; events_read(cursor, &op);) {
        if (trace_track(trace, op.track)->device != stream->device)
            continue;
        if (op.start_ns > busy_until_ns)
            add_gap(side, host, &(struct idle_gap){busy_until_ns, op.start_ns, .next = op});
        busy_until_ns = MAX(busy_until_ns, op.end_ns);
        int64_t time_ns = MIN(op.end_ns, arrival.start_ns) - MAX(op.start_ns, from_ns);
        if (gpu_state_of(trace, &op) == GPU_COMMUNICATION)
            continue;
        work_profile_add(&side->work, op.name, time_ns);
        if (time_ns > *map_slot(&side->longest, op.name, 1)) {
            *map_slot(&side->longest, op.name, 1) = time_ns;
            *map_slot(&side->longest, op.name, 0) = op.id;
        }
    }
    events_close(cursor);
    if (arrival.start_ns > busy_until_ns)
        add_gap(side, host, &(struct idle_gap){busy_until_ns, arrival.start_ns, .next = arrival});
    side->length_ns += arrival.start_ns - from_ns;
    count_in_step(side, analysis, &arrival, (int32_t)stream->process);
}

static void free_side(struct side *side)
{
    map_free(&side->work.by_name);
    map_free(&side->longest);
    map_free(&side->in_steps);
    activities_free(&side->host);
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

void late_work_describe(struct buffer *text, struct analysis *analysis, const struct ranks *ranks,
                        const late_list *late, struct finding *finding)
{
    struct host *host = host_open(analysis->explainer);
    struct side own = {0}, usual = {0};
    int64_t count = 0;
    vec_each (kernel, late) {
        if (count == MOST_LATE_ARRIVALS_READ || kernel->late_ns < late->items->late_ns / LATE_RANK_FACTOR)
            break;
        const struct collective *collective = &ranks->all.list.items[ranks->arrivals[kernel->kernel].late_in];
        const struct nccl_kernel *median =
            collective_kernel(&ranks->all, collective, (collective->count - 1) / 2);
        int64_t met_ns = ranks_last_met_ns(ranks, collective);
        if (met_ns ==
            -TIME_LIMIT_NS) /* the first meeting: as far back as the rank is late, and as far again */
            met_ns = median->start_ns - kernel->late_ns;
        met_ns = MIN(met_ns, median->start_ns);
        add_approach(&own, analysis, host, &ranks->all.kernels.items[kernel->kernel], met_ns);
        add_approach(&usual, analysis, host, median, met_ns);
        count++;
    }
    discount_shifted_work(&own, &usual);
    struct difference differences[DIFFERENCE_COUNT];
    size_t found =
        differences_find(&own.work, &usual.work, (double)(own.length_ns - usual.length_ns), differences);
    for (size_t i = 0; count && i < found; i++) {
        const struct difference *difference = &differences[i];
        struct event op;
        buffer_puts(text, i ? "; " : count > 1 ? " Before each of the worst, " : " Before the worst, ");
        if (difference->kind == IDLE_TIME) {
            buffer_printf(text, "its GPU was idle %s longer",
                          units_duration((int64_t)difference->ns / count).text);
            describe_idle(text, analysis, &own, &usual, (int64_t)difference->ns, i ? NULL : finding);
            continue;
        }
        buffer_puts(text, difference->kind == EXTRA_WORK ? "it ran " : "its ");
        difference_describe(text, analysis->trace, difference, count);
        if (!i && events_get(analysis->trace, *map_slot(&own.longest, difference->name, 0), &op))
            finding->site = site_of_work(analysis, &op, &finding->source);
    }
    if (found && finding->row == &CAUSES[CAUSE_LATE_RANK] && REMEDIES[differences->kind]) {
        free(finding->remedy);
        finding->remedy =
            xasprintf("Only changes to this rank will end this wait. %s", REMEDIES[differences->kind]);
    }
    buffer_puts(text, found ? "." : " Its work does not show why.");
    free_side(&own);
    free_side(&usual);
    host_close(host);
}
