/* Random stream programs with known causes, whole and damaged, their rows shuffled. */
#include "db/events.h"
#include "explain/captions/caption.h"
#include "explain/captions/hold_caption.h"
#include "explain/graph/concurrency.h"
#include "explain/graph/schedule.h"
#include "simulator.h"
#include "support/test.h"

#include <inttypes.h>

#define SEEDS 30

struct run {
    struct simulation simulation;
    struct scene scene;
};

static void begin(struct run *run, uint64_t seed, bool host_funcs, const char *source)
{
    run->simulation = (struct simulation){.seed = seed, .host_funcs = host_funcs};
    scene_begin(&run->scene, source);
    simulate(&run->simulation, &run->scene);
}

static bool op_at(struct run *run, int place, struct event *out)
{
    int64_t id = run->scene.rows.items[run->simulation.ops[place].row]->event.id;
    return id && events_get(run->scene.trace, id, out);
}

static int place_of(const struct run *run, const struct event *op)
{
    int place = 0;
    while (run->scene.rows.items[run->simulation.ops[place].row]->event.id != op->id)
        place++;
    return place;
}

static void check(const struct run *run, bool holds, int place, const char *what)
{
    if (!holds)
        fail_msg("seed %" PRIu64 ", operation %d: %s", run->simulation.seed, place, what);
}

static void test_edges_imply_exactly_the_guaranteed_order(void **state)
{
    int kinds_seen[EDGE_KIND_COUNT] = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        static struct run run;
        struct op_set implied[SIMULATED_OPS] = {0};
        struct needs needs = {0};
        struct event op;
        begin(&run, seed, true, "cutline");
        scene_open_shuffled(&run.scene, seed);
        for (int place = 0; place < run.simulation.op_count && op_at(&run, place, &op); place++) {
            needs_of(run.scene.explainer, &op, &needs);
            vec_each (edge, &needs.edges) {
                kinds_seen[edge->kind]++;
                if (edge->inferred || !event_is(&edge->from, CATEGORIES_OP))
                    continue;
                op_set_add(&implied[place], place_of(&run, &edge->from));
                op_set_join(&implied[place], &implied[place_of(&run, &edge->from)]);
            }
            check(&run, !memcmp(&implied[place], &run.simulation.ops[place].before, sizeof *implied), place,
                  "the edges imply another order");
        }
        needs_free(&needs);
        scene_end(&run.scene);
    }
    for (int kind = EDGE_LAUNCH; kind <= EDGE_HOST_FUNC; kind++)
        assert_true(kinds_seen[kind] > SEEDS);
}

static void check_holder(struct run *run, int place, const struct needs *needs)
{
    const struct simulated_op *truth = &run->simulation.ops[place];
    int64_t timed_ns = MAX(truth->launched_ns, truth->work_done_ns);
    if (needs->holder.kind == EDGE_HOST_FUNC) {
        check(run, truth->host_funcs_done_ns > timed_ns, place, "no host function came last");
        return;
    }
    check(run, truth->host_funcs_done_ns <= timed_ns + PROMPT_START_NS, place, "a host function came last");
    check(run, needs->holder.release_ns == timed_ns && needs->holder.from.id, place,
          "another cause came last");
    check(run, !needs->holder.inferred, place, "its holder is only inferred");
}

static bool leads_to(struct run *run, const struct edge *holder)
{
    edge_list edges = {0};
    bool found = false;
    needed_by(run->scene.explainer, &holder->from, &edges);
    vec_each (edge, &edges)
        found |= edge->to.id == holder->to.id;
    vec_free(&edges);
    return found;
}

static void test_the_last_cause_holds_and_leads_back(void **state)
{
    for (uint64_t seed = 101; seed <= 100 + SEEDS / 2; seed++) {
        static struct run run;
        struct event op;
        struct needs needs = {0};
        begin(&run, seed, true, "cutline");
        scene_open_shuffled(&run.scene, seed);
        for (int place = 0; place < run.simulation.op_count && op_at(&run, place, &op); place++) {
            needs_of(run.scene.explainer, &op, &needs);
            check_holder(&run, place, &needs);
            check(&run, leads_to(&run, &needs.holder), place, "its holder does not lead to it");
        }
        needs_free(&needs);
        scene_end(&run.scene);
    }
}

