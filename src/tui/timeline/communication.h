/* Tells the columns in which kernels mostly communicated from those in which they computed. The summaries
 * know only categories, so this reads a few events for each column. */
#pragma once

#include "tui/timeline/axis.h"

/* Zeroed means that no name has been looked at. */
struct communication {
    bool *names;                 /* by name id; NULL if none communicates */
    bool is_known, has_too_many; /* names to look through, so that events are judged as they are read */
};

/* By name id; NULL if none communicates, or there are too many to look through. */
const bool *communication_names(struct communication *known, struct trace *trace);
/* Adds to each column the time that the matches of `filter` spent communicating in it. */
void communication_add(struct communication *known, struct trace *trace, const struct axis *axis,
                       struct filter filter, int64_t *column_ns);
void communication_forget(struct communication *known);
