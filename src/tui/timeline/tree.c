#include "tui/timeline/tree.h"

#include "db/events.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A track, and what it sorts by. */
struct entry {
    const struct track *track;
    int64_t order[6];
};

typedef VEC(struct entry) entry_list;

struct builder {
    struct tree *tree;
    struct trace *trace;
    int parent;
};

static bool is_main_thread(const struct trace *trace, const struct track *track)
{
    const struct process *process = trace_process(trace, track->process);
    return process && process->pid == track->tid && track->tid != UNKNOWN;
}

static bool has_namesake(const struct trace *trace, const struct track *track)
{
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        const struct track *other = trace_track(trace, id);
        if (other->kind != TRACK_STREAM && other->process == track->process && other->tid != track->tid &&
            other->name && strcmp(other->name, track->name) == 0)
            return true;
    }
    return false;
}

int64_t tree_thread_number(const struct track *track)
{
    return track->tid < 0 && track->tid >= INT32_MIN ? (uint32_t)track->tid : track->tid;
}

char *tree_track_owner(const struct trace *trace, const struct track *track)
{
    if (track->kind == TRACK_STREAM && track->name && *track->name)
        return xstrdup(track->name);
    if (track->kind == TRACK_STREAM)
        return track->stream == UNKNOWN ? xstrdup("stream ?") : xasprintf("stream %" PRId64, track->stream);
    if (is_main_thread(trace, track))
        return xstrdup("main");
    bool has_name = track->name && *track->name;
    if (has_name && (track->tid == UNKNOWN || !has_namesake(trace, track)))
        return xstrdup(track->name);
    return track->tid == UNKNOWN
               ? xstrdup("thread ?")
               : xasprintf("%s %" PRId64, has_name ? track->name : "thread", tree_thread_number(track));
}

static bool has_other_gpu(const struct trace *trace, const struct track *track)
{
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        const struct track *other = trace_track(trace, id);
        if (other->kind == TRACK_STREAM && other->process == track->process && other->device != track->device)
            return true;
    }
    return false;
}

char *tree_track_place(const struct trace *trace, const struct track *track)
{
    const struct process *process =
        trace_process_count(trace) > 1 ? trace_process(trace, track->process) : NULL;
    struct buffer text = {0};
    if (process && process->rank != UNKNOWN)
        buffer_printf(&text, "rank %" PRId64 " ", process->rank);
    else if (process && process->pid != UNKNOWN)
        buffer_printf(&text, "pid %" PRId64 " ", process->pid);
    if (track->kind == TRACK_STREAM && track->device != UNKNOWN && has_other_gpu(trace, track))
        buffer_printf(&text, "GPU %" PRId64 " ", track->device);
    char *owner = tree_track_owner(trace, track);
    buffer_puts(&text, owner);
    free(owner);
    return buffer_take(&text);
}

static bool thread_has_calls(const struct trace *trace, const struct track *track)
{
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        const struct track *other = trace_track(trace, id);
        if (other->kind == TRACK_CALLS && other->process == track->process && other->tid == track->tid)
            return (trace_extent(trace, id).categories & CATEGORIES_SHOWN) != 0;
    }
    return false;
}

/* A profiler's own threads count as bookkeeping; what it did on the program's threads does not. */
static bool is_worth_a_row(struct trace *trace, int32_t track, bool all_calls)
{
    uint32_t shown = all_calls ? CATEGORIES_ALL : CATEGORIES_LISTED;
    if (trace_track(trace, track)->kind == TRACK_OVERHEAD &&
        thread_has_calls(trace, trace_track(trace, track)))
        return true;
    struct filter any = {.categories = shown, .track = track, .untimed = true};
    struct event event;
    return (trace_extent(trace, track).categories & shown) || events_next(trace, &any, INT64_MIN, 0, &event);
}

/* What encloses comes above what it encloses. */
static int64_t rank_in_thread(int64_t kind)
{
    return kind == TRACK_RANGES ? 0 : kind == TRACK_OPERATORS ? 1 : kind == TRACK_CALLS ? 2 : 3;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->order); i++)
        if (a->order[i] != b->order[i])
            return COMPARE(a->order[i], b->order[i]);
    return 0;
}

/* Ranks go in order, whichever came first in the recording or on the command line. Processes without one
 * follow. */
