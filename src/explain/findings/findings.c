#include "explain/captions/phrases.h"
#include "explain/findings/analysis.h"

#include <string.h>

enum {
    EVENTS_A_REPORT = 8192
};

bool analysis_advance(struct analysis *analysis)
{
    if (analysis->events_read++ % EVENTS_A_REPORT)
        return true;
    int64_t total = trace_extent(analysis->trace, 0).count;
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
        strings_free(&finding->whatif);
    }
    vec_free(&findings->list);
    free(findings->summary);
    free(findings->afterwards);
    free(findings->start_up);
    strings_free(&findings->scope);
    *findings = (struct findings){0};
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
                              .gpu_lost_ns = UNKNOWN,
                              .error = CAUSES[cause].rank == RANK_ERROR};
    if (call) {
        struct event range;
        bool borrowed;
        struct phrase site = phrase_site(trace, call);
        finding.example = call->id;
        finding.site = *site.text ? xstrdup(site.text) : NULL;
        if (ranges_innermost(analysis->explainer->ranges, call, &range, &borrowed))
            finding.range = xstrdup(trace_name(trace, range.name));
    }
    vec_push(&analysis->findings->list, finding);
    return vec_last(&analysis->findings->list);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->row->rank != b->row->rank)
        return COMPARE(b->row->rank, a->row->rank);
    if (a->lost_ns != b->lost_ns)
        return COMPARE(b->lost_ns, a->lost_ns);
    return a->example != b->example ? COMPARE(a->example, b->example) : strcmp(a->cause, b->cause);
}

/* Returns whether there are any. */
static bool describe_blind_spots(struct buffer *text, const struct analysis *analysis)
{
    static const struct {
        enum notice_kind kind;
        const char *consequence;
    } BLIND_SPOTS[] = {
        {NOTICE_GPU_NOT_TRACED, "Without records of the GPU's work, waits and idle time are unknown."},
        {NOTICE_API_NOT_TRACED, "Calls were not traced, so what the host did is unknown."},
        {NOTICE_CLOCK_SKEW,
         "The host and GPU clocks disagree, so waits and the causes of idle time are unknown."},
        {NOTICE_DROPPED, "Records were lost, so idle time is unknown and some waits may be missed."},
        {NOTICE_UNTIMED, "Some work has no times, and is left out."},
        {NOTICE_INCOMPLETE, "The trace is incomplete."},
    };
    size_t size = text->size;
    for (size_t i = 0; i < COUNT_OF(BLIND_SPOTS); i++)
        if (trace_has_notice(analysis->trace, BLIND_SPOTS[i].kind, 0))
            buffer_printf(text, " %s", BLIND_SPOTS[i].consequence);
    if (analysis->unseen_ns > analysis->span_ns / 100)
        buffer_printf(text,
                      " It may have been busier: %s without work lies where the trace may lack records.",
                      units_duration(analysis->unseen_ns).text);
    int64_t idle_ns = analysis->span_ns - analysis->busy_ns + analysis->lead_in_ns;
    if (analysis->unexplained_ns > analysis->span_ns / 100)
        buffer_printf(
            text, " Of the %s without GPU work%s, %s is explained, and %s is not.",
            units_duration(idle_ns).text, analysis->lead_in_ns ? " (counted from the first launch)" : "",
            phrase_share(MAX(idle_ns - analysis->unexplained_ns - analysis->unseen_ns, 0), idle_ns).text,
            units_duration(analysis->unexplained_ns + analysis->unseen_ns).text);
    return text->size > size || !analysis->gpus;
}

