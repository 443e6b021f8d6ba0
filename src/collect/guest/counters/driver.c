#include "collect/guest/counters/driver.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

enum {
    MAX_FOLLOWED = 64, /* streams */
    PATIENCE_NS = 1000000000,
    POLL_INTERVAL_US = 200
};

static struct {
    CUresult (*synchronize)(void);
    __typeof__(cuGetErrorName) *error_name;
    __typeof__(cuFuncGetAttribute) *function_attribute;
    __typeof__(cuKernelGetAttribute) *kernel_attribute;
    __typeof__(cuDeviceGetAttribute) *device_attribute;
    CUresult (*memory)(size_t *free_bytes, size_t *total_bytes);
    __typeof__(cuEventCreate) *create_event;
    __typeof__(cuEventRecord) *record_event;
    __typeof__(cuEventQuery) *query_event;
} driver;

/* An event after the last followed kernel of a stream. */
static struct followed {
    CUcontext context;
    CUstream stream;
    CUevent event;
    int64_t give_up_ns; /* 0 once it has ended */
} followed[MAX_FOLLOWED];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define LOAD(member, symbol) ((driver.member = (__typeof__(driver.member))dlsym(library, symbol)) != NULL)

bool driver_load(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    return library && LOAD(synchronize, "cuCtxSynchronize") && LOAD(error_name, "cuGetErrorName") &&
           LOAD(function_attribute, "cuFuncGetAttribute") && LOAD(kernel_attribute, "cuKernelGetAttribute") &&
           LOAD(device_attribute, "cuDeviceGetAttribute") && LOAD(memory, "cuMemGetInfo_v2") &&
           LOAD(create_event, "cuEventCreate") && LOAD(record_event, "cuEventRecord") &&
           LOAD(query_event, "cuEventQuery");
}

CUresult driver_synchronize(void)
{
    return driver.synchronize();
}

bool driver_memory_is_half_full(void)
{
    size_t free_bytes, total_bytes;
    return driver.memory(&free_bytes, &total_bytes) == CUDA_SUCCESS && free_bytes < total_bytes / 2;
}

const char *driver_result_name(CUresult result)
{
    const char *name = NULL;
    return driver.error_name(result, &name) == CUDA_SUCCESS && name ? name : "an unknown error";
}

/* A launch takes a CUkernel or a CUfunction, and does not say which. */
static int64_t attribute_of(void *function, uint32_t device, CUfunction_attribute attribute)
{
    int value;
    bool known =
        function && (driver.kernel_attribute(&value, attribute, function, (CUdevice)device) == CUDA_SUCCESS ||
                     driver.function_attribute(&value, attribute, function) == CUDA_SUCCESS);
    return known ? value : UNKNOWN;
}

static int64_t limit_of(uint32_t device, CUdevice_attribute attribute)
{
    int value;
    return driver.device_attribute(&value, attribute, (CUdevice)device) == CUDA_SUCCESS ? value : 0;
}

/* A replay leaves no record of it. The driver rounds the kernel's wish up to a size that the SM has, and to
 * one that holds a block. A kernel with no shared memory gets 32 KiB or more, whatever CUDA's calculator
 * says. */
static int64_t carveout_bytes(void *function, uint32_t device, const struct op_detail *detail)
{
    static const int64_t SIZES_KIB[] = {8, 16, 32, 64, 100, 132, 164, 196};
    int64_t percent = attribute_of(function, device, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
    int64_t most_bytes = limit_of(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    if (percent < 0 || !most_bytes)
        return UNKNOWN;
    int64_t own_bytes = MAX(detail->static_shared_bytes, 0) + MAX(detail->dynamic_shared_bytes, 0);
    int64_t block_bytes = own_bytes + limit_of(device, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
    bool is_turing = limit_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) == 7;
    int64_t least_bytes = is_turing || !own_bytes ? 32 << 10 : 0;
    int64_t wanted_bytes = MAX(MAX(most_bytes * percent / 100, block_bytes), least_bytes);
    for (size_t i = 0; i < COUNT_OF(SIZES_KIB); i++)
        if (SIZES_KIB[i] << 10 >= wanted_bytes)
            return MIN(SIZES_KIB[i] << 10, most_bytes);
    return most_bytes;
}

void driver_describe_kernel(void *function, uint32_t device, struct op_detail *detail)
{
    detail->registers = attribute_of(function, device, CU_FUNC_ATTRIBUTE_NUM_REGS);
    detail->static_shared_bytes = attribute_of(function, device, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    detail->local_bytes = attribute_of(function, device, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    detail->carveout_bytes = carveout_bytes(function, device, detail);
}

static struct followed *place_for(CUcontext context, CUstream stream)
{
    struct followed *spare = NULL;
    for (struct followed *each = followed; each < followed + MAX_FOLLOWED; each++) {
        if (each->context == context && each->stream == stream)
            return each;
        if (!spare && (!each->context || (each->context == context && !each->give_up_ns)))
            spare = each;
    }
    return spare;
}

void driver_follow(CUcontext context, CUstream stream)
{
    pthread_mutex_lock(&lock);
    struct followed *place = place_for(context, stream);
    if (place &&
        (place->context || driver.create_event(&place->event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS)) {
        place->context = context;
        place->stream = stream;
        if (driver.record_event(place->event, stream) == CUDA_SUCCESS)
            place->give_up_ns = host->now_ns() + PATIENCE_NS;
    }
    pthread_mutex_unlock(&lock);
}

bool driver_await_followed(CUcontext context)
{
    bool ended = true;
    pthread_mutex_lock(&lock);
    for (struct followed *each = followed; ended && each < followed + MAX_FOLLOWED; each++) {
        if (each->context != context || !each->give_up_ns)
            continue;
        while (!(ended = driver.query_event(each->event) != CUDA_ERROR_NOT_READY) &&
               host->now_ns() < each->give_up_ns)
            usleep(POLL_INTERVAL_US);
        if (ended)
            each->give_up_ns = 0;
    }
    pthread_mutex_unlock(&lock);
    return ended;
}

void driver_forget_followed(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (struct followed *each = followed; each < followed + MAX_FOLLOWED; each++)
        if (each->context == context)
            *each = (struct followed){0};
    pthread_mutex_unlock(&lock);
}
