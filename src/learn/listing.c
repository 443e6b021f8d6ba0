#include "learn/listing.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* with which editors on Windows begin a file */

enum {
    MAX_FILE_BYTES = 1 << 20
};

/* Tabs become spaces, which a canvas can draw, and the end loses its white space. */
static char *tidy(const char *line)
{
    struct buffer text = {0};
    for (; *line; line++)
        buffer_append(&text, *line == '\t' ? "    " : line, *line == '\t' ? 4 : 1);
    size_t length = text.size;
    while (length && strchr(" \r\n", text.data[length - 1]))
        length--;
    char *tidied = xstrndup(buffer_text(&text), length);
    buffer_free(&text);
    return tidied;
}

bool listing_read(const char *path, struct listing *out, struct error *error)
{
    struct stat status;
    *out = (struct listing){.path = xstrdup(path)};
    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES))
        return error_set(error, "cannot read %s: a lesson takes text files of at most 1 MiB", path);
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, "cannot read %s: %s; check the file", path, strerror(errno));
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) >= 0;)
        vec_push(&out->lines,
                 tidy(line + (text_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0)));
    bool is_read = !ferror(file) || error_set(error, "cannot read %s: %s", path, strerror(errno));
    free(line);
    fclose(file);
    return is_read;
}

void listing_free(struct listing *listing)
{
    free(listing->path);
    strings_free(&listing->lines);
}

int listing_after_includes(const struct listing *listing)
{
    int line = 0;
    for (; line < (int)listing->lines.count; line++) {
        const char *text = listing->lines.items[line];
        if (*text && !text_starts_with(text, "#include") && !text_starts_with(text, "//"))
            break;
    }
    while (line > 0 && text_starts_with(listing->lines.items[line - 1], "//"))
        line--;
    return line;
}

/* A function follows a blank line and ends with a brace, both at the left edge. */
static void take_function(const struct listing *listing, int line, struct excerpt *excerpt)
{
    char *const *lines = listing->lines.items;
    int first = line, last = line;
    while (first > 0 && (*lines[first - 1] || *lines[first] == ' '))
        first--;
    while (last + 1 < (int)listing->lines.count && *lines[last] != '}')
        last++;
    excerpt->first = first;
    excerpt->end = last + 1;
}

static int find_line(const struct listing *listing, int line, const char *text)
{
    while (line < (int)listing->lines.count && !strstr(listing->lines.items[line], text))
        line++;
    return line;
}

bool listing_has(const struct listing *listing, const char *text)
{
    return find_line(listing, 0, text) < (int)listing->lines.count;
}

static int compare_lines(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

bool listing_mark(const struct listing *listing, const char *place, struct excerpt *excerpt,
                  struct error *error)
{
    static const char separator[] = " | ";
    int line = 0;
    for (const char *rest = place, *end; rest; rest = end ? end + strlen(separator) : NULL) {
        end = strstr(rest, separator);
        char *text = xstrndup(rest, end ? (size_t)(end - rest) : strlen(rest));
        line = find_line(listing, line, text);
        free(text);
    }
    if (line >= (int)listing->lines.count)
        return error_set(error, "no line of %s matches '%s'; quote the program as it is now",
                         basename(listing->path), place);
    if (!excerpt->marked.count)
        take_function(listing, line, excerpt);
    excerpt->first = MIN(excerpt->first, line);
    excerpt->end = MAX(excerpt->end, line + 1);
    vec_push(&excerpt->marked, line);
    vec_sort(&excerpt->marked, compare_lines);
    return true;
}

bool excerpt_marks(const struct excerpt *excerpt, int line)
{
    vec_each (marked, &excerpt->marked)
        if (*marked == line)
            return true;
    return false;
}
