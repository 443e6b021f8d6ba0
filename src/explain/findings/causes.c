#include "explain/findings/causes.h"

#include "base/buffer.h"
#include "explain/thresholds.h"
#include "explain/work/pattern.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-field-initializers" /* a row states only what it needs */

const struct cause_row CAUSES[CAUSE_COUNT] = {
#define CAUSE(id, ...) [CAUSE_##id] = {__VA_ARGS__},
#include "explain/findings/cause_table.h"
#undef CAUSE
};

char *cause_title(enum cause cause, const char *subject)
{
    const char *title = CAUSES[cause].title, *slot = strstr(title, "%s");
    return slot ? xasprintf("%.*s%s%s", (int)(slot - title), title, subject, slot + 2) : xstrdup(title);
}

static bool is_followed(const struct advice *advice, struct trace *trace)
{
    for (int32_t name = 1; advice->unless_seen && name <= trace_name_count(trace); name++)
        if (pattern_matches(advice->unless_seen, trace_name(trace, name)) &&
            trace_name_uses(trace, name, CATEGORIES_CALL | CATEGORIES_OP))
            return true;
    if (!advice->unless_set)
        return false;
    const char *wanted = strchr(advice->unless_set, '=');
    char *key = xasprintf(PROPERTY_ENV_PREFIX "%.*s", (int)(wanted - advice->unless_set), advice->unless_set);
    bool set = true;
    for (int32_t process = 1; set && process <= trace_process_count(trace); process++) {
        const char *value = trace_property(trace, process, key);
        set = value && strcmp(value, wanted + 1) == 0;
    }
    free(key);
    return set;
}

char *cause_remedy(enum cause cause, struct trace *trace)
{
    const struct advice *remedy = CAUSES[cause].remedy;
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(CAUSES[cause].remedy) && remedy[i].text; i++)
        if (!is_followed(&remedy[i], trace))
            buffer_printf(&text, "%s%s", text.size ? " " : "", remedy[i].text);
    return buffer_take(&text);
}
