/* The file that a recording goes to: its name, claiming it, and keeping it off network filesystems while
 * it is live, since SQLite's log is unsafe there. */
#pragma once

#include "base/error.h"

/* Expands %h (host), %p (pid), %r (rank), %q{VARIABLE} and %%. In a job of several ranks, a pattern that
 * would give them all one name gets the rank before its extension. The caller frees the result. */
char *output_expand(const char *pattern, struct error *error);

/* Creates it empty. An existing file is refused, unless `force` is set and no recorder is writing it; then
 * it is set aside until output_settle. */
bool output_claim(const char *path, bool force, struct error *error);
/* Removes the file that was set aside if the program has started, and otherwise puts it back. */
void output_settle(const char *path, bool started);
/* A private local path for the trace to grow at, or NULL if `path` will do. The caller frees it. */
char *output_local_stand_in(const char *path);
/* Moves a finished stand-in to `path`, which shows either the old file or the whole new one. */
bool output_move(const char *stand_in, const char *path, struct error *error);
/* Removes a trace with its log, and a stand-in's folder with it. */
void output_remove(const char *path);
