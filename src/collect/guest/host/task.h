/* What the kernel says of one of this process's threads, through /proc and the thread's clock. None of it
 * needs a privilege or disturbs the thread. For the sampler's thread alone. */
#pragma once

#include "collect/guest/stacks/unwind.h"
#include "db/host_samples.h"

#include <time.h>

enum {
    TASK_NAME_BYTES = 17
};

struct task {
    enum host_state state;      /* HOST_RUNNING also if it waits for a core */
    bool is_exact;              /* false in a sandbox, which says only whether it is blocked */
    struct registers registers; /* of a blocked thread, without its frame pointer; or zeros */
    uintptr_t futex;            /* that it waits on, or 0 */
    bool transfers;             /* it waits in a call that task_transfers will count */
    bool awaits_pipe;           /* or anything else that is read or written, but is no file */
};

/* Gives the calling thread a table of descriptors of its own, where the kernel allows it: the files that it
 * opens then take no number from the program, and no child inherits them. */
void task_part_descriptors(void);
/* Has the calling thread get its core as it wakes, and not only once the thread that runs there blocks. */
void task_shorten_slice(void);

/* False if the thread has ended. */
bool task_read(int32_t tid, struct memory *memory, struct task *task);
void task_read_name(int32_t tid, char name[TASK_NAME_BYTES]);
/* The core that it last ran on, or waits for. */
int task_core(int32_t tid);
int64_t task_queued_ns(int32_t tid); /* for a core, in all */
/* How many reads and writes it has ended; 0 if the kernel does not count them. */
int64_t task_transfers(int32_t tid);
/* How many bytes those have moved. */
int64_t task_transferred_bytes(int32_t tid);

int64_t task_cpu_ns(int32_t tid); /* -1 if it has ended */
/* The time of the ticks that found it in its own code, and in the kernel. */
clockid_t task_user_clock(int32_t tid);
int64_t task_user_ns(int32_t tid);
int64_t task_kernel_ns(int32_t tid);
/* False if some cores (nohz_full) add to those times between ticks. */
bool task_time_is_in_ticks(void);

/* A pthread_t's thread id, or 0. */
int32_t task_of_pthread(struct memory *memory, uintptr_t pthread);
