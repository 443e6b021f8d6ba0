#include "collect/common/activity.h"

#include <cupti_activity.h>
#include <stdio.h>

/* CUPTI's structs only grow at their ends, so CUDA 12.0's layouts read the records of any later library. */
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;
typedef CUpti_ActivityMemset4 memset_record;
typedef CUpti_ActivityOverhead overhead_record;
typedef CUpti_ActivityDevice4 device_record;
typedef CUpti_ActivityContext context_record;
typedef CUpti_ActivityUnifiedMemoryCounter2 unified_record;

/* Later fields lie right after those structs, from these versions of the library on. */
enum {
    VERSION_WITH_OVERHEAD_CORRELATION = 22,
    VERSION_WITH_COPY_COUNT = 26
};

#if CUPTI_API_VERSION >= 26
_Static_assert(offsetof(CUpti_ActivityMemcpy6, copyCount) == sizeof(copy_record), "layout");
_Static_assert(offsetof(CUpti_ActivityOverhead3, correlationId) == sizeof(overhead_record), "layout");
#endif

#define UNFINISHED_BIT UINT32_C(0x80000000) /* of `kind`, while CUPTI still waits for a record's times */

static int64_t unless_zero(uint64_t value)
{
    return value ? (int64_t)value : UNKNOWN;
}

/* Sets what kernels, copies and memsets have in common, under the same names. */
#define BEGIN_OPERATION(operation, record, its_category)                      \
    do {                                                                      \
        spool_forget_fields(&(operation), sizeof(operation));                 \
        (operation).category = (its_category);                                \
        (operation).end_ns = (int64_t)(record)->end;                          \
        (operation).device = (record)->deviceId;                              \
        (operation).stream = (record)->streamId;                              \
        (operation).detail.context = (record)->contextId;                     \
        (operation).detail.graph = unless_zero((record)->graphId);            \
        (operation).detail.graph_node = unless_zero((record)->graphNodeId);   \
        (operation).detail.channel_type = unless_zero((record)->channelType); \
        if ((record)->channelType)                                            \
            (operation).detail.channel = (record)->channelID;                 \
    } while (0)

static void emit_operation(const struct activity_sink *sink, const struct spool_operation *operation,
                           uint64_t start_ns, uint32_t correlation, uint32_t name)
{
    sink->entry(sink->context,
                &(struct spool_entry){.type = RECORD_OPERATION,
                                      .time_ns = (int64_t)start_ns,
                                      .key = spool_widen_correlation(sink->header, correlation),
                                      .name = name,
                                      SPOOL_FIELDS(*operation)});
}

static void convert_kernel(const struct activity_sink *sink, const kernel_record *record)
{
    struct spool_operation operation;
    BEGIN_OPERATION(operation, record, CATEGORY_KERNEL);
    struct op_detail *detail = &operation.detail;
    detail->grid_x = record->gridX;
    detail->grid_y = record->gridY;
    detail->grid_z = record->gridZ;
    detail->block_x = record->blockX;
    detail->block_y = record->blockY;
    detail->block_z = record->blockZ;
    detail->registers = record->registersPerThread;
    detail->static_shared_bytes = record->staticSharedMemory;
    detail->dynamic_shared_bytes = record->dynamicSharedMemory;
    detail->local_bytes = record->localMemoryPerThread;
    detail->carveout_bytes = unless_zero(record->sharedMemoryExecuted);
    emit_operation(sink, &operation, record->start, record->correlationId,
                   record->name ? sink->name(sink->context, record->name) : 0);
}

static void describe_copy(struct op_detail *detail, uint64_t bytes, uint8_t copy_kind, uint8_t source_kind,
                          uint8_t destination_kind)
{
    detail->bytes = (int64_t)bytes;
    detail->direction = direction_of_copy_kind(copy_kind);
    detail->source_kind = unless_zero(source_kind);
    detail->destination_kind = unless_zero(destination_kind);
}

static void convert_copy(const struct activity_sink *sink, const copy_record *record)
{
    struct spool_operation operation;
    BEGIN_OPERATION(operation, record, CATEGORY_COPY);
    describe_copy(&operation.detail, record->bytes, record->copyKind, record->srcKind, record->dstKind);
    if (sink->header->cupti_version >= VERSION_WITH_COPY_COUNT) {
        uint64_t count;
        memcpy(&count, record + 1, sizeof count);
        operation.detail.copy_count = unless_zero(count);
    }
    uint32_t correlation = record->correlationId ? record->correlationId : record->runtimeCorrelationId;
    emit_operation(sink, &operation, record->start, correlation, 0);
}

static void convert_peer_copy(const struct activity_sink *sink, const peer_copy_record *record)
{
    struct spool_operation operation;
    BEGIN_OPERATION(operation, record, CATEGORY_COPY);
    describe_copy(&operation.detail, record->bytes, record->copyKind, record->srcKind, record->dstKind);
    operation.detail.source_device = record->srcDeviceId;
    operation.detail.destination_device = record->dstDeviceId;
    emit_operation(sink, &operation, record->start, record->correlationId, 0);
}

