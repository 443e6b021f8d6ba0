/* Reads one of the profiler's events into a record. Categories are taken from a list, since the GPU's rows
 * also hold annotations and synchronisations that are no work. */
#include "base/text.h"
#include "import/common/arg_list.h"
#include "import/common/bounds.h"
#include "import/common/callback_names.h"
#include "import/common/other_tools.h"
#include "import/common/sorter.h"
#include "import/kineto/kineto.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

/* Which events store a member in a column, and so do not keep it as a named argument. */
enum {
    IN_CALLS = 1,
    IN_OPS = 2,
    IN_RANGES = 4,
    IN_WORK = IN_CALLS | IN_OPS,
    IN_ALL = IN_WORK | IN_RANGES
};

#define KEY(field, text, stored) {text, sizeof(text) - 1, stored},
static const struct {
    const char *text;
    uint32_t size, stored;
} KEYS[] = {KINETO_FIELDS(KEY)};

/* Serial numbers and addresses, which would keep equal events from sharing their arguments; figures that
 * follow from the columns; and a path that holds the user's name. */
#define WORD(text)                  \
    {                               \
        text, sizeof(text) - 1, '"' \
    }
static const struct token UNWANTED_ARGS[] = {WORD("External id"),
                                             WORD("Ev Idx"),
                                             WORD("Record function id"),
                                             WORD("Sequence number"),
                                             WORD("Fwd thread id"),
                                             WORD("external id"),
                                             WORD("external ts"),
                                             WORD("queued"),
                                             WORD("cid"),
                                             WORD("Trace name"),
                                             WORD("Trace iteration"),
                                             WORD("Input Tensors start"),
                                             WORD("Output Tensors start"),
                                             WORD("fromContext"),
                                             WORD("toContext"),
                                             WORD("blocks per SM"),
                                             WORD("warps per SM"),
                                             WORD("est. achieved occupancy %"),
                                             WORD("memory bandwidth (GB/s)"),
                                             WORD("kernel_file")};

static const struct {
    const char *text;
    enum record_kind kind;
} CATEGORIES[] = {
    {"cpu_op", RECORD_OPERATOR},
    {"python_function", RECORD_FRAME},
    {"cuda_runtime", RECORD_CALL},
    {"kernel", RECORD_KERNEL},
    {"cuda_driver", RECORD_CALL},
    {"gpu_memcpy", RECORD_MEMCPY},
    {"gpu_memset", RECORD_MEMSET},
    {"user_annotation", RECORD_RANGE},
    {"cuda_sync", RECORD_SYNC},
    {"overhead", RECORD_OVERHEAD},
    {"operator", RECORD_OPERATOR},
    {"runtime", RECORD_CALL},
    {"memcpy", RECORD_MEMCPY},
    {"memset", RECORD_MEMSET},
    {"gpu_graph", RECORD_GRAPH},
    {"mark", RECORD_MARK},
    {"cuda_profiler_range", RECORD_COUNTER_RANGE},
    {"gpu_user_annotation", RECORD_IGNORED},
    {"trace", RECORD_IGNORED},
};

static void read_members(struct kineto *kineto, struct scan *scan, int first_field, int end_field)
{
    for (struct member member; scan_member(scan, &member.key);) {
        int field = first_field;
        while (field < end_field &&
               (KEYS[field].size != member.key.size || KEYS[field].text[0] != member.key.text[0] ||
                memcmp(KEYS[field].text, member.key.text, member.key.size) != 0))
            field++;
        if (field == FIELD_ARGS && scan_take(scan, '{')) {
            read_members(kineto, scan, FIELD_ARGS + 1, FIELD_COUNT);
        } else if (scan_value(scan, &member.value)) {
            member.stored = field < end_field ? KEYS[field].stored : 0;
            if (field < end_field)
                kineto->fields[field] = member.value;
            if (first_field)
                vec_push(&kineto->args, member);
        }
    }
}

static bool is_unwanted(struct token key)
{
    for (size_t i = 0; i < COUNT_OF(UNWANTED_ARGS); i++)
        if (UNWANTED_ARGS[i].size == key.size && memcmp(UNWANTED_ARGS[i].text, key.text, key.size) == 0)
            return true;
    return false;
}