static int64_t end_with_delay_ns(const struct run *run, int place, int64_t delay_ns)
{
    static struct simulation simulation;
    struct scene scene;
    simulation = (struct simulation){.seed = run->simulation.seed, .delayed_op = place, .delay_ns = delay_ns};
    scene_begin(&scene, "cutline");
    simulate(&simulation, &scene);
    scene_end(&scene);
    return simulation.end_ns;
}

/* The simulator runs the program again with one operation late by its slack, and by a nanosecond more. */
static void test_slack_is_the_delay_that_costs_nothing(void **state)
{
    for (uint64_t seed = 201; seed <= 200 + SEEDS / 6; seed++) {
        static struct run run;
        struct event op;
        begin(&run, seed, false, "cutline");
        scene_open_shuffled(&run.scene, seed);
        struct graph *graph = graph_build(run.scene.explainer, 0, 0, run.simulation.end_ns, NULL);
        int64_t *slack_ns = schedule_slack_ns(graph);
        for (int place = (int)(seed % 9); place < run.simulation.op_count && op_at(&run, place, &op);
             place += 9)
            check(&run,
                  end_with_delay_ns(&run, place, slack_ns[graph_find(graph, op.id)] + 1) ==
                      run.simulation.end_ns + 1,
                  place, "its slack is wrong");
        free(slack_ns);
        graph_free(graph);
        scene_end(&run.scene);
    }
}

static void test_the_path_is_the_work_without_slack(void **state)
{
    for (uint64_t seed = 301; seed <= 300 + SEEDS / 2; seed++) {
        static struct run run;
        struct path path = {0};
        struct event op;
        begin(&run, seed, false, "cutline");
        scene_open_shuffled(&run.scene, seed);
        assert_true(path_of_trace(run.scene.explainer, NULL, &path));
        scene_check_path(&path);
        assert_int_equal(path.end_ns, run.simulation.end_ns);
        assert_int_equal(path.time_ns[SHARE_UNEXPLAINED], 0);
        struct graph *graph = graph_build(run.scene.explainer, 0, path.start_ns, path.end_ns, NULL);
        int64_t *slack_ns = schedule_slack_ns(graph);
        for (int place = 0; place < run.simulation.op_count && op_at(&run, place, &op); place++)
            check(&run, path_contains(&path, &op) == (slack_ns[graph_find(graph, op.id)] == 0), place,
                  "the path and its slack disagree");
        free(slack_ns);
        graph_free(graph);
        path_free(&path);
        scene_end(&run.scene);
    }
}

enum damage {
    CUT_START,
    CUT_END,
    DROPPED,
    SKEW_EARLY,
    SKEW_LATE,
    SKEW_UNNOTICED,
    SOME_UNTIMED,
    ALL_ZERO,
    ROUNDED,
    NO_ARGUMENTS,
    DAMAGE_COUNT
};

static void damage_row(struct scene_row *row, enum damage damage, int64_t middle_ns, bool by_chance)
{
    struct event *event = &row->event;
    bool is_op = event_is(event, CATEGORIES_OP);
    int64_t skew_ns = damage == SKEW_EARLY       ? -300 * US
                      : damage == SKEW_LATE      ? 5000 * MS
                      : damage == SKEW_UNNOTICED ? -30 * US
                                                 : 0;
    int64_t tick_ns = damage == ROUNDED ? 20 * US : damage == ALL_ZERO ? TIME_LIMIT_NS : 1;
    if ((damage == CUT_START && event->start_ns < middle_ns) ||
        (damage == CUT_END && event->end_ns > middle_ns) || (damage == DROPPED && by_chance))
        row->lost = true;
    event->start_ns = event->start_ns / tick_ns * tick_ns + is_op * skew_ns;
    event->end_ns = event->end_ns / tick_ns * tick_ns + is_op * skew_ns;
    if (damage == SOME_UNTIMED && is_op && by_chance) {
        event->untimed = true;
        event->start_ns = event->end_ns = 0;
    }
    if (damage == NO_ARGUMENTS) {
        row->call = NO_CALL_DETAIL;
        row->op = NO_OP_DETAIL;
    }
}

