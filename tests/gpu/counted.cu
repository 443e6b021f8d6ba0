// Programs for the tests of hardware counters. Usage: counted NAME
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <mma.h>
#include <nvrtc.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#define OK(call)                                            \
    do {                                                    \
        if (int result = (call)) {                          \
            fprintf(stderr, "%s gave %d\n", #call, result); \
            exit(1);                                        \
        }                                                   \
    } while (0)

template <typename T> static T *zeroed(size_t count)
{
    T *memory;
    OK(cudaMalloc(&memory, count * sizeof(T)));
    OK(cudaMemset(memory, 0, count * sizeof(T)));
    OK(cudaDeviceSynchronize());
    return memory;
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void print_first(const int *memory)
{
    int value;
    OK(cudaDeviceSynchronize());
    OK(cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDeviceToHost));
    printf("%d\n", value);
}

// Replay that failed to restore memory would show in the total.
__global__ void increment(int *total)
{
    atomicAdd(total, 1);
}

__global__ void decrement(int *total)
{
    atomicSub(total, 1);
}

// Its threads take different numbers of steps, so its warps diverge.
static const char COLLATZ[] = R"(
extern "C" __global__ void collatz(int *longest) {
    int steps = 0;
    for (long long n = blockIdx.x * blockDim.x + threadIdx.x + 1; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    atomicMax(longest, steps);
})";

static void run_time_compiled()
{
    int *longest = zeroed<int>(1);
    cudaDeviceProp gpu;
    OK(cudaGetDeviceProperties(&gpu, 0));
    std::string target = "--gpu-architecture=sm_" + std::to_string(gpu.major * 10 + gpu.minor);
    const char *options[] = {target.c_str()};
    nvrtcProgram program;
    size_t bytes;
    OK(nvrtcCreateProgram(&program, COLLATZ, "collatz.cu", 0, nullptr, nullptr));
    OK(nvrtcCompileProgram(program, 1, options));
    OK(nvrtcGetCUBINSize(program, &bytes));
    std::vector<char> code(bytes);
    OK(nvrtcGetCUBIN(program, code.data()));
    CUmodule module;
    CUfunction kernel;
    void *arguments[] = {&longest};
    OK(cuModuleLoadData(&module, code.data()));
    OK(cuModuleGetFunction(&kernel, module, "collatz"));
    for (int i = 0; i < 3; i++)
        OK(cuLaunchKernel(kernel, 3907, 1, 1, 256, 1, 1, 0, nullptr, arguments, nullptr));
    print_first(longest);
}

// Two threads, each with two streams; a launch of N blocks adds 32 N.
static void streams()
{
    int *total = zeroed<int>(1);
    auto work = [=](int first) {
        cudaStream_t pair[] = {new_stream(), new_stream()};
        for (int blocks = first; blocks < first + 4; blocks++) {
            increment<<<2 * blocks, 32, 0, pair[0]>>>(total);
            decrement<<<blocks, 32, 0, pair[1]>>>(total);
        }
    };
    std::thread other(work, 1);
    work(5);
    other.join();
    print_first(total);
}

// Gives up after some seconds, so that a failed test leaves the GPU free.
__global__ void await_flag(volatile int *flag)
{
    for (long long start = clock64(); !*flag;)
        if (clock64() - start > 8000000000)
            __trap();
}

__global__ void raise_flag(volatile int *flag)
{
    *flag = 1;
}

static void hazards()
{
    int *total = zeroed<int>(1), *flag = zeroed<int>(1);
    cudaStream_t first = new_stream(), second = new_stream();
    cudaFuncAttributes attributes; // loads it now: loading waits for running kernels
    OK(cudaFuncGetAttributes(&attributes, raise_flag));
    increment<<<1, 32, 0, first>>>(total);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    increment<<<2, 32, 0, first>>>(total);
    increment<<<3, 32, 0, second>>>(total);
    OK(cudaStreamEndCapture(first, &graph));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, first));

    await_flag<<<1, 1, 0, first>>>(flag);
    raise_flag<<<1, 1, 0, second>>>(flag);
    OK(cudaDeviceSynchronize());

    OK(cudaProfilerStart());
    increment<<<4, 32, 0, first>>>(total);
    OK(cudaProfilerStop());
    print_first(total);
    OK(cudaDeviceReset());
    total = zeroed<int>(1);
    increment<<<5, 32>>>(total);
    print_first(total);
}

static void failures()
{
    int *total = zeroed<int>(1);
    increment<<<1, 32>>>(total);
    increment<<<1, 32, 1 << 20>>>(total);
    printf("%s\n", cudaGetErrorName(cudaGetLastError()));
    increment<<<2, 32>>>(total);
    decrement<<<1, 1>>>(nullptr);
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    increment<<<3, 32>>>(total);
}

enum {
    ROWS = 8192,
    COLUMNS = 8192,
    STREAMS = 4
};

