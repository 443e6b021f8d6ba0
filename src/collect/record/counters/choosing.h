/* Reads a --metrics list: names, nvprof's names, globs and sets, separated by commas. */
#pragma once

#include "base/map.h"
#include "collect/record/counters/catalog.h"

/* Start with the catalog set and the rest zeroed. The metrics own their text. */
struct choosing {
    const struct catalog *catalog;
    metric_list metrics; /* each once, in the order asked for */
    struct bytemap names;
};

bool choosing_add_list(struct choosing *choosing, const char *list, struct error *error);
/* Adds what the glob matches. One without a dot matches bases, which get their usual suffix. */
size_t choosing_add_matches(struct choosing *choosing, const char *glob, bool with_links);
void choosing_free(struct choosing *choosing);
