#include "explain/findings/losses.h"

#include "base/pattern.h"
#include "explain/calls/enclosing.h"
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
        const char *text = trace_name(explainer_trace(losses->explainer), name);
        size_t length = pattern_stem_length(text);
        int64_t *first = text[length] ? bytemap_slot(&losses->stems, text, length) : family;
        *family = *first = *first ? *first : name;
    }
    return *family;
}

static size_t group_for(struct losses *losses, const struct loss *loss)
{
    struct enclosing enclosing = {0};
    if (loss->place)
        enclosing_range(losses->explainer, loss->place, &enclosing);
    int32_t range = enclosing.range.name;
    int32_t subject = loss->subject && strstr(CAUSES[loss->cause].title, "%s") ? loss->subject : 0;
    int64_t *place =
        map_slot(&losses->places, (int64_t)loss->cause << 32 | subject, family_of(losses, range));
    if (!*place) {
        vec_push(&losses->groups, (struct group){.cause = loss->cause,
                                                 .subject = subject,
                                                 .range = range,
                                                 .ranges = 1,
                                                 .home = losses->groups.count});
        *place = (int64_t)losses->groups.count;
    }
    losses->groups.items[*place - 1].numbered |= losses->groups.items[*place - 1].range != range;
    return (size_t)*place - 1;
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
    size_t index = group_for(losses, loss);
    absorb(&losses->groups.items[index],
           &(struct group){.count = 1,
                           .calls = loss->calls,
                           .lost_ns = loss->lost_ns,
                           .bytes = loss->bytes,
                           .inferred_ns = loss->inferred ? loss->lost_ns : 0,
                           .example = loss->example || !loss->place ? loss->example : loss->place->id,
                           .example_ns = loss->lost_ns});
    if (loss->place && loss->place->detail && CAUSES[loss->cause].example != EXAMPLE_ENDS_GAP) {
        int64_t stack = trace_call_detail(explainer_trace(losses->explainer), loss->place)->stack;
        if (stack != UNKNOWN)
            losses_accumulate(map_slot(&losses->stacks, (int64_t)index, stack), loss->lost_ns);
    }
    return index;
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    if (a->cause != b->cause || a->subject != b->subject)
        return a->cause != b->cause ? COMPARE(a->cause, b->cause) : COMPARE(a->subject, b->subject);
    return a->lost_ns != b->lost_ns ? COMPARE(b->lost_ns, a->lost_ns) : COMPARE(a->home, b->home);
}

static bool is_worth_showing(const struct group *group, int64_t least_ns)
{
    return group->lost_ns >= least_ns && group->count >= CAUSES[group->cause].least_count;
}

static void fold_small_groups(struct losses *losses, int64_t least_ns)
{
    VEC(struct group *) sorted = {0};
    vec_each (group, &losses->groups)
        vec_push(&sorted, group);
    vec_sort(&sorted, compare_groups);
    struct group *rest = NULL;
    int shown = 0;
    for (size_t i = 0; i < sorted.count; i++) {
        struct group *group = sorted.items[i];
        if (i &&
            (group->cause != sorted.items[i - 1]->cause || group->subject != sorted.items[i - 1]->subject)) {
            rest = NULL;
            shown = 0;
        }
        if (shown < RANGES_PER_CAUSE && is_worth_showing(group, least_ns)) {
            shown++;
        } else if (!rest) {
            rest = group;
        } else {
            absorb(rest, group);
            rest->ranges++;
            group->home = rest->home;
        }
    }
    vec_free(&sorted);
}

struct site_total {
    struct phrase site;
    int64_t lost_ns;
};

typedef VEC(struct site_total) site_list;

static int compare_sites(const void *left, const void *right)
{
    const struct site_total *a = left, *b = right;
    return a->lost_ns != b->lost_ns ? COMPARE(b->lost_ns, a->lost_ns) : strcmp(a->site.text, b->site.text);
}

/* Stacks that differ only outside the user's line count as one site. */
static site_list sites_of(struct losses *losses, size_t index)
{
    site_list sites = {0};
    struct bytemap places = {0};
    for (size_t i = 0; i < losses->stacks.capacity; i++) {
        const struct map_entry *entry = &losses->stacks.entries[i];
        if (!entry->used || losses->groups.items[entry->a].home != index)
            continue;
        struct phrase site = phrase_site(explainer_trace(losses->explainer), entry->b);
        if (!*site.text)
            continue;
        struct buffer key = {0};
        site_describe(&key, site_of_stack(explainer_trace(losses->explainer), entry->b), SITE_FULL);
        int64_t *place = bytemap_slot(&places, key.data, key.size);
        buffer_free(&key);
        if (!*place || !sites.items) {
            vec_push(&sites, (struct site_total){.site = site});
            *place = (int64_t)sites.count;
        }
        losses_accumulate(&sites.items[*place - 1].lost_ns, entry->value);
    }
    bytemap_free(&places);
    vec_sort(&sites, compare_sites);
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
        struct phrase site = phrase_site(trace, trace_call_detail(trace, &example)->stack);
        if (*site.text)
            buffer_printf(text, " It was called from %s.", site.text);
        return;
    }
    struct caption caption = {0};
    caption_of(explainer, &example, &caption);
    if (*caption.verdict && CAUSES[group->cause].example == EXAMPLE_QUOTED)
        buffer_printf(text, " Example: %s, %s.", caption.headline, caption.verdict);
    caption_free(&caption);
    if (enclosing_operator(explainer, &example, &around))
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
        struct phrase site = phrase_site(trace, trace_call_detail(trace, &example)->stack);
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

static void add_finding(struct losses *losses, const struct group *group, struct analysis *analysis)
{
    struct trace *trace = explainer_trace(losses->explainer);
    site_list sites = sites_of(losses, group->home);
    struct buffer text = {0};
    describe_totals(&text, group);
    describe_example(&text, losses->explainer, group);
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

void losses_finish(struct losses *losses, int64_t least_ns, struct analysis *analysis)
{
    fold_small_groups(losses, least_ns);
    for (size_t i = 0; i < losses->groups.count; i++)
        if (losses->groups.items[i].home == i && is_worth_showing(&losses->groups.items[i], least_ns))
            add_finding(losses, &losses->groups.items[i], analysis);
    vec_free(&losses->groups);
    map_free(&losses->places);
    map_free(&losses->families);
    map_free(&losses->stacks);
    bytemap_free(&losses->stems);
}
