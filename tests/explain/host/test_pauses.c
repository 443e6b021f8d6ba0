/* Time without work that is no gap between work: at the edge of a window, or before a kill. */
#include "db/windows.h"
#include "explain/findings/findings.h"
#include "sampled.h"

static struct scene scene;
static struct findings found;

static int end(void **state)
{
    (void)state;
    findings_free(&found);
    scene_end(&scene);
    return 0;
}

static void begin(void)
{
    scene_begin(&scene, "cutline");
    scene.thread = 100; /* the main one */
}

/* Twenty steps, which take 200 ms. */
static void work(int64_t from_ns)
{
    for (int64_t at_ns = from_ns; at_ns < from_ns + 200 * MS; at_ns += 10 * MS) {
        scene_kernel(&scene, "work", 7, at_ns, at_ns + 6 * US, at_ns + 9980 * US);
        scene_call(&scene, "cudaDeviceSynchronize", at_ns + 5 * US, at_ns + 9990 * US);
    }
    sampled(&scene, from_ns, from_ns + 200 * MS, HOST_CUDA, "step,/app/train.py,5", UNKNOWN);
}

static void stand_still(int64_t from_ns, int64_t to_ns)
{
    sampled(&scene, from_ns, to_ns, HOST_LOCK, "step,/app/train.py,9", UNKNOWN);
}

static void add_window(int64_t end_ns)
{
    writer_window(scene.writer, &(struct recorded_window){scene.process, 0, end_ns});
}

static const struct finding *standstill(int64_t end_ns, int64_t exit_status)
{
    writer_number(scene.writer, 0, PROPERTY_END_NS, end_ns);
    writer_number(scene.writer, 0, PROPERTY_EXIT_STATUS, exit_status);
    scene_open(&scene);
    assert_true(findings_of(scene.explainer, NULL, &found));
    vec_each (finding, &found.list)
        if (strcmp(finding->cause, "standstill") == 0)
            return finding;
    return NULL;
}

static void assert_leads(const struct finding *finding, int64_t lost_ns)
{
    assert_ptr_equal(finding, found.list.items);
    assert_string_equal(finding->site, "train.py:9 in step");
    assert_string_equal(finding->state, "lock");
    assert_in_range(finding->lost_ns, lost_ns - MS, lost_ns + MS);
}

static void a_window_that_ends_in_a_pause_leads_with_it(void **state)
{
    (void)state;
    begin();
    add_window(1000 * MS);
    work(0);
    stand_still(200 * MS, 1000 * MS);
    assert_leads(standstill(1000 * MS, UNKNOWN), 800 * MS);
}

static void a_pause_at_the_start_is_not_hidden_by_a_longer_way_out(void **state)
{
    (void)state;
    begin();
    add_window(2000 * MS);
    stand_still(0, 800 * MS);
    work(800 * MS);
    sampled(&scene, 1000 * MS, 2000 * MS, HOST_IO, "save,/app/train.py,20", UNKNOWN);
    assert_leads(standstill(2000 * MS, 0), 800 * MS);
}

static void an_earlier_window_of_start_up_is_no_pause(void **state)
{
    (void)state;
    begin();
    add_window(1000 * MS);
    stand_still(0, 1000 * MS);
    writer_window(scene.writer, &(struct recorded_window){scene.process, 5000 * MS, 5200 * MS});
    work(5000 * MS);
    assert_null(standstill(5200 * MS, UNKNOWN));
}

static void what_follows_the_work_is_a_pause_only_if_the_job_failed(void **state)
{
    for (int64_t status = 0; status <= 124; status += 124) {
        end(state);
        begin();
        work(0);
        stand_still(200 * MS, 1000 * MS);
        const struct finding *finding = standstill(1000 * MS, status);
        if (status)
            assert_leads(finding, 800 * MS);
        else
            assert_null(finding);
    }
}

static void a_job_is_stuck_where_it_was_last(void **state)
{
    (void)state;
    begin();
    work(0);
    sampled(&scene, 200 * MS, 2000 * MS, HOST_IO, "save,/app/train.py,20", UNKNOWN);
    stand_still(2000 * MS, 2940 * MS);
    sampled(&scene, 2940 * MS, 3000 * MS, HOST_RUNNING, "on_signal,/app/train.py,30", UNKNOWN);
    assert_leads(standstill(3000 * MS, 143), 2800 * MS);
}

static void a_process_with_no_work_is_listed_beside_one_that_works(void **state)
{
    (void)state;
    begin();
    add_window(200 * MS);
    work(0);
    scene_process(&scene, scene.thread = 200);
    add_window(200 * MS);
    stand_still(0, 200 * MS);
    const struct finding *finding = standstill(200 * MS, UNKNOWN);
    assert_non_null(finding);
    assert_contains(finding->text, "process 200 was waiting for a lock");
    assert_ptr_not_equal(finding, found.list.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_window_that_ends_in_a_pause_leads_with_it, end),
        cmocka_unit_test_teardown(a_pause_at_the_start_is_not_hidden_by_a_longer_way_out, end),
        cmocka_unit_test_teardown(an_earlier_window_of_start_up_is_no_pause, end),
        cmocka_unit_test_teardown(what_follows_the_work_is_a_pause_only_if_the_job_failed, end),
        cmocka_unit_test_teardown(a_job_is_stuck_where_it_was_last, end),
        cmocka_unit_test_teardown(a_process_with_no_work_is_listed_beside_one_that_works, end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
