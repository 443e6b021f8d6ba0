#include "explain/findings/losses.h"

#include "base/pattern.h"
#include "explain/calls/site.h"
#include "explain/captions/caption.h"
#include "explain/captions/phrases.h"
#include "explain/findings/analysis.h"

#include <string.h>

enum {
    SITES_SHOWN = 3
};

/* The first name seen that differs from this one only in its last number, as "step 1" and "step 2" do. */
static int64_t family_of(struct losses *losses, int32_t name)
{
    int64_t *family = map_slot(&losses->families, name, 0);
    if (name && !*family) {
        const char *text = trace_name(losses->analysis->trace, name);
        size_t length = pattern_stem_length(text);
        int64_t *first = text[length] ? bytemap_slot(&losses->stems, text, length) : family;
        *family = *first = *first ? *first : name;
    }
    return *family;
}

static struct group *group_for(struct losses *losses, const struct loss *loss)
{
    struct event range = {0};
    bool borrowed;
    if (loss->place)
        ranges_innermost(losses->analysis->explainer->ranges, loss->place, &range, &borrowed);
    int32_t subject = loss->subject && strstr(CAUSES[loss->cause].title, "%s") ? loss->subject : 0;
    struct group *group = vec_at_slot(
        &losses->groups,
        map_slot(&losses->places, (int64_t)loss->cause << 32 | subject, family_of(losses, range.name)),
        (struct group){loss->cause, subject, range.name, .ranges = 1});
    group->numbered |= group->range != range.name;
    return group;
}

static void absorb(struct group *group, const struct group *part)
{
    group->count += part->count;
    group->calls += part->calls;
    losses_accumulate(&group->lost_ns, part->lost_ns);
    losses_accumulate(&group->bytes, part->bytes);
    losses_accumulate(&group->inferred_ns, part->inferred_ns);
    losses_accumulate(&group->idle_ns, part->idle_ns);
    if (!group->example || part->example_ns > group->example_ns) {
        group->example = part->example;
        group->example_ns = part->example_ns;
    }
}

size_t losses_add(struct losses *losses, const struct loss *loss)
{
    struct group *group = group_for(losses, loss);
    int64_t index = group - losses->groups.items;
    absorb(group, &(struct group){.count = 1,
                                  .calls = loss->calls,
                                  .lost_ns = loss->lost_ns,
                                  .bytes = loss->bytes,
                                  .inferred_ns = loss->inferred ? loss->lost_ns : 0,
                                  .example = loss->example || !loss->place ? loss->example : loss->place->id,
                                  .example_ns = loss->lost_ns});
    if (loss->place && loss->place->detail && CAUSES[loss->cause].example != EXAMPLE_ENDS_GAP) {
        int64_t stack = trace_call_detail(losses->analysis->trace, loss->place)->stack;
        if (stack != UNKNOWN)
            losses_accumulate(&vec_at_slot(&group->stacks, map_slot(&losses->stacks, index, stack),
                                           (struct stack_loss){.call = *loss->place})
                                   ->lost_ns,
                              loss->lost_ns);
    }
    return (size_t)index;
}

static bool is_worth_showing(const struct group *group, int64_t least_ns)
{
    return group->lost_ns >= least_ns && group->count >= CAUSES[group->cause].least_count;
}

static void fold_small_groups(struct losses *losses, int64_t least_ns)
{
    vec_sort_by(&losses->groups, RISING(cause), RISING(subject), FALLING(lost_ns), RISING(example));
    struct group *rest = NULL;
    int shown = 0;
    vec_each (group, &losses->groups) {
        if (group > losses->groups.items &&
            (group->cause != group[-1].cause || group->subject != group[-1].subject)) {
            rest = NULL;
            shown = 0;
        }
        if (shown < RANGES_PER_CAUSE && is_worth_showing(group, least_ns)) {
            shown++;
        } else if (!rest) {
            rest = group;
        } else {
            absorb(rest, group);
            vec_each (stack, &group->stacks)
                vec_push(&rest->stacks, *stack);
            rest->ranges++;
            group->ranges = 0;
        }
    }
}

struct site_total {
    struct phrase site;
    int64_t lost_ns, first_call;
};

typedef VEC(struct site_total) site_list;

