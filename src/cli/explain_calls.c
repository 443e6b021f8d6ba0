#include "cli/explain_calls.h"

#include "db/events.h"
#include "explain/calls/verdict.h"
#include "explain/captions/phrases.h"
#include "explain/rules/results.h"
#include "explain/work/ranges.h"

/* What the JSON and the table both show of a call, with NULL and UNKNOWN for what it lacks. */
struct row {
    int64_t pid, tid, correlation, start_ns, end_ns, duration_ns, result, stack;
    const char *range, *engine, *certainty;
    bool range_inferred;
};

static struct row row_of(struct explainer *explainer, const struct event *call, const struct verdict *verdict)
{
    struct trace *trace = explainer_trace(explainer);
    const struct track *track = trace_track(trace, call->track);
    struct event range;
    bool borrowed, in_range = ranges_innermost(explainer_ranges(explainer), call, &range, &borrowed);
    bool ended = !call->untimed && !call->unfinished;
    const struct call_detail *detail = trace_call_detail(trace, call);
    return (struct row){
        .pid = trace_process(trace, track->process)->pid,
        .tid = track->tid,
        .correlation = call->correlation ? call->correlation : UNKNOWN,
        .start_ns = call->untimed ? UNKNOWN : call->start_ns,
        .end_ns = ended ? call->end_ns : UNKNOWN,
        .duration_ns = ended ? event_duration_ns(call) : UNKNOWN,
        .result = detail->result,
        .stack = detail->stack,
        .range = in_range ? trace_stored_name(trace, range.name) : NULL,
        .range_inferred = borrowed,
        .engine = verdict->work.count == 1
                      ? channel_type_name(trace_op_detail(trace, &verdict->work.first)->channel_type)
                      : NULL,
        .certainty = !verdict->waited_for.id    ? NULL
                     : verdict->wait_guaranteed ? "guaranteed"
                                                : "inferred"};
}

/* The caller frees it. */
static char *text_of(const struct caption *caption)
{
    struct buffer text = {0};
    vec_each (line, &caption->lines) {
        buffer_puts(&text, text.size ? " [" : "[");
        buffer_puts(&text, claim_name(line->claim));
        buffer_puts(&text, "] ");
        buffer_puts(&text, line->text);
    }
    return buffer_take(&text);
}

void explain_caption_fields(const struct caption *caption, struct json *json)
{
    char *text = text_of(caption);
    json_string(json, "headline", caption->headline);
    json_string(json, "verdict", *caption->verdict ? caption->verdict : NULL);
    json_string(json, "text", text);
    free(text);
}

static void json_stack(struct trace *trace, int64_t stack, struct json *json)
{
    size_t count = 0;
    const struct frame *frames = stack == UNKNOWN ? NULL : trace_stack(trace, stack, &count);
    if (!count) {
        json_string(json, "stack", NULL);
        return;
    }
    json_array(json, "stack");
    for (size_t i = 0; i < count; i++) {
        json_object(json, NULL);
        json_string(json, "function", frames[i].function);
        json_string(json, "file", frames[i].file);
        json_integer(json, "line", frames[i].line);
        json_string(json, "language", frames[i].language);
        json_string(json, "module", frames[i].module);
        json_integer(json, "offset", frames[i].offset);
        json_object_end(json);
    }
    json_array_end(json);
}

static void json_waits(struct trace *trace, const struct verdict *verdict, const struct row *row,
                       struct json *json)
{
    json_object(json, "time_ns");
    for (int share = 0; share < TIME_COUNT; share++)
        json_integer(json, call_time_name(share), verdict->time_ns[share]);
    json_object_end(json);
    if (verdict->waited_for.id) {
        json_object(json, "waited_for");
        json_integer(json, "id", verdict->waited_for.id);
        json_string(json, "name", trace_stored_name(trace, verdict->waited_for.name));
        json_string(json, "certainty", row->certainty);
        json_object_end(json);
    } else {
        json_string(json, "waited_for", NULL);
    }
    json_integer(json, "lock_holder", verdict->lock_holder.id ? verdict->lock_holder.id : UNKNOWN);
    json_bool(json, "queue_full_inferred", verdict->queue_inferred);
}

