#include "cli/explain_findings.h"

#include "base/text.h"
#include "cli/prose.h"
#include "cli/verb.h"
#include "explain/captions/phrases.h"
#include "explain/findings/causes.h"
#include "explain/thresholds.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    SHOWN_IN_FULL = 3,
    SHOWN_IN_ALL = 10,
    FINDING_INDENT = 4,
    LABEL_INDENT = 13,
    RANGE_COLUMNS = 60
};

/* A saving that is not worthwhile must not round up to one that is. */
static struct quantity percent(double share)
{
    double shown =
        share * 100 < WORTHWHILE_PERCENT ? MIN(share * 100, WORTHWHILE_PERCENT - 0.1) : share * 100;
    return share < LEAST_SAVING ? units_format("under 0.1%%") : units_format("%.*f%%", share < 0.095, shown);
}

static struct phrase headline_figure(const struct findings *findings, const struct finding *finding)
{
    if (finding->error)
        return phrase_format("ERROR  ");
    if (finding->mean_saved_ns != UNKNOWN)
        return phrase_format("saves %s of the mean step (%s)  ", units_duration(finding->mean_saved_ns).text,
                             percent(finding->mean_saved_share).text);
    if (finding->saved_ns != UNKNOWN && finding->saved_share < LEAST_SAVING)
        return phrase_format("saves nothing  ");
    if (finding->saved_ns != UNKNOWN)
        return phrase_format("saves %s%s (%s)  ", units_duration(finding->saved_ns).text,
                             findings->saves_per_step ? " a step" : "", percent(finding->saved_share).text);
    bool is_hidden = finding->gpu_lost_ns != UNKNOWN && finding->gpu_lost_ns < finding->lost_ns / 2;
    if (finding->step_lost_ns)
        return phrase_format("%s %s a step  ", is_hidden ? "takes" : "costs",
                             units_duration(finding->step_lost_ns).text);
    if (!finding->lost_ns || finding->row == &CAUSES[CAUSE_STANDSTILL])
        return phrase_format("%s", "");
    return phrase_format("%s%s  ", units_duration(finding->lost_ns).text,
                         finding->start_up ? " once" : " in all");
}

/* What tells a finding from others with its title, in one line. */
static struct phrase brief_place(const struct finding *finding)
{
    const char *last_word = strrchr(finding->title, ' ');
    if (finding->site)
        return last_word && strchr(last_word, ':') ? phrase_format("%s", "")
                                                   : phrase_format(": %s", finding->site);
    if (finding->next_site)
        return phrase_format(": " NEXT_SITE_WORDS "%s", finding->next_site);
    return finding->range ? phrase_format(": range \"%.60s\"", finding->range)
                          : phrase_format(": id %" PRId64, finding->example);
}

static void print_headline(const struct findings *findings, const struct finding *finding, size_t number,
                           bool with_place)
{
    char *text = xasprintf("%s%s%s%s", headline_figure(findings, finding).text, finding->title,
                           finding->inferred ? " (likely)" : "", with_place ? brief_place(finding).text : "");
    prose_print(phrase_format("%2zu.", number).text, FINDING_INDENT, text);
    free(text);
}

static void print_where(const struct finding *finding)
{
    struct buffer text = {0};
    if (finding->site || finding->next_site)
        buffer_printf(&text, "%s%s%s", finding->site ? "" : NEXT_SITE_WORDS,
                      finding->site ? finding->site : finding->next_site,
                      finding->site_inferred ? " (likely)" : "");
    if (finding->range) {
        buffer_puts(&text, text.size ? ", range \"" : "range \"");
        text_fit(&text, finding->range, RANGE_COLUMNS, false);
        buffer_puts(&text, "\"");
    }
    if (finding->example)
        buffer_printf(&text, "%s%sid %" PRId64, text.size ? ", " : "",
                      finding->count > 1 ? "for example " : "", finding->example);
    if (text.size)
        prose_print("    where", LABEL_INDENT, buffer_text(&text));
    if (finding->source)
        prose_print("", LABEL_INDENT, finding->source);
    buffer_free(&text);
}

/* On one line however long, so that it can be pasted. */
static void print_command(const struct finding *finding, const struct findings_output *output)
{
    struct buffer command = {0};
    buffer_puts(&command, "cutline whatif");
    for (int i = 0; i < output->input_count; i++)
        text_shell_path(&command, output->inputs[i]);
    vec_each (word, &finding->whatif)
        text_shell_word(&command, *word);
    text_print(stdout, "%-*s%s\n", LABEL_INDENT, "    try", buffer_text(&command));
    buffer_free(&command);
}

static void print_finding(const struct findings *findings, const struct finding *finding, size_t number,
                          const struct findings_output *output)
{
    putchar('\n');
    print_headline(findings, finding, number, false);
    print_where(finding);
    prose_print("    what", LABEL_INDENT, finding->text);
    prose_print("    remedy", LABEL_INDENT, finding->remedy);
    if (finding->whatif.count)
        print_command(finding, output);
    /* Savings do not simply add up. */
    if (finding->added_ns != UNKNOWN && llabs(finding->added_ns - finding->saved_ns) > finding->saved_ns / 5)
        prose_print("    then", LABEL_INDENT,
                    finding->added_share * 100 < NOTABLE_PERCENT
                        ? "The first remedy recovers the same time: after it, this adds little."
                        : phrase_format("After the first remedy, this saves %s more (%s).",
                                        units_duration(finding->added_ns).text,
                                        percent(finding->added_share).text)
                              .text);
}

