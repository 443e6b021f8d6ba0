#include "explain/findings/host_stalls.h"

#include "explain/calls/site.h"
#include "explain/captions/phrases.h"
#include "explain/stats/sample_choice.h"
#include "explain/work/pattern.h"

#include <inttypes.h>
#include <string.h>

/* Sampled time that has one remedy. */
struct stall {
    enum cause cause;
    enum phase phase;
    struct activities parts;
    int64_t idle_ns, gaps, last_gap;
    double samples;
    int64_t example, example_ns;
    struct map by_process; /* its idle time */
    bool is_of_function;   /* of the user's, on whatever line */
};

static enum cause cause_of(const struct activity *activity)
{
    static const enum cause BY_STATE[HOST_STATE_COUNT] = {[HOST_UNSTATED] = CAUSE_HOST_CODE,
                                                          [HOST_RUNNING] = CAUSE_HOST_CODE,
                                                          [HOST_RUNNABLE] = CAUSE_HOST_NO_CORE,
                                                          [HOST_SLEEPING] = CAUSE_HOST_SLEEP,
                                                          [HOST_LOCK] = CAUSE_HOST_LOCK,
                                                          [HOST_GIL] = CAUSE_HOST_GIL,
                                                          [HOST_GC] = CAUSE_HOST_GC,
                                                          [HOST_IO] = CAUSE_HOST_IO,
                                                          [HOST_CUDA] = CAUSE_HOST_CODE};
    enum cause cause = BY_STATE[activity->state];
    enum place_role role = activity->place ? activity->place->role : PLACE_PLAIN;
    if (role == PLACE_IMPORT && activity->state != HOST_RUNNABLE)
        return CAUSE_HOST_IMPORT;
    if (sample_strikes_anywhere(activity->state))
        return cause;
    return role == PLACE_LOADER_WAIT    ? CAUSE_LOADER_WAIT
           : role == PLACE_LOADER_FETCH ? CAUSE_LOADER_FETCH
                                        : cause;
}

/* Some stalls strike wherever the thread happens to be, and their remedy is not for one line. */
static bool is_of_a_place(enum cause cause)
{
    return CAUSES[cause].replay && strchr(CAUSES[cause].replay, '%');
}

/* Python's <module>, <lambda> and the like are better known by their line. */
static bool is_own_code(const struct activity *activity)
{
    const struct place *place = activity->place;
    return place && place->function && *place->function != '<' && place->caller &&
           strcmp(place->function, place->caller) == 0;
}

static void write_line_key(struct buffer *key, enum cause cause, enum phase phase, const struct place *site)
{
    buffer_printf(key, "%d %d %" PRId64 " %s", cause, phase, site->line, site->file);
}

/* A user's function that computes is one stall, whatever the line. A wait, or a call into a library, is its
 * line's. */
static struct stall *stall_of(struct host_stalls *stalls, const struct activity *activity, enum phase phase)
{
    enum cause cause = cause_of(activity);
    const struct place *site = activity->site;
    const char *function = activity_function(stalls->analysis->trace, activity);
    struct buffer key = {0};
    bool is_of_function = site && cause == CAUSE_HOST_CODE && is_own_code(activity);
    if (!is_of_a_place(cause))
        buffer_printf(&key, "%d %d", cause, phase);
    else if (!site || is_of_function)
        buffer_printf(&key, "%d %d %s %s", cause, phase, function ? function : "", site ? site->file : "");
    else
        write_line_key(&key, cause, phase, site);
    struct stall *stall =
        vec_at_slot(&stalls->list, bytemap_slot(&stalls->numbers, key.data, key.size),
                    (struct stall){.cause = cause, .phase = phase, .is_of_function = is_of_function});
    buffer_free(&key);
    return stall;
}

/* In a framework, a sample with no line of the user's says less than the range or operator around it.
 * One in backward() is the framework launching its work. */
static bool says_more(const struct analysis *analysis, const struct activity *activity)
{
    if (activity->kind != ACTIVITY_SAMPLED || activity->state == HOST_CUDA)
        return false;
    if (!is_of_a_place(cause_of(activity)) || activity->state == HOST_IO)
        return true;
    if (!activity->place) /* a thread in the kernel may have a state and no stack */
        return analysis->framework == FOR_CUDA && cause_of(activity) != CAUSE_HOST_CODE;
    return activity->place->function && activity->place->role != PLACE_BACKWARD &&
           (activity->site || analysis->framework == FOR_CUDA);
}

