/* Turns files of any supported format into one cutline trace. Sources are only ever read. */
#pragma once

#include "base/error.h"
#include "base/progress.h"

enum import_result {
    IMPORT_DONE,
    IMPORT_REFUSED,     /* the fault lies with a source, or the user cancelled */
    IMPORT_CANNOT_WRITE /* the fault lies with the output: another place may do */
};

struct import_options {
    const char *counted; /* a trace whose counters to lay over the result's kernels */
    bool keep_arguments; /* of command lines (base/command_line.h) */
};

/* Writes the trace to `output`, which must not exist. `scratch` is a folder for temporary files. After a
 * failure the caller removes both. Several files are merged on one clock. */
enum import_result import_files(int count, char *const *paths, struct import_options options,
                                const char *output, const char *scratch, const struct progress *progress,
                                struct error *error);
