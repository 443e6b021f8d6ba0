/* The PyTorch profiler's JSON: what the files of its importer share. Events come in no order, so they are
 * first read into records, which are sorted and then written. */
#pragma once

#include "import/common/builder.h"
#include "import/common/pool.h"
#include "import/kineto/joined.h"
#include "import/kineto/json_scan.h"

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
    int64_t pid;               /* UNKNOWN where the event does not name its process */
    int64_t tid;               /* or the stream */
    int32_t name;              /* in the trace; for frames and overheads, in `texts` */
    int32_t extra;             /* in `details`; for a range, its domain in `texts` */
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
    int32_t text;
};

enum field {
    FIELD_PH,
    FIELD_CAT,
    FIELD_NAME,
    FIELD_PID,
    FIELD_TID,
    FIELD_TS,
    FIELD_DUR,
    FIELD_ARGS,
    ARG_CORRELATION,
    ARG_DEVICE,
    ARG_CONTEXT,
    ARG_STREAM,
    ARG_CBID,
    ARG_GRID,
    ARG_BLOCK,
    ARG_REGISTERS,
    ARG_SHARED_MEMORY,
    ARG_BYTES,
    ARG_NAME,
    ARG_GRAPH,
    ARG_GRAPH_NODE,
    ARG_CHANNEL,
    ARG_CHANNEL_TYPE,
    ARG_CALL_STACK,
    ARG_WAITED_STREAM,
    ARG_WAITED_EVENT,
    ARG_WAITED_RECORD,
    ARG_ORIGINAL_STREAM,
    ARG_IN_DEVICE,
    ARG_IN_CONTEXT,
    ARG_FROM_DEVICE,
    ARG_TO_DEVICE,
    ARG_COPY_KIND,
    ARG_SOURCE_KIND,
    ARG_DESTINATION_KIND,
    /* other tools' */
    ARG_OP_NAME,
    ARG_BEGIN_NS,
    /* ROCm's */
    ARG_SIZE,
    ARG_KERNEL,
    ARG_SOURCE,
    ARG_DESTINATION,
    /* those of `cutline export` */
    ARG_PID,
    ARG_TID,
    ARG_STREAM_KIND,
    ARG_MIGRATION,
    ARG_RESULT,
    ARG_EVENT,
    ARG_DOMAIN,
    ARG_UNTIMED,
    ARG_UNFINISHED,
    FIELD_COUNT
};

struct kineto {
    struct job *job;
    struct writer *writer;
    struct builder *builder;
    struct sorter *sorter;
    struct token fields[FIELD_COUNT]; /* of the event being read */
    struct buffer text;
    struct bytemap call_names;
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
    int64_t base_ns, rank;
    char *host;
    VEC(struct device) devices;
};

/* kineto_events.c and kineto_header.c: the handlers of json_events.h. */
void kineto_read_event(void *context, struct scan *scan);
void kineto_keep_event(void *context);
void kineto_keep_member(void *context, struct token key, struct token value);
/* kineto_write.c */
void kineto_write(struct kineto *kineto);