static void add_part(struct stall *stall, const struct activity *activity, int64_t launch)
{
    activities_add(&stall->parts, activity);
    losses_accumulate(&stall->idle_ns, activity->idle_ns);
    stall->samples += activity->samples;
    stall->gaps += stall->last_gap != launch;
    stall->last_gap = launch;
    if (activity->idle_ns > stall->example_ns) {
        stall->example = launch;
        stall->example_ns = activity->idle_ns;
    }
}

int64_t host_stalls_add(struct host_stalls *stalls, const struct idle_gap *gap, const struct event *launch)
{
    struct event middle = {.track = launch->track,
                           .start_ns = gap->start_ns + (gap->end_ns - gap->start_ns) / 2};
    enum phase phase = part_phase(stalls->analysis, &middle);
    struct activities sums = {0};
    int64_t taken_ns = 0;
    stalls->host = stalls->host ? stalls->host : host_open(stalls->analysis->explainer);
    if (host_is_sampled(stalls->host, launch->track) && phase != PHASE_UNASKED)
        host_explain(stalls->host, gap, INT64_MAX, &sums);
    vec_each (activity, &sums.list)
        if (says_more(stalls->analysis, activity)) {
            struct stall *stall = stall_of(stalls, activity, phase);
            add_part(stall, activity, launch->id);
            *map_slot(&stall->by_process, explainer_process(stalls->analysis->explainer, launch), 0) +=
                activity->idle_ns;
            taken_ns += activity->idle_ns;
        }
    activities_free(&sums);
    return taken_ns;
}

static struct phrase phrase_line(const struct place *site)
{
    return phrase_format("%s:%" PRId64, basename(site->file), site->line);
}

/* The user's lines that have a notable part in a stall, longest first. */
static struct activities lines_of(const struct stall *stall)
{
    struct activities lines = {0};
    vec_each (part, &stall->parts.list) {
        if (!part->site || part->site->line == UNKNOWN)
            continue;
        struct phrase line = phrase_line(part->site);
        vec_at_slot(
            &lines.list, bytemap_slot(&lines.numbers, line.text, strlen(line.text)),
            (struct activity){.site = part->site, .samples = part->samples, .start_ns = part->start_ns})
            ->idle_ns += part->idle_ns;
    }
    activities_sort(&lines);
    while (lines.list.count > MOST_STALL_LINES ||
           (lines.list.count && vec_last(&lines.list)->idle_ns * 100 < stall->idle_ns * STALL_LINE_PERCENT))
        lines.list.count--;
    return lines;
}

/* The time that a replay of this function, or else of this line, would take from other stalls. */
static int64_t others_ns(const struct host_stalls *stalls, const struct stall *stall, const char *function,
                         const struct place *line)
{
    int64_t time_ns = 0;
    vec_each (other, &stalls->list)
        vec_each (part, &other->parts.list) {
            const struct place *place = part->place;
            if (other == stall || other->phase != stall->phase || !place ||
                sample_strikes_anywhere(part->state))
                continue;
            if (function ? sample_stack_has(stalls->analysis->trace, part->stack, function)
                         : place->file && place->line == line->line && strcmp(place->file, line->file) == 0)
                time_ns += part->idle_ns;
        }
    return time_ns;
}

/* Whether the function's name would choose this stall and little else. */
static bool stands_for(const struct host_stalls *stalls, const struct stall *stall, const char *function)
{
    struct trace *trace = stalls->analysis->trace;
    bool *names = pattern_names(trace, function);
    bool is_taken = memchr(names, true, (size_t)trace_name_count(trace) + 1);
    free(names);
    return !is_taken && others_ns(stalls, stall, function, NULL) < stall->idle_ns / 100 * STALL_LINE_PERCENT;
}

/* A line's saving goes to the stall that has most of its time. */
static void set_replay(const struct host_stalls *stalls, const struct stall *stall,
                       const struct activities *lines, struct finding *finding)
{
    if (!finding->row->replay || finding->start_up)
        return;
    if (!is_of_a_place(stall->cause))
        cause_replay(finding->row, "", &finding->whatif);
    else if (!finding->function && !lines->list.count)
        cause_replay(finding->row, phrase_format(CHOICE_STATE_PREFIX "%s", finding->state).text,
                     &finding->whatif);
    else if (finding->function && (!lines->list.count || stall->is_of_function) &&
             stands_for(stalls, stall, finding->function))
        cause_replay(finding->row, finding->function, &finding->whatif);
    else
        vec_each (line, &lines->list)
            if (others_ns(stalls, stall, NULL, line->site) < line->idle_ns)
                cause_replay(finding->row, phrase_line(line->site).text, &finding->whatif);
}

