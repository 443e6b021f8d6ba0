#include "tui/timeline/rows.h"

enum {
    SPARE_LINES = 3 /* the pane has more use for these than gaps between tracks have */
};

enum spacing {
    SPACING_NONE,
    SPACING_GROUPS,
    SPACING_TRACKS
};

struct lister {
    struct rows *rows;
    const struct tree *tree;
    const struct trace *trace;
    bool all_calls;
    enum spacing spacing;
};

static int64_t track_kind(const struct trace *trace, const struct node *node)
{
    return node->track ? trace_track(trace, node->track)->kind : 0;
}

bool rows_can_collapse(const struct node *node, const struct trace *trace)
{
    return node_is_group(node) || (node->track && trace_lane_count(trace, node->track) > 1);
}

bool rows_is_overhead(const struct tree *tree, const struct trace *trace, int node)
{
    return track_kind(trace, &tree->nodes.items[node]) == TRACK_OVERHEAD;
}

static void add_row(struct lister *lister, enum row_kind kind, int node, int lane)
{
    struct rows *rows = lister->rows;
    struct row last =
        rows->list.count ? *vec_last(&rows->list) : (struct row){.kind = ROW_HEADER, .node = -1};
    bool labelled = last.node != node;
    if (labelled && last.kind != ROW_HEADER && !(kind == ROW_CHART && last.kind == ROW_CHART) &&
        !rows_is_overhead(lister->tree, lister->trace, node) &&
        !rows_is_overhead(lister->tree, lister->trace, last.node)) {
        enum node_kind node_kind = lister->tree->nodes.items[node].kind;
        bool is_top = node_kind == NODE_PROCESS || node_kind == NODE_API || node_kind == NODE_GPU;
        if (lister->spacing >= (is_top ? SPACING_GROUPS : SPACING_TRACKS))
            vec_push(&rows->list, (struct row){.kind = ROW_GAP, .node = -1});
    }
    vec_push(&rows->list, (struct row){kind, node, lane, labelled});
}

static void add_lanes(struct lister *lister, int index)
{
    const struct node *node = &lister->tree->nodes.items[index];
    int64_t kind = track_kind(lister->trace, node);
    int lanes = MAX(trace_lane_count(lister->trace, node->track), 1);
    /* The outermost ranges cover the rest, so they are their own summary. */
    if (node->collapsed && lanes > 1 && kind != TRACK_RANGES && kind != TRACK_OPERATORS) {
        add_row(lister, ROW_SUMMARY, index, 0);
        return;
    }
    for (int lane = 0; lane < (node->collapsed ? 1 : lanes); lane++)
        add_row(lister, node->kind == NODE_PROJECTION ? ROW_PROJECTION : ROW_LANE, index, lane);
    uint32_t categories = trace_extent(lister->trace, node->track).categories;
    if (lister->all_calls && (categories & CATEGORY_BIT(CATEGORY_CALL_BOOKKEEPING)))
        add_row(lister, ROW_LANE, index, LANE_BOOKKEEPING);
}

/* Adds the nodes from `first` to `end`, leaving out pinned ones other than `root`. */
static void add_nodes(struct lister *lister, int first, int end, int root)
{
    for (int index = first; index < end;) {
        const struct node *node = &lister->tree->nodes.items[index];
        bool is_elsewhere = node->pinned && index != root;
        bool is_shown = !is_elsewhere && !node->hidden;
        if (is_shown && node_is_group(node))
            add_row(lister, node->collapsed && node->end > index + 1 ? ROW_SUMMARY : ROW_HEADER, index, 0);
        else if (is_shown && node->kind == NODE_CHART)
            add_row(lister, ROW_CHART, index, 0);
        else if (is_shown)
            add_lanes(lister, index);
        index = is_elsewhere || node->collapsed ? node->end : index + 1;
    }
}

static int list_rows(struct lister *lister)
{
    const struct tree *tree = lister->tree;
    lister->rows->list.count = 0;
    for (int index = 0; index < (int)tree->nodes.count; index++)
        if (tree->nodes.items[index].pinned)
            add_nodes(lister, index, tree->nodes.items[index].end, index);
    lister->rows->pinned_count = (int)lister->rows->list.count;
    add_nodes(lister, 0, (int)tree->nodes.count, -1);
    return (int)lister->rows->list.count;
}

void rows_build(struct rows *rows, const struct tree *tree, const struct trace *trace, bool all_calls,
                int room)
{
    struct lister lister = {rows, tree, trace, all_calls, SPACING_TRACKS};
    while (list_rows(&lister) > room - (lister.spacing == SPACING_TRACKS ? SPARE_LINES : 0) &&
           lister.spacing > SPACING_NONE)
        lister.spacing--;
}

