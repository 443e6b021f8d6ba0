/* A file that appears under its name only once it is whole, so that a failure or Ctrl-C costs nothing that
 * was there before. */
#pragma once

#include "base/error.h"

/* The row of flags that every verb which writes a file has; see base/command_line.h. */
#define KEEP_ARGUMENTS_FLAG(choice)                                                                      \
    {                                                                                                    \
        "keep-arguments", 0, NULL, "keep the whole command line, which may hold secrets", .on = (choice) \
    }

struct output_file {
    const char *path;
    bool force;
    char *scratch; /* a private folder beside it */
    char *draft;   /* the path to write, in that folder; nothing is there yet */
};

/* Refuses a path that exists unless `force`, and even then all but an ordinary file that is no input and
 * is not being recorded. */
bool output_file_begin(struct output_file *file, const char *path, bool force, int input_count,
                       char *const *inputs, struct error *error);
/* Moves the draft into place if `keep`, and removes the folder. Returns whether the file is in place. */
bool output_file_end(struct output_file *file, bool keep, struct error *error);
