/* Each part keeps its own processes, so ids that are unique only within a process need no change. Names,
 * details, stacks and tracks are renumbered as they are met. */
#include "import/merge/merge.h"

#include "base/map.h"
#include "db/events.h"
#include "import/merge/merge_clock.h"
#include "import/merge/merge_counters.h"

#include <stdio.h>
#include <string.h>

enum number_kind {
    NUMBER_NAME, /* plus the name's style */
    NUMBER_CALL_DETAIL = NAME_KERNEL + 1,
    NUMBER_OP_DETAIL,
    NUMBER_STACK,
    NUMBER_TRACK,
    NUMBER_PROCESS
};

struct copy {
    struct job *job;
    struct writer *writer;
    struct trace *trace;
    bool is_alone;
    int64_t shift_ns;
    struct map numbers; /* kind, the part's number -> the result's */
};

static int64_t *number_slot(struct copy *copy, int kind, int64_t old)
{
    return map_slot(&copy->numbers, kind, old);
}

static int64_t process_of(struct copy *copy, int64_t old)
{
    return *number_slot(copy, NUMBER_PROCESS, old);
}

static int32_t name_of(struct copy *copy, int64_t old, enum name_style style)
{
    int64_t *name = number_slot(copy, NUMBER_NAME + (int)style, old);
    if (!*name && old > 0)
        *name = writer_name(copy->writer, trace_full_name(copy->trace, old), style);
    return (int32_t)*name;
}

static int64_t stack_of(struct copy *copy, int64_t old)
{
    int64_t *stack = number_slot(copy, NUMBER_STACK, old);
    if (!*stack) {
        size_t count;
        const struct frame *frames = trace_stack(copy->trace, old, &count);
        *stack = writer_stack(copy->writer, frames, count);
    }
    return *stack;
}

static int32_t detail_of(struct copy *copy, const struct event *event)
{
    int kind = event_is(event, CATEGORIES_OP) ? NUMBER_OP_DETAIL : NUMBER_CALL_DETAIL;
    int64_t id = *number_slot(copy, kind, event->detail);
    if (id)
        return (int32_t)id;
    if (kind == NUMBER_OP_DETAIL) {
        id = writer_op_detail(copy->writer, trace_op_detail(copy->trace, event));
    } else {
        struct call_detail detail = *trace_call_detail(copy->trace, event);
        detail.kernel = detail.kernel > 0 ? name_of(copy, detail.kernel, NAME_KERNEL) : UNKNOWN;
        detail.stack = detail.stack > 0 ? stack_of(copy, detail.stack) : UNKNOWN;
        id = writer_call_detail(copy->writer, &detail);
    }
    return (int32_t)(*number_slot(copy, kind, event->detail) = id);
}

static void copy_events(struct copy *copy)
{
    struct cursor *cursor = events_open(copy->trace, &(struct filter){.untimed = true});
    int64_t total = trace_extent(copy->trace, 0).count;
    struct event event;
    for (int64_t done = 0; events_read(cursor, &event); done++) {
        if (done % 4096 == 0 &&
            (!job_report(copy->job, "merging", done, total) || writer_failed(copy->writer)))
            break;
        event.name = name_of(copy, event.name,
                             event_is(&event, CATEGORIES_CALL)   ? NAME_API
                             : event.category == CATEGORY_KERNEL ? NAME_KERNEL
                                                                 : NAME_PLAIN);
        event.detail = event.detail ? detail_of(copy, &event) : 0;
        event.track = (int32_t)*number_slot(copy, NUMBER_TRACK, event.track);
        event.start_ns += copy->shift_ns;
        event.end_ns += copy->shift_ns;
        writer_event(copy->writer, &event);
    }
    events_close(cursor);
}

static void write_number(struct writer *writer, int64_t process, const char *key, int64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)value);
    writer_property(writer, process, key, value != UNKNOWN ? text : NULL);
}

