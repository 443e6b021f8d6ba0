#include "explain/work/difference.h"

#include "base/text.h"
#include "explain/thresholds.h"
#include "explain/work/busy.h"

#include <math.h>

enum {
    NAME_COLUMNS = 60
};

enum {
    COUNT,
    TIME,
    LONGEST
};

void work_profile_add(struct work_profile *profile, int32_t name, int64_t time_ns)
{
    ++*map_slot(&profile->by_name, name, COUNT);
    int64_t *total_ns = map_slot(&profile->by_name, name, TIME);
    *total_ns = saturating_add(*total_ns, time_ns);
    int64_t *longest_ns = map_slot(&profile->by_name, name, LONGEST);
    *longest_ns = MAX(*longest_ns, time_ns);
}

static void add_difference(struct difference *difference, int32_t name, int64_t count, double ns)
{
    difference->ns += ns;
    difference->count += count;
    if (fabs(ns) > fabs(difference->name_ns)) {
        difference->name = name;
        difference->name_ns = ns;
    }
}

static int64_t figure(const struct work_profile *profile, int32_t name, int which)
{
    const int64_t *value = map_find(&profile->by_name, name, which);
    return value ? *value : 0;
}

/* Launches that only one step has count at their mean time, and the rest of the change is one of speed. Where
 * the rest would have had to take twice as long, and the longest launch accounts for that, it is one of
 * those. */
static void compare_name(const struct work_profile *own, const struct work_profile *usual, int32_t name,
                         struct difference *differences)
{
    int64_t more = figure(own, name, COUNT) - figure(usual, name, COUNT);
    const struct work_profile *fuller = more > 0 ? own : usual;
    double more_ns = (double)more * (double)figure(fuller, name, TIME) / (double)figure(fuller, name, COUNT);
    double change_ns = (double)(figure(own, name, TIME) - figure(usual, name, TIME));
    double most_ns = (double)more * (double)figure(fuller, name, LONGEST);
    if (more_ns * change_ns > 0 &&
        fabs(change_ns) - fabs(more_ns) > (double)figure(fuller == own ? usual : own, name, TIME) &&
        fabs(most_ns) * 100 >= fabs(change_ns) * (100 - WHY_MIN_PERCENT))
        more_ns = change_ns;
    double slower_ns = change_ns - more_ns;
    add_difference(&differences[more > 0 ? EXTRA_WORK : MISSING_WORK], name, llabs(more), more_ns);
    add_difference(&differences[slower_ns > 0 ? SLOWER_WORK : FASTER_WORK], name, 0, slower_ns);
}

static int by_size(const void *left, const void *right)
{
    return COMPARE(fabs(((const struct difference *)right)->ns), fabs(((const struct difference *)left)->ns));
}

size_t differences_find(const struct work_profile *own, const struct work_profile *usual, double change_ns,
                        struct difference out[DIFFERENCE_COUNT])
{
    for (int kind = 0; kind < DIFFERENCE_COUNT; kind++)
        out[kind] = (struct difference){.kind = kind};
    out[IDLE_TIME].ns = (double)(own->idle_ns - usual->idle_ns);
    for (const struct work_profile *side = own; side; side = side == own ? usual : NULL) {
        for (size_t i = 0; i < side->by_name.capacity; i++) {
            const struct map_entry *entry = &side->by_name.entries[i];
            if (entry->used && entry->b == COUNT && (side == own || !figure(own, (int32_t)entry->a, COUNT)))
                compare_name(own, usual, (int32_t)entry->a, out);
        }
    }
    qsort(out, DIFFERENCE_COUNT, sizeof *out, by_size);
    size_t count = 0;
    for (size_t i = 0; i < DIFFERENCE_COUNT; i++)
        if (out[i].ns * change_ns > 0 && 100 * fabs(out[i].ns) >= WHY_MIN_PERCENT * fabs(change_ns))
            out[count++] = out[i];
    return count;
}

void difference_describe(struct buffer *out, struct trace *trace, const struct difference *difference,
                         int64_t each)
{
    struct quantity time = units_duration((int64_t)MIN(fabs(difference->ns), (double)TIME_LIMIT_NS) / each);
    struct buffer name = {0};
    text_fit(&name, trace_name(trace, difference->name), NAME_COLUMNS, false);
    const char *part = difference->name_ns == difference->ns                  ? ""
                       : fabs(difference->name_ns) > fabs(difference->ns) / 2 ? "mostly "
                                                                              : "led by ";
    int64_t count = (difference->count + each - 1) / each;
    if (difference->kind == EXTRA_WORK || difference->kind == MISSING_WORK)
        buffer_printf(out, "%s %s operation%s (%s): %s%s", units_count(count).text,
                      difference->kind == EXTRA_WORK ? "more" : "fewer", units_plural(count), time.text, part,
                      buffer_text(&name));
    else if (difference->kind == SLOWER_WORK && fabs(difference->name_ns) > fabs(difference->ns) / 2 &&
             gpu_communicates(trace, difference->name, CATEGORY_KERNEL))
        buffer_printf(out, "collectives took %s longer, in sending or in waiting for another rank",
                      time.text);
    else
        buffer_printf(out, "work ran %s %s: %s%s", time.text, difference->ns > 0 ? "slower" : "faster", part,
                      buffer_text(&name));
    buffer_free(&name);
}
