/* Writes the sorted records. A file is normally one process, which its GPU events do not name. */
#include "base/text.h"
#include "import/common/sorter.h"
#include "import/kineto/kineto.h"
#include "import/kineto/python_stacks.h"

enum {
    RECENT_CALLS = 65536
};

struct writing {
    struct kineto *kineto;
    struct builder *builder;
    struct python_stacks *stacks;
    int32_t *callers; /* by correlation, the process of a recent call; only if the file has several */
    bool guessed_owner;
};

static bool is_joined(const struct kineto *kineto)
{
    return kineto->joined.callers.count > 1;
}

/* The pid of an event; UNKNOWN stands for the file's first process. */
static int64_t owner_of(const struct kineto *kineto, int64_t pid, struct joined_place place,
                        int64_t correlation)
{
    return pid == UNKNOWN && place.row ? joined_owner(&kineto->joined, place, correlation) : pid;
}

static int32_t process_of(struct kineto *kineto, int64_t pid)
{
    if (pid == UNKNOWN)
        pid = kineto->call_pid != UNKNOWN ? kineto->call_pid : kineto->first_pid;
    if (pid < KINETO_NAMED_ID)
        return builder_process(kineto->builder, pid, pid);
    int32_t process = builder_find_process(kineto->builder, pid);
    if (process)
        return process;
    struct labelled_pid labelled = joined_parse_pid(&kineto->texts, pid);
    process = builder_process(kineto->builder, pid, labelled.number);
    builder_describe_process(kineto->builder, process, labelled.label, labelled.rank, NULL);
    return process;
}

static void link_waits(struct kineto *kineto)
{
    struct link_table *links = builder_links(kineto->builder);
    vec_each (wait, &kineto->waits) {
        int64_t pid = owner_of(kineto, wait->pid, wait->place, wait->correlation);
        if (pid == UNKNOWN && is_joined(kineto))
            continue;
        int32_t process = process_of(kineto, pid);
        builder_describe_context(kineto->builder, process, wait->context, wait->device);
        link_table_add(
            links, process, wait->correlation,
            (struct call_links){wait->context, wait->stream, wait->event, wait->recorded_by, UNKNOWN});
        if (wait->recorded_by != UNKNOWN) /* the profiler finds it among those of the same context */
            link_table_add(
                links, process, wait->recorded_by,
                (struct call_links){wait->context, wait->recorded_on, wait->event, UNKNOWN, UNKNOWN});
    }
}

static void write_call(struct writing *writing, const struct record *record, const struct span *span)
{
    const struct call_detail *stated = pool_get(&writing->kineto->details, record->extra);
    struct call_detail detail = stated ? *stated : NO_CALL_DETAIL;
    if (builder_call_class(writing->builder, span->name) != API_BOOKKEEPING && span->start_ns != UNKNOWN)
        detail.stack = python_stacks_at(writing->stacks, span, record->tid);
    if (writing->callers && api_makes_work(builder_call_class(writing->builder, span->name)))
        writing->callers[(uint64_t)span->correlation % RECENT_CALLS] = span->process;
    builder_call(writing->builder, span, record->tid, &detail);
}

static void write_op(struct writing *writing, const struct record *record, struct span *span)
{
    static const enum category CATEGORIES[] = {CATEGORY_KERNEL, CATEGORY_COPY, CATEGORY_MEMSET,
                                               CATEGORY_GRAPH};
    struct op_extra extra = *(const struct op_extra *)pool_get(&writing->kineto->details, record->extra);
    if (writing->callers &&
        owner_of(writing->kineto, record->pid, record->place, record->correlation) == UNKNOWN) {
        int32_t caller = writing->callers[(uint64_t)span->correlation % RECENT_CALLS];
        span->process = caller ? caller : span->process;
        writing->guessed_owner = true;
    }
    if (extra.detail.bytes == UNKNOWN && (record->kind == RECORD_MEMCPY || record->kind == RECORD_MEMSET)) {
        const int64_t *bytes = map_find(&writing->kineto->copy_bytes,
                                        builder_pid(writing->builder, span->process), span->correlation);
        extra.detail.bytes = bytes ? *bytes : UNKNOWN;
    }
    builder_op(writing->builder, span, CATEGORIES[record->kind - RECORD_KERNEL], extra.device, record->tid,
               &extra.detail);
    if (stream_kind_name(extra.stream_kind))
        builder_describe_stream(writing->builder, span->process, record->tid, extra.stream_kind, UNKNOWN);
}

static void write_overhead(struct writing *writing, const struct record *record, struct span *span)
{
    const char *name = pool_get(&writing->kineto->texts, record->name);
    span->name = writer_name(writing->kineto->writer, name, NAME_PLAIN);
    /* Buffers are flushed on a thread of the profiler's own. */
    builder_overhead(writing->builder, span, builder_overhead_category(name), record->tid,
                     !strcasestr(name, "flush"));
}

