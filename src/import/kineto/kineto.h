/* The PyTorch profiler's JSON: what the files of its importer share. Events come in no order, so they are
 * first read into records, which are sorted and then written. */
#pragma once

#include "import/common/builder.h"
#include "import/common/json_scan.h"
#include "import/common/pool.h"
#include "import/kineto/joined.h"

enum record_kind {
    RECORD_FRAME,
    RECORD_CALL_STACK, /* older versions put a whole stack on each operator */
    RECORD_RANGE,
    RECORD_OPERATOR,
    RECORD_MARK,
    RECORD_CALL,
    RECORD_OVERHEAD,
    RECORD_KERNEL,
    RECORD_MEMCPY,
    RECORD_MEMSET,
    RECORD_GRAPH,
    RECORD_SYNC,
    RECORD_COUNTER_RANGE,
    RECORD_IGNORED, /* ours, but not needed */
    RECORD_KIND_COUNT
};

struct record {
    int64_t start_ns, order; /* what sorts it: outer spans first, then calls, then what they caused */
    int64_t end_ns, correlation;
    int64_t pid;   /* UNKNOWN where the event does not name its process */
    int64_t tid;   /* or the stream */
    int32_t name;  /* in the trace; for frames and overheads, in `texts` */
    int32_t extra; /* in `details`; for a range, its domain in `texts` */
    int32_t args;
    struct joined_place place; /* of an event that does not name its process  */
    uint8_t kind;
    bool unfinished;
};

struct op_extra {
    struct op_detail detail;
    int64_t device, stream_kind;
};

/* A cuda_sync event, which says what its call waited on. */
struct wait {
    int64_t pid, correlation, device, context, stream, event, recorded_by, recorded_on;
    struct joined_place place;
};

struct label {
    int64_t pid, tid; /* tid is UNKNOWN for a process */
    int64_t rank;     /* of a process, or UNKNOWN */
    int32_t text;
};

