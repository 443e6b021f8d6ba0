/* Nsight Systems, and recordings by release 0.1.0, keep a stack for only some calls. A call without one most
 * likely came from the same line as others that hold the same place in the program's repeating pattern: the
 * same call, after the same calls and the same two kernels. Several of those must have a stack, and all
 * agree.
 */
#pragma once

#include "base/map.h"
#include "db/trace.h"

/* Start with only `trace` set. */
struct likely_stacks {
    struct trace *trace;
    struct map names;  /* by a call's name, once those were read: 1 if none has a site, and else 2 */
    struct map places; /* by the hash of a place: an index into `witnesses`, counting from 1 */
    VEC(struct witnesses) witnesses;
};

/* The call's own stack, or that of one like it, or UNKNOWN. Of an `inferred` one only the site is likely. */
int64_t likely_stack(struct likely_stacks *stacks, const struct event *call, bool *inferred);
void likely_stacks_free(struct likely_stacks *stacks);
