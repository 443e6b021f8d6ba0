/* The spool: how a traced process hands its records to `cutline record`, and why they outlive it.
 *
 * A private folder holds one settings file and one memory-mapped file per process. A process's file is
 * a header and then equal chunks. A chunk is filled by one writer at a time, read by the recorder as it
 * fills, and given back once its records are committed to the trace, so memory stays flat. Records are
 * never changed after `used` has moved past them. Both sides come from the same build. */
#pragma once

#include "base/clock.h"
#include "collect/common/host_run.h"
#include "collect/common/stack_setting.h"
#include "db/model.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SPOOL_VARIABLE "CUTLINE_SPOOL" /* names the folder */
#define SPOOL_SETTINGS_FILE "settings"
#define SPOOL_SUFFIX ".spool"
#define SPOOL_MAGIC UINT64_C(0x316c6f6f70736c63) /* its last byte is the layout's version */

enum {
    SPOOL_HEADER_BYTES = 64 << 10, /* a whole number of pages on every processor */
    SPOOL_CHUNK_BYTES = 256 << 10,
    SPOOL_MIN_CHUNKS = 8, /* definitions, a thread, the sampler, GPU work and CUPTI each hold one */
    SPOOL_MAX_CHUNKS = 8192,
    SPOOL_MAX_TEXT_BYTES = 32 << 10,
    SPOOL_ACTIVITY_KINDS = 64
};

enum spool_trigger {
    TRIGGER_NONE,
    TRIGGER_PROFILER_API,
    TRIGGER_NVTX
};

/* The times of a run that are kept or saved: the latest, and perhaps some earlier ones, as from before a
 * hang. All zero means the whole run. */
struct spool_spans {
    struct spool_span {
        int64_t from_ns, until_ns;
    } earlier, latest;
};

/* Written by the recorder before the program starts, and mapped by every process. */
struct spool_settings {
    uint64_t magic;
    int64_t epoch_ns, program_pid;
    int64_t flush_interval_ns, max_chunks, max_trace_bytes;
    int64_t delay_ns, duration_ns; /* 0 for none */
    int32_t trigger;
    bool trigger_once, all_calls, data, unified_memory, counters;
    struct stack_setting stacks;
    char trigger_range[256], trigger_domain[256];
    char cupti_path[PATH_MAX];
    char live_path[PATH_MAX];        /* where the trace grows, if not at its final path */
    atomic_bool stop;                /* the recorder wants no more */
    _Atomic int32_t unspooled;       /* processes that could not make their file */
    _Atomic int32_t unspooled_errno; /* and why the last could not */

    /* The settings of release 0.1.0 end here. For its spools the rest reads as zero. */
    int64_t boot_ns;           /* the Unix time of booting, as the system had it at the epoch */
    char trace_path[PATH_MAX]; /* absolute */
    int64_t last_commit;       /* the records of this and earlier commits have left the spool */
    bool keep_arguments, no_host_samples;
    atomic_bool has_events; /* some process has recorded a call, a range, a mark or GPU work */
    bool stands_by, is_cold;
    int64_t every_ns, last_ns; /* 0 for none */
    _Atomic int64_t attached_until_ns;
    struct spool_spans kept; /* under --last */
};

struct spool_header {
    uint64_t magic;
    int64_t pid, mapped_chunks;
    _Atomic int64_t chunk_count; /* chunks that have disk space */
    _Atomic int64_t next_sequence;
    _Atomic int64_t dropped_for_space, dropped_by_cupti;
    _Atomic int64_t flush_count;
    _Atomic int64_t correlation_base; /* a recent correlation, from which 32-bit ones are widened */
    atomic_bool used_cuda, traces_gpu, ended_cleanly;
    _Atomic uint8_t exit_status;
    /* These describe CUPTI's records to whoever reads a buffer that CUPTI has not given back. */
    uint32_t cupti_version;
    uint16_t activity_bytes[SPOOL_ACTIVITY_KINDS];
    /* The recorder's notes, for a successor should it die. */
    int64_t trace_process, finished_in_commit;
    _Alignas(64) _Atomic uint64_t free_chunks[SPOOL_MAX_CHUNKS / 64];

