/* Laying counters over an ordinary recording: by kernel, shape and order. */
#include "import/import.h"
#include "support/scene_counters.h"
#include "support/test.h"

#include <sys/stat.h>

/* A blocks of 0 ends a list; a value of 0 leaves the launch unmeasured. */
struct launch {
    const char *kernel;
    int64_t blocks;
    double value;
    int64_t kernel_ns;
};

static char *record(const struct launch *launches, int64_t first_correlation)
{
    struct scene scene;
    scene_begin(&scene, "cutline");
    scene_device(&scene, 0);
    int64_t metric = counters_add_metric(scene.writer, &(struct metric){.name = "ipc", .unit = ""});
    scene.correlation = first_correlation;
    for (int64_t kernel_ns = 44 * US; launches->blocks; launches++) {
        kernel_ns = launches->kernel_ns ? launches->kernel_ns : kernel_ns;
        struct event *kernel = &scene_grid(&scene, launches->kernel, launches->blocks)->event;
        kernel->end_ns = kernel->start_ns + kernel_ns;
        if (launches->value)
            scene_count(&scene, metric, launches->value);
    }
    return scene_keep(&scene);
}

static const char *lay(const struct launch *timed, const struct launch *counted, struct error *error)
{
    const char *output = test_path("both.db"), *scratch = test_path("scratch");
    char *path = record(timed, 0);
    assert_int_equal(mkdir(scratch, 0700), 0);
    bool laid = import_files(1, &path, (struct import_options){.counted = record(counted, 50)}, output,
                             scratch, NULL, error) == IMPORT_DONE;
    return laid ? output : NULL;
}

#define LAUNCHES(...) ((const struct launch[]){__VA_ARGS__, {0}})
static const char VALUES[] =
    "SELECT c.value FROM kernels k LEFT JOIN counters c USING (id) ORDER BY k.start_ns";

static void each_launch_gets_its_own(void **state)
{
    struct error error;
    const char *both =
        lay(LAUNCHES({"a", 1}, {"a", 2}, {"_Z1bIfEvv", 1}, {"a", 1}, {"_Z1bIdEvv", 1}, {"a", 1}),
            LAUNCHES({"_Z1bIdEvv", 1, 5}, {"a", 1, 0}, {"a", 1, 4}, {"a", 1, 6}, {"a", 2, 2},
                     {"_Z1bIfEvv", 1, 3}),
            &error);
    assert_string_equal(test_sql(both, VALUES), "NULL 2.0 3.0 4.0 5.0 6.0");
    assert_string_equal(test_sql(both, "SELECT text FROM warnings"), "");
    assert_contains(test_sql(both, "SELECT DISTINCT origin FROM counter_launches"), "run.db");
}

static void runs_that_differ_are_flagged(void **state)
{
    struct error error;
    const char *both = lay(LAUNCHES({"a", 1}, {"a", 1}, {"a", 1}, {"b", 1}),
                           LAUNCHES({"a", 1, 1}, {"a", 1, 2}, {"b", 9, 3}), &error);
    assert_string_equal(test_sql(both, VALUES), "1.0 2.0 NULL NULL");
    const char *warnings = test_sql(both, "SELECT text FROM warnings");
    assert_contains(warnings, "of 1 launch in");
    assert_contains(warnings, "left out");
    assert_contains(warnings, "of 2 launches in");
    assert_contains(warnings, "may lie on the wrong launch");
}

static void a_kernel_that_took_a_very_different_time_is_flagged(void **state)
{
    struct error error;
    const char *both = lay(
        LAUNCHES({"tiny", 1, 0, 900}, {"like", 1, 0, 60000}, {"more", 1, 0, 2000}, {"less", 1, 0, 90000}),
        LAUNCHES({"tiny", 1, 1, 2200}, {"like", 1, 2, 40000}, {"more", 1, 3, 51000}, {"less", 1, 4, 3500}),
        &error);
    assert_string_equal(test_sql(both, VALUES), "1.0 2.0 3.0 4.0");
    const char *warnings = test_sql(both, "SELECT text FROM warnings");
    assert_contains(warnings, "of 2 launches in");
    assert_contains(warnings, "may not describe this run");
}

static void another_program_or_no_counters_is_refused(void **state)
{
    struct error error;
    assert_null(lay(LAUNCHES({"a", 1}), LAUNCHES({"b", 1, 1}), &error));
    assert_contains(error.message, "record the same program");
    assert_null(lay(LAUNCHES({"a", 1}), LAUNCHES({"a", 1, 0}), &error));
    assert_contains(error.message, "holds no counters");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_launch_gets_its_own),
                                       cmocka_unit_test(runs_that_differ_are_flagged),
                                       cmocka_unit_test(a_kernel_that_took_a_very_different_time_is_flagged),
                                       cmocka_unit_test(another_program_or_no_counters_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
