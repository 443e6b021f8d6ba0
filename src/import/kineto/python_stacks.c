/* Each distinct path of frames that has held a call gets a number, so that finding a call's stack costs as
 * much as the frames that are new since the last call, and not as much as its depth. The time
 * between one frame's beginning or end and the next becomes a host sample. */
#include "import/kineto/python_stacks.h"

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "db/host_samples.h"
#include "import/common/bounds.h"

#include <string.h>

enum {
    LONGEST_FRAME_TEXT = 4096,
    SHORTEST_SAMPLED_NS =
        5000 /* a shorter frame is mostly the profiler's own cost, and counts as its caller */
};

struct open_frame {
    int64_t end_ns;
    const char *text;
    bool is_whole;
    int64_t path;              /* 0 until a call needs it */
    struct host_sample sample; /* its stack is 0 if the frame makes no samples */
};

typedef VEC(struct open_frame) open_frames;
typedef VEC(struct frame) frame_list;

struct python_thread {
    open_frames frames;
    int64_t sampled;          /* its id among the sampled threads, or 0 */
    int64_t sampled_until_ns; /* in the trace's time */
};

struct python_stacks {
    struct writer *writer;
    struct builder *builder;
    struct host_writer *host;
    struct map sampled_stacks; /* the outer stack, a frame's text -> stack */
    struct map thread_places;  /* process, tid -> index + 1 */
    VEC(struct python_thread) threads;
    struct map paths;  /* the outer path, a frame's text -> path */
    struct map stacks; /* path -> stack */
};

struct python_stacks *python_stacks_create(struct writer *writer, struct builder *builder)
{
    struct python_stacks *stacks = xcalloc(1, sizeof *stacks);
    stacks->writer = writer;
    stacks->builder = builder;
    stacks->host = host_writer_new(writer);
    return stacks;
}

/* Gives the thread's time to a frame, up to a moment. */
static void sample_until(struct python_stacks *stacks, struct python_thread *thread,
                         const struct open_frame *frame, int64_t until_ns)
{
    struct host_sample sample = frame->sample;
    sample.start_ns = MAX(sample.start_ns, thread->sampled_until_ns);
    sample.end_ns = MIN(sample.end_ns, until_ns);
    if (sample.stack && sample.start_ns < sample.end_ns) {
        host_add_sample(stacks->host, thread->sampled, sample);
        thread->sampled_until_ns = sample.end_ns;
    }
}

static void leave_frame(struct python_stacks *stacks, struct python_thread *thread)
{
    sample_until(stacks, thread, vec_last(&thread->frames), INT64_MAX);
    thread->frames.count--;
}

/* Whole microseconds make a frame end just as what it holds begins. */
static void leave_frames_before(struct python_stacks *stacks, struct python_thread *thread,
                                const struct span *span)
{
    const open_frames *frames = &thread->frames;
    while (frames->count && vec_last(frames)->end_ns <= span->start_ns &&
           vec_last(frames)->end_ns < span->end_ns)
        leave_frame(stacks, thread);
}

/* "<built-in method item of Tensor object at 0x7f...>" gives "Tensor.item". */
static char *builtin_name(const char *text)
{
    static const char METHOD[] = "<built-in method ", FUNCTION[] = "<built-in function ";
    const char *of = strstr(text, " of "), *object = of ? strstr(of + 4, " object at ") : NULL;
    if (text_starts_with(text, METHOD) && object && of >= text + strlen(METHOD)) {
        const char *method = text + strlen(METHOD), *owner = of + 4;
        bool is_plain = text_starts_with(owner, "type ") || text_starts_with(owner, "pybind11") ||
                        text_starts_with(owner, "PyCapsule ");
        return xasprintf("%.*s%s%.*s", is_plain ? 0 : (int)(object - owner), owner, is_plain ? "" : ".",
                         (int)(of - method), method);
    }
    if (text_starts_with(text, FUNCTION))
        return xstrndup(text + strlen(FUNCTION), strcspn(text + strlen(FUNCTION), ">"));
    return xstrdup(text);
}

static struct frame parse_frame(const char *source, size_t size)
{
    char *text = xstrndup(source, MIN(size, LONGEST_FRAME_TEXT));
    struct frame frame = {.language = "python", .line = UNKNOWN, .offset = UNKNOWN};
    char *close = strstr(text, "): "), *open = close ? memrchr(text, '(', (size_t)(close - text)) : NULL;
    int64_t line;
    if (open && units_parse_scaled(open + 1, 1, &line) == close) {
        frame.file = xstrndup(text, (size_t)(open - text));
        frame.function = xstrdup(close + 3);
        frame.line = line > 0 ? line : UNKNOWN;
    } else {
        frame.function = builtin_name(text);
    }
    free(text);
    return frame;
}