// A warp takes a row at a time. Its grid is small, so that four fit on the GPU together.
__global__ void gemv(float *y, const float4 *a, const float4 *x)
{
    int warps = gridDim.x * blockDim.x / 32, lane = threadIdx.x % 32;
    for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32; row < ROWS; row += warps) {
        float sum = 0;
        for (int i = lane; i < COLUMNS / 4; i += 32) {
            float4 left = a[(size_t)row * (COLUMNS / 4) + i], right = x[i];
            sum += left.x * right.x + left.y * right.y + left.z * right.z + left.w * right.w;
        }
        for (int step = 16; step; step /= 2)
            sum += __shfl_down_sync(~0U, sum, step);
        if (!lane)
            y[row] = sum;
    }
}

__global__ void multiply_tiles(float *out, int rounds)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(a, half(1));
    fill_fragment(b, half(1));
    fill_fragment(c, 0);
    for (int i = 0; i < rounds; i++)
        mma_sync(c, a, b, c);
    store_matrix_sync(out, c, 16, mem_row_major);
}

// An upload, four streams of GEMV, the tensor cores and a download, with a pause after each.
static void load(int rest_ms)
{
    size_t matrix = (size_t)ROWS * COLUMNS / 4, bytes = matrix * sizeof(float4);
    float4 *a = zeroed<float4>(matrix * STREAMS), *x = zeroed<float4>(COLUMNS / 4);
    float *y = zeroed<float>(ROWS * STREAMS), *pinned;
    OK(cudaMallocHost(&pinned, bytes));
    cudaStream_t lanes[STREAMS];
    for (cudaStream_t &lane : lanes)
        lane = new_stream();
    auto pause = [] {
        OK(cudaDeviceSynchronize());
        usleep(2000);
    };
    gemv<<<24, 256>>>(y, a, x);
    multiply_tiles<<<1, 32>>>(y, 1);
    pause();
    OK(cudaMemcpyAsync(a, pinned, bytes, cudaMemcpyHostToDevice, lanes[0]));
    pause();
    for (int round = 0; round < 6; round++)
        for (int i = 0; i < STREAMS; i++)
            gemv<<<24, 256, 0, lanes[i]>>>(y + i * ROWS, a + i * matrix, x);
    pause();
    multiply_tiles<<<1024, 256, 0, lanes[0]>>>(y, 20000);
    pause();
    OK(cudaMemcpyAsync(pinned, a, bytes, cudaMemcpyDeviceToHost, lanes[0]));
    pause();
    usleep(rest_ms * 1000);
}

template <int VALUES> __global__ void hold_registers(float *out)
{
    float values[VALUES];
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        values[i] = ((volatile float *)out)[i];
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        ((volatile float *)out)[i] = values[VALUES - 1 - i];
}

// Prints, for each launch, the occupancy that CUDA itself works out.
static void shapes()
{
    float *out = zeroed<float>(256);
    cudaDeviceProp gpu;
    OK(cudaGetDeviceProperties(&gpu, 0));
    for (auto kernel : {hold_registers<4>, hold_registers<36>, hold_registers<150>})
        for (int threads : {32, 96, 200, 384})
            for (int shared_bytes : {0, 7000, 46000}) {
                int blocks;
                OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes));
                kernel<<<1, threads, shared_bytes>>>(out);
                printf("%f\n", 100.0 * blocks * ((threads + 31) / 32) * 32 / gpu.maxThreadsPerMultiProcessor);
            }
    OK(cudaDeviceSynchronize());
}

// The same for kernels that ask for a carve-out. One without shared memory is not held to its wish.
static void carve_outs()
{
    float *out = zeroed<float>(256);
    cudaDeviceProp gpu;
    OK(cudaGetDeviceProperties(&gpu, 0));
    auto kernel = hold_registers<4>;
    for (int percent : {0, 10, 40, 100})
        for (int shared_bytes : {0, 3000, 16384}) {
            int blocks = gpu.maxThreadsPerMultiProcessor / 128;
            OK(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
            if (shared_bytes)
                OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 128, shared_bytes));
            kernel<<<1, 128, shared_bytes>>>(out);
            OK(cudaDeviceSynchronize());
            printf("%f\n", 100.0 * blocks * 128 / gpu.maxThreadsPerMultiProcessor);
        }
}

// 1,000 fused multiply-adds on a pair of halves in each thread.
__global__ void multiply_pairs(half2 *values)
{
    half2 factor = values[0], term = values[1], result = values[2];
#pragma unroll
    for (int i = 0; i < 1000; i++)
        result = __hfma2(result, factor, term);
    values[3 + threadIdx.x] = result;
}

static void halves()
{
    multiply_pairs<<<1, 32>>>(zeroed<half2>(64));
    OK(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    std::string name = argc > 1 ? argv[1] : "";
    if (name == "nvrtc")
        run_time_compiled();
    else if (name == "streams")
        streams();
    else if (name == "hazards")
        hazards();
    else if (name == "failures")
        failures();
    else if (name == "load")
        load(argc > 2 ? atoi(argv[2]) : 0);
    else if (name == "shapes")
        shapes();
    else if (name == "carve-outs")
        carve_outs();
    else if (name == "halves")
        halves();
    else
        return fputs("usage: counted nvrtc|streams|hazards|failures|load [MS]|shapes|carve-outs|halves\n",
                     stderr),
               2;
    return 0;
}
