/* A call's site: the place in the user's own code that made it, picked out of the call's stack.
 * Text comes back as the trace or the file gave it: clean it (base/text.h) before it reaches a terminal. */
#pragma once

#include "base/buffer.h"
#include "db/trace.h"

/* The innermost of `frames` that is the user's own, or NULL. CUDA, frameworks, system libraries, Python's
 * library and site-packages are not. A frame with a line is preferred to one further in that has none. */
const struct frame *site_in_frames(const struct frame *frames, size_t count);

/* The same for a stack id (UNKNOWN and 0 give NULL). It asks trace_stack, and the frame
 * lasts as long as that result. To go over many calls, group them by call_detail.stack first. */
const struct frame *site_of_stack(struct trace *trace, int64_t stack);

/* Whether a stack's lines are where its functions begin, and not where they made their calls. */
bool site_lines_are_definitions(const struct trace *trace, const struct frame *frames, size_t count);

enum site_style {
    SITE_BRIEF, /* "train.py:12 in step": no folders, template arguments or parameters */
    SITE_FULL   /* "/home/me/train.py:12 in step": all that is known, so it also serves as a key */
};

/* Appends the frame as one line. With no source file it is "step (app+0x1a2b)" or "app+0x1a2b".
 * A site from a source that knows only where functions begin is "step (defined at train.py:8)". */
void site_describe(struct buffer *out, const struct frame *frame, enum site_style style);

#define SITE_MAX_FILE_BYTES (4 << 20)
#define SITE_MAX_LINE_BYTES 240

/* Appends the frame's line of source, without its indentation and cut to SITE_MAX_LINE_BYTES. Appends nothing
 * and returns false unless the file is the very one that was recorded (db/source_stamp.h), unchanged, of at
 * most SITE_MAX_FILE_BYTES, and has text on that line. Reads the file each time. */
bool site_source_line(struct buffer *out, const struct trace *trace, const struct frame *frame);
