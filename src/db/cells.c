#include "db/cells.h"

#include "db/internal.h"

/* A snapped cell is between this many and twice this many of the finest slices that it needs. */
enum {
    SLICES_PER_CELL = 8
};

struct grid cells_snap(struct grid grid)
{
    int64_t slice_ns = 1;
    while (grid.cell_ns / slice_ns >= 2 * SLICES_PER_CELL)
        slice_ns *= 2;
    grid.cell_ns = (grid.cell_ns + slice_ns - 1) & -slice_ns;
    grid.start_ns &= -slice_ns;
    return grid;
}

/* Follows times that mostly ascend through a grid, without a division for each. */
struct walk {
    struct grid grid;
    int64_t end_ns;
    struct cell *cells, *cell;
    int64_t cell_end_ns;
    /* Events in a lane where they overlap may each cover most of the grid. For each cell and category, this
     * holds how many more of them cover it whole than the cell before. NULL until there is one. */
    int64_t (*covers)[CATEGORY_COUNT];
    bool may_overlap;
};

/* `ns` lies within the grid. */
static inline struct cell *cell_at(struct walk *walk, int64_t ns)
{
    if (ns >= walk->cell_end_ns || ns < walk->cell_end_ns - walk->grid.cell_ns) {
        int64_t number = (ns - walk->grid.start_ns) / walk->grid.cell_ns;
        walk->cell = walk->cells + number;
        walk->cell_end_ns = walk->grid.start_ns + (number + 1) * walk->grid.cell_ns;
    }
    return walk->cell;
}

/* Saturates: the events of a few lanes may overlap without limit. */
static inline void add_busy(struct cell *cell, int category, uint64_t ns)
{
    uint64_t sum = (uint64_t)cell->busy_ns[category] + ns;
    cell->busy_ns[category] = (int64_t)MIN(sum, (uint64_t)TIME_LIMIT_NS);
}

/* Takes the whole cells from `from_ns`, which is an edge, and returns where the rest begins. */
static int64_t cover(struct walk *walk, int category, int64_t from_ns, int64_t to_ns)
{
    int64_t first = (from_ns - walk->grid.start_ns) / walk->grid.cell_ns,
            count = (to_ns - from_ns) / walk->grid.cell_ns;
    if (!walk->covers)
        walk->covers = xcalloc((size_t)walk->grid.count + 1, sizeof *walk->covers);
    walk->covers[first][category]++;
    walk->covers[first + count][category]--;
    return from_ns + count * walk->grid.cell_ns;
}

static void add_covers(struct walk *walk, uint32_t categories)
{
    for (; walk->covers && categories; categories &= categories - 1) {
        int category = __builtin_ctz(categories);
        for (int64_t i = 0, depth = 0; i < walk->grid.count; i++) {
            depth += walk->covers[i][category];
            walk->cells[i].categories |= depth ? CATEGORY_BIT(category) : 0;
            add_busy(&walk->cells[i], category,
                     (uint64_t)MIN((__int128)depth * walk->grid.cell_ns, TIME_LIMIT_NS));
        }
    }
    free(walk->covers);
}

static void add_events(struct walk *walk, const struct node *leaf)
{
    const struct event *events = leaf->events.items;
    size_t count = leaf->events.count,
           first = leaf->ends_ascend ? FIRST_WHERE(i, count, events[i].end_ns >= walk->grid.start_ns) : 0;
    for (size_t i = first; i < count && events[i].start_ns < walk->end_ns; i++) {
        const struct event *event = &events[i];
        int64_t from_ns = MAX(event->start_ns, walk->grid.start_ns), to_ns = MIN(event->end_ns, walk->end_ns);
        if (from_ns == event->start_ns)
            cell_at(walk, from_ns)->count++;
        else if (to_ns <= from_ns)
            continue;
        do {
            struct cell *cell = cell_at(walk, from_ns);
            cell->categories |= CATEGORY_BIT(event->category);
            add_busy(cell, event->category, (uint64_t)(MIN(to_ns, walk->cell_end_ns) - from_ns));
            from_ns = walk->cell_end_ns;
            if (walk->may_overlap && (to_ns - from_ns) / SLICES_PER_CELL > walk->grid.cell_ns)
                from_ns = cover(walk, event->category, from_ns, to_ns);
        } while (from_ns < to_ns);
    }
}

