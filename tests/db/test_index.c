/* Compares every query of the index with brute force, on random traces. */
#include "db/cells.h"
#include "sample.h"
#include "support/test.h"

#include <string.h>

static const int SIZES[] = {0, 40, 3000, 120000};

static int64_t some_time(const struct sample *sample, uint64_t *seed)
{
    const struct event *event = &sample->events.items[test_random(seed, (int64_t)sample->events.count)];
    return event->untimed ? sample->start_ns
                          : event->start_ns - test_random(seed, 2) * test_random(seed, 500);
}

static void count_by_hand(const struct sample *sample, int32_t track, int lane, struct grid grid,
                          struct cell *cells)
{
    vec_each (event, &sample->events) {
        if (event->track != track || event->lane != lane)
            continue;
        for (int i = (int)CLAMP((event->start_ns - grid.start_ns) / grid.cell_ns, 0, grid.count);
             i < grid.count; i++) {
            int64_t from_ns = grid.start_ns + i * grid.cell_ns, to_ns = from_ns + grid.cell_ns;
            if (from_ns > event->end_ns)
                break;
            int64_t overlap_ns = MIN(to_ns, event->end_ns) - MAX(from_ns, event->start_ns);
            bool starts = event->start_ns >= from_ns && event->start_ns < to_ns;
            cells[i].count += starts;
            cells[i].busy_ns[event->category] += MAX(overlap_ns, 0);
            cells[i].categories |= starts || overlap_ns > 0 ? CATEGORY_BIT(event->category) : 0;
        }
    }
}

static void check_cells(const struct sample *sample, uint64_t seed)
{
    enum {
        CELLS = 60
    };
    for (int round = 0; round < 150; round++) {
        int64_t width_ns =
            (sample->end_ns - sample->start_ns) >> test_random(&seed, 1 + test_random(&seed, 24));
        struct grid wanted = {some_time(sample, &seed) - width_ns / 2, width_ns / CELLS + 1, CELLS};
        struct grid grid = round % 4 ? cells_snap(wanted) : wanted;
        assert_true(grid.cell_ns >= wanted.cell_ns && grid.cell_ns <= wanted.cell_ns + wanted.cell_ns / 8);
        assert_true(grid.start_ns <= wanted.start_ns &&
                    wanted.start_ns - grid.start_ns <= wanted.cell_ns / 8);
        int32_t track = 1 + (int32_t)test_random(&seed, 3);
        int lane = (int)test_random(&seed, 3) - (track == 1);
        struct cell got[CELLS] = {0}, right[CELLS] = {0};
        cells_add(sample->trace, track, lane, grid, got);
        count_by_hand(sample, track, lane, grid, right);
        for (int i = 0; i < CELLS; i++) {
            assert_int_equal(got[i].count, right[i].count);
            assert_int_equal(got[i].categories, right[i].categories);
            assert_memory_equal(got[i].busy_ns, right[i].busy_ns, sizeof got[i].busy_ns);
        }
    }
}

static struct filter some_filter(const struct sample *sample, uint64_t *seed, bool *names)
{
    struct filter filter = {.untimed = !test_random(seed, 4), .by_time = test_random(seed, 2)};
    filter.from_ns = some_time(sample, seed);
    filter.to_ns = filter.from_ns + test_random(seed, INT64_C(1) << test_random(seed, 28));
    filter.categories = test_random(seed, 3) ? 0 : (uint32_t)test_random(seed, CATEGORIES_ALL);
    filter.process = (int32_t)(test_random(seed, 4) ? 0 : test_random(seed, 3));
    filter.track = (int32_t)(test_random(seed, 2) * test_random(seed, 7));
    filter.by_lane = filter.track && !test_random(seed, 3);
    filter.min_duration_ns = test_random(seed, 5) ? 0 : test_random(seed, 300);
    filter.by_stream = !test_random(seed, 8);
    filter.stream = 8;
    filter.by_event = !test_random(seed, 8);
    filter.event = test_random(seed, (int64_t)sample->events.count / 1000 + 1);
    if (!test_random(seed, 4)) {
        filter.min_correlation =
            test_random(seed, 2) * test_random(seed, (int64_t)sample->events.count / 2 + 1);
        filter.max_correlation = test_random(seed, 2) * (filter.min_correlation + test_random(seed, 500));
    }
    names[SAMPLE_NAMES - test_random(seed, 2)] = true;
    filter.names = test_random(seed, 5) ? NULL : names;
    return filter;
}