/* Either everything fits, or the streams have at least this many lines and scroll. */
static bool has_room(const struct tree *tree, const struct trace *trace, int room, int wanted)
{
    struct rows rows = {0};
    rows_build(&rows, tree, trace, false, 0);
    int streams = 0;
    for (int i = 0; i < MIN(room, (int)rows.list.count); i++)
        streams += track_kind(trace, &tree->nodes.items[rows.list.items[i].node]) == TRACK_STREAM &&
                   rows.list.items[i].labelled;
    bool fits = (int)rows.list.count <= room || streams >= wanted;
    vec_free(&rows.list);
    return fits;
}

static int count_rows(const struct tree *tree, const struct trace *trace)
{
    struct rows rows = {0};
    rows_build(&rows, tree, trace, false, 0);
    int count = (int)rows.list.count;
    vec_free(&rows.list);
    return count;
}

/* The order in which nodes collapse to make room. */
enum collapse_order {
    COLLAPSE_ALWAYS,
    COLLAPSE_PROJECTIONS,
    COLLAPSE_OTHER_PROCESSES,
    COLLAPSE_OPERATORS,
    COLLAPSE_OTHER_THREADS,
    COLLAPSE_LANES,
    COLLAPSE_FIRST_THREAD,
    COLLAPSE_API,
    COLLAPSE_NEVER
};

static enum collapse_order collapse_order(const struct tree *tree, const struct trace *trace, int index)
{
    const struct node *node = &tree->nodes.items[index];
    int64_t kind = track_kind(trace, node);
    if (!rows_can_collapse(node, trace))
        return COLLAPSE_NEVER;
    switch (node->kind) {
    case NODE_PROCESS:
        return index > 0 ? COLLAPSE_OTHER_PROCESSES : COLLAPSE_NEVER;
    case NODE_API:
        return node->end > index + 2 ? COLLAPSE_API : COLLAPSE_NEVER;
    case NODE_THREAD:
        return index == node->parent + 1 ? COLLAPSE_FIRST_THREAD : COLLAPSE_OTHER_THREADS;
    case NODE_PROJECTION:
        return COLLAPSE_PROJECTIONS;
    case NODE_TRACK:
        return kind == TRACK_OVERHEAD    ? COLLAPSE_ALWAYS
               : kind == TRACK_OPERATORS ? COLLAPSE_OPERATORS
                                         : COLLAPSE_LANES;
    default:
        return COLLAPSE_NEVER;
    }
}

void rows_make_room(struct tree *tree, const struct trace *trace, int room)
{
    for (enum collapse_order order = 0; order < COLLAPSE_NEVER; order++) {
        int wanted = order < COLLAPSE_FIRST_THREAD ? (room + 1) / 2 : (room + 2) / 3;
        bool is_due = order == COLLAPSE_ALWAYS || !has_room(tree, trace, room, wanted);
        if (!is_due && !(order == COLLAPSE_OTHER_PROCESSES && count_rows(tree, trace) > 2 * room))
            continue;
        for (int index = 0; index < (int)tree->nodes.count; index++)
            if (collapse_order(tree, trace, index) == order)
                tree->nodes.items[index].collapsed = true;
    }
}

int rows_find(const struct rows *rows, const struct tree *tree, int node, int lane)
{
    for (; node >= 0; node = tree->nodes.items[node].parent) {
        int first = -1;
        for (int i = 0; i < (int)rows->list.count; i++) {
            const struct row *row = &rows->list.items[i];
            if (row->node == node && row->lane == lane)
                return i;
            if (row->node == node && first < 0)
                first = i;
        }
        if (first >= 0)
            return first;
    }
    return -1;
}

void rows_summed_tracks(const struct tree *tree, const struct trace *trace, int node, track_list *out)
{
    static const int64_t preferred[] = {TRACK_STREAM, TRACK_CALLS, TRACK_OPERATORS, TRACK_RANGES,
                                        TRACK_OVERHEAD};
    out->count = 0;
    for (size_t i = 0; i < COUNT_OF(preferred) && !out->count; i++)
        for (int index = node; index < tree->nodes.items[node].end; index++)
            if (tree->nodes.items[index].kind == NODE_TRACK &&
                track_kind(trace, &tree->nodes.items[index]) == preferred[i])
                vec_push(out, tree->nodes.items[index].track);
}
