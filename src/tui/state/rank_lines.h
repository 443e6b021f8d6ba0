/* A job of several ranks: one line for each, the one that the others wait for most at the top, and the
 * selected collective on all of them. */
#pragma once

#include "base/map.h"
#include "db/events.h"
#include "explain/ranks/ranks.h"
#include "tui/widgets/document.h"

struct viewer;

/* Of the longest run of steady steps; or of all after the warm-up, if the rank is far later in those; or
 * without steps of the whole trace. */
struct rank_sum {
    struct rank_total total;
    int64_t steps, length_ns;
    int64_t usual_late_ns; /* of the median rank */
};

/* Zeroed means that nothing is known. */
struct rank_lines {
    bool is_job;               /* several processes, and kernels that communicate */
    const struct ranks *ranks; /* NULL until the collectives have been matched */
    struct rank_sum *sums;     /* by process id */
    int64_t others;
    VEC(struct event) peers; /* the selected collective's kernels on all ranks, by id */
};

/* Before the first frame. It orders the ranks only if that is quick. */
void rank_lines_glance(struct viewer *viewer);
bool rank_lines_are_due(const struct viewer *viewer);
/* Matches the collectives, and puts the ranks in order. A million take a second. */
void rank_lines_order(struct viewer *viewer);
/* Call it when the selection has changed. */
void rank_lines_find_peers(struct viewer *viewer);
void rank_lines_free(struct rank_lines *lines);

bool rank_lines_is_peer(const struct rank_lines *lines, int64_t id);
/* How long a kernel waited for another rank; 0 if it did not, or that is not known. */
int64_t rank_lines_wait_ns(const struct rank_lines *lines, int64_t id);
/* "+81 ms", by which this rank is late in a step, on average; "" where that is too little to
 * mention, or the rank is on time in the window. */
struct quantity rank_lines_lateness(const struct viewer *viewer, int32_t process);
void rank_lines_describe(const struct rank_lines *lines, int32_t process, const char *label,
                         struct document *document);
