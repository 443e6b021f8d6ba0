#include "base/json.h"
#include "cli/input.h"
#include "cli/path_summary.h"
#include "cli/progress_bar.h"
#include "cli/table.h"
#include "cli/warnings.h"
#include "db/events.h"
#include "explain/work/gaps.h"

#include <inttypes.h>
#include <string.h>

#define CATEGORIES_WITH_PATHS (CATEGORY_BIT(CATEGORY_RANGE) | CATEGORY_BIT(CATEGORY_OPERATOR))

struct request {
    const char *range;
    int64_t id, from_ns, to_ns;
    bool steps;
    enum table_format format;
};

/* Paths go to exactly one of `summary`, `table` and `json`. */
struct printer {
    struct explainer *explainer;
    struct trace *trace;
    const struct request *request;
    struct path_summary *summary;
    struct table *table;
    struct json json;
};

static const struct column SEGMENT_COLUMNS[] = {
    {"range_id", NULL, COLUMN_NUMBER},
    {"id", "ID", COLUMN_NUMBER},
    {"start_ns", "AT", COLUMN_TIME},
    {"on_path_ns", "ON PATH", COLUMN_DURATION},
    {"kind", "KIND", COLUMN_PLAIN},
    {"share", NULL, COLUMN_PLAIN},
    {"edge", "EDGE", COLUMN_PLAIN},
    {"certainty", "CERTAINTY", COLUMN_PLAIN},
    {"name", "NAME", COLUMN_NAME},
    {"rank", NULL, COLUMN_NUMBER},
    {0},
};

static int64_t rank_of(const struct trace *trace, const struct path_segment *segment)
{
    return segment->process ? trace_process(trace, segment->process)->rank : UNKNOWN;
}

static void print_rows(struct printer *printer, const struct path *path, const struct event *range)
{
    struct table *table = printer->table;
    vec_each (segment, &path->segments) {
        table_integer(table, range ? range->id : UNKNOWN);
        table_integer(table, segment->id ? segment->id : UNKNOWN);
        table_integer(table, segment->start_ns);
        table_integer(table, segment->end_ns - segment->start_ns);
        table_text(table, path_segment_kind(segment));
        table_text(table, path_share_name(segment->share));
        table_text(table, edge_kind_name(segment->edge));
        table_text(table, path_segment_certainty(segment));
        table_text(table, path_segment_name(printer->trace, segment));
        table_integer(table, rank_of(printer->trace, segment));
    }
}

