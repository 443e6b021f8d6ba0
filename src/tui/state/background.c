#include "tui/state/background.h"

#include "base/thread.h"
#include "tui/state/viewer.h"

#include <stdatomic.h>

enum {
    MOST_EVENTS_PONDERED = 300000 /* their findings take about half a second and 30 MiB */
};

struct background {
    atomic_bool is_left; /* by the thread or the viewer; the second to leave frees it */
    char *path;
    struct extent extent; /* which tells whether the path still leads to the viewer's trace */
    bool wants_ranks, wants_findings;

    struct ranks *ranks;
    bool has_findings;
    loop_list loops;
    struct findings findings;
};

static bool ponders(const struct viewer *viewer)
{
    return !viewer->advice.is_known && !trace_is_live(viewer->trace) &&
           trace_extent(viewer->trace, 0).count <= MOST_EVENTS_PONDERED;
}

bool background_is_due(const struct viewer *viewer)
{
    return rank_lines_are_due(viewer) || ponders(viewer);
}

static void leave(struct background *work)
{
    if (!atomic_exchange(&work->is_left, true))
        return;
    ranks_close(work->ranks);
    steps_free(&work->loops);
    findings_free(&work->findings);
    free(work->path);
    free(work);
}

static bool is_wanted(void *context, const char *what, int64_t done, int64_t total)
{
    (void)what, (void)done, (void)total;
    return !((struct background *)context)->is_left;
}

static void read_trace(struct background *work, struct trace *trace)
{
    struct explainer *explainer = explainer_open(trace);
    struct progress progress = {is_wanted, work};
    struct error damage;
    if (work->wants_ranks)
        explainer_ranks(explainer);
    work->has_findings = work->wants_findings &&
                         steps_find(trace, &(struct steps_request){0}, &progress, &work->loops) &&
                         findings_of(explainer, &progress, &work->findings) && trace_ok(trace, &damage);
    if (trace_ok(trace, &damage))
        work->ranks = explainer_swap_ranks(explainer, NULL);
    explainer_close(explainer);
}

/* A trace that it cannot read, such as one that came through a pipe, is left to the viewer's own thread. */
static void *run(void *context)
{
    struct background *work = context;
    struct error ignored;
    struct trace *trace = trace_open(work->path, &ignored);
    struct extent extent = trace ? trace_extent(trace, 0) : (struct extent){0};
    if (trace && !trace_is_live(trace) && extent.count == work->extent.count &&
        extent.start_ns == work->extent.start_ns && extent.end_ns == work->extent.end_ns)
        read_trace(work, trace);
    trace_close(trace);
    leave(work);
    return NULL;
}

static void start(struct viewer *viewer)
{
    struct background *work = viewer->background = xcalloc(1, sizeof *work);
    pthread_t thread;
    work->path = xstrdup(trace_path(viewer->trace));
    work->extent = trace_extent(viewer->trace, 0);
    work->wants_ranks = rank_lines_are_due(viewer);
    work->wants_findings = ponders(viewer);
    if (thread_start_unsignalled(&thread, run, work))
        pthread_detach(thread);
    else
        work->is_left = true;
}

static void take_over(struct viewer *viewer, struct background *work)
{
    if (work->ranks && rank_lines_are_due(viewer))
        work->ranks = explainer_swap_ranks(viewer->explainer, work->ranks);
    if (work->has_findings && !viewer->loops.is_complete)
        loops_take(viewer, &work->loops);
    if (work->has_findings && !viewer->advice.is_known) {
        SWAP(viewer->advice.findings, work->findings);
        viewer->advice.is_known = true;
    }
}

bool background_poll(struct viewer *viewer)
{
    if (!viewer->background)
        start(viewer);
    if (!viewer->background->is_left)
        return false;
    take_over(viewer, viewer->background);
    background_abandon(viewer);
    background_finish(viewer);
    return true;
}

void background_finish(struct viewer *viewer)
{
    rank_lines_order(viewer);
    if (ponders(viewer) && loops_complete(viewer, NULL))
        advice_find(viewer, NULL);
}

void background_abandon(struct viewer *viewer)
{
    if (viewer->background)
        leave(viewer->background);
    viewer->background = NULL;
}
