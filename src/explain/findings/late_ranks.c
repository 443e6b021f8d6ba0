/* Finds the ranks that keep the others waiting: one, several together, or each in its turn. */
#include "base/text.h"
#include "explain/findings/late_work.h"
#include "explain/findings/ranks.h"

struct candidate {
    int64_t late_ns, caused_ns, place;
    const struct participant *participant;
    late_list late;
    struct map by_step; /* its lateness in each step, or without steps at each collective */
    int64_t worst_ns;   /* of those */
    bool is_settled;    /* it is in a group already, or was only unlucky */
};

typedef VEC(struct candidate) candidate_list;

/* The rank's kernels that were late, the latest first. Adds the waiting that it caused to *caused_ns. */
static late_list late_kernels(struct analysis *analysis, const struct ranks *ranks,
                              const struct participant *participant, int64_t *caused_ns)
{
    struct steady_time time = rank_steady_time(analysis, participant);
    late_list late = {0};
    for (int32_t i = participant->first_kernel; i < participant->first_kernel + participant->kernel_count;
         i++) {
        if (ranks->all.kernels.items[i].start_ns < time.start_ns ||
            ranks->all.kernels.items[i].start_ns >= time.end_ns)
            continue;
        losses_accumulate(caused_ns, ranks->arrivals[i].caused_ns);
        if (ranks->arrivals[i].late_ns > 0)
            vec_push(&late, (struct late_kernel){ranks->arrivals[i].late_ns, i});
    }
    vec_sort_by(&late, FALLING(late_ns), RISING(kernel));
    return late;
}

static int64_t sum_ns(const late_list *late)
{
    int64_t total_ns = 0;
    vec_each (kernel, late)
        losses_accumulate(&total_ns, kernel->late_ns);
    return total_ns;
}

/* Half of all the lateness is in arrivals at least this late. Most others may be only jitter. */
static int64_t usual_late_ns(const late_list *late)
{
    const struct late_kernel *kernel = late->items;
    for (int64_t left_ns = sum_ns(late) / 2; kernel < vec_last(late) && left_ns > kernel->late_ns; kernel++)
        left_ns -= kernel->late_ns;
    return kernel->late_ns;
}

/* Of the rank's steady steps, as many as have collectives that were matched. */
static int64_t matched_steps(const struct analysis *analysis, const struct ranks *ranks,
                             const struct participant *rank)
{
    struct steady_time time = rank_steady_time(analysis, rank);
    const struct loop *loop = steps_loop_of(&analysis->loops, rank->process);
    struct map steps = {0};
    for (int32_t i = rank->first_kernel; loop && i < rank->first_kernel + rank->kernel_count; i++) {
        int64_t start_ns = ranks->all.kernels.items[i].start_ns;
        if (ranks->arrivals[i].wait_ns != UNKNOWN && start_ns >= time.start_ns && start_ns < time.end_ns)
            map_slot(&steps, (int64_t)steps_index_at(loop, start_ns), 0);
    }
    int64_t count = (int64_t)steps.count;
    map_free(&steps);
    return count ? MIN(count, time.steps) : time.steps;
}

/* Whether much of the waiting that a rank causes may lie in collectives that a replay must leave as they are.
 */
static bool hides_saving(const struct ranks *ranks, const struct candidate *rank)
{
    int64_t from_ns = INT64_MAX, to_ns = INT64_MIN;
    vec_each (late, &rank->late) {
        from_ns = MIN(from_ns, ranks->all.kernels.items[late->kernel].start_ns);
        to_ns = MAX(to_ns, ranks->all.kernels.items[late->kernel].end_ns);
    }
    struct rank_total *totals = ranks_totals(ranks, from_ns, to_ns);
    int64_t most_ns = 0;
    for (size_t i = 0; ranks->all.problems.count && i < ranks->all.participants.count; i++)
        most_ns = MAX(most_ns, totals[i].unmatched_ns);
    free(totals);
    return most_ns > rank->late_ns / 2;
}

