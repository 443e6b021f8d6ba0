/* A leaf is its events, each as differences from the one before. A branch is its children's summaries,
 * its two key sets and its histogram. */
#include "db/node.h"

#include <string.h>

enum {
    /* The low bits of an event's first byte are its category. */
    CATEGORY_MASK = 0x1f,
    FLAG_UNFINISHED = 0x20,
    FLAG_SAME_DETAIL = 0x40,
    FLAG_ARGS = 0x80,
    MIN_EVENT_BYTES = 6
};

_Static_assert(CATEGORY_COUNT <= CATEGORY_MASK + 1, "a category must fit below the flags");

static bool is_time(int64_t ns)
{
    return ns > -TIME_LIMIT_NS && ns < TIME_LIMIT_NS;
}

static void encode_leaf(const struct node *leaf, bool merged, struct buffer *out)
{
    struct event previous = {0};
    varint_put(out, leaf->events.count);
    vec_each (event, &leaf->events) {
        bool same_detail = event->detail == previous.detail;
        varint_put(out, event->category | (event->unfinished ? FLAG_UNFINISHED : 0) |
                            (same_detail ? FLAG_SAME_DETAIL : 0) | (event->args ? FLAG_ARGS : 0));
        varint_put_delta(out, event->id, previous.id);
        varint_put_delta(out, event->start_ns, previous.end_ns);
        previous.end_ns = event->unfinished ? event->start_ns : event->end_ns;
        varint_put(out, (uint64_t)(previous.end_ns - event->start_ns));
        varint_put_delta(out, event->correlation, previous.correlation);
        varint_put(out, (uint32_t)event->name);
        if (!same_detail)
            varint_put_delta(out, event->detail, previous.detail);
        if (event->args)
            varint_put(out, (uint32_t)event->args);
        if (merged) {
            varint_put(out, (uint32_t)event->track);
            varint_put_delta(out, event->lane, 0);
        }
        previous.id = event->id;
        previous.correlation = event->correlation;
        previous.detail = event->detail;
    }
}

static bool decode_leaf(struct node *leaf, const struct event *like, struct varint_reader in)
{
    uint64_t count = varint_get(&in);
    if (count > (uint64_t)(in.end - in.at) / MIN_EVENT_BYTES)
        return false;
    leaf->events.items = xrealloc(leaf->events.items, count, sizeof(struct event));
    leaf->events.capacity = count;
    leaf->ends_ascend = leaf->correlations_ascend = true;
    struct event event = {.track = like->track, .lane = like->lane, .untimed = like->lane == LANE_UNTIMED};
    struct event *events = leaf->events.items;
    leaf->events.count = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t flags = varint_get(&in);
        event.category = flags & CATEGORY_MASK;
        event.unfinished = flags & FLAG_UNFINISHED;
        event.id = varint_get_delta(&in, event.id);
        event.start_ns = varint_get_delta(&in, event.end_ns);
        event.end_ns = (int64_t)((uint64_t)event.start_ns + varint_get(&in));
        event.correlation = varint_get_delta(&in, event.correlation);
        event.name = (int32_t)varint_get(&in);
        if (!(flags & FLAG_SAME_DETAIL))
            event.detail = (int32_t)varint_get_delta(&in, event.detail);
        event.args = flags & FLAG_ARGS ? (int32_t)varint_get(&in) : 0;
        if (!like->track) {
            event.track = (int32_t)varint_get(&in);
            event.lane = (int8_t)varint_get_delta(&in, 0);
        }
        if (event.category >= CATEGORY_COUNT || event.id <= 0 || event.id == INT64_MAX ||
            !is_time(event.start_ns) || !is_time(event.end_ns) || event.end_ns < event.start_ns ||
            event.correlation < 0 || event.name < 0 || event.name > like->name)
            return false;
        if (i > 0) {
            if (!event_precedes(&events[i - 1], event.start_ns, event.id))
                return false;
            leaf->ends_ascend &= events[i - 1].end_ns <= event.end_ns;
            leaf->correlations_ascend &= events[i - 1].correlation <= event.correlation;
        }
        events[i] = event;
    }
    leaf->events.count = count;
    return !in.overrun;
}

