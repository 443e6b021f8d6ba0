/* Counters as people read them. */
#pragma once

#include "base/buffer.h"
#include "db/counters.h"
#include "explain/thresholds.h"

/* Appends "12.5%", "3.2 KiB", "1.2 TB/s", "44,034 instructions" and so on, from one of CUPTI's units. */
void counter_text(struct buffer *text, double value, const char *unit);
/* The same for a metric, with what its name leaves unsaid: "0.2 instructions/cycle per scheduler". */
void counter_text_of(struct buffer *text, double value, const struct metric *metric);
/* Appends "0.75 to 0.76" or "1 KiB to 3 MiB"; nothing if the two read alike. */
void counter_text_spread(struct buffer *text, double least, double most, const char *unit);
bool counter_text_is_inexact(double value, const struct metric *metric);
/* Why the value should not be taken as read from the hardware, or NULL. */
const char *counter_text_caveat(double value, const struct metric *metric);
/* Whether the metric depends on what the caches held when the kernel began. */
bool counter_text_feels_caches(const struct metric *metric);
