#include "collect/guest/stacks/policy.h"

#include "db/model.h"

enum {
    WAITING_CALL_NS = 10000,
    OTHER_CALL_NS = 50000,
    UNRATIONED_NS = 1000000,  /* beside such a call a stack costs little */
    TIME_PER_STACK_TIME = 50, /* 2% */
    SAVINGS_NS = 500000000,   /* how much of a quiet spell's share may be spent in one burst */
    RESULT_NOT_READY = 600
};

static bool can_wait(const struct finished_call *call)
{
    switch (call->class) {
    case API_DEVICE_SYNC:
    case API_STREAM_SYNC:
    case API_EVENT_SYNC:
    case API_FREE:
    case API_FREE_HOST:
        return true;
    case API_COPY:
        return call->direction != DIRECTION_DEVICE_TO_DEVICE && call->direction != DIRECTION_PEER;
    default:
        return false;
    }
}

bool stack_policy_wants(const struct stack_setting *setting, const struct stack_ration *ration,
                        const struct finished_call *call)
{
    int64_t duration_ns = call->end_ns - call->start_ns;
    if (setting->mode == STACKS_NONE)
        return false;
    if (call->result != 0 && call->result != UNKNOWN && call->result != RESULT_NOT_READY)
        return true;
    if (setting->mode == STACKS_THRESHOLD)
        return duration_ns >= setting->threshold_ns || setting->threshold_ns == 0;
    if (duration_ns >= UNRATIONED_NS)
        return true;
    return duration_ns >= (can_wait(call) ? WAITING_CALL_NS : OTHER_CALL_NS) &&
           ration->spent_until_ns <= call->end_ns;
}

void stack_policy_charge(struct stack_ration *ration, const struct finished_call *call, int64_t now_ns)
{
    if (call->end_ns - call->start_ns >= UNRATIONED_NS || ration->spent_until_ns > call->end_ns)
        return;
    if (ration->spent_until_ns < now_ns - SAVINGS_NS)
        ration->spent_until_ns = now_ns - SAVINGS_NS;
    /* A capture during which the thread was descheduled must not cost it every stack for seconds. */
    int64_t cost_ns = now_ns - call->end_ns;
    ration->spent_until_ns += (cost_ns < UNRATIONED_NS ? cost_ns : UNRATIONED_NS) * TIME_PER_STACK_TIME;
}
