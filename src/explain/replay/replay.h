/* Replays a job as if something had been different: it changes the schedule of the job's graph, and runs it.
 */
#pragma once

#include "base/error.h"
#include "base/string_list.h"
#include "explain/graph/schedule.h"

/* The operations whose names match `target` were `factor` times as fast. */
struct change {
    char *target;
    double factor;
};

typedef VEC(struct change) change_list;

/* Free it with strings_free(&prediction.assumptions). */
struct prediction {
    int64_t before_ns, after_ns;
    string_list assumptions; /* whole sentences */
};

/* Fails if a change matches nothing, or the trace's times cannot be trusted. */
bool replay_predict(const struct graph *graph, const change_list *changes, struct prediction *out,
                    struct error *error);
