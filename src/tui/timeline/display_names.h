/* What events are called on screen. A library's one generic kernel stands for a thousand operations, so it
 * goes by the functor among its template arguments: "MulFunctor · vectorized_elementwise_kernel". */
#pragma once

#include "db/trace.h"

/* Zeroed means empty. */
struct display_names {
    VEC(char *) by_name;
};

/* It lasts until display_names_free. */
const char *display_names_get(struct display_names *display_names, struct trace *trace, int64_t name);
void display_names_free(struct display_names *display_names);

/* The caller frees the result. */
char *display_names_make(const char *name, const char *full_name);
