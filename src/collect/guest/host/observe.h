/* Takes one sample of one thread: its state, and its stack. For the sampler's thread alone. */
#pragma once

#include "collect/guest/host/snapshot.h"
#include "collect/guest/host/task.h"
#include "collect/guest/stacks/python_threads.h"
#include "collect/guest/stacks/walker.h"

struct observer {
    struct walker walker;
    struct python_chain earlier_chain;
    struct entry_list python_frames;
    int64_t now_ns, round;
    int64_t delay_ns; /* from when the round was due */
    bool is_late; /* the sampler itself was kept from running, as by a quota that stops the whole process */
    struct python_activity activity;
    int32_t holder_tid; /* of the GIL, or 0 */
};

struct observation {
    enum host_state state;
    int32_t gil_tid; /* the GIL's holder, if this thread waits for it or is that; else 0 */
    bool cut, torn;
    bool is_unchanged; /* the thread has not run, so it has the stack that it had; else see the walker's
                          record */
    bool is_held;      /* the native frames are those of an earlier sample */
    int64_t call;      /* the CUDA call that it is in, or 0 */
    /* A tick's answer, such as a snapshot, comes after the samples that asked for it, and tells of them. */
    bool awaits_snapshot;
    bool awaited_was_io, awaited_had_this_stack;
};

/* What is remembered of a thread between samples. Zeroed, with the first three set. */
struct observed {
    int number; /* of its place */
    int32_t tid;
    const struct watched_thread *watched; /* or NULL */

    char name[TASK_NAME_BYTES];
    int64_t named_ns, seen_ns, cpu_ns, moved_ns, calls;
    int64_t queued_ns, queued_cpu_ns; /* task_queued_ns and task_cpu_ns, when the first was last read */
    struct task task;
    struct observation last;
    uintptr_t python_thread, searched_from;
    int64_t searched_ns;
    uint64_t place;    /* a hash of its Python frames and instruction */
    uint32_t word;     /* that instruction */
    int64_t transfers; /* task_transfers, when last read */
    struct snapshot *snapshot;
    enum {
        KEPT_STALE,
        KEPT_NEW,
        KEPT_HELD
    } kept;
    bool kept_is_io, kept_has_stack;
    int64_t kept_cpu_ns, kept_call, kept_calls;
    int64_t piped_ns; /* when it last waited for a pipe */
    /* Its counts when it was last asked what it runs. The next tick answers. */
    struct {
        bool is_open, gets_snapshot;
        int64_t cpu_ns, user_ns, kernel_ns, bytes;
    } question;
};

/* Begins a round, in which each thread is observed once. */
void observer_begin(struct observer *observer, int64_t now_ns, int64_t delay_ns, bool is_late);
/* False if the thread has ended. With `afresh`, the stack is read even if it is unchanged. */
bool observe(struct observer *observer, struct observed *thread, bool afresh, struct observation *out);
void observed_forget(struct observed *thread);
