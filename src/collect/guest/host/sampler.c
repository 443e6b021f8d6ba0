#include "collect/guest/host/sampler.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/thread.h"
#include "collect/guest/host/observe.h"
#include "collect/guest/host/pace.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)
#define RESEND_NS (5 * SECOND_NS) /* a recorder that takes over has not seen the earlier stacks */

enum {
    LONGEST_RUN_NS = 100000000, /* so that a crash loses little; the recorder joins them again */
    MOST_RUNS_KEPT = 64,
    LONG_CALL_NS = 20000000,
    CLOSED_WAIT_NS = 10000000,
    CALL_CHECK_NS = 4000000,
    LATE_NS = 10000000,
    FORK_WAIT_NS = 100000000
};

/* The watched threads have the places before these. */
enum {
    PLACE_OF_MAIN = WATCHED_MAX_THREADS,
    PLACE_OF_HOLDER,
    PLACES
};

struct subject {
    struct observed thread;
    /* The last is being extended. There are more only while they await a snapshot, which will amend them. */
    struct host_run runs[MOST_RUNS_KEPT];
    int run_count;
    bool awaits_snapshot;
    int64_t calls;
    int64_t call, call_since_ns;
    bool call_is_reported;
};

struct sampler {
    struct host_sink sink;
    struct observer observer;
    struct pace pace;
    int64_t edge_ns;      /* where the samples of this round begin */
    int64_t late_edge_ns; /* the same, had the round not been late */
    int64_t rows, resent_ns, due_ns;
    bool resends, is_busy;
    struct subject subjects[PLACES];
};

static struct sampler *running;
static pthread_t sampler_thread;
static atomic_int stopping;
static atomic_bool in_round;
static atomic_int forks;

static void end_run(struct subject *subject, int64_t end_ns)
{
    if (subject->run_count)
        subject->runs[subject->run_count - 1].end_ns = end_ns;
}

static void send_runs(struct sampler *sampler, struct subject *subject)
{
    for (struct host_run *run = subject->runs; run < subject->runs + subject->run_count; run++)
        if (run->end_ns > run->start_ns)
            sampler->sink.run(sampler->sink.context, subject->thread.tid, subject->thread.name, run);
    subject->run_count = 0;
}

static void dismiss(struct sampler *sampler, struct subject *subject)
{
    if (!subject->thread.tid)
        return;
    end_run(subject, sampler->edge_ns);
    send_runs(sampler, subject);
    observed_forget(&subject->thread);
    *subject = (struct subject){0};
}

static bool send_stack(void *context, uint64_t key, const void *record, size_t size)
{
    struct sampler *sampler = context;
    sampler->rows += sampler->resends ? 0 : PACE_STACK_ROWS;
    return sampler->sink.stack(sampler->sink.context, key, record, size);
}

static void amend_runs(struct subject *subject, const struct observation *seen, int64_t stack)
{
    for (struct host_run *run = subject->runs; run < subject->runs + subject->run_count; run++) {
        if (seen->awaited_was_io && run->state == HOST_RUNNING)
            run->state = HOST_IO;
        if (seen->awaited_had_this_stack) {
            run->stack = stack;
            run->cut = seen->cut;
        }
    }
}

static void extend_run(struct sampler *sampler, struct subject *subject, const struct observation *seen)
{
    struct host_run *run = &subject->runs[MAX(subject->run_count - 1, 0)];
    int64_t stack = seen->is_unchanged ? run->stack
                                       : (int64_t)walker_send(&sampler->observer.walker, send_stack, sampler);
    amend_runs(subject, seen, stack);
    bool differs = !subject->run_count || run->state != seen->state || run->stack != stack ||
                   run->gil_tid != seen->gil_tid || run->cut != seen->cut;
    bool goes_on_awaiting =
        seen->awaits_snapshot && subject->awaits_snapshot && subject->calls == subject->thread.calls;
    bool awaiting_changes = !goes_on_awaiting && (seen->awaits_snapshot || subject->awaits_snapshot);
    subject->awaits_snapshot = seen->awaits_snapshot;
    subject->calls = subject->thread.calls;
    if (differs || awaiting_changes || sampler->edge_ns - run->start_ns > LONGEST_RUN_NS) {
        /* What kept the sampler from a core has kept this thread from one since then. */
        int64_t edge_ns = seen->state == HOST_RUNNABLE ? sampler->late_edge_ns : sampler->edge_ns;
        end_run(subject, edge_ns);
        if (!goes_on_awaiting || subject->run_count == MOST_RUNS_KEPT)
            send_runs(sampler, subject);
        run = &subject->runs[subject->run_count++];
        *run = (struct host_run){.start_ns = edge_ns,
                                 .state = seen->state,
                                 .stack = stack,
                                 .gil_tid = seen->gil_tid,
                                 .cut = seen->cut};
    }
    sampler->rows += differs;
    sampler->is_busy |= seen->state == HOST_RUNNING || seen->state == HOST_RUNNABLE || seen->state == HOST_GC;
    run->count += !seen->is_held;
    run->torn += seen->torn;
}

