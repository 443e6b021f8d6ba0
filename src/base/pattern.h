/* A pattern is a whole name, in which * stands for any text and ? for any one character. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool pattern_matches(const char *pattern, const char *name);
/* A stem is a name without the numbers after its last letter: "step 1" and "step 2" have the same one. */
size_t pattern_stem_length(const char *name);
/* "ProfilerStep#7" gives "ProfilerStep#*". The caller frees it. */
char *pattern_of_stem(const char *name);
