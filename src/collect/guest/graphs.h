/* Records the nodes and edges of CUDA graphs as CUPTI announces them, also while the window is closed:
 * a graph built early may be launched inside it. Call from CUPTI's callbacks, on the thread given. */
#pragma once

#include "collect/guest/threads.h"

#include <cupti_callbacks.h>

void graphs_enable_callbacks(void);
/* The CUgraphNodeType that a call of this name can make, or UNKNOWN. */
int64_t graphs_node_type(const char *call_name);
void graphs_changed(struct guest_thread *thread, CUpti_CallbackId change, const CUpti_GraphData *data);
/* Fills in the open call's graph and node. */
void graphs_end_call(struct guest_thread *thread);
