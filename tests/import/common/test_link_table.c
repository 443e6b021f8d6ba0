#include "db/model.h"
#include "import/common/link_table.h"
#include "support/test.h"

#include <sys/stat.h>

static struct job scratch_job(void)
{
    struct job job = {.name = "source", .scratch = test_path("scratch")};
    mkdir(job.scratch, 0700);
    return job;
}

/* Every third key of two processes, added backwards. */
static void check_look_ups(int64_t count)
{
    struct job job = scratch_job();
    struct link_table *links = link_table_create(&job);
    for (int64_t i = count * 2; i--;)
        link_table_add(links, (int32_t)(1 + i % 2), i / 2 * 3, (struct call_links){.stream = i});
    uint64_t random = 7;
    for (int64_t i = 0; i < 6 * count + 20; i++) {
        int64_t key = i <= 3 * count ? i : test_random(&random, 3 * count + 4) - 2;
        int32_t process = i <= 3 * count ? 1 : (int32_t)test_random(&random, 4);
        const struct call_links *found = link_table_find(links, process, key);
        bool exists = (process == 1 || process == 2) && key >= 0 && key < 3 * count && key % 3 == 0;
        assert_int_equal(found ? found->stream : -1, exists ? key / 3 * 2 + process - 1 : -1);
    }
    assert_false(job.failed);
    link_table_free(links);
}

static void finds_exactly_what_was_added(void **state)
{
    static const int64_t COUNTS[] = {0, 1, 64, 65, 128, 10000};
    for (size_t i = 0; i < sizeof COUNTS / sizeof *COUNTS; i++)
        check_look_ups(COUNTS[i]);
}

static void records_of_one_call_combine(void **state)
{
    struct job job = scratch_job();
    struct link_table *links = link_table_create(&job);
    link_table_add(links, 1, 5, (struct call_links){1, 2, UNKNOWN, UNKNOWN, UNKNOWN});
    link_table_add(links, 1, 5, (struct call_links){UNKNOWN, 3, UNKNOWN, UNKNOWN, 9});
    struct call_links wanted = {1, 3, UNKNOWN, UNKNOWN, 9};
    assert_memory_equal(link_table_find(links, 1, 5), &wanted, sizeof wanted);
    link_table_free(links);
}

static void no_scratch_folder_fails_the_job(void **state)
{
    struct job job = {.name = "source", .scratch = test_path("absent")};
    struct link_table *links = link_table_create(&job);
    link_table_add(links, 1, 5, NO_LINKS);
    assert_null(link_table_find(links, 1, 5));
    assert_true(job.failed && job.cannot_write);
    link_table_free(links);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_exactly_what_was_added),
        cmocka_unit_test(records_of_one_call_combine),
        cmocka_unit_test(no_scratch_folder_fails_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
