#include "base/pattern.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* Not fnmatch, because kernel names are full of brackets. A star takes one more byte each time that what
 * follows it fails; only the last star ever needs to, so the work is at most the product of the lengths. */
bool pattern_matches(const char *pattern, const char *name)
{
    const char *after_star = NULL, *resume = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = name;
        } else if (*pattern == '?') {
            pattern++;
            text_decode(&name);
        } else if (*pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            text_decode(&resume);
            name = resume;
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return !*pattern;
}

size_t pattern_stem_length(const char *name)
{
    size_t words = strlen(name);
    while (words && isascii(name[words - 1]) && !isalpha((unsigned char)name[words - 1]))
        words--;
    return words + strcspn(name + words, "0123456789");
}

char *pattern_of_stem(const char *name)
{
    int stem = (int)pattern_stem_length(name);
    return xasprintf("%.*s%s", stem, name, name[stem] ? "*" : "");
}
