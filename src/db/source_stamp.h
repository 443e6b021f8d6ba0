/* Ties a source file that a trace names to the very file that was recorded. A trace may be anyone's, and may
 * name any local file or host. But only a recorder that saw this file can know its inode and the nanosecond
 * of its last change, and those tell a reader of the trace nothing about what is in it. */
#pragma once

#include "db/trace.h"
#include "db/writer.h"

#include <sys/stat.h>

/* Stamps the file, unless it has changed since `epoch_ns`, when the program started. */
void source_stamp_write(struct writer *writer, const char *path, int64_t epoch_ns);
/* Whether the trace has a stamp for `path`, and it is that of the file with this status. */
bool source_stamp_matches(const struct trace *trace, const char *path, const struct stat *status);
