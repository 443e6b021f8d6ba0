/* Decides, as a call returns, whether it gets a stack.
 *
 * No one threshold suits as a default. The copy and the wait behind a tensor's .item() take 20 µs when the
 * GPU is idle, and so does one launch in thirty; and a loop of nothing but such waits would run at half speed
 * if each got Python frames. So `auto` has a lower threshold for calls that can wait for the GPU, and rations
 * the stacks of short calls to a share of the thread's time. */
#pragma once

#include "base/api.h"
#include "collect/common/stack_setting.h"

struct finished_call {
    enum api_class class;
    int64_t direction, result; /* as in struct call_detail */
    int64_t start_ns, end_ns;
};

/* One per thread; starts zeroed. */
struct stack_ration {
    int64_t spent_until_ns;
};

bool stack_policy_wants(const struct stack_setting *setting, const struct stack_ration *ration,
                        const struct finished_call *call);
/* After a capture that lasted from the call's end until `now_ns`. */
void stack_policy_charge(struct stack_ration *ration, const struct finished_call *call, int64_t now_ns);
