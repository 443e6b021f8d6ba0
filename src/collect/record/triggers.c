#include "collect/record/triggers.h"

#include "base/api.h"
#include "base/map.h"
#include "base/units.h"

#include <stdio.h>

#define GRAPHS_STREAM (-1)                /* a graph's work runs on streams of the driver's choosing */
#define LEAST_DELAY_NS INT64_C(100000000) /* the system's scheduler makes smaller ones all the time */

enum {
    STEADY_BEATS = 8,
    LASTING_BEATS = 200, /* more than a model has layers */
    MOST_IDLE = 4096,    /* threads or streams, of a program that keeps making new ones */
    MAX_BEATS = 1 << 16
};

struct watched_call {
    int64_t correlation, start_ns, stream, context; /* start_ns is 0 between calls */
    uint32_t tid, name;
    enum api_class class;
    bool launches, is_told;
};

struct watched_stream {
    int64_t id;
    int64_t launched, finished;   /* the latest correlations */
    int64_t launched_in, context; /* of the latest launch; the first is not `id` for graphs */
    int64_t moved_ns;
    bool is_told;
};

/* The recurrence of one kernel of one size. */
struct beat {
    int64_t last_ns, usual_ns, steady_count;
    int64_t last_kernel, usual_work; /* the same, counted in the process's kernels */
};

struct triggers {
    struct spool_file *file;
    struct trigger_limits limits;
    struct map call_places, stream_places, beat_places, classes_by_name;
    VEC(struct watched_call) calls;
    VEC(struct watched_stream) streams;
    VEC(struct beat) beats;
    int64_t last_work_ns, kernels;
    int64_t step_ns; /* the longest steady beat: a kernel that runs once in a step has it */
    struct alarm alarm;
    bool has_faulted;
};

struct triggers *triggers_new(struct spool_file *file, struct trigger_limits limits)
{
    struct triggers *triggers = xcalloc(1, sizeof *triggers);
    triggers->file = file;
    triggers->limits = limits;
    return triggers;
}

void triggers_free(struct triggers *triggers)
{
    map_free(&triggers->call_places);
    map_free(&triggers->stream_places);
    map_free(&triggers->beat_places);
    map_free(&triggers->classes_by_name);
    vec_free(&triggers->calls);
    vec_free(&triggers->streams);
    vec_free(&triggers->beats);
    free(triggers);
}

static const char *text_of(const struct triggers *triggers, uint32_t id)
{
    const char *text = spool_file_text(triggers->file, id);
    return text ? text : "";
}

static struct watched_call *call_of(struct triggers *triggers, uint32_t tid)
{
    return vec_at_slot(&triggers->calls, map_slot(&triggers->call_places, tid, 0), (struct watched_call){0});
}

static struct watched_stream *stream_of(struct triggers *triggers, int64_t id)
{
    return vec_at_slot(&triggers->streams, map_slot(&triggers->stream_places, id, 0),
                       (struct watched_stream){.id = id});
}

static void see_call(struct triggers *triggers, const struct spool_record *record)
{
    struct call_detail detail = {.stream = UNKNOWN, .context = UNKNOWN};
    spool_unpack(record, &detail, sizeof detail);
    int64_t *class = map_slot(&triggers->classes_by_name, record->name, 0);
    if (!*class)
        *class = api_classify(text_of(triggers, record->name)) + 1;
    *call_of(triggers, record->tid) =
        (struct watched_call){.correlation = record->key,
                              .start_ns = record->time_ns,
                              .stream = detail.stream,
                              .context = detail.context,
                              .tid = record->tid,
                              .name = record->name,
                              .class = *class - 1,
                              .launches = *class - 1 == API_GRAPH_LAUNCH || detail.grid_x};
}

/* A wait that returns proves its work finished, also where another profiler has taken the records. */
static void see_wait(struct triggers *triggers, const struct watched_call *call, int64_t end_ns)
{
    vec_each (stream, &triggers->streams)
        if (stream->launched > stream->finished && stream->context == call->context &&
            (call->class == API_DEVICE_SYNC || stream->launched_in == call->stream)) {
            stream->finished = MAX(stream->finished, MIN(stream->launched, call->correlation));
            stream->moved_ns = MAX(stream->moved_ns, end_ns);
        }
}