static void free_frame(struct frame *frame)
{
    free((char *)frame->file);
    free((char *)frame->function);
}

/* The file states none, but these built-in functions do nothing else. */
static enum host_state state_of(const char *text)
{
    if (text_starts_with(text, "<built-in function sleep>") ||
        text_starts_with(text, "<built-in method poll of select."))
        return HOST_SLEEPING;
    return text_starts_with(text, "<built-in method acquire of _thread.") ? HOST_LOCK : HOST_UNSTATED;
}

static struct host_sample begin_sample(struct python_stacks *stacks, struct python_thread *thread,
                                       const struct span *span, int64_t tid, const char *text)
{
    struct host_sample sample = {builder_time(stacks->builder, span->start_ns),
                                 builder_time(stacks->builder, span->end_ns), .gil_tid = UNKNOWN};
    const struct open_frame *outer = thread->frames.count ? vec_last(&thread->frames) : NULL;
    if (sample.start_ns == UNKNOWN || sample.end_ns < sample.start_ns + SHORTEST_SAMPLED_NS)
        return sample;
    if (!thread->sampled)
        thread->sampled = host_add_thread(stacks->host, span->process, tid, NULL);
    if (outer)
        sample_until(stacks, thread, outer, sample.start_ns);
    int64_t caller = outer ? outer->sample.stack : 0;
    int64_t *stack = map_slot(&stacks->sampled_stacks, caller, (intptr_t)text);
    if (!*stack) {
        struct frame frame = parse_frame(text, LONGEST_FRAME_TEXT);
        *stack = host_add_frame(stacks->host, caller, &frame);
        free_frame(&frame);
    }
    sample.stack = *stack;
    sample.state = state_of(text);
    return sample;
}

void python_stacks_enter(struct python_stacks *stacks, const struct span *frame, int64_t tid,
                         const char *text, bool is_whole)
{
    struct python_thread *thread =
        vec_at_slot(&stacks->threads, map_slot(&stacks->thread_places, frame->process, tid),
                    (struct python_thread){.sampled_until_ns = INT64_MIN});
    leave_frames_before(stacks, thread, frame);
    struct open_frame open = {frame->end_ns, text, .is_whole = is_whole};
    if (!is_whole)
        open.sample = begin_sample(stacks, thread, frame, tid, text);
    vec_push(&thread->frames, open);
}

static int64_t store_stack(struct python_stacks *stacks, const open_frames *open)
{
    frame_list frames = {0};
    if (vec_last(open)->is_whole) {
        for (const char *at = vec_last(open)->text; *at && frames.count < MAX_IMPORTED_FRAMES;) {
            size_t size = strcspn(at, ";");
            if (size)
                vec_push(&frames, parse_frame(at, size));
            at += size + (at[size] == ';');
        }
    } else {
        for (size_t i = open->count; i-- && frames.count < MAX_IMPORTED_FRAMES;)
            vec_push(&frames, parse_frame(open->items[i].text, LONGEST_FRAME_TEXT));
    }
    int64_t stack = writer_stack(stacks->writer, frames.items, frames.count);
    vec_each (frame, &frames)
        free_frame(frame);
    vec_free(&frames);
    return stack;
}

static int64_t path_of(struct python_stacks *stacks, open_frames *frames)
{
    size_t first_new = frames->count;
    while (first_new && !frames->items[first_new - 1].path)
        first_new--;
    for (size_t i = first_new; i < frames->count; i++) {
        int64_t *path =
            map_slot(&stacks->paths, i ? frames->items[i - 1].path : 0, (intptr_t)frames->items[i].text);
        if (!*path)
            *path = (int64_t)stacks->paths.count;
        frames->items[i].path = *path;
    }
    return vec_last(frames)->path;
}

int64_t python_stacks_at(struct python_stacks *stacks, const struct span *call, int64_t tid)
{
    const int64_t *place = map_find(&stacks->thread_places, call->process, tid);
    if (!place)
        return UNKNOWN;
    struct python_thread *thread = &stacks->threads.items[*place - 1];
    open_frames *frames = &thread->frames;
    leave_frames_before(stacks, thread, call);
    if (!frames->count)
        return UNKNOWN;
    int64_t *stack = map_slot(&stacks->stacks, path_of(stacks, frames), 0);
    if (!*stack)
        *stack = store_stack(stacks, frames);
    return *stack;
}

void python_stacks_finish(struct python_stacks *stacks)
{
    vec_each (thread, &stacks->threads) {
        while (thread->frames.count)
            leave_frame(stacks, thread);
        vec_free(&thread->frames);
    }
    host_writer_free(stacks->host);
    map_free(&stacks->sampled_stacks);
    vec_free(&stacks->threads);
    map_free(&stacks->thread_places);
    map_free(&stacks->paths);
    map_free(&stacks->stacks);
    free(stacks);
}
