#include "collect/record/recover.h"

#include "collect/record/drain.h"
#include "collect/record/output.h"

#include <stdio.h>

/* A program that has not reached CUDA yet has no spool file to show that it lives. */
static bool is_running(int64_t pid)
{
    char path[64], line[512] = "";
    snprintf(path, sizeof path, "/proc/%lld/stat", (long long)pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end && name_end[1] && name_end[2] != 'Z';
}

/* Closes drain->earlier, and the writer. */
static bool drain_rest(struct drain *drain, bool *running, struct error *error)
{
    *running = is_running(drain->folder->settings->program_pid);
    drain->commit = trace_number(drain->earlier, PROPERTY_SPOOL_COMMIT);
    drain->end_ns = trace_number(drain->earlier, PROPERTY_END_NS);
    writer_notice(drain->writer, &(struct notice){NOTICE_OTHER, UNKNOWN, UNKNOWN,
                                                  "The recorder stopped before the program did. The rest of "
                                                  "the trace was recovered from its spool."});
    bool written = true;
    for (bool caught_up = false; written && !caught_up;) {
        caught_up = drain_read(drain);
        trace_close(drain->earlier);
        drain->earlier = NULL;
        written = drain_commit(drain, UNKNOWN, error);
    }
    *running |= drain->processes.count > 0;
    if (written && !*running)
        drain_abandon_processes(drain); /* there are none, but it also names the last stacks */
    drain_free(drain);
    if (written && !*running)
        return writer_finish(drain->writer, error);
    writer_abandon(drain->writer);
    return written;
}

static bool recover(struct spool_folder *folder, const char *live_path, bool *running, struct error *error)
{
    struct drain drain = {.folder = folder, .trace_path = live_path, .earlier = trace_open(live_path, error)};
    if (!drain.earlier)
        return false;
    bool matches = trace_number(drain.earlier, PROPERTY_EPOCH_NS) == folder->settings->epoch_ns &&
                   trace_number(drain.earlier, PROPERTY_SPOOL_COMMIT) > 0;
    bool live = trace_is_live(drain.earlier);
    if (matches && live && (drain.writer = writer_resume(live_path, error)))
        return drain_rest(&drain, running, error);
    trace_close(drain.earlier);
    if (!matches)
        return error_set(error, "it belongs to another recording; remove %s and that folder", folder->link);
    return !live; /* its recorder died while tidying up */
}

char *recover_trace(const char *path, void (*say)(const char *format, ...))
{
    struct spool_folder folder;
    enum spool_claim claim = spool_folder_claim(&folder, path);
    if (claim == SPOOL_ABSENT)
        return xstrdup(path);
    bool is_elsewhere = *folder.settings->live_path, running = false;
    char *live_path = xstrdup(is_elsewhere ? folder.settings->live_path : path);
    struct error error;
    if (claim == SPOOL_ORPHANED && !recover(&folder, live_path, &running, &error)) {
        say("cannot recover the spool in %s: %s", folder.path, error.message);
    } else if (claim == SPOOL_ORPHANED && running) {
        say("the recorder of %s has died and its program runs on; recovered what it has done so far", path);
    } else if (claim == SPOOL_ORPHANED && is_elsewhere && !output_move(live_path, path, &error)) {
        say("%s", error.message);
    } else if (claim == SPOOL_ORPHANED) {
        say("recovered %s from the spool that its recorder left behind", path);
        spool_folder_remove(&folder);
        free(live_path);
        return xstrdup(path);
    }
    spool_folder_close(&folder);
    return live_path;
}
