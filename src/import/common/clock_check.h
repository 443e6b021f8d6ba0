/* Finds a GPU clock that disagrees with the host's, from what cannot happen: work that starts before its
 * call, or ends after a synchronisation that had to wait for it. It keeps a bounded sample of the events,
 * which may come in any order.
 *
 * Work that is longer than the time from its call to the end of that synchronisation fits no clock. Then its
 * duration is false, or the synchronisation was of another GPU. */
#pragma once

#include "base/api.h"
#include "base/map.h"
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
    bool outlasts_sync; /* some work does not fit before a device synchronisation that names no GPU */
};

struct clock_check *clock_check_create(void);
/* For timed events only, and calls that succeeded.  */
void clock_check_call(struct clock_check *check, int32_t process, const struct event *call,
                      enum api_class class, const struct call_detail *detail);
void clock_check_op(struct clock_check *check, int32_t process, const struct event *op, int64_t number,
                    const struct track *stream);
/* The first call ends the adding, and puts false durations into `corrections` (job.h) by `number`. */
struct skew clock_check_verdict(struct clock_check *check, int32_t process, struct map *corrections);
void clock_check_free(struct clock_check *check);
