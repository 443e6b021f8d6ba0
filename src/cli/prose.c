#include "cli/prose.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_COLUMNS = 100
};

/* A number keeps the short word after it, which is likely to be its unit. */
static size_t word_length(const char *text)
{
    size_t length = strcspn(text, " ");
    size_t next = text[length] ? strcspn(text + length + 1, " ") : 0;
    bool joins = length && isdigit((unsigned char)text[length - 1]) && next && next <= 4;
    return joins ? length + 1 + next : length;
}

void prose_print(const char *label, int indent, const char *text)
{
    int limit = MIN(text_terminal_columns(stdout, WIDEST_COLUMNS + 1) - 1, WIDEST_COLUMNS);
    int column = MAX(indent, text_width(label));
    text_print(stdout, "%s%*s", label, column - text_width(label), "");
    for (bool first = true; *text; first = false) {
        size_t spaces = strspn(text, " ");
        char *word = xstrndup(text, spaces + word_length(text + spaces));
        bool wraps = !first && column + text_width(word) > limit;
        const char *shown = wraps ? word + spaces : word;
        if (wraps)
            printf("\n%*s", indent, "");
        column = (wraps ? indent : column) + text_width(shown);
        text_print(stdout, "%s", shown);
        text += strlen(word);
        free(word);
    }
    putchar('\n');
}