static int64_t process_place(const struct trace *trace, int64_t id)
{
    const struct process *process = trace_process(trace, id);
    int64_t rank = process && process->rank != UNKNOWN ? CLAMP(process->rank, 0, INT32_MAX) : INT32_MAX;
    return (rank << 32) + id;
}

static entry_list sorted_tracks(struct trace *trace, bool all_calls)
{
    entry_list entries = {0};
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        const struct track *track = trace_track(trace, id);
        if (!is_worth_a_row(trace, id, all_calls))
            continue;
        int64_t process = process_place(trace, track->process);
        if (track->kind == TRACK_STREAM)
            vec_push(&entries, (struct entry){track, {process, 2, track->device, track->stream, id}});
        else
            vec_push(&entries, (struct entry){track,
                                              {process, !is_main_thread(trace, track),
                                               tree_thread_number(track), rank_in_thread(track->kind), id}});
    }
    vec_sort(&entries, compare_entries);
    return entries;
}

/* Takes over `label`. What follows lies below the node until close_node. */
static struct node *open_node(struct builder *builder, enum node_kind kind, char *label, int64_t number)
{
    static const char letters[] = "pahgtrs";
    struct tree *tree = builder->tree;
    struct node node = {.kind = kind, .label = label, .parent = builder->parent, .device = UNKNOWN};
    if (node.parent >= 0) {
        const struct node *parent = &tree->nodes.items[node.parent];
        node.depth = parent->depth + 1;
        node.process = parent->process;
        node.device = parent->device;
    }
    snprintf(node.key.text, sizeof node.key.text, "%c%" PRId64, letters[kind], number);
    builder->parent = (int)tree->nodes.count;
    vec_push(&tree->nodes, node);
    return vec_last(&tree->nodes);
}

static void qualify_key(struct node *node, int64_t number)
{
    size_t length = strlen(node->key.text);
    if (number != UNKNOWN)
        snprintf(node->key.text + length, sizeof node->key.text - length, ".%" PRId64, number);
}

static void close_node(struct builder *builder)
{
    struct node *node = &builder->tree->nodes.items[builder->parent];
    node->end = (int)builder->tree->nodes.count;
    builder->parent = node->parent;
}

static void add_leaf(struct builder *builder, enum node_kind kind, const struct track *track, char *label)
{
    struct node *node = open_node(builder, kind, label, track->id);
    node->track = (int32_t)track->id;
    if (kind == NODE_PROJECTION)
        qualify_key(node, node->device);
    close_node(builder);
}

static char *label_in_thread(const struct track *track)
{
    if (track->kind == TRACK_RANGES)
        return xstrdup(track->domain && *track->domain ? track->domain : "ranges");
    return xstrdup(track->kind == TRACK_OPERATORS ? "operators"
                   : track->kind == TRACK_CALLS   ? "calls"
                                                  : "overhead");
}

static void add_thread(struct builder *builder, const struct entry *first, const struct entry *end)
{
    if (end - first == 1 && first->track->kind == TRACK_OVERHEAD && first->track->tid == UNKNOWN) {
        add_leaf(builder, NODE_TRACK, first->track, label_in_thread(first->track));
        return;
    }
    char *name = tree_track_owner(builder->trace, first->track);
    if (end - first == 1 && first->track->kind == TRACK_CALLS) {
        add_leaf(builder, NODE_TRACK, first->track, name);
        return;
    }
    qualify_key(open_node(builder, NODE_THREAD, name, first->track->process), first->track->tid);
    for (const struct entry *entry = first; entry < end; entry++)
        add_leaf(builder, NODE_TRACK, entry->track, label_in_thread(entry->track));
    close_node(builder);
}

/* The end of the run of entries that agree with `first` in this many places of their order. */
static const struct entry *run_end(const struct entry *first, const struct entry *end, size_t places)
{
    const struct entry *entry = first;
    while (entry < end && memcmp(entry->order, first->order, places * sizeof *first->order) == 0)
        entry++;
    return entry;
}

static void open_gpu(struct builder *builder, int32_t process, int64_t device)
{
    char *label = device == UNKNOWN ? xstrdup("CUDA HW") : xasprintf("CUDA HW GPU %" PRId64, device);
    struct node *node = open_node(builder, NODE_GPU, label, process);
    node->process = process;
    node->device = device;
    qualify_key(node, device);
}

