/* Starts the traced program, and the viewer of a live recording. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/types.h>

/* The injected library, which lies beside this executable or in ../lib/cutline. The caller frees it. */
char *launch_find_library(struct error *error);

struct launch {
    char *const *command;
    const char *library, *spool; /* NULL for a program that is not to be traced */
    const char *log;             /* if set, it takes the output, and the program is kept off the terminal */
    const sigset_t *signal_mask;
};

/* Returns the pid, or -1 with *status set as a shell would set it. */
pid_t launch_start(const struct launch *launch, int *status, struct error *error);
