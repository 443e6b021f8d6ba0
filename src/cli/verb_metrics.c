/* cutline metrics: lists the names that `record --metrics` takes, or checks a list and counts its passes. */
#include "base/text.h"
#include "cli/table.h"
#include "cli/verb.h"
#include "collect/record/counters/counters.h"

static const struct column METRIC_COLUMNS[] = {{"name", NULL, COLUMN_PLAIN},
                                               {"kind", NULL, COLUMN_PLAIN},
                                               {"unit", NULL, COLUMN_PLAIN},
                                               {"derived", NULL, COLUMN_PLAIN},
                                               {"formula", NULL, COLUMN_PLAIN},
                                               {"description", NULL, COLUMN_PLAIN},
                                               {0}};

static const struct column PASS_COLUMNS[] = {{"chip", "Chip", COLUMN_PLAIN},
                                             {"metrics", "Metrics", COLUMN_COUNT},
                                             {"passes", "Passes", COLUMN_COUNT},
                                             {0}};

struct listing {
    enum table_format format;
    struct table *table; /* opened with the first row */
};

/* Not a table: the longest name has 90 characters, and would push every description off the screen. */
static void print_line(void *context, const struct listed_metric *listed)
{
    (void)context;
    const struct metric *metric = &listed->metric;
    text_print(stdout, "%-28s  %-7s  %-12s  %s", metric->name, listed->kind, metric->unit,
               metric->description ? metric->description : "");
    if (metric->formula)
        text_print(stdout, " [%s%s]", metric->derived ? "derived: " : "", metric->formula);
    putchar('\n');
}

static void print_row(void *context, const struct listed_metric *listed)
{
    struct listing *listing = context;
    const struct metric *metric = &listed->metric;
    if (!listing->table)
        listing->table = table_open(stdout, listing->format, METRIC_COLUMNS);
    table_text(listing->table, metric->name);
    table_text(listing->table, listed->kind);
    table_text(listing->table, metric->unit);
    table_bool(listing->table, metric->derived);
    table_text(listing->table, metric->formula);
    table_text(listing->table, metric->description);
}

static enum counters_outcome list(const struct counters_request *request, const char *pattern,
                                  enum table_format format, struct error *error)
{
    struct listing listing = {format, NULL};
    enum counters_outcome outcome =
        counters_list(request, pattern, format == TABLE_TEXT ? print_line : print_row, &listing, error);
    if (listing.table)
        table_close(listing.table);
    return outcome;
}

static enum counters_outcome count_passes(const struct counters_request *request, enum table_format format,
                                          struct error *error)
{
    struct counters_plan plan = {0};
    enum counters_outcome outcome = counters_plan(request, &plan, error);
    if (outcome != COUNTERS_READY)
        return outcome;
    struct table *table = table_open(stdout, format, PASS_COLUMNS);
    vec_each (chip, &plan.chips) {
        table_text(table, chip->name);
        table_integer(table, chip->metrics);
        table_integer(table, chip->passes);
    }
    table_close(table);
    counters_free_plan(&plan);
    return outcome;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct counters_request request = {0};
    enum table_format format = TABLE_TEXT;
    const struct flag flags[] = {
        {"chip", 0, "NAME", "for this chip, such as GH100 or GA100; needs no GPU", .text = &request.chip},
        {"passes", 0, "LIST", "check a list for --metrics, and count its passes", .text = &request.metrics,
         .joint = ','},
        {"cupti", 0, "PATH", "the libcupti to load", .text = &request.cupti},
        FORMAT_FLAGS(&format),
        {0}};
    argc = verb_arguments(verb, flags, argc, argv);
    if (argc > (request.metrics ? 0 : 1))
        return verb_misused(verb, "give one pattern, in quotes if it has a *, or else --passes LIST");
    struct error error;
    enum counters_outcome outcome = request.metrics ? count_passes(&request, format, &error)
                                                    : list(&request, argc ? argv[0] : NULL, format, &error);
    if (outcome == COUNTERS_UNAVAILABLE)
        verb_say("cannot list metrics: %s%s", error.message,
                 request.chip ? "" : ". With --chip NAME, such as GH100, no GPU is needed");
    else if (outcome == COUNTERS_MISUSED)
        verb_say("%s", error.message);
    return outcome == COUNTERS_READY ? EXIT_DONE : outcome == COUNTERS_MISUSED ? EXIT_USAGE : EXIT_FAILED;
}

const struct verb verb_metrics = {.name = "metrics",
                                  .usage = "[PATTERN | --passes LIST] [--chip NAME]",
                                  .summary = "list the hardware counters that record --metrics can read",
                                  .run = run};
