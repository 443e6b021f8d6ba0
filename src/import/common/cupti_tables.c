#include "import/common/cupti_tables.h"

#include "base/alloc.h"
#include "base/text.h"
#include "import/common/arg_list.h"
#include "import/common/sorter.h"

#include <stdlib.h>
#include <string.h>

enum op_column {
    START,
    END,
    GLOBAL_PID,
    CORRELATION,
    DEVICE,
    CONTEXT,
    STREAM,
    GRAPH_NODE,
    GRAPH,
    ARGS,
    OWN_COLUMNS
};

enum {
    FIRST_UNIFIED_COPY_KIND = 11
};

struct range {
    int64_t start_ns, inverted_end_ns; /* which sorts a range before those inside it */
    int64_t tid;
    const char *domain;
    int32_t process, name, args;
    int16_t is_mark, unfinished; /* no padding, since it may go to a file */
};

bool cupti_open(struct cupti_source *source, struct job *job, struct writer *writer, const char *string_table,
                const char *string_id_column)
{
    source->job = job;
    source->writer = writer;
    source->builder = builder_create(job, writer);
    source->ranges = sorter_create(job, sizeof(struct range), SORTER_MEMORY_BYTES);
    return foreign_open(&source->foreign, job) &&
           foreign_use_strings(&source->foreign, string_table, string_id_column);
}

void cupti_close(struct cupti_source *source)
{
    foreign_close(&source->foreign);
    builder_free(source->builder);
    map_free(&source->names);
    pool_free(&source->texts);
    sorter_free(source->ranges);
}

int32_t cupti_name(struct cupti_source *source, int64_t string_id, enum name_style style)
{
    int64_t *name = map_slot(&source->names, string_id, style);
    if (!*name) {
        const char *text = foreign_string(&source->foreign, string_id);
        text = text && *text ? text : "(unnamed)";
        *name = style == NAME_API ? builder_call_name(source->builder, text)
                                  : writer_name(source->writer, text, style);
    }
    return (int32_t)*name;
}

int32_t cupti_args(struct cupti_source *source, int64_t string_id)
{
    if (string_id == UNKNOWN)
        return 0;
    int64_t *args = map_slot(&source->names, string_id, -1);
    if (!*args) {
        struct arg_list list = {0};
        arg_list_add_object(&list, foreign_string(&source->foreign, string_id));
        *args = arg_list_store(&list, source->writer);
    }
    return (int32_t)*args;
}

void cupti_add_range(struct cupti_source *source, struct span span, bool is_mark, int64_t tid,
                     const char *domain)
{
    int64_t end_ns = is_mark ? span.start_ns : span.unfinished ? INT64_MAX : span.end_ns;
    sorter_add(source->ranges, &(struct range){span.start_ns, ~end_ns, tid, domain, span.process, span.name,
                                               span.args, is_mark, span.unfinished && !is_mark});
}

void cupti_write_ranges(struct cupti_source *source)
{
    const struct range *range;
    for (int64_t done = 0; (range = sorter_next(source->ranges)); done++) {
        if (done % 4096 == 0 && !job_report(source->job, "importing the ranges of", 0, 0))
            return;
        struct span span = {range->process,    range->name, range->start_ns, ~range->inverted_end_ns, 0,
                            range->unfinished, range->args};
        builder_range(source->builder, &span, range->is_mark ? CATEGORY_MARK : CATEGORY_RANGE, range->tid,
                      range->domain);
    }
}

int64_t cupti_id(int64_t stored)
{
    if (stored >= INT32_MIN && stored < 0)
        stored &= UINT32_MAX;
    return stored < 0 || stored == UINT32_MAX ? UNKNOWN : stored;
}

int64_t cupti_stream_kind(int64_t flag)
{
    static const int64_t KINDS[] = {UNKNOWN, STREAM_BLOCKING, STREAM_NON_BLOCKING, STREAM_LEGACY_DEFAULT};
    return flag > 0 && flag < (int64_t)COUNT_OF(KINDS) ? KINDS[flag] : UNKNOWN;
}

