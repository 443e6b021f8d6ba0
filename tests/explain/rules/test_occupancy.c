/* Theoretical occupancy, against the CUDA Toolkit's own calculator where that is installed. */
#include "explain/rules/occupancy.h"
#include "support/test.h"

#ifdef CUTLINE_HAS_CUPTI
#include <cuda_occupancy.h>
#endif

static struct device gpu(int64_t major, int64_t minor, int64_t warps, int64_t shared_kib)
{
    return (struct device){1,       0,   NULL,  NULL,    major, minor,           UNKNOWN,
                           UNKNOWN, 100, warps, UNKNOWN, 65536, shared_kib << 10};
}

static struct op_detail kernel(int64_t blocks, int64_t threads, int64_t registers, int64_t shared_bytes)
{
    struct op_detail shape = NO_OP_DETAIL;
    shape.grid_x = blocks;
    shape.block_x = threads;
    shape.registers = registers;
    shape.dynamic_shared_bytes = shared_bytes;
    return shape;
}

static void assert_described(struct op_detail shape, const char *wanted)
{
    struct device h100 = gpu(9, 0, 64, 228);
    struct occupancy occupancy;
    struct buffer text = {0};
    assert_true(occupancy_of(&h100, &shape, &occupancy));
    occupancy_describe(&text, &occupancy);
    buffer_puts(&text, occupancy_grid_is_small(&occupancy) ? "; " : "");
    occupancy_describe_grid(&text, &occupancy);
    assert_string_equal(text.data, wanted);
    buffer_free(&text);
}

static void each_limit_is_named(void **state)
{
    assert_described(kernel(9999, 256, 64, 0),
                     "50% in theory (4 blocks, 32 of an SM's 64 warps), limited by registers");
    assert_described(kernel(9999, 128, 32, 100 << 10),
                     "12.5% in theory (2 blocks, 8 of an SM's 64 warps), limited by shared memory");
    assert_described(kernel(9999, 768, 16, 0),
                     "75% in theory (2 blocks, 48 of an SM's 64 warps), limited by the block's size");
    assert_described(kernel(9999, 32, 16, 0),
                     "50% in theory (32 blocks, 32 of an SM's 64 warps), limited by the "
                     "number of blocks that an SM holds");
    assert_described(kernel(1, 1024, 16, 0),
                     "100% in theory (2 blocks, 64 of an SM's 64 warps), limited only by the "
                     "SM's warps; filling the GPU takes 200 blocks, and the grid has only 1");
}

static void assert_carved(struct op_detail shape, int64_t carveout_kib, int64_t blocks, const char *tokens)
{
    struct device h100 = gpu(9, 0, 64, 228);
    struct occupancy occupancy;
    struct buffer text = {0};
    shape.carveout_bytes = carveout_kib << 10;
    assert_true(occupancy_of(&h100, &shape, &occupancy));
    assert_int_equal(occupancy.blocks, blocks);
    occupancy_list_limits(&text, &occupancy);
    assert_string_equal(text.data, tokens);
    buffer_free(&text);
}

static void a_carve_out_is_blamed_only_where_a_larger_one_would_help(void **state)
{
    assert_carved(kernel(9999, 128, 16, 16 << 10), 32, 1, "carveout");
    assert_carved(kernel(9999, 128, 16, 16 << 10), 228, 13, "shared_memory");
    assert_carved(kernel(9999, 256, 64, 15 << 10), 64, 4, "registers");
    assert_carved(kernel(9999, 256, 64, 50 << 10), 228, 4, "registers,shared_memory");
    assert_carved(kernel(9999, 1024, 16, 0), 8, 2, "none");
    assert_carved(kernel(9999, 128, 16, 16 << 10), 8, 13,
                  "shared_memory"); /* it ran, so that size is wrong */
}

static void what_the_trace_does_not_state_is_not_guessed(void **state)
{
    struct device h100 = gpu(9, 0, 64, 228), other_maker = gpu(9, 0, UNKNOWN, 64),
                  future = gpu(40, 0, 64, 228);
    struct op_detail whole = kernel(1000, 256, 64, 0), no_registers = kernel(1000, 256, UNKNOWN, 0);
    struct op_detail absurd = kernel(INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX);
    struct occupancy occupancy;
    assert_false(occupancy_of(NULL, &whole, &occupancy));
    assert_true(occupancy.blocks >= 4);
    assert_false(occupancy_of(&other_maker, &whole, &occupancy));
    assert_false(occupancy_of(&future, &whole, &occupancy));
    assert_false(occupancy_of(&h100, &no_registers, &occupancy));
    assert_false(occupancy_of(&h100, &absurd, &occupancy));
    assert_false(occupancy_of(&h100, &NO_OP_DETAIL, &occupancy));
}

#ifdef CUTLINE_HAS_CUPTI
static int calculators_blocks(const struct device *device, const struct op_detail *shape)
{
    int reserved_bytes = device->compute_major >= 8 ? 1024 : 0;
    cudaOccDeviceProp properties = {.computeMajor = (int)device->compute_major,
                                    .computeMinor = (int)device->compute_minor,
                                    .maxThreadsPerBlock = 1024,
                                    .maxThreadsPerMultiprocessor = (int)device->max_warps_per_sm * 32,
                                    .regsPerBlock = 65536,
                                    .regsPerMultiprocessor = 65536,
                                    .warpSize = 32,
                                    .sharedMemPerBlock = 48 << 10,
                                    .sharedMemPerMultiprocessor = device->shared_bytes_per_sm,
                                    .numSms = 100,
                                    .sharedMemPerBlockOptin = device->shared_bytes_per_sm - reserved_bytes,
                                    .reservedSharedMemPerBlock = reserved_bytes};
    cudaOccFuncAttributes attributes = {.maxThreadsPerBlock = 1024, .numRegs = (int)shape->registers};
    cudaOccDeviceState defaults = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result;
    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &attributes, &defaults,
                                                             (int)shape->block_x,
                                                             shape->dynamic_shared_bytes),
                     CUDA_OCC_SUCCESS);
    return result.activeBlocksPerMultiprocessor;
}
#endif

static void it_equals_the_toolkits_calculator(void **state)
{
#ifdef CUTLINE_HAS_CUPTI
    const struct device gpus[] = {gpu(6, 1, 64, 96),  gpu(7, 0, 64, 96),  gpu(7, 5, 32, 64),
                                  gpu(8, 0, 64, 164), gpu(8, 6, 48, 100), gpu(8, 9, 48, 100),
                                  gpu(9, 0, 64, 228)};
    uint64_t seed = 8;
    for (int i = 0; i < 50000; i++) {
        const struct device *device = &gpus[i % COUNT_OF(gpus)];
        struct op_detail shape =
            kernel(1, 1 + test_random(&seed, i % 3 ? 1024 : 96), 8 + test_random(&seed, 200),
                   test_random(&seed, 2) * test_random(&seed, 48 << 10));
        struct occupancy occupancy;
        bool fits = occupancy_of(device, &shape, &occupancy);
        assert_int_equal(fits ? occupancy.blocks : 0, calculators_blocks(device, &shape));
    }
#else
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_is_named),
        cmocka_unit_test(a_carve_out_is_blamed_only_where_a_larger_one_would_help),
        cmocka_unit_test(what_the_trace_does_not_state_is_not_guessed),
        cmocka_unit_test(it_equals_the_toolkits_calculator)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
