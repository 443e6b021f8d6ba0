/* CUPTI's interfaces to the counters, looked up in a library that is already open. Needs only libc and
 * survives a lack of memory, so the guest and the recorder share it. */
#pragma once

#include <cupti_activity.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <stdbool.h>

/* clang-format off */
#define PERF_HOST_FUNCTIONS(each)                                                                             \
    each(GetResultString) each(ProfilerInitialize) each(DeviceGetChipName) each(ProfilerHostInitialize)       \
    each(ProfilerHostDeinitialize) each(ProfilerHostGetSupportedChips) each(ProfilerHostGetBaseMetrics)       \
    each(ProfilerHostGetSubMetrics) each(ProfilerHostGetMetricProperties) each(ProfilerHostConfigAddMetrics)  \
    each(ProfilerHostGetConfigImageSize) each(ProfilerHostGetConfigImage) each(ProfilerHostGetNumOfPasses)    \
    each(ProfilerHostEvaluateToGpuValues) each(GetDeviceId)
#define PERF_REPLAY_FUNCTIONS(each)                                                                           \
    each(ProfilerGetCounterAvailability) each(RangeProfilerEnable) each(RangeProfilerDisable)                 \
    each(RangeProfilerGetCounterDataSize) each(RangeProfilerCounterDataImageInitialize)                       \
    each(RangeProfilerSetConfig) each(RangeProfilerStart) each(RangeProfilerStop)                             \
    each(RangeProfilerDecodeData) each(RangeProfilerGetCounterDataInfo)
#define PERF_SAMPLING_FUNCTIONS(each)                                                                         \
    each(PmSamplingGetCounterAvailability) each(PmSamplingEnable) each(PmSamplingDisable)                     \
    each(PmSamplingSetConfig) each(PmSamplingGetCounterDataSize) each(PmSamplingCounterDataImageInitialize)   \
    each(PmSamplingStart) each(PmSamplingStop) each(PmSamplingDecodeData) each(PmSamplingGetCounterDataInfo)  \
    each(PmSamplingCounterDataGetSampleInfo)
#define PERF_MEMBER(name) __typeof__(cupti##name) *name; /* NOLINT(bugprone-macro-parentheses) */

/* perf.Name is cuptiName. */
extern struct perf {
    PERF_HOST_FUNCTIONS(PERF_MEMBER)
    PERF_REPLAY_FUNCTIONS(PERF_MEMBER)
    PERF_SAMPLING_FUNCTIONS(PERF_MEMBER)
} perf;
/* clang-format on */

/* The argument of a CUPTI function, with its size set: PARAMS(PmSampling_Start, .pPmSamplingObject = x). */
#define PARAMS(type, ...) \
    ((CUpti_##type##_Params){.structSize = CUpti_##type##_Params_STRUCT_SIZE, __VA_ARGS__})

/* False if the library is too old for this kind of measuring. */
bool perf_load(void *library, CUpti_ProfilerType type);

#define PERF_TOO_OLD                                                                                  \
    "this libcupti is too old to read counters; install CUPTI from CUDA 12.6 Update 2 or later, and " \
    "name it with --cupti PATH"

struct perf_reason {
    char text[320];
};

const char *perf_result_name(CUptiResult result);
/* Why the counters cannot be had, and the remedy, as a clause. */
struct perf_reason perf_explain(CUptiResult result);

/* `*name` is the library's own. */
CUptiResult perf_chip_name(size_t device, const char **name);

struct perf_image {
    uint8_t *bytes;
    size_t size;
};

/* Gives the image this many zeroed bytes. */
CUptiResult perf_allocate(struct perf_image *image, size_t size);

/* A set of counters, scheduled into passes. Zeroed means empty. */
struct perf_schedule {
    CUpti_Profiler_Host_Object *host;
    struct perf_image config;
    size_t passes;
};

/* `availability` may be NULL. CUPTI keeps it and `names`. The schedule must be freed whatever the result. */
CUptiResult perf_schedule(struct perf_schedule *schedule, CUpti_ProfilerType type, const char *chip,
                          const uint8_t *availability, const char **names, size_t count);
void perf_schedule_free(struct perf_schedule *schedule);