static bool matches(struct trace *trace, const struct filter *f, const struct event *e)
{
    bool inside = e->start_ns < f->to_ns && (e->end_ns > f->from_ns || e->start_ns >= f->from_ns);
    bool correlated = e->correlation && e->correlation >= f->min_correlation &&
                      (!f->max_correlation || e->correlation <= f->max_correlation);
    bool orders = e->category == CATEGORY_CALL_ORDER;
    return (!f->categories || event_is(e, f->categories)) && (!f->track || f->track == e->track) &&
           (!f->process || f->process == trace_track(trace, e->track)->process) &&
           (!f->by_lane || f->lane == e->lane) && (e->untimed ? f->untimed : !f->by_time || inside) &&
           (correlated || (!f->min_correlation && !f->max_correlation)) &&
           event_duration_ns(e) >= f->min_duration_ns && (!f->names || f->names[e->name]) &&
           (!f->by_stream || (orders && trace_call_detail(trace, e)->stream == f->stream)) &&
           (!f->by_event || (orders && trace_call_detail(trace, e)->event == f->event));
}

static bool add_id(void *sum, const struct event *event)
{
    *(int64_t *)sum += event->id;
    return true;
}

static void check_cursor_from(const struct sample *sample, const struct filter *filter,
                              const struct event *place, int direction)
{
    struct cursor *cursor = events_open_from(sample->trace, filter, direction, place->start_ns, place->id);
    struct event got;
    for (int64_t i = place - sample->events.items + direction; i >= 0 && i < (int64_t)sample->events.count;
         i += direction)
        if (matches(sample->trace, filter, &sample->events.items[i]))
            assert_int_equal(events_read(cursor, &got) ? got.id : 0, sample->events.items[i].id);
    assert_false(events_read(cursor, &got));
    events_close(cursor);
}

static void check_filter(const struct sample *sample, const struct filter *filter, const struct event *place)
{
    struct trace *trace = sample->trace;
    struct cursor *cursor = events_open(trace, filter);
    struct event got;
    int64_t ids = 0, visited = 0, next = 0, previous = 0, longest_ns = -1, last_end_ns = INT64_MIN;
    vec_each (event, &sample->events) {
        if (!matches(trace, filter, event))
            continue;
        assert_true(events_read(cursor, &got));
        assert_true(got.id == event->id && got.start_ns == event->start_ns && got.end_ns == event->end_ns &&
                    got.name == event->name && got.detail == event->detail && got.lane == event->lane &&
                    got.correlation == event->correlation && got.category == event->category &&
                    got.unfinished == event->unfinished && got.untimed == event->untimed);
        ids += event->id;
        previous = event < place ? event->id : previous;
        next = event > place && !next ? event->id : next;
        longest_ns = MAX(longest_ns, event_duration_ns(event));
        last_end_ns = MAX(last_end_ns, event->end_ns);
    }
    assert_false(events_read(cursor, &got));
    events_close(cursor);
    check_cursor_from(sample, filter, place, 1);
    check_cursor_from(sample, filter, place, -1);
    events_each(trace, filter, add_id, &visited);
    assert_int_equal(visited, ids);
    assert_int_equal(events_next(trace, filter, place->start_ns, place->id, &got) ? got.id : 0, next);
    assert_int_equal(events_previous(trace, filter, place->start_ns, place->id, &got) ? got.id : 0, previous);
    assert_int_equal(events_longest(trace, filter, &got) ? event_duration_ns(&got) : -1, longest_ns);
    assert_int_equal(events_last_to_end(trace, filter, &got) ? got.end_ns : INT64_MIN, last_end_ns);
}

static void check_queries(const struct sample *sample, uint64_t seed)
{
    for (int round = 0; round < 150; round++) {
        bool names[SAMPLE_NAMES * 2] = {0};
        struct filter filter = some_filter(sample, &seed, names);
        check_filter(sample, &filter,
                     &sample->events.items[test_random(&seed, (int64_t)sample->events.count)]);
    }
}

