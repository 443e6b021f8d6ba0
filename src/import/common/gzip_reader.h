/* A file's bytes, inflated if it is gzip. */
#pragma once

#include "import/common/job.h"

#include <zlib.h>

struct gzip_reader {
    struct job *job;
    gzFile file;
    int64_t file_bytes, given_bytes;
    bool is_gzip;
    const char *damage; /* why the compressed data ended badly, or NULL */
};

/* Reads job->path. NULL on failure. */
struct gzip_reader *gzip_reader_open(struct job *job);
/* Gives fewer than `size` bytes only at the end, or once the job has failed. */
size_t gzip_reader_read(struct gzip_reader *reader, void *bytes, size_t size);
/* Reports how much of the file has been read. Returns false once the job has failed. */
bool gzip_reader_report(struct gzip_reader *reader, const char *action);
void gzip_reader_close(struct gzip_reader *reader);
