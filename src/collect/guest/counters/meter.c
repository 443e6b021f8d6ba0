/* Turns the plan into CUPTI's configuration for one GPU, and CUPTI's data into the plan's outputs. */
#include "collect/guest/counters/session.h"

#include <math.h>
#include <stdlib.h>

static CUptiResult find_chip(struct meter *meter)
{
    const char *name;
    CUptiResult result = perf.ProfilerInitialize(&PARAMS(Profiler_Initialize, .pPriv = NULL));
    if (result || (result = perf_chip_name(meter->device, &name)))
        return result;
    for (int64_t i = 0; i < plan->chip_count; i++)
        if (strcmp(plan->chips[i].name, name) == 0)
            meter->chip = &plan->chips[i];
    return meter->chip ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CHIP_NAME;
}

static CUptiResult list_inputs(struct meter *meter)
{
    const struct plan_chip *chip = meter->chip;
    meter->names = calloc((size_t)chip->input_count, sizeof *meter->names);
    meter->inputs = calloc((size_t)chip->input_count, sizeof *meter->inputs);
    meter->outputs = calloc((size_t)chip->output_count, sizeof *meter->outputs);
    if (!meter->names || !meter->inputs || !meter->outputs)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    const char *name = (const char *)plan + chip->inputs_offset;
    for (int64_t i = 0; i < chip->input_count; i++, name += strlen(name) + 1)
        meter->names[i] = name;
    return CUPTI_SUCCESS;
}

/* Asked with an empty image, this gives only the size. */
static CUptiResult ask_availability(const struct meter *meter, CUcontext context, size_t *size)
{
    CUpti_Profiler_GetCounterAvailability_Params replay =
        PARAMS(Profiler_GetCounterAvailability, .ctx = context, .counterAvailabilityImageSize = *size,
               .pCounterAvailabilityImage = meter->availability.bytes);
    CUpti_PmSampling_GetCounterAvailability_Params sampling =
        PARAMS(PmSampling_GetCounterAvailability, .deviceIndex = meter->device,
               .counterAvailabilityImageSize = *size, .pCounterAvailabilityImage = meter->availability.bytes);
    bool replays = plan->mode == PLAN_REPLAY;
    CUptiResult result = replays ? perf.ProfilerGetCounterAvailability(&replay)
                                 : perf.PmSamplingGetCounterAvailability(&sampling);
    *size = replays ? replay.counterAvailabilityImageSize : sampling.counterAvailabilityImageSize;
    return result;
}

CUptiResult meter_open(struct meter *meter, uint32_t device, CUcontext context)
{
    size_t size = 0;
    meter->device = device;
    CUptiResult result = find_chip(meter);
    if (result || (result = list_inputs(meter)))
        return result;
    if ((result = ask_availability(meter, context, &size)) ||
        (result = perf_allocate(&meter->availability, size)) ||
        (result = ask_availability(meter, context, &size)))
        return result;
    return perf_schedule(&meter->schedule,
                         plan->mode == PLAN_REPLAY ? CUPTI_PROFILER_TYPE_RANGE_PROFILER
                                                   : CUPTI_PROFILER_TYPE_PM_SAMPLING,
                         meter->chip->name, size ? meter->availability.bytes : NULL, meter->names,
                         (size_t)meter->chip->input_count);
}

void meter_close(struct meter *meter)
{
    perf_schedule_free(&meter->schedule);
    free(meter->names);
    free(meter->availability.bytes);
    free(meter->data.bytes);
    free(meter->inputs);
    free(meter->outputs);
    *meter = (struct meter){0};
}

static double apply(int32_t operation, double left, double right)
{
    switch (operation) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    default:
        return right != 0 ? left / right : NAN; /* the program may have division by zero trapped */
    }
}

static void compute_outputs(struct meter *meter)
{
    const struct plan_step *step = (const void *)((const char *)plan + meter->chip->steps_offset);
    for (int64_t output = 0; output < meter->chip->output_count; output++, step++) {
        double stack[PLAN_MAX_DEPTH] = {0};
        for (int depth = 0; step->operation != PLAN_OUTPUT; step++) {
            if (step->operation == PLAN_INPUT || step->operation == PLAN_NUMBER) {
                stack[depth++] = step->operation == PLAN_INPUT ? meter->inputs[step->input] : step->number;
            } else if (depth > 1) {
                depth--;
                stack[depth - 1] = apply(step->operation, stack[depth - 1], stack[depth]);
            }
        }
        meter->outputs[output] = stack[0];
    }
}

CUptiResult meter_evaluate(struct meter *meter, size_t index)
{
    CUptiResult result = perf.ProfilerHostEvaluateToGpuValues(
        &PARAMS(Profiler_Host_EvaluateToGpuValues, .pHostObject = meter->schedule.host,
                .pCounterDataImage = meter->data.bytes, .counterDataImageSize = meter->data.size,
                .rangeIndex = index, .ppMetricNames = meter->names,
                .numMetrics = (size_t)meter->chip->input_count, .pMetricValues = meter->inputs));
    if (!result)
        compute_outputs(meter);
    return result;
}
