/* Steps inferred from the launches. They are taken in the order of their calls, which unlike that of their
 * work does not vary with timing or between streams. */
#include "base/buffer.h"
#include "explain/steps/periods.h"

#include <string.h>

enum {
    SYMBOL_WAIT = 0,
    ROLES_KNOWN = 128
};

static uint8_t roles_of(struct step_search *search, const struct op *op, uint8_t *by_name)
{
    static const char *const optimizers[] = {"multi_tensor_apply", "adam", "sgd", "optimizer"};
    if (op->state == GPU_COPY)
        return op->category == CATEGORY_UPLOAD || op->category == CATEGORY_DOWNLOAD ? ROLE_HANDOVER : 0;
    for (size_t i = 0; !(by_name[op->name] & ROLES_KNOWN) && i < COUNT_OF(optimizers); i++) {
        const char *name = trace_stored_name(search->trace, op->name),
                   *found = strcasestr(name, optimizers[i]);
        if (found && !strcasestr(name, "hadamard"))
            by_name[op->name] = ROLE_OPTIMIZER;
    }
    by_name[op->name] |= ROLES_KNOWN;
    return ROLE_COMPUTE | (by_name[op->name] & ROLE_OPTIMIZER);
}

static int by_call(const void *left, const void *right)
{
    const struct launch *a = left, *b = right;
    return a->correlation != b->correlation ? COMPARE(a->correlation, b->correlation)
                                            : COMPARE(a->first_op, b->first_op);
}

/* A graph's nodes are one launch. Its symbol is the greatest of theirs, because they start in any order. */
static void join_nodes(const struct step_search *search, launch_list *launches)
{
    const struct op *ops = search->ops.items;
    size_t kept = 0;
    vec_each (launch, launches) {
        struct launch *last = kept ? &launches->items[kept - 1] : NULL;
        if (!last || last->correlation != launch->correlation || !ops[launch->first_op].correlation) {
            launches->items[kept++] = *launch;
            continue;
        }
        last->weight += launch->weight;
        last->roles |= launch->roles & ~ROLE_HANDOVER;
        last->symbol = MAX(last->symbol, launch->symbol) | 1;
        last->last_op =
            ops[launch->last_op].end_ns >= ops[last->last_op].end_ns ? launch->last_op : last->last_op;
    }
    launches->count = kept;
}

/* Work without a call keeps its place in time. Migrations are the driver's doing, and are left out. */
static launch_list list_work(struct step_search *search)
{
    uint8_t *roles = xcalloc(trace_name_count(search->trace) + 1, sizeof *roles);
    launch_list launches = {0};
    int64_t correlation = 0;
    bool sorted = true;
    vec_reserve(&launches, search->ops.count);
    vec_each (op, &search->ops) {
        if (op->unfinished || (!op->correlation && op->state == GPU_COPY))
            continue;
        sorted &= !op->correlation || op->correlation >= correlation;
        correlation = op->correlation ? op->correlation : correlation;
        int32_t index = (int32_t)(op - search->ops.items);
        uint32_t device = (uint32_t)trace_track(search->trace, op->track)->device;
        uint32_t symbol = 2 * ((uint32_t)op->name + 1 + ((uint32_t)op->graph << 16) + (device << 26));
        vec_push(&launches, (struct launch){correlation, (double)(op->end_ns - op->start_ns), index, index,
                                            symbol, roles_of(search, op, roles)});
    }
    if (!sorted)
        vec_sort(&launches, by_call);
    join_nodes(search, &launches);
    free(roles);
    return launches;
}

static bool push_wait(void *context, const struct event *call)
{
    launch_list *waits = context;
    vec_push(waits, (struct launch){call->correlation, 0, -1, -1, SYMBOL_WAIT, ROLE_HANDOVER});
    return true;
}

/* Puts the host's waits among the launches: in a burst of one kernel they are all that ends a turn. Several
 * in a row count as the last of them. */
