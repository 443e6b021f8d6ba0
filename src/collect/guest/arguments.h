/* Reads a call's arguments as its signature describes them. Calls neither CUDA nor CUPTI. */
#pragma once

#include "base/api.h"
#include "collect/guest/signatures.h"
#include "db/model.h"

#include <stdatomic.h>

/* What the collector does about a call besides recording it. */
enum duty {
    DUTY_NONE,
    DUTY_ONLY_IF_NOTABLE, /* bookkeeping that can take long: recorded if it did, or failed */
    DUTY_START_PROFILER,
    DUTY_STOP_PROFILER,
    DUTY_MAPS_MEMORY, /* makes a buffer of memory at an address that it is given */
    DUTY_UNMAPS_MEMORY,
    DUTY_EDITS_GRAPH, /* removes edges from a graph that lives on */
    DUTY_DESTROYS_STREAM
};

/* One callback id of one API. */
struct call_kind {
    const char *name; /* NULL if it is not enabled */
    _Atomic uint32_t name_id;
    const struct signature *signature;
    enum api_class class;
    enum duty duty;
    int64_t direction; /* if its name says */
    bool per_thread;
};

struct arguments {
    struct call_detail detail; /* `event` is the handle; `stream` and `graph` are not yet set */
    bool has_stream;
    void *stream, *executable;
    void *function, **parameters, **packed_parameters;
    void **new_memory, **new_stream, **new_event, **new_graph, **new_executable;
    size_t *new_pitch;
};

void arguments_read(const struct call_kind *kind, const void *parameters, struct arguments *out);