/* Stacks that differ only outside the user's line count as one site. */
static site_list sites_of(struct trace *trace, const struct group *group)
{
    site_list sites = {0};
    vec_reserve(&sites, group->stacks.count + 1);
    struct bytemap places = {0};
    vec_each (stack, &group->stacks) {
        struct site_total total = {phrase_site(trace, &stack->call), .first_call = stack->call.id};
        if (!*total.site.text)
            continue;
        struct buffer key = {0};
        site_describe(&key, site_of_stack(trace, trace_call_detail(trace, &stack->call)->stack), SITE_FULL);
        losses_accumulate(&vec_at_slot(&sites, bytemap_slot(&places, key.data, key.size), total)->lost_ns,
                          stack->lost_ns);
        buffer_free(&key);
    }
    bytemap_free(&places);
    vec_sort_by(&sites, FALLING(lost_ns), RISING(first_call));
    return sites;
}

static void describe_totals(struct buffer *text, const struct group *group)
{
    const struct cause_row *words = &CAUSES[group->cause];
    buffer_printf(text, "%s %s%s", units_count(group->count).text, words->unit, units_plural(group->count));
    if (group->calls)
        buffer_printf(text, " of %s calls%s", units_count(group->calls).text,
                      group->count > 1 ? " in all" : "");
    if (group->ranges > 1)
        buffer_printf(text, ", spread over %s ranges,", units_count(group->ranges).text);
    buffer_printf(text, " %s %s", words->measure, units_duration(group->lost_ns).text);
    if (group->bytes)
        buffer_printf(text, ", moving %s", units_bytes(group->bytes).text);
    buffer_puts(text, ".");
    if (group->idle_ns)
        buffer_printf(text, " That left the GPU idle for %s.",
                      units_duration(MIN(group->idle_ns, group->lost_ns)).text);
}

static void describe_example(struct buffer *text, struct explainer *explainer, const struct group *group)
{
    struct trace *trace = explainer_trace(explainer);
    struct event example, around;
    if (group->count > 1)
        buffer_printf(text, " The worst of them cost %s.", units_duration(group->example_ns).text);
    if (!events_get(trace, group->example, &example) || !event_is(&example, CATEGORIES_CALL))
        return;
    if (CAUSES[group->cause].example == EXAMPLE_ENDS_GAP) {
        buffer_printf(text, " The example is the %s that ended %s gap.", trace_name(trace, example.name),
                      group->count > 1 ? "that" : "the");
        /* Not the finding's site: the time went on whatever ran before this line. */
        struct phrase site = phrase_site(trace, &example);
        if (*site.text)
            buffer_printf(text, " It was called from %s.", site.text);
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
                           const site_list *sites)
{
    if (!sites->count)
        return;
    const struct site_total *first = &sites->items[0];
    struct event example;
    if (events_get(trace, group->example, &example) && event_is(&example, CATEGORIES_CALL)) {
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
        buffer_printf(text, " Of the total, %s came from %s.", units_duration(first->lost_ns).text,
                      first->site.text);
    for (size_t i = 1; i < sites->count && i < SITES_SHOWN && sites->items[i].lost_ns >= group->lost_ns / 100;
         i++)
        buffer_printf(text, " Also from %s (%s).", sites->items[i].site.text,
                      units_duration(sites->items[i].lost_ns).text);
    if (group->lost_ns - placed_ns > group->lost_ns / 10)
        buffer_printf(text, " No line is known for %s.", units_duration(group->lost_ns - placed_ns).text);
}

static char *range_of(struct trace *trace, const struct group *group)
{
    const char *name = trace_name(trace, group->range);
    if (!group->range || group->ranges > 1)
        return NULL;
    return group->numbered ? pattern_of_stem(name) : xstrdup(name);
}

static void add_finding(struct analysis *analysis, const struct group *group)
{
    struct trace *trace = analysis->trace;
    site_list sites = sites_of(trace, group);
    struct buffer text = {0};
    describe_totals(&text, group);
    describe_example(&text, analysis->explainer, group);
    describe_sites(&text, trace, group, &sites);
    struct finding *finding =
        analysis_add(analysis, group->cause, phrase_name(trace, group->subject).text, NULL);
    finding->text = buffer_take(&text);
    finding->range = range_of(trace, group);
    finding->site = sites.count ? xstrdup(sites.items[0].site.text) : NULL;
    finding->count = group->count;
    finding->lost_ns = group->lost_ns;
    finding->example = group->example;
    finding->inferred = group->inferred_ns > group->lost_ns / 2;
    vec_free(&sites);
}

void losses_finish(struct losses *losses, int64_t least_ns)
{
    fold_small_groups(losses, least_ns);
    vec_each (group, &losses->groups) {
        if (group->ranges && is_worth_showing(group, least_ns))
            add_finding(losses->analysis, group);
        vec_free(&group->stacks);
    }
    vec_free(&losses->groups);
    map_free(&losses->places);
    map_free(&losses->families);
    map_free(&losses->stacks);
    bytemap_free(&losses->stems);
}
