/* Decides, as a call returns, whether it gets a stack.
 *
 * Under `auto` a call that can block gets one however short it was: the wait behind a tensor's .item() takes
 * 2 µs when the copy before it has already waited, and still belongs to the line that is to blame. */
#pragma once

#include "base/api.h"
#include "collect/common/stack_setting.h"

struct finished_call {
    enum api_class class;
    int64_t direction, result; /* as in struct call_detail */
    int64_t duration_ns;
};

bool stack_policy_wants(const struct stack_setting *setting, const struct finished_call *call);
