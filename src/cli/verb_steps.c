/* cutline steps: how long a turn of the job's loop takes, where its time goes, and which turns were odd. */
#include "base/text.h"
#include "cli/input.h"
#include "cli/progress_bar.h"
#include "cli/prose.h"
#include "cli/stats_common.h"
#include "cli/steps_table.h"
#include "cli/warnings.h"
#include "explain/work/busy.h"

enum {
    STRIP_COLUMNS = 64,
    LISTED_WARM_UPS = 3,
    LISTED_OUTLIERS = 8,
    LISTED_WINDOWS = 24,
    WHY_INDENT = 24
};

static void describe_length(const struct loop *loop, struct buffer *text)
{
    int64_t least_ns = INT64_MAX, most_ns = 0, warm_ups = steps_in_phase(loop, STEP_WARM_UP);
    vec_each (step, &loop->steps) {
        if (step->phase == STEP_STEADY) {
            least_ns = MIN(least_ns, step_duration_ns(step));
            most_ns = MAX(most_ns, step_duration_ns(step));
        }
    }
    buffer_printf(text, "%s %sstep%s of %s", units_count(loop->steady_count).text,
                  loop->steps.count > 1 ? "steady " : "", units_plural(loop->steady_count),
                  units_duration(step_duration_ns(loop->median)).text);
    if (loop->steady_count > 1)
        buffer_printf(text, " (%s to %s)", units_duration(least_ns).text, units_duration(most_ns).text);
    if (loop->start_up_ns > step_duration_ns(loop->median))
        buffer_printf(text, ", after %s of start-up", units_duration(loop->start_up_ns).text);
    if (warm_ups)
        buffer_printf(text, "%s %s step%s of warm-up",
                      loop->start_up_ns > step_duration_ns(loop->median) ? " and" : ", after",
                      units_count(warm_ups).text, units_plural(warm_ups));
    buffer_puts(text, ".");
}

static void print_summary(const struct trace *trace, const struct loop *loop, bool one_of_many)
{
    struct buffer text = {0};
    if (one_of_many)
        buffer_printf(&text, "In %s: ", process_title(trace_process(trace, loop->process)).text);
    describe_length(loop, &text);
    steps_describe_mean(loop, &text);
    if (loop->range)
        buffer_printf(&text, " A step is the work launched in the range '%s'.", loop->range);
    else
        buffer_puts(&text, " Steps are inferred from the repeating GPU work.");
    if (loop->nesting)
        buffer_printf(&text, " %s", loop->nesting);
    prose_print("", 0, text.data);
    buffer_free(&text);

    text_print(stdout, "\nThe median step\n");
    for (int state = 0; state < GPU_STATE_COUNT; state++) {
        int64_t time_ns = loop->median->time_ns[state];
        struct quantity time = units_duration(time_ns);
        if (time_ns || state == GPU_IDLE)
            text_print(stdout, "  %-13s %*s%s %5.1f%%\n",
                       state == GPU_IDLE && loop->may_lack_work ? "idle or lost" : gpu_state_name(state),
                       MAX(9 - text_width(time.text), 0), "", time.text,
                       100.0 * (double)time_ns / (double)step_duration_ns(loop->median));
    }
}

