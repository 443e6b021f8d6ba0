#include "base/string_list.h"

#include <string.h>

void strings_free(string_list *strings)
{
    vec_each (text, strings)
        free(*text);
    vec_free(strings);
}

void strings_add(string_list *strings, const char *text)
{
    vec_push(strings, xstrdup(text));
}

void strings_add_new(string_list *strings, const char *text)
{
    vec_each (known, strings)
        if (strcmp(*known, text) == 0)
            return;
    strings_add(strings, text);
}

void strings_extend(string_list *strings, const string_list *more)
{
    vec_each (text, more)
        strings_add(strings, *text);
}

void strings_split(string_list *strings, const char *text, const char *separators)
{
    for (size_t length; text && *(text += strspn(text, separators)); text += length) {
        length = strcspn(text, separators);
        vec_push(strings, xstrndup(text, length));
    }
}
