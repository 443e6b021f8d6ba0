/* How many of a kernel's blocks an SM can hold at once, and what keeps it from holding more. */
#pragma once

#include "base/buffer.h"
#include "db/trace.h"

enum occupancy_limit {
    OCCUPANCY_WARPS,
    OCCUPANCY_REGISTERS,
    OCCUPANCY_SHARED,
    OCCUPANCY_BLOCKS,
    OCCUPANCY_CARVEOUT, /* only where it allows fewer blocks than all the others */
    OCCUPANCY_LIMIT_COUNT
};

struct occupancy {
    int64_t blocks;                         /* on one SM: the least of `allowed` */
    int64_t allowed[OCCUPANCY_LIMIT_COUNT]; /* blocks, by each limit alone */
    int64_t warps, max_warps;               /* on one SM */
    double percent;
    int64_t gpu_blocks; /* that the whole GPU holds */
    double waves;       /* the grid's blocks over those that the whole GPU holds */
};

/* Returns whether the trace states all that it takes. If not, `blocks` is an upper bound and `waves` a lower
 * one, or 0 for a kernel of unknown shape. `device` may be NULL. It assumes no cluster and few named
 * barriers, which no trace tells, and the largest carve-out where this one does not. */
bool occupancy_of(const struct device *device, const struct op_detail *shape, struct occupancy *out);
bool occupancy_of_kernel(struct trace *trace, const struct event *kernel, struct occupancy *out);

/* Whether the kernel has fewer blocks than the GPU could hold. */
bool occupancy_grid_is_small(const struct occupancy *occupancy);

/* Appends "limited by registers", or that nothing limits it. */
void occupancy_name_limits(struct buffer *text, const struct occupancy *occupancy);
/* The same for scripts: "registers,shared_memory". */
void occupancy_list_limits(struct buffer *text, const struct occupancy *occupancy);
/* Appends "50% in theory (4 blocks, 32 of an SM's 64 warps), limited by registers". */
void occupancy_describe(struct buffer *text, const struct occupancy *occupancy);
/* Appends "filling the GPU takes 528 blocks, and the grid has only 24", or nothing if it has enough. */
void occupancy_describe_grid(struct buffer *text, const struct occupancy *occupancy);
