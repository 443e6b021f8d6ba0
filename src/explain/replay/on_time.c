/* --on-time RANK: the rank reaches each collective when the median rank did. Its lateness is taken out of
 * what led up to its kernel, and whatever else the rank did in that time shrinks with it. */
#include "explain/replay/replay_state.h"

#include "collectives/slices.h"
#include "explain/ranks/excess.h"

#include <string.h>

/* From this time on, this share of the rank's time is cut out. */
struct cut {
    int64_t time_ns;
    double share;
    double earlier_ns; /* cut out before it */
};

typedef VEC(struct cut) cut_list;

/* The link that set a vertex's time, or for a transfer that from its own arrival. */
static const struct link *own_link(const struct graph *graph, uint32_t vertex)
{
    graph_each_link (i, graph, vertex)
        if (graph->links.items[i].binding || graph->vertices.items[vertex].is_transfer)
            return &graph->links.items[i];
    return NULL;
}

/* Replaces `pieces` with the rank's own work, and the gaps in it, that led to a vertex since a time. */
static void list_pieces(const struct graph *graph, uint32_t at, int64_t since_ns, piece_list *pieces)
{
    int64_t now_ns = graph->vertices.items[at].start_ns;
    pieces->count = 0;
    for (const struct link *link; now_ns > since_ns && (link = own_link(graph, at)) && link->from;
         at = link->from) {
        const struct vertex *from = &graph->vertices.items[link->from];
        int64_t starts_ns[] = {from->start_ns + (link->from_start ? 0 : from->length_ns), from->start_ns};
        for (int i = 0; i < 2; i++) {
            int64_t start_ns = CLAMP(starts_ns[i], since_ns, now_ns);
            bool is_communication = i ? from->is_transfer : graph->vertices.items[at].is_transfer;
            if (start_ns < now_ns && !is_communication)
                vec_push(pieces, (struct piece){start_ns, now_ns, 0});
            now_ns = start_ns;
        }
    }
}

static void add_cut(cut_list *cuts, struct map *removed, const struct piece *piece, int64_t time_ns)
{
    double share = (double)time_ns / (double)(piece->end_ns - piece->start_ns);
    vec_push(cuts, (struct cut){piece->start_ns, share, 0});
    vec_push(cuts, (struct cut){piece->end_ns, -share, 0});
    *map_slot(removed, piece->end_ns, 0) += time_ns;
}

/* A piece that is longer than the lateness is a stall, and takes all of the cut. Otherwise the rank was slow
 * throughout. `removed` has what earlier cuts took from each piece, by its end. */
static void add_cuts(cut_list *cuts, struct map *removed, piece_list *pieces, int64_t late_ns)
{
    const struct piece *longest = pieces->items;
    int64_t total_ns = 0;
    vec_each (piece, pieces) {
        const int64_t *gone_ns = map_find(removed, piece->end_ns, 0);
        piece->spare_ns = MAX(piece->end_ns - piece->start_ns - (gone_ns ? *gone_ns : 0), 0);
        total_ns += piece->spare_ns;
        longest = piece->spare_ns > longest->spare_ns ? piece : longest;
    }
    if (total_ns && longest->spare_ns >= late_ns)
        add_cut(cuts, removed, longest, late_ns);
    else if (total_ns)
        vec_each (piece, pieces)
            add_cut(cuts, removed, piece,
                    scaled_ns(piece->spare_ns, MIN((double)late_ns / (double)total_ns, 1)));
}

static double removed_since_ns(const struct cut *cut, int64_t time_ns)
{
    return cut->earlier_ns + CLAMP(cut->share, 0, 1) * (double)(time_ns - cut->time_ns);
}

/* Turns changes of the share into its running sum. */
static void sum_cuts(cut_list *cuts)
{
    vec_sort_by(cuts, RISING(time_ns));
    for (size_t i = 1; i < cuts->count; i++) {
        struct cut *cut = &cuts->items[i];
        cut->earlier_ns = removed_since_ns(cut - 1, cut->time_ns);
        cut->share += cut[-1].share;
    }
}

static double removed_until_ns(const cut_list *cuts, int64_t time_ns)
{
    size_t after = FIRST_WHERE(i, cuts->count, cuts->items[i].time_ns > time_ns);
    return after ? removed_since_ns(&cuts->items[after - 1], time_ns) : 0;
}

/* Shrinks a scheduled time by the share that is cut out of the recorded stretch behind it. */
static void shrink(const cut_list *cuts, int64_t *time_ns, int64_t end_ns, int64_t recorded_ns)
{
    double removed_ns = removed_until_ns(cuts, end_ns) - removed_until_ns(cuts, end_ns - recorded_ns);
    if (*time_ns > 0 && recorded_ns > 0 && removed_ns > 0)
        *time_ns = scaled_ns(*time_ns, MAX(1 - removed_ns / (double)recorded_ns, 0));
}

