/* An export describes its owner's whole machine. Only what the imported events refer to is copied. */
#include "base/text.h"
#include "import/nsys/nsys.h"

#include <string.h>

enum {
    MOST_GPU_ROWS = 4096,
    SEVERITY_ERROR = 3
};

/* One line of the tables of GPUs. */
struct gpu {
    int64_t id, cuda_ordinal;
    struct device device;
};

struct gpus {
    struct nsys *nsys;
    VEC(struct gpu) rows;
    struct map ids; /* pid, CUDA's ordinal in that process -> id */
};

static void describe_processes(struct nsys *nsys)
{
    struct foreign *foreign = &nsys->source.foreign;
    struct builder *builder = nsys->source.builder;
    sqlite3_stmt *query = foreign_select(foreign, "PROCESSES", "globalPid,name", "");
    while (foreign_step(foreign, &query))
        builder_describe_process(builder, nsys_known_process(nsys, foreign_integer(query, 0)),
                                 foreign_text(query, 1), UNKNOWN, NULL);
    query = foreign_select(foreign, "MPI_RANKS", "globalTid,rank", "");
    while (foreign_step(foreign, &query))
        builder_describe_process(builder, nsys_known_process(nsys, foreign_integer(query, 0)), NULL,
                                 foreign_integer(query, 1), NULL);
    query = foreign_select(foreign, "TARGET_INFO_SYSTEM_ENV", "name,value", "WHERE c1 = 'Hostname' LIMIT 1");
    while (foreign_step(foreign, &query))
        for (int32_t process = 1; process <= builder_process_count(builder); process++)
            builder_describe_process(builder, process, NULL, UNKNOWN, foreign_text(query, 1));
}

/* The query gives a thread, then its name as a string id or as text. */
static void name_threads(struct nsys *nsys, sqlite3_stmt *query)
{
    static const char RANK_PREFIX[] = "MPI Rank ";
    while (foreign_step(&nsys->source.foreign, &query)) {
        int64_t global_tid = foreign_integer(query, 0), rank;
        int32_t process = nsys_known_process(nsys, global_tid);
        const char *name = foreign_text(query, 2);
        if (process && !name)
            name = foreign_string(&nsys->source.foreign, foreign_integer(query, 1));
        builder_name_thread(nsys->source.builder, process, global_tid & NSYS_ID_MASK, name);
        if (name && text_starts_with(name, RANK_PREFIX) &&
            units_parse_integer(name + strlen(RANK_PREFIX), &rank))
            builder_describe_process(nsys->source.builder, process, NULL, rank, NULL);
    }
}

/* The TARGET_INFO tables give a plain pid, with the machine apart: the query's first three columns. */
static int32_t target_process(struct nsys *nsys, sqlite3_stmt *query)
{
    struct builder *builder = nsys->source.builder;
    int64_t pid = foreign_integer(query, 0);
    int64_t machine = (foreign_integer(query, 1) & 0x7f) << 8 | (foreign_integer(query, 2) & 0xff);
    int32_t process = builder_find_process(builder, machine << NSYS_ID_BITS | (pid & NSYS_ID_MASK));
    for (int32_t other = 1; !process && other <= builder_process_count(builder); other++)
        if (builder_pid(builder, other) == pid)
            process = other;
    return process;
}

static void describe_contexts(struct nsys *nsys, const char *table, const char *columns)
{
    sqlite3_stmt *query = foreign_select(&nsys->source.foreign, table, columns, "");
    while (foreign_step(&nsys->source.foreign, &query)) {
        int32_t process = target_process(nsys, query);
        builder_describe_context(nsys->source.builder, process, foreign_integer(query, 3),
                                 cupti_id(foreign_integer(query, 4)));
        if (foreign_integer(query, 5) > 0)
            builder_describe_stream(nsys->source.builder, process, foreign_integer(query, 5),
                                    STREAM_LEGACY_DEFAULT, UNKNOWN);
    }
}

static void describe_streams(struct nsys *nsys)
{
    sqlite3_stmt *query = foreign_select(&nsys->source.foreign, "TARGET_INFO_CUDA_STREAM",
                                         "processId,hwId,vmId,streamId,flag,priority", "");
    while (foreign_step(&nsys->source.foreign, &query)) {
        int64_t priority = foreign_integer(query, 5); /* stored unsigned */
        builder_describe_stream(nsys->source.builder, target_process(nsys, query), foreign_integer(query, 3),
                                cupti_stream_kind(foreign_integer(query, 4)),
                                priority == UNKNOWN ? UNKNOWN : (int32_t)priority);
    }
    describe_contexts(nsys, "TARGET_INFO_CUDA_NULL_STREAM",
                      "processId,hwId,vmId,contextId,deviceId,streamId");
    describe_contexts(nsys, "TARGET_INFO_CUDA_CONTEXT_INFO",
                      "processId,hwId,vmId,contextId,deviceId,nullStreamId");
}

