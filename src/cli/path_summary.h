/* What `cutline path` prints for people: one or more paths added up. */
#pragma once

#include "explain/graph/concurrency.h"
#include "explain/graph/path.h"

#include <stdio.h>

struct path_summary;

struct path_summary *path_summary_create(struct trace *trace);
void path_summary_add(struct path_summary *summary, const struct path *path, const concurrency_list *gpus);
/* `range` is the name of the ranges that the paths are of, or NULL. */
void path_summary_print(struct path_summary *summary, const char *range, FILE *out);
void path_summary_free(struct path_summary *summary);
