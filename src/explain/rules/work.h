/* The GPU operations that one call made, summed up. */
#pragma once

#include "db/trace.h"

struct work {
    int64_t count, untimed;   /* `count` includes the untimed ones */
    int64_t start_ns, end_ns; /* of the timed ones */
    uint32_t categories;
    struct event first; /* to start; an untimed one only if none is timed */
};

struct work work_of(struct trace *trace, const struct event *call);