/* The first after any errors. */
static bool leads(const struct findings *findings, const struct finding *finding)
{
    return !finding->error && (finding == findings->list.items || finding[-1].error);
}

/* What a loop did only once or twice must be large to matter. */
static bool is_notable(const struct findings *findings, const struct finding *finding)
{
    bool is_rare = findings->has_steps && finding->count < LOOP_MIN_TURNS;
    return finding->mean_saved_ns != UNKNOWN ||
           finding->worth * 100 >= (is_rare ? WORTHWHILE_PERCENT : NOTABLE_PERCENT);
}

/* A program with no steps may be a test of one call, whose wait matters though the GPU lost nothing. */
static bool deserves_mention(const struct findings *findings, const struct finding *finding)
{
    bool is_stuck_behind = finding->row == &CAUSES[CAUSE_UNFINISHED_CALL] &&
                           findings->list.items->row == &CAUSES[CAUSE_HUNG_COLLECTIVE];
    return !finding->start_up && !finding->covered && !is_stuck_behind &&
           (finding->error || leads(findings, finding) || is_notable(findings, finding) ||
            (!findings->has_steps && finding->row->rank != RANK_UNAVOIDABLE));
}

static void print_text(const struct findings *findings, const struct findings_output *output)
{
    size_t shown = 0, detailed = 0;
    bool brief = false, hedged = false, predicted = false;
    prose_print("", 0, findings->summary);
    vec_each (finding, &findings->list) {
        if (!output->all &&
            (!deserves_mention(findings, finding) || (shown >= SHOWN_IN_ALL && !finding->error)))
            continue;
        if (output->all || (finding->error && shown < SHOWN_IN_ALL) ||
            (!brief && !finding->error && (leads(findings, finding) || is_notable(findings, finding)) &&
             detailed++ < SHOWN_IN_FULL)) {
            print_finding(findings, finding, shown + 1, output);
        } else {
            fputs(brief ? "" : "\n", stdout);
            print_headline(findings, finding, shown + 1, true);
            brief = true;
        }
        if (findings->afterwards && leads(findings, finding)) {
            putchar('\n');
            prose_print("", 0, findings->afterwards);
        }
        shown++;
        hedged |= finding->inferred || finding->site_inferred;
        predicted |= finding->saved_ns != UNKNOWN;
    }
    if (!findings->list.count || findings->list.items->row == &CAUSES[CAUSE_STANDSTILL])
        return;
    putchar('\n');
    if (findings->start_up && !output->all)
        prose_print("", 0, findings->start_up);
    prose_print(
        "", 0,
        phrase_format("%s%s%s--id N explains an example.",
                      !predicted ? ""
                      : findings->saves_per_step
                          ? "Savings are predicted, by replay. "
                          : "Savings are predicted, by replay, and a share is of the GPU's span. ",
                      hedged ? "(likely) marks what is inferred, and not in the trace. " : "",
                      brief || shown < findings->list.count ? "--all gives every finding in full. " : "")
            .text);
}

static void print_rows(const struct findings *findings, enum table_format format)
{
    static const struct column COLUMNS[] = {{.key = "cause"},       {.key = "title"},
                                            {.key = "count"},       {.key = "lost_ns"},
                                            {.key = "example"},     {.key = "range"},
                                            {.key = "site"},        {.key = "inferred"},
                                            {.key = "error"},       {.key = "text"},
                                            {.key = "remedy"},      {.key = "saved_ns"},
                                            {.key = "saved_share"}, {.key = "whatif"},
                                            {.key = "rank"},        {.key = "site_inferred"},
                                            {.key = "next_site"},   {.key = "mean_saved_ns"},
                                            {.key = "start_up"},    {.key = "function"},
                                            {.key = "state"},       {0}};
    struct table *table = table_open(stdout, format, COLUMNS);
    vec_each (finding, &findings->list) {
        bool predicted = finding->saved_ns != UNKNOWN;
        table_text(table, finding->cause);
        table_text(table, finding->title);
        table_integer(table, finding->count);
        table_integer(table, finding->lost_ns);
        table_integer(table, finding->example ? finding->example : UNKNOWN);
        table_text(table, finding->range);
        table_text(table, finding->site);
        table_bool(table, finding->inferred);
        table_bool(table, finding->error);
        table_text(table, finding->text);
        table_text(table, finding->remedy);
        table_integer(table, finding->saved_ns);
        table_real(table, predicted ? finding->saved_share : NAN);
        table_words(table, predicted ? &finding->whatif : &(string_list){0});
        table_integer(table, finding->rank);
        table_bool(table, finding->site_inferred);
        table_text(table, finding->next_site);
        table_integer(table, finding->mean_saved_ns);
        table_bool(table, finding->start_up);
        table_text(table, finding->function);
        table_text(table, finding->state);
    }
    table_close(table);
}

void explain_findings(const struct findings *findings, const struct findings_output *output)
{
    if (output->format == TABLE_TEXT) {
        print_text(findings, output);
    } else {
        verb_say("%s", findings->summary);
        print_rows(findings, output->format);
    }
}
