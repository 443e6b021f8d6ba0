#include "collect/record/drain.h"

#include "base/buffer.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define STACK_KEYS_FILE "stack-keys"

enum {
    BATCH_CHUNKS = 64,
    OPERATION_BYTES = 48, /* about what one adds to the trace */
    /* Free disk space below which only started calls are finished, and below which nothing is added. */
    FINISHING_BYTES = 4 << 20,
    LAST_BYTES = 1 << 20
};

static bool is_followed(const struct drain *drain, const char *path)
{
    vec_each (process, &drain->processes)
        if (strcmp(process->decoder->file->path, path) == 0)
            return true;
    return false;
}

static void follow(struct drain *drain, const char *path)
{
    struct spool_file *file = spool_file_open(path, drain->commit);
    if (!file) {
        drain->unopened++;
        drain->unopened_errno = errno;
        return;
    }
    struct spool_header *header = file->header;
    if (header->finished_in_commit && header->finished_in_commit <= drain->commit) {
        unlink(path);
        spool_file_close(file);
        return;
    }
    header->finished_in_commit = 0;
    const struct process *known =
        drain->earlier ? trace_process(drain->earlier, header->trace_process) : NULL;
    if (known && known->pid != header->pid)
        known = NULL;
    struct decoder *decoder =
        decoder_new(drain->writer, file, drain->folder->settings->epoch_ns, known ? (int32_t)known->id : 0);
    decoder->stacks = drain->stacks;
    decoder->host = drain->host;
    decoder->say = drain->say;
    decoder->is_excerpt = drain->excerpt;
    if (known)
        decoder_resume(decoder, drain->earlier);
    if (!drain->excerpt)
        header->trace_process = decoder->process;
    const struct spool_settings *settings = drain->folder->settings;
    const struct spool_spans *spans = drain->excerpt      ? drain->excerpt
                                      : settings->last_ns ? &settings->kept
                                                          : NULL;
    struct cut *cut = spans ? cut_new(decoder, settings, spans) : NULL;
    decoder->dropped_before = settings->stands_by ? header->dropped_for_space : 0;
    if (cut && drain->ring)
        ring_recall(drain->ring, path, cut_record, cut);
    vec_push(&drain->processes, (struct drained_process){.decoder = decoder, .cut = cut});
}

static void find_processes(struct drain *drain)
{
    string_list files = spool_folder_files(drain->folder);
    if (files.count) /* with no descriptor to spare, the folder cannot be listed either */
        drain->unopened = 0;
    vec_each (path, &files)
        if (!is_followed(drain, *path))
            follow(drain, *path);
    strings_free(&files);
}

/* GPU work arrives later than its calls, so room is kept for what they have launched. */
static enum intake intake_by_limit(const struct drain *drain, int64_t bytes)
{
    int64_t max_bytes = drain->folder->settings->max_trace_bytes, awaited_bytes = 0;
    if (!max_bytes)
        return INTAKE_ALL;
    vec_each (process, &drain->processes)
        awaited_bytes +=
            MAX(process->decoder->launches - process->decoder->plain_kernels, 0) * OPERATION_BYTES;
    if (bytes >= max_bytes - SPOOL_CHUNK_BYTES)
        return INTAKE_NONE;
    return bytes + awaited_bytes >= max_bytes - max_bytes / 64 - 2 * SPOOL_CHUNK_BYTES ? INTAKE_FINISHING
                                                                                       : INTAKE_ALL;
}

/* What is not yet in the main file needs room twice: in the log, and then in its place. */
static enum intake intake_by_disk(const struct drain *drain, int64_t bytes)
{
    struct stat status;
    int64_t owed_bytes = stat(drain->trace_path, &status) == 0 ? 2 * MAX(bytes - status.st_size, 0) : 0;
    int64_t room_bytes = free_disk_bytes(drain->trace_path) - owed_bytes;
    return room_bytes < LAST_BYTES        ? INTAKE_NONE
           : room_bytes < FINISHING_BYTES ? INTAKE_FINISHING
                                          : INTAKE_ALL;
}

