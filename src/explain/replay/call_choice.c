#include "explain/replay/replay_state.h"

#include "explain/work/pattern.h"

#include <string.h>

void call_choice_open(struct call_choice *choice, struct replay *replay, const char *target)
{
    const char *colon = strrchr(target, ':');
    *choice = (struct call_choice){.replay = replay, .target = target};
    if (colon && colon > target && colon[-1] != ':' && units_parse_integer(colon + 1, &choice->line))
        choice->file_length = (size_t)(colon - target);
    else
        choice->names = pattern_names(replay->trace, target);
}

/* The file may be given with any number of its folders. */
static bool is_at_line(const struct call_choice *choice, const struct frame *frame)
{
    size_t length = frame->file ? strlen(frame->file) : 0;
    if (frame->line != choice->line || length < choice->file_length)
        return false;
    const char *tail = frame->file + length - choice->file_length;
    return !memcmp(tail, choice->target, choice->file_length) && (tail == frame->file || tail[-1] == '/');
}

bool call_choice_has(struct call_choice *choice, uint32_t vertex)
{
    struct trace *trace = choice->replay->trace;
    const struct vertex *its = &choice->replay->graph->vertices.items[vertex];
    if (choice->names)
        return choice->names[its->name];
    struct event call;
    int64_t stack = events_get(trace, its->id, &call) ? trace_call_detail(trace, &call)->stack : UNKNOWN;
    choice->unplaced += stack == UNKNOWN;
    int64_t *known = map_slot(&choice->stacks, stack, 0);
    if (!*known) {
        size_t count = 0;
        const struct frame *frames = stack == UNKNOWN ? NULL : trace_stack(trace, stack, &count);
        *known = 2;
        for (size_t i = 0; i < count; i++)
            if (is_at_line(choice, &frames[i]))
                *known = 1;
    }
    return *known == 1;
}

void call_choice_close(struct call_choice *choice)
{
    free(choice->names);
    map_free(&choice->stacks);
}
