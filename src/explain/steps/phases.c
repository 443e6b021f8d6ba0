/* Parts warm-up, steady steps and outliers, and says how the odd ones differ from the median step. */
#include "base/buffer.h"
#include "base/map.h"
#include "explain/steps/turns.h"
#include "explain/thresholds.h"

/* The median of the steps' distances from `centre_ns`, among the steady ones from `first` on. */
static int64_t median_distance_ns(const struct loop *loop, size_t first, int64_t centre_ns)
{
    int64_t *values = xcalloc(loop->steps.count, sizeof *values);
    size_t count = 0;
    for (size_t i = first; i < loop->steps.count; i++)
        if (loop->steps.items[i].phase == STEP_STEADY)
            values[count++] = llabs(step_duration_ns(&loop->steps.items[i]) - centre_ns);
    sort_integers(values, count);
    int64_t median = values[(count - 1) / 2];
    free(values);
    return median;
}

/* Warm-up lasts until several usual steps have run in a row, and at most for half of the run. */
static void mark_warm_up(struct loop *loop)
{
    size_t end = 0;
    for (size_t i = 0; i < loop->steps.count / 2 && i < end + STEPS_TO_SETTLE; i++)
        if (loop->steps.items[i].phase == STEP_OUTLIER && (end || i < STEPS_TO_SETTLE - 1))
            end = i + 1;
    for (size_t i = 0; i < end; i++)
        loop->steps.items[i].phase = STEP_WARM_UP;
}

static void set_phases(struct loop *loop, bool from_start)
{
    vec_each (step, &loop->steps)
        step->phase = STEP_STEADY;
    size_t first = from_start && loop->steps.count > 1; /* the first step is seldom a usual one */
    int64_t usual_ns = median_distance_ns(loop, first, 0),
            spread_ns = median_distance_ns(loop, first, usual_ns);
    /* A few steps say nothing of the spread. */
    double margin_ns = loop->steps.count >= STEPS_FOR_SPREAD ? (double)spread_ns * OUTLIER_SPREADS : 0;
    margin_ns = MAX(MAX(margin_ns, (double)usual_ns * OUTLIER_PERCENT / 100), OUTLIER_MIN_NS);
    vec_each (step, &loop->steps)
        if ((double)llabs(step_duration_ns(step) - usual_ns) > margin_ns)
            step->phase = STEP_OUTLIER;
    if (from_start)
        mark_warm_up(loop);
    vec_each (step, &loop->steps)
        loop->steady_count += step->phase == STEP_STEADY;
    if (!loop->steady_count) { /* the usual steps all came early */
        vec_last(&loop->steps)->phase = STEP_STEADY;
        loop->steady_count = 1;
    }
    int64_t median_ns = median_distance_ns(loop, 0, 0);
    vec_each (step, &loop->steps)
        if (step->phase == STEP_STEADY && step_duration_ns(step) == median_ns)
            loop->median = step;
}

enum {
    COUNT,
    TIME
};

/* The work that started in a step, and the longest time without any. */
struct profile {
    struct map by_name; /* (name, COUNT or TIME) */
    int64_t gap_ns;
    const struct op *after_gap;
};

static struct profile profile_of(const struct step_search *search, const struct step *step)
{
    size_t low = FIRST_WHERE(i, search->ops.count, search->ops.items[i].start_ns >= step->start_ns);
    struct profile profile = {0};
    struct busy busy = {0};
    busy_add(&busy, step->start_ns, step->start_ns);
    for (const struct op *op = search->ops.items + low;
         op < search->ops.items + search->ops.count && op->start_ns < step->end_ns; op++) {
        ++*map_slot(&profile.by_name, op->name, COUNT);
        int64_t *time_ns = map_slot(&profile.by_name, op->name, TIME);
        *time_ns = saturating_add(*time_ns, MIN(op->end_ns, step->end_ns) - op->start_ns);
        if (op->start_ns - busy.end_ns > profile.gap_ns) {
            profile.gap_ns = op->start_ns - busy.end_ns;
            profile.after_gap = op;
        }
        busy_add(&busy, op->start_ns, op->end_ns);
    }
    /* Work that began in the step before may have run through what looks like a gap. */
    profile.after_gap = profile.gap_ns <= step->time_ns[GPU_IDLE] ? profile.after_gap : NULL;
    return profile;
}

