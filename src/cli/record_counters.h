/* The options of `cutline record` that ask for hardware counters, and what it says about them. */
#pragma once

#include "cli/verb.h"
#include "collect/record/recorder.h"

/* Start from NO_COUNTER_CHOICE, and put COUNTER_FLAGS(&choice) among the verb's flags. */
#define NO_COUNTER_CHOICE \
    ((struct counters_request){.interval_ns = UNKNOWN, .launch_skip = UNKNOWN, .launch_count = UNKNOWN})

/* clang-format off */
#define COUNTER_FLAGS(choice)                                                                               \
    {"metrics", 0, "LIST", "replay kernels to read these counters, or basic; see `cutline metrics`",        \
     .text = &(choice)->metrics, .joint = ','},                                                             \
    {"kernel", 0, "REGEX", "read them only of these kernels", .text = &(choice)->kernels, .joint = '|'},    \
    {"exclude-kernel", 0, "REGEX", "never replay these, as when they wait for each other",                  \
     .text = &(choice)->excluded, .joint = '|'},                                                            \
    {"launch-skip", 0, "N", "pass over the first N chosen launches", .integer = &(choice)->launch_skip},    \
    {"launch-count", 0, "N", "then measure at most N", .integer = &(choice)->launch_count},                 \
    {"gpu-metrics", 0, NULL, "sample SM, tensor, DRAM and PCIe load over time", .on = &(choice)->sampling}, \
    {"gpu-metrics-interval", 0, "TIME", "how often (200us)", .duration_ns = &(choice)->interval_ns}
/* clang-format on */

/* Plans what was asked for into the recording, and says how many passes it takes. Where the machine cannot
 * do it the recording stays an ordinary one, with a notice. Returns false after reporting a usage error. */
bool record_counters_plan(const struct verb *verb, struct counters_request choice,
                          struct recording *recording);
/* Says which launches were measured, and names those that were not. */
void record_counters_summarise(const struct recording *recording, struct trace *trace);
