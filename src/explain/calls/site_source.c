/* Reads one line of a file that a trace names. The trace may be anyone's, so the path may be that of a
 * pipe, a device, a huge file or a secret. */
#include "explain/calls/site.h"

#include "db/source_stamp.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static bool is_recorded_file(const struct trace *trace, const char *path, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size <= SITE_MAX_FILE_BYTES &&
           source_stamp_matches(trace, path, status);
}

/* Looks before opening, since merely opening a device can act on it, and again after, in case of a swap. */
static FILE *open_recorded_file(const struct trace *trace, const char *path)
{
    struct stat status;
    FILE *file =
        stat(path, &status) == 0 && is_recorded_file(trace, path, &status) ? fopen(path, "re") : NULL;
    if (!file || (fstat(fileno(file), &status) == 0 && is_recorded_file(trace, path, &status)))
        return file;
    fclose(file);
    return NULL;
}

static bool append_trimmed(struct buffer *out, const char *text)
{
    text += strspn(text, " \t");
    size_t length = strnlen(text, SITE_MAX_LINE_BYTES);
    while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80) /* not inside a character */
        length--;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        buffer_append(out, text[i] == '\t' ? " " : &text[i], 1);
    return length > 0;
}

bool site_source_line(struct buffer *out, const struct trace *trace, const struct frame *frame)
{
    FILE *file = frame->file && frame->line > 0 ? open_recorded_file(trace, frame->file) : NULL;
    if (!file)
        return false;
    char *text = NULL;
    int64_t line = 0;
    for (size_t capacity = 0; line < frame->line && getline(&text, &capacity, file) > 0;)
        line++;
    bool found = line == frame->line && append_trimmed(out, text);
    free(text);
    fclose(file);
    return found;
}