enum difference_kind {
    EXTRA_WORK,
    MISSING_WORK,
    SLOWER_WORK,
    FASTER_WORK,
    IDLE_TIME,
    DIFFERENCE_COUNT
};

struct difference {
    enum difference_kind kind;
    double ns;     /* what it adds to the step */
    int64_t count; /* of operations added or missing */
    int32_t name;  /* that has the greatest part in it */
    double name_ns;
};

static double magnitude(double value)
{
    return value < 0 ? -value : value;
}

static void add_difference(struct difference *difference, int32_t name, int64_t count, double ns)
{
    difference->ns += ns;
    difference->count += count;
    if (magnitude(ns) > magnitude(difference->name_ns)) {
        difference->name = name;
        difference->name_ns = ns;
    }
}

static int64_t figure(const struct profile *profile, int32_t name, int which)
{
    const int64_t *value = map_find(&profile->by_name, name, which);
    return value ? *value : 0;
}

/* Launches that only one step has count at their mean time, and the rest of the change is one of speed. */
static void compare_name(const struct profile *own, const struct profile *usual, int32_t name,
                         struct difference *differences)
{
    int64_t more = figure(own, name, COUNT) - figure(usual, name, COUNT);
    const struct profile *fuller = more > 0 ? own : usual;
    double more_ns = (double)more * (double)figure(fuller, name, TIME) / (double)figure(fuller, name, COUNT);
    double slower_ns = (double)(figure(own, name, TIME) - figure(usual, name, TIME)) - more_ns;
    add_difference(&differences[more > 0 ? EXTRA_WORK : MISSING_WORK], name, llabs(more), more_ns);
    add_difference(&differences[slower_ns > 0 ? SLOWER_WORK : FASTER_WORK], name, 0, slower_ns);
}

/* Names the call that filled most of the gap on the thread that ended it, or else the range that did. */
static void describe_host(struct step_search *search, const struct step *step, const struct profile *profile,
                          struct buffer *out)
{
    const struct op *op = profile->after_gap;
    struct event launch, found, work = {.track = op->track, .correlation = op->correlation};
    int64_t from_ns = op->start_ns - profile->gap_ns;
    bool borrowed;
    if (trace_has_notice(search->trace, NOTICE_CLOCK_SKEW, search->loop->process) ||
        !events_call_of(search->trace, &work, &launch) || launch.end_ns < from_ns + profile->gap_ns / 2)
        return;
    struct event middle = {.track = launch.track, .start_ns = from_ns + profile->gap_ns / 2};
    struct filter calls = {
        .track = launch.track, .by_time = true, .from_ns = middle.start_ns, .to_ns = middle.start_ns + 1};
    for (int tries = 0; tries < 2; tries++) {
        bool any = tries ? ranges_innermost(search->ranges, &middle, &found, &borrowed) &&
                               found.id != step->range && event_duration_ns(&found) < step_duration_ns(step)
                         : events_longest(search->trace, &calls, &found);
        if (any && MIN(found.end_ns, op->start_ns) - MAX(found.start_ns, from_ns) > profile->gap_ns / 2) {
            buffer_printf(out, ", with the host in %s", trace_name(search->trace, found.name));
            return;
        }
    }
}

