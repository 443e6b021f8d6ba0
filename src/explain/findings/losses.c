#include "explain/findings/losses.h"

#include "base/pattern.h"
#include "explain/findings/analysis.h"
#include "explain/graph/needs.h"
#include "explain/replay/replay.h"

#include <string.h>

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

static int64_t target_number(struct losses *losses, const char *text)
{
    int64_t *number = bytemap_slot(&losses->target_numbers, text, strlen(text));
    if (!*number) {
        strings_add(&losses->targets, text);
        *number = (int64_t)losses->targets.count;
    }
    return *number;
}

/* For the name's whole family, if it ends in a number. */
static int64_t range_target(struct losses *losses, int32_t name)
{
    const char *text = trace_name(losses->analysis->trace, name);
    char *pattern = text[pattern_stem_length(text)] ? pattern_of_stem(text) : NULL;
    int64_t number = target_number(losses, pattern ? pattern : text);
    free(pattern);
    return number;
}

/* 0 if the stack has no line. */
static int64_t line_target(struct losses *losses, int64_t stack)
{
    int64_t *known = map_slot(&losses->line_targets, stack, 0);
    if (!*known) {
        char *line = replay_line_of(losses->analysis->trace, stack);
        *known = line ? target_number(losses, line) : -1;
        free(line);
    }
    return MAX(*known, 0);
}

/* Where a loss lies. */
struct place {
    struct event range; /* the innermost */
    struct event call;  /* its own, or the one after its gap; or none */
    int64_t stack;
    bool inferred;
};

static struct place place_of(struct analysis *analysis, const struct loss *loss)
{
    const struct cause_row *row = &CAUSES[loss->cause];
    struct place place = {.stack = UNKNOWN};
    bool borrowed;
    if (!loss->place)
        return place;
    ranges_innermost(analysis->explainer->ranges, loss->place, &place.range, &borrowed);
    if (row->target == TARGET_GAP)
        events_next(analysis->trace,
                    &(struct filter){.categories = CATEGORIES_LEADING, .track = loss->place->track},
                    loss->place->start_ns, 0, &place.call);
    else if (row->example != EXAMPLE_ENDS_GAP)
        place.call = *loss->place;
    if (place.call.id && event_is(&place.call, CATEGORIES_CALL))
        place.stack = likely_stack(&analysis->stacks, &place.call, &place.inferred);
    return place;
}

static int64_t gap_target(struct losses *losses, const struct loss *loss, const struct place *place)
{
    const struct analysis *analysis = losses->analysis;
    if (loss->cause == CAUSE_IDLE_IN_OPERATOR || loss->cause == CAUSE_IDLE_IN_LOADER)
        return range_target(losses, loss->subject);
    bool is_step = analysis->loop && analysis->loop->range &&
                   pattern_matches(analysis->loop->range, trace_name(analysis->trace, place->range.name));
    int64_t line = line_target(losses, place->stack);
    if (place->range.id && (!is_step || !line))
        return range_target(losses, place->range.name);
    return line || !place->call.id ? line
                                   : target_number(losses, trace_name(analysis->trace, place->call.name));
}

/* 0 if the loss has no replay. */
static int64_t target_of(struct losses *losses, const struct loss *loss, const struct place *place)
{
    const struct cause_row *row = &CAUSES[loss->cause];
    if (!row->replay)
        return 0;
    if (!strchr(row->replay, '%'))
        return target_number(losses, "");
    if (row->target == TARGET_GAP)
        return gap_target(losses, loss, place);
    if (row->target == TARGET_STEP)
        return losses->analysis->loop ? target_number(losses, "step")
               : place->range.id      ? range_target(losses, place->range.name)
                                      : 0;
    int64_t line = row->target == TARGET_LINE ? line_target(losses, place->stack) : 0;
    return line ? line : target_number(losses, trace_name(losses->analysis->trace, loss->subject));
}

