/* A list of strings, which owns them. Zeroed means empty. */
#pragma once

#include "base/vec.h"

typedef VEC(char *) string_list;
void strings_free(string_list *strings);
/* These append copies. */
void strings_add(string_list *strings, const char *text);
/* Unless the list has it already. */
void strings_add_new(string_list *strings, const char *text);
void strings_extend(string_list *strings, const string_list *more);
/* Appends the words of `text`, which may be NULL. */
void strings_split(string_list *strings, const char *text, const char *separators);
