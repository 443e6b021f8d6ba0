/* Kernel names: demangled in full, and cut down to the bare function. The caller frees each new string. */
#pragma once

/* A copy of `name` if it is not a mangled C++ name. */
char *names_demangle(const char *name);
/* "void at::native::fill<4, float>(int, float *)" gives "fill". Other text comes back unchanged. */
char *names_short_kernel(const char *demangled);

/* A better name to show than `brief`, or NULL: "FillFunctor" for an elementwise_kernel that runs that, and
 * "aten::mm" for "aten::mm, seq = 7". `full` is NULL where it is the same as `brief`. */
char *names_shown(const char *brief, const char *full);
/* In the name of a range that PyTorch's emit_nvtx made, where the operator's own name ends. Else NULL. */
const char *names_operator_details(const char *range);