/* `cuts` has a list for each participant. */
static void apply_cuts(struct replay *replay, const struct collectives *all, const cut_list *cuts)
{
    const struct graph *graph = replay->graph;
    const struct participant *ranks = all->participants.items;
    for (uint32_t at = 1; at < graph->vertices.count; at++) {
        const struct vertex *vertex = &graph->vertices.items[at];
        const struct track *track = trace_track(replay->trace, vertex->track);
        for (size_t rank = FIRST_WHERE(i, all->participants.count, ranks[i].process >= track->process);
             !vertex->is_transfer && rank < all->participants.count && ranks[rank].process == track->process;
             rank++) {
            if (!cuts[rank].count || (vertex->role == VERTEX_OP && track->device != ranks[rank].device))
                continue;
            shrink(&cuts[rank], &replay->schedule.length_ns[at], vertex->start_ns + vertex->length_ns,
                   vertex->length_ns);
            graph_each_link (i, graph, at)
                if (graph->links.items[i].from)
                    shrink(&cuts[rank], &replay->schedule.latency_ns[i], vertex->start_ns,
                           graph_gap_ns(graph, &graph->links.items[i], at));
        }
    }
}

/* Ranks on one GPU take turns. Where the turns follow NCCL's ring, a transfer ends within one round of them.
 * Where they do not, each hop waits for a turn, and ranks that wait long for a late one have made the hops
 * between them beforehand. Those are now part of the transfer. */
static void add_turns(struct replay *replay, const struct collectives *all,
                      const struct collective *collective)
{
    const struct nccl_kernel *last = collective_kernel(all, collective, collective->count - 1);
    uint64_t gpu = all->participants.items[last->participant].gpu;
    int64_t sharers = 0;
    for (int32_t seat = 0; gpu && seat < collective->count; seat++)
        sharers += all->participants.items[collective_kernel(all, collective, seat)->participant].gpu == gpu;
    if (sharers < 3 || last->end_ns - last->start_ns < sharers * LONGEST_SLICE_NS)
        return;
    int64_t more_ns = scaled_ns((sharers - 2) * USUAL_SLICE_NS, replay_outlook(replay, 0, 1, 2));
    for (int32_t seat = 0; seat < collective->count; seat++) {
        uint32_t vertex = graph_find(replay->graph, collective_kernel(all, collective, seat)->id);
        replay->schedule.length_ns[vertex] += vertex ? more_ns : 0;
    }
    replay_assume(replay, "The ranks take turns on one GPU. When none is late, a transfer needs more turns.");
}

/* One rank's lateness in a step; without steps, in the whole trace. */
struct late_step {
    double late_ns, shifted_ns;
    int32_t worst; /* of the kernels with the shifted part */
};

/* What lies in no step comes after the last. */
static size_t place_of(const struct loop *loop, const struct step *step)
{
    return !loop ? 0 : step ? (size_t)(step - loop->steps.items) : loop->steps.count;
}

/* `met` marks the collectives that some rank was late for. Where the ranks set out for those from different
 * places in the program, the time was lost anywhere in the step, and is cut where the rank has more work. */
static void find_cuts(struct replay *replay, const struct ranks *ranks, const struct participant *rank,
                      cut_list *cuts, bool *met)
{
    const struct collectives *all = &ranks->all;
    const struct loop *loop = steps_loop_of(replay->loops, rank->process);
    struct late_step *steps = xcalloc(place_of(loop, NULL) + 1, sizeof *steps);
    VEC(int32_t) late = {0};
    for (int32_t i = rank->first_kernel; i < rank->first_kernel + rank->kernel_count; i++) {
        const struct arrival *arrival = &ranks->arrivals[i];
        if (arrival->late_ns <= 0 || !graph_find(replay->graph, all->kernels.items[i].id))
            continue;
        const struct collective *late_in = &all->list.items[arrival->late_in];
        const struct step *step = steps_around(loop, all->kernels.items[i].start_ns);
        struct late_step *sum = &steps[place_of(loop, step)];
        vec_push(&late, i);
        sum->late_ns += (double)arrival->late_ns;
        if (step ? ranks_set_out_apart(ranks, late_in) : !loop && collective_takes_turns(all, late_in)) {
            sum->worst = sum->shifted_ns > 0 && ranks->arrivals[sum->worst].late_ns > arrival->late_ns
                             ? sum->worst
                             : i;
            sum->shifted_ns += (double)arrival->late_ns;
        }
        if (collective_takes_turns(all, late_in))
            replay->error_percent =
                MAX(replay->error_percent,
                    late_in->inferred ? UNLABELLED_PIPELINE_ERROR_PERCENT : PIPELINE_ERROR_PERCENT);
        if (!met[arrival->late_in])
            add_turns(replay, all, late_in);
        met[arrival->late_in] = true;
    }
    piece_list pieces = {0};
    struct map removed = {0};
    vec_each (index, &late) {
        const struct arrival *arrival = &ranks->arrivals[*index];
        const struct nccl_kernel *kernel = &all->kernels.items[*index];
        const struct step *step = steps_around(loop, kernel->start_ns);
        const struct late_step *sum = &steps[place_of(loop, step)];
        if (sum->shifted_ns <= sum->late_ns / 4) {
            list_pieces(replay->graph,
                        graph_first_vertex(replay->graph, graph_find(replay->graph, kernel->id)),
                        ranks_last_met_ns(ranks, &all->list.items[arrival->late_in]), &pieces);
            add_cuts(cuts, &removed, &pieces, arrival->late_ns);
        } else if (*index == sum->worst) {
            const struct participant *other =
                &all->participants.items[ranks_usual_kernel(ranks, *index)->participant];
            ranks_excess(replay->trace, rank, other,
                         step ? step->start_ns : MAX(rank->start_ns, other->start_ns),
                         step ? step->end_ns : MIN(rank->end_ns, other->end_ns), &pieces);
            vec_each (piece, &pieces)
                add_cut(cuts, &removed, piece, piece->spare_ns);
        }
    }
    free(steps);
    vec_free(&late);
    vec_free(&pieces);
    map_free(&removed);
    sum_cuts(cuts);
}

