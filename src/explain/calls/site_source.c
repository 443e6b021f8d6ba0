/* Reads one line of a file that a trace names. The trace may be anyone's, so the path may be that of a
 * pipe, a device, a huge file or a secret. */
#include "explain/calls/site.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_named_like_source(const char *path)
{
    static const char *const EXTENSIONS[] = {
        "py",  "pyx", "c",   "h", "cu",  "cuh", "cc",  "cpp", "cxx", "c++", "hh", "hpp", "hxx", "inl",
        "ipp", "tcc", "hip", "f", "f90", "f95", "f03", "f08", "cuf", "rs",  "go", "jl",  "zig", "d"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(EXTENSIONS); i++)
        if (strcasecmp(dot + 1, EXTENSIONS[i]) == 0)
            return true;
    return false;
}

static bool is_small_file(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size > 0 && status->st_size <= SITE_MAX_FILE_BYTES;
}

/* Looks before opening, since merely opening a device can act on it, and again after, in case of a swap. */
static bool read_small_file(const char *path, struct buffer *contents)
{
    struct stat status;
    if (stat(path, &status) != 0 || !is_small_file(&status))
        return false;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool small = fstat(file, &status) == 0 && is_small_file(&status);
    char block[16384];
    ssize_t got = 0;
    while (small && contents->size < (size_t)status.st_size && (got = read(file, block, sizeof block)) > 0)
        buffer_append(contents, block, (size_t)got);
    close(file);
    return small;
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

bool site_source_line(struct buffer *out, const struct frame *frame)
{
    if (!frame->file || frame->line <= 0 || !is_named_like_source(frame->file))
        return false;
    struct buffer contents = {0};
    bool found =
        read_small_file(frame->file, &contents) && append_line(out, buffer_text(&contents), frame->line);
    buffer_free(&contents);
    return found;
}

bool site_source_is_newer(const struct trace *trace, const struct frame *frame)
{
    const int64_t second_ns = 1000000000;
    int64_t epoch_ns = trace_number(trace, PROPERTY_EPOCH_NS);
    struct stat status;
    if (epoch_ns <= 0 || !frame->file || stat(frame->file, &status) != 0)
        return false;
    if (status.st_mtim.tv_sec != epoch_ns / second_ns)
        return status.st_mtim.tv_sec > epoch_ns / second_ns;
    return status.st_mtim.tv_nsec > epoch_ns % second_ns;
}
