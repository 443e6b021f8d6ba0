#include "explain/calls/first_use.h"

#include "base/text.h"
#include "db/events.h"
#include "explain/explainer_state.h"
#include "explain/thresholds.h"

#include <string.h>

static bool is_first_of_its_name(struct explainer *explainer, const struct event *event)
{
    if (!explainer->no_names)
        explainer->no_names = xcalloc((size_t)trace_name_count(explainer->trace) + 1, sizeof(bool));
    struct filter same = {.categories = CATEGORY_BIT(event->category),
                          .process = explainer_process(explainer, event),
                          .names = explainer->no_names};
    struct event earlier;
    explainer->no_names[event->name] = true;
    bool found = events_previous(explainer->trace, &same, event->start_ns, event->id, &earlier);
    explainer->no_names[event->name] = false;
    return !found;
}

static const char CONTEXT_MAKERS[] = "Init InitDevice SetDevice *CtxCreate *PrimaryCtxRetain";

/* The runtime makes a context in the first call that needs one. The driver's calls never do so unasked. */
static bool can_make_context(const char *name)
{
    return api_matches(name, CONTEXT_MAKERS) || text_starts_with(name, "cuda") ||
           text_starts_with(name, "hip");
}

static bool makes_context(struct explainer *explainer, const struct event *call)
{
    struct trace *trace = explainer->trace;
    const char *name = trace_name(trace, call->name);
    if (api_matches(name, CONTEXT_MAKERS))
        return true;
    struct filter needs_context = {.categories = CATEGORIES_OP |
                                                 CATEGORY_SPAN(CATEGORY_CALL_LAUNCH, CATEGORY_CALL_MEMORY),
                                   .process = explainer_process(explainer, call)};
    struct filter slow = {
        .categories = CATEGORIES_CALL, .process = needs_context.process, .min_duration_ns = SLOW_CONTEXT_NS};
    struct event earlier;
    return can_make_context(name) && !trace_has_notice(trace, NOTICE_PARTIAL, needs_context.process) &&
           !events_previous(trace, &needs_context, call->start_ns, call->id, &earlier) &&
           !(events_previous(trace, &slow, call->start_ns, call->id, &earlier) &&
             can_make_context(trace_name(trace, earlier.name)));
}

/* Pinning takes time by the page, which is no start-up unless there are few. */
static bool is_allocation(struct explainer *explainer, const struct event *call)
{
    enum api_class class = order_class(explainer->order, call);
    int64_t bytes = trace_call_detail(explainer->trace, call)->bytes;
    return class == API_ALLOC || class == API_ALLOC_ASYNC ||
           (class == API_ALLOC_HOST && bytes != UNKNOWN && bytes <= SMALL_PINNING_BYTES);
}

/* A library's own copy of the runtime loads its code in its first call: cuBLAS's is cudaFree(0), and cuDNN's
 * makes a stream. */
static bool may_start_library(struct explainer *explainer, const struct event *call)
{
    int64_t pointer = trace_call_detail(explainer->trace, call)->destination;
    const char *name = trace_name(explainer->trace, call->name);
    bool is_slow = event_duration_ns(call) >= SLOW_LIBRARY_NS;
    if (strcmp(name, "cudaFree") == 0)
        return pointer == 0 || (pointer == UNKNOWN && is_slow);
    return is_slow && strcmp(name, "cudaStreamCreateWithFlags") == 0;
}

enum first_use first_use_of(struct explainer *explainer, const struct event *call, const struct work *work,
                            bool loaded_code)
{
    int64_t duration_ns = event_duration_ns(call);
    if (duration_ns >= SLOW_CONTEXT_NS && call->category != CATEGORY_CALL_SYNC &&
        makes_context(explainer, call))
        return FIRST_USE_CONTEXT;
    if (duration_ns >= SLOW_CONTEXT_NS && may_start_library(explainer, call))
        return FIRST_USE_LIBRARY;
    if (loaded_code)
        return duration_ns >= SLOW_CALL_NS ? FIRST_USE_CODE : FIRST_USE_NONE;
    /* In a recording begun in mid-run, the first of anything is seldom the program's first. */
    bool mid_run = trace_has_notice(explainer->trace, NOTICE_PARTIAL, explainer_process(explainer, call));
    if (duration_ns >= SLOW_ALLOCATION_NS && !mid_run && is_allocation(explainer, call) &&
        is_first_of_its_name(explainer, call))
        return FIRST_USE_ALLOCATOR;
    /* Where loading has records, this kernel was loaded already. The driver may yet make room for it. */
    int64_t least_ns =
        explainer->categories & CATEGORY_BIT(CATEGORY_LOADING) ? SLOW_CALL_NS : SLOW_FIRST_LAUNCH_NS;
    if (duration_ns >= (mid_run ? SLOW_CONTEXT_NS : least_ns) && work->count == 1 && !work->untimed &&
        work->first.category == CATEGORY_KERNEL && is_first_of_its_name(explainer, &work->first))
        return FIRST_USE_KERNEL;
    return FIRST_USE_NONE;
}