static void convert_memset(const struct activity_sink *sink, const memset_record *record)
{
    struct spool_operation operation;
    BEGIN_OPERATION(operation, record, CATEGORY_MEMSET);
    operation.detail.bytes = (int64_t)record->bytes;
    operation.detail.value = record->value;
    operation.detail.destination_kind = unless_zero(record->memoryKind);
    emit_operation(sink, &operation, record->start, record->correlationId, 0);
}

/* By number, since older headers lack the later kinds. */
static const struct {
    uint32_t kind;
    enum category category;
    const char *name;
} OVERHEADS[] = {
    {0, CATEGORY_PROFILER, "Profiler overhead"},
    {1, CATEGORY_LOADING, "JIT compilation"},
    {1 << 16, CATEGORY_PROFILER, "Profiler buffer flush"},
    {2 << 16, CATEGORY_PROFILER, "Profiler instrumentation"},
    {3 << 16, CATEGORY_PROFILER, "Profiler resources"},
    {4 << 16, CATEGORY_LOADING, "Module loading"},
    {5 << 16, CATEGORY_LOADING, "Lazy function loading"},
    {6 << 16, CATEGORY_QUEUE_FULL, "Command buffer full"},
    {7 << 16, CATEGORY_PROFILER, "Profiler buffer request"},
    {8 << 16, CATEGORY_PROFILER, "Profiler unified-memory set-up"},
};

static void convert_overhead(const struct activity_sink *sink, const overhead_record *record)
{
    bool on_host = record->objectKind == CUPTI_ACTIVITY_OBJECT_THREAD ||
                   record->objectKind == CUPTI_ACTIVITY_OBJECT_PROCESS;
    if (!on_host || !record->start || !record->end)
        return;
    size_t which = sizeof OVERHEADS / sizeof OVERHEADS[0] - 1;
    while (which && OVERHEADS[which].kind != (uint32_t)record->overheadKind)
        which--;
    uint32_t correlation = 0;
    if (sink->header->cupti_version >= VERSION_WITH_OVERHEAD_CORRELATION)
        memcpy(&correlation, record + 1, sizeof correlation);
    struct spool_overhead overhead = {OVERHEADS[which].category, (int64_t)record->end};
    sink->entry(sink->context,
                &(struct spool_entry){.type = RECORD_OVERHEAD,
                                      .tid = record->objectId.pt.threadId,
                                      .time_ns = (int64_t)record->start,
                                      .key = spool_widen_correlation(sink->header, correlation),
                                      SPOOL_FIELDS(overhead),
                                      SPOOL_TEXT(OVERHEADS[which].name)});
}

static void convert_device(const struct activity_sink *sink, const device_record *record)
{
    if (!record->isCudaVisible)
        return;
    struct spool_device device = {.compute_major = record->computeCapabilityMajor,
                                  .compute_minor = record->computeCapabilityMinor,
                                  .memory_bytes = (int64_t)record->globalMemorySize,
                                  .copy_engines = record->numMemcpyEngines,
                                  .sm_count = record->numMultiprocessors,
                                  .max_warps_per_sm = record->maxWarpsPerMultiprocessor,
                                  .max_blocks_per_sm = record->maxBlocksPerMultiprocessor,
                                  .registers_per_sm = record->maxRegistersPerMultiprocessor,
                                  .shared_bytes_per_sm = record->maxSharedMemoryPerMultiprocessor};
    char uuid[40], *end = uuid;
    for (int i = 0; i < 16; i++)
        end += snprintf(end, 4, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                        (unsigned char)record->uuid.bytes[i]);
    sink->entry(sink->context,
                &(struct spool_entry){.type = RECORD_DEVICE,
                                      .key = record->id,
                                      .name = record->name ? sink->name(sink->context, record->name) : 0,
                                      SPOOL_FIELDS(device),
                                      SPOOL_TEXT(uuid)});
}

static void convert_context(const struct activity_sink *sink, const context_record *record)
{
    struct spool_context context = {record->deviceId, record->nullStreamId};
    sink->entry(sink->context, &(struct spool_entry){
                                   .type = RECORD_CONTEXT, .key = record->contextId, SPOOL_FIELDS(context)});
}

static void convert_stream(const struct activity_sink *sink, const CUpti_ActivityStream *record)
{
    struct spool_stream stream = {record->contextId, UNKNOWN, (int32_t)record->priority};
    if (record->flag == CUPTI_ACTIVITY_STREAM_CREATE_FLAG_DEFAULT)
        stream.kind = STREAM_BLOCKING;
    else if (record->flag == CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NON_BLOCKING)
        stream.kind = STREAM_NON_BLOCKING;
    else if (record->flag == CUPTI_ACTIVITY_STREAM_CREATE_FLAG_NULL)
        stream.kind = STREAM_LEGACY_DEFAULT;
    sink->entry(sink->context,
                &(struct spool_entry){.type = RECORD_STREAM, .key = record->streamId, SPOOL_FIELDS(stream)});
}

