/* What `stats` and `diff` share: the flags that choose events, and how a row is named for people. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "cli/verb.h"
#include "explain/stats/stats.h"

/* Start from NO_SCOPE_CHOICE, and put SCOPE_FLAGS(&choice) among the verb's flags. */
#define NO_SCOPE_CHOICE    \
    ((struct stats_scope){ \
        .from_ns = UNKNOWN, .to_ns = UNKNOWN, .pid = UNKNOWN, .device = UNKNOWN, .stream = UNKNOWN})

/* clang-format off */
#define SCOPE_FLAGS(scope)                                                                                   \
    {"from", 0, "TIME", "only what ends after this time, such as 1.5s", .duration_ns = &(scope)->from_ns},   \
    {"to", 0, "TIME", "only what starts before this time", .duration_ns = &(scope)->to_ns},                  \
    {"range", 0, "PATTERN", "only what was called or launched in such a range",                              \
     .text = &(scope)->range, .once = true},                                                                 \
    {"name", 0, "PATTERN", "only these names; * and ? are wildcards", .text = &(scope)->name, .once = true}, \
    {"pid", 0, "PID", "only this process", .integer = &(scope)->pid, .once = true},                          \
    {"device", 0, "N", "only this GPU", .integer = &(scope)->device, .once = true},                          \
    {"stream", 0, "N", "only this stream", .integer = &(scope)->stream, .once = true},                       \
    {"short-names", 0, NULL, "one row for all of a kernel's instantiations", .on = &(scope)->short_names}
/* clang-format on */

/* Completes the scope from what the flags set. Returns false after reporting a usage error. */
bool scope_finish(const struct verb *verb, struct stats_scope *scope);
/* Fails, naming what the trace has instead, if the scope asks for a process, GPU, stream or range that the
 * trace lacks: an empty report would pass for an answer. */
bool scope_check(struct trace *trace, const struct stats_scope *scope, struct error *error);

/* Labels rows by their short names, and with as much more as tells them apart. Note every row first. */
struct labels {
    struct bytemap uses;
    struct buffer text;
};

void labels_note(struct labels *labels, const struct stats_row *row);
const char *labels_get(struct labels *labels, const struct stats_row *row); /* lasts until the next call */
void labels_free(struct labels *labels);
