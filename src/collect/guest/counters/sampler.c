/* Samples each GPU from the program's first call on it, so that the slow start does not fall into a later
 * capture range. The GPU writes samples into a buffer by itself, and the collector's thread reads them at
 * each flush, so the program's work is left as it is. */
#include "collect/guest/counters/session.h"

#include "base/alloc.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_DEVICES = 64,
    FLUSHES_HELD = 16, /* by the GPU's buffer */
    FLUSHES_DECODED = 4,
    SAMPLE_BYTES = 12 << 10, /* in that buffer, on an H100 */
    MAX_ROUNDS = 16,
    GAP_INTERVALS = 8,
    START_SLACK_NS = 10000000, /* between the host's clock and the first sample's */
    RECORD_WORDS = 2048
};

struct sampler {
    struct meter meter;
    CUpti_PmSampling_Object *object; /* NULL unless it is running */
    bool tried, overflowed;
    int64_t started_ns, last_end_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sampler samplers[MAX_DEVICES];
static atomic_bool wanted; /* the recording has been on since the last flush */
static atomic_bool has_evaluated;
static atomic_int contexts_destroyed;
static _Atomic pid_t owner;

static int64_t samples_a_flush(void)
{
    return MIN(host->flush_interval_ns / plan->interval_ns + 1, INT32_MAX);
}

static uint32_t samples_a_round(void)
{
    return (uint32_t)CLAMP(samples_a_flush() * FLUSHES_DECODED, 256, 16384);
}

/* Turing and the A100 count the interval in cycles of a clock near 1 GHz, and Turing can only keep its oldest
 * samples. Each sample states its own times, so the interval need not be exact. */
static CUptiResult configure(const struct sampler *sampler)
{
    const struct perf_image *config = &sampler->meter.schedule.config;
    const char *chip = sampler->meter.chip->name;
    bool is_turing = strncmp(chip, "TU", 2) == 0;
    int64_t bytes = CLAMP(samples_a_flush() * FLUSHES_HELD * SAMPLE_BYTES, 8 << 20, 256 << 20);
    return perf.PmSamplingSetConfig(
        &PARAMS(PmSampling_SetConfig, .pPmSamplingObject = sampler->object, .configSize = config->size,
                .pConfig = config->bytes, .hardwareBufferSize = (size_t)bytes >> 20 << 20,
                .samplingInterval = (uint64_t)plan->interval_ns,
                .triggerMode = is_turing || strcmp(chip, "GA100") == 0
                                   ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                   : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL,
                .hwBufferAppendMode = is_turing ? CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_OLDEST
                                                : CUPTI_PM_SAMPLING_HARDWARE_BUFFER_APPEND_MODE_KEEP_LATEST));
}

static CUptiResult clear_data(const struct sampler *sampler)
{
    return perf.PmSamplingCounterDataImageInitialize(
        &PARAMS(PmSampling_CounterDataImage_Initialize, .pPmSamplingObject = sampler->object,
                .counterDataSize = sampler->meter.data.size, .pCounterData = sampler->meter.data.bytes));
}

static CUptiResult switch_on(struct sampler *sampler)
{
    struct meter *meter = &sampler->meter;
    CUpti_PmSampling_Enable_Params enabling = PARAMS(PmSampling_Enable, .deviceIndex = meter->device);
    CUptiResult result = perf.PmSamplingEnable(&enabling);
    if (result)
        return result;
    sampler->object = enabling.pPmSamplingObject;
    sampler->last_end_ns = 0;
    CUpti_PmSampling_GetCounterDataSize_Params size = PARAMS(
        PmSampling_GetCounterDataSize, .pPmSamplingObject = sampler->object, .pMetricNames = meter->names,
        .numMetrics = (size_t)meter->chip->input_count, .maxSamples = samples_a_round());
    if ((result = configure(sampler)) || (result = perf.PmSamplingGetCounterDataSize(&size)) ||
        (result = perf_allocate(&meter->data, size.counterDataSize)) || (result = clear_data(sampler)))
        return result;
    result = perf.PmSamplingStart(&PARAMS(PmSampling_Start, .pPmSamplingObject = sampler->object));
    sampler->started_ns = host->now_ns();
    return result;
}

static void stop(const struct sampler *sampler)
{
    perf.PmSamplingStop(&PARAMS(PmSampling_Stop, .pPmSamplingObject = sampler->object));
}

static void switch_off(struct sampler *sampler)
{
    if (sampler->object)
        perf.PmSamplingDisable(&PARAMS(PmSampling_Disable, .pPmSamplingObject = sampler->object));
    sampler->object = NULL;
}

static void report_overflow(struct sampler *sampler)
{
    if (!sampler->overflowed)
        host->notice(NOTICE_SAMPLES_LOST,
                     "The buffer of GPU %u's samples overflowed, so its graphs have gaps. Raise "
                     "--gpu-metrics-interval, or lower --flush-interval.",
                     sampler->meter.device);
    sampler->overflowed = true;
}

struct batch {
    struct spool_values values;
    int64_t words[RECORD_WORDS];
    size_t used;
};

static void write_batch(struct batch *batch)
{
    if (batch->used)
        host->write(&(struct spool_entry){.type = RECORD_SAMPLES,
                                          SPOOL_FIELDS(batch->values),
                                          .text = (const char *)batch->words,
                                          .text_bytes = batch->used * sizeof *batch->words});
    batch->values.sample_count = 0;
    batch->used = 0;
}

static void add_sample(struct sampler *sampler, size_t index, bool keep, struct batch *batch)
{
    struct meter *meter = &sampler->meter;
    CUpti_PmSampling_CounterData_GetSampleInfo_Params times =
        PARAMS(PmSampling_CounterData_GetSampleInfo, .pPmSamplingObject = sampler->object,
               .pCounterDataImage = meter->data.bytes, .counterDataImageSize = meter->data.size,
               .sampleIndex = index);
    if (perf.PmSamplingCounterDataGetSampleInfo(&times) != CUPTI_SUCCESS)
        return;
    int64_t start_ns = (int64_t)times.startTimestamp, end_ns = (int64_t)times.endTimestamp;
    /* A buffer that keeps its latest samples loses the others unannounced, so only the times tell. The first
     * sample has no true start, and one after lost ones spans the gap with the counts of its own. */
    bool is_first = !sampler->last_end_ns;
    int64_t covered_ns = is_first ? sampler->started_ns + START_SLACK_NS : sampler->last_end_ns;
    bool follows_gap = end_ns - covered_ns > GAP_INTERVALS * plan->interval_ns;
    sampler->last_end_ns = end_ns;
    if (!keep)
        return;
    if (follows_gap)
        report_overflow(sampler);
    size_t count = (size_t)meter->chip->output_count;
    if (is_first || follows_gap || meter_evaluate(meter, index) != CUPTI_SUCCESS)
        return;
    has_evaluated = true;
    if (batch->used + 2 + count > RECORD_WORDS)
        write_batch(batch);
    batch->words[batch->used++] = start_ns;
    batch->words[batch->used++] = end_ns;
    memcpy(batch->words + batch->used, meter->outputs, count * sizeof(double));
    batch->used += count;
    batch->values.sample_count++;
}

static CUptiResult read_round(struct sampler *sampler, bool keep, bool *has_more)
{
    static struct batch batch;
    const struct meter *meter = &sampler->meter;
    CUpti_PmSampling_DecodeData_Params decoding =
        PARAMS(PmSampling_DecodeData, .pPmSamplingObject = sampler->object,
               .pCounterDataImage = meter->data.bytes, .counterDataImageSize = meter->data.size);
    CUpti_PmSampling_GetCounterDataInfo_Params found =
        PARAMS(PmSampling_GetCounterDataInfo, .pCounterDataImage = meter->data.bytes,
               .counterDataImageSize = meter->data.size);
    CUptiResult result = perf.PmSamplingDecodeData(&decoding);
    if (decoding.overflow || result == CUPTI_ERROR_OUT_OF_MEMORY)
        report_overflow(sampler);
    if (perf.PmSamplingGetCounterDataInfo(&found) != CUPTI_SUCCESS)
        found.numCompletedSamples = 0;
    /* The stop reason does not always say that the image filled up. Its last sample is incomplete then. */
    *has_more = decoding.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL ||
                found.numCompletedSamples + 1 >= samples_a_round();
    batch.values =
        (struct spool_values){meter->chip->first_metric, meter->chip->output_count, meter->device, 0};
    for (size_t i = 0; i < found.numCompletedSamples; i++)
        add_sample(sampler, i, keep, &batch);
    write_batch(&batch);
    return result ? result : clear_data(sampler);
}

static void read_samples(struct sampler *sampler, bool keep, bool is_last)
{
    CUptiResult result = CUPTI_SUCCESS;
    bool has_more = true;
    if (is_last)
        stop(sampler);
    for (int round = 0; round < MAX_ROUNDS && has_more && !result; round++)
        result = read_round(sampler, keep, &has_more);
    if (!result && !is_last)
        return;
    if (!is_last)
        stop(sampler);
    switch_off(sampler);
    /* A buffer that has overflowed stays unreadable until sampling starts anew. */
    if (result == CUPTI_ERROR_OUT_OF_MEMORY)
        result = is_last ? CUPTI_SUCCESS : switch_on(sampler);
    if (result) {
        switch_off(sampler);
        session_refused(result);
    }
}

static void read_all(bool is_last)
{
    pthread_mutex_lock(&lock);
    bool keep = atomic_exchange(&wanted, host->is_recording()) || host->is_recording();
    for (struct sampler *sampler = samplers; sampler < samplers + MAX_DEVICES; sampler++)
        if (sampler->object)
            read_samples(sampler, keep, is_last);
    pthread_mutex_unlock(&lock);
}

static void read_at_exit(void)
{
    int saved_errno = errno;
    if (getpid() == owner)
        read_all(true);
    errno = saved_errno;
}

/* Exit handlers run newest first, and CUPTI adds its own as it first samples and first evaluates. The
 * collector's last flush comes after those, too late to call it, so this follows each of the two. */
static void read_before_cupti_exits(void)
{
    owner = getpid();
    atexit(read_at_exit);
}

static void on_flush(bool last)
{
    static bool followed_evaluation;
    read_all(last || host->is_over());
    if (has_evaluated && !followed_evaluation && !last) {
        followed_evaluation = true;
        read_before_cupti_exits();
    }
}

static void cover_device(const struct counted_call *call)
{
    uint32_t device;
    if (perf.GetDeviceId(call->data->context, &device) != CUPTI_SUCCESS || device >= MAX_DEVICES)
        return;
    struct sampler *sampler = &samplers[device];
    pthread_mutex_lock(&lock);
    if (!sampler->tried) {
        int64_t start_ns = host->now_ns();
        bool is_recorded = host->is_recording();
        sampler->tried = true;
        CUptiResult result = meter_open(&sampler->meter, device, NULL);
        if (result || (result = switch_on(sampler))) {
            switch_off(sampler);
            session_refused(result);
        }
        read_before_cupti_exits();
        if (is_recorded)
            session_overhead(call, start_ns, "Sampling set-up");
    }
    pthread_mutex_unlock(&lock);
}

static bool uses_gpu(enum api_class class)
{
    return api_makes_work(class) || class == API_PREFETCH || class == API_ALLOC;
}

static void on_call(const struct counted_call *call)
{
    static _Thread_local struct {
        CUcontext context;
        int generation;
    } covered;
    CUcontext context = call->data->context;
    if (call->data->callbackSite != CUPTI_API_ENTER || host->is_over())
        return;
    if (!atomic_load_explicit(&wanted, memory_order_relaxed) && host->is_recording())
        wanted = true;
    if (call->class == API_RESET)
        read_all(false);
    if (!context || !uses_gpu(call->class) ||
        (context == covered.context && covered.generation == contexts_destroyed))
        return;
    covered.context = context;
    covered.generation = contexts_destroyed;
    cover_device(call);
}

static void on_context_destroyed(CUcontext context)
{
    (void)context;
    contexts_destroyed++;
}

const struct counters_guest SAMPLING_GUEST = {on_call, on_context_destroyed, on_flush};
