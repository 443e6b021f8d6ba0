#include "collect/record/counters/suggest.h"

#include "collect/record/counters/aliases.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_WORD_BYTES = 160,
    SUGGESTIONS = 3
};

/* The nearest candidates so far, nearest first. */
struct nearest {
    const char *word;
    size_t length;
    const char *names[SUGGESTIONS];
    size_t distances[SUGGESTIONS], count;
};

/* Levenshtein's, ignoring case. */
static size_t distance(const char *word, size_t length, const char *name)
{
    size_t row[MAX_WORD_BYTES + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)word[i - 1]) != *name);
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

/* A name that holds the whole word is offered too, after those that are a slip of the fingers away. */
static void consider(struct nearest *nearest, const char *name)
{
    size_t away = distance(nearest->word, nearest->length, name);
    bool holds_word = nearest->length > 2 && memmem(name, strlen(name), nearest->word, nearest->length);
    if (away > 1 + nearest->length / 4 && !holds_word)
        return;
    size_t at = MIN(nearest->count, SUGGESTIONS - 1);
    if (nearest->count == SUGGESTIONS && away >= nearest->distances[at])
        return;
    for (; at > 0 && nearest->distances[at - 1] > away; at--) {
        nearest->names[at] = nearest->names[at - 1];
        nearest->distances[at] = nearest->distances[at - 1];
    }
    nearest->names[at] = name;
    nearest->distances[at] = away;
    nearest->count = MIN(nearest->count + 1, SUGGESTIONS);
}

static void offer(const struct nearest *nearest, const char *prefix, struct error *error)
{
    for (size_t i = 0; i < nearest->count; i++)
        error_format(error, "%s%s%s%s", error->message,
                     i == 0                   ? "; did you mean "
                     : i + 1 < nearest->count ? ", "
                                              : " or ",
                     prefix, nearest->names[i]);
    error_format(error, "%s%s", error->message, nearest->count ? "?" : ";");
}

static void suggest_suffix(const struct catalog *catalog, const struct base_metric *base, const char *suffix,
                           struct error *error)
{
    struct nearest nearest = {.word = suffix, .length = MIN(strlen(suffix), MAX_WORD_BYTES)};
    size_t count;
    const char *const *suffixes = catalog_suffixes(catalog, base, &count);
    for (size_t i = 0; i < count; i++)
        consider(&nearest, suffixes[i]);
    offer(&nearest, base->name, error);
    error_format(error, "%s `cutline metrics '%s.*'` lists its forms", error->message, base->name);
}

static void suggest_name(const struct catalog *catalog, const char *word, struct error *error)
{
    struct nearest nearest = {.word = word, .length = MIN(strcspn(word, "."), MAX_WORD_BYTES)};
    for (const struct metric_set *set = METRIC_SETS; set->name; set++)
        consider(&nearest, set->name);
    struct metric metric;
    for (const struct alias *alias = NVPROF_ALIASES; alias->name; alias++)
        if (aliases_resolve(catalog, alias, 0, &metric)) {
            consider(&nearest, alias->name);
            aliases_free_metric(&metric);
        }
    vec_each (base, &catalog->bases)
        consider(&nearest, base->name);
    offer(&nearest, "", error);
    error_format(error, "%s `cutline metrics` lists them all", error->message);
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