static int32_t named_args(struct kineto *kineto, enum record_kind kind)
{
    uint32_t scope = kind == RECORD_CALL ? IN_CALLS : kind >= RECORD_KERNEL ? IN_OPS : IN_RANGES;
    size_t kept = 0;
    buffer_clear(&kineto->text);
    vec_each (member, &kineto->args) {
        if (member->stored & scope || is_unwanted(member->key))
            continue;
        kineto->args.items[kept++] = *member;
        buffer_append(&kineto->text, member->key.text,
                      (size_t)(member->value.text - member->key.text) + member->value.size +
                          (member->value.type == '"'));
    }
    /* Most events repeat an earlier one's, which need not be decoded again. */
    int64_t *id = bytemap_slot(&kineto->arg_sets, buffer_text(&kineto->text), kineto->text.size);
    struct arg_list list = {0};
    for (size_t i = 0; i < kept && !*id; i++)
        arg_list_add_json(&list, kineto->args.items[i].key, kineto->args.items[i].value);
    return (int32_t)(*id = *id ? *id : arg_list_store(&list, kineto->writer));
}

void kineto_read_event(void *context, struct scan *scan)
{
    struct kineto *kineto = context;
    memset(kineto->fields, 0, sizeof kineto->fields);
    kineto->args.count = 0;
    read_members(kineto, scan, 0, FIELD_ARGS + 1);
}

static int64_t integer(const struct kineto *kineto, enum field field)
{
    return token_number(kineto->fields[field], 1);
}

/* "None" is -1 in some versions and 4294967295 in others. */
static int64_t id_in(const struct kineto *kineto, enum field field)
{
    int64_t id = integer(kineto, field);
    return id < 0 || id == UINT32_MAX ? UNKNOWN : id;
}

static int64_t positive_in(const struct kineto *kineto, enum field field)
{
    int64_t value = integer(kineto, field);
    return value > 0 ? value : UNKNOWN;
}

static const char *text_in(struct kineto *kineto, enum field field)
{
    const char *text = token_text(kineto->fields[field], &kineto->text);
    return text && *text ? text : "(unnamed)";
}

static int32_t pooled_text(struct kineto *kineto, enum field field)
{
    const char *text = text_in(kineto, field);
    return pool_add(&kineto->texts, text, strnlen(text, MAX_NAME_BYTES));
}

/* A pid or tid, which may be a number, a number in quotes, or a word. */
static int64_t host_id_in(struct kineto *kineto, enum field field)
{
    int64_t id = integer(kineto, field);
    if ((id == UNKNOWN || id >= KINETO_NAMED_ID) && token_text(kineto->fields[field], &kineto->text))
        return KINETO_NAMED_ID + pooled_text(kineto, field);
    return id;
}

static void read_shape(struct token array, int64_t *x, int64_t *y, int64_t *z)
{
    int64_t *const sizes[] = {x, y, z};
    struct scan scan = scan_into(array, '[');
    struct token size;
    for (size_t i = 0; i < COUNT_OF(sizes) && scan_item(&scan) && scan_value(&scan, &size); i++)
        *sizes[i] = token_number(size, 1);
}

static int32_t call_name(struct kineto *kineto)
{
    const char *text = text_in(kineto, FIELD_NAME);
    char unlisted[CALLBACK_NAME_BYTES];
    if (strcmp(text, "INVALID") == 0 && id_in(kineto, ARG_CBID) != UNKNOWN) /* newer than the profiler */
        text = callback_name(token_is(kineto->fields[FIELD_CAT], "cuda_driver"), integer(kineto, ARG_CBID),
                             unlisted);
    int64_t *name = bytemap_slot(&kineto->call_names, text, strnlen(text, MAX_NAME_BYTES));
    if (!*name) {
        *name = builder_call_name(kineto->builder, text);
        kineto->is_rocm |= text_starts_with(text, "hip");
    }
    return (int32_t)*name;
}

