#include "collect/record/launch.h"

#include "base/files.h"
#include "collect/common/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY_NAME "libcutline-inject.so"
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

char *launch_find_library(struct error *error)
{
#ifdef CUTLINE_HAS_CUPTI
    error_format(error, "cannot record: " LIBRARY_NAME
                        " is not beside cutline; copy it there from the build folder");
#else
    error_format(error, "cannot record: this cutline was built without the CUDA Toolkit's headers; install "
                        "the CUDA Toolkit 12 or 13 with CUPTI, and build again");
#endif
    return find_bundled(LIBRARY_NAME, "../lib/cutline/" LIBRARY_NAME);
}

static int refuse(const char *program, int cause, struct error *error)
{
    if (cause == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0)
        error_format(error, "cannot run %s: it is not on the PATH; write ./%s", program, program);
    else if (cause == ENOENT && access(program, F_OK) == 0)
        error_format(error, "cannot run %s: its interpreter was not found; check its first line", program);
    else if (cause == ENOENT)
        error_format(error, "cannot run %s: no such program; check its name and path", program);
    else
        error_format(error, "cannot run %s: %s; check that it is an executable file", program,
                     strerror(cause));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static bool leave_terminal(int log)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return setpgid(0, 0) == 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(log, STDOUT_FILENO) >= 0 &&
           dup2(log, STDERR_FILENO) >= 0;
}

static _Noreturn void become(const struct launch *launch, int log, int report)
{
    if (launch->library) {
        setenv("CUDA_INJECTION64_PATH", launch->library, 1);
        setenv("NVTX_INJECTION64_PATH", launch->library, 1);
        setenv(SPOOL_VARIABLE, launch->spool, 1);
    }
    sigprocmask(SIG_SETMASK, launch->signal_mask, NULL);
    if (log < 0 || leave_terminal(log))
        execvp(launch->command[0], launch->command);
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) == sizeof cause ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

pid_t launch_start(const struct launch *launch, int *status, struct error *error)
{
    *status = 1;
    int log = launch->log ? open(launch->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (launch->log && log < 0)
        return error_format(error, "cannot write %s: %s; choose another path with -o", launch->log,
                            strerror(errno)),
               -1;
    int report[2] = {-1, -1};
    pid_t pid = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0)
        become(launch, log, report[1]);
    int cause = pid < 0 ? errno : 0;
    if (report[1] >= 0)
        close(report[1]);
    if (pid > 0 && read(report[0], &cause, sizeof cause) == sizeof cause)
        waitpid(pid, NULL, 0);
    if (report[0] >= 0)
        close(report[0]);
    if (log >= 0)
        close(log);
    if (cause)
        *status = refuse(launch->command[0], cause, error);
    return cause ? -1 : pid;
}
