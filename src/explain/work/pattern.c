#include "explain/work/pattern.h"

#include "base/text.h"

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

bool *pattern_names(struct trace *trace, const char *pattern)
{
    if (!pattern)
        return NULL;
    int32_t count = trace_name_count(trace);
    bool *matches = xcalloc(count + 1, sizeof *matches);
    for (int32_t id = 1; id <= count; id++)
        matches[id] = pattern_matches(pattern, trace_name(trace, id)) ||
                      pattern_matches(pattern, trace_full_name(trace, id));
    return matches;
}
