#include "cli/input.h"

#include "cli/progress_bar.h"
#include "cli/verb.h"
#include "collect/record/recover.h"
#include "import/cache.h"

#include <sys/stat.h>
#include <unistd.h>

static struct trace *open_recovered(int count, char *const *paths, struct error *error)
{
    struct stat status; /* looking into a pipe would wait for its writer */
    if (count == 1 && stat(paths[0], &status) == 0 && S_ISREG(status.st_mode) && trace_recognise(paths[0]))
        return trace_open(paths[0], error);
    struct trace *trace = cache_open(count, paths, progress_bar_show(), error);
    progress_bar_hide();
    return trace;
}

string_list input_recover(int count, char *const *paths)
{
    string_list current = {0};
    for (int i = 0; i < count; i++)
        vec_push(&current, recover_trace(paths[i], verb_say));
    return current;
}

struct trace *input_open(int count, char *const *paths)
{
    if (!count && access(DEFAULT_TRACE, F_OK) != 0) {
        verb_say("there is no %s here; name a trace, or record one with: cutline record -- PROGRAM",
                 DEFAULT_TRACE);
        return NULL;
    }
    struct error error;
    string_list current = input_recover(MAX(count, 1), count ? paths : (char *[]){DEFAULT_TRACE});
    struct trace *trace = open_recovered((int)current.count, current.items, &error);
    strings_free(&current);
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