static void describe_cleanness(struct buffer *text, const struct findings *findings, int64_t span_ns,
                               int64_t idle_ns)
{
    int64_t warm_up_ns = 0, other_ns = 0;
    vec_each (finding, &findings->list) {
        if (finding->error)
            return;
        int64_t *total_ns =
            finding->row->warm_up || finding->row->rank == RANK_UNAVOIDABLE ? &warm_up_ns : &other_ns;
        losses_accumulate(total_ns, finding->lost_ns);
    }
    if (other_ns <= span_ns / 100)
        buffer_printf(text, " The trace is clean: %swhat was found cost under 1%% of that time.",
                      warm_up_ns ? "apart from start-up, loading and the profiler, " : "");
    else if (other_ns > 2 * idle_ns)
        buffer_printf(
            text,
            " That leaves %s idle, so most of the findings' time was lost while the GPU was at work, "
            "or outside that span.",
            units_duration(idle_ns).text);
}

static bool is_out_of_order(const struct findings *findings)
{
    for (size_t i = 1; i < findings->list.count; i++) {
        const struct finding *finding = &findings->list.items[i], *before = finding - 1;
        if (finding->row->rank == RANK_UNAVOIDABLE && !before->error && finding->lost_ns > before->lost_ns)
            return true;
    }
    return false;
}

static char *summarise(const struct analysis *analysis, const struct findings *findings, int64_t span_ns)
{
    struct buffer text = {0};
    bool lacks_work = trace_has_notice(analysis->trace, NOTICE_DROPPED, 0) &&
                      analysis->busy_ns >= analysis->span_ns / 100 &&
                      analysis->busy_ns <= analysis->span_ns / 100 * 99;
    struct phrase busy = phrase_format("%s%s", lacks_work ? "at least " : "",
                                       phrase_share(analysis->busy_ns, analysis->span_ns).text);
    if (trace_has_notice(analysis->trace, NOTICE_DISTORTED, 0))
        buffer_puts(&text, "The profiler serialised or replayed kernels, so the times here are not those of "
                           "a normal run, and were not searched for losses.");
    else if (!analysis->gpus)
        buffer_puts(&text, "The trace holds no timed GPU work.");
    else if (analysis->gpus == 1)
        buffer_printf(&text, "The GPU was busy for %s of the %s from its first work to its last.", busy.text,
                      units_duration(span_ns).text);
    else
        buffer_printf(
            &text,
            "GPU work spans %s. Each process kept each of its GPUs busy for %s of the time on average.",
            units_duration(span_ns).text, busy.text);
    bool blind = describe_blind_spots(&text, analysis);
    bool clean = !blind && analysis->busy_ns >= analysis->span_ns / 100 * CLEAN_BUSY_PERCENT;
    if (!findings->list.count)
        buffer_puts(&text, clean ? " The trace is clean: nothing was found."
                                 : " Nothing was found in what it does show.");
    else if (clean)
        describe_cleanness(&text, findings, span_ns, analysis->span_ns - analysis->busy_ns);
    if (is_out_of_order(findings))
        buffer_puts(&text, " Start-up and the profiler's effects are listed last.");
    return buffer_take(&text);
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

bool findings_of(struct explainer *explainer, const struct progress *progress, struct findings *out)
{
    struct analysis analysis = {.explainer = explainer,
                                .trace = explainer->trace,
                                .progress = progress,
                                .findings = out,
                                .framework = framework_of(explainer->trace),
                                .from_ns = -TIME_LIMIT_NS,
                                .to_ns = TIME_LIMIT_NS,
                                .losses = {.analysis = &analysis}};
    struct extent extent = trace_gpu_extent(analysis.trace);
    int64_t span_ns = extent.end_ns - extent.start_ns;
    int64_t least_ns =
        extent.count ? CLAMP(span_ns / 100, NEVER_LISTED_NS, ALWAYS_LISTED_NS) : ALWAYS_LISTED_NS;
    findings_free(out);
    bool done = steps_find(analysis.trace, &(struct steps_request){0}, progress, &analysis.loops);
    analysis.loop = steps_main_loop(&analysis.loops);
    done = done && run_finders(&analysis);
    steps_free(&analysis.loops);
    losses_finish(&analysis.losses, done ? least_ns : INT64_MAX);
    if (!done) {
        findings_free(out);
        return false;
    }
    vec_sort(&out->list, compare_findings);
    out->summary = summarise(&analysis, out, span_ns);
    return true;
}
