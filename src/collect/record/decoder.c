#include "collect/record/decoder.h"

#include "base/command_line.h"
#include "base/text.h"
#include "db/windows.h"

#define STUCK_CALL_NS 1000000000 /* most calls return before this, with a stack of their own */

struct decoder *decoder_new(struct writer *writer, struct spool_file *file, int64_t epoch_ns, int32_t process)
{
    struct decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->writer = writer;
    decoder->file = file;
    decoder->epoch_ns = epoch_ns;
    decoder->recent_launches = xcalloc(RECENT_LAUNCHES, sizeof *decoder->recent_launches);
    struct process row = NO_PROCESS;
    row.pid = file->header->pid;
    decoder->process = process ? process : writer_process(writer, &row);
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    for (size_t i = 0; i < decoder->early_range_ends.capacity; i++)
        if (decoder->early_range_ends.entries[i].used)
            free((void *)decoder->early_range_ends.entries[i].value);
    struct map *maps[] = {&decoder->names,
                          &decoder->thread_places,
                          &decoder->range_tracks,
                          &decoder->open_ranges,
                          &decoder->early_range_ends,
                          &decoder->stream_places,
                          &decoder->stream_tracks,
                          &decoder->context_devices,
                          &decoder->context_default_streams,
                          &decoder->names_by_pointer,
                          &decoder->kernels_by_node};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    vec_each (thread, &decoder->threads) {
        free(thread->name);
        free(thread->long_call);
    }
    vec_free(&decoder->threads);
    vec_free(&decoder->streams);
    vec_free(&decoder->changed_streams);
    free(decoder->recent_launches);
    free(decoder);
}

int32_t decoder_name(struct decoder *decoder, uint32_t text, enum name_style style)
{
    int64_t *name = map_slot(&decoder->names, text, style);
    if (!*name)
        *name = writer_name(decoder->writer, spool_file_text(decoder->file, text), style);
    return (int32_t)*name;
}

int64_t decoder_time_ns(struct decoder *decoder, int64_t unix_ns)
{
    int64_t time_ns = (int64_t)((uint64_t)unix_ns - (uint64_t)decoder->epoch_ns);
    if (time_ns < TIME_LIMIT_NS)
        decoder->last_time_ns = MAX(decoder->last_time_ns, time_ns);
    return time_ns;
}

void decoder_notice(struct decoder *decoder, enum notice_kind kind, int64_t count, const char *text)
{
    if (count)
        writer_notice(decoder->writer, &(struct notice){kind, decoder->process, count, text});
}

/* Without the NULs that pad the record. */
static char *join_command(const char *words, size_t bytes)
{
    while (bytes && !words[bytes - 1])
        bytes--;
    return command_line_join(words, bytes);
}

static void decode_property(struct decoder *decoder, const struct spool_record *record)
{
    const char *key = spool_file_text(decoder->file, record->name), *value = spool_text(record);
    struct process process = NO_PROCESS;
    process.id = decoder->process;
    char *command = NULL;
    if (!key)
        return;
    if (strcmp(key, "command") == 0)
        process.command = command = join_command(value, spool_text_bytes(record));
    else if (strcmp(key, "name") == 0)
        process.name = value;
    else if (strcmp(key, "host") == 0)
        process.host = value;
    else if (strcmp(key, "rank") == 0)
        units_parse_integer(value, &process.rank);
    else
        writer_property(decoder->writer, decoder->process, key, value);
    writer_process(decoder->writer, &process);
    free(command);
}

static void decode_table_row(struct decoder *decoder, const struct spool_record *record)
{
    union {
        struct graph_node node;
        struct graph_edge edge;
        struct buffer_use use;
        int64_t process;
    } row;
    spool_forget_fields(&row, sizeof row);
    spool_unpack(record, &row, sizeof row);
    row.process = decoder->process;
    if (record->type == RECORD_GRAPH_NODE && row.node.node != UNKNOWN) {
        const int64_t *known = map_find(&decoder->kernels_by_node, row.node.original, 0);
        int64_t kernel = known ? *known : 0;
        if (kernel)
            *map_slot(&decoder->kernels_by_node, row.node.node, 0) = kernel;
        writer_graph_node(decoder->writer, &row.node);
    } else if (record->type == RECORD_BUFFER_USE) {
        writer_buffer_use(decoder->writer, &row.use);
    } else if (row.edge.from_node != UNKNOWN && row.edge.to_node != UNKNOWN) {
        (record->type == RECORD_EDGE_ADDED ? writer_graph_edge : writer_remove_graph_edge)(decoder->writer,
                                                                                           &row.edge);
    }
}

