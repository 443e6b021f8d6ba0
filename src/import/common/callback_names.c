#include "import/common/callback_names.h"

#include "base/alloc.h"

#include <stdio.h>

/* scripts/callback-names writes both lists from a CUDA toolkit. CUPTI only ever adds numbers. */
static const char *const RUNTIME[] = {
#include "import/common/callbacks_runtime.inc"
};
static const char *const DRIVER[] = {
#include "import/common/callbacks_driver.inc"
};

const char *callback_name(bool is_driver, int64_t id, char unlisted[CALLBACK_NAME_BYTES])
{
    const char *const *names = is_driver ? DRIVER : RUNTIME;
    if (id > 0 && id < (int64_t)(is_driver ? COUNT_OF(DRIVER) : COUNT_OF(RUNTIME)) && names[id])
        return names[id];
    snprintf(unlisted, CALLBACK_NAME_BYTES, "%s call %lld", is_driver ? "driver" : "runtime", (long long)id);
    return unlisted;
}
