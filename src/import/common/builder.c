#include "base/command_line.h"
#include "base/text.h"
#include "import/common/bounds.h"
#include "import/common/builder_state.h"

#include <string.h>

enum {
    TRAIT_CLASS = 0x3f,
    TRAIT_DEFAULT_STREAM = 0x40, /* a copy or memset that takes no stream */
    TRAIT_PER_THREAD = 0x80,
    MOST_DEFAULT_STREAM_CALLS = 4096, /* a few are enough to find that stream */
    MOST_THREADS_SEARCHED = 1024
};

struct builder *builder_create(struct job *job, struct writer *writer)
{
    struct builder *builder = xcalloc(1, sizeof *builder);
    builder->job = job;
    builder->writer = writer;
    builder->links = link_table_create(job);
    builder->clocks = clock_check_create();
    return builder;
}

void builder_finish(struct builder *builder, const char *no_cuda)
{
    if (builder->job->failed)
        return;
    builder_write_streams(builder);
    builder_audit(builder, no_cuda);
}

void builder_free(struct builder *builder)
{
    struct map *maps[] = {&builder->process_ids,   &builder->thread_places,   &builder->stream_places,
                          &builder->streams_by_id, &builder->context_devices, &builder->default_stream_calls};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    pool_free(&builder->texts);
    vec_each (tally, &builder->processes)
        launch_check_free(&tally->launch_check);
    free(builder->profiler_failure);
    buffer_free(&builder->unread_kinds);
    map_free(&builder->range_tracks);
    vec_free(&builder->processes);
    vec_free(&builder->threads);
    vec_free(&builder->streams);
    vec_free(&builder->name_traits);
    link_table_free(builder->links);
    clock_check_free(builder->clocks);
    free(builder);
}

void builder_set_origin(struct builder *builder, int64_t origin_ns)
{
    builder->origin_ns = origin_ns;
    if (origin_ns > EARLIEST_DATE_NS)
        writer_number(builder->writer, 0, PROPERTY_EPOCH_NS, origin_ns);
}

int32_t builder_find_process(const struct builder *builder, int64_t key)
{
    const int64_t *id = map_find(&builder->process_ids, key, 0);
    return id ? (int32_t)*id : 0;
}

int32_t builder_process(struct builder *builder, int64_t key, int64_t pid)
{
    if (builder->last_process && builder->last_process_key == key)
        return builder->last_process;
    builder->last_process_key = key;
    if ((builder->last_process = builder_find_process(builder, key)))
        return builder->last_process;
    if (builder->processes.count == MAX_IMPORTED_PROCESSES) {
        job_format(builder->job, "it names over %s processes, so it is probably damaged; export it again",
                   units_count(MAX_IMPORTED_PROCESSES).text);
        return 1;
    }
    struct process process = NO_PROCESS;
    process.pid = pid;
    writer_process(builder->writer, &process);
    vec_push(&builder->processes, (struct process_tally){.pid = pid,
                                                         .first_correlation = INT64_MAX,
                                                         .first_op_correlation = INT64_MAX});
    return (int32_t)(*map_slot(&builder->process_ids, key, 0) = (int64_t)builder->processes.count);
}

int32_t builder_process_count(const struct builder *builder)
{
    return (int32_t)builder->processes.count;
}

int64_t builder_pid(const struct builder *builder, int32_t process)
{
    return builder->processes.items[process - 1].pid;
}

void builder_describe_process(struct builder *builder, int32_t process, const char *name, int64_t rank,
                              const char *host)
{
    struct process described = NO_PROCESS;
    described.id = process;
    char *short_name = command_line_shorten_name(name);
    described.name = builder->job->keep_arguments ? name : short_name;
    described.rank = rank >= 0 ? rank : UNKNOWN;
    described.host = builder->job->keep_host ? host : NULL;
    if (process)
        writer_process(builder->writer, &described);
    free(short_name);
}

int32_t builder_add_track(struct builder *builder, const struct track *track)
{
    if (++builder->track_count <= MAX_IMPORTED_TRACKS)
        return writer_track(builder->writer, track);
    job_format(builder->job, "it names over %s threads and streams; record a shorter run",
               units_count(MAX_IMPORTED_TRACKS).text);
    return 0;
}

