/* Carries on for a recorder that has gone: whatever its spool holds goes into its trace. */
#pragma once

#include "base/error.h"

typedef __attribute__((format(printf, 1, 2))) void say_function(const char *format, ...);

/* While the program still runs, the trace stays live, and a later command takes in more. Says what it did, or
 * what the trace lacks and where that is. It never fails: the trace remains as readable as it was.
 *
 * Returns the path to read, which the caller frees. It differs from `path` only while a recording for a
 * network filesystem is growing on local disk. */
char *recover_trace(const char *path, say_function *say);
/* Before writing another file at `path`: refuses one that is still being recorded, and finishes one that was
 * interrupted, so that it is whole if it stays after all. */
bool recover_before_replacing(const char *path, struct error *error);
/* Removes the spools in `parent` whose trace is gone. */
void recover_sweep(const char *parent, say_function *say);