static void add_waits(struct step_search *search, launch_list *launches)
{
    struct filter filter = {.categories = CATEGORY_BIT(CATEGORY_CALL_SYNC),
                            .process = search->loop->process,
                            .min_correlation = MAX(launches->items[0].correlation, 1),
                            .max_correlation =
                                search->loop->sampled ? MAX(vec_last(launches)->correlation, 1) : 0};
    launch_list waits = {0};
    events_each(search->trace, &filter, push_wait, &waits);
    vec_sort(&waits, by_call);
    size_t work = launches->count, end = work + waits.count, at = end;
    vec_reserve(launches, end);
    while (work) {
        if (!waits.count || vec_last(&waits)->correlation < launches->items[work - 1].correlation)
            launches->items[--at] = launches->items[--work];
        else if (at == end || launches->items[at].symbol != SYMBOL_WAIT)
            launches->items[--at] = waits.items[--waits.count];
        else
            waits.count--;
    }
    launches->count = end - at;
    memmove(launches->items, launches->items + at, launches->count * sizeof *launches->items);
    vec_free(&waits);
}

/* By count alone a start-up of many small launches would outweigh the loop, and by time one long kernel. */
static void weigh(launch_list *launches)
{
    double total_ns = 1, so_far = 0;
    vec_each (launch, launches)
        total_ns += launch->weight;
    vec_each (launch, launches)
        launch->weight = so_far += (launch->weight / total_ns + 1 / (double)launches->count) / 2;
}

/* The launch with this role after which the usual turn goes longest without one, counted from the marker; -1
 * if it has none. */
static int32_t last_with_role(const launch_list *launches, const struct period *period, int role)
{
    int32_t best = -1, longest = 0, previous = -1;
    for (int32_t i = 0; i < 2 * period->length; i++) {
        if (!(launches->items[period->reference + i % period->length].roles & role))
            continue;
        if (previous >= 0 && i - previous > longest) {
            longest = i - previous;
            best = previous % period->length;
        }
        previous = i;
    }
    return best;
}

/* How many launches after its marker a usual step ends. A loop that ran to its end shows that by where it
 * stopped repeating; one that was cut off shows nothing. */
static int32_t closing_offset(const struct step_search *search, const launch_list *launches,
                              const struct period *period)
{
    const struct loop *loop = search->loop;
    if (loop->sampled || trace_is_live(search->trace) ||
        trace_has_notice(search->trace, NOTICE_INCOMPLETE, loop->process) ||
        trace_has_notice(search->trace, NOTICE_PARTIAL, loop->process)) {
        int32_t offset = last_with_role(launches, period, ROLE_OPTIMIZER);
        while (offset >= 0 && offset + 1 < period->length &&
               launches->items[period->reference + offset + 1].symbol == SYMBOL_WAIT)
            offset++;
        offset = offset >= 0 ? offset : last_with_role(launches, period, ROLE_HANDOVER);
        if (offset >= 0)
            return offset;
    }
    int32_t offset = 0, last = *vec_last(&period->markers);
    while (offset + 1 < period->length && (size_t)last + offset + 1 < launches->count &&
           launches->items[last + offset + 1].symbol ==
               launches->items[period->reference + offset + 1].symbol)
        offset++;
    return offset;
}

/* The launch that stands to `from` as the one `offset` away does to `like`: it has the same symbol, and as
 * many of those on the way. If there is none before `limit`, it is the one at the same distance. */
static int32_t counterpart(const launch_list *launches, int32_t like, int32_t offset, int32_t from,
                           int32_t limit)
{
    const struct launch *items = launches->items;
    int32_t direction = offset < 0 ? -1 : 1, wanted = 0;
    for (int32_t i = 0; i != offset; i += direction)
        wanted += items[like + i + direction].symbol == items[like + offset].symbol;
    for (int32_t at = from + direction; wanted && at != limit; at += direction)
        if (items[at].symbol == items[like + offset].symbol && !--wanted)
            return at;
    return from + offset;
}

static bool call_of(struct step_search *search, const struct launch *launch, struct event *call)
{
    struct event work = {.track = search->ops.items[0].track, .correlation = launch->correlation};
    return events_call_of(search->trace, &work, call) && !call->untimed;
}

