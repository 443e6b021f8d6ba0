/* What passes between the injected library and the library that reads counters. */
#pragma once

#include "base/api.h"
#include "collect/common/spool.h"

#include <cupti_callbacks.h>

/* A callback of the driver or the runtime, with what the collector knows of the outermost call. */
struct counted_call {
    const CUpti_CallbackData *data;
    enum api_class class;
    bool is_driver, is_captured; /* only the driver's launches say whether they are captured */
    uint32_t tid;
    int64_t correlation;
    const struct call_detail *detail;
    void *stream, *function; /* of the driver's launch */
};

/* Any thread may call these. */
struct counters_host {
    void *cupti;
    const char *spool_folder;
    int64_t flush_interval_ns;
    int64_t (*now_ns)(void);
    bool (*is_recording)(void);
    bool (*is_over)(void);
    void (*write)(const struct spool_entry *entry);
    uint32_t (*text_id)(const char *text);
    void (*notice)(enum notice_kind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
    void (*pause_kernel_records)(bool paused);
};

struct counters_guest {
    void (*call)(const struct counted_call *call);
    void (*context_destroyed)(CUcontext context);
    void (*flush)(bool last); /* on the collector's own thread */
};

#define COUNTERS_ENTRY "cutline_counters_start"
/* `given` lasts for good. Gives NULL, after a notice, if nothing can be measured. */
const struct counters_guest *cutline_counters_start(const struct counters_host *given);
