#include "explain/stats/thread_samples.h"

#include "base/text.h"
#include "explain/thresholds.h"
#include "explain/work/gaps.h"

#include <limits.h>

enum {
    MOST_NEIGHBOURS = 8, /* on each side of a row */
    ROWS_AT_WAKING = 3,
    CALLS_AT_WAKING = 64,
    WAKING_NS = 2000000
};

struct reader {
    struct places *places;
    struct filter calls;
    struct sampled_thread thread;
    host_sample_list *out;
};

/* Between two calls, which are given by name. */
struct stretch {
    int64_t start_ns, end_ns, after, before;
};

typedef VEC(struct stretch) stretch_list;

bool sample_is_in_call(struct places *places, const struct host_sample *sample)
{
    const struct place *place = sample->state == HOST_CUDA ? places_of_sample(places, sample->stack) : NULL;
    return sample->state == HOST_CUDA && !(place && place->in_driver);
}

static void add_part(struct reader *reader, struct host_sample sample, int64_t from_ns, int64_t to_ns)
{
    sample.count = host_sample_count(&sample, from_ns, to_ns);
    sample.start_ns = from_ns;
    sample.end_ns = to_ns;
    if (from_ns < to_ns)
        vec_push(reader->out, sample);
}

static void end_stretch(stretch_list *found, const struct host_sample *row, struct stretch stretch,
                        const struct event *call)
{
    stretch.end_ns = call->start_ns;
    stretch.before = call->name;
    if (stretch.end_ns - stretch.start_ns >= LONG_GAP_NS && stretch.start_ns < row->end_ns &&
        stretch.end_ns > row->start_ns)
        vec_push(found, stretch);
}

/* The long stretches that reach into a row, in order. There are none if no call does. */
static stretch_list long_stretches(const struct reader *reader, const struct host_sample *row)
{
    struct trace *trace = reader->places->trace;
    struct filter inside = reader->calls;
    inside.by_time = true;
    inside.from_ns = row->start_ns;
    inside.to_ns = row->end_ns;
    struct cursor *cursor = events_open(trace, &inside);
    struct event call, last = {0}, other;
    struct stretch stretch = {.start_ns = -TIME_LIMIT_NS};
    stretch_list found = {0};
    for (; events_read(cursor, &call); last = call) {
        if (!last.id && events_previous(trace, &reader->calls, call.start_ns, call.id, &other))
            stretch = (struct stretch){.start_ns = other.end_ns, .after = other.name};
        end_stretch(&found, row, stretch, &call);
        stretch = (struct stretch){.start_ns = MAX(stretch.start_ns, call.end_ns), .after = call.name};
    }
    events_close(cursor);
    if (last.id && !events_next(trace, &reader->calls, last.start_ns, last.id, &other))
        other = (struct event){.start_ns = TIME_LIMIT_NS};
    if (last.id)
        end_stretch(&found, row, stretch, &other);
    return found;
}

static bool are_alike(const struct stretch *a, const struct stretch *b)
{
    int64_t a_ns = a->end_ns - a->start_ns, b_ns = b->end_ns - b->start_ns;
    return a->after == b->after && a->before == b->before && MIN(a_ns, b_ns) > MAX(a_ns, b_ns) / 2;
}

/* A row before or after one that was taken in a call. */
struct neighbour {
    struct host_sample row;
    bool is_between_calls, is_of_one_kind;
    struct stretch kind; /* which all its long stretches are like */
};

static struct neighbour neighbour_at(const struct reader *reader, int64_t at_ns)
{
    host_sample_list found = {0};
    host_samples(reader->places->trace, reader->thread.id, at_ns, at_ns + 1, 1, &found);
    struct neighbour neighbour = {.row = found.count ? *found.items
                                                     : (struct host_sample){at_ns + 1, .end_ns = at_ns}};
    if (found.count && !sample_is_in_call(reader->places, found.items)) {
        stretch_list stretches = long_stretches(reader, found.items);
        neighbour = (struct neighbour){*found.items, true, .is_of_one_kind = stretches.count};
        neighbour.row.is_lent = neighbour.row.count;
        neighbour.row.count = 0;
        vec_each (stretch, &stretches) {
            neighbour.kind = *stretch;
            neighbour.is_of_one_kind &= are_alike(stretch, stretches.items);
        }
        vec_free(&stretches);
    }
    vec_free(&found);
    return neighbour;
}

/* The neighbour that the stretch reaches into, or else the nearer one that was taken in a stretch like it. */
static const struct neighbour *witness_of(const struct stretch *stretch, const struct neighbour both[2])
{
    for (const struct neighbour *side = both; side < both + 2; side++)
        if (side->is_between_calls && stretch->start_ns < side->row.end_ns &&
            stretch->end_ns > side->row.start_ns)
            return side;
    int nearer = stretch->start_ns - both[0].row.end_ns > both[1].row.start_ns - stretch->end_ns;
    for (int i = 0; i < 2; i++)
        if (both[nearer ^ i].is_of_one_kind && are_alike(stretch, &both[nearer ^ i].kind))
            return &both[nearer ^ i];
    return NULL;
}