    /* The header of release 0.1.0 ends here. */
    int64_t started_ns;
    _Atomic int32_t bell; /* a futex, on which the collector's thread sleeps */
    atomic_bool is_recording;
};

enum chunk_state {
    CHUNK_IDLE,
    CHUNK_OPEN,
    CHUNK_SEALED,
    CHUNK_LENT /* to CUPTI, as an activity buffer */
};

/* In the order in which they are best read. */
enum chunk_content {
    CONTENT_DEFINITIONS, /* never given back, so that other records can refer to them */
    CONTENT_THREAD,
    CONTENT_GPU
};

struct spool_chunk {
    _Atomic uint32_t state;
    _Atomic uint32_t used; /* bytes of `data` */
    uint32_t content;
    int64_t sequence; /* orders the chunks of one writer */
    /* The recorder's notes: the trace holds `committed` bytes, or `offered` if that commit happened. */
    _Alignas(64) uint32_t committed;
    uint32_t offered;
    int64_t offered_in_commit;
    _Alignas(64) unsigned char data[];
};

#define SPOOL_DATA_BYTES (SPOOL_CHUNK_BYTES - sizeof(struct spool_chunk))

/* The `data` of a lent chunk. */
struct spool_activity_buffer {
    _Atomic int64_t lent_at_flush;
    uint8_t taken[SPOOL_CHUNK_BYTES / 64]; /* a bit for each 8 bytes: the record there has been spooled */
    _Alignas(64) uint8_t records[];
};

#define SPOOL_ACTIVITY_BYTES (SPOOL_DATA_BYTES - sizeof(struct spool_activity_buffer))

/* What `key`, `name`, the fields and the trailing text of each type hold. A text id is the offset in
 * the file of a RECORD_TEXT. In a return, a mark and either end of a range, the event's named arguments may
 * follow the text and its NUL, as an entry list: the kind is an enum value_type, the first text is the key,
 * and the value is the number, the bits of a double, or the second text. */
enum record_type {
    RECORD_TEXT = 1,     /* text */
    RECORD_NOTICE,       /* key: enum notice_kind; text */
    RECORD_PROPERTY,     /* name: its key; text */
    RECORD_STREAM,       /* key: its id; name; struct spool_stream */
    RECORD_CONTEXT,      /* key: its id; struct spool_context */
    RECORD_DEVICE,       /* key: its id; name; struct spool_device; text: UUID */
    RECORD_NAME_POINTER, /* key: an address that CUPTI uses for a name; name */
    RECORD_THREAD_NAME,  /* key: 1 if given through NVTX; text */
    RECORD_CALL,         /* key: correlation; name; struct call_detail, whose `kernel` is a text id */
    RECORD_RETURN,       /* key: correlation; struct call_detail with what became known */
    RECORD_RANGE_BEGIN,  /* key: depth; name: domain; text. Its time is unique within the process. */
    RECORD_RANGE_END,    /* key: the time of its beginning */
    RECORD_MARK,         /* name: domain; text */
    RECORD_OPERATION,    /* key: correlation; name; struct spool_operation */
    RECORD_OVERHEAD,     /* key: correlation; struct spool_overhead; text */
    RECORD_PAGE_FAULT,   /* text */
    RECORD_GRAPH_NODE,   /* struct graph_node */
    RECORD_EDGE_ADDED,   /* struct graph_edge */
    RECORD_EDGE_REMOVED,
    RECORD_BUFFER_USE,  /* struct buffer_use */
    RECORD_MEASUREMENT, /* key: correlation; see counter_plan.h; text: the reason */
    RECORD_COUNTERS,    /* key: correlation; see counter_plan.h */
    RECORD_SAMPLES,     /* see counter_plan.h */
    RECORD_REMARK,      /* text, for the user at once and not for the trace */
    RECORD_STACK,       /* key: what later returns of this thread have as `stack`; text: see stack_record.h */
    RECORD_HOST_STACK,  /* the same for later runs */
    RECORD_HOST_RUN,    /* struct host_run; text: the thread's name */
    RECORD_LONG_CALL,   /* key: correlation; text: its stack, in case it never returns */
    RECORD_WINDOW       /* key: when it opened; its time is when it closed, or 0 */
};

