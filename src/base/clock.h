/* The system's clocks. Code in the traced program may use this too. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Wraps for a file's stamp that is centuries away. */
static inline int64_t timespec_ns(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

#define monotonic_ns() clock_ns(CLOCK_MONOTONIC)
