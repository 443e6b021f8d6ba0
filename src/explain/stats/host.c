#include "explain/stats/host.h"

#include "explain/explainer_state.h"
#include "explain/stats/thread_samples.h"

#define LENT_SAMPLES 1e-6 /* as good as none, which would mean an exact measurement */

enum {
    SAMPLES_READ = 64, /* at a time */
    MOST_PARTNERS = 16 /* threads that are asked whether they take turns with one */
};

/* A thread that makes calls. Questions mostly come in order of time, so it keeps its last answers. */
struct thread {
    int32_t track;
    struct sampled_thread sampled; /* its process is 0 until it is looked up */
    host_sample_list samples;      /* all that overlap the time from samples_from_ns to samples_to_ns */
    int64_t samples_from_ns, samples_to_ns;
    struct event call; /* the one under way at call_from_ns, or else the next; id 0 if there is none */
    int64_t call_from_ns;
};

/* The threads of a process that launch work: [0] the ordinary ones, and [1] the backward ones. */
struct launchers {
    VEC(int32_t) tracks[2];
    int32_t main; /* the track of its main thread's calls, or 0 */
};

struct host {
    struct explainer *explainer;
    struct trace *trace;
    struct places places;
    struct thread *threads;      /* by track id */
    struct launchers *launchers; /* by process id */
};

struct host *host_open(struct explainer *explainer)
{
    struct trace *trace = explainer->trace;
    struct host *host = xcalloc(1, sizeof *host);
    *host = (struct host){explainer,
                          trace,
                          {.trace = trace},
                          xcalloc(trace_track_count(trace) + 1, sizeof *host->threads),
                          xcalloc(trace_process_count(trace) + 1, sizeof *host->launchers)};
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        host->threads[id] = (struct thread){id, .call_from_ns = INT64_MAX};
        const struct track *track = trace_track(trace, id);
        if (track->kind == TRACK_CALLS && track->tid == trace_process(trace, track->process)->pid)
            host->launchers[track->process].main = id;
        if (trace_extent(trace, id).categories & CATEGORY_BIT(CATEGORY_CALL_LAUNCH)) {
            bool is_backward = ranges_is_backward(explainer->ranges, id);
            vec_push(&host->launchers[track->process].tracks[is_backward], id);
        }
    }
    return host;
}

void host_close(struct host *host)
{
    for (int32_t id = 1; id <= trace_track_count(host->trace); id++)
        vec_free(&host->threads[id].samples);
    for (int32_t id = 1; id <= trace_process_count(host->trace); id++)
        for (int backward = 0; backward < 2; backward++)
            vec_free(&host->launchers[id].tracks[backward]);
    places_free(&host->places);
    free(host->threads);
    free(host->launchers);
    free(host);
}

bool host_is_sampled(struct host *host, int32_t track)
{
    struct thread *thread = &host->threads[track];
    if (!thread->sampled.process)
        thread->sampled = sampled_thread_of(host->trace, track);
    return thread->sampled.id;
}

/* The first sample that ends after a time, or NULL. It lasts until the thread's next is asked for. */
static const struct host_sample *sample_from(struct host *host, struct thread *thread, int64_t at_ns)
{
    host_sample_list *samples = &thread->samples;
    if (host_is_sampled(host, thread->track) &&
        (at_ns < thread->samples_from_ns || at_ns >= thread->samples_to_ns)) {
        thread->samples_from_ns = at_ns;
        thread->samples_to_ns =
            thread_samples(&host->places, thread->sampled, at_ns, TIME_LIMIT_NS, SAMPLES_READ, samples);
    }
    size_t index = FIRST_WHERE(i, samples->count, samples->items[i].end_ns > at_ns);
    return index < samples->count ? &samples->items[index] : NULL;
}

/* The call under way at a time, or else the next; id 0 if there is none. */
static const struct event *call_from(struct host *host, struct thread *thread, int64_t at_ns)
{
    if (at_ns < thread->call_from_ns || (thread->call.id && at_ns >= thread->call.end_ns)) {
        struct filter calls = {CATEGORIES_CALL & CATEGORIES_SHOWN,
                               .track = thread->track,
                               .by_time = true,
                               .from_ns = at_ns,
                               .to_ns = INT64_MAX,
                               .min_duration_ns = 1};
        if (!events_next(host->trace, &calls, INT64_MIN, 0, &thread->call))
            thread->call = (struct event){0};
        thread->call_from_ns = at_ns;
    }
    return &thread->call;
}

static const struct place *as_site(const struct place *place)
{
    return place && place->file ? place : NULL;
}

static void take_sample(struct host *host, const struct host_sample *sample, struct activity *out)
{
    out->kind = ACTIVITY_SAMPLED;
    out->place = places_of_sample(&host->places, sample->stack);
    /* This moment lies between calls that are close together, in one of which its sample was taken. */
    out->state = sample_is_in_call(&host->places, sample) ? HOST_RUNNING : (enum host_state)sample->state;
    out->site = as_site(out->place);
    out->stack = sample->stack;
    out->gil_tid = sample->gil_tid;
    out->is_cut = sample->cut;
    out->samples = (sample->is_lent ? LENT_SAMPLES : (double)sample->count) /
                   (double)(sample->end_ns - sample->start_ns);
}

