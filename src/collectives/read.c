/* Reads the NCCL kernels of a trace, a process at a time. */
#include "collectives/internal.h"

#include "db/windows.h"

#include <inttypes.h>
#include <string.h>

/* More than a GPU's queues hold. */
#define MOST_LAUNCHES_QUEUED 4096

struct found_kernel {
    int64_t device, correlation, start_ns;
    struct event event;
};

struct process_tracks {
    VEC(int32_t) streams, nccl_ranges;
};

struct reader {
    struct collectives *all;
    struct trace *trace;
    struct labels *labels;
    int64_t shift_ns;
    const bool *names;
    VEC(struct found_kernel) found;
    member_list members;
    recorded_window_list windows; /* of the process in hand */
};

static bool keep_kernel(void *context, const struct event *event)
{
    struct reader *reader = context;
    vec_push(&reader->found, (struct found_kernel){trace_track(reader->trace, event->track)->device,
                                                   event->correlation, event->start_ns, *event});
    return true;
}

/* A kernel that never ended may have left no record, and then its launch stands for it. */
static void keep_unrecorded(struct reader *reader, int32_t process)
{
    struct trace *trace = reader->trace;
    struct filter launches = {.categories = CATEGORY_BIT(CATEGORY_CALL_LAUNCH), .process = process};
    struct cursor *cursor = events_open_from(trace, &launches, -1, INT64_MAX, INT64_MAX);
    int64_t usual_device = reader->found.count ? reader->found.items->device : UNKNOWN;
    struct event call, op;
    for (int i = 0; i < MOST_LAUNCHES_QUEUED && events_read(cursor, &call); i++) {
        struct call_detail detail = *trace_call_detail(trace, &call);
        struct filter work = events_work_of(trace, &call);
        if (detail.kernel <= 0 || detail.kernel > trace_name_count(trace) || !reader->names[detail.kernel] ||
            detail.captured == 1 || events_next(trace, &work, INT64_MIN, 0, &op))
            continue;
        const struct track *stream = trace_stream_track(trace, process, detail.stream);
        op = (struct event){call.id,
                            .correlation = call.correlation,
                            .track = stream ? (int32_t)stream->id : call.track,
                            .name = (int32_t)detail.kernel,
                            .category = CATEGORY_KERNEL,
                            .untimed = true};
        vec_push(&reader->found,
                 (struct found_kernel){stream ? stream->device : usual_device, op.correlation, 0, op});
    }
    events_close(cursor);
}

/* Where no host is stated, each file may come from another machine, and so may each rank in a file that was
 * joined from PyTorch's. */
static int32_t clock_of(struct reader *reader, const struct process *process)
{
    struct trace *trace = reader->trace;
    const char *part = trace_property(trace, process->id, PROPERTY_PART);
    bool dated = trace_number(trace, PROPERTY_EPOCH_NS) > 0;
    char *key = process->host && dated ? xasprintf("host %s", process->host)
                                       : xasprintf("%d %s %" PRId64, reader->all->sources, part ? part : "",
                                                   trace_may_be_joined(trace, process->id) ? process->id : 0);
    struct machine_clock *clock =
        vec_at_slot(&reader->all->clocks, bytemap_slot(&reader->all->clock_names, key, strlen(key)),
                    (struct machine_clock){.error_ns = UNKNOWN});
    free(key);
    return (int32_t)(clock - reader->all->clocks.items);
}

/* Ranks that are each shown only their own GPU all call it GPU 0, so only a UUID tells. */
static uint64_t gpu_of(const struct trace *trace, const struct process *process, int64_t device)
{
    const struct device *gpu = trace_device(trace, process->id, device);
    if (gpu && gpu->uuid)
        return hash_bytes(gpu->uuid, strlen(gpu->uuid));
    return 0;
}

static void add_participant(struct reader *reader, const struct process *process, int64_t device,
                            bool from_start)
{
    struct collectives *all = reader->all;
    bool shares_process =
        reader->found.count && reader->found.items[0].device != vec_last(&reader->found)->device;
    const char *stated = trace_property(reader->trace, process->id, PROPERTY_JOB_SIZE);
    int64_t job_size = UNKNOWN;
    if (stated && !shares_process)
        units_parse_integer(stated, &job_size);
    vec_push(&all->participants, (struct participant){.process = process->id,
                                                      .pid = process->pid,
                                                      .device = device,
                                                      .rank = shares_process ? UNKNOWN : process->rank,
                                                      .job_size = job_size,
                                                      .source = all->sources,
                                                      .clock = clock_of(reader, process),
                                                      .gpu = gpu_of(reader->trace, process, device),
                                                      .first_kernel = (int32_t)all->kernels.count,
                                                      .start_ns = TIME_LIMIT_NS,
                                                      .end_ns = -TIME_LIMIT_NS,
                                                      .from_start = from_start,
                                                      .shares_process = shares_process,
                                                      .has_host = process->host != NULL});
    labels_place(reader->labels);
}

