#include "collect/guest/host/observe.h"

#include "base/hash.h"

#include <sched.h>

enum {
    ATTEMPTS = 3,
    REFRESH_NS = 100000000, /* of a thread's name, and of the search for its Python state */
    LONG_QUIET_NS = 1000000000,
    QUIET_ROUNDS = 8,
    WAKING_NS = 250000,    /* a timer's slack, and the way onto a free core */
    OVERDUE_NS = 25000000, /* over two of the slowest ticks, so the thread is in a long system call */
    SLOWEST_COPY_NS = 32,  /* for a byte; time in the kernel beyond that went on something else */
    PIPE_NS = 100000000    /* a pipe is so small that whoever copies much through it waits more often */
};

static int32_t tid_of(struct observer *observer, uintptr_t python_thread)
{
    struct walker *walker = &observer->walker;
    return task_of_pthread(&walker->memory, python_thread_owner(&walker->python, &walker->memory,
                                                                &observer->activity, python_thread));
}

void observer_begin(struct observer *observer, int64_t now_ns, int64_t delay_ns, bool is_late)
{
    observer->delay_ns = delay_ns;
    observer->now_ns = now_ns;
    observer->is_late = is_late;
    observer->round++;
    memory_begin_other(&observer->walker.memory, 0, NULL, 0);
    walker_begin(&observer->walker);
    observer->activity = python_read_activity(&observer->walker.python, &observer->walker.memory);
    observer->holder_tid = tid_of(observer, observer->activity.holder);
}

static uintptr_t python_thread_of(struct observer *observer, struct observed *thread)
{
    const struct python_activity *activity = &observer->activity;
    if (!activity->interpreter)
        return 0;
    if (thread->tid == observer->holder_tid)
        return thread->python_thread = activity->holder;
    if (tid_of(observer, thread->python_thread) == thread->tid)
        return thread->python_thread;
    /* A new one goes to the head of the list. */
    if (!thread->python_thread && thread->searched_from == activity->newest_thread &&
        observer->now_ns - thread->searched_ns < REFRESH_NS)
        return 0;
    thread->searched_from = activity->newest_thread;
    thread->searched_ns = observer->now_ns;
    thread->python_thread = 0;
    /* The oldest: in 3.10 a new one bears its starter's id until it runs. */
    uintptr_t candidate = activity->newest_thread;
    for (int steps = 0; candidate;
         candidate = python_next_thread(&observer->walker.memory, candidate, &steps))
        if (tid_of(observer, candidate) == thread->tid)
            thread->python_thread = candidate;
    return thread->python_thread;
}

/* Where a thread is in Python: a word in its innermost frame changes as soon as it moves on. */
struct position {
    uintptr_t address;
    uint32_t word;
};

static void add_python_frames(struct observer *observer, uintptr_t python_thread, struct observation *seen,
                              struct position *position)
{
    struct python *python = &observer->walker.python;
    struct python_chain *chain = &python->chain;
    if (!python_thread)
        return;
    if (python_add_running(python, &observer->walker.memory, python_thread, &observer->earlier_chain,
                           &observer->python_frames) &&
        !position->address)
        *position = (struct position){chain->frames[0].address + python->layout->frame_instruction,
                                      (uint32_t)chain->frames[0].instruction};
    seen->torn |= chain->damaged;
    seen->cut |= chain->cut;
}

static struct position read_python(struct observer *observer, struct observed *thread,
                                   struct observation *seen)
{
    struct position position = {0};
    observer->python_frames.size = 0;
    add_python_frames(observer, python_thread_of(observer, thread), seen, &position);
    bool awaits_work = seen->state == HOST_LOCK || seen->state == HOST_UNSTATED;
    if (python_is_backward_thread(thread->name) && !(awaits_work && !position.address))
        add_python_frames(
            observer,
            python_backward_caller(&observer->walker.python, &observer->walker.memory, thread->python_thread),
            seen, &position);
    return position;
}

