#include "collect/guest/counters/replay.h"

enum {
    MAX_RANGES = 2 /* one more than is wanted, to notice a kernel that slipped in */
};

static struct meter meter;
static CUpti_RangeProfiler_Object *profiler;

/* Scheduling can take seconds, so the meter is kept for as long as the GPU is the same. */
static CUptiResult ready_meter(CUcontext context)
{
    uint32_t device = 0;
    CUptiResult result = perf.GetDeviceId(context, &device);
    if (result || (meter.chip && meter.device == device))
        return result;
    meter_close(&meter);
    if ((result = meter_open(&meter, device, context)))
        meter_close(&meter);
    return result;
}

/* Asking for the size is also how each new profiler learns which counters the data will hold. */
static CUptiResult ready_data(void)
{
    CUpti_RangeProfiler_GetCounterDataSize_Params size =
        PARAMS(RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = profiler,
               .pMetricNames = meter.names, .numMetrics = (size_t)meter.chip->input_count,
               .maxNumOfRanges = MAX_RANGES, .maxNumRangeTreeNodes = MAX_RANGES);
    CUptiResult result = perf.RangeProfilerGetCounterDataSize(&size);
    if (result || (result = perf_allocate(&meter.data, size.counterDataSize)))
        return result;
    return perf.RangeProfilerCounterDataImageInitialize(
        &PARAMS(RangeProfiler_CounterDataImage_Initialize, .pRangeProfilerObject = profiler,
                .counterDataSize = meter.data.size, .pCounterData = meter.data.bytes));
}

static CUptiResult configure(void)
{
    return perf.RangeProfilerSetConfig(
        &PARAMS(RangeProfiler_SetConfig, .pRangeProfilerObject = profiler,
                .configSize = meter.schedule.config.size, .pConfig = meter.schedule.config.bytes,
                .counterDataImageSize = meter.data.size, .pCounterDataImage = meter.data.bytes,
                .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = MAX_RANGES,
                .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1));
}

static void disable(void)
{
    perf.RangeProfilerDisable(&PARAMS(RangeProfiler_Disable, .pRangeProfilerObject = profiler));
}

CUptiResult replay_start(CUcontext context, struct meter **out)
{
    *out = &meter;
    CUpti_RangeProfiler_Enable_Params enabling = PARAMS(RangeProfiler_Enable, .ctx = context);
    CUptiResult result = ready_meter(context);
    if (result || (result = perf.RangeProfilerEnable(&enabling)))
        return result;
    profiler = enabling.pRangeProfilerObject;
    if ((result = ready_data()) || (result = configure()) ||
        (result = perf.RangeProfilerStart(&PARAMS(RangeProfiler_Start, .pRangeProfilerObject = profiler))))
        disable();
    return result;
}

static CUptiResult read_kernels(size_t *kernels)
{
    CUpti_RangeProfiler_DecodeData_Params decoding =
        PARAMS(RangeProfiler_DecodeData, .pRangeProfilerObject = profiler);
    CUpti_RangeProfiler_GetCounterDataInfo_Params found =
        PARAMS(RangeProfiler_GetCounterDataInfo, .pCounterDataImage = meter.data.bytes,
               .counterDataImageSize = meter.data.size);
    CUptiResult result = perf.RangeProfilerDecodeData(&decoding);
    if (result || (result = perf.RangeProfilerGetCounterDataInfo(&found)))
        return result;
    *kernels = found.numTotalRanges + decoding.numOfRangeDropped;
    return *kernels == 1 ? meter_evaluate(&meter, 0) : CUPTI_SUCCESS;
}

CUptiResult replay_stop(size_t *kernels)
{
    *kernels = 0;
    CUptiResult result =
        perf.RangeProfilerStop(&PARAMS(RangeProfiler_Stop, .pRangeProfilerObject = profiler));
    if (!result)
        result = read_kernels(kernels);
    disable();
    return result;
}