static bool is_meant(const struct participant *rank, const char *target)
{
    return strcmp(target, EVERY_RANK) == 0 || strcmp(ranks_target(rank).text, target) == 0;
}

static const struct participant *find_rank(const struct ranks *ranks, const char *target, struct error *error)
{
    const struct collectives *all = &ranks->all;
    const struct participant *found = NULL;
    vec_each (participant, &all->participants)
        if (is_meant(participant, target))
            found = participant;
    if (!all->participants.count)
        error_format(error, "--on-time needs the ranks of a job, and this trace has no NCCL kernels");
    else if (!found && all->participants.items->rank == UNKNOWN)
        error_format(error, "no rank is named %.100s; this trace states no ranks, so give PID:GPU, as in %s",
                     target, ranks_target(all->participants.items).text);
    else if (!found)
        error_format(error, "no rank is named %.100s; `cutline stats --report ranks` lists them", target);
    return found;
}

static int64_t count_unmatched(const struct ranks *ranks, const struct participant *rank)
{
    int64_t count = 0;
    for (int32_t i = 0; i < rank->kernel_count; i++)
        count += ranks->arrivals[rank->first_kernel + i].wait_ns == UNKNOWN;
    return count;
}

bool change_lateness(struct replay *replay, const struct change *change, struct error *error)
{
    const struct ranks *ranks = explainer_ranks(replay->explainer);
    const struct participant *rank = find_rank(ranks, change->target, error);
    if (!rank)
        return false;
    cut_list *cuts = xcalloc(ranks->all.participants.count, sizeof *cuts);
    bool *met = xcalloc(ranks->all.list.count + 1, sizeof *met);
    int64_t unmatched = 0, kernels = 0;
    bool is_late = false;
    for (size_t i = 0; i < ranks->all.participants.count; i++) {
        const struct participant *each = &ranks->all.participants.items[i];
        if (!is_meant(each, change->target))
            continue;
        find_cuts(replay, ranks, each, &cuts[i], met);
        is_late |= cuts[i].count > 0;
        unmatched += count_unmatched(ranks, each);
        kernels += each->kernel_count;
    }
    apply_cuts(replay, &ranks->all, cuts);
    for (size_t i = 0; i < ranks->all.participants.count; i++)
        vec_free(&cuts[i]);
    free(cuts);
    free(met);
    struct quantity label =
        strcmp(change->target, EVERY_RANK) == 0 ? units_format("any rank") : participant_label(rank);
    bool is_unsure = unmatched == kernels || (ranks->all.problems.count && unmatched);
    if (is_unsure && !is_late)
        return error_set(error,
                         "%s of the %s collectives of %s were not matched, so its lateness is unknown. %s",
                         units_count(unmatched).text, units_count(kernels).text, label.text,
                         ranks->all.problems.count ? ranks->all.problems.items[0] : "");
    if (is_unsure)
        replay_assume(replay, "It stays as late as it was for the %s collectives that were not matched.",
                      units_count(unmatched).text);
    if (replay->error_percent)
        replay_assume(replay,
                      "The stages of a pipeline wait for each other anyway, so its lateness is an estimate.");
    replay_assume(
        replay,
        is_late ? "What made %s later than the median rank is gone, and the network is as fast as it was."
                : "Nothing changes for %s, which was never later than the median rank by its own doing.",
        label.text);
    return true;
}