static void take_annotation(struct host *host, struct activity *out)
{
    struct ranges *ranges = host->explainer->ranges;
    struct event moment = {.track = out->track, .start_ns = out->start_ns}, around;
    bool borrowed;
    if (ranges_operator(ranges, &moment, &around))
        out->kind = ACTIVITY_OPERATOR;
    else if (ranges_innermost(ranges, &moment, &around, &borrowed))
        out->kind = ACTIVITY_RANGE;
    out->name = around.name;
    out->end_ns = MIN(out->end_ns, ranges_same_until(ranges, &moment));
}

/* What a thread does from a time on, until `end_ns` of the result. Its `samples` are per nanosecond. */
static struct activity activity_at(struct host *host, struct thread *thread, int64_t at_ns)
{
    struct activity now = {ACTIVITY_OUTSIDE, .start_ns = at_ns, .end_ns = INT64_MAX, .track = thread->track,
                           .gil_tid = UNKNOWN};
    const struct event *call = call_from(host, thread, at_ns);
    const struct host_sample *sample = sample_from(host, thread, at_ns);
    bool in_call = call->id && call->start_ns <= at_ns, in_sample = sample && sample->start_ns <= at_ns;
    if (call->id)
        now.end_ns = in_call ? call->end_ns : call->start_ns;
    if (sample)
        now.end_ns = MIN(now.end_ns, in_sample ? sample->end_ns : sample->start_ns);
    else if (thread->sampled.id)
        now.end_ns = MIN(now.end_ns, thread->samples_to_ns);
    if (in_call) {
        now.kind = ACTIVITY_CALL;
        now.state = HOST_CUDA;
        now.name = call->name;
        now.site = as_site(places_of_call(&host->places, call));
        /* A thread that was seen to wait was at another line then. */
        if (!now.site && in_sample && sample->state != HOST_SLEEPING && sample->state != HOST_LOCK &&
            sample->state != HOST_IO)
            now.site = as_site(places_of_sample(&host->places, sample->stack));
    } else if (in_sample) {
        take_sample(host, sample, &now);
    } else {
        take_annotation(host, &now);
    }
    return now;
}

/* The thread that takes turns with this one, or NULL: of the other sort, the last to launch work. */
static struct thread *partner_of(struct host *host, const struct event *launch, bool is_backward)
{
    __auto_type tracks = &host->launchers[explainer_process(host->explainer, launch)].tracks[!is_backward];
    struct event last = {.track = tracks->count ? tracks->items[0] : 0}, other;
    for (size_t i = 0; tracks->count > 1 && i < MIN(tracks->count, MOST_PARTNERS); i++) {
        struct filter launches = {CATEGORY_BIT(CATEGORY_CALL_LAUNCH), .track = tracks->items[i]};
        if (events_previous(host->trace, &launches, launch->start_ns, 0, &other) &&
            (!last.id || other.start_ns > last.start_ns))
            last = other;
    }
    return last.track ? &host->threads[last.track] : NULL;
}

/* Between its passes the backward thread is parked, and has no Python or operator open. */
static bool has_turn(const struct activity *backward, const struct activity *caller)
{
    if (caller->kind == ACTIVITY_CALL ||
        (caller->place && caller->place->role != PLACE_BACKWARD && !host_is_parked(caller->state)))
        return backward->kind == ACTIVITY_CALL && caller->kind != ACTIVITY_CALL;
    if (backward->kind == ACTIVITY_SAMPLED)
        return !host_is_parked(backward->state) ||
               (caller->place && caller->place->role == PLACE_BACKWARD && backward->site);
    return backward->kind == ACTIVITY_CALL || backward->kind == ACTIVITY_OPERATOR;
}

static struct activity activity_of_pair(struct host *host, struct thread *backward_thread,
                                        struct thread *caller_thread, int64_t at_ns)
{
    struct activity backward = activity_at(host, backward_thread, at_ns);
    struct activity caller = activity_at(host, caller_thread, at_ns);
    backward.end_ns = caller.end_ns = MIN(backward.end_ns, caller.end_ns);
    if (!has_turn(&backward, &caller))
        return caller;
    if (!backward.site && caller.place && caller.place->role == PLACE_BACKWARD)
        backward.site = caller.site;
    return backward;
}

/* As activity_at, for a main thread, which need have no calls. */
static struct activity activity_of_main(struct host *host, struct sampled_thread main,
                                        const struct activity *worker)
{
    int32_t track = host->launchers[main.process].main;
    if (track)
        return activity_at(host, &host->threads[track], worker->start_ns);
    struct activity now = *worker;
    host_sample_list samples = {0};
    thread_samples(&host->places, main, now.start_ns, now.end_ns, 1, &samples);
    size_t index = FIRST_WHERE(i, samples.count, samples.items[i].end_ns > now.start_ns);
    if (index < samples.count) {
        const struct host_sample *sample = &samples.items[index];
        now.end_ns = sample->start_ns > now.start_ns ? sample->start_ns : sample->end_ns;
        if (sample->start_ns <= now.start_ns)
            take_sample(host, sample, &now);
    }
    vec_free(&samples);
    return now;
}

