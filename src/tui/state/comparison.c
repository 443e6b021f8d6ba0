#include "tui/state/comparison.h"

#include "base/text.h"
#include "explain/reports/other_loop.h"
#include "explain/stats/diff.h"
#include "tui/state/history.h"
#include "tui/state/navigate.h"
#include "tui/state/selection.h"
#include "tui/state/stretches.h"

enum {
    MOST_LISTED = 200
};

typedef VEC(const struct step *) step_list;

/* Returns the median's index among them. */
static int64_t list_steady(const struct loop *loop, step_list *out)
{
    int64_t median = 0;
    vec_each (step, &loop->steps) {
        median = step == loop->median ? (int64_t)out->count : median;
        if (step->phase == STEP_STEADY)
            vec_push(out, step);
    }
    return median;
}

/* The medians meet, and so do the steady steps at equal distances from them. Where one run has no more, its
 * outermost stands in. */
static void meet_at_steps(struct second_run *run, const struct loop *const loops[2])
{
    step_list steady[2] = {0};
    int64_t medians[] = {list_steady(loops[0], &steady[0]), list_steady(loops[1], &steady[1])};
    int64_t end = MAX((int64_t)steady[0].count - medians[0], (int64_t)steady[1].count - medians[1]);
    run->opening = (size_t)MAX(medians[0], medians[1]);
    for (int64_t distance = -(int64_t)run->opening; steady[0].count && steady[1].count && distance < end;
         distance++) {
        struct meeting meeting = {0};
        for (int side = 0; side < 2; side++) {
            const struct step *step =
                steady[side].items[CLAMP(medians[side] + distance, 0, (int64_t)steady[side].count - 1)];
            meeting.start_ns[side] = step->start_ns;
            meeting.length_ns = MAX(meeting.length_ns, step_duration_ns(step));
        }
        vec_push(&run->meetings, meeting);
    }
    vec_free(&steady[0]);
    vec_free(&steady[1]);
}

static struct extent work_of(const struct trace *trace)
{
    return trace_gpu_extent(trace).count ? trace_gpu_extent(trace) : trace_extent(trace, 0);
}

static void describe_lengths(struct document *document, const char *subject, int64_t before_ns,
                             int64_t after_ns)
{
    struct quantity change =
        before_ns ? units_format(" (%+.1f%%)", 100.0 * (double)(after_ns - before_ns) / (double)before_ns)
                  : (struct quantity){""};
    document_heading(document, "%s: %s before, %s after%s", subject, units_duration_precise(before_ns).text,
                     units_duration_precise(after_ns).text, change.text);
}

static void meet_at_first_work(struct second_run *run, struct trace *const traces[2],
                               const struct loop *const loops[2], const char *other_loop)
{
    struct extent before = work_of(traces[0]), after = work_of(traces[1]);
    int64_t before_ns = before.end_ns - before.start_ns, after_ns = after.end_ns - after.start_ns;
    vec_push(&run->meetings, (struct meeting){{before.start_ns, after.start_ns}, MAX(before_ns, after_ns)});
    if (!run->differences.shares_work) {
        document_add(&run->summary, NULL,
                     "These runs have nothing in common, so they are aligned at their first work.")
            ->style = BOLD_INK(COLOUR_WARNING);
        run_changes_free(&run->differences);
    }
    describe_lengths(&run->summary, "From first work to last", before_ns, after_ns);
    if (other_loop)
        document_add(&run->summary, "aligned", "at their first work. %s", other_loop);
    else if (run->differences.shares_work)
        document_add(&run->summary, "aligned", "at their first work, as %s",
                     loops[0] && loops[1] ? "their steps share no kernel"
                     : loops[0]           ? "the later has no loop"
                     : loops[1]           ? "the earlier has no loop"
                                          : "neither has a loop");
}

static struct quantity process_name(const struct process *process)
{
    return process->rank == UNKNOWN && process->pid == UNKNOWN ? units_format("one process")
                                                               : process_title(process);
}

