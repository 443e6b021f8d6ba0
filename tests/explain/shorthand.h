/* A shorthand over support/scene.h for tests of calls, and the questions that they ask. One scene exists at a
 * time. Times are microseconds. */
#pragma once

#include "explain/calls/verdict.h"
#include "explain/captions/caption.h"
#include "explain/findings/findings.h"
#include "support/scene.h"

/* Streams that every scene has. All but the last are on GPU 0. */
enum {
    LEGACY = 7,
    BLOCKING = 13,
    A = 14,
    B = 15,
    FAR = 20
};

/* ARGUMENTS(d.stream = A, d.bytes = 0) */
#define ARGUMENTS(...)                         \
    __extension__({                            \
        struct call_detail d = NO_CALL_DETAIL; \
        __VA_ARGS__;                           \
        d;                                     \
    })
#define RECORD(...)                        \
    __extension__({                        \
        struct op_detail d = NO_OP_DETAIL; \
        __VA_ARGS__;                       \
        d;                                 \
    })

extern struct scene scene;

/* In an import, launches and copies lose their stream, as they do in real ones. */
void begin(const char *source);
int finish(void **state);

/* Each returns the id of what it adds, or of the call where it adds a call and its work. */
int64_t call(const char *name, int64_t start, int64_t end, struct call_detail detail);
int64_t op(enum category category, const char *name, int64_t stream, int64_t start, int64_t end,
           struct op_detail detail);
int64_t host_event(enum category category, const char *name, int64_t start, int64_t end);
/* A launch of 4 µs at `at`, and its kernel. */
int64_t launch(const char *kernel, int64_t stream, int64_t at, int64_t start, int64_t end);
/* A launch with no record of its kernel. */
int64_t lone_launch(const char *kernel, int64_t stream, int64_t at);
int64_t copy(const char *name, int64_t stream, int64_t start, int64_t end, struct op_detail route,
             int64_t copy_start, int64_t copy_end);
struct op_detail route(int64_t from, int64_t to, int64_t bytes);

/* The first of these closes the scene to writing. Results last until the next call of the same function. */
struct event event_of(int64_t id);
/* Also checks that the shares add up, and that the blocked stretch lies inside the call. */
const struct verdict *verdict(int64_t id);
/* The name of what the call waited for, or "". */
const char *waited_for(int64_t id);
/* "headline | verdict | seen: ... | CUDA says: ... | likely: ..." */
const char *caption(int64_t id);
const struct findings *findings(void);
/* The first with this cause, or NULL. */
const struct finding *finding(const char *cause);
