/* A trace as the rows of a Nsight Systems SQLite export. */
#include "base/map.h"
#include "db/copy.h"
#include "db/events.h"
#include "db/store.h"
#include "export/export.h"
#include "export/ids.h"
#include "export/named_args.h"
#include "export/nsys_schema.h"

#include <string.h>

/* clang-format off */
#define N(value) {VALUE_INTEGER, .integer = (value)}
#define T(value) {VALUE_TEXT, .text = (value)}
/* clang-format on */

/* The format's own numbers. */
enum {
    ID_BITS = 24,
    NVTX_MARK = 34,
    NVTX_PUSH_POP = 59,
    NVTX_DOMAIN_CREATED = 75,
    COPY_UNIFIED_HOST_TO_DEVICE = 11,
    COPY_UNIFIED_DEVICE_TO_HOST,
    COPY_UNIFIED_DEVICE_TO_DEVICE,
    MEMORY_KIND_UNKNOWN = 7,
    OVERHEAD_INSTRUMENTATION = 4,
    OVERHEAD_MODULE_LOADING = 6,
    OVERHEAD_COMMAND_BUFFER_FULL = 8
};

struct nsys {
    struct trace *trace;
    struct store store;
    struct map made_tables;
    struct foreign_ids ids;
    struct bytemap strings;
    struct map names; /* by name id and whether in full, or by arguments and -1, to its string id */
    int64_t *domains; /* by track id */
    int64_t left_out;
};

/* The values fill the table's first columns. As in a real export, a table appears with its first row: the
 * reports take its absence for "no data". */
static void insert(struct nsys *nsys, const struct nsys_table *table, const struct value *values, int count)
{
    if (!(*map_slot(&nsys->made_tables, (intptr_t)table, 0))++)
        store_execf(&nsys->store, "CREATE TABLE %s (%s)", table->name, table->columns);
    sqlite3_stmt *row = store_insertion(&nsys->store, table->name);
    for (int i = 0; i < sqlite3_bind_parameter_count(row); i++)
        if (i < count && values[i].type == VALUE_TEXT) /* whole: an event's arguments can outgrow a name */
            sqlite3_bind_text(row, i + 1, values[i].text, -1, SQLITE_STATIC);
        else
            store_bind(row, i + 1, i < count ? values[i].integer : UNKNOWN);
    store_step(&nsys->store, row);
}

#define INSERT(nsys, table, ...) \
    insert(nsys, &(table), (struct value[]){__VA_ARGS__}, COUNT_OF(((struct value[]){__VA_ARGS__})))

static int64_t string_id(struct nsys *nsys, const char *text)
{
    int64_t *id = bytemap_slot(&nsys->strings, text, strlen(text));
    if (!*id) {
        *id = (int64_t)nsys->strings.count;
        INSERT(nsys, NSYS_STRINGS, N(*id), T(text));
    }
    return *id;
}

static int64_t name_id(struct nsys *nsys, int32_t name, bool in_full)
{
    int64_t *id = map_slot(&nsys->names, name, in_full);
    if (!*id)
        *id = string_id(nsys, (in_full ? trace_full_name : trace_stored_name)(nsys->trace, name));
    return *id;
}

/* The string id of the event's named arguments as JSON, or UNKNOWN. */
static int64_t args_id(struct nsys *nsys, const struct event *event)
{
    if (!event->args)
        return UNKNOWN;
    int64_t *id = map_slot(&nsys->names, event->args, -1);
    if (!*id) {
        char *text = NULL;
        size_t size;
        struct json json = {.out = open_memstream(&text, &size)};
        json_object(&json, NULL);
        named_args_write(&json, nsys->trace, event);
        json_object_end(&json);
        json_finish(&json);
        fclose(json.out);
        *id = string_id(nsys, text);
        free(text);
    }
    return *id;
}

static int64_t global_pid(const struct nsys *nsys, int64_t process)
{
    return INT64_C(1) << 2 * ID_BITS | nsys->ids.pids[process] << ID_BITS;
}

static int64_t global_tid(const struct nsys *nsys, int64_t track)
{
    return global_pid(nsys, trace_track(nsys->trace, track)->process) | nsys->ids.tids[track];
}

static int64_t memory_kind(int64_t kind)
{
    return memory_kind_name(kind) ? kind - 1 : MEMORY_KIND_UNKNOWN;
}

