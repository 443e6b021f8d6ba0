#include "tui/state/loops.h"

#include "tui/state/history.h"
#include "tui/state/layout.h"
#include "tui/state/navigate.h"
#include "tui/state/selection.h"

#include <inttypes.h>

enum {
    WHOLE_AT_ONCE_OPS = 60000, /* a million take 0.3 s */
    SAMPLED_OPS = 12000,
    MANY_THREADS = 16, /* with so many, or with more names than that sample has operations, each costs three
                          times as much */
    STEPS_IN_VIEW = 3  /* a wider window is about the run, and not about one step */
};

static int32_t cursor_process(const struct viewer *viewer)
{
    int node = layout_cursor_node(viewer);
    return node < 0 ? 0 : viewer->tree.nodes.items[node].process;
}

void loops_glance(struct viewer *viewer)
{
    struct steps_request request = {0};
    bool is_costly = viewer->tree.thread_count > MANY_THREADS * trace_process_count(viewer->trace) ||
                     trace_name_count(viewer->trace) > SAMPLED_OPS;
    viewer->loops.is_complete = trace_gpu_extent(viewer->trace).count <= WHOLE_AT_ONCE_OPS;
    vec_each (node, &viewer->tree.nodes)
        if (!viewer->loops.is_complete && node->stream_count) {
            request = (struct steps_request){.process = node->process,
                                             .max_ops = node->extent.count <= WHOLE_AT_ONCE_OPS
                                                            ? WHOLE_AT_ONCE_OPS
                                                            : SAMPLED_OPS / (is_costly ? 3 : 1)};
            break;
        }
    steps_find(viewer->trace, &request, NULL, &viewer->loops.list);
}

void loops_take(struct viewer *viewer, loop_list *all)
{
    steps_free(&viewer->loops.list);
    viewer->loops = (struct loops){*all, true};
    *all = (loop_list){0};
    layout_update(viewer);
}

bool loops_complete(struct viewer *viewer, const struct progress *progress)
{
    loop_list found = {0};
    if (viewer->loops.is_complete)
        return true;
    if (!steps_find(viewer->trace, &(struct steps_request){0}, progress, &found))
        return false;
    loops_take(viewer, &found);
    return true;
}

const struct loop *loops_shown(const struct viewer *viewer)
{
    int32_t process = viewer->loops.list.count > 1 ? cursor_process(viewer) : 0;
    const struct loop *loop = steps_loop_of(&viewer->loops.list, process);
    return loop ? loop : steps_main_loop(&viewer->loops.list);
}

static int64_t middle_ns(const struct viewer *viewer)
{
    return axis_time(&viewer->axis, viewer->axis.width / 2);
}

static int64_t window_ns(const struct viewer *viewer)
{
    return viewer->axis.end_ns - viewer->axis.window.start_ns;
}

const struct step *loops_step_in_view(const struct viewer *viewer)
{
    /* Beside a longer step of another run, this run's own may end before the middle. */
    const struct meeting *meeting = second_run_meeting_in_view(viewer);
    bool is_whole = meeting && meeting->start_ns[viewer->side] >= viewer->axis.window.start_ns &&
                    meeting->start_ns[viewer->side] < middle_ns(viewer);
    if (is_whole && viewer->second.meetings.count > 1 &&
        window_ns(viewer) / STEPS_IN_VIEW < meeting->length_ns &&
        middle_ns(viewer) < meeting->start_ns[viewer->side] + meeting->length_ns)
        return steps_around(loops_shown(viewer), meeting->start_ns[viewer->side]);
    const struct step *step = steps_around(loops_shown(viewer), middle_ns(viewer));
    return step && window_ns(viewer) / STEPS_IN_VIEW < step_duration_ns(step) ? step : NULL;
}

/* They count from 1, as in `cutline steps`. */
struct quantity loops_step_name(const struct loop *loop, const struct step *step)
{
    return loop->sampled
               ? units_format("step")
               : units_format("step %" PRId64, loop->earlier_steps + (step - loop->steps.items) + 1);
}

const char *loops_phase_name(enum step_phase phase)
{
    return phase == STEP_WARM_UP ? "warm-up" : step_phase_name(phase);
}