/* A process that has no rank to tell it from the others is also named after its file. */
static void copy_processes(struct copy *copy)
{
    for (int32_t id = 1; id <= trace_process_count(copy->trace); id++) {
        struct process process = *trace_process(copy->trace, id);
        const char *file = basename(copy->job->name);
        char *label = process.name ? xasprintf("%s (%s)", process.name, file) : xstrdup(file);
        if (!copy->is_alone && process.rank == UNKNOWN)
            process.name = label;
        process.id = UNKNOWN;
        *number_slot(copy, NUMBER_PROCESS, id) = writer_process(copy->writer, &process);
        if (!copy->is_alone) {
            writer_property(copy->writer, process_of(copy, id), PROPERTY_FILE, file);
            write_number(copy->writer, process_of(copy, id), PROPERTY_PART, process_of(copy, 1));
        }
        free(label);
    }
    for (int32_t id = 1; id <= trace_track_count(copy->trace); id++) {
        struct track track = *trace_track(copy->trace, id);
        track.id = UNKNOWN;
        track.process = process_of(copy, track.process);
        *number_slot(copy, NUMBER_TRACK, id) = writer_track(copy->writer, &track);
    }
}

static void copy_side_tables(struct copy *copy)
{
    size_t count;
    const struct device *devices = trace_devices(copy->trace, &count);
    for (size_t i = 0; i < count; i++) {
        struct device device = devices[i];
        if ((device.process = process_of(copy, device.process)))
            writer_device(copy->writer, &device);
    }
    graph_node_list nodes = {0};
    trace_graph_nodes(copy->trace, 0, 0, &nodes);
    vec_each (node, &nodes)
        if ((node->process = process_of(copy, node->process)))
            writer_graph_node(copy->writer, node);
    vec_free(&nodes);
    graph_edge_list edges = {0};
    trace_graph_edges_into(copy->trace, 0, 0, &edges);
    vec_each (edge, &edges)
        if ((edge->process = process_of(copy, edge->process)))
            writer_graph_edge(copy->writer, edge);
    vec_free(&edges);
    buffer_use_list uses = {0};
    trace_buffer_uses_of_call(copy->trace, 0, 0, &uses);
    vec_each (use, &uses)
        if ((use->process = process_of(copy, use->process)))
            writer_buffer_use(copy->writer, use);
    vec_free(&uses);
}

static void copy_counters(struct copy *copy)
{
    int64_t *processes = xcalloc((size_t)trace_process_count(copy->trace) + 1, sizeof *processes);
    for (int32_t id = 1; id <= trace_process_count(copy->trace); id++)
        processes[id] = process_of(copy, id);
    merge_counters(copy->trace, copy->writer, processes, copy->shift_ns);
    free(processes);
}

/* What held for a part's whole trace now holds only for its processes. */
static void copy_notice(struct copy *copy, struct notice notice)
{
    char *text = xasprintf("%s: %s", basename(copy->job->name), notice.text);
    int32_t processes = trace_process_count(copy->trace);
    if (!copy->is_alone)
        notice.text = text;
    if (!copy->is_alone && !processes && notice.kind == NOTICE_GPU_NOT_TRACED)
        notice.kind = NOTICE_OTHER;
    if (notice.process > 0 || copy->is_alone || !processes) {
        notice.process = process_of(copy, notice.process);
        writer_notice(copy->writer, &notice);
    } else {
        for (int32_t id = 1; id <= processes; id++, notice.count = UNKNOWN) {
            notice.process = process_of(copy, id);
            writer_notice(copy->writer, &notice);
        }
    }
    free(text);
}

static void copy_notices(struct copy *copy)
{
    size_t count;
    const struct notice *notices = trace_notices(copy->trace, &count);
    for (size_t i = 0; i < count; i++)
        copy_notice(copy, notices[i]);
    if (trace_is_live(copy->trace))
        copy_notice(copy, (struct notice){NOTICE_INCOMPLETE, UNKNOWN, UNKNOWN,
                                          "The recording had not finished when it was copied."});
}

