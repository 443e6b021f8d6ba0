#include "import/merge/merge.h"

#include "base/command_line.h"
#include "db/copy.h"
#include "import/merge/merge_clock.h"

#include <string.h>

enum {
    EVENTS_PER_REPORT = 4096
};

struct copy {
    struct job *job;
    struct writer *writer;
    struct trace *trace;
    bool is_alone;
    int32_t process_shift;
    int64_t done, total; /* events */
};

/* The new id of one of the part's processes; 0 for anything else. */
static int64_t process_of(const struct copy *copy, int64_t old)
{
    return trace_process(copy->trace, old) ? old + copy->process_shift : 0;
}

static enum copy_choice report_progress(void *context, struct event *event)
{
    (void)event;
    struct copy *copy = context;
    bool goes_on = copy->done++ % EVENTS_PER_REPORT != 0 ||
                   job_report(copy->job, "merging", copy->done - 1, copy->total);
    return goes_on ? COPY_KEEP : COPY_STOP;
}

/* A process that has no rank to tell it from the others is also named after its file. */
static void label_processes(struct copy *copy)
{
    for (int32_t id = 1; id <= trace_process_count(copy->trace); id++) {
        const struct process *source = trace_process(copy->trace, id);
        const char *file = basename(copy->job->name);
        char *name = command_line_shorten_name(source->name);
        char *label = name ? xasprintf("%s (%s)", name, file) : xstrdup(file);
        struct process process = NO_PROCESS;
        process.id = process_of(copy, id);
        process.name = label;
        if (source->rank == UNKNOWN)
            writer_process(copy->writer, &process);
        writer_property(copy->writer, process.id, PROPERTY_FILE, file);
        writer_number(copy->writer, process.id, PROPERTY_PART, process_of(copy, 1));
        free(label);
        free(name);
    }
}

/* Of a process that began after its recording was described, nothing is known. */
static struct clock_correction correction_of(const struct part_clock *clock, int32_t process)
{
    return process <= clock->part->processes ? clock->corrections[process] : (struct clock_correction){0};
}

/* The part may have been merged before. */
static void note_corrections(struct copy *copy, const struct part_clock *clock)
{
    for (int32_t id = 1; id <= trace_process_count(copy->trace); id++) {
        struct clock_correction correction = correction_of(clock, id);
        if (!correction.offset_ns)
            continue;
        writer_number(copy->writer, process_of(copy, id), PROPERTY_CLOCK_OFFSET_NS,
                      trace_clock_offset_ns(copy->trace, id) + correction.offset_ns);
        writer_number(copy->writer, process_of(copy, id), PROPERTY_CLOCK_ERROR_NS, correction.error_ns);
    }
}

/* What held for a part's whole trace now holds only for its processes. */
static void copy_notice(struct copy *copy, struct notice notice)
{
    char *text = xasprintf("%s: %s", basename(copy->job->name), notice.text);
    int32_t processes = trace_process_count(copy->trace);
    notice.text = copy->is_alone ? notice.text : text;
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
        if (copy->is_alone || notices[i].kind != NOTICE_UNMATCHED) /* the others may hold what it lacked */
            copy_notice(copy, notices[i]);
    if (trace_is_live(copy->trace))
        copy_notice(copy, COPIED_WHILE_LIVE);
}

static void copy_property(struct copy *copy, int64_t process, const char *key, const char *value)
{
    int64_t first_process;
    if (strcmp(key, PROPERTY_PART) == 0 && value && units_parse_integer(value, &first_process))
        writer_number(copy->writer, process_of(copy, process), key, process_of(copy, first_process));
    else if (process || copy->is_alone)
        writer_property(copy->writer, process_of(copy, process), key, value);
    else if (strcmp(key, PROPERTY_STACK_LINES) == 0) /* better too cautious than a wrong line */
        writer_property(copy->writer, 0, key, value);
    else if (strcmp(key, PROPERTY_EXIT_STATUS) == 0) /* a launcher's is not each rank's; a failure stays */
        writer_property(copy->writer, 0, key, strcmp(value, "0") == 0 ? NULL : value);
    else if (strcmp(key, PROPERTY_EPOCH_NS) != 0 && strcmp(key, PROPERTY_END_NS) != 0)
        for (int32_t id = 1; id <= trace_process_count(copy->trace); id++)
            if (!trace_property(copy->trace, id, key))
                writer_property(copy->writer, process_of(copy, id), key, value);
}

