#include "collect/guest/arguments.h"

#include "collect/common/spool.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

enum {
    ATTRIBUTE_LAUNCH_COMPLETION_EVENT = 12, /* which older headers lack */
    MAX_LISTED_OPERATIONS = 16
};

/* The runtime's launch attributes are the driver's under other names. */
_Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute) &&
                   offsetof(cudaLaunchAttribute, val) == offsetof(CUlaunchAttribute, value) &&
                   (int)cudaLaunchAttributeProgrammaticEvent == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT,
               "layout");

#define KEEP(role, member) [ROLE_##role] = offsetof(struct arguments, member) + 1

/* The arguments that are kept as they are, each as one word: where it goes, plus one. */
static const uint16_t KEPT[ROLE_COUNT] = {KEEP(EVENT, detail.event),
                                          KEEP(SOURCE, detail.source),
                                          KEEP(DESTINATION, detail.destination),
                                          KEEP(FLAGS, detail.flags),
                                          KEEP(SHARED, detail.shared_bytes),
                                          KEEP(FUNCTION, function),
                                          KEEP(PARAMETERS, parameters),
                                          KEEP(PACKED_PARAMETERS, packed_parameters),
                                          KEEP(EXECUTABLE, executable),
                                          KEEP(NODE_PARAMETERS, node_parameters),
                                          KEEP(NEW_MEMORY, new_memory),
                                          KEEP(NEW_PITCH, new_pitch),
                                          KEEP(NEW_STREAM, new_stream),
                                          KEEP(NEW_EVENT, new_event),
                                          KEEP(NEW_GRAPH, new_graph),
                                          KEEP(NEW_EXECUTABLE, new_executable)};

static void multiply_bytes(struct call_detail *detail, uint64_t factor)
{
    detail->bytes = (int64_t)((detail->bytes == UNKNOWN ? 1 : (uint64_t)detail->bytes) * factor);
}

static void read_extent(struct call_detail *detail, const struct cudaExtent *extent)
{
    multiply_bytes(detail, extent->width * extent->height * extent->depth);
}

static void read_triple(int64_t *x, int64_t *y, int64_t *z, const void *place)
{
    unsigned values[3];
    memcpy(values, place, sizeof values);
    *x = values[0];
    *y = values[1];
    *z = values[2];
}

static int64_t direction_between(bool from_host, bool to_host)
{
    if (from_host)
        return to_host ? DIRECTION_HOST_TO_HOST : DIRECTION_HOST_TO_DEVICE;
    return to_host ? DIRECTION_DEVICE_TO_HOST : DIRECTION_DEVICE_TO_DEVICE;
}

static int64_t direction_of_kind(uint64_t kind)
{
    if (kind > cudaMemcpyDeviceToDevice)
        return UNKNOWN;
    return direction_between(kind == cudaMemcpyHostToHost || kind == cudaMemcpyHostToDevice,
                             kind == cudaMemcpyHostToHost || kind == cudaMemcpyDeviceToHost);
}

static void set_stream(struct arguments *out, void *stream)
{
    out->has_stream = true;
    out->stream = stream;
}

static void read_attributes(struct arguments *out, const CUlaunchAttribute *attributes, unsigned count)
{
    for (unsigned i = 0; attributes && i < count; i++) {
        const CUlaunchAttributeValue *value = &attributes[i].value;
        bool is_programmatic = attributes[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT;
        if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            out->detail.programmatic = value->programmaticStreamSerializationAllowed != 0;
        /* Both kinds of value begin with their event. */
        if ((is_programmatic || (int)attributes[i].id == ATTRIBUTE_LAUNCH_COMPLETION_EVENT) &&
            value->programmaticEvent.event) {
            out->launch_events[is_programmatic] = value->programmaticEvent.event;
            out->detail.event = (intptr_t)value->programmaticEvent.event;
        }
    }
}

static void read_runtime_launch(struct arguments *out, const cudaLaunchConfig_t *launch)
{
    struct call_detail *detail = &out->detail;
    read_triple(&detail->grid_x, &detail->grid_y, &detail->grid_z, &launch->gridDim);
    read_triple(&detail->block_x, &detail->block_y, &detail->block_z, &launch->blockDim);
    detail->shared_bytes = (int64_t)launch->dynamicSmemBytes;
    set_stream(out, launch->stream);
    read_attributes(out, (const void *)launch->attrs, launch->numAttrs);
}

static void read_driver_launch(struct arguments *out, const CUlaunchConfig *launch)
{
    struct call_detail *detail = &out->detail;
    read_triple(&detail->grid_x, &detail->grid_y, &detail->grid_z, launch);
    read_triple(&detail->block_x, &detail->block_y, &detail->block_z,
                (const char *)launch + offsetof(CUlaunchConfig, blockDimX));
    detail->shared_bytes = launch->sharedMemBytes;
    set_stream(out, launch->hStream);
    read_attributes(out, launch->attrs, launch->numAttrs);
}

/* With an array at either end the width counts elements, whose size only the driver knows. */
static void read_runtime_3d(struct call_detail *detail, const void *source, const void *destination,
                            const struct cudaExtent *extent)
{
    detail->source = source ? (intptr_t)source : UNKNOWN;
    detail->destination = destination ? (intptr_t)destination : UNKNOWN;
    if ((source && destination) || !extent->width || !extent->height || !extent->depth)
        read_extent(detail, extent);
}

static int64_t driver_address(CUmemorytype type, const void *host, CUdeviceptr device)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return UNKNOWN;
    return type == CU_MEMORYTYPE_HOST ? (intptr_t)host : (int64_t)device;
}

