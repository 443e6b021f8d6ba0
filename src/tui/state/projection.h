/* Ranges projected onto a GPU: from the first to the last of the work that was launched inside them. */
#pragma once

#include "tui/timeline/rows.h"

struct viewer;

/* An event, and the time over which a row draws it. */
struct projected {
    struct event event;
    int64_t start_ns, end_ns;
};

typedef VEC(struct projected) projected_list;

/* Leaves `out` alone and returns false if the range launched nothing on this device. */
bool projection_of(struct viewer *viewer, const struct event *range, int64_t device, struct projected *out);

/* When the work on the axis was launched, at the earliest: a queue can be many screens deep. */
int64_t projection_earliest_launch_ns(struct viewer *viewer, int32_t process);

/* Appends one lane's ranges whose work is on the axis, in order. Where they are too many to tell apart it
 * gives only the longest. `dense`, unless NULL, gets the stretches that hold the others' work. */
void projection_in_view(struct viewer *viewer, const struct node *node, int lane, projected_list *out,
                        projected_list *dense);

/* The lane's next or previous range that has work here, from the place (start_ns, id) on the host. */
bool projection_next(struct viewer *viewer, const struct node *node, int lane, int direction,
                     int64_t start_ns, int64_t id, struct projected *out);
