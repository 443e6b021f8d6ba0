/* Which kernels the plan's regular expressions choose. Any thread may ask once choice_start has returned. */
#pragma once

#include <stdbool.h>

enum choice {
    CHOICE_UNWANTED,
    CHOICE_WANTED,
    CHOICE_EXCLUDED,
    CHOICE_COMMUNICATES /* waits for other GPUs, so that a replay would never end */
};

bool choice_start(void);
/* `symbol` is the kernel's mangled name, or NULL. */
enum choice choice_of(const char *symbol);