static void write_segments(struct printer *printer, const struct path *path)
{
    struct json *json = &printer->json;
    json_array(json, "steps");
    vec_each (segment, &path->segments) {
        json_object(json, NULL);
        json_integer(json, "id", segment->id ? segment->id : UNKNOWN);
        json_string(json, "kind", path_segment_kind(segment));
        json_string(json, "name",
                    segment->id ? trace_stored_name(printer->trace, segment->name)
                                : path_segment_name(printer->trace, segment));
        json_string(json, "edge", edge_kind_name(segment->edge));
        json_string(json, "certainty", path_segment_certainty(segment));
        json_integer(json, "start_ns", segment->start_ns);
        json_integer(json, "on_path_ns", segment->end_ns - segment->start_ns);
        json_integer(json, "rank", rank_of(printer->trace, segment));
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_concurrency(struct printer *printer, const concurrency_list *gpus)
{
    struct json *json = &printer->json;
    json_array(json, "concurrency");
    vec_each (gpu, gpus) {
        json_object(json, NULL);
        json_integer(json, "pid", trace_process(printer->trace, gpu->process)->pid);
        json_integer(json, "device", gpu->device);
        json_integer(json, "streams", gpu->streams);
        json_integer(json, "work_ns", gpu->work_ns);
        json_integer(json, "busy_ns", gpu->busy_ns);
        json_real(json, "achieved", concurrency_achieved(gpu));
        json_real(json, "allowed", concurrency_allowed(gpu));
        json_bool(json, "allowed_is_upper_bound", gpu->partial);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_path(struct printer *printer, const struct path *path, const struct event *range,
                       const concurrency_list *gpus)
{
    struct json *json = &printer->json;
    json_object(json, NULL);
    json_string(json, "range", range ? trace_stored_name(printer->trace, range->name) : NULL);
    json_integer(json, "range_id", range ? range->id : UNKNOWN);
    json_integer(json, "start_ns", path->start_ns);
    json_integer(json, "end_ns", path->end_ns);
    json_integer(json, "length_ns", path->end_ns - path->start_ns);
    json_object(json, "time_ns");
    for (int share = 0; share < SHARE_COUNT; share++)
        json_integer(json, path_share_name(share), path->time_ns[share]);
    json_object_end(json);
    write_concurrency(printer, gpus);
    write_segments(printer, path);
    json_object_end(json);
}

static bool find_path(struct printer *printer, const struct event *range, const struct progress *progress,
                      struct path *path)
{
    const struct request *request = printer->request;
    if (range)
        return path_of_range(printer->explainer, range, progress, path);
    int64_t start_ns, end_ns;
    path_span_of_trace(printer->trace, &start_ns, &end_ns);
    return path_of_time(printer->explainer,
                        request->from_ns == UNKNOWN ? start_ns : MAX(start_ns, request->from_ns),
                        request->to_ns == UNKNOWN ? end_ns : MIN(end_ns, request->to_ns), progress, path);
}

/* `range` may be NULL. */
static void print_path(struct printer *printer, const struct event *range)
{
    struct path path = {0};
    concurrency_list gpus = {0};
    const struct progress *progress = progress_bar_show();
    if (find_path(printer, range, progress, &path) && !printer->table)
        concurrency_of(printer->explainer, path.start_ns, path.end_ns, progress, &gpus);
    progress_bar_hide();
    if (printer->summary)
        path_summary_add(printer->summary, &path, &gpus);
    else if (printer->table)
        print_rows(printer, &path, range);
    else
        write_path(printer, &path, range, &gpus);
    vec_free(&gpus);
    path_free(&path);
}

typedef VEC(struct event) range_list;

static bool find_ranges(struct trace *trace, const struct request *request, range_list *out,
                        struct error *error)
{
    struct event range;
    if (request->id != UNKNOWN) {
        if (!events_get(trace, request->id, &range) || !event_is(&range, CATEGORIES_WITH_PATHS) ||
            range.untimed)
            return error_set(
                error, "no range has the id %" PRId64 "; `path --range NAME --json` gives each one's id",
                request->id);
        vec_push(out, range);
    } else if (request->range) {
        struct cursor *cursor = events_open(trace, &(struct filter){.categories = CATEGORIES_WITH_PATHS});
        while (events_read(cursor, &range))
            if (strcmp(trace_name(trace, range.name), request->range) == 0 ||
                strcmp(trace_stored_name(trace, range.name), request->range) == 0)
                vec_push(out, range);
        events_close(cursor);
        if (!out->count)
            return error_set(error, "no range is named %s; `cutline stats --report ranges` lists them",
                             request->range);
    }
    return true;
}

static bool check_span(struct trace *trace, const struct request *request, struct error *error)
{
    int64_t start_ns, end_ns;
    if (!path_can_be_timed(trace, error))
        return false;
    if (!path_span_of_trace(trace, &start_ns, &end_ns))
        return error_set(
            error,
            "the trace has no timed calls or GPU work, and so no path; `cutline info` says what it holds");
    if ((request->from_ns != UNKNOWN && request->from_ns >= end_ns) ||
        (request->to_ns != UNKNOWN && request->to_ns <= start_ns))
        return error_set(error, "nothing happens in that time; choose --from and --to between %s and %s",
                         units_time(start_ns).text, units_time(end_ns).text);
    return true;
}

static void print_paths(struct trace *trace, const struct request *request, const range_list *ranges)
{
    struct printer printer = {explainer_open(trace), trace, request, NULL, NULL, {.out = stdout}};
    if (request->format == TABLE_TEXT && !request->steps)
        printer.summary = path_summary_create(trace);
    else if (request->format != TABLE_JSON)
        printer.table = table_open(stdout, request->format, SEGMENT_COLUMNS);
    if (!ranges->count)
        print_path(&printer, NULL);
    vec_each (range, ranges)
        print_path(&printer, range);
    if (printer.summary) {
        path_summary_print(printer.summary, ranges->count ? trace_name(trace, ranges->items[0].name) : NULL,
                           stdout);
        path_summary_free(printer.summary);
    }
    if (printer.table)
        table_close(printer.table);
    json_finish(&printer.json);
    explainer_close(printer.explainer);
}

static void choose_last_window(struct trace *trace, struct request *request)
{
    int64_t asked_ns = request->from_ns;
    gaps_choose_window(trace, INT64_MAX, &request->from_ns, &request->to_ns);
    if (request->from_ns != asked_ns)
        verb_say("this is the path of the last of several windows, from %s; --from and --to choose another",
                 units_time(request->from_ns).text);
}

static int answer(struct trace *trace, struct request *request)
{
    struct error error;
    range_list ranges = {0};
    if (!check_span(trace, request, &error) || !find_ranges(trace, request, &ranges, &error))
        return verb_fail(&error);
    warnings_say(trace, NULL);
    if (!ranges.count)
        choose_last_window(trace, request);
    print_paths(trace, request, &ranges);
    vec_free(&ranges);
    return EXIT_DONE;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct request request = {.id = UNKNOWN, .from_ns = UNKNOWN, .to_ns = UNKNOWN};
    const struct flag flags[] = {
        {.name = "range",
         .value = "NAME",
         .help = "the path of each range with this name",
         .text = &request.range,
         .once = true},
        {.name = "id",
         .value = "N",
         .help = "the path of the one range with this id",
         .integer = &request.id,
         .once = true},
        {.name = "from",
         .value = "TIME",
         .help = "start here, as in 1.5s or 200ms",
         .duration_ns = &request.from_ns},
        {.name = "to", .value = "TIME", .help = "end here", .duration_ns = &request.to_ns},
        {.name = "steps", .help = "list every segment in place of the summary", .on = &request.steps},
        FORMAT_FLAGS(&request.format),
        {0},
    };
    argc = verb_arguments(verb, flags, argc, argv);
    if ((request.range != NULL) + (request.id != UNKNOWN) +
            (request.from_ns != UNKNOWN || request.to_ns != UNKNOWN) >
        1)
        return verb_misused(verb, "choose one of --range, --id, and --from with --to");
    if (request.to_ns != UNKNOWN && request.from_ns >= request.to_ns)
        return verb_misused(verb, "--from must come before --to");
    struct trace *trace = input_open(argc, argv);
    return trace ? input_close(trace, answer(trace, &request)) : EXIT_FAILED;
}

const struct verb verb_path = {
    .name = "path",
    .usage = "[FILE...] [--range NAME | --id N | --from TIME --to TIME] [--steps] [--csv | --json]",
    .summary = "find the critical path, and how much concurrency the streams achieved",
    .run = run,
};
