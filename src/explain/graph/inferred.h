/* Causes of a late start that the trace does not state, inferred from what else the GPU did just then.
 * Each needs a culprit that let go within microseconds of the start; anything less stays unexplained. */
#pragma once

#include "explain/graph/needs.h"

/* The operations of the same process that ran at, or shortly before, an operation's start. They are
 * loaded on first use; free the list with vec_free. */
struct neighbours {
    const struct event *op;
    const event_list *nearby; /* if not NULL, it holds them all among others, which spares a search */
    event_list list;
    bool loaded;
};

/* For an operation that the API let start at `ready_ns`, and that did not. Sets needs->holder if it finds the
 * cause, and needs->partial if it finds a wait that cannot be followed. */
bool inferred_cause(struct explainer *explainer, const struct event *call, struct neighbours *neighbours,
                    int64_t ready_ns, struct needs *needs);

/* For a node of a graph whose edges are unknown: the sibling that it most likely followed. */
bool inferred_node_source(struct order *order, struct neighbours *neighbours, struct event *out);

/* How many times over a kernel's blocks fill its GPU. It errs low where the trace lacks a limit. */
double inferred_waves(struct trace *trace, const struct event *kernel);

#define MOST_CONNECTIONS 32
/* CUDA_DEVICE_MAX_CONNECTIONS as the process had it, or its default. */
int64_t inferred_connections(const struct trace *trace, int64_t process);
