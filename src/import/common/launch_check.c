#include "import/common/launch_check.h"

#include "import/common/job.h"

enum {
    PAGE_WORDS = 8,
    PAGE_CORRELATIONS = 64 * PAGE_WORDS,
    MOST_QUEUED_PERCENT = 1 /* of the launches, may be waiting in a slow stream when a recording stops */
};

enum fact {
    LAUNCHED,
    LAUNCHED_GRAPH,
    HAS_WORK,
    FACT_COUNT
};

struct correlation_page {
    int64_t first;
    uint64_t bits[FACT_COUNT][PAGE_WORDS];
};

struct uncorrelated_kernel {
    int64_t op, track, last_call;
};

typedef VEC(int64_t) correlation_list;

static void note(struct launch_check *check, int64_t correlation, enum fact fact)
{
    int64_t bit = correlation % PAGE_CORRELATIONS;
    int64_t *place = map_slot(&check->page_places, correlation / PAGE_CORRELATIONS, 0);
    vec_at_slot(&check->pages, place, (struct correlation_page){.first = correlation - bit})
        ->bits[fact][bit / 64] |= UINT64_C(1) << bit % 64;
}

void launch_check_call(struct launch_check *check, enum api_class class, int64_t correlation)
{
    check->last_call = MAX(check->last_call, correlation);
    if (class == API_LAUNCH || class == API_GRAPH_LAUNCH) {
        note(check, correlation, class == API_LAUNCH ? LAUNCHED : LAUNCHED_GRAPH);
        check->launches++;
    }
    if (class == API_DEVICE_SYNC || class == API_STREAM_SYNC || class == API_EVENT_SYNC)
        check->last_sync = MAX(check->last_sync, correlation);
    if (class == API_DEVICE_SYNC)
        check->last_device_sync = MAX(check->last_device_sync, correlation);
}

void launch_check_forget_launches(struct launch_check *check)
{
    check->pages.count = 0;
    map_free(&check->page_places);
}

void launch_check_work(struct launch_check *check, int64_t correlation)
{
    note(check, correlation, HAS_WORK);
    check->last_work = MAX(check->last_work, correlation);
}

void launch_check_uncorrelated(struct launch_check *check, int64_t op, int64_t track)
{
    vec_push(&check->uncorrelated, (struct uncorrelated_kernel){op, track, check->last_call});
}

static void add_workless(const struct launch_check *check, enum fact fact, correlation_list *out)
{
    vec_each (page, &check->pages)
        for (int64_t word = 0; word < PAGE_WORDS; word++)
            for (uint64_t bits = page->bits[fact][word] & ~page->bits[HAS_WORK][word]; bits; bits &= bits - 1)
                vec_push(out, page->first + word * 64 + __builtin_ctzll(bits));
    sort_integers(out->items, out->count);
}

static size_t count_before(const correlation_list *launches, int64_t correlation)
{
    return FIRST_WHERE(i, launches->count, launches->items[i] >= correlation);
}

/* The Nth kernel with no call is the work of the Nth launch with no work, provided that none of either is
 * missing, and that the kernels cannot have changed places: they share a stream, or each began before the
 * next launch was made. */
static void pair_in_order(const struct launch_check *check, const correlation_list *launches, size_t finished,
                          struct map *corrections)
{
    const struct uncorrelated_kernel *kernels = check->uncorrelated.items;
    size_t count = check->uncorrelated.count;
    bool one_stream = true;
    if (count < finished || count > launches->count)
        return;
    for (size_t i = 0; i < count; i++) {
        one_stream &= kernels[i].track == kernels[0].track;
        if (kernels[i].last_call < launches->items[i])
            return;
    }
    for (size_t i = 0; i < count; i++) {
        bool next_is_later = i + 1 == launches->count || kernels[i].last_call < launches->items[i + 1];
        bool previous_began = i == 0 || kernels[i - 1].last_call < launches->items[i];
        if (one_stream || (next_is_later && previous_began))
            *map_slot(corrections, kernels[i].op, CORRECT_CORRELATION) = launches->items[i];
    }
}

struct launch_verdict launch_check_verdict(struct launch_check *check, struct map *corrections)
{
    int64_t settled = MAX(check->last_work, check->last_sync);
    correlation_list workless = {0};
    add_workless(check, LAUNCHED_GRAPH, &workless);
    bool has_graphs = workless.count > 0; /* then a kernel could be any graph's node */
    add_workless(check, LAUNCHED, &workless);
    size_t missing = count_before(&workless, settled);
    bool was_waited_for = count_before(&workless, check->last_device_sync) > check->uncorrelated.count;
    if (!has_graphs)
        pair_in_order(check, &workless, missing, corrections);
    vec_free(&workless);
    int64_t count = (int64_t)(missing - MIN(missing, check->uncorrelated.count));
    return (struct launch_verdict){count,
                                   was_waited_for || count * 100 > check->launches * MOST_QUEUED_PERCENT};
}

void launch_check_free(struct launch_check *check)
{
    map_free(&check->page_places);
    vec_free(&check->pages);
    vec_free(&check->uncorrelated);
}
