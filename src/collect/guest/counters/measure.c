#include "collect/guest/counters/measure.h"

#include "base/alloc.h"
#include "collect/guest/counters/driver.h"
#include "collect/guest/counters/replay.h"
#include "db/counters.h"

#include <stdio.h>

enum {
    VALUES_A_RECORD = 2048
};

#define LONGEST_KERNEL_NS 1e15

static struct {
    struct meter *meter;
    int64_t start_ns;
} current;

static void write_state(const struct counted_call *call, enum measurement_state state, const char *reason)
{
    struct spool_measurement measurement = {state, UNKNOWN};
    if (state != MEASUREMENT_SKIPPED)
        measurement.passes = (int64_t)current.meter->schedule.passes;
    host->write(&(struct spool_entry){
        .type = RECORD_MEASUREMENT, .key = call->correlation, SPOOL_FIELDS(measurement), SPOOL_TEXT(reason)});
}

void measure_skip(const struct counted_call *call, const char *reason)
{
    write_state(call, MEASUREMENT_SKIPPED, reason);
}

static void announce_distortion(void)
{
    static bool announced;
    if (!announced)
        host->notice(NOTICE_DISTORTED,
                     "Kernels were replayed one at a time to read their counters, so the times "
                     "here are not those of a normal run. For timing, record again without "
                     "--metrics.");
    announced = true;
}

/* Says beforehand what will take long, and gives the reason that stands if the replay never ends. */
static const char *warn_of_delay(void)
{
    static bool remarked;
    if (current.meter->schedule.passes == 1 || !driver_memory_is_half_full())
        return "its replay never ended; if it waits for another kernel or for the host, leave it out with "
               "--exclude-kernel";
    const char *remark = "over half of the GPU's memory is in use, and replay must first copy the program's "
                         "share elsewhere, which can take minutes; a list that fits one pass needs no copy";
    if (!remarked)
        host->write(&(struct spool_entry){.type = RECORD_REMARK, SPOOL_TEXT(remark)});
    remarked = true;
    return "its replay never ended. Copying the GPU's memory is slow when over half is in use: try a smaller "
           "input, or a list that fits one pass. If it waits for another kernel or for the host, leave it "
           "out with --exclude-kernel";
}

/* While CUPTI traces a kernel it adds instructions to it, which the counters would count. */
static CUptiResult start(CUcontext context)
{
    host->pause_kernel_records(true);
    CUptiResult result = replay_start(context, &current.meter);
    if (result)
        host->pause_kernel_records(false);
    return result;
}

enum measure_result measure_begin(const struct counted_call *call)
{
    current.start_ns = host->now_ns();
    if (!driver_await_followed(call->data->context)) {
        measure_skip(
            call, "a kernel that must not be replayed was still running, and may have been waiting for it");
        return MEASURE_SKIPPED;
    }
    if (driver_synchronize() != CUDA_SUCCESS) {
        measure_skip(call, "earlier GPU work had failed");
        return MEASURE_SKIPPED;
    }
    CUptiResult result = start(call->data->context);
    session_overhead(call, current.start_ns, "Counter set-up");
    if (result) {
        session_refused(result);
        return MEASURE_IMPOSSIBLE;
    }
    announce_distortion();
    write_state(call, MEASUREMENT_UNFINISHED, warn_of_delay());
    current.start_ns = host->now_ns();
    return MEASURE_BEGUN;
}

/* The kernel stands where its replay began, and lasts as long as one pass of it. */
static void write_kernel(const struct counted_call *call, bool measured)
{
    const struct call_detail *launch = call->detail;
    double duration_ns = current.meter->inputs[0];
    measured = measured && duration_ns >= 0 && duration_ns < LONGEST_KERNEL_NS;
    struct spool_operation kernel;
    spool_forget_fields(&kernel, sizeof kernel);
    kernel.category = CATEGORY_KERNEL;
    kernel.end_ns = measured ? current.start_ns + (int64_t)duration_ns : 0;
    kernel.device = current.meter->device;
    kernel.stream = launch->stream;
    kernel.detail.context = call->data->contextUid;
    kernel.detail.grid_x = launch->grid_x;
    kernel.detail.grid_y = launch->grid_y;
    kernel.detail.grid_z = launch->grid_z;
    kernel.detail.block_x = launch->block_x;
    kernel.detail.block_y = launch->block_y;
    kernel.detail.block_z = launch->block_z;
    kernel.detail.dynamic_shared_bytes = launch->shared_bytes;
    driver_describe_kernel(call->function, current.meter->device, &kernel.detail);
    host->write(
        &(struct spool_entry){.type = RECORD_OPERATION,
                              .time_ns = measured ? current.start_ns : 0,
                              .key = call->correlation,
                              .name = call->data->symbolName ? host->text_id(call->data->symbolName) : 0,
                              SPOOL_FIELDS(kernel)});
}

static void write_counters(const struct counted_call *call)
{
    const struct plan_chip *chip = current.meter->chip;
    for (int64_t first = 0; first < chip->output_count; first += VALUES_A_RECORD) {
        int64_t count = MIN(chip->output_count - first, VALUES_A_RECORD);
        struct spool_values values = {chip->first_metric + first, count, UNKNOWN, UNKNOWN};
        host->write(&(struct spool_entry){.type = RECORD_COUNTERS,
                                          .key = call->correlation,
                                          SPOOL_FIELDS(values),
                                          .text = (const char *)(current.meter->outputs + first),
                                          .text_bytes = (size_t)count * sizeof(double)});
    }
    write_state(call, MEASUREMENT_DONE, "");
}

static void write_failure(const struct counted_call *call, const char *what, const char *error_name)
{
    char reason[256];
    snprintf(reason, sizeof reason, "%s (%s)", what, error_name);
    write_state(call, MEASUREMENT_FAILED, reason);
}

void measure_end(const struct counted_call *call)
{
    const CUresult *returned = call->data->functionReturnValue;
    CUresult launched = returned ? *returned : CUDA_SUCCESS, ran = driver_synchronize();
    size_t kernels;
    CUptiResult result = replay_stop(&kernels);
    bool measured = !launched && !ran && !result && kernels == 1;
    if (measured)
        write_counters(call);
    else if (ran)
        write_failure(call, "it failed on the GPU", driver_result_name(ran));
    else if (launched)
        write_failure(call, "its launch failed", driver_result_name(launched));
    else if (result)
        write_failure(call, "CUPTI could not read its counters", perf_result_name(result));
    else
        write_state(call, MEASUREMENT_FAILED,
                    kernels ? "CUPTI measured other work along with it" : "CUPTI did not replay it");
    if (!launched)
        write_kernel(call, measured);
    host->pause_kernel_records(false);
    session_overhead(call, current.start_ns, "Kernel replay");
}