void explain_call_fields(struct explainer *explainer, const struct event *call, const struct verdict *verdict,
                         struct json *json)
{
    struct trace *trace = explainer_trace(explainer);
    struct row row = row_of(explainer, call, verdict);
    json_integer(json, "id", call->id);
    json_integer(json, "pid", row.pid);
    json_integer(json, "tid", row.tid);
    json_integer(json, "correlation", row.correlation);
    json_string(json, "kind", category_kind(call->category));
    json_string(json, "name", trace_stored_name(trace, call->name));
    json_string(json, "full_name", trace_full_name(trace, call->name));
    json_integer(json, "start_ns", row.start_ns);
    json_integer(json, "end_ns", row.end_ns);
    json_integer(json, "result", row.result);
    json_string(json, "error", call->category == CATEGORY_CALL_FAILED ? result_name(row.result).text : NULL);
    json_string(json, "range", row.range);
    json_bool(json, "range_inferred", row.range_inferred);
    json_string(json, "rule", RULES[verdict->rule].name);
    json_integer(json, "operations", verdict->work.count);
    json_string(json, "engine", row.engine);
    json_string(json, "returned", returned_name(verdict->returned));
    json_integer(json, "margin_ns", verdict_margin_ns(verdict, call));
    json_waits(trace, verdict, &row, json);
    json_string(json, "no_work", no_work_name(verdict->no_work));
    json_stack(trace, row.stack, json);
    struct phrase site = phrase_site(trace, call);
    json_string(json, "site", *site.text ? site.text : NULL);
}

static const struct column COLUMNS[] = {
    {"id", "id", COLUMN_NUMBER},
    {"pid", NULL, COLUMN_NUMBER},
    {"tid", NULL, COLUMN_NUMBER},
    {"correlation", NULL, COLUMN_NUMBER},
    {"name", NULL, COLUMN_PLAIN},
    {"start_ns", "start", COLUMN_TIME},
    {"end_ns", NULL, COLUMN_TIME},
    {NULL, "took", COLUMN_DURATION},
    {NULL, "call", COLUMN_NAME},
    {"result", NULL, COLUMN_NUMBER},
    {"range", NULL, COLUMN_NAME},
    {"rule", NULL, COLUMN_PLAIN},
    {"engine", NULL, COLUMN_PLAIN},
    {"returned", NULL, COLUMN_PLAIN},
    {"margin_ns", NULL, COLUMN_DURATION},
    {"earlier_work_ns", NULL, COLUMN_DURATION},
    {"own_work_ns", NULL, COLUMN_DURATION},
    {"queue_full_ns", NULL, COLUMN_DURATION},
    {"loading_ns", NULL, COLUMN_DURATION},
    {"profiler_ns", NULL, COLUMN_DURATION},
    {"other_ns", NULL, COLUMN_DURATION},
    {"waited_for_id", NULL, COLUMN_NUMBER},
    {"waited_for_name", NULL, COLUMN_PLAIN},
    {"waited_for_certainty", NULL, COLUMN_PLAIN},
    {"no_work", NULL, COLUMN_PLAIN},
    {"site", NULL, COLUMN_PLAIN},
    {"verdict", "verdict", COLUMN_PLAIN},
    {"text", NULL, COLUMN_PLAIN},
    {0},
};

static void print_row(struct table *table, struct explainer *explainer, const struct event *call,
                      const struct verdict *verdict, const struct caption *caption)
{
    struct trace *trace = explainer_trace(explainer);
    struct row row = row_of(explainer, call, verdict);
    char *text = text_of(caption);
    table_integer(table, call->id);
    table_integer(table, row.pid);
    table_integer(table, row.tid);
    table_integer(table, row.correlation);
    table_text(table, trace_name(trace, call->name));
    table_integer(table, row.start_ns);
    table_integer(table, row.end_ns);
    table_integer(table, row.duration_ns);
    table_text(table, caption->headline);
    table_integer(table, row.result);
    table_text(table, row.range);
    table_text(table, RULES[verdict->rule].name);
    table_text(table, row.engine);
    table_text(table, returned_name(verdict->returned));
    table_integer(table, verdict_margin_ns(verdict, call));
    for (int share = 0; share < TIME_COUNT; share++)
        table_integer(table, verdict->time_ns[share]);
    table_integer(table, verdict->waited_for.id ? verdict->waited_for.id : UNKNOWN);
    table_name(table, trace, verdict->waited_for.name);
    table_text(table, row.certainty);
    table_text(table, no_work_name(verdict->no_work));
    table_text(table, phrase_site(trace, call).text);
    table_text(table, caption->verdict);
    table_text(table, text);
    free(text);
}

void explain_calls(struct explainer *explainer, enum table_format format)
{
    struct filter calls = {.categories = CATEGORIES_CALL, .untimed = true};
    struct cursor *cursor = events_open(explainer_trace(explainer), &calls);
    struct table *table = format == TABLE_JSON ? NULL : table_open(stdout, format, COLUMNS);
    struct json json = {.out = stdout};
    struct caption caption = {0};
    for (struct event call; !ferror(stdout) && events_read(cursor, &call);) {
        struct verdict verdict;
        verdict_of(explainer, &call, &verdict);
        caption_of_call(explainer, &call, &verdict, &caption);
        if (table) {
            print_row(table, explainer, &call, &verdict, &caption);
            continue;
        }
        json_object(&json, NULL);
        explain_call_fields(explainer, &call, &verdict, &json);
        explain_caption_fields(&caption, &json);
        json_object_end(&json);
    }
    caption_free(&caption);
    json_finish(&json);
    if (table)
        table_close(table);
    events_close(cursor);
}
