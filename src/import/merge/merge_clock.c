#include "import/merge/merge_clock.h"

/* Sources round their times to this. */
#define CLOSEST_AGREEMENT_NS 1000

static bool has_date(const struct part_clock *part)
{
    return part->epoch_ns > 0 && part->epoch_ns < 2 * TIME_LIMIT_NS;
}

#define SAY(writer, ...) writer_noticef(writer, NOTICE_OTHER, UNKNOWN, UNKNOWN, __VA_ARGS__)

/* Returns where the earliest event now lies, or 0 if no dated part has any. */
static int64_t align_dated(struct part_clock *parts, size_t count, int64_t epoch_ns)
{
    int64_t first_start_ns = TIME_LIMIT_NS;
    for (struct part_clock *part = parts; part < parts + count; part++) {
        if (!has_date(part) || !part->extent.count)
            continue;
        part->shift_ns = part->epoch_ns - epoch_ns;
        first_start_ns = MIN(first_start_ns, part->extent.start_ns + part->shift_ns);
    }
    return first_start_ns < TIME_LIMIT_NS ? first_start_ns : 0;
}

static void notice_disjoint(const struct part_clock *parts, size_t count, struct writer *writer)
{
    int64_t last_start_ns = INT64_MIN, first_end_ns = INT64_MAX;
    for (const struct part_clock *part = parts; part < parts + count; part++) {
        if (!has_date(part) || !part->extent.count || part->is_repeat)
            continue;
        last_start_ns = MAX(last_start_ns, part->extent.start_ns + part->shift_ns);
        first_end_ns = MIN(first_end_ns, part->extent.end_ns + part->shift_ns);
    }
    if (last_start_ns > first_end_ns)
        SAY(writer, "The files were not all recorded at once: one begins %s after another has ended.",
            units_duration(last_start_ns - first_end_ns).text);
}

static bool is_same_recording(const struct part_clock *a, const struct part_clock *b)
{
    return a->extent.count && a->extent.count == b->extent.count &&
           a->extent.start_ns == b->extent.start_ns && a->extent.end_ns == b->extent.end_ns &&
           a->epoch_ns == b->epoch_ns && a->pid == b->pid && a->rank == b->rank;
}

/* A pattern such as report.* names both a report and its export. Only a date makes that certain. */
static void notice_repeats(struct part_clock *parts, size_t count, struct writer *writer)
{
    for (struct part_clock *part = parts; part < parts + count; part++) {
        const struct part_clock *earlier = parts;
        while (earlier < part && !is_same_recording(earlier, part))
            earlier++;
        part->is_repeat = earlier < part && has_date(part);
        if (earlier < part)
            SAY(writer,
                part->is_repeat ? "%s and %s hold the same recording, so the second was left out."
                                : "%s and %s may hold the same recording. If so, its events count "
                                  "twice: name only one of them.",
                earlier->name, part->name);
    }
}

int64_t merge_clock_align(struct part_clock *parts, size_t count, struct writer *writer)
{
    notice_repeats(parts, count, writer);
    int64_t epoch_ns = INT64_MAX;
    size_t dated = 0;
    for (const struct part_clock *part = parts; part < parts + count; part++) {
        dated += has_date(part) || !part->extent.count;
        if (has_date(part) && part->extent.count)
            epoch_ns = MIN(epoch_ns, part->epoch_ns);
    }
    int64_t first_ns = align_dated(parts, count, epoch_ns);
    for (struct part_clock *part = parts; part < parts + count; part++) {
        if (has_date(part) || !part->extent.count)
            continue;
        part->shift_ns = first_ns - part->extent.start_ns;
        SAY(writer,
            "%s states no wall clock, so it was made to begin with the earliest file. Its "
            "times cannot be compared with the others'.",
            part->name);
    }
    writer_property(writer, 0, "clock_alignment",
                    dated == count          ? "wall clock"
                    : epoch_ns == INT64_MAX ? "first event"
                                            : "mixed");
    return epoch_ns == INT64_MAX ? UNKNOWN : epoch_ns;
}

/* Sets a part's correction, and returns the error that remains: UNKNOWN if no collective ties it to another.
 * A part that is itself a merger of several machines moves as a whole, with its first. */
static int64_t correct_part(struct part_clock *part, const struct collectives *all, int32_t source)
{
    size_t at = FIRST_WHERE(i, all->participants.count, all->participants.items[i].source >= source);
    if (at == all->participants.count || all->participants.items[at].source != source)
        return UNKNOWN;
    const struct machine_clock *clock = &all->clocks.items[all->participants.items[at].clock];
    part->correction_ns = clock->offset_ns;
    part->shift_ns += clock->offset_ns;
    part->is_guess = clock->is_guess;
    return collectives_stated_error_ns(all, clock);
}

void merge_clock_correct(struct part_clock *parts, size_t count, const struct collectives *all,
                         struct writer *writer)
{
    int64_t most_ns = 0, error_ns = 0;
    int32_t source = 0;
    size_t dated = 0, untied = 0, guessed = 0;
    for (struct part_clock *part = parts; part < parts + count; part++) {
        int64_t its_ns = part->is_repeat ? 0 : correct_part(part, all, source++);
        part->error_ns = its_ns;
        guessed += part->is_guess;
        most_ns = MAX(most_ns, llabs(part->correction_ns));
        error_ns = MAX(error_ns, its_ns);
        dated += has_date(part) && part->extent.count;
        untied += its_ns == UNKNOWN && part->extent.count && !part->is_guess;
    }
    notice_disjoint(parts, count, writer);
    struct quantity error = units_duration(MAX(error_ns, CLOSEST_AGREEMENT_NS));
    if (guessed)
        SAY(writer,
            "The files' clocks were moved by up to %s, so that each collective ends together on all its "
            "ranks. But nothing numbers the collectives and every step is alike, so a file may be whole "
            "steps off.",
            units_duration(most_ns).text);
    else if (most_ns)
        SAY(writer,
            "The files' clocks were moved by up to %s, so that each collective ends together on all its "
            "ranks. They now agree to about %s.",
            units_duration(most_ns).text, error.text);
    else if (error_ns && !untied)
        SAY(writer, "Going by their collectives, the files' clocks agree to about %s.", error.text);
    if (untied && dated > 1)
        SAY(writer, "The files are aligned by the wall clocks that they state. Between two machines "
                    "those may differ by milliseconds, so a smaller gap between files proves nothing.");
    vec_each (problem, &all->problems)
        SAY(writer, "%s", *problem);
}
