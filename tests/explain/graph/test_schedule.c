/* Replaying a recording with a kernel changed gives what simulating the changed program gives. */
#include "explain/graph/schedule.h"
#include "simulator.h"

#include <inttypes.h>

#define SEEDS 12

/* How far the worst event of the replay is from the simulation's. `moved_ns` is the same for the recording.
 */
static int64_t worst_error_ns(struct simulation program, double speed_up, int64_t *moved_ns)
{
    static struct simulation simulation;
    struct scene recorded, changed;
    simulation = program;
    scene_begin(&recorded, "cutline");
    simulate(&simulation, &recorded);
    simulation.speed_up = speed_up;
    scene_begin(&changed, "cutline");
    simulate(&simulation, &changed);
    scene_open_shuffled(&recorded, program.seed);

    struct graph *graph = graph_build(recorded.explainer, 0, 0, TIME_LIMIT_NS, NULL);
    struct schedule schedule = {0};
    schedule_begin(&schedule, graph, OUTLOOK_LIKELY);
    for (uint32_t at = 1; at < graph->vertices.count; at++)
        if (!strcmp(trace_name(recorded.trace, graph->vertices.items[at].name), "changed"))
            schedule.length_ns[at] = (int64_t)((double)schedule.length_ns[at] / speed_up);
    schedule_run(&schedule);

    int64_t worst_ns = 0;
    for (size_t i = 0;
         i < recorded.rows.count && recorded.rows.items[i]->event.category != CATEGORY_QUEUE_FULL; i++) {
        const struct event *before = &recorded.rows.items[i]->event, *after = &changed.rows.items[i]->event;
        uint32_t vertex = graph_find(graph, before->id);
        assert_true(vertex);
        worst_ns = MAX(worst_ns, llabs(schedule_end_ns(&schedule, vertex) - after->end_ns));
        worst_ns =
            MAX(worst_ns, llabs(schedule.start_ns[graph_first_vertex(graph, vertex)] - after->start_ns));
        *moved_ns = MAX(*moved_ns, llabs(before->end_ns - after->end_ns));
    }
    assert_int_equal(graph->unmodelled, 0);
    schedule_free(&schedule);
    graph_free(graph);
    scene_end(&recorded);
    scene_end(&changed);
    return worst_ns;
}

static void check_programs(struct simulation program, int seeds, int64_t tolerance_ns)
{
    static const double SPEED_UPS[] = {4, 0.3, 1.5};
    program.delayed_op = -1;
    for (int i = 0; i < seeds; i++, program.seed++) {
        int64_t moved_ns = 0, error_ns = worst_error_ns(program, SPEED_UPS[i % 3], &moved_ns);
        if (error_ns > tolerance_ns || moved_ns < 50 * US)
            fail_msg("seed %" PRIu64 ": the change moves events by %" PRId64 " ns, and the replay is %" PRId64
                     " ns off",
                     program.seed, moved_ns, error_ns);
    }
}

static void test_streams_events_the_legacy_stream_and_graphs(void **state)
{
    check_programs((struct simulation){.seed = 1}, 2 * SEEDS, 0);
}

static void test_threads_that_take_turns(void **state)
{
    check_programs((struct simulation){.seed = 101, .threads = THREADS_TAKE_TURNS}, SEEDS, 0);
}

static void test_threads_that_run_apart(void **state)
{
    check_programs((struct simulation){.seed = 201, .threads = THREADS_RUN_APART}, SEEDS, 0);
}

/* A wait shorter than PROMPT_START_NS is not told from latency, so it stays when its cause goes. */
static void test_shared_channels(void **state)
{
    check_programs((struct simulation){.seed = 301, .channels = 2}, SEEDS, PROMPT_START_NS);
}

static void test_a_launch_queue_that_fills(void **state)
{
    check_programs((struct simulation){.seed = 401, .bursts = true}, SEEDS / 2, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_streams_events_the_legacy_stream_and_graphs),
        cmocka_unit_test(test_threads_that_take_turns),
        cmocka_unit_test(test_threads_that_run_apart),
        cmocka_unit_test(test_shared_channels),
        cmocka_unit_test(test_a_launch_queue_that_fills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