void loops_describe(const struct loop *loop, const struct step *step, struct document *document)
{
    static const char *const doing[GPU_STATE_COUNT] = {"computing", "communicating", "copying", "idle"};
    struct quantity median = units_duration_precise(step_duration_ns(loop->median));
    const char *among = loop->sampled ? " sampled" : "";
    if (!step) {
        int64_t outliers = steps_in_phase(loop, STEP_OUTLIER);
        document_heading(document, "%s%s steady step%s of %s, and %s outlier%s",
                         units_count(loop->steady_count).text, among, units_plural(loop->steady_count),
                         median.text, outliers ? units_count(outliers).text : "no", units_plural(outliers));
        step = loop->median;
    } else {
        struct paragraph *title = document_add(document, NULL, "This %s takes %s",
                                               step->phase == STEP_STEADY    ? "steady step"
                                               : step->phase == STEP_WARM_UP ? "step of the warm-up"
                                                                             : "outlier",
                                               units_duration_precise(step_duration_ns(step)).text);
        title->style = BOLD;
        title->aside =
            step == loop->median && loop->steady_count == 1
                ? xasprintf("it is the only one%s", among)
                : xasprintf("the median%s is %s", loop->sampled ? " of a sample" : "", median.text);
        title->aside_style = INK(COLOUR_DIM);
    }
    struct buffer parts = {0};
    for (enum gpu_state state = 0; state < GPU_STATE_COUNT; state++)
        if (step->time_ns[state] * 200.0 >= (double)step_duration_ns(step))
            buffer_printf(&parts, "%s%s %s (%.0f%%)", parts.size ? ", " : "",
                          state == GPU_IDLE && loop->may_lack_work ? "idle or lost" : doing[state],
                          units_duration_precise(step->time_ns[state]).text,
                          100.0 * (double)step->time_ns[state] / (double)step_duration_ns(step));
    document_add(document, "GPU", "%s", buffer_text(&parts));
    buffer_free(&parts);
    if (step->why)
        document_add(document, "differs", "%s", step->why)->label_style = INK(COLOUR_WARNING);
}

void loops_show_step(struct viewer *viewer, const struct step *step)
{
    history_remember(viewer);
    viewer->view = VIEW_TIMELINE;
    viewer->following = false;
    selection_clear(viewer);
    int64_t length_ns = step_duration_ns(step);
    if (viewer->second.meetings.count) {
        second_run_align(viewer, step->start_ns);
        const struct meeting *meeting = &viewer->second.meetings.items[viewer->second.meeting];
        if (meeting->start_ns[viewer->side] == step->start_ns && viewer->second.meetings.count > 1)
            length_ns = MAX(length_ns, meeting->length_ns);
    }
    navigate_show_time(viewer, step->start_ns, step->start_ns + length_ns);
}

/* The first step beyond the middle of the window, or the first such outlier. */
static const struct step *find_next(const struct viewer *viewer, int direction, bool only_outliers)
{
    const struct loop *loop = loops_shown(viewer);
    if (!loop)
        return NULL;
    int64_t index = (int64_t)steps_index_at(loop, middle_ns(viewer)), count = (int64_t)loop->steps.count;
    const struct step *current = loops_step_in_view(viewer);
    bool is_on_one = current;
    if (current)
        index = current - loop->steps.items;
    if (only_outliers && !is_on_one) /* those that are in sight come first */
        index =
            (int64_t)steps_index_at(loop, direction > 0 ? viewer->axis.window.start_ns : viewer->axis.end_ns);
    for (index += is_on_one || (direction < 0 && index == count) ? direction : 0; index >= 0 && index < count;
         index += direction)
        if (!only_outliers || loop->steps.items[index].phase == STEP_OUTLIER)
            return &loop->steps.items[index];
    return NULL;
}

static const struct step *next_or_say(struct viewer *viewer, int direction, bool only_outliers)
{
    const struct step *next = find_next(viewer, direction, only_outliers);
    if (next && !only_outliers && (viewer->loops.is_complete || loops_step_in_view(viewer)))
        return next;
    if (!loops_complete(viewer, viewer->progress)) {
        viewer_say(viewer, "Cancelled.");
        return NULL;
    }
    const struct loop *loop = loops_shown(viewer);
    next = find_next(viewer, direction, only_outliers);
    if (!loop)
        viewer_say(viewer, "This trace has no loop, and so no steps.");
    else if (!next)
        viewer_say(viewer, "No %s %s%s.", direction > 0 ? "later" : "earlier",
                   only_outliers ? "outlier" : "step",
                   loop->sampled ? " in the sample that was read of this large trace" : "");
    return next;
}

/* A window on a part of a step goes to the same part of the next. */
void loops_next_step(struct viewer *viewer, int direction)
{
    const struct step *next = next_or_say(viewer, direction, false), *current = loops_step_in_view(viewer);
    if (!next)
        return;
    struct window window = viewer->place.window;
    int64_t middle_after_ns = current ? middle_ns(viewer) + next->start_ns - current->start_ns : 0;
    bool keeps_part =
        current && window_ns(viewer) < step_duration_ns(current) && middle_after_ns < next->end_ns;
    loops_show_step(viewer, next);
    if (keeps_part) {
        window.start_ns += next->start_ns - current->start_ns;
        viewer->place.window = window;
    }
}

void loops_next_outlier(struct viewer *viewer, int direction)
{
    const struct step *next = next_or_say(viewer, direction, true);
    if (next)
        loops_show_step(viewer, next);
}