static void read_call(struct kineto *kineto, struct record *record)
{
    const struct token *fields = kineto->fields;
    struct call_detail detail = NO_CALL_DETAIL;
    detail.result = integer(kineto, ARG_RESULT);
    detail.event = integer(kineto, ARG_EVENT);
    detail.stream = kineto->is_our_export ? id_in(kineto, ARG_STREAM) : UNKNOWN; /* ROCm's is a handle */
    detail.bytes = builder_bytes(integer(kineto, fields[ARG_SIZE].type ? ARG_SIZE : ARG_BYTES));
    detail.source = integer(kineto, ARG_SOURCE);
    detail.destination = integer(kineto, ARG_DESTINATION);
    detail.shared_bytes = integer(kineto, ARG_SHARED_MEMORY);
    read_shape(fields[ARG_GRID], &detail.grid_x, &detail.grid_y, &detail.grid_z);
    read_shape(fields[ARG_BLOCK], &detail.block_x, &detail.block_y, &detail.block_z);
    if (fields[ARG_KERNEL].type == '"')
        detail.kernel = writer_name(kineto->writer, text_in(kineto, ARG_KERNEL), NAME_KERNEL);
    if (fields[ARG_SIZE].type && detail.bytes != UNKNOWN)
        *map_slot(&kineto->copy_bytes, record->pid, record->correlation) = detail.bytes;
    record->name = call_name(kineto);
    if (memcmp(&detail, &NO_CALL_DETAIL, sizeof detail) != 0)
        record->extra = pool_add(&kineto->details, &detail, sizeof detail);
    if (kineto->call_pid == UNKNOWN)
        kineto->call_pid = record->pid;
    if (record->pid != UNKNOWN)
        joined_call(&kineto->joined, record->pid, record->correlation);
}

/* "Device Static -> ..." or "device_static". UNKNOWN for ROCm's "Host", which may be pageable or pinned. */
static int64_t memory_kind_at(const char *text)
{
    for (int64_t kind = MEMORY_MANAGED_STATIC; kind >= MEMORY_PAGEABLE; kind--) {
        const char *name = memory_kind_name(kind), *at = text;
        while (*name && (isalpha((unsigned char)*name) ? tolower((unsigned char)*at) == *name
                                                       : *at == ' ' || *at == '_'))
            name++, at++;
        if (!*name)
            return kind;
    }
    return UNKNOWN;
}

static int64_t direction_in(const char *text)
{
    static const struct {
        const char *word;
        enum direction direction;
    } WAYS[] = {{"HtoD", DIRECTION_HOST_TO_DEVICE},
                {"DtoH", DIRECTION_DEVICE_TO_HOST},
                {"DtoD", DIRECTION_DEVICE_TO_DEVICE},
                {"PtoP", DIRECTION_PEER},
                {"HtoH", DIRECTION_HOST_TO_HOST},
                {"HtoA", DIRECTION_HOST_TO_DEVICE},
                {"AtoH", DIRECTION_DEVICE_TO_HOST},
                {"AtoA", DIRECTION_DEVICE_TO_DEVICE},
                {"AtoD", DIRECTION_DEVICE_TO_DEVICE},
                {"DtoA", DIRECTION_DEVICE_TO_DEVICE},
                {"HostToDevice", DIRECTION_HOST_TO_DEVICE},
                {"DeviceToHost", DIRECTION_DEVICE_TO_HOST},
                {"DeviceToDevice", DIRECTION_DEVICE_TO_DEVICE}};
    for (size_t i = 0; i < COUNT_OF(WAYS); i++)
        if (strcasestr(text, WAYS[i].word))
            return WAYS[i].direction;
    return UNKNOWN;
}

/* "Memcpy HtoD (Pageable -> Device)" and "Memset (Device)". Newer exporters say the same in arguments. */
static void read_transfer(struct kineto *kineto, struct op_detail *detail)
{
    const char *name = text_in(kineto, FIELD_NAME);
    detail->direction = direction_in(name);
    const char *open = strchr(name, '('), *arrow = strstr(name, "-> ");
    if (open && arrow)
        detail->source_kind = memory_kind_at(open + 1);
    if (open)
        detail->destination_kind = memory_kind_at(arrow ? arrow + 3 : open + 1);
    if (kineto->fields[ARG_COPY_KIND].type)
        detail->direction = direction_in(text_in(kineto, ARG_COPY_KIND));
    if (kineto->fields[ARG_SOURCE_KIND].type)
        detail->source_kind = memory_kind_at(text_in(kineto, ARG_SOURCE_KIND));
    if (kineto->fields[ARG_DESTINATION_KIND].type)
        detail->destination_kind = memory_kind_at(text_in(kineto, ARG_DESTINATION_KIND));
    detail->source_device = id_in(kineto, ARG_FROM_DEVICE);
    detail->destination_device = id_in(kineto, ARG_TO_DEVICE);
}

