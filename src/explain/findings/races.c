/* Finds a copy and a kernel that used one buffer with nothing to order them. */
#include "explain/captions/phrases.h"
#include "explain/findings/analysis.h"
#include "explain/graph/data_links.h"

/* The pairs of a copy and a kernel that nothing ordered. */
struct races {
    struct explainer *explainer;
    struct map pairs; /* by their ids */
    struct event earlier, later;
};

static void check_pair(struct races *races, const struct buffer_use *first, const struct buffer_use *second)
{
    struct trace *trace = explainer_trace(races->explainer);
    struct event earlier, later;
    if (!data_op_of(trace, first, &earlier) || !data_op_of(trace, second, &later) ||
        !data_unordered(races->explainer, &earlier, &later))
        return;
    if (!races->pairs.count) {
        races->earlier = earlier;
        races->later = later;
    }
    map_slot(&races->pairs, earlier.id, later.id);
}

/* `step` is 1 for the kernels after the copy and -1 for those before. */
static void check_around(struct races *races, const buffer_use_list *uses, size_t at, int step)
{
    const struct buffer_use *copy = &uses->items[at];
    for (int i = 0, checked = 0;
         i < MOST_BUFFER_USES_READ && checked < MOST_RACING_KERNELS_CHECKED && (at += step) < uses->count;
         i++) {
        const struct buffer_use *other = &uses->items[at];
        if (other->process != copy->process || other->allocation != copy->allocation)
            break;
        if (data_uses_conflict(copy, other)) {
            check_pair(races, step > 0 ? copy : other, step > 0 ? other : copy);
            checked++;
        }
    }
}

static void add_races(struct analysis *analysis, const struct races *races)
{
    struct trace *trace = analysis->trace;
    struct event call;
    struct finding *finding =
        analysis_add(analysis, CAUSE_RACE, "", events_call_of(trace, &races->later, &call) ? &call : NULL);
    finding->count = (int64_t)races->pairs.count;
    finding->example = races->later.id;
    finding->inferred = true;
    finding->text = xasprintf(
        "In %s case%s a kernel was given a pointer into the bytes of another stream's copy or memset, "
        "with no event or synchronisation between them. One such pair is %s and %s. It is "
        "harmless only if neither writes what the other uses.",
        units_count(finding->count).text, units_plural(finding->count),
        phrase_name(trace, races->earlier.name).text, phrase_name(trace, races->later.name).text);
}

bool find_races(struct analysis *analysis)
{
    struct races races = {.explainer = analysis->explainer};
    buffer_use_list uses = {0};
    bool going = true;
    if (order_has_parallel_streams(analysis->explainer->order))
        trace_buffer_uses(analysis->trace, &uses);
    for (size_t at = 0; going && at < uses.count; at++, going = analysis_advance(analysis))
        if (uses.items[at].bytes != UNKNOWN) {
            check_around(&races, &uses, at, -1);
            check_around(&races, &uses, at, 1);
        }
    if (races.pairs.count)
        add_races(analysis, &races);
    map_free(&races.pairs);
    vec_free(&uses);
    return going;
}
