#include "tui/state/rank_lines.h"

#include "explain/thresholds.h"
#include "tui/state/layout.h"
#include "tui/state/selection.h"

enum {
    KERNELS_AT_ONCE = 4000, /* that communicate */
    OPERATIONS_AT_ONCE = 100000,
    /* Lateness is mentioned from one part in this many of the time, where the window has one part in this
     * many of the usual. */
    TIME_PARTS = 100,
    WAITING_PARTS = 4
};

void rank_lines_glance(struct viewer *viewer)
{
    const bool *names = trace_process_count(viewer->trace) > 1
                            ? communication_names(&viewer->communication, viewer->trace)
                            : NULL;
    int64_t kernels = 0;
    for (int32_t name = 1; names && name <= trace_name_count(viewer->trace); name++)
        kernels += names[name] ? trace_name_uses(viewer->trace, name, CATEGORY_BIT(CATEGORY_KERNEL)) : 0;
    const struct loop *loop = steps_main_loop(&viewer->loops.list);
    if (viewer->communication.has_too_many && trace_process_count(viewer->trace) > 1 && loop &&
        loop->median->time_ns[GPU_COMMUNICATION])
        kernels = trace_gpu_extent(viewer->trace).count;
    viewer->ranks.is_job = kernels > 0;
    if (viewer->ranks.is_job && kernels <= KERNELS_AT_ONCE &&
        trace_gpu_extent(viewer->trace).count <= OPERATIONS_AT_ONCE)
        rank_lines_order(viewer);
}

bool rank_lines_are_due(const struct viewer *viewer)
{
    return viewer->ranks.is_job && !viewer->ranks.ranks;
}

/* The first collectives wait for ranks that are still starting, which says nothing of the job. */
static const struct step *after_warm_up(const struct loop *loop, size_t *count)
{
    const struct step *last = vec_last(&loop->steps), *first = last;
    while (first > loop->steps.items && first[-1].window == last->window && first[-1].phase != STEP_WARM_UP)
        first--;
    /* The outermost steps may lack their neighbours' work. */
    if (last - first > 1) {
        first += first == loop->steps.items;
        last--;
    }
    *count = (size_t)(last - first + 1);
    return first;
}

/* In a step; 0 if it is too little to mention. */
static int64_t lateness_ns(const struct rank_sum *sum)
{
    if (sum->total.late_ns < sum->length_ns / TIME_PARTS ||
        sum->total.late_ns / LATE_RANK_FACTOR <= sum->usual_late_ns)
        return 0;
    return sum->total.late_ns / MAX(sum->steps, 1);
}

/* Of these steps, or with none of the whole trace. */
static struct rank_sum *sum_by_process(const struct viewer *viewer, const struct step *first, size_t count)
{
    const struct ranks *ranks = viewer->ranks.ranks;
    struct extent all = trace_extent(viewer->trace, 0);
    int64_t from_ns = count ? first->start_ns : all.start_ns,
            to_ns = count ? first[count - 1].end_ns : all.end_ns + 1;
    struct rank_total *totals = ranks_totals(ranks, from_ns, to_ns);
    struct rank_sum *sums = xcalloc((size_t)trace_process_count(viewer->trace) + 1, sizeof *sums);
    for (size_t i = 0; i < ranks->all.participants.count; i++) {
        struct rank_sum *sum = &sums[ranks->all.participants.items[i].process];
        if (!totals[i].matched || totals[i].caused_ns == UNKNOWN)
            continue;
        sum->steps = (int64_t)count;
        sum->length_ns = to_ns - from_ns;
        sum->total.matched += totals[i].matched;
        sum->total.waited_ns = saturating_add(sum->total.waited_ns, totals[i].waited_ns);
        sum->total.caused_ns = saturating_add(sum->total.caused_ns, totals[i].caused_ns);
        sum->total.late_ns = saturating_add(sum->total.late_ns, totals[i].late_ns);
    }
    VEC(struct rank_total) sorted = {.items = totals, .count = ranks->all.participants.count};
    vec_sort_by(&sorted, FALLING(late_ns));
    for (int32_t process = 1; process <= trace_process_count(viewer->trace); process++)
        sums[process].usual_late_ns = MAX(totals[ranks->all.participants.count / 2].late_ns, 0);
    free(totals);
    return sums;
}

static void choose_sums(struct viewer *viewer)
{
    struct rank_lines *lines = &viewer->ranks;
    const struct loop *loop = steps_main_loop(&viewer->loops.list);
    size_t count = 0;
    const struct step *first = loop ? steps_steady_run(loop, (size_t)loop->steady_count, &count) : NULL;
    lines->others = MAX((int64_t)lines->ranks->all.participants.count - 1, 1);
    lines->sums = sum_by_process(viewer, first, loop ? MAX(count, 1) : 0);
    if (!loop)
        return;
    first = after_warm_up(loop, &count);
    struct rank_sum *wider = sum_by_process(viewer, first, count);
    for (int32_t process = 1; process <= trace_process_count(viewer->trace); process++)
        if (lateness_ns(&wider[process]) / 2 > lateness_ns(&lines->sums[process]))
            lines->sums[process] = wider[process];
    free(wider);
}

