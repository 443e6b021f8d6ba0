#include "explain/rules/occupancy.h"

#include <math.h>

enum {
    WARP_THREADS = 32,
    MAX_BLOCK_THREADS = 1024,
    MAX_THREAD_REGISTERS = 256,
    REGISTER_UNIT = 256, /* a warp's registers come in multiples of this */
    RESERVED_SHARED_BYTES = 1024,
    NEWEST_MAJOR = 12
};

/* What the architecture fixes, beyond the limits that a trace states. */
struct rules {
    int64_t register_unit, register_files, shared_unit, reserved_shared_bytes, max_blocks;
};

static int64_t known_or(int64_t value, int64_t fallback)
{
    return value > 0 ? MIN(value, INT32_MAX) : fallback;
}

static int64_t round_up(int64_t value, int64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static int64_t max_blocks_of(int64_t major, int64_t minor)
{
    if (major == 3 || (major == 7 && minor == 5) || (major == 8 && minor != 0 && minor != 9))
        return 16;
    return (major == 8 && minor == 9) || (major == 10 && minor == 1) || major >= 11 ? 24 : 32;
}

/* Other makers' GPUs have version numbers too, but a trace states no limit in warps for them. */
static bool rules_of(const struct device *device, struct rules *rules)
{
    int64_t major = device->compute_major, minor = device->compute_minor;
    *rules = (struct rules){1, 1, 1, 0, 32};
    if (major < 3 || major > NEWEST_MAJOR || minor < 0 || device->max_warps_per_sm <= 0)
        return false;
    *rules = (struct rules){.register_unit = REGISTER_UNIT,
                            .register_files = major == 6 && minor == 0 ? 2 : 4,
                            .shared_unit = major >= 8 ? 128 : 256,
                            .reserved_shared_bytes = major >= 8 ? RESERVED_SHARED_BYTES : 0,
                            .max_blocks = max_blocks_of(major, minor)};
    return true;
}

static double product(int64_t x, int64_t y, int64_t z)
{
    return (double)known_or(x, 1) * (double)known_or(y, 1) * (double)known_or(z, 1);
}

static int64_t least_allowed(const struct occupancy *occupancy)
{
    int64_t least = INT64_MAX;
    for (int limit = 0; limit < OCCUPANCY_LIMIT_COUNT; limit++)
        least = MIN(least, occupancy->allowed[limit]);
    return least;
}

/* The fallbacks are as large as any GPU's limits. */
static void apply_limits(const struct device *device, const struct rules *rules,
                         const struct op_detail *shape, int64_t block_warps, struct occupancy *out)
{
    int64_t warp_registers = round_up(MIN(known_or(shape->registers, 1), MAX_THREAD_REGISTERS) * WARP_THREADS,
                                      rules->register_unit);
    int64_t file_warps = known_or(device->registers_per_sm, 65536) / rules->register_files / warp_registers;
    int64_t shared_bytes =
        round_up(known_or(shape->static_shared_bytes, 0) + known_or(shape->dynamic_shared_bytes, 0) +
                     rules->reserved_shared_bytes,
                 rules->shared_unit);
    out->max_warps = known_or(device->max_warps_per_sm, 64);
    out->allowed[OCCUPANCY_WARPS] = out->max_warps / block_warps;
    out->allowed[OCCUPANCY_REGISTERS] = file_warps * rules->register_files / block_warps;
    out->allowed[OCCUPANCY_SHARED] = known_or(device->shared_bytes_per_sm, 256 << 10) / MAX(shared_bytes, 1);
    out->allowed[OCCUPANCY_BLOCKS] = known_or(device->max_blocks_per_sm, rules->max_blocks);
    /* Left to itself the driver carves out just enough for the blocks that fit otherwise, which limits
     * nothing. */
    out->allowed[OCCUPANCY_CARVEOUT] = INT64_MAX;
    int64_t carved_blocks = known_or(shape->carveout_bytes, 0) / MAX(shared_bytes, 1);
    if (carved_blocks && carved_blocks < least_allowed(out))
        out->allowed[OCCUPANCY_CARVEOUT] = carved_blocks;
}

bool occupancy_of(const struct device *device, const struct op_detail *shape, struct occupancy *out)
{
    *out = (struct occupancy){0};
    if (shape->grid_x <= 0 || shape->block_x <= 0)
        return false;
    device = device ? device : &NO_DEVICE;
    struct rules rules;
    bool has_rules = rules_of(device, &rules);
    double threads = product(shape->block_x, shape->block_y, shape->block_z);
    int64_t block_warps = round_up((int64_t)MIN(threads, MAX_BLOCK_THREADS), WARP_THREADS) / WARP_THREADS;
    apply_limits(device, &rules, shape, block_warps, out);
    int64_t least = least_allowed(out);
    out->blocks = MAX(least, 1); /* it ran, so if no block fits, the trace's figures are wrong */
    out->warps = out->blocks * block_warps;
    out->percent = 100.0 * (double)out->warps / (double)out->max_warps;
    out->gpu_blocks = out->blocks * known_or(device->sm_count, 256);
    out->waves = product(shape->grid_x, shape->grid_y, shape->grid_z) / (double)out->gpu_blocks;
    return has_rules && least > 0 && threads <= MAX_BLOCK_THREADS && device->sm_count > 0 &&
           device->registers_per_sm > 0 && device->shared_bytes_per_sm > 0 && shape->registers > 0 &&
           (shape->static_shared_bytes >= 0 || shape->dynamic_shared_bytes >= 0);
}

bool occupancy_of_kernel(struct trace *trace, const struct event *kernel, struct occupancy *out)
{
    const struct track *track = trace_track(trace, kernel->track);
    return occupancy_of(trace_device(trace, track->process, track->device),
                        kernel->category == CATEGORY_KERNEL ? trace_op_detail(trace, kernel) : &NO_OP_DETAIL,
                        out);
}

bool occupancy_grid_is_small(const struct occupancy *occupancy)
{
    return occupancy->waves < 0.99;
}

static const struct {
    const char *token, *phrase;
} LIMITS[OCCUPANCY_LIMIT_COUNT] = {{"block_size", "the block's size"},
                                   {"registers", "registers"},
                                   {"shared_memory", "shared memory"},
                                   {"blocks", "the number of blocks that an SM holds"},
                                   {"carveout", "its carve-out of shared memory"}};

static void join_limits(struct buffer *text, const struct occupancy *occupancy, bool as_tokens)
{
    for (int limit = 0, count = 0; limit < OCCUPANCY_LIMIT_COUNT; limit++)
        if (occupancy->allowed[limit] == occupancy->blocks) {
            buffer_puts(text, !count++ ? "" : as_tokens ? "," : " and ");
            buffer_puts(text, as_tokens ? LIMITS[limit].token : LIMITS[limit].phrase);
        }
}

void occupancy_name_limits(struct buffer *text, const struct occupancy *occupancy)
{
    bool is_full = occupancy->warps >= occupancy->max_warps;
    buffer_puts(text, is_full ? "limited only by the SM's warps" : "limited by ");
    if (!is_full)
        join_limits(text, occupancy, false);
}

void occupancy_list_limits(struct buffer *text, const struct occupancy *occupancy)
{
    if (occupancy->warps >= occupancy->max_warps)
        buffer_puts(text, "none");
    else
        join_limits(text, occupancy, true);
}

void occupancy_describe(struct buffer *text, const struct occupancy *occupancy)
{
    buffer_printf(text, "%.3g%% in theory (%d block%s, %d of an SM's %d warps), ", occupancy->percent,
                  (int)occupancy->blocks, units_plural(occupancy->blocks), (int)occupancy->warps,
                  (int)occupancy->max_warps);
    occupancy_name_limits(text, occupancy);
}

void occupancy_describe_grid(struct buffer *text, const struct occupancy *occupancy)
{
    if (occupancy_grid_is_small(occupancy))
        buffer_printf(text, "filling the GPU takes %s blocks, and the grid has only %s",
                      units_count(occupancy->gpu_blocks).text,
                      units_count(llround(occupancy->waves * (double)occupancy->gpu_blocks)).text);
}
