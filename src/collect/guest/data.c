#include "collect/guest/data.h"

#include "base/thread.h"
#include "base/vec.h"
#include "collect/guest/library.h"

#include <cuda.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    MAX_PARAMETERS = 512,
    MAX_USES_OF_A_LAUNCH = 256,
    QUERY_LIMIT_S = 10
};

struct allocation {
    uint64_t address, bytes;
    int64_t correlation;
};

/* The values in a row of `layouts`. */
enum {
    LAYOUT_NAME,
    LAYOUT_SIZES /* a pointer to each parameter's size in bytes, ending with 0 */
};

typedef CUresult parameter_query(void *function, size_t index, size_t *offset, size_t *bytes);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation *allocations; /* by address, none overlapping */
static size_t allocation_count, allocation_capacity;
static struct table layouts;
static parameter_query *queries[2]; /* a launch takes a CUkernel or a CUfunction, and does not say which */
static __typeof__(cuCtxSetCurrent) *set_context;
static atomic_bool driver_is_stuck;

void data_start(void)
{
    set_context = library_driver_function("cuCtxSetCurrent");
    queries[0] = library_driver_function("cuFuncGetParamInfo");
    queries[1] = library_driver_function("cuKernelGetParamInfo");
    if (!queries[0] || !queries[1])
        definitions_notice(NOTICE_OTHER, "Kernels' arguments were not read: --data needs a driver for "
                                         "CUDA 12.4 or later to describe them.");
}

/* The first allocation that ends after the address. */
static size_t place_of(uint64_t address)
{
    return FIRST_WHERE(i, allocation_count, allocations[i].address + allocations[i].bytes > address);
}

static void forget_range(uint64_t address, uint64_t bytes)
{
    size_t first = place_of(address), end = first;
    while (end < allocation_count && allocations[end].address < address + bytes)
        end++;
    if (end > first)
        memmove(&allocations[first], &allocations[end], (allocation_count - end) * sizeof *allocations);
    allocation_count -= end - first;
}

static void remember(struct allocation allocation)
{
    forget_range(allocation.address, allocation.bytes); /* a reset frees without saying what */
    if (allocation_count == allocation_capacity) {
        struct allocation *larger = realloc(allocations, (allocation_capacity * 2 + 64) * sizeof *larger);
        if (!larger)
            return;
        allocations = larger;
        allocation_capacity = allocation_capacity * 2 + 64;
    }
    size_t at = place_of(allocation.address);
    memmove(&allocations[at + 1], &allocations[at], (allocation_count++ - at) * sizeof *allocations);
    allocations[at] = allocation;
}

static bool write_use(struct guest_thread *thread, uint64_t address, int64_t bytes, int64_t writes)
{
    size_t at = place_of(address);
    if (at == allocation_count || allocations[at].address > address)
        return false;
    struct buffer_use use = {.process = UNKNOWN,
                             .allocation = allocations[at].correlation,
                             .correlation = thread->call.correlation,
                             .offset = (int64_t)(address - allocations[at].address),
                             .bytes = bytes,
                             .writes = writes};
    return thread_write(thread, &(struct spool_entry){.type = RECORD_BUFFER_USE, SPOOL_FIELDS(use)});
}

static bool frees(const struct call_kind *kind)
{
    return kind->class == API_FREE || kind->class == API_FREE_HOST || kind->class == API_FREE_ASYNC ||
           kind->special == SPECIAL_UNMAPS_MEMORY;
}

void data_end_call(struct guest_thread *thread)
{
    const struct open_call *call = &thread->call;
    const struct call_detail *given = &call->arguments.detail;
    int64_t destination = call->arguments.new_memory ? call->outcome.destination : given->destination;
    int64_t bytes = call->outcome.bytes != UNKNOWN ? call->outcome.bytes : given->bytes;
    if (destination == UNKNOWN && given->source == UNKNOWN)
        return;
    pthread_mutex_lock(&lock);
    if ((call->arguments.new_memory || call->kind->special == SPECIAL_MAPS_MEMORY) && bytes > 0) {
        remember((struct allocation){destination, bytes, call->correlation});
    } else if (frees(call->kind)) {
        forget_range(destination, bytes > 0 ? bytes : 1);
    } else if ((call->kind->class == API_COPY || call->kind->class == API_MEMSET) && call->recorded &&
               bytes) {
        write_use(thread, given->source, bytes, 0);
        write_use(thread, destination, bytes, 1);
    }
    pthread_mutex_unlock(&lock);
}

