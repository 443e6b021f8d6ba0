#include "explain/steps/periods.h"

#include "base/map.h"
#include "explain/thresholds.h"

/* A single launch marks most loops. Where each kernel runs several times in a turn, it takes a run of them.
 */
static const int MARKER_LENGTHS[] = {1, 2, 8};

enum {
    SAMPLED_DISTANCES = 31
};

struct marker {
    const int32_t *positions;     /* from its first regular turn to its last */
    int32_t count, before, after; /* and how many more there are on each side */
    int32_t length, regular, reference;
    double weight; /* of its regular turns */
};

struct finder {
    const launch_list *launches;
    VEC(struct marker) markers;
    int32_t *positions[COUNT_OF(MARKER_LENGTHS)];
};

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

/* The sample is spread by the golden ratio, so that it falls in step with no loop. */
static int32_t median_distance(const int32_t *positions, int32_t turns)
{
    int32_t sample[SAMPLED_DISTANCES], count = MIN(turns, SAMPLED_DISTANCES);
    for (int32_t i = 0; i < count; i++) {
        uint64_t at = count == turns ? (uint64_t)i : ((uint32_t)i * 0x9e3779b9U * (uint64_t)turns) >> 32;
        sample[i] = positions[at + 1] - positions[at];
    }
    qsort(sample, count, sizeof *sample, ascending);
    return sample[(count - 1) / 2];
}

/* Keeps the marker if most of its turns are regular: about the usual length, or if `loose` half to twice it.
 */
static void judge(struct finder *finder, const int32_t *positions, int32_t count, bool loose)
{
    if (count < (loose ? LOOP_MIN_LOOSE_TURNS : LOOP_MIN_TURNS))
        return;
    const struct launch *launches = finder->launches->items;
    struct marker marker = {.length = median_distance(positions, count - 1)};
    int32_t least = loose ? marker.length / 2 + 1 : marker.length - period_tolerance(marker.length);
    int32_t most = loose ? marker.length * 2 - 1 : marker.length + period_tolerance(marker.length);
    for (int32_t i = 1; i < count; i++) {
        int32_t distance = positions[i] - positions[i - 1];
        if (distance < least || distance > most)
            continue;
        marker.before = marker.regular++ ? marker.before : i - 1;
        marker.after = count - 1 - i;
        marker.reference = distance == marker.length ? positions[i - 1] : marker.reference;
        marker.weight += launches[positions[i]].weight - launches[positions[i - 1]].weight;
    }
    marker.positions = positions + marker.before;
    marker.count = count - marker.before - marker.after;
    if (marker.regular + 1 < (loose ? LOOP_MIN_LOOSE_TURNS : LOOP_MIN_TURNS) ||
        100LL * marker.regular <
            (int64_t)(loose ? LOOP_LOOSE_PERCENT : LOOP_REGULAR_PERCENT) * (marker.count - 1))
        return;
    marker.weight *= (marker.regular + 1.0) / marker.regular; /* the turn that ends with the first marker */
    vec_push(&finder->markers, marker);
}

/* Groups the positions by the run of launches that ends at each, and judges every group. */
static void find_markers(struct finder *finder, struct step_search *search, size_t index, bool loose)
{
    const struct launch *launches = finder->launches->items;
    int32_t count = (int32_t)finder->launches->count, *group_of = xcalloc(count, sizeof *group_of);
    struct map groups = {0};
    position_list ends = {0};
    for (int32_t i = 0; i < count && step_search_goes_on(search, i, count); i++) {
        uint64_t hash = 0;
        for (int32_t at = MAX(i + 1 - MARKER_LENGTHS[index], 0); at <= i; at++)
            hash = (hash + launches[at].symbol + 1) * 0x9e3779b97f4a7c15U;
        int64_t *group = map_slot(&groups, (int64_t)hash, 0);
        if (!*group) {
            vec_push(&ends, 0);
            *group = (int64_t)ends.count;
        }
        group_of[i] = (int32_t)*group - 1;
        ends.items[group_of[i]]++;
    }
    int32_t *positions = finder->positions[index] =
        xrealloc(finder->positions[index], count, sizeof *positions);
    int32_t start = 0;
    vec_each (end, &ends) { /* from sizes to starts, which filling moves on to the ends */
        start += *end;
        *end = start - *end;
    }
    for (int32_t i = 0; i < start; i++)
        positions[ends.items[group_of[i]]++] = i;
    start = 0;
    vec_each (end, &ends) {
        judge(finder, positions + start, *end - start, loose);
        start = *end;
    }
    map_free(&groups);
    vec_free(&ends);
    free(group_of);
}

