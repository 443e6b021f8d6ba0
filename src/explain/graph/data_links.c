#include "explain/graph/data_links.h"

#include "base/map.h"
#include "db/events.h"
#include "explain/graph/needs.h"

#define MAX_POINTERS 32
#define USES_READ_PER_POINTER 64
#define MAX_LINKS 8
#define MAX_OPS_FOLLOWED 256

static bool points_into(const struct buffer_use *pointer, const struct buffer_use *span)
{
    return span->bytes != UNKNOWN && pointer->offset >= span->offset &&
           (uint64_t)pointer->offset - (uint64_t)span->offset < (uint64_t)span->bytes;
}

static bool addresses_meet(const struct buffer_use *a, const struct buffer_use *b)
{
    return a->offset == b->offset || points_into(a, b) || points_into(b, a);
}

bool data_uses_conflict(const struct buffer_use *a, const struct buffer_use *b)
{
    return (a->bytes == UNKNOWN && points_into(a, b)) || (b->bytes == UNKNOWN && points_into(b, a));
}

bool data_op_of(struct trace *trace, const struct buffer_use *use, struct event *op)
{
    struct filter work = {.categories = CATEGORIES_OP,
                          .process = (int32_t)use->process,
                          .min_correlation = use->correlation,
                          .max_correlation = use->correlation};
    return use->correlation > 0 && events_next(trace, &work, INT64_MIN, 0, op);
}

struct sighting {
    struct order *order;
    int64_t from_ns, to_ns;
};

/* Stops at a call that returned at a time when it could have shown the work to be over. */
static bool tells_nothing(void *context, const struct event *call)
{
    const struct sighting *sighting = context;
    if (call->end_ns < sighting->from_ns || call->end_ns > sighting->to_ns)
        return true;
    if (call->category != CATEGORY_CALL_COPY)
        return false;
    /* A copy tells only if it blocked until its own end. */
    struct trace *trace = order_trace(sighting->order);
    struct filter work = events_work_of(trace, call);
    struct event op;
    return events_last_to_end(trace, &work, &op) && op.end_ns > call->end_ns + CLOCK_SLOP_NS;
}

static bool host_may_have_known(struct order *order, const struct event *earlier, const struct event *later)
{
    struct event call;
    if (!events_call_of(order_trace(order), later, &call))
        return true;
    struct sighting sighting = {order, earlier->end_ns - CLOCK_SLOP_NS, call.start_ns};
    struct filter calls = {.categories = CATEGORY_SPAN(CATEGORY_CALL_COPY, CATEGORY_CALL_QUERY) |
                                         CATEGORY_BIT(CATEGORY_CALL_MEMORY),
                           .process = order_process_of(order, later),
                           .by_time = true,
                           .from_ns = sighting.from_ns - 1,
                           .to_ns = sighting.to_ns + 1};
    return sighting.from_ns <= sighting.to_ns &&
           !events_each(order_trace(order), &calls, tells_nothing, &sighting);
}

/* Searches back from `later`, through the work queued since `earlier`. */
static bool edges_may_order(struct explainer *explainer, const struct event *earlier,
                            const struct event *later)
{
    event_list pending = {0};
    struct map seen = {0};
    struct needs needs = {0};
    bool may = false;
    vec_push(&pending, *later);
    while (pending.count && !may) {
        struct event op = pending.items[--pending.count];
        needs_of(explainer, &op, &needs);
        may = op.track == earlier->track || needs.partial || needs.abridged || seen.count > MAX_OPS_FOLLOWED;
        vec_each (edge, &needs.edges) {
            /* A host function can pass word between threads. */
            may |= edge->kind == EDGE_HOST_FUNC;
            if (!edge->inferred && event_is(&edge->from, CATEGORIES_OP) &&
                edge->from.correlation >= earlier->correlation && !(*map_slot(&seen, edge->from.id, 0))++)
                vec_push(&pending, edge->from);
        }
    }
    vec_free(&pending);
    needs_free(&needs);
    map_free(&seen);
    return may;
}

bool data_unordered(struct explainer *explainer, const struct event *earlier, const struct event *later)
{
    struct order *order = explainer_order(explainer);
    struct trace *trace = order_trace(order);
    int32_t process = order_process_of(order, later);
    return earlier->track != later->track && !trace_has_notice(trace, NOTICE_CLOCK_SKEW, process) &&
           !host_may_have_known(order, earlier, later) && !edges_may_order(explainer, earlier, later);
}

struct candidate {
    struct buffer_use use;
    bool same_address, conflicts;
};

typedef VEC(struct candidate) candidate_list;

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    if (x->same_address != y->same_address)
        return x->same_address ? -1 : 1;
    return x->use.correlation != y->use.correlation ? COMPARE(y->use.correlation, x->use.correlation)
                                                    : COMPARE(y->conflicts, x->conflicts);
}

static void find_candidates(struct trace *trace, const buffer_use_list *own, candidate_list *out)
{
    buffer_use_list earlier = {0};
    for (size_t i = 0; i < MIN(own->count, MAX_POINTERS); i++) {
        const struct buffer_use *use = &own->items[i];
        trace_buffer_uses_before(trace, use, USES_READ_PER_POINTER, &earlier);
        vec_each (other, &earlier) {
            bool meet = addresses_meet(use, other);
            bool apart = !meet && use->bytes != UNKNOWN && other->bytes != UNKNOWN;
            if (!apart && other->correlation < use->correlation)
                vec_push(out, (struct candidate){*other, meet, data_uses_conflict(use, other)});
        }
    }
    vec_free(&earlier);
    vec_sort(out, compare_candidates);
}

static bool is_linked(const data_link_list *links, int64_t correlation)
{
    vec_each (link, links)
        if (link->earlier.correlation == correlation)
            return true;
    return false;
}

void data_links_of(struct explainer *explainer, const struct event *op, data_link_list *out)
{
    struct trace *trace = explainer_trace(explainer);
    buffer_use_list own = {0};
    candidate_list candidates = {0};
    out->count = 0;
    if (op->correlation > 0 && !op->untimed)
        trace_buffer_uses_of_call(trace, trace_track(trace, op->track)->process, op->correlation, &own);
    find_candidates(trace, &own, &candidates);
    vec_each (candidate, &candidates) {
        struct data_link link = {.same_address = candidate->same_address};
        if (out->count == MAX_LINKS)
            break;
        if (is_linked(out, candidate->use.correlation) || !data_op_of(trace, &candidate->use, &link.earlier))
            continue;
        link.unordered = candidate->conflicts && data_unordered(explainer, &link.earlier, op);
        vec_push(out, link);
    }
    vec_free(&candidates);
    vec_free(&own);
}
