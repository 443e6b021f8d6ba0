#include "base/alloc.h"
#include "import/common/sorter.h"
#include "support/test.h"

#include <sys/stat.h>

struct item {
    int64_t first, second, serial;
};

static void check_sort(int64_t count, size_t memory_bytes)
{
    struct job job = {.name = "source", .scratch = test_path("scratch")};
    mkdir(job.scratch, 0700);
    struct sorter *sorter = sorter_create(&job, sizeof(struct item), memory_bytes);
    uint64_t random = 7;
    for (int64_t serial = 0; serial < count; serial++)
        sorter_add(sorter, &(struct item){test_random(&random, 50) - 25, test_random(&random, 3), serial});
    struct item last = {INT64_MIN, 0, 0};
    int64_t seen = 0, serials = 0;
    for (const struct item *item; (item = sorter_next(sorter)); last = *item, seen++) {
        assert_true(item->first != last.first     ? item->first > last.first
                    : item->second != last.second ? item->second > last.second
                                                  : item->serial > last.serial);
        serials += item->serial;
    }
    assert_int_equal(seen, count);
    assert_int_equal(serials, count * (count - 1) / 2);
    assert_null(sorter_next(sorter));
    assert_false(job.failed);
    sorter_free(sorter);
}

static void sorts_stably_in_memory_and_on_disk(void **state)
{
    static const int64_t COUNTS[] = {0, 1, 99, 100, 101, 200, 5000};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        check_sort(COUNTS[i], 4800);  /* runs of a hundred */
        check_sort(COUNTS[i], 96000); /* runs longer than their read buffers */
    }
}

static void a_folder_that_cannot_be_written_fails_the_job(void **state)
{
    struct job job = {.name = "source", .scratch = test_path("absent")};
    struct sorter *sorter = sorter_create(&job, sizeof(struct item), 100);
    for (int64_t serial = 0; serial < 10; serial++)
        sorter_add(sorter, &(struct item){0, 0, serial});
    assert_true(job.cannot_write);
    assert_contains(job.error.message, "absent");
    sorter_free(sorter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_stably_in_memory_and_on_disk),
        cmocka_unit_test(a_folder_that_cannot_be_written_fails_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
