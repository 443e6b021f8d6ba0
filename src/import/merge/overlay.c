#include "import/merge/overlay.h"

#include "base/buffer.h"
#include "base/map.h"
#include "db/copy.h"
#include "db/events.h"

#include <string.h>

enum {
    REPLAY_SLACK_NS = 5000 /* a replayed kernel takes a microsecond or two longer, however short it is */
};

struct launch {
    int64_t kind, correlation, duration_ns; /* the last may be UNKNOWN */
};

typedef VEC(struct launch) launch_list;

struct overlay {
    struct trace *timed, *counted;
    const char *origin;
    struct writer *writer;
    metric_list metrics;
    int64_t metric_shift; /* from a metric's old id to its new one */
    struct bytemap kinds; /* a kernel's name and shape, to a number */
    bool by_full_name;
    int64_t laid, doubtful, unlike;
};

struct gathering {
    struct overlay *overlay;
    struct trace *trace;
    launch_list launches;
    struct buffer key;
};

static bool gather(void *context, const struct event *kernel)
{
    struct gathering *gathering = context;
    const struct op_detail *op = trace_op_detail(gathering->trace, kernel);
    if (op->graph > 0 || op->graph_node > 0 || !kernel->correlation)
        return true;
    const int64_t shape[] = {op->grid_x, op->grid_y, op->grid_z, op->block_x, op->block_y, op->block_z};
    struct buffer *key = &gathering->key;
    buffer_clear(key);
    buffer_append(key, shape, sizeof shape);
    buffer_puts(key, (gathering->overlay->by_full_name ? trace_full_name
                                                       : trace_stored_name)(gathering->trace, kernel->name));
    int64_t *kind = bytemap_slot(&gathering->overlay->kinds, key->data, key->size);
    *kind = *kind ? *kind : (int64_t)gathering->overlay->kinds.count;
    int64_t duration_ns = kernel->untimed || kernel->unfinished ? UNKNOWN : event_duration_ns(kernel);
    vec_push(&gathering->launches, (struct launch){*kind, kernel->correlation, duration_ns});
    return true;
}

/* By kind, and then in the order of their calls, which unlike that on the GPU is the program's own. */
static launch_list launches_of(struct overlay *overlay, struct trace *trace, int32_t process)
{
    struct gathering gathering = {.overlay = overlay, .trace = trace};
    struct filter kernels = {
        .categories = CATEGORY_BIT(CATEGORY_KERNEL), .process = process, .untimed = true};
    events_each(trace, &kernels, gather, &gathering);
    vec_sort_by(&gathering.launches, RISING(kind), RISING(correlation));
    buffer_free(&gathering.key);
    return gathering.launches;
}

static size_t run_length(const launch_list *launches, size_t first, int64_t kind)
{
    size_t end = first;
    while (end < launches->count && launches->items[end].kind == kind)
        end++;
    return end - first;
}

static bool lay_one(struct overlay *overlay, int32_t from_process, int64_t from, int32_t to_process,
                    int64_t to)
{
    measurement_list found = {0};
    counters_measurements(overlay->counted, from_process, from, &found);
    bool has_counters = found.count && found.items[0].state == MEASUREMENT_DONE;
    counter_list counters = {0};
    if (has_counters) {
        counters_put_measurement(overlay->writer,
                                 &(struct measurement){to_process, to, MEASUREMENT_DONE,
                                                       found.items[0].passes, NULL, overlay->origin});
        counters_of(overlay->counted, &overlay->metrics, from_process, from, &counters);
    }
    vec_each (counter, &counters)
        counters_put(overlay->writer, to_process, to,
                     (struct counter){counter->metric + overlay->metric_shift, counter->value});
    vec_free(&counters);
    counters_free_measurements(&found);
    return has_counters;
}

/* A kernel of one name and shape may loop over any amount of data, and only its time gives that away. */
static bool are_unlike(const struct launch *a, const struct launch *b)
{
    int64_t shorter_ns = MIN(a->duration_ns, b->duration_ns), longer_ns = MAX(a->duration_ns, b->duration_ns);
    return shorter_ns != UNKNOWN && longer_ns - shorter_ns > MAX(shorter_ns, REPLAY_SLACK_NS);
}

