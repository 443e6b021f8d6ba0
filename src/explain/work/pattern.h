/* Names as the user gives them. A pattern is the whole name, in which * stands for any text and ? for any
 * one character. */
#pragma once

#include "db/trace.h"

bool pattern_matches(const char *pattern, const char *name);
/* For filter.names: the names that match in short or in full. NULL for no pattern; the caller frees it. */
bool *pattern_names(struct trace *trace, const char *pattern);
