// Nearly always has a kernel running that only a later launch can end, while two more threads launch at full
// speed. It runs until the file `end` exists, and fails if that launch is held up.
#include "common.h"

#include <atomic>
#include <thread>
#include <unistd.h>

__device__ volatile int released;

__global__ void receive(int turn)
{
    for (int waited_ms = 0; released < turn; waited_ms++) {
        if (waited_ms == 3000)
            __trap();
        wait_ns(MS);
    }
}

__global__ void send(int turn)
{
    released = turn;
}

__global__ void nothing()
{
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static std::atomic<bool> done;

static void keep_busy(cudaStream_t stream, cudaGraphExec_t graph)
{
    while (!done && cudaStreamSynchronize(stream) == cudaSuccess)
        for (int i = 0; i < 10; i++) {
            nothing<<<1, 1, 0, stream>>>();
            cudaGraphLaunch(graph, stream);
        }
}

static cudaGraphExec_t capture(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 5; i++)
        nothing<<<1, 1, 0, stream>>>();
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, stream));
    return executable;
}

int main()
{
    cudaStream_t inward = new_stream(), outward = new_stream(), busy[] = {new_stream(), new_stream()};
    cudaGraphExec_t graphs[] = {capture(busy[0]), capture(busy[1])};
    receive<<<1, 1, 0, inward>>>(0); // loading a kernel would wait too
    send<<<1, 1, 0, outward>>>(0);
    OK(cudaDeviceSynchronize());
    std::thread first(keep_busy, busy[0], graphs[0]), second(keep_busy, busy[1], graphs[1]);
    puts("ready");
    fflush(stdout);
    for (int turn = 1; access("end", F_OK) != 0 && cudaStreamSynchronize(inward) == cudaSuccess; turn++) {
        receive<<<1, 1, 0, inward>>>(turn);
        usleep(20000);
        send<<<1, 1, 0, outward>>>(turn);
    }
    done = true;
    first.join();
    second.join();
    OK(cudaDeviceSynchronize());
}
