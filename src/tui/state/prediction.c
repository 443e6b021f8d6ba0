#include "tui/state/prediction.h"

#include "base/files.h"
#include "base/text.h"
#include "explain/replay/replay.h"
#include "explain/thresholds.h"
#include "tui/state/comparison.h"

/* The file is gone once it is open. */
static struct trace *open_predicted_trace(struct replay *replay, const char *options,
                                          const struct progress *progress, struct error *error)
{
    char *folder = scratch_create_temporary("cutline", error);
    if (!folder)
        return NULL;
    char *path = xasprintf("%s/predicted.db", folder);
    struct trace *trace =
        replay_write(replay, options, progress, path, error) ? trace_open(path, error) : NULL;
    scratch_remove(folder);
    free(path);
    free(folder);
    return trace;
}

static bool move_step_end(struct viewer *viewer, struct replay *replay, const struct step *step,
                          int64_t *end_ns)
{
    struct event op = {0};
    int64_t id = loops_shown(viewer) == steps_main_loop(&viewer->loops.list) ? replay_step_end(replay, step)
                                                                             : step->last_op;
    bool is_there = events_get(viewer->trace, id, &op) && replay_move(replay, &op);
    *end_ns = op.end_ns;
    return is_there;
}

/* The predicted steps are the recorded ones, moved. */
static void move_steps(struct viewer *viewer, struct replay *replay, struct second_run *run)
{
    const struct loop *recorded = loops_shown(viewer);
    loop_list *loops = &run->viewer->loops.list;
    struct loop moved = {0};
    steps_free(loops);
    for (size_t i = 1; recorded && i < recorded->steps.count; i++) {
        const struct step *step = &recorded->steps.items[i];
        struct step after = {.phase = step->phase};
        if (!move_step_end(viewer, replay, step - 1, &after.start_ns) ||
            !move_step_end(viewer, replay, step, &after.end_ns))
            continue;
        moved.earlier_steps = moved.steps.count ? moved.earlier_steps : (int64_t)i;
        vec_push(&moved.steps, after);
        vec_push(&run->meetings, (struct meeting){{step->start_ns, after.start_ns},
                                                  MAX(step_duration_ns(step), step_duration_ns(&after))});
    }
    if (!moved.steps.count) {
        vec_push(&run->meetings, (struct meeting){0});
        return;
    }
    moved.process = recorded->process;
    moved.sampled = recorded->sampled;
    moved.median = moved.steps.items;
    run->viewer->loops.is_complete = true;
    vec_push(loops, moved);
    const struct step *shown = loops_step_in_view(viewer);
    int64_t ns = (shown ? shown : recorded->median)->start_ns;
    if (ns < run->meetings.items->start_ns[SIDE_UPPER] || ns > vec_last(&run->meetings)->start_ns[SIDE_UPPER])
        ns = run->meetings.items[run->meetings.count / 2].start_ns[SIDE_UPPER];
    second_run_align(viewer, ns);
    run->opening = run->meeting;
    if (!shown || shown->start_ns != ns)
        loops_show_step(viewer, &recorded->steps.items[steps_index_at(recorded, ns)]);
}

static void describe(struct viewer *viewer, const struct prediction *prediction, const char *options,
                     struct document *document)
{
    bool has_steps = prediction->steps;
    struct paragraph *title = document_add(
        document, NULL, "Predicted: %s takes %s, not %s", has_steps ? "the median step" : "the trace",
        units_duration_precise(has_steps ? prediction->step_after_ns : prediction->after_ns).text,
        units_duration_precise(has_steps ? prediction->step_before_ns : prediction->before_ns).text);
    title->style = BOLD;
    title->aside = xasprintf(
        "%s to %s",
        units_duration_precise(has_steps ? prediction->step_after_low_ns : prediction->after_low_ns).text,
        units_duration_precise(has_steps ? prediction->step_after_high_ns : prediction->after_high_ns).text);
    title->aside_style = INK(COLOUR_DIM);
    document_add(document, "finding", "%s", advice_in_hand(viewer)->title);
    document_add(document, "change", "%s", options)->style = INK(COLOUR_LINK);
    char *limit = bottleneck_describe(viewer->trace, &prediction->bottleneck, true);
    document_add(document, "limit", "%s", limit);
    free(limit);
    vec_each (assumption, &prediction->assumptions)
        document_add(document, assumption == prediction->assumptions.items ? "assumes" : "", "%s",
                     *assumption);
}

static bool predict(struct viewer *viewer, struct replay *replay, const string_list *words,
                    struct error *error)
{
    struct prediction prediction = {0};
    struct buffer options = {0};
    change_list changes = {0};
    vec_each (word, words)
        text_shell_word(&options, *word);
    const char *text = buffer_text(&options);
    struct trace *trace = changes_add_options(&changes, words->items, words->count, error) &&
                                  replay_predict(replay, &changes, true, &prediction, error)
                              ? open_predicted_trace(replay, text, viewer->progress, error)
                              : NULL;
    if (trace) {
        struct second_run *run = second_run_open(viewer, trace, " PREDICTED.db", true);
        move_steps(viewer, replay, run);
        describe(viewer, &prediction, text, &run->summary);
        second_run_make_room(viewer);
    }
    prediction_free(&prediction);
    changes_free(&changes);
    buffer_free(&options);
    return trace;
}

bool prediction_show(struct viewer *viewer, struct error *error)
{
    if (comparison_is_open(viewer))
        return error_set(error, "the second run is taken; open one trace with cutline view");
    if (viewer->following)
        return error_set(error, "a prediction needs a trace that holds still; F pauses this one");
    if (!loops_complete(viewer, viewer->progress) || !advice_find(viewer, viewer->progress))
        return error_set(error, "cancelled");
    const struct finding *finding = advice_in_hand(viewer);
    if (!finding || !finding->whatif.count)
        return error_set(error, "%s",
                         finding ? "this finding's remedy cannot be replayed" : "there is no such finding");
    struct replay_scope scope = {&viewer->loops.list, UNKNOWN, UNKNOWN,
                                 viewer->loops.list.count ? MOST_EVENTS_TRIED
                                                          : MOST_EVENTS_TRIED_WITHOUT_STEPS};
    struct replay *replay = replay_open(viewer->explainer, &scope, viewer->progress, error);
    bool is_shown = replay && predict(viewer, replay, &finding->whatif, error);
    if (is_shown)
        viewer->advice.predicted = viewer->advice.index;
    replay_close(replay);
    return is_shown;
}

void prediction_toggle(struct viewer *viewer)
{
    struct error error;
    if (viewer->second.is_prediction)
        second_run_lead(viewer, SIDE_UPPER);
    if (viewer->second.is_prediction && viewer->view == VIEW_TIMELINE &&
        viewer->advice.predicted == viewer->advice.index)
        second_run_close(viewer);
    else if (prediction_show(viewer, &error))
        viewer->view = VIEW_TIMELINE;
    else
        viewer_say(viewer, "No prediction: %s.", error.message);
}
