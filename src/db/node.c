#include "db/node.h"

void summary_add(struct summary *summary, const struct summary *other)
{
    if (!other->count)
        return;
    if (!summary->count) {
        summary->first_start_ns = other->first_start_ns;
        summary->last_start_ns = other->last_start_ns;
        summary->last_end_ns = other->last_end_ns;
    }
    summary->first_start_ns = MIN(summary->first_start_ns, other->first_start_ns);
    summary->last_start_ns = MAX(summary->last_start_ns, other->last_start_ns);
    summary->last_end_ns = MAX(summary->last_end_ns, other->last_end_ns);
    summary->longest_ns = MAX(summary->longest_ns, other->longest_ns);
    if (other->min_correlation &&
        (!summary->min_correlation || other->min_correlation < summary->min_correlation))
        summary->min_correlation = other->min_correlation;
    summary->max_correlation = MAX(summary->max_correlation, other->max_correlation);
    summary->categories |= other->categories;
    summary->count += other->count;
}

void summary_add_event(struct summary *summary, const struct event *event)
{
    summary_add(summary, &(struct summary){.first_start_ns = event->start_ns,
                                           .last_start_ns = event->start_ns,
                                           .last_end_ns = event->end_ns,
                                           .longest_ns = event_duration_ns(event),
                                           .min_correlation = event->correlation,
                                           .max_correlation = event->correlation,
                                           .categories = CATEGORY_BIT(event->category),
                                           .count = 1});
}

struct grid summary_grid(const struct summary *summary)
{
    int shift = 0;
    while ((summary->last_end_ns >> shift) - (summary->first_start_ns >> shift) >= MAX_BUCKETS)
        shift++;
    int64_t first = summary->first_start_ns >> shift, bucket_ns = INT64_C(1) << shift;
    return (struct grid){first * bucket_ns, bucket_ns, (int)((summary->last_end_ns >> shift) - first + 1)};
}

static void note_neighbours(struct node *leaf, const struct event *earlier, const struct event *later)
{
    leaf->ends_ascend &= earlier->end_ns <= later->end_ns;
    leaf->correlations_ascend &= earlier->correlation <= later->correlation;
}

void leaf_insert(struct node *leaf, const struct event *event)
{
    size_t at = leaf->events.count;
    if (!at)
        leaf->ends_ascend = leaf->correlations_ascend = true;
    vec_push(&leaf->events, *event);
    struct event *events = leaf->events.items;
    for (; at > 0 && event_precedes(event, events[at - 1].start_ns, events[at - 1].id); at--)
        events[at] = events[at - 1];
    events[at] = *event;
    if (at > 0)
        note_neighbours(leaf, &events[at - 1], event);
    if (at + 1 < leaf->events.count)
        note_neighbours(leaf, event, &events[at + 1]);
}

struct summary leaf_summarise(struct node *leaf)
{
    struct summary summary = {.node = leaf->id, .first_node = leaf->id};
    leaf->ends_ascend = leaf->correlations_ascend = true;
    for (size_t i = 0; i < leaf->events.count; i++) {
        summary_add_event(&summary, &leaf->events.items[i]);
        if (i > 0)
            note_neighbours(leaf, &leaf->events.items[i - 1], &leaf->events.items[i]);
    }
    return summary;
}

/* These are stored: changing them calls for a new INDEX_VERSION. */
uint32_t stream_key(int64_t stream)
{
    return (uint32_t)stream << 1;
}

uint32_t event_key(int64_t event)
{
    return (uint32_t)((uint64_t)event ^ (uint64_t)event >> 31) << 1 | 1;
}

bool key_set_may_hold(const struct key_set *set, uint32_t key)
{
    size_t low = FIRST_WHERE(i, set->keys.count, set->keys.items[i] >= key);
    return set->overflowed || (low < set->keys.count && set->keys.items[low] == key);
}

size_t node_size_bytes(const struct node *node)
{
    return sizeof *node + node->events.capacity * sizeof(struct event) +
           node->children.capacity * sizeof(struct summary) +
           (node->names.keys.capacity + node->order_keys.keys.capacity) * sizeof(uint32_t) +
           node->histogram.capacity;
}

void node_clear(struct node *node)
{
    vec_free(&node->events);
    vec_free(&node->children);
    vec_free(&node->names.keys);
    vec_free(&node->order_keys.keys);
    buffer_free(&node->histogram);
}
