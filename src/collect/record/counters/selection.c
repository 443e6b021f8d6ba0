#include "collect/record/counters/selection.h"

#include "base/string_list.h"
#include "collect/record/counters/aliases.h"
#include "collect/record/counters/suggest.h"

#include <fnmatch.h>
#include <string.h>

/* Takes over the metric's text. */
static void add(struct selection *selection, struct metric metric, bool with_links)
{
    bool is_wanted = with_links || !catalog_is_link(metric.formula ? metric.formula : metric.name);
    if (is_wanted && !(*bytemap_slot(&selection->names, metric.name, strlen(metric.name)))++)
        vec_push(&selection->metrics, metric);
    else
        aliases_free_metric(&metric);
}

/* Takes over `name`. */
static bool add_modern(struct selection *selection, char *name, bool with_links)
{
    struct metric metric = {.name = name};
    bool exists = catalog_describe(selection->catalog, name, &metric);
    if (exists)
        add(selection, metric, with_links);
    else
        free(name);
    return exists;
}

static size_t add_aliases(struct selection *selection, const char *glob, bool with_links)
{
    size_t found = 0;
    struct metric metric;
    for (const struct alias *alias = NVPROF_ALIASES; alias->name; alias++) {
        if (fnmatch(glob, alias->name, 0) == 0 && aliases_resolve(selection->catalog, alias, 0, &metric)) {
            add(selection, metric, with_links);
            found++;
        }
    }
    return found;
}

static size_t add_forms(struct selection *selection, const struct base_metric *base, const char *glob,
                        bool with_links)
{
    if (!*glob)
        return add_modern(selection, catalog_usual_name(selection->catalog, base), with_links);
    size_t count, found = 0;
    const char *const *suffixes = catalog_suffixes(selection->catalog, base, &count);
    for (size_t i = 0; i < count; i++)
        if (fnmatch(glob, suffixes[i], 0) == 0)
            found += add_modern(selection, xasprintf("%s%s", base->name, suffixes[i]), with_links);
    return found;
}

size_t selection_add_matches(struct selection *selection, const char *glob, bool with_links)
{
    char *base_glob = xstrndup(glob, strcspn(glob, "."));
    size_t found = add_aliases(selection, glob, with_links);
    vec_each (base, &selection->catalog->bases)
        if (fnmatch(base_glob, base->name, 0) == 0)
            found += add_forms(selection, base, glob + strlen(base_glob), with_links);
    free(base_glob);
    return found;
}

/* A set holds whichever of its members the chip has. */
static bool add_set(struct selection *selection, const char *name)
{
    const struct metric_set *set = METRIC_SETS;
    while (set->name && strcmp(set->name, name) != 0)
        set++;
    if (set->name && strcmp(name, "all") == 0)
        selection_add_matches(selection, "*", false);
    string_list members = {0};
    strings_split(&members, set->name && !set->members ? "*" : set->members, ",");
    vec_each (word, &members)
        (strchr(*word, '.') ? selection_add_matches : add_aliases)(selection, *word, false);
    strings_free(&members);
    return set->name != NULL;
}

/* A glob that could match both leaves the links out, since they cannot be measured with the rest. */
static bool add_word(struct selection *selection, const char *word)
{
    bool with_links = !strchr("*?[", *word);
    if (add_set(selection, word) || selection_add_matches(selection, word, with_links))
        return true;
    return strchr(word, '.') && !strpbrk(word, "*?[ ()+-/") && add_modern(selection, xstrdup(word), true);
}

bool selection_add_list(struct selection *selection, const char *list, struct error *error)
{
    bool added = true;
    string_list words = {0};
    strings_split(&words, list, ", \t\n");
    vec_each (word, &words)
        if (added && !(added = add_word(selection, *word)))
            suggest_for(selection->catalog, *word, error);
    strings_free(&words);
    return added && (selection->metrics.count ||
                     error_set(error, "the list names no metric; try basic, or see `cutline metrics`"));
}

void selection_free(struct selection *selection)
{
    counters_free_metrics(&selection->metrics);
    bytemap_free(&selection->names);
}
