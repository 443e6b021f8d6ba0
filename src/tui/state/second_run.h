/* Another run of the job, drawn under the timeline's rows at the same scale. It has a viewer of its own,
 * which takes no keys and follows the first one's window. */
#pragma once

#include "tui/widgets/document.h"

#include "db/trace.h"

struct viewer;

/* A moment that is the same in both runs, such as the start of one step. */
struct meeting {
    int64_t first_ns, second_ns;
};

/* Zeroed means that there is none. */
struct second_run {
    struct viewer *viewer;
    const char *label;
    VEC(struct meeting) meetings; /* in order; at least one */
    struct document summary;      /* for the pane */
    VEC(bool) collapsed;          /* the first run's nodes, before they made room */
};

/* Takes over `trace`. The caller then adds the meetings and the summary. */
struct second_run *second_run_open(struct viewer *viewer, struct trace *trace, const char *label);
/* Shares the lines out between the two runs. */
void second_run_make_room(struct viewer *viewer);
void second_run_close(struct viewer *viewer);
/* Lays the second run out under the first, with the two aligned at the step in view. */
void second_run_follow(struct viewer *viewer);