/* The members of an event, and then of its args, that are read into columns, and by which events. */
#define KINETO_FIELDS(ROW)                                         \
    ROW(FIELD_PH, "ph", 0)                                         \
    ROW(FIELD_CAT, "cat", 0)                                       \
    ROW(FIELD_NAME, "name", 0)                                     \
    ROW(FIELD_PID, "pid", 0)                                       \
    ROW(FIELD_TID, "tid", 0)                                       \
    ROW(FIELD_TS, "ts", 0)                                         \
    ROW(FIELD_DUR, "dur", 0)                                       \
    ROW(FIELD_ARGS, "args", 0)                                     \
    ROW(ARG_CORRELATION, "correlation", IN_ALL)                    \
    ROW(ARG_DEVICE, "device", IN_OPS)                              \
    ROW(ARG_CONTEXT, "context", IN_OPS)                            \
    ROW(ARG_STREAM, "stream", IN_WORK)                             \
    ROW(ARG_CBID, "cbid", IN_CALLS)                                \
    ROW(ARG_GRID, "grid", IN_WORK)                                 \
    ROW(ARG_BLOCK, "block", IN_WORK)                               \
    ROW(ARG_REGISTERS, "registers per thread", IN_OPS)             \
    ROW(ARG_SHARED_MEMORY, "shared memory", IN_WORK)               \
    ROW(ARG_BYTES, "bytes", IN_WORK)                               \
    ROW(ARG_NAME, "name", 0)                                       \
    ROW(ARG_GRAPH, "graph id", IN_OPS)                             \
    ROW(ARG_GRAPH_NODE, "graph node id", IN_OPS)                   \
    ROW(ARG_CHANNEL, "channel", IN_OPS)                            \
    ROW(ARG_CHANNEL_TYPE, "channel_type", IN_OPS)                  \
    ROW(ARG_CALL_STACK, "Call stack", IN_ALL)                      \
    ROW(ARG_WAITED_STREAM, "wait_on_stream", 0)                    \
    ROW(ARG_WAITED_EVENT, "wait_on_cuda_event_id", 0)              \
    ROW(ARG_WAITED_RECORD, "wait_on_cuda_event_record_corr_id", 0) \
    ROW(ARG_ORIGINAL_STREAM, "original_stream", IN_OPS)            \
    ROW(ARG_IN_DEVICE, "inDevice", IN_OPS)                         \
    ROW(ARG_IN_CONTEXT, "inContext", IN_OPS)                       \
    ROW(ARG_FROM_DEVICE, "fromDevice", IN_OPS)                     \
    ROW(ARG_TO_DEVICE, "toDevice", IN_OPS)                         \
    ROW(ARG_COPY_KIND, "copy kind", IN_OPS)                        \
    ROW(ARG_SOURCE_KIND, "src kind", IN_OPS)                       \
    ROW(ARG_DESTINATION_KIND, "dst kind", IN_OPS)                  \
    /* other tools' */                                             \
    ROW(ARG_OP_NAME, "op_name", 0)                                 \
    ROW(ARG_BEGIN_NS, "BeginNs", 0)                                \
    /* ROCm's */                                                   \
    ROW(ARG_KIND, "kind", IN_WORK)                                 \
    ROW(ARG_SIZE, "size", IN_CALLS)                                \
    ROW(ARG_KERNEL, "kernel", IN_CALLS)                            \
    ROW(ARG_SOURCE, "src", IN_CALLS)                               \
    ROW(ARG_DESTINATION, "dst", IN_CALLS)                          \
    /* those of `cutline export` */                                \
    ROW(ARG_PID, "pid", IN_OPS)                                    \
    ROW(ARG_RANK, "rank", 0)                                       \
    ROW(ARG_TID, "tid", IN_ALL)                                    \
    ROW(ARG_STREAM_KIND, "stream kind", IN_OPS)                    \
    ROW(ARG_MIGRATION, "migration", IN_OPS)                        \
    ROW(ARG_RESULT, "result", IN_CALLS)                            \
    ROW(ARG_EVENT, "event", IN_CALLS)                              \
    ROW(ARG_DOMAIN, "domain", IN_ALL)                              \
    ROW(ARG_UNTIMED, "untimed", IN_ALL)                            \
    ROW(ARG_UNFINISHED, "unfinished", IN_ALL)

#define KINETO_FIELD(field, text, stored) field,
enum field {
    KINETO_FIELDS(KINETO_FIELD) FIELD_COUNT
};

struct member {
    struct token key, value;
    uint32_t stored;
};

struct kineto {
    struct job *job;
    struct writer *writer;
    struct builder *builder;
    struct sorter *sorter;
    struct token fields[FIELD_COUNT]; /* of the event being read */
    VEC(struct member) args;          /* and all of its args */
    struct buffer text;
    struct bytemap call_names, arg_sets;
    struct pool texts, details;
    struct map copy_bytes; /* pid, correlation -> the size that a ROCm call states for its copy */
    VEC(struct wait) waits;
    VEC(struct label) labels;
    int64_t counts[RECORD_KIND_COUNT], foreign_events;
    bool is_our_export, is_rocm;
    bool is_recognised;     /* some event is surely this profiler's */
    const char *other_tool; /* why to refuse the file, if none is */
    int64_t first_ns;
    int64_t first_pid, call_pid; /* of the first host event, and of the first call */
    struct joined joined;

    /* From outside traceEvents. */
    int64_t base_ns, rank, job_size;
    const char *host;
    VEC(struct device) devices;
};

/* kineto_events.c and kineto_header.c: the handlers of json_events.h. */
void kineto_read_event(void *context, struct scan *scan);
void kineto_keep_event(void *context);
void kineto_keep_member(void *context, struct token key, struct token value);
/* Gives a record of a known kind its times, which may be UNKNOWN, and its place in the order. */
void kineto_set_times(struct kineto *kineto, struct record *record, int64_t start_ns, int64_t duration_ns);
/* kineto_write.c */
void kineto_write(struct kineto *kineto);