static struct activity activity_of_worker(struct host *host, struct thread *thread, int64_t at_ns)
{
    struct activity own = activity_at(host, thread, at_ns);
    if (own.kind != ACTIVITY_SAMPLED)
        return own;
    struct sampled_thread main =
        sample_awaited_thread(&host->places, thread->sampled, sample_from(host, thread, at_ns));
    if (!main.id)
        return own;
    struct activity python = activity_of_main(host, main, &own);
    own.end_ns = python.end_ns = MIN(own.end_ns, python.end_ns);
    return sample_holds_up_worker(python.state, python.site) ? python : own;
}

static void add_rest(struct activities *sums, enum activity_kind kind, int64_t start_ns, int64_t end_ns)
{
    if (end_ns > start_ns)
        activities_add(sums, &(struct activity){kind, .idle_ns = end_ns - start_ns, .start_ns = start_ns,
                                                .end_ns = end_ns, .gil_tid = UNKNOWN});
}

int64_t host_explain(struct host *host, const struct idle_gap *gap, int64_t most, struct activities *sums)
{
    /* Where no work follows, the thread that launched the last is the one to watch. */
    struct event launch;
    if (!events_call_of(host->trace, gap->next.id ? &gap->next : &gap->before, &launch) || launch.untimed ||
        !explainer_clocks_agree(host->explainer, &launch)) {
        add_rest(sums, ACTIVITY_UNKNOWN, gap->start_ns, gap->end_ns);
        return gap->end_ns;
    }
    int64_t at_ns = gap->start_ns, launched_ns = gap->next.id ? MIN(launch.end_ns, gap->end_ns) : gap->end_ns;
    bool is_backward = ranges_is_backward(host->explainer->ranges, launch.track);
    struct thread *thread = &host->threads[launch.track];
    struct thread *partner = at_ns < launched_ns ? partner_of(host, &launch, is_backward) : NULL;
    for (; at_ns < launched_ns; most--) {
        if (!most)
            return at_ns;
        struct activity now = !partner      ? activity_of_worker(host, thread, at_ns)
                              : is_backward ? activity_of_pair(host, thread, partner, at_ns)
                                            : activity_of_pair(host, partner, thread, at_ns);
        at_ns = now.end_ns = CLAMP(now.end_ns, at_ns + 1, launched_ns);
        now.idle_ns = now.end_ns - now.start_ns;
        now.samples *= (double)now.idle_ns;
        activities_add(sums, &now);
    }
    add_rest(sums, ACTIVITY_QUEUED, at_ns, gap->end_ns);
    return gap->end_ns;
}

static struct activities main_thread_sums(struct host *host, int32_t process, int64_t from_ns, int64_t to_ns)
{
    int64_t thread = host_find_thread(host->trace, process, trace_process(host->trace, process)->pid);
    struct activities sums = {0};
    host_sample_list samples = {0};
    while (from_ns < to_ns &&
           (host_samples(host->trace, thread, from_ns, to_ns, SAMPLES_READ, &samples), samples.count))
        vec_each (sample, &samples) {
            struct activity now = {.start_ns = MAX(sample->start_ns, from_ns),
                                   .end_ns = MIN(sample->end_ns, to_ns)};
            take_sample(host, sample, &now);
            now.state = (enum host_state)sample->state;
            now.idle_ns = now.end_ns - now.start_ns;
            now.samples *= (double)now.idle_ns;
            activities_add(&sums, &now);
            from_ns = MAX(sample->end_ns, from_ns + 1);
        }
    activities_sort(&sums);
    vec_free(&samples);
    return sums;
}

struct activity host_main_thread_mostly(struct host *host, int32_t process, struct interval time,
                                        int64_t last_ns)
{
    struct activities all = main_thread_sums(host, process, time.start_ns, time.end_ns),
                      last = main_thread_sums(host, process, last_ns, time.end_ns);
    struct activity most = all.list.count ? all.list.items[0] : (struct activity){0};
    vec_each (activity, &all.list)
        if (last.list.count && activity->idle_ns > (time.end_ns - last_ns) / 2 &&
            activity->state == last.list.items->state && activity->site == last.list.items->site) {
            most = *activity;
            break;
        }
    activities_free(&all);
    activities_free(&last);
    return most;
}

const struct place *host_gil_holder(struct host *host, const struct activity *activity)
{
    if (activity->state != HOST_GIL || activity->gil_tid == UNKNOWN)
        return NULL;
    int64_t process = trace_track(host->trace, activity->track)->process;
    int64_t middle_ns = activity->start_ns + (activity->end_ns - activity->start_ns) / 2;
    host_sample_list samples = {0};
    host_samples(host->trace, host_find_thread(host->trace, process, activity->gil_tid), middle_ns,
                 middle_ns + 1, 1, &samples);
    const struct place *place = samples.count ? places_of_sample(&host->places, samples.items->stack) : NULL;
    vec_free(&samples);
    return place;
}