/* The stream from the event's row, which is 7 or "stream 7", if its args do not say. */
static int64_t stream_of_op(struct kineto *kineto)
{
    if (kineto->fields[ARG_ORIGINAL_STREAM].type) /* then `stream` is only where it is to be drawn */
        return id_in(kineto, ARG_ORIGINAL_STREAM);
    if (kineto->fields[ARG_STREAM].type)
        return id_in(kineto, ARG_STREAM);
    const char *row = text_in(kineto, FIELD_TID);
    int64_t stream;
    return units_parse_scaled(row + strcspn(row, "-0123456789"), 1, &stream) && stream >= 0 ? stream
                                                                                            : UNKNOWN;
}

static int64_t device_of_op(struct kineto *kineto)
{
    if (kineto->fields[ARG_DEVICE].type || kineto->fields[ARG_IN_DEVICE].type)
        return id_in(kineto, kineto->fields[ARG_DEVICE].type ? ARG_DEVICE : ARG_IN_DEVICE);
    int64_t device = joined_parse_pid(&kineto->texts, host_id_in(kineto, FIELD_PID)).number;
    return device >= 0 ? device : UNKNOWN;
}

static struct joined_place place_of(struct kineto *kineto, int64_t device)
{
    return joined_gpu_event(&kineto->joined, host_id_in(kineto, FIELD_PID), device);
}

static void read_op(struct kineto *kineto, struct record *record)
{
    struct op_extra extra = {.detail = NO_OP_DETAIL,
                             .device = device_of_op(kineto),
                             .stream_kind = integer(kineto, ARG_STREAM_KIND)};
    struct op_detail *detail = &extra.detail;
    detail->context = id_in(kineto, kineto->fields[ARG_CONTEXT].type ? ARG_CONTEXT : ARG_IN_CONTEXT);
    detail->graph = positive_in(kineto, ARG_GRAPH);
    detail->graph_node = positive_in(kineto, ARG_GRAPH_NODE);
    detail->channel_type = positive_in(kineto, ARG_CHANNEL_TYPE);
    detail->channel = detail->channel_type != UNKNOWN ? id_in(kineto, ARG_CHANNEL) : UNKNOWN;
    if (record->kind == RECORD_KERNEL) {
        record->name = writer_name(kineto->writer, text_in(kineto, FIELD_NAME), NAME_KERNEL);
        read_shape(kineto->fields[ARG_GRID], &detail->grid_x, &detail->grid_y, &detail->grid_z);
        read_shape(kineto->fields[ARG_BLOCK], &detail->block_x, &detail->block_y, &detail->block_z);
        detail->registers = integer(kineto, ARG_REGISTERS);
        detail->static_shared_bytes = integer(kineto, ARG_SHARED_MEMORY); /* with the dynamic part in it */
    } else if (record->kind != RECORD_GRAPH) {
        read_transfer(kineto, detail);
        detail->bytes = builder_bytes(integer(kineto, ARG_BYTES));
        detail->migration = id_in(kineto, ARG_MIGRATION);
    }
    record->pid = integer(kineto, ARG_PID);
    record->place = place_of(kineto, extra.device);
    record->tid = stream_of_op(kineto);
    record->extra = pool_add(&kineto->details, &extra, sizeof extra);
}

