/* What a CUDA runtime, CUDA driver or HIP call is, going by its name. Needs only libc and allocates
 * nothing, so the injected collector compiles it too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum api_class {
    API_OTHER,       /* includes every call that we do not know */
    API_BOOKKEEPING, /* reads or sets host-side state; makes no GPU work and waits for none */
    API_LAUNCH,
    API_GRAPH_LAUNCH,
    API_COPY,
    API_MEMSET,
    API_PREFETCH,
    API_DEVICE_SYNC,
    API_STREAM_SYNC,
    API_EVENT_SYNC,
    API_STREAM_QUERY,
    API_EVENT_QUERY,
    API_EVENT_RECORD,
    API_STREAM_WAIT, /* cudaStreamWaitEvent */
    API_VALUE_WAIT,  /* cuStreamWaitValue32 and other waits on memory or an external semaphore */
    API_HOST_FUNC,
    API_BEGIN_CAPTURE,
    API_END_CAPTURE,
    API_ALLOC,
    API_ALLOC_HOST,
    API_ALLOC_ASYNC,
    API_FREE,
    API_FREE_HOST,
    API_FREE_ASYNC,
    API_MODULE_LOAD,
    API_RESET,          /* destroys a context */
    API_CONTEXT_RECORD, /* records an event after all of a context's work so far */
    API_CONTEXT_WAIT,   /* has all of a context's later work wait for an event */
    API_VALUE_WRITE,    /* has a stream write to memory, or signal an external semaphore */
    API_UNTRACED_WORK,  /* queues other work, of which no trace has an operation */
};

/* Whether calls of this class queue an operation. */
static inline bool api_makes_work(enum api_class class)
{
    return class == API_LAUNCH || class == API_GRAPH_LAUNCH || class == API_COPY || class == API_MEMSET;
}

/* Takes a name with or without suffixes. */
enum api_class api_classify(const char *name);
/* Whether the name, without its library's prefix and its suffixes, matches one of the patterns. Spaces part
 * them, and * stands for any text. */
bool api_matches(const char *name, const char *patterns);
/* The length of the name without its _v3020, _v2, _ptsz and _ptds suffixes. */
size_t api_short_length(const char *name);
/* Whether the suffixes say that stream 0 means the per-thread default stream. */
bool api_is_per_thread(const char *name);