static void check_lanes(const struct sample *sample)
{
    int64_t reached_ns[7][MAX_LANES];
    for (int track = 0; track < 7; track++)
        for (int lane = 0; lane < MAX_LANES; lane++)
            reached_ns[track][lane] = INT64_MIN;
    vec_each (event, &sample->events)
        if (event->lane >= 0 && event_duration_ns(event) > 0) {
            assert_true(event->start_ns >= reached_ns[event->track][event->lane]);
            reached_ns[event->track][event->lane] = event->end_ns;
        }
}

static void agrees_with_brute_force(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SIZES) + 2; i++) {
        struct sample sample;
        sample_make(&sample, i + 1, i < COUNT_OF(SIZES) ? SIZES[i] : 20000);
        check_lanes(&sample);
        check_cells(&sample, i);
        check_queries(&sample, i);
        sample_free(&sample);
    }
}

/* Enough streams for their gaps to be remembered, some out of order and some overlapping. */
static void make_many_streams(struct sample *sample, uint64_t *seed)
{
    *sample = (struct sample){.path = test_path("streams.db")};
    struct writer *writer = sample_writer(sample->path, WRITER_BULK);
    int32_t process = sample_process(writer, 1);
    for (int64_t i = 0; i < 8000; i++) {
        int64_t stream = test_random(seed, 2) ? test_random(seed, 40) : test_random(seed, 3);
        struct event op = {.track = sample_track(writer, process, TRACK_STREAM, stream),
                           .correlation = 1 + i / 2 + (stream % 2 ? test_random(seed, 50) : 0),
                           .start_ns = i * 10};
        op.end_ns = op.start_ns + test_random(seed, stream % 3 ? 11 : 200);
        writer_event(writer, &op);
    }
    sample_finish(writer);
    sample->trace = sample_open(sample->path);
    for (struct event op; events_get(sample->trace, (int64_t)sample->events.count + 1, &op);)
        vec_push(&sample->events, op);
}

static void a_sweep_over_many_streams_misses_nothing(void **state)
{
    (void)state;
    struct sample sample;
    uint64_t seed = 3;
    make_many_streams(&sample, &seed);
    for (int64_t round = 0, at = 1; round < 1500; round++) {
        at = test_random(&seed, 50) ? at + test_random(&seed, 6) - 2 : test_random(&seed, 4000);
        at = MAX(at, 1);
        struct filter work = {.categories = CATEGORIES_OP, .min_correlation = at, .max_correlation = at};
        struct filter moment = {.categories = CATEGORIES_OP, .by_time = true, .from_ns = at * 20};
        moment.to_ns = moment.from_ns + test_random(&seed, 40);
        check_filter(&sample, &work, &sample.events.items[at]);
        check_filter(&sample, &moment, &sample.events.items[at]);
    }
    sample_free(&sample);
}

static void links_hold_in_any_order(void **state)
{
    (void)state;
    struct sample sample;
    sample_make(&sample, 9, 20000);
    assert_string_equal(sample_sql(sample.path, "SELECT count(*) > 1000 FROM ops WHERE call_id > id"), "1");
    assert_string_equal(
        sample_sql(sample.path,
                   "CREATE TEMP TABLE c AS SELECT * FROM calls; SELECT count(*) FROM ops o LEFT JOIN c"
                   " USING (process_id, correlation) WHERE o.call_id IS NOT c.id"),
        "0");
    sample_free(&sample);
}

static void is_rebuilt_when_missing_or_of_another_version(void **state)
{
    (void)state;
    static const char *const changes[] = {
        "DROP TABLE index_nodes",
        "UPDATE index_version SET version = 99; UPDATE index_nodes SET data = x'ff'"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct sample sample;
        sample_make(&sample, 5, 10000);
        int64_t uses = trace_name_uses(sample.trace, 6, CATEGORIES_OP);
        assert_true(uses > 0);
        trace_close(sample.trace);
        sample_sql(sample.path, changes[i]);
        sample.trace = sample_open(sample.path);
        assert_int_equal(trace_name_uses(sample.trace, 6, CATEGORIES_OP), uses);
        check_cells(&sample, 1);
        check_queries(&sample, 1);
        sample_free(&sample);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_brute_force),
                                       cmocka_unit_test(a_sweep_over_many_streams_misses_nothing),
                                       cmocka_unit_test(links_hold_in_any_order),
                                       cmocka_unit_test(is_rebuilt_when_missing_or_of_another_version)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
