#include "import/nsys/nsys.h"

#include "import/common/format.h"
#include "import/common/table_merge.h"

enum {
    LAST_CALL_CLASS = 1,  /* 0 is the runtime and 1 the driver */
    BACKTRACE_CLASS = 67, /* repeats a call */
    MOST_EARLY_OVERHEADS = 65536
};

struct overhead_row {
    int64_t start_ns, end_ns, global_tid, correlation, name, type;
};

#define OVERHEAD_COLUMNS "!start,!end,globalTid,correlationId,nameId,overheadType"

struct nsys_reading {
    struct nsys nsys;
    /* Every process that nsys starts has overheads, shells included. These wait to see if theirs matters. */
    VEC(struct overhead_row) early_overheads;
};

int32_t nsys_process(struct cupti_source *source, int64_t global_id)
{
    int64_t key = global_id >> NSYS_ID_BITS;
    return builder_process(source->builder, key, global_id == UNKNOWN ? UNKNOWN : key & NSYS_ID_MASK);
}

int32_t nsys_known_process(const struct nsys *nsys, int64_t global_id)
{
    return builder_find_process(nsys->source.builder, global_id >> NSYS_ID_BITS);
}

static void take_call(void *context, const int64_t *row)
{
    struct nsys *nsys = context;
    if (row[2] != UNKNOWN && (row[2] < 0 || row[2] > LAST_CALL_CLASS)) {
        nsys->skipped_api_rows++;
        builder_unread_rows(nsys->source.builder, "API call of an unknown class", row[2] != BACKTRACE_CLASS,
                            false);
        return;
    }
    struct span span = {.process = nsys_process(&nsys->source, row[3]),
                        .name = cupti_name(&nsys->source, row[5], NAME_API),
                        .start_ns = row[0],
                        .end_ns = row[1],
                        .correlation = cupti_id(row[4]),
                        .unfinished = row[1] == UNKNOWN,
                        .args = cupti_args(&nsys->source, row[7])};
    struct call_detail detail = NO_CALL_DETAIL;
    detail.result = row[6];
    if (nsys->births.count)
        nsys_link_graph_node(nsys, &span, row[3], &detail);
    builder_call(nsys->source.builder, &span, row[3] & NSYS_ID_MASK, &detail);
}

static enum category overhead_category(struct nsys *nsys, const struct overhead_row *row)
{
    enum {
        JIT = 2,
        MODULE_LOADING = 6,
        FUNCTION_LOADING = 7,
        COMMAND_BUFFER_FULL = 8
    };
    if (row->type == JIT || row->type == MODULE_LOADING || row->type == FUNCTION_LOADING)
        return CATEGORY_LOADING;
    if (row->type == COMMAND_BUFFER_FULL)
        return CATEGORY_QUEUE_FULL;
    const char *name = row->type <= 1 ? foreign_string(&nsys->source.foreign, row->name) : NULL;
    return name ? builder_overhead_category(name) : CATEGORY_PROFILER;
}

static void add_overhead(struct nsys *nsys, const struct overhead_row *row)
{
    struct span span = {.process = nsys_known_process(nsys, row->global_tid),
                        .start_ns = row->start_ns,
                        .end_ns = row->end_ns,
                        .correlation = cupti_id(row->correlation)};
    if (!span.process)
        return;
    span.name = cupti_name(&nsys->source, row->name, NAME_PLAIN);
    builder_overhead(nsys->source.builder, &span, overhead_category(nsys, row),
                     row->global_tid & NSYS_ID_MASK, false);
}

static void take_overhead(void *context, const int64_t *row)
{
    struct nsys_reading *reading = context;
    struct overhead_row overhead = {row[0], row[1], row[2], row[3], row[4], row[5]};
    if (nsys_known_process(&reading->nsys, overhead.global_tid))
        add_overhead(&reading->nsys, &overhead);
    else if (reading->early_overheads.count < MOST_EARLY_OVERHEADS)
        vec_push(&reading->early_overheads, overhead);
    else
        builder_unread_rows(reading->nsys.source.builder, "overhead before any CUDA call", 1, false);
}

static const struct table_source TABLES[] = {
    {CUPTI_TABLE("RUNTIME"),
     "!start,!end,eventClass,!globalTid,correlationId,!nameId,returnValue,cutlineArgs", take_call},
    {CUPTI_TABLE("OVERHEAD"), OVERHEAD_COLUMNS, take_overhead},
    {"PROFILER_OVERHEAD", OVERHEAD_COLUMNS, take_overhead},
    {CUPTI_TABLE("KERNEL"), CUPTI_KERNEL_COLUMNS, cupti_take_kernel},
    {CUPTI_TABLE("MEMCPY"), CUPTI_MEMCPY_COLUMNS, cupti_take_memcpy},
    {CUPTI_TABLE("MEMSET"), CUPTI_MEMSET_COLUMNS, cupti_take_memset},
    {CUPTI_TABLE("GRAPH_TRACE"), CUPTI_OP_COLUMNS, cupti_take_graph},
};

static void read_export(struct nsys_reading *reading)
{
    struct nsys *nsys = &reading->nsys;
    struct cupti_source *source = &nsys->source;
    writer_property(source->writer, 0, PROPERTY_SOURCE, "nsys");
    cupti_read_links(source);
    nsys_read_stacks(nsys);
    nsys_read_graph_nodes(nsys);
    if (source->job->failed || !table_merge(source->job, TABLES, COUNT_OF(TABLES), reading))
        return;
    nsys_read_payload_layouts(nsys);
    nsys_read_ranges(nsys);
    nsys_read_host_samples(nsys);
    vec_each (overhead, &reading->early_overheads)
        add_overhead(nsys, overhead);
    writer_number(source->writer, 0, PROPERTY_SKIPPED_API_ROWS, nsys->skipped_api_rows);
    nsys_describe(nsys);
    cupti_count_unread_tables(
        source, TABLES, COUNT_OF(TABLES),
        "|NVTX_EVENTS|CUDA_GRAPH_NODE_EVENTS|CUDA_GRAPH_EVENTS|OSRT_API|SCHED_EVENTS|COMPOSITE_EVENTS|");
    const char *asked = "WHERE c1 LIKE '%COLLECT_CUDA_TRACE' AND c2 = 'true'";
    sqlite3_stmt *query = foreign_select(&source->foreign, "META_DATA_CAPTURE", "name,value", asked);
    bool traces_cuda = foreign_step(&source->foreign, &query);
    sqlite3_finalize(query);
    builder_finish(
        source->builder,
        traces_cuda ? "This export holds no CUDA calls or GPU work, though Nsight Systems was asked for "
                      "them: the program made none while it was recording, or in a process that it followed."
                    : "This export holds no CUDA calls or GPU work: the program made none, or "
                      "it was recorded without `nsys profile --trace=cuda`.");
}

static void import(struct job *job, struct writer *writer)
{
    struct nsys_reading reading = {.nsys.source = {.memory_kind_offset = 1, .process_of = nsys_process}};
    if (cupti_open(&reading.nsys.source, job, writer, "StringIds", "id"))
        read_export(&reading);
    cupti_close(&reading.nsys.source);
    vec_free(&reading.nsys.births);
    vec_free(&reading.nsys.payload_entries);
    map_free(&reading.nsys.nodes);
    vec_free(&reading.early_overheads);
}

static bool recognise(const struct head *head)
{
    return head->database && foreign_has_table(head->database, "StringIds");
}

const struct format NSYS_EXPORT_FORMAT = {recognise, .import = import};