/* Each bucket that holds anything: the buckets skipped, its count, its categories (shifted down to the
 * node's lowest), and each category's busy time. */
void cells_encode(const struct cell *cells, int count, uint32_t categories, struct buffer *out)
{
    for (int i = 0, next = 0; i < count; i++) {
        if (!cells[i].categories)
            continue;
        varint_put(out, (uint64_t)(i - next));
        varint_put(out, (uint64_t)cells[i].count);
        varint_put(out, cells[i].categories >> __builtin_ctz(categories));
        for (uint32_t rest = cells[i].categories; rest; rest &= rest - 1)
            varint_put(out, (uint64_t)cells[i].busy_ns[__builtin_ctz(rest)]);
        next = i + 1;
    }
}

static void add_histogram(struct walk *walk, const struct node *branch, const struct summary *summary,
                          struct grid buckets)
{
    const uint8_t *bytes = (const uint8_t *)buffer_text(&branch->histogram);
    struct varint_reader in = {.at = bytes, .end = bytes + branch->histogram.size};
    struct cell before_grid = {0};
    for (uint64_t bucket = 0; in.at < in.end; bucket++) {
        bucket += varint_get(&in);
        if (bucket >= (uint64_t)buckets.count)
            return;
        int64_t ns = buckets.start_ns + (int64_t)bucket * buckets.cell_ns;
        if (ns >= walk->end_ns)
            return;
        struct cell *cell = ns < walk->grid.start_ns ? &before_grid : cell_at(walk, ns);
        cell->count += (int64_t)(varint_get(&in) & INT64_MAX >> 24);
        uint32_t categories =
            (uint32_t)varint_get(&in) << __builtin_ctz(summary->categories) & CATEGORIES_ALL;
        cell->categories |= categories;
        for (; categories; categories &= categories - 1)
            add_busy(cell, __builtin_ctz(categories), varint_get(&in));
    }
}

static inline bool touches(const struct summary *summary, const struct walk *walk)
{
    return summary->count && summary->first_start_ns < walk->end_ns &&
           summary->last_end_ns >= walk->grid.start_ns;
}

static void add_node(struct trace *trace, struct lane *lane, const struct summary *summary, struct walk *walk)
{
    struct node *node = index_node(trace, lane, summary);
    if (!node)
        return;
    if (node->level == 0) {
        add_events(walk, node);
    } else {
        struct grid buckets = summary_grid(summary);
        if (((walk->grid.start_ns | walk->grid.cell_ns) & (buckets.cell_ns - 1)) == 0)
            add_histogram(walk, node, summary, buckets);
        else
            vec_each (child, &node->children)
                if (touches(child, walk))
                    add_node(trace, lane, child, walk);
    }
    index_release(node);
    if (trace->index.cache.drops_leaves && summary->level == 0 && summary->node && !node->pins)
        index_drop(trace, node);
}

void cells_add_node(struct trace *trace, struct lane *lane, const struct summary *summary, struct grid grid,
                    struct cell *cells)
{
    if (grid.cell_ns <= 0 || grid.count <= 0 || grid.start_ns >= TIME_LIMIT_NS ||
        grid.start_ns < -2 * TIME_LIMIT_NS || grid.cell_ns > 2 * TIME_LIMIT_NS)
        return;
    /* No event lies past the limit, and stopping there keeps the arithmetic in range. */
    __int128 end_ns = MIN((__int128)grid.cell_ns * grid.count + grid.start_ns, TIME_LIMIT_NS);
    struct walk walk = {grid,
                        (int64_t)end_ns,
                        cells,
                        cells,
                        grid.start_ns + grid.cell_ns,
                        .may_overlap = lane->number == MAX_LANES - 1};
    if (touches(summary, &walk))
        add_node(trace, lane, summary, &walk);
    add_covers(&walk, summary->categories);
}

void cells_add(struct trace *trace, int32_t track, int lane, struct grid grid, struct cell *cells)
{
    struct lane *found = index_find_lane(trace, track, lane);
    for (size_t i = 0; found && i <= found->roots.count; i++)
        cells_add_node(trace, found, lane_root(found, i), grid, cells);
}

void cells_add_once(struct trace *trace, int32_t track, int lane, struct grid grid, struct cell *cells)
{
    trace->index.cache.drops_leaves = true;
    cells_add(trace, track, lane, grid, cells);
    trace->index.cache.drops_leaves = false;
}
