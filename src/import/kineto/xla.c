#include "import/kineto/xla.h"

#include "base/text.h"
#include "import/common/arg_list.h"
#include "import/common/bounds.h"
#include "import/common/sorter.h"

#include <ctype.h>

#define FILE_ENDING ".trace.json"

enum {
    EVENT_LIMIT = 1000000 /* the profiler writes only this many, the earliest */
};

/* The members of an event, and then of its args, that do not become named arguments. */
#define XLA_FIELDS(ROW)                                  \
    ROW(XLA_PH, "ph")                                    \
    ROW(XLA_NAME, "name")                                \
    ROW(XLA_PID, "pid")                                  \
    ROW(XLA_TID, "tid")                                  \
    ROW(XLA_TS, "ts")                                    \
    ROW(XLA_DUR, "dur")                                  \
    ROW(XLA_ARGS, "args")                                \
    ROW(XLA_CORRELATION, "correlation_id")               \
    ROW(XLA_CONTEXT, "context_id")                       \
    ROW(XLA_KERNEL, "kernel_details")                    \
    ROW(XLA_MEMCPY, "memcpy_details")                    \
    ROW(XLA_MEMSET, "Memset_details")                    \
    ROW(XLA_GRAPH, "cuda_graph_id")                      \
    ROW(XLA_GRAPH_NODE, "cuda_graph_node_id")            \
    ROW(XLA_WHOLE_GRAPH, "cuda_graph_exec_id")           \
    ROW(XLA_STEP, "step_num")                            \
    ROW(XLA_DEVICE, "device_id")                         \
    /* serial numbers, and what follows from the rest */ \
    ROW(XLA_SCOPE, "scope_range_id")                     \
    ROW(XLA_RUN, "run_id")                               \
    ROW(XLA_GROUP, "group_id")                           \
    ROW(XLA_SOURCE, "_src")                              \
    ROW(XLA_OCCUPANCY, "theoretical_occupancy_pct")      \
    ROW(XLA_LEAST_GRID, "occupancy_min_grid_size")       \
    ROW(XLA_BEST_BLOCK, "occupancy_suggested_block_size")

#define ENUMERATOR(field, text) field,
#define KEY(field, text) text,
enum xla_field {
    XLA_FIELDS(ENUMERATOR) XLA_FIELD_COUNT
};
static const char *const KEYS[] = {XLA_FIELDS(KEY)};

struct xla {
    struct kineto *kineto;
    struct token fields[XLA_FIELD_COUNT];
    struct buffer details;
    struct map devices;  /* a pid that is no host's, to its GPU's number or UNKNOWN */
    struct map streams;  /* by pid and tid; a GPU's other rows only repeat what these hold */
    struct map captures; /* the scopes in which a graph was made */
    int64_t events;
};

bool xla_recognise(const struct head *head)
{
    return head->bytes[strspn(head->bytes, "\xef\xbb\xbf \t\r\n")] == '{' &&
           strstr(head->bytes, "\"process_name\"") &&
           (strstr(head->bytes, "/device:") || strstr(head->bytes, "\"/host:")) &&
           !strstr(head->bytes, "\"cat\"");
}

static void read_members(struct xla *xla, struct scan *scan, int first_field, int end_field)
{
    for (struct member member = {0}; scan_member(scan, &member.key);) {
        int field = first_field;
        while (field < end_field && !token_is(member.key, KEYS[field]))
            field++;
        if (field == XLA_ARGS && scan_take(scan, '{'))
            read_members(xla, scan, XLA_ARGS + 1, XLA_FIELD_COUNT);
        else if (scan_value(scan, field < end_field ? &xla->fields[field] : &member.value) && first_field &&
                 field == end_field)
            vec_push(&xla->kineto->args, member);
    }
}

static void read_event(void *context, struct scan *scan)
{
    struct xla *xla = context;
    memset(xla->fields, 0, sizeof xla->fields);
    xla->kineto->args.count = 0;
    read_members(xla, scan, 0, XLA_ARGS + 1);
}

static const char *text_of(struct xla *xla, struct token token)
{
    const char *text = token_text(token, &xla->kineto->text);
    return text && *text ? text : "(unnamed)";
}

