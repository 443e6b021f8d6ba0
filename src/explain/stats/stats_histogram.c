/* Where one event stands among its namesakes. */
#include "explain/stats/stats_series.h"

#include <math.h>

enum {
    LOGARITHMIC_RATIO = 20, /* of the longest to the shortest */
    /* Finding the next namesake means reading the events before it, which the gap in ids estimates, until
     * the gap is so wide that the index skips it. */
    PASSED_PER_EVENT = 100,
    SKIPPED_GAP = 2048
};

typedef VEC(int64_t) duration_list;

static uint32_t kind_of(const struct event *event)
{
    return event_is(event, CATEGORIES_CALL) ? CATEGORIES_CALL : CATEGORY_BIT(event->category);
}

struct walk {
    struct cursor *cursor;
    int64_t id, passed;
    bool ended;
};

static void step(struct walk *walk, duration_list *durations)
{
    struct event found;
    walk->ended = !events_read(walk->cursor, &found);
    if (walk->ended)
        return;
    walk->passed += MIN(llabs(found.id - walk->id), SKIPPED_GAP);
    walk->id = found.id;
    if (!found.unfinished)
        vec_push(durations, event_duration_ns(&found));
}

/* Walks away from the event in both directions by turns. Returns whether it reached both ends. */
static bool gather_namesakes(struct trace *trace, const struct event *event, int limit,
                             duration_list *durations)
{
    bool *names = xcalloc(trace_name_count(trace) + 1, sizeof *names);
    names[event->name] = true;
    struct filter filter = {.categories = kind_of(event), .names = names};
    struct walk later = {.cursor = events_open_from(trace, &filter, 1, event->start_ns, event->id),
                         .id = event->id};
    struct walk earlier = {.cursor = events_open_from(trace, &filter, -1, event->start_ns, event->id),
                           .id = event->id};
    vec_push(durations, event_duration_ns(event));
    for (bool forward = true; !(later.ended && earlier.ended); forward = !forward) {
        if (durations->count == (size_t)limit || later.passed + earlier.passed > limit * PASSED_PER_EVENT)
            break;
        struct walk *walk = forward ? &later : &earlier;
        if (!walk->ended)
            step(walk, durations);
    }
    events_close(later.cursor);
    events_close(earlier.cursor);
    free(names);
    return later.ended && earlier.ended;
}

static struct figures figures_of(const duration_list *durations)
{
    struct series series = {0};
    int64_t budget = HISTOGRAM_MAX_EVENTS;
    vec_each (duration, durations)
        series_add(&series, *duration, &budget);
    series_settle(&series, &budget); /* the budget holds them all, so one pass does */
    return series_figures(&series);
}

static void place_edges(struct histogram *histogram, int bin_count)
{
    int64_t low = histogram->time.min_ns, high = histogram->time.max_ns + 1;
    int count = (int)MIN(CLAMP(bin_count, 1, HISTOGRAM_MAX_BINS), high - low);
    double base = (double)MAX(low, 1), ratio = (double)high / base;
    histogram->bin_count = count;
    histogram->logarithmic = ratio > LOGARITHMIC_RATIO;
    histogram->edges_ns[0] = low;
    for (int i = 1; i < count; i++) {
        double share = (double)i / count;
        int64_t edge = histogram->logarithmic ? llround(base * pow(ratio, share))
                                              : low + llround((double)(high - low) * share);
        histogram->edges_ns[i] = CLAMP(edge, histogram->edges_ns[i - 1] + 1, high - (count - i));
    }
    histogram->edges_ns[count] = high;
}

static int bin_of(const struct histogram *histogram, int64_t duration_ns)
{
    int bin = 0;
    while (duration_ns >= histogram->edges_ns[bin + 1])
        bin++;
    return bin;
}

bool stats_histogram(struct trace *trace, const struct event *event, int bin_count, int event_limit,
                     struct histogram *out)
{
    if (event->unfinished || event->untimed)
        return false;
    duration_list durations = {0};
    bool has_all = gather_namesakes(trace, event, CLAMP(event_limit, 1, HISTOGRAM_MAX_EVENTS), &durations);
    *out = (struct histogram){.time = figures_of(&durations), .namesakes = (int64_t)durations.count};
    if (!has_all)
        out->namesakes = MAX(out->namesakes, trace_name_uses(trace, event->name, kind_of(event)));
    out->partial = out->namesakes > out->time.count;
    place_edges(out, bin_count);
    int64_t own_ns = event_duration_ns(event);
    out->own_bin = bin_of(out, own_ns);
    vec_each (duration, &durations) {
        out->counts[bin_of(out, *duration)]++;
        out->shorter += *duration < own_ns;
        out->longer += *duration > own_ns;
    }
    vec_free(&durations);
    return true;
}