static void add_native_frames(struct observer *observer, struct registers registers, struct observation *seen)
{
    struct walk walk = {.registers = registers, .omits = seen->call ? WALK_OMITS_DRIVER : WALK_OMITS_NOTHING};
    bool has_python = observer->python_frames.size > 0;
    if (walker_add_native(&observer->walker, &walk, has_python) == WALK_CUT && !has_python)
        seen->cut = observer->walker.record.size > 0;
    /* Not every call is recorded: cuInit is not, nor what NVIDIA's libraries ask of the driver in private. */
    if (walk.came_from_driver && (seen->state == HOST_SLEEPING || seen->state == HOST_LOCK))
        seen->state = HOST_CUDA;
}

/* Copying from the page cache keeps a thread running, and is I/O all the same. */
static bool has_copied(const struct observer *observer, const struct observed *thread, int64_t kernel_ns)
{
    return kernel_ns > 0 && observer->now_ns - thread->piped_ns > PIPE_NS &&
           task_transferred_bytes(thread->tid) - thread->question.bytes > kernel_ns / SLOWEST_COPY_NS;
}

/* Ticks are rarer than samples, so the last answer serves until the thread is known to have moved on. */
static void collect_answer(const struct observer *observer, struct observed *thread, int64_t cpu_ns)
{
    struct snapshot *snapshot = thread->snapshot;
    bool is_open = thread->question.is_open, has_stack = snapshot && snapshot_collect(snapshot);
    int64_t kernel_ns = is_open ? task_kernel_ns(thread->tid) - thread->question.kernel_ns : 0;
    bool is_io = has_copied(observer, thread, kernel_ns);
    if (is_io || has_stack ||
        (is_open && !thread->question.gets_snapshot &&
         task_user_ns(thread->tid) != thread->question.user_ns)) {
        thread->kept_is_io = is_io;
        thread->kept_has_stack = has_stack && !is_io;
        bool has_moved =
            thread->kept_has_stack && (snapshot->tid != thread->tid || snapshot->kept.word != thread->word);
        thread->kept = has_moved ? KEPT_STALE : KEPT_NEW;
        thread->kept_cpu_ns = cpu_ns;
        thread->kept_call = thread->kept_has_stack ? snapshot->kept.call : thread->last.call;
        thread->kept_calls = thread->kept_has_stack ? snapshot->kept.calls : thread->calls;
        thread->question.is_open = false;
    } else if (thread->kept != KEPT_STALE) {
        bool reads_on = thread->kept_is_io && thread->word; /* at the same Python instruction */
        thread->kept = reads_on || cpu_ns - thread->kept_cpu_ns < OVERDUE_NS ? KEPT_HELD : KEPT_STALE;
    }
}

static void ask(struct observed *thread, struct position position)
{
    if (!thread->snapshot && thread->watched)
        thread->snapshot = snapshot_at(thread->number);
    thread->question.gets_snapshot =
        thread->snapshot && snapshot_request(thread->snapshot, thread->tid, position.address);
    if (thread->question.is_open)
        return;
    thread->question.is_open = true;
    thread->question.cpu_ns = task_cpu_ns(thread->tid);
    thread->question.user_ns = task_user_ns(thread->tid);
    thread->question.kernel_ns = task_kernel_ns(thread->tid);
    thread->question.bytes = task_transferred_bytes(thread->tid);
}

static void add_running_frames(struct observer *observer, struct observed *thread, struct position position,
                               int64_t calls, struct observation *seen)
{
    bool serves = thread->kept != KEPT_STALE && !thread->kept_call == !seen->call &&
                  (thread->kept == KEPT_NEW || thread->kept_calls == calls);
    if (serves && thread->kept_is_io && seen->state == HOST_RUNNING)
        seen->state = HOST_IO;
    if (serves && thread->kept_has_stack) {
        const struct snapshot_contents *kept = &thread->snapshot->kept;
        seen->is_held = thread->kept == KEPT_HELD;
        memory_begin_other(&observer->walker.memory, kept->stack_start, kept->stack, kept->stack_bytes);
        add_native_frames(observer, kept->registers, seen);
    }
    ask(thread, position);
    seen->awaits_snapshot = !serves;
}

