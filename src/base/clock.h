/* The system's clocks. Code in the traced program may use this too. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#define monotonic_ns() clock_ns(CLOCK_MONOTONIC)
