#include "import/common/clock_check.h"

#include "base/hash.h"
#include "base/vec.h"
#include "import/common/job.h"

enum {
    MOST_SAMPLES = 32768,
    TOLERANCE_NS = 10000, /* sound recordings stray by a few microseconds */
    STRAYS_PER_THOUSAND = 10,
    SILENCE_NS = 1000000000
};

/* What a device synchronisation waited for, as a key beside those of streams. The context may be UNKNOWN. */
#define EVERY_STREAM_OF(context) (-2 - MAX(context, -1))

/* Calls and operations sort by process and correlation; waits by thread, stream and start. */
struct sample {
    int64_t key[3];
    int64_t correlation, start_ns, end_ns;
    int64_t place;           /* a call's track, an operation's stream */
    int64_t context, number; /* of an operation */
};

/* Keeps the events whose hashed correlation has no bit of the mask, so that a call and its work stay
 * together. */
struct sampler {
    VEC(struct sample) samples;
    uint64_t mask;
};

struct clocks {
    bool has_calls, has_ops, several_contexts, outlasts_sync;
    int64_t last_call_end_ns, first_op_start_ns, device, context;
    int64_t compared, strays[SKEW_AFTER_WAIT + 1], worst_ns[SKEW_AFTER_WAIT + 1];
};

struct clock_check {
    struct sampler calls, ops, waits;
    VEC(struct clocks) processes;
    bool compared;
};

struct clock_check *clock_check_create(void)
{
    return xcalloc(1, sizeof(struct clock_check));
}

static struct clocks *clocks_of(struct clock_check *check, int64_t process)
{
    while (check->processes.count <= (size_t)process)
        vec_push(&check->processes, (struct clocks){0});
    return &check->processes.items[process];
}

static bool is_sampled(const struct sampler *sampler, int64_t correlation)
{
    return correlation && !(hash_word((uint64_t)correlation) & sampler->mask);
}

static void add_sample(struct sampler *sampler, struct sample sample)
{
    if (sampler->samples.count < MOST_SAMPLES) {
        vec_push(&sampler->samples, sample);
    } else if (sampler->mask < UINT32_MAX) {
        sampler->mask = sampler->mask << 1 | 1;
        size_t kept = 0;
        vec_each (old, &sampler->samples)
            if (is_sampled(sampler, old->correlation))
                sampler->samples.items[kept++] = *old;
        sampler->samples.count = kept;
    }
}

static struct sample sample_of(int32_t process, const struct event *event, int64_t place)
{
    return (struct sample){
        {process, event->correlation}, event->correlation, event->start_ns, event->end_ns, place, 0, 0};
}

void clock_check_call(struct clock_check *check, int32_t process, const struct event *call,
                      enum api_class class, const struct call_detail *detail)
{
    struct clocks *clocks = clocks_of(check, process);
    if (!clocks->has_calls || call->end_ns > clocks->last_call_end_ns)
        clocks->last_call_end_ns = call->end_ns;
    clocks->has_calls = true;
    if (class == API_DEVICE_SYNC || (class == API_STREAM_SYNC && detail->stream != UNKNOWN)) {
        struct sample wait = sample_of(process, call, 0);
        wait.key[0] = call->track;
        wait.key[1] = class == API_DEVICE_SYNC ? EVERY_STREAM_OF(detail->context) : detail->stream;
        wait.key[2] = call->start_ns;
        if (is_sampled(&check->waits, call->correlation))
            add_sample(&check->waits, wait);
    } else if (class != API_BOOKKEEPING && is_sampled(&check->calls, call->correlation)) {
        add_sample(&check->calls, sample_of(process, call, call->track));
    }
}

void clock_check_op(struct clock_check *check, int32_t process, const struct event *op, int64_t number,
                    const struct track *stream)
{
    struct clocks *clocks = clocks_of(check, process);
    if (!clocks->has_ops) {
        clocks->has_ops = true;
        clocks->first_op_start_ns = op->start_ns;
        clocks->device = stream->device;
        clocks->context = stream->context;
    }
    clocks->first_op_start_ns = MIN(clocks->first_op_start_ns, op->start_ns);
    clocks->several_contexts |= stream->device != clocks->device || stream->context != clocks->context;
    struct sample sample = sample_of(process, op, stream->stream);
    sample.context = stream->context;
    sample.number = number;
    if (is_sampled(&check->ops, op->correlation))
        add_sample(&check->ops, sample);
}

