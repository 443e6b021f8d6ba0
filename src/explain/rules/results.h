/* The status codes that calls return. The runtime, the driver and HIP share the numbers listed here. */
#pragma once

#include "db/trace.h"

#define RESULT_NOT_READY 600

enum result_kind {
    RESULT_ORDINARY,
    RESULT_HARMLESS, /* libraries provoke it on purpose, or at exit */
    RESULT_REFUSAL,  /* the system lacks or withholds a feature, which libraries find out by trying it */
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

/* Whether a failed call is one that libraries let fail on purpose, to learn what the system offers. */
bool result_is_harmless(struct trace *trace, const struct event *call);

struct result_text {
    char text[48];
};

/* "cudaErrorInvalidValue", or "error 123". */
struct result_text result_name(int64_t code);
