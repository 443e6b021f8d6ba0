/* Joins members into collectives. Every rank of a group makes the group's calls in one order, and sends meet
 * receives in order for each pair of ranks. So the members of one rank in such a sequence form a strand, the
 * strands are laid side by side, and each row is a collective, unless its times contradict that. */
#include "collectives/internal.h"

struct row {
    int64_t number, untimed, start_ns, member;
};

/* A number for who sends to whom. In a group of two, the peer goes without saying. */
static int64_t route_of(const struct member *member, int64_t own)
{
    int64_t peer = member->peer == NOBODY ? !own : member->peer;
    return member->operation == OPERATION_SEND ? own * (INT64_C(1) << 31) + peer
                                               : peer * (INT64_C(1) << 31) + own;
}

/* Strands without a group are left out of the sequences. */
static void make_strands(struct matcher *matcher)
{
    struct collectives *all = matcher->all;
    struct map sequences = {0}, strands = {0};
    vec_each (member, &all->members) {
        const struct nccl_kernel *kernel = &all->kernels.items[member->kernel];
        bool is_message = operation_is_message(member->operation);
        int64_t own = is_message ? places_find(all, member, kernel->participant) : 0;
        if (is_message && own == member->peer) /* a copy to itself */
            continue;
        int64_t window = (int64_t)kernel->window << 32;
        struct sequence *sequence =
            member->group == NOBODY
                ? NULL
                : vec_at_slot(&matcher->sequences,
                              map_slot(&sequences, window + member->group,
                                       is_message ? route_of(member, own) : INT64_MIN),
                              (struct sequence){.group = member->group, .is_messages = is_message});
        struct strand *strand = vec_at_slot(
            &matcher->strands,
            map_slot(&strands, sequence ? sequence - matcher->sequences.items : -1 - window - kernel->track,
                     kernel->participant),
            (struct strand){
                .participant = kernel->participant, .group = member->group, .numbered = sequence != NULL});
        if (sequence && !strand->members.count)
            vec_push(&sequence->strands, (int32_t)(strand - matcher->strands.items));
        strand->numbered &=
            member->number >
            (strand->members.count ? all->members.items[*vec_last(&strand->members)].number : UNKNOWN);
        vec_push(&strand->members, (int32_t)(member - all->members.items));
    }
    map_free(&sequences);
    map_free(&strands);
}

/* Two runs both have PyTorch's group 0 and its call 1, so only NCCL's id can vouch for distant times. */
static bool could_be_one_run(const struct matcher *matcher, const struct strand *a, const struct strand *b)
{
    const struct participant *x = strand_participant(matcher, a), *y = strand_participant(matcher, b);
    return matcher->all->groups.items[a->group].is_hash || (x->start_ns - MOST_CLOCK_OFFSET_NS <= y->end_ns &&
                                                            y->start_ns - MOST_CLOCK_OFFSET_NS <= x->end_ns);
}

/* A strand that fits nowhere is left in a sequence of its own. */
static void align_sequence(struct matcher *matcher, size_t index)
{
    struct sequence *sequence = &matcher->sequences.items[index];
    struct strand *strands = matcher->strands.items, *first = &strands[sequence->strands.items[0]];
    bool numbered = true, counted = true;
    vec_each (strand, &sequence->strands) {
        numbered &= strands[*strand].numbered;
        counted &= strand_participant(matcher, &strands[*strand])->from_start;
    }

    first->numbered = numbered;
    size_t kept = 1, count = sequence->strands.count;
    for (size_t i = 1; i < count; i++) {
        int32_t number = sequence->strands.items[i];
        struct alignment alignment = {.found = could_be_one_run(matcher, first, &strands[number])};
        if (alignment.found && !numbered && !counted)
            alignment = align_strands(matcher->all, first, &strands[number],
                                      matcher->any_offset &&
                                          strand_participant(matcher, first)->clock !=
                                              strand_participant(matcher, &strands[number])->clock);
        strands[number].numbered = numbered;
        strands[number].shift = alignment.shift;
        /* Recordings of as many calls are taken to be of the same calls. */
        strands[number].is_guess =
            alignment.has_rival && (alignment.shift || strands[number].members.count != first->members.count);
        if (alignment.found) {
            sequence->strands.items[kept++] = number;
            continue;
        }
        matcher_add_sequence(matcher, sequence->group, number);
        sequence = &matcher->sequences.items[index];
        vec_last(&matcher->sequences)->is_messages = sequence->is_messages;
    }
    sequence->strands.count = kept;
}

static int64_t run_of(const struct collectives *all, const struct nccl_kernel *kernel)
{
    return all->clocks.items[all->participants.items[kernel->participant].clock].run;
}