static void read_gpus(struct gpus *gpus, const char *table)
{
    struct foreign *foreign = &gpus->nsys->source.foreign;
    sqlite3_stmt *query = foreign_select(
        foreign, table, "id|deviceId,cuDevice," CUPTI_DEVICE_COLUMNS,
        "WHERE c3 NOT LIKE 'Microsoft%'"); /* Windows lists its software renderer as CUDA's device 0 */
    while (foreign_step(foreign, &query)) {
        struct gpu gpu = {foreign_integer(query, 0), foreign_integer(query, 1), NO_DEVICE};
        cupti_read_device(query, 2, &gpu.device);
        gpu.device.name = pool_text(&gpus->nsys->source.texts, gpu.device.name);
        if (gpus->rows.count < MOST_GPU_ROWS && gpu.device.name)
            vec_push(&gpus->rows, gpu);
    }
}

/* A row's deviceId could be the tool's number for the GPU or CUDA's, and the two can differ. Where they
 * name different models, the name says so and the limits stay unknown. */
static struct device describe_gpu(void *context, int32_t process, int64_t number)
{
    struct gpus *gpus = context;
    const int64_t *id = map_find(&gpus->ids, builder_pid(gpus->nsys->source.builder, process), number);
    const struct device *by_tool = NULL, *by_cuda = NULL;
    vec_each (gpu, &gpus->rows) {
        if (!by_tool && gpu->id == number)
            by_tool = &gpu->device;
        if (!by_cuda && (id ? gpu->id == *id : gpu->cuda_ordinal == number))
            by_cuda = &gpu->device;
    }
    if (!by_tool || !by_cuda || strcmp(by_tool->name, by_cuda->name) == 0)
        return by_tool ? *by_tool : by_cuda ? *by_cuda : NO_DEVICE;
    char *name = xasprintf("%s or %s", by_tool->name, by_cuda->name);
    struct device either = NO_DEVICE;
    either.name = pool_text(&gpus->nsys->source.texts, name);
    free(name);
    return either;
}

static void describe_gpus(struct nsys *nsys)
{
    struct gpus gpus = {.nsys = nsys};
    read_gpus(&gpus, "TARGET_INFO_GPU");
    if (!gpus.rows.count)
        read_gpus(&gpus, "TARGET_INFO_CUDA_GPU");
    sqlite3_stmt *query =
        foreign_select(&nsys->source.foreign, "TARGET_INFO_CUDA_DEVICE", "pid,cudaId,gpuId", "");
    while (foreign_step(&nsys->source.foreign, &query))
        *map_slot(&gpus.ids, foreign_integer(query, 0), foreign_integer(query, 1)) =
            foreign_integer(query, 2);
    builder_describe_devices(nsys->source.builder, describe_gpu, &gpus);
    vec_free(&gpus.rows);
    map_free(&gpus.ids);
}

/* The diagnostics quote paths and settings, so they are summed up and not copied. */
static void notice_losses(struct nsys *nsys)
{
    struct foreign *foreign = &nsys->source.foreign;
    const char *warnings = "WHERE c1 IN (2, 3) AND (c2 LIKE '%CUDA%' OR c2 LIKE '%CUPTI%')";
    sqlite3_stmt *query = foreign_select(foreign, "DIAGNOSTIC_EVENT", "severity,text", warnings);
    bool dropped = false, doubted = false;
    while (foreign_step(foreign, &query)) {
        const char *text = foreign_text(query, 1);
        if (!text)
            continue;
        if (strcasestr(text, "dropped") || strcasestr(text, " lost"))
            dropped = true;
        else if (foreign_integer(query, 0) == SEVERITY_ERROR || strstr(text, "CUPTI_ERROR_") ||
                 strstr(text, "initialization failed") || strstr(text, "not been started correctly"))
            builder_profiler_failed(nsys->source.builder, "Nsight Systems", text);
        doubted |= strcasestr(text, "not all CUDA events") != NULL;
    }
    if (dropped)
        builder_lost_records(
            nsys->source.builder, UNKNOWN,
            "Nsight Systems reported that it dropped CUDA records, so some work is missing.");
    else if (doubted)
        writer_noticef(nsys->source.writer, NOTICE_OTHER, UNKNOWN, UNKNOWN,
                       "Nsight Systems warned that it may not have collected every CUDA event.");
}

static void read_our_notices(struct nsys *nsys)
{
    struct foreign *foreign = &nsys->source.foreign;
    sqlite3_stmt *query = foreign_select(foreign, "CUTLINE_NOTICES", "kind,count,text", "LIMIT 1000");
    while (foreign_step(foreign, &query))
        builder_exported_notice(nsys->source.builder, foreign_text(query, 0), foreign_integer(query, 1),
                                foreign_text(query, 2));
}

void nsys_describe(struct nsys *nsys)
{
    struct foreign *foreign = &nsys->source.foreign;
    int64_t epoch_ns =
        foreign_scalar(foreign, foreign_select(foreign, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs", ""));
    writer_number(nsys->source.writer, 0, PROPERTY_EPOCH_NS, epoch_ns > 0 ? epoch_ns : UNKNOWN);
    name_threads(nsys, foreign_select(foreign, "ThreadNames", "globalTid,nameId,text", ""));
    /* A name given through NVTX wins over the system's. */
    name_threads(nsys,
                 foreign_select(foreign, "NVTX_EVENTS", "globalTid,textId,text,eventType", "WHERE c4 = 39"));
    describe_processes(nsys);
    describe_streams(nsys);
    describe_gpus(nsys);
    notice_losses(nsys);
    read_our_notices(nsys);
}