static void append_python(struct observer *observer, struct observation *seen)
{
    struct entry_list *record = &observer->walker.record;
    const struct python *python = &observer->walker.python;
    const char *at = observer->python_frames.bytes, *end = at + observer->python_frames.size;
    for (struct list_entry entry; !seen->torn && entry_list_next(&at, end, &entry);)
        if (!entry_list_add(record, entry)) {
            seen->cut = true;
            break;
        }
    if (python->found && !python->layout)
        python_add_frames(&observer->walker.python, &observer->walker.memory, record); /* only its version */
    if (seen->torn)
        record->size = seen->cut = 0;
}

/* With the odds of the share of its time awake that it has lately spent waiting for a core. */
static bool happens_to_queue(const struct observer *observer, struct observed *thread, int64_t cpu_ns)
{
    int64_t queued_ns = task_queued_ns(thread->tid) - thread->queued_ns;
    int64_t awake_ns = queued_ns + cpu_ns - thread->queued_cpu_ns;
    thread->queued_ns += queued_ns;
    thread->queued_cpu_ns = cpu_ns;
    return queued_ns > awake_ns / 1024 * (int64_t)(hash_word((uint64_t)observer->round) % 1024);
}

/* A thread that is ready but off the sampler's own core may only have made way for it. */
static bool lacks_core(const struct observer *observer, struct observed *thread, int64_t cpu_ns)
{
    int64_t ran_ns = cpu_ns - thread->cpu_ns, passed_ns = observer->now_ns - thread->seen_ns;
    bool was_ready = thread->task.state == HOST_RUNNING;
    if (!thread->seen_ns)
        return false;
    if (observer->is_late && was_ready)
        return ran_ns < passed_ns / 2;
    if (task_cpu_ns(thread->tid) != cpu_ns)
        return false;
    return (was_ready && !ran_ns) || task_core(thread->tid) != sched_getcpu() ||
           happens_to_queue(observer, thread, cpu_ns);
}

static void note_gil(const struct observer *observer, const struct observed *thread, struct observation *seen)
{
    bool holds = observer->holder_tid == thread->tid;
    seen->gil_tid = holds != (seen->state == HOST_GIL) ? observer->holder_tid : 0;
    if (holds && observer->activity.collecting && seen->state == HOST_RUNNING)
        seen->state = HOST_GC;
}

/* Python frames say enough of code that keeps moving, so only a thread that stays at one instruction outside
 * CUDA, or has no such frames, is asked for a snapshot. */
static bool wants_snapshot(struct observer *observer, struct observed *thread, struct position position,
                           int64_t calls, const struct observation *seen)
{
    const struct entry_list *frames = &observer->python_frames;
    uint64_t place = XXH3_64bits(frames->bytes, frames->size) + position.word;
    bool stays = place == thread->place && !seen->torn &&
                 (frames->size ? calls == thread->calls && !seen->call : thread->task.state == HOST_RUNNING);
    thread->place = place;
    thread->word = position.word;
    thread->kept = stays ? thread->kept : KEPT_STALE;
    return stays || (!frames->size && !seen->torn);
}

/* Returns whether the state and the stack belong together: a blocked thread may wake while it is read. */
static bool attempt(struct observer *observer, struct observed *thread, const struct task *task,
                    int64_t cpu_ns, struct observation *seen)
{
    int64_t calls = thread->watched ? thread->watched->calls : 0;
    *seen = (struct observation){.state = task->state, .call = thread->watched ? thread->watched->call : 0};
    bool is_ready = task->state == HOST_RUNNING && task->is_exact;
    if (seen->call)
        seen->state = HOST_CUDA;
    else if (task->futex && task->futex - observer->activity.gil < PYTHON_GIL_BYTES)
        seen->state = HOST_GIL;
    else if (is_ready && lacks_core(observer, thread, cpu_ns))
        seen->state = HOST_RUNNABLE;
    observer->walker.record.size = 0;
    struct position position = read_python(observer, thread, seen);
    if (wants_snapshot(observer, thread, position, calls, seen) && is_ready)
        add_running_frames(observer, thread, position, calls, seen);
    else
        observed_forget(thread);
    if (task->registers.address)
        add_native_frames(observer, task->registers, seen);
    if (task->transfers)
        thread->transfers = task_transfers(thread->tid);
    if (task->awaits_pipe)
        thread->piped_ns = observer->now_ns;
    thread->calls = calls;
    return !task->registers.address || task_cpu_ns(thread->tid) == cpu_ns;
}

