/* Where each CUDA call keeps the arguments that explanations need. Offsets come from NVIDIA's structs. */
#pragma once

#include <stdint.h>

enum role {
    ROLE_END,
    /* Values. */
    ROLE_STREAM,
    ROLE_EVENT,
    ROLE_CONTEXT,
    ROLE_GREEN_CONTEXT, /* or an execution context: CUPTI has no id for either handle */
    ROLE_SIZE,          /* several multiply: width and height */
    ROLE_SIZE_16_BIT,
    ROLE_SIZE_32_BIT,
    ROLE_EXTENT,
    ROLE_SOURCE,
    ROLE_DESTINATION,
    ROLE_COPY_KIND,
    ROLE_FLAGS,
    ROLE_VALUE,
    ROLE_GRID, /* the first of three */
    ROLE_BLOCK,
    ROLE_SHARED,
    ROLE_EXECUTABLE,
    ROLE_BATCH_COUNT,
    ROLE_FUNCTION,
    ROLE_PARAMETERS,
    ROLE_PACKED_PARAMETERS,
    /* Pointers to what the call reads. */
    ROLE_BATCH_SIZES,       /* after ROLE_BATCH_COUNT */
    ROLE_MEMORY_OPERATIONS, /* likewise */
    ROLE_NODE_PARAMETERS,
    ROLE_RUNTIME_LAUNCH,
    ROLE_DRIVER_LAUNCH,
    ROLE_RUNTIME_COPY_3D,
    ROLE_RUNTIME_PEER_3D,
    ROLE_COPY_OPERATION,
    ROLE_DRIVER_COPY_2D,
    ROLE_DRIVER_COPY_3D,
    ROLE_DRIVER_PEER_3D,
    /* Pointers to what the call makes. */
    ROLE_NEW_MEMORY,
    ROLE_NEW_PITCH,
    ROLE_NEW_STREAM,
    ROLE_NEW_EVENT,
    ROLE_NEW_GRAPH,
    ROLE_NEW_EXECUTABLE,
    ROLE_COUNT
};

struct argument {
    uint8_t role, offset, bytes;
};

struct signature {
    const char *name;
    struct argument arguments[9]; /* ends with ROLE_END */
};

/* Takes CUPTI's name for a callback. NULL if none of its arguments is needed or known. */
const struct signature *signatures_find(const char *callback_name);