static void write_record(struct writing *writing, const struct record *record)
{
    static const enum category NESTING[] = {[RECORD_RANGE] = CATEGORY_RANGE,
                                            [RECORD_OPERATOR] = CATEGORY_OPERATOR,
                                            [RECORD_MARK] = CATEGORY_MARK};
    struct kineto *kineto = writing->kineto;
    struct span span = {process_of(kineto, owner_of(kineto, record->pid, record->place, record->correlation)),
                        record->name,
                        record->start_ns,
                        record->end_ns,
                        record->correlation,
                        record->unfinished,
                        record->args};
    if (record->kind <= RECORD_CALL_STACK) {
        bool is_whole = record->kind == RECORD_CALL_STACK;
        if (!is_whole || !kineto->counts[RECORD_FRAME])
            python_stacks_enter(writing->stacks, &span, record->tid, pool_get(&kineto->texts, record->name),
                                is_whole);
    } else if (record->kind <= RECORD_MARK) {
        builder_range(writing->builder, &span, NESTING[record->kind], record->tid,
                      pool_get(&kineto->texts, record->extra));
    } else if (record->kind == RECORD_CALL) {
        write_call(writing, record, &span);
    } else if (record->kind == RECORD_OVERHEAD) {
        write_overhead(writing, record, &span);
    } else {
        write_op(writing, record, &span);
    }
}

/* "thread 1262 (pt_autograd_0)" gives what is in the brackets. */
static void name_thread(struct kineto *kineto, int32_t process, int64_t tid, const char *text)
{
    const char *open = strchr(text, '(');
    bool is_wrapped = text_starts_with(text, "thread ") && open && text_ends_with(text, ")");
    char *name = is_wrapped ? xstrndup(open + 1, strlen(open) - 2) : xstrdup(text);
    builder_name_thread(kineto->builder, process, tid, name);
    free(name);
}

static bool has_one_model(const struct kineto *kineto)
{
    const char *first = kineto->devices.items[0].name;
    vec_each (listed, &kineto->devices)
        if (!first || !listed->name || strcmp(listed->name, first) != 0)
            return false;
    return true;
}

/* ROCm's events may number the GPUs after the CPUs, while its list does not, and a joined file has only one
 * process's list. There a GPU's model is known only if all are alike. */
static struct device describe_device(void *context, int32_t process, int64_t device)
{
    (void)process;
    const struct kineto *kineto = context;
    if (!kineto->is_our_export && (kineto->is_rocm || is_joined(kineto)))
        return kineto->devices.count && has_one_model(kineto) ? kineto->devices.items[0] : NO_DEVICE;
    vec_each (listed, &kineto->devices)
        if (listed->device == device)
            return *listed;
    return NO_DEVICE;
}

static void describe(struct kineto *kineto)
{
    vec_each (label, &kineto->labels) {
        int32_t process = builder_find_process(kineto->builder, label->pid);
        const char *text = pool_get(&kineto->texts, label->text);
        if (label->tid == UNKNOWN)
            builder_describe_process(kineto->builder, process, text && *text ? text : NULL, label->rank,
                                     NULL);
        else
            name_thread(kineto, process, label->tid, text);
    }
    if (builder_process_count(kineto->builder))
        builder_describe_process(kineto->builder, process_of(kineto, UNKNOWN), NULL,
                                 is_joined(kineto) ? UNKNOWN : kineto->rank, kineto->host);
    if (builder_process_count(kineto->builder) && kineto->job_size > 1)
        writer_number(kineto->writer, process_of(kineto, UNKNOWN), PROPERTY_JOB_SIZE, kineto->job_size);
    builder_describe_devices(kineto->builder, describe_device, kineto);
}

void kineto_write(struct kineto *kineto)
{
    struct writing writing = {kineto, kineto->builder, python_stacks_create(kineto->writer, kineto->builder),
                              NULL, false};
    joined_resolve(&kineto->joined, &kineto->texts);
    if (is_joined(kineto))
        writing.callers = xcalloc(RECENT_CALLS, sizeof *writing.callers);
    link_waits(kineto);
    int64_t total = 0;
    for (int kind = 0; kind < RECORD_SYNC; kind++)
        total += kineto->counts[kind];
    const struct record *record;
    for (int64_t done = 0; (record = sorter_next(kineto->sorter)); done++) {
        if (done % 4096 == 0 && !job_report(kineto->job, "importing", done, total))
            break;
        write_record(&writing, record);
    }
    describe(kineto);
    if (writing.guessed_owner)
        writer_noticef(kineto->writer, NOTICE_OTHER, UNKNOWN, UNKNOWN,
                       "This file joins several processes without saying whose GPU work is whose, so work "
                       "may be tied to the wrong call. Open each process's own file instead.");
    python_stacks_finish(writing.stacks);
    free(writing.callers);
}
