#include "explain/stats/sample_choice.h"

#include "base/text.h"
#include "explain/stats/thread_samples.h"
#include "explain/work/busy.h"
#include "explain/work/pattern.h"

#include <limits.h>
#include <string.h>

enum {
    SAMPLES_READ = 4096 /* at a time */
};

static bool is_chosen_function(const char *target, const char *function)
{
    const char *dot = function ? strrchr(function, '.') : NULL;
    return function && (pattern_matches(target, function) || (dot && pattern_matches(target, dot + 1)));
}

bool sample_stack_has(struct trace *trace, int64_t stack, const char *target)
{
    host_frame_list frames = {0};
    bool found = false;
    host_stack(trace, stack, &frames);
    for (size_t i = 0; !found && i < frames.count; i++) {
        char *function = places_function_of(&frames.items[i]);
        found = pattern_matches_line(target, frames.items[i].file, frames.items[i].line) ||
                is_chosen_function(target, function);
        free(function);
    }
    host_stack_free(&frames);
    return found;
}

static bool is_chosen(struct sample_choice *choice, const struct host_sample *sample,
                      const struct place *place)
{
    const char *target = choice->target, *state = host_state_name(sample->state);
    if (text_starts_with(target, CHOICE_STATE_PREFIX))
        return state && strcmp(target + strlen(CHOICE_STATE_PREFIX), state) == 0;
    if (!place || (!choice->is_whole && sample_strikes_anywhere(sample->state)))
        return false;
    if (strcmp(target, CHOICE_LOADER) == 0)
        return place->role == PLACE_LOADER_WAIT || place->role == PLACE_LOADER_FETCH;
    if (!choice->is_whole && pattern_is_line(target))
        return pattern_matches_line(target, place->file, place->line);
    int64_t *known = map_slot(&choice->stacks, sample->stack, 0);
    if (!*known)
        *known = sample_stack_has(choice->places.trace, sample->stack, target) ? 1 : 2;
    return *known == 1;
}

static void add_time(struct sample_choice *choice, struct interval time)
{
    if (choice->times.count && vec_last(&choice->times)->end_ns == time.start_ns)
        vec_last(&choice->times)->end_ns = time.end_ns;
    else
        vec_push(&choice->times, time);
}

static bool take_sample(struct sample_choice *choice, const struct host_sample *sample, struct interval time,
                        int64_t *count)
{
    const struct place *place = places_of_sample(&choice->places, sample->stack);
    time = (struct interval){MAX(sample->start_ns, time.start_ns), MIN(sample->end_ns, time.end_ns)};
    if (time.start_ns >= time.end_ns)
        return false;
    if (is_chosen(choice, sample, place)) {
        add_time(choice, time);
        *count = saturating_add(*count, host_sample_count(sample, time.start_ns, time.end_ns));
    }
    return place && place->file;
}

/* The time in which the main thread holds a worker up is the main thread's, and the rest is the worker's own.
 */
static bool take_wait(struct sample_choice *choice, const struct host_sample *wait,
                      struct sampled_thread main, struct interval time)
{
    host_sample_list samples = {0};
    bool has_line = false;
    time = (struct interval){MAX(wait->start_ns, time.start_ns), MIN(wait->end_ns, time.end_ns)};
    thread_samples(&choice->places, main, time.start_ns, time.end_ns, INT_MAX, &samples);
    vec_each (sample, &samples)
        if (sample_holds_up_worker(sample->state, places_of_sample(&choice->places, sample->stack))) {
            take_sample(choice, wait, (struct interval){time.start_ns, MIN(sample->start_ns, time.end_ns)},
                        &choice->samples);
            has_line |=
                sample->state != HOST_CUDA && take_sample(choice, sample, time, &choice->awaited_samples);
            time.start_ns = MAX(time.start_ns, sample->end_ns);
        }
    take_sample(choice, wait, time, &choice->samples);
    vec_free(&samples);
    return has_line;
}

bool sample_choice_find(struct sample_choice *choice, int32_t track, int64_t from_ns, int64_t to_ns)
{
    struct trace *trace = choice->places.trace;
    int64_t *id = map_slot(&choice->threads, track, 0);
    if (!*id)
        *id = sampled_thread_of(trace, track).id + 1;
    struct sampled_thread thread = {trace_track(trace, track)->process, *id - 1, track};
    struct interval time = {from_ns, to_ns};
    host_sample_list samples = {0};
    bool has_line = false;
    choice->times.count = 0;
    for (int64_t at_ns = from_ns; thread.id && at_ns < to_ns;) {
        at_ns = thread_samples(&choice->places, thread, at_ns, to_ns, SAMPLES_READ, &samples);
        vec_each (sample, &samples) {
            struct sampled_thread main = sample_awaited_thread(&choice->places, thread, sample);
            has_line |= main.id ? take_wait(choice, sample, main, time)
                                : take_sample(choice, sample, time, &choice->samples);
        }
    }
    vec_free(&samples);
    return has_line;
}

void sample_choice_free(struct sample_choice *choice)
{
    places_free(&choice->places);
    map_free(&choice->stacks);
    map_free(&choice->threads);
    vec_free(&choice->times);
}