struct size_query {
    CUcontext context;
    void *function;
    size_t count;
    uint32_t sizes[MAX_PARAMETERS];
};

static void *ask_driver(void *argument)
{
    struct size_query *query = argument;
    size_t offset, bytes;
    threads_mute_current();
    if (set_context)
        set_context(query->context);
    for (size_t i = 0; i < 2 && !query->count && queries[i]; i++)
        while (query->count < MAX_PARAMETERS &&
               queries[i](query->function, query->count, &offset, &bytes) == CUDA_SUCCESS)
            query->sizes[query->count++] = bytes;
    return NULL;
}

/* A callback must not call the driver, so another thread does. Should that wait for a lock which this one
 * holds, the program goes on without the answer. */
static uint32_t *ask_sizes(CUcontext context, void *function)
{
    struct size_query *query = driver_is_stuck ? NULL : malloc(sizeof *query);
    if (!query)
        return NULL;
    *query = (struct size_query){.context = context, .function = function};
    pthread_t thread;
    struct timespec limit = {.tv_sec = time(NULL) + QUERY_LIMIT_S};
    if (thread_start_unsignalled(&thread, ask_driver, query) &&
        pthread_timedjoin_np(thread, NULL, &limit) != 0) {
        driver_is_stuck = true;
        definitions_notice(
            NOTICE_OTHER, "Some kernels' arguments were not read: the driver did not describe them in time.");
        return NULL; // NOLINT(clang-analyzer-unix.Malloc): the thread still has it
    }
    uint32_t *sizes = calloc(query->count + 1, sizeof *sizes);
    if (sizes)
        memcpy(sizes, query->sizes, query->count * sizeof *sizes);
    free(query);
    return sizes;
}

/* Leaves the lock for a moment on a kernel's first launch: the driver must not be called under it. */
static const uint32_t *sizes_of(CUcontext context, void *function, uint32_t name)
{
    int64_t *layout = table_find(&layouts, (uintptr_t)function);
    if (layout && layout[LAYOUT_NAME] == name)
        return (const uint32_t *)layout[LAYOUT_SIZES];
    pthread_mutex_unlock(&lock);
    uint32_t *sizes = ask_sizes(context, function);
    pthread_mutex_lock(&lock);
    if (!(layout = table_insert(&layouts, (uintptr_t)function))) {
        free(sizes);
        return NULL;
    }
    free((void *)layout[LAYOUT_SIZES]);
    layout[LAYOUT_NAME] = name;
    layout[LAYOUT_SIZES] = (intptr_t)sizes;
    return sizes; // NOLINT(clang-analyzer-unix.Malloc): the table keeps it
}

void data_forget_kernels(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < layouts.capacity; i++)
        layouts.rows[i].values[LAYOUT_NAME] = UNKNOWN;
    pthread_mutex_unlock(&lock);
}

/* Structs passed by value hold pointers too, so every word is looked at. */
static void scan_words(struct guest_thread *thread, const char *words, size_t bytes, int *uses)
{
    for (size_t at = 0; words && at + sizeof(uint64_t) <= bytes && *uses < MAX_USES_OF_A_LAUNCH;
         at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, words + at, sizeof word);
        *uses += write_use(thread, word, UNKNOWN, UNKNOWN);
    }
}

static void scan_packed(struct guest_thread *thread, void *const *options, int *uses)
{
    const void *words = NULL;
    const size_t *bytes = NULL;
    for (; *options != CU_LAUNCH_PARAM_END; options += 2)
        if (options[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            words = options[1];
        else if (options[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            bytes = options[1];
    scan_words(thread, words, bytes ? *bytes : 0, uses);
}

void data_read_kernel(struct guest_thread *thread, CUcontext context, const struct arguments *launch,
                      uint32_t name)
{
    int uses = 0;
    pthread_mutex_lock(&lock);
    if (launch->parameters) {
        const uint32_t *sizes = sizes_of(context, launch->function, name);
        for (size_t i = 0; sizes && sizes[i]; i++)
            scan_words(thread, launch->parameters[i], sizes[i], &uses);
    } else if (launch->packed_parameters) {
        scan_packed(thread, launch->packed_parameters, &uses);
    }
    pthread_mutex_unlock(&lock);
}
