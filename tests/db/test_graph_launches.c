/* Work in the body of a conditional node has no correlation, and must still find its own launch. */
#include "support/scene.h"

#include <stdlib.h>

enum {
    STREAM = 7,
    BODY_STREAM = 17,
    GRAPH = 3,
    LAUNCHES = 4,
    TURNS = 100
};

enum order {
    AHEAD, /* the host makes every launch before the first one runs */
    AHEAD_WITH_KERNELS_BETWEEN,
    STREAM_SYNC,
    EVENT_SYNC,
    DEVICE_SYNC
};

static void add_node(struct scene *scene, int64_t stream, int64_t node, int64_t start_ns, bool in_body)
{
    struct scene_row *op = scene_op(scene, in_body ? "body" : "node", stream, start_ns, start_ns + US);
    op->op.graph = GRAPH;
    op->op.graph_node = node;
    op->event.correlation = in_body ? 0 : op->event.correlation;
}

/* Launch i runs in millisecond i + 1. */
static void add_launches(struct scene *scene, enum order order, bool node_before, bool node_after)
{
    for (int64_t i = 0; i < LAUNCHES; i++) {
        int64_t run_ns = (i + 1) * MS, call_ns = order >= STREAM_SYNC ? run_ns - 50 * US : i * 20 * US;
        scene_command(scene, "cudaGraphLaunch", call_ns, STREAM, UNKNOWN)->call.graph = GRAPH;
        if (node_before)
            add_node(scene, STREAM, 1, run_ns, false);
        for (int64_t turn = 1; turn <= TURNS; turn++)
            add_node(scene, BODY_STREAM, 2, run_ns + turn * 2 * US, true);
        if (node_after)
            add_node(scene, STREAM, 3, run_ns + 300 * US, false);
        if (order == AHEAD_WITH_KERNELS_BETWEEN)
            scene_kernel(scene, "between", STREAM, call_ns + 5 * US, run_ns + 400 * US, run_ns + 410 * US);
        if (order == EVENT_SYNC)
            scene_command(scene, "cudaEventRecord", call_ns + 5 * US, STREAM, 1);
        if (order < STREAM_SYNC)
            continue;
        const char *name = order == STREAM_SYNC  ? "cudaStreamSynchronize"
                           : order == EVENT_SYNC ? "cudaEventSynchronize"
                                                 : "cudaDeviceSynchronize";
        struct scene_row *sync = scene_call(scene, name, call_ns + 10 * US, run_ns + 500 * US);
        sync->call.stream = order == STREAM_SYNC ? STREAM : UNKNOWN;
        sync->call.event = order == EVENT_SYNC ? 1 : UNKNOWN;
    }
}

static void check_links(struct trace *trace, bool knowable)
{
    struct filter launches = {.categories = CATEGORIES_CALL, .by_stream = true, .stream = STREAM};
    struct event launch = {0}, call = {0}, by_id;
    for (int64_t i = 0; i < LAUNCHES; i++) {
        do
            assert_true(events_next(trace, &launches, launch.start_ns, launch.id, &launch));
        while (launch.category != CATEGORY_CALL_LAUNCH);
        struct filter work = events_work_of(trace, &launch);
        work.track = (int32_t)trace_stream_track(trace, 1, BODY_STREAM)->id;
        struct cursor *cursor = events_open(trace, &work);
        int count = 0;
        for (struct event op; events_read(cursor, &op); count++) {
            assert_int_equal(op.start_ns / MS, i + 1);
            assert_true(events_get(trace, op.id, &by_id) && events_call_of(trace, &by_id, &call));
            assert_int_equal(call.id, launch.id);
        }
        events_close(cursor);
        assert_int_equal(count, knowable ? TURNS : 0);
    }
}

static void each_turn_finds_its_launch_or_none(void **state)
{
    (void)state;
    for (int variant = 0; variant < 4 * (DEVICE_SYNC + 1); variant++) {
        struct scene scene;
        scene_begin(&scene, "cutline");
        scene.shuffle = variant % 3;
        add_launches(&scene, variant / 4, variant & 1, variant & 2);
        bool knowable = variant != 0; /* nothing parts launches that are queued and are all body */
        check_links(scene_open(&scene), knowable);
        assert_int_equal(
            atoi(test_sql(scene.path, "SELECT count(*) FROM kernels k JOIN calls c ON c.id = k.call_id"
                                      " AND c.correlation = k.correlation WHERE k.name = 'body'")),
            knowable ? LAUNCHES * TURNS : 0);
        scene_end(&scene);
    }
}

static void format_1_gets_its_links_when_it_is_opened(void **state)
{
    (void)state;
    struct scene scene;
    scene_begin(&scene, "cutline");
    add_launches(&scene, AHEAD, true, false);
    scene_open(&scene);
    test_sql(scene.path, "DROP TABLE inferred_launches; DROP TABLE event_args; DROP TABLE arg_values;"
                         "DROP TABLE index_version; PRAGMA user_version = 1");
    struct trace *trace = test_trace(scene.path);
    check_links(trace, true);
    trace_close(trace);
    scene_end(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_turn_finds_its_launch_or_none),
                                       cmocka_unit_test(format_1_gets_its_links_when_it_is_opened)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
