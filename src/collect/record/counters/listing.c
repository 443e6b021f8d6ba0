/* Lists what --metrics takes on one chip. */
#include "collect/record/counters/aliases.h"
#include "collect/record/counters/chips.h"
#include "collect/record/counters/selection.h"
#include "collect/record/counters/suggest.h"

#include <fnmatch.h>
#include <string.h>

static const char *kind_of(const struct catalog *catalog, const struct metric *metric)
{
    static const char *const KINDS[CUPTI_METRIC_TYPE__COUNT] = {"counter", "ratio", "throughput"};
    const struct base_metric *base = catalog_base(catalog, metric->name, strcspn(metric->name, "."));
    return base ? KINDS[base->type] : "nvprof";
}

static struct listed_metric list_set(const struct metric_set *set)
{
    const char *description = set->members ? "those of its members that the chip has"
                              : strcmp(set->name, "all") == 0
                                  ? "every name here but those of PCIe and NVLink"
                                  : "all of nvprof's names but those of PCIe and NVLink";
    return (struct listed_metric){
        "set", {.name = set->name, .unit = "", .description = description, .formula = set->members}};
}

/* A plain word is looked for anywhere in a name, and one with a dot at the start of the suffix. */
static char *glob_for(const char *pattern)
{
    return !pattern ? xstrdup("*") : strpbrk(pattern, "*?[") ? xstrdup(pattern) : xasprintf("*%s*", pattern);
}

enum counters_outcome counters_list(const struct counters_request *request, const char *pattern,
                                    void (*visit)(void *context, const struct listed_metric *listed),
                                    void *context, struct error *error)
{
    struct chips chips;
    struct catalog catalog;
    enum counters_outcome outcome = chips_find(request, &chips, error);
    if (outcome != COUNTERS_READY)
        return outcome;
    if (!catalog_open(&catalog, chips.names[0], CUPTI_PROFILER_TYPE_RANGE_PROFILER, error))
        return COUNTERS_UNAVAILABLE;
    char *glob = glob_for(pattern);
    struct selection selection = {.catalog = &catalog};
    selection_add_matches(&selection, glob, true);
    size_t found = selection.metrics.count;
    for (const struct metric_set *set = METRIC_SETS; set->name; set++) {
        struct listed_metric listed = list_set(set);
        if (fnmatch(glob, set->name, 0) == 0 && ++found)
            visit(context, &listed);
    }
    vec_each (metric, &selection.metrics)
        visit(context, &(struct listed_metric){kind_of(&catalog, metric), *metric});
    if (!found)
        suggest_for(&catalog, pattern ? pattern : "*", error);
    free(glob);
    selection_free(&selection);
    catalog_close(&catalog);
    return found ? COUNTERS_READY : COUNTERS_MISUSED;
}
