/* Ranges projected onto a GPU: from the first to the last of the work that was launched inside them. */
#pragma once

#include "tui/timeline/rows.h"

struct viewer;

struct projected {
    struct event range;
    int64_t start_ns, end_ns;
};

typedef VEC(struct projected) projected_list;

/* Leaves `out` alone and returns false if the range launched nothing on this device. */
bool projection_of(struct viewer *viewer, const struct event *range, int64_t device, struct projected *out);
/* The same for the track of one stream, or with 0 for all. The range's end may have been moved. */
bool projection_on(struct viewer *viewer, const struct event *range, int64_t device, int32_t stream,
                   struct projected *out);
/* Whether the answer for all streams is remembered. */
bool projection_is_known(struct viewer *viewer, const struct event *range, int64_t device);

/* Appends one lane's ranges whose work is on the axis, in order. Where they are too many to tell apart it
 * gives only the longest. `asked`, unless NULL, gets the filter that chose them. */
void projection_in_view(struct viewer *viewer, const struct node *node, int lane, projected_list *out,
                        struct filter *asked);

/* The lane's next or previous range that has work here, from the place (start_ns, id) on the host. */
bool projection_next(struct viewer *viewer, const struct node *node, int lane, int direction,
                     int64_t start_ns, int64_t id, struct projected *out);