static int compare_samples(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    int at = a->key[0] != b->key[0] ? 0 : a->key[1] != b->key[1] ? 1 : 2;
    return COMPARE(a->key[at], b->key[at]);
}

/* The first sample with the first two keys and at least the third, or NULL. */
static const struct sample *find(const struct sampler *sampler, int64_t first, int64_t second, int64_t third)
{
    const struct sample wanted = {.key = {first, second, third}}, *items = sampler->samples.items;
    size_t low = FIRST_WHERE(i, sampler->samples.count, compare_samples(&items[i], &wanted) >= 0);
    bool found = low < sampler->samples.count && items[low].key[0] == first && items[low].key[1] == second;
    return found ? &items[low] : NULL;
}

static void note_stray(struct clocks *clocks, int kind, int64_t by_ns)
{
    if (by_ns > TOLERANCE_NS) {
        clocks->strays[kind]++;
        clocks->worst_ns[kind] = MAX(clocks->worst_ns[kind], by_ns);
    }
}

/* When the first wait for `what` that follows the call ended; INT64_MAX if there is none. Only the launching
 * thread's own later waits are sure to cover the work. Rounded times can tie. */
static int64_t end_of_wait(const struct clock_check *check, const struct sample *call, int64_t what)
{
    const struct sample *wait = find(&check->waits, call->place, what, MAX(call->end_ns, call->start_ns + 1));
    return wait ? wait->end_ns : INT64_MAX;
}

static bool fits_before(const struct sample *op, const struct sample *call, int64_t end_ns)
{
    return call->start_ns + (op->end_ns - op->start_ns) - TOLERANCE_NS <= end_ns;
}

static void compare_with_call(struct clock_check *check, const struct sample *op, struct map *corrections)
{
    const struct sample *call = find(&check->calls, op->key[0], op->correlation, 0);
    if (!call || (call != vec_last(&check->calls.samples) && compare_samples(call, call + 1) == 0))
        return;
    struct clocks *clocks = clocks_of(check, op->key[0]);
    clocks->compared++;
    note_stray(clocks, SKEW_BEFORE_CALL, call->start_ns - op->start_ns);
    int64_t sure_ns = end_of_wait(check, call, op->place), likely_ns = INT64_MAX;
    if (op->context != UNKNOWN)
        sure_ns = MIN(sure_ns, end_of_wait(check, call, EVERY_STREAM_OF(op->context)));
    if (!clocks->several_contexts)
        likely_ns = end_of_wait(check, call, EVERY_STREAM_OF(UNKNOWN));
    if (!fits_before(op, call, sure_ns))
        map_slot(corrections, op->number, CORRECT_TIMES);
    else if (!fits_before(op, call, likely_ns))
        clocks->outlasts_sync = true;
    else
        note_stray(clocks, SKEW_AFTER_WAIT, op->end_ns - MIN(op->end_ns, MIN(sure_ns, likely_ns)));
}

struct skew clock_check_verdict(struct clock_check *check, int32_t process, struct map *corrections)
{
    if (!check->compared) {
        check->compared = true;
        vec_sort(&check->calls.samples, compare_samples);
        vec_sort(&check->waits.samples, compare_samples);
        vec_each (op, &check->ops.samples)
            compare_with_call(check, op, corrections);
    }
    const struct clocks *clocks = clocks_of(check, process);
    for (int kind = SKEW_BEFORE_CALL; kind <= (clocks->outlasts_sync ? SKEW_BEFORE_CALL : SKEW_AFTER_WAIT);
         kind++)
        if (clocks->strays[kind] && clocks->strays[kind] * 1000 >= clocks->compared * STRAYS_PER_THOUSAND)
            return (struct skew){kind, clocks->worst_ns[kind], false};
    if (clocks->has_calls && clocks->has_ops &&
        clocks->first_op_start_ns - clocks->last_call_end_ns > SILENCE_NS)
        return (struct skew){SKEW_AFTER_ALL_CALLS, clocks->first_op_start_ns - clocks->last_call_end_ns,
                             false};
    return (struct skew){SKEW_NONE, 0, clocks->outlasts_sync};
}

void clock_check_free(struct clock_check *check)
{
    vec_free(&check->calls.samples);
    vec_free(&check->ops.samples);
    vec_free(&check->waits.samples);
    vec_free(&check->processes);
    free(check);
}
