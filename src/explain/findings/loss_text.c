/* Words a group of losses as a finding. */
#include "base/pattern.h"
#include "explain/calls/no_work.h"
#include "explain/calls/site.h"
#include "explain/captions/caption.h"
#include "explain/captions/phrases.h"
#include "explain/findings/analysis.h"

#include <string.h>

enum {
    SITES_SHOWN = 3
};

struct site_total {
    struct phrase site;
    int64_t stack, lost_ns, first_call, count, inferred_count;
};

typedef VEC(struct site_total) site_list;

/* Stacks that differ only outside the user's line count as one site. */
static site_list sites_of(struct trace *trace, const struct group *group)
{
    site_list sites = {0};
    vec_reserve(&sites, group->stacks.count + 1);
    struct bytemap places = {0};
    vec_each (stack, &group->stacks) {
        struct site_total total = {phrase_stack_site(trace, stack->stack), stack->stack,
                                   .first_call = stack->first_call};
        if (!*total.site.text)
            continue;
        struct buffer key = {0};
        site_describe(&key, site_of_stack(trace, stack->stack), SITE_FULL);
        struct site_total *site = vec_at_slot(&sites, bytemap_slot(&places, key.data, key.size), total);
        losses_accumulate(&site->lost_ns, stack->lost_ns);
        site->count += stack->count;
        site->inferred_count += stack->inferred_count;
        buffer_free(&key);
    }
    bytemap_free(&places);
    vec_sort_by(&sites, FALLING(lost_ns), RISING(first_call));
    return sites;
}

static int64_t divisor_of(const struct analysis *analysis, const struct group *group)
{
    return group->phase == PHASE_STEADY ? analysis_divisor(analysis, group->count) : 1;
}

static void describe_totals(struct buffer *text, const struct analysis *analysis, const struct group *group)
{
    const struct cause_row *words = &CAUSES[group->cause];
    int64_t steps = group->phase == PHASE_STEADY ? analysis->steps : 0, each = divisor_of(analysis, group);
    int64_t count = (group->count + each / 2) / each;
    if (each > 1)
        buffer_printf(text, "In %s, ", analysis_average_step(analysis));
    else if (steps > 1)
        buffer_printf(text, "In %s steps%s, ", units_count(steps).text,
                      analysis->loops.count > 1 ? " of all processes" : "");
    buffer_printf(text, "%s %s%s", units_count(count).text, words->unit, units_plural(count));
    if (group->calls)
        buffer_printf(text, " of %s calls%s", units_count(group->calls / each).text,
                      count > 1 ? " in all" : "");
    if (group->parts > 1)
        buffer_printf(text, ", spread over %s places,", units_count(group->parts).text);
    buffer_printf(text, " %s %s", words->measure, units_duration(group->lost_ns / each).text);
    if (words->example == EXAMPLE_ENDS_GAP && analysis->loop && analysis->gpus > analysis->loops.count &&
        count > 1)
        buffer_puts(text, ", summed over the GPUs");
    if (group->bytes)
        buffer_printf(text, ", moving %s", units_bytes(group->bytes / each).text);
    buffer_puts(text, ".");
    if (group->idle_ns)
        buffer_printf(text, " That left the GPU idle for %s.",
                      units_duration(MIN(group->idle_ns, group->lost_ns) / each).text);
    if (group->count > 1 && each == 1)
        buffer_printf(text, " The worst of them cost %s.", units_duration(group->example_ns).text);
}

static void describe_example(struct buffer *text, struct explainer *explainer, const struct group *group)
{
    struct trace *trace = explainer_trace(explainer);
    struct event example, around;
    if (!events_get(trace, group->example, &example) || !event_is(&example, CATEGORIES_CALL))
        return;
    if (CAUSES[group->cause].example == EXAMPLE_ENDS_GAP) {
        struct work work = work_of(trace, &example);
        if (work.count && group->cause != CAUSE_LAUNCH_BOUND)
            buffer_printf(text, " The example ends with %s.", phrase_name(trace, work.first.name).text);
        return;
    }
    struct caption caption = {0};
    caption_of(explainer, &example, &caption);
    if (*caption.verdict && CAUSES[group->cause].example == EXAMPLE_QUOTED)
        buffer_printf(text, " Example: %s, %s.", caption.headline, caption.verdict);
    caption_free(&caption);
    if (ranges_operator(explainer->ranges, &example, &around))
        buffer_printf(text, " The example is inside operator %s.", phrase_name(trace, around.name).text);
}

