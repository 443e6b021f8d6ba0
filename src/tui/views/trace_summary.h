/* What the pane says when nothing is selected: the trace as a whole, and why it might mislead. */
#pragma once

#include "tui/state/viewer.h"

/* Notices that differ only in their process count once. */
size_t trace_summary_warning_count(const struct trace *trace);
void trace_summary_describe(struct viewer *viewer, struct document *document);
