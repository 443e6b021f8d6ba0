/* Tells the user of a reading verb why its answer could mislead. */
#pragma once

#include "db/trace.h"

/* Prints the trace's warnings to stderr, each after `file` unless that is NULL. */
void warnings_say(const struct trace *trace, const char *file);
/* Only that of distorted or predicted times, for output that has no other way to say so. */
void warnings_say_distortion(const struct trace *trace);
/* Only those that findings do not state, such as how several files fit together. */
void warnings_say_other(const struct trace *trace);