static void read_wait(struct kineto *kineto)
{
    vec_push(&kineto->waits, (struct wait){.pid = integer(kineto, ARG_PID),
                                           .correlation = integer(kineto, ARG_CORRELATION),
                                           .device = id_in(kineto, ARG_DEVICE),
                                           .context = id_in(kineto, ARG_CONTEXT),
                                           .stream = id_in(kineto, ARG_STREAM),
                                           .event = id_in(kineto, ARG_WAITED_EVENT),
                                           .recorded_by = id_in(kineto, ARG_WAITED_RECORD),
                                           .recorded_on = id_in(kineto, ARG_WAITED_STREAM),
                                           .place = place_of(kineto, device_of_op(kineto))});
}

static void read_label(struct kineto *kineto)
{
    bool is_thread = token_is(kineto->fields[FIELD_NAME], "thread_name");
    if ((!is_thread && !token_is(kineto->fields[FIELD_NAME], "process_name")) ||
        kineto->fields[ARG_NAME].type != '"' || kineto->labels.count >= 8 * MAX_IMPORTED_TRACKS)
        return;
    struct label label = {host_id_in(kineto, FIELD_PID), UNKNOWN, .rank = integer(kineto, ARG_RANK)};
    if (is_thread && (label.tid = host_id_in(kineto, FIELD_TID)) == UNKNOWN)
        return;
    label.text = pooled_text(kineto, ARG_NAME);
    const char *text = pool_get(&kineto->texts, label.text);
    if (!is_thread && (strstr(text, "/device:") || text_starts_with(text, "/host:")))
        kineto->other_tool =
            "it is TensorFlow's old timeline, or a profile that another tool rewrote; open the "
            ".trace.json.gz as JAX or TensorFlow wrote it";
    vec_push(&kineto->labels, label);
}

void kineto_set_times(struct kineto *kineto, struct record *record, int64_t start_ns, int64_t duration_ns)
{
    record->start_ns = record->end_ns = UNKNOWN;
    record->order = record->kind;
    if (start_ns <= -TIME_LIMIT_NS || start_ns >= TIME_LIMIT_NS || duration_ns < 0 ||
        duration_ns >= TIME_LIMIT_NS)
        return;
    record->start_ns = start_ns;
    record->end_ns = start_ns + duration_ns;
    if (record->kind < RECORD_MARK)
        record->order = -duration_ns;
    if (start_ns > 0)
        kineto->first_ns = MIN(kineto->first_ns, start_ns);
}

static void read_times(struct kineto *kineto, struct record *record)
{
    int64_t start_ns = token_number(kineto->fields[FIELD_TS], 1000);
    int64_t duration_ns = record->kind == RECORD_MARK ? 0 : token_number(kineto->fields[FIELD_DUR], 1000);
    record->unfinished = token_is(kineto->fields[ARG_UNFINISHED], "true");
    kineto_set_times(kineto, record, token_is(kineto->fields[ARG_UNTIMED], "true") ? UNKNOWN : start_ns,
                     duration_ns);
}

static void read_host_event(struct kineto *kineto, struct record *record)
{
    record->pid = host_id_in(kineto, FIELD_PID);
    record->tid = host_id_in(kineto, kineto->fields[ARG_TID].type ? ARG_TID : FIELD_TID);
    /* Overheads have pid -1, and events of threads that the profiler has not met have 0. */
    int64_t pid = joined_parse_pid(&kineto->texts, record->pid).number;
    if (pid != UNKNOWN && pid <= 0) {
        record->place = place_of(kineto, UNKNOWN);
        record->pid = UNKNOWN;
    }
    if (record->kind == RECORD_OVERHEAD && record->pid == UNKNOWN)
        record->tid = UNKNOWN;
    if (kineto->first_pid == UNKNOWN)
        kineto->first_pid = record->pid;
    if (record->kind == RECORD_CALL)
        read_call(kineto, record);
    else if (record->kind == RECORD_FRAME || record->kind == RECORD_OVERHEAD)
        record->name = pooled_text(kineto, FIELD_NAME);
    else
        record->name = writer_name(kineto->writer, text_in(kineto, FIELD_NAME), NAME_PLAIN);
    if (record->kind != RECORD_CALL && kineto->fields[ARG_DOMAIN].type == '"')
        record->extra = pooled_text(kineto, ARG_DOMAIN);
}

