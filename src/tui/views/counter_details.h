/* A kernel's occupancy and counters, for the details pane. */
#pragma once

#include "db/trace.h"
#include "tui/widgets/document.h"

/* For a kernel or the call that launched it. Unless `complete`, a long list is cut short. */
void counter_details_describe(struct trace *trace, const struct event *event, bool complete,
                              struct document *document);
