/* CUPTI's range profiler, around one launch at a time. It is enabled only for that launch, so that all other
 * work runs and is traced as it would be without it. The caller locks. */
#pragma once

#include "collect/guest/counters/session.h"

/* CUPTI replays each kernel that is launched in the context between these two. If that was exactly one, the
 * meter then holds its values, until the next start. Stop only after a start that succeeded. */
CUptiResult replay_start(CUcontext context, struct meter **out);
CUptiResult replay_stop(size_t *kernels);
