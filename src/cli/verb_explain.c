/* cutline explain: ranked findings, a verdict for every call or operation, or one event's caption. */
#include "base/text.h"
#include "cli/explain_calls.h"
#include "cli/explain_findings.h"
#include "cli/explain_ops.h"
#include "cli/input.h"
#include "cli/progress_bar.h"
#include "cli/prose.h"
#include "cli/stats_common.h"
#include "cli/warnings.h"
#include "db/events.h"
#include "explain/calls/no_work.h"
#include "explain/captions/phrases.h"
#include "explain/rules/results.h"

#include <inttypes.h>
#include <string.h>

enum {
    LABEL_INDENT = 13
};

/* What a damaged trace gave is not worth printing; input_close says what is wrong with it. */
static bool is_sound(struct explainer *explainer)
{
    struct error damage;
    return trace_ok(explainer_trace(explainer), &damage);
}

static int explain_job(struct explainer *explainer, const struct stats_scope *chosen,
                       const struct findings_scope *scope, const struct findings_output *output)
{
    struct error error;
    if (!scope_check(explainer_trace(explainer), chosen, &error))
        return verb_fail(&error);
    struct findings findings = {0};
    bool done = findings_within(explainer, scope, progress_bar_show(), &findings);
    progress_bar_hide();
    if (done && is_sound(explainer))
        explain_findings(&findings, output);
    findings_free(&findings);
    return EXIT_DONE;
}

static void tabulate_no_work(struct trace *trace, const struct no_work_digest *digest,
                             enum table_format format)
{
    static const struct column COLUMNS[] = {
        {"count", "calls", COLUMN_COUNT},  {"name", "call", COLUMN_PLAIN},
        {"kernel", "kernel", COLUMN_NAME}, {"no_work", NULL, COLUMN_PLAIN},
        {"error", NULL, COLUMN_PLAIN},     {"example", "first id", COLUMN_NUMBER},
        {"text", "reason", COLUMN_PLAIN},  {0}};
    struct table *table = table_open(stdout, format, COLUMNS);
    vec_each (group, &digest->groups) {
        bool failed = group->reason == NO_WORK_FAILED;
        struct result_text error = result_name(group->result);
        table_integer(table, group->count);
        table_text(table, trace_name(trace, group->call_name));
        table_name(table, trace, group->kernel_name);
        table_text(table, no_work_name(group->reason));
        table_text(table, failed ? error.text : NULL);
        table_integer(table, group->example);
        table_text(table, failed ? phrase_format("failed with %s", error.text).text
                                 : no_work_phrase(group->reason, group->capture_stated));
    }
    table_close(table);
}

static void explain_no_work(struct explainer *explainer, enum table_format format)
{
    struct no_work_digest digest;
    no_work_digest(explainer, &digest);
    if (is_sound(explainer)) {
        int64_t without = 0;
        vec_each (group, &digest.groups)
            without += group->count;
        tabulate_no_work(explainer_trace(explainer), &digest, format);
        if (format == TABLE_TEXT)
            printf("%sCalls with timed GPU work: %s. Calls without: %s.\n", without ? "\n" : "",
                   units_count(digest.with_work).text, without ? units_count(without).text : "none");
    }
    vec_free(&digest.groups);
}

static void print_caption(struct explainer *explainer, const struct event *event,
                          const struct caption *caption)
{
    prose_print("", 0, caption->headline);
    if (*caption->verdict)
        prose_print("", 2, caption->verdict);
    vec_each (line, &caption->lines)
        prose_print(phrase_format("  %s", claim_name(line->claim)).text, LABEL_INDENT, line->text);
    if (!event_is(event, CATEGORIES_CALL))
        return;
    struct verdict verdict;
    struct buffer shares = {0};
    verdict_of(explainer, event, &verdict);
    for (int share = 0; share < TIME_COUNT; share++)
        if (verdict.time_ns[share])
            buffer_printf(&shares, "%s%s %s", shares.size ? ", " : "", call_time_name(share),
                          units_duration(verdict.time_ns[share]).text);
    if (shares.size)
        prose_print("  time", LABEL_INDENT, buffer_text(&shares));
    if (verdict.rule != RULE_OTHER)
        prose_print("  manual", LABEL_INDENT, RULES[verdict.rule].manual);
    buffer_free(&shares);
}