static struct thread *thread_of(struct builder *builder, int32_t process, int64_t tid)
{
    struct thread *last = builder->threads.count ? &builder->threads.items[builder->last_thread] : NULL;
    if (last && last->process == process && last->tid == tid)
        return last;
    last = vec_at_slot(&builder->threads, map_slot(&builder->thread_places, process, tid),
                       (struct thread){.process = process, .tid = tid});
    builder->last_thread = (size_t)(last - builder->threads.items);
    return last;
}

/* Finds the track, or makes it when it is first needed. */
static int32_t thread_track(struct builder *builder, struct thread *thread, enum track_kind kind,
                            const char *domain)
{
    domain = pool_text(&builder->texts, domain);
    int64_t *id = domain ? map_slot(&builder->range_tracks, thread - builder->threads.items, (intptr_t)domain)
                         : &thread->tracks[kind];
    if (*id)
        return (int32_t)*id;
    struct track track = NO_TRACK;
    track.process = thread->process;
    track.kind = kind;
    track.tid = thread->tid;
    track.domain = domain;
    if (!thread->any_track.kind)
        thread->any_track = track;
    return (int32_t)(*id = builder_add_track(builder, &track));
}

void builder_name_thread(struct builder *builder, int32_t process, int64_t tid, const char *name)
{
    const int64_t *place = map_find(&builder->thread_places, process, tid);
    if (!place || !name || !*name || builder->job->failed)
        return;
    struct track track = builder->threads.items[*place - 1].any_track;
    track.name = name;
    writer_track(builder->writer, &track);
}

int32_t builder_call_name(struct builder *builder, const char *text)
{
    int32_t name = writer_name(builder->writer, text, NAME_API);
    enum api_class class = api_classify(text);
    bool takes_no_stream = (class == API_COPY || class == API_MEMSET) && text_starts_with(text, "cu") &&
                           !strstr(text, "Async") && !strstr(text, "Peer");
    while (builder->name_traits.count <= (size_t)name)
        vec_push(&builder->name_traits, API_OTHER);
    builder->name_traits.items[name] = class | (takes_no_stream ? TRAIT_DEFAULT_STREAM : 0) |
                                       (api_is_per_thread(text) ? TRAIT_PER_THREAD : 0);
    return name;
}

static unsigned traits_of(const struct builder *builder, int32_t name)
{
    return (size_t)name < builder->name_traits.count ? builder->name_traits.items[name] : API_OTHER;
}

enum api_class builder_call_class(const struct builder *builder, int32_t name)
{
    return traits_of(builder, name) & TRAIT_CLASS;
}

struct link_table *builder_links(struct builder *builder)
{
    return builder->links;
}

int64_t builder_time(const struct builder *builder, int64_t source_ns)
{
    /* A missing time of 0, less the date of the recording, lies decades back. */
    if (source_ns <= (builder->origin_ns ? 0 : -EARLIEST_DATE_NS) ||
        source_ns - builder->origin_ns >= TIME_LIMIT_NS)
        return UNKNOWN;
    return source_ns - builder->origin_ns;
}

static struct event event_of(const struct builder *builder, const struct span *span, enum category category)
{
    struct event event = {.start_ns = builder_time(builder, span->start_ns),
                          .end_ns = builder_time(builder, span->unfinished ? span->start_ns : span->end_ns),
                          .correlation = MAX(span->correlation, 0),
                          .name = span->name,
                          .args = span->args,
                          .category = category,
                          .unfinished = span->unfinished};
    if (event.start_ns == UNKNOWN || event.end_ns < event.start_ns) {
        event.untimed = true;
        event.unfinished = false;
        event.start_ns = event.end_ns = 0;
    }
    return event;
}

static void write_event(struct builder *builder, const struct event *event)
{
    builder->untimed += event->untimed;
    if (!builder->job->failed)
        writer_event(builder->writer, event);
    struct error error;
    if (writer_failed(builder->writer) && !writer_commit(builder->writer, &error))
        job_fail_writing(builder->job, error.message);
}

static void apply_links(struct builder *builder, const struct span *span, struct call_detail *detail)
{
    const struct call_links *links =
        span->correlation > 0 ? link_table_find(builder->links, span->process, span->correlation) : NULL;
    if (!links)
        return;
    detail->context = links->context;
    detail->stream = links->stream;
    detail->event = links->event;
    detail->recorded_by = links->recorded_by;
    if (links->stack != UNKNOWN)
        detail->stack = links->stack;
}

