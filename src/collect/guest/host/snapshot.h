/* The registers and stack of a thread that is running, which only the thread itself can give.
 *
 * A signal that is sent to a thread can end its system call early. This one is not sent: it comes from a
 * timer that counts only the kernel's ticks that find the thread in its own code, and is handled on the way
 * back from that tick, before any call can begin. Nor is it one of the program's: glibc keeps it to pass
 * setuid() on to all threads, so a program can neither handle, block nor wait for it, and glibc's handler,
 * which ours stands in front of, ignores one from a timer. It is taken on a stack of its own
 * (signal_stack.h). There are no snapshots where that reasoning may fail: on older kernels, in sandboxes, and
 * where cores count time without ticks.
 *
 * For the sampler's thread alone. A snapshot is never freed, since its signal may be on its way. */
#pragma once

#include "collect/guest/host/watched.h"
#include "collect/guest/stacks/unwind.h"

enum {
    SNAPSHOT_STACK_BYTES = 32 << 10
};

struct snapshot_contents {
    struct registers registers;
    int64_t call, calls;
    uint32_t word;
    uintptr_t stack_start;
    size_t stack_bytes;
    char stack[SNAPSHOT_STACK_BYTES];
};

struct snapshot {
    atomic_int stage;
    bool has_timer;
    int number, timer;
    int32_t tid;
    uintptr_t word_address; /* to be read at the same instant, or 0 */
    struct snapshot_contents arriving, kept;
};

/* The snapshot of the watched thread with this number; NULL without memory. */
struct snapshot *snapshot_at(int number);
/* Asks for one at the kernel's next tick that finds the thread in its own code, unless one has been asked
 * for. False if none will come. */
bool snapshot_request(struct snapshot *snapshot, int32_t tid, uintptr_t word_address);
/* True if one has arrived, which is then the one that is kept. */
bool snapshot_collect(struct snapshot *snapshot);
void snapshot_cancel(struct snapshot *snapshot);
/* For any thread that is about to lose its room for the signal. None comes until its next call of CUDA has
 * found room again. */
void snapshots_spare_caller(void);
/* Puts the signal's action back as it was. All snapshots have been cancelled. */
void snapshots_end(void);
void snapshots_forget_after_fork(void);