/* `who` was late with these kernels. The finding's text is the caller's to end and to set. */
static struct finding *add_lateness(struct buffer *text, struct analysis *analysis, const struct ranks *ranks,
                                    const late_list *late, enum cause cause, const char *subject,
                                    const char *who)
{
    struct finding *finding = analysis_add(analysis, cause, subject, NULL);
    const struct participant *rank = ranks_participant(ranks, (int32_t)late->items->kernel);
    int64_t recorded = rank_steady_time(analysis, rank).steps, steps = matched_steps(analysis, ranks, rank);
    int64_t each = (int64_t)late->count >= steps / 2 ? steps : 1;
    each -=
        each > 2 && (int64_t)late->count == each - 1; /* the first has no earlier meeting to be late from */
    const struct arrival *worst = &ranks->arrivals[late->items->kernel];
    rank_set_loss(analysis, finding, sum_ns(late));
    finding->step_lost_ns = scaled_ns(finding->step_lost_ns, (double)recorded / (double)steps);
    finding->count = (int64_t)late->count;
    finding->example = ranks->all.kernels.items[late->items->kernel].id;
    finding->inferred = ranks->all.list.items[worst->late_in].inferred;
    buffer_printf(text, "%s %s reached its collectives %s later than the median rank, by its own doing.",
                  each <= 1          ? "In all,"
                  : steps < recorded ? "In an average step of those that all ranks recorded,"
                                     : "In an average step",
                  who, units_duration(finding->lost_ns / each).text);
    return finding;
}

/* Says what made the others of a group late, where that is not `reason`. A few, spread over it, stand for
 * all. Returns whether any differs. */
static bool describe_other_reasons(struct buffer *text, struct analysis *analysis, const struct ranks *ranks,
                                   const candidate_list *group, const struct participant *first,
                                   struct late_reason reason)
{
    struct map said = {0};
    size_t read = MIN(group->count, MOST_LATE_RANKS_NAMED);
    map_slot(&said, reason.kind, reason.name);
    for (size_t i = 0; i < read; i++) {
        const struct candidate *rank = &group->items[i * group->count / read];
        if (rank->participant == first)
            continue;
        struct buffer words = {0};
        reason = late_work_describe(&words, analysis, ranks, &rank->late, NULL);
        if (reason.kind != DIFFERENCE_COUNT && !map_find(&said, reason.kind, reason.name)) {
            map_slot(&said, reason.kind, reason.name);
            buffer_printf(text, " The cause differs for %s.%s", participant_label(rank->participant).text,
                          buffer_text(&words));
        }
        buffer_free(&words);
    }
    bool differs = said.count > 1;
    map_free(&said);
    return differs;
}

/* The first of the group is the latest. */
static void add_late_ranks(struct analysis *analysis, const struct ranks *ranks, candidate_list *group)
{
    const struct candidate latest = *group->items;
    const struct participant *first = latest.participant;
    struct buffer text = {0}, subject = {0};
    size_t named = group->count > MOST_LATE_RANKS_NAMED ? 1 : group->count;
    if (named == group->count)
        vec_sort_by(group, RISING(place));
    for (size_t i = 0; i < named; i++)
        buffer_printf(&subject, "%s%s", text_list_separator(i, named),
                      participant_label(group->items[i].participant).text);
    if (named < group->count)
        buffer_printf(&subject, " and %s others", units_count((int64_t)group->count - 1).text);
    struct finding *finding = add_lateness(
        &text, analysis, ranks, &latest.late, group->count > 1 ? CAUSE_LATE_RANKS : CAUSE_LATE_RANK,
        buffer_text(&subject), group->count > 1 ? participant_label(first).text : "it");
    struct late_reason reason = late_work_describe(&text, analysis, ranks, &latest.late, finding);
    if (group->count > 1)
        buffer_printf(&text, " The other%s late in the same %s.", group->count > 2 ? "s were" : " was",
                      analysis->loop ? "steps" : "collectives");
    bool is_shared = !describe_other_reasons(&text, analysis, ranks, group, first, reason);
    late_work_advise(finding, reason, group->count, is_shared);
    int64_t steps = rank_steady_time(analysis, first).steps;
    if (analysis->loop && steps < FEWEST_STEPS_TO_BLAME &&
        latest.late_ns / MAX(steps - 1, (int64_t)latest.by_step.count) <
            latest.worst_ns / 100 * NEARLY_EVERY_STEP_PERCENT) {
        buffer_printf(&text,
                      " It was not as late in every step, and %s steps are too few to rule out chance.",
                      units_count(steps).text);
        finding->inferred = true;
    }
    int64_t error_ns = 0;
    vec_each (rank, &ranks->all.participants)
        error_ns = MAX(error_ns, ranks_clock_error_ns(ranks, analysis->trace, rank));
    if (error_ns > usual_late_ns(&latest.late) / 4) {
        buffer_printf(
            &text,
            " The clocks agree only to %s, so this and the saving may be far off; profile fewer steps.",
            units_duration(error_ns).text);
        finding->inferred = true;
    }
    bool is_hidden = hides_saving(ranks, &latest);
    if (is_hidden)
        buffer_puts(&text, " Many collectives were not matched, so the saving is unknown.");
    finding->rank = first->rank;
    finding->text = buffer_take(&text);
    for (size_t i = 0; !is_hidden && i < named; i++)
        cause_replay(finding->row,
                     named < group->count ? EVERY_RANK : ranks_target(group->items[i].participant).text,
                     &finding->whatif);
    buffer_free(&subject);
}

