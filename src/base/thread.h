/* Needs only libc, so code in the traced program may use it too. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* Starts a thread that leaves the process's signals to the others. */
static inline bool thread_start_unsignalled(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t every, before;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
