/* Turns the Python frames of a PyTorch trace, which are spans of time, into the stacks of the calls inside
 * them and into host samples. Frames and calls must come by start time, outer frames first. */
#pragma once

#include "import/common/builder.h"

struct python_stacks;

struct python_stacks *python_stacks_create(struct writer *writer, struct builder *builder);
/* `text` is like "model.py(12): forward", and must outlast the stacks. With `is_whole` it is a list of such
 * frames, innermost first, with semicolons between them. */
void python_stacks_enter(struct python_stacks *stacks, const struct span *frame, int64_t tid,
                         const char *text, bool is_whole);
/* UNKNOWN if no frame is open on the call's thread. */
int64_t python_stacks_at(struct python_stacks *stacks, const struct span *call, int64_t tid);
/* Writes the last samples, and frees it. */
void python_stacks_finish(struct python_stacks *stacks);
