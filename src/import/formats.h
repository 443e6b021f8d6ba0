/* Tells the formats apart by content, never by name. */
#pragma once

#include "import/common/format.h"

extern const struct format CUTLINE_FORMAT;

/* NULL if the job has failed, saying what the file is instead. */
const struct format *format_detect(struct job *job);
