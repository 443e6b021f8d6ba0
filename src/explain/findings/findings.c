#include "explain/calls/site.h"
#include "explain/captions/phrases.h"
#include "explain/findings/savings.h"

enum {
    EVENTS_A_REPORT = 8192
};

bool analysis_advance(struct analysis *analysis)
{
    if (analysis->events_read++ % EVENTS_A_REPORT)
        return true;
    int64_t total = MIN(trace_extent(analysis->trace, 0).count, analysis->scope.most_events);
    return progress_report(analysis->progress, "looking for lost time", MIN(analysis->events_read, total),
                           total);
}

struct filter analysis_filter(const struct analysis *analysis, struct filter filter)
{
    if (!filter.by_time) {
        filter.by_time = true;
        filter.from_ns = analysis->from_ns;
        filter.to_ns = analysis->to_ns;
    }
    return filter;
}

bool analysis_each(struct analysis *analysis, const struct filter *filter,
                   void (*visit)(void *context, const struct event *event), void *context)
{
    struct filter narrowed = analysis_filter(analysis, *filter);
    struct cursor *cursor = events_open(analysis->trace, &narrowed);
    bool going = true;
    for (struct event event; going && events_read(cursor, &event); going = analysis_advance(analysis))
        visit(context, &event);
    events_close(cursor);
    return going;
}

bool analysis_trusts_gaps(const struct trace *trace, int64_t process)
{
    return !trace_has_notice(trace, NOTICE_CLOCK_SKEW, process) &&
           !trace_has_notice(trace, NOTICE_DROPPED, process) &&
           !trace_has_notice(trace, NOTICE_DISTORTED, process) &&
           !trace_has_notice(trace, NOTICE_GPU_NOT_TRACED, process);
}

void findings_free(struct findings *findings)
{
    vec_each (finding, &findings->list) {
        free(finding->title);
        free(finding->text);
        free(finding->remedy);
        free(finding->range);
        free(finding->site);
        free(finding->source);
        free(finding->next_site);
        free(finding->function);
        strings_free(&finding->whatif);
    }
    vec_free(&findings->list);
    free(findings->summary);
    free(findings->afterwards);
    free(findings->start_up);
    *findings = (struct findings){0};
}

char *analysis_site(struct analysis *analysis, int64_t stack, char **source)
{
    struct phrase site = phrase_stack_site(analysis->trace, stack);
    struct buffer line = {0};
    if (*site.text && site_source_line(&line, analysis->trace, site_of_stack(analysis->trace, stack)))
        *source = buffer_take(&line);
    return *site.text ? xstrdup(site.text) : NULL;
}

char *analysis_range(struct analysis *analysis, const struct event *place)
{
    struct event range;
    bool borrowed;
    return ranges_innermost(analysis->explainer->ranges, place, &range, &borrowed)
               ? xstrdup(trace_name(analysis->trace, range.name))
               : NULL;
}

int64_t analysis_least_ns(const struct analysis *analysis)
{
    int64_t whole_ns = analysis->loop ? analysis->steady_ns : analysis->span_ns;
    return analysis->gpus ? CLAMP(whole_ns / 100, NEVER_LISTED_NS, ALWAYS_LISTED_NS) : ALWAYS_LISTED_NS;
}

int64_t analysis_divisor(const struct analysis *analysis, int64_t cases)
{
    int64_t steps = analysis->steps;
    if (steps < 2 || cases < MAX(steps - steps / 10 - 1, LOOP_MIN_TURNS))
        return 1;
    return llabs(cases - steps) == 1 ? cases : steps; /* one may lie on the edge */
}

const char *analysis_average_step(const struct analysis *analysis)
{
    if (analysis->loops.count < 2)
        return "an average step";
    return trace_process(analysis->trace, analysis->loop->process)->rank == UNKNOWN
               ? "an average step of an average process"
               : "an average step of an average rank";
}

struct finding *analysis_add(struct analysis *analysis, enum cause cause, const char *subject,
                             const struct event *call)
{
    struct trace *trace = analysis->trace;
    struct finding finding = {.row = &CAUSES[cause],
                              .cause = CAUSES[cause].name,
                              .title = cause_title(cause, subject),
                              .remedy = cause_remedy(cause, trace, analysis->framework),
                              .rank = UNKNOWN,
                              .saved_ns = UNKNOWN,
                              .mean_saved_ns = UNKNOWN,
                              .added_ns = UNKNOWN,
                              .gpu_lost_ns = UNKNOWN,
                              .error = CAUSES[cause].rank == RANK_ERROR};
    if (call) {
        finding.example = call->id;
        finding.site = analysis_site(analysis, trace_call_detail(trace, call)->stack, &finding.source);
        finding.range = analysis_range(analysis, call);
    }
    vec_push(&analysis->findings->list, finding);
    return vec_last(&analysis->findings->list);
}

/* Where the profiler changed the program's timing, only errors are looked for. */
static bool run_finders(struct analysis *analysis)
{
    bool distorted = trace_has_notice(analysis->trace, NOTICE_DISTORTED, 0);
    for (const struct cause_row *row = CAUSES; row < CAUSES + CAUSE_COUNT; row++) {
        const struct cause_row *first = CAUSES;
        while (first->find != row->find)
            first++;
        if (first == row && (!distorted || row->rank == RANK_ERROR) && !row->find(analysis))
            return false;
    }
    return true;
}

bool findings_within(struct explainer *explainer, const struct findings_scope *scope,
                     const struct progress *progress, struct findings *out)
{
    struct trace *trace = explainer->trace;
    struct analysis analysis = {.explainer = explainer,
                                .trace = trace,
                                .progress = progress,
                                .findings = out,
                                .framework = framework_of(trace),
                                .chosen_ranges = ranges_open(trace),
                                .stacks = {.trace = trace},
                                .losses = {.analysis = &analysis}};
    findings_free(out);
    gpus_open(&analysis.devices, trace, false);
    bool done = part_choose(&analysis, scope) && run_finders(&analysis);
    losses_finish(&analysis.losses, done ? analysis_least_ns(&analysis) : INT64_MAX);
    done = done && savings_rank(&analysis);
    vec_each (finding, &out->list)
        if (finding->whatif.count)
            strings_extend(&finding->whatif, &analysis.scope_options);
    if (done)
        summary_write(&analysis);
    else
        findings_free(out);
    steps_free(&analysis.loops);
    gpus_close(&analysis.devices);
    map_free(&analysis.shared_devices);
    map_free(&analysis.sharing_unseen);
    ranges_close(analysis.chosen_ranges);
    likely_stacks_free(&analysis.stacks);
    strings_free(&analysis.scope_options);
    free(analysis.range_names);
    free(analysis.steady);
    free(analysis.unpredicted);
    return done;
}

bool findings_of(struct explainer *explainer, const struct progress *progress, struct findings *out)
{
    return findings_within(explainer, &(struct findings_scope){.from_ns = UNKNOWN, .to_ns = UNKNOWN},
                           progress, out);
}
