/* Pieces of sentences that several captions and findings share. Results are returned by value, as in
 * base/units.h, with long names cut short. */
#pragma once

#include "base/buffer.h"
#include "db/trace.h"

struct phrase {
    char text[256];
};

struct phrase phrase_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct phrase phrase_name(struct trace *trace, int64_t name);
/* "kernel spin in stream 7", "a 2 MiB upload in stream 13" */
struct phrase phrase_op(struct trace *trace, const struct event *op);
/* "3.2 KiB  pageable → device", with what is unknown left out. */
struct phrase phrase_transfer(const struct op_detail *detail, bool is_memset);
/* " on a copy engine", or "" if the trace does not say. */
const char *phrase_engine(const struct op_detail *detail, enum category category);
/* "kernel", "copy", "memset" or "graph" */
const char *phrase_noun(enum category category);
/* The user's own line that made the call, or "". */
struct phrase phrase_site(struct trace *trace, const struct event *call);
struct phrase phrase_stack_site(struct trace *trace, int64_t stack);
/* "3%", or "under 1%" */
struct phrase phrase_share(int64_t part, int64_t whole);
