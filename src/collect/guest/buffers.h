/* GPU rows, from CUPTI's activity buffers. The buffers are chunks of the spool, so that what CUPTI has
 * written but not delivered can still be read, here or by the recorder after a crash. */
#pragma once

#include <stdbool.h>

/* Call once, after subscribing. On failure a notice says why. */
bool buffers_start(void);
void buffers_trace_gpu(bool on);
void buffers_trace_unified_memory(void);
/* Collects the times that a context's end would lose. For the program's own threads. */
void buffers_flush_before_reset(void);
/* Has CUPTI deliver what it can. Forcing gives up on unfinished work, so it is for the end alone. */
void buffers_flush(bool forced);
