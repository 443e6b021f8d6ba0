/* A file's bytes, inflated if it is gzip. */
#pragma once

#include "import/common/job.h"

#include <stddef.h>

struct gzip_reader;

/* Reads job->path. NULL on failure. */
struct gzip_reader *gzip_reader_open(struct job *job);
/* Gives fewer than `size` bytes only at the end, or once the job has failed. */
size_t gzip_reader_read(struct gzip_reader *reader, void *bytes, size_t size);
/* No more bytes than this can come. */
int64_t gzip_reader_most_bytes(const struct gzip_reader *reader);
bool gzip_reader_is_gzip(const struct gzip_reader *reader);
/* Why the compressed data ended badly, or NULL. */
const char *gzip_reader_damage(const struct gzip_reader *reader);
/* Reports how much of the file has been read. Returns false once the job has failed. */
bool gzip_reader_report(struct gzip_reader *reader, const char *action);
void gzip_reader_close(struct gzip_reader *reader);
