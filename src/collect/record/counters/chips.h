/* Opens libcupti in the recorder, and finds which chips to plan for. */
#pragma once

#include "collect/common/counter_plan.h"
#include "collect/common/perf.h"
#include "collect/record/counters/counters.h"

struct chips {
    size_t count;
    char names[PLAN_MAX_CHIPS][PLAN_CHIP_BYTES];
};

/* The request's chip, or else each kind that the machine has. `perf` is loaded if this succeeds. */
enum counters_outcome chips_find(const struct counters_request *request, struct chips *chips,
                                 struct error *error);

static inline CUpti_ProfilerType chips_profiler(const struct counters_request *request)
{
    return request->sampling ? CUPTI_PROFILER_TYPE_PM_SAMPLING : CUPTI_PROFILER_TYPE_RANGE_PROFILER;
}
