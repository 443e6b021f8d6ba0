/* Runtime calls over the stand-in CUPTI, in a library named like CUDA's own. */
#include "collect/standin/fake_cuda.h"

#include <unistd.h>

void pretend_init(void)
{
    fake_init();
}

int pretend_call(int result)
{
    fake_simple_call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, result);
    return result;
}

/* Launches a kernel and waits for it. */
int pretend_wait(int duration_us)
{
    struct fake_call launch, wait;
    fake_enter(&launch, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, &(cudaLaunchKernel_v7000_params){0},
               "work");
    fake_exit(&launch);
    union standin_any_record record = {.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                                  .start = fake_now_ns(),
                                                  .contextId = 1,
                                                  .streamId = FAKE_DEFAULT_STREAM,
                                                  .correlationId = launch.data.correlationId,
                                                  .name = "work"}};
    fake_enter(&wait, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020, NULL, NULL);
    usleep(duration_us);
    record.kernel.end = fake_now_ns();
    standin_record(&record, false);
    fake_exit(&wait);
    return 0;
}
