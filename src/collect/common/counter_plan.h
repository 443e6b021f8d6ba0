/* What the recorder asks the traced processes to measure, as a file in the spool folder, and the fields
 * of the records that come back. Both sides come from the same build.
 *
 * CUPTI's counters are a plan's inputs. Its outputs are the trace's metrics, each a formula of inputs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PLAN_FILE "counters.plan"
#define PLAN_LIBRARY "libcutline-counters.so"
#define PLAN_DURATION "gpu__time_duration.sum" /* the first input of every replay */

enum {
    PLAN_MAX_CHIPS = 8,
    PLAN_CHIP_BYTES = 16,
    PLAN_PATTERN_BYTES = 2048,
    PLAN_MAX_DEPTH = 16 /* of a formula's stack */
};

enum plan_mode {
    PLAN_REPLAY = 1,
    PLAN_SAMPLE
};

/* Formulas are in postfix order, one after another. The operators are their own characters. */
enum plan_operation {
    PLAN_INPUT = 1,
    PLAN_NUMBER,
    PLAN_OUTPUT
};

struct plan_step {
    int32_t operation, input;
    double number;
};

/* Offsets count from the start of the plan. */
struct plan_chip {
    char name[PLAN_CHIP_BYTES];
    int64_t first_metric; /* the trace's id of its first output; the others follow on */
    int64_t input_count, output_count;
    int64_t inputs_offset; /* names, each ending with a NUL */
    int64_t steps_offset;
};

struct plan {
    int64_t mode;
    int64_t launch_skip, launch_count;
    int64_t interval_ns;
    char kernels[PLAN_PATTERN_BYTES], excluded[PLAN_PATTERN_BYTES]; /* regular expressions, or empty */
    int64_t chip_count;
    struct plan_chip chips[PLAN_MAX_CHIPS];
};

/* How each notice begins that says why nothing could be measured. */
static inline const char *plan_refusal(bool sampling)
{
    return sampling ? "The GPU's load could not be sampled" : "Counters could not be read";
}

/* RECORD_MEASUREMENT */
struct spool_measurement {
    int64_t state, passes;
};

/* RECORD_COUNTERS has `metric_count` doubles after these. RECORD_SAMPLES has `sample_count` times: a start
 * and an end, then as many doubles. */
struct spool_values {
    int64_t first_metric, metric_count, device, sample_count;
};
