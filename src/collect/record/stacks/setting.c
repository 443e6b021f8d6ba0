#include "collect/record/stacks/setting.h"

#include "base/units.h"

#include <string.h>

bool stack_setting_parse(const char *text, struct stack_setting *setting)
{
    *setting = (struct stack_setting){.mode = STACKS_THRESHOLD};
    if (strcmp(text, "auto") == 0)
        setting->mode = STACKS_AUTO;
    else if (strcmp(text, "none") == 0)
        setting->mode = STACKS_NONE;
    else if (strcmp(text, "all") != 0)
        return units_parse_duration(text, 0, &setting->threshold_ns) && setting->threshold_ns >= 0;
    return true;
}