static int32_t call_detail_id(struct builder *builder, const struct call_detail *detail)
{
    if (!builder->last_detail_id || memcmp(detail, &builder->last_detail, sizeof *detail) != 0) {
        builder->last_detail = *detail;
        builder->last_detail_id = writer_call_detail(builder->writer, detail);
    }
    return builder->last_detail_id;
}

static void tally_success(struct process_tally *tally, enum api_class class)
{
    bool launches = (class == API_LAUNCH || class == API_GRAPH_LAUNCH) && !tally->open_captures;
    tally->work_calls += api_makes_work(class);
    tally->launches += launches && class == API_LAUNCH; /* a graph may hold nothing but copies */
    tally->launches_since_op += launches;
    tally->open_captures += class == API_BEGIN_CAPTURE;
}

static void tally_call(struct builder *builder, const struct span *span, bool succeeded, bool captured)
{
    struct process_tally *tally = &builder->processes.items[span->process - 1];
    unsigned traits = traits_of(builder, span->name);
    tally->calls++;
    if (succeeded)
        tally_success(tally, traits & TRAIT_CLASS);
    if ((traits & TRAIT_CLASS) == API_END_CAPTURE) { /* even one that fails */
        if (tally->open_captures)
            tally->open_captures--;
        else /* it began before the recording */
            launch_check_forget_launches(&tally->launch_check);
    }
    if (span->correlation <= 0)
        return;
    if (succeeded && !captured && !tally->open_captures && !span->unfinished)
        launch_check_call(&tally->launch_check, traits & TRAIT_CLASS, span->correlation);
    tally->first_correlation = MIN(tally->first_correlation, span->correlation);
    if (traits & TRAIT_DEFAULT_STREAM && builder->default_stream_calls.count < MOST_DEFAULT_STREAM_CALLS)
        *map_slot(&builder->default_stream_calls, span->process, span->correlation) =
            traits & TRAIT_PER_THREAD ? STREAM_PER_THREAD_DEFAULT : STREAM_LEGACY_DEFAULT;
}

void builder_call(struct builder *builder, const struct span *span, int64_t tid, struct call_detail *detail)
{
    struct thread *thread = thread_of(builder, span->process, tid);
    int32_t track = thread_track(builder, thread, TRACK_CALLS, NULL);
    thread->last_call = *span;
    apply_links(builder, span, detail);
    if (detail->stream != UNKNOWN)
        builder_stream(builder, span->process, UNKNOWN, detail->stream, detail->context);
    bool succeeded = detail->result == 0 || detail->result == UNKNOWN;
    tally_call(builder, span, succeeded, detail->captured == 1);
    struct event event = event_of(builder, span, CATEGORY_CALL_OTHER);
    event.track = track;
    event.detail = call_detail_id(builder, detail);
    if (succeeded && !event.untimed && !event.unfinished)
        clock_check_call(builder->clocks, span->process, &event, builder_call_class(builder, span->name),
                         detail);
    write_event(builder, &event);
}

static void correct_op(struct builder *builder, struct event *op)
{
    const struct map *corrections = &builder->job->corrections;
    const int64_t *correlation = map_find(corrections, builder->op_count, CORRECT_CORRELATION);
    if (correlation) {
        op->correlation = *correlation;
        builder->corrected[CORRECT_CORRELATION]++;
    }
    if (map_find(corrections, builder->op_count, CORRECT_TIMES)) {
        op->untimed = true;
        op->start_ns = op->end_ns = 0;
        builder->corrected[CORRECT_TIMES]++;
    }
}

static void tally_op(struct builder *builder, struct process_tally *tally, const struct event *op)
{
    tally->ops++;
    tally->kernels += op->category == CATEGORY_KERNEL || op->category == CATEGORY_GRAPH;
    tally->uncorrelated_ops += !op->correlation;
    if (op->correlation) {
        tally->first_op_correlation = MIN(tally->first_op_correlation, op->correlation);
        launch_check_work(&tally->launch_check, op->correlation);
    } else if (op->category == CATEGORY_KERNEL) {
        launch_check_uncorrelated(&tally->launch_check, builder->op_count, op->track);
    }
}

