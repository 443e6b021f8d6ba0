/* Says why collectives could not be matched, and what to do about it. */
#include "collectives/internal.h"

#include "base/buffer.h"

#include <inttypes.h>

#define RANKS_NAMED 6

struct census {
    int64_t job_size;      /* as stated, or else as far as the highest rank */
    int64_t present, twin; /* a rank that is there twice, or UNKNOWN */
    struct map ranks;
};

static struct census take_census(const struct collectives *all)
{
    struct census census = {.twin = UNKNOWN};
    bool all_ranked = true;
    vec_each (participant, &all->participants) {
        all_ranked &= participant->rank >= 0 && participant->rank < INT32_MAX;
        if (participant->rank < 0 || participant->rank >= INT32_MAX)
            continue;
        census.job_size = MAX(census.job_size, MAX(participant->job_size, participant->rank + 1));
        if ((*map_slot(&census.ranks, participant->rank, 0))++ && census.twin == UNKNOWN)
            census.twin = participant->rank;
    }
    vec_each (group, &all->groups)
        census.job_size = MAX(census.job_size, group->size);
    census.present = all_ranked ? (int64_t)census.ranks.count : (int64_t)all->participants.count;
    if (!all_ranked)
        map_free(&census.ranks);
    return census;
}

bool collectives_lack_ranks(const struct collectives *all)
{
    struct census census = take_census(all);
    map_free(&census.ranks);
    return census.present < census.job_size;
}

static void state_missing(struct collectives *all, const struct census *census)
{
    struct buffer text = {0};
    int64_t missing = census->job_size - census->present, named = 0, empty = UNKNOWN;
    for (int64_t rank = 0; census->ranks.count && named < MIN(missing, RANKS_NAMED); rank++)
        if (!map_find(&census->ranks, rank, 0)) {
            empty = empty == UNKNOWN && map_find(&all->stated_ranks, rank, 0) ? rank : empty;
            buffer_printf(&text, "%s%" PRId64,
                          !named++           ? missing > 1 ? "Ranks " : "Rank "
                          : named == missing ? " and "
                                             : ", ",
                          rank);
        }
    if (named < missing)
        buffer_printf(&text, named ? " and %s more" : "%s", units_count(missing - named).text);
    buffer_printf(&text,
                  " of the job's %s %s missing, so who waited for whom is unknown in the collectives that %s "
                  "part in. ",
                  units_count(census->job_size).text,
                  missing > 1 ? "ranks are"
                  : named     ? "is"
                              : "ranks is",
                  missing > 1 ? "they took" : "it took");
    if (empty == UNKNOWN)
        buffer_puts(&text, "Open every rank's file together.");
    else
        buffer_printf(&text,
                      "The file of rank %" PRId64
                      " holds no NCCL kernel; `cutline info` tells if it is cut short.",
                      empty);
    vec_push(&all->problems, buffer_take(&text));
}

/* Every communicator of a run has an id of its own, so ranks of one run have one in common. */
static bool state_different_runs(struct collectives *all, const struct census *census)
{
    const struct rank_group *largest = NULL;
    vec_each (group, &all->groups)
        if (group->is_hash && group->participants.count && (!largest || group->size > largest->size))
            largest = group;
    if (!largest || largest->size != census->job_size ||
        (int64_t)largest->participants.count >= MIN(largest->size, census->present))
        return false;
    vec_each (group, &all->groups) {
        if (group == largest || !group->is_hash || group->size != largest->size || !group->participants.count)
            continue;
        int32_t stranger = group->participants.items[0];
        if (map_find(&all->places, largest - all->groups.items, stranger))
            continue;
        vec_push(
            &all->problems,
            xasprintf("The files are from different runs: %s and %s have no communicator in common. Open "
                      "the files of one run.",
                      participant_label(&all->participants.items[largest->participants.items[0]]).text,
                      participant_label(&all->participants.items[stranger]).text));
        return true;
    }
    return false;
}

static bool state_different_jobs(struct collectives *all)
{
    const struct participant *first = NULL;
    vec_each (participant, &all->participants) {
        if (participant->job_size == UNKNOWN || participant->rank_is_nccls)
            continue;
        first = first ? first : participant;
        if (participant->job_size == first->job_size)
            continue;
        vec_push(&all->problems, xasprintf("The files are from different runs: %s is one of %" PRId64
                                           " ranks, and %s one of %" PRId64 ". Open the files of one run.",
                                           participant_label(first).text, first->job_size,
                                           participant_label(participant).text, participant->job_size));
        return true;
    }
    return false;
}

static bool state_disjoint_windows(struct collectives *all)
{
    const struct participant *early = NULL, *late = NULL;
    vec_each (participant, &all->participants) {
        if (participant->start_ns > participant->end_ns)
            continue;
        early = !early || participant->end_ns < early->end_ns ? participant : early;
        late = !late || participant->start_ns > late->start_ns ? participant : late;
    }
    if (!early || late->start_ns <= early->end_ns)
        return false;
    vec_push(
        &all->problems,
        xasprintf("The recordings do not overlap: the collectives of %s end %s before those of %s begin. "
                  "They are from different runs, or from different steps of one; record the same steps "
                  "on every rank.",
                  participant_label(early).text, units_duration(late->start_ns - early->end_ns).text,
                  participant_label(late).text));
    return true;
}

void collectives_state_problems(struct collectives *all)
{
    struct census census = take_census(all);
    int64_t counts[MATCH_CONTRADICTED + 1] = {0}, total = (int64_t)all->members.count;
    vec_each (collective, &all->list)
        counts[collective->match] += collective->count;
    bool many_lack = counts[MATCH_LACKS_RANKS] * 100 > total * UNMATCHED_AT_EDGES_PERCENT, explained = true;
    if (census.twin != UNKNOWN)
        vec_push(&all->problems,
                 xasprintf("Rank %" PRId64 " is there more than once, as a duplicate or from another run or "
                           "window. Open one file for each rank.",
                           census.twin));
    else
        explained = state_different_jobs(all) ||
                    (many_lack && (state_different_runs(all, &census) || state_disjoint_windows(all)));
    if (census.present < census.job_size)
        state_missing(all, &census);
    else if (many_lack && !explained)
        vec_push(
            &all->problems,
            xasprintf("%s of %s uses of NCCL have no match on the other ranks, so their waiting is unknown. "
                      "%s",
                      units_count(counts[MATCH_LACKS_RANKS]).text, units_count(total).text,
                      all->participants.count == 1 ? "Open every rank's file together."
                      : all->is_too_regular
                          ? "The files name no communicators, and their steps are too alike to match them by "
                            "time. Record with cutline, or profile with CPU activity."
                          : "A file is cut short or lacks a record, or they cover different steps or runs, "
                            "or do not name the "
                            "communicators."));
    if (counts[MATCH_CONTRADICTED])
        vec_push(
            &all->problems,
            xasprintf(
                "%s of %s uses of NCCL were not matched, because their kind, size or time differs "
                "between the ranks. The files may be from different runs, a clock set, records lost, or the "
                "ranks' calls out of order.",
                units_count(counts[MATCH_CONTRADICTED]).text, units_count(total).text));
    map_free(&census.ranks);
}
