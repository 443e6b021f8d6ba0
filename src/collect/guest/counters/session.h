/* What the files of the counters' library share. It is a guest: it never exits, prints or blocks for long,
 * and when something fails it says so once in a notice and leaves an ordinary recording. */
#pragma once

#include "collect/common/counter_plan.h"
#include "collect/common/perf.h"
#include "collect/guest/counters/interface.h"

extern const struct counters_host *host;
extern const struct plan *plan;

/* The plan for one GPU, ready to be measured. Zeroed means empty. */
struct meter {
    const struct plan_chip *chip;
    uint32_t device;
    const char **names;
    struct perf_image availability, data;
    struct perf_schedule schedule;
    double *inputs, *outputs;
};

/* `context` is needed only for replay. On failure the caller still closes the meter. */
CUptiResult meter_open(struct meter *meter, uint32_t device, CUcontext context);
void meter_close(struct meter *meter);
/* Sets the inputs and outputs from one range or sample of the meter's data. */
CUptiResult meter_evaluate(struct meter *meter, size_t index);

/* Says in the trace that counters or samples could not be had. */
void session_refused(CUptiResult result);
/* Shows the time since `start_ns` as the profiler's. */
void session_overhead(const struct counted_call *call, int64_t start_ns, const char *name);

extern const struct counters_guest REPLAYING_GUEST, SAMPLING_GUEST;
/* False, after a notice, if launches cannot be measured. */
bool launches_start(void);
