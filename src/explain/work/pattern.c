#include "explain/work/pattern.h"

bool *pattern_names(struct trace *trace, const char *pattern)
{
    if (!pattern)
        return NULL;
    int32_t count = trace_name_count(trace);
    bool *matches = xcalloc(count + 1, sizeof *matches);
    for (int32_t id = 1; id <= count; id++)
        matches[id] = pattern_matches(pattern, trace_name(trace, id)) ||
                      pattern_matches(pattern, trace_stored_name(trace, id)) ||
                      pattern_matches(pattern, trace_full_name(trace, id));
    return matches;
}