/* Reads either table, whose columns are alike. A record's own type is not read, since its numbers differ
 * from one version to the next: the name of its call says what it was. */
static int64_t read_link_table(struct cupti_source *source, const char *table, bool is_recording,
                               struct link_table *recordings)
{
    int64_t count = 0;
    sqlite3_stmt *query =
        foreign_select(&source->foreign, table,
                       "globalPid,correlationId,contextId,streamId,eventId|cudaEventId,eventSyncId", "");
    for (; foreign_step(&source->foreign, &query); count++) {
        if (count % 4096 == 0)
            job_report(source->job, "importing", 0, 1);
        int32_t process = source->process_of(source, foreign_integer(query, 0));
        int64_t correlation = cupti_id(foreign_integer(query, 1)),
                sync_id = cupti_id(foreign_integer(query, 5));
        struct call_links links = NO_LINKS;
        links.context = cupti_id(foreign_integer(query, 2));
        links.stream = cupti_id(foreign_integer(query, 3));
        links.event = cupti_id(foreign_integer(query, 4));
        /* The id is 0 during a capture, and for an event that was never recorded. */
        if (sync_id > 0 && links.event != UNKNOWN) {
            struct call_links recording = NO_LINKS;
            recording.recorded_by = correlation;
            const struct call_links *found =
                is_recording ? NULL : link_table_find(recordings, process, sync_id);
            if (is_recording)
                link_table_add(recordings, process, sync_id, recording);
            else if (found)
                links.recorded_by = found->recorded_by;
        }
        link_table_add(builder_links(source->builder), process, correlation, links);
    }
    return count;
}

void cupti_read_links(struct cupti_source *source)
{
    struct link_table *recordings = link_table_create(source->job); /* by the id that their waits quote */
    read_link_table(source, CUPTI_TABLE("CUDA_EVENT"), true, recordings);
    writer_number(source->writer, 0, PROPERTY_SYNC_RECORDS,
                  read_link_table(source, CUPTI_TABLE("SYNCHRONIZATION"), false, recordings));
    link_table_free(recordings);
}

static bool has_column(struct foreign *foreign, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(foreign->db, "main", table, column, NULL, NULL, NULL, NULL, NULL) ==
           SQLITE_OK;
}

void cupti_count_unread_tables(struct cupti_source *source, const struct table_source *sources, size_t count,
                               const char *others)
{
    struct foreign *foreign = &source->foreign;
    sqlite3_stmt *query = foreign_prepare(foreign, "SELECT name FROM sqlite_master WHERE type = 'table' AND "
                                                   "rootpage > 0 AND name NOT GLOB '*[^A-Za-z0-9_]*'");
    while (foreign_step(foreign, &query)) {
        const char *table = foreign_text(query, 0);
        char *listed = xasprintf("|%s|", table);
        bool is_read = strstr(others, listed) ||
                       strstr("|" CUPTI_TABLE("SYNCHRONIZATION|") CUPTI_TABLE("CUDA_EVENT|"), listed);
        free(listed);
        for (size_t i = 0; i < count; i++)
            is_read |= strcmp(sources[i].table, table) == 0;
        if (is_read || !has_column(foreign, table, "start"))
            continue;
        /* Rows of the host that mention a stream, as OpenACC's do, also name their thread. */
        bool on_gpu = text_starts_with(table, CUPTI_TABLE("")) && has_column(foreign, table, "streamId") &&
                      !has_column(foreign, table, "globalTid") && !has_column(foreign, table, "threadId");
        builder_unread_rows(
            source->builder, table,
            foreign_scalar(foreign, foreign_prepare(foreign, "SELECT count(*) FROM [%s]", table)), on_gpu);
    }
}

static int64_t positive(int64_t value)
{
    return value > 0 ? value : UNKNOWN;
}