static void convert_migration(const struct activity_sink *sink, const unified_record *record,
                              enum direction direction)
{
    struct spool_operation operation;
    spool_forget_fields(&operation, sizeof operation);
    operation.category = CATEGORY_COPY;
    operation.end_ns = (int64_t)record->end;
    operation.device = direction == DIRECTION_DEVICE_TO_HOST ? record->srcId : record->dstId;
    operation.stream = 0;
    struct op_detail *detail = &operation.detail;
    detail->bytes = (int64_t)record->value;
    detail->direction = direction;
    detail->source_kind = detail->destination_kind = MEMORY_MANAGED;
    detail->migration = record->flags <= MIGRATION_ACCESS_COUNTERS ? record->flags : MIGRATION_UNSTATED;
    if (direction == DIRECTION_PEER) {
        detail->source_device = record->srcId;
        detail->destination_device = record->dstId;
    }
    emit_operation(sink, &operation, record->start, 0, 0);
}

static void convert_unified(const struct activity_sink *sink, const unified_record *record)
{
    struct spool_entry fault = {.type = RECORD_PAGE_FAULT, .time_ns = (int64_t)record->start};
    switch (record->counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
        convert_migration(sink, record, DIRECTION_HOST_TO_DEVICE);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
        convert_migration(sink, record, DIRECTION_DEVICE_TO_HOST);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
        convert_migration(sink, record, DIRECTION_PEER);
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
        fault.text = "CPU page fault";
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
        fault.text = "GPU page faults";
        break;
    default:
        break;
    }
    if (fault.text) {
        fault.text_bytes = strlen(fault.text);
        sink->entry(sink->context, &fault);
    }
}

void activity_convert(const struct activity_sink *sink, const void *record)
{
    switch (((const CUpti_Activity *)record)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        convert_kernel(sink, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        convert_copy(sink, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        convert_peer_copy(sink, record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        convert_memset(sink, record);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        convert_overhead(sink, record);
        break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        convert_device(sink, record);
        break;
    case CUPTI_ACTIVITY_KIND_CONTEXT:
        convert_context(sink, record);
        break;
    case CUPTI_ACTIVITY_KIND_STREAM:
        convert_stream(sink, record);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        convert_unified(sink, record);
        break;
    default:
        break;
    }
}

bool activity_take(struct spool_activity_buffer *buffer, const void *record)
{
    size_t slot = (size_t)((const uint8_t *)record - buffer->records) / 8;
    bool fresh = !(buffer->taken[slot / 8] >> slot % 8 & 1);
    buffer->taken[slot / 8] |= 1U << slot % 8;
    return fresh;
}

union any_record {
    uint32_t kind;
    kernel_record kernel;
    copy_record copy;
    memset_record memset;
    uint64_t room[128];
};

_Static_assert(offsetof(kernel_record, start) == offsetof(copy_record, start) &&
                   offsetof(kernel_record, start) == offsetof(memset_record, start) &&
                   offsetof(kernel_record, start) == offsetof(peer_copy_record, start),
               "the times of every operation lie at one place");

static bool is_operation(uint32_t kind)
{
    return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
           kind == CUPTI_ACTIVITY_KIND_MEMCPY2 || kind == CUPTI_ACTIVITY_KIND_MEMSET;
}

void activity_salvage(const struct activity_sink *sink, struct spool_activity_buffer *buffer,
                      bool unfinished_too)
{
    for (size_t offset = 0, bytes; offset + 8 <= SPOOL_ACTIVITY_BYTES; offset += bytes) {
        uint8_t *place = buffer->records + offset;
        uint32_t flagged = __atomic_load_n((uint32_t *)place, __ATOMIC_ACQUIRE);
        uint32_t kind = flagged & ~UNFINISHED_BIT;
        union any_record copy;
        bytes = kind < SPOOL_ACTIVITY_KINDS ? sink->header->activity_bytes[kind] : 0;
        if (!bytes || bytes % 8 || bytes > sizeof copy || offset + bytes > SPOOL_ACTIVITY_BYTES)
            return;
        if (flagged != kind && !(unfinished_too && is_operation(kind)))
            continue;
        memcpy(&copy, place, bytes);
        copy.kind = kind;
        if (is_operation(kind) &&
            (flagged != kind || !copy.kernel.start || copy.kernel.end < copy.kernel.start)) {
            if (!unfinished_too)
                continue;
            copy.kernel.start = copy.kernel.end = 0;
        }
        if (activity_take(buffer, place))
            activity_convert(sink, &copy);
    }
}