static void copy_properties(struct copy *copy)
{
    size_t count;
    const struct property *properties = trace_properties(copy->trace, &count);
    for (const struct property *row = properties; count--; row++) {
        int64_t first_process;
        if (strcmp(row->key, PROPERTY_PART) == 0 && row->value &&
            units_parse_integer(row->value, &first_process))
            write_number(copy->writer, process_of(copy, row->process), row->key,
                         process_of(copy, first_process));
        else if (row->process || copy->is_alone)
            writer_property(copy->writer, process_of(copy, row->process), row->key, row->value);
        else if (strcmp(row->key, PROPERTY_STACK_LINES) == 0) /* better too cautious than a wrong line */
            writer_property(copy->writer, 0, row->key, row->value);
        else if (strcmp(row->key, PROPERTY_EPOCH_NS) != 0 && strcmp(row->key, PROPERTY_END_NS) != 0)
            for (int32_t id = 1; id <= trace_process_count(copy->trace); id++)
                if (!trace_property(copy->trace, id, row->key))
                    writer_property(copy->writer, process_of(copy, id), row->key, row->value);
    }
}

static struct trace *open_part(struct job *job, const struct merge_part *part)
{
    job->name = part->name;
    struct trace *trace = job->failed ? NULL : trace_open(part->path, &job->error);
    job->failed |= !trace;
    return trace;
}

static void close_part(struct job *job, struct trace *trace)
{
    if (!job->failed)
        job->failed = !trace_ok(trace, &job->error);
    trace_close(trace);
}

/* Finds each part's place in time, and writes what holds for the whole. */
static void survey(struct job *job, const struct merge_part *parts, size_t count, struct writer *writer,
                   struct part_clock *clocks)
{
    static const char *const SUMMED[] = {PROPERTY_SYNC_RECORDS, PROPERTY_SKIPPED_API_ROWS};
    int64_t sums[COUNT_OF(SUMMED)] = {0};
    struct trace *trace;
    for (size_t i = 0; i < count && (trace = open_part(job, &parts[i])); i++) {
        const struct process *first = trace_process(trace, 1);
        clocks[i] = (struct part_clock){.name = basename(parts[i].name),
                                        .epoch_ns = trace_number(trace, PROPERTY_EPOCH_NS),
                                        .pid = first ? first->pid : UNKNOWN,
                                        .rank = first ? first->rank : UNKNOWN,
                                        .extent = trace_extent(trace, 0)};
        for (size_t j = 0; j < COUNT_OF(SUMMED); j++) {
            int64_t value = trace_number(trace, SUMMED[j]);
            sums[j] += CLAMP(value, 0, INT64_C(1) << 40);
        }
        close_part(job, trace);
    }
    if (job->failed)
        return;
    for (size_t j = 0; j < COUNT_OF(SUMMED); j++)
        write_number(writer, 0, SUMMED[j], sums[j]);
    writer_property(writer, 0, PROPERTY_SOURCE, "merged");
    write_number(writer, 0, PROPERTY_EPOCH_NS, merge_clock_align(clocks, count, writer));
}

void merge_traces(struct job *job, const struct merge_part *parts, size_t count, struct writer *writer)
{
    struct part_clock *clocks = xcalloc(count, sizeof *clocks);
    if (count > 1)
        survey(job, parts, count, writer, clocks);
    struct trace *trace;
    for (size_t i = 0; i < count && (trace = open_part(job, &parts[i])); i++) {
        struct copy copy = {job, writer, trace, count == 1, clocks[i].shift_ns, {0}};
        copy_processes(&copy);
        copy_events(&copy);
        copy_side_tables(&copy);
        copy_counters(&copy);
        copy_notices(&copy);
        copy_properties(&copy);
        map_free(&copy.numbers);
        close_part(job, trace);
    }
    free(clocks);
}
