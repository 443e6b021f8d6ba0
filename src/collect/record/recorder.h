/* Runs a program under the collector and drains its spool into a trace until it has ended. */
#pragma once

#include "collect/record/counters/counters.h"
#include "collect/record/drain.h"

struct recording {
    char *const *command;
    const char *path;
    const char *spool_parent; /* NULL for the usual place */
    bool force, live;
    struct spool_settings settings; /* what to record; the recorder fills in the rest */
    struct counters_plan counters;
    void (*say)(const char *format, ...) __attribute__((format(printf, 1, 2)));
};

struct recording_outcome {
    int status; /* the program's, as a shell gives it; or why it did not start */
    struct drain_totals totals;
    bool has_trace; /* false if there was nothing to put in one */
};

bool recorder_run(const struct recording *recording, struct recording_outcome *outcome, struct error *error);
