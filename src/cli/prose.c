#include "cli/prose.h"

#include "base/alloc.h"
#include "base/text.h"

#include <string.h>

enum {
    WIDEST_COLUMNS = 100
};

void prose_print(const char *label, int indent, const char *text)
{
    int limit = MIN(text_terminal_columns(stdout, WIDEST_COLUMNS + 1) - 1, WIDEST_COLUMNS);
    do {
        int column = MAX(indent, text_width(label));
        size_t length = text_line_length(text, limit - column);
        length += strcspn(text + length, " "); /* a long word stays whole, so that it can be copied */
        text_print(stdout, "%s%*s%.*s\n", label, column - text_width(label), "", (int)length, text);
        text += length + strspn(text + length, " ");
        label = "";
    } while (*text);
}
