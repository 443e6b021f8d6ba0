/* cutline explain: ranked findings, a verdict for every call or operation, or one event's caption. */
#include "base/text.h"
#include "cli/explain_calls.h"
#include "cli/explain_ops.h"
#include "cli/input.h"
#include "cli/progress_bar.h"
#include "cli/prose.h"
#include "cli/warnings.h"
#include "db/events.h"
#include "explain/calls/no_work.h"
#include "explain/captions/phrases.h"
#include "explain/findings/findings.h"
#include "explain/rules/results.h"

#include <inttypes.h>
#include <string.h>

enum {
    FINDINGS_SHOWN = 10,
    OTHER_SITES_SHOWN = 5,
    FINDING_INDENT = 4,
    LABEL_INDENT = 13
};

static void print_finding(size_t rank, const struct finding *finding)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s  %s%s", finding->error ? "ERROR" : units_duration(finding->lost_ns).text,
                  finding->title, finding->inferred ? " (likely)" : "");
    putchar('\n');
    prose_print(phrase_format("%2zu.", rank).text, FINDING_INDENT, buffer_text(&text));
    buffer_clear(&text);
    if (finding->site)
        buffer_printf(&text, "%s, ", finding->site);
    if (finding->range) {
        buffer_puts(&text, "range \"");
        text_fit(&text, finding->range, 60, false);
        buffer_puts(&text, "\", ");
    }
    buffer_printf(&text, "%sid %" PRId64, finding->count > 1 ? "for example " : "", finding->example);
    prose_print("    where", LABEL_INDENT, buffer_text(&text));
    prose_print("    what", LABEL_INDENT, finding->text);
    prose_print("    remedy", LABEL_INDENT, finding->remedy);
    buffer_free(&text);
}

static bool is_first_at_its_site(const struct findings *findings, const struct finding *finding)
{
    for (const struct finding *earlier = findings->list.items; finding->site && earlier < finding; earlier++)
        if (earlier->site && strcmp(earlier->site, finding->site) == 0)
            return false;
    return finding->site != NULL;
}

/* Start-up can fill the list, and a line that costs a little in every step would then go unmentioned. */
static void print_other_sites(const struct findings *findings, size_t shown)
{
    for (size_t i = shown, printed = 0; i < findings->list.count && printed < OTHER_SITES_SHOWN; i++) {
        const struct finding *finding = &findings->list.items[i];
        if (!is_first_at_its_site(findings, finding))
            continue;
        if (!printed++)
            puts("\nFurther down, at other lines:");
        char *text =
            xasprintf("%s  %s%s: %s", finding->error ? "ERROR" : units_duration(finding->lost_ns).text,
                      finding->title, finding->inferred ? " (likely)" : "", finding->site);
        prose_print(phrase_format("%2zu.", i + 1).text, FINDING_INDENT, text);
        free(text);
    }
}

static bool any_inferred(const struct findings *findings, size_t shown)
{
    for (size_t i = 0; i < shown; i++)
        if (findings->list.items[i].inferred)
            return true;
    return false;
}

static void print_findings(const struct findings *findings, bool all)
{
    size_t shown = all ? findings->list.count : MIN(findings->list.count, FINDINGS_SHOWN);
    prose_print("", 0, findings->summary);
    for (size_t i = 0; i < shown; i++)
        print_finding(i + 1, &findings->list.items[i]);
    print_other_sites(findings, shown);
    if (shown)
        putchar('\n');
    if (shown < findings->list.count)
        printf("--all lists the other %zu. ", findings->list.count - shown);
    if (shown)
        puts("--id N explains an example.");
    if (any_inferred(findings, shown))
        puts("(likely) marks a cause that is inferred: the trace does not state it.");
}

static void tabulate_findings(const struct findings *findings, enum table_format format)
{
    static const struct column COLUMNS[] = {{.key = "cause"},   {.key = "title"},    {.key = "count"},
                                            {.key = "lost_ns"}, {.key = "example"},  {.key = "range"},
                                            {.key = "site"},    {.key = "inferred"}, {.key = "error"},
                                            {.key = "text"},    {.key = "remedy"},   {0}};
    struct table *table = table_open(stdout, format, COLUMNS);
    vec_each (finding, &findings->list) {
        table_text(table, finding->cause);
        table_text(table, finding->title);
        table_integer(table, finding->count);
        table_integer(table, finding->lost_ns);
        table_integer(table, finding->example);
        table_text(table, finding->range);
        table_text(table, finding->site);
        table_bool(table, finding->inferred);
        table_bool(table, finding->error);
        table_text(table, finding->text);
        table_text(table, finding->remedy);
    }
    table_close(table);
}

/* What a damaged trace gave is not worth printing; input_close says what is wrong with it. */
static bool is_sound(struct explainer *explainer)
{
    struct error damage;
    return trace_ok(explainer_trace(explainer), &damage);
}

static void explain_findings(struct explainer *explainer, enum table_format format, bool all)
{
    struct findings findings = {0};
    struct progress_bar bar;
    bool done = findings_of(explainer, progress_bar_begin(&bar), &findings);
    progress_bar_end(&bar);
    if (done && is_sound(explainer) && format == TABLE_TEXT) {
        print_findings(&findings, all);
    } else if (done && is_sound(explainer)) {
        verb_say("%s", findings.summary);
        tabulate_findings(&findings, format);
    }
    findings_free(&findings);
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
    struct table_choice choice = {0};
    const struct flag flags[] = {
        {.name = "calls", .help = "every call: when it returned, and what it waited for", .on = &calls},
        {.name = "ops", .help = "every GPU operation, and what held it", .on = &ops},
        {.name = "no-work", .help = "the calls that have no GPU work, by reason", .on = &no_work},
        {.name = "id", .value = "N", .help = "the caption of one event", .integer = &id, .once = true},
        {.name = "all", .help = "list every finding, not only the worst ten", .on = &all},
        TABLE_FLAGS(&choice),
        {0}};
    int status = EXIT_DONE;
    enum table_format format;
    if (!verb_parse(verb, flags, &argc, argv, &status))
        return status;
    if (calls + ops + no_work + all + (id != UNKNOWN) > 1)
        return verb_misused(verb, "choose one of --calls, --ops, --no-work, --id and --all");
    if (!table_choose(verb, choice, &format))
        return EXIT_USAGE;
    if (id != UNKNOWN && format == TABLE_CSV)
        return verb_misused(verb, "--id prints no table; use --json, or --calls --csv");
    struct trace *trace = input_open(argc, argv);
    if (!trace)
        return EXIT_FAILED;

    struct explainer *explainer = explainer_open(trace);
    status = EXIT_DONE;
    if (calls || ops)
        warnings_say_distortion(trace);
    if (calls)
        explain_calls(explainer, format);
    else if (ops)
        explain_ops(explainer, format);
    else if (no_work)
        explain_no_work(explainer, format);
    else if (id != UNKNOWN)
        status = explain_id(explainer, id, format);
    else
        explain_findings(explainer, format, all);
    explainer_close(explainer);
    return input_close(trace, status);
}

const struct verb verb_explain = {
    .name = "explain",
    .usage = "[FILE...] [--calls | --ops | --no-work | --id N | --all] [--json | --csv]",
    .summary = "what cost the most time, and what each call waited for",
    .run = run};