static bool is_own(const struct trace *trace, int32_t process)
{
    const char *source = trace_property(trace, process, PROPERTY_SOURCE);
    source = source ? source : trace_property(trace, 0, PROPERTY_SOURCE);
    return source && strcmp(source, "cutline") == 0;
}

static void lay_process(struct overlay *overlay, int32_t counted, int32_t timed)
{
    overlay->by_full_name =
        is_own(overlay->timed, timed); /* other tools spell full names in their own ways */
    launch_list from = launches_of(overlay, overlay->counted, counted),
                to = launches_of(overlay, overlay->timed, timed);
    for (size_t i = 0, j = 0; i < from.count;) {
        int64_t kind = from.items[i].kind;
        while (j < to.count && to.items[j].kind < kind)
            j++;
        size_t from_count = run_length(&from, i, kind), to_count = run_length(&to, j, kind);
        for (size_t n = 0; n < MIN(from_count, to_count); n++) {
            bool laid =
                lay_one(overlay, counted, from.items[i + n].correlation, timed, to.items[j + n].correlation);
            overlay->laid += laid;
            overlay->doubtful += laid && from_count != to_count;
            overlay->unlike += laid && are_unlike(&from.items[i + n], &to.items[j + n]);
        }
        i += from_count;
    }
    vec_free(&from);
    vec_free(&to);
}

/* The next process after `process` that ran a kernel and has this rank, which may be UNKNOWN; or 0. */
static int32_t next_process(struct trace *trace, int32_t process, int64_t rank)
{
    struct filter kernels = {.categories = CATEGORY_BIT(CATEGORY_KERNEL), .untimed = true};
    struct event any;
    for (kernels.process = process + 1; kernels.process <= trace_process_count(trace); kernels.process++)
        if ((rank == UNKNOWN || trace_process(trace, kernels.process)->rank == rank) &&
            events_next(trace, &kernels, INT64_MIN, 0, &any))
            return kernels.process;
    return 0;
}

/* Processes pair up by rank where they have one, and otherwise in order. */
static void lay_processes(struct overlay *overlay)
{
    struct map last_partners = {0};
    for (int32_t counted = 0; (counted = next_process(overlay->counted, counted, UNKNOWN));) {
        int64_t rank = trace_process(overlay->counted, counted)->rank,
                *last = map_slot(&last_partners, rank, 0);
        int32_t timed = next_process(overlay->timed, (int32_t)*last, rank);
        if (timed) {
            *last = timed;
            lay_process(overlay, counted, timed);
        }
    }
    map_free(&last_partners);
}

static void warn(struct writer *writer, int64_t count, const char *origin, const char *trouble)
{
    if (count)
        writer_noticef(writer, NOTICE_OTHER, UNKNOWN, UNKNOWN, "The counters of %s launch%s in %s %s.",
                       units_count(count).text, count == 1 ? "" : "es", origin, trouble);
}

bool overlay_counters(struct trace *timed, struct trace *counted, const char *origin, struct writer *writer,
                      struct error *error)
{
    int64_t measured = counters_count_measured(counted);
    if (!measured)
        return trace_ok(counted, error) &&
               error_set(error,
                         "%s holds no counters; make one that does with 'cutline record --metrics LIST'",
                         origin);
    struct overlay overlay = {.timed = timed,
                              .counted = counted,
                              .origin = origin,
                              .writer = writer,
                              .metric_shift = copy_metrics(writer, counted)};
    counters_metrics(counted, &overlay.metrics);
    lay_processes(&overlay);
    counters_free_metrics(&overlay.metrics);
    bytemap_free(&overlay.kinds);
    warn(writer, measured - overlay.laid, origin, "were left out: this trace has no such launches");
    warn(writer, overlay.doubtful, origin,
         "may lie on the wrong launch: the two runs launched those kernels a different number of times");
    warn(writer, overlay.unlike, origin,
         "may not describe this run: the kernel took over twice as long in one run as in the other, as it "
         "can with other input, another GPU or warm caches");
    return trace_ok(counted, error) && trace_ok(timed, error) &&
           (overlay.laid ||
            error_set(error,
                      "no launch measured in %s has a kernel of the same name and shape in the "
                      "other trace; record the same program with the same input",
                      origin));
}
