#include "tui/timeline/utilisation.h"

#include "tui/timeline/bars.h"

enum {
    EVENTS_PER_STEP = 4096,
    EVENTS_PER_FRAME = 16384,
    MAX_REMEMBERED = 1 << 16
};

struct span {
    int64_t start_ns, end_ns;
};

typedef VEC(struct span) span_list;

/* A column, or as much of one as a step can read. */
struct piece {
    struct span span, column;
    int64_t count;
};

struct utilisation_job {
    track_list tracks;
    VEC(struct piece) pieces;
    size_t next;
    int64_t busy_ns; /* of the next piece's column, so far */
};

/* Where events nest, the first lane covers the rest. */
static int lanes_to_read(const struct trace *trace, int32_t track)
{
    int64_t kind = trace_track(trace, track)->kind;
    return kind == TRACK_RANGES || kind == TRACK_OPERATORS ? 1 : trace_lane_count(trace, track);
}

static void note_lane(struct lane_sum *sum, const struct cell *all_so_far)
{
    int64_t total_ns = 0;
    for (uint32_t rest = all_so_far->categories; rest; rest &= rest - 1)
        total_ns += MIN(all_so_far->busy_ns[__builtin_ctz(rest)], TIME_LIMIT_NS - total_ns);
    sum->busiest_lane_ns = MAX(sum->busiest_lane_ns, total_ns - sum->total_ns);
    sum->total_ns = total_ns;
}

void utilisation_sum(struct trace *trace, const struct axis *axis, const track_list *tracks, lane_sums *sums)
{
    struct cell *cells = xcalloc((size_t)axis->width, sizeof *cells);
    sums->count = 0;
    for (int column = 0; column < axis->width; column++)
        vec_push(sums, (struct lane_sum){0});
    vec_each (track, tracks)
        for (int lane = 0; lane < lanes_to_read(trace, *track); lane++) {
            axis_add_cells(axis, trace, *track, lane, cells);
            for (int column = 0; column < axis->width; column++)
                note_lane(&sums->items[column], &cells[column]);
        }
    for (int column = 0; column < axis->width; column++)
        sums->items[column].cell = cells[column];
    free(cells);
}

static int64_t key_of(const track_list *tracks, struct span column)
{
    uint64_t hash = hash_bytes(tracks->items, tracks->count * sizeof *tracks->items);
    return (int64_t)(hash ^ (uint64_t)(column.end_ns - column.start_ns));
}

static bool gather(void *context, const struct event *event)
{
    vec_push((span_list *)context, (struct span){event->start_ns, event->end_ns});
    return true;
}

/* The stretches in which any track was busy, in order. */
static span_list busy_spans(struct trace *trace, const track_list *tracks, int64_t from_ns, int64_t to_ns)
{
    span_list spans = {0};
    struct filter filter = {.by_lane = true, .by_time = true, .from_ns = from_ns, .to_ns = to_ns};
    vec_each (track, tracks)
        for (filter.track = *track, filter.lane = 0; filter.lane < lanes_to_read(trace, *track);
             filter.lane++)
            events_each(trace, &filter, gather, &spans);
    vec_sort_by(&spans, RISING(start_ns));
    size_t kept = 0;
    vec_each (span, &spans)
        if (kept && span->start_ns <= spans.items[kept - 1].end_ns)
            spans.items[kept - 1].end_ns = MAX(spans.items[kept - 1].end_ns, span->end_ns);
        else
            spans.items[kept++] = *span;
    spans.count = kept;
    return spans;
}

static void step(struct utilisation *utilisation, struct trace *trace, struct utilisation_job *job)
{
    const struct piece *first = &job->pieces.items[job->next], *last = first;
    for (int64_t count = first->count; last < vec_last(&job->pieces) &&
                                       last[1].span.start_ns == last->span.end_ns &&
                                       count + last[1].count <= EVENTS_PER_STEP;)
        count += (++last)->count;
    span_list spans = busy_spans(trace, &job->tracks, first->span.start_ns, last->span.end_ns);
    size_t passed = 0;
    for (const struct piece *piece = first; piece <= last; piece++, job->next++) {
        while (passed < spans.count && spans.items[passed].end_ns <= piece->span.start_ns)
            passed++;
        for (size_t i = passed; i < spans.count && spans.items[i].start_ns < piece->span.end_ns; i++)
            job->busy_ns += MIN(spans.items[i].end_ns, piece->span.end_ns) -
                            MAX(spans.items[i].start_ns, piece->span.start_ns);
        if (piece->span.end_ns == piece->column.end_ns) {
            *map_slot(&utilisation->busy_ns, piece->column.start_ns, key_of(&job->tracks, piece->column)) =
                job->busy_ns;
            job->busy_ns = 0;
        }
    }
    vec_free(&spans);
}

