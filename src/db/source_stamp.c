#include "db/source_stamp.h"

#include <string.h>

#include "base/clock.h"

#define KEY_PREFIX "source_stamp."

static char *stamp_of(const struct stat *status)
{
    return xasprintf("%ju:%jd:%jd", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
                     (intmax_t)timespec_ns(status->st_ctim));
}

void source_stamp_write(struct writer *writer, const char *path, int64_t epoch_ns)
{
    struct stat status;
    if (*path != '/' || stat(path, &status) != 0 || timespec_ns(status.st_ctim) > epoch_ns)
        return;
    char *key = xasprintf(KEY_PREFIX "%s", path), *stamp = stamp_of(&status);
    writer_property(writer, 0, key, stamp);
    free(key);
    free(stamp);
}

/* Merging hands a trace's properties to its processes, so any process's will do. */
bool source_stamp_matches(const struct trace *trace, const char *path, const struct stat *status)
{
    char *key = xasprintf(KEY_PREFIX "%s", path), *stamp = stamp_of(status);
    size_t count;
    const struct property *properties = trace_properties(trace, &count);
    bool found = false;
    for (size_t i = 0; i < count && !found; i++)
        found = strcmp(properties[i].key, key) == 0 && strcmp(properties[i].value, stamp) == 0;
    free(key);
    free(stamp);
    return found;
}
