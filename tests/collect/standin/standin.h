/* A stand-in for libcupti, so that the real collector runs with no GPU. These are the controls through
 * which a test program plays the driver's part.
 *
 * It keeps buffers as CUPTI 13.0 was seen to: an operation's record is written at its launch, flagged as
 * unfinished; a flush fills in its times; a buffer with an unfinished record is held back; and a forced
 * flush delivers such records with no times.
 *
 * STANDIN_VERSION sets the version that it reports, and with it the records' sizes.
 * STANDIN_SUBSCRIBE sets the error that subscribing returns.
 * STANDIN_WSL gives it the clock that CUPTI has under WSL. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

/* Calls the subscriber, if it enabled this callback. */
void standin_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
bool standin_in_callback(void); /* this thread */
/* Adds a record of an enabled kind. `record` has room for the largest. One that `hangs` never finishes. */
void standin_record(const void *record, bool hangs);
extern _Atomic uint32_t standin_next_correlation;
/* The first subscription starts it, once the GPU has no work. */
extern _Atomic bool standin_is_started, standin_has_endless_work;
void standin_drop_records(size_t count);
/* What the id functions answer for a stream, graph or node. Default streams go by CU_STREAM_LEGACY and,
 * for the calling thread, CU_STREAM_PER_THREAD. */
void standin_set_id(const void *handle, uint64_t id);
bool standin_is_subscribed(void);
bool standin_kind_is_enabled(CUpti_ActivityKind kind);

/* In the stand-in for libcuda: the sizes of a kernel's parameters, ending with 0. */
void standin_set_parameters(const void *function, const size_t *sizes);

union standin_any_record {
    CUpti_ActivityKind kind;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityOverhead overhead;
    CUpti_ActivityDevice4 device;
    CUpti_ActivityContext context;
    CUpti_ActivityStream stream;
    CUpti_ActivityUnifiedMemoryCounter2 unified;
    uint64_t words[64];
};
