/* Carries on for a recorder that died: whatever its spool still holds goes into its trace. */
#pragma once

/* Does nothing to a file that has no such spool. While the program still runs, the trace stays live, and
 * a later command takes in more. Reports through `say`, and never fails: the trace remains readable.
 *
 * Returns the path to read, which the caller frees. It differs from `path` only while a recording for a
 * network filesystem is growing on local disk. */
char *recover_trace(const char *path,
                    void (*say)(const char *format, ...) __attribute__((format(printf, 1, 2))));
