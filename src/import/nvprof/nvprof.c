/* nvprof's and the Visual Profiler's database: one process, with times usually from Unix's epoch. */
#include "base/command_line.h"
#include "base/vec.h"
#include "import/common/callback_names.h"
#include "import/common/cupti_tables.h"
#include "import/common/format.h"
#include "import/common/table_merge.h"

#include <string.h>

enum object_kind {
    OBJECT_PROCESS = 1,
    OBJECT_THREAD,
    OBJECT_STREAM = 5
};

enum marker_flag {
    MARKER_INSTANT = 1,
    MARKER_START = 2
};

struct nvprof {
    struct cupti_source source;
    int32_t process;
    struct map call_names; /* is_driver, callback id -> name */
};

static int32_t the_process(struct cupti_source *source, int64_t global_pid)
{
    (void)global_pid;
    return ((struct nvprof *)source)->process;
}

/* An objectId holds a pid, then a thread's id. That is the low half of a pthread handle, stored signed. */
static int64_t thread_of_object(int64_t kind, int64_t object)
{
    return kind == OBJECT_THREAD && object != UNKNOWN ? (int64_t)((uint64_t)object >> 32) : UNKNOWN;
}

static void add_call(struct nvprof *nvprof, const int64_t *row, bool is_driver)
{
    int64_t *name = map_slot(&nvprof->call_names, is_driver, row[2]);
    char unlisted[CALLBACK_NAME_BYTES];
    if (!*name)
        *name = builder_call_name(nvprof->source.builder, callback_name(is_driver, row[2], unlisted));
    struct span span = {nvprof->process, (int32_t)*name, row[0], row[1], cupti_id(row[4]), false, 0};
    struct call_detail detail = NO_CALL_DETAIL;
    detail.result = row[5];
    builder_call(nvprof->source.builder, &span, row[3] & UINT32_MAX, &detail);
}

static void take_runtime_call(void *context, const int64_t *row)
{
    add_call(context, row, false);
}

static void take_driver_call(void *context, const int64_t *row)
{
    add_call(context, row, true);
}

static void take_overhead(void *context, const int64_t *row)
{
    enum {
        JIT = 1,
        BUFFER_FLUSH = 1 << 16
    };
    static const char *const NAMES[] = {
        "Profiler overhead", "Buffer Flush",          "Instrumentation",     "Resource",
        "Module Loading",    "Lazy Function Loading", "Command Buffer Full", "Activity Buffer Request"};
    struct nvprof *nvprof = context;
    int64_t kind = row[2], index = kind > 0 && kind >> 16 < (int64_t)COUNT_OF(NAMES) ? kind >> 16 : 0;
    const char *name = kind == JIT ? "JIT Compilation" : NAMES[index];
    struct span span = {
        nvprof->process, writer_name(nvprof->source.writer, name, NAME_PLAIN), row[0], row[1], 0, false, 0};
    builder_overhead(nvprof->source.builder, &span, builder_overhead_category(name),
                     thread_of_object(row[3], row[4]), kind != BUFFER_FLUSH);
}

static void take_migration(void *context, const int64_t *row)
{
    enum {
        TO_DEVICE = 1,
        TO_HOST = 2,
        BETWEEN_DEVICES = 8
    };
    struct nvprof *nvprof = context;
    int64_t kind = row[2];
    if (kind != TO_DEVICE && kind != TO_HOST && kind != BETWEEN_DEVICES) { /* these move nothing */
        builder_unread_rows(nvprof->source.builder, "unified-memory fault or thrashing", 1, false);
        return;
    }
    struct op_detail detail = NO_OP_DETAIL;
    detail.bytes = builder_bytes(row[3]);
    detail.direction = kind == TO_DEVICE ? DIRECTION_HOST_TO_DEVICE
                       : kind == TO_HOST ? DIRECTION_DEVICE_TO_HOST
                                         : DIRECTION_DEVICE_TO_DEVICE;
    detail.migration = migration_name(row[6]) ? row[6] : MIGRATION_UNSTATED;
    struct span span = {nvprof->process, 0, row[0], row[1], 0, false, 0};
    builder_op(nvprof->source.builder, &span, CATEGORY_COPY, cupti_id(row[kind == TO_HOST ? 4 : 5]), 0,
               &detail);
}

#define CALL_COLUMNS "!start,!end,!cbid,threadId,correlationId,returnValue"

