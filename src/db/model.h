/* The rows of a trace, as every source writes them and every reader gets them. docs/schema.md describes
 * the same rows as SQL. Times are nanoseconds from the trace's epoch. Ids start at 1; 0 means none.
 * Enumerations are stored in files: add values at the end and never renumber. */
#pragma once

#include "base/alloc.h"
#include "base/units.h"

#include <stdbool.h>
#include <stdint.h>

#define TRACE_FORMAT_VERSION 2
#define TRACE_APPLICATION_ID 0x4355544c /* "CUTL" */
/* Times lie strictly between minus and plus this (73 years), so that sums of a few cannot overflow. */
#define TIME_LIMIT_NS (INT64_C(1) << 61)

/* A time scaled, within the bounds of a trace's times. */
static inline int64_t scaled_ns(int64_t time_ns, double scale)
{
    return (int64_t)CLAMP((double)time_ns * scale, -(double)TIME_LIMIT_NS, (double)TIME_LIMIT_NS);
}
#define MAX_NAME_BYTES 65536

enum category {
    CATEGORY_KERNEL,
    CATEGORY_UPLOAD,
    CATEGORY_DOWNLOAD,
    CATEGORY_COPY, /* any other direction */
    CATEGORY_MEMSET,
    CATEGORY_GRAPH, /* a whole graph as one row */
    CATEGORY_CALL_LAUNCH,
    CATEGORY_CALL_COPY, /* copies, memsets and prefetches */
    CATEGORY_CALL_SYNC,
    CATEGORY_CALL_QUERY,
    CATEGORY_CALL_ORDER, /* event records, stream waits, host functions, and the begin and end of capture */
    CATEGORY_CALL_MEMORY,
    CATEGORY_CALL_OTHER,
    CATEGORY_CALL_FAILED,      /* any call with an error; "not ready" is none */
    CATEGORY_CALL_BOOKKEEPING, /* unless it failed or took long enough to matter */
    CATEGORY_RANGE,
    CATEGORY_MARK,
    CATEGORY_OPERATOR,
    CATEGORY_LOADING, /* overhead: JIT, module or function loading */
    CATEGORY_QUEUE_FULL,
    CATEGORY_PROFILER,
    CATEGORY_COUNT
};

/* Sets of categories. */
#define CATEGORY_BIT(category) (UINT32_C(1) << (category))
#define CATEGORY_SPAN(first, last) (CATEGORY_BIT((last) + 1) - CATEGORY_BIT(first))
#define CATEGORIES_OP CATEGORY_SPAN(CATEGORY_KERNEL, CATEGORY_GRAPH)
#define CATEGORIES_MEMCPY CATEGORY_SPAN(CATEGORY_UPLOAD, CATEGORY_COPY)
#define CATEGORIES_CALL CATEGORY_SPAN(CATEGORY_CALL_LAUNCH, CATEGORY_CALL_BOOKKEEPING)
#define CATEGORIES_OVERHEAD CATEGORY_SPAN(CATEGORY_LOADING, CATEGORY_PROFILER)
#define CATEGORIES_ALL CATEGORY_SPAN(CATEGORY_KERNEL, CATEGORY_COUNT - 1)
#define CATEGORIES_SHOWN (CATEGORIES_ALL & ~CATEGORY_BIT(CATEGORY_CALL_BOOKKEEPING))

/* A track's events lie in lanes 0, 1, ... so that none in a lane overlap; for ranges the lane is the
 * nesting depth. Only past MAX_LANES, and in these two lanes, may they overlap. */
enum {
    LANE_UNTIMED = -2,
    LANE_BOOKKEEPING = -1,
    MAX_LANES = 64
};

struct event {
    int64_t id;
    int64_t start_ns, end_ns; /* an unfinished event reads as ending with the trace */
    int64_t correlation;      /* 0 if none; joins a call, its operations and its overheads in one process */
    int32_t track;
    int32_t name;
    int32_t detail; /* of a call or an operation */
    int32_t args;   /* its named arguments (db/args.h) */
    int8_t lane;
    uint8_t category;
    bool unfinished; /* began, and has not been seen to end */
    bool untimed;    /* known to exist, but with no times: start_ns and end_ns are 0 */
};

static inline bool event_is(const struct event *event, uint32_t categories)
{
    return (CATEGORY_BIT(event->category) & categories) != 0;
}

static inline int64_t event_duration_ns(const struct event *event)
{
    return event->end_ns - event->start_ns;
}

const char *category_name(enum category category); /* "upload", "sync", ... */
/* "kernel", "memcpy", "memset", "graph", "call", "range", "mark", "operator" or "overhead" */
const char *category_kind(enum category category);

/* The value of a named argument, or of a column in a query. */
struct value {
    enum value_type {
        VALUE_NULL,
        VALUE_INTEGER,
        VALUE_REAL,
        VALUE_TEXT
    } type;
    int64_t integer;
    double real;
    const char *text;
};

