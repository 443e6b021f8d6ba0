/* The builder's insides, for the files that make it up. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vec.h"
#include "import/common/builder.h"
#include "import/common/clock_check.h"
#include "import/common/launch_check.h"
#include "import/common/pool.h"

struct process_tally {
    int64_t pid;
    int64_t calls, work_calls, ops;
    int64_t launches, kernels; /* launches that a capture may have taken do not count; whole graphs do */
    int64_t launches_since_op, open_captures;
    int64_t first_correlation, first_op_correlation;
    int64_t uncorrelated_ops;
    struct launch_check launch_check;
};

struct thread {
    int32_t process;
    int64_t tid;
    int64_t tracks[TRACK_STREAM]; /* by kind, those with no domain */
    struct track any_track;
    struct span last_call;
};

/* An operation that was still running when the latest one of its stream began. */
struct running_op {
    int64_t number, correlation, end_ns;
    int overtaken; /* by how many later ones, that ran from start to end inside it */
};

struct stream {
    struct track track; /* its id is UNKNOWN until it is written */
    struct running_op running[4];
};

struct builder {
    struct job *job;
    struct writer *writer;
    int64_t origin_ns;
    int64_t track_count, untimed;
    int64_t op_count, corrected[CORRECT_TIMES + 1];
    const char *missing_work;
    bool has_losses; /* a notice already says that records are missing */
    char *profiler_failure;
    struct buffer unread_kinds;
    int64_t unread_rows, unread_gpu_rows;
    struct clock_check *clocks;
    struct pool texts;

    struct map process_ids; /* key -> id */
    VEC(struct process_tally) processes;
    struct map thread_places; /* process, tid -> index + 1 */
    VEC(struct thread) threads;
    struct map range_tracks;  /* thread, domain in `texts` -> track */
    struct map stream_places; /* process and device, stream -> index + 1 */
    struct map streams_by_id; /* process, stream -> index + 1, on whichever device */
    VEC(struct stream) streams;
    struct map context_devices; /* process, context -> device */

    VEC(uint8_t) name_traits; /* by name id: the class, and the flags of builder.c */
    struct link_table *links;
    struct map default_stream_calls; /* process, correlation -> the kind of stream that it must have used */

    /* What the last event used, which the next one usually does too. */
    int64_t last_process_key;
    int32_t last_process;
    size_t last_thread;
    struct call_detail last_detail;
    int32_t last_detail_id;
};

/* Adds a track unless there are too many, in which case the job fails. */
int32_t builder_add_track(struct builder *builder, const struct track *track);
/* builder_streams.c: finds or adds. With device UNKNOWN, a stream of that id on any device will do. */
struct stream *builder_stream(struct builder *builder, int32_t process, int64_t device, int64_t stream,
                              int64_t context);
/* Corrects the times of earlier operations that this one shows to be impossible. */
void builder_check_overtaking(struct builder *builder, struct stream *stream, const struct event *op);
void builder_write_streams(struct builder *builder);
/* builder_notices.c */
void builder_audit(struct builder *builder, const char *no_cuda);