/* Whether losing it leaves every event in place. */
static inline bool record_is_sample(enum record_type type)
{
    return type == RECORD_HOST_STACK || type == RECORD_HOST_RUN || type == RECORD_LONG_CALL;
}

/* Fields are the members of a struct of int64_t; only the known ones are stored. Text or other bytes
 * follow them, then NULs to the end of the record. */
struct spool_record {
    uint16_t type, words; /* its size, in units of 8 bytes */
    uint32_t tid;
    int64_t time_ns; /* by spool_now_ns; 0 if not measured */
    int64_t key;
    uint32_t name;
    uint32_t known; /* a bit for each stored field */
    int64_t fields[];
};

struct spool_stream {
    int64_t context, kind, priority;
};

struct spool_context {
    int64_t device, default_stream;
};

/* The end of a struct device. */
struct spool_device {
    int64_t compute_major, compute_minor, memory_bytes, copy_engines, sm_count;
    int64_t max_warps_per_sm, max_blocks_per_sm, registers_per_sm, shared_bytes_per_sm;
};

struct spool_operation {
    int64_t category, end_ns, device, stream;
    struct op_detail detail;
};

struct spool_overhead {
    int64_t category, end_ns;
};

_Static_assert(offsetof(struct device, compute_major) + sizeof(struct spool_device) == sizeof(struct device),
               "layout");
_Static_assert(sizeof(struct spool_operation) <= 32 * sizeof(int64_t), "`known` has 32 bits");
_Static_assert(sizeof(struct call_detail) <= 32 * sizeof(int64_t), "`known` has 32 bits");
_Static_assert(offsetof(struct spool_operation, end_ns) == 8 && offsetof(struct host_run, start_ns) == 0 &&
                   offsetof(struct host_run, end_ns) == 8,
               "spool_record_span finds them there");
_Static_assert(sizeof(struct spool_header) <= SPOOL_HEADER_BYTES, "the header must fit");

/* A record before it is stored or after it is read. */
struct spool_entry {
    enum record_type type;
    uint32_t tid, name;
    int64_t time_ns, key;
    const void *fields;
    size_t fields_bytes;
    const char *text;
    size_t text_bytes; /* without a NUL; may be any bytes */
};

#define SPOOL_FIELDS(value) .fields = &(value), .fields_bytes = sizeof(value)
#define SPOOL_TEXT(value) .text = (value), .text_bytes = spool_text_length(value)

static inline size_t spool_text_length(const char *text)
{
    size_t length = strlen(text);
    return length < SPOOL_MAX_TEXT_BYTES ? length : SPOOL_MAX_TEXT_BYTES;
}

/* The one clock of a recording, for the recorder, every process and CUPTI. It starts as Unix time, and runs
 * on evenly when the system's clock is set. */
static inline int64_t spool_now_ns(const struct spool_settings *settings)
{
    return settings->boot_ns + clock_ns(CLOCK_BOOTTIME);
}

/* Whether recording may begin in mid-run, as the processes' RECORD_WINDOWs then tell. */
static inline bool spool_has_windows(const struct spool_settings *settings)
{
    return settings->stands_by || settings->delay_ns || settings->every_ns ||
           settings->trigger != TRIGGER_NONE;
}

static inline void spool_ring_bell(struct spool_header *header)
{
    header->bell++;
    syscall(SYS_futex, &header->bell, FUTEX_WAKE, 1);
}

/* The size of a file with this many chunks. */
static inline int64_t spool_bytes(int64_t chunks)
{
    return SPOOL_HEADER_BYTES + chunks * SPOOL_CHUNK_BYTES;
}

static inline struct spool_chunk *spool_chunk(const struct spool_header *header, int64_t index)
{
    return (struct spool_chunk *)((char *)header + SPOOL_HEADER_BYTES + index * SPOOL_CHUNK_BYTES);
}

static inline void spool_give_back(struct spool_header *header, struct spool_chunk *chunk)
{
    size_t index = (size_t)((char *)chunk - (char *)spool_chunk(header, 0)) / SPOOL_CHUNK_BYTES;
    atomic_store(&chunk->state, CHUNK_IDLE);
    atomic_fetch_or(&header->free_chunks[index / 64], UINT64_C(1) << index % 64);
}

