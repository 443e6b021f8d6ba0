/* The names in a trace that a user's pattern selects. */
#pragma once

#include "base/pattern.h"
#include "db/trace.h"

/* For filter.names: the names that match as shown, as stored or in full. NULL for no pattern; the caller
 * frees it. */
bool *pattern_names(struct trace *trace, const char *pattern);
