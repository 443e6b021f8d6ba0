/* Findings for calls that failed or never returned. Their words are the example's own caption. */
#include "base/text.h"
#include "explain/captions/caption.h"
#include "explain/captions/phrases.h"
#include "explain/findings/analysis.h"
#include "explain/rules/results.h"

struct failures {
    struct analysis *analysis;
    struct map findings; /* by the call's name and its result: a place in the list, counting from 1 */
};

static struct finding *add_error(struct analysis *analysis, enum cause cause, struct phrase subject,
                                 const struct event *call)
{
    static const char *const LABELS[CLAIM_COUNT] = {"", "CUDA says: ", "Likely: "};
    struct finding *finding = analysis_add(analysis, cause, subject.text, call);
    struct caption caption = {0};
    struct buffer text = {0};
    caption_of(analysis->explainer, call, &caption);
    vec_each (line, &caption.lines)
        buffer_printf(&text, "%s%s%s", text.size ? " " : "", LABELS[line->claim], line->text);
    caption_free(&caption);
    finding->text = buffer_take(&text);
    return finding;
}

static void see_failure(void *context, const struct event *call)
{
    struct failures *failures = context;
    struct analysis *analysis = failures->analysis;
    const char *name = trace_name(analysis->trace, call->name);
    int64_t code = trace_call_detail(analysis->trace, call)->result;
    bool sticky = result_is_sticky(code);
    if (result_is_harmless(analysis->trace, call) || (!sticky && text_ends_with(name, "LastError")))
        return;
    /* Every call after a fault repeats it, so a process has one finding for them all. */
    int64_t *place = map_slot(&failures->findings,
                              sticky ? -explainer_process(analysis->explainer, call) : call->name, code);
    if (!*place) {
        bool launch = order_class(analysis->explainer->order, call) == API_LAUNCH;
        add_error(analysis,
                  sticky   ? CAUSE_GPU_FAULT
                  : launch ? CAUSE_FAILED_LAUNCH
                           : CAUSE_FAILED_CALL,
                  sticky ? phrase_format("%s, which %s reported", result_name(code).text, name)
                         : phrase_format("%s failed with %s", name, result_name(code).text),
                  call);
        *place = (int64_t)analysis->findings->list.count;
    }
    analysis->findings->list.items[*place - 1].count++;
}

static void see_last_call(void *context, const struct event *call)
{
    struct analysis *analysis = context;
    if (!call->unfinished)
        return;
    struct phrase subject =
        phrase_format("%s %s", trace_name(analysis->trace, call->name),
                      trace_is_live(analysis->trace) ? "has not returned yet" : "never returned");
    struct finding *finding = add_error(analysis, CAUSE_UNFINISHED_CALL, subject, call);
    finding->count = 1;
    finding->lost_ns = event_duration_ns(call);
}

bool find_errors(struct analysis *analysis)
{
    int64_t end_ns = trace_extent(analysis->trace, 0).end_ns;
    struct filter at_end = {
        .categories = CATEGORIES_CALL, .by_time = true, .from_ns = end_ns - 1, .to_ns = end_ns + 1};
    /* An error matters wherever it is, so these are not left to a sample. */
    struct filter failed = {.categories = CATEGORY_BIT(CATEGORY_CALL_FAILED),
                            .by_time = true,
                            .from_ns = MAX(analysis->scope.from_ns, -TIME_LIMIT_NS),
                            .to_ns =
                                analysis->scope.to_ns == UNKNOWN ? TIME_LIMIT_NS : analysis->scope.to_ns};
    struct failures failures = {.analysis = analysis};
    bool done = analysis_each(analysis, &at_end, see_last_call, analysis) &&
                analysis_each(analysis, &failed, see_failure, &failures);
    map_free(&failures.findings);
    return done;
}
