/* Each distinct path of frames that has held a call gets a number, so that finding a call's stack costs as
 * much as the frames that are new since the last call, and not as much as its depth. */
#include "import/kineto/python_stacks.h"

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "import/common/bounds.h"

#include <string.h>

enum {
    LONGEST_FRAME_TEXT = 4096
};

struct open_frame {
    int64_t end_ns;
    const char *text;
    bool is_whole;
    int64_t path; /* 0 until a call needs it */
};

typedef VEC(struct open_frame) open_frames;
typedef VEC(struct frame) frame_list;

struct python_stacks {
    struct writer *writer;
    struct map thread_places; /* process, tid -> index + 1 */
    VEC(open_frames) threads;
    struct map paths;  /* the outer path, a frame's text -> path */
    struct map stacks; /* path -> stack */
};

struct python_stacks *python_stacks_create(struct writer *writer)
{
    struct python_stacks *stacks = xcalloc(1, sizeof *stacks);
    stacks->writer = writer;
    return stacks;
}

/* Whole microseconds make a frame end just as what it holds begins. */
static void leave_frames_before(open_frames *frames, const struct span *span)
{
    while (frames->count && vec_last(frames)->end_ns <= span->start_ns &&
           vec_last(frames)->end_ns < span->end_ns)
        frames->count--;
}

void python_stacks_enter(struct python_stacks *stacks, const struct span *frame, int64_t tid,
                         const char *text, bool is_whole)
{
    open_frames *frames = vec_at_slot(&stacks->threads, map_slot(&stacks->thread_places, frame->process, tid),
                                      (open_frames){0});
    leave_frames_before(frames, frame);
    vec_push(frames, (struct open_frame){frame->end_ns, text, is_whole, 0});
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
    vec_each (frame, &frames) {
        free((char *)frame->file);
        free((char *)frame->function);
    }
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
    open_frames *frames = &stacks->threads.items[*place - 1];
    leave_frames_before(frames, call);
    if (!frames->count)
        return UNKNOWN;
    int64_t *stack = map_slot(&stacks->stacks, path_of(stacks, frames), 0);
    if (!*stack)
        *stack = store_stack(stacks, frames);
    return *stack;
}

void python_stacks_free(struct python_stacks *stacks)
{
    vec_each (frames, &stacks->threads)
        vec_free(frames);
    vec_free(&stacks->threads);
    map_free(&stacks->thread_places);
    map_free(&stacks->paths);
    map_free(&stacks->stacks);
    free(stacks);
}
