/* Findings for gaps in which the host was sampled, and their replays. */
#include "explain/findings/savings.h"
#include "sampled.h"

static struct scene scene;
static struct findings found;

enum {
    STEPS = 8
};

struct stall_row {
    int64_t length_ns;
    enum host_state state;
    const char *stack;
};

static int end(void **state)
{
    (void)state;
    findings_free(&found);
    scene_end(&scene);
    return 0;
}

/* Each step has these stalls, and then launches a kernel of 2 ms and waits for it. */
static const struct finding *run(const struct stall_row *stalls)
{
    end(NULL);
    scene_begin(&scene, "cutline");
    for (int64_t at_ns = 0, step = 0; step < STEPS; step++) {
        for (const struct stall_row *stall = stalls; stall->length_ns; at_ns += stall++->length_ns)
            sampled(&scene, at_ns, at_ns + stall->length_ns, stall->state, stall->stack,
                    stall->state == HOST_GIL ? 2 : UNKNOWN);
        scene_kernel(&scene, "work", 7, at_ns, at_ns + 6 * US, at_ns + 2 * MS);
        scene_call(&scene, "cudaDeviceSynchronize", at_ns + 5 * US, at_ns + 2 * MS + 5 * US);
        at_ns += 2 * MS + 10 * US;
    }
    scene.thread = 2;
    sampled(&scene, 0, 1000 * MS, HOST_RUNNING, "log,/app/train.py,9", 2);
    scene_open(&scene);
    assert_true(findings_of(scene.explainer, NULL, &found));
    return found.list.items;
}

static void assert_near(int64_t time_ns, int64_t wanted_ns)
{
    assert_in_range(time_ns, wanted_ns - wanted_ns / 50, wanted_ns + wanted_ns / 50);
}

static void assert_stall(const struct finding *finding, const char *state, const char *site,
                         const char *target, int64_t saved_ns)
{
    assert_string_equal(finding->cause, "idle_gap");
    assert_string_equal(finding->state, state);
    assert_string_equal(finding->site, site);
    assert_int_equal(finding->whatif.count, 2);
    assert_string_equal(finding->whatif.items[1], target);
    assert_near(finding->saved_ns, saved_ns);
}

static void each_stall_has_its_line_state_remedy_and_own_saving(void **state)
{
    (void)state;
    const struct finding *first =
        run((struct stall_row[]){{80 * MS, HOST_SLEEPING, LOADER_WAIT "step,/app/train.py,33"},
                                 {40 * MS, HOST_RUNNING, "tokenize,/app/text.py,7 step,/app/train.py,34"},
                                 {30 * MS, HOST_RUNNING, "tokenize,/app/text.py,8 step,/app/train.py,34"},
                                 {60 * MS, HOST_GC, "tokenize,/app/text.py,8 step,/app/train.py,34"},
                                 {50 * MS, HOST_IO, "step,/app/train.py,35"},
                                 {40 * MS, HOST_GIL, "step,/app/train.py,35"},
                                 {30 * MS, HOST_RUNNABLE, "step,/app/train.py,36"},
                                 {20 * MS, HOST_LOCK, "step,/app/train.py,36"},
                                 {10 * MS, HOST_SLEEPING, "step,/app/train.py,37"},
                                 {0}});
    assert_stall(&first[0], "sleeping", "train.py:33 in step", "DataLoader", 80 * MS);
    assert_contains(first[0].remedy, "num_workers");
    assert_contains(first[0].text, "This rests on 560 samples.");
    assert_stall(&first[1], "running", "text.py:7 in tokenize", "tokenize", 70 * MS);
    assert_contains(first[1].text, "text.py:8 (30.0 ms)");
    assert_stall(&first[2], "gc", "text.py:8 in tokenize", "state:gc", 60 * MS);
    assert_contains(first[2].remedy, "gc.freeze()");
    assert_stall(&first[3], "io", "train.py:35 in step", "train.py:35", 50 * MS);
    assert_stall(&first[4], "gil", "train.py:35 in step", "state:gil", 40 * MS);
    assert_contains(first[4].text, "thread 2 held it, in log at train.py:9");
    assert_stall(&first[5], "runnable", "train.py:36 in step", "state:runnable", 30 * MS);
    assert_stall(&first[6], "lock", "train.py:36 in step", "train.py:36", 20 * MS);
    assert_stall(&first[7], "sleeping", "train.py:37 in step", "train.py:37", 10 * MS);
}

static void a_function_that_also_waits_is_replayed_by_its_lines(void **state)
{
    (void)state;
    const struct finding *first = run((struct stall_row[]){{20 * MS, HOST_RUNNING, "step,/app/train.py,5"},
                                                           {10 * MS, HOST_SLEEPING, "step,/app/train.py,6"},
                                                           {0}});
    assert_stall(first, "running", "train.py:5 in step", "train.py:5", 20 * MS);
}

