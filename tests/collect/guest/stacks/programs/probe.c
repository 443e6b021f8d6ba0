/* The guest side of stack capture as a library of its own, for programs and interpreters to call with no
 * CUDA. */
#include "collect/guest/stacks/capture.h"

#include <time.h>

struct copy {
    char *bytes;
    size_t size;
};

__attribute__((constructor)) static void start(void)
{
    stack_capture_start();
}

/* Refusing the record makes the capturer send it again the next time. */
static bool copy_record(void *context, uint64_t key, const void *record, size_t size)
{
    struct copy *copy = context;
    memcpy(copy->bytes, record, size);
    copy->size = size;
    return false;
}

static bool count_record(void *context, uint64_t key, const void *record, size_t size)
{
    ++*(int *)context;
    return true;
}

size_t probe_record(char bytes[ENTRY_LIST_MAX_BYTES])
{
    struct copy copy = {bytes, 0};
    stack_capture(copy_record, &copy);
    return copy.size;
}

/* Captures `times` times, and returns how many records were sent. */
int probe_repeat(long times)
{
    int sent = 0;
    for (long i = 0; i < times; i++)
        stack_capture(count_record, &sent);
    return sent;
}

/* The thread's processor time for `times` captures. */
int64_t probe_time_ns(long times)
{
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    probe_repeat(times);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return (end.tv_sec - start.tv_sec) * INT64_C(1000000000) + end.tv_nsec - start.tv_nsec;
}