static bool has_long_call(const struct sampler *sampler, const struct subject *subject)
{
    return subject->call && !subject->call_is_reported &&
           sampler->observer.now_ns - subject->call_since_ns >= LONG_CALL_NS;
}

static void follow_call(struct sampler *sampler, struct subject *subject, const struct observation *seen)
{
    struct entry_list *record = &sampler->observer.walker.record;
    if (seen->call != subject->call) {
        subject->call = seen->call;
        subject->call_since_ns = sampler->observer.now_ns;
        subject->call_is_reported = false;
    } else if (has_long_call(sampler, subject) && record->size &&
               subject->thread.watched->call == seen->call) {
        if (seen->cut)
            walker_mark_cut(&sampler->observer.walker);
        sampler->sink.long_call(sampler->sink.context, subject->thread.tid, seen->call, record->bytes,
                                record->size);
        subject->call_is_reported = true;
    }
}

/* Returns whether the thread waits for the GIL. A `tid` of 0 empties the place. */
static bool sample(struct sampler *sampler, int place, int32_t tid)
{
    struct subject *subject = &sampler->subjects[place];
    if (subject->thread.tid != tid)
        dismiss(sampler, subject);
    if (!tid)
        return false;
    subject->thread.number = place;
    subject->thread.tid = tid;
    subject->thread.watched = place < WATCHED_MAX_THREADS ? &watched_threads[place] : NULL;
    struct observation seen;
    if (!observe(&sampler->observer, &subject->thread, sampler->resends || has_long_call(sampler, subject),
                 &seen)) {
        dismiss(sampler, subject);
        return false;
    }
    extend_run(sampler, subject, &seen);
    follow_call(sampler, subject, &seen);
    return seen.state == HOST_GIL;
}

static void sample_all(struct sampler *sampler, int32_t main_tid)
{
    const struct observer *observer = &sampler->observer;
    bool main_is_watched = false, holder_is_sampled = observer->holder_tid == main_tid, gil_is_wanted = false;
    for (int place = 0; place < watched_count; place++) {
        int32_t tid = watched_threads[place].tid;
        /* A thread's runs must reach the sink in order, also when it changes places. */
        for (int other = PLACE_OF_MAIN; tid && other < PLACES; other++)
            if (sampler->subjects[other].thread.tid == tid)
                dismiss(sampler, &sampler->subjects[other]);
        gil_is_wanted |= sample(sampler, place, tid);
        main_is_watched |= tid == main_tid;
        holder_is_sampled |= tid == observer->holder_tid;
    }
    gil_is_wanted |= sample(sampler, PLACE_OF_MAIN, main_is_watched ? 0 : main_tid);
    sample(sampler, PLACE_OF_HOLDER, gil_is_wanted && !holder_is_sampled ? observer->holder_tid : 0);
}

static void dismiss_all(struct sampler *sampler)
{
    for (int place = 0; place < PLACES; place++)
        if (place < watched_count || place >= PLACE_OF_MAIN)
            dismiss(sampler, &sampler->subjects[place]);
}

static int64_t calls_so_far(void)
{
    int64_t calls = 0;
    for (int place = 0; place < watched_count; place++)
        calls += watched_threads[place].calls;
    return calls;
}

/* Returns how long to wait. */
static int64_t take_round(struct sampler *sampler, int64_t now_ns, bool is_late)
{
    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    sampler->resends = now_ns - sampler->resent_ns > RESEND_NS;
    if (sampler->resends) {
        walker_forget_sent(&sampler->observer.walker);
        sampler->resent_ns = now_ns;
    }
    sampler->rows = sampler->is_busy = 0;
    observer_begin(&sampler->observer, now_ns, now_ns - sampler->due_ns, is_late);
    sample_all(sampler, getpid());
    return pace_next_wait_ns(&sampler->pace, &(struct pace_round){now_ns, calls_so_far(), sampler->rows,
                                                                  clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns,
                                                                  sampler->is_busy});
}

