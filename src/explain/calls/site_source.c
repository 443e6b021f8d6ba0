/* Reads one line of a file that a trace names. The trace may be anyone's, so the path may be that of a
 * pipe, a device, a huge file or a secret. */
#include "explain/calls/site.h"

#include "db/source_stamp.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool is_recorded_file(const struct trace *trace, const char *path, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size <= SITE_MAX_FILE_BYTES &&
           source_stamp_matches(trace, path, status);
}

/* Looks before opening, since merely opening a device can act on it, and again after, in case of a swap. */
static bool read_recorded_file(const struct trace *trace, const char *path, struct buffer *contents)
{
    struct stat status;
    if (stat(path, &status) != 0 || !is_recorded_file(trace, path, &status))
        return false;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool recorded = fstat(file, &status) == 0 && is_recorded_file(trace, path, &status);
    char block[16384];
    ssize_t got = 0;
    while (recorded && contents->size < (size_t)status.st_size && (got = read(file, block, sizeof block)) > 0)
        buffer_append(contents, block, (size_t)got);
    close(file);
    return recorded;
}

static bool append_line(struct buffer *out, const char *text, int64_t line)
{
    for (; line > 1; line--) {
        text = strchr(text, '\n');
        if (!text)
            return false;
        text++;
    }
    text += strspn(text, " \t");
    size_t length = strcspn(text, "\n");
    if (length > SITE_MAX_LINE_BYTES) {
        length = SITE_MAX_LINE_BYTES;
        while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80) /* not inside a character */
            length--;
    }
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        buffer_append(out, text[i] == '\t' ? " " : &text[i], 1);
    return length > 0;
}

bool site_source_line(struct buffer *out, const struct trace *trace, const struct frame *frame)
{
    struct buffer contents = {0};
    bool found = frame->file && frame->line > 0 && read_recorded_file(trace, frame->file, &contents) &&
                 append_line(out, buffer_text(&contents), frame->line);
    buffer_free(&contents);
    return found;
}
