#include "cli/stats_common.h"

#include "base/text.h"
#include "explain/work/pattern.h"

#include <ctype.h>
#include <string.h>

enum {
    SUGGESTIONS = 8
};

bool scope_finish(const struct verb *verb, struct stats_scope *scope)
{
    scope->by_time = scope->from_ns != UNKNOWN || scope->to_ns != UNKNOWN;
    scope->by_pid = scope->pid != UNKNOWN;
    scope->by_device = scope->device != UNKNOWN;
    scope->by_stream = scope->stream != UNKNOWN;
    if (scope->from_ns != UNKNOWN && scope->to_ns != UNKNOWN && scope->from_ns >= scope->to_ns) {
        verb_misused(verb, "--from must be earlier than --to");
        return false;
    }
    scope->from_ns = CLAMP(scope->from_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
    scope->to_ns =
        scope->to_ns == UNKNOWN ? TIME_LIMIT_NS : CLAMP(scope->to_ns, -TIME_LIMIT_NS, TIME_LIMIT_NS);
    return true;
}

static void suggest(struct buffer *list, size_t number, const char *text)
{
    if (number <= SUGGESTIONS) {
        buffer_puts(list, number > 1 ? ", " : "");
        text_fit(list, text, 40, false);
    } else if (number == SUGGESTIONS + 1) {
        buffer_puts(list, " and more");
    }
}

enum id_kind {
    ID_PROCESS,
    ID_DEVICE,
    ID_STREAM
};

static bool check_id(const struct trace *trace, enum id_kind kind, int64_t wanted, struct error *error)
{
    static const char *const nouns[] = {"process", "GPU", "stream"};
    struct map seen = {0};
    struct buffer others = {0};
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        const struct track *track = trace_track(trace, id);
        const struct process *process = trace_process(trace, track->process);
        const int64_t values[] = {process ? process->pid : UNKNOWN, track->device, track->stream};
        if (values[kind] != UNKNOWN && !(*map_slot(&seen, values[kind], 0))++)
            suggest(&others, seen.count, units_format("%lld", (long long)values[kind]).text);
    }
    bool found =
        map_find(&seen, wanted, 0) || error_set(error, "the trace has no %s %lld; it has %s", nouns[kind],
                                                (long long)wanted, others.size ? others.data : "none");
    map_free(&seen);
    buffer_free(&others);
    return found;
}

static bool check_range(struct trace *trace, const char *pattern, struct error *error)
{
    struct buffer others = {0};
    size_t count = 0;
    bool found = false;
    for (int32_t id = 1; id <= trace_name_count(trace) && !found; id++) {
        if (trace_name_uses(trace, id, CATEGORY_BIT(CATEGORY_RANGE))) {
            found = pattern_matches(pattern, trace_name(trace, id)) ||
                    pattern_matches(pattern, trace_stored_name(trace, id));
            suggest(&others, ++count, trace_name(trace, id));
        }
    }
    if (!found)
        error_format(error, "no range is named '%s'; the trace has %s", pattern,
                     count ? others.data : "no ranges");
    buffer_free(&others);
    return found;
}

static bool check_time(const struct trace *trace, const struct stats_scope *scope, struct error *error)
{
    struct extent all = trace_extent(trace, 0);
    return (scope->from_ns <= all.end_ns && scope->to_ns > all.start_ns) ||
           error_set(error, "that time lies outside the trace, whose events run from %s to %s",
                     units_time(all.start_ns).text, units_time(all.end_ns).text);
}

bool scope_check(struct trace *trace, const struct stats_scope *scope, struct error *error)
{
    return (!scope->by_pid || check_id(trace, ID_PROCESS, scope->pid, error)) &&
           (!scope->by_device || check_id(trace, ID_DEVICE, scope->device, error)) &&
           (!scope->by_stream || check_id(trace, ID_STREAM, scope->stream, error)) &&
           (!scope->by_time || check_time(trace, scope, error)) &&
           (!scope->range || check_range(trace, scope->range, error));
}

void labels_note(struct labels *labels, const struct stats_row *row)
{
    ++*bytemap_slot(&labels->uses, row->name, strlen(row->name));
}

/* Namespaces fill most of a templated name and seldom tell two apart. */
static void append_unqualified(struct buffer *out, const char *text)
{
    static const char *const anonymous[] = {"(anonymous namespace)::", "<unnamed>::"};
    while (*text) {
        size_t word = 0, skipped = 0;
        while (isalnum((unsigned char)text[word]) || text[word] == '_')
            word++;
        if (word && text_starts_with(text + word, "::"))
            skipped = word + 2;
        for (size_t i = 0; i < COUNT_OF(anonymous); i++)
            if (text_starts_with(text, anonymous[i]))
                skipped = strlen(anonymous[i]);
        if (!skipped)
            buffer_append(out, text, MAX(word, 1));
        text += skipped ? skipped : MAX(word, 1);
    }
}

const char *labels_get(struct labels *labels, const struct stats_row *row)
{
    const int64_t *uses = bytemap_find(&labels->uses, row->name, strlen(row->name));
    buffer_clear(&labels->text);
    if (row->domain)
        buffer_printf(&labels->text, "%s:", row->domain);
    if (!uses || *uses == 1) {
        buffer_puts(&labels->text, row->name);
    } else if (row->stored_name) {
        if (strcmp(row->name, row->stored_name) != 0)
            buffer_printf(&labels->text, "%s: ", row->name);
        append_unqualified(&labels->text,
                           row->full_name + (text_starts_with(row->full_name, "void ") ? 5 : 0));
    } else {
        buffer_puts(&labels->text, row->full_name);
    }
    return buffer_text(&labels->text);
}

void labels_free(struct labels *labels)
{
    bytemap_free(&labels->uses);
    buffer_free(&labels->text);
}
