/* host_native FUNCTION...: calls these in turn. Python calls them too. Each returns how many things went
 * wrong.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/uio.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    MS = 1000000
};

void pretend_init(void);
int pretend_wait(int duration_us);

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* Seldom reads its clock, which on a shared core ends its turn before the tick that a snapshot needs. */
static __attribute__((noinline)) int spin(long ns)
{
    for (long until_ns = cpu_ns() + ns; cpu_ns() < until_ns;)
        for (volatile int i = 0; i < ns / 8; i++)
            continue;
    return 0;
}

int computes(void)
{
    return spin(80L * MS); /* computes */
}

int sleeps(void)
{
    return usleep(80000) != 0; /* sleeps */
}

static void *sleep_a_while(void *unused)
{
    sleeps();
    return unused;
}

int joins(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_a_while, NULL);
    return pthread_join(thread, NULL) != 0; /* joins */
}

/* From the page cache, so it never blocks. */
int reads(void)
{
    static char buffer[8 << 20];
    int file = open("data", O_RDWR | O_CREAT, 0600), wrong = write(file, buffer, sizeof buffer) < 0;
    for (int i = 0; i < 100; i++)
        wrong += pread(file, buffer, sizeof buffer, 0) != sizeof buffer;
    return wrong + close(file);
}

/* In one call, which lasts many samples and ends before a snapshot can come. */
int reads_at_once(void)
{
    static char buffer[1 << 20];
    struct iovec parts[100];
    for (int i = 0; i < 100; i++)
        parts[i] = (struct iovec){buffer, sizeof buffer};
    int file = open("holes", O_RDWR | O_CREAT, 0600), wrong = ftruncate(file, 100 * sizeof buffer);
    wrong += readv(file, parts, 100) <= 0;
    return wrong + close(file) + unlink("holes");
}

/* As much work for the kernel as a file, but its bytes come from another thread. */
static void *fill_pipe(void *end)
{
    static char buffer[32 << 20];
    for (int i = 0; i < 8 && write(*(int *)end, buffer, sizeof buffer) > 0; i++)
        continue;
    close(*(int *)end);
    return NULL;
}

int drains_a_pipe(void)
{
    static char buffer[1 << 20];
    int ends[2], wrong = pipe(ends);
    pthread_t thread;
    pthread_create(&thread, NULL, fill_pipe, &ends[1]);
    while (read(ends[0], buffer, sizeof buffer) > 0)
        continue;
    return wrong + pthread_join(thread, NULL) + close(ends[0]);
}

/* The library is this one, under the driver's name. */
int waits_in_the_driver(void)
{
    int (*in_driver)(void) = dlsym(dlopen("./libcuda.so.0", RTLD_NOW | RTLD_DEEPBIND), "sleeps");
    return in_driver() != 0; /* driver */
}

static void *rival(void *unused)
{
    spin(50L * MS);
    return unused;
}

int shares_a_core(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    int wrong = sched_setaffinity(0, sizeof one, &one);
    pthread_t rivals[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&rivals[i], NULL, rival, NULL);
    wrong += spin(50L * MS); /* shares */
    for (int i = 0; i < 3; i++)
        pthread_join(rivals[i], NULL);
    return wrong;
}

static __attribute__((noinline)) int nest(int depth)
{
    volatile int kept = depth ? nest(depth - 1) : pretend_wait(0) + sleeps();
    return kept;
}

int nests(void)
{
    return nest(200);
}

static void *work_backward(void *unused)
{
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    pretend_wait(0);
    return sleep_a_while(unused);
}

int runs_backward(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_backward, NULL);
    return pthread_join(thread, NULL);
}

/* While it sleeps, a Python object has no type. */
int sleeps_with_damage(void **object)
{
    void *type = object[1];
    object[1] = NULL;
    int wrong = sleeps();
    object[1] = type;
    return wrong;
}

static void *kill_soon(void *unused)
{
    usleep(300000);
    raise(SIGKILL);
    return unused;
}

int hangs(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, kill_soon, NULL);
    return pretend_wait(100000000) != 0; /* hangs */
}

/* Calls that a handler ends with EINTR even under SA_RESTART, with work between them to bring snapshots on.
 * The last few open the signal mask as they wait, and would get a signal that had been held back. */