static char *projection_label(const struct trace *trace, const struct track *track)
{
    char *label = label_in_thread(track), *owner = tree_track_owner(trace, track);
    char *both = is_main_thread(trace, track) ? xstrdup(label) : xasprintf("%s %s", label, owner);
    free(label);
    free(owner);
    return both;
}

static void add_charts(struct builder *builder, int32_t process, int64_t device)
{
    const struct load_charts *charts = &builder->tree->charts;
    vec_each (series, &charts->series) {
        if (series->process == process && series->device == device) {
            open_node(builder, NODE_CHART, xstrdup(load_charts_label(charts, series)), series->id)->series =
                series;
            close_node(builder);
        }
    }
}

static void add_process(struct builder *builder, const struct entry *first, const struct entry *end)
{
    int32_t process = (int32_t)first->track->process;
    const struct entry *streams = first;
    while (streams < end && streams->track->kind != TRACK_STREAM)
        streams++;
    open_node(builder, NODE_API, xstrdup("CUDA API"), process)->process = process;
    for (const struct entry *thread = first; thread < streams; thread = run_end(thread, streams, 3))
        add_thread(builder, thread, run_end(thread, streams, 3));
    close_node(builder);

    for (const struct entry *stream = streams; stream < end;) {
        open_gpu(builder, process, stream->track->device);
        for (const struct entry *host = first; host < streams; host++)
            if (trace_extent(builder->trace, host->track->id).categories & CATEGORY_BIT(CATEGORY_RANGE))
                add_leaf(builder, NODE_PROJECTION, host->track,
                         projection_label(builder->trace, host->track));
        for (const struct entry *last = run_end(stream, end, 3); stream < last; stream++)
            add_leaf(builder, NODE_TRACK, stream->track, tree_track_owner(builder->trace, stream->track));
        add_charts(builder, process, stream[-1].track->device);
        close_node(builder);
    }
    if (streams == end) { /* the empty group is where the viewer says why */
        open_gpu(builder, process, UNKNOWN);
        close_node(builder);
    }
}

static char *process_label(const struct process *process)
{
    const char *name = process->name ? process->name : "process";
    if (process->rank != UNKNOWN)
        return xasprintf("rank %" PRId64, process->rank);
    return process->pid == UNKNOWN ? xstrdup(name) : xasprintf("%s %" PRId64, name, process->pid);
}

void tree_build(struct tree *tree, struct trace *trace, bool all_calls)
{
    struct tree before = *tree;
    *tree = (struct tree){0};
    load_charts_read(&tree->charts, trace);
    struct builder builder = {tree, trace, -1};
    entry_list entries = sorted_tracks(trace, all_calls);
    for (size_t i = 0; i < entries.count;) {
        const struct entry *first = &entries.items[i],
                           *end = run_end(first, entries.items + entries.count, 1);
        const struct process *process = trace_process(trace, first->track->process);
        bool is_one_of_several = process && (size_t)(end - first) < entries.count;
        if (is_one_of_several)
            open_node(&builder, NODE_PROCESS, process_label(process), process->id)->process =
                (int32_t)process->id;
        add_process(&builder, first, end);
        if (is_one_of_several)
            close_node(&builder);
        i += (size_t)(end - first);
    }
    vec_each (old, &before.nodes) {
        int index = old->collapsed || old->pinned ? tree_find(tree, old->key.text) : -1;
        if (index >= 0) {
            tree->nodes.items[index].collapsed = old->collapsed;
            tree->nodes.items[index].pinned = old->pinned;
        }
    }
    vec_free(&entries);
    tree_free(&before);
}

void tree_free(struct tree *tree)
{
    vec_each (node, &tree->nodes)
        free(node->label);
    vec_free(&tree->nodes);
    load_charts_free(&tree->charts);
}

int tree_find(const struct tree *tree, const char *key)
{
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (strcmp(tree->nodes.items[i].key.text, key) == 0)
            return (int)i;
    return -1;
}

int tree_find_track(const struct tree *tree, int32_t track)
{
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (tree->nodes.items[i].kind == NODE_TRACK && tree->nodes.items[i].track == track)
            return (int)i;
    return -1;
}
