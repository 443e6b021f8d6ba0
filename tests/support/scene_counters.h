/* Scenes with hardware counters. */
#pragma once

#include "db/counters.h"
#include "support/scene.h"

#include <unistd.h>

/* Launches a kernel of `blocks` blocks on stream 7, at 100 µs times its correlation. It starts 6 µs later and
 * takes 44 µs. */
static inline struct scene_row *scene_grid(struct scene *scene, const char *name, int64_t blocks)
{
    int64_t call_ns = (scene->correlation + 1) * 100 * US;
    struct scene_row *row = scene_kernel(scene, name, 7, call_ns, call_ns + 6 * US, call_ns + 50 * US);
    scene_last_call(scene)->call.kernel = writer_name(scene->writer, name, NAME_KERNEL);
    row->op.grid_x = blocks;
    row->op.block_x = 256;
    row->op.grid_y = row->op.grid_z = row->op.block_y = row->op.block_z = 1;
    row->op.registers = 64;
    row->op.static_shared_bytes = row->op.dynamic_shared_bytes = 0;
    return row;
}

/* Gives the last launch one counter. */
static inline void scene_count(struct scene *scene, int64_t metric, double value)
{
    counters_put_measurement(scene->writer, &(struct measurement){scene->process, scene->correlation,
                                                                  MEASUREMENT_DONE, 3, NULL, NULL});
    counters_put(scene->writer, scene->process, scene->correlation, (struct counter){metric, value});
}

/* Ends the scene, and returns a path at which its file stays. */
static inline char *scene_keep(struct scene *scene)
{
    char *path = (char *)test_path("run.db");
    scene_open(scene);
    assert_int_equal(link(scene->path, path), 0);
    scene_end(scene);
    return path;
}
