#include "collect/guest/signatures.h"

#include <cupti.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

/* A row lists pairs of a role and the member of the call's struct that plays it. */
// clang-format off
#define PAIRS_1(type, role, member) {ROLE_##role, offsetof(type, member), sizeof(((type *)0)->member)}
#define PAIRS_2(type, role, member, ...) PAIRS_1(type, role, member), PAIRS_1(type, __VA_ARGS__)
#define PAIRS_3(type, role, member, ...) PAIRS_1(type, role, member), PAIRS_2(type, __VA_ARGS__)
#define PAIRS_4(type, role, member, ...) PAIRS_1(type, role, member), PAIRS_3(type, __VA_ARGS__)
#define PAIRS_5(type, role, member, ...) PAIRS_1(type, role, member), PAIRS_4(type, __VA_ARGS__)
#define PAIRS_6(type, role, member, ...) PAIRS_1(type, role, member), PAIRS_5(type, __VA_ARGS__)
#define PAIRS_7(type, role, member, ...) PAIRS_1(type, role, member), PAIRS_6(type, __VA_ARGS__)
#define PICK(a1, b1, a2, b2, a3, b3, a4, b4, a5, b5, a6, b6, a7, b7, chosen, ...) chosen
#define PAIRS(type, ...) \
    PICK(__VA_ARGS__, PAIRS_7, , PAIRS_6, , PAIRS_5, , PAIRS_4, , PAIRS_3, , PAIRS_2, , PAIRS_1, )(type, __VA_ARGS__)

/* RUNTIME serves every version of a call. LIKE is for a call whose own struct is missing from some
 * toolkits' headers, and which takes the same arguments as another. */