static enum match judge(const struct matcher *matcher, const struct sequence *sequence,
                        const struct collective *collective)
{
    const struct collectives *all = matcher->all;
    const struct rank_group *group = sequence->group == NOBODY ? NULL : &all->groups.items[sequence->group];
    int64_t wanted = sequence->is_messages    ? 2
                     : !group                 ? (int64_t)sequence->strands.count
                     : group->size != UNKNOWN ? group->size
                                              : (int64_t)group->participants.count;
    const struct nccl_kernel *last = collective_kernel(all, collective, collective->count - 1);
    if (group && group->has_twins)
        return MATCH_AMBIGUOUS;
    for (int32_t seat = 1; seat < collective->count; seat++)
        if (!members_agree(collective_member(all, collective, 0), collective_member(all, collective, seat)) ||
            run_of(all, collective_kernel(all, collective, seat)) !=
                run_of(all, collective_kernel(all, collective, 0)))
            return MATCH_CONTRADICTED;
    if (!last->timed)
        return MATCH_UNFINISHED;
    if (matcher->any_offset)
        return collective->count > 1 ? MATCH_WHOLE : MATCH_LACKS_RANKS;
    /* A group of no stated size may have been waiting for a rank that is missing. */
    if (collective->count < MAX(wanted, 2) ||
        (!sequence->is_messages && group && group->size == UNKNOWN && matcher->lacks_ranks))
        return MATCH_LACKS_RANKS;

    for (int32_t seat = 0; seat < collective->count; seat++) {
        const struct nccl_kernel *kernel = collective_kernel(all, collective, seat);
        enum operation operation = collective_member(all, collective, seat)->operation;
        int64_t error_ns = collectives_clock_error_ns(all, &all->participants.items[kernel->participant],
                                                      &all->participants.items[last->participant]);
        if (operation_needs_others(operation) &&
            kernel->end_ns + CLOCK_GRAIN_NS + 2 * error_ns < last->start_ns)
            return MATCH_CONTRADICTED;
    }
    return MATCH_WHOLE;
}

static void make_collectives(struct matcher *matcher, const struct sequence *sequence)
{
    struct collectives *all = matcher->all;
    VEC(struct row) rows = {0};
    vec_each (number, &sequence->strands) {
        const struct strand *strand = &matcher->strands.items[*number];
        int64_t shift = number == sequence->strands.items ? 0 : strand->shift;
        vec_each (index, &strand->members) {
            struct member *member = &all->members.items[*index];
            const struct nccl_kernel *kernel = &all->kernels.items[member->kernel];
            member->is_guess = strand->is_guess;
            vec_push(&rows,
                     (struct row){strand->numbered ? member->number : index - strand->members.items + shift,
                                  !kernel->timed, kernel->start_ns, *index});
        }
    }
    vec_sort_by(&rows, RISING(number), RISING(untimed), RISING(start_ns), RISING(member));
    for (size_t first = 0, end = 0; first < rows.count; first = end) {
        struct collective collective = {.first = (int32_t)all->seats.count,
                                        .group = sequence->group,
                                        .sequence = (int32_t)(sequence - matcher->sequences.items),
                                        .previous = first ? (int32_t)all->list.count - 1 : NOBODY,
                                        .inferred = sequence->group == NOBODY ||
                                                    all->groups.items[sequence->group].inferred};
        for (; end < rows.count && rows.items[end].number == rows.items[first].number; end++) {
            all->members.items[rows.items[end].member].collective = (int32_t)all->list.count;
            vec_push(&all->seats, (int32_t)rows.items[end].member);
        }
        collective.count = (int32_t)(end - first);
        collective.match = judge(matcher, sequence, &collective);
        vec_push(&all->list, collective);
    }
    vec_free(&rows);
}

static void match(struct collectives *all, bool any_offset)
{
    struct matcher matcher = {all, any_offset, .lacks_ranks = collectives_lack_ranks(all)};
    /* The true partners of kernels that look alike may be on a clock that could not be set. */
    vec_each (clock, &all->clocks)
        matcher.lacks_ranks |= all->is_too_regular && clock->is_adrift;
    all->list.count = all->seats.count = 0;
    make_strands(&matcher);
    for (size_t i = 0, count = matcher.sequences.count; i < count; i++)
        align_sequence(&matcher, i);
    unnamed_gather(&matcher);
    vec_each (sequence, &matcher.sequences) {
        make_collectives(&matcher, sequence);
        vec_free(&sequence->strands);
    }
    vec_each (strand, &matcher.strands)
        vec_free(&strand->members);
    vec_free(&matcher.strands);
    vec_free(&matcher.sequences);
}

void collectives_match(struct collectives *all)
{
    places_of_job(all);
    if (all->clocks.count > 1) {
        match(all, true);
        collectives_correct_clocks(all);
    }
    match(all, false);
    if (!collectives_lack_ranks(all) && peers_infer(all))
        match(all, false);
    collectives_state_problems(all);
}