static int32_t pooled(struct xla *xla, const char *text)
{
    return pool_add(&xla->kineto->texts, text, strnlen(text, MAX_NAME_BYTES));
}

static int64_t number_at(const char *text)
{
    int64_t number;
    return text && units_parse_scaled(text, 1, &number) && number >= 0 ? number : UNKNOWN;
}

static const char *after(const char *text, const char *part)
{
    const char *at = strstr(text, part);
    return at ? at + strlen(part) : NULL;
}

/* A context is written "$$1". */
static int64_t id_in(struct xla *xla, enum xla_field field)
{
    const char *text = text_of(xla, xla->fields[field]);
    return number_at(text + strspn(text, "$"));
}

/* Details are "key:value" pairs in one string. TensorFlow 2.2 and earlier spelled some keys otherwise. */
static const char *detail(const struct xla *xla, const char *key)
{
    const char *text = buffer_text(&xla->details);
    for (const char *at = text; (at = strstr(at, key)); at++)
        if ((at == text || isspace((unsigned char)at[-1])) && at[strlen(key)] == ':')
            return at + strlen(key) + 1;
    return NULL;
}

static int64_t number_in(const struct xla *xla, const char *key, const char *older_key)
{
    return number_at(detail(xla, detail(xla, key) ? key : older_key));
}

static void read_shape(const struct xla *xla, const char *key, int64_t *const sizes[3])
{
    const char *at = detail(xla, key);
    for (int axis = 0; axis < 3; axis++, at = at ? after(at, ",") : NULL)
        *sizes[axis] = number_at(at ? at : detail(xla, units_format("%s_%c", key, 'x' + axis).text));
}

static int64_t memory_kind_in(const struct xla *xla, const char *key)
{
    const char *text = detail(xla, key);
    for (int64_t kind = MEMORY_PAGEABLE; text && kind <= MEMORY_MANAGED; kind++)
        if (text_starts_with(text, memory_kind_name(kind)))
            return kind;
    return UNKNOWN;
}

