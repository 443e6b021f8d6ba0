/* Sums of what the host did, and the words for each. */
#include "explain/stats/host.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_same(const struct activity *a, const struct activity *b)
{
    return a->kind == b->kind && a->state == b->state && a->name == b->name && a->place == b->place &&
           a->site == b->site;
}

static struct activity *sum_of(struct activities *sums, const struct activity *like)
{
    enum {
        FEW = 8 /* most gaps hold no more, and are spared the hashing */
    };
    for (size_t i = 0; i < MIN(sums->list.count, FEW); i++)
        if (is_same(&sums->list.items[i], like))
            return &sums->list.items[i];
    struct activity empty = {like->kind, like->state, like->name, like->place, .site = like->site};
    const int64_t key[] = {like->kind, like->state, like->name, (intptr_t)like->place, (intptr_t)like->site};
    int64_t unlisted = 0;
    return vec_at_slot(&sums->list,
                       sums->list.count < FEW ? &unlisted : bytemap_slot(&sums->numbers, key, sizeof key),
                       empty);
}

void activities_add(struct activities *sums, const struct activity *more)
{
    struct activity *sum = sum_of(sums, more), before = *sum;
    if (more->end_ns - more->start_ns > sum->end_ns - sum->start_ns)
        *sum = *more;
    sum->idle_ns = before.idle_ns + more->idle_ns;
    sum->samples = before.samples + more->samples;
}

void activities_sort(struct activities *sums)
{
    vec_sort_by(&sums->list, FALLING(idle_ns), RISING(start_ns));
}

void activities_free(struct activities *sums)
{
    vec_free(&sums->list);
    bytemap_free(&sums->numbers);
}

const char *activity_function(struct trace *trace, const struct activity *activity)
{
    if (activity->kind == ACTIVITY_CALL)
        return trace_name(trace, activity->name);
    return activity->place ? activity->place->function : NULL;
}

int64_t activity_samples(const struct activity *activity)
{
    return activity->samples > 0 ? MAX(llround(activity->samples), 1) : 0;
}

static void describe_sample(struct buffer *out, const struct activity *activity)
{
    static const char *const DOING[HOST_STATE_COUNT] = {
        [HOST_RUNNING] = "running",         [HOST_RUNNABLE] = "waiting for a core",
        [HOST_SLEEPING] = "sleeping",       [HOST_LOCK] = "waiting for a lock",
        [HOST_GIL] = "waiting for the GIL", [HOST_GC] = "collecting garbage",
        [HOST_IO] = "waiting for I/O",      [HOST_CUDA] = "inside CUDA"};
    const struct place *place = activity->place;
    const char *doing = DOING[activity->state], *function = place ? place->function : NULL;
    enum place_role role = place ? place->role : PLACE_PLAIN;
    bool waits = !doing || activity->state == HOST_SLEEPING || activity->state == HOST_LOCK ||
                 activity->state == HOST_IO;
    if (role == PLACE_LOADER_WAIT && waits)
        buffer_puts(out, "waiting for the DataLoader");
    else if (role == PLACE_IMPORT && activity->state == HOST_RUNNING)
        buffer_puts(out, "importing modules");
    else if (role == PLACE_LOADER_WAIT)
        buffer_printf(out, "%s in the DataLoader", doing);
    else if (role == PLACE_LOADER_FETCH && !function)
        buffer_puts(out, "making a batch for the DataLoader");
    else if (function)
        buffer_printf(out, "%s%s%s%s", doing ? doing : "in",
                      doing && activity->state != HOST_RUNNING ? " in " : " ", function,
                      role == PLACE_LOADER_FETCH ? " for the DataLoader" : "");
    else
        buffer_puts(out, doing ? doing : "outside CUDA");
}

bool activity_line_is_definition(struct trace *trace, const struct activity *activity)
{
    const char *lines = trace_property(trace, 0, PROPERTY_STACK_LINES);
    return lines && strcmp(lines, "definition") == 0 && activity->samples == 0;
}

static void describe_site(struct buffer *out, struct trace *trace, const struct activity *activity,
                          bool in_full)
{
    const struct place *site = activity->site;
    const char *function = activity_function(trace, activity);
    if (!site->file)
        return;
    bool is_definition = activity_line_is_definition(trace, activity);
    if (is_definition && site->caller && !(function && strcmp(function, site->caller) == 0))
        buffer_printf(out, " from %s", site->caller);
    buffer_printf(out, is_definition ? " (defined at %s" : " at %s",
                  in_full ? site->file : basename(site->file));
    if (site->line != UNKNOWN)
        buffer_printf(out, ":%" PRId64, site->line);
    buffer_puts(out, is_definition ? ")" : "");
}

void activity_describe(struct buffer *out, struct trace *trace, const struct activity *activity, bool in_full)
{
    static const char *const WORDS[] = {[ACTIVITY_CALL] = "in ",
                                        [ACTIVITY_OPERATOR] = "in operator ",
                                        [ACTIVITY_RANGE] = "in range ",
                                        [ACTIVITY_OUTSIDE] = "outside CUDA",
                                        [ACTIVITY_QUEUED] = "ahead of the GPU: the work was launched",
                                        [ACTIVITY_UNKNOWN] = "unknown"};
    if (activity->kind == ACTIVITY_SAMPLED)
        describe_sample(out, activity);
    else
        buffer_printf(out, "%s%s", WORDS[activity->kind], trace_name(trace, activity->name));
    if (activity->site)
        describe_site(out, trace, activity, in_full);
    else if (activity->is_cut)
        buffer_puts(out, ", in a stack that was cut short");
}
