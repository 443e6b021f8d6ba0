/* Which kernels the plan's regular expressions choose. Any thread may ask once kernel_filter_start has
 * returned. */
#pragma once

#include <stdbool.h>

enum kernel_match {
    KERNEL_UNWANTED,
    KERNEL_WANTED,
    KERNEL_EXCLUDED,
    KERNEL_COMMUNICATES /* waits for other GPUs, so that a replay would never end */
};

bool kernel_filter_start(void);
/* `symbol` is the kernel's mangled name, or NULL. */
enum kernel_match kernel_filter_match(const char *symbol);
