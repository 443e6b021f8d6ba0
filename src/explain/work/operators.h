/* The shapes of a framework operator's inputs. ranges_operator finds the operator of a call. */
#pragma once

#include "base/buffer.h"
#include "db/trace.h"

/* Appends them as the trace has them, "[[32, 512], [512, 8], []]". False if it has none. */
bool operator_shapes(struct buffer *out, struct trace *trace, const struct event *op);
