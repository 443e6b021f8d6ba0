#include "explain/reports/nccl_scope.h"

#include "base/pattern.h"

static bool has_name(const struct selection *selection, const struct collectives *all,
                     const struct nccl_kernel *kernel, int32_t name)
{
    for (int32_t i = 0; selection->names && i < kernel->member_count; i++)
        if (pattern_matches(selection->scope->name,
                            operation_name(all->members.items[kernel->first_member + i].operation)))
            return true;
    return !selection->names || selection->names[name];
}

bool *nccl_in_scope(struct selection *selection, const struct ranks *ranks)
{
    const struct stats_scope *scope = selection->scope;
    const struct collectives *all = &ranks->all;
    bool *chosen = xcalloc(all->kernels.count + 1, sizeof *chosen);
    bool needs_event = scope->range || scope->name || scope->by_pid || scope->by_device || scope->by_stream;
    vec_each (kernel, &all->kernels) {
        struct event event;
        chosen[kernel - all->kernels.items] =
            (!scope->by_time ||
             (kernel->timed && kernel->start_ns < scope->to_ns && kernel->end_ns > scope->from_ns)) &&
            (!needs_event ||
             (events_get(selection->trace, kernel->id, &event) &&
              has_name(selection, all, kernel, event.name) && selection_has(selection, &event)));
    }
    return chosen;
}
