/* Causes of a late start that the trace does not state, inferred from what else the GPU did just then.
 * Each needs a culprit that let go within microseconds of the start; anything less stays unexplained. */
#pragma once

#include "explain/graph/edges.h"

/* The operations of the same process that ran at, or shortly before, an operation's start. */
struct neighbours {
    const struct event *op;
    const op_window *nearby; /* if not NULL, it holds them all among others, which spares a search */
    VEC(struct event) list;
    bool loaded;
};

/* Does nothing the second time. Free the list with vec_free. */
void inferred_load_neighbours(struct order *order, struct neighbours *neighbours);

/* For an operation that the API let start at `ready_ns`, and that did not. Sets hold->edge if it finds the
 * cause, and hold->partial if it finds a wait that cannot be followed. */
bool inferred_cause(struct order *order, struct neighbours *neighbours, int64_t ready_ns, struct hold *hold);

/* For a node of a graph whose edges are unknown: the sibling that it most likely followed. */
bool inferred_node_source(struct order *order, struct neighbours *neighbours, struct event *out);

/* How many times over a kernel's blocks fill its GPU. It errs low where the trace lacks a limit. */
double inferred_waves(struct trace *trace, const struct event *kernel);

#define MOST_CONNECTIONS 32
/* CUDA_DEVICE_MAX_CONNECTIONS as the process had it, or its default. */
int64_t inferred_connections(const struct trace *trace, int64_t process);
