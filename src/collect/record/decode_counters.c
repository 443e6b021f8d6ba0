/* The records of hardware counters and of samples. */
#include "collect/common/counter_plan.h"
#include "collect/record/decoder.h"
#include "db/samples.h"

static void add_measurement(struct decoder *decoder, const struct spool_record *record)
{
    struct spool_measurement known = {UNKNOWN, UNKNOWN};
    spool_unpack(record, &known, sizeof known);
    const char *reason = spool_text(record);
    if (measurement_state_name(known.state))
        counters_put_measurement(decoder->writer,
                                 &(struct measurement){decoder->process, record->key, known.state,
                                                       known.passes, *reason ? reason : NULL, NULL});
}

static void read_word(const struct spool_record *record, int64_t index, void *word)
{
    memcpy(word, &record->fields[__builtin_popcount(record->known) + index], sizeof(int64_t));
}

static void add_counters(struct decoder *decoder, const struct spool_record *record,
                         const struct spool_values *values)
{
    for (int64_t i = 0; i < values->metric_count; i++) {
        struct counter counter = {.metric = values->first_metric + i};
        read_word(record, i, &counter.value);
        counters_put(decoder->writer, decoder->process, record->key, counter);
    }
}

static void add_samples(struct decoder *decoder, const struct spool_record *record,
                        const struct spool_values *values)
{
    int64_t stride = 2 + values->metric_count;
    struct reading *readings = xcalloc((size_t)values->sample_count, sizeof *readings);
    for (int64_t i = 0; i < values->sample_count; i++) {
        int64_t start_ns, end_ns;
        read_word(record, i * stride, &start_ns);
        read_word(record, i * stride + 1, &end_ns);
        readings[i].start_ns = decoder_time_ns(decoder, start_ns);
        readings[i].end_ns = decoder_time_ns(decoder, end_ns);
    }
    for (int64_t metric = 0; metric < values->metric_count; metric++) {
        for (int64_t i = 0; i < values->sample_count; i++)
            read_word(record, i * stride + 2 + metric, &readings[i].value);
        samples_add(decoder->writer, decoder->process, values->device, values->first_metric + metric,
                    readings, (size_t)values->sample_count);
    }
    free(readings);
}

void decode_counter_record(struct decoder *decoder, const struct spool_record *record)
{
    if (record->type == RECORD_MEASUREMENT) {
        add_measurement(decoder, record);
        return;
    }
    struct spool_values values = {0};
    spool_unpack(record, &values, sizeof values);
    int64_t words = (int64_t)(spool_text_bytes(record) / 8);
    if (values.first_metric < 1 || values.first_metric > INT32_MAX || values.metric_count < 1 ||
        values.metric_count > words)
        return;
    if (record->type == RECORD_COUNTERS)
        add_counters(decoder, record, &values);
    else if (values.sample_count > 0 && values.sample_count <= words / (2 + values.metric_count))
        add_samples(decoder, record, &values);
}
