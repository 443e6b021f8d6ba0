#include "explain/reports/reports.h"

#include <string.h>

#define LIST_REPORT(name) &report_##name,
static const struct report *const ALL[] = {REPORTS(LIST_REPORT)};

/* Its rows are by kernel and metric, and come from stats_counters. */
const struct report report_counters = {.name = "counters", .figures = FIGURES_NONE};

const struct report *reports_at(int index, bool comparable)
{
    for (size_t i = 0; i < COUNT_OF(ALL); i++)
        if ((!comparable || ALL[i]->figures != FIGURES_NONE) && !index--)
            return ALL[i];
    return NULL;
}

const struct report *reports_find(const char *name, bool comparable, struct error *error)
{
    const struct report *report;
    error_format(error, "there is no report '%.100s'; choose", name);
    for (int i = 0; (report = reports_at(i, comparable)) && strcmp(report->name, name) != 0; i++)
        error_format(error, "%s%s %s", error->message,
                     !i                              ? ""
                     : reports_at(i + 1, comparable) ? ","
                                                     : " or",
                     report->name);
    return report;
}
