/* Findings for calls that failed or never returned. Their words are the example's own caption. */
#include "base/text.h"
#include "db/events.h"
#include "explain/captions/caption.h"
#include "explain/captions/phrases.h"
#include "explain/findings/analysis.h"
#include "explain/rules/results.h"

struct failure {
    struct event first;
    int64_t result, count;
};

typedef VEC(struct failure) failure_list;

/* Adds the fields that come from the call. */
static void add_finding(struct analysis *analysis, struct findings *findings, const struct event *call,
                        struct finding finding)
{
    static const char *const LABELS[CLAIM_COUNT] = {"", "CUDA says: ", "Likely: "};
    struct caption caption = {0};
    struct buffer text = {0};
    caption_of(analysis->explainer, call, &caption);
    vec_each (line, &caption.lines)
        buffer_printf(&text, "%s%s%s", text.size ? " " : "", LABELS[line->claim], line->text);
    caption_free(&caption);
    struct enclosing enclosing;
    struct phrase site = phrase_site(analysis->trace, trace_call_detail(analysis->trace, call)->stack);
    if (enclosing_range(analysis->explainer, call, &enclosing))
        finding.range = xstrdup(trace_name(analysis->trace, enclosing.range.name));
    finding.site = *site.text ? xstrdup(site.text) : NULL;
    finding.text = buffer_take(&text);
    finding.example = call->id;
    finding.error = true;
    findings_add(findings, &finding);
}

static void add_failure(struct analysis *analysis, struct findings *findings, const struct failure *failure)
{
    const char *call = trace_name(analysis->trace, failure->first.name);
    struct result_text error = result_name(failure->result);
    struct finding finding = {.count = failure->count};
    if (result_is_sticky(failure->result)) {
        finding.cause = "gpu_fault";
        finding.title = xasprintf("A kernel faulted with %s, which %s reported", error.text, call);
        finding.remedy = xstrdup("Run the program under compute-sanitizer for the faulting line, or with "
                                 "CUDA_LAUNCH_BLOCKING=1 so that the launch itself reports it.");
    } else {
        finding.cause = "failed_call";
        finding.title = xasprintf("%s failed with %s", call, error.text);
        finding.remedy = xstrdup(
            order_class(analysis->explainer->order, &failure->first) == API_LAUNCH
                ? "Mend the launch, and check cudaGetLastError after each one: a failed launch is silent."
                : "Check that the program tests this call's result, and expects the failure.");
    }
    add_finding(analysis, findings, &failure->first, finding);
}

static void count_failure(struct analysis *analysis, const struct event *call, failure_list *failures,
                          struct map *places)
{
    int64_t code = trace_call_detail(analysis->trace, call)->result;
    const struct result *result = result_find(code);
    bool sticky = result_is_sticky(code);
    if ((result && result->kind == RESULT_HARMLESS) ||
        (!sticky && text_ends_with(trace_name(analysis->trace, call->name), "LastError")))
        return;
    /* Every call after a fault repeats it, so a process has one finding for them all. */
    int64_t *place =
        map_slot(places, sticky ? -explainer_process(analysis->explainer, call) : call->name, code);
    if (!*place || !failures->items) {
        vec_push(failures, (struct failure){.first = *call, .result = code});
        *place = (int64_t)failures->count;
    }
    failures->items[*place - 1].count++;
}

static bool find_failures(struct analysis *analysis, struct findings *findings)
{
    struct cursor *cursor =
        events_open(analysis->trace, &(struct filter){.categories = CATEGORY_BIT(CATEGORY_CALL_FAILED)});
    failure_list failures = {0};
    struct map places = {0};
    bool going = true;
    for (struct event call; going && events_read(cursor, &call); going = analysis_advance(analysis))
        count_failure(analysis, &call, &failures, &places);
    events_close(cursor);
    vec_each (failure, &failures)
        add_failure(analysis, findings, failure);
    vec_free(&failures);
    map_free(&places);
    return going;
}

static void find_unfinished(struct analysis *analysis, struct findings *findings)
{
    int64_t end_ns = trace_extent(analysis->trace, 0).end_ns;
    struct filter at_end = {
        .categories = CATEGORIES_CALL, .by_time = true, .from_ns = end_ns - 1, .to_ns = end_ns + 1};
    struct cursor *cursor = events_open(analysis->trace, &at_end);
    for (struct event call; events_read(cursor, &call);)
        if (call.unfinished)
            add_finding(
                analysis, findings, &call,
                (struct finding){.cause = "unfinished_call",
                                 .title = xasprintf("%s %s", trace_name(analysis->trace, call.name),
                                                    trace_is_live(analysis->trace) ? "has not returned yet"
                                                                                   : "never returned"),
                                 .remedy = xstrdup(
                                     "If the program hung, start with the oldest work that never ended: look "
                                     "for an endless loop, or a barrier or peer that never arrives."),
                                 .count = 1,
                                 .lost_ns = event_duration_ns(&call)});
    events_close(cursor);
}

bool find_errors(struct analysis *analysis, struct findings *findings)
{
    find_unfinished(analysis, findings);
    return find_failures(analysis, findings);
}