static inline struct value value_integer(int64_t integer)
{
    return (struct value){integer == UNKNOWN ? VALUE_NULL : VALUE_INTEGER, .integer = integer};
}

static inline struct value value_text(const char *text)
{
    return (struct value){text ? VALUE_TEXT : VALUE_NULL, .text = text};
}

/* In the structs below every integer may be UNKNOWN and every text NULL. Start from the NO_... value. */

enum direction {
    DIRECTION_HOST_TO_DEVICE = 1, /* arrays count as device memory */
    DIRECTION_DEVICE_TO_HOST,
    DIRECTION_DEVICE_TO_DEVICE,
    DIRECTION_HOST_TO_HOST,
    DIRECTION_PEER
};

/* Of a CUpti_ActivityMemcpyKind, to which Nsight Systems adds three kinds for unified memory. */
static inline int64_t direction_of_copy_kind(int64_t kind)
{
    enum {
        UP = DIRECTION_HOST_TO_DEVICE,
        DOWN = DIRECTION_DEVICE_TO_HOST,
        WITHIN = DIRECTION_DEVICE_TO_DEVICE
    };
    static const int64_t DIRECTIONS[] = {UNKNOWN,        UP,     DOWN,   UP,     DOWN,
                                         WITHIN,         WITHIN, WITHIN, WITHIN, DIRECTION_HOST_TO_HOST,
                                         DIRECTION_PEER, UP,     DOWN,   WITHIN};
    return kind > 0 && kind < (int64_t)(sizeof DIRECTIONS / sizeof *DIRECTIONS) ? DIRECTIONS[kind] : UNKNOWN;
}

/* The numbers of these three are CUPTI's. */
enum memory_kind {
    MEMORY_PAGEABLE = 1,
    MEMORY_PINNED,
    MEMORY_DEVICE,
    MEMORY_ARRAY,
    MEMORY_MANAGED,
    MEMORY_DEVICE_STATIC,
    MEMORY_MANAGED_STATIC
};

enum channel_type {
    CHANNEL_COMPUTE = 1,
    CHANNEL_COPY_ENGINE,
    CHANNEL_DECOMPRESSION
};

enum migration {
    MIGRATION_UNSTATED,
    MIGRATION_USER_PREFETCH,
    MIGRATION_PAGE_FAULT,
    MIGRATION_SPECULATIVE,
    MIGRATION_EVICTION,
    MIGRATION_ACCESS_COUNTERS
};

/* Each gives NULL for a value that it does not know. */
const char *direction_name(int64_t direction); /* "HtoD", "DtoH", "DtoD", "HtoH", "PtoP" */
const char *memory_kind_name(int64_t kind);    /* "pageable", ... */
const char *channel_type_name(int64_t type);   /* "compute", "copy engine", ... */
const char *migration_name(int64_t migration);

struct call_detail {
    int64_t result;
    int64_t context;
    int64_t stream; /* CUDA's id of the stream that it used, with default streams resolved */
    int64_t event;  /* identifies an event within the process: its handle, or CUPTI's id */
    int64_t
        recorded_by; /* for a wait on an event, the correlation of its recording, if the source states it */
    int64_t bytes;
    int64_t source,
        destination; /* addresses; an allocation's result and a free's argument are `destination` */
    int64_t direction;
    int64_t flags;  /* the call's own flags argument */
    int64_t kernel; /* the name id of the kernel that it launched */
    int64_t grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes;
    int64_t programmatic; /* 1: the launch may overlap the kernel before it in its stream */
    int64_t captured;     /* 1: it went into a graph instead of running */
    int64_t graph;        /* the graph captured into, or the executable graph made or launched */
    int64_t graph_node;   /* the node that it made */
    int64_t stack;
};

struct op_detail {
    int64_t context;
    int64_t channel, channel_type;
    int64_t graph, graph_node;
    int64_t grid_x, grid_y, grid_z, block_x, block_y, block_z;
    int64_t registers, static_shared_bytes, dynamic_shared_bytes, local_bytes;
    int64_t bytes, direction, source_kind, destination_kind; /* a memset's target is the destination */
    int64_t source_device, destination_device;
    int64_t copy_count;     /* copies merged into this row */
    int64_t migration;      /* known only for a unified-memory migration */
    int64_t value;          /* of a memset */
    int64_t carveout_bytes; /* of each SM's L1, that served as shared memory while the kernel ran */
};

struct process {
    int64_t id, pid, rank;
    const char *name, *command, *host;
};

/* "rank 2" or "process 4711", for a sentence. */
struct quantity process_title(const struct process *process);

enum track_kind {
    TRACK_CALLS = 1,
    TRACK_RANGES, /* ranges and marks of one thread and domain */
    TRACK_OPERATORS,
    TRACK_OVERHEAD,
    TRACK_STREAM
};