void builder_op(struct builder *builder, const struct span *span, enum category category, int64_t device,
                int64_t stream_id, const struct op_detail *detail)
{
    struct stream *stream =
        builder_stream(builder, span->process, MAX(device, 0), stream_id, detail->context);
    if (stream->track.id == UNKNOWN) {
        if (detail->migration != UNKNOWN && !stream->track.name)
            stream->track.name = "unified memory";
        stream->track.id = builder_add_track(builder, &stream->track);
    }
    if (category != CATEGORY_KERNEL && stream->track.stream_kind == UNKNOWN) {
        const int64_t *kind = map_find(&builder->default_stream_calls, span->process, span->correlation);
        /* A copy between GPUs can run in a stream of the driver's own. */
        if (kind && detail->direction != DIRECTION_PEER)
            stream->track.stream_kind = *kind;
    }
    struct process_tally *tally = &builder->processes.items[span->process - 1];
    tally->launches_since_op = 0;
    struct event event = event_of(builder, span, category);
    if (!event.start_ns && !event.end_ns && !builder->origin_ns)
        event.untimed = true; /* how CUPTI reports work that it could not time */
    event.track = (int32_t)stream->track.id;
    event.detail = writer_op_detail(builder->writer, detail);
    builder->op_count++;
    correct_op(builder, &event);
    if (detail->migration == UNKNOWN)
        tally_op(builder, tally, &event);
    if (!event.untimed && !event.unfinished && event.correlation) {
        clock_check_op(builder->clocks, span->process, &event, builder->op_count, &stream->track);
        if (stream_id != UNKNOWN && detail->graph == UNKNOWN && category != CATEGORY_GRAPH)
            builder_check_overtaking(builder, stream, &event);
    }
    write_event(builder, &event);
}

void builder_range(struct builder *builder, const struct span *span, enum category category, int64_t tid,
                   const char *domain)
{
    struct thread *thread = thread_of(builder, span->process, tid);
    struct event event = event_of(builder, span, category);
    enum track_kind kind = category == CATEGORY_OPERATOR ? TRACK_OPERATORS : TRACK_RANGES;
    event.track = thread_track(builder, thread, kind, kind == TRACK_RANGES ? domain : NULL);
    write_event(builder, &event);
}

static bool is_inside_call(const struct thread *thread, const struct span *span)
{
    return thread->tracks[TRACK_CALLS] && thread->last_call.start_ns <= span->start_ns &&
           span->end_ns <= thread->last_call.end_ns;
}

/* A thread blocked in a synchronisation spans whatever the others do meanwhile, so it is no candidate. */
static struct thread *only_thread_around(struct builder *builder, const struct span *span)
{
    struct thread *found = NULL;
    if (builder->threads.count > MOST_THREADS_SEARCHED)
        return NULL;
    vec_each (thread, &builder->threads) {
        enum api_class class = builder_call_class(builder, thread->last_call.name);
        if (thread->process != span->process || !is_inside_call(thread, span) || class == API_DEVICE_SYNC ||
            class == API_STREAM_SYNC || class == API_EVENT_SYNC)
            continue;
        if (found)
            return NULL;
        found = thread;
    }
    return found;
}

void builder_overhead(struct builder *builder, const struct span *span, enum category category, int64_t tid,
                      bool in_call)
{
    struct thread *thread = tid == UNKNOWN && in_call ? only_thread_around(builder, span) : NULL;
    if (!thread)
        thread = thread_of(builder, span->process, tid);
    struct event event = event_of(builder, span, category);
    event.track = thread_track(builder, thread, TRACK_OVERHEAD, NULL);
    if (!event.correlation && is_inside_call(thread, span))
        event.correlation = MAX(thread->last_call.correlation, 0);
    write_event(builder, &event);
}

enum category builder_overhead_category(const char *name)
{
    if (strcasestr(name, "Command Buffer Full"))
        return CATEGORY_QUEUE_FULL;
    bool loads = strcasestr(name, "Module Loading") || strcasestr(name, "Function Loading") ||
                 strcasestr(name, "Driver Compiler") || strstr(name, "JIT");
    return loads ? CATEGORY_LOADING : CATEGORY_PROFILER;
}