int waits_and_works(int rounds)
{
    const struct timespec brief = {0, 20000};
    sigset_t all, none, before;
    sigfillset(&all);
    sigemptyset(&none);
    int wrong = 0, poller = epoll_create1(EPOLL_CLOEXEC);
    for (int i = 0; i < rounds; i++) {
        spin(MS / 2);
        wrong += nanosleep(&brief, NULL) != 0;
        wrong += select(0, NULL, NULL, NULL, &(struct timeval){0, 20}) != 0;
        wrong +=
            i % 8 == 0 && (poll(NULL, 0, 1) != 0 || epoll_wait(poller, &(struct epoll_event){0}, 1, 1) != 0);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        spin(MS / 2);
        wrong += i % 2 ? ppoll(NULL, 0, &brief, &none) != 0
                       : sigtimedwait(&all, NULL, &brief) >= 0 || errno != EAGAIN;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    return wrong + close(poller);
}

int is_never_interrupted(void)
{
    return waits_and_works(150);
}

static volatile sig_atomic_t caught;

static void count_signal(int signal)
{
    caught++;
}

/* In the midst of being sampled. */
int handles_every_signal(void)
{
    int wrong = spin(30L * MS);
    for (int signal = 1; signal <= SIGRTMAX; signal++) {
        struct sigaction before = {0};
        sigaction(signal, &(struct sigaction){.sa_handler = count_signal}, &before);
        /* The collector saves its records on SIGTERM. */
        wrong += signal != SIGTERM && before.sa_handler != SIG_DFL && before.sa_handler != SIG_IGN;
    }
    return wrong + spin(30L * MS) + caught;
}

/* glibc waits until every thread has handled the signal that snapshots share. */
static void *set_user(void *wrong)
{
    for (int i = 0; i < 20; i++)
        *(int *)wrong += spin(MS) + (setuid(getuid()) != 0);
    return NULL;
}

int sets_its_user(void)
{
    int wrong = spin(20L * MS);
    pthread_t thread;
    pthread_create(&thread, NULL, set_user, &wrong);
    spin(20L * MS);
    pthread_join(thread, NULL);
    return wrong;
}

static char small_stack[32 << 10];

enum {
    SMALL_BYTES = 2048, /* too few for a signal's frame */
    BELOW_BYTES = sizeof small_stack - SMALL_BYTES
};

static void count_on_a_fibre(void)
{
    for (volatile int i = 0; i < 50 * MS; i++)
        continue;
}

int runs_a_fibre(void)
{
    ucontext_t caller, fibre;
    int wrong = getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = small_stack + BELOW_BYTES, .ss_size = SMALL_BYTES};
    fibre.uc_link = &caller;
    makecontext(&fibre, count_on_a_fibre, 0);
    wrong += swapcontext(&caller, &fibre);
    for (int i = 0; i < BELOW_BYTES; i++)
        wrong += small_stack[i] != 0;
    return wrong;
}

static int spin_with_a_small_signal_stack(void)
{
    stack_t own = {.ss_sp = small_stack + BELOW_BYTES, .ss_size = SMALL_BYTES}, present;
    while (sigaltstack(&own, NULL) != 0) /* the least that this kernel accepts */
        own = (stack_t){.ss_sp = (char *)own.ss_sp - 64, .ss_size = own.ss_size + 64};
    int wrong = spin(50L * MS);
    wrong += pretend_wait(0);
    wrong += spin(50L * MS);
    wrong += sigaltstack(NULL, &present);
    for (size_t i = 0; i < sizeof small_stack; i++)
        wrong += small_stack[i] != 0;
    return wrong + (present.ss_sp != own.ss_sp);
}

static void *take_it_first(void *wrong)
{
    *(int *)wrong += spin_with_a_small_signal_stack();
    return NULL;
}

static void *take_it_while_sampled(void *wrong)
{
    *(int *)wrong += pretend_wait(0);
    *(int *)wrong += spin(20L * MS);
    return take_it_first(wrong);
}

int has_a_small_signal_stack(void)
{
    int wrong = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, take_it_first, &wrong);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, take_it_while_sampled, &wrong);
    pthread_join(thread, NULL);
    return wrong;
}

/* A stop wakes a call, which goes on waiting unless a handler runs. This call works long before it waits.
 * The stops go on until the program ends. */
int is_stopped_and_continued(void)
{
    static struct pollfd files[1000];
    int ends[2], wrong = pipe(ends);
    for (int i = 0; i < 1000; i++)
        files[i] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    pid_t parent = getpid(), child = fork();
    while (!child) {
        usleep(300);
        if (getppid() != parent || kill(parent, SIGSTOP) || kill(parent, SIGCONT))
            _exit(0);
    }
    for (long until_ns = cpu_ns() + 150L * MS; cpu_ns() < until_ns;)
        wrong += spin(MS / 10) + (poll(files, 1000, 1) != 0);
    return wrong + close(ends[0]) + close(ends[1]);
}

/* A signal left over from the old program would kill the new one. */
int replaces_itself(void)
{
    spin(15L * MS);
    return execlp("true", "true", NULL);
}

int gets_the_lowest_descriptor(void)
{
    int lowest = dup(0), wrong = close(lowest);
    for (long until_ns = cpu_ns() + 30L * MS; cpu_ns() < until_ns;) {
        int next = dup(0);
        wrong += (next != lowest) + close(next);
    }
    return wrong;
}

int main(int argc, char **argv)
{
    pretend_init();
    for (int i = 1; i < argc; i++) {
        int (*function)(void) = dlsym(RTLD_DEFAULT, argv[i]), wrong = pretend_wait(0) + function();
        if (wrong)
            return fprintf(stderr, "%s: %d things went wrong\n", argv[i], wrong), 1;
    }
    return pretend_wait(0);
}
