/* Adds what replay needs to the stand-in for libcuda.
 *
 * From the synchronisation numbered STANDIN_FAULT on, the context has failed; at STANDIN_DIE the process is
 * killed. With STANDIN_STUCK no event ever completes, and with STANDIN_CROWDED over half the memory is in
 * use. */
#include <cuda.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

static bool has_come(const char *variable, int count)
{
    const char *value = getenv(variable);
    return value && count >= strtol(value, NULL, 10);
}

CUresult cuCtxSynchronize(void)
{
    static int count;
    if (has_come("STANDIN_DIE", ++count))
        raise(SIGKILL);
    return has_come("STANDIN_FAULT", count) ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR_UNKNOWN";
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetAttribute(int *pi, CUfunction_attribute attrib, CUkernel kernel, CUdevice dev)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    return CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    *total = 1000;
    *free = getenv("STANDIN_CROWDED") ? 499 : 500;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent)
{
    return getenv("STANDIN_STUCK") ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}