/* Returns when the call began. */
static int64_t see_return(struct triggers *triggers, const struct spool_record *record)
{
    struct watched_call *call = call_of(triggers, record->tid);
    if (call->correlation != record->key)
        return record->time_ns;
    struct call_detail outcome = {.stream = call->stream};
    spool_unpack(record, &outcome, sizeof outcome);
    int64_t id = call->class == API_GRAPH_LAUNCH ? GRAPHS_STREAM : outcome.stream, start_ns = call->start_ns;
    call->start_ns = 0;
    if (call->launches && triggers->file->header->traces_gpu && !outcome.result && !outcome.captured &&
        id != UNKNOWN) {
        struct watched_stream *stream = stream_of(triggers, id);
        if (stream->launched <= stream->finished)
            stream->moved_ns = MAX(stream->moved_ns, record->time_ns);
        stream->launched = MAX(stream->launched, record->key);
        stream->launched_in = outcome.stream;
        stream->context = call->context;
    }
    if (!outcome.result && (call->class == API_DEVICE_SYNC || call->class == API_STREAM_SYNC))
        see_wait(triggers, call, record->time_ns);
    if (spool_result_is_fault(outcome.result) && !triggers->has_faulted) {
        triggers->has_faulted = true;
        triggers->alarm = (struct alarm){.kind = ALARM_FAULT, .since_ns = start_ns};
        snprintf(triggers->alarm.text, sizeof triggers->alarm.text, "a call reported a GPU fault (error %d)",
                 (int)outcome.result);
    }
    return start_ns;
}

/* A kernel that runs once in each layer is steady for a while too. It then pauses while other work runs, and
 * a delay that is long for it may be little for the step. */
static bool marks_steps(const struct triggers *triggers, const struct beat *beat, int64_t work)
{
    return beat->steady_count >= LASTING_BEATS ||
           (beat->steady_count >= STEADY_BEATS && beat->usual_ns >= triggers->step_ns / 2 &&
            work <= 2 * beat->usual_work);
}

static void see_beat(struct triggers *triggers, int64_t name, int64_t shape, int64_t start_ns)
{
    if (triggers->beats.count >= MAX_BEATS && !map_find(&triggers->beat_places, name, shape))
        return;
    struct beat *beat = vec_at_slot(&triggers->beats, map_slot(&triggers->beat_places, name, shape),
                                    (struct beat){.last_ns = start_ns, .last_kernel = triggers->kernels + 1});
    int64_t interval_ns = start_ns - beat->last_ns, work = ++triggers->kernels - beat->last_kernel;
    if (interval_ns <= 0)
        return;
    if (interval_ns - beat->usual_ns >= LEAST_DELAY_NS && marks_steps(triggers, beat, work) &&
        interval_ns / triggers->limits.slow_factor >= beat->usual_ns && !triggers->alarm.since_ns) {
        triggers->alarm = (struct alarm){ALARM_SLOW_STEP, beat->last_ns, interval_ns, ""};
        snprintf(triggers->alarm.text, sizeof triggers->alarm.text,
                 "work that had recurred every %s came after %s", units_duration(beat->usual_ns).text,
                 units_duration(interval_ns).text);
    }
    bool is_steady = interval_ns / 2 < beat->usual_ns && beat->usual_ns / 2 < interval_ns;
    *beat = (struct beat){.last_ns = start_ns,
                          .last_kernel = triggers->kernels,
                          .usual_ns =
                              is_steady ? beat->usual_ns + (interval_ns - beat->usual_ns) / 8 : interval_ns,
                          .usual_work = is_steady ? MAX(work, beat->usual_work) : work,
                          .steady_count = is_steady ? beat->steady_count + 1 : 0};
    if (beat->steady_count >= STEADY_BEATS)
        triggers->step_ns = MAX(triggers->step_ns, beat->usual_ns);
}

