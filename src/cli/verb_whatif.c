#include "base/json.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/progress_bar.h"
#include "cli/prose.h"
#include "cli/verb.h"
#include "explain/replay/replay.h"

#include <math.h>
#include <string.h>

static void print_prediction(const struct prediction *prediction, bool as_json)
{
    struct json json = {.out = stdout};
    if (!as_json) {
        text_print(stdout, "%s as recorded, %s predicted.\n", units_duration(prediction->before_ns).text,
                   units_duration(prediction->after_ns).text);
        vec_each (assumption, &prediction->assumptions)
            prose_print("assumes", 10, *assumption);
        return;
    }
    json_object(&json, NULL);
    json_integer(&json, "before_ns", prediction->before_ns);
    json_integer(&json, "after_ns", prediction->after_ns);
    json_array(&json, "assumptions");
    vec_each (assumption, &prediction->assumptions)
        json_string(&json, NULL, *assumption);
    json_array_end(&json);
    json_object_end(&json);
    json_finish(&json);
}

static int answer(struct trace *trace, const change_list *changes, bool as_json)
{
    struct explainer *explainer = explainer_open(trace);
    struct extent extent = trace_extent(trace, 0);
    struct progress_bar bar;
    struct graph *graph = graph_build(explainer, 0, extent.start_ns, extent.end_ns, progress_bar_begin(&bar));
    progress_bar_end(&bar);
    struct prediction prediction = {0};
    struct error error;
    int status = replay_predict(graph, changes, &prediction, &error) ? EXIT_DONE : verb_fail(&error);
    if (status == EXIT_DONE)
        print_prediction(&prediction, as_json);
    strings_free(&prediction.assumptions);
    graph_free(graph);
    explainer_close(explainer);
    return status;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    word_list faster = {0};
    change_list changes = {0};
    bool as_json = false;
    const struct flag flags[] = {
        {"faster", .value = "NAME=FACTOR", .help = "these kernels or copies were that much faster",
         .list = &faster},
        {"json", .help = "print one JSON object", .on = &as_json},
        {0},
    };
    int status = EXIT_DONE;
    bool parsed = verb_parse(verb, flags, &argc, argv, &status);
    vec_each (word, &faster) {
        char *equals = strrchr(*word, '='), *end = NULL;
        double factor = equals ? strtod(equals + 1, &end) : 0;
        if (factor > 0 && isfinite(factor) && !*end)
            vec_push(&changes, (struct change){xstrndup(*word, (size_t)(equals - *word)), factor});
        else if (parsed && !status)
            status = verb_misused(verb, "--faster needs a name and a positive factor, as in gemm=2");
    }
    struct trace *trace = parsed && !status ? input_open(argc, argv) : NULL;
    if (parsed && !status)
        status = trace ? input_close(trace, answer(trace, &changes, as_json)) : EXIT_FAILED;
    vec_each (change, &changes)
        free(change->target);
    vec_free(&changes);
    vec_free(&faster);
    return status;
}

const struct verb verb_whatif = {
    .name = "whatif",
    .usage = "[FILE...] [--faster NAME=FACTOR]... [--json]",
    .summary = "replay the job with a change, and predict what that saves",
    .run = run,
};
