/* One kernel's counters as text. A table with the kernel's name on each line would not fit 80 columns. */
#pragma once

#include "explain/stats/stats_counters.h"

void counter_sheet_print(const char *kernel, int64_t launches, const struct counter_row *rows, size_t count);
