/* gzip around a format that cannot be read as a stream. JSON can, and is never unpacked. */
#include "import/common/format.h"
#include "import/common/gzip_reader.h"

static bool recognise(const struct head *head)
{
    return head->is_gzip && (head_starts_with(head, SQLITE_MAGIC) ||
                             head_starts_with(head, NSYS_REPORT_MAGIC) || head_starts_with(head, "\x1f\x8b"));
}

static void unpack(struct job *job, const char *output)
{
    struct gzip_reader *reader = gzip_reader_open(job);
    if (!reader)
        return;
    FILE *file = fopen(output, "wxe");
    char bytes[1 << 17];
    bool written = file != NULL;
    for (size_t size; written && (size = gzip_reader_read(reader, bytes, sizeof bytes));) {
        written = fwrite(bytes, 1, size, file) == size;
        gzip_reader_report(reader, "unpacking");
    }
    if ((file && fclose(file) != 0) || !written)
        job_fail_scratch(job, "unpack it into");
    if (reader->damage)
        job_format(job, "%s; copy it again", reader->damage);
    gzip_reader_close(reader);
}

const struct format GZIP_FORMAT = {recognise, .unwrap = unpack};
