/* What host threads were doing, from sampling or from an import's exact intervals.
 *
 * A thread's samples never overlap, and equal neighbours are one row. Their stacks form a tree, in which a
 * stack is its innermost frame and the stack that called it, so a new stack costs only the frames that
 * differ. These ids are unrelated to those of calls' stacks (trace_stack). */
#pragma once

#include "db/trace.h"
#include "db/writer.h"

enum {
    HOST_MAX_DEPTH = 1024 /* frames that a stack may have; a reader gets the innermost */
};

/* Stored, so it only grows at the end. */
enum host_state {
    HOST_UNSTATED, /* the source does not say */
    HOST_RUNNING,
    HOST_RUNNABLE, /* waiting for a core */
    HOST_SLEEPING, /* waiting for time to pass, or for another process */
    HOST_LOCK,     /* waiting for another thread: a lock, condition, queue or join */
    HOST_GIL,
    HOST_GC,
    HOST_IO,
    HOST_CUDA, /* inside a CUDA call */
    HOST_STATE_COUNT
};

const char *host_state_name(int64_t state); /* NULL for HOST_UNSTATED */

struct host_thread {
    int64_t id, process, tid;
    const char *name; /* or NULL */
};

struct host_sample {
    int64_t start_ns, end_ns;
    int64_t count;   /* of samples that it rests on; 0 for an interval that was measured exactly */
    int64_t state;   /* enum host_state */
    int64_t stack;   /* or 0 */
    int64_t gil_tid; /* the thread that held the GIL, or UNKNOWN */
    bool cut;        /* the stack lacks its outermost frames */
    bool is_lent;    /* never stored: it counts no samples, but only repeats a neighbour that does */
};

/* Writing. It remembers which stacks the trace has; free it before the writer ends. */
struct host_writer;

struct host_writer *host_writer_new(struct writer *writer);
void host_writer_free(struct host_writer *host);
/* Finds or adds a thread and returns its id. A name that is not NULL replaces the earlier one. */
int64_t host_add_thread(struct host_writer *host, int64_t process, int64_t tid, const char *name);
/* The stack of `frame` called from the stack `caller`, which is 0 for an outermost frame. */
int64_t host_add_frame(struct host_writer *host, int64_t caller, const struct frame *frame);
int64_t host_add_stack(struct host_writer *host, const struct frame *innermost_first, size_t count);
/* A thread's samples come in order of time: the part of one before the end of an earlier one is dropped. */
void host_add_sample(struct host_writer *host, int64_t thread, struct host_sample sample);

/* Reading. Each list's contents are replaced. */
typedef VEC(struct host_thread) host_thread_list;
typedef VEC(struct host_sample) host_sample_list;
typedef VEC(struct frame) host_frame_list;

/* In order of process and tid. Free the list with host_threads_free. */
void host_threads(struct trace *trace, host_thread_list *out);
void host_threads_free(host_thread_list *threads);
int64_t host_find_thread(struct trace *trace, int64_t process, int64_t tid); /* its id, or 0 */
/* The first `limit` samples that overlap the time, whole and in order. It costs a look-up and those rows. */
void host_samples(struct trace *trace, int64_t thread, int64_t from_ns, int64_t to_ns, int limit,
                  host_sample_list *out);
/* How many of a row's samples fell within the time: their share, and at least 1 unless the row is exact. */
int64_t host_sample_count(const struct host_sample *sample, int64_t from_ns, int64_t to_ns);
/* Innermost first. Each frame's `stack` is the stack that ends in it. Free the list with host_stack_free. */
void host_stack(struct trace *trace, int64_t stack, host_frame_list *out);
void host_stack_free(host_frame_list *frames);
