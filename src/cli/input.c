#include "cli/input.h"

#include "cli/progress_bar.h"
#include "cli/verb.h"
#include "collect/record/recover.h"
#include "import/cache.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_own_trace(const char *path)
{
    struct stat status; /* looking into a pipe would wait for its writer */
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && trace_recognise(path);
}

static struct trace *open_recovered(int count, char *const *paths, struct error *error)
{
    if (count == 1 && is_own_trace(paths[0]))
        return trace_open(paths[0], error);
    struct progress_bar bar;
    struct trace *trace = cache_open(count, paths, progress_bar_begin(&bar), error);
    progress_bar_end(&bar);
    return trace;
}

char **input_recover(int count, char *const *paths)
{
    char **current = xcalloc((size_t)count + 1, sizeof *current);
    for (int i = 0; i < count; i++)
        current[i] = recover_trace(paths[i], verb_say);
    return current;
}

void input_free_paths(char **paths)
{
    for (char **path = paths; *path; path++)
        free(*path);
    free(paths);
}

static struct trace *open_files(int count, char *const *paths, struct error *error)
{
    char **current = input_recover(count, paths);
    struct trace *trace = open_recovered(count, current, error);
    input_free_paths(current);
    return trace;
}

struct trace *input_open(int count, char *const *paths)
{
    if (!count && access(DEFAULT_TRACE, F_OK) != 0) {
        verb_say("there is no %s here; name a trace, or record one with: cutline record -- PROGRAM",
                 DEFAULT_TRACE);
        return NULL;
    }
    struct error error;
    struct trace *trace =
        count ? open_files(count, paths, &error) : open_files(1, (char *[]){DEFAULT_TRACE}, &error);
    if (!trace)
        verb_fail(&error);
    return trace;
}

int input_close(struct trace *trace, int status)
{
    struct error error;
    if (!trace_ok(trace, &error)) {
        status = verb_fail(&error);
        if (cache_discard(trace_path(trace)))
            verb_say("that was the cache's copy, which has now been removed; run the command again");
    }
    trace_close(trace);
    return status;
}
