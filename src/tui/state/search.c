#include "tui/state/search.h"

#include "tui/state/history.h"
#include "tui/state/selection.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

static bool has_capital(const char *pattern)
{
    for (; *pattern; pattern++)
        if (*pattern == '\\' && pattern[1])
            pattern++;
        else if (isupper((unsigned char)*pattern))
            return true;
    return false;
}

/* The plain text counts as well, so that a name pasted with its brackets is found. `regex` may be NULL. */
static bool matches(const char *pattern, const regex_t *regex, const char *text)
{
    return (has_capital(pattern) ? strstr : strcasestr)(text, pattern) ||
           (regex && regexec(regex, text, 0, NULL, 0) == 0);
}

void search_refresh(struct viewer *viewer)
{
    struct search *search = &viewer->search;
    struct trace *trace = viewer->trace;
    if (!search->pattern)
        return;
    int flags = REG_EXTENDED | REG_NOSUB | (has_capital(search->pattern) ? 0 : REG_ICASE);
    regex_t compiled;
    regex_t *regex =
        strpbrk(search->pattern, ".*+?^$|()[]{}\\") && regcomp(&compiled, search->pattern, flags) == 0
            ? &compiled
            : NULL;
    free(search->names);
    search->names = xcalloc((size_t)trace_name_count(trace) + 1, sizeof *search->names);
    search->count = 0;
    for (int32_t name = 1; name <= trace_name_count(trace); name++) {
        search->names[name] = matches(search->pattern, regex, trace_name(trace, name)) ||
                              matches(search->pattern, regex, trace_full_name(trace, name));
        if (search->names[name])
            search->count += trace_name_uses(trace, name, viewer_categories(viewer));
    }
    if (regex)
        regfree(regex);
}

void search_set(struct viewer *viewer, const char *pattern)
{
    free(viewer->search.pattern);
    free(viewer->search.names);
    viewer->search = (struct search){.pattern = *pattern ? xstrdup(pattern) : NULL};
    search_refresh(viewer);
}

struct filter search_filter(const struct viewer *viewer)
{
    return (struct filter){.categories = viewer_categories(viewer), .names = viewer->search.names};
}

/* Wraps around the ends of the trace. An `id_offset` of -1 lets the selection itself match. */
static bool select_match(struct viewer *viewer, const struct filter *filter, int direction, int64_t id_offset)
{
    const struct event *selected = &viewer->place.selected;
    const struct axis *axis = &viewer->axis;
    bool from_selection = selected->id && axis_shows(axis, selected->start_ns, selected->end_ns);
    int64_t start_ns = from_selection  ? selected->start_ns
                       : direction > 0 ? axis->window.start_ns
                                       : axis->end_ns;
    __typeof__(events_next) *seek = direction > 0 ? events_next : events_previous;
    struct event match;
    if (!seek(viewer->trace, filter, start_ns, from_selection ? selected->id + id_offset : 0, &match)) {
        if (!seek(viewer->trace, filter, direction > 0 ? INT64_MIN : INT64_MAX, 0, &match))
            return false;
        viewer_say(viewer, "Continued from the %s.", direction > 0 ? "start" : "end");
    }
    (viewer->prompt.kind == PROMPT_NONE ? selection_jump : selection_visit)(viewer, &match);
    return true;
}

void search_first(struct viewer *viewer)
{
    struct filter filter = search_filter(viewer);
    if (viewer->search.count)
        select_match(viewer, &filter, 1, -1);
}

void search_next(struct viewer *viewer, int direction)
{
    const struct event *selected = &viewer->place.selected;
    struct filter filter = search_filter(viewer);
    bool *namesakes = NULL;
    if (!viewer->search.pattern && (!selected->id || selected->name > trace_name_count(viewer->trace))) {
        viewer_say(viewer, "Search with / or select an event first.");
        return;
    }
    if (!viewer->search.pattern) {
        filter.names = namesakes = xcalloc((size_t)trace_name_count(viewer->trace) + 1, sizeof *namesakes);
        namesakes[selected->name] = true;
    }
    history_remember(viewer);
    if (!select_match(viewer, &filter, direction, 0))
        viewer_say(viewer, "Nothing with times matches.");
    free(namesakes);
}
