#include "base/json.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/output_file.h"
#include "cli/progress_bar.h"
#include "cli/prose.h"
#include "cli/verb.h"
#include "cli/warnings.h"
#include "explain/replay/replay.h"

#include <math.h>

/* About 3 GiB and half a minute. A larger trace is answered from a sample. */
#define MOST_EVENTS_REPLAYED 40000000
/* An event costs more where more processes than this are read side by side. */
#define FEW_PROCESSES 64
#define SAMPLED_EVENTS 2000000
#define MOST_CHANGE_KINDS 8

struct request {
    change_list changes;
    struct buffer options; /* the changes, as a shell would take them */
    const char *range, *output;
    int64_t from_ns, to_ns;
    bool json, force;
    int input_count;
    char **inputs;
};

static void print_change(const char *label, int64_t before_ns, int64_t after_ns, int64_t low_ns,
                         int64_t high_ns)
{
    struct buffer text = {0};
    double percent = 100 * (double)(before_ns - after_ns) / (double)MAX(before_ns, 1);
    buffer_printf(&text, "%s as recorded, %s predicted", units_duration_precise(before_ns).text,
                  units_duration_precise(after_ns).text);
    if (low_ns != UNKNOWN)
        buffer_printf(&text, " (%s to %s)", units_duration_precise(low_ns).text,
                      units_duration_precise(high_ns).text);
    if (fabs(percent) >= 0.05)
        buffer_printf(&text, ": %s %s, or %.*f%%", percent > 0 ? "saves" : "costs",
                      units_duration_precise(llabs(before_ns - after_ns)).text, fabs(percent) < 9.5,
                      fabs(percent));
    else
        buffer_puts(&text, ": no change");
    prose_print(label, 12, buffer_text(&text));
    buffer_free(&text);
}

static void print_text(struct trace *trace, const struct request *request,
                       const struct prediction *prediction)
{
    bool changed = request->changes.count, has_steps = prediction->steps;
    if (has_steps)
        print_change("A step", prediction->step_before_ns, prediction->step_after_ns,
                     changed ? prediction->step_after_low_ns : UNKNOWN, prediction->step_after_high_ns);
    /* A cost that only some steps pay does not show in the median. */
    if (has_steps &&
        llabs((prediction->mean_before_ns - prediction->mean_after_ns) -
              (prediction->step_before_ns - prediction->step_after_ns)) > prediction->step_before_ns / 20)
        print_change("The mean", prediction->mean_before_ns, prediction->mean_after_ns, UNKNOWN, UNKNOWN);
    if (!has_steps && changed)
        print_change("GPU's span", prediction->gpu_before_ns, prediction->gpu_after_ns, UNKNOWN, UNKNOWN);
    print_change("The trace", prediction->before_ns, prediction->after_ns,
                 changed && !has_steps ? prediction->after_low_ns : UNKNOWN, prediction->after_high_ns);
    char *limit = bottleneck_describe(trace, &prediction->bottleneck, changed);
    putchar('\n');
    prose_print("", 0, limit);
    free(limit);
    if (prediction->assumptions.count)
        puts("\nThis assumes:");
    vec_each (assumption, &prediction->assumptions)
        prose_print("  -", 4, *assumption);
}

static void print_json(struct trace *trace, const struct request *request,
                       const struct prediction *prediction)
{
    struct json json = {.out = stdout};
    char *limit = bottleneck_describe(trace, &prediction->bottleneck, request->changes.count);
    json_object(&json, NULL);
    json_integer(&json, "before_ns", prediction->before_ns);
    json_integer(&json, "after_ns", prediction->after_ns);
    json_integer(&json, "after_low_ns", prediction->after_low_ns);
    json_integer(&json, "after_high_ns", prediction->after_high_ns);
    json_integer(&json, "step_before_ns", prediction->step_before_ns);
    json_integer(&json, "step_after_ns", prediction->step_after_ns);
    json_integer(&json, "step_after_low_ns", prediction->step_after_low_ns);
    json_integer(&json, "step_after_high_ns", prediction->step_after_high_ns);
    json_integer(&json, "step_mean_before_ns", prediction->mean_before_ns);
    json_integer(&json, "step_mean_after_ns", prediction->mean_after_ns);
    json_string(&json, "limit", limit);
    json_array(&json, "assumptions");
    vec_each (assumption, &prediction->assumptions)
        json_string(&json, NULL, *assumption);
    json_array_end(&json);
    json_object_end(&json);
    json_finish(&json);
    free(limit);
}

