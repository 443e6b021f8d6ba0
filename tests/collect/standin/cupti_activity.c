/* The stand-in's activity buffers. */
#include "standin.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define UNFINISHED_BIT 0x80000000U

struct waiting_record {
    CUpti_ActivityKernel9 *place;
    uint64_t start, end;
    bool hangs;
};

struct lent_buffer {
    struct lent_buffer *next;
    CUpti_BuffersCallbackCompleteFunc complete;
    uint8_t *bytes;
    size_t size, used, waiting_count;
    struct waiting_record waiting[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct lent_buffer *current, *sealed;
static atomic_bool kinds[256];
static atomic_size_t dropped;
static bool has_borrowed;
static union standin_any_record last_device, last_context;

/* As the real libraries of these versions step. */
static size_t record_bytes(uint32_t kind)
{
    static _Atomic uint32_t version;
    if (!version) {
        uint32_t reported;
        cuptiGetVersion(&reported);
        version = reported;
    }
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return version >= 130100 ? 232 : version >= 130000 ? 216 : 208;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return version >= 26 ? 96 : 88;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return 96;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return 88;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return version >= 22 ? 56 : 40;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        return version >= 22 ? 184 : 176;
    case CUPTI_ACTIVITY_KIND_CONTEXT:
        return version >= 24 ? 32 : 16;
    case CUPTI_ACTIVITY_KIND_STREAM:
        return 24;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return version >= 26 ? 104 : 64;
    default:
        return 0;
    }
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + record_bytes((*record)->kind) : buffer;
    if (next >= buffer + valid_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return record_bytes((*record)->kind) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

static void finish_records(struct lent_buffer *buffer, bool forced)
{
    size_t left = 0;
    for (size_t i = 0; i < buffer->waiting_count; i++) {
        struct waiting_record record = buffer->waiting[i];
        if (record.hangs && !forced) {
            buffer->waiting[left++] = record;
            continue;
        }
        record.place->start = record.hangs ? 0 : record.start;
        record.place->end = record.hangs ? 0 : record.end;
        uint32_t *kind = (uint32_t *)(void *)record.place;
        __atomic_store_n(kind, *kind & ~UNFINISHED_BIT, __ATOMIC_RELEASE);
    }
    buffer->waiting_count = left;
}

static void deliver(bool forced)
{
    if (current) {
        current->next = sealed;
        sealed = current;
        current = NULL;
    }
    for (struct lent_buffer **link = &sealed, *buffer; (buffer = *link);) {
        finish_records(buffer, forced);
        if (buffer->waiting_count) {
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        buffer->complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        free(buffer);
    }
}

static void borrow(void)
{
    uint8_t *bytes = NULL;
    size_t size = 0, max_records = 0;
    request(&bytes, &size, &max_records);
    has_borrowed = true;
    if (!bytes || !(current = malloc(sizeof *current + size / 88 * sizeof *current->waiting)))
        abort();
    *current = (struct lent_buffer){.complete = complete, .bytes = bytes, .size = size};
}

static bool is_operation(uint32_t kind)
{
    return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
           kind == CUPTI_ACTIVITY_KIND_MEMCPY2 || kind == CUPTI_ACTIVITY_KIND_MEMSET;
}

void standin_record(const void *record, bool hangs)
{
    uint32_t kind = ((const CUpti_Activity *)record)->kind;
    size_t bytes = record_bytes(kind);
    if (kind == CUPTI_ACTIVITY_KIND_DEVICE || kind == CUPTI_ACTIVITY_KIND_CONTEXT) {
        pthread_mutex_lock(&lock);
        memcpy(kind == CUPTI_ACTIVITY_KIND_DEVICE ? &last_device : &last_context, record, bytes);
        pthread_mutex_unlock(&lock);
    }
    if (hangs)
        standin_has_endless_work = true;
    if (!kinds[kind])
        return;
    pthread_mutex_lock(&lock);
    if (current && current->used + bytes > current->size)
        deliver(false);
    if (!current)
        borrow();
    uint8_t *place = current->bytes + current->used;
    current->used += bytes;
    memcpy(place + sizeof kind, (const char *)record + sizeof kind, bytes - sizeof kind);
    if (is_operation(kind)) {
        CUpti_ActivityKernel9 *timed = (void *)place; /* every operation keeps its times there */
        current->waiting[current->waiting_count++] =
            (struct waiting_record){timed, timed->start, timed->end, hangs};
        timed->start = timed->end = 0;
        kind |= UNFINISHED_BIT;
    }
    __atomic_store_n((uint32_t *)place, kind, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    pthread_mutex_lock(&lock);
    if (request && !has_borrowed) /* where the real one may deadlock */
        abort();
    deliver(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    pthread_mutex_lock(&lock);
    deliver(false);
    request = on_request;
    complete = on_complete;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    if (!record_bytes(kind)) /* the other kinds serialise kernels, or put a hook on every call */
        abort();
    kinds[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind)
{
    cuptiActivityEnable(kind);
    pthread_mutex_lock(&lock);
    union standin_any_record record = kind == CUPTI_ACTIVITY_KIND_DEVICE ? last_device : last_context;
    pthread_mutex_unlock(&lock);
    if (record.kind == kind)
        standin_record(&record, false);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kinds[kind] = false;
    return CUPTI_SUCCESS;
}

bool standin_kind_is_enabled(CUpti_ActivityKind kind)
{
    return kinds[kind];
}

void standin_drop_records(size_t count)
{
    dropped += count;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *bytes, void *value)
{
    return CUPTI_SUCCESS;
}

static _Atomic CUpti_TimestampCallbackFunc chosen_clock;

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    chosen_clock = clock;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *time_ns)
{
    if (chosen_clock) {
        *time_ns = chosen_clock();
        return CUPTI_SUCCESS;
    }
    struct timespec now;
    clock_gettime(getenv("STANDIN_WSL") ? CLOCK_MONOTONIC_RAW : CLOCK_REALTIME, &now);
    *time_ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                                       uint32_t count)
{
    return CUPTI_SUCCESS;
}
