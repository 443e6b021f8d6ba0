/* Adds the counters to the stand-in for libcupti. Listing and scheduling go to the real library, which needs
 * no GPU for them; the GPU's part is made up. A kernel's Nth counter is N times the number of the replay.
 *
 * STANDIN_REFUSE sets the error of enabling, and STANDIN_FORBID that of initialising.
 * STANDIN_OVERFLOW makes the second reading of samples overflow, and with STANDIN_KEEP_NS only
 * samples that recent are left to read, with no sign of the others. STANDIN_IDLE makes every counter 0. */
#include "collect/common/perf.h"
#include "standin.h"

#include <dlfcn.h>
#include <stdlib.h>

static CUptiResult result_from(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : CUPTI_SUCCESS;
}

#define DEFINE(name, type) CUptiResult cupti##name(CUpti_##type##_Params *p)
#define SUCCEED(name, type)   \
    DEFINE(name, type)        \
    {                         \
        return CUPTI_SUCCESS; \
    }
#define FORWARD(name)                                                                                 \
    DEFINE(ProfilerHost##name, Profiler_Host_##name)                                                  \
    {                                                                                                 \
        CUptiResult (*real)(void *) = dlsym(dlopen(REAL_CUPTI, RTLD_NOW), "cuptiProfilerHost" #name); \
        return real(p);                                                                               \
    }

FORWARD(Initialize)
FORWARD(Deinitialize)
FORWARD(GetSupportedChips)
FORWARD(GetBaseMetrics)
FORWARD(GetSubMetrics)
FORWARD(GetMetricProperties)
FORWARD(ConfigAddMetrics)
FORWARD(GetConfigImageSize)
FORWARD(GetConfigImage)
FORWARD(GetNumOfPasses)

SUCCEED(RangeProfilerSetConfig, RangeProfiler_SetConfig)
SUCCEED(RangeProfilerStop, RangeProfiler_Stop)
SUCCEED(RangeProfilerDecodeData, RangeProfiler_DecodeData)
SUCCEED(ProfilerGetCounterAvailability, Profiler_GetCounterAvailability)
SUCCEED(PmSamplingGetCounterAvailability, PmSampling_GetCounterAvailability)
SUCCEED(PmSamplingDisable, PmSampling_Disable)
SUCCEED(PmSamplingCounterDataImageInitialize, PmSampling_CounterDataImage_Initialize)
SUCCEED(PmSamplingStop, PmSampling_Stop)

static int replays, readings;
static bool enabled, knows_counters, has_exited;
static uint64_t interval_ns, from_ns, until_ns, max_samples;

static uint64_t now_ns(void)
{
    uint64_t now;
    cuptiGetTimestamp(&now);
    return now;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
    *device = 0;
    return CUPTI_SUCCESS;
}

DEFINE(ProfilerInitialize, Profiler_Initialize)
{
    return result_from("STANDIN_FORBID");
}

DEFINE(DeviceGetChipName, Device_GetChipName)
{
    p->pChipName = getenv("STANDIN_CHIP") ? getenv("STANDIN_CHIP") : "GH100";
    return result_from("STANDIN_FORBID");
}

DEFINE(RangeProfilerEnable, RangeProfiler_Enable)
{
    if (enabled)
        return CUPTI_ERROR_INVALID_OPERATION;
    p->pRangeProfilerObject = (void *)&replays;
    enabled = !result_from("STANDIN_REFUSE");
    return result_from("STANDIN_REFUSE");
}

DEFINE(RangeProfilerDisable, RangeProfiler_Disable)
{
    enabled = knows_counters = false;
    return CUPTI_SUCCESS;
}

DEFINE(RangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize)
{
    knows_counters = true;
    return CUPTI_SUCCESS;
}

DEFINE(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize)
{
    return knows_counters ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

DEFINE(RangeProfilerStart, RangeProfiler_Start)
{
    replays++;
    return CUPTI_SUCCESS;
}

DEFINE(RangeProfilerGetCounterDataInfo, RangeProfiler_GetCounterDataInfo)
{
    p->numTotalRanges = 1;
    return CUPTI_SUCCESS;
}

DEFINE(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues)
{
    for (size_t i = 0; i < p->numMetrics; i++)
        p->pMetricValues[i] = getenv("STANDIN_IDLE") ? 0 : (double)(i + 1) * (replays ? replays : 10);
    return CUPTI_SUCCESS;
}

DEFINE(PmSamplingEnable, PmSampling_Enable)
{
    p->pPmSamplingObject = (void *)&readings;
    return result_from("STANDIN_REFUSE");
}

DEFINE(PmSamplingSetConfig, PmSampling_SetConfig)
{
    interval_ns = p->samplingInterval;
    return CUPTI_SUCCESS;
}

DEFINE(PmSamplingGetCounterDataSize, PmSampling_GetCounterDataSize)
{
    max_samples = p->maxSamples;
    return CUPTI_SUCCESS;
}

static void note_exit(void)
{
    has_exited = true;
}

DEFINE(PmSamplingStart, PmSampling_Start)
{
    static bool registered;
    registered = registered || atexit(note_exit) == 0;
    until_ns = now_ns();
    return CUPTI_SUCCESS;
}

DEFINE(PmSamplingDecodeData, PmSampling_DecodeData)
{
    if (has_exited) /* as a library whose statics have been destroyed might */
        abort();
    from_ns = until_ns;
    p->overflow = getenv("STANDIN_OVERFLOW") && ++readings == 2;
    if (p->overflow)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    uint64_t now = now_ns(), kept_ns = getenv("STANDIN_KEEP_NS") ? result_from("STANDIN_KEEP_NS") : now;
    if (now - from_ns > kept_ns)
        from_ns = now - kept_ns;
    uint64_t samples = (now - from_ns) / interval_ns;
    until_ns = from_ns + (samples < max_samples ? samples : max_samples - 1) * interval_ns;
    return CUPTI_SUCCESS;
}

DEFINE(PmSamplingGetCounterDataInfo, PmSampling_GetCounterDataInfo)
{
    p->numCompletedSamples = (until_ns - from_ns) / interval_ns;
    return CUPTI_SUCCESS;
}

DEFINE(PmSamplingCounterDataGetSampleInfo, PmSampling_CounterData_GetSampleInfo)
{
    p->startTimestamp = from_ns + p->sampleIndex * interval_ns;
    p->endTimestamp = p->startTimestamp + interval_ns;
    return CUPTI_SUCCESS;
}