static const struct table_source TABLES[] = {
    {CUPTI_TABLE("RUNTIME"), CALL_COLUMNS, take_runtime_call},
    {CUPTI_TABLE("DRIVER"), CALL_COLUMNS, take_driver_call},
    {CUPTI_TABLE("OVERHEAD"), "!start,!end,overheadKind,objectKind,objectId", take_overhead},
    {CUPTI_TABLE("CONCURRENT_KERNEL"), CUPTI_KERNEL_COLUMNS, cupti_take_kernel},
    {CUPTI_TABLE("KERNEL"), CUPTI_KERNEL_COLUMNS, cupti_take_kernel},
    {CUPTI_TABLE("MEMCPY"), CUPTI_MEMCPY_COLUMNS, cupti_take_memcpy},
    {CUPTI_TABLE("MEMCPY2"), CUPTI_MEMCPY_COLUMNS, cupti_take_memcpy},
    {CUPTI_TABLE("MEMSET"), CUPTI_MEMSET_COLUMNS, cupti_take_memset},
    {CUPTI_TABLE("UNIFIED_MEMORY_COUNTER"),
     "start|timestamp,end|timestamp,counterKind,value,srcId,dstId,flags", take_migration},
};

static int64_t least_positive(struct foreign *foreign, const char *table, const char *column)
{
    int64_t least =
        foreign_scalar(foreign, foreign_select(foreign, table, column, "WHERE c1 > 0 ORDER BY c1 LIMIT 1"));
    return least > 0 ? least : INT64_MAX;
}

static void set_clock(struct cupti_source *source)
{
    int64_t origin_ns = least_positive(&source->foreign, CUPTI_TABLE("MARKER"), "timestamp");
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        int64_t first_ns = least_positive(&source->foreign, TABLES[i].table, "start");
        origin_ns = MIN(origin_ns, first_ns);
    }
    if (origin_ns < TIME_LIMIT_NS)
        builder_set_origin(source->builder, origin_ns);
}

static void add_process(struct nvprof *nvprof)
{
    struct foreign *foreign = &nvprof->source.foreign;
    int64_t pid = foreign_scalar(foreign, foreign_select(foreign, CUPTI_TABLE("RUNTIME"), "processId", ""));
    if (pid == UNKNOWN)
        pid = foreign_scalar(foreign, foreign_select(foreign, CUPTI_TABLE("DRIVER"), "processId", ""));
    if (pid == UNKNOWN)
        pid = foreign_scalar(
            foreign, foreign_select(foreign, CUPTI_TABLE("NAME"), "objectId,objectKind", "WHERE c2 = 1"));
    nvprof->process = builder_process(nvprof->source.builder, 0, pid == UNKNOWN ? UNKNOWN : pid & UINT32_MAX);
}

/* A range is two markers with one id, of which only the first has a name. Here the end comes first. */
static void read_ranges(struct nvprof *nvprof)
{
    struct cupti_source *source = &nvprof->source;
    sqlite3_stmt *query = foreign_select(&source->foreign, CUPTI_TABLE("MARKER"),
                                         "!id,!timestamp,!flags,objectKind,objectId,name,domain",
                                         "ORDER BY c1, c2 DESC, c3 DESC");
    int64_t ended_id = UNKNOWN, end_ns = 0, lone_ends = 0;
    for (int64_t row = 0; foreign_step(&source->foreign, &query); row++) {
        int64_t id = foreign_integer(query, 0), flags = foreign_integer(query, 2);
        int64_t name = foreign_integer(query, 5), domain = foreign_integer(query, 6); /* 0 is "-- null --" */
        if (row % 4096 == 0)
            job_report(source->job, "reading the ranges of", 0, 0);
        if (!(flags & (MARKER_START | MARKER_INSTANT))) {
            ended_id = id;
            end_ns = foreign_integer(query, 1);
            lone_ends++;
            continue;
        }
        struct span span = {.process = nvprof->process,
                            .name = cupti_name(source, name > 0 ? name : UNKNOWN, NAME_PLAIN),
                            .start_ns = foreign_integer(query, 1),
                            .end_ns = end_ns,
                            .unfinished = id != ended_id};
        cupti_add_range(source, span, !(flags & MARKER_START),
                        thread_of_object(foreign_integer(query, 3), foreign_integer(query, 4)),
                        domain > 0 ? pool_text(&source->texts, foreign_string(&source->foreign, domain))
                                   : NULL);
        lone_ends -= !span.unfinished;
        ended_id = UNKNOWN;
    }
    builder_unread_rows(source->builder, "end of a range that never began", lone_ends, false);
    cupti_write_ranges(source);
}

static void name_process(struct nvprof *nvprof, const char *command)
{
    char *shortened = command_line_shorten_text(command);
    char *program = xstrndup(shortened, strcspn(shortened, " "));
    struct process process = NO_PROCESS;
    process.id = nvprof->process;
    process.name = basename(program);
    process.command = nvprof->source.job->keep_arguments ? command : NULL;
    writer_process(nvprof->source.writer, &process);
    free(program);
    free(shortened);
}

