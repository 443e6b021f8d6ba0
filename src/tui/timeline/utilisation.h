/* How busy several tracks were together in each column: the time in which any of them was.
 *
 * The summaries give only bounds: no less than the busiest lane, and no more than all lanes added up. Where
 * the two would be drawn differently, the column's events are read and the answer is cached. */
#pragma once

#include "base/map.h"
#include "tui/timeline/axis.h"
#include "tui/timeline/budget.h"
#include "tui/timeline/rows.h"

/* `identity` names the group in the cache. Fills a cell for each column, in which each category keeps its
 * share. A column that the budget does not reach is left at its upper bound, and makes it return false.
 * `kernel_ns` gets each column's kernels added up. */
bool utilisation_cells(struct trace *trace, const struct axis *axis, const track_list *tracks,
                       int64_t identity, struct map *cache, struct budget *budget, struct cell *cells,
                       int64_t *kernel_ns);
/* The same for a whole trace on an axis without folds. Of many events it reads a sample: a few
 * of the lanes that are briefer than a column, and the overlap at a few places. */
void utilisation_sketch(struct trace *trace, const struct axis *axis, const track_list *tracks,
                        struct cell *cells);
