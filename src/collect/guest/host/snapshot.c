#include "collect/guest/host/snapshot.h"

#include "base/clock.h"
#include "collect/guest/host/task.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <ucontext.h>
#include <unistd.h>

/* The first release with POSIX_CPU_TIMERS_TASK_WORK, as 1000 * major + minor. */
#ifdef __aarch64__
#define FIRST_SAFE_KERNEL 5017
#elif defined(__x86_64__)
#define FIRST_SAFE_KERNEL 5010
#else
#define FIRST_SAFE_KERNEL INT32_MAX
#endif

enum {
    STAGE_IDLE,
    STAGE_REQUESTED,
    STAGE_FILLING,
    STAGE_FILLED
};

enum {
    RED_ZONE_BYTES = 128,
    SPARING_LIMIT_NS = 50000000, /* five of the slowest ticks */
    SETXID_SIGNAL = 33
};

/* As the kernel has it. glibc's sigaction refuses this signal. */
struct signal_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void *restorer;
    uint64_t mask;
};

static struct signal_action glibc_action;

static struct snapshot *_Atomic snapshots[WATCHED_MAX_THREADS];

struct snapshot *snapshot_at(int number)
{
    struct snapshot *snapshot = snapshots[number];
    if (snapshot)
        return snapshot;
    snapshot = mmap(NULL, sizeof *snapshot, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (snapshot == MAP_FAILED)
        return NULL;
    snapshot->number = number;
    snapshots[number] = snapshot;
    return snapshot;
}

static struct registers registers_of(const ucontext_t *context)
{
    /* An address stands for the instruction before it, as a return address does. */
#if defined(__x86_64__)
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct registers){.address = (uintptr_t)saved[REG_RIP] + 1,
                              .stack_pointer = (uintptr_t)saved[REG_RSP],
                              .frame_pointer = (uintptr_t)saved[REG_RBP]};
#elif defined(__aarch64__)
    const mcontext_t *saved = &context->uc_mcontext;
    return (struct registers){
        .address = saved->pc + 1, .stack_pointer = saved->sp, .frame_pointer = saved->regs[29]};
#else
    return (struct registers){0};
#endif
}

/* The kernel copies as much as is mapped, so a fibre's stack needs no known end. */
static size_t copy(int32_t tid, void *to, uintptr_t from, size_t size)
{
    long bytes = syscall(SYS_process_vm_readv, tid, &(struct iovec){to, size}, 1,
                         &(struct iovec){(void *)from, size}, 1, 0);
    return bytes > 0 ? (size_t)bytes : 0;
}

/* After a stop, the kernel sends a thread back to its own code to resume a timed wait, and a tick may find it
 * there. Returning from a handler would make the kernel forget that wait, so it is finished here. */
static void finish_resumed_wait(int32_t tid, ucontext_t *context)
{
#if defined(__x86_64__)
    static const uint8_t SYSTEM_CALL[] = {0x0f, 0x05};
    greg_t *saved = context->uc_mcontext.gregs, *at = &saved[REG_RIP], *result = &saved[REG_RAX],
           number = *result;
#elif defined(__aarch64__)
    static const uint8_t SYSTEM_CALL[] = {0x01, 0x00, 0x00, 0xd4};
    mcontext_t *saved = &context->uc_mcontext;
    unsigned long long *at = &saved->pc, *result = &saved->regs[0], number = saved->regs[8];
#endif
#if defined(__x86_64__) || defined(__aarch64__)
    uint8_t code[sizeof SYSTEM_CALL];
    if (number != SYS_restart_syscall || copy(tid, code, (uintptr_t)*at, sizeof code) != sizeof code ||
        memcmp(code, SYSTEM_CALL, sizeof code) != 0)
        return;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &context->uc_sigmask, NULL, sizeof(uint64_t));
    long returned = syscall(SYS_restart_syscall);
    *result = returned < 0 ? -errno : returned;
    *at += sizeof code;
#endif
}

static void fill(struct snapshot *snapshot, int32_t tid, const ucontext_t *context)
{
    struct snapshot_contents *now = &snapshot->arriving;
    now->registers = registers_of(context);
    now->call = watched_threads[snapshot->number].call;
    now->calls = watched_threads[snapshot->number].calls;
    now->stack_start = now->registers.stack_pointer - RED_ZONE_BYTES;
    now->stack_bytes = copy(tid, now->stack, now->stack_start, sizeof now->stack);
    if (!snapshot->word_address || !copy(tid, &now->word, snapshot->word_address, sizeof now->word))
        now->word = 0;
    /* Another profiler's signal comes at the same tick, and would have its handler blamed for the time. */
    bool is_in_handler =
        now->registers.stack_pointer - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size;
    snapshot->stage = tid == snapshot->tid && now->stack_bytes && !is_in_handler ? STAGE_FILLED : STAGE_IDLE;
}

