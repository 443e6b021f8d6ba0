#include "collect/record/missing.h"

#include "base/files.h"
#include "collect/record/drain.h"
#include "collect/record/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* SQLite's header says whether a database keeps a log, as a trace does until it is finished. */
static bool keeps_log(const char *path)
{
    enum {
        VERSION_OFFSET = 18,
        VERSION_WITH_LOG = 2
    };
    unsigned char version = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool keeps = pread(file, &version, 1, VERSION_OFFSET) == 1 && version == VERSION_WITH_LOG;
    close(file);
    return keeps && trace_recognise(path);
}

static void say_where(const char *path, const char *spool, say_function *say)
{
    struct spool_folder folder;
    const char *lacks =
        size_beside(path, "-wal") >= 0 ? "its end" : "its log (FILE-wal), which holds its last part";
    if (spool && spool_folder_open(&folder, spool)) {
        say("%s lacks %s. It was copied or moved from %s before it was finished; the rest is there, and in "
            "the spool %s",
            path, lacks, folder.settings->trace_path, spool);
        spool_folder_close(&folder);
    } else {
        say("%s lacks %s. To get the rest, open the original as the user and on the machine that recorded "
            "it; "
            "its spool%s%s does not outlive a restart there",
            path, lacks, spool ? " " : "", spool ? spool : "");
    }
}

void missing_say(const char *path, say_function *say)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    bool is_claimed = output_is_claimed(path), has_log = keeps_log(path);
    if (!has_log && (is_claimed || (!status.st_size && size_beside(path, SPOOL_SUFFIX) >= 0)))
        say("a recording has yet to replace %s; to see that, open it as the user and on the machine that "
            "records it",
            path);
    if (!has_log || is_claimed)
        return;
    struct error error;
    struct trace *trace = trace_open(path, &error);
    if (!trace || trace_is_live(trace))
        say_where(path, trace ? trace_property(trace, 0, PROPERTY_SPOOL) : NULL, say);
    trace_close(trace);
}
