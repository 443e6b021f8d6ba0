/* A stand-in for the little that the collector asks of libcuda. */
#include "standin.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Where the real one is unsupported, and may hang. */
static void refuse_in_callback(void)
{
    bool (*in_callback)(void) = dlsym(RTLD_DEFAULT, "standin_in_callback");
    if (in_callback && in_callback())
        abort();
}

static const void *last_function;
static const size_t *last_sizes;

void standin_set_parameters(const void *function, const size_t *sizes)
{
    last_function = function;
    last_sizes = sizes;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = 13000;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *bytes)
{
    refuse_in_callback();
    if (kernel != last_function)
        return CUDA_ERROR_INVALID_HANDLE;
    *offset = 0;
    *bytes = last_sizes[index];
    return *bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuInit(unsigned flags)
{
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    refuse_in_callback();
    return CUDA_ERROR_NOT_SUPPORTED;
}