static int64_t direction_of(const char *name)
{
    static const char *const NAMES[] = {"MemcpyH2D", "MemcpyD2H", "MemcpyD2D", "MemcpyH2H", "MemcpyP2P"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (text_starts_with(name, NAMES[i]))
            return DIRECTION_HOST_TO_DEVICE + (int64_t)i;
    return UNKNOWN;
}

static enum record_kind kind_of_work(struct xla *xla)
{
    static const enum xla_field SIGNS[] = {XLA_KERNEL, XLA_MEMCPY, XLA_MEMSET, XLA_WHOLE_GRAPH};
    buffer_clear(&xla->details);
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (token_text(xla->fields[SIGNS[i]], &xla->details))
            return RECORD_KERNEL + (int)i;
    return token_is(xla->fields[XLA_NAME], "Memset") ? RECORD_MEMSET
                                                     : RECORD_IGNORED; /* once had no details */
}

static void read_op(struct xla *xla, struct record *record, int64_t device)
{
    struct op_extra extra = {NO_OP_DETAIL, device, UNKNOWN};
    struct op_detail *op = &extra.detail;
    op->context = id_in(xla, XLA_CONTEXT);
    op->graph = id_in(xla, XLA_GRAPH);
    op->graph_node = id_in(xla, XLA_GRAPH_NODE);
    const char *name = text_of(xla, xla->fields[XLA_NAME]);
    if (record->kind == RECORD_KERNEL) {
        record->name = writer_name(xla->kineto->writer, name, NAME_KERNEL);
        read_shape(xla, "grid", (int64_t *const[]){&op->grid_x, &op->grid_y, &op->grid_z});
        read_shape(xla, "block", (int64_t *const[]){&op->block_x, &op->block_y, &op->block_z});
        op->registers = number_in(xla, "regs", "registers_per_thread");
        op->static_shared_bytes = number_in(xla, "static_shared", "static_shared_memory_usage");
        op->dynamic_shared_bytes = number_in(xla, "dynamic_shared", "dynamic_shared_memory_usage");
    } else if (record->kind != RECORD_GRAPH) {
        op->direction = direction_of(name);
        op->bytes = builder_bytes(number_in(xla, "size", "num_bytes"));
        op->source_kind = memory_kind_in(xla, "kind_src");
        op->destination_kind = memory_kind_in(xla, record->kind == RECORD_MEMSET ? "kind" : "kind_dst");
    }
    record->extra = pool_add(&xla->kineto->details, &extra, sizeof extra);
}

static bool is_call_name(const char *name)
{
    const char *rest = name + (text_starts_with(name, "cuda") ? 4 : text_starts_with(name, "hip") ? 3 : 2);
    return (text_starts_with(name, "cu") || text_starts_with(name, "hip")) && isupper((unsigned char)*rest);
}

/* A call that makes work is named after that work, so the driver's name is put back. */
static void read_call(struct xla *xla, struct record *record)
{
    struct kineto *kineto = xla->kineto;
    struct call_detail call = NO_CALL_DETAIL;
    enum record_kind work = kind_of_work(xla);
    call.context = id_in(xla, XLA_CONTEXT);
    call.graph = id_in(xla, XLA_GRAPH);
    int64_t scope = id_in(xla, XLA_SCOPE);
    const char *text = text_of(xla, xla->fields[XLA_NAME]),
               *async = number_in(xla, "async", "async") ? "Async" : "";
    struct buffer name = {0};
    if (work == RECORD_MEMCPY || work == RECORD_MEMSET) {
        call.direction = direction_of(text);
        call.bytes = builder_bytes(number_in(xla, "size", "num_bytes"));
    }
    if (is_call_name(text)) {
        buffer_append(&name, text, strcspn(text, " "));
    } else if (work == RECORD_MEMCPY) {
        const char *way = call.direction == DIRECTION_PEER ? "Peer" : direction_name(call.direction);
        buffer_printf(&name, "cuMemcpy%s%s", way ? way : "", async);
    } else if (work == RECORD_MEMSET) {
        buffer_printf(&name, "cuMemset%s", async);
    } else if (strcmp(text, "MemoryAlloc") == 0 || strcmp(text, "MemoryFree") == 0) {
        buffer_printf(&name, "cuMem%s", text + strlen("Memory"));
    } else {
        call.kernel = writer_name(kineto->writer, text, NAME_KERNEL);
        buffer_puts(&name, "cuLaunchKernel");
    }
    /* The file has no calls that begin or end a capture, only the making of its graph. */
    if (strcmp(name.data, "cuGraphCreate") == 0 && scope != UNKNOWN)
        map_slot(&xla->captures, scope, 0);
    else if (!text_starts_with(name.data, "cuGraph") && map_find(&xla->captures, scope, 0))
        call.captured = 1;
    record->name = builder_call_name(kineto->builder, name.data);
    record->extra = pool_add(&kineto->details, &call, sizeof call);
    buffer_free(&name);
}

/* "$train.py:69 step" or "$time sleep". With no folder a library's file cannot be told from the user's, so
 * the file goes into the function's name and no frame is taken for a site. */
static void read_frame(struct xla *xla, struct record *record)
{
    const char *place = text_of(xla, xla->fields[XLA_NAME]) + 1, *space = strrchr(place, ' ');
    char *text = !space               ? xstrdup(place)
                 : strchr(place, ':') ? xasprintf("%s (%.*s)", space + 1, (int)(space - place), place)
                                      : xasprintf("<built-in function %s>", space + 1);
    record->name = pooled(xla, text);
    free(text);
}

static int32_t named_args(struct kineto *kineto)
{
    struct arg_list list = {0};
    vec_each (member, &kineto->args)
        arg_list_add_json(&list, member->key, member->value);
    return arg_list_store(&list, kineto->writer);
}

static void read_label(struct xla *xla, int64_t pid, int64_t tid)
{
    struct kineto *kineto = xla->kineto;
    const char *name = "";
    vec_each (member, &kineto->args)
        name = token_is(member->key, "name") ? text_of(xla, member->value) : name;
    if (token_is(xla->fields[XLA_NAME], "process_name") && !strstr(name, "/host:")) {
        *map_slot(&xla->devices, pid, 0) = number_at(after(name, "/device:GPU:"));
    } else if (token_is(xla->fields[XLA_NAME], "thread_name") && tid != UNKNOWN) {
        if (text_starts_with(name, "Stream #"))
            map_slot(&xla->streams, pid, tid);
        else if (!map_find(&xla->devices, pid, 0) && kineto->labels.count < MAX_IMPORTED_TRACKS)
            vec_push(&kineto->labels, (struct label){UNKNOWN, tid, UNKNOWN,
                                                     pool_add(&kineto->texts, name, strcspn(name, "/"))});
    }
}

/* False if the event is left out. */
static bool read_record(struct xla *xla, struct record *record, int64_t pid)
{
    const int64_t *device = map_find(&xla->devices, pid, 0);
    if (device || xla->fields[XLA_KERNEL].type) { /* then the tid is the stream */
        record->kind = kind_of_work(xla);
        if (record->kind != RECORD_IGNORED)
            read_op(xla, record, device ? *device : UNKNOWN);
        else if (map_find(&xla->streams, pid, record->tid))
            builder_unread_rows(xla->kineto->builder, text_of(xla, xla->fields[XLA_NAME]), 1, true);
    } else if (record->correlation > 0 && (xla->fields[XLA_DEVICE].type || xla->fields[XLA_CONTEXT].type)) {
        record->kind = RECORD_CALL;
        read_call(xla, record);
    } else if (*text_of(xla, xla->fields[XLA_NAME]) == '$') {
        record->kind = RECORD_FRAME;
        read_frame(xla, record);
    } else {
        record->kind = RECORD_RANGE;
        record->name = writer_name(xla->kineto->writer, text_of(xla, xla->fields[XLA_NAME]), NAME_PLAIN);
    }
    return record->kind != RECORD_IGNORED;
}

/* A StepTraceAnnotation may have any name, so it gets a range around it whose name marks a step. */
static void add_step(struct xla *xla, struct record range)
{
    int64_t number = id_in(xla, XLA_STEP);
    if (number == UNKNOWN)
        return;
    range.name = writer_name(xla->kineto->writer, units_format("ProfilerStep#%lld", (long long)number).text,
                             NAME_PLAIN);
    range.args = 0;
    sorter_add(xla->kineto->sorter, &range);
}

static void keep_event(void *context)
{
    struct xla *xla = context;
    struct kineto *kineto = xla->kineto;
    struct record record;
    memset(&record, 0, sizeof record); /* its padding may go to a file */
    record.pid = UNKNOWN;              /* the file's pids only number its rows */
    record.tid = token_number(xla->fields[XLA_TID], 1);
    record.correlation = MAX(id_in(xla, XLA_CORRELATION), 0);
    int64_t pid = token_number(xla->fields[XLA_PID], 1);
    if (token_is(xla->fields[XLA_PH], "M"))
        read_label(xla, pid, record.tid);
    if (!token_is(xla->fields[XLA_PH], "X"))
        return;
    xla->events++;
    if (!read_record(xla, &record, pid))
        return;
    kineto_set_times(kineto, &record, token_number(xla->fields[XLA_TS], 1000),
                     token_number(xla->fields[XLA_DUR], 1000));
    record.args = named_args(kineto);
    if (record.kind == RECORD_RANGE)
        add_step(xla, record);
    sorter_add(kineto->sorter, &record);
    kineto->counts[record.kind]++;
}

static void keep_member(void *context, struct token key, struct token value)
{
    (void)context;
    (void)key;
    (void)value;
}

struct json_outcome xla_read(struct kineto *kineto)
{
    static const struct json_handlers HANDLERS = {read_event, keep_event, keep_member};
    struct xla xla = {.kineto = kineto};
    struct json_outcome outcome = json_events_read(kineto->job, &HANDLERS, &xla);
    const char *file = basename(kineto->job->name), *ending = strstr(file, FILE_ENDING);
    if (ending) /* the profiler names the file after the host */
        kineto->host = pool_get(&kineto->texts, pool_add(&kineto->texts, file, (size_t)(ending - file)));
    kineto->is_recognised = xla.events > 0 || !outcome.bad_end;
    if (xla.events >= EVENT_LIMIT)
        writer_noticef(
            kineto->writer, NOTICE_PARTIAL, UNKNOWN, UNKNOWN,
            "The profiler writes only its first million events to this file, so the run may have gone on.");
    buffer_free(&xla.details);
    map_free(&xla.devices);
    map_free(&xla.streams);
    map_free(&xla.captures);
    return outcome;
}