static void describe_differences(const struct run_changes *differences, struct document *document)
{
    struct buffer text = {0};
    for (size_t i = 0; i < MIN(differences->list.count, MOST_LISTED); i++) {
        const struct run_change *difference = &differences->list.items[i];
        buffer_clear(&text);
        run_changes_describe(difference, &text);
        struct quantity amount = run_changes_amount(difference);
        document_add(document,
                     units_format("%s %s", trend_sign(difference->trend), trend_name(difference->trend)).text,
                     "%*s%s  %s", MAX(8 - text_width(amount.text), 0), "", amount.text, text.data)
            ->label_style = INK(COLOUR_FIRST_TREND + difference->trend);
    }
    if (differences->list.count > MOST_LISTED)
        document_add(document, "", "and %s smaller ones",
                     units_count((int64_t)differences->list.count - MOST_LISTED).text);
    if (!differences->list.count)
        document_add(document, "",
                     "No kernel, copy or call differs by enough to mark, and nor does the idle time.");
    buffer_free(&text);
}

/* Work that a trace lost would pass for work that shrank. */
static void describe_doubts(struct trace *const traces[2], struct document *document)
{
    for (int side = 0; side < 2; side++) {
        char *reason = diff_unfitness(traces[side], traces[!side], true);
        if (reason)
            document_add(document, side ? "after" : "before", "%s", reason)->style = INK(COLOUR_WARNING);
        free(reason);
    }
}

/* Steps that share nothing may still be of one program, if its loop was found at another depth in each. */
static bool find_differences(struct viewer *viewer, struct trace *const traces[2],
                             const struct loop *const loops[2])
{
    struct run_changes *differences = &viewer->second.differences;
    return run_changes_find(traces, loops, viewer->progress, differences) &&
           (differences->shares_work || !differences->is_per_step ||
            run_changes_find(traces, (const struct loop *[2]){0}, viewer->progress, differences));
}

static bool find_steps(struct viewer *viewer, const struct stats_scope *window,
                       const struct progress *progress)
{
    if (!window)
        return loops_complete(viewer, progress);
    struct steps_request request = stats_steps_request(window);
    viewer->loops.is_complete = true;
    return steps_find(viewer->trace, &request, progress, &viewer->loops.list);
}

/* Communication is left out, as a rank spends it waiting for the one that changed. */
static int64_t own_change_ns(const struct loop *before, const struct loop *after)
{
    int64_t change_ns = 0;
    for (enum gpu_state state = 0; state < GPU_STATE_COUNT; state++)
        if (state != GPU_COMMUNICATION)
            change_ns += llabs(after->median->time_ns[state] - before->median->time_ns[state]);
    return change_ns;
}

/* The rank that changed most, in both runs; without ranks in common, each run's main loop. */
static void choose_loops(const struct viewer *before, const struct viewer *after, const struct loop *loops[2])
{
    int64_t most_ns = -1;
    loops[0] = steps_main_loop(&before->loops.list);
    loops[1] = steps_main_loop(&after->loops.list);
    vec_each (earlier, &before->loops.list) {
        int64_t rank = trace_process(before->trace, earlier->process)->rank;
        vec_each (later, &after->loops.list)
            if (rank != UNKNOWN && rank == trace_process(after->trace, later->process)->rank &&
                own_change_ns(earlier, later) > most_ns) {
                most_ns = own_change_ns(earlier, later);
                loops[0] = earlier;
                loops[1] = later;
            }
    }
}

const struct loop *comparison_loop(struct viewer *viewer)
{
    return steps_loop_of(&viewer->loops.list, viewer_leader(viewer)->second.processes[viewer->side]);
}

