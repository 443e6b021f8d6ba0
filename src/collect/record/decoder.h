/* Writes one process's spool records into the trace. */
#pragma once

#include "base/map.h"
#include "collect/record/host/store.h"
#include "collect/record/spool_file.h"
#include "collect/record/stacks/store.h"
#include "db/trace.h"
#include "db/writer.h"

/* How much the trace still takes, as it nears its size limit or fills its disk. */
enum intake {
    INTAKE_ALL,
    INTAKE_FINISHING, /* only the ends and the GPU work of calls that it has */
    INTAKE_NONE
};

struct decoded_thread {
    int64_t tid;
    int32_t calls_track, overhead_track, ranges_track;
    char *name;
    uint32_t ranges_domain;
    bool named_by_program;
    /* The call that it is in waits here, so that most calls are written once, whole. */
    bool in_call;
    struct event call; /* has an id once it is in the trace */
    struct call_detail detail;
    struct spool_record *long_call; /* a copy of the latest RECORD_LONG_CALL, or NULL */
};

struct decoded_stream {
    int64_t id, context, kind, priority;
    const char *name;
    bool used, changed;
};

struct recent_launch {
    int64_t correlation, kernel;
};

struct decoder {
    struct writer *writer;
    struct spool_file *file;
    struct stack_store *stacks; /* shared by all processes; set by the owner */
    struct host_store *host;    /* likewise */
    __attribute__((format(printf, 1, 2))) void (*say)(const char *format, ...); /* likewise, or NULL */
    int64_t epoch_ns;
    int32_t process;
    enum intake intake;
    bool resumed, rescuing, is_excerpt;
    int64_t dropped_before; /* for lack of space, before the part that is being saved */

    struct map names; /* (text id, style) to the trace's id */
    VEC(struct decoded_thread) threads;
    struct map thread_places, range_tracks;
    struct map open_ranges,
        early_range_ends; /* by start, to the event's id and to a copy of the end's record */

    VEC(struct decoded_stream) streams;
    VEC(size_t) changed_streams;
    struct map stream_places, stream_tracks, context_devices, context_default_streams;

    /* Three ways to name a kernel whose record was rescued without its name. */
    struct map names_by_pointer, kernels_by_node;
    struct recent_launch *recent_launches;

    int64_t last_correlation, last_time_ns;
    int64_t calls, operations, ranges, launches, plain_kernels, windows, untimed, refused, torn_samples;
    bool faulted;
};

enum {
    RECENT_LAUNCHES = 1 << 17
};

/* `process` is the trace's row for it, or 0 to add one. */
struct decoder *decoder_new(struct writer *writer, struct spool_file *file, int64_t epoch_ns,
                            int32_t process);
/* Takes over the calls and ranges that an earlier recorder left open in the trace. */
void decoder_resume(struct decoder *decoder, struct trace *trace);
void decoder_free(struct decoder *decoder);

/* A spool_visitor, whose context is the decoder. */
void decoder_record(void *context, const struct spool_record *record);
/* Takes the spool's times; the end is 0 while the window is open. */
void decoder_window(struct decoder *decoder, int64_t from_ns, int64_t until_ns);
/* Writes what is waiting, so that a commit holds everything that has been read. */
void decoder_settle(struct decoder *decoder);
/* At the end, call both. The first visits what is in the buffers that CUPTI holds back, and the second says
 * what is missing. */
void decode_rescue(struct decoder *decoder, spool_visitor *visit, void *context);
void decoder_finish(struct decoder *decoder);

/* Shared by the decoder's files. */
int32_t decoder_name(struct decoder *decoder, uint32_t text, enum name_style style);
int64_t decoder_time_ns(struct decoder *decoder, int64_t unix_ns);
void decoder_notice(struct decoder *decoder, enum notice_kind kind, int64_t count, const char *text);
void decode_host_record(struct decoder *decoder, const struct spool_record *record);
void decode_gpu_record(struct decoder *decoder, const struct spool_record *record);
void decode_counter_record(struct decoder *decoder, const struct spool_record *record);
void decode_settle_calls(struct decoder *decoder);
/* Gives the calls that have not returned for this long the stack that the sampler saw. */
void decode_stuck_calls(struct decoder *decoder, int64_t least_ns);
void decode_settle_streams(struct decoder *decoder);
void decode_note_call(struct decoder *decoder, int64_t correlation, const struct call_detail *detail);
