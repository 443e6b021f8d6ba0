#include "base/nearest.h"

#include "base/alloc.h"

#include <ctype.h>
#include <string.h>

#define MAX_WORD_BYTES 160

/* Levenshtein's, ignoring case. */
static size_t distance(const char *word, size_t length, const char *name)
{
    size_t row[MAX_WORD_BYTES + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)word[i - 1]) != tolower((unsigned char)*name));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

void nearest_consider(struct nearest *nearest, const char *name)
{
    size_t length = MIN(strlen(nearest->word), MAX_WORD_BYTES);
    for (size_t i = 0; i < nearest->count; i++)
        if (strcmp(nearest->names[i], name) == 0)
            return;
    size_t away = distance(nearest->word, length, name);
    bool holds_word = length > 2 && strcasestr(name, nearest->word);
    if (away > 1 + length / 4 && !holds_word)
        return;
    size_t at = MIN(nearest->count, NEAREST_NAMES - 1);
    if (nearest->count == NEAREST_NAMES && away >= nearest->distances[at])
        return;
    for (; at > 0 && nearest->distances[at - 1] > away; at--) {
        nearest->names[at] = nearest->names[at - 1];
        nearest->distances[at] = nearest->distances[at - 1];
    }
    nearest->names[at] = name;
    nearest->distances[at] = away;
    nearest->count = MIN(nearest->count + 1, NEAREST_NAMES);
}

void nearest_offer(const struct nearest *nearest, const char *prefix, struct error *error)
{
    for (size_t i = 0; i < nearest->count; i++)
        error_format(error, "%s%s%s%s", error->message,
                     i == 0                   ? "; did you mean "
                     : i + 1 < nearest->count ? ", "
                                              : " or ",
                     prefix, nearest->names[i]);
    error_format(error, "%s%s", error->message, nearest->count ? "?" : ";");
}