static void check_claims(struct run *run, int place, const struct event *op)
{
    struct needs needs = {0};
    struct caption caption = {0};
    needs_of(run->scene.explainer, op, &needs);
    vec_each (edge, &needs.edges)
        if (event_is(&edge->from, CATEGORIES_OP)) {
            check(run, order_precedes(&edge->from, op), place, "an edge runs backwards");
            check(run,
                  edge->inferred ||
                      op_set_has(&run->simulation.ops[place].before, place_of(run, &edge->from)),
                  place, "a guaranteed edge is false");
        }
    if (needs.holder.from.id && !needs.holder.inferred && needs.holder.kind != EDGE_HOST_FUNC)
        check(run, op->start_ns - needs.holder.release_ns <= LATE_START_NS, place,
              "a distant cause is blamed");
    if (place % 16 == 0)
        needed_by(run->scene.explainer, op, &needs.edges);
    hold_caption(run->scene.explainer, op, &caption);
    caption_free(&caption);
    needs_free(&needs);
}

static void check_totals(struct run *run)
{
    struct path path = {0};
    concurrency_list gpus = {0};
    assert_true(path_of_trace(run->scene.explainer, NULL, &path));
    scene_check_path(&path);
    assert_true(concurrency_of(run->scene.explainer, path.start_ns, path.end_ns, NULL, &gpus));
    vec_each (gpu, &gpus)
        assert_true(concurrency_achieved(gpu) >= 1 && concurrency_allowed(gpu) >= concurrency_achieved(gpu));
    vec_free(&gpus);
    path_free(&path);
}

/* However damaged, a trace replays to its own times. */
static void check_replay(struct run *run)
{
    struct graph *graph = graph_build(run->scene.explainer, 0, -TIME_LIMIT_NS, TIME_LIMIT_NS, NULL);
    struct schedule schedule = {0};
    for (enum outlook outlook = 0; outlook < OUTLOOK_COUNT; outlook++) {
        schedule_begin(&schedule, graph, outlook);
        schedule_run(&schedule);
        for (uint32_t at = 1; at < graph->vertices.count; at++)
            check(run, schedule.start_ns[at] == graph->vertices.items[at].start_ns, (int)at,
                  "a replay moves this vertex");
    }
    schedule_free(&schedule);
    graph_free(graph);
}

static void test_damage_gives_no_loop_and_no_false_guarantee(void **state)
{
    for (uint64_t seed = 1000; seed < 1000 + DAMAGE_COUNT * SEEDS / 6; seed++) {
        static struct run run;
        enum damage damage = seed % DAMAGE_COUNT;
        uint64_t random = seed;
        struct event op;
        begin(&run, seed, true, damage == NO_ARGUMENTS ? "kineto" : "cutline");
        vec_each (row, &run.scene.rows)
            damage_row(*row, damage, run.simulation.end_ns / 2, test_random(&random, 5) == 0);
        if (damage == DROPPED || damage == SKEW_EARLY || damage == SKEW_LATE)
            scene_notice(&run.scene, damage == DROPPED ? NOTICE_DROPPED : NOTICE_CLOCK_SKEW);
        scene_open_shuffled(&run.scene, seed);
        for (int place = 0; place < run.simulation.op_count; place++)
            if (op_at(&run, place, &op))
                check_claims(&run, place, &op);
        check_totals(&run);
        check_replay(&run);
        scene_end(&run.scene);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_edges_imply_exactly_the_guaranteed_order),
        cmocka_unit_test(test_the_last_cause_holds_and_leads_back),
        cmocka_unit_test(test_slack_is_the_delay_that_costs_nothing),
        cmocka_unit_test(test_the_path_is_the_work_without_slack),
        cmocka_unit_test(test_damage_gives_no_loop_and_no_false_guarantee),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
