/* What events are called on screen. A library's one generic kernel stands for a thousand operations, so it
 * goes by the functor among its template arguments: "MulFunctor · vectorized_elementwise_kernel". */
#pragma once

#include "base/string_list.h"
#include "db/trace.h"

/* `cache` holds them by name id, and the result lasts as long as it does. */
const char *display_names_get(string_list *cache, struct trace *trace, int64_t name);

/* The caller frees the result. */
char *display_names_make(const char *name, const char *full_name);