static void on_signal(int signal, siginfo_t *information, void *context)
{
    if (information->si_code != SI_TIMER) {
        glibc_action.handler(signal, information, context);
        return;
    }
    int saved_errno = errno;
    int32_t tid = (int32_t)syscall(SYS_gettid);
    unsigned number = (unsigned)information->si_value.sival_int;
    struct snapshot *snapshot = number < WATCHED_MAX_THREADS ? snapshots[number] : NULL;
    if (snapshot && atomic_compare_exchange_strong(&snapshot->stage, &(int){STAGE_REQUESTED}, STAGE_FILLING))
        fill(snapshot, tid, context);
    finish_resumed_wait(tid, context);
    errno = saved_errno;
}

static bool kernel_is_safe(void)
{
    static int version = -1;
    if (version < 0) {
        struct utsname system = {0};
        char *at = system.release;
        uname(&system);
        long major = strtol(at, &at, 10);
        version = task_time_is_in_ticks() ? (int)(1000 * major + strtol(at + (*at == '.'), NULL, 10)) : 0;
    }
    return version >= FIRST_SAFE_KERNEL;
}

/* Returns the action as it was. */
static struct signal_action swap_action(const struct signal_action *action)
{
    struct signal_action before = {0};
    syscall(SYS_rt_sigaction, SETXID_SIGNAL, action, &before, sizeof before.mask);
    return before;
}

/* glibc sets its handler once, before it starts a first thread such as ours. */
static bool has_handler(void)
{
    struct signal_action action = swap_action(NULL);
    if (action.handler == on_signal)
        return true;
    if (!(action.flags & SA_SIGINFO) || (uintptr_t)action.handler <= (uintptr_t)SIG_IGN ||
        (glibc_action.handler && action.handler != glibc_action.handler))
        return false;
    glibc_action = action;
    action.handler = on_signal;
    action.flags |= SA_ONSTACK;
    action.mask = UINT64_MAX; /* no handler of the program's may jump out of ours */
    return swap_action(&action).handler != NULL;
}

static void delete_timer(struct snapshot *snapshot)
{
    if (snapshot->has_timer)
        syscall(SYS_timer_delete, snapshot->timer);
    snapshot->has_timer = false;
}

/* By system calls, since an older glibc has these in librt. */
bool snapshot_request(struct snapshot *snapshot, int32_t tid, uintptr_t word_address)
{
    if (snapshot->stage != STAGE_IDLE)
        return true;
    if (!watched_threads[snapshot->number].takes_signals || !kernel_is_safe() || !has_handler())
        return false;
    delete_timer(snapshot);
    snapshot->tid = tid;
    snapshot->word_address = word_address;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SETXID_SIGNAL,
                             .sigev_value.sival_int = snapshot->number,
                             ._sigev_un._tid = tid};
    snapshot->has_timer = syscall(SYS_timer_create, task_user_clock(tid), &event, &snapshot->timer) == 0;
    if (!snapshot->has_timer)
        return false;
    snapshot->stage = STAGE_REQUESTED;
    /* A tick that comes while the timer is being set would leave it due, to fire at a tick of any kind. */
    int64_t user_ns = task_user_ns(tid);
    if (!watched_threads[snapshot->number].takes_signals ||
        syscall(SYS_timer_settime, snapshot->timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) !=
            0 ||
        task_user_ns(tid) != user_ns)
        snapshot_cancel(snapshot);
    return snapshot->has_timer;
}

bool snapshot_collect(struct snapshot *snapshot)
{
    if (snapshot->stage != STAGE_FILLED)
        return false;
    snapshot->kept = snapshot->arriving;
    snapshot->stage = STAGE_IDLE;
    return true;
}

void snapshot_cancel(struct snapshot *snapshot)
{
    delete_timer(snapshot);
    if (!atomic_compare_exchange_strong(&snapshot->stage, &(int){STAGE_REQUESTED}, STAGE_IDLE))
        atomic_compare_exchange_strong(&snapshot->stage, &(int){STAGE_FILLED}, STAGE_IDLE);
}

/* Only the sampler may touch a timer, so one that is set is spun out while there is still room. */
void snapshots_spare_caller(void)
{
    int32_t tid = (int32_t)syscall(SYS_gettid);
    for (int i = 0; i < watched_count; i++) {
        if (watched_threads[i].tid != tid)
            continue;
        watched_threads[i].takes_signals = watched_threads[i].is_prepared = false;
        for (int64_t until_ns = monotonic_ns() + SPARING_LIMIT_NS;
             snapshots[i] && snapshots[i]->stage == STAGE_REQUESTED && monotonic_ns() < until_ns;)
            continue;
    }
}

/* A child inherits no timers, and their numbers will go to its own. */
void snapshots_forget_after_fork(void)
{
    for (int i = 0; i < WATCHED_MAX_THREADS; i++)
        snapshots[i] = NULL;
    snapshots_end();
}

void snapshots_end(void)
{
    if (swap_action(NULL).handler == on_signal)
        swap_action(&glibc_action);
}
