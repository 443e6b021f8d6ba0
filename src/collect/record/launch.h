/* Starts the traced program, and the viewer of a live recording. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/types.h>

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

/* The injected library, which lies beside this executable or in ../lib/cutline. The caller frees it. */
char *launch_find_library(struct error *error);
/* Looks for the program as the shell would, before anything is replaced on its account.
 * Returns 0, or the exit status for why it cannot run. */
int launch_check(const char *program, struct error *error);

struct launch {
    char *const *command;
    const char *library, *spool; /* NULL for a program that is not to be traced */
    const char *log;             /* if set, it takes the output, and the program is kept off the terminal */
    const sigset_t *signal_mask;
};

/* Returns the pid, or -1 with *status set. */
pid_t launch_start(const struct launch *launch, int *status, struct error *error);