void summaries_encode(const summary_list *list, struct buffer *out)
{
    struct summary previous = {0};
    varint_put(out, list->count);
    vec_each (summary, list) {
        varint_put_delta(out, summary->node, previous.node);
        varint_put_delta(out, summary->first_node, summary->node);
        varint_put(out, (uint64_t)summary->level);
        varint_put(out, (uint64_t)summary->count);
        varint_put(out, summary->categories);
        varint_put_delta(out, summary->first_start_ns, previous.last_end_ns);
        varint_put_delta(out, summary->last_start_ns, summary->first_start_ns);
        varint_put_delta(out, summary->last_end_ns, summary->last_start_ns);
        varint_put(out, (uint64_t)summary->longest_ns);
        varint_put_delta(out, summary->min_correlation, previous.max_correlation);
        varint_put_delta(out, summary->max_correlation, summary->min_correlation);
        previous = *summary;
    }
}

/* A lane's ids are in post-order, so each child's subtree has a span of ids to itself. Checking that
 * rules out cycles, and nodes reached by many paths. */
static bool is_valid(const struct summary *child, const struct summary *sibling, const struct summary *parent)
{
    return child->first_node > sibling->node && child->first_node >= parent->first_node &&
           child->first_node <= child->node && child->node < parent->node && child->level >= 0 &&
           child->level < parent->level && child->count > 0 && child->count < INT64_C(1) << 40 &&
           is_time(child->first_start_ns) && is_time(child->last_end_ns) &&
           child->first_start_ns <= child->last_start_ns && child->last_start_ns <= child->last_end_ns &&
           child->categories && !(child->categories & ~CATEGORIES_ALL);
}

bool summaries_decode(summary_list *list, const struct summary *parent, struct varint_reader *in)
{
    struct summary previous = {0}, summary;
    uint64_t count = varint_get(in);
    if (count > FANOUT * MAX_LEVEL)
        return false;
    list->items =
        xrealloc(list->items, count, sizeof *list->items); /* exactly: there may be a great many lanes */
    list->capacity = count;
    for (list->count = 0; list->count < count; previous = summary) {
        summary.node = varint_get_delta(in, previous.node);
        summary.first_node = varint_get_delta(in, summary.node);
        summary.level = (int)varint_get(in);
        summary.count = (int64_t)varint_get(in);
        summary.categories = (uint32_t)varint_get(in);
        summary.first_start_ns = varint_get_delta(in, previous.last_end_ns);
        summary.last_start_ns = varint_get_delta(in, summary.first_start_ns);
        summary.last_end_ns = varint_get_delta(in, summary.last_start_ns);
        summary.longest_ns = (int64_t)varint_get(in);
        summary.min_correlation = varint_get_delta(in, previous.max_correlation);
        summary.max_correlation = varint_get_delta(in, summary.min_correlation);
        if (in->overrun || !is_valid(&summary, &previous, parent))
            return false;
        vec_push(list, summary);
    }
    return !in->overrun;
}

static void encode_keys(const struct key_set *set, struct buffer *out)
{
    uint32_t previous = 0;
    varint_put(out, set->overflowed ? MAX_KEYS + 1 : set->keys.count);
    vec_each (key, &set->keys) {
        varint_put(out, *key - previous);
        previous = *key;
    }
}

static bool decode_keys(struct key_set *set, uint32_t highest, struct varint_reader *in)
{
    uint64_t count = varint_get(in);
    set->overflowed = count > MAX_KEYS;
    for (uint32_t key = 0; !set->overflowed && set->keys.count < count;) {
        key += (uint32_t)varint_get(in);
        if (key > highest)
            return false;
        vec_push(&set->keys, key);
    }
    return !in->overrun;
}

void node_encode(const struct node *node, bool merged, struct buffer *out)
{
    if (node->level == 0) {
        encode_leaf(node, merged, out);
        return;
    }
    summaries_encode(&node->children, out);
    encode_keys(&node->names, out);
    encode_keys(&node->order_keys, out);
    buffer_append(out, node->histogram.data, node->histogram.size);
}

bool node_decode(struct node *node, const struct summary *summary, const struct event *like,
                 struct varint_reader in)
{
    node->id = summary->node;
    node->level = summary->level;
    if (node->level == 0)
        return decode_leaf(node, like, in);
    if (!summaries_decode(&node->children, summary, &in) ||
        !decode_keys(&node->names, (uint32_t)like->name, &in) ||
        !decode_keys(&node->order_keys, UINT32_MAX, &in))
        return false;
    buffer_append(&node->histogram, in.at, (size_t)(in.end - in.at));
    return true;
}