/* A column shows the step furthest from the median among its own. The median has half of the height. */
static void print_strip(const struct loop *loop)
{
    static const char *const bars[2][8] = {{"_", ".", "-", "=", "+", "*", "%", "#"},
                                           {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    size_t count = loop->steps.count, each = (count + STRIP_COLUMNS - 1) / STRIP_COLUMNS;
    int64_t median_ns = step_duration_ns(loop->median);
    struct buffer strip = {0}, marks = {0};
    int blanks = 0;
    for (size_t first = 0; first < count; first += each) {
        const struct step *shown = &loop->steps.items[first];
        for (const struct step *step = shown; step < loop->steps.items + MIN(first + each, count); step++)
            if (llabs(step_duration_ns(step) - median_ns) > llabs(step_duration_ns(shown) - median_ns))
                shown = step;
        double eighths = 4.0 * (double)step_duration_ns(shown) / (double)median_ns + 0.5;
        buffer_puts(&strip, bars[text_locale_is_utf8()][(int)CLAMP(eighths, 1, 8) - 1]);
        if (shown->phase != STEP_STEADY)
            buffer_printf(&marks, "%*s%c", blanks, "", shown->phase == STEP_WARM_UP ? 'w' : '^');
        blanks = shown->phase == STEP_STEADY ? blanks + 1 : 0;
    }
    text_print(stdout, "\nSteps 1 to %s", units_count((int64_t)count).text);
    if (each > 1)
        text_print(stdout, ", %s to a column", units_count((int64_t)each).text);
    text_print(stdout, "; a full bar is twice the median or more\n  %s\n", strip.data);
    if (marks.size)
        text_print(stdout, "  %s\n", marks.data);
    buffer_free(&strip);
    buffer_free(&marks);
}

static int by_distance(const void *left, const void *right, void *context)
{
    const struct step *a = *(const struct step *const *)left, *b = *(const struct step *const *)right;
    int64_t median_ns = step_duration_ns(context);
    int order = COMPARE(llabs(step_duration_ns(b) - median_ns), llabs(step_duration_ns(a) - median_ns));
    return order ? order : COMPARE(a, b);
}

/* Warm-up is listed in order, and outliers by how far they are from the median. */
static void print_odd_steps(const struct loop *loop, enum step_phase phase, size_t limit)
{
    VEC(const struct step *) odd = {0};
    int64_t excess_ns = 0;
    vec_each (step, &loop->steps) {
        if (step->phase == phase) {
            vec_push(&odd, step);
            excess_ns += step_duration_ns(step) - step_duration_ns(loop->median);
        }
    }
    if (!odd.count)
        return;
    if (phase == STEP_OUTLIER)
        qsort_r(odd.items, odd.count, sizeof(const struct step *), by_distance, (void *)loop->median);
    text_print(stdout, "\n%s: %s step%s, %s %s than as many median ones\n",
               phase == STEP_OUTLIER ? "Outliers" : "Warm-up", units_count((int64_t)odd.count).text,
               units_plural((int64_t)odd.count), units_duration(llabs(excess_ns)).text,
               excess_ns < 0 ? "less" : "more");
    for (size_t i = 0; i < MIN(odd.count, limit); i++) {
        char *label = xasprintf("  step %-5td %s ", odd.items[i] - loop->steps.items + 1,
                                units_duration(step_duration_ns(odd.items[i])).text);
        prose_print(label, WHY_INDENT, odd.items[i]->why);
        free(label);
    }
    if (odd.count > limit)
        text_print(stdout, "  and %s more: --csv lists every step\n",
                   units_count((int64_t)(odd.count - limit)).text);
    vec_free(&odd);
}

/* Of many windows, some at even distances are listed, with the first and the last. */
static void print_drift(const struct loop *loop)
{
    size_t count = loop->windows.count, listed = MIN(count, LISTED_WINDOWS);
    double first_ns = (double)step_duration_ns(loop->windows.items->median);
    text_print(stdout, "\nThe median step of %s%s windows, against the first\n",
               listed < count ? "some of the " : "each of ", units_count((int64_t)count).text);
    for (size_t i = 0; i < listed; i++) {
        const struct step_window *window = &loop->windows.items[i * (count - 1) / (listed - 1)];
        int64_t step_ns = step_duration_ns(window->median);
        char *label = xasprintf("  at %-10s %9s %+6.1f%% ", units_duration(window->first->start_ns).text,
                                units_duration(step_ns).text, 100 * ((double)step_ns / first_ns - 1));
        prose_print(label, text_width(label) + 1, window->why ? window->why : "");
        free(label);
    }
}

static void print_processes(const struct trace *trace, const loop_list *loops)
{
    static const struct column columns[] = {{NULL, "Steady", COLUMN_COUNT},
                                            {NULL, "Outliers", COLUMN_COUNT},
                                            {NULL, "Median", COLUMN_DURATION},
                                            {NULL, "Compute", COLUMN_DURATION},
                                            {NULL, "Communication", COLUMN_DURATION},
                                            {NULL, "Copy", COLUMN_DURATION},
                                            {NULL, "Idle", COLUMN_DURATION},
                                            {NULL, "Process", COLUMN_NAME},
                                            {0}};
    putchar('\n');
    struct table *table = table_open(stdout, TABLE_TEXT, columns);
    vec_each (loop, loops) {
        table_integer(table, loop->steady_count);
        table_integer(table, steps_in_phase(loop, STEP_OUTLIER));
        table_integer(table, step_duration_ns(loop->median));
        for (int state = 0; state < GPU_STATE_COUNT; state++)
            table_integer(table, loop->median->time_ns[state]);
        table_text(table, process_title(trace_process(trace, loop->process)).text);
    }
    table_close(table);
}

static void print_text(const struct trace *trace, const loop_list *loops)
{
    const struct loop *loop = steps_main_loop(loops);
    print_summary(trace, loop, loops->count > 1);
    if (loop->steps.count > 1)
        print_strip(loop);
    if (loop->windows.count)
        print_drift(loop);
    print_odd_steps(loop, STEP_WARM_UP, LISTED_WARM_UPS);
    print_odd_steps(loop, STEP_OUTLIER, LISTED_OUTLIERS);
    if (loops->count > 1)
        print_processes(trace, loops);
}

static void say_processes_without_steps(struct trace *trace, const loop_list *loops)
{
    struct gpus gpus;
    struct map left_out = {0};
    int64_t first = 0;
    gpus_open(&gpus, trace, true);
    vec_each (gpu, &gpus.list)
        if (!steps_loop_of(loops, gpu->process)) {
            first = first ? first : gpu->process;
            map_slot(&left_out, gpu->process, 0);
        }
    if (first)
        verb_say("no steps were found in the GPU work of %s%s",
                 process_title(trace_process(trace, first)).text,
                 left_out.count > 1 ? units_format(" and %zu more", left_out.count - 1).text : "");
    map_free(&left_out);
    gpus_close(&gpus);
}

static int answer(struct trace *trace, const struct stats_scope *scope, bool infer, enum table_format format)
{
    struct error error;
    warnings_say(trace, NULL);
    if (!scope_check(trace, scope, &error))
        return verb_fail(&error);
    loop_list loops = {0};
    struct steps_request request = stats_steps_request(scope);
    request.infer = infer;
    steps_find(trace, &request, progress_bar_show(), &loops);
    progress_bar_hide();
    if (trace_ok(trace, &error)) {
        steps_say_sampled(&loops);
        if (format != TABLE_TEXT)
            steps_print_rows(trace, &loops, format);
        else if (loops.count)
            print_text(trace, &loops);
        if (loops.count && !scope->by_pid && !scope->by_time && !scope->range)
            say_processes_without_steps(trace, &loops);
        if (!loops.count)
            verb_say("no steps: %s", !trace_gpu_extent(trace).count ? "the trace has no GPU work"
                                     : scope->by_time               ? "no loop runs in that time"
                                     : scope->range ? "no range of that name both ended and launched GPU work"
                                                    : "the GPU work does not repeat often enough; record for "
                                                      "longer, or name the loop's range with --range");
    }
    steps_free(&loops);
    return EXIT_DONE;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct stats_scope scope = NO_SCOPE_CHOICE;
    enum table_format format = TABLE_TEXT;
    bool infer = false;
    const struct flag flags[] = {
        {"range", 0, "PATTERN", "the ranges that mark the steps", .text = &scope.range, .once = true},
        {"infer", 0, NULL, "find the loop in the GPU work, whatever ranges there are", .on = &infer},
        {"from", 0, "TIME", "only steps that end after this time, such as 1.5s",
         .duration_ns = &scope.from_ns},
        {"to", 0, "TIME", "only steps that start before this time", .duration_ns = &scope.to_ns},
        {"pid", 0, "PID", "only this process", .integer = &scope.pid, .once = true},
        FORMAT_FLAGS(&format),
        {0}};
    argc = verb_arguments(verb, flags, argc, argv);
    if (!scope_finish(verb, &scope))
        return EXIT_USAGE;
    if (infer && scope.range)
        return verb_misused(verb, "give --range or --infer, not both");
    struct trace *trace = input_open(argc, argv);
    return trace ? input_close(trace, answer(trace, &scope, infer, format)) : EXIT_FAILED;
}

const struct verb verb_steps = {.name = "steps",
                                .usage = "[FILE...] [--range PATTERN] [OPTIONS]",
                                .summary =
                                    "how long a turn of the job's loop takes, and which turns were odd",
                                .run = run};
