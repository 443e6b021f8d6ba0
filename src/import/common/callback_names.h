/* The names of CUDA's calls, by the numbers that CUPTI gives them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CALLBACK_NAME_BYTES 48

/* The runtime and the driver number theirs apart. For a number that is not listed, the result is a
 * description written into `unlisted`. */
const char *callback_name(bool is_driver, int64_t id, char unlisted[CALLBACK_NAME_BYTES]);