static inline void spool_forget_fields(void *fields, size_t bytes)
{
#pragma GCC unroll 32
    for (size_t i = 0; i < bytes / sizeof(int64_t); i++)
        ((int64_t *)fields)[i] = UNKNOWN;
}

static inline size_t spool_most_bytes(const struct spool_entry *entry)
{
    return sizeof(struct spool_record) + entry->fields_bytes + entry->text_bytes + 8;
}

/* `record` has room for spool_most_bytes. Returns the bytes used. */
static inline size_t spool_pack(struct spool_record *record, const struct spool_entry *entry)
{
    const int64_t *fields = entry->fields;
    int64_t *out = record->fields;
    uint32_t known = 0;
    size_t count = entry->fields_bytes / sizeof *fields;
#pragma GCC unroll 32
    for (size_t i = 0; i < 32; i++) { /* unrolled, so that each field has a branch of its own to predict */
        if (i == count)
            break;
        if (fields[i] != UNKNOWN) {
            *out++ = fields[i];
            known |= UINT32_C(1) << i;
        }
    }
    if (entry->text) {
        out[entry->text_bytes / 8] = 0;
        memcpy(out, entry->text, entry->text_bytes);
        out += entry->text_bytes / 8 + 1;
    }
    size_t bytes = (size_t)((char *)out - (char *)record);
    *record = (struct spool_record){.type = entry->type,
                                    .words = bytes / 8,
                                    .tid = entry->tid,
                                    .time_ns = entry->time_ns,
                                    .key = entry->key,
                                    .name = entry->name,
                                    .known = known};
    return bytes;
}

/* Sets the fields that the record knows, and leaves the others. */
static inline void spool_unpack(const struct spool_record *record, void *fields, size_t bytes)
{
    const int64_t *in = record->fields;
    for (uint32_t known = record->known; known; known &= known - 1) {
        size_t i = (size_t)__builtin_ctz(known);
        if (i < bytes / sizeof *in)
            ((int64_t *)fields)[i] = *in++;
    }
}

/* The bytes after the fields, NULs included. */
static inline size_t spool_text_bytes(const struct spool_record *record)
{
    return record->words * 8U - sizeof *record - 8 * (size_t)__builtin_popcount(record->known);
}

/* The time that a record concerns; zero if it has none. */
static inline struct spool_span spool_record_span(const struct spool_record *record)
{
    int64_t fields[2] = {0, 0};
    if (record->type == RECORD_OPERATION || record->type == RECORD_HOST_RUN)
        for (size_t i = 0, stored = 0; i < 2; i++)
            fields[i] = record->known >> i & 1 ? record->fields[stored++] : 0;
    if (record->type == RECORD_HOST_RUN)
        return (struct spool_span){fields[0], fields[1]};
    int64_t from_ns = record->type == RECORD_RANGE_END ? record->key : record->time_ns;
    return (struct spool_span){from_ns, fields[1] > record->time_ns ? fields[1] : record->time_ns};
}

/* The errors that leave a context unusable have the same numbers in both APIs. */
static inline bool spool_result_is_fault(int64_t result)
{
    return result == 214 || result == 700 || result == 702 || result == 710 ||
           (result >= 714 && result <= 719);
}

static inline const char *spool_text(const struct spool_record *record)
{
    return spool_text_bytes(record) ? (const char *)&record->fields[__builtin_popcount(record->known)] : "";
}

/* CUPTI's ids have 32 bits and wrap. This gives the 64-bit id that lies nearest to recent ones. */
static inline int64_t spool_widen_correlation(struct spool_header *header, uint32_t narrow)
{
    int64_t base = atomic_load_explicit(&header->correlation_base, memory_order_relaxed);
    if (!narrow)
        return 0;
    int64_t wide = base ? base + (int32_t)(narrow - (uint32_t)base) : narrow;
    if (!base || wide - base > 1 << 24)
        atomic_store_explicit(&header->correlation_base, wide, memory_order_relaxed);
    return wide;
}
