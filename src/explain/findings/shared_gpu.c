/* Finds kernels that stood still while another process had its turn on the GPU. Such a kernel runs far longer
 * than its twins. The other process's work may be in the trace; otherwise the rhythm of the turns betrays it.
 */
#include "explain/findings/shared_gpu.h"

#include "collectives/slices.h"

/* A kernel that took longer than its twins do. */
struct pause {
    struct event op;
    int64_t usual_ns;
};

struct search {
    struct analysis *analysis;
    struct map usual;           /* by name and detail */
    VEC(struct pause) unplaced; /* of the process in hand, that no recorded work accounts for */
};

bool shared_gpu_was_taken(struct analysis *analysis, const struct event *op, int64_t from_ns, int64_t to_ns)
{
    struct trace *trace = analysis->trace;
    const struct gpu_time *gpu = gpus_find(&analysis->devices, op);
    int64_t process = explainer_process(analysis->explainer, op), middle_ns = from_ns + (to_ns - from_ns) / 2;
    struct filter kernels = {.categories = CATEGORY_BIT(CATEGORY_KERNEL) | CATEGORY_BIT(CATEGORY_GRAPH),
                             .by_time = true,
                             .from_ns = middle_ns - (to_ns - from_ns) / 4,
                             .to_ns = middle_ns + (to_ns - from_ns) / 4};
    int64_t *is_shared = map_slot(&analysis->shared_devices, gpu - analysis->devices.list.items, process);
    bool any_other = false;
    for (kernels.track = 1; *is_shared >= 0 && kernels.track <= trace_track_count(trace); kernels.track++) {
        if (analysis->devices.of_track[kernels.track] != gpu - analysis->devices.list.items ||
            trace_track(trace, kernels.track)->process == process)
            continue;
        any_other = true;
        if (events_count(trace, &kernels, 1))
            return true;
    }
    *is_shared = any_other ? 1 : -1;
    return false;
}

bool shared_gpu_is_inferred(const struct analysis *analysis, const struct event *op)
{
    return map_find(&analysis->sharing_unseen, explainer_process(analysis->explainer, op), 0);
}

static bool are_twins(struct trace *trace, const struct event *a, const struct event *b)
{
    struct op_detail first = *trace_op_detail(trace, a);
    const struct op_detail *second = trace_op_detail(trace, b);
    return a->name == b->name && first.grid_x == second->grid_x && first.grid_y == second->grid_y &&
           first.grid_z == second->grid_z;
}

/* The time that most of the kernel's next twins take, or 0 if they do not agree. */
static int64_t usual_time_ns(struct trace *trace, const struct event *op)
{
    bool *names = xcalloc((size_t)trace_name_count(trace) + 1, sizeof *names);
    names[op->name] = true;
    struct cursor *cursor =
        events_open_from(trace, &(struct filter){.track = op->track, .names = names}, 1, op->start_ns, 0);
    int64_t times_ns[MOST_TWINS_READ];
    size_t count = 0, alike = 0;
    struct event twin;
    for (int read = 0; read < 8 * MOST_TWINS_READ && count < MOST_TWINS_READ && events_read(cursor, &twin);
         read++)
        if (are_twins(trace, op, &twin))
            times_ns[count++] = event_duration_ns(&twin);
    events_close(cursor);
    free(names);
    sort_integers(times_ns, count);
    int64_t usual_ns = count ? times_ns[count / 4] : 0;
    for (size_t i = 0; i < count; i++)
        alike += llabs(times_ns[i] - usual_ns) <= usual_ns / 100 * OUTLIER_PERCENT + CLOCK_SLOP_NS;
    return alike >= LOOP_MIN_TURNS && alike * 3 >= count ? usual_ns : 0;
}

static void add_pause(struct analysis *analysis, const struct pause *pause, bool inferred)
{
    losses_add(&analysis->losses,
               &(struct loss){CAUSE_SHARED_GPU, .lost_ns = event_duration_ns(&pause->op) - pause->usual_ns,
                              .example = pause->op.id, .inferred = inferred});
}

static void see_long_kernel(void *context, const struct event *op)
{
    struct search *search = context;
    struct analysis *analysis = search->analysis;
    if (op->unfinished || gpu_state_of(analysis->trace, op) != GPU_COMPUTE)
        return;
    int64_t *usual_ns = map_slot(&search->usual, op->name, op->detail);
    if (!*usual_ns)
        *usual_ns = usual_time_ns(analysis->trace, op) + 1;
    struct pause pause = {*op, *usual_ns - 1};
    if (!pause.usual_ns || event_duration_ns(op) - pause.usual_ns < MAX(SHORTEST_TURN_NS, pause.usual_ns / 4))
        return;
    if (shared_gpu_was_taken(analysis, op, op->start_ns, op->end_ns))
        add_pause(analysis, &pause, false);
    else
        vec_push(&search->unplaced, pause);
}

/* Whether, between most pauses, the process had the GPU for just one time slice. */
static bool keeps_rhythm(const struct search *search)
{
    size_t regular = 0;
    for (size_t i = 1; i < search->unplaced.count; i++) {
        const struct pause *last = &search->unplaced.items[i - 1], *next = last + 1;
        int64_t least_ns = next->op.start_ns - last->op.end_ns;
        regular += least_ns >= 0 && least_ns <= LONGEST_SLICE_NS &&
                   MAX(last->usual_ns, next->usual_ns) < SHORTEST_SLICE_NS &&
                   least_ns + last->usual_ns + next->usual_ns >= SHORTEST_SLICE_NS;
    }
    return regular >= LEAST_REGULAR_TURNS && regular * 2 >= search->unplaced.count;
}

bool find_shared_gpu(struct analysis *analysis)
{
    struct search search = {.analysis = analysis};
    struct filter kernels = {.categories = CATEGORY_BIT(CATEGORY_KERNEL),
                             .min_duration_ns = SHORTEST_TURN_NS};
    bool done = true;
    for (kernels.process = 1; done && kernels.process <= trace_process_count(analysis->trace);
         kernels.process++) {
        done = analysis_each(analysis, &kernels, see_long_kernel, &search);
        if (keeps_rhythm(&search)) {
            *map_slot(&analysis->sharing_unseen, kernels.process, 0) = true;
            vec_each (pause, &search.unplaced)
                add_pause(analysis, pause, true);
        }
        search.unplaced.count = 0;
        map_free(&search.usual);
    }
    vec_free(&search.unplaced);
    return done;
}