/* A row with no call in it stays whole: its call began before the recording did. */
static void add_row_in_calls(struct reader *reader, const struct host_sample *row)
{
    stretch_list stretches = long_stretches(reader, row);
    struct neighbour sides[MOST_NEIGHBOURS + 1][2];
    int read = 0;
    int64_t at_ns = row->start_ns;
    sides[0][0].row = sides[0][1].row = *row;
    vec_each (stretch, &stretches) {
        const struct neighbour *witness = NULL;
        for (int i = 1; !witness && i <= MOST_NEIGHBOURS; i++) {
            if (i > read) {
                sides[i][0] = neighbour_at(reader, sides[read][0].row.start_ns - 1);
                sides[i][1] = neighbour_at(reader, sides[read][1].row.end_ns);
                read = i;
            }
            witness = witness_of(stretch, sides[i]);
        }
        int64_t from_ns = MAX(stretch->start_ns, row->start_ns);
        add_part(reader, *row, at_ns, from_ns);
        at_ns = MIN(stretch->end_ns, row->end_ns);
        if (witness)
            add_part(reader, witness->row, from_ns, at_ns);
    }
    add_part(reader, *row, at_ns, row->end_ns);
    vec_free(&stretches);
}

static void add_row_at_gil(struct reader *reader, const struct host_sample *row)
{
    struct trace *trace = reader->places->trace;
    struct host_sample collecting = *row;
    host_sample_list held = {0};
    int64_t at_ns = row->start_ns;
    collecting.state = HOST_GC;
    host_samples(trace, host_find_thread(trace, reader->thread.process, row->gil_tid), row->start_ns,
                 row->end_ns, INT_MAX, &held);
    vec_each (holder, &held)
        if (holder->state == HOST_GC) {
            int64_t from_ns = MAX(holder->start_ns, at_ns);
            add_part(reader, *row, at_ns, from_ns);
            at_ns = MIN(holder->end_ns, row->end_ns);
            add_part(reader, collecting, from_ns, at_ns);
        }
    add_part(reader, *row, at_ns, row->end_ns);
    vec_free(&held);
}

struct sampled_thread sampled_thread_of(struct trace *trace, int32_t track)
{
    const struct track *its = trace_track(trace, track);
    return (struct sampled_thread){its->process, host_find_thread(trace, its->process, its->tid), track};
}

int64_t thread_samples(struct places *places, struct sampled_thread thread, int64_t from_ns, int64_t to_ns,
                       int limit, host_sample_list *out)
{
    struct reader reader = {places, {CATEGORIES_CALL & CATEGORIES_SHOWN, .track = thread.track}, thread, out};
    host_sample_list rows = {0};
    host_samples(places->trace, thread.id, from_ns, to_ns, limit, &rows);
    out->count = 0;
    vec_each (row, &rows)
        if (thread.track && sample_is_in_call(places, row))
            add_row_in_calls(&reader, row);
        else if (row->state == HOST_GIL && row->gil_tid != UNKNOWN)
            add_row_at_gil(&reader, row);
        else
            vec_push(out, *row);
    int64_t until_ns = rows.count < (size_t)limit ? INT64_MAX : vec_last(&rows)->end_ns;
    vec_free(&rows);
    return until_ns;
}

static int64_t waking_ns(struct trace *trace, int64_t thread, int64_t at_ns)
{
    host_sample_list later = {0};
    host_samples(trace, thread, at_ns, TIME_LIMIT_NS, ROWS_AT_WAKING, &later);
    vec_each (row, &later)
        if (row->start_ns <= at_ns && host_is_parked(row->state))
            at_ns = row->end_ns;
    vec_free(&later);
    return at_ns;
}

/* A thread that hands work over has just woken, or goes on to wait. One that computes or sleeps through the
 * moment may have nothing to do with it. */
static bool stirs_at(struct trace *trace, int64_t thread, int64_t at_ns)
{
    host_sample_list rows = {0};
    bool waits = false, sleeps = false, runs = false;
    host_samples(trace, thread, at_ns - 1, TIME_LIMIT_NS, ROWS_AT_WAKING, &rows);
    vec_each (row, &rows) {
        waits |= row->state == HOST_LOCK || row->state == HOST_CUDA;
        *(row->state == HOST_SLEEPING || row->state == HOST_IO ? &sleeps : &runs) = true;
        if (row->end_ns > at_ns && row->count > 1)
            break;
    }
    vec_free(&rows);
    return waits || (sleeps && runs);
}

static bool main_calls_at(struct trace *trace, int64_t process, int64_t at_ns)
{
    struct cursor *cursor =
        events_open(trace, &(struct filter){CATEGORIES_CALL, (int32_t)process, .by_time = true,
                                            .from_ns = at_ns - WAKING_NS, .to_ns = at_ns + WAKING_NS});
    struct event call;
    bool found = false;
    for (int i = 0; !found && i < CALLS_AT_WAKING && events_read(cursor, &call); i++)
        found = trace_track(trace, call.track)->tid == trace_process(trace, process)->pid;
    events_close(cursor);
    return found;
}

struct sampled_thread sample_awaited_thread(struct places *places, struct sampled_thread thread,
                                            const struct host_sample *sample)
{
    struct trace *trace = places->trace;
    struct sampled_thread main = {thread.process, .id = 0};
    const struct place *place = places_of_sample(places, sample->stack);
    int64_t pid = trace_process(trace, thread.process)->pid;
    if (!host_is_parked(sample->state) || (place && place->file) ||
        trace_track(trace, thread.track)->tid == pid)
        return main;
    int64_t id = host_find_thread(trace, thread.process, pid),
            at_ns = waking_ns(trace, thread.id, sample->end_ns);
    main.id = stirs_at(trace, id, at_ns) || main_calls_at(trace, thread.process, at_ns) ? id : 0;
    return main;
}

bool sample_holds_up_worker(int64_t state, const struct place *site)
{
    return site && site->file && text_ends_with(site->file, ".py") && state != HOST_LOCK;
}