/* The operation of these launches that ends last, or NULL. */
static const struct op *last_to_end(const struct step_search *search, const struct launch *first,
                                    const struct launch *end)
{
    const struct op *last = NULL;
    for (; first < end; first++)
        if (first->last_op >= 0 && (!last || search->ops.items[first->last_op].end_ns >= last->end_ns))
            last = &search->ops.items[first->last_op];
    return last;
}

static void add_step(struct step_search *search, const struct launch *first, const struct launch *end)
{
    const struct op *last = last_to_end(search, first, end);
    struct event call;
    bool has_call = last && call_of(search, end - 1, &call);
    if (last)
        vec_push(&search->loop->steps, (struct step){.end_ns = last->end_ns,
                                                     .last_op = last->id,
                                                     .host_end_ns = has_call ? call.end_ns : UNKNOWN,
                                                     .thread = has_call ? call.track : 0});
}

/* The first step follows on from the earlier work only if that ended less than a step before it. */
static void start_first_step(struct step_search *search, const launch_list *launches,
                             const struct launch *first)
{
    struct step *step = search->loop->steps.items, *last = vec_last(&search->loop->steps);
    const struct op *earlier = last_to_end(search, launches->items, first);
    struct event call;
    first += first->first_op < 0;
    step->start_ns = search->ops.items[first->first_op].start_ns;
    step->host_start_ns = call_of(search, first, &call) ? call.start_ns : UNKNOWN;
    if (earlier && earlier->end_ns < step->end_ns &&
        step->start_ns - earlier->end_ns < (last->end_ns - step->end_ns) / MAX(last - step, 1))
        step->start_ns = earlier->end_ns;
}

static void cut_steps(struct step_search *search, const launch_list *launches, const struct period *period)
{
    int32_t offset = closing_offset(search, launches, period), count = (int32_t)launches->count;
    const int32_t *markers = period->markers.items;
    /* The first step begins where the usual one does, seen from its marker. It is no step if it was cut off,
     * or is really start-up.
     */
    int32_t lead = period->length - offset - 1;
    int32_t first = counterpart(launches, period->reference + period->length, -lead, markers[0],
                                MAX(markers[0] - 2 * lead - 2, -1));
    bool is_whole = first >= -period_tolerance(period->length);
    int32_t start = first = MAX(first, 0);
    for (size_t i = 0; i < period->markers.count && step_search_goes_on(search, i, period->markers.count);
         i++) {
        int32_t next = i + 1 < period->markers.count ? markers[i + 1] : count;
        int32_t end = counterpart(launches, period->reference, offset, markers[i],
                                  MIN(next, markers[i] + 2 * offset + 2)) +
                      1;
        if (end > count)
            break;
        end = MIN(end, next);
        if (i ||
            (is_whole && period_likeness(launches, (struct turn){start, end},
                                         (struct turn){period->reference, period->reference + period->length},
                                         false) > 50))
            add_step(search, launches->items + start, launches->items + end);
        first = search->loop->steps.count ? first : end;
        start = end;
    }
    if (search->loop->steps.count)
        start_first_step(search, launches, launches->items + first);
}

static char *describe_nesting(const struct period *period)
{
    if (period->may_be_layers)
        return xstrdup("No turn waits, uploads, downloads or updates weights, so these may be only the "
                       "layers of one pass.");
    struct buffer text = {0};
    if (period->outer_steps)
        buffer_printf(&text, "a larger loop turns about every %s steps",
                      units_count(period->outer_steps).text);
    if (period->inner_turns > 1)
        buffer_printf(&text, "%sa smaller loop turns about %s times in a step", text.size ? ", and " : "",
                      units_count(period->inner_turns).text);
    char *sentence = text.size ? xasprintf("Loops nest: %s.", text.data) : NULL;
    buffer_free(&text);
    return sentence;
}

void steps_from_launches(struct step_search *search)
{
    launch_list launches = list_work(search);
    struct period period;
    if (launches.count) {
        add_waits(search, &launches);
        weigh(&launches);
    }
    if (launches.count && period_find(search, &launches, &period)) {
        cut_steps(search, &launches, &period);
        search->loop->may_be_layers = period.may_be_layers;
        search->loop->nesting = describe_nesting(&period);
        vec_free(&period.markers);
    }
    vec_free(&launches);
}
