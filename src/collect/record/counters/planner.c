/* Checks a request against each chip, counts its passes, and lays out the plan. */
#include "collect/record/counters/aliases.h"
#include "collect/record/counters/chips.h"
#include "collect/record/counters/formula.h"
#include "collect/record/counters/selection.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

static void compile(const struct catalog *catalog, const struct metric *metrics, size_t count,
                    struct program *program)
{
    if (catalog->type == CUPTI_PROFILER_TYPE_RANGE_PROFILER)
        formula_add_input(program, PLAN_DURATION, strlen(PLAN_DURATION));
    for (size_t i = 0; i < count; i++) {
        char *computation = aliases_computation(&metrics[i]);
        formula_add(program, computation);
        free(computation);
    }
}

static int64_t passes_of(const struct catalog *catalog, const struct metric *metrics, size_t count)
{
    struct program program = {0};
    compile(catalog, metrics, count, &program);
    int64_t passes = catalog_passes(catalog, (const char **)program.inputs.items, program.inputs.count);
    formula_free(&program);
    return passes;
}

/* Finds the first metric that CUPTI refuses to add to those before it. */
static void explain_refusal(const struct catalog *catalog, const metric_list *metrics, struct error *error)
{
    size_t refused = 1 + FIRST_WHERE(i, metrics->count - 1, !passes_of(catalog, metrics->items, i + 1));
    const struct metric *culprit = &metrics->items[refused - 1];
    if (refused == 1 || !passes_of(catalog, culprit, 1))
        error_format(error, "CUPTI cannot measure %s for a kernel on the %s; leave it out", culprit->name,
                     catalog->chip);
    else
        error_format(
            error,
            "CUPTI cannot measure %s together with %s: counters of PCIe and NVLink need a recording of "
            "their own, or --gpu-metrics",
            culprit->name, refused == 2 ? metrics->items[0].name : "those before it");
}

/* Sampling has one pass, so each series takes the first of its formulas that still fits. */
static void choose_series(struct selection *selection)
{
    metric_list *metrics = &selection->metrics;
    struct metric metric;
    for (const struct alias *alias = SAMPLED_ALIASES; alias->name; alias++) {
        for (int skip = 0; aliases_resolve(selection->catalog, alias, skip, &metric); skip++) {
            vec_push(metrics, metric);
            if (passes_of(selection->catalog, metrics->items, metrics->count) == 1)
                break;
            aliases_free_metric(&metrics->items[--metrics->count]);
        }
    }
}

static int64_t append_aligned(struct buffer *file, const void *bytes, size_t size)
{
    while (file->size % 8)
        buffer_append(file, "", 1);
    buffer_append(file, bytes, size);
    return (int64_t)(file->size - size);
}

/* Takes the metrics over. */
static void add_chip(struct counters_plan *plan, struct selection *selection, int64_t passes)
{
    struct program program = {0};
    compile(selection->catalog, selection->metrics.items, selection->metrics.count, &program);
    struct plan_chip chip = {.first_metric = (int64_t)plan->metrics.count + 1,
                             .input_count = (int64_t)program.inputs.count,
                             .output_count = (int64_t)selection->metrics.count};
    chip.steps_offset =
        append_aligned(&plan->file, program.steps.items, program.steps.count * sizeof(struct plan_step));
    chip.inputs_offset = (int64_t)plan->file.size;
    vec_each (input, &program.inputs)
        buffer_append(&plan->file, *input, strlen(*input) + 1);
    formula_free(&program);

    struct planned_chip summary = {.metrics = chip.output_count, .passes = passes};
    snprintf(chip.name, sizeof chip.name, "%s", selection->catalog->chip);
    snprintf(summary.name, sizeof summary.name, "%s", chip.name);
    vec_push(&plan->chips, summary);
    struct plan *header = (void *)plan->file.data;
    header->chips[header->chip_count++] = chip;
    vec_each (metric, &selection->metrics)
        vec_push(&plan->metrics, *metric);
    selection->metrics.count = 0;
}

static enum counters_outcome choose(const struct counters_request *request, struct selection *selection,
                                    int64_t *passes, struct error *error)
{
    if (request->sampling) {
        choose_series(selection);
        *passes = 1;
        error_format(error, "CUPTI can sample nothing of the %s; use --metrics instead",
                     selection->catalog->chip);
        return selection->metrics.count ? COUNTERS_READY : COUNTERS_UNAVAILABLE;
    }
    if (!selection_add_list(selection, request->metrics, error))
        return COUNTERS_MISUSED;
    *passes = passes_of(selection->catalog, selection->metrics.items, selection->metrics.count);
    if (!*passes)
        explain_refusal(selection->catalog, &selection->metrics, error);
    return *passes ? COUNTERS_READY : COUNTERS_MISUSED;
}

static enum counters_outcome plan_chip(const struct counters_request *request, const char *chip,
                                       struct counters_plan *plan, struct error *error)
{
    struct catalog catalog;
    if (!catalog_open(&catalog, chip, chips_profiler(request), error))
        return COUNTERS_UNAVAILABLE;
    struct selection selection = {.catalog = &catalog};
    int64_t passes = 0;
    enum counters_outcome outcome = choose(request, &selection, &passes, error);
    if (outcome == COUNTERS_READY)
        add_chip(plan, &selection, passes);
    selection_free(&selection);
    catalog_close(&catalog);
    return outcome;
}

static bool copy_pattern(const char *flag, const char *pattern, char *to, struct error *error)
{
    if (!pattern)
        return true;
    if (!*pattern || strlen(pattern) >= PLAN_PATTERN_BYTES)
        return error_set(error, "%s takes a regular expression of 1 to %d bytes", flag,
                         PLAN_PATTERN_BYTES - 1);
    regex_t compiled;
    int problem = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    if (problem) {
        char cause[128];
        regerror(problem, &compiled, cause, sizeof cause);
        return error_set(
            error,
            "%s takes an extended regular expression, such as 'gemm|softmax', and '%.200s' is none: %s", flag,
            pattern, cause);
    }
    regfree(&compiled);
    memcpy(to, pattern, strlen(pattern) + 1);
    return true;
}

enum counters_outcome counters_plan(const struct counters_request *request, struct counters_plan *plan,
                                    struct error *error)
{
    struct plan header = {.mode = request->sampling ? PLAN_SAMPLE : PLAN_REPLAY,
                          .launch_skip = request->launch_skip,
                          .launch_count = request->launch_count,
                          .interval_ns = request->interval_ns};
    if (!copy_pattern("--kernel", request->kernels, header.kernels, error) ||
        !copy_pattern("--exclude-kernel", request->excluded, header.excluded, error))
        return COUNTERS_MISUSED;
    buffer_append(&plan->file, &header, sizeof header);
    struct chips chips;
    enum counters_outcome outcome = chips_find(request, &chips, error);
    for (size_t i = 0; i < chips.count && outcome == COUNTERS_READY; i++)
        outcome = plan_chip(request, chips.names[i], plan, error);
    if (outcome != COUNTERS_READY)
        counters_free_plan(plan);
    return outcome;
}