void rank_lines_order(struct viewer *viewer)
{
    if (!rank_lines_are_due(viewer))
        return;
    bool is_at_top = !viewer->place.scroll && !viewer_has_selection(viewer) && viewer->layout.cursor <= 0;
    viewer->ranks.ranks = explainer_ranks(viewer->explainer);
    choose_sums(viewer);
    viewer->tree.lateness_ns.count = 0;
    for (int32_t process = 0; process <= trace_process_count(viewer->trace); process++)
        vec_push(&viewer->tree.lateness_ns, lateness_ns(&viewer->ranks.sums[process]));
    viewer_rebuild_tree(viewer);
    if (is_at_top)
        selection_enter_process(viewer, 0);
    if (viewer->axis.width)
        layout_scroll_to_cursor(viewer);
}

void rank_lines_find_peers(struct viewer *viewer)
{
    struct rank_lines *lines = &viewer->ranks;
    const struct event *selected = &viewer->place.selected;
    id_list ids = {0};
    lines->peers.count = 0;
    if (!lines->is_job || !selected->id ||
        !gpu_communicates(viewer->trace, selected->name, selected->category))
        return;
    ranks_partners(explainer_ranks(viewer->explainer), selected->id, &ids);
    sort_integers(ids.items, ids.count);
    struct event peer;
    vec_each (id, &ids)
        if (ids.count > 1 && events_get(viewer->trace, *id, &peer) && !peer.untimed)
            vec_push(&lines->peers, peer);
    vec_free(&ids);
}

void rank_lines_free(struct rank_lines *lines)
{
    free(lines->sums);
    vec_free(&lines->peers);
    *lines = (struct rank_lines){0};
}

bool rank_lines_is_peer(const struct rank_lines *lines, int64_t id)
{
    size_t index = FIRST_WHERE(i, lines->peers.count, lines->peers.items[i].id >= id);
    return index < lines->peers.count && lines->peers.items[index].id == id;
}

int64_t rank_lines_wait_ns(const struct rank_lines *lines, int64_t id)
{
    int32_t kernel = lines->ranks ? ranks_kernel(lines->ranks, id) : NOBODY;
    return kernel == NOBODY || lines->ranks->arrivals[kernel].wait_ns == UNKNOWN
               ? 0
               : lines->ranks->arrivals[kernel].wait_ns;
}

/* Whether the collectives in the window, or a step after it, show far less lateness than is usual. */
static bool is_on_time_here(const struct viewer *viewer, int32_t process)
{
    const struct rank_lines *lines = &viewer->ranks;
    const struct collectives *all = &lines->ranks->all;
    const struct rank_sum *sum = &lines->sums[process];
    int64_t from_ns = viewer->axis.window.start_ns,
            to_ns = viewer->axis.end_ns + sum->length_ns / MAX(sum->steps, 1);
    double here_ns = 0, count = 0;
    vec_each (rank, &all->participants) {
        const struct nccl_kernel *kernels = all->kernels.items + rank->first_kernel;
        const struct arrival *arrivals = lines->ranks->arrivals + rank->first_kernel;
        size_t own = rank->process == process ? (size_t)rank->kernel_count : 0;
        size_t first = FIRST_WHERE(i, own, !kernels[i].timed || kernels[i].start_ns >= from_ns);
        for (size_t i = first; i < MIN(own, first + KERNELS_AT_ONCE) && kernels[i].start_ns < to_ns;
             i++, count++)
            here_ns += (double)MAX(arrivals[i].late_ns, 0);
    }
    return count > 0 && count < KERNELS_AT_ONCE &&
           here_ns / count * WAITING_PARTS < (double)sum->total.late_ns / (double)sum->total.matched;
}

struct quantity rank_lines_lateness(const struct viewer *viewer, int32_t process)
{
    const struct rank_lines *lines = &viewer->ranks;
    int64_t late_ns = lines->sums ? lateness_ns(&lines->sums[process]) : 0;
    return late_ns && !is_on_time_here(viewer, process) ? units_format("+%s", units_duration(late_ns).text)
                                                        : (struct quantity){""};
}

void rank_lines_describe(const struct rank_lines *lines, int32_t process, const char *label,
                         struct document *document)
{
    const struct rank_sum *sum = lines->sums ? &lines->sums[process] : NULL;
    if (!sum || !sum->total.matched)
        return;
    const struct rank_total *own = &sum->total;
    int64_t steps = MAX(sum->steps, 1);
    const char *when = sum->steps ? "in an average step" : "in all";
    if (lateness_ns(sum))
        document_add(document, label, "is %s behind the median rank %s, and waits %s",
                     units_duration(own->late_ns / steps).text, when,
                     units_duration(own->waited_ns / steps).text);
    else
        document_add(document, label, "keeps the others waiting %s %s, and waits %s",
                     units_duration(own->caused_ns / lines->others / steps).text, when,
                     units_duration(own->waited_ns / steps).text);
}