/* The driver's 2D, 3D and peer descriptions name these members alike. */
#define READ_DRIVER_COPY(detail, type, pointer)                                                      \
    do {                                                                                             \
        const type *copy = (pointer);                                                                \
        (detail)->source = driver_address(copy->srcMemoryType, copy->srcHost, copy->srcDevice);      \
        (detail)->destination = driver_address(copy->dstMemoryType, copy->dstHost, copy->dstDevice); \
        multiply_bytes(detail, copy->WidthInBytes * copy->Height);                                   \
        if ((detail)->direction == UNKNOWN && copy->srcMemoryType != CU_MEMORYTYPE_UNIFIED &&        \
            copy->dstMemoryType != CU_MEMORYTYPE_UNIFIED)                                            \
            (detail)->direction = direction_between(copy->srcMemoryType == CU_MEMORYTYPE_HOST,       \
                                                    copy->dstMemoryType == CU_MEMORYTYPE_HOST);      \
    } while (0)

static void read_copy_description(struct call_detail *detail, enum role role, const void *pointer)
{
    if (role == ROLE_RUNTIME_COPY_3D) {
        const struct cudaMemcpy3DParms *copy = pointer;
        read_runtime_3d(detail, copy->srcPtr.ptr, copy->dstPtr.ptr, &copy->extent);
        detail->direction = direction_of_kind(copy->kind);
    } else if (role == ROLE_RUNTIME_PEER_3D) {
        const struct cudaMemcpy3DPeerParms *copy = pointer;
        read_runtime_3d(detail, copy->srcPtr.ptr, copy->dstPtr.ptr, &copy->extent);
    } else if (role == ROLE_COPY_OPERATION) {
#if CUDA_VERSION >= 12080
        const struct cudaMemcpy3DBatchOp *copy = pointer; /* which is laid out like the driver's */
        read_runtime_3d(detail, copy->src.type == cudaMemcpyOperandTypePointer ? copy->src.op.ptr.ptr : NULL,
                        copy->dst.type == cudaMemcpyOperandTypePointer ? copy->dst.op.ptr.ptr : NULL,
                        &copy->extent);
#endif
    } else if (role == ROLE_DRIVER_COPY_2D) {
        READ_DRIVER_COPY(detail, CUDA_MEMCPY2D, pointer);
    } else if (role == ROLE_DRIVER_COPY_3D) {
        READ_DRIVER_COPY(detail, CUDA_MEMCPY3D, pointer);
        multiply_bytes(detail, ((const CUDA_MEMCPY3D *)pointer)->Depth);
    } else {
        READ_DRIVER_COPY(detail, CUDA_MEMCPY3D_PEER, pointer);
        multiply_bytes(detail, ((const CUDA_MEMCPY3D_PEER *)pointer)->Depth);
    }
}

static void read_batch(struct call_detail *detail, const size_t *sizes)
{
    uint64_t total = 0;
    for (int64_t i = 0; sizes && i < detail->bytes; i++) /* which holds the count until now */
        total += sizes[i];
    detail->bytes = sizes ? (int64_t)total : UNKNOWN;
}

static void read_pointer(struct arguments *out, enum role role, void *pointer)
{
    switch (role) {
    case ROLE_RUNTIME_LAUNCH:
        read_runtime_launch(out, pointer);
        break;
    case ROLE_DRIVER_LAUNCH:
        read_driver_launch(out, pointer);
        break;
    case ROLE_CONTEXT:
        out->has_context = true;
        out->context = pointer;
        break;
    case ROLE_GREEN_CONTEXT:
        out->has_context = true;
        break;
    case ROLE_MEMORY_OPERATIONS:
        out->memory_operations = pointer;
        out->memory_operation_count = (size_t)out->detail.bytes; /* which held the count until now */
        out->detail.bytes = UNKNOWN;
        break;
    default:
        read_copy_description(&out->detail, role, pointer);
    }
}

