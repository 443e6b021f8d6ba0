/* The status codes that calls return. The runtime, the driver and HIP share the numbers listed here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RESULT_NOT_READY 600

enum result_kind {
    RESULT_ORDINARY,
    RESULT_HARMLESS, /* libraries provoke it on purpose, or at exit */
    RESULT_STICKY    /* a fault on the GPU, which every later call repeats */
};

struct result {
    int code;
    enum result_kind kind;
    const char *name; /* the runtime's */
    const char *meaning;
};

/* NULL for a code that it does not know. */
const struct result *result_find(int64_t code);
bool result_is_sticky(int64_t code);

struct result_text {
    char text[48];
};

/* "cudaErrorInvalidValue", or "error 123". */
struct result_text result_name(int64_t code);
