#include "collectives/internal.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

const char *operation_name(enum operation operation)
{
    static const char *const names[OPERATION_COUNT] = {
        "unknown", "AllReduce", "AllGather", "ReduceScatter", "AllToAll", "SendRecv", "Broadcast",
        "Reduce",  "Gather",    "Scatter",   "SendRecv",      "SendRecv", "SendRecv"};
    return names[operation];
}

/* NCCL's calls, its kernels and PyTorch spell these in many ways. A word goes before those inside it. */
enum operation operation_named(const char *name)
{
    static const struct {
        const char *word;
        enum operation operation;
    } WORDS[] = {{"allreduce", OPERATION_ALL_REDUCE}, {"barrier", OPERATION_ALL_REDUCE},
                 {"allgather", OPERATION_ALL_GATHER}, {"reducescatter", OPERATION_REDUCE_SCATTER},
                 {"alltoall", OPERATION_ALL_TO_ALL},  {"sendrecv", OPERATION_EXCHANGE},
                 {"broadcast", OPERATION_BROADCAST},  {"bcast", OPERATION_BROADCAST},
                 {"reduce", OPERATION_REDUCE},        {"gather", OPERATION_GATHER},
                 {"scatter", OPERATION_SCATTER},      {"send", OPERATION_SEND},
                 {"recv", OPERATION_RECEIVE}};
    char letters[64];
    size_t size = 0;
    for (; *name && size + 1 < sizeof letters; name++)
        if (isalpha((unsigned char)*name))
            letters[size++] = (char)tolower((unsigned char)*name);
    letters[size] = 0;
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strstr(letters, WORDS[i].word))
            return WORDS[i].operation;
    return OPERATION_UNKNOWN;
}

bool collectives_is_kernel_name(const char *name)
{
    return text_starts_with(name, "nccl");
}

struct quantity participant_label(const struct participant *participant)
{
    if (participant->rank != UNKNOWN)
        return units_format("rank %" PRId64, participant->rank);
    if (participant->shares_process)
        return units_format("GPU %" PRId64 " of process %" PRId64, participant->device, participant->pid);
    return units_format("process %" PRId64, participant->pid);
}

int32_t collectives_group(struct collectives *all, const char *key, const char *name)
{
    struct rank_group *group = vec_at_slot(&all->groups, bytemap_slot(&all->group_names, key, strlen(key)),
                                           (struct rank_group){.name = xstrdup(name), .size = UNKNOWN});
    return (int32_t)(group - all->groups.items);
}

void collectives_join(struct collectives *all, int32_t group)
{
    struct rank_group *its = group == NOBODY ? NULL : &all->groups.items[group];
    int32_t participant = (int32_t)all->participants.count - 1;
    if (its && (!its->participants.count || *vec_last(&its->participants) != participant))
        vec_push(&its->participants, participant);
}

int64_t times_percentile(time_list *times, int percent)
{
    sort_integers(times->items, times->count);
    return times->items[((times->count - 1) * (size_t)percent + 49) / 100];
}

int64_t times_centre(time_list *times, int64_t *spread_ns)
{
    int64_t centre_ns = times_percentile(times, 50);
    vec_each (time_ns, times)
        *time_ns = llabs(*time_ns / 2 - centre_ns / 2);
    *spread_ns = times_percentile(times, 90);
    *spread_ns = 2 * MIN(*spread_ns, TIME_LIMIT_NS / 64);
    return centre_ns;
}

void collectives_free(struct collectives *all)
{
    vec_each (group, &all->groups) {
        free(group->name);
        vec_free(&group->participants);
    }
    vec_free(&all->participants);
    vec_free(&all->kernels);
    vec_free(&all->computing);
    vec_free(&all->members);
    vec_free(&all->groups);
    vec_free(&all->clocks);
    vec_free(&all->list);
    vec_free(&all->seats);
    map_free(&all->places);
    map_free(&all->stated_ranks);
    bytemap_free(&all->group_names);
    bytemap_free(&all->clock_names);
    strings_free(&all->problems);
}