static uint64_t read_integer(const void *place, size_t bytes)
{
    uint32_t narrow;
    uint64_t wide;
    if (bytes == sizeof narrow)
        return *(uint32_t *)memcpy(&narrow, place, sizeof narrow);
    return *(uint64_t *)memcpy(&wide, place, sizeof wide);
}

static void read_argument(struct arguments *out, const struct argument *argument, const void *place)
{
    struct call_detail *detail = &out->detail;
    uint64_t value = read_integer(place, argument->bytes);
    switch (argument->role) {
    case ROLE_STREAM:
        set_stream(out, (void *)value);
        break;
    case ROLE_SIZE:
    case ROLE_BATCH_COUNT:
        multiply_bytes(detail, value);
        break;
    case ROLE_SIZE_16_BIT:
        multiply_bytes(detail, value * 2);
        break;
    case ROLE_SIZE_32_BIT:
        multiply_bytes(detail, value * 4);
        break;
    case ROLE_EXTENT:
        read_extent(detail, place);
        break;
    case ROLE_BATCH_SIZES:
        read_batch(detail, (const size_t *)value);
        break;
    case ROLE_COPY_KIND:
        detail->direction = direction_of_kind(value);
        break;
    case ROLE_VALUE:
        out->has_value = true;
        out->value = value;
        break;
    case ROLE_GRID:
        read_triple(&detail->grid_x, &detail->grid_y, &detail->grid_z, place);
        break;
    case ROLE_BLOCK:
        read_triple(&detail->block_x, &detail->block_y, &detail->block_z, place);
        break;
    default:
        if (KEPT[argument->role])
            memcpy((char *)out + KEPT[argument->role] - 1, &value, sizeof value);
        else if (value)
            read_pointer(out, argument->role, (void *)value);
    }
}

void arguments_read(const struct call_kind *kind, const void *parameters, struct arguments *out)
{
    spool_forget_fields(&out->detail, sizeof out->detail);
    memset(&out->has_stream, 0, sizeof *out - offsetof(struct arguments, has_stream));
    if (!kind->signature || !parameters)
        return;
    out->detail.direction = kind->direction;
    if (kind->class == API_LAUNCH)
        out->detail.programmatic = 0;
    /* Copies and memsets that name no stream use the default one. */
    out->has_stream = kind->class == API_COPY || kind->class == API_MEMSET;
    for (const struct argument *argument = kind->signature->arguments; argument->role; argument++)
        read_argument(out, argument, (const char *)parameters + argument->offset);
}

static void list_member(struct entry_list *out, size_t index, const char *member, uint64_t number,
                        const char *text)
{
    char key[32];
    snprintf(key, sizeof key, "%zu.%s", index, member);
    entry_list_add(out, (struct list_entry){*text ? VALUE_TEXT : VALUE_INTEGER, (int64_t)number, key, text});
}

static void list_operation(struct entry_list *out, size_t index, const CUstreamBatchMemOpParams *operation)
{
    CUstreamBatchMemOpType type = operation->operation;
    bool waits = type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64;
    bool writes = type == CU_STREAM_MEM_OP_WRITE_VALUE_32 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    bool is_wide = type == CU_STREAM_MEM_OP_WAIT_VALUE_64 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    list_member(out, index, "operation", 0, waits ? "wait" : writes ? "write" : "other");
    if (!waits && !writes)
        return;
    const struct CUstreamMemOpWaitValueParams_st *given =
        &operation->waitValue; /* a write is laid out alike */
    list_member(out, index, "address", given->address, "");
    list_member(out, index, "value", is_wide ? given->value64 : given->value, "");
    list_member(out, index, "flags", given->flags, "");
}

void arguments_list_values(const struct arguments *arguments, struct entry_list *out)
{
    const CUstreamBatchMemOpParams *operations = arguments->memory_operations;
    size_t count = arguments->memory_operation_count;
    if (arguments->has_value)
        entry_list_add(out, (struct list_entry){VALUE_INTEGER, (int64_t)arguments->value, "value", ""});
    if (operations)
        entry_list_add(out, (struct list_entry){VALUE_INTEGER, (int64_t)count, "count", ""});
    for (size_t i = 0; operations && i < count && i < MAX_LISTED_OPERATIONS; i++)
        list_operation(out, i, &operations[i]);
}