static void read_record(struct kineto *kineto, enum record_kind kind)
{
    struct record record;
    memset(&record, 0, sizeof record); /* its padding may go to a file */
    record.kind = kind;
    record.correlation = kind >= RECORD_CALL ? integer(kineto, ARG_CORRELATION) : 0;
    record.args = kind == RECORD_FRAME ? 0 : named_args(kineto, kind);
    read_times(kineto, &record);
    if (kind >= RECORD_KERNEL)
        read_op(kineto, &record);
    else
        read_host_event(kineto, &record);
    sorter_add(kineto->sorter, &record);
    if (kind == RECORD_OPERATOR && kineto->fields[ARG_CALL_STACK].type == '"' &&
        kineto->fields[ARG_CALL_STACK].size) {
        record.kind = RECORD_CALL_STACK;
        record.name = pooled_text(kineto, ARG_CALL_STACK);
        sorter_add(kineto->sorter, &record);
    }
}

static enum record_kind kind_of(struct token category)
{
    for (size_t i = 0; i < COUNT_OF(CATEGORIES); i++)
        if (strlen(CATEGORIES[i].text) == category.size &&
            strncasecmp(CATEGORIES[i].text, category.text, category.size) == 0)
            return CATEGORIES[i].kind;
    return RECORD_KIND_COUNT;
}

/* Other tools write Chrome's events too, some with this profiler's categories. */
static void note_other_tool(struct kineto *kineto)
{
    const struct token *fields = kineto->fields;
    if (token_is(fields[FIELD_PID], "CPU functions"))
        kineto->other_tool = "it comes from PyTorch's old autograd profiler, which does not trace CUDA "
                             "calls; record with torch.profiler instead";
    else if (token_is(fields[FIELD_CAT], "Session") || token_is(fields[FIELD_CAT], "Node") ||
             (fields[ARG_OP_NAME].type && token_is(fields[FIELD_CAT], "Kernel")))
        kineto->other_tool = "it is ONNX Runtime's profile, which has no CUDA calls and moves kernels to "
                             "their nodes' times; " RECORD_IT;
    else if (fields[ARG_BEGIN_NS].type)
        kineto->other_tool = "it is rocprof's trace; open it in Perfetto, since " ROCM_NEXT_STEP;
}

/* Arrows, and the instants that bound the recording, repeat what other events say. */
static void count_unread(struct kineto *kineto)
{
    const struct token *fields = kineto->fields;
    struct token phase = fields[FIELD_PH];
    kineto->foreign_events++;
    if (token_is(phase, "s") || token_is(phase, "t") || token_is(phase, "f") || !phase.type ||
        token_is(fields[FIELD_NAME], "Record Window End") ||
        text_starts_with(text_in(kineto, FIELD_NAME), "Iteration Start"))
        return;
    bool on_gpu = !token_is(phase, "i") && fields[ARG_STREAM].type && fields[ARG_DEVICE].type;
    builder_unread_rows(kineto->builder, fields[FIELD_CAT].size ? text_in(kineto, FIELD_CAT) : "no category",
                        1, on_gpu);
}

void kineto_keep_event(void *context)
{
    struct kineto *kineto = context;
    struct token phase = kineto->fields[FIELD_PH];
    if (token_is(phase, "M")) {
        read_label(kineto);
        return;
    }
    enum record_kind kind = kind_of(kineto->fields[FIELD_CAT]);
    if (!kineto->is_recognised)
        note_other_tool(kineto);
    if (kind == RECORD_KIND_COUNT || (!token_is(phase, "X") && kind != RECORD_MARK)) {
        count_unread(kineto);
        return;
    }
    /* Words such as "kernel" and "runtime" could be any tool's, but those with an underscore are not. */
    struct token category = kineto->fields[FIELD_CAT];
    kineto->is_recognised |= kineto->fields[ARG_CORRELATION].type || kineto->fields[ARG_DEVICE].type ||
                             memchr(category.text, '_', category.size) || token_is(category, "Operator") ||
                             token_is(category, "Trace");
    if (kind == RECORD_SYNC)
        read_wait(kineto);
    else if (kind < RECORD_SYNC)
        read_record(kineto, kind);
    kineto->counts[kind]++;
}