static const struct marker *heaviest(const struct finder *finder)
{
    const struct marker *best = NULL;
    vec_each (marker, &finder->markers)
        if (!best || marker->weight > best->weight)
            best = marker;
    return best;
}

static int32_t last_position(const struct marker *marker)
{
    return marker->positions[marker->count - 1];
}

/* Whether the marker's loop runs through about the same work as the heaviest one. */
static bool spans(const struct marker *marker, const struct marker *top)
{
    return 100 * marker->weight >= LOOP_NESTED_PERCENT * top->weight &&
           marker->positions[0] < last_position(top) && last_position(marker) > top->positions[0];
}

/* A kernel of the forward pass also turns up in evaluation, and so has more irregular turns than one of the
 * optimizer. Of equal markers, the last in the turn lies nearest to the step's end. */
static bool is_better(const struct marker *a, const struct marker *b)
{
    int order = COMPARE(2 * a->regular - a->count, 2 * b->regular - b->count);
    return order ? order > 0 : last_position(a) > last_position(b);
}

/* The best marker of the innermost loop around `inner`, or of all if that is NULL. */
static const struct marker *next_loop(const struct finder *finder, const struct marker *top,
                                      const struct marker *inner)
{
    int64_t above = inner ? (int64_t)inner->length * 3 / 2 : 0, shortest = INT32_MAX;
    vec_each (marker, &finder->markers)
        if (marker->length > above && spans(marker, top))
            shortest = MIN(shortest, marker->length);
    const struct marker *best = NULL;
    vec_each (marker, &finder->markers)
        if (marker->length >= shortest && marker->length <= shortest * 3 / 2 && spans(marker, top) &&
            (!best || is_better(marker, best)))
            best = marker;
    return best;
}

static int roles_of(const struct finder *finder, const struct marker *marker)
{
    int roles = 0;
    for (int32_t i = 1; i <= marker->length; i++)
        roles |= finder->launches->items[marker->reference + i].roles;
    return roles;
}

/* A step of training updates the weights once, after however many batches. Elsewhere a turn is a step if it
 * hands over to the host, as a token does and a layer does not. */
static bool is_part_of_step(const struct finder *finder, const struct marker *inner,
                            const struct marker *outer)
{
    int roles = roles_of(finder, inner);
    int32_t turns = outer->length / inner->length;
    if (roles & ROLE_OPTIMIZER)
        return false;
    if ((roles_of(finder, outer) & ROLE_OPTIMIZER) || turns <= LOOP_FEW_TURNS)
        return true;
    return !(roles & ROLE_HANDOVER) && (turns <= LOOP_MOST_LAYERS || outer->count > LOOP_FEW_TURNS);
}

static bool is_near_length(const struct marker *marker, const int32_t *position)
{
    int64_t distance = position[1] - position[0];
    return marker->length >= 4 && distance >= marker->length / 2 && distance <= 4LL * marker->length;
}

/* Turns of warm-up are irregular, and still belong to the loop. */
static position_list list_positions(const struct marker *marker)
{
    const int32_t *first = marker->positions, *last = first + marker->count - 1;
    for (int32_t i = 0; i < marker->before && is_near_length(marker, first - 1); i++)
        first--;
    for (int32_t i = 0; i < marker->after && is_near_length(marker, last); i++)
        last++;
    position_list list = {0};
    for (; first <= last; first++)
        vec_push(&list, *first);
    return list;
}

static bool is_heavy(const struct marker *marker, int percent)
{
    return marker && 100 * marker->weight >= percent;
}

bool period_find(struct step_search *search, const launch_list *launches, struct period *out)
{
    struct finder finder = {.launches = launches};
    for (size_t i = 0; i < COUNT_OF(MARKER_LENGTHS); i++)
        find_markers(&finder, search, i, false);
    /* Where the work depends on the data, as with sequences of any length, only inner loops are regular. */
    if (!is_heavy(heaviest(&finder), LOOP_NESTED_PERCENT))
        find_markers(&finder, search, 0, true);
    const struct marker *top = heaviest(&finder);
    bool found = !search->cancelled && is_heavy(top, LOOP_MIN_PERCENT);
    if (found) {
        const struct marker *inner = NULL, *step = next_loop(&finder, top, NULL), *outer;
        while ((outer = next_loop(&finder, top, step)) && is_part_of_step(&finder, step, outer)) {
            inner = step;
            step = outer;
        }
        *out = (struct period){step->length, step->reference, list_positions(step), inner ? inner->length : 0,
                               outer ? outer->length : 0};
    }
    for (size_t i = 0; i < COUNT_OF(MARKER_LENGTHS); i++)
        free(finder.positions[i]);
    vec_free(&finder.markers);
    return found;
}
