/* A walk as plain text on stdout. */
#pragma once

#include "learn/walk_text.h"
#include "tui/tui.h"

/* Every slide with its source, its question and its picture. `trace` is the run's. */
void transcript_print_walk(const struct lesson_run *run, struct trace *trace,
                           const struct tui_options *options);
void transcript_print_claims(const struct lesson_run *run, const struct tui_options *options);