static void describe(struct step_search *search, const struct step *step, const struct profile *profile,
                     const struct difference *difference, struct buffer *out)
{
    struct quantity time = units_duration((int64_t)MIN(magnitude(difference->ns), (double)TIME_LIMIT_NS));
    const char *name = trace_name(search->trace, difference->name);
    const char *part = difference->name_ns == difference->ns                            ? ""
                       : magnitude(difference->name_ns) > magnitude(difference->ns) / 2 ? "mostly "
                                                                                        : "led by ";
    if (difference->kind == EXTRA_WORK || difference->kind == MISSING_WORK) {
        buffer_printf(out, "%s %s operation%s (%s): %s%s", units_count(difference->count).text,
                      difference->kind == EXTRA_WORK ? "more" : "fewer", units_plural(difference->count),
                      time.text, part, name);
    } else if (difference->kind != IDLE_TIME) {
        buffer_printf(out, "work ran %s %s: %s%s", time.text, difference->ns > 0 ? "slower" : "faster", part,
                      name);
    } else if (trace_lacks_work(search->trace, search->loop->process)) {
        buffer_printf(out, "%s %s without recorded work, in a trace that lacks some", time.text,
                      difference->ns > 0 ? "more" : "less");
    } else if (difference->ns > 0 && profile->after_gap) {
        buffer_printf(out, "idle %s longer: %s %s before %s", time.text,
                      (double)profile->gap_ns > difference->ns / 2 ? "a gap of" : "many gaps, the longest",
                      units_duration(profile->gap_ns).text,
                      trace_name(search->trace, profile->after_gap->name));
        describe_host(search, step, profile, out);
    } else {
        buffer_printf(out, "idle %s %s", time.text, difference->ns > 0 ? "longer" : "less");
    }
}

static int by_size(const void *left, const void *right)
{
    return COMPARE(magnitude(((const struct difference *)right)->ns),
                   magnitude(((const struct difference *)left)->ns));
}

static char *explain_step(struct step_search *search, const struct step *step, const struct profile *usual)
{
    const struct step *median = search->loop->median;
    double change_ns = (double)(step_duration_ns(step) - step_duration_ns(median));
    if (step->phase == STEP_WARM_UP &&
        100 * magnitude(change_ns) <= OUTLIER_PERCENT * (double)step_duration_ns(median))
        return xstrdup("about as long as the median step, but the steps after it had not settled");
    struct profile own = profile_of(search, step);
    struct difference differences[DIFFERENCE_COUNT] = {0};
    for (int kind = 0; kind < DIFFERENCE_COUNT; kind++)
        differences[kind].kind = kind;
    differences[IDLE_TIME].ns = (double)(step->time_ns[GPU_IDLE] - median->time_ns[GPU_IDLE]);
    for (const struct profile *side = &own; side; side = side == &own ? usual : NULL) {
        for (size_t i = 0; i < side->by_name.capacity; i++) {
            const struct map_entry *entry = &side->by_name.entries[i];
            if (entry->used && entry->b == COUNT && (side == &own || !figure(&own, (int32_t)entry->a, COUNT)))
                compare_name(&own, usual, (int32_t)entry->a, differences);
        }
    }
    qsort(differences, DIFFERENCE_COUNT, sizeof *differences, by_size);
    struct buffer why = {0};
    for (const struct difference *each = differences; each < differences + DIFFERENCE_COUNT; each++) {
        if (each->ns * change_ns > 0 && 100 * magnitude(each->ns) >= WHY_MIN_PERCENT * magnitude(change_ns)) {
            buffer_puts(&why, why.size ? "; " : "");
            describe(search, step, &own, each, &why);
        }
    }
    if (!why.size)
        buffer_printf(&why, "much the same work, overlapping %s", change_ns > 0 ? "less" : "more");
    map_free(&own.by_name);
    return buffer_take(&why);
}

void steps_classify(struct step_search *search, bool from_start)
{
    struct loop *loop = search->loop;
    set_phases(loop, from_start);
    struct profile usual = profile_of(search, loop->median);
    for (size_t i = 0; i < loop->steps.count && step_search_goes_on(search, i, loop->steps.count); i++)
        if (loop->steps.items[i].phase != STEP_STEADY)
            loop->steps.items[i].why = explain_step(search, &loop->steps.items[i], &usual);
    map_free(&usual.by_name);
}