static enum phase phase_of(struct analysis *analysis, const struct loss *loss)
{
    const struct cause_row *row = &CAUSES[loss->cause];
    struct event example;
    enum phase phase = loss->place ? part_phase(analysis, loss->place)
                       : events_get(analysis->trace, loss->example, &example) ? part_phase(analysis, &example)
                                                                              : PHASE_STEADY;
    bool once = row->warm_up && (!analysis->loop || row->rank == RANK_UNAVOIDABLE);
    return phase == PHASE_STEADY && once ? PHASE_START_UP : phase;
}

static struct group *group_for(struct losses *losses, const struct loss *loss, const struct place *place)
{
    int32_t subject = loss->subject && strstr(CAUSES[loss->cause].title, "%s") ? loss->subject : 0;
    int64_t phase = phase_of(losses->analysis, loss), range = place->range.name;
    int64_t target = phase == PHASE_STEADY ? target_of(losses, loss, place) : 0;
    int64_t family = family_of(losses, place->range.name);
    struct group *group = vec_at_slot(
        &losses->groups,
        map_slot(&losses->places, (phase * CAUSE_COUNT + loss->cause) << 32 | subject,
                 target ? -target : family),
        (struct group){phase, loss->cause, subject, range, .overlapped = loss->overlapped, .parts = 1});
    if (!group->targets.count)
        vec_push(&group->targets, target);
    if (group->range != range) {
        group->numbered = true;
        group->spread |= family != family_of(losses, (int32_t)group->range);
    }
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
    struct place place = place_of(losses->analysis, loss);
    struct group *group = group_for(losses, loss, &place);
    int64_t index = group - losses->groups.items;
    absorb(group, &(struct group){.count = 1,
                                  .calls = loss->calls,
                                  .lost_ns = loss->lost_ns,
                                  .bytes = loss->bytes,
                                  .inferred_ns = loss->inferred ? loss->lost_ns : 0,
                                  .example = loss->example || !loss->place ? loss->example : loss->place->id,
                                  .example_ns = loss->lost_ns});
    if (place.stack != UNKNOWN) {
        struct stack_loss *total =
            vec_at_slot(&group->stacks, map_slot(&losses->stacks, index, place.stack),
                        (struct stack_loss){.stack = place.stack, .first_call = place.call.id});
        losses_accumulate(&total->lost_ns, loss->lost_ns);
        total->count++;
        total->inferred_count += place.inferred;
    }
    return (size_t)index;
}

static bool is_worth_showing(const struct group *group, int64_t least_ns)
{
    return group->phase != PHASE_UNASKED && group->lost_ns >= least_ns &&
           group->count >= CAUSES[group->cause].least_count;
}

static void fold_small_groups(struct losses *losses, int64_t least_ns)
{
    vec_sort_by(&losses->groups, RISING(phase), RISING(cause), RISING(subject), FALLING(lost_ns),
                RISING(example));
    struct group *rest = NULL;
    int shown = 0;
    vec_each (group, &losses->groups) {
        if (group > losses->groups.items &&
            (group->phase != group[-1].phase || group->cause != group[-1].cause ||
             group->subject != group[-1].subject)) {
            rest = NULL;
            shown = 0;
        }
        /* One that has neither a range nor a line could not be told from the rest. */
        if (shown < RANGES_PER_CAUSE && ((group->range && !group->spread) || group->stacks.count) &&
            is_worth_showing(group, least_ns)) {
            shown++;
        } else if (!rest) {
            rest = group;
        } else {
            absorb(rest, group);
            vec_each (stack, &group->stacks)
                vec_push(&rest->stacks, *stack);
            vec_push(&rest->targets, group->targets.items[0]);
            rest->spread |= rest->range != group->range;
            rest->parts++;
            group->parts = 0;
        }
    }
}

void losses_finish(struct losses *losses, int64_t least_ns)
{
    fold_small_groups(losses, least_ns);
    vec_each (group, &losses->groups) {
        if (group->parts && is_worth_showing(group, least_ns))
            loss_add_finding(losses, group);
        vec_free(&group->targets);
        vec_free(&group->stacks);
    }
    vec_free(&losses->groups);
    map_free(&losses->places);
    map_free(&losses->families);
    map_free(&losses->stacks);
    bytemap_free(&losses->stems);
    strings_free(&losses->targets);
    bytemap_free(&losses->target_numbers);
    map_free(&losses->line_targets);
}
