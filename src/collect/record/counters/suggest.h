/* Says why a word of a --metrics list names nothing, and what may have been meant. */
#pragma once

#include "collect/record/counters/catalog.h"

void suggest_for(const struct catalog *catalog, const char *word, struct error *error);