static void read_names(struct nvprof *nvprof)
{
    struct foreign *foreign = &nvprof->source.foreign;
    sqlite3_stmt *query =
        foreign_select(foreign, CUPTI_TABLE("NAME"), "objectKind,objectId,name", "WHERE c3 > 0");
    while (foreign_step(foreign, &query)) {
        int64_t kind = foreign_integer(query, 0), object = foreign_integer(query, 1);
        const char *name = foreign_string(foreign, foreign_integer(query, 2));
        uint32_t words[3]; /* a stream's device, context and id */
        if (name && kind == OBJECT_PROCESS) {
            name_process(nvprof, name);
        } else if (kind == OBJECT_THREAD) {
            builder_name_thread(nvprof->source.builder, nvprof->process, thread_of_object(kind, object),
                                name);
        } else if (kind == OBJECT_STREAM && sqlite3_column_bytes(query, 1) == sizeof words) {
            memcpy(words, sqlite3_column_blob(query, 1), sizeof words);
            builder_name_stream(nvprof->source.builder, nvprof->process, words[2], name);
        }
    }
}

static void describe_streams(struct nvprof *nvprof)
{
    struct foreign *foreign = &nvprof->source.foreign;
    struct builder *builder = nvprof->source.builder;
    sqlite3_stmt *query = foreign_select(foreign, CUPTI_TABLE("STREAM"), "streamId,flag,priority", "");
    while (foreign_step(foreign, &query))
        builder_describe_stream(builder, nvprof->process, foreign_integer(query, 0),
                                cupti_stream_kind(foreign_integer(query, 1)), foreign_integer(query, 2));
    query = foreign_select(foreign, CUPTI_TABLE("CONTEXT"), "contextId,deviceId,nullStreamId", "");
    while (foreign_step(foreign, &query)) {
        builder_describe_context(builder, nvprof->process, foreign_integer(query, 0),
                                 cupti_id(foreign_integer(query, 1)));
        if (foreign_integer(query, 2) > 0)
            builder_describe_stream(builder, nvprof->process, foreign_integer(query, 2),
                                    STREAM_LEGACY_DEFAULT, UNKNOWN);
    }
}

static struct device describe_device(void *context, int32_t process, int64_t number)
{
    (void)process;
    struct device device = NO_DEVICE;
    struct foreign *foreign = context;
    char *clauses = xasprintf("WHERE c1 = %lld LIMIT 1", (long long)number);
    sqlite3_stmt *query = foreign_select(foreign, CUPTI_TABLE("DEVICE"), "id," CUPTI_DEVICE_COLUMNS, clauses);
    while (foreign_step(foreign, &query)) {
        int64_t name = foreign_integer(query, 1);
        cupti_read_device(query, 1, &device);
        device.name = name > 0 ? foreign_string(foreign, name) : NULL;
    }
    free(clauses);
    return device;
}

static void read_database(struct nvprof *nvprof)
{
    struct cupti_source *source = &nvprof->source;
    struct foreign *foreign = &source->foreign;
    writer_property(source->writer, 0, PROPERTY_SOURCE, "nvprof");
    add_process(nvprof);
    set_clock(source);
    cupti_read_links(source);
    if (source->job->failed || !table_merge(source->job, TABLES, COUNT_OF(TABLES), nvprof))
        return;
    read_ranges(nvprof);
    read_names(nvprof);
    describe_streams(nvprof);
    cupti_count_unread_tables(source, TABLES, COUNT_OF(TABLES), "");
    builder_describe_devices(source->builder, describe_device, foreign);
    if (foreign_scalar(foreign, foreign_select(foreign, CUPTI_TABLE("KERNEL"), "start", "")) != UNKNOWN)
        writer_noticef(source->writer, NOTICE_DISTORTED, UNKNOWN, UNKNOWN,
                       "nvprof ran these kernels one at a time, as it does to collect metrics, so their gaps "
                       "and overlap say nothing about the program.");
    builder_finish(source->builder,
                   "nvprof recorded nothing: the program made no CUDA call, ended before its "
                   "records were flushed, or ran on a GPU too new for nvprof.");
}

static void import(struct job *job, struct writer *writer)
{
    struct nvprof nvprof = {.source.process_of = the_process};
    if (cupti_open(&nvprof.source, job, writer, "StringTable", "_id_"))
        read_database(&nvprof);
    cupti_close(&nvprof.source);
    map_free(&nvprof.call_names);
}

static bool recognise(const struct head *head)
{
    return head->database && foreign_has_table(head->database, "StringTable") &&
           foreign_has_table(head->database, "Version");
}

const struct format NVPROF_FORMAT = {recognise, .import = import};
