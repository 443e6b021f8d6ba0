#include "collect/guest/host/task.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum {
    CLOSE_AFTER_UNSHARING = 2,
    NO_SYSTEM_CALL = -1,
    SHORTEST_SLICE_NS = 100000,
    PTHREAD_SEARCH_BYTES = 1024,
    STAT_STATE = 3, /* fields, as proc(5) numbers them */
    STAT_CORE = 39
};

enum thread_clock {
    ALL_TICKS = 4,
    USER_TICKS,
    EXACT_TIME
};

void task_part_descriptors(void)
{
    syscall(SYS_close_range, 0, ~0U, CLOSE_AFTER_UNSHARING);
}

/* The structure is the kernel's sched_attr, which glibc has only lately. */
void task_shorten_slice(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0)
        return;
    attributes.slice_ns = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* By system calls, since a library that wraps open() would take our descriptors for the program's. */
static bool read_path(const char *path, char *text, size_t size)
{
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long bytes = file < 0 ? 0 : syscall(SYS_read, file, text, size - 1);
    if (file >= 0)
        syscall(SYS_close, file);
    text[bytes > 0 ? bytes : 0] = '\0';
    return bytes > 0;
}

static bool read_file(int32_t tid, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
    return read_path(path, text, size);
}

/* 0 if it cannot be read. The state is a letter, and is given as such. */
static uint64_t read_stat(int32_t tid, int field)
{
    char text[1024];
    const char *at = read_file(tid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    for (int passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return !at ? 0 : field == STAT_STATE ? (uint64_t)at[1] : strtoull(at, NULL, 10);
}

/* A file or the network is I/O. A pipe, a local socket or a terminal is a wait for another process. */
static enum host_state state_on_descriptor(int descriptor)
{
    char path[64], text[16] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (readlink(path, text, sizeof text - 1) <= 0)
        return HOST_SLEEPING;
    if (text[0] == '/')
        return strncmp(text, "/dev/", 5) == 0 && strncmp(text, "/dev/shm/", 9) != 0 ? HOST_SLEEPING : HOST_IO;
    bool is_network = strncmp(text, "socket:", 7) == 0 &&
                      getxattr(path, "system.sockprotoname", text, sizeof text) > 0 &&
                      (strncmp(text, "TCP", 3) == 0 || strncmp(text, "UDP", 3) == 0);
    return is_network ? HOST_IO : HOST_SLEEPING;
}

static enum host_state state_in_call(long call, const uintptr_t *arguments, struct memory *memory)
{
    struct pollfd polled;
    switch (call) {
    case SYS_futex:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
        return HOST_LOCK;
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_connect:
        return state_on_descriptor((int)arguments[0]);
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll: /* a read with a time limit */
        return arguments[1] == 1 && memory_read(memory, arguments[0], &polled, sizeof polled)
                   ? state_on_descriptor(polled.fd)
                   : HOST_SLEEPING;
    case NO_SYSTEM_CALL: /* a page fault, as on a mapped file */
#ifdef SYS_open
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_rename:
    case SYS_unlink:
    case SYS_mkdir:
#endif
    case SYS_openat:
    case SYS_close:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_getdents64:
    case SYS_renameat:
    case SYS_unlinkat:
    case SYS_mkdirat:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_sendfile:
    case SYS_copy_file_range:
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_msync:
    case SYS_sync:
    case SYS_io_getevents:
        return HOST_IO;
    default:
        return HOST_SLEEPING;
    }
}

static bool is_transfer(long call)
{
    return call == SYS_read || call == SYS_readv || call == SYS_pread64 || call == SYS_preadv ||
           call == SYS_preadv2 || call == SYS_write || call == SYS_writev || call == SYS_pwrite64 ||
           call == SYS_pwritev || call == SYS_pwritev2;
}

/* The file says "running"; or the call's number, its six arguments if it is one, and two registers. */
bool task_read(int32_t tid, struct memory *memory, struct task *task)
{
    char text[256], *at = text;
    *task = (struct task){.state = HOST_RUNNING, .is_exact = read_file(tid, "syscall", text, sizeof text)};
    if (!task->is_exact) {
        uint64_t state = read_stat(tid, STAT_STATE);
        task->state = state == 'R' ? HOST_RUNNING : HOST_UNSTATED;
        return state && state != 'Z';
    }
    if (text[0] == 'r')
        return true;
    long call = strtol(at, &at, 10);
    uintptr_t arguments[6] = {0};
    for (int i = 0; call >= 0 && i < 6; i++)
        arguments[i] = strtoull(at, &at, 16);
    task->registers.stack_pointer = strtoull(at, &at, 16);
    task->registers.address = strtoull(at, &at, 16);
    if (!task->registers.address)
        return false;
    task->registers.address += call < 0; /* a fault is at its instruction, not after it */
    task->futex = call == SYS_futex ? arguments[0] : 0;
    task->state = state_in_call(call, arguments, memory);
    task->transfers = task->state == HOST_IO && is_transfer(call);
    task->awaits_pipe = task->state == HOST_SLEEPING && is_transfer(call);
    return true;
}

void task_read_name(int32_t tid, char name[TASK_NAME_BYTES])
{
    read_file(tid, "comm", name, TASK_NAME_BYTES);
    name[strcspn(name, "\n")] = '\0';
}

int task_core(int32_t tid)
{
    return (int)read_stat(tid, STAT_CORE);
}

int64_t task_queued_ns(int32_t tid)
{
    char text[96];
    const char *second = read_file(tid, "schedstat", text, sizeof text) ? strchr(text, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) : 0;
}

static int64_t sum_of_io(int32_t tid, const char *read_label, const char *write_label)
{
    char text[256];
    read_file(tid, "io", text, sizeof text);
    const char *reads = strstr(text, read_label), *writes = strstr(text, write_label);
    return reads && writes ? 1 + strtoll(reads + strlen(read_label), NULL, 10) +
                                 strtoll(writes + strlen(write_label), NULL, 10)
                           : 0;
}

int64_t task_transfers(int32_t tid)
{
    return sum_of_io(tid, "syscr:", "syscw:");
}

int64_t task_transferred_bytes(int32_t tid)
{
    return sum_of_io(tid, "rchar:", "wchar:");
}

/* As pthread_getcpuclockid makes it, which may not be asked about a thread that could have ended. */
static clockid_t clock_of(int32_t tid, enum thread_clock kind)
{
    return (clockid_t)(~(uint32_t)tid << 3 | kind);
}

static int64_t time_of(int32_t tid, enum thread_clock kind)
{
    struct timespec time;
    return clock_gettime(clock_of(tid, kind), &time) == 0 ? time.tv_sec * INT64_C(1000000000) + time.tv_nsec
                                                          : -1;
}

int64_t task_cpu_ns(int32_t tid)
{
    return time_of(tid, EXACT_TIME);
}

clockid_t task_user_clock(int32_t tid)
{
    return clock_of(tid, USER_TICKS);
}

int64_t task_user_ns(int32_t tid)
{
    return time_of(tid, USER_TICKS);
}

int64_t task_kernel_ns(int32_t tid)
{
    int64_t all_ns = time_of(tid, ALL_TICKS); /* first, so that a tick in between never makes it more */
    return all_ns - task_user_ns(tid);
}

bool task_time_is_in_ticks(void)
{
    char cores[8];
    return !read_path("/sys/devices/system/cpu/nohz_full", cores, sizeof cores) || !isdigit(cores[0]);
}

/* A pthread_t points to a structure that holds the id. Its layout is private, so our own shows where. */
int32_t task_of_pthread(struct memory *memory, uintptr_t pthread)
{
    static uintptr_t offset;
    int32_t tid = 0;
    for (uintptr_t at = 0; !offset && at < PTHREAD_SEARCH_BYTES; at += sizeof at)
        if (memory_read(memory, (uintptr_t)pthread_self() + at, &tid, sizeof tid) && tid == memory->thread)
            offset = at;
    return offset && pthread && memory_read(memory, pthread + offset, &tid, sizeof tid) && tid > 0 ? tid : 0;
}