#define RUNTIME(name, version, ...) {#name, {PAIRS(name##version##_params, __VA_ARGS__)}}
#define DRIVER(name, ...) {#name, {PAIRS(name##_params, __VA_ARGS__)}}
#define LIKE(name, other, ...) {name, {PAIRS(other##_params, __VA_ARGS__)}}
#define DRIVER_AND_V2(name, ...) LIKE(#name, name##_v2, __VA_ARGS__), DRIVER(name##_v2, __VA_ARGS__)
/* A copy or memset, and its twin that takes a stream too. */
#define RUNTIME_AND_ASYNC(name, version, ...) \
    RUNTIME(name, version, __VA_ARGS__), RUNTIME(name##Async, version, __VA_ARGS__, STREAM, stream)
#define DRIVER_AND_ASYNC(name, twin, ...) DRIVER(name, __VA_ARGS__), DRIVER(twin, __VA_ARGS__, STREAM, hStream)
// clang-format on

/* The leading arguments of calls that are later than the oldest headers, so that any build knows them. The
 * tests compare these with the newest headers. */
typedef struct {
    void *context, *event;
} context_event_params;

typedef struct {
    void *stream, *context;
    unsigned flags;
} context_stream_params;

typedef struct {
    void *destination, *source;
    size_t size;
    void *attributes, *stream;
} attributed_copy_params;

typedef struct {
    void *operation;
    unsigned long long flags;
    void *stream;
} attributed_copy_3d_params;

typedef struct {
    void *operations;
    size_t count;
    unsigned flags;
    void *failed_index, *stream;
} decompress_params;

typedef struct {
    void *addresses, *sizes;
    size_t count;
    unsigned long long flags;
    void *stream;
} discard_params;

typedef struct {
    void *node, *graph, *dependencies;
    size_t count;
    void *parameters;
} add_node_params;

typedef struct {
    void *node, *graph, *dependencies, *edges;
    size_t count;
    void *parameters;
} add_node_with_edges_params;

/* For a call that the runtime and the driver name alike. */
#define BOTH(name, ...) LIKE("cuda" name, __VA_ARGS__), LIKE("cu" name, __VA_ARGS__)

static const struct signature SIGNATURES[] = {
    /* Launches. */
    RUNTIME(cudaLaunchKernel, _v7000, GRID, gridDim, BLOCK, blockDim, SHARED, sharedMem, STREAM, stream),
    RUNTIME(cudaLaunchCooperativeKernel, _v9000, GRID, gridDim, BLOCK, blockDim, SHARED, sharedMem, STREAM,
            stream),
    RUNTIME(cudaLaunchKernelExC, _v11060, RUNTIME_LAUNCH, config),
    DRIVER(cuLaunchKernel, GRID, gridDimX, BLOCK, blockDimX, SHARED, sharedMemBytes, STREAM, hStream,
           FUNCTION, f, PARAMETERS, kernelParams, PACKED_PARAMETERS, extra),
    DRIVER(cuLaunchCooperativeKernel, GRID, gridDimX, BLOCK, blockDimX, SHARED, sharedMemBytes, STREAM,
           hStream, FUNCTION, f, PARAMETERS, kernelParams),
    DRIVER(cuLaunchKernelEx, DRIVER_LAUNCH, config, FUNCTION, f, PARAMETERS, kernelParams, PACKED_PARAMETERS,
           extra),
    DRIVER(cuLaunchGridAsync, STREAM, hStream),
    RUNTIME(cudaLaunchHostFunc, _v10000, STREAM, stream),
    RUNTIME(cudaStreamAddCallback, _v5000, STREAM, stream),
    DRIVER(cuLaunchHostFunc, STREAM, hStream),
    DRIVER(cuStreamAddCallback, STREAM, hStream),
    BOTH("LaunchHostFunc_v2", cuLaunchHostFunc, STREAM, hStream),
    /* Copies. */
    BOTH("MemcpyWithAttributesAsync", attributed_copy, DESTINATION, destination, SOURCE, source, SIZE, size,
         STREAM, stream),
    BOTH("Memcpy3DWithAttributesAsync", attributed_copy_3d, COPY_OPERATION, operation, STREAM, stream),
    RUNTIME_AND_ASYNC(cudaMemcpy, _v3020, DESTINATION, dst, SOURCE, src, SIZE, count, COPY_KIND, kind),
    RUNTIME_AND_ASYNC(cudaMemcpyPeer, _v4000, DESTINATION, dst, SOURCE, src, SIZE, count),
    RUNTIME_AND_ASYNC(cudaMemcpy2D, _v3020, DESTINATION, dst, SOURCE, src, SIZE, width, SIZE, height,
                      COPY_KIND, kind),
    RUNTIME_AND_ASYNC(cudaMemcpy2DToArray, _v3020, SOURCE, src, SIZE, width, SIZE, height, COPY_KIND, kind),
    RUNTIME_AND_ASYNC(cudaMemcpy2DFromArray, _v3020, DESTINATION, dst, SIZE, width, SIZE, height, COPY_KIND,
                      kind),
    RUNTIME(cudaMemcpy2DArrayToArray, _v3020, SIZE, width, SIZE, height, COPY_KIND, kind),
    RUNTIME_AND_ASYNC(cudaMemcpyToArray, _v3020, SOURCE, src, SIZE, count, COPY_KIND, kind),
    RUNTIME_AND_ASYNC(cudaMemcpyFromArray, _v3020, DESTINATION, dst, SIZE, count, COPY_KIND, kind),
    RUNTIME(cudaMemcpyArrayToArray, _v3020, SIZE, count, COPY_KIND, kind),
    RUNTIME_AND_ASYNC(cudaMemcpyToSymbol, _v3020, SOURCE, src, SIZE, count, COPY_KIND, kind),
    RUNTIME_AND_ASYNC(cudaMemcpyFromSymbol, _v3020, DESTINATION, dst, SIZE, count, COPY_KIND, kind),
    RUNTIME_AND_ASYNC(cudaMemcpy3D, _v3020, RUNTIME_COPY_3D, p),
    RUNTIME_AND_ASYNC(cudaMemcpy3DPeer, _v4000, RUNTIME_PEER_3D, p),
    DRIVER_AND_ASYNC(cuMemcpy, cuMemcpyAsync, DESTINATION, dst, SOURCE, src, SIZE, ByteCount),
    DRIVER_AND_ASYNC(cuMemcpyPeer, cuMemcpyPeerAsync, DESTINATION, dstDevice, SOURCE, srcDevice, SIZE,
                     ByteCount),
    DRIVER_AND_ASYNC(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, DESTINATION, dstDevice, SOURCE, srcHost, SIZE,
                     ByteCount),
    DRIVER_AND_ASYNC(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, DESTINATION, dstHost, SOURCE, srcDevice, SIZE,
                     ByteCount),
    DRIVER_AND_ASYNC(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, DESTINATION, dstDevice, SOURCE, srcDevice, SIZE,
                     ByteCount),
    DRIVER_AND_ASYNC(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2, SOURCE, srcHost, SIZE, ByteCount),
    DRIVER_AND_ASYNC(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2, DESTINATION, dstHost, SIZE, ByteCount),
    DRIVER(cuMemcpyDtoA_v2, SOURCE, srcDevice, SIZE, ByteCount),
    DRIVER(cuMemcpyAtoD_v2, DESTINATION, dstDevice, SIZE, ByteCount),
    DRIVER(cuMemcpyAtoA_v2, SIZE, ByteCount),
    DRIVER_AND_ASYNC(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, DRIVER_COPY_2D, pCopy),
    DRIVER(cuMemcpy2DUnaligned_v2, DRIVER_COPY_2D, pCopy),
    DRIVER_AND_ASYNC(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, DRIVER_COPY_3D, pCopy),
    DRIVER_AND_ASYNC(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, DRIVER_PEER_3D, pCopy),
    /* Memsets and prefetches. */
    RUNTIME_AND_ASYNC(cudaMemset, _v3020, DESTINATION, devPtr, SIZE, count),
    RUNTIME_AND_ASYNC(cudaMemset2D, _v3020, DESTINATION, devPtr, SIZE, width, SIZE, height),
    RUNTIME_AND_ASYNC(cudaMemset3D, _v3020, DESTINATION, pitchedDevPtr.ptr, EXTENT, extent),
    DRIVER_AND_ASYNC(cuMemsetD8_v2, cuMemsetD8Async, DESTINATION, dstDevice, SIZE, N),
    DRIVER_AND_ASYNC(cuMemsetD16_v2, cuMemsetD16Async, DESTINATION, dstDevice, SIZE_16_BIT, N),
    DRIVER_AND_ASYNC(cuMemsetD32_v2, cuMemsetD32Async, DESTINATION, dstDevice, SIZE_32_BIT, N),
    DRIVER_AND_ASYNC(cuMemsetD2D8_v2, cuMemsetD2D8Async, DESTINATION, dstDevice, SIZE, Width, SIZE, Height),
    DRIVER_AND_ASYNC(cuMemsetD2D16_v2, cuMemsetD2D16Async, DESTINATION, dstDevice, SIZE_16_BIT, Width, SIZE,
                     Height),
    DRIVER_AND_ASYNC(cuMemsetD2D32_v2, cuMemsetD2D32Async, DESTINATION, dstDevice, SIZE_32_BIT, Width, SIZE,
                     Height),
    DRIVER(cuMemPrefetchAsync, DESTINATION, devPtr, SIZE, count, STREAM, hStream),
    LIKE("cudaMemPrefetchAsync_v8000", cuMemPrefetchAsync, DESTINATION, devPtr, SIZE, count, STREAM, hStream),
    /* Memory. */
    RUNTIME(cudaMalloc, _v3020, NEW_MEMORY, devPtr, SIZE, size),
    RUNTIME(cudaMallocManaged, _v6000, NEW_MEMORY, devPtr, SIZE, size, FLAGS, flags),
    RUNTIME(cudaMallocPitch, _v3020, NEW_MEMORY, devPtr, NEW_PITCH, pitch, SIZE, height),
    RUNTIME(cudaMalloc3D, _v3020, NEW_MEMORY, pitchedDevPtr, EXTENT, extent),
    RUNTIME(cudaMallocHost, _v3020, NEW_MEMORY, ptr, SIZE, size),
    RUNTIME(cudaHostAlloc, _v3020, NEW_MEMORY, pHost, SIZE, size, FLAGS, flags),
    RUNTIME(cudaMallocAsync, _v11020, NEW_MEMORY, devPtr, SIZE, size, STREAM, hStream),
    RUNTIME(cudaMallocFromPoolAsync, _v11020, NEW_MEMORY, ptr, SIZE, size, STREAM, stream),
    RUNTIME(cudaHostRegister, _v4000, DESTINATION, ptr, SIZE, size, FLAGS, flags),
    RUNTIME(cudaHostUnregister, _v4000, DESTINATION, ptr),
    RUNTIME(cudaFree, _v3020, DESTINATION, devPtr),
    RUNTIME(cudaFreeHost, _v3020, DESTINATION, ptr),
    RUNTIME(cudaFreeAsync, _v11020, DESTINATION, devPtr, STREAM, hStream),
    RUNTIME(cudaStreamAttachMemAsync, _v6000, DESTINATION, devPtr, SIZE, length, STREAM, stream),
    DRIVER(cuMemAlloc_v2, NEW_MEMORY, dptr, SIZE, bytesize),
    DRIVER(cuMemAllocManaged, NEW_MEMORY, dptr, SIZE, bytesize, FLAGS, flags),
    DRIVER(cuMemAllocPitch_v2, NEW_MEMORY, dptr, NEW_PITCH, pPitch, SIZE, Height),
    DRIVER(cuMemAllocHost_v2, NEW_MEMORY, pp, SIZE, bytesize),
    DRIVER(cuMemHostAlloc, NEW_MEMORY, pp, SIZE, bytesize, FLAGS, Flags),
    DRIVER(cuMemAllocAsync, NEW_MEMORY, dptr, SIZE, bytesize, STREAM, hStream),
    DRIVER(cuMemAllocFromPoolAsync, NEW_MEMORY, dptr, SIZE, bytesize, STREAM, hStream),
    DRIVER(cuMemHostRegister_v2, DESTINATION, p, SIZE, bytesize, FLAGS, Flags),
    DRIVER(cuMemHostUnregister, DESTINATION, p),
    DRIVER(cuMemMap, DESTINATION, ptr, SIZE, size),
    DRIVER(cuMemUnmap, DESTINATION, ptr, SIZE, size),
    DRIVER(cuMemFree_v2, DESTINATION, dptr),
    DRIVER(cuMemFreeHost, DESTINATION, p),
    DRIVER(cuMemFreeAsync, DESTINATION, dptr, STREAM, hStream),
    DRIVER(cuStreamAttachMemAsync, DESTINATION, dptr, SIZE, length, STREAM, hStream),
    DRIVER(cuMemMapArrayAsync, STREAM, hStream),
    LIKE("cuMemBatchDecompressAsync", decompress, STREAM, stream),
    BOTH("MemDiscardBatchAsync", discard, BATCH_COUNT, count, BATCH_SIZES, sizes, STREAM, stream),
    /* Streams and events. */
    LIKE("cuGreenCtxStreamCreate", context_stream, NEW_STREAM, stream, GREEN_CONTEXT, context, FLAGS, flags),
    LIKE("cudaExecutionCtxStreamCreate", context_stream, NEW_STREAM, stream, GREEN_CONTEXT, context, FLAGS,
         flags),
    LIKE("cuCtxSynchronize_v2", context_event, CONTEXT, context),
    LIKE("cuCtxRecordEvent", context_event, CONTEXT, context, EVENT, event),
    LIKE("cuCtxWaitEvent", context_event, CONTEXT, context, EVENT, event),
    LIKE("cuGreenCtxRecordEvent", context_event, GREEN_CONTEXT, context, EVENT, event),
    LIKE("cuGreenCtxWaitEvent", context_event, GREEN_CONTEXT, context, EVENT, event),
    LIKE("cudaExecutionCtxSynchronize", context_event, GREEN_CONTEXT, context),
    LIKE("cudaExecutionCtxRecordEvent", context_event, GREEN_CONTEXT, context, EVENT, event),
    LIKE("cudaExecutionCtxWaitEvent", context_event, GREEN_CONTEXT, context, EVENT, event),
    BOTH("IpcOpenEventHandle", cuIpcOpenEventHandle, NEW_EVENT, phEvent),
    RUNTIME(cudaStreamCreate, _v3020, NEW_STREAM, pStream),
    RUNTIME(cudaStreamCreateWithFlags, _v5000, NEW_STREAM, pStream, FLAGS, flags),
    RUNTIME(cudaStreamCreateWithPriority, _v5050, NEW_STREAM, pStream, FLAGS, flags),
    RUNTIME(cudaStreamDestroy, _v5050, STREAM, stream),
    RUNTIME(cudaStreamSynchronize, _v3020, STREAM, stream),
    RUNTIME(cudaStreamQuery, _v3020, STREAM, stream),
    RUNTIME(cudaStreamWaitEvent, _v3020, STREAM, stream, EVENT, event, FLAGS, flags),
    RUNTIME(cudaEventCreate, _v3020, NEW_EVENT, event),
    RUNTIME(cudaEventCreateWithFlags, _v3020, NEW_EVENT, event, FLAGS, flags),
    RUNTIME(cudaEventRecord, _v3020, EVENT, event, STREAM, stream),
    RUNTIME(cudaEventRecordWithFlags, _v11010, EVENT, event, STREAM, stream, FLAGS, flags),
    RUNTIME(cudaEventQuery, _v3020, EVENT, event),
    RUNTIME(cudaEventSynchronize, _v3020, EVENT, event),
    RUNTIME(cudaEventDestroy, _v3020, EVENT, event),
    DRIVER(cuStreamCreate, NEW_STREAM, phStream, FLAGS, Flags),
    DRIVER(cuStreamCreateWithPriority, NEW_STREAM, phStream, FLAGS, flags),
    DRIVER(cuStreamDestroy_v2, STREAM, hStream),
    DRIVER(cuStreamSynchronize, STREAM, hStream),
    DRIVER(cuStreamQuery, STREAM, hStream),
    DRIVER(cuStreamWaitEvent, STREAM, hStream, EVENT, hEvent, FLAGS, Flags),
    DRIVER(cuEventCreate, NEW_EVENT, phEvent, FLAGS, Flags),
    DRIVER(cuEventRecord, EVENT, hEvent, STREAM, hStream),
    DRIVER(cuEventRecordWithFlags, EVENT, hEvent, STREAM, hStream, FLAGS, flags),
    DRIVER(cuEventQuery, EVENT, hEvent),
    DRIVER(cuEventSynchronize, EVENT, hEvent),
    DRIVER(cuEventDestroy_v2, EVENT, hEvent),
    DRIVER_AND_V2(cuStreamWaitValue32, STREAM, stream, SOURCE, addr, DESTINATION, addr, VALUE, value, FLAGS,
                  flags),
    DRIVER_AND_V2(cuStreamWaitValue64, STREAM, stream, SOURCE, addr, DESTINATION, addr, VALUE, value, FLAGS,
                  flags),
    DRIVER_AND_V2(cuStreamWriteValue32, STREAM, stream, DESTINATION, addr, VALUE, value, FLAGS, flags),
    DRIVER_AND_V2(cuStreamWriteValue64, STREAM, stream, DESTINATION, addr, VALUE, value, FLAGS, flags),
    DRIVER_AND_V2(cuStreamBatchMemOp, STREAM, stream, BATCH_COUNT, count, MEMORY_OPERATIONS, paramArray),
    BOTH("WaitExternalSemaphoresAsync", cuWaitExternalSemaphoresAsync, STREAM, stream),
    LIKE("cudaWaitExternalSemaphoresAsync_v2", cuWaitExternalSemaphoresAsync, STREAM, stream),
    BOTH("SignalExternalSemaphoresAsync", cuSignalExternalSemaphoresAsync, STREAM, stream),
    LIKE("cudaSignalExternalSemaphoresAsync_v2", cuSignalExternalSemaphoresAsync, STREAM, stream),
    /* Graphs. */
    BOTH("StreamBeginRecaptureToGraph", cuStreamBeginCapture_v2, STREAM, hStream, FLAGS, mode),
    LIKE("cuStreamBeginCaptureToCig", cuStreamSynchronize, STREAM, hStream),
    LIKE("cuStreamEndCaptureToCig", cuStreamSynchronize, STREAM, hStream),
    LIKE("cuGraphAddNode", add_node, NODE_PARAMETERS, parameters),
    LIKE("cudaGraphAddNode_v12020", add_node, NODE_PARAMETERS, parameters),
    LIKE("cudaGraphAddNode_v12030", add_node_with_edges, NODE_PARAMETERS, parameters),
    BOTH("GraphAddNode_v2", add_node_with_edges, NODE_PARAMETERS, parameters),
    LIKE("cuGraphAddNode_v3", add_node_with_edges, NODE_PARAMETERS, parameters),
    RUNTIME(cudaStreamBeginCapture, _v10000, STREAM, stream, FLAGS, mode),
    RUNTIME(cudaStreamEndCapture, _v10000, STREAM, stream, NEW_GRAPH, pGraph),
    RUNTIME(cudaGraphClone, _v10000, NEW_GRAPH, pGraphClone),
    RUNTIME(cudaGraphInstantiate, _v12000, NEW_EXECUTABLE, pGraphExec),
    RUNTIME(cudaGraphInstantiateWithFlags, _v11040, NEW_EXECUTABLE, pGraphExec, FLAGS, flags),
    RUNTIME(cudaGraphInstantiateWithParams, _v12000, NEW_EXECUTABLE, pGraphExec),
    RUNTIME(cudaGraphLaunch, _v10000, EXECUTABLE, graphExec, STREAM, stream),
    RUNTIME(cudaGraphUpload, _v10000, EXECUTABLE, graphExec, STREAM, stream),
    RUNTIME(cudaGraphExecUpdate, _v10020, EXECUTABLE, hGraphExec),
    DRIVER(cuStreamBeginCapture_v2, STREAM, hStream, FLAGS, mode),
    DRIVER(cuStreamEndCapture, STREAM, hStream, NEW_GRAPH, phGraph),
    DRIVER(cuGraphClone, NEW_GRAPH, phGraphClone),
    DRIVER(cuGraphInstantiateWithFlags, NEW_EXECUTABLE, phGraphExec, FLAGS, flags),
    DRIVER(cuGraphInstantiateWithParams, NEW_EXECUTABLE, phGraphExec),
    LIKE("cuGraphLaunch", cuGraphLaunch_ptsz, EXECUTABLE, hGraphExec, STREAM, hStream),
    LIKE("cuGraphUpload", cuGraphUpload_ptsz, EXECUTABLE, hGraphExec, STREAM, hStream),
    DRIVER(cuGraphExecUpdate_v2, EXECUTABLE, hGraphExec),
#if CUDA_VERSION >= 12030
    RUNTIME(cudaStreamBeginCaptureToGraph, _v12030, STREAM, stream, FLAGS, mode),
    DRIVER(cuStreamBeginCaptureToGraph, STREAM, hStream, FLAGS, mode),
    DRIVER(cuMemPrefetchAsync_v2, DESTINATION, devPtr, SIZE, count, STREAM, hStream),
    LIKE("cudaMemPrefetchAsync_v12020", cuMemPrefetchAsync_v2, DESTINATION, devPtr, SIZE, count, STREAM,
         hStream),
    LIKE("cudaMemPrefetchAsync_v2", cuMemPrefetchAsync_v2, DESTINATION, devPtr, SIZE, count, STREAM, hStream),
#endif
#if CUDA_VERSION >= 12080
    DRIVER(cuMemcpyBatchAsync, BATCH_COUNT, count, BATCH_SIZES, sizes, STREAM, hStream),
    LIKE("cudaMemcpyBatchAsync_v12080", cuMemcpyBatchAsync, BATCH_COUNT, count, BATCH_SIZES, sizes, STREAM,
         hStream),
    DRIVER(cuMemcpy3DBatchAsync, STREAM, hStream),
    LIKE("cudaMemcpy3DBatchAsync_v12080", cuMemcpy3DBatchAsync, STREAM, hStream),
#endif
#if CUDA_VERSION >= 13000
    DRIVER(cuMemcpyBatchAsync_v2, BATCH_COUNT, count, BATCH_SIZES, sizes, STREAM, hStream),
    LIKE("cudaMemcpyBatchAsync_v13000", cuMemcpyBatchAsync_v2, BATCH_COUNT, count, BATCH_SIZES, sizes, STREAM,
         hStream),
    DRIVER(cuMemcpy3DBatchAsync_v2, STREAM, hStream),
    LIKE("cudaMemcpy3DBatchAsync_v13000", cuMemcpy3DBatchAsync_v2, STREAM, hStream),
    BOTH("MemPrefetchBatchAsync", cuMemPrefetchBatchAsync, BATCH_COUNT, count, BATCH_SIZES, sizes, STREAM,
         hStream),
    BOTH("MemDiscardAndPrefetchBatchAsync", cuMemDiscardAndPrefetchBatchAsync, BATCH_COUNT, count,
         BATCH_SIZES, sizes, STREAM, hStream),
#endif
};

static const struct signature *find_exactly(const char *name)
{
    for (size_t i = 0; i < sizeof SIGNATURES / sizeof SIGNATURES[0]; i++)
        if (strcmp(SIGNATURES[i].name, name) == 0)
            return &SIGNATURES[i];
    return NULL;
}

const struct signature *signatures_find(const char *callback_name)
{
    char name[128];
    callback_name += strspn(callback_name, "_"); /* __cudaLaunchKernel takes what cudaLaunchKernel does */
    snprintf(name, sizeof name, "%s", callback_name);
    char *twin = strstr(name, "_ptsz") ? strstr(name, "_ptsz") : strstr(name, "_ptds");
    if (twin)
        memmove(twin, twin + 5, strlen(twin + 5) + 1);
    const struct signature *signature = find_exactly(name);
    char *version = strrchr(name, '_');
    bool has_release = version && strlen(version) >= strlen("_v3020"); /* and not just _v2 */
    if (signature || !has_release)
        return signature;
    *version = '\0';
    return find_exactly(name);
}
