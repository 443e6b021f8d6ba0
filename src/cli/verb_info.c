/* cutline info: what a trace holds, where it came from, and why it could mislead. */
#include "base/json.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/progress_bar.h"
#include "cli/verb.h"
#include "db/counters.h"
#include "explain/stats/totals.h"

#include <string.h>
#include <time.h>

enum {
    LISTED = 16 /* processes or devices, in the text form */
};

static void json_totals(struct json *json, struct trace *trace, const struct totals *totals)
{
    json_integer(json, "api_calls", totals->api_calls);
    json_integer(json, "api_rows_skipped", MAX(trace_number(trace, PROPERTY_SKIPPED_API_ROWS), 0));
    json_integer(json, "failed_calls", totals->failed_calls);
    json_integer(json, "kernels", totals->kernels);
    json_integer(json, "memcpys", totals->memcpys);
    json_integer(json, "unified_memcpys", totals->unified_memcpys);
    json_integer(json, "memsets", totals->memsets);
    json_integer(json, "graphs", totals->graphs);
    json_integer(json, "ranges", totals->ranges);
    json_integer(json, "marks", totals->marks);
    json_integer(json, "operators", totals->operators);
    json_integer(json, "syncs", MAX(trace_number(trace, PROPERTY_SYNC_RECORDS), 0));
    json_integer(json, "kernel_ns", totals->kernel_ns);
    json_integer(json, "memcpy_bytes", totals->memcpy_bytes);
    json_integer(json, "devices", totals->devices);
    json_integer(json, "streams", totals->streams);
    json_integer(json, "gpu_without_api", totals->gpu_without_api);
    json_integer(json, "gpu_busy_ns", totals->gpu_busy_ns);
    json_integer(json, "gpu_span_ns", totals->gpu_span_ns);
    json_integer(json, "measured_launches", counters_count_measured(trace));
    json_integer(json, "load_series", totals_load_series(trace));
}

static void json_processes(struct json *json, const struct trace *trace)
{
    json_array(json, "processes");
    for (int32_t id = 1; id <= trace_process_count(trace); id++) {
        const struct process *process = trace_process(trace, id);
        json_object(json, NULL);
        json_integer(json, "pid", process->pid);
        json_integer(json, "rank", process->rank);
        json_string(json, "name", process->name);
        json_string(json, "command", process->command);
        json_string(json, "host", process->host);
        json_object_end(json);
    }
    json_array_end(json);
}

static void print_json(struct trace *trace, const char *file, const struct totals *totals,
                       const string_list *warnings)
{
    struct json json = {.out = stdout};
    json_object(&json, NULL);
    json_string(&json, "file", file);
    json_string(&json, "format", trace_property(trace, 0, PROPERTY_SOURCE));
    json_totals(&json, trace, totals);
    json_integer(&json, "epoch_ns", trace_number(trace, PROPERTY_EPOCH_NS));
    json_integer(&json, "start_ns", trace_extent(trace, 0).start_ns);
    json_integer(&json, "end_ns", trace_extent(trace, 0).end_ns);
    json_processes(&json, trace);
    json_bool(&json, "complete", totals_complete(trace));
    json_integer(&json, "dropped", totals_dropped(trace));
    json_array(&json, "warnings");
    vec_each (warning, warnings)
        json_string(&json, NULL, *warning);
    json_array_end(&json);
    json_object_end(&json);
    json_finish(&json);
}

/* Prints `text` under the label if there is any, and empties it. */
static void print_line(const char *label, struct buffer *text)
{
    if (text->size)
        text_print(stdout, "  %-9s %s\n", label, buffer_text(text));
    buffer_clear(text);
}

static const char *describe_source(const char *source)
{
    static const char *const sources[][2] = {
        {"cutline", "cutline recording"},     {"nsys", "Nsight Systems export"},
        {"nvprof", "nvprof database"},        {"kineto", "PyTorch profiler trace"},
        {"xla", "JAX or TensorFlow profile"}, {"merged", "several traces on one clock"}};
    for (size_t i = 0; source && i < COUNT_OF(sources); i++)
        if (strcmp(source, sources[i][0]) == 0)
            return sources[i][1];
    return "cutline trace";
}

static void print_time(const struct trace *trace, struct buffer *line)
{
    struct extent all = trace_extent(trace, 0);
    buffer_puts(line, units_duration(all.end_ns - all.start_ns).text);
    int64_t epoch_ns = trace_number(trace, PROPERTY_EPOCH_NS);
    time_t began = epoch_ns / 1000000000 + all.start_ns / 1000000000;
    struct tm parts;
    char date[64];
    if (epoch_ns > 0 && gmtime_r(&began, &parts) && strftime(date, sizeof date, "%F %H:%M UTC", &parts))
        buffer_printf(line, ", recorded %s", date);
    print_line("length", line);
}

static void print_processes(const struct trace *trace, struct buffer *line)
{
    int32_t count = trace_process_count(trace);
    for (int32_t id = 1; id <= MIN(count, LISTED); id++) {
        const struct process *process = trace_process(trace, id);
        const char *what = process->command ? process->command : process->name;
        if (process->pid != UNKNOWN)
            buffer_printf(line, "%lld", (long long)process->pid);
        if (process->rank != UNKNOWN)
            buffer_printf(line, "%srank %lld", line->size ? ", " : "", (long long)process->rank);
        if (process->host)
            buffer_printf(line, " on %s", process->host);
        if (what) {
            buffer_puts(line, line->size ? ": " : "");
            text_fit(line, what, 200, false);
        }
        print_line("process", line);
    }
    if (count > LISTED)
        text_print(stdout, "  %-9s and %d more\n", "", count - LISTED);
}

