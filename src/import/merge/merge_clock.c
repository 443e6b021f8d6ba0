#include "import/merge/merge_clock.h"

#include <string.h>

/* Sources round their times to this. */
#define CLOSEST_AGREEMENT_NS 1000

static bool has_date(const struct part_clock *clock)
{
    return clock->part->epoch_ns > 0 && clock->part->epoch_ns < 2 * TIME_LIMIT_NS;
}

#define SAY(writer, ...) writer_noticef(writer, NOTICE_OTHER, UNKNOWN, UNKNOWN, __VA_ARGS__)

/* Returns where the earliest event now lies, or 0 if no dated part has any. */
static int64_t align_dated(struct part_clock *clocks, size_t count, int64_t epoch_ns)
{
    int64_t first_start_ns = TIME_LIMIT_NS;
    for (struct part_clock *clock = clocks; clock < clocks + count; clock++) {
        if (!has_date(clock) || !clock->part->extent.count)
            continue;
        clock->shift_ns = clock->part->epoch_ns - epoch_ns;
        first_start_ns = MIN(first_start_ns, clock->part->extent.start_ns + clock->shift_ns);
    }
    return first_start_ns < TIME_LIMIT_NS ? first_start_ns : 0;
}

static void notice_disjoint(const struct part_clock *clocks, size_t count, struct writer *writer)
{
    int64_t last_start_ns = INT64_MIN, first_end_ns = INT64_MAX;
    for (const struct part_clock *clock = clocks; clock < clocks + count; clock++) {
        if (!has_date(clock) || !clock->part->extent.count || clock->is_repeat)
            continue;
        last_start_ns = MAX(last_start_ns, clock->part->extent.start_ns + clock->shift_ns);
        first_end_ns = MIN(first_end_ns, clock->part->extent.end_ns + clock->shift_ns);
    }
    if (last_start_ns > first_end_ns)
        SAY(writer, "The files were not all recorded at once: one begins %s after another has ended.",
            units_duration(last_start_ns - first_end_ns).text);
}

static bool is_same_recording(const struct merge_part *a, const struct merge_part *b)
{
    return a->extent.count && a->extent.count == b->extent.count &&
           a->extent.start_ns == b->extent.start_ns && a->extent.end_ns == b->extent.end_ns &&
           a->epoch_ns == b->epoch_ns && a->pid == b->pid && a->rank == b->rank;
}

/* A pattern such as report.* names both a report and its export. Only a date makes that certain. */
static void notice_repeats(struct part_clock *clocks, size_t count, struct writer *writer)
{
    for (struct part_clock *clock = clocks; clock < clocks + count; clock++) {
        const struct part_clock *earlier = clocks;
        while (earlier < clock && !is_same_recording(earlier->part, clock->part))
            earlier++;
        clock->is_repeat = earlier < clock && has_date(clock);
        if (earlier < clock)
            SAY(writer,
                clock->is_repeat ? "%s and %s hold the same recording, so the second was left out."
                                 : "%s and %s may hold the same recording. If so, its events count "
                                   "twice: name only one of them.",
                basename(earlier->part->name), basename(clock->part->name));
    }
}

int64_t merge_clock_align(struct part_clock *clocks, size_t count, struct writer *writer)
{
    notice_repeats(clocks, count, writer);
    int64_t epoch_ns = INT64_MAX;
    size_t dated = 0;
    for (const struct part_clock *clock = clocks; clock < clocks + count; clock++) {
        dated += has_date(clock) || !clock->part->extent.count;
        if (has_date(clock) && clock->part->extent.count)
            epoch_ns = MIN(epoch_ns, clock->part->epoch_ns);
    }
    int64_t first_ns = align_dated(clocks, count, epoch_ns);
    for (struct part_clock *clock = clocks; clock < clocks + count; clock++) {
        if (has_date(clock) || !clock->part->extent.count)
            continue;
        clock->shift_ns = first_ns - clock->part->extent.start_ns;
        SAY(writer,
            "%s states no wall clock, so it was made to begin with the earliest file. Its "
            "times cannot be compared with the others'.",
            basename(clock->part->name));
    }
    writer_property(writer, 0, "clock_alignment",
                    dated == count          ? "wall clock"
                    : epoch_ns == INT64_MAX ? "first event"
                                            : "mixed");
    return epoch_ns == INT64_MAX ? UNKNOWN : epoch_ns;
}

