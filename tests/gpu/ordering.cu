// The less usual ways to order GPU work, and a system clock that is set. Usage: ordering CASE
#include "common.h"

#include <cuda.h>
#include <functional>
#include <map>
#include <string>
#include <sys/syscall.h>
#include <unistd.h>

#define KERNEL(name)              \
    __global__ void name(long ns) \
    {                             \
        wait_ns(ns);              \
    }
KERNEL(source)
KERNEL(waiter)

__global__ void count_down(cudaGraphConditionalHandle condition, int *left)
{
    cudaGraphSetConditional(condition, --*left > 0);
}

static cudaStream_t first, second;
static cudaEvent_t event;
static int *memory;
static volatile long clock_step_s;

// Takes the place of libc's, for CUPTI too.
extern "C" int clock_gettime(clockid_t clock, timespec *now) noexcept
{
    int result = syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += clock == CLOCK_REALTIME ? clock_step_s : 0;
    return result;
}

static void context_events()
{
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    source<<<1, 1, 0, first>>>(20 * MS);
    OK(cuCtxRecordEvent(context, event));
    OK(cudaEventSynchronize(event));
    source<<<1, 1, 0, first>>>(20 * MS);
    OK(cudaEventRecord(event, first));
    OK(cuCtxWaitEvent(context, event));
    waiter<<<1, 1, 0, second>>>(MS);
}

static void launch_events()
{
    for (auto id : {cudaLaunchAttributeProgrammaticEvent, cudaLaunchAttributeLaunchCompletionEvent}) {
        cudaLaunchAttribute attribute = {id};
        attribute.val.programmaticEvent.event = event;
        cudaLaunchConfig_t config = {1, 1, 0, first, &attribute, 1};
        source<<<1, 1, 0, first>>>(10 * MS);
        OK(cudaLaunchKernelEx(&config, source, 10 * MS));
        OK(cudaStreamWaitEvent(second, event));
        waiter<<<1, 1, 0, second>>>(MS);
        OK(cudaDeviceSynchronize());
    }
}

static void values()
{
    CUdeviceptr address = (CUdeviceptr)memory;
    source<<<1, 1, 0, first>>>(5 * MS);
    OK(cuStreamWriteValue32(first, address, 7, 0));
    OK(cuStreamWaitValue32(second, address, 7, CU_STREAM_WAIT_VALUE_EQ));
    waiter<<<1, 1, 0, second>>>(MS);
    CUstreamBatchMemOpParams batch[2] = {};
    batch[0].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, address, {7}};
    batch[1].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, address + 4, {8}};
    OK(cuStreamBatchMemOp(second, 2, batch, 0));
    printf("%llu\n", address);
}

static void conditional()
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t node;
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    int turns = 10;
    OK(cudaMemcpy(memory, &turns, sizeof turns, cudaMemcpyHostToDevice));
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
    OK(cudaStreamBeginCaptureToGraph(first, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                     cudaStreamCaptureModeGlobal));
    count_down<<<1, 1, 0, first>>>(loop.conditional.handle, memory);
    OK(cudaStreamEndCapture(first, nullptr));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, first));
}

// Prints the driver's type for each node that a capture made.
static void node_types()
{
    cudaGraph_t graph;
    void *pooled;
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    source<<<1, 1, 0, first>>>(MS);
    OK(cudaMemsetAsync(memory, 0, 4, first));
    OK(cudaMemcpyAsync(memory + 1, memory, 4, cudaMemcpyDeviceToDevice, first));
    OK(cudaLaunchHostFunc(
        first, [](void *) {}, nullptr));
    OK(cudaEventRecordWithFlags(event, first, cudaEventRecordExternal));
    OK(cudaStreamWaitEvent(first, event, cudaEventWaitExternal));
    OK(cudaMallocAsync(&pooled, 1024, first));
    OK(cudaFreeAsync(pooled, first));
    OK(cuStreamWriteValue32(first, (CUdeviceptr)memory, 1, 0));
    OK(cudaStreamEndCapture(first, &graph));
    cudaGraphNode_t nodes[32];
    size_t count = 32;
    OK(cudaGraphGetNodes(graph, nodes, &count));
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        OK(cuGraphNodeGetType(nodes[i], &type));
        printf("%d\n", type);
    }
}

static void set_clock()
{
    for (int i = 0; i < 300; i++) {
        clock_step_s = i < 100 ? 5 : i < 200 ? 7 : -1;
        usleep(20000);
        waiter<<<1, 1, 0, first>>>(MS);
        OK(cudaStreamSynchronize(first));
    }
}

int main(int argc, char **argv)
{
    const std::map<std::string, std::function<void()>> cases = {
        {"context-events", context_events}, {"launch-events", launch_events}, {"values", values},
        {"conditional", conditional},       {"node-types", node_types},       {"set-clock", set_clock}};
    if (argc != 2 || !cases.count(argv[1]))
        return 2;
    if (argv[1] == std::string("set-clock"))
        clock_step_s = 5; // CUPTI's own clock differs from the recorder's from the start, as under WSL
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    OK(cudaMalloc(&memory, 4096));
    OK(cudaMemset(memory, 0, 4096));
    source<<<1, 1>>>(0);
    waiter<<<1, 1>>>(0);
    OK(cudaDeviceSynchronize());
    cases.at(argv[1])();
    OK(cudaDeviceSynchronize());
}