static void watch_size(struct drain *drain)
{
    int64_t bytes = writer_size_bytes(drain->writer);
    enum intake by_limit = intake_by_limit(drain, bytes), by_disk = intake_by_disk(drain, bytes);
    if (by_limit != INTAKE_ALL) {
        drain->folder->settings->stop = true;
        writer_noticef(drain->writer, NOTICE_PARTIAL, UNKNOWN, UNKNOWN,
                       "Recording stopped at --max-size; the program ran on untraced.");
    }
    drain->disk_full |= by_disk != INTAKE_ALL;
    drain->intake = MAX(drain->intake, MAX(by_limit, by_disk));
}

static void take_record(void *context, const struct spool_record *record)
{
    const struct drained_process *process = context;
    if (process->cut)
        cut_record(process->cut, record);
    else
        decoder_record(process->decoder, record);
}

static void finish(struct drain *drain, struct drained_process *process, bool still_running)
{
    struct decoder *decoder = process->decoder;
    const struct spool_header *header = decoder->file->header;
    if (process->cut)
        cut_finish(process->cut);
    decode_rescue(decoder, take_record, process);
    decoder_finish(decoder);
    if (drain->disk_full)
        decoder_notice(decoder, NOTICE_DROPPED, decoder->refused,
                       "Records were lost because the trace's disk was full. Choose another path with -o.");
    if (still_running && !drain->excerpt)
        decoder_notice(decoder, NOTICE_INCOMPLETE, UNKNOWN,
                       "The process was still running when recording ended.");
    else if (!still_running && header->used_cuda && !header->ended_cleanly)
        decoder_notice(
            decoder, NOTICE_INCOMPLETE, UNKNOWN,
            "The process ended abruptly, as by a signal or exec, so its last GPU work may have no times.");
    if (header->exit_status) /* a wrapper may hide it from the recorder */
        writer_number(drain->writer, decoder->process, PROPERTY_EXIT_STATUS, header->exit_status);
    process->finished = drain->has_news = true;
    drain->totals.processes++;
    drain->totals.cuda_processes += header->used_cuda;
    drain->totals.calls += decoder->calls;
    drain->totals.operations += decoder->operations;
    drain->totals.ranges += decoder->ranges;
}

static bool read_process(struct drain *drain, struct drained_process *process)
{
    struct decoder *decoder = process->decoder;
    bool ended = !spool_file_has_writer(decoder->file); /* asked first, so that nothing comes after */
    chunk_list chunks = {0};
    bool caught_up = spool_file_unread(decoder->file, BATCH_CHUNKS, &chunks);
    vec_each (chunk, &chunks) {
        watch_size(drain);
        decoder->intake = drain->intake;
        spool_file_read(decoder->file, chunk->index, take_record, process);
        drain->has_news = true;
    }
    vec_free(&chunks);
    if (ended && caught_up)
        finish(drain, process, false);
    return caught_up;
}

static void open_stacks(struct drain *drain)
{
    char *path = xasprintf("%s/" STACK_KEYS_FILE, drain->folder->path);
    drain->stacks = stack_store_open(drain->writer, drain->folder->settings->epoch_ns);
    drain->host = host_store_open(drain->writer, drain->stacks);
    if (!drain->excerpt)
        stack_store_keep_keys(drain->stacks, path, drain->earlier);
    free(path);
}

bool drain_read(struct drain *drain)
{
    bool caught_up = true;
    if (!drain->stacks)
        open_stacks(drain);
    find_processes(drain);
    vec_each (process, &drain->processes) {
        if (!process->finished)
            caught_up &= read_process(drain, process);
        /* It gives up its descriptor and its mapping, so another may then be opened. */
        caught_up &= !(process->finished && drain->unopened && !drain->excerpt);
    }
    return caught_up;
}

