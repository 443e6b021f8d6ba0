/* Whether a program here could copy to or from a second GPU. CUPTI's records of such copies slow every
 * graph's replay by about 0.1 µs a kernel even when there are none, so they are asked for only where they can
 * occur. */
#pragma once

#include <stdbool.h>

/* Goes by the driver's files in `devices`, such as "/dev", and not by what CUDA shows: a hidden GPU's memory
 * can still be opened through a handle. True unless it is certain that there is only one GPU. */
bool peers_may_exist(const char *devices);
