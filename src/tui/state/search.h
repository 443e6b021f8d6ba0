/* Finds events by name. A pattern is an extended regular expression, or plain text where it is not a valid
 * one, and heeds case only if it has a capital. */
#pragma once

#include "db/events.h"

struct viewer;

/* Zeroed means none. */
struct search {
    char *pattern;
    bool *names; /* by name id */
    int64_t count;
};

/* An empty pattern ends the search. */
void search_set(struct viewer *viewer, const char *pattern);
/* Call it when the trace's names or the categories on show have changed. */
void search_refresh(struct viewer *viewer);

/* The events on show that match; all of them if there is no search. */
struct filter search_filter(const struct viewer *viewer);
/* Selects the first match from the selection on, or from the left edge. */
void search_first(struct viewer *viewer);
/* With no search, goes to the next event with the selection's name. */
void search_next(struct viewer *viewer, int direction);
