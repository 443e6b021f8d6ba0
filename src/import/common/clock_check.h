/* Finds a GPU clock that disagrees with the host's, from what cannot happen: work that starts before its
 * call, or ends after a synchronisation that had to wait for it. It keeps a bounded sample of the events,
 * which may come in any order. */
#pragma once

#include "base/api.h"
#include "db/model.h"

struct clock_check;

struct skew {
    enum {
        SKEW_NONE,
        SKEW_BEFORE_CALL,
        SKEW_AFTER_WAIT,
        SKEW_AFTER_ALL_CALLS
    } kind;
    int64_t worst_ns;
};

struct clock_check *clock_check_create(void);
/* For timed events only, and calls that succeeded. `stream` is the one that the call named, or UNKNOWN. */
void clock_check_call(struct clock_check *check, int32_t process, const struct event *call,
                      enum api_class class, int64_t stream);
void clock_check_op(struct clock_check *check, int32_t process, const struct event *op,
                    const struct track *stream);
/* The first call ends the adding. */
struct skew clock_check_verdict(struct clock_check *check, int32_t process);
void clock_check_free(struct clock_check *check);
