#include "import/common/gzip_reader.h"

#include "base/alloc.h"
#include "import/common/bounds.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct gzip_reader *gzip_reader_open(struct job *job)
{
    struct stat status;
    gzFile file = stat(job->path, &status) == 0 ? gzopen(job->path, "rbe") : NULL;
    if (!file) {
        job_format(job, "%s; check the path and its permissions", strerror(errno));
        return NULL;
    }
    gzbuffer(file, 1 << 16);
    struct gzip_reader *reader = xcalloc(1, sizeof *reader);
    *reader = (struct gzip_reader){
        .job = job, .file = file, .file_bytes = status.st_size, .is_gzip = !gzdirect(file)};
    return reader;
}

static void note_end(struct gzip_reader *reader)
{
    int fault = errno, code;
    gzerror(reader->file, &code);
    if (code == Z_ERRNO)
        job_format(reader->job, "%s; check the disk that holds it", strerror(fault));
    else if (code != Z_OK)
        reader->damage =
            code == Z_BUF_ERROR ? "its compressed data is cut short" : "its compressed data is damaged";
}

size_t gzip_reader_read(struct gzip_reader *reader, void *bytes, size_t size)
{
    /* zlib gives nothing of a read that meets damage, so small reads save more. */
    const size_t step = 1 << 17;
    size_t done = 0;
    while (done < size && !reader->job->failed) {
        int got = gzread(reader->file, (char *)bytes + done, (unsigned)MIN(size - done, step));
        if (got <= 0) {
            note_end(reader);
            break;
        }
        done += (size_t)got;
    }
    reader->given_bytes += (int64_t)done;
    if (reader->given_bytes > GZIP_RATIO_FREE_BYTES &&
        reader->given_bytes / MAX_GZIP_RATIO > gzoffset(reader->file))
        job_format(
            reader->job,
            "it inflates more than %d-fold, which no trace does; if you trust it, unpack it with gunzip",
            MAX_GZIP_RATIO);
    return reader->job->failed ? 0 : done;
}

bool gzip_reader_report(struct gzip_reader *reader, const char *action)
{
    return job_report(reader->job, action, gzoffset(reader->file), reader->file_bytes);
}

void gzip_reader_close(struct gzip_reader *reader)
{
    if (reader)
        gzclose(reader->file);
    free(reader);
}
