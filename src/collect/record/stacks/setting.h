/* Reads the value of `cutline record --stacks`. */
#pragma once

#include "collect/common/stack_setting.h"

#include <stdbool.h>

/* Takes "auto", "all", "none" or a duration with its unit. */
bool stack_setting_parse(const char *text, struct stack_setting *setting);
