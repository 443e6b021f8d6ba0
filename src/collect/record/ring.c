#include "collect/record/ring.h"

#include "collect/record/cut.h"

#include <unistd.h>

enum {
    MOST_LASTING_BYTES = 32 << 20
};

static const struct spool_span NO_SPAN = {INT64_MAX, 0};

static struct held_process *process_at(const struct ring *ring, const char *path)
{
    vec_each (process, &ring->processes)
        if (strcmp(process->file->path, path) == 0)
            return process;
    return NULL;
}

static void find_processes(struct ring *ring)
{
    string_list paths = spool_folder_files(ring->folder);
    vec_each (path, &paths) {
        struct spool_file *file = process_at(ring, *path) ? NULL : spool_file_open(*path, 0);
        if (!file)
            continue;
        vec_push(&ring->processes, (struct held_process){.file = file,
                                                         .triggers = triggers_new(file, ring->limits),
                                                         .most_chunks = file->mapped_chunks});
        ring->running++;
    }
    strings_free(&paths);
}

struct reading {
    const struct ring *ring;
    struct triggers *triggers;
    struct spool_span *span;
};

static void see_record(void *context, const struct spool_record *record)
{
    const struct reading *reading = context;
    struct spool_span span = triggers_see(reading->triggers, record);
    if (record->type == RECORD_REMARK)
        reading->ring->say("%s", spool_text(record));
    if (span.from_ns)
        *reading->span = (struct spool_span){MIN(reading->span->from_ns, span.from_ns),
                                             MAX(reading->span->until_ns, span.until_ns)};
}

static void read_process(const struct ring *ring, struct held_process *process)
{
    chunk_list chunks = {0};
    spool_file_unread(process->file, SPOOL_MAX_CHUNKS, &chunks);
    while ((int64_t)process->chunk_spans.count < process->file->chunk_count)
        vec_push(&process->chunk_spans, NO_SPAN);
    vec_each (chunk, &chunks)
        spool_file_read(
            process->file, chunk->index, see_record,
            &(struct reading){ring, process->triggers, &process->chunk_spans.items[chunk->index]});
    vec_free(&chunks);
}

void ring_read(struct ring *ring)
{
    find_processes(ring);
    vec_each (process, &ring->processes) {
        if (process->has_ended)
            continue;
        process->has_ended = !spool_file_has_writer(process->file); /* first, so that nothing comes after */
        process->alive_ns = spool_now_ns(ring->folder->settings);
        read_process(ring, process);
        ring->running -= process->has_ended;
        ring->ended += process->has_ended;
    }
}

static size_t record_bytes(const struct buffer *records, size_t at)
{
    return ((const struct spool_record *)(records->data + at))->words * (size_t)8;
}

static void forget_older_half(struct held_process *process)
{
    struct buffer *lasting = &process->lasting;
    size_t at = 0;
    while (at < lasting->size / 2)
        at += record_bytes(lasting, at);
    memmove(lasting->data, lasting->data + at, lasting->size -= at);
    map_free(&process->lasting_stacks);
}

static void keep_if_lasting(void *context, const struct spool_record *record)
{
    struct held_process *process = context;
    enum record_type type = record->type;
    bool is_new_stack = (type == RECORD_STACK || type == RECORD_HOST_STACK) &&
                        !(*map_slot(&process->lasting_stacks, type, record->key))++;
    if (!is_new_stack && type != RECORD_THREAD_NAME && type != RECORD_GRAPH_NODE &&
        type != RECORD_EDGE_ADDED && type != RECORD_EDGE_REMOVED)
        return;
    buffer_append(&process->lasting, record, record->words * (size_t)8);
    if (process->lasting.size > MOST_LASTING_BYTES)
        forget_older_half(process);
}

static void give_back(struct held_process *process, int64_t index)
{
    struct spool_file *file = process->file;
    struct spool_chunk *chunk = spool_chunk(file->header, index);
    file->read_bytes[index] = 0;
    if (chunk->content == CONTENT_THREAD)
        spool_file_read(file, index, keep_if_lasting, process);
    file->read_bytes[index] = 0;
    process->chunk_spans.items[index] = NO_SPAN;
    spool_give_back(file->header, chunk);
}

struct spent_chunk {
    int64_t index, until_ns, sequence;
};

/* A quarter of the spool stays free, for what the program writes while a snapshot is being saved. A spool
 * that has lost records has found the limit of its disk. */
static int64_t most_to_hold(struct held_process *process)
{
    int64_t dropped = process->file->header->dropped_for_space;
    if (dropped != process->dropped)
        process->most_chunks = process->file->chunk_count;
    process->dropped = dropped;
    return process->most_chunks - (process->most_chunks + 3) / 4;
}

static void release_chunks(struct ring *ring, struct held_process *process, const struct spool_spans *spans)
{
    const struct spool_file *file = process->file;
    VEC(struct spent_chunk) spent = {0};
    int64_t held = 0, most = most_to_hold(process);
    for (int64_t i = 0; i < (int64_t)process->chunk_spans.count; i++) {
        const struct spool_chunk *chunk = spool_chunk(file->header, i);
        held += chunk->state != CHUNK_IDLE;
        if (chunk->state == CHUNK_SEALED && chunk->content != CONTENT_DEFINITIONS &&
            chunk->used <= file->read_bytes[i])
            vec_push(&spent,
                     (struct spent_chunk){i, process->chunk_spans.items[i].until_ns, chunk->sequence});
    }
    vec_sort_by(&spent, RISING(until_ns), RISING(sequence));
    vec_each (chunk, &spent) {
        bool is_wanted = spans_meet(spans, process->chunk_spans.items[chunk->index].from_ns, chunk->until_ns);
        if (is_wanted && held <= most)
            continue;
        if (is_wanted)
            ring->whole_from_ns = MAX(ring->whole_from_ns, chunk->until_ns + 1);
        give_back(process, chunk->index);
        held--;
    }
    vec_free(&spent);
}

static void free_process(struct held_process *process)
{
    triggers_free(process->triggers);
    spool_file_close(process->file);
    vec_free(&process->chunk_spans);
    buffer_free(&process->lasting);
    map_free(&process->lasting_stacks);
}

void ring_release(struct ring *ring, const struct spool_spans *spans)
{
    size_t count = 0;
    vec_each (process, &ring->processes) {
        if (!process->has_ended)
            release_chunks(ring, process, spans);
        if (!process->has_ended || spans_meet(spans, process->file->header->started_ns, process->alive_ns)) {
            ring->processes.items[count++] = *process;
        } else {
            unlink(process->file->path);
            free_process(process);
        }
    }
    ring->processes.count = count;
}

void ring_recall(const struct ring *ring, const char *path, spool_visitor *visit, void *context)
{
    const struct held_process *process = process_at(ring, path);
    for (size_t at = 0; process && at < process->lasting.size; at += record_bytes(&process->lasting, at))
        visit(context, (const void *)(process->lasting.data + at));
}

void ring_free(struct ring *ring)
{
    vec_each (process, &ring->processes)
        free_process(process);
    vec_free(&ring->processes);
}
