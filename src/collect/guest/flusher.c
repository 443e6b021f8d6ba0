#include "collect/guest/flusher.h"

#include "collect/guest/buffers.h"
#include "collect/guest/counters.h"
#include "collect/guest/library.h"
#include "collect/guest/threads.h"
#include "collect/guest/window.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS INT64_C(1000000000)
#define LAST_FLUSH_LIMIT_NS (10 * SECOND_NS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static bool exiting, done;
static pid_t owner;

/* Returns the flag, which is false if the time ran out. */
static bool wait_for(const bool *flag, int64_t wait_ns)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    wait_ns += until.tv_nsec;
    until.tv_sec += wait_ns / SECOND_NS;
    until.tv_nsec = wait_ns % SECOND_NS;
    pthread_mutex_lock(&lock);
    while (!*flag && pthread_cond_timedwait(&changed, &lock, &until) == 0) {
    }
    bool result = *flag;
    pthread_mutex_unlock(&lock);
    return result;
}

static void announce(bool *flag)
{
    pthread_mutex_lock(&lock);
    *flag = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static int64_t next_wait_ns(void)
{
    int64_t wait_ns = window_update() - clock_now_ns();
    if (wait_ns > chunks_settings->flush_interval_ns)
        return chunks_settings->flush_interval_ns;
    return wait_ns > 0 ? wait_ns : 0;
}

static void *flush_until_exit(void *unused)
{
    pthread_setname_np(pthread_self(), "cutline");
    threads_mute_current();
    bool listening = true;
    chunks_replenish();
    while (!wait_for(&exiting, next_wait_ns())) {
        if (listening && window_is_over() && !threads_in_recorded_call()) {
            cupti.enable_all_domains(0, cupti.subscriber);
            listening = false;
        }
        buffers_flush(false);
        if (counters)
            counters->flush(false);
        chunks_replenish();
    }
    buffers_flush(true);
    if (counters)
        counters->flush(true);
    chunks_header->ended_cleanly = true;
    announce(&done);
    return unused;
}

/* Neither finalises nor unloads CUPTI: both race with the program's other threads. */
static void flush_at_exit(void)
{
    if (getpid() != owner)
        return;
    int saved_errno = errno;
    announce(&exiting);
    wait_for(&done, LAST_FLUSH_LIMIT_NS);
    errno = saved_errno;
}

bool flusher_start(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    owner = getpid();

    sigset_t every, before; /* the program's signals are not for this thread */
    pthread_t thread;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    bool started = pthread_create(&thread, NULL, flush_until_exit, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_detach(thread);
        atexit(flush_at_exit);
    }
    return started;
}
