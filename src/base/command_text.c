/* Command lines as text; see command_line.h. */
#include "base/alloc.h"
#include "base/command_line.h"
#include "base/text.h"

#include <string.h>

char *command_line_join(const char *words, size_t bytes)
{
    struct buffer line = {0};
    for (const char *word = words; word < words + bytes; word += strlen(word) + 1)
        text_shell_word(&line, word);
    return buffer_take(&line);
}

/* Appends the word at `at` without its quotes and with a NUL, and returns its end. */
static const char *unquote_word(struct buffer *words, const char *at)
{
    for (char quote = 0; *at && (quote || !strchr(" \t\n", *at)); at++) {
        if (*at == quote) {
            quote = 0;
        } else if (!quote && (*at == '\'' || *at == '"')) {
            quote = *at;
        } else {
            at += *at == '\\' && quote != '\'' && at[1] && strchr(" '\"\\", at[1]);
            buffer_append(words, at, 1);
        }
    }
    buffer_append(words, "", 1);
    return at;
}

char *command_line_shorten_text(const char *line)
{
    if (!line)
        return NULL;
    struct buffer words = {0};
    do
        line = unquote_word(&words, line + strspn(line, " \t\n"));
    while (line[strspn(line, " \t\n")]);
    char *shortened = command_line_join(words.data, command_line_shorten(words.data, words.size));
    buffer_free(&words);
    return shortened;
}

char *command_line_shorten_name(const char *name)
{
    const char *script = name ? strstr(name, ".py ") : NULL;
    if (name && !strchr(name, '=') && !strstr(name, " -") && (!script || script[4] == '('))
        return xstrdup(name);
    return command_line_shorten_text(name);
}