static int64_t step_of(const struct analysis *analysis, const struct ranks *ranks,
                       const struct late_kernel *kernel)
{
    const struct loop *loop = analysis->loop;
    int32_t late_in = ranks->arrivals[kernel->kernel].late_in;
    int64_t time_ns = ranks_release_ns(ranks, &ranks->all.list.items[late_in]);
    return loop ? (int64_t)steps_index_at(loop, time_ns) : late_in;
}

/* The median rank's. Errors are stated against the first clock, so this is how far that one may be off. */
static int64_t usual_clock_error_ns(const struct analysis *analysis, const struct ranks *ranks)
{
    VEC(int64_t) errors = {0};
    vec_each (rank, &ranks->all.participants)
        vec_push(&errors, ranks_clock_error_ns(ranks, analysis->trace, rank));
    sort_integers(errors.items, errors.count);
    int64_t error_ns = errors.count ? errors.items[errors.count / 2] : 0;
    vec_free(&errors);
    return error_ns;
}

static struct candidate candidate_of(struct analysis *analysis, const struct ranks *ranks,
                                     const struct participant *participant, int64_t usual_error_ns)
{
    struct candidate rank = {.participant = participant,
                             .place = participant - ranks->all.participants.items};
    rank.late = late_kernels(analysis, ranks, participant, &rank.caused_ns);
    /* The clocks alone could make it seem that late. */
    int64_t error_ns = MAX(ranks_clock_error_ns(ranks, analysis->trace, participant), usual_error_ns);
    if (rank.late.count && rank.late.items->late_ns / 3 * 2 <= error_ns)
        rank.late.count = 0;
    rank.late_ns = sum_ns(&rank.late);
    vec_each (kernel, &rank.late) {
        int64_t *step_ns = map_slot(&rank.by_step, step_of(analysis, ranks, kernel), 0);
        losses_accumulate(step_ns, kernel->late_ns);
        rank.worst_ns = MAX(rank.worst_ns, *step_ns);
    }
    return rank;
}

/* Moves the first rank into `group`, with those after it that are mostly late in the same steps: they hide
 * behind it, and mending one alone saves nothing. Returns the waiting that they caused. */
static int64_t gather(struct candidate *first, const struct candidate *end, candidate_list *group)
{
    int64_t caused_ns = 0;
    group->count = 0;
    for (struct candidate *other = first; other < end; other++) {
        int64_t shared_ns = 0;
        for (size_t i = 0; !other->is_settled && i < other->by_step.capacity; i++) {
            const struct map_entry *step = &other->by_step.entries[i];
            const int64_t *first_ns = step->used ? map_find(&first->by_step, step->a, 0) : NULL;
            losses_accumulate(&shared_ns, first_ns ? MIN(*first_ns, step->value) : 0);
        }
        if (shared_ns <= other->late_ns / 2)
            continue;
        other->is_settled = true;
        losses_accumulate(&caused_ns, other->caused_ns);
        vec_push(group, *other);
    }
    return caused_ns;
}

/* Where the work varies, some rank has bad luck. One is to blame if it is late in nearly every step, or by
 * far more than the rest ever are. */
static bool is_unlucky(const struct analysis *analysis, const struct candidate *rank, int64_t usual_worst_ns)
{
    int64_t steps = rank_steady_time(analysis, rank->participant).steps;
    return analysis->loop && (int64_t)rank->by_step.count * 100 < steps * NEARLY_EVERY_STEP_PERCENT &&
           rank->worst_ns / LATE_RANK_FACTOR < usual_worst_ns;
}

/* The ranks that were named, with `named_ns`, are not the most of it: each collective waits for whichever is
 * last. Stages of a pipeline take turns by design. */