static void see_operation(struct triggers *triggers, const struct spool_record *record)
{
    struct spool_operation operation = {.detail.graph = UNKNOWN};
    spool_unpack(record, &operation, sizeof operation);
    const struct op_detail *detail = &operation.detail;
    struct watched_stream *stream =
        stream_of(triggers, detail->graph == UNKNOWN ? operation.stream : GRAPHS_STREAM);
    stream->finished = MAX(stream->finished, record->key);
    stream->moved_ns = MAX(stream->moved_ns, operation.end_ns);
    stream->is_told = false;
    triggers->last_work_ns = MAX(triggers->last_work_ns, operation.end_ns);
    if (record->time_ns > 0 && operation.category == CATEGORY_KERNEL)
        see_beat(triggers, record->name, detail->graph_node ? detail->graph_node : -detail->grid_x,
                 record->time_ns);
}

struct spool_span triggers_see(struct triggers *triggers, const struct spool_record *record)
{
    struct spool_span span = spool_record_span(record);
    if (record->type == RECORD_CALL)
        see_call(triggers, record);
    else if (record->type == RECORD_RETURN)
        span.from_ns = see_return(triggers, record);
    else if (record->type == RECORD_OPERATION)
        see_operation(triggers, record);
    return span;
}

int64_t triggers_last_work_ns(const struct triggers *triggers)
{
    return triggers->last_work_ns;
}

int64_t triggers_stalled_since_ns(const struct triggers *triggers)
{
    int64_t since_ns = INT64_MAX;
    vec_each (stream, &triggers->streams)
        if (stream->launched > stream->finished && !stream->is_told && !triggers->has_faulted)
            since_ns = MIN(since_ns, stream->moved_ns);
    return since_ns;
}

/* A call that waits while the GPU gets through its queue does not hang. */
static struct alarm find_hang(struct triggers *triggers, int64_t now_ns)
{
    struct alarm alarm = {.kind = ALARM_HANG, .since_ns = triggers_stalled_since_ns(triggers)};
    const char *what = "GPU work has not finished", *name = "";
    vec_each (call, &triggers->calls) {
        int64_t since_ns = MAX(call->start_ns, triggers->last_work_ns);
        if (call->start_ns && !call->is_told && since_ns < alarm.since_ns) {
            alarm.since_ns = since_ns;
            name = text_of(triggers, call->name);
            what = " has not returned";
        }
    }
    if (alarm.since_ns > now_ns - triggers->limits.hang_ns)
        return (struct alarm){0};
    alarm.lasted_ns = now_ns - alarm.since_ns;
    snprintf(alarm.text, sizeof alarm.text, "%.*s%s for %s", (int)MIN(api_short_length(name), 200), name,
             what, units_duration(alarm.lasted_ns).text);
    vec_each (call, &triggers->calls)
        call->is_told = true;
    vec_each (stream, &triggers->streams)
        stream->is_told = stream->launched > stream->finished;
    return alarm;
}

static void forget_idle(struct triggers *triggers)
{
    size_t calls = 0, streams = 0;
    map_free(&triggers->call_places);
    map_free(&triggers->stream_places);
    vec_each (call, &triggers->calls)
        if (call->start_ns) {
            triggers->calls.items[calls++] = *call;
            *map_slot(&triggers->call_places, call->tid, 0) = (int64_t)calls;
        }
    vec_each (stream, &triggers->streams)
        if (stream->launched > stream->finished) {
            triggers->streams.items[streams++] = *stream;
            *map_slot(&triggers->stream_places, stream->id, 0) = (int64_t)streams;
        }
    triggers->calls.count = calls;
    triggers->streams.count = streams;
}

struct alarm triggers_check(struct triggers *triggers, int64_t now_ns)
{
    if (triggers->calls.count + triggers->streams.count > MOST_IDLE)
        forget_idle(triggers);
    struct alarm alarm = triggers->alarm;
    triggers->alarm.since_ns = 0;
    return alarm.since_ns || !now_ns ? alarm : find_hang(triggers, now_ns);
}
