#include "explain/calls/first_use.h"

#include "base/text.h"
#include "db/events.h"
#include "explain/explainer_state.h"
#include "explain/thresholds.h"

#include <string.h>

static bool is_first_of_its_kernel(struct explainer *explainer, const struct event *kernel)
{
    if (!explainer->no_names)
        explainer->no_names = xcalloc((size_t)trace_name_count(explainer->trace) + 1, sizeof(bool));
    struct filter same = {.categories = CATEGORY_BIT(CATEGORY_KERNEL),
                          .process = explainer_process(explainer, kernel),
                          .names = explainer->no_names};
    struct event earlier;
    explainer->no_names[kernel->name] = true;
    bool found = events_previous(explainer->trace, &same, kernel->start_ns, kernel->id, &earlier);
    explainer->no_names[kernel->name] = false;
    return !found;
}

static bool makes_context(struct explainer *explainer, const struct event *call)
{
    static const char *const MAKERS[] = {"Init", "InitDevice", "SetDevice", "CtxCreate", "PrimaryCtxRetain"};
    for (size_t i = 0; i < COUNT_OF(MAKERS); i++)
        if (text_ends_with(trace_name(explainer->trace, call->name), MAKERS[i]))
            return true;
    /* Otherwise the runtime makes it in the first call that needs one. */
    struct filter needs_context = {.categories = CATEGORIES_OP |
                                                 CATEGORY_SPAN(CATEGORY_CALL_LAUNCH, CATEGORY_CALL_MEMORY),
                                   .process = explainer_process(explainer, call)};
    struct filter slow = {
        .categories = CATEGORIES_CALL, .process = needs_context.process, .min_duration_ns = SLOW_CONTEXT_NS};
    struct event earlier;
    return !trace_has_notice(explainer->trace, NOTICE_PARTIAL, needs_context.process) &&
           !events_previous(explainer->trace, &needs_context, call->start_ns, call->id, &earlier) &&
           !events_previous(explainer->trace, &slow, call->start_ns, call->id, &earlier);
}

/* Libraries such as cuBLAS call cudaFree(0) to make their own copy of the runtime load their code. */
static bool may_free_nothing(struct explainer *explainer, const struct event *call)
{
    int64_t pointer = trace_call_detail(explainer->trace, call)->destination;
    return strcmp(trace_name(explainer->trace, call->name), "cudaFree") == 0 &&
           (pointer == 0 || (pointer == UNKNOWN && event_duration_ns(call) >= SLOW_LIBRARY_NS));
}

enum first_use first_use_of(struct explainer *explainer, const struct event *call, const struct work *work)
{
    int64_t duration_ns = event_duration_ns(call);
    if (duration_ns >= SLOW_CONTEXT_NS && call->category != CATEGORY_CALL_SYNC &&
        makes_context(explainer, call))
        return FIRST_USE_CONTEXT;
    if (duration_ns >= SLOW_CONTEXT_NS && may_free_nothing(explainer, call))
        return FIRST_USE_LIBRARY;
    /* In a recording begun in mid-run, a kernel's first launch is seldom the program's first. */
    bool mid_run = trace_has_notice(explainer->trace, NOTICE_PARTIAL, explainer_process(explainer, call));
    if (duration_ns >= (mid_run ? SLOW_CONTEXT_NS : SLOW_FIRST_LAUNCH_NS) && work->count == 1 &&
        !work->untimed && work->first.category == CATEGORY_KERNEL &&
        !(explainer->categories & CATEGORY_BIT(CATEGORY_LOADING)) && /* or a record would say so */
        is_first_of_its_kernel(explainer, &work->first))
        return FIRST_USE_KERNEL;
    return FIRST_USE_NONE;
}