/* What is left to say of all the corrections. */
struct agreement {
    int64_t most_ns, error_ns;
    bool is_guess;
};

/* A process without collectives moves with the first that has some. Returns whether the part's clock is tied
 * to the others', if only by a guess. */
static bool correct_part(struct part_clock *clock, const struct collectives *all, int32_t source,
                         struct agreement *agreement)
{
    const struct participant *ranks = all->participants.items;
    size_t first = FIRST_WHERE(i, all->participants.count, ranks[i].source >= source);
    bool is_tied = false;
    clock->corrections = xcalloc((size_t)clock->part->processes + 1, sizeof *clock->corrections);
    for (size_t at = first; at < all->participants.count && ranks[at].source == source; at++) {
        const struct machine_clock *machine = &all->clocks.items[ranks[at].clock];
        struct clock_correction correction = {machine->offset_ns, collectives_stated_error_ns(all, machine)};
        for (int32_t id = 1; at == first && id <= clock->part->processes; id++)
            clock->corrections[id] = correction;
        if (ranks[at].process <= clock->part->processes) /* a recording may have grown */
            clock->corrections[ranks[at].process] = correction;
        agreement->error_ns = MAX(agreement->error_ns, correction.error_ns);
        agreement->is_guess |= machine->is_guess;
        is_tied |= correction.error_ns != UNKNOWN || machine->is_guess;
    }
    return is_tied;
}

static void notice_agreement(const struct agreement *agreement, const char *whose, struct writer *writer)
{
    static const char GUESS[] =
        "nothing numbers the collectives and every step is alike, so a file may be whole steps off";
    struct quantity error = units_duration(MAX(agreement->error_ns, CLOSEST_AGREEMENT_NS));
    char *rest = agreement->is_guess ? xasprintf("But %s", GUESS)
                                     : xasprintf("They now agree to about %s", error.text);
    if (agreement->most_ns)
        SAY(writer,
            "The %s clocks were moved by up to %s, so that each collective ends together on all its ranks. "
            "%s.",
            whose, units_duration(agreement->most_ns).text, rest);
    else if (agreement->is_guess)
        SAY(writer, "The %s clocks were left as they are, but %s.", whose, GUESS);
    else
        SAY(writer, "Going by their collectives, the %s clocks agree to about %s.", whose, error.text);
    free(rest);
}

void merge_clock_correct(struct part_clock *clocks, size_t count, const struct collectives *all,
                         struct writer *writer)
{
    struct agreement agreement = {.most_ns = collectives_largest_offset_ns(all)};
    int32_t source = 0;
    size_t dated = 0, untied = 0;
    for (struct part_clock *clock = clocks; clock < clocks + count; clock++) {
        untied +=
            !clock->is_repeat && !correct_part(clock, all, source++, &agreement) && clock->part->extent.count;
        dated += has_date(clock) && clock->part->extent.count;
    }
    if (count == 1) {
        if (agreement.most_ns)
            notice_agreement(&agreement, "ranks'", writer);
        return;
    }
    notice_disjoint(clocks, count, writer);
    if (agreement.most_ns || agreement.is_guess || (agreement.error_ns && !untied))
        notice_agreement(&agreement, "files'", writer);
    if (untied && dated > 1)
        SAY(writer, "The files are aligned by the wall clocks that they state. Between two machines "
                    "those may differ by milliseconds, so a smaller gap between files proves nothing.");
    vec_each (problem, &all->problems)
        writer_notice(writer, &(struct notice){NOTICE_UNMATCHED, UNKNOWN, UNKNOWN, *problem});
}