static void release_processes(struct drain *drain)
{
    size_t running = 0;
    vec_each (process, &drain->processes) {
        struct spool_file *file = process->decoder->file;
        if (process->finished) {
            unlink(file->path);
            cut_free(process->cut);
            decoder_free(process->decoder);
            spool_file_close(file);
        } else {
            spool_file_release(file);
            drain->processes.items[running++] = *process;
        }
    }
    drain->processes.count = running;
}

bool drain_commit(struct drain *drain, int64_t now_ns, struct error *error)
{
    /* Only a spool that is being filled needs emptying at any cost. Any other can wait for room. */
    if (drain->disk_full && (drain->is_recovery || drain->folder->settings->last_ns))
        return error_set(error, "cannot write %s: its disk is full", drain->trace_path);
    /* On a full disk every commit would lengthen the log, and there is nothing worth saving. */
    bool saves = drain->intake != INTAKE_NONE || !drain->disk_full;
    drain->commit += saves;
    drain->end_ns = MAX(drain->end_ns, now_ns);
    vec_each (process, &drain->processes) {
        struct decoder *decoder = process->decoder;
        decoder_settle(decoder);
        drain->end_ns = MAX(drain->end_ns, decoder->last_time_ns);
        if (drain->excerpt)
            continue;
        spool_file_offer(decoder->file, drain->commit);
        if (process->finished)
            decoder->file->header->finished_in_commit = drain->commit;
    }
    if (drain->stacks && drain->intake != INTAKE_NONE) {
        stack_store_update(drain->stacks);
        host_store_update(drain->host);
    }
    writer_number(drain->writer, 0, PROPERTY_END_NS, drain->end_ns);
    if (drain->excerpt)
        return writer_commit(drain->writer, error);
    writer_number(drain->writer, 0, PROPERTY_SPOOL_COMMIT, drain->commit);
    if (saves && !writer_commit(drain->writer, error))
        return false;
    drain->folder->settings->last_commit = drain->commit;
    release_processes(drain);
    drain->has_news = false;
    return true;
}

void drain_abandon_processes(struct drain *drain)
{
    vec_each (process, &drain->processes)
        if (!process->finished)
            finish(drain, process, true);
    if (drain->unopened)
        writer_noticef(drain->writer, NOTICE_INCOMPLETE, UNKNOWN, drain->unopened,
                       "Some processes are missing: the recorder could not read their spools (%s). "
                       "Raise its limits (ulimit -n and -v), or lower --spool-size.",
                       strerror(drain->unopened_errno));
    if (drain->folder->settings->unspooled)
        writer_noticef(
            drain->writer, NOTICE_INCOMPLETE, UNKNOWN, drain->folder->settings->unspooled,
            "Some processes were not traced: they could not make a spool (%s). Choose another --spool-dir.",
            strerror(drain->folder->settings->unspooled_errno));
    if (drain->stacks && drain->intake != INTAKE_NONE)
        stack_store_finish(drain->stacks);
}

/* One flush may be under way already, and have missed the latest work. */
void drain_expect_flushes(struct drain *drain)
{
    vec_each (process, &drain->processes)
        process->expected_flush = process->decoder->file->header->flush_count + 2;
}

bool drain_has_flushed(const struct drain *drain)
{
    vec_each (process, &drain->processes) {
        const struct spool_header *header = process->decoder->file->header;
        if (header->traces_gpu && header->is_recording && !header->ended_cleanly &&
            header->flush_count < process->expected_flush)
            return false;
    }
    return true;
}

void drain_free(struct drain *drain)
{
    vec_each (process, &drain->processes) {
        spool_file_close(process->decoder->file);
        cut_free(process->cut);
        decoder_free(process->decoder);
    }
    vec_free(&drain->processes);
    stack_store_free(drain->stacks);
    host_store_free(drain->host);
}
