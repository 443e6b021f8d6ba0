/* Measures one launch, and writes what became of it. The caller keeps every other launch out meanwhile. */
#pragma once

#include "collect/guest/counters/session.h"

enum measure_result {
    MEASURE_BEGUN,
    MEASURE_SKIPPED,
    MEASURE_IMPOSSIBLE /* for this launch and every later one; a notice says why */
};

/* On entering the driver's launch, and if that gave MEASURE_BEGUN, on leaving it. */
enum measure_result measure_begin(const struct counted_call *call);
void measure_end(const struct counted_call *call);
/* Any thread may call this one. `reason` is a clause. */
void measure_skip(const struct counted_call *call, const char *reason);
