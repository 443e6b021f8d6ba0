/* What explanations remember about a trace between questions. Opening one reads no events.
 * One thread per explainer; it borrows the trace, which must outlive it. */
#pragma once

#include "base/api.h"
#include "db/trace.h"

struct explainer;

struct explainer *explainer_open(struct trace *trace);
void explainer_close(struct explainer *explainer);
/* Forgets what it remembered. Call it after a trace_refresh that returned true. */
void explainer_refresh(struct explainer *explainer);
struct trace *explainer_trace(const struct explainer *explainer);
/* The ordering queries of explain/order.h. They last until explainer_refresh. */
struct order *explainer_order(struct explainer *explainer);
/* What is inside a range (explain/work/ranges.h), for as long. */
struct ranges *explainer_ranges(struct explainer *explainer);
/* Who waited for whom (explain/ranks/ranks.h), for as long. The first call reads the trace's NCCL kernels. */
const struct ranks *explainer_ranks(struct explainer *explainer);
/* Gives it those of another explainer of the same file, or NULL, and returns what it had, which may be NULL.
 */
struct ranks *explainer_swap_ranks(struct explainer *explainer, struct ranks *ranks);
/* An event's index among those kernels, or NOBODY; for any other event it reads nothing. */
int32_t explainer_nccl_kernel(struct explainer *explainer, const struct event *event);