/* Gives the last participant a kernel with the members in hand. */
static void add_kernel(struct reader *reader, struct nccl_kernel kernel)
{
    struct collectives *all = reader->all;
    struct participant *participant = vec_last(&all->participants);
    kernel.participant = (int32_t)all->participants.count - 1;
    kernel.first_member = (int32_t)all->members.count;
    kernel.member_count = (int32_t)reader->members.count;
    vec_each (member, &reader->members) {
        member->kernel = (int32_t)all->kernels.count;
        collectives_join(all, member->group);
        vec_push(&all->members, *member);
    }
    reader->members.count = 0;
    /* One without times goes with the kernel before it. */
    const struct recorded_window *window =
        kernel.timed ? recorded_window_at(&reader->windows, kernel.start_ns) : NULL;
    kernel.window = window                      ? (int32_t)(window - reader->windows.items)
                    : participant->kernel_count ? vec_last(&all->kernels)->window
                                                : 0;
    if (kernel.timed) {
        kernel.start_ns = collectives_time_ns(kernel.start_ns, reader->shift_ns);
        kernel.end_ns = collectives_time_ns(kernel.end_ns, reader->shift_ns);
        participant->start_ns = MIN(participant->start_ns, kernel.start_ns);
        participant->end_ns = MAX(participant->end_ns, kernel.end_ns);
    }
    participant->kernel_count++;
    vec_push(&all->kernels, kernel);
}

static void read_process(struct reader *reader, const struct process *process,
                         const struct process_tracks *tracks)
{
    struct trace *trace = reader->trace;
    reader->found.count = 0;
    trace_windows(trace, process->id, &reader->windows);
    vec_each (track, &tracks->streams)
        events_each(trace,
                    &(struct filter){.categories = CATEGORY_BIT(CATEGORY_KERNEL),
                                     .track = *track,
                                     .names = reader->names,
                                     .untimed = true},
                    keep_kernel, reader);
    if (trace_is_live(trace) || trace_has_notice(trace, NOTICE_INCOMPLETE, process->id) ||
        trace_has_notice(trace, NOTICE_PARTIAL, process->id))
        keep_unrecorded(reader, (int32_t)process->id);
    vec_sort_by(&reader->found, RISING(device), RISING(correlation), RISING(start_ns), RISING(event.id));
    int32_t gpus = 1;
    for (size_t i = 1; i < reader->found.count; i++)
        gpus += reader->found.items[i].device != reader->found.items[i - 1].device;
    bool created = labels_enter(reader->labels, (int32_t)process->id, gpus, tracks->nccl_ranges.items,
                                tracks->nccl_ranges.count);
    bool from_start = created && !trace_has_notice(trace, NOTICE_DROPPED, process->id) &&
                      !trace_has_notice(trace, NOTICE_PARTIAL, process->id);
    /* A rank that hung before its first kernel is a rank all the same. */
    if (!reader->found.count && created)
        add_participant(reader, process, UNKNOWN, from_start);
    vec_each (found, &reader->found) {
        const struct event *event = &found->event;
        if (found == reader->found.items || found->device != found[-1].device)
            add_participant(reader, process, found->device, from_start);
        labels_of_kernel(reader->labels, event, &reader->members);
        add_kernel(reader,
                   (struct nccl_kernel){event->id, event->start_ns, event->end_ns, .track = event->track,
                                        .blocks = (uint16_t)MAX(trace_op_detail(trace, event)->grid_x, 0),
                                        .timed = !event->untimed && !event->unfinished});
    }
    int64_t stuck =
        reader->found.count || created ? labels_of_stuck_call(reader->labels, &reader->members) : 0;
    if (stuck)
        add_kernel(reader, (struct nccl_kernel){.id = stuck});
}

void collectives_read(struct collectives *all, struct trace *trace, int64_t shift_ns)
{
    int32_t processes = trace_process_count(trace);
    bool *names = xcalloc((size_t)trace_name_count(trace) + 1, sizeof *names), any = false;
    for (int32_t name = 1; name <= trace_name_count(trace); name++)
        any |= names[name] = collectives_is_kernel_name(trace_name(trace, name));
    struct process_tracks *tracks = xcalloc((size_t)processes + 1, sizeof *tracks);
    for (int32_t id = 1; any && id <= trace_track_count(trace); id++) {
        const struct track *track = trace_track(trace, id);
        if (track->kind == TRACK_STREAM)
            vec_push(&tracks[track->process].streams, id);
        else if (track->kind == TRACK_RANGES && track->domain && strcmp(track->domain, "NCCL") == 0)
            vec_push(&tracks[track->process].nccl_ranges, id);
    }
    for (int32_t id = 1; id <= processes; id++)
        map_slot(&all->stated_ranks, trace_process(trace, id)->rank, 0);
    size_t first_new = all->participants.count;
    struct reader reader = {all, trace, labels_open(all, trace), shift_ns, .names = names};
    for (int32_t id = 1; any && id <= processes; id++) {
        read_process(&reader, trace_process(trace, id), &tracks[id]);
        vec_free(&tracks[id].streams);
        vec_free(&tracks[id].nccl_ranges);
    }
    for (size_t i = first_new; i < all->participants.count; i++) {
        struct participant *participant = &all->participants.items[i];
        if (!participant->has_host && participant->start_ns <= participant->end_ns)
            computing_read(all, participant, trace, names, shift_ns);
    }
    all->sources++;
    labels_close(reader.labels);
    vec_free(&reader.found);
    vec_free(&reader.members);
    vec_free(&reader.windows);
    free(tracks);
    free(names);
}