void host_stalls_place(struct analysis *analysis, const struct activity *activity, struct finding *finding)
{
    const struct place *site = activity->site;
    struct frame frame = {.function = site->caller, .file = site->file, .line = site->line};
    struct buffer text = {0};
    if (activity_line_is_definition(analysis->trace, activity) && site->caller)
        buffer_printf(&text, "%s (defined at %s)", site->caller, phrase_line(site).text);
    else
        buffer_printf(&text, "%s%s%s", phrase_line(site).text, site->caller ? " in " : "",
                      site->caller ? site->caller : "");
    finding->site = buffer_take(&text);
    if (site_source_line(&text, analysis->trace, &frame))
        finding->source = buffer_take(&text);
}

/* While the loader is the limit, its workers make one step's data in each step. */
static void describe_workers(struct buffer *text, const struct analysis *analysis, const struct stall *stall)
{
    int64_t rest_ns = analysis->steady_ns - stall->idle_ns;
    if (stall->phase == PHASE_STEADY && analysis->steps >= LOOP_MIN_TURNS && stall->gaps >= LOOP_MIN_TURNS &&
        rest_ns > 0)
        buffer_printf(text, " To keep up, its workers must deliver about %.1f times as fast.",
                      (double)analysis->steady_ns / (double)rest_ns);
}

static void describe_gil(struct buffer *text, struct host *host, const struct activity *longest)
{
    const struct place *holder = host_gil_holder(host, longest);
    if (longest->gil_tid == UNKNOWN)
        return;
    buffer_printf(text, " In the longest wait thread %" PRId64 " held it", longest->gil_tid);
    if (holder && holder->function)
        buffer_printf(text, ", in %s", holder->function);
    if (holder && holder->line != UNKNOWN)
        buffer_printf(text, " at %s", phrase_line(holder).text);
    buffer_puts(text, ".");
}

static void describe_ranks(struct buffer *text, const struct analysis *analysis, const struct stall *stall)
{
    for (size_t i = 0; analysis->gpus > 1 && i < stall->by_process.capacity; i++) {
        const struct map_entry *entry = &stall->by_process.entries[i];
        const struct process *process = entry->used ? trace_process(analysis->trace, entry->a) : NULL;
        if (process && process->rank != UNKNOWN && entry->value > stall->idle_ns / 3 * 2)
            buffer_printf(text, " Of that time over all ranks, rank %" PRId64 " has %s.", process->rank,
                          phrase_share(entry->value, stall->idle_ns).text);
    }
}

static char *describe(struct host_stalls *stalls, const struct stall *stall, const struct activities *lines,
                      int64_t each)
{
    const struct analysis *analysis = stalls->analysis;
    const struct activity *first = stall->parts.list.items;
    int64_t samples = activity_samples(&(struct activity){.samples = stall->samples});
    struct buffer text = {0};
    if (each > 1)
        buffer_printf(&text, "In %s", analysis_average_step(analysis));
    else
        buffer_printf(&text, "In %s gap%s", units_count(stall->gaps).text, units_plural(stall->gaps));
    if (each > 1 && steps_in_phase(analysis->loop, STEP_OUTLIER))
        buffer_puts(&text, ", outliers included,");
    buffer_printf(&text, " the GPU was idle for %s%s while the host was ", samples ? "about " : "",
                  units_duration(stall->idle_ns / each).text);
    struct activity said = *first;
    struct place fetching = {.role = PLACE_LOADER_FETCH};
    if (sample_strikes_anywhere(first->state) && stall->cause != CAUSE_HOST_SCATTERED)
        said.place = said.site = NULL;
    else if (stall->cause == CAUSE_LOADER_FETCH)
        said.place = &fetching;
    else if (first->idle_ns < stall->idle_ns / 10 * 9 && stall->cause != CAUSE_LOADER_WAIT)
        buffer_puts(&text, first->idle_ns > stall->idle_ns / 2 ? "mostly " : "in part ");
    activity_describe(&text, analysis->trace, &said, false);
    buffer_puts(&text, ".");
    for (size_t i = 0; lines->list.count > 1 && i < lines->list.count; i++)
        buffer_printf(
            &text, "%s %s (%s)%s", i ? "," : " Its lines:", phrase_line(lines->list.items[i].site).text,
            units_duration(lines->list.items[i].idle_ns / each).text, i + 1 == lines->list.count ? "." : "");
    describe_ranks(&text, analysis, stall);
    if (stall->cause == CAUSE_HOST_GIL)
        describe_gil(&text, stalls->host, first);
    if (stall->cause == CAUSE_LOADER_WAIT)
        describe_workers(&text, analysis, stall);
    if (samples)
        buffer_printf(&text, " This rests on %s sample%s.", units_count(samples).text, units_plural(samples));
    return buffer_take(&text);
}