enum stream_kind {
    STREAM_BLOCKING = 1,
    STREAM_NON_BLOCKING,
    STREAM_LEGACY_DEFAULT,
    STREAM_PER_THREAD_DEFAULT
};

const char *track_kind_name(int64_t kind);
const char *stream_kind_name(int64_t kind);

/* A row of the timeline: one kind of event of one thread, or the operations of one stream. */
struct track {
    int64_t id, process, kind;
    int64_t tid;
    int64_t device, stream, context, stream_kind, priority;
    const char *domain; /* NULL for NVTX's default domain */
    const char *name;   /* of the thread or stream */
};

/* A GPU under the number that one process knows it by. */
struct device {
    int64_t process, device;
    const char *name, *uuid;
    int64_t compute_major, compute_minor, memory_bytes, copy_engines, sm_count;
    int64_t max_warps_per_sm, max_blocks_per_sm, registers_per_sm, shared_bytes_per_sm;
};

/* Why a trace could mislead. `text` is a whole sentence for the user. */
enum notice_kind {
    NOTICE_OTHER,
    NOTICE_INCOMPLETE,     /* cut short, or the program ended badly */
    NOTICE_DROPPED,        /* `count` records were lost */
    NOTICE_GPU_NOT_TRACED, /* which is not the same as idle */
    NOTICE_API_NOT_TRACED,
    NOTICE_CLOCK_SKEW,  /* host and GPU times cannot be compared */
    NOTICE_UNTIMED,     /* `count` rows have no usable times */
    NOTICE_DISTORTED,   /* kernels were serialised or replayed */
    NOTICE_PARTIAL,     /* covers only part of the run, by choice */
    NOTICE_NO_COUNTERS, /* counters or samples were asked for, and could not be had */
    NOTICE_SAMPLES_LOST,
    NOTICE_PREDICTED, /* the times are a replay's, and were never measured */
    NOTICE_UNMATCHED  /* why the collectives of merged files could not all be matched */
};

const char *notice_kind_name(int64_t kind);

struct notice {
    int64_t kind, process, count; /* process is UNKNOWN for the whole trace */
    const char *text;
};

/* Facts by name; docs/schema.md lists the keys. Process 0 is the whole trace. */
struct property {
    int64_t process;
    const char *key, *value;
};

#define PROPERTY_SOURCE "source" /* "cutline", "nsys", "nvprof", "kineto" or "merged" */
#define PROPERTY_EXIT_STATUS "exit_status"
#define PROPERTY_EPOCH_NS "epoch_ns" /* Unix time at time 0 */
#define PROPERTY_END_NS "end_ns"     /* how far the recording reaches, which is where unfinished events end */
#define PROPERTY_ENV_PREFIX "env."   /* a process's CUDA variable, as in env.CUDA_LAUNCH_BLOCKING */
#define PROPERTY_SYNC_RECORDS "syncs" /* how many synchronisation records an import had */
#define PROPERTY_STACK_LINES                                                                         \
    "stack_lines"                    /* "definition": Python frames give their function's first line \
                                      */
#define PROPERTY_FILE "file"         /* in a merged trace, the name of the file that a process came from */
#define PROPERTY_PART "part"         /* and the id of that file's first process, since names can repeat */
#define PROPERTY_JOB_SIZE "job_size" /* how many ranks a process's job has */
/* What merging added to its times, from its collectives. */
#define PROPERTY_CLOCK_OFFSET_NS "clock_offset_ns"
#define PROPERTY_ONE_CLOCK "one_clock" /* the processes ran on one machine, which is not named */
#define PROPERTY_SKIPPED_API_ROWS "api_rows_skipped"

struct graph_node {
    int64_t process, node, graph;
    int64_t type;        /* a CUgraphNodeType */
    int64_t original;    /* the node that this one was cloned or instantiated from */
    int64_t correlation; /* of the call that made it */
    int64_t child_graph;
};

struct graph_edge {
    int64_t process, from_node, to_node;
};

/* A call's pointer into an allocation, which goes by the correlation of the call that made it. */
struct buffer_use {
    int64_t process, allocation, correlation;
    int64_t offset, bytes; /* bytes is UNKNOWN for a kernel's argument */
    int64_t writes;        /* 1 or 0; UNKNOWN for a kernel's argument */
};

struct frame {
    int64_t stack, depth; /* depth 0 is innermost */
    const char *language; /* "native" or "python" */
    const char *function, *file, *module;
    int64_t line, offset;
};

extern const struct call_detail NO_CALL_DETAIL;
extern const struct op_detail NO_OP_DETAIL;
extern const struct process NO_PROCESS;
extern const struct track NO_TRACK;
extern const struct device NO_DEVICE;
extern const struct graph_node NO_GRAPH_NODE;