/* A finding's site is its costliest known line, which may stand for little of it and not for its example. */
static void describe_sites(struct buffer *text, struct trace *trace, const struct group *group,
                           const site_list *sites, int64_t each)
{
    if (!sites->count)
        return;
    const struct site_total *first = &sites->items[0];
    struct event example;
    if (first->inferred_count)
        buffer_printf(text, " Only %s of the %s calls have a stack; the rest are placed by those.",
                      units_count(first->count - first->inferred_count).text, units_count(first->count).text);
    else if (events_get(trace, group->example, &example) && event_is(&example, CATEGORIES_CALL)) {
        struct phrase site = phrase_site(trace, &example);
        if (!*site.text)
            buffer_puts(text, " The example's own line is unknown.");
        else if (strcmp(site.text, first->site.text) != 0)
            buffer_printf(text, " The example was called from %s.", site.text);
    }
    int64_t placed_ns = 0;
    vec_each (site, sites)
        losses_accumulate(&placed_ns, site->lost_ns);
    if (first->lost_ns < group->lost_ns / 2)
        buffer_printf(text, " Of the total, %s came from %s.", units_duration(first->lost_ns / each).text,
                      first->site.text);
    for (size_t i = 1; i < sites->count && i < SITES_SHOWN && sites->items[i].lost_ns >= group->lost_ns / 100;
         i++)
        buffer_printf(text, " Also from %s (%s).", sites->items[i].site.text,
                      units_duration(sites->items[i].lost_ns / each).text);
    if (group->lost_ns - placed_ns > group->lost_ns / 10)
        buffer_printf(text, " No line is known for %s.",
                      units_duration((group->lost_ns - placed_ns) / each).text);
}

static char *range_of(struct trace *trace, const struct group *group)
{
    const char *name = trace_name(trace, group->range);
    if (!group->range || group->spread)
        return NULL;
    return group->numbered ? pattern_of_stem(name) : xstrdup(name);
}

static void set_replay(const struct losses *losses, const struct group *group, struct finding *finding)
{
    vec_each (target, &group->targets)
        if (*target && group->targets.count <= MOST_WAITS_JOINED)
            cause_replay(finding->row, losses->targets.items[*target - 1], &finding->whatif);
}

void loss_add_finding(struct losses *losses, const struct group *group)
{
    struct analysis *analysis = losses->analysis;
    struct trace *trace = analysis->trace;
    site_list sites = sites_of(trace, group);
    struct finding *finding =
        analysis_add(analysis, group->cause, phrase_name(trace, group->subject).text, NULL);
    /* The time of a gap went on whatever ran before the call that ended it, so that is not its site. */
    bool is_gap = finding->row->target == TARGET_GAP;
    struct buffer text = {0};
    describe_totals(&text, analysis, group);
    describe_example(&text, analysis->explainer, group);
    if (!is_gap)
        describe_sites(&text, trace, group, &sites, divisor_of(analysis, group));
    if (sites.count && (!is_gap || sites.items->lost_ns > group->lost_ns / 2)) {
        *(is_gap ? &finding->next_site : &finding->site) =
            analysis_site(analysis, sites.items->stack, &finding->source);
        finding->site_inferred = sites.items->inferred_count > sites.items->count / 2;
    }
    finding->text = buffer_take(&text);
    finding->range = range_of(trace, group);
    finding->count = group->count;
    finding->lost_ns = group->lost_ns;
    finding->step_lost_ns =
        divisor_of(analysis, group) > 1 ? group->lost_ns / divisor_of(analysis, group) : 0;
    finding->gpu_lost_ns = group->overlapped ? MIN(group->idle_ns, group->lost_ns) : UNKNOWN;
    finding->example = group->example;
    finding->worst_ns = group->example_ns;
    finding->inferred = group->inferred_ns > group->lost_ns / 2;
    finding->start_up = group->phase == PHASE_START_UP;
    set_replay(losses, group, finding);
    vec_free(&sites);
}