static int64_t copy_kind(const struct op_detail *copy)
{
    bool unified = copy->migration != UNKNOWN;
    bool from_array = copy->source_kind == MEMORY_ARRAY, to_array = copy->destination_kind == MEMORY_ARRAY;
    switch (copy->direction) {
    case DIRECTION_HOST_TO_DEVICE:
        return unified ? COPY_UNIFIED_HOST_TO_DEVICE : to_array ? 3 : 1;
    case DIRECTION_DEVICE_TO_HOST:
        return unified ? COPY_UNIFIED_DEVICE_TO_HOST : from_array ? 4 : 2;
    case DIRECTION_DEVICE_TO_DEVICE:
        return unified ? COPY_UNIFIED_DEVICE_TO_DEVICE : from_array ? (to_array ? 5 : 6) : to_array ? 7 : 8;
    case DIRECTION_HOST_TO_HOST:
        return 9;
    case DIRECTION_PEER:
        return unified ? COPY_UNIFIED_DEVICE_TO_DEVICE : 10;
    default:
        return 0;
    }
}

static void write_op(struct nsys *nsys, const struct event *op)
{
    const struct track *track = trace_track(nsys->trace, op->track);
    const struct op_detail *detail = trace_op_detail(nsys->trace, op);
    int64_t context = detail->context != UNKNOWN ? detail->context : MAX(track->context, 0);
#define GPU(device) N(foreign_ids_device(&nsys->ids, track->process, device))
#define ON_GPU                                                                                            \
    N(op->start_ns), N(op->end_ns), GPU(track->device), N(context), N(track->stream), N(op->correlation), \
        N(global_pid(nsys, track->process)), N(args_id(nsys, op))
    if (op->category == CATEGORY_KERNEL)
        INSERT(nsys, NSYS_KERNELS, ON_GPU, N(name_id(nsys, op->name, true)),
               N(name_id(nsys, op->name, false)), N(detail->registers), N(detail->grid_x), N(detail->grid_y),
               N(detail->grid_z), N(detail->block_x), N(detail->block_y), N(detail->block_z),
               N(detail->static_shared_bytes), N(detail->dynamic_shared_bytes), N(detail->local_bytes),
               N(detail->graph_node), N(detail->graph), N(detail->carveout_bytes));
    else if (op->category == CATEGORY_MEMSET)
        INSERT(nsys, NSYS_MEMSETS, ON_GPU, N(detail->bytes), N(detail->value),
               N(memory_kind(detail->destination_kind)), N(detail->graph_node));
    else if (op->category == CATEGORY_GRAPH)
        INSERT(nsys, NSYS_GRAPHS, ON_GPU, N(detail->graph), N(detail->graph));
    else
        INSERT(nsys, NSYS_COPIES, ON_GPU, N(detail->bytes), N(copy_kind(detail)),
               N(memory_kind(detail->source_kind)), N(memory_kind(detail->destination_kind)),
               GPU(detail->source_device), GPU(detail->destination_device), N(detail->migration),
               N(detail->graph_node));
#undef ON_GPU
#undef GPU
}

/* Calls go by their short names: the reports group by string id, and know only one kind of suffix. */
static void write_call(struct nsys *nsys, const struct event *call)
{
    INSERT(nsys, NSYS_CALLS, N(call->start_ns), N(call->end_ns),
           N(is_driver_call(trace_name(nsys->trace, call->name))), N(global_tid(nsys, call->track)),
           N(call->correlation), N(name_id(nsys, call->name, false)),
           N(trace_call_detail(nsys->trace, call)->result), N(args_id(nsys, call)));
}

static void write_overhead(struct nsys *nsys, const struct event *overhead)
{
    int type = overhead->category == CATEGORY_LOADING      ? OVERHEAD_MODULE_LOADING
               : overhead->category == CATEGORY_QUEUE_FULL ? OVERHEAD_COMMAND_BUFFER_FULL
                                                           : OVERHEAD_INSTRUMENTATION;
    INSERT(nsys, NSYS_OVERHEADS, N(overhead->start_ns), N(overhead->end_ns),
           N(global_tid(nsys, overhead->track)), N(overhead->correlation),
           N(name_id(nsys, overhead->name, true)), N(type));
}

static void write_range(struct nsys *nsys, const struct event *range)
{
    bool is_mark = range->category == CATEGORY_MARK;
    INSERT(nsys, NSYS_RANGES, N(range->start_ns), N(is_mark || range->unfinished ? UNKNOWN : range->end_ns),
           N(is_mark ? NVTX_MARK : NVTX_PUSH_POP), N(global_tid(nsys, range->track)),
           N(nsys->domains[range->track]), T(trace_full_name(nsys->trace, range->name)),
           N(args_id(nsys, range)));
}