bool comparison_open(struct viewer *viewer, struct trace *after, const char *files,
                     const struct stats_scope *windows, struct error *error)
{
    selection_clear(viewer);
    struct second_run *run = second_run_open(viewer, after, files, false);
    if (!find_steps(viewer, windows, viewer->progress) ||
        !find_steps(run->viewer, windows ? windows + 1 : NULL, viewer->progress))
        return error_set(error, "cancelled");
    struct trace *const traces[] = {viewer->trace, after};
    const struct loop *loops[2];
    choose_loops(viewer, run->viewer, loops);
    char *other_loop = loops[0] && loops[1] ? other_loop_reason(traces, typical_step_of(traces[0], loops[0]),
                                                                typical_step_of(after, loops[1]))
                                            : NULL;
    bool is_done = find_differences(viewer, traces, other_loop ? (const struct loop *[2]){0} : loops);
    if (!is_done || (windows && !run->differences.is_per_step)) {
        free(other_loop);
        return error_set(
            error, is_done ? "its first and last window have no steps in common to align; leave out --view"
                           : "cancelled");
    }
    if (run->differences.is_per_step && loops[0] && loops[1]) {
        meet_at_steps(run, loops);
        describe_lengths(&run->summary, "The median step", step_duration_ns(loops[0]->median),
                         step_duration_ns(loops[1]->median));
        const struct process *process = trace_process(traces[0], loops[0]->process),
                             *other = trace_process(after, loops[1]->process);
        if (viewer->loops.list.count > 1 || run->viewer->loops.list.count > 1)
            document_add(&run->summary, "compared", "%s before, and %s after", process_name(process).text,
                         process_name(other).text);
        run->processes[0] = loops[0]->process;
        run->processes[1] = loops[1]->process;
        selection_enter_process(viewer, loops[0]->process);
        selection_enter_process(run->viewer, loops[1]->process);
    } else {
        meet_at_first_work(run, traces, loops, other_loop);
    }
    free(other_loop);
    describe_doubts(traces, &run->summary);
    if (run->differences.shares_work)
        describe_differences(&run->differences, &run->summary);

    second_run_make_room(viewer);
    navigate_opening(viewer);
    return true;
}

/* In the step at which the runs opened, if that has one. */
static void select_instance(struct viewer *viewer, const struct run_change *difference)
{
    const struct loop *loop = comparison_loop(viewer);
    struct extent work = work_of(viewer->trace);
    struct interval time = loop ? (struct interval){loop->median->start_ns, loop->median->end_ns}
                                : (struct interval){work.start_ns, work.end_ns},
                    gap;
    if (!difference->categories) {
        int gpu = stretches_longest_gap(viewer, time, &gap);
        if (gpu >= 0)
            selection_pick_stretch(viewer, gpu, 0, gap);
        return;
    }
    bool *names = xcalloc((size_t)trace_name_count(viewer->trace) + 1, sizeof *names);
    struct filter filter = {difference->categories,   loop ? loop->process : 0, .by_time = true,
                            .from_ns = time.start_ns, .to_ns = time.end_ns,     .names = names};
    struct event event;
    names[difference->names[viewer->side]] = true;
    if (events_longest(viewer->trace, &filter, &event) ||
        events_get(viewer->trace, difference->examples[viewer->side], &event))
        selection_visit(viewer, &event);
    free(names);
}

void comparison_next_difference(struct viewer *viewer)
{
    struct run_changes *differences = &viewer->second.differences;
    if (!differences->list.count) {
        viewer_say(viewer, !comparison_is_open(viewer)
                               ? "Differences are marked in cutline diff BEFORE AFTER --view."
                           : differences->shares_work ? "Nothing differs by enough to mark."
                                                      : "These runs have nothing in common to compare.");
        return;
    }
    differences->visited = differences->visited % differences->list.count + 1;
    const struct run_change *difference = &differences->list.items[differences->visited - 1];
    second_run_lead(viewer, run_changes_larger_side(difference));
    history_remember(viewer);
    selection_clear(viewer);
    navigate_opening(viewer);
    select_instance(viewer, difference);
    viewer_say(viewer, "%zu of %zu: %s, %s%s. ", differences->visited, differences->list.count,
               trend_name(difference->trend), run_changes_amount(difference).text,
               differences->is_per_step ? " a step" : "");
    run_changes_describe(difference, &viewer->message);
}
