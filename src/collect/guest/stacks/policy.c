#include "collect/guest/stacks/policy.h"

#include "db/model.h"

enum {
    SLOW_CALL_NS = 50000, /* longer than an ordinary launch */
    RESULT_NOT_READY = 600
};

static bool can_block(const struct finished_call *call)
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

bool stack_policy_wants(const struct stack_setting *setting, const struct finished_call *call)
{
    if (setting->mode == STACKS_NONE)
        return false;
    if (call->result != 0 && call->result != UNKNOWN && call->result != RESULT_NOT_READY)
        return true;
    if (setting->mode == STACKS_THRESHOLD)
        return call->duration_ns >= setting->threshold_ns;
    return can_block(call) || call->duration_ns >= SLOW_CALL_NS;
}
