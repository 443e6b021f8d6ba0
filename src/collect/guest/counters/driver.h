/* The little that replay asks of the driver, on the calling thread's context. */
#pragma once

#include "collect/guest/counters/session.h"

bool driver_load(void);
CUresult driver_synchronize(void);
const char *driver_result_name(CUresult result);
/* Whether more of the GPU's memory is in use than is free, so that a copy of it cannot lie there. */
bool driver_memory_is_half_full(void);
/* Sets the registers, the static shared and local memory and the carve-out, where the driver tells them. */
void driver_describe_kernel(void *function, uint32_t device, struct op_detail *detail);

/* Replay first waits for the whole context, which never ends if a kernel there waits for a later launch.
 * So kernels that might are followed to their end. Any thread may call. */
void driver_follow(CUcontext context, CUstream stream);
/* Waits a while for the followed kernels of the context. Returns whether they have all ended. */
bool driver_await_followed(CUcontext context);
void driver_forget_followed(CUcontext context);