static void add_op(struct cupti_source *source, const int64_t *row, enum category category, int32_t name,
                   struct op_detail *detail)
{
    detail->context = positive(cupti_id(row[CONTEXT]));
    detail->graph_node = positive(row[GRAPH_NODE]);
    detail->graph = positive(row[GRAPH]);
    if (detail->graph == UNKNOWN && detail->graph_node != UNKNOWN)
        detail->graph = positive(detail->graph_node >> 32);
    struct span span = {.process = source->process_of(source, row[GLOBAL_PID]),
                        .name = name,
                        .start_ns = row[START],
                        .end_ns = row[END],
                        .correlation = cupti_id(row[CORRELATION]),
                        .args = cupti_args(source, row[ARGS])};
    builder_op(source->builder, &span, category, cupti_id(row[DEVICE]), cupti_id(row[STREAM]), detail);
}

void cupti_take_kernel(void *context, const int64_t *row)
{
    const int64_t *own = row + OWN_COLUMNS;
    struct op_detail detail = NO_OP_DETAIL;
    detail.grid_x = own[1];
    detail.grid_y = own[2];
    detail.grid_z = own[3];
    detail.block_x = own[4];
    detail.block_y = own[5];
    detail.block_z = own[6];
    detail.registers = own[7];
    detail.static_shared_bytes = own[8];
    detail.dynamic_shared_bytes = own[9];
    detail.local_bytes = own[10];
    detail.carveout_bytes = positive(own[11]);
    add_op(context, row, CATEGORY_KERNEL, cupti_name(context, own[0], NAME_KERNEL), &detail);
}

static int64_t memory_kind(const struct cupti_source *source, int64_t stored)
{
    bool known = stored >= MEMORY_PAGEABLE - source->memory_kind_offset &&
                 stored <= MEMORY_MANAGED_STATIC - source->memory_kind_offset;
    return known ? stored + source->memory_kind_offset : UNKNOWN;
}

void cupti_take_memcpy(void *context, const int64_t *row)
{
    const int64_t *own = row + OWN_COLUMNS;
    struct op_detail detail = NO_OP_DETAIL;
    detail.bytes = builder_bytes(own[0]);
    detail.direction = direction_of_copy_kind(own[1]);
    detail.source_kind = memory_kind(context, own[2]);
    detail.destination_kind = memory_kind(context, own[3]);
    if (detail.direction == DIRECTION_PEER || detail.direction == DIRECTION_DEVICE_TO_DEVICE) {
        detail.source_device = cupti_id(own[4]);
        detail.destination_device = cupti_id(own[5]);
    }
    if (own[1] >= FIRST_UNIFIED_COPY_KIND && detail.direction != UNKNOWN)
        detail.migration = migration_name(own[6]) ? own[6] : MIGRATION_UNSTATED;
    detail.copy_count = positive(own[7]);
    add_op(context, row, CATEGORY_COPY, 0, &detail);
}

void cupti_take_memset(void *context, const int64_t *row)
{
    const int64_t *own = row + OWN_COLUMNS;
    struct op_detail detail = NO_OP_DETAIL;
    detail.bytes = builder_bytes(own[0]);
    detail.value = own[1];
    detail.destination_kind = memory_kind(context, own[2]);
    add_op(context, row, CATEGORY_MEMSET, 0, &detail);
}

void cupti_take_graph(void *context, const int64_t *row)
{
    struct op_detail detail = NO_OP_DETAIL;
    add_op(context, row, CATEGORY_GRAPH, 0, &detail);
}

void cupti_read_device(sqlite3_stmt *query, int first_column, struct device *device)
{
    device->name = foreign_text(query, first_column);
    device->compute_major = positive(foreign_integer(query, first_column + 1));
    device->compute_minor = device->compute_major > 0 ? foreign_integer(query, first_column + 2) : UNKNOWN;
    int64_t *limits[] = {&device->memory_bytes,       &device->copy_engines,      &device->sm_count,
                         &device->max_warps_per_sm,   &device->max_blocks_per_sm, &device->registers_per_sm,
                         &device->shared_bytes_per_sm};
    for (int i = 0; i < (int)COUNT_OF(limits); i++)
        *limits[i] = positive(foreign_integer(query, first_column + 3 + i));
}