static void write_event(struct nsys *nsys, const struct event *event)
{
    if (event->untimed || (event->unfinished && event->category != CATEGORY_RANGE))
        nsys->left_out++;
    else if (event_is(event, CATEGORIES_OP))
        write_op(nsys, event);
    else if (event_is(event, CATEGORIES_CALL))
        write_call(nsys, event);
    else if (event_is(event, CATEGORIES_OVERHEAD))
        write_overhead(nsys, event);
    else
        write_range(nsys, event);
}

static bool write_events(struct nsys *nsys, const struct progress *progress)
{
    struct filter filter = {.categories = CATEGORIES_ALL & ~CATEGORY_BIT(CATEGORY_OPERATOR), .untimed = true};
    struct cursor *cursor = events_open(nsys->trace, &filter);
    int64_t done = 0, total = trace_extent(nsys->trace, 0).count;
    bool going = true;
    for (struct event event; going && !nsys->store.failed && events_read(cursor, &event);) {
        write_event(nsys, &event);
        going = ++done % 4096 || progress_report(progress, "exporting", done, total);
    }
    events_close(cursor);
    return going;
}

/* A domain's id is its name's string id, which each process that uses it announces once. */
static void describe_thread(struct nsys *nsys, const struct track *track, struct map *described)
{
    int64_t thread = global_tid(nsys, track->id);
    if (track->name && !(*map_slot(described, thread, 0))++)
        INSERT(nsys, NSYS_THREADS, N(string_id(nsys, track->name)), N(thread));
    if (!track->domain)
        return;
    int64_t domain = nsys->domains[track->id] = string_id(nsys, track->domain);
    if (!(*map_slot(described, track->process, domain))++)
        INSERT(nsys, NSYS_RANGES, N(trace_extent(nsys->trace, 0).start_ns), N(UNKNOWN),
               N(NVTX_DOMAIN_CREATED), N(thread), N(domain), T(track->domain));
}

static void describe_stream(struct nsys *nsys, const struct track *track)
{
    /* The first three kinds have the format's numbers; a per-thread default stream is a blocking one. */
    int64_t flag = track->stream_kind == STREAM_PER_THREAD_DEFAULT ? STREAM_BLOCKING : track->stream_kind;
    if (flag != UNKNOWN)
        INSERT(nsys, NSYS_STREAMS, N(track->stream), N(nsys->ids.pids[track->process]), N(track->context),
               N(track->priority == UNKNOWN ? UNKNOWN : (int64_t)(uint32_t)track->priority), N(flag));
}

static void describe_tracks(struct nsys *nsys)
{
    for (int32_t id = 1; id <= trace_process_count(nsys->trace); id++) {
        int64_t rank = trace_process(nsys->trace, id)->rank;
        INSERT(nsys, NSYS_PROCESSES, N(global_pid(nsys, id)), N(nsys->ids.pids[id]),
               T(nsys->ids.names.items[id]));
        if (rank != UNKNOWN)
            INSERT(nsys, NSYS_RANKS, N(global_pid(nsys, id) | nsys->ids.pids[id]), N(rank));
    }
    struct map described = {0};
    for (int32_t id = 1; id <= trace_track_count(nsys->trace); id++) {
        const struct track *track = trace_track(nsys->trace, id);
        if (track->kind == TRACK_STREAM)
            describe_stream(nsys, track);
        else
            describe_thread(nsys, track, &described);
    }
    map_free(&described);
}

static void describe_gpus(struct nsys *nsys)
{
    struct map described = {0};
    size_t count;
    const struct device *gpus = trace_devices(nsys->trace, &count);
    for (const struct device *gpu = gpus; gpu && gpu < gpus + count; gpu++) {
        const int64_t *number = map_find(&nsys->ids.devices, gpu->process, gpu->device);
        if (number && !(*map_slot(&described, *number, 0))++)
            INSERT(nsys, NSYS_GPUS, N(*number), N(*number), T(gpu->name), N(gpu->memory_bytes),
                   N(gpu->sm_count), N(gpu->compute_major), N(gpu->compute_minor), N(gpu->copy_engines),
                   N(gpu->max_warps_per_sm), N(gpu->max_blocks_per_sm), N(gpu->registers_per_sm),
                   N(gpu->shared_bytes_per_sm));
    }
    map_free(&described);
}

