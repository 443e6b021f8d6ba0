/* What Nsight Systems' exports and nvprof's files share: both are CUPTI's activity records in SQLite, with
 * nearly the same columns. */
#pragma once

#include "base/map.h"
#include "import/common/builder.h"
#include "import/common/foreign.h"
#include "import/common/pool.h"
#include "import/common/table_merge.h"

struct cupti_source {
    struct job *job;
    struct writer *writer;
    struct builder *builder;
    struct foreign foreign;
    int memory_kind_offset; /* added to the file's numbers to give CUPTI's */
    /* The process of a row with this globalPid, which may be UNKNOWN. */
    int32_t (*process_of)(struct cupti_source *source, int64_t global_pid);
    struct sorter *ranges;
    struct pool texts;
    struct map names; /* string id, style -> name; or string id, -1 -> arguments */
};

/* Close it whatever the result. */
bool cupti_open(struct cupti_source *source, struct job *job, struct writer *writer, const char *string_table,
                const char *string_id_column);
void cupti_close(struct cupti_source *source);

/* Copies a string into the trace when it is first used. */
int32_t cupti_name(struct cupti_source *source, int64_t string_id, enum name_style style);
/* The same for named arguments, which `cutline export` keeps as a string of JSON. 0 for UNKNOWN. */
int32_t cupti_args(struct cupti_source *source, int64_t string_id);
/* A 32-bit id, which may have been stored signed; UNKNOWN for "none". */
int64_t cupti_id(int64_t stored);
/* The kind of stream that CUPTI's flag stands for, or UNKNOWN. */
int64_t cupti_stream_kind(int64_t flag);
/* Reads the synchronisation and event records into the calls' links. */
void cupti_read_links(struct cupti_source *source);

/* Ranges and marks may be added in any order. A domain must come from `texts`. */
void cupti_add_range(struct cupti_source *source, struct span span, bool is_mark, int64_t tid,
                     const char *domain);
void cupti_write_ranges(struct cupti_source *source);

/* Counts the rows of every table of events that is neither among `sources` nor in `others`, a list such as
 * "|A|B|" of those that are read elsewhere or only repeat what is. */
void cupti_count_unread_tables(struct cupti_source *source, const struct table_source *sources, size_t count,
                               const char *others);

/* Columns that describe a GPU, and how to read them. The name lasts until the query's next step. */
#define CUPTI_DEVICE_COLUMNS                                                                 \
    "name,computeMajor|computeCapabilityMajor,computeMinor|computeCapabilityMinor,"          \
    "totalMemory|globalMemorySize,asyncEngines|numMemcpyEngines,smCount|numMultiprocessors," \
    "maxWarpsPerSm|maxWarpsPerMultiprocessor,maxBlocksPerSm|maxBlocksPerMultiprocessor,"     \
    "maxRegistersPerSm|maxRegistersPerMultiprocessor,maxShmemPerSm|maxSharedMemoryPerMultiprocessor"
void cupti_read_device(sqlite3_stmt *query, int first_column, struct device *device);

/* Columns and functions for table_merge, whose context must begin with a cupti_source. */
#define CUPTI_OP_COLUMNS \
    "!start,!end,globalPid,correlationId,deviceId,contextId,streamId,graphNodeId,graphId,cutlineArgs"
#define CUPTI_KERNEL_COLUMNS                                                                           \
    CUPTI_OP_COLUMNS ",demangledName|name|shortName,gridX,gridY,gridZ,blockX,blockY,blockZ,"           \
                     "registersPerThread,staticSharedMemory,dynamicSharedMemory,localMemoryPerThread," \
                     "sharedMemoryExecuted"
#define CUPTI_MEMCPY_COLUMNS \
    CUPTI_OP_COLUMNS ",bytes,copyKind,srcKind,dstKind,srcDeviceId,dstDeviceId,migrationCause,copyCount"
#define CUPTI_MEMSET_COLUMNS CUPTI_OP_COLUMNS ",bytes,value,memKind|memoryKind"

void cupti_take_kernel(void *context, const int64_t *row);
void cupti_take_memcpy(void *context, const int64_t *row);
void cupti_take_memset(void *context, const int64_t *row);
void cupti_take_graph(void *context, const int64_t *row); /* with CUPTI_OP_COLUMNS */