/* A long read from a disk waits and copies by turns. */
static bool is_in_same_transfer(const struct observed *thread)
{
    return thread->task.transfers && thread->transfers && !thread->last.torn &&
           task_transfers(thread->tid) == thread->transfers;
}

/* Waking costs a thread no processor time until it gets a core, so the kernel is still asked now and then. */
static bool is_still_blocked(struct observer *observer, const struct observed *thread, int64_t cpu_ns)
{
    if (!thread->task.registers.address || cpu_ns != thread->cpu_ns || thread->last.torn)
        return false;
    struct task task;
    return (observer->now_ns - thread->moved_ns > LONG_QUIET_NS &&
            (observer->round + thread->number) % QUIET_ROUNDS) ||
           (task_read(thread->tid, &observer->walker.memory, &task) && task.state != HOST_RUNNING);
}

/* From Linux 6.6 to 6.11 no slice is short enough to take a core on waking. The sampler then gets the core as
 * the thread blocks, and would see only waits. */
static bool ran_when_due(const struct observer *observer, const struct observed *thread,
                         const struct task *task, int64_t cpu_ns)
{
    bool was_ready = thread->task.state == HOST_RUNNING;
    int64_t least_ns = (was_ready ? observer->now_ns - thread->seen_ns : observer->delay_ns) - WAKING_NS;
    return task->registers.address && thread->seen_ns && observer->delay_ns > WAKING_NS &&
           cpu_ns - thread->cpu_ns > least_ns && task_core(thread->tid) == sched_getcpu();
}

static bool observe_afresh(struct observer *observer, struct observed *thread, struct observation *seen)
{
    if (!thread->named_ns || observer->now_ns - thread->named_ns > REFRESH_NS) {
        task_read_name(thread->tid, thread->name);
        thread->named_ns = observer->now_ns;
    }
    struct task task;
    int64_t cpu_ns = task_cpu_ns(thread->tid);
    collect_answer(observer, thread, cpu_ns);
    bool settles = thread->last.awaits_snapshot && thread->kept == KEPT_NEW &&
                   thread->kept_calls == thread->calls && thread->kept_call == thread->last.call;
    bool is_prompt = cpu_ns - thread->question.cpu_ns < OVERDUE_NS;
    bool is_whole = false;
    for (int i = 0; i < ATTEMPTS && !is_whole; i++) {
        memory_begin_other(&observer->walker.memory, 0, NULL, 0);
        cpu_ns = task_cpu_ns(thread->tid);
        if (!task_read(thread->tid, &observer->walker.memory, &task))
            return false;
        is_whole = attempt(observer, thread, &task, cpu_ns, seen);
    }
    seen->torn |= !is_whole;
    if (ran_when_due(observer, thread, &task, cpu_ns))
        *seen = (struct observation){.state = HOST_RUNNING, .call = seen->call, .torn = true};
    seen->awaited_was_io = settles && thread->kept_is_io;
    seen->awaited_had_this_stack = settles && is_prompt && thread->kept_has_stack &&
                                   thread->calls == thread->kept_calls && thread->kept == KEPT_NEW &&
                                   task.state == HOST_RUNNING && !seen->awaits_snapshot && !seen->torn;
    append_python(observer, seen);
    thread->moved_ns = cpu_ns == thread->cpu_ns ? thread->moved_ns : observer->now_ns;
    thread->cpu_ns = cpu_ns;
    thread->task = task;
    return true;
}

bool observe(struct observer *observer, struct observed *thread, bool afresh, struct observation *out)
{
    if (!afresh &&
        (is_in_same_transfer(thread) || is_still_blocked(observer, thread, task_cpu_ns(thread->tid)))) {
        *out = thread->last;
        out->awaited_was_io = false;
        out->is_unchanged = true;
        thread->piped_ns = thread->task.awaits_pipe ? observer->now_ns : thread->piped_ns;
    } else if (!observe_afresh(observer, thread, out)) {
        return false;
    }
    note_gil(observer, thread, out);
    thread->seen_ns = observer->now_ns;
    thread->last = *out;
    return true;
}

void observed_forget(struct observed *thread)
{
    thread->question.is_open = false;
    if (thread->snapshot)
        snapshot_cancel(thread->snapshot);
}