static void a_loader_with_no_workers_is_told_to_get_some(void **state)
{
    (void)state;
    const struct finding *first = run((struct stall_row[]){
        {20 * MS, HOST_RUNNING,
         "__getitem__,/app/data.py,4 fetch," TORCH "utils/data/_utils/fetch.py,52 step,/app/train.py,5"},
        {0}});
    assert_stall(first, "running", "data.py:4 in __getitem__", "DataLoader", 20 * MS);
    assert_contains(first->remedy, "It has no workers");
}

static void a_small_stall_does_not_claim_the_saving_of_a_large_one_on_its_line(void **state)
{
    (void)state;
    const struct finding *first =
        run((struct stall_row[]){{80 * MS, HOST_SLEEPING, LOADER_WAIT "step,/app/train.py,33"},
                                 {2 * MS, HOST_RUNNING, "next,/lib/python3.12/x.py,1 step,/app/train.py,33"},
                                 {0}});
    assert_stall(first, "sleeping", "train.py:33 in step", "DataLoader", 80 * MS);
    assert_string_equal(first[1].state, "running");
    assert_int_equal(first[1].saved_ns, UNKNOWN);
    assert_near(first[1].step_lost_ns, 2 * MS);
}

static void a_state_without_a_stack_is_still_a_finding(void **state)
{
    (void)state;
    const struct finding *first = run((struct stall_row[]){{20 * MS, HOST_IO, ""}, {0}});
    assert_string_equal(first->state, "io");
    assert_null(first->site);
    assert_string_equal(first->whatif.items[1], "state:io");
    assert_near(first->saved_ns, 20 * MS);
}

static int64_t saved_by(const char *change)
{
    loop_list loops = {0};
    string_list options = {0};
    struct error error;
    assert_true(steps_find(scene.trace, &(struct steps_request){0}, NULL, &loops));
    struct replay *replay =
        replay_open(scene.explainer, &(struct replay_scope){&loops, UNKNOWN, UNKNOWN, 1000}, NULL, &error);
    strings_split(&options, change, " ");
    int64_t saved_ns = saving_of(replay, &options, NULL, NULL).ns;
    strings_free(&options);
    replay_close(replay);
    steps_free(&loops);
    return saved_ns;
}

static void a_sampled_function_speeds_up_with_what_it_calls(void **state)
{
    (void)state;
    run((struct stall_row[]){
        {20 * MS, HOST_RUNNING, "split,/app/text.py,2 Text.parse,/app/text.py,7 step,/app/train.py,5"},
        {10 * MS, HOST_RUNNING, "Text.parse,/app/text.py,8 step,/app/train.py,5"},
        {8 * MS, HOST_RUNNING, "step,/app/train.py,6"},
        {0}});
    assert_near(saved_by("--faster parse=2"), 15 * MS);
    assert_near(saved_by("--faster Text.parse=3"), 20 * MS);
    assert_near(saved_by("--faster split=4"), 15 * MS);
    assert_near(saved_by("--faster train.py:6=2"), 4 * MS);
    assert_int_equal(saved_by("--faster log=2"), UNKNOWN); /* its thread feeds no GPU */
}

static void a_function_goes_with_what_it_calls(void **state)
{
    (void)state;
    run((struct stall_row[]){{20 * MS, HOST_RUNNING, "split,/app/text.py,2 load,/app/data.py,7"},
                             {10 * MS, HOST_RUNNING, "load,/app/data.py,8"},
                             {0}});
    assert_near(saved_by("--no-gap load"), 30 * MS);
}

static void a_line_that_computes_and_calls_a_library_is_one_stall(void **state)
{
    (void)state;
    const struct finding *first = run((struct stall_row[]){
        {20 * MS, HOST_RUNNING, "step,/app/train.py,5"},
        {15 * MS, HOST_RUNNING, "update,/lib/python3.12/collections/__init__.py,1 step,/app/train.py,5"},
        {0}});
    assert_stall(first, "running", "train.py:5 in step", "train.py:5", 35 * MS);
}

/* One sample in about three steps falls into the sleep, and the others into the wait for the GPU. */
static void a_stall_shorter_than_the_time_between_samples_is_found_whole(void **state)
{
    (void)state;
    scene_begin(&scene, "cutline");
    for (int64_t at_ns = 0, step = 0; step < 30; step++, at_ns += 20 * MS) {
        scene_kernel(&scene, "work", 7, at_ns + 5 * MS, at_ns + 5 * MS + 6 * US, at_ns + 20 * MS - 5 * US);
        scene_call(&scene, "cudaDeviceSynchronize", at_ns + 5 * MS + 5 * US, at_ns + 20 * MS);
        int64_t asleep_ns = step % 3 == 1 ? 10 * MS : 0;
        if (asleep_ns)
            sampled(&scene, at_ns, at_ns + asleep_ns, HOST_SLEEPING, "step,/app/train.py,5", UNKNOWN);
        sampled(&scene, at_ns + asleep_ns, at_ns + 20 * MS, HOST_CUDA, "step,/app/train.py,7", UNKNOWN);
    }
    scene_open(&scene);
    assert_near(saved_by("--no-gap train.py:5"), 5 * MS);
}

