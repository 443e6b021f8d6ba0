/* Which calls get a stack: the value of `cutline record --stacks`, as both processes know it. */
#pragma once

#include <stdint.h>

enum stack_mode {
    STACKS_AUTO,
    STACKS_NONE,
    STACKS_THRESHOLD /* `all` is a threshold of 0 */
};

struct stack_setting {
    enum stack_mode mode;
    int64_t threshold_ns;
};