void decoder_window(struct decoder *decoder, int64_t from_ns, int64_t until_ns)
{
    decoder->windows++;
    writer_window(decoder->writer,
                  &(struct recorded_window){decoder->process, decoder_time_ns(decoder, from_ns),
                                            until_ns ? decoder_time_ns(decoder, until_ns) : UNKNOWN});
}

static bool is_taken(const struct decoder *decoder, const struct spool_record *record)
{
    if (decoder->intake == INTAKE_ALL || record->type < RECORD_CALL || record->type == RECORD_RETURN ||
        record->type == RECORD_RANGE_END || record->type == RECORD_WINDOW)
        return true;
    return decoder->intake == INTAKE_FINISHING && record->type == RECORD_OPERATION && record->key &&
           record->key <= decoder->last_correlation;
}

void decoder_record(void *context, const struct spool_record *record)
{
    struct decoder *decoder = context;
    if (!is_taken(decoder, record)) {
        decoder->refused += !record_is_sample(record->type);
        return;
    }
    switch (record->type) {
    case RECORD_NOTICE:
        if (notice_kind_name(record->key))
            decoder_notice(decoder, record->key, UNKNOWN, spool_text(record));
        break;
    case RECORD_REMARK:
        if (decoder->say)
            decoder->say("%s", spool_text(record));
        break;
    case RECORD_WINDOW:
        decoder_window(decoder, record->key, record->time_ns);
        break;
    case RECORD_PROPERTY:
        decode_property(decoder, record);
        break;
    case RECORD_STREAM:
    case RECORD_CONTEXT:
    case RECORD_DEVICE:
    case RECORD_NAME_POINTER:
    case RECORD_OPERATION:
        decode_gpu_record(decoder, record);
        break;
    case RECORD_GRAPH_NODE:
    case RECORD_EDGE_ADDED:
    case RECORD_EDGE_REMOVED:
    case RECORD_BUFFER_USE:
        decode_table_row(decoder, record);
        break;
    case RECORD_MEASUREMENT:
    case RECORD_COUNTERS:
    case RECORD_SAMPLES:
        decode_counter_record(decoder, record);
        break;
    default:
        decode_host_record(decoder, record);
    }
}

void decoder_settle(struct decoder *decoder)
{
    decode_settle_calls(decoder);
    decode_stuck_calls(decoder, STUCK_CALL_NS);
    decode_settle_streams(decoder);
}

static void report_losses(struct decoder *decoder)
{
    const struct spool_header *header = decoder->file->header;
    decoder_notice(decoder, NOTICE_DROPPED,
                   MAX(header->dropped_for_space, decoder->dropped_before) - decoder->dropped_before,
                   "Records were lost because the spool was full: its disk had no room, or the recorder fell "
                   "behind or had died. Raise --spool-size, or choose another --spool-dir.");
    decoder_notice(decoder, NOTICE_DROPPED, MAX(header->dropped_by_cupti, 0),
                   "CUPTI lost records for lack of buffer space.");
    if (decoder->file->damaged)
        decoder_notice(decoder, NOTICE_INCOMPLETE, UNKNOWN,
                       "Part of the spool was overwritten, probably by a stray write in the program, and "
                       "the records there are lost.");
    decoder_notice(decoder, NOTICE_UNTIMED, decoder->untimed,
                   "Some GPU work was launched but not measured: it was unfinished, or its times had not "
                   "been collected, when the program ended or the GPU faulted.");
    bool is_cut_off =
        !header->ended_cleanly && !(decoder->is_excerpt && spool_file_has_writer(decoder->file));
    /* A profiler that registers its own buffers takes CUPTI's records, and nothing announces that. */
    bool accounted = decoder->resumed || decoder->refused || decoder->faulted || header->dropped_for_space ||
                     header->dropped_by_cupti || is_cut_off || !header->traces_gpu;
    /* Each thread may be in a launch as a window closes. */
    int64_t at_edges = MAX(decoder->windows, decoder->is_excerpt) * (int64_t)decoder->threads.count;
    if (!accounted && decoder->launches > decoder->plain_kernels + at_edges)
        decoder_notice(decoder, NOTICE_GPU_NOT_TRACED, decoder->launches - decoder->plain_kernels,
                       "Some launches have no GPU record. A profiler inside the program, such as "
                       "torch.profiler, may have taken CUPTI's records; turn it off and record again.");
}

void decoder_finish(struct decoder *decoder)
{
    decoder_settle(decoder);
    decode_stuck_calls(decoder, 0);
    if (decoder->torn_samples)
        writer_number(decoder->writer, decoder->process, "torn_host_samples", decoder->torn_samples);
    report_losses(decoder);
}