static void print_event_json(struct explainer *explainer, const struct event *event,
                             const struct caption *caption)
{
    struct json json = {.out = stdout};
    json_object(&json, NULL);
    if (event_is(event, CATEGORIES_CALL)) {
        struct verdict verdict;
        verdict_of(explainer, event, &verdict);
        explain_call_fields(explainer, event, &verdict, &json);
    } else if (event_is(event, CATEGORIES_OP)) {
        explain_op_fields(explainer, event, &json);
    } else {
        json_integer(&json, "id", event->id);
        json_string(&json, "kind", category_kind(event->category));
        json_string(&json, "name", trace_stored_name(explainer_trace(explainer), event->name));
        json_integer(&json, "start_ns", event->untimed ? UNKNOWN : event->start_ns);
        json_integer(&json, "end_ns", event->untimed || event->unfinished ? UNKNOWN : event->end_ns);
    }
    explain_caption_fields(caption, &json);
    json_object_end(&json);
    json_finish(&json);
}

static int explain_id(struct explainer *explainer, int64_t id, enum table_format format)
{
    struct event event;
    if (!events_get(explainer_trace(explainer), id, &event)) {
        if (is_sound(explainer))
            verb_say("no event has the id %" PRId64
                     "; --calls and --ops list the ids, which are not correlation ids",
                     id);
        return EXIT_FAILED;
    }
    struct caption caption = {0};
    caption_of(explainer, &event, &caption);
    (format == TABLE_JSON ? print_event_json : print_caption)(explainer, &event, &caption);
    caption_free(&caption);
    return EXIT_DONE;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    bool calls = false, ops = false, no_work = false, all = false;
    int64_t id = UNKNOWN;
    enum table_format format = TABLE_TEXT;
    struct stats_scope chosen = NO_SCOPE_CHOICE;
    const struct flag flags[] = {
        {.name = "calls", .help = "every call: when it returned, and what it waited for", .on = &calls},
        {.name = "ops", .help = "every GPU operation, and what held it", .on = &ops},
        {.name = "no-work", .help = "the calls that have no GPU work, by reason", .on = &no_work},
        {.name = "id", .value = "N", .help = "the caption of one event", .integer = &id, .once = true},
        {.name = "all", .help = "list every finding in full, those of start-up too", .on = &all},
        {"range", 0, "PATTERN", "only findings inside such ranges", .text = &chosen.range, .once = true},
        {"from", 0, "TIME", "only findings after this time, such as 1.5s", .duration_ns = &chosen.from_ns},
        {"to", 0, "TIME", "only findings before this time", .duration_ns = &chosen.to_ns},
        FORMAT_FLAGS(&format),
        {0}};
    argc = verb_arguments(verb, flags, argc, argv);
    if (calls + ops + no_work + all + (id != UNKNOWN) > 1)
        return verb_misused(verb, "choose one of --calls, --ops, --no-work, --id and --all");
    struct findings_scope scope = {.range = chosen.range, .from_ns = chosen.from_ns, .to_ns = chosen.to_ns};
    if (!scope_finish(verb, &chosen))
        return EXIT_USAGE;
    if ((chosen.range || chosen.by_time) && (calls || ops || no_work || id != UNKNOWN))
        return verb_misused(
            verb, "--range, --from and --to choose among findings; `cutline sql` chooses among events");
    if (id != UNKNOWN && format == TABLE_CSV)
        return verb_misused(verb, "--id prints no table; use --json, or --calls --csv");
    struct trace *trace = input_open(argc, argv);
    if (!trace)
        return EXIT_FAILED;

    struct explainer *explainer = explainer_open(trace);
    int status = EXIT_DONE;
    if (calls || ops)
        warnings_say_distortion(trace);
    else if (!no_work && id == UNKNOWN)
        warnings_say_other(trace);
    if (calls)
        explain_calls(explainer, format);
    else if (ops)
        explain_ops(explainer, format);
    else if (no_work)
        explain_no_work(explainer, format);
    else if (id != UNKNOWN)
        status = explain_id(explainer, id, format);
    else
        status = explain_job(explainer, &chosen, &scope, &(struct findings_output){format, all, argc, argv});
    explainer_close(explainer);
    return input_close(trace, status);
}

const struct verb verb_explain = {
    .name = "explain",
    .usage = "[FILE...] [--calls | --ops | --no-work | --id N | --all] [OPTIONS]",
    .summary = "what to change and what that saves, and what each call waited for",
    .run = run};
