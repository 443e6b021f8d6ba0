/* Turns files of any supported format into one cutline trace. Sources are only ever read. */
#pragma once

#include "base/error.h"
#include "base/progress.h"
#include "base/string_list.h"

enum import_result {
    IMPORT_DONE,
    IMPORT_REFUSED,     /* the fault lies with a source, or the user cancelled */
    IMPORT_CANNOT_WRITE /* the fault lies with the output: another place may do */
};

struct import_options {
    const char *counted; /* a trace whose counters to lay over the result's kernels */
    bool keep_arguments; /* of command lines (base/command_line.h) */
    bool keep_host;      /* also of a lone file */
    bool keeps_own_file; /* a lone cutline trace that had to be unpacked becomes the output as it is */
};

/* Writes the trace to `output`, which must not exist. `scratch` is a folder for temporary files. After a
 * failure the caller removes both. A path may be a folder, an archive or "-". Several files are merged on one
 * clock. */
enum import_result import_files(int count, char *const *paths, struct import_options options,
                                const char *output, const char *scratch, const struct progress *progress,
                                struct error *error);

/* Converts each file to a trace of its own in `folder`. Any number of processes, on any machines, may be
 * given the same task: each converts the files that it can see and that no other has taken. Counts those it
 * wrote, and names the files among them that are incomplete. */
bool import_parts(int count, char *const *paths, struct import_options options, const char *folder,
                  const struct progress *progress, int64_t *written, string_list *incomplete,
                  struct error *error);
