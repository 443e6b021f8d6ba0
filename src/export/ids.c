#include "export/ids.h"

#include "base/command_line.h"
#include "db/gpu_identity.h"

#include <ctype.h>

/* Hands out ids that `taken` lacks. Equal keys get equal ids. */
struct spare_ids {
    struct map taken, given;
    int64_t next;
};

static int64_t spare_id(struct spare_ids *spare, int64_t key_a, int64_t key_b)
{
    int64_t *id = map_slot(&spare->given, key_a, key_b);
    while (!*id)
        if (!map_find(&spare->taken, ++spare->next, 0))
            *id = spare->next;
    return *id;
}

static void spare_ids_free(struct spare_ids *spare)
{
    map_free(&spare->taken);
    map_free(&spare->given);
}

static int64_t *assign_pids(const struct trace *trace, int64_t limit)
{
    int32_t count = trace_process_count(trace);
    int64_t *pids = xcalloc(count + 1, sizeof *pids);
    struct spare_ids spare = {0};
    for (int32_t id = 1; id <= count; id++) {
        int64_t pid = trace_process(trace, id)->pid;
        if (pid > 0 && pid < limit && !(*map_slot(&spare.taken, pid, 0))++)
            pids[id] = pid;
    }
    for (int32_t id = 1; id <= count; id++)
        pids[id] = pids[id] ? pids[id] : spare_id(&spare, id, 0);
    spare_ids_free(&spare);
    return pids;
}

static int64_t *assign_tids(const struct trace *trace, int64_t limit)
{
    int32_t count = trace_track_count(trace);
    int64_t *tids = xcalloc(count + 1, sizeof *tids);
    struct spare_ids spare = {0};
    for (int32_t id = 1; id <= count; id++) {
        int64_t tid = trace_track(trace, id)->tid;
        if (tid > 0 && tid < limit) {
            map_slot(&spare.taken, tid, 0);
            tids[id] = tid;
        }
    }
    for (int32_t id = 1; id <= count; id++) {
        const struct track *track = trace_track(trace, id);
        if (!tids[id] && track->kind != TRACK_STREAM)
            tids[id] = spare_id(&spare, track->process, track->tid);
    }
    spare_ids_free(&spare);
    return tids;
}

struct numbered_gpu {
    struct gpu_identity identity;
    int64_t number;
};

typedef VEC(struct numbered_gpu) numbered_gpu_list;

static int64_t number_gpu(numbered_gpu_list *gpus, struct spare_ids *spare, struct gpu_identity identity)
{
    bool is_taken = false;
    vec_each (gpu, gpus) {
        if (gpu_identity_same(&gpu->identity, &identity))
            return gpu->number;
        is_taken |= gpu->number == identity.device;
    }
    int64_t number = is_taken ? spare_id(spare, (int64_t)gpus->count, 0) : identity.device;
    vec_push(gpus, (struct numbered_gpu){identity, number});
    return number;
}

static struct map assign_devices(const struct trace *trace)
{
    struct map devices = {0};
    struct spare_ids spare = {0};
    numbered_gpu_list gpus = {0};
    for (int32_t id = 1; id <= trace_track_count(trace); id++)
        map_slot(&spare.taken, trace_track(trace, id)->device, 0);
    for (int32_t id = 1; id <= trace_track_count(trace); id++) {
        const struct track *track = trace_track(trace, id);
        if (track->device != UNKNOWN && !map_find(&devices, track->process, track->device))
            *map_slot(&devices, track->process, track->device) =
                number_gpu(&gpus, &spare, gpu_identity_of(trace, track->process, track->device));
    }
    vec_free(&gpus);
    spare_ids_free(&spare);
    return devices;
}

static string_list name_processes(const struct trace *trace, bool keep_arguments)
{
    string_list names = {0};
    vec_push(&names, NULL);
    for (int32_t id = 1; id <= trace_process_count(trace); id++) {
        const struct process *process = trace_process(trace, id);
        const char *whole = process->command ? process->command : process->name;
        vec_push(&names, keep_arguments && whole ? xstrdup(whole) : command_line_shorten_name(process->name));
    }
    return names;
}

struct foreign_ids foreign_ids_assign(const struct trace *trace, int64_t limit, bool keep_arguments)
{
    return (struct foreign_ids){assign_pids(trace, limit), assign_tids(trace, limit),
                                name_processes(trace, keep_arguments), assign_devices(trace)};
}

int64_t foreign_ids_device(const struct foreign_ids *ids, int64_t process, int64_t device)
{
    const int64_t *number = map_find(&ids->devices, process, device);
    return number ? *number : device;
}

void foreign_ids_free(struct foreign_ids *ids)
{
    free(ids->pids);
    free(ids->tids);
    strings_free(&ids->names);
    map_free(&ids->devices);
}

bool is_driver_call(const char *name)
{
    return name[0] == 'c' && name[1] == 'u' && isupper((unsigned char)name[2]);
}
