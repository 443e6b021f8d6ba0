#include "collect/record/cut.h"

#include "base/buffer.h"

struct cut {
    struct decoder *decoder;
    const struct spool_settings *settings;
    const struct spool_spans *spans;
    struct map stacks; /* (type, key) to a copy of the record, which waits to be used; then to 0 */
    struct map call_places;
    VEC(struct buffer) calls; /* for each thread, the record of a call that began outside the spans */
    struct map window_places;
    VEC(struct spool_span) windows; /* the process's own */
    struct buffer refusal;          /* the last notice that CUPTI could not be had */
};

struct cut *cut_new(struct decoder *decoder, const struct spool_settings *settings,
                    const struct spool_spans *spans)
{
    struct cut *cut = xcalloc(1, sizeof *cut);
    *cut = (struct cut){.decoder = decoder, .settings = settings, .spans = spans};
    return cut;
}

void cut_free(struct cut *cut)
{
    if (!cut)
        return;
    for (size_t i = 0; i < cut->stacks.capacity; i++)
        if (cut->stacks.entries[i].used)
            free((void *)cut->stacks.entries[i].value);
    vec_each (call, &cut->calls)
        buffer_free(call);
    map_free(&cut->stacks);
    map_free(&cut->call_places);
    map_free(&cut->window_places);
    vec_free(&cut->calls);
    vec_free(&cut->windows);
    buffer_free(&cut->refusal);
    free(cut);
}

static bool holds(const struct cut *cut, int64_t time_ns)
{
    return spans_meet(cut->spans, time_ns, time_ns);
}

/* Naming a stack's frames is slow, and most of a long run's stacks are of other times. */
static void use_stack(struct cut *cut, enum record_type type, int64_t key)
{
    int64_t *waiting = map_find(&cut->stacks, type, key);
    if (!waiting || !*waiting)
        return;
    decoder_record(cut->decoder, (const void *)*waiting);
    free((void *)*waiting);
    *waiting = 0;
}

static struct buffer *outside_call(struct cut *cut, uint32_t tid)
{
    return vec_at_slot(&cut->calls, map_slot(&cut->call_places, tid, 0), (struct buffer){0});
}

static bool takes_call(struct cut *cut, const struct spool_record *record)
{
    struct buffer *call = outside_call(cut, record->tid);
    buffer_clear(call);
    if (!holds(cut, record->time_ns))
        buffer_append(call, record, record->words * (size_t)8);
    return !call->size;
}

static bool takes_return(struct cut *cut, const struct spool_record *record)
{
    struct buffer *outside = outside_call(cut, record->tid);
    const struct spool_record *call = outside->size ? (const void *)outside->data : NULL;
    outside->size = 0;
    if (call && (call->key != record->key || !spans_meet(cut->spans, call->time_ns, record->time_ns)))
        return false;
    if (call)
        decoder_record(cut->decoder, call);
    struct call_detail outcome = {.stack = UNKNOWN};
    spool_unpack(record, &outcome, sizeof outcome);
    use_stack(cut, RECORD_STACK, outcome.stack);
    return true;
}

static bool takes_operation(const struct cut *cut, const struct spool_record *record)
{
    struct spool_span ran = spool_record_span(record);
    if (record->time_ns && record->time_ns <= cut->spans->latest.until_ns)
        return spans_meet(cut->spans, ran.from_ns, ran.until_ns);
    return record->key <= cut->decoder->last_correlation;
}

static bool takes_run(struct cut *cut, const struct spool_record *record)
{
    struct host_run run = {0};
    spool_unpack(record, &run, sizeof run);
    bool takes = spans_meet(cut->spans, run.start_ns, run.end_ns);
    if (takes)
        use_stack(cut, RECORD_HOST_STACK, run.stack);
    return takes;
}

/* What went wrong stays wrong, except that a later attach may get the CUPTI that an earlier one could not. */
static bool takes_notice(struct cut *cut, const struct spool_record *record)
{
    if (record->key != NOTICE_GPU_NOT_TRACED || !cut->settings->stands_by)
        return true;
    buffer_clear(&cut->refusal);
    buffer_append(&cut->refusal, record, record->words * (size_t)8);
    return false;
}

static bool takes(struct cut *cut, const struct spool_record *record)
{
    switch (record->type) {
    case RECORD_STACK:
    case RECORD_HOST_STACK:
        if (!map_find(&cut->stacks, record->type, record->key))
            *map_slot(&cut->stacks, record->type, record->key) = (intptr_t)spool_file_copy_record(record);
        return false;
    case RECORD_WINDOW:
        vec_at_slot(&cut->windows, map_slot(&cut->window_places, record->key, 0),
                    (struct spool_span){.from_ns = record->key})
            ->until_ns = record->time_ns ? record->time_ns : INT64_MAX;
        return false;
    case RECORD_NOTICE:
        return takes_notice(cut, record);
    case RECORD_CALL:
        return takes_call(cut, record);
    case RECORD_RETURN:
        return takes_return(cut, record);
    case RECORD_OPERATION:
        return takes_operation(cut, record);
    case RECORD_HOST_RUN:
        return takes_run(cut, record);
    case RECORD_RANGE_END:
        return holds(cut, record->key);
    case RECORD_RANGE_BEGIN:
    case RECORD_MARK:
    case RECORD_OVERHEAD:
    case RECORD_PAGE_FAULT:
        return holds(cut, record->time_ns);
    default:
        return true;
    }
}

void cut_record(void *context, const struct spool_record *record)
{
    struct cut *cut = context;
    if (takes(cut, record))
        decoder_record(cut->decoder, record);
}

static void add_window(struct cut *cut, struct spool_span window, struct spool_span span)
{
    int64_t until_ns = MIN(window.until_ns, span.until_ns);
    if (span_meets(span, window.from_ns, window.until_ns))
        decoder_window(cut->decoder, MAX(window.from_ns, span.from_ns), until_ns == INT64_MAX ? 0 : until_ns);
}

void cut_finish(struct cut *cut)
{
    const struct spool_spans *spans = cut->spans;
    vec_each (call, &cut->calls)
        if (call->size && ((const struct spool_record *)call->data)->time_ns < spans->latest.from_ns)
            decoder_record(cut->decoder, (const void *)call->data);
    if (cut->refusal.size && !cut->decoder->file->header->traces_gpu)
        decoder_record(cut->decoder, (const void *)cut->refusal.data);
    int64_t started_ns = cut->decoder->file->header->started_ns;
    if (!cut->settings->stands_by && started_ns < spans->latest.from_ns)
        vec_push(&cut->windows, (struct spool_span){started_ns, INT64_MAX});
    vec_each (window, &cut->windows) {
        add_window(cut, *window, spans->earlier);
        add_window(cut, *window, spans->latest);
    }
}