static void add_finding(struct host_stalls *stalls, struct stall *stall)
{
    struct analysis *analysis = stalls->analysis;
    activities_sort(&stall->parts);
    const struct activity *first = stall->parts.list.items;
    struct activities lines = lines_of(stall);
    const char *function = activity_function(analysis->trace, first);
    bool by_line =
        lines.list.count && !stall->is_of_function &&
        (is_own_code(first) || first->idle_ns <= stall->idle_ns / 2 || !function || *function == '<');
    struct phrase subject =
        by_line ? phrase_line(lines.list.items->site) : phrase_format("%s", function ? function : "");
    struct finding *finding = analysis_add(analysis, stall->cause, subject.text, NULL);
    finding->start_up = stall->phase == PHASE_START_UP;
    int64_t each = finding->start_up ? 1 : analysis_divisor(analysis, stall->gaps);
    finding->function = function ? xstrdup(function) : NULL;
    finding->state = host_state_name(first->state);
    finding->text = describe(stalls, stall, &lines, each);
    finding->count = stall->gaps;
    finding->lost_ns = stall->idle_ns;
    finding->step_lost_ns = each > 1 ? stall->idle_ns / each : 0;
    finding->example = stall->example;
    finding->inferred = (stall->samples > 0 && stall->samples < SURE_SAMPLES) ||
                        trace_has_notice(analysis->trace, NOTICE_UNTIMED,
                                         trace_track(analysis->trace, first->track)->process);
    finding->range = analysis_range(
        analysis, &(struct event){.track = first->track, .start_ns = (first->start_ns + first->end_ns) / 2});
    if (lines.list.count)
        host_stalls_place(analysis, lines.list.items, finding);
    set_replay(stalls, stall, &lines, finding);
    activities_free(&lines);
}

static void add_findings(struct host_stalls *stalls, enum phase phase, int most, int64_t least_ns)
{
    struct stall rest = {.cause = CAUSE_HOST_SCATTERED, .phase = phase};
    vec_each (stall, &stalls->list) {
        if (stall->phase != phase)
            continue;
        if (stall->idle_ns >= least_ns && (stall->samples == 0 || stall->samples >= LEAST_SAMPLES) &&
            most-- > 0)
            add_finding(stalls, stall);
        else
            vec_each (part, &stall->parts.list)
                add_part(&rest, part, stall->example);
    }
    if (rest.idle_ns >= least_ns)
        add_finding(stalls, &rest);
    activities_free(&rest.parts);
}

/* The line that has most of the stall's time, or NULL. */
static const struct place *main_line(const struct stall *stall)
{
    struct activities lines = lines_of(stall);
    const struct place *site =
        lines.list.count && lines.list.items->idle_ns > stall->idle_ns / 2 ? lines.list.items->site : NULL;
    activities_free(&lines);
    return site;
}

static void absorb(struct stall *stall, struct stall *other)
{
    int64_t gaps = MAX(stall->gaps, other->gaps);
    vec_each (part, &other->parts.list)
        add_part(stall, part, other->example);
    for (size_t i = 0; i < other->by_process.capacity; i++)
        if (other->by_process.entries[i].used)
            *map_slot(&stall->by_process, other->by_process.entries[i].a, 0) +=
                other->by_process.entries[i].value;
    stall->gaps = gaps;
    activities_free(&other->parts);
    other->idle_ns = 0;
}

/* A line that both computes and calls a library is one stall, if the library has a notable part. */
static void join_lines(struct host_stalls *stalls)
{
    vec_each (function, &stalls->list) {
        const struct place *line = function->is_of_function ? main_line(function) : NULL;
        struct buffer key = {0};
        if (line)
            write_line_key(&key, function->cause, function->phase, line);
        const int64_t *number = line ? bytemap_find(&stalls->numbers, key.data, key.size) : NULL;
        if (number && stalls->list.items[*number - 1].idle_ns * 100 >= function->idle_ns * STALL_LINE_PERCENT)
            absorb(&stalls->list.items[*number - 1], function);
        buffer_free(&key);
    }
}

void host_stalls_finish(struct host_stalls *stalls)
{
    int64_t least_ns = MAX(analysis_least_ns(stalls->analysis), LONG_GAP_NS);
    join_lines(stalls);
    vec_sort_by(&stalls->list, FALLING(idle_ns), RISING(example));
    add_findings(stalls, PHASE_STEADY, MOST_STALLS, least_ns);
    add_findings(stalls, PHASE_START_UP, RANGES_PER_CAUSE, least_ns);
    vec_each (stall, &stalls->list) {
        activities_free(&stall->parts);
        map_free(&stall->by_process);
    }
    vec_free(&stalls->list);
    bytemap_free(&stalls->numbers);
    if (stalls->host)
        host_close(stalls->host);
}