static void copy_properties(struct copy *copy)
{
    size_t count;
    for (const struct property *row = trace_properties(copy->trace, &count); count--; row++) {
        bool is_private = strcmp(row->key, "command") == 0 && !copy->job->keep_arguments;
        char *shortened = is_private ? command_line_shorten_text(row->value) : NULL;
        if (strcmp(row->key, "recording_path") != 0) /* where the original's recorder wrote */
            copy_property(copy, row->process, row->key, is_private ? shortened : row->value);
        free(shortened);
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

static int64_t count_of(const struct trace *trace, const char *property)
{
    int64_t count = trace_number(trace, property);
    return CLAMP(count, 0, INT64_C(1) << 40);
}

void merge_describe(struct job *job, struct merge_part *part)
{
    struct trace *trace = open_part(job, part);
    if (!trace)
        return;
    const struct process *first = trace_process(trace, 1);
    const char *tool = trace_property(trace, 0, PROPERTY_SOURCE);
    part->processes = trace_process_count(trace);
    part->extent = trace_extent(trace, 0);
    part->epoch_ns = trace_number(trace, PROPERTY_EPOCH_NS);
    part->pid = first ? first->pid : UNKNOWN;
    part->rank = first ? first->rank : UNKNOWN;
    part->host = first && first->host ? hash_bytes(first->host, strlen(first->host)) : 0;
    part->sync_records = count_of(trace, PROPERTY_SYNC_RECORDS);
    part->skipped_api_rows = count_of(trace, PROPERTY_SKIPPED_API_ROWS);
    part->is_of_a_host = tool && strcmp(tool, "xla") == 0;
    part->is_cut = trace_has_notice(trace, NOTICE_INCOMPLETE, 0);
    close_part(job, trace);
}

/* Finds each part's place in time, and writes what holds for the whole. */
static void place_parts(const struct merge_part *parts, size_t count, struct writer *writer,
                        struct part_clock *clocks)
{
    int64_t sync_records = 0, skipped_api_rows = 0;
    for (size_t i = 0; i < count; i++) {
        sync_records += parts[i].sync_records;
        skipped_api_rows += parts[i].skipped_api_rows;
    }
    writer_number(writer, 0, PROPERTY_SYNC_RECORDS, sync_records);
    writer_number(writer, 0, PROPERTY_SKIPPED_API_ROWS, skipped_api_rows);
    writer_property(writer, 0, PROPERTY_SOURCE, "merged");
    writer_number(writer, 0, PROPERTY_EPOCH_NS, merge_clock_align(clocks, count, writer));
}

/* The parts are read one at a time, and only their collectives are kept. */
static struct collectives match_parts(struct job *job, const struct part_clock *clocks, size_t count)
{
    struct collectives collectives = {0};
    for (size_t i = 0; i < count; i++) {
        bool has_peers = count > 1 || clocks[i].part->processes > 1;
        struct trace *trace = clocks[i].is_repeat || !has_peers ? NULL : open_part(job, clocks[i].part);
        if (!trace)
            continue;
        collectives_read(&collectives, trace, clocks[i].shift_ns);
        job_report(job, "matching the collectives of", (int64_t)i, (int64_t)count);
        close_part(job, trace);
    }
    collectives_match(&collectives);
    return collectives;
}

bool merge_would_move(struct job *job, const struct merge_part *part)
{
    struct collectives collectives = match_parts(job, &(struct part_clock){.part = part}, 1);
    bool would_move = collectives_largest_offset_ns(&collectives) > 0;
    collectives_free(&collectives);
    return would_move;
}

/* Returns how far the part now reaches, if it states that; or UNKNOWN. */
static int64_t copy_part(struct copy *copy, const struct part_clock *clock)
{
    struct trace *trace = copy->trace;
    int64_t *shifts_ns = xcalloc((size_t)trace_process_count(trace) + 1, sizeof *shifts_ns);
    int64_t most_ns = clock->shift_ns + correction_of(clock, 1).offset_ns;
    for (int32_t id = 1; id <= trace_process_count(trace); id++) {
        shifts_ns[id] = clock->shift_ns + correction_of(clock, id).offset_ns;
        most_ns = MAX(most_ns, shifts_ns[id]);
    }
    copy->process_shift = copy_trace(copy->writer, trace,
                                     &(struct copy_options){.shifts_ns = shifts_ns,
                                                            .drops_arguments = !copy->job->keep_arguments,
                                                            .edit_event = report_progress,
                                                            .context = copy});
    free(shifts_ns);
    if (!copy->is_alone)
        label_processes(copy);
    copy_notices(copy);
    copy_properties(copy);
    note_corrections(copy, clock);
    int64_t stated_ns = MIN(trace_number(trace, PROPERTY_END_NS), TIME_LIMIT_NS);
    return stated_ns > -TIME_LIMIT_NS ? stated_ns + most_ns : UNKNOWN;
}

void merge_traces(struct job *job, const struct merge_part *parts, size_t count, struct writer *writer)
{
    struct part_clock *clocks = xcalloc(count, sizeof *clocks);
    int64_t end_ns = UNKNOWN;
    for (size_t i = 0; i < count; i++)
        clocks[i].part = &parts[i];
    if (count > 1)
        place_parts(parts, count, writer, clocks);
    struct collectives collectives = match_parts(job, clocks, count);
    merge_clock_correct(clocks, count, &collectives, writer);
    collectives_free(&collectives);
    for (size_t i = 0; i < count; i++) {
        struct trace *trace = clocks[i].is_repeat ? NULL : open_part(job, &parts[i]);
        if (trace) {
            struct copy copy = {job, writer, trace, count == 1, .total = trace_extent(trace, 0).count};
            int64_t its_end_ns = copy_part(&copy, &clocks[i]);
            end_ns = MAX(end_ns, its_end_ns);
            close_part(job, trace);
        }
        free(clocks[i].corrections);
    }
    writer_number(writer, 0, PROPERTY_END_NS, end_ns);
    free(clocks);
}