/* Two stalls of 2 ms follow each other, and the one sample in them falls into each by turns. */
static void stalls_that_share_a_sample_each_save_their_own_part(void **state)
{
    (void)state;
    scene_begin(&scene, "cutline");
    for (int64_t at_ns = 0, step = 0; step < 100; step++, at_ns += 5 * MS) {
        bool sleeps = step % 9 % 2 == 0;
        sampled(&scene, at_ns, at_ns + 4 * MS, sleeps ? HOST_SLEEPING : HOST_RUNNING,
                sleeps ? "step,/app/train.py,6" : "load,/app/train.py,2", UNKNOWN);
        scene_kernel(&scene, "work", 7, at_ns + 4 * MS, at_ns + 4 * MS + 6 * US, at_ns + 5 * MS - 5 * US);
        scene_call(&scene, "cudaDeviceSynchronize", at_ns + 4 * MS + 5 * US, at_ns + 5 * MS);
    }
    scene_open(&scene);
    assert_near(saved_by("--no-gap train.py:6"), 4 * MS * 5 / 9);
    assert_near(saved_by("--faster load=2"), 2 * MS * 4 / 9);
}

/* The main thread makes no call. It hands over after 40 ms of `load`, or else is in that state throughout. */
static const struct finding *run_pool(bool main_feeds, enum host_state otherwise)
{
    end(NULL);
    scene_begin(&scene, "cutline");
    for (int64_t at_ns = 0, step = 0; step < STEPS; step++, at_ns += 45 * MS) {
        scene.thread = 2;
        sampled(&scene, at_ns, at_ns + 40 * MS, HOST_LOCK,
                "_worker,/lib/python3.12/concurrent/futures/thread.py,1", UNKNOWN);
        scene_kernel(&scene, "work", 7, at_ns + 40 * MS, at_ns + 40 * MS + 6 * US, at_ns + 45 * MS - 5 * US);
        scene_call(&scene, "cudaDeviceSynchronize", at_ns + 40 * MS + 5 * US, at_ns + 45 * MS);
        scene.thread = 100; /* the pid */
        if (main_feeds)
            sampled(&scene, at_ns, at_ns + 40 * MS, HOST_RUNNING, "load,/app/train.py,2", UNKNOWN);
        if (main_feeds)
            sampled(&scene, at_ns + 40 * MS, at_ns + 45 * MS, HOST_LOCK, "step,/app/train.py,7", UNKNOWN);
    }
    if (!main_feeds)
        sampled(&scene, 0, 1000 * MS, otherwise, "watch,/app/train.py,9", UNKNOWN);
    scene_open(&scene);
    assert_true(findings_of(scene.explainer, NULL, &found));
    return found.list.items;
}

static void a_pool_that_launches_is_replayed_by_the_thread_that_it_waits_for(void **state)
{
    (void)state;
    assert_stall(run_pool(true, HOST_UNSTATED), "running", "train.py:2 in load", "load", 40 * MS);
    assert_near(saved_by("--faster load=2"), 20 * MS);
    assert_string_equal(run_pool(false, HOST_RUNNING)->state, "lock");
    assert_int_equal(saved_by("--faster watch=2"), UNKNOWN);
    assert_string_equal(run_pool(false, HOST_SLEEPING)->state, "lock");
    assert_int_equal(saved_by("--no-gap watch"), UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_pool_that_launches_is_replayed_by_the_thread_that_it_waits_for, end),
        cmocka_unit_test_teardown(stalls_that_share_a_sample_each_save_their_own_part, end),
        cmocka_unit_test_teardown(each_stall_has_its_line_state_remedy_and_own_saving, end),
        cmocka_unit_test_teardown(a_function_that_also_waits_is_replayed_by_its_lines, end),
        cmocka_unit_test_teardown(a_small_stall_does_not_claim_the_saving_of_a_large_one_on_its_line, end),
        cmocka_unit_test_teardown(a_state_without_a_stack_is_still_a_finding, end),
        cmocka_unit_test_teardown(a_loader_with_no_workers_is_told_to_get_some, end),
        cmocka_unit_test_teardown(a_function_goes_with_what_it_calls, end),
        cmocka_unit_test_teardown(a_line_that_computes_and_calls_a_library_is_one_stall, end),
        cmocka_unit_test_teardown(a_stall_shorter_than_the_time_between_samples_is_found_whole, end),
        cmocka_unit_test_teardown(a_sampled_function_speeds_up_with_what_it_calls, end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
