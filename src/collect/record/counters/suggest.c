#include "collect/record/counters/suggest.h"

#include "base/nearest.h"
#include "collect/record/counters/aliases.h"

#include <ctype.h>
#include <string.h>

static void suggest_suffix(const struct catalog *catalog, const struct base_metric *base, const char *suffix,
                           struct error *error)
{
    struct nearest nearest = {.word = suffix};
    size_t count;
    const char *const *suffixes = catalog_suffixes(catalog, base, &count);
    for (size_t i = 0; i < count; i++)
        nearest_consider(&nearest, suffixes[i]);
    nearest_offer(&nearest, base->name, error);
    error_format(error, "%s `cutline metrics '%s.*'` lists its forms", error->message, base->name);
}

static void suggest_name(const struct catalog *catalog, const char *word, struct error *error)
{
    char *base_name = xstrndup(word, strcspn(word, "."));
    struct nearest nearest = {.word = base_name};
    for (const struct metric_set *set = METRIC_SETS; set->name; set++)
        nearest_consider(&nearest, set->name);
    struct metric metric;
    for (const struct alias *alias = NVPROF_ALIASES; alias->name; alias++)
        if (aliases_resolve(catalog, alias, 0, &metric)) {
            nearest_consider(&nearest, alias->name);
            aliases_free_metric(&metric);
        }
    vec_each (base, &catalog->bases)
        nearest_consider(&nearest, base->name);
    nearest_offer(&nearest, "", error);
    error_format(error, "%s `cutline metrics` lists them all", error->message);
    free(base_name);
}

static bool is_from_nvprof(const char *word)
{
    for (const char *const *orphan = NVPROF_ORPHANS; *orphan; orphan++)
        if (strcmp(*orphan, word) == 0)
            return true;
    for (const struct alias *alias = NVPROF_ALIASES; alias->name; alias++)
        if (strcmp(alias->name, word) == 0)
            return true;
    return false;
}

void suggest_for(const struct catalog *catalog, const char *word, struct error *error)
{
    size_t length = strcspn(word, ".");
    const struct base_metric *base = catalog_base(catalog, word, length);
    if (is_from_nvprof(word))
        error_format(error, "nvprof's %s has no true equivalent on the %s", word, catalog->chip);
    else
        error_format(error, "the %s has no metric '%.200s'", catalog->chip, word);
    if (base)
        suggest_suffix(catalog, base, word + length, error);
    else
        suggest_name(catalog, word, error);
}
