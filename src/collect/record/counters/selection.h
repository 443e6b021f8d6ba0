/* Reads a --metrics list: names, nvprof's names, globs and sets, separated by commas. */
#pragma once

#include "base/map.h"
#include "collect/record/counters/catalog.h"

/* Start with the catalog set and the rest zeroed. The metrics own their text. */
struct selection {
    const struct catalog *catalog;
    metric_list metrics; /* each once, in the order asked for */
    struct bytemap names;
};

bool selection_add_list(struct selection *selection, const char *list, struct error *error);
/* Adds what the glob matches. One without a dot matches bases, which get their usual suffix. */
size_t selection_add_matches(struct selection *selection, const char *glob, bool with_links);
void selection_free(struct selection *selection);