static void print_devices(const struct trace *trace, struct buffer *line)
{
    VEC(const struct device *) listed = {0};
    for (int32_t id = 1; id <= trace_track_count(trace) && listed.count < LISTED; id++) {
        const struct track *track = trace_track(trace, id);
        const struct device *device = trace_device(trace, track->process, track->device);
        if (!device || !device->name || !trace_extent(trace, id).count)
            continue;
        bool is_new = true;
        vec_each (other, &listed)
            is_new &= (*other)->device != device->device || strcmp((*other)->name, device->name) != 0;
        if (is_new) {
            vec_push(&listed, device);
            buffer_printf(line, "%lld: %s", (long long)device->device, device->name);
            print_line("device", line);
        }
    }
    vec_free(&listed);
}

static void add_count(struct buffer *line, int64_t count, const char *one, const char *many)
{
    if (count)
        buffer_printf(line, "%s%s %s", line->size ? ", " : "", units_count(count).text,
                      count == 1 ? one : many);
}

static void print_host_totals(const struct totals *totals, struct buffer *line)
{
    add_count(line, totals->api_calls, "call", "calls");
    if (totals->failed_calls)
        buffer_printf(line, " (%s failed)", units_count(totals->failed_calls).text);
    buffer_puts(line, totals->api_calls ? "" : "no calls");
    add_count(line, totals->ranges, "range", "ranges");
    add_count(line, totals->marks, "mark", "marks");
    add_count(line, totals->operators, "operator", "operators");
    print_line("CUDA API", line);
}

static void print_gpu_totals(const struct totals *totals, struct buffer *line)
{
    add_count(line, totals->kernels, "kernel", "kernels");
    if (totals->kernel_ns)
        buffer_printf(line, " (%s)", units_duration(totals->kernel_ns).text);
    add_count(line, totals->memcpys, "copy", "copies");
    if (totals->memcpy_bytes)
        buffer_printf(line, " (%s)", units_bytes(totals->memcpy_bytes).text);
    add_count(line, totals->memsets, "memset", "memsets");
    add_count(line, totals->graphs, "whole graph", "whole graphs");
    buffer_puts(line, line->size ? "" : "no work in the trace");
    print_line("CUDA HW", line);
    if (totals->gpu_span_ns)
        text_print(
            stdout, "  %-9s busy %.1f%% of the %s from first to last work, in %s stream%s on %s GPU%s\n", "",
            100.0 * (double)totals->gpu_busy_ns / (double)totals->devices / (double)totals->gpu_span_ns,
            units_duration(totals->gpu_span_ns).text, units_count(totals->streams).text,
            units_plural(totals->streams), units_count(totals->devices).text, units_plural(totals->devices));
    if (totals->nccl_ns)
        text_print(stdout, "  %-9s %.1f%% of the kernels' time is in NCCL, sending or waiting\n", "",
                   100.0 * (double)totals->nccl_ns / (double)totals->kernel_ns);
    add_count(line, totals->unified_memcpys, "unified-memory migration among the copies",
              "unified-memory migrations among the copies");
    add_count(line, totals->gpu_without_api, "operation with no call in the trace",
              "operations with no call in the trace");
    print_line("", line);
}

static void print_text(struct trace *trace, const char *file, const struct totals *totals,
                       const string_list *warnings)
{
    struct buffer line = {0};
    text_print(stdout, "%s%s%s%s\n", file ? file : "", file ? ": " : "",
               describe_source(trace_property(trace, 0, PROPERTY_SOURCE)),
               totals_complete(trace) ? "" : ", incomplete");
    print_time(trace, &line);
    print_processes(trace, &line);
    print_devices(trace, &line);
    print_host_totals(totals, &line);
    print_gpu_totals(totals, &line);
    add_count(&line, counters_count_measured(trace), "measured launch", "measured launches");
    add_count(&line, totals_load_series(trace), "row of GPU load", "rows of GPU load");
    print_line("counters", &line);
    add_count(&line, totals_dropped(trace), "record", "records");
    print_line("dropped", &line);
    vec_each (warning, warnings)
        text_print(stdout, "  %-9s %s\n", "warning", *warning);
    buffer_free(&line);
}

static int run(const struct verb *verb, int argc, char **argv)
{
    bool json = false;
    const struct flag flags[] = {{.name = "json", .help = "print one JSON object", .on = &json}, {0}};
    argc = verb_arguments(verb, flags, argc, argv);
    struct trace *trace = input_open(argc, argv);
    if (!trace)
        return EXIT_FAILED;

    struct totals totals;
    totals_compute(trace, progress_bar_show(), &totals);
    progress_bar_hide();
    struct error damage;
    if (trace_ok(trace, &damage)) {
        const char *file = argc > 1 ? NULL : argc ? argv[0] : DEFAULT_TRACE;
        string_list warnings = totals_warnings(trace);
        (json ? print_json : print_text)(trace, file, &totals, &warnings);
        strings_free(&warnings);
    }
    return input_close(trace, EXIT_DONE);
}

const struct verb verb_info = {.name = "info",
                               .usage = "[FILE...] [--json]",
                               .summary = "what a trace holds, and anything that could mislead",
                               .run = run};
