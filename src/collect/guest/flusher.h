/* The collector's one thread. It flushes CUPTI at intervals, keeps the window's time, and makes the last
 * flush when the process exits, which waits for it only so long. */
#pragma once

#include <stdbool.h>

bool flusher_start(void);
