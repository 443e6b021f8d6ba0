/* Whether two ranks computed at the same time, going by a few of their kernels. Ranks that take turns on one
 * GPU cannot. */
#include "collectives/internal.h"

#include "collectives/slices.h"

#define KERNELS_KEPT 256
#define FEWEST_CROSSINGS 3

void computing_read(struct collectives *all, struct participant *participant, struct trace *trace,
                    const bool *nccl_names, int64_t shift_ns)
{
    struct filter kernels = {.categories = CATEGORY_BIT(CATEGORY_KERNEL),
                             .process = (int32_t)participant->process,
                             .min_duration_ns = 2 * CLOCK_GRAIN_NS};
    struct cursor *cursor = events_open_from(trace, &kernels, 1, participant->start_ns - shift_ns, 0);
    struct event kernel;
    participant->first_computing = (int32_t)all->computing.count;
    for (int i = 0; i < KERNELS_KEPT && events_read(cursor, &kernel); i++)
        if (!nccl_names[kernel.name] && trace_track(trace, kernel.track)->device == participant->device)
            vec_push(&all->computing, (struct interval){collectives_time_ns(kernel.start_ns, shift_ns),
                                                        collectives_time_ns(kernel.end_ns, shift_ns)});
    participant->computing_count = (int32_t)all->computing.count - participant->first_computing;
    events_close(cursor);
}

/* `second` began within `first`, and outlasted it. */
static bool crosses(const struct interval *first, const struct interval *second)
{
    return first->start_ns + CLOCK_GRAIN_NS < second->start_ns &&
           second->start_ns + CLOCK_GRAIN_NS < first->end_ns &&
           first->end_ns + CLOCK_GRAIN_NS < second->end_ns;
}

/* On one GPU two kernels cross only if each was interrupted, and then the first holds a whole turn of the
 * other rank. That befalls one kernel in a turn, and a turn has many. */
bool computing_at_once(const struct collectives *all, const struct participant *a,
                       const struct participant *b)
{
    int64_t crossings = 0, within_a_turn = 0;
    for (int32_t i = a->first_computing; i < a->first_computing + a->computing_count; i++)
        for (int32_t j = b->first_computing; j < b->first_computing + b->computing_count; j++) {
            const struct interval *x = &all->computing.items[i], *y = &all->computing.items[j];
            const struct interval *first = crosses(x, y) ? x : crosses(y, x) ? y : NULL;
            crossings += first != NULL;
            within_a_turn += first && first->end_ns - first->start_ns < SHORTEST_SLICE_NS;
        }
    return within_a_turn >= FEWEST_CROSSINGS ||
           (crossings >= FEWEST_CROSSINGS && crossings * 2 > MIN(a->computing_count, b->computing_count));
}
