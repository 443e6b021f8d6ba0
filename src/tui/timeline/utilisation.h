/* How busy several tracks were together: the time in which any of them was.
 *
 * The summaries give only bounds: no less than the busiest lane, and no more than all lanes added up. Where
 * the two would be drawn differently, the column's events are read and the answer is remembered. What is too
 * much to read within a frame is drawn at its upper bound, and left for utilisation_work. */
#pragma once

#include "base/map.h"
#include "tui/timeline/axis.h"
#include "tui/timeline/rows.h"

struct lane_sum {
    struct cell cell; /* of all lanes added up */
    int64_t total_ns, busiest_lane_ns;
};

typedef VEC(struct lane_sum) lane_sums;

/* Zeroed means empty. */
struct utilisation {
    struct map busy_ns; /* by a column's start, and a hash of its length and tracks */
    VEC(struct utilisation_job *) jobs;
    int64_t events_read; /* in this frame */
};

/* Drops the work that the last frame left. */
void utilisation_begin_frame(struct utilisation *utilisation);
void utilisation_free(struct utilisation *utilisation);

/* Replaces the contents of `sums` with an entry for each column. */
void utilisation_sum(struct trace *trace, const struct axis *axis, const track_list *tracks, lane_sums *sums);
/* Fills `cells` from the sums, with overlap counted once. Each category keeps its share. */
void utilisation_cells(struct utilisation *utilisation, struct trace *trace, const struct axis *axis,
                       const track_list *tracks, const lane_sums *sums, struct cell *cells);

/* Does about a millisecond of what the last frame left. Draw again once there are no jobs. */
void utilisation_work(struct utilisation *utilisation, struct trace *trace);