static void describe_enumerations(struct nsys *nsys)
{
    static const char *const copies[][2] = {{"UNKNOWN", "Unknown"},
                                            {"HTOD", "Host-to-Device"},
                                            {"DTOH", "Device-to-Host"},
                                            {"HTOA", "Host-to-Array"},
                                            {"ATOH", "Array-to-Host"},
                                            {"ATOA", "Array-to-Array"},
                                            {"ATOD", "Array-to-Device"},
                                            {"DTOA", "Device-to-Array"},
                                            {"DTOD", "Device-to-Device"},
                                            {"HTOH", "Host-to-Host"},
                                            {"PTOP", "Peer-to-Peer"},
                                            {"UVM_HTOD", "Unified Host-to-Device"},
                                            {"UVM_DTOH", "Unified Device-to-Host"},
                                            {"UVM_DTOD", "Unified Device-to-Device"}};
    static const char *const memories[][2] = {{"PAGEABLE", "Pageable"},
                                              {"PINNED", "Pinned"},
                                              {"DEVICE", "Device"},
                                              {"ARRAY", "Array"},
                                              {"MANAGED", "Managed"},
                                              {"DEVICE_STATIC", "Device Static"},
                                              {"MANAGED_STATIC", "Managed Static"},
                                              {"UNKNOWN", "Unknown"}};
    char name[64];
    for (int id = 0; id < (int)COUNT_OF(copies); id++) {
        snprintf(name, sizeof name, "CUDA_MEMCPY_KIND_%s", copies[id][0]);
        INSERT(nsys, NSYS_COPY_KINDS, N(id), T(name), T(copies[id][1]));
    }
    for (int id = 0; id < (int)COUNT_OF(memories); id++) {
        snprintf(name, sizeof name, "CUDA_MEMOPR_MEMORY_KIND_%s", memories[id][0]);
        INSERT(nsys, NSYS_MEMORY_KINDS, N(id), T(name), T(memories[id][1]));
    }
}

static void describe_session(struct nsys *nsys)
{
    static const char *const metadata[][2] = {{"EXPORT_PRODUCT_NAME", "cutline"},
                                              {"EXPORT_SCHEMA_VERSION", "3.20.3"},
                                              {"EXPORT_SCHEMA_VERSION_MAJOR", "3"},
                                              {"EXPORT_SCHEMA_VERSION_MINOR", "20"},
                                              {"EXPORT_SCHEMA_VERSION_MICRO", "3"}};
    for (size_t i = 0; i < COUNT_OF(metadata); i++)
        INSERT(nsys, NSYS_METADATA, T(metadata[i][0]), T(metadata[i][1]));
    int64_t epoch_ns = trace_number(nsys->trace, PROPERTY_EPOCH_NS);
    if (epoch_ns != UNKNOWN)
        INSERT(nsys, NSYS_START_TIME, N(epoch_ns));
    int64_t end_ns = trace_extent(nsys->trace, 0).end_ns;
    INSERT(nsys, NSYS_ANALYSIS, N(INT64_C(1) << 2 * ID_BITS), N(end_ns), N(0), N(end_ns));
    notice_list notices = copy_notices_for_export(nsys->trace);
    vec_each (notice, &notices)
        INSERT(nsys, NSYS_NOTICES, T(notice_kind_name(notice->kind)), N(notice->count), T(notice->text));
    vec_free(&notices);
}

bool export_nsys(struct trace *trace, bool keep_arguments, const char *path, const struct progress *progress,
                 int64_t *left_out, struct error *error)
{
    struct nsys nsys = {.trace = trace};
    store_open_for_writing(&nsys.store, path);
    store_exec(&nsys.store, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    nsys.ids = foreign_ids_assign(trace, 1 << ID_BITS, keep_arguments);
    nsys.domains = xcalloc(trace_track_count(trace) + 1, sizeof *nsys.domains);
    string_id(&nsys, "cutline"); /* the table of strings marks the format, so even an empty trace needs it */
    describe_session(&nsys);
    describe_enumerations(&nsys);
    describe_gpus(&nsys);
    describe_tracks(&nsys);
    bool finished = write_events(&nsys, progress);
    *left_out = nsys.left_out;
    free(nsys.domains);
    map_free(&nsys.names);
    bytemap_free(&nsys.strings);
    foreign_ids_free(&nsys.ids);
    map_free(&nsys.made_tables);
    store_exec(&nsys.store, "COMMIT");
    store_close(&nsys.store);
    return (finished && !nsys.store.failed) ||
           error_set(error, "%s", nsys.store.failed ? nsys.store.cause : "cancelled");
}
