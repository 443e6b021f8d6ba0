/* Tells the formats apart by content, never by name. */
#pragma once

#include "import/common/format.h"

#define SUPPORTED_TOOLS "cutline reads its own traces and those of Nsight Systems, PyTorch, JAX and nvprof"

extern const struct format CUTLINE_FORMAT, KINETO_FORMAT;

/* NULL if the job has failed, saying what the file is instead. */
const struct format *format_detect(struct job *job);