static void find_uneven_ranks(struct analysis *analysis, const struct ranks *ranks, const candidate_list *all,
                              int64_t named_ns)
{
    struct late_kernel *latest = xcalloc(ranks->all.list.count + 1, sizeof *latest);
    late_list late = {0};
    vec_each (rank, all)
        vec_each (kernel, &rank->late) {
            int32_t late_in = ranks->arrivals[kernel->kernel].late_in;
            if (kernel->late_ns > latest[late_in].late_ns)
                latest[late_in] = *kernel;
        }
    /* Other groups may wait at the same time, so one rank's collectives stand for the job. */
    const struct participant *one = all->items->participant;
    for (int32_t i = one->first_kernel; i < one->first_kernel + one->kernel_count; i++) {
        int32_t number = ranks->all.members.items[ranks->all.kernels.items[i].first_member].collective;
        if (number != NOBODY && latest[number].late_ns &&
            !collective_takes_turns(&ranks->all, &ranks->all.list.items[number]))
            vec_push(&late, latest[number]);
    }
    vec_sort_by(&late, FALLING(late_ns), RISING(kernel));
    if (sum_ns(&late) >= MAX(rank_time_ns(analysis) / 100 * WORTHWHILE_PERCENT, NEVER_LISTED_NS) &&
        sum_ns(&late) / 2 > named_ns && (int64_t)late.count >= LOOP_MIN_TURNS) {
        struct buffer text = {0};
        struct finding *finding =
            add_lateness(&text, analysis, ranks, &late, CAUSE_UNEVEN_RANKS, "", "one rank or another");
        late_work_describe(&text, analysis, ranks, &late, finding);
        buffer_printf(&text,
                      " The saving is of that time being gone; work that is only shared out evenly saves %s.",
                      all->count == 2 ? "about half as much" : "less");
        finding->text = buffer_take(&text);
        cause_replay(finding->row, "", &finding->whatif);
    }
    vec_free(&late);
    free(latest);
}

/* Every rank is a little late now and then. One is named only if it stands out. */
void find_late_ranks(struct analysis *analysis, const struct ranks *ranks)
{
    candidate_list all = {0}, group = {0};
    int64_t caused_ns = 0, late_ns = 0, usual_worst_ns = 0, named_ns = 0;
    int64_t usual_error_ns = usual_clock_error_ns(analysis, ranks);
    vec_each (participant, &ranks->all.participants) {
        vec_push(&all, candidate_of(analysis, ranks, participant, usual_error_ns));
        losses_accumulate(&caused_ns, vec_last(&all)->caused_ns);
    }
    if (!all.items)
        return;
    vec_sort_by(&all, FALLING(late_ns), RISING(place));
    int64_t usual_ns = all.items[all.count / 2].late_ns;
    vec_each (rank, &all) /* the jitter of many ranks would add up to more than one's lateness */
        losses_accumulate(&late_ns, MAX(rank->late_ns - usual_ns, 0));
    struct candidate *end = all.items;
    while (end->late_ns >= MAX(rank_time_ns(analysis) / 100 * NOTABLE_PERCENT, NEVER_LISTED_NS) &&
           end->late_ns / LATE_RANK_FACTOR > usual_ns)
        end++;
    for (const struct candidate *rank = end; rank < all.items + all.count; rank++)
        usual_worst_ns = MAX(usual_worst_ns, rank->worst_ns);
    for (struct candidate *rank = all.items; rank < end; rank++)
        rank->is_settled = is_unlucky(analysis, rank, usual_worst_ns);
    for (struct candidate *rank = all.items; rank < end; rank++) {
        int64_t own_ns = rank->is_settled ? 0 : gather(rank, end, &group);
        /* In a deep pipeline most waiting is by design, and nobody's lateness. */
        if (own_ns > 0 && (own_ns > caused_ns / 100 * LATE_RANK_PERCENT || rank->late_ns > late_ns / 2)) {
            add_late_ranks(analysis, ranks, &group);
            losses_accumulate(&named_ns, rank->late_ns);
            caused_ns -= own_ns; /* one long stall must not hide a rank that is always late */
        }
    }
    find_uneven_ranks(analysis, ranks, &all, named_ns);
    vec_each (rank, &all) {
        vec_free(&rank->late);
        map_free(&rank->by_step);
    }
    vec_free(&all);
    vec_free(&group);
}
