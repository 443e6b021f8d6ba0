/* `record --data`: follows allocations, and records which of them each call points into.
 * Call from CUPTI's callbacks, on the thread given, when a call has succeeded. */
#pragma once

#include "collect/guest/threads.h"

#include <cuda.h>

void data_start(void);
/* For the thread's outermost call. */
void data_end_call(struct guest_thread *thread);
/* For the driver's launch, outermost or not: only there does a kernel have a handle that the driver
 * can describe. `name` is its text id. */
void data_read_kernel(struct guest_thread *thread, CUcontext context, const struct arguments *launch,
                      uint32_t name);
/* A module is going, and its kernels' handles may come back as other kernels. */
void data_forget_kernels(void);