static void drop_last_job(struct utilisation *utilisation)
{
    struct utilisation_job *job = utilisation->jobs.items[--utilisation->jobs.count];
    vec_free(&job->tracks);
    vec_free(&job->pieces);
    free(job);
}

void utilisation_work(struct utilisation *utilisation, struct trace *trace)
{
    struct utilisation_job *job = *vec_last(&utilisation->jobs);
    if (job->next < job->pieces.count)
        step(utilisation, trace, job);
    if (job->next == job->pieces.count)
        drop_last_job(utilisation);
}

static void add_pieces(struct utilisation_job *job, struct span column, int64_t count)
{
    int64_t pieces = count / EVENTS_PER_STEP + 1, piece_ns = (column.end_ns - column.start_ns) / pieces + 1;
    for (int64_t ns = column.start_ns; ns < column.end_ns; ns += piece_ns)
        vec_push(&job->pieces,
                 (struct piece){{ns, MIN(ns + piece_ns, column.end_ns)}, column, count / pieces});
}

static struct span span_of(const struct axis *axis, int column)
{
    return (struct span){axis_time(axis, column), axis_time(axis, column + 1)};
}

/* Returns how many events the new job has to read. */
static int64_t add_job(struct utilisation *utilisation, const struct axis *axis, const track_list *tracks,
                       const lane_sums *sums)
{
    struct utilisation_job *job = xcalloc(1, sizeof *job);
    int64_t count = 0;
    vec_each (track, tracks)
        vec_push(&job->tracks, *track);
    for (int column = 0; column < axis->width; column++) {
        const struct lane_sum *sum = &sums->items[column];
        struct span span = span_of(axis, column);
        int64_t cell_ns = span.end_ns - span.start_ns;
        if (bars_eighths((double)sum->busiest_lane_ns, cell_ns) !=
                bars_eighths((double)sum->total_ns, cell_ns) &&
            !map_find(&utilisation->busy_ns, span.start_ns, key_of(tracks, span))) {
            add_pieces(job, span, sum->cell.count);
            count += sum->cell.count;
        }
    }
    vec_push(&utilisation->jobs, job);
    return count;
}

void utilisation_cells(struct utilisation *utilisation, struct trace *trace, const struct axis *axis,
                       const track_list *tracks, const lane_sums *sums, struct cell *cells)
{
    size_t earlier_jobs = utilisation->jobs.count;
    int64_t count = add_job(utilisation, axis, tracks, sums);
    if (utilisation->events_read + count <= EVENTS_PER_FRAME) {
        utilisation->events_read += count;
        while (utilisation->jobs.count > earlier_jobs)
            utilisation_work(utilisation, trace);
    }
    for (int column = 0; column < axis->width; column++) {
        const struct lane_sum *sum = &sums->items[column];
        struct span span = span_of(axis, column);
        const int64_t *busy_ns = map_find(&utilisation->busy_ns, span.start_ns, key_of(tracks, span));
        cells[column] = sum->cell;
        for (uint32_t rest = sum->cell.categories; rest && busy_ns && sum->total_ns; rest &= rest - 1) {
            int64_t *share_ns = &cells[column].busy_ns[__builtin_ctz(rest)];
            *share_ns = (int64_t)(((__int128)*share_ns * *busy_ns + sum->total_ns / 2) / sum->total_ns);
        }
    }
}

void utilisation_begin_frame(struct utilisation *utilisation)
{
    while (utilisation->jobs.count)
        drop_last_job(utilisation);
    if (utilisation->busy_ns.count > MAX_REMEMBERED)
        map_free(&utilisation->busy_ns);
    utilisation->events_read = 0;
}

void utilisation_free(struct utilisation *utilisation)
{
    utilisation_begin_frame(utilisation);
    vec_free(&utilisation->jobs);
    map_free(&utilisation->busy_ns);
}
