#include "explain/findings/data_findings.h"

#include "base/map.h"
#include "db/events.h"
#include "explain/calls/enclosing.h"
#include "explain/captions/phrases.h"
#include "explain/graph/data_links.h"
#include "explain/order/order.h"
#include "explain/thresholds.h"

#define ITEMS_A_REPORT 4096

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

static void add_races(const struct races *races, struct findings *out)
{
    struct trace *trace = explainer_trace(races->explainer);
    int64_t count = (int64_t)races->pairs.count;
    struct finding finding = {
        .cause = "unordered_buffer",
        .title = xstrdup("A copy and a kernel used one buffer in no order"),
        .text = xasprintf(
            "In %s case%s a kernel was given a pointer into the bytes of another stream's copy or memset, "
            "with no event or synchronisation between them. One such pair is %s and %s. It is "
            "harmless only if neither writes what the other uses.",
            units_count(count).text, units_plural(count), phrase_name(trace, races->earlier.name).text,
            phrase_name(trace, races->later.name).text),
        .remedy = xstrdup("Put the two in one stream, or record an event after the first and call "
                          "cudaStreamWaitEvent before the second."),
        .count = count,
        .example = races->later.id,
        .inferred = true,
        .error = true};
    struct event call;
    struct enclosing enclosing;
    if (events_call_of(trace, &races->later, &call)) {
        struct phrase site = phrase_site(trace, trace_call_detail(trace, &call)->stack);
        finding.site = *site.text ? xstrdup(site.text) : NULL;
        if (enclosing_range(races->explainer, &call, &enclosing))
            finding.range = xstrdup(trace_name(trace, enclosing.range.name));
    }
    findings_add(out, &finding);
}

bool data_findings(struct explainer *explainer, const struct progress *progress, struct findings *out)
{
    struct races races = {.explainer = explainer};
    buffer_use_list uses = {0};
    bool going = true;
    if (order_has_parallel_streams(explainer_order(explainer)))
        trace_buffer_uses_of_call(explainer_trace(explainer), 0, 0, &uses);
    vec_sort_by(&uses, RISING(process), RISING(allocation), RISING(correlation));
    for (size_t at = 0; going && at < uses.count; at++) {
        if (uses.items[at].bytes != UNKNOWN) {
            check_around(&races, &uses, at, -1);
            check_around(&races, &uses, at, 1);
        }
        going = at % ITEMS_A_REPORT ||
                progress_report(progress, "checking buffers", (int64_t)at, (int64_t)uses.count);
    }
    if (going && races.pairs.count)
        add_races(&races, out);
    map_free(&races.pairs);
    vec_free(&uses);
    return going;
}