static void sleep_for(struct sampler *sampler, int64_t wait_ns)
{
    sampler->due_ns = sampler->sink.now_ns() + wait_ns;
    syscall(SYS_futex, &stopping, FUTEX_WAIT_PRIVATE, 0,
            &(struct timespec){wait_ns / SECOND_NS, wait_ns % SECOND_NS});
}

/* Waits on while the process stays idle: what follows a call may be a stall. Returns the time from which the
 * next samples share out the wait, which is its start unless a call has ended it. */
static int64_t linger(struct sampler *sampler, int64_t from_ns)
{
    int64_t quiet_ns = from_ns, until_ns = sampler->sink.now_ns() + sampler->pace.idle_wait_ns;
    for (int64_t now_ns; !stopping && (now_ns = sampler->sink.now_ns()) < until_ns; quiet_ns = now_ns) {
        if (calls_so_far() != sampler->pace.calls)
            return quiet_ns;
        sleep_for(sampler, CALL_CHECK_NS);
    }
    return from_ns;
}

static void *sample_until_stopped(void *context)
{
    struct sampler *sampler = context;
    pthread_setname_np(pthread_self(), "cutline-sampler");
    task_part_descriptors();
    task_shorten_slice();
    cpu_set_t cores;
    int64_t last_ns = sampler->resent_ns = sampler->due_ns = sampler->sink.now_ns(), wait_ns = 0;
    pace_begin(&sampler->pace, last_ns, calls_so_far(),
               sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE);
    while (!stopping) {
        int64_t now_ns = sampler->sink.now_ns();
        bool is_late = now_ns - last_ns > wait_ns + LATE_NS;
        sampler->edge_ns = last_ns + (now_ns - last_ns) / 2;
        sampler->late_edge_ns = is_late ? last_ns + wait_ns / 2 : sampler->edge_ns;
        in_round = true;
        if (!sampler->sink.is_open()) {
            dismiss_all(sampler);
            wait_ns = CLOSED_WAIT_NS;
        } else if (forks) {
            dismiss_all(sampler); /* or the line before would be blamed for a long fork */
        } else {
            wait_ns = take_round(sampler, now_ns, is_late);
        }
        in_round = false;
        sleep_for(sampler, wait_ns);
        last_ns = linger(sampler, now_ns);
        if (last_ns == now_ns)
            wait_ns += sampler->pace.idle_wait_ns;
        sampler->pace.idle_wait_ns = 0;
    }
    sampler->edge_ns = sampler->sink.now_ns();
    dismiss_all(sampler);
    snapshots_end();
    return NULL;
}

/* Before glibc 2.35 a round takes the loader's lock, which a child must not inherit held. The wait has a
 * limit, since that lock's holder may be waiting for the thread that forks. */
static void before_fork(void)
{
    forks++;
    for (int64_t until_ns = monotonic_ns() + FORK_WAIT_NS; in_round && monotonic_ns() < until_ns;)
        sched_yield();
}

static void after_fork(void)
{
    forks--;
}

static void in_child(void)
{
    running = NULL;
    in_round = false;
    forks = 0;
    snapshots_forget_after_fork();
}

static void prepare(void)
{
    walker_start();
    pthread_atfork(before_fork, after_fork, in_child);
}

bool host_sampler_start(const struct host_sink *sink)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    if (running)
        return true;
    struct sampler *sampler =
        mmap(NULL, sizeof *sampler, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sampler == MAP_FAILED)
        return false;
    sampler->sink = *sink;
    stopping = false;
    if (thread_start_unsignalled(&sampler_thread, sample_until_stopped, sampler))
        running = sampler;
    else
        munmap(sampler, sizeof *sampler);
    watched_are_sampled = running != NULL;
    return running != NULL;
}

void host_sampler_stop(void)
{
    if (!running)
        return;
    stopping = true;
    watched_are_sampled = false;
    syscall(SYS_futex, &stopping, FUTEX_WAKE_PRIVATE, 1);
    pthread_join(sampler_thread, NULL);
    munmap(running, sizeof *running);
    running = NULL;
}