static bool predict(struct trace *trace, const struct request *request, const struct progress *progress,
                    const char *draft, struct prediction *out, struct error *error)
{
    loop_list loops = {0};
    struct steps_request steps = {.range = request->range,
                                  .by_time = request->from_ns != UNKNOWN || request->to_ns != UNKNOWN,
                                  .from_ns = MAX(request->from_ns, -TIME_LIMIT_NS),
                                  .to_ns = request->to_ns == UNKNOWN ? TIME_LIMIT_NS : request->to_ns};
    if (!steps_find(trace, &steps, progress, &loops))
        return error_set(error, "cancelled");
    if (request->range && !loops.count)
        return error_set(error,
                         "no ranges named %s mark steps; `cutline stats --report ranges` lists the ranges",
                         request->range);
    int64_t most_events = MOST_EVENTS_REPLAYED / MAX(trace_process_count(trace) / FEW_PROCESSES, 1);
    bool is_huge = trace_extent(trace, 0).count > most_events && loops.count;
    struct explainer *explainer = explainer_open(trace);
    struct replay *replay =
        replay_open(explainer,
                    &(struct replay_scope){&loops, request->from_ns, request->to_ns,
                                           is_huge ? SAMPLED_EVENTS : MOST_EVENTS_REPLAYED},
                    progress, error);
    const char *options = request->options.size ? request->options.data : "";
    bool done = replay && replay_predict(replay, &request->changes, request->changes.count, out, error) &&
                (!draft || replay_write(replay, options, progress, draft, error));
    if (done && !request->changes.count) {
        out->after_low_ns = out->after_high_ns = out->after_ns;
        out->step_after_low_ns = out->step_after_high_ns = out->step_after_ns;
    }
    replay_close(replay);
    explainer_close(explainer);
    steps_free(&loops);
    return done;
}

static int answer(struct trace *trace, const struct request *request)
{
    struct prediction prediction = {0};
    struct output_file file = {0};
    struct error error;
    if (request->output && !output_file_begin(&file, request->output, request->force, request->input_count,
                                              request->inputs, &error))
        return verb_fail(&error);
    bool done = predict(trace, request, progress_bar_show(), file.draft, &prediction, &error);
    if (request->output)
        done = output_file_end(&file, done, &error);
    progress_bar_hide();
    if (done) {
        warnings_say(trace, NULL);
        (request->json ? print_json : print_text)(trace, request, &prediction);
    }
    if (done && request->output)
        verb_say("wrote the predicted trace to %s", request->output);
    prediction_free(&prediction);
    return done ? EXIT_DONE : verb_fail(&error);
}

static bool add_change(struct request *request, const struct change_kind *kind, const char *value,
                       struct error *error)
{
    buffer_printf(&request->options, "%s--%s", request->options.size ? " " : "", kind->flag);
    if (value)
        text_shell_word(&request->options, value);
    return changes_add(&request->changes, kind->flag, value, error);
}

static void parse(const struct verb *verb, struct request *request)
{
    word_list values[MOST_CHANGE_KINDS] = {0};
    bool given[MOST_CHANGE_KINDS] = {0};
    const struct flag others[] = {
        {"range", 0, "NAME", "the ranges that mark the steps", .text = &request->range, .once = true},
        {"from", 0, "TIME", "replay from here, as in 1.5s or 200ms", .duration_ns = &request->from_ns},
        {"to", 0, "TIME", "replay up to here", .duration_ns = &request->to_ns},
        {"output", 'o', "FILE", "write the predicted trace", .text = &request->output},
        {"force", 'f', NULL, "replace an existing file", .on = &request->force},
        {"json", 0, NULL, "print one JSON object", .on = &request->json},
    };
    struct flag flags[MOST_CHANGE_KINDS + COUNT_OF(others) + 1] = {0};
    size_t count = 0;
    for (const struct change_kind *kind = CHANGE_KINDS; kind->flag; kind++, count++)
        flags[count] = (struct flag){kind->flag,
                                     0,
                                     kind->value,
                                     kind->help,
                                     .on = kind->value ? NULL : &given[count],
                                     .list = kind->value ? &values[count] : NULL};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        flags[count + i] = others[i];
    request->input_count = verb_arguments(verb, flags, request->input_count, request->inputs);
    bool valid = true;
    struct error error;
    for (size_t i = 0; i < count; i++) {
        valid = valid && (!given[i] || add_change(request, &CHANGE_KINDS[i], NULL, &error));
        vec_each (value, &values[i])
            valid = valid && add_change(request, &CHANGE_KINDS[i], *value, &error);
        vec_free(&values[i]);
    }
    if (request->to_ns != UNKNOWN && request->from_ns >= request->to_ns)
        valid = error_set(&error, "--from must come before --to");
    if (!valid)
        verb_exit(verb_misused(verb, "%s", error.message));
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct request request = {.from_ns = UNKNOWN, .to_ns = UNKNOWN, .input_count = argc, .inputs = argv};
    parse(verb, &request);
    struct trace *trace = input_open(request.input_count, request.inputs);
    int status = trace ? input_close(trace, answer(trace, &request)) : EXIT_FAILED;
    changes_free(&request.changes);
    buffer_free(&request.options);
    return status;
}

const struct verb verb_whatif = {
    .name = "whatif",
    .usage = "[FILE...] [CHANGE...] [--range NAME] [-o PREDICTED.db] [--json]",
    .summary = "replay the job with a change, and predict what that saves",
    .run = run,
};
